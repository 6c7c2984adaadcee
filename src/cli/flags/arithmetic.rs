//! The flags that the arithmetic operators share. Each command reads those it declares.

use anyhow::Result;

use crate::cf::MissingRule;
use crate::cli::flag::FlagOrigin;
use crate::cli::{Args, Flag, Section};
use crate::kernel::Statistic;
use crate::ops::arithmetic::{Asked, parse_statistic};
use crate::ops::request::Request;

pub const MISSING: Flag = Flag::ours(
    "--missing",
    "Which values arithmetic skips: `auto` (_FillValue, missing_value, NaN, the default fill, and values outside \
     the valid range unless that is stale), `valid` (obey any range), `declared` (ignore it) or `fill` (_FillValue alone, as NCO does)",
)
.value("RULE");
pub const OPERATION: Flag = Flag::nco(
    "-y --operation --op_typ",
    "The statistic: avg (default), ttl, min, max, mabs, mebs, mibs, tabs, sqravg, avgsqr, sqrt, rms, rmssdn, std or var",
)
.value("OP");
pub const DOUBLE: Flag =
    Flag::nco("--dbl --rth_dbl", "Sums are always in double precision").no_effect();
pub const FLOAT: Flag =
    Flag::nco("--flt --rth_flt", "Sums are in double precision, which costs no time here")
        .no_effect();
const CELL_METHODS: Flag =
    Flag::nco("--cll_mth --cell_methods", "Record the statistic in cell_methods (default)");
const NO_CELL_METHODS: Flag =
    Flag::nco("--no_cll_mth --no_cell_methods", "Leave cell_methods as it is");
pub const HDF_UNPACKING: Flag = Flag::nco(
    "--hdf_upk --hdf_unpack --hdf",
    "Unpack as scale_factor*(stored - add_offset), the HDF convention",
);

/// For every operator that decodes values. `Request::missing` holds the result.
pub const DECODING: Section = Section { heading: "Arithmetic", flags: &[MISSING, HDF_UNPACKING] };

pub const PROMOTE: Flag = Flag::nco(
    "--promote_integers --promote_ints --prm_int --prm_ints --prm_ntg",
    "Store statistics of integers as floats, and average codes as plain numbers",
);
/// The same, where NCO lacks it.
pub const OUR_PROMOTE: Flag = Flag { origin: FlagOrigin::Ncops, ..PROMOTE };
pub const DROP_OVERLAP: Flag =
    Flag::ours("--drop-overlap", "Of records with the same time, keep only the first");

/// For the operators that reduce many values to one.
pub const STATISTICS: Section = Section {
    heading: "Arithmetic",
    flags: &[OPERATION, CELL_METHODS, NO_CELL_METHODS, DOUBLE, FLOAT],
};

pub(in crate::cli) fn missing_rule(args: &Args, as_stored: bool) -> Result<MissingRule> {
    let (auto, declared) = match as_stored {
        true => (MissingRule::Markers, MissingRule::Markers),
        false => (MissingRule::Standard, MissingRule::Declared),
    };
    let rules = [
        ("auto", auto),
        ("declared", declared),
        ("fill", MissingRule::Fill),
        ("valid", MissingRule::Valid),
    ];
    Ok(args.choice(&MISSING, &rules)?.unwrap_or(auto))
}

/// What `-y` and its kin ask. `normalise` is false under the command's own `-N`.
pub fn asked(args: &Args, request: &Request, normalise: bool) -> Result<Asked> {
    Ok(Asked {
        statistic: args.text(&OPERATION)?.map_or(Ok(Statistic::Mean), parse_statistic)?,
        normalise,
        promote_integers: args.has(&PROMOTE),
        as_stored: request.as_stored(),
    })
}

/// Whether to record the statistic in `cell_methods`.
pub fn cell_methods(args: &Args) -> bool {
    args.last_of(&[(&CELL_METHODS, true), (&NO_CELL_METHODS, false)]).unwrap_or(true)
}
