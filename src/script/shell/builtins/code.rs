//! Built-ins that run or look up commands: `eval`, `source`, `trap`, `exec`, `command` and `type`.

use std::rc::Rc;

use anyhow::{Context, Result, anyhow};

use super::text::emit;
use super::{Arguments, Grammar};
use crate::script::schedule::{Access, FileKind, Sight, StepStatus};
use crate::script::shell::{Shell, ShellResult, Stop, unfollowed};
use crate::script::syntax::{self, List, Text, writing};

pub fn eval(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let words = arguments.operands.strip_prefix(&["--"]).unwrap_or(&arguments.operands);
    let body = shell.parse(&words.join(" "))?;
    let outcome = shell.deeper(|shell| run(shell, &body));
    // A command of its own, as `set -e` sees it.
    shell.surround(outcome, |_, rest| Ok(rest.evaluation()))
}

pub fn source(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let (name, given) = arguments.operands.split_first().context("name a file")?;
    let name = sourced_name(shell, name)?;
    let text = Text::read(&*shell.open_input(&name)?, &name)?;
    let source = shell.sources.iter().position(|known| *known == name).unwrap_or_else(|| {
        shell.sources.push(name.clone());
        shell.sources.len() - 1
    });
    let body = syntax::parse_later(&text.decoded(), 1, source)
        .map_err(|(line, cause)| unfollowed(format!("{name}: line {line}: {cause}")))?;
    let own = given.iter().map(|&word| word.to_owned()).collect();
    let outer = (!given.is_empty()).then(|| std::mem::replace(&mut shell.state.arguments, own));
    let outcome = shell.enter("source", source, |shell| run(shell, &body));
    let outcome = shell.surround(outcome, |shell, rest| {
        // Without any arguments the file would get its caller's, so it shifts a spare one away.
        let (shift, arguments) = match outer {
            Some(_) => ("shift\n", format!("- {}", writing::quoted_words(&shell.state.arguments))),
            None => ("", String::new()),
        };
        let file = rest.inherited.add_text(format!("{shift}{}", rest.text).as_bytes())?;
        Ok(format!(". {file} {arguments}"))
    });
    if let Some(outer) = outer {
        shell.state.arguments = outer;
    }
    outcome
}

/// A name without a directory is looked for on the path, and then here.
fn sourced_name(shell: &mut Shell, name: &str) -> Result<String> {
    for candidate in on_path(shell, name) {
        if shell.nature(&candidate, Sight::Certain)? == Some(FileKind::File) {
            return Ok(candidate);
        }
    }
    Ok(name.to_owned())
}

fn on_path(shell: &Shell, name: &str) -> Vec<String> {
    let path = shell.state.variables.get("PATH").filter(|_| !name.contains('/'));
    let place = |directory: &str| match directory.trim_end_matches('/') {
        "" => format!("{}/{name}", if directory.is_empty() { "." } else { "" }),
        directory => format!("{directory}/{name}"),
    };
    path.iter().flat_map(|path| path.split(':')).map(place).collect()
}

/// An error in the commands ends the shell, where one of the built-in's own would not.
fn run(shell: &mut Shell, body: &List) -> ShellResult<StepStatus> {
    match shell.list(body) {
        Err(Stop::Error(error)) => {
            shell.complain(format_args!("{error:#}"));
            Err(Stop::Exit(StepStatus::FAILURE))
        }
        outcome => outcome,
    }
}

pub fn trap(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    check_events(arguments)?;
    shell.state.trap = match arguments.operands[..] {
        [] => return Err(unfollowed("trap cannot list traps").into()),
        ["-", ..] | ["EXIT" | "0"] => None,
        [_] => return Err(unfollowed(ONLY_EXIT).into()),
        [body, ..] => Some(Rc::new(shell.parse(body)?)),
    };
    // A subshell's trap must run before its failure is passed on.
    shell.state.vital &= !shell.state.nested;
    Ok(StepStatus::SUCCESS)
}

