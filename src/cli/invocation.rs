//! From the words of a command line to something that can be run, with no effects on the way.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::flags::{about, arithmetic, files, metadata, running, selection, storage};
use super::run::RunOptions;
use super::{Args, Command, Console, Kind, Operands, Status, commands, grammar, manual, operands};
use crate::ops::Operator;
use crate::ops::common::{Existing, Request};

pub enum Invocation {
    /// Help, a version, a man page or completions, for standard output.
    Text(String),
    Operator {
        operator: Box<dyn Operator>,
        options: RunOptions,
        existing: Existing,
    },
    Tool {
        run: fn(&Args) -> Result<ExitCode>,
        args: Args,
    },
}

/// Parses the `arguments` that follow the command's `name`. Opens no file and prints nothing.
pub fn parse(name: &str, arguments: &[OsString], console: &mut dyn Console) -> Result<Invocation> {
    let (command, name) =
        commands::find(name).with_context(|| format!("ncops has no command {name}"))?;
    parse_as(command, name, arguments, console)
}

pub(super) fn parse_as(
    command: &'static Command,
    name: &'static str,
    arguments: &[OsString],
    console: &mut dyn Console,
) -> Result<Invocation> {
    let args = grammar::read(command, name, arguments)?;
    if let Some(text) = about::answer(command, &args)? {
        return Ok(Invocation::Text(text));
    }
    if let Some(flag) =
        command.flags().find(|flag| flag.status == Status::Refused && args.has(flag))
    {
        bail!("{} is not supported: {}", manual::spellings(flag), flag.help);
    }
    match command.kind {
        Kind::Tool { run, .. } => Ok(Invocation::Tool { run, args }),
        Kind::Operator { operands, build } => {
            let options = running::options(&args)?;
            let mut request = request(command, &args, operands, console)?;
            if let (Existing::Refuse, Some(output), None) =
                (request.existing, &request.output, &options.dry_run)
            {
                request.existing = console.ask_about(output)?;
            }
            Ok(Invocation::Operator {
                existing: request.existing,
                operator: build(&args, request)?,
                options,
            })
        }
    }
}

fn request(
    command: &Command,
    args: &Args,
    operands: Operands,
    console: &mut dyn Console,
) -> Result<Request> {
    let existing = files::existing(args)?;
    let (extraction, hyperslabs) =
        (selection::extraction(args)?, selection::hyperslabs(command, args, console)?);
    let files = operands::resolve(args, operands, console)?;
    Ok(Request {
        provenance: metadata::provenance(
            args,
            if files.were_listed { &files.inputs } else { &[] },
        )?,
        inputs: files.inputs,
        output: files.output,
        existing,
        atomic: args.has(&files::ATOMIC),
        extraction,
        group_edit: args.parsed(&selection::GROUP_EDIT)?.unwrap_or_default(),
        storage: storage::options(args)?,
        missing: arithmetic::missing_rule(args, hyperslabs.as_stored)?,
        hyperslabs,
    })
}
