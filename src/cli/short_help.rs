//! `--help`: the common flags and two examples, on one screen.

use super::{Command, Flag, FlagValue};

const MAX_COLUMNS: usize = 100;
/// A longer flag pushes its own help to the right, and not that of the others.
const MAX_ALIGNED_COLUMNS: usize = 25;

pub(super) fn page(command: &Command, name: &str) -> String {
    let common = command.common.split(' ');
    let flags: Vec<(String, &Flag)> = common
        .filter_map(|spelling| command.flag_spelt(spelling).map(|it| (typed(spelling, it), it)))
        .collect();
    let widths = flags.iter().map(|(typed, _)| typed.len());
    let width = widths.filter(|&width| width <= MAX_ALIGNED_COLUMNS).max().unwrap_or(0);

    let mut page = format!("{}\nUsage: {name} [OPTIONS] {}\n\n", command.about, command.usage);
    for (typed, flag) in flags {
        let start = format!("  {typed:width$}  ");
        page += &format!("{start}{}\n", shortened(flag.help, MAX_COLUMNS - start.len()));
    }
    page += "\n";
    for (purpose, line) in command.examples.iter().take(2) {
        page += &format!("  # {purpose}\n  {line}\n");
    }
    page + &format!("\n{name} --help=all shows the rest.\n")
}

fn typed(spelling: &str, flag: &Flag) -> String {
    match flag.value {
        FlagValue::None => spelling.to_owned(),
        FlagValue::Required(value) => format!("{spelling} {value}"),
        FlagValue::Optional(value) => format!("{spelling}[={value}]"),
    }
}

/// As many clauses of `help` as fit in `room`, or else as many words.
fn shortened(help: &str, room: usize) -> String {
    const MORE: &str = " ...";
    let last_before = |mark: &str, limit: usize| {
        help.match_indices(mark).map(|(at, _)| at).take_while(|&at| at <= limit).last()
    };
    if help.len() <= room {
        return help.to_owned();
    }
    match last_before("; ", room).max(last_before(". ", room)) {
        Some(end) => help[..end].to_owned(),
        None => help[..last_before(" ", room - MORE.len()).unwrap_or(0)].to_owned() + MORE,
    }
}
