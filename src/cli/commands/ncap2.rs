//! ncap2: compute with an expression language.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::cli::about_flags::FUNCTIONS;
use crate::cli::flags::{arithmetic, files, inert, metadata, running, selection, storage};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::expression::{GeneratorChoice, Script};
#[cfg(feature = "script")]
use crate::expression::{SEED_VARIABLE, TYPE_VARIABLE};
use crate::ops::Operator;
use crate::ops::request::Request;

const INLINE: Flag =
    Flag::nco("-s --script --spt", "Statements to run. May be repeated").value("STATEMENTS");
const FILE: Flag = Flag::nco(
    "-S --script-file --fl_spt --nco_script --file",
    "A file of statements, run after those of -s. May be repeated",
)
.value("FILE");
const ONLY_DEFINED: Flag = Flag::nco(
    "-v --usr_dfn_var --output_user_defined_variables --variable --variables",
    "Write only the variables that the script makes or changes, and their coordinates",
);

const SCRIPT: Section = Section {
    heading: "Script",
    flags: &[
        INLINE,
        FILE,
        ONLY_DEFINED,
        selection::ALL_COORDINATES,
        selection::NO_ASSOCIATED,
        selection::FORTRAN,
        FUNCTIONS,
    ],
};

const INCLUDE_VARIABLE: &str = "NCO_PATH";
/// The environment variables that it reads.
#[cfg(feature = "script")]
pub(super) const ENVIRONMENT: &[&str] = &[INCLUDE_VARIABLE, SEED_VARIABLE, TYPE_VARIABLE];

pub const COMMAND: Command = Command {
    names: &["ncap2", "ncap"],
    about: "Compute with an expression language",
    description: "Runs a script over the input's variables, and writes them with the script's results. Element-wise \
        statements run as one pass, a block at a time, so variables may be larger than memory. Given one file, edits it \
        in place or, if it is absent or -O is given, makes it from nothing.",
    usage: "[in.nc] out.nc",
    common: "-s -S -v -O -A -4 -L -t --dry-run",
    examples: &[
        ("Convert to Celsius", "ncap2 -s 'tas=tas-273.15f; tas@units=\"degC\"' in.nc out.nc"),
        ("Write only the wind speed", "ncap2 -v -s 'speed=sqrt(u^2+v^2)' in.nc out.nc"),
        ("Anomalies from the time mean", "ncap2 -s 'anomaly=tas-tas.avg($time)' in.nc out.nc"),
        ("Clip, in place", "ncap2 -s 'where(pr<0) pr=0' data.nc"),
        ("Run a file of statements", "ncap2 -S script.nco in.nc out.nc"),
    ],
    flags: &[&[
        SCRIPT,
        arithmetic::DECODING,
        Section { heading: "Arithmetic", flags: &[selection::AS_STORED] },
        files::FILES,
        files::APPENDING,
        storage::FORMAT,
        storage::LAYOUT,
        metadata::ATTRIBUTES,
        metadata::FILE_LIST,
        running::THREADED,
        running::RUNNING,
        files::URLS,
        inert::SHARED,
    ]],
    kind: CommandKind::Operator { operands: Operands::ONE_AND_MAYBE_OUTPUT, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    ensure!(
        args.has(&INLINE) || args.has(&FILE),
        "give statements with -s, or a file of them with -S"
    );
    let directories = std::env::var_os(INCLUDE_VARIABLE).unwrap_or_default();
    Ok(Box::new(Script {
        request,
        inline: args.raw(&INLINE).map(|text| text.as_encoded_bytes().to_vec()).collect(),
        files: args.raw(&FILE).map(PathBuf::from).collect(),
        include_path: std::env::split_paths(&directories).collect(),
        only_defined: args.has(&ONLY_DEFINED),
        first_index: usize::from(args.has(&selection::FORTRAN)),
        generator: GeneratorChoice::from_environment(),
    }))
}
