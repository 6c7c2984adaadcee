//! The current directory, and the stack of earlier ones.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};

use super::Arguments;
use super::text::emit;
use crate::script::schedule::{Access, StepStatus};
use crate::script::shell::{Shell, ShellResult};

pub fn cd(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let target = match arguments.operands[..] {
        [] => variable(shell, "HOME")?,
        [name] => name.to_owned(),
        _ => return Err(anyhow!("too many arguments").into()),
    };
    enter(shell, &target, arguments.has("P"))?;
    Ok(StepStatus::SUCCESS)
}

fn variable(shell: &Shell, name: &str) -> Result<String> {
    shell.state.variables.get(name).map(String::from).ok_or_else(|| anyhow!("{name} is not set"))
}

/// `-` stands for the previous directory, which is then printed.
fn enter(shell: &mut Shell, name: &str, physical: bool) -> ShellResult<()> {
    let target = if name == "-" { variable(shell, "OLDPWD")? } else { name.to_owned() };
    let old = variable(shell, "PWD").unwrap_or_default();
    // As in bash, `..` undoes the last name, even where that was a symbolic link.
    let logical = match physical {
        true => shell.state.directory.join(&target),
        false => without_dots(&shell.state.directory.join(&old).join(&target)),
    };
    let directory =
        shell.schedule.resolve(&logical, Path::new("."), Access::Read).context(target)?;
    let shown = if physical { &directory } else { &logical }.to_string_lossy().into_owned();
    shell.state.directory = Rc::new(directory);
    shell.state.variables.set("OLDPWD", old)?;
    shell.state.variables.set("PWD", shown.clone())?;
    if name == "-" {
        emit(shell, shown + "\n")?;
    }
    Ok(())
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

pub fn pwd(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let logical = shell.state.variables.get("PWD").filter(|_| !arguments.has("P"));
    let line = format!("{}\n", logical.unwrap_or_else(|| shell.state.directory.to_string_lossy()));
    emit(shell, line)
}

pub fn pushd(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let mut stack = stack(shell);
    match arguments.operands[..] {
        [] if stack.len() < 2 => return Err(anyhow!("no other directory").into()),
        [] => stack.swap(0, 1),
        [word] => match position(word, &stack)? {
            Some(position) => stack.rotate_left(position),
            None => stack.insert(0, word.to_owned()),
        },
        _ => return Err(anyhow!("too many arguments").into()),
    }
    enter(shell, &stack[0], false)?;
    keep(shell, stack)
}

pub fn popd(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let mut stack = stack(shell);
    if stack.len() < 2 {
        return Err(anyhow!("the directory stack is empty").into());
    }
    let position = chosen(arguments, &stack)?.unwrap_or(0);
    stack.remove(position);
    if position == 0 {
        enter(shell, &stack[0], false)?;
    }
    keep(shell, stack)
}

pub fn dirs(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    if arguments.has("c") {
        shell.state.earlier_directories = Rc::default();
        return Ok(StepStatus::SUCCESS);
    }
    let stack = if arguments.has("l") { stack(shell) } else { abbreviated(shell) };
    let chosen = chosen(arguments, &stack)?;
    let entries = stack.iter().enumerate().filter(|(at, _)| chosen.is_none_or(|it| it == *at));
    let entry = |(at, name): (usize, &String)| match arguments.has("v") {
        true => format!("{at:2}  {name}"),
        false => name.clone(),
    };
    let separator = if arguments.has("pv") { "\n" } else { " " };
    emit(shell, entries.map(entry).collect::<Vec<_>>().join(separator) + "\n")
}

/// The current directory and then the earlier ones.
fn stack(shell: &Shell) -> Vec<String> {
    let current = variable(shell, "PWD").unwrap_or_default();
    std::iter::once(current).chain(shell.state.earlier_directories.iter().cloned()).collect()
}

/// The stack with `~` for the home directory.
fn abbreviated(shell: &Shell) -> Vec<String> {
    let home = variable(shell, "HOME").ok().filter(|home| home.len() > 1);
    let short = |name: String| match home.as_ref().and_then(|home| name.strip_prefix(home)) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("~{rest}"),
        _ => name,
    };
    stack(shell).into_iter().map(short).collect()
}

/// Stores a stack whose first directory has been entered, and prints it.
fn keep(shell: &mut Shell, stack: Vec<String>) -> ShellResult<StepStatus> {
    shell.state.earlier_directories = stack[1..].into();
    emit(shell, abbreviated(shell).join(" ") + "\n")
}

fn chosen(arguments: &Arguments, stack: &[String]) -> Result<Option<usize>> {
    let place =
        |word: &&str| position(word, stack)?.with_context(|| format!("{word} is not +N or -N"));
    arguments.operands.first().map(place).transpose()
}

/// What `+N` or `-N` means, counting from the top or from the bottom.
fn position(word: &str, stack: &[String]) -> Result<Option<usize>> {
    let count = word.strip_prefix(['+', '-']).and_then(|count| count.parse::<usize>().ok());
    let Some(count) = count else { return Ok(None) };
    ensure!(count < stack.len(), "{word} lies beyond the directory stack");
    Ok(Some(if word.starts_with('+') { count } else { stack.len() - 1 - count }))
}
