//! ncra: average records across files.

use super::series_flags::{
    BY, CLIMATOLOGY, EQUAL_WEIGHTS, KEEP_PARTIAL, MULTI_RECORD, NO_NORMALISATION, PER_RECORD,
    TIME_WEIGHTS, WEIGHT,
};
use super::{program, series_flags};
use crate::cli::flags::arithmetic::{DROP_OVERLAP, PROMOTE};
use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Command, CommandKind, Operands, Section};

const RECORDS: Section = Section {
    heading: "Records",
    flags: &[
        BY,
        EQUAL_WEIGHTS,
        KEEP_PARTIAL,
        MULTI_RECORD,
        WEIGHT,
        PER_RECORD,
        TIME_WEIGHTS,
        NO_NORMALISATION,
        PROMOTE,
        CLIMATOLOGY,
        DROP_OVERLAP,
        series_flags::SORT_TIME,
        files::RECORD_APPEND,
    ],
};

pub const COMMAND: Command = Command {
    names: &["ncra"],
    about: "Average records across files",
    description: "Takes the records of all inputs as one series and writes their mean, or another statistic, as one \
        record; or one record for each subcycle or calendar period. Variables without the record dimension come from \
        the first input. Where there is no record dimension, time serves.",
    usage: "in.nc... out.nc",
    common: "--by -y --anomaly --running -v -d --years --months -O --dry-run",
    examples: &[
        ("The mean of all records", "ncra tas_*.nc mean.nc"),
        (
            "Annual means, with each month weighted by its length",
            "ncra --by year tas_*.nc annual.nc",
        ),
        (
            "A monthly climatology",
            "ncra --by month-of-year -d time,1991-01-01,2020-12-31 tas_*.nc climatology.nc",
        ),
        (
            "Each summer's mean, by counting months",
            "ncra --mro -d time,5,,12,3 tas_*.nc summers.nc",
        ),
        (
            "A winter mean from three monthly means",
            "ncra -w 31,31,28 dec.nc jan.nc feb.nc winter.nc",
        ),
    ],
    flags: &[
        &[
            RECORDS,
            series_flags::ALONG_TIME,
            arithmetic::OUR_MASKING,
            arithmetic::STATISTICS,
            arithmetic::ANALYSES,
            arithmetic::DECODING,
            files::SERIES,
        ],
        &[program::SHARED, Section { heading: program::HEADING, ..series_flags::GROUPS }],
        STANDARD,
    ],
    kind: CommandKind::Operator { operands: Operands::MANY, build: program::build },
};
