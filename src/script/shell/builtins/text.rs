//! Built-ins that print or read lines of text.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, anyhow, ensure};

use super::Arguments;
use crate::ops::print::format::{Argument, PrintFormat};
use crate::script::escapes::{self, EscapeDialect};
use crate::script::schedule::StepStatus;
use crate::script::shell::expand::{check_size, split_line};
use crate::script::shell::unfollowed::{UnfollowedOrigin, not_text};
use crate::script::shell::{Shell, ShellResult};

pub fn emit(shell: &mut Shell, bytes: impl AsRef<[u8]>) -> ShellResult<StepStatus> {
    shell.schedule.print(shell.line, &shell.streams.output, bytes.as_ref())?;
    Ok(StepStatus::SUCCESS)
}

pub fn echo(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let is_flag = |word: &&&str| {
        word.strip_prefix('-').is_some_and(|letters| {
            !letters.is_empty() && letters.chars().all(|c| "neE".contains(c))
        })
    };
    let (flags, words) =
        arguments.operands.split_at(arguments.operands.iter().take_while(is_flag).count());
    let flags = flags.concat();
    let text = words.join(" ");
    let (mut bytes, stopped) = if flags.rfind('e') > flags.rfind('E') {
        let decoded = escapes::decode(&text, EscapeDialect::Echo);
        (decoded.bytes, decoded.stopped)
    } else {
        (text.into_bytes(), false)
    };
    if !stopped && !flags.contains('n') {
        bytes.push(b'\n');
    }
    emit(shell, bytes)
}

pub fn basename(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let (names, suffix) = match &arguments.operands[..] {
        [] => return Err(anyhow!("missing operand").into()),
        names if arguments.has("as") => (names, arguments.value('s').unwrap_or("")),
        names @ [_] => (names, ""),
        names @ [_, suffix] => (&names[..1], *suffix),
        [_, _, extra, ..] => return Err(anyhow!("extra operand {extra}").into()),
    };
    let line = |name: &&str| {
        let base = base_name(name);
        format!("{}\n", base.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(base))
    };
    emit(shell, names.iter().map(line).collect::<String>())
}

/// Unlike `Path::file_name`, this keeps a final `.` or `..`.
pub fn base_name(name: &str) -> &str {
    match name.trim_end_matches('/') {
        "" => &name[..name.len().min(1)],
        trimmed => trimmed.rsplit('/').next().unwrap_or(trimmed),
    }
}

pub fn dirname(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    if arguments.operands.is_empty() {
        return Err(anyhow!("missing operand").into());
    }
    let line = |name: &&str| {
        let parent = name
            .trim_end_matches('/')
            .rsplit_once('/')
            .map(|(parent, _)| parent.trim_end_matches('/'));
        let fallback = if name.starts_with('/') { "/" } else { "." };
        format!("{}\n", parent.filter(|parent| !parent.is_empty()).unwrap_or(fallback))
    };
    emit(shell, arguments.operands.iter().map(line).collect::<String>())
}

/// Counts in whole multiples of the last decimal place, so that no error builds up.
pub fn seq(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let [first, step, last] = match arguments.operands[..] {
        [last] => ["1", "1", last],
        [first, last] => [first, "1", last],
        [first, step, last] => [first, step, last],
        _ => return Err(anyhow!("takes one to three numbers").into()),
    };
    let places = |number: &str| number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let shown = places(first).max(places(step));
    let scale = shown.max(places(last));
    let (from, by, to) = (scaled(first, scale)?, scaled(step, scale)?, scaled(last, scale)?);
    if by == 0 {
        return Err(anyhow!("the step is zero").into());
    }
    let count = if (to - from).signum() == -by.signum() { 0 } else { (to - from) / by + 1 };
    let format =
        arguments.value('f').map(|format| PrintFormat::parse(format.as_bytes())).transpose()?;
    let whole_digits =
        |number: &str| number.split('.').next().map_or(1, |whole| whole.len().max(1));
    let width = match arguments.has("w") {
        true => whole_digits(first).max(whole_digits(last)) + if shown > 0 { shown + 1 } else { 0 },
        false => 0,
    };
    check_size(usize::try_from(count).unwrap_or(usize::MAX), 0)?;
    let mut bytes = Vec::new();
    for index in 0..count {
        if index > 0 {
            bytes.extend(arguments.value('s').unwrap_or("\n").as_bytes());
        }
        let value = from + index * by;
        let real = value as f64 / 10_f64.powi(scale as i32);
        match &format {
            Some(format) => format.write(&mut bytes, &[Argument::Float(real)])?,
            None if scale == 0 => bytes.extend(format!("{value:0width$}").as_bytes()),
            None => bytes.extend(format!("{real:0width$.shown$}").as_bytes()),
        }
        check_size(0, bytes.len())?;
    }
    if count > 0 {
        bytes.push(b'\n');
    }
    emit(shell, bytes)
}