const ONLY_EXIT: &str = "a trap on anything but EXIT is not supported";

pub fn check_events(arguments: &Arguments) -> Result<()> {
    let is_exit = |event: &&str| *event == "0" || event.eq_ignore_ascii_case("exit");
    if arguments.operands.iter().skip(1).all(is_exit) { Ok(()) } else { Err(unfollowed(ONLY_EXIT)) }
}

pub fn exec(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let words: Vec<_> = arguments.operands.iter().map(|&word| word.to_owned()).collect();
    let Some(name) = words.first() else { return Ok(StepStatus::SUCCESS) };
    let status = match shell.parser.knows(name) {
        true => shell.operator(&words),
        false => shell.program(&words, None),
    }?;
    shell.state.trap = None;
    Err(Stop::Exit(status))
}

enum Meaning {
    Function,
    Builtin,
    Program(String),
}

fn meaning(shell: &mut Shell, name: &str) -> Option<Meaning> {
    if shell.state.functions.contains_key(name) {
        return Some(Meaning::Function);
    }
    match super::find(name) {
        Some((Grammar::Raw | Grammar::Shell(_), _)) => Some(Meaning::Builtin),
        _ if super::UNSUPPORTED.contains(&name) => Some(Meaning::Builtin),
        _ => installed(shell, name).map(Meaning::Program),
    }
}

/// The program's path, or the bare name of one that is here without being on the path.
fn installed(shell: &mut Shell, name: &str) -> Option<String> {
    let candidates = match name.contains('/') {
        _ if shell.request.strict => Vec::new(),
        true => vec![name.to_owned()],
        false => on_path(shell, name),
    };
    let runs = |candidate: &String| {
        shell.path(candidate, Access::Read).is_ok_and(|program| {
            program.is_file() && rustix::fs::access(&program, rustix::fs::Access::EXEC_OK).is_ok()
        })
    };
    let found = candidates.into_iter().find(runs);
    found.or_else(|| {
        (shell.parser.knows(name) || super::find(name).is_some()).then(|| name.to_owned())
    })
}

/// `command -v`, with which scripts check that NCO is installed.
pub fn command(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let mut status = StepStatus::from(arguments.operands.is_empty());
    for &name in &arguments.operands {
        status = match meaning(shell, name) {
            Some(Meaning::Program(path)) => emit(shell, path + "\n")?,
            Some(_) => emit(shell, format!("{name}\n"))?,
            None => status,
        };
    }
    Ok(status)
}

/// `type` and `hash`. A function's definition is not printed.
pub fn describe(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let mut status = StepStatus::SUCCESS;
    for &name in &arguments.operands {
        let meaning = match arguments.has("P") {
            true => installed(shell, name).map(Meaning::Program),
            false => meaning(shell, name),
        };
        let line = match meaning {
            None => {
                if !arguments.has("tpP") {
                    shell.recover(arguments.name, Err(anyhow!("{name}: not found").into()))?;
                }
                status = StepStatus::FAILURE;
                continue;
            }
            Some(_) if arguments.name == "hash" => continue,
            Some(Meaning::Function) if arguments.has("t") => "function".to_owned(),
            Some(Meaning::Builtin) if arguments.has("t") => "builtin".to_owned(),
            Some(Meaning::Program(_)) if arguments.has("t") => "file".to_owned(),
            Some(Meaning::Program(path)) if arguments.has("pP") => path,
            Some(_) if arguments.has("p") => continue,
            Some(Meaning::Function) => format!("{name} is a function"),
            Some(Meaning::Builtin) => format!("{name} is a shell builtin"),
            Some(Meaning::Program(path)) => format!("{name} is {path}"),
        };
        emit(shell, line + "\n")?;
    }
    Ok(status)
}

impl Shell<'_> {
    /// Commands that the current line holds as text.
    fn parse(&self, text: &str) -> Result<List> {
        syntax::parse_later(text, self.own_line, self.source())
            .map_err(|(_, cause)| unfollowed(cause))
    }
}
