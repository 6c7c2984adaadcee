//! The man pages, the completions and the table of options, all from the commands' declarations.

use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::grammar::{self, UNLISTED};
use super::{Command, Flag};

pub(super) fn spellings(flag: &Flag) -> String {
    flag.names
        .split(' ')
        .take(if flag.short().is_some() { 2 } else { 1 })
        .collect::<Vec<_>>()
        .join("/")
}

pub fn man_page(command: &Command, name: &'static str) -> Result<String> {
    let man = Man::new(grammar::documented(command, name))
        .source(concat!("ncops ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    let mut synopsis = Roff::new();
    synopsis
        .control("SH", ["SYNOPSIS"])
        .text([bold(name), roman(format!(" [OPTIONS] {}", command.usage))]);
    synopsis.to_writer(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;

    let mut closing = Roff::new();
    for (status, title) in UNLISTED {
        let mut flags = command.flags().filter(|flag| flag.status == status).peekable();
        if flags.peek().is_some() {
            closing.control("SH", [title.to_uppercase().as_str()]);
        }
        for flag in flags {
            closing
                .control("TP", [])
                .text([bold(flag.names.replace(' ', ", "))])
                .text([roman(flag.help)]);
        }
    }
    closing.control("SH", ["EXAMPLES"]);
    for &(purpose, line) in command.examples {
        closing.control("TP", []).text([roman(purpose)]).text([bold(line)]);
    }
    closing.to_writer(&mut page)?;
    Ok(String::from_utf8(page)?)
}

pub(super) fn completions(command: &Command, name: &'static str, shell: Shell) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar::documented(command, name), name, &mut script);
    Ok(String::from_utf8(script)?)
}