fn scaled(number: &str, scale: usize) -> Result<i128> {
    ensure!(
        number.contains(|c: char| c.is_ascii_digit()) && scale < 18,
        "{number} is not a decimal number"
    );
    let (whole, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
    let value = format!("{whole}{fraction:0<scale$}").parse::<i64>();
    Ok(value.map_err(|_| anyhow!("{number} is not a decimal number"))?.into())
}

pub fn read(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    if std::io::IsTerminal::is_terminal(&*shell.streams.input) {
        let question = arguments.value('p').unwrap_or_default();
        shell.schedule.print(shell.line, &shell.streams.error, question.as_bytes())?;
        // The question must be on the screen first.
        shell.schedule.drain()?;
    }
    let mut bytes = Vec::new();
    let escapes =
        |bytes: &[u8]| bytes.iter().rev().skip(1).take_while(|&&byte| byte == b'\\').count();
    let complete = loop {
        let complete = append_line(&shell.streams.input, &mut bytes)?;
        if !complete || arguments.has("r") || escapes(&bytes) % 2 == 0 {
            break complete;
        }
    };
    let text = decode(bytes)?;
    let line = if complete { &text[..text.len() - 1] } else { &text }.replace("\\\n", "");
    let unescape = |text: &str| match arguments.has("r") {
        true => text.to_owned(),
        false => {
            text.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\")
        }
    };
    let separators = shell.separators().into_owned();
    let fields = split_line(&line, &separators);
    let variables = &mut shell.state.variables;
    if let Some(array) = arguments.value('a') {
        variables.set_array(array, fields.iter().map(|field| unescape(field.1)))?;
    } else if arguments.operands.is_empty() {
        variables.set("REPLY", unescape(&line))?;
    }
    for (index, name) in arguments.operands.iter().enumerate() {
        let text = match fields.get(index) {
            Some(&(start, _))
                if index + 1 == arguments.operands.len() && index + 1 < fields.len() =>
            {
                line[start..]
                    .trim_end_matches(|c: char| c.is_ascii_whitespace() && separators.contains(c))
            }
            field => field.map_or("", |field| field.1),
        };
        variables.set(name, unescape(text))?;
    }
    Ok(complete.into())
}

/// `mapfile` and `readarray`.
pub fn mapfile(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let (mut count, mut bytes) = (0, Vec::new());
    while append_line(&shell.streams.input, &mut bytes)? {
        count += 1;
        check_size(count, 0)?;
    }
    let text = decode(bytes)?;
    let end = if arguments.has("t") { "\n" } else { "" };
    let lines =
        text.split_inclusive('\n').map(|line| line.strip_suffix(end).unwrap_or(line).to_owned());
    shell.state.variables.set_array(arguments.operands.first().unwrap_or(&"MAPFILE"), lines)?;
    Ok(StepStatus::SUCCESS)
}

fn decode(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        not_text("a line that is read", error.into_bytes(), UnfollowedOrigin::Input)
    })
}

/// Adds a line with its end, and tells whether it had one. Nothing after it is consumed, because
/// other programs may share the file.
fn append_line(mut file: &File, line: &mut Vec<u8>) -> Result<bool> {
    let mut buffer = [0; 256];
    let size = if file.stream_position().is_ok() { buffer.len() } else { 1 };
    loop {
        let count = file.read(&mut buffer[..size]).context("cannot read standard input")?;
        let end = buffer[..count].iter().position(|&byte| byte == b'\n');
        line.extend(&buffer[..end.map_or(count, |end| end + 1)]);
        check_size(0, line.len())?;
        if let Some(end) = end.filter(|end| end + 1 < count) {
            file.seek(SeekFrom::Current(end as i64 + 1 - count as i64))?;
        }
        if end.is_some() || count == 0 {
            return Ok(end.is_some());
        }
    }
}
