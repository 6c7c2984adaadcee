//! ncflint: interpolate between two files.

use anyhow::{Context, Result, bail, ensure};

use crate::cli::flags::{STANDARD, arithmetic};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::binary::{Blend, Interpolate};
use crate::ops::request::Request;

const WEIGHTS: Flag = Flag::nco(
    "-w --weight --wgt_var",
    "The files' weights: 0.5 each by default, and the second 1 less the first",
)
.value("W1[,W2]");
const INTERPOLATE: Flag =
    Flag::nco("-i --interpolate --ntp", "Choose the weights that give this variable this value")
        .value("VAR,VALUE");
const NORMALISE: Flag = Flag::nco("-N --normalize --nrm", "Divide the weights by their sum");
const FIX_RECORD: Flag =
    Flag::nco("--fix_rec_crd", "Copy the record coordinate instead of interpolating it");

pub const COMMAND: Command = Command {
    names: &["ncflint"],
    about: "Interpolate between two files, or sum them with weights",
    description: "Gives W1 times the first file plus W2 times the second. Coordinates along the record dimension are \
        treated so too; other coordinates, text and grid variables are copied from the first file. A value that is \
        missing in either file is missing in the result.",
    usage: "in1.nc in2.nc out.nc",
    common: "-w -i -N -v -d -O -t --dry-run",
    examples: &[
        ("The state at time 86, between two others", "ncflint -i time,86 85.nc 87.nc 86.nc"),
        ("Two parts January and one part April", "ncflint -N -w 2,1 jan.nc apr.nc feb.nc"),
        ("Scale a file", "ncflint --fix_rec_crd -w 0.8,0 in.nc in.nc out.nc"),
    ],
    flags: &[
        &[
            Section { heading: "Weights", flags: &[WEIGHTS, INTERPOLATE, NORMALISE, FIX_RECORD] },
            arithmetic::DECODING,
        ],
        STANDARD,
    ],
    kind: CommandKind::Operator { operands: Operands::TWO, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    Ok(Box::new(Interpolate {
        request,
        blend: blend(args)?,
        copies_record_coordinates: args.has(&FIX_RECORD),
    }))
}

fn blend(args: &Args) -> Result<Blend> {
    let number = |flag: &Flag, text: &str| {
        let parsed = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        parsed.with_context(|| format!("{}: \"{text}\" is not a number", flag.label()))
    };
    if args.has(&INTERPOLATE) {
        ensure!(!args.has(&WEIGHTS), "give either -i or -w");
        let [name, value] = &args.list(&INTERPOLATE)?[..] else {
            bail!("-i takes a variable and a value, as in -i time,86")
        };
        return Ok(Blend::Reaching(name.clone(), number(&INTERPOLATE, value)?));
    }
    let weights: Vec<f64> =
        args.list(&WEIGHTS)?.iter().map(|text| number(&WEIGHTS, text)).collect::<Result<_>>()?;
    let (first, second) = match weights[..] {
        [] => (0.5, 0.5),
        [first] => (first, 1.0 - first),
        [first, second] => (first, second),
        _ => bail!("-w takes one weight or two"),
    };
    let sum = if args.has(&NORMALISE) { first + second } else { 1.0 };
    ensure!(sum != 0.0, "-N cannot normalise weights whose sum is 0");
    Ok(Blend::Weights(first / sum, second / sum))
}
