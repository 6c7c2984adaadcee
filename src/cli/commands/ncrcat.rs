//! ncrcat: join records across files.

use anyhow::Result;

use super::ncra::{self, CLIMATOLOGY, INTERLEAVE, MULTI_RECORD};
use crate::cli::flags::{STANDARD, arithmetic, files};
use crate::cli::{Args, Command, Flag, Kind, Operands, Section};
use crate::ops::Operator;
use crate::ops::common::Request;

const ARITHMETIC: &str = "ncrcat copies records; ncra computes with them";
pub(super) const DIGESTS: Flag = Flag::nco(
    "--md5_dgs --md5_digest --md5_wrt_att --md5_write_attribute",
    "ncops neither reads its output back nor computes digests of it",
)
.refused();
const RECORDS: Section = Section {
    heading: "Records",
    flags: &[
        arithmetic::DROP_OVERLAP,
        files::RECORD_APPEND,
        CLIMATOLOGY,
        Flag { help: "Every record is written anyway", ..MULTI_RECORD }.no_effect(),
        Flag::nco(
            "--no_cll_mth --no_cell_methods --cll_mth --cell_methods",
            "cell_methods are never changed",
        )
        .no_effect(),
        arithmetic::DOUBLE,
        arithmetic::FLOAT,
        Flag { help: ARITHMETIC, ..arithmetic::OPERATION }.refused(),
        Flag { help: ARITHMETIC, ..ncra::WEIGHT }.refused(),
        INTERLEAVE,
        DIGESTS,
    ],
};

pub const COMMAND: Command = Command {
    names: &["ncrcat"],
    about: "Join records across files",
    description: "Writes the records of all inputs one after another, with times counted from the first input's origin. \
        Variables without the record dimension come from the first input. Where there is no record dimension, time serves.",
    usage: "in.nc... out.nc",
    examples: &[
        ("Join yearly files", "ncrcat tas_*.nc tas.nc"),
        ("The series at one point", "ncrcat -v tas -d lat,47.6 -d lon,237.7 tas_*.nc seattle.nc"),
        (
            "Join files that repeat a month",
            "ncrcat --drop-overlap historical.nc scenario.nc all.nc",
        ),
        ("Add today's records to an archive, in place", "ncrcat --rec_apn today.nc archive.nc"),
    ],
    flags: &[&[RECORDS, files::SERIES], STANDARD],
    kind: Kind::Operator { operands: Operands::MANY, build },
};

pub(super) fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    ncra::records(args, None, request)
}
