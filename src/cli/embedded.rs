//! The options of ncks that ncremap and ncclimo take as the value of a flag, as in `-n '-d lev,0'`.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};

use super::flags::{
    arithmetic, files, inert, metadata, regrid, running, selection, storage, treatment, vertical,
};
use super::{Args, Command, CommandKind, Operands, grammar};

pub(super) const EMBEDDED: Command = Command {
    names: &["ncks"],
    about: "",
    description: "",
    usage: "",
    common: "",
    examples: &[],
    flags: &[&[
        selection::VARIABLES,
        selection::HYPERSLABS,
        selection::CALENDAR,
        treatment::PLACES,
        treatment::UNITS,
        treatment::TIMES,
        super::Section {
            heading: "",
            flags: &[files::OVERWRITE, arithmetic::MISSING, arithmetic::HDF_UNPACKING],
        },
        storage::FORMAT,
        storage::LAYOUT,
        metadata::ATTRIBUTES,
        metadata::FILE_LIST,
        running::THREADED,
        inert::SHARED,
        regrid::APPLYING,
        vertical::LEVELS,
    ]],
    kind: CommandKind::Operator { operands: Operands::ONE, build: |_, _| unreachable!() },
};

/// What the command's flags embed, if any is given.
pub(super) fn read(command: &Command, args: &Args) -> Result<Option<Args>> {
    let (mut words, mut labels) = (Vec::new(), Vec::new());
    for flag in command.flags().filter(|flag| flag.embeds) {
        for text in args.texts(flag)? {
            let split = shlex::split(&text.replace('#', "\u{1}"));
            let split =
                split.with_context(|| format!("{} {text}: a quote is not closed", flag.label()))?;
            // A # separates NCO's keys, and begins no comment.
            words.extend(split.into_iter().map(|word| OsString::from(word.replace('\u{1}', "#"))));
            labels.push(flag.label());
        }
    }
    if words.is_empty() {
        return Ok(None);
    }
    let within = || format!("in {}", labels.join(" or "));
    let inner = grammar::read(&EMBEDDED, "options of ncks", &words).with_context(within)?;
    ensure!(
        inner.operands().is_empty(),
        "{}: {} is no option",
        within(),
        inner.operands()[0].display()
    );
    Ok(Some(inner))
}
