//! Built-ins that read or change the shell's own state.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};

use super::Arguments;
use crate::script::arithmetic;
use crate::script::schedule::StepStatus;
use crate::script::shell::{REFUSED, Shell, ShellOptions, ShellResult, Stop, unfollowed};
use crate::script::syntax::is_name;
use crate::script::variables::{ShellValue, VariablePart};

pub fn test(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let mut words: Vec<String> = arguments.operands.iter().map(|&word| word.to_owned()).collect();
    let outcome = match arguments.name == "[" && words.pop().as_deref() != Some("]") {
        true => Err(anyhow!("missing ]")),
        false => shell.plain_test(&words),
    };
    match outcome {
        Ok(holds) => Ok(holds.into()),
        Err(error) => {
            shell.recover(arguments.name, Err(error.into())).map(|_| StepStatus::Known(REFUSED))
        }
    }
}

/// `break`, `continue`, `return` and `exit`.
pub fn leave(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let number = match arguments.operands.first().map(|word| word.trim().parse::<i64>()) {
        Some(Err(_)) => {
            shell.complain(format_args!("{}: numeric argument required", arguments.name));
            return Err(Stop::Exit(StepStatus::Known(REFUSED)));
        }
        number => number.and_then(Result::ok),
    };
    let status = number.map_or(shell.state.status, |code| StepStatus::Known(i32::from(code as u8)));
    let levels = (number.unwrap_or(1).max(1) as usize).min(shell.state.loops);
    match arguments.name {
        "exit" => Err(Stop::Exit(status)),
        "return" if shell.frames.is_empty() => {
            shell.complain("return: not in a function or a sourced file");
            Ok(StepStatus::Known(REFUSED))
        }
        "return" => Err(Stop::Return(status)),
        _ if levels == 0 => Ok(StepStatus::SUCCESS),
        "break" => Err(Stop::Break(levels)),
        _ => Err(Stop::Continue(levels)),
    }
}

/// `declare`, `local`, `export` and `readonly`.
pub fn declare(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    if arguments.operands.is_empty() && arguments.declarations.is_empty() {
        return Err(unfollowed(format!("{} cannot list variables", arguments.name)).into());
    }
    if arguments.has("f") {
        arguments.operands.iter().try_for_each(|name| shell.export_function(name))?;
        return Ok(StepStatus::SUCCESS);
    }
    if arguments.name == "local" && shell.calls == 0 {
        return shell.recover("local", Err(anyhow!("not in a function").into()));
    }
    let introduce = |shell: &mut Shell, name: &str| {
        if !matches!(arguments.name, "export" | "readonly") && !arguments.has("g") {
            shell.state.variables.make_local(name);
        }
        let variable = shell.state.variables.entry(name);
        variable.exported |= arguments.name == "export" || arguments.has("x");
        variable.integer |= arguments.has("i");
        if arguments.has("A") && !matches!(variable.value, ShellValue::Associative(_)) {
            variable.value = ShellValue::Associative(HashMap::new());
        } else if arguments.has("a") {
            variable.value.make_array();
        }
    };
    let seal = |shell: &mut Shell, name: &str| {
        shell.state.variables.entry(name).readonly |=
            arguments.name == "readonly" || arguments.has("r");
    };
    for operand in &arguments.operands {
        let (name, value) =
            operand.split_once('=').map_or((*operand, None), |(name, value)| (name, Some(value)));
        if !is_name(name) {
            return Err(anyhow!("{name} cannot name a variable").into());
        }
        introduce(shell, name);
        if let Some(value) = value {
            shell.state.variables.set(name, value.to_owned())?;
        }
        seal(shell, name);
    }
    for assignment in arguments.declarations {
        shell.assign_after(assignment, |shell| {
            introduce(shell, &assignment.name);
            Ok(())
        })?;
        seal(shell, &assignment.name);
    }
    Ok(StepStatus::SUCCESS)
}

/// `let`.
pub fn evaluate(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let mut last = 0;
    for expression in &arguments.operands {
        last = arithmetic::evaluate(expression, &mut shell.state.variables)?;
    }
    Ok((last != 0).into())
}

pub fn set(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    if arguments.operands.is_empty() {
        return Err(unfollowed("set cannot list variables").into());
    }
    let positional = set_options(&mut shell.state.options, &arguments.operands)?;
    shell.state.variables.exports_all = shell.state.options.allexport;
    if let Some(positional) = positional {
        shell.state.arguments = positional.iter().map(|&word| word.to_owned()).collect();
    }
    Ok(StepStatus::SUCCESS)
}

