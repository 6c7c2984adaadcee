//! The flags for an output's global attributes.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::cli::{Args, Flag, Section, split_escaped};
use crate::ops::request::Provenance;

const NO_HISTORY: Flag =
    Flag::nco("-h --history --hst", "Do not record the command in the history attribute");
const ADD: Flag = Flag::nco(
    "--glb_att_add --gaa --glb",
    "Set a global attribute to this text; `#` separates several",
)
.value("NAME=TEXT");
pub const DELETE: Flag =
    Flag::nco("--glb_att_del --gad", "Delete these global attributes").value("NAME,...");
const DELIMITER: Flag =
    Flag::nco("--mta_dlm --dlm_mta", "What separates the pairs in --gaa and --ppc, instead of `#`")
        .value("TEXT");
const NO_LIST_HELP: &str = "Do not record a file list that came from standard input";
const NO_LIST: Flag = Flag::nco("-H --fl_lst_in --file_list", NO_LIST_HELP);
const NO_LIST_LONG: Flag = Flag::nco("--fl_lst_in --file_list", NO_LIST_HELP);

const HEADING: &str = "Global attributes";
pub const ATTRIBUTES: Section =
    Section { heading: HEADING, flags: &[NO_HISTORY, ADD, DELETE, DELIMITER] };
/// For a command in which `--history` means something else.
pub const ATTRIBUTE_EDITS: Section = Section { heading: HEADING, flags: &[ADD, DELETE, DELIMITER] };
pub const FILE_LIST: Section = Section { heading: HEADING, flags: &[NO_LIST] };
/// For ncks, where `-H` means something else.
pub const FILE_LIST_LONG: Section = Section { heading: HEADING, flags: &[NO_LIST_LONG] };

pub(in crate::cli) fn provenance(args: &Args, listed: &[PathBuf]) -> Result<Provenance> {
    let hides_list = args.has(&NO_LIST) || args.has(&NO_LIST_LONG);
    Ok(Provenance {
        command: (!args.has(&NO_HISTORY)).then(|| args.line.clone()),
        listed_inputs: if hides_list { Vec::new() } else { listed.to_vec() },
        added: pairs(args, &ADD)?,
        deleted: args
            .texts(&DELETE)?
            .into_iter()
            .flat_map(|names| split_escaped(names, ","))
            .collect(),
    })
}

/// The pairs in NCO's multi-arguments, `a=1#b,c=2`, from every use of the flag.
pub(super) fn pairs(args: &Args, flag: &Flag) -> Result<Vec<(String, String)>> {
    let delimiter = args.text(&DELIMITER)?.unwrap_or("#");
    ensure!(!delimiter.is_empty(), "{} is empty", DELIMITER.label());
    let mut pairs = Vec::new();
    for pair in args.texts(flag)?.into_iter().flat_map(|text| split_escaped(text, delimiter)) {
        let (keys, value) = (pair.split_once('=').filter(|(keys, _)| keys.split(',').all(|key| !key.is_empty())))
            .with_context(|| format!("{} {pair}: expected NAME=VALUE; write a {delimiter} within a value as \\{delimiter}", flag.label()))?;
        pairs.extend(keys.split(',').map(|key| (key.to_owned(), value.to_owned())));
    }
    Ok(pairs)
}
