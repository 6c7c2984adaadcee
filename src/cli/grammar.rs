//! Turns a command's declaration into clap's grammar, with the habits of GNU `getopt_long` that
//! NCO scripts rely on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;

use anyhow::{Result, anyhow};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ValueHint, value_parser};

use super::Args;
use super::args::OPERANDS;
use super::command::{Command, CommandKind};
use super::flag::{Flag, FlagStatus, FlagValue};
use super::prefixes::kept_prefixes;
use crate::dataset::did_you_mean;

thread_local! {
    /// Building a grammar costs more than using it, and a script parses thousands of commands.
    static PARSERS: RefCell<BTreeMap<&'static str, clap::Command>> = const { RefCell::new(BTreeMap::new()) };
}

pub(super) fn read(command: &Command, name: &'static str, arguments: &[OsString]) -> Result<Args> {
    let matches = PARSERS.with_borrow_mut(|parsers| {
        let parser = parsers
            .entry(name)
            .or_insert_with(|| parser(command, name, argument).no_binary_name(true));
        parser.try_get_matches_from_mut(arguments)
    });
    matches
        .map(|matches| Args::new(name, arguments, matches))
        .map_err(|error| anyhow!("{} (see {name} --help)", complaint(command, &error)))
}

/// clap's message in one line, telling an ambiguous prefix from an unknown option.
fn complaint(command: &Command, error: &clap::Error) -> String {
    let Some(typed) =
        error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)
    else {
        return error
            .to_string()
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .to_owned();
    };
    let typed = typed.to_string();
    let longs = || {
        command.flags().flat_map(|flag| flag.names.split(' ')).filter(|name| name.starts_with("--"))
    };
    let meanings: Vec<&str> = longs().filter(|long| long.starts_with(&typed)).collect();
    match (meanings.len(), typed.starts_with("--")) {
        (2.., _) => format!("{typed} is ambiguous: it may be {}", meanings.join(", ")),
        (_, true) => format!("there is no option {typed}{}", did_you_mean(&typed, longs())),
        (_, false) => format!("there is no option {typed}"),
    }
}

/// The grammar alone, which is all that running a command needs.
fn parser(command: &Command, name: &'static str, argument: fn(&Flag) -> Arg) -> clap::Command {
    let kept = kept_prefixes(command);
    let flags = command
        .sections()
        .flat_map(|section| section.flags.iter().map(move |flag| (section.heading, flag)));
    let flags = flags.map(|(heading, flag)| {
        let prefixes = kept.iter().filter(|(_, owner)| owner.names == flag.names);
        argument(flag).help_heading(heading).aliases(prefixes.map(|&(prefix, _)| prefix))
    });
    let operands = Arg::new(OPERANDS)
        .num_args(1..)
        .action(ArgAction::Append)
        .value_parser(value_parser!(OsString))
        .value_hint(ValueHint::FilePath)
        .trailing_var_arg(matches!(
            command.kind,
            CommandKind::Tool { passes_arguments_on: true, .. }
        ))
        .hide(true);
    clap::Command::new(name)
        .disable_help_flag(true)
        .disable_version_flag(true)
        .infer_long_args(true)
        .override_usage(format!("{name} [OPTIONS] {}", command.usage))
        .args(flags)
        .arg(operands)
}

/// The grammar with all the text that `--help=all` shows.
pub(super) fn documented(command: &Command, name: &'static str) -> clap::Command {
    let mut closing = String::from("Examples:\n");
    for (purpose, line) in command.examples {
        let _ = writeln!(closing, "  # {purpose}\n  {line}");
    }
    for (status, title) in UNLISTED {
        let labels: Vec<_> =
            command.flags().filter(|flag| flag.status == status).map(Flag::label).collect();
        if !labels.is_empty() {
            let _ = write!(closing, "\n{title}:\n{}\n", labels.join(" "));
        }
    }
    parser(command, name, documented_argument)
        .version(env!("CARGO_PKG_VERSION"))
        .about(command.about)
        .long_about(format!("{}\n\n{}", command.about, command.description))
        .after_help(closing)
        .max_term_width(110)
}

/// Flags that the help only names, and the title that they stand under.
pub(super) const UNLISTED: [(FlagStatus, &str); 2] = [
    (FlagStatus::NoEffect, "NCO options that are accepted and have no effect"),
    (FlagStatus::Refused, "NCO options that are refused"),
];

/// With its synonyms, which clap's help and completions take as aliases and its man page as text.
fn documented_argument(flag: &Flag) -> Arg {
    let synonyms: Vec<&str> = flag.longs().skip(1).collect();
    let also = if synonyms.is_empty() {
        String::new()
    } else {
        format!(". Also --{}", synonyms.join(", --"))
    };
    argument(flag).alias(None).visible_aliases(synonyms).long_help(format!("{}{also}", flag.help))
}

fn argument(flag: &Flag) -> Arg {
    let mut longs = flag.longs();
    let argument = Arg::new(flag.id)
        .short(flag.short())
        .long(longs.next())
        .aliases(longs)
        .help(flag.help)
        .hide(flag.status != FlagStatus::Supported)
        .action(ArgAction::Append)
        .value_parser(value_parser!(OsString));
    match flag.value {
        FlagValue::None => argument.num_args(0).default_missing_value(""),
        FlagValue::Required(name) => argument.value_name(name).allow_hyphen_values(true),
        FlagValue::Optional(name) => {
            argument.value_name(name).num_args(0..=1).require_equals(true).default_missing_value("")
        }
    }
}

pub(super) fn help(command: &Command, name: &'static str) -> String {
    // One paragraph for each flag, as in clap's long help, would make the page three times as long.
    documented(command, name)
        .about(format!("{}\n\n{}", command.about, command.description))
        .render_help()
        .to_string()
}
