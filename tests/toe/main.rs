//! toe against an independent numpy and scipy reference, against CDO, and on bad input.

#[path = "../support/mod.rs"]
mod support;

mod index;
mod messages;
mod output;
mod peers;

use support::Dir;

/// Periods within the 1980 to 2019 of the synthetic series.
const PERIODS: &str = "--history 1980,1994 --climatology 1988,1997 --trend 1995,2019 --start 1993";
const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/toe");

/// A directory with `in.nc`, and whatever `more` writes from its `dates` and `values`.
fn with_series(more: &str) -> Dir {
    let dir = Dir::new();
    dir.python(&format!(
        "import sys; sys.dont_write_bytecode = True; sys.path.insert(0, {SCRIPTS:?})\n\
         from synthetic import *\n\
         dates, values = daily('360_day'); write('in.nc', dates, values)\n{more}"
    ));
    dir
}
