//! ncwa: average over dimensions, with weights and masks.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::cost::PublishedAlgorithm;
use crate::kernel::Statistic;
use crate::ops::Operator;
use crate::ops::average::{Average, Mask};
use crate::ops::request::Request;
use crate::plan::Comparison;

const DIMENSIONS: Flag =
    Flag::nco("-a --average --avg", "Average over these dimensions instead of all")
        .value("DIM,...");
const KEEP: Flag = Flag::nco(
    "-b --retain-degenerate-dimensions --rdd",
    "Keep the averaged dimensions, with length 1",
);
const WEIGHT: Flag = Flag::nco(
    "-w --weight --wgt --wgt_var",
    "Weight by this variable, wherever a variable has all its dimensions",
)
.value("VAR");
const AREA_WEIGHTS: Flag = Flag::ours(
    "--area-weights",
    "Weight by the cells' areas, from cell_measures, bounds or the coordinates",
);
const CONDITION: Flag = Flag::nco(
    "-B --mask_condition --msk_cnd --msk_cnd_sng",
    "Take values only where this holds, as in 'ORO < 0.5'",
)
.value("CONDITION");
const MASK: Flag = Flag::nco(
    "-m --mask --mask_variable --mask-variable --msk_var --msk_nm",
    "Take values only where this variable passes -T and -M",
)
.value("VAR");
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
const NUMERATOR: Flag =
    Flag::nco("-N --numerator --nmr", "Do not divide by the sum of the weights");
const PLAIN_COORDINATES: Flag =
    Flag::nco("-I --wgt_msk_crd_var", "Neither weight nor mask the coordinates");
const TALLY: Flag =
    Flag::nco("--normalize-by-tally", "NCO has withdrawn it; give -N and divide with ncap2")
        .refused();
const UNFUSED: Flag = Flag::ours(
    "--unfused",
    "Run the published algorithm, which broadcasts weights and collects inputs",
);
const NO_WRU: Flag = Flag::ours("--no-wru", "Run it without re-using broadcast weights");
const NO_MRV: Flag =
    Flag::ours("--no-mrv", "Run it with a collection even where the averaged dimensions come last");

const AVERAGING: Section = Section {
    heading: "Averaging",
    flags: &[
        DIMENSIONS,
        KEEP,
        WEIGHT,
        AREA_WEIGHTS,
        CONDITION,
        MASK,
        COMPARISON,
        THRESHOLD,
        NUMERATOR,
        PLAIN_COORDINATES,
        arithmetic::OUR_PROMOTE,
        arithmetic::DROP_OVERLAP,
        TALLY,
    ],
};
const COMPARING: Section =
    Section { heading: "Comparing algorithms", flags: &[UNFUSED, NO_WRU, NO_MRV] };

pub const COMMAND: Command = Command {
    names: &["ncwa"],
    about: "Average over dimensions, with weights and masks",
    description: "Reduces every variable over those of the averaged dimensions that it has, and copies the others. \
        Missing values are skipped and sums are in double precision. Coordinates get their mean whatever -y says, \
        and their bounds span the whole interval.",
    usage: "in.nc out.nc",
    examples: &[
        ("Global means, weighted by area", "ncwa --area-weights -a lat,lon in.nc out.nc"),
        (
            "Means over the tropical ocean",
            "ncwa -w gw -B 'ORO < 0.5' -d lat,-20.,20. -a lat,lon in.nc out.nc",
        ),
        ("The standard deviation in time", "ncwa -y std -a time in.nc out.nc"),
        ("Drop a dimension of length 1", "ncwa -a lev in.nc out.nc"),
    ],
    flags: &[
        &[AVERAGING, arithmetic::STATISTICS, arithmetic::DECODING, files::SERIES],
        STANDARD,
        &[COMPARING],
    ],
    kind: CommandKind::Operator { operands: Operands::ONE, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    let asked = arithmetic::asked(args, &request, !args.has(&NUMERATOR))?;
    let is_spread = matches!(asked.statistic, Statistic::Variance | Statistic::Deviation);
    ensure!(!(is_spread && args.has(&NUMERATOR)), "-N does not apply to std and var");
    ensure!(
        args.count(&DIMENSIONS) <= 1,
        "-a is given twice; list the dimensions in one, as in -a lat,lon"
    );
    let dimensions = args.list(&DIMENSIONS)?;
    ensure!(!dimensions.iter().any(String::is_empty), "-a: a dimension's name is empty");
    let (wru, mrv) = (!args.has(&NO_WRU), !args.has(&NO_MRV));
    Ok(Box::new(Average {
        request,
        dimensions,
        asked,
        weight: args.text(&WEIGHT)?.map(String::from),
        area_weights: args.has(&AREA_WEIGHTS),
        mask: mask(args)?,
        drop_overlap: args.has(&arithmetic::DROP_OVERLAP),
        weights_coordinates: !args.has(&PLAIN_COORDINATES),
        keeps_dimensions: args.has(&KEEP),
        cell_methods: arithmetic::cell_methods(args),
        preparation: (!(wru && mrv) || args.has(&UNFUSED))
            .then(|| Arc::new(PublishedAlgorithm { wru, mrv }) as _),
    }))
}

fn mask(args: &Args) -> Result<Option<Mask>> {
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
