//! ncatted: edit attributes.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, ensure};

use crate::cli::flags::{files, inert, metadata, running, storage};
use crate::cli::{Args, Command, CommandKind, Flag, Operands, Section};
use crate::ops::Operator;
use crate::ops::edit::{AttributeEdit, AttributeEdits, Edit, MetadataEdit};
use crate::ops::request::Request;

const ATTRIBUTE: Flag = Flag::nco(
    "-a --attribute",
    "An edit; may be repeated. An empty ATT or VAR means all, and VAR may be `global` or `group`",
)
.value("ATT,VAR,MODE,TYPE,VALUE");
const MATCH_TYPES: Flag = Flag::nco(
    "-t --type_match --typ_mch",
    "An edit of all variables touches only those of its type",
);

pub const COMMAND: Command = Command {
    names: &["ncatted"],
    about: "Edit attributes",
    description: "Edits the attributes of a file in place, or of a copy. MODE is o (overwrite), c (create if absent), \
        m (modify if present), d (delete), a (append), p (prepend) or n (append if present). TYPE is c (text), \
        sng (strings), f, d, b, s, i, ll, ub, us, u or ull. When _FillValue changes, the missing data changes with it. \
        An edit that is refused changes nothing.",
    usage: "in.nc [out.nc]",
    common: "-a -h -O --atomic",
    examples: &[
        ("Set a variable's units", "ncatted -a units,tas,o,c,K in.nc"),
        ("Delete the history, and add none", "ncatted -h -a history,global,d,, in.nc"),
        (
            "Turn NaN into an ordinary fill value",
            "ncatted -a _FillValue,tas,o,f,NaN -a _FillValue,tas,m,f,1e36 in.nc out.nc",
        ),
    ],
    flags: &[&[
        Section { heading: "Editing", flags: &[ATTRIBUTE, MATCH_TYPES] },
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
    let edits = args.raw(&ATTRIBUTE).map(|typed| {
        AttributeEdit::parse(typed.as_bytes()).with_context(|| format!("-a {}", typed.display()))
    });
    let edits = AttributeEdits {
        edits: edits.collect::<Result<_>>()?,
        match_types: args.has(&MATCH_TYPES),
    };
    ensure!(!edits.edits.is_empty(), "nothing to edit; give -a attribute,variable,mode,type,value");
    Ok(Box::new(Edit { request, change: MetadataEdit::Attributes(edits) }))
}
