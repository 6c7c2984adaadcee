//! Which files are the inputs and which is the output: operands, `-o`, `-n`, `-p` and standard input.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::flags::files::{NUMBERED, OUTPUT, PREFIX};
use super::numbered::Numbering;
use super::{Args, Console, InputCount, Operands};

pub(super) struct FileNames {
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    /// Whether the inputs came from standard input.
    pub were_listed: bool,
    pub remarks: Vec<String>,
}

pub(super) fn resolve(
    args: &Args,
    operands: Operands,
    console: &mut dyn Console,
) -> Result<FileNames> {
    let mut inputs: Vec<PathBuf> = args.operands().into_iter().map(PathBuf::from).collect();
    let mut output = args.path(&OUTPUT);
    let last_is_output = match operands.inputs {
        InputCount::Own(takes_list) => {
            if inputs.is_empty() && takes_list(args) {
                inputs = names_in(&console.file_list()?)?;
            }
            let were_listed = args.operands().len() < inputs.len();
            return Ok(FileNames { inputs, output, were_listed, remarks: Vec::new() });
        }
        InputCount::Exactly(count) => inputs.len() > count,
        InputCount::Any => true,
    };
    if output.is_none() && last_is_output {
        output = inputs.pop();
    }
    let help = format!("see {} --help", args.name);
    ensure!(
        output.is_some() || !operands.needs_output,
        "name the input and then the output file; {help}"
    );

    let were_listed = inputs.is_empty();
    if were_listed {
        inputs = names_in(&console.file_list()?)?;
        ensure!(
            !inputs.is_empty(),
            "no input file is named before the output or on standard input; {help}"
        );
    }
    let mut remarks = Vec::new();
    if let Some(numbering) = args.parsed::<Numbering>(&NUMBERED)? {
        let counted = numbering.names(&inputs[0])?;
        let known: HashSet<&PathBuf> = counted.iter().collect();
        remarks.extend(inputs.iter().find(|input| !known.contains(input)).map(|unread| {
            format!("-n counts from the first name alone, so {} is not read", unread.display())
        }));
        inputs = counted;
    }
    if let InputCount::Exactly(count) = operands.inputs {
        let names = || {
            inputs.iter().take(5).map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" ")
        };
        let files = if count == 1 { "file" } else { "files" };
        ensure!(
            inputs.len() == count,
            "expected {count} input {files}, not {} ({}); {help}",
            inputs.len(),
            names()
        );
    }
    if let Some(directory) = args.path(&PREFIX) {
        inputs = inputs
            .iter()
            .map(|input| directory.join(input.strip_prefix("/").unwrap_or(input)))
            .collect();
    }
    Ok(FileNames { inputs, output, were_listed, remarks })
}

/// Names are separated by any white space, as in NCO, or by NULs if there are any (`find -print0`).
fn names_in(list: &[u8]) -> Result<Vec<PathBuf>> {
    let is_wide = list.starts_with(b"\xFF\xFE") || list.starts_with(b"\xFE\xFF");
    ensure!(!is_wide, "the file list on standard input is UTF-16; save it as UTF-8");
    let is_data = list.starts_with(b"\x89HDF") || matches!(list, [b'C', b'D', b'F', 1 | 2 | 5, ..]);
    ensure!(!is_data, "standard input is a netCDF file, but must be a list of file names");
    let list = list.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(list);
    let has_nuls = list.contains(&0);
    let names = list.split(|byte| if has_nuls { *byte == 0 } else { byte.is_ascii_whitespace() });
    Ok(names
        .filter(|name| !name.is_empty())
        .map(|name| Path::new(OsStr::from_bytes(name)).to_owned())
        .collect())
}
