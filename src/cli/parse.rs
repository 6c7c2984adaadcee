//! From the words of a command line to something that can be run, with no effects on the way.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::flags::{arithmetic, files, metadata, running, selection, storage, treatment};
use super::invocation::Invocation;
use super::reading::{Reading, check_outputs};
use super::{
    Args, Command, CommandKind, Console, FlagStatus, InputCount, Operands, OverwriteAnswer, about,
    embedded, grammar, manual, operands,
};
use crate::io::LocalCopies;
use crate::ops::request::{Existing, Request};

pub(super) fn parse_as(
    command: &'static Command,
    name: &'static str,
    arguments: &[OsString],
    console: &mut dyn Console,
) -> Result<Invocation> {
    let mut args = grammar::read(command, name, arguments)?;
    if let Some(answer) = about::answer(command, &args)? {
        return Ok(answer);
    }
    args.embedded = embedded::read(command, &args)?.map(Box::new);
    let inner = args.embedded.iter().flat_map(|_| embedded::EMBEDDED.flags());
    if let Some(flag) = command
        .flags()
        .chain(inner)
        .find(|flag| flag.status == FlagStatus::Refused && args.has(flag))
    {
        bail!("{} is not supported: {}", manual::spellings(flag), flag.help);
    }
    match command.kind {
        CommandKind::Tool { run, .. } => Ok(Invocation::Tool { run, args }),
        CommandKind::Operator { operands, build } => {
            let options = running::options(&args)?;
            let mut request = request(command, &args, operands, console)?;
            let can_append = command.flags().any(|flag| *flag == files::APPEND);
            // For ncatted and ncrename, naming the input again is an edit in place.
            let is_at_risk = |output: &&PathBuf| can_append || !request.inputs.contains(output);
            if let (Existing::Refuse, Some(output), None) =
                (request.existing, request.output.as_ref().filter(is_at_risk), &options.dry_run)
            {
                match console.ask_about(output)? {
                    Some(OverwriteAnswer::Exit) => {
                        let stderr = format!("{name}: {} is left as it was\n", output.display());
                        return Ok(Invocation::Message { stderr, stdout: String::new() });
                    }
                    Some(OverwriteAnswer::Overwrite) => request.existing = Existing::Overwrite,
                    Some(OverwriteAnswer::Append) if can_append => {
                        request.existing = Existing::Append
                    }
                    Some(OverwriteAnswer::Append) | None => {}
                }
            }
            let existing = request.existing;
            let treatment = Arc::new(treatment::options(&args, request.missing)?);
            if let Some(flag) =
                treatment.place_flag().filter(|_| !request.hyperslabs.boxes.is_empty())
            {
                bail!("-X cannot be combined with {flag}");
            }
            let (format, zarr_version) = (request.storage.format, running::zarr_version(&args)?);
            let operator = build(&args, request)?;
            check_outputs(&operator.writes(), format, zarr_version)?;
            let operator = Box::new(Reading {
                operator,
                zarr_version: zarr_version.unwrap_or_default(),
                copies: LocalCopies {
                    directory: args.path(&files::LOCAL),
                    retains: args.has(&files::RETAIN),
                    is_dry: options.dry_run.is_some(),
                },
                treatment,
                hdf_packing: args.has(&arithmetic::HDF_UNPACKING),
                zarr_zero: running::zarr_zero(&args)?,
            });
            Ok(Invocation::Operator { operator, options, existing })
        }
    }
}

fn request(
    command: &Command,
    args: &Args,
    operands: Operands,
    console: &mut dyn Console,
) -> Result<Request> {
    // ncremap and ncclimo name their outputs themselves, and replace them without asking.
    let existing = match operands.inputs {
        InputCount::Own(_) => Existing::Overwrite,
        _ => files::existing(args)?,
    };
    let (extraction, hyperslabs) =
        (selection::extraction(args)?, selection::hyperslabs(command, args, console)?);
    let files = operands::resolve(args, operands, console)?;
    Ok(Request {
        provenance: metadata::provenance(
            args,
            if files.were_listed { &files.inputs } else { &[] },
        )?,
        inputs: files.inputs,
        remarks: files.remarks,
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