/// Applies the options of `set`, and gives the positional parameters if it has any.
fn set_options<'a>(
    options: &mut ShellOptions,
    words: &'a [&'a str],
) -> Result<Option<&'a [&'a str]>> {
    let mut at = 0;
    while let Some(&word) = words.get(at) {
        if word == "--" {
            return Ok(Some(&words[at + 1..]));
        }
        let Some(letters) = word.strip_prefix(['-', '+']) else { return Ok(Some(&words[at..])) };
        for letter in letters.matches(|_| true) {
            at += usize::from(letter == "o");
            let name = if letter == "o" { words.get(at).copied().unwrap_or("") } else { letter };
            let on = word.starts_with('-');
            let mut known = options.of_set().into_iter();
            match (known.find(|it| !name.is_empty() && [it.0, it.1].contains(&name)), name, on) {
                (Some((.., option)), ..) => *option = on,
                // The first affects only the trap on ERR, and the others are the defaults already.
                (_, "E" | "errtrace", _)
                | (_, "v" | "verbose" | "C" | "noclobber" | "posix", false) => {}
                _ => return Err(unfollowed(format!("the option {name} of set is not supported"))),
            }
        }
        at += 1;
    }
    Ok(None)
}

pub fn shopt(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    shell_options(&mut shell.state.options, arguments)?;
    Ok(StepStatus::SUCCESS)
}

fn shell_options(options: &mut ShellOptions, arguments: &Arguments) -> Result<()> {
    for name in &arguments.operands {
        *match *name {
            "nullglob" if arguments.has("su") => &mut options.nullglob,
            "dotglob" if arguments.has("su") => &mut options.dotglob,
            _ => return Err(unfollowed(format!("shopt {name} is not supported"))),
        } = arguments.has("s");
    }
    Ok(())
}

/// Finds the words of `set`, `shopt` and `wait` that cannot be followed.
pub fn check_options(arguments: &Arguments) -> Result<()> {
    match arguments.name {
        "set" => set_options(&mut ShellOptions::default(), &arguments.operands).map(drop),
        "shopt" => shell_options(&mut ShellOptions::default(), arguments),
        "wait" if arguments.operands.iter().any(|job| job.starts_with('%')) => {
            Err(unfollowed("wait with % is not supported"))
        }
        _ => Ok(()),
    }
}

pub fn shift(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let count = arguments.operands.first().map_or(Ok(1), |word| word.parse::<usize>());
    let rest = shell
        .state
        .arguments
        .get(count.map_err(|_| anyhow!("numeric argument required"))?..)
        .map(Rc::from);
    let Some(rest) = rest else { return Ok(StepStatus::FAILURE) };
    shell.state.arguments = rest;
    Ok(StepStatus::SUCCESS)
}

pub fn unset(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    for operand in &arguments.operands {
        let is_function = shell.state.functions.contains_key(*operand)
            && shell.state.variables.find(operand).is_none();
        if arguments.has("f") || (is_function && !arguments.has("v")) {
            shell.undefine(operand)?;
        } else {
            let (name, key) = shell.subscripted(operand)?;
            shell.state.variables.unset(name, &key)?;
        }
    }
    Ok(StepStatus::SUCCESS)
}

pub fn wait(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    check_options(arguments)?;
    if arguments.operands.is_empty() {
        (shell.state.first_job..shell.jobs.len())
            .try_for_each(|job| shell.wait_for(job).map(drop))?;
    }
    let mut status = StepStatus::SUCCESS;
    for word in &arguments.operands {
        status = shell.job(word).and_then(|job| shell.wait_for(job))?;
    }
    Ok(status)
}

impl Shell<'_> {
    /// Reads `name` or `name[index]`.
    pub(in crate::script::shell) fn subscripted<'t>(
        &mut self,
        text: &'t str,
    ) -> Result<(&'t str, VariablePart)> {
        let Some((name, index)) = text.strip_suffix(']').and_then(|text| text.split_once('['))
        else {
            return Ok((text, VariablePart::Whole));
        };
        ensure!(is_name(name), "{name} cannot name a variable");
        let index = match index.strip_prefix('$') {
            Some(variable) if is_name(variable) => {
                self.state.variables.get(variable).unwrap_or_default().into_owned()
            }
            _ => index.to_owned(),
        };
        Ok((name, self.key(name, index)?))
    }
}
