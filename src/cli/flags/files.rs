//! The flags that name files and say what becomes of an existing output.

use anyhow::{Result, bail};

use crate::cli::{Args, Flag, Section};
use crate::ops::request::Existing;

pub const OUTPUT: Flag =
    Flag::nco("-o --output --fl_out --out_fl", "The output, instead of the last operand")
        .value("FILE");
pub const OVERWRITE: Flag =
    Flag::nco("-O --overwrite --ovr", "Replace an existing output without asking");
pub const PREFIX: Flag =
    Flag::nco("-p --path --pth", "The directory, or the URL, of all the inputs").value("DIR");
pub const LOCAL: Flag = Flag::nco(
    "-l --local --lcl",
    "The directory for copies of files that are named by URL. One there is read if its server fails",
)
.value("DIR");
pub const RETAIN: Flag =
    Flag::nco("-R --retain --rtn", "Download each file that is named by URL, and keep it");
pub const APPEND: Flag = Flag::nco(
    "-A --append --apn",
    "Add the variables to an existing output, replacing those of the same name",
);
pub const RECORD_APPEND: Flag = Flag::nco(
    "--rec_apn --record_append",
    "Add the records after the last of an existing output, in place",
);
pub const ATOMIC: Flag =
    Flag::ours("--atomic", "Never change a file in place: edit a copy, which then replaces it");
pub const NUMBERED: Flag = Flag::nco(
    "-n --nintap",
    "Count the inputs' names up from the first: COUNT,DIGITS,STEP[,MAX[,MIN[,yyyymm]]]",
)
.value("RULE");

pub const FILES: Section = Section { heading: "Files", flags: &[OUTPUT, OVERWRITE, PREFIX] };
pub const APPENDING: Section = Section { heading: "Files", flags: &[APPEND, ATOMIC] };
pub const URLS: Section = Section { heading: "Files", flags: &[LOCAL, RETAIN] };
/// For the operators that edit in place but have no `-A`.
pub const IN_PLACE: Section = Section { heading: "Files", flags: &[ATOMIC] };
/// For the operators that take several inputs.
pub const SERIES: Section = Section { heading: "Files", flags: &[NUMBERED] };

pub(in crate::cli) fn existing(args: &Args) -> Result<Existing> {
    Ok(match (args.has(&OVERWRITE), args.has(&APPEND) || args.has(&RECORD_APPEND)) {
        (true, true) if args.has(&APPEND) => bail!("-O and -A exclude each other"),
        (true, true) => bail!("-O and --rec_apn exclude each other"),
        (true, false) => Existing::Overwrite,
        (false, true) => Existing::Append,
        (false, false) => Existing::Refuse,
    })
}
