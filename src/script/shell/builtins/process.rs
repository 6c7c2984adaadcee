//! `umask` and `ulimit`.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::Arguments;
use super::text::emit;
use crate::script::schedule::{ProcessSettings, RESOURCES, ResourceLimit, StepStatus, UNLIMITED};
use crate::script::shell::{Shell, ShellResult, refusal, unfollowed};

/// The limits that are meant for each command, and that all the operators would have to share:
/// memory, open files, processor time and threads.
const SHARED: &str = "dntuv";
/// The classes of users, with their bits in a mode.
const CLASSES: [(char, u32); 3] = [('u', 0o700), ('g', 0o070), ('o', 0o007)];
const RIGHTS: [(char, u32); 3] = [('r', 0o444), ('w', 0o222), ('x', 0o111)];

pub fn umask(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let mut mask = shell.state.process.mask();
    if let Some(mode) = arguments.operands.first() {
        mask = parse_mask(mode, mask).ok_or_else(|| anyhow!("{mode} is not a mode"))?;
        if shell.request.confined && mask & 0o700 != 0 {
            return Err(refusal("--confine does not allow a umask that shuts out the owner").into());
        }
        shell.change_process(ProcessSettings {
            mask: Some(mask),
            ..(*shell.state.process).clone()
        })?;
        if !arguments.has("S") {
            return Ok(StepStatus::SUCCESS);
        }
    }
    if !arguments.has("S") {
        return emit(
            shell,
            format!("{}{mask:04o}\n", if arguments.has("p") { "umask " } else { "" }),
        );
    }
    let class = |(name, class): (char, u32)| {
        let rights = RIGHTS.iter().filter(|(_, right)| !mask & class & right != 0);
        format!("{name}={}", rights.map(|right| right.0).collect::<String>())
    };
    emit(shell, CLASSES.map(class).join(",") + "\n")
}

/// An octal mask, or changes to what `old` allows, such as `g+w,o=`.
fn parse_mask(mode: &str, old: u32) -> Option<u32> {
    if mode.starts_with(|c: char| c.is_ascii_digit()) {
        return u32::from_str_radix(mode, 8)
            .ok()
            .filter(|&mask| mask <= 0o7777)
            .map(|mask| mask & 0o777);
    }
    let bits = |letters: &str, table: [(char, u32); 3]| {
        letters
            .chars()
            .try_fold(0, |bits, letter| Some(bits | table.iter().find(|it| it.0 == letter)?.1))
    };
    let mut allowed = !old;
    for clause in mode.split(',') {
        let (who, change) = clause.split_at(clause.find(['+', '-', '='])?);
        let who = if who.is_empty() { 0o777 } else { bits(&who.replace('a', "ugo"), CLASSES)? };
        let rights = bits(&change[1..], RIGHTS)? & who;
        allowed = match &change[..1] {
            "+" => allowed | rights,
            "-" => allowed & !rights,
            _ => allowed & !who | rights,
        };
    }
    Some(!allowed & 0o777)
}

/// The words of a `ulimit`.
pub struct UlimitArguments<'a> {
    soft: bool,
    hard: bool,
    /// Each resource's letter and unit, with its new value unless it is to be printed.
    resources: Vec<(char, u64, Option<&'a str>)>,
}

pub fn parse_limits<'a>(words: &[&'a str]) -> Result<UlimitArguments<'a>> {
    let mut limits = UlimitArguments { soft: false, hard: false, resources: Vec::new() };
    let resource = |letter: char| {
        let found = RESOURCES.iter().find(|resource| resource.0 == letter);
        let found =
            found.ok_or_else(|| unfollowed(format!("ulimit -{letter} is not supported")))?;
        anyhow::Ok((letter, found.2, None))
    };
    for &word in words.iter().filter(|&&word| word != "--") {
        let Some(letters) = word.strip_prefix('-') else {
            let (letter, unit, _) = limits.resources.pop().map_or_else(|| resource('f'), Ok)?;
            limits.resources.push((letter, unit, Some(word)));
            continue;
        };
        for letter in letters.chars() {
            match letter {
                'S' => limits.soft = true,
                'H' => limits.hard = true,
                _ => limits.resources.push(resource(letter)?),
            }
        }
    }
    if limits.resources.is_empty() {
        limits.resources.push(resource('f')?);
    }
    Ok(limits)
}

pub fn ulimit(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let UlimitArguments { soft, hard, resources } = parse_limits(&arguments.operands)?;
    let mut process = (*shell.state.process).clone();
    for &(letter, unit, value) in &resources {
        let old = process.limit(letter);
        let Some(value) = value else {
            if resources.len() > 1 {
                return Err(unfollowed("ulimit cannot list several limits").into());
            }
            return match if hard && !soft { old.hard } else { old.soft } {
                UNLIMITED => emit(shell, "unlimited\n"),
                value => emit(shell, format!("{}\n", value / unit)),
            };
        };
        let value = match value {
            "unlimited" => UNLIMITED,
            "hard" => old.hard,
            "soft" => old.soft,
            number => (number.parse::<u64>().ok().and_then(|number| number.checked_mul(unit)))
                .with_context(|| format!("{number} is not a limit"))?,
        };
        let new = ResourceLimit {
            soft: if soft || !hard { value } else { old.soft },
            hard: if hard || !soft { value } else { old.hard },
        };
        check(letter, old, new, shell.request.strict)?;
        process.limits.insert(letter, new);
    }
    shell.change_process(process)?;
    Ok(StepStatus::SUCCESS)
}

fn check(letter: char, old: ResourceLimit, new: ResourceLimit, strict: bool) -> Result<()> {
    ensure!(new.soft <= new.hard, "-{letter}: the soft limit cannot exceed the hard one");
    let privileged = !strict && rustix::process::geteuid().is_root();
    ensure!(new.hard <= old.hard || privileged, "-{letter}: the hard limit cannot be raised");
    if SHARED.contains(letter) && new.soft < ProcessSettings::unchanged().limit(letter).soft {
        return Err(unfollowed(format!(
            "a lower ulimit -{letter} needs a process for each command"
        )));
    }
    Ok(())
}

impl Shell<'_> {
    fn change_process(&mut self, process: ProcessSettings) -> Result<()> {
        let process = Arc::new(process);
        self.schedule.adopt(&process)?;
        self.state.process = process;
        Ok(())
    }
}
