//! ncecat: put files side by side, along a new dimension or as groups.

use anyhow::{Result, ensure};

use crate::cli::flags::{STANDARD, files, selection};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::ensemble::{Aggregate, GroupNames, Stack};
use crate::ops::request::Request;

const DIMENSION: Flag =
    Flag::nco("-u --ulm_nm --rcd_nm", "The name of the new record dimension (default `record`)")
        .value("NAME");
const AS_GROUPS: Flag = Flag::nco(
    "--gag --aggregate_group",
    "Store each input as a group named after its file. -G NAME does so with the groups NAME00, NAME01 and so on",
);
const NO_GLOBAL: Flag =
    Flag::nco("-M --no_glb_mtd --suppress_global_metadata", "Do not copy global attributes");
const KEEP_UNLIMITED: Flag = Flag::nco(
    "--mrd --multiple_record_dimension",
    "Leave the inputs' record dimensions unlimited, which needs netCDF-4",
);

const JOINING: Section = Section {
    heading: "Joining",
    flags: &[DIMENSION, AS_GROUPS, NO_GLOBAL, KEEP_UNLIMITED, super::series_flags::DIGESTS],
};

pub const COMMAND: Command = Command {
    names: &["ncecat"],
    about: "Join files along a new dimension, or as groups",
    description: "Makes each input one record of a new dimension. The inputs have the same shape after -d, and \
        coordinates come from the first. With --gag or -G each input becomes a group instead, and may have any shape.",
    usage: "in.nc... out.nc",
    common: "-u --gag -v -d -O -L -t --dry-run",
    examples: &[
        ("Gather the members of an ensemble", "ncecat -u member run_*.nc ensemble.nc"),
        ("Give a file a time dimension of length 1", "ncecat -u time in.nc out.nc"),
        ("Keep models on different grids in one file", "ncecat --gag cesm.nc giss.nc models.nc"),
    ],
    flags: &[&[JOINING, files::SERIES], STANDARD],
    kind: CommandKind::Operator { operands: Operands::MANY, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    let (dimension, global_attributes) = (args.text(&DIMENSION)?, !args.has(&NO_GLOBAL));
    let numbered =
        args.text(&selection::GROUP_EDIT)?.map(|text| GroupNames::Numbered(text.to_owned()));
    if let Some(names) = numbered.or(args.has(&AS_GROUPS).then_some(GroupNames::OfFiles)) {
        ensure!(dimension.is_none(), "--gag and -G make no new dimension for -u to name");
        return Ok(Box::new(Aggregate { request, names, global_attributes }));
    }
    let dimension = dimension.unwrap_or("record").to_owned();
    Ok(Box::new(Stack {
        request,
        dimension,
        keep_unlimited: args.has(&KEEP_UNLIMITED),
        global_attributes,
    }))
}
