//! ncwa: average over dimensions, with weights and masks.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::cli::flags::treatment::{AREA_WEIGHTS, EACH_REGION};
use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::cost::PublishedAlgorithm;

use crate::ops::Operator;
use crate::ops::average::Average;
use crate::ops::request::Request;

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
.value("[FILE:]VAR");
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
        EACH_REGION,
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
    common: "-a --area-weights -w -B -y -v -d --box --region -O --dry-run",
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
        &[
            AVERAGING,
            arithmetic::MASKING,
            arithmetic::STATISTICS,
            arithmetic::ANALYSES,
            arithmetic::DECODING,
            files::SERIES,
        ],
        STANDARD,
        &[COMPARING],
    ],
    kind: CommandKind::Operator { operands: Operands::ONE, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    let asked = arithmetic::asked(args, &request, !args.has(&NUMERATOR))?;
    ensure!(
        args.count(&DIMENSIONS) <= 1,
        "-a is given twice; list the dimensions in one, as in -a lat,lon"
    );
    let dimensions = args.list(&DIMENSIONS)?;
    ensure!(!dimensions.iter().any(String::is_empty), "-a: a dimension's name is empty");
    ensure!(
        !(args.has(&EACH_REGION) && args.has(&KEEP)),
        "--each-region replaces the averaged dimensions, so it takes no -b"
    );
    let (wru, mrv) = (!args.has(&NO_WRU), !args.has(&NO_MRV));
    Ok(Box::new(Average {
        request,
        dimensions,
        asked,
        weight: args.text(&WEIGHT)?.map(String::from),
        area_weights: args.has(&AREA_WEIGHTS),
        mask: arithmetic::mask(args)?,
        drop_overlap: args.has(&arithmetic::DROP_OVERLAP),
        weights_coordinates: !args.has(&PLAIN_COORDINATES),
        keeps_dimensions: args.has(&KEEP),
        cell_methods: arithmetic::cell_methods(args),
        preparation: (!(wru && mrv) || args.has(&UNFUSED))
            .then(|| Arc::new(PublishedAlgorithm { wru, mrv }) as _),
    }))
}
