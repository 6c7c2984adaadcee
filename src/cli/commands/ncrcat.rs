//! ncrcat: join records across files.

use super::series_flags::{CLIMATOLOGY, MULTI_RECORD, NO_NORMALISATION, PER_RECORD, WEIGHT};
use super::{program, series_flags};
use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Command, CommandKind, Operands, Section};

const RECORDS: Section = Section {
    heading: "Records",
    flags: &[arithmetic::DROP_OVERLAP, series_flags::SORT_TIME, files::RECORD_APPEND, CLIMATOLOGY],
};
const AVERAGING: &[Section] = &[
    program::SHARED,
    Section { heading: program::HEADING, ..arithmetic::STATISTICS },
    Section {
        heading: program::HEADING,
        flags: &[MULTI_RECORD, WEIGHT, PER_RECORD, NO_NORMALISATION, arithmetic::PROMOTE],
    },
    Section { heading: program::HEADING, ..series_flags::GROUPS },
];

pub const COMMAND: Command = Command {
    names: &["ncrcat"],
    about: "Join records across files",
    description: "Writes the records of all inputs one after another, with times counted from the first input's origin. \
        Variables without the record dimension come from the first input. Where there is no record dimension, time serves.",
    usage: "in.nc... out.nc",
    common: "-v -d --years --point --sort-time --drop-overlap --rec_apn -O -L -t --dry-run",
    examples: &[
        ("Join yearly files", "ncrcat tas_*.nc tas.nc"),
        ("The series at one point", "ncrcat -v tas -d lat,47.6 -d lon,237.7 tas_*.nc seattle.nc"),
        (
            "Join files that repeat a month",
            "ncrcat --drop-overlap historical.nc scenario.nc all.nc",
        ),
        ("Add today's records to an archive, in place", "ncrcat --rec_apn today.nc archive.nc"),
    ],
    flags: &[&[RECORDS, arithmetic::DECODING, files::SERIES], STANDARD, AVERAGING],
    kind: CommandKind::Operator { operands: Operands::MANY, build: program::build },
};
