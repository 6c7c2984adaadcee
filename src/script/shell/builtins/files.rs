//! Built-ins that change the file system.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Arguments;
use super::text::base_name;
use crate::script::schedule::{Access, FileKind, FileRemoval, FileTransfer, Sight, StepStatus};
use crate::script::shell::{Shell, ShellResult};

/// Does `action` to each of `names`, whatever became of the others, and tells if all went well.
fn for_each(
    shell: &mut Shell,
    arguments: &Arguments,
    names: &[&str],
    mut action: impl FnMut(&mut Shell, &str) -> Result<()>,
) -> ShellResult<bool> {
    if names.is_empty() && !(arguments.name == "rm" && arguments.has("f")) {
        return Err(anyhow!("missing operand").into());
    }
    let mut all = true;
    for &name in names {
        if let Err(error) = action(shell, name) {
            shell.recover(arguments.name, Err(error.context(name.to_owned()).into()))?;
            all = false;
        }
    }
    Ok(all)
}

pub fn mkdir(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let make = |shell: &mut Shell, name: &str| {
        let name = name.trim_end_matches('/');
        let parents =
            name.match_indices('/').map(|(end, _)| &name[..end]).filter(|_| arguments.has("p"));
        let mut missing = Vec::new();
        // From the inside out, because a confined script may not look at the outer directories.
        for name in parents.chain([name]).rev().filter(|name| !name.is_empty()) {
            if (arguments.has("p") || shell.schedule.is_resuming())
                && shell.nature(name, Sight::Certain)? == Some(FileKind::Directory)
            {
                break;
            }
            missing.push(name);
        }
        for name in missing.into_iter().rev() {
            if !(arguments.has("p") && matches!(base_name(name), "." | "..")) {
                let path = shell.path(name, Access::Replace)?;
                shell.schedule.make_directory(shell.line, &path, arguments.has("p"))?;
            }
        }
        Ok(())
    };
    Ok(for_each(shell, arguments, &arguments.operands, make)?.into())
}

pub fn rmdir(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let remove = |shell: &mut Shell, name: &str| {
        let path = shell.path(name, Access::Replace)?;
        shell.schedule.remove_directory(shell.line, &path, false)
    };
    Ok(for_each(shell, arguments, &arguments.operands, remove)?.into())
}

pub fn rm(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let force = arguments.has("f");
    let mut files = Vec::new();
    let all = for_each(shell, arguments, &arguments.operands, |shell, name| {
        let path = match shell.path(name, Access::Replace) {
            Err(error) if force && is_missing(&error) => return Ok(()),
            path => path?,
        };
        match shell.schedule.look(&path, Sight::Expected)? {
            Some(FileKind::Directory) => {
                ensure!(arguments.has("rR"), "is a directory");
                ensure!(
                    !matches!(base_name(name), "." | "..") && path.parent().is_some(),
                    "will not be removed"
                );
                shell.schedule.remove_directory(shell.line, &path, true)
            }
            Some(FileKind::Other) => {
                shell.schedule.directly(shell.line, || std::fs::remove_file(&path))
            }
            nature => {
                if nature.is_some() {
                    shell.schedule.check_directory(&path)?;
                }
                files.push(FileRemoval { name: name.into(), path });
                Ok(())
            }
        }
    })?;
    let status = shell.schedule.remove(shell.line, files, force, &shell.streams.error);
    Ok(if all { status } else { StepStatus::FAILURE })
}

fn is_missing(error: &anyhow::Error) -> bool {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}

/// `cp` and `mv`.
pub fn transfer(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let Some((&target, sources)) = arguments.operands.split_last() else {
        return Err(anyhow!("missing operand").into());
    };
    let moving = arguments.name == "mv";
    let into = shell.nature(target, Sight::Expected)? == Some(FileKind::Directory);
    if sources.len() > 1 && !into {
        return Err(anyhow!("{target} is not a directory").into());
    }
    let mut files = Vec::new();
    let all = for_each(shell, arguments, sources, |shell, name| {
        let reading = if moving {
            Access::Replace
        } else if arguments.has("rR") {
            Access::Inspect
        } else {
            Access::Read
        };
        let from = shell.path(name, reading)?;
        let nature = shell
            .schedule
            .look(&from, Sight::Expected)?
            .ok_or_else(|| anyhow!("no such file or directory"))?;
        let target = match (into, nature) {
            (true, _) => format!("{target}/{}", base_name(name)),
            (false, FileKind::Directory) => target.trim_end_matches('/').to_owned(),
            (false, _) => target.to_owned(),
        };
        let to = shell
            .path(&target, if moving { Access::Replace } else { Access::Write })
            .with_context(|| format!("to {target}"))?;
        ensure!(!to.starts_with(&from), "{target} is the same file, or lies inside it");
        match (nature, shell.schedule.look(&to, Sight::Expected)?) {
            (FileKind::Directory, _) if !moving && !arguments.has("rR") => {
                bail!("is a directory; give -r")
            }
            (FileKind::File | FileKind::Result, Some(FileKind::Directory)) => {
                bail!("{target} is a directory")
            }
            (FileKind::File | FileKind::Result, None | Some(FileKind::File | FileKind::Result)) => {
                shell.schedule.check_directory(&to)?;
                if moving {
                    shell.schedule.check_directory(&from)?;
                }
                files.push(FileTransfer { name: name.into(), from, to });
                Ok(())
            }
            _ => shell.schedule.transfer_directly(shell.line, &from, &to, moving),
        }
    })?;
    let status = shell.schedule.transfer(shell.line, files, moving, &shell.streams.error)?;
    Ok(if all { status } else { StepStatus::FAILURE })
}
