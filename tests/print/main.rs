//! What `ncks` prints, compared with NCO byte for byte.

#[path = "../support/mod.rs"]
mod support;

mod csv;
mod departures;
mod files;
mod like_nco;
mod refusals;
