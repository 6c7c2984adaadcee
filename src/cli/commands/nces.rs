//! nces: average files element by element.

use anyhow::{Result, ensure};

use super::ncra::{self, CLIMATOLOGY, MULTI_RECORD, NO_NORMALISATION, PER_RECORD, WEIGHT};
use super::program;
use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Args, Command, Flag, Kind, Operands, Section};
use crate::ops::Operator;
use crate::ops::common::Request;
use crate::ops::ensemble::{Members, Statistics};

pub const OF_FILES: Flag =
    Flag::nco("--nsm_fl --ensemble_file", "nces: the members are the files (default)");
pub const OF_GROUPS: Flag = Flag::nco(
    "--nsm_grp --ensemble_group",
    "nces: the members are sibling groups, and results go to their parent",
);
pub const SUFFIX: Flag = Flag::nco(
    "--nsm_sfx --ensemble_suffix",
    "nces: put the results of --nsm_grp in a new group, named as the parent with this suffix",
)
.value("SUFFIX");

pub(super) const GROUPS: Section =
    Section { heading: "Ensembles", flags: &[OF_FILES, OF_GROUPS, SUFFIX] };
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
        &[MEMBERS, GROUPS, arithmetic::STATISTICS, arithmetic::DECODING, files::SERIES],
        &[program::SHARED, OF_RECORDS],
        STANDARD,
    ],
    kind: Kind::Operator { operands: Operands::MANY, build: program::build },
};

pub(super) fn statistics(
    args: &Args,
    of_groups: bool,
    request: Request,
) -> Result<Box<dyn Operator>> {
    let (averaging, climatology) = (ncra::averaging(args, &request)?, args.parsed(&CLIMATOLOGY)?);
    averaging.check()?;
    if let Some(weights) = &averaging.weights {
        weights.check_count(request.inputs.len(), "")?;
    }
    let suffix = args.text(&SUFFIX)?.map(String::from);
    let members = match of_groups {
        true => {
            ensure!(climatology.is_none(), "--cb applies to files, not to --nsm_grp");
            Members::Groups { suffix }
        }
        false => {
            ensure!(suffix.is_none(), "--nsm_sfx needs --nsm_grp");
            Members::Files
        }
    };
    Ok(Box::new(Statistics { request, averaging, members, climatology }))
}
