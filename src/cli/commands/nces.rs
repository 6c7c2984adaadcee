//! nces: average files element by element.

use super::program;
use super::series_flags::{
    CLIMATOLOGY, GROUPS, MULTI_RECORD, NO_NORMALISATION, PER_RECORD, WEIGHT,
};
use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Command, CommandKind, Operands, Section};

const MEMBERS: Section = Section {
    heading: "Ensembles",
    flags: &[WEIGHT, NO_NORMALISATION, arithmetic::PROMOTE, CLIMATOLOGY],
};
const OF_RECORDS: Section =
    Section { heading: program::HEADING, flags: &[MULTI_RECORD, PER_RECORD, files::RECORD_APPEND] };

pub const COMMAND: Command = Command {
    names: &["nces", "ncea", "ncfe", "ncge"],
    about: "Average files element by element",
    description: "Writes the mean, or another statistic, of each element across the inputs, which have the same shape \
        after -d. Coordinates, grid variables and text come from the first input. ncea and ncfe are other names for \
        it, and ncge is nces --nsm_grp.",
    usage: "in.nc... out.nc",
    common: "-y -w -v -d --years -O -L -t --dry-run",
    examples: &[
        ("The ensemble mean", "nces run_*.nc mean.nc"),
        (
            "The spread over the years that all members cover",
            "nces -y std -d time,1970-01-01,2050-12-31 run_*.nc spread.nc",
        ),
        ("Count the second member twice", "nces -w 1,2 a.nc b.nc mean.nc"),
        ("The mean of each model's member groups", "nces --nsm_grp models.nc means.nc"),
    ],
    flags: &[
        &[
            MEMBERS,
            GROUPS,
            arithmetic::OUR_MASKING,
            arithmetic::STATISTICS,
            arithmetic::ANALYSES,
            arithmetic::DECODING,
            files::SERIES,
        ],
        &[program::SHARED, OF_RECORDS],
        STANDARD,
    ],
    kind: CommandKind::Operator { operands: Operands::MANY, build: program::build },
};
