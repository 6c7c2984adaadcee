//! ncbo: add, subtract, multiply or divide two files.

use anyhow::{Context, Result};

use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::binary::BinaryArithmetic;
use crate::ops::request::Request;
use crate::plan::Operation;

const OPERATION: Flag = Flag::nco(
    "-y --operation --op_typ",
    "The operation: sbt (default), add, mlt or dvd; or - + * /",
)
.value("OP");

const SPELLINGS: [(Operation, &str); 4] = [
    (Operation::Add, "add + addition"),
    (Operation::Subtract, "sbt - dff diff sub subtract subtraction"),
    (Operation::Multiply, "mlt * mult multiply multiplication"),
    (Operation::Divide, "dvd / divide division"),
];

pub const COMMAND: Command = Command {
    names: &["ncbo", "ncdiff"],
    about: "Add, subtract, multiply or divide two files",
    description: "Combines the variables that both files have, element by element. Either file is repeated along \
        the dimensions, and into the groups, that only the other has. Coordinates, text and grid variables \
        such as gw and area are copied. A value that is missing in either file is missing in the result.",
    usage: "in1.nc in2.nc out.nc",
    common: "-y -v -d --years -O -L -t --dry-run",
    examples: &[
        ("The change from one run to another", "ncdiff warm.nc control.nc change.nc"),
        ("Anomalies from a mean that ncwa -a time made", "ncbo series.nc mean.nc anomalies.nc"),
        ("The ratio of one variable", "ncbo -y dvd -v pr future.nc past.nc ratio.nc"),
    ],
    flags: &[
        &[
            Section { heading: "Arithmetic", flags: &[OPERATION] },
            arithmetic::DECODING,
            files::SERIES,
        ],
        STANDARD,
    ],
    kind: CommandKind::Operator { operands: Operands::TWO, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    let operation = spelled(args, &OPERATION, &SPELLINGS)?.unwrap_or(Operation::Subtract);
    Ok(Box::new(BinaryArithmetic { request, operation }))
}

/// As [`Args::choice`], where each choice has several spellings, the usual one first.
pub(super) fn spelled<T: Copy>(
    args: &Args,
    flag: &Flag,
    choices: &[(T, &str)],
) -> Result<Option<T>> {
    let Some(name) = args.text(flag)? else { return Ok(None) };
    let found = choices.iter().find(|(_, names)| names.split(' ').any(|known| known == name));
    let usual = || {
        choices
            .iter()
            .filter_map(|(_, names)| names.split(' ').next())
            .collect::<Vec<_>>()
            .join(", ")
    };
    found
        .map(|&(choice, _)| Some(choice))
        .with_context(|| format!("{} {name}: expected one of {}", flag.label(), usual()))
}
