//! ncwa, ncbo, ncflint and ncpdq, end to end.

#[path = "../support/mod.rs"]
mod support;

mod anomalies;
mod areas;
mod as_nco;
mod bad_input;
mod departures;
mod packing;
mod random;
mod reference;

use support::Dir;

/// A directory with a classic file for each name and CDL.
fn files(inputs: &[(&str, &str)]) -> Dir {
    let dir = Dir::new();
    inputs.iter().for_each(|(name, cdl)| dir.ncgen(name, "nc3", cdl));
    dir
}
