//! The flags that the arithmetic operators share. Each command reads those it declares.

use anyhow::{Context, Result, ensure};

use crate::cf::MissingRule;
use crate::cli::flag::FlagOrigin;
use crate::cli::{Args, Flag, Section};
use crate::kernel::Statistic;
use crate::ops::arithmetic::{Asked, Mask, NamedStatistic};
use crate::ops::request::Request;
use crate::plan::Comparison;

pub const MISSING: Flag = Flag::ours(
    "--missing",
    "Which values arithmetic skips: `auto` (_FillValue, missing_value, NaN, the default fill, and values outside \
     the valid range unless that is stale), `valid` (obey any range), `declared` (ignore it) or `fill` (_FillValue alone, as NCO does)",
)
.value("RULE");
pub const OPERATION: Flag = Flag::nco(
    "-y --operation --op_typ",
    "The statistic: avg (default), ttl, min, max, std, var, median, percentiles such as p95 or p5,p50,p95, count, range, slope; \
     cor, cov, rmse or bias against --with; or mabs, mebs, mibs, tabs, sqravg, avgsqr, sqrt, rms or rmssdn",
)
.value("OP");
const WITH: Flag = Flag::ours(
    "--with",
    "The second input of cor, cov, rmse and bias: each variable's namesake in this file, or VAR",
)
.value("FILE[:VAR]");
const SIGNIFICANCE: Flag =
    Flag::ours("--significance", "With -y slope, add VAR_stderr and VAR_pvalue");
const MIN_VALID: Flag =
    Flag::ours("--min-valid", "Make a result missing unless this share of its values is present")
        .value("SHARE");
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
pub const OUR_PROMOTE: Flag = ours(PROMOTE);
pub const DROP_OVERLAP: Flag =
    Flag::ours("--drop-overlap", "Of records with the same time, keep only the first");

/// Those of the statistics that ncops adds.
pub const ANALYSES: Section =
    Section { heading: "Arithmetic", flags: &[WITH, SIGNIFICANCE, MIN_VALID] };

const CONDITION: Flag = Flag::nco("-B --mask_condition --msk_cnd --msk_cnd_sng", "Take values only where this holds, as in 'ORO < 0.5', 'tasmax > 30degC' or 'sftlf.nc:sftlf > 50'").value("CONDITION");
const MASK: Flag = Flag::nco(
    "-m --mask --mask_variable --mask-variable --msk_var --msk_nm",
    "Take values only where this variable passes -T and -M",
)
.value("[FILE:]VAR");
const COMPARISON: Flag = Flag::nco(
    "-T --mask_comparator --msk_cmp_typ --op_rlt",
    "How the mask compares: eq (default), ne, lt, le, gt or ge",
)
.value("OP");
const THRESHOLD: Flag = Flag::nco(
    "-M --mask_value --mask-value --msk_val",
    "What the mask is compared with; 1 by default",
)
.value("NUMBER");
pub const MASKING: Section =
    Section { heading: "Masks", flags: &[CONDITION, MASK, COMPARISON, THRESHOLD] };
/// The same, where NCO lacks them.
pub const OUR_MASKING: Section =
    Section { flags: &[ours(CONDITION), ours(MASK), ours(COMPARISON), ours(THRESHOLD)], ..MASKING };

const fn ours(flag: Flag) -> Flag {
    Flag { origin: FlagOrigin::Ncops, ..flag }
}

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
    let mut named: NamedStatistic = args.parsed(&OPERATION)?.unwrap_or(Statistic::Mean.into());
    if args.has(&SIGNIFICANCE) {
        ensure!(named.is_slope(), "--significance applies to -y slope");
        named.statistic = Statistic::TestedSlope;
    }
    let least_share: Option<f64> = args.parsed(&MIN_VALID)?;
    ensure!(
        least_share.is_none_or(|share| (0.0..=1.0).contains(&share)),
        "--min-valid takes a share from 0 to 1, such as 0.8"
    );
    ensure!(
        request.missing != MissingRule::Fill
            || !(named.statistic == Statistic::Quantiles || named.statistic.is_of_pairs()),
        "--missing=fill does not apply to the {}, which always skips NaN",
        named.cell_method()
    );
    let asked = Asked {
        named,
        with: args.text(&WITH)?.map(String::from),
        least_share,
        normalise,
        promote_integers: args.has(&PROMOTE),
        as_stored: request.as_stored(),
    };
    asked.check()?;
    Ok(asked)
}

/// Whether to record the statistic in `cell_methods`.
pub fn cell_methods(args: &Args) -> bool {
    args.last_of(&[(&CELL_METHODS, true), (&NO_CELL_METHODS, false)]).unwrap_or(true)
}

pub fn mask(args: &Args) -> Result<Option<Mask>> {
    let qualified = args.has(&COMPARISON) || args.has(&THRESHOLD);
    let Some(variable) = args.text(&MASK)? else {
        ensure!(!qualified, "-M and -T need the mask's variable in -m");
        ensure!(
            args.count(&CONDITION) <= 1,
            "-B takes one condition; combine several into one variable with ncap2"
        );
        return args.parsed(&CONDITION);
    };
    ensure!(!args.has(&CONDITION), "give the mask either with -B or with -m, -T and -M");
    let threshold = args.text(&THRESHOLD)?.unwrap_or("1");
    Ok(Some(Mask {
        variable: variable.to_owned(),
        comparison: args.text(&COMPARISON)?.map_or(Ok(Comparison::Equal), Mask::comparison)?,
        threshold: Mask::threshold(threshold)
            .with_context(|| format!("-M {threshold}: not a number"))?,
    }))
}
