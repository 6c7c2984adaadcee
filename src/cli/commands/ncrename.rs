//! ncrename: rename variables, dimensions, attributes and groups.

use anyhow::{Result, ensure};

use crate::cli::flags::{files, inert, metadata, running, storage};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::edit::{Edit, MetadataEdit, Renames, Summarised};
use crate::ops::request::Request;

const VARIABLE: Flag = Flag::nco("-v --variable", "Rename a variable").value("OLD,NEW");
const DIMENSION: Flag = Flag::nco("-d --dimension --dmn", "Rename a dimension").value("OLD,NEW");
const GROUP: Flag = Flag::nco("-g --group --grp", "Rename a group").value("OLD,NEW");
const ATTRIBUTE: Flag = Flag::nco(
    "-a --attribute",
    "Rename an attribute everywhere, or where VAR@OLD or global@OLD says",
)
.value("OLD,NEW");
const RENAMES: [Flag; 4] = [VARIABLE, DIMENSION, GROUP, ATTRIBUTE];

pub const COMMAND: Command = Command {
    names: &["ncrename"],
    about: "Rename variables, dimensions, attributes and groups",
    description: "Changes names in a file in place, or in a copy. Each option may be repeated. An old name may be a path, \
        and must exist unless a period precedes it. A command that is refused changes nothing.",
    usage: "in.nc [out.nc]",
    common: "-v -d -a -g -h -O",
    examples: &[
        (
            "Rename a coordinate with its dimension",
            "ncrename -d lat,latitude -v lat,latitude in.nc",
        ),
        ("Rename a variable if it is there", "ncrename -v .t2m,tas in.nc out.nc"),
        ("Rename one variable's attribute", "ncrename -a tas@missing_value,_FillValue in.nc"),
    ],
    flags: &[&[
        Section { heading: "Renaming", flags: &RENAMES },
        files::FILES,
        files::IN_PLACE,
        storage::HEADER_PADDING,
        metadata::ATTRIBUTES,
        metadata::FILE_LIST,
        running::RUNNING,
        files::URLS,
        inert::SHARED,
    ]],
    kind: CommandKind::Operator { operands: Operands::ONE_AND_MAYBE_OUTPUT, build },
};

fn build(args: &Args, request: Request) -> Result<Box<dyn Operator>> {
    ensure!(
        RENAMES.iter().any(|flag| args.has(flag)),
        "nothing to rename; give -v, -d, -g or -a with old_name,new_name"
    );
    let renames = Renames {
        variables: args.all_parsed(&VARIABLE)?,
        dimensions: args.all_parsed(&DIMENSION)?,
        groups: args.all_parsed(&GROUP)?,
        attributes: args.all_parsed(&ATTRIBUTE)?,
    };
    let edit = Edit { request, change: MetadataEdit::Names(renames) };
    Ok(match args.parsed(&inert::DEBUG)?.unwrap_or(0_u16) {
        0 => Box::new(edit),
        _ => Box::new(Summarised(edit)),
    })
}
