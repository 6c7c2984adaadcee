//! The commands that the interpreter carries out itself, and those that it leaves to bash.

mod code;
mod directories;
mod files;
mod getopts;
mod printf;
mod process;
mod state;
mod text;

use anyhow::Result;

use super::{Shell, ShellResult, Stop, refusal, unfollowed};
use crate::script::OperatorParser;
use crate::script::schedule::StepStatus;
use crate::script::syntax::{Assignment, ShellScript};

/// Bash's own commands that have no counterpart here. No other program can stand in for them.
const UNSUPPORTED: &[&str] = &[
    "alias", "bg", "bind", "builtin", "caller", "compgen", "disown", "enable", "fc", "fg",
    "history", "jobs", "suspend", "times",
];

/// The built-ins that run commands which are not known beforehand.
pub(super) const LOADERS: &[&str] = &["eval", "source", "."];

/// A built-in's parsed arguments.
struct Arguments<'a> {
    name: &'a str,
    /// The letters of the flags given, with their values where they take one.
    flags: Vec<(char, &'a str)>,
    operands: Vec<&'a str>,
    declarations: &'a [Assignment],
}

impl<'a> Arguments<'a> {
    fn has(&self, letters: &str) -> bool {
        self.flags.iter().any(|(letter, _)| letters.contains(*letter))
    }

    fn value(&self, letter: char) -> Option<&'a str> {
        self.flags.iter().rev().find(|flag| flag.0 == letter).map(|flag| flag.1)
    }
}

enum Grammar {
    /// The built-in reads its own words.
    Raw,
    /// A command of the shell: these flags, as for getopt, come first, and others are not followed.
    Shell(&'static str),
    /// A program of the system: with flags other than these, the real one runs.
    Program(&'static str),
}

type Builtin = fn(&mut Shell, &Arguments) -> ShellResult<StepStatus>;

fn find(name: &str) -> Option<(Grammar, Builtin)> {
    use Grammar::{Program, Raw, Shell};
    Some(match name {
        // Only an interactive shell completes words.
        ":" | "true" | "complete" => (Raw, |_, _| Ok(StepStatus::SUCCESS)),
        "false" => (Raw, |_, _| Ok(StepStatus::FAILURE)),
        // There are no aliases.
        "unalias" => (Shell("a"), |_, arguments| Ok(arguments.has("a").into())),
        "[" | "test" => (Raw, state::test),
        "break" | "continue" | "exit" | "return" => (Raw, state::leave),
        "command" => (Shell("v"), code::command),
        "type" => (Shell("tpP"), code::describe),
        "hash" => (Shell("r"), code::describe),
        "eval" => (Raw, code::eval),
        "exec" => (Shell(""), code::exec),
        "source" | "." => (Shell(""), code::source),
        "trap" => (Shell(""), code::trap),
        "getopts" => (Shell(""), getopts::getopts),
        "ulimit" => (Raw, process::ulimit),
        "umask" => (Shell("pS"), process::umask),
        "declare" | "typeset" | "local" => (Shell("aAgirx"), state::declare),
        "export" => (Shell("aAf"), state::declare),
        "readonly" => (Shell("aA"), state::declare),
        "mapfile" | "readarray" => (Shell("t"), text::mapfile),
        "let" => (Raw, state::evaluate),
        "read" => (Shell("ra:p:"), text::read),
        "set" => (Raw, state::set),
        "shift" => (Shell(""), state::shift),
        "shopt" => (Shell("su"), state::shopt),
        "unset" => (Shell("fv"), state::unset),
        "wait" => (Shell(""), state::wait),
        "echo" => (Raw, text::echo),
        "printf" => (Shell("v:"), printf::printf),
        "seq" => (Program("ws:f:"), text::seq),
        "basename" => (Program("as:"), text::basename),
        "dirname" => (Program(""), text::dirname),
        "cd" => (Shell("LP"), directories::cd),
        "pwd" => (Shell("LP"), directories::pwd),
        "pushd" => (Shell(""), directories::pushd),
        "popd" => (Shell(""), directories::popd),
        "dirs" => (Shell("clpv"), directories::dirs),
        "mkdir" => (Program("p"), files::mkdir),
        "rmdir" => (Program(""), files::rmdir),
        "rm" => (Program("frR"), files::rm),
        "mv" => (Program("f"), files::transfer),
        "cp" => (Program("frR"), files::transfer),
        _ => return None,
    })
}

/// Sorts words into flags and operands, or gives the flag that `grammar` lacks.
fn parse<'a>(words: &'a [String], grammar: &Grammar) -> Result<Arguments<'a>, &'a str> {
    let mut arguments =
        Arguments { name: &words[0], flags: Vec::new(), operands: Vec::new(), declarations: &[] };
    let mut rest = words[1..].iter().map(String::as_str);
    if let Grammar::Shell(known) | Grammar::Program(known) = grammar {
        while let Some(word) = rest.next().filter(|&word| word != "--") {
            let Some(letters) = word
                .strip_prefix('-')
                .filter(|letters| letters.starts_with(|c: char| !c.is_ascii_digit() && c != '.'))
            else {
                arguments.operands.push(word);
                if matches!(grammar, Grammar::Shell(_)) {
                    break;
                }
                continue;
            };
            for (at, letter) in letters.char_indices() {
                let place = known.find(letter).filter(|_| letter != ':').ok_or(word)?;
                if known[place + 1..].starts_with(':') {
                    let attached = Some(&letters[at + 1..]).filter(|value| !value.is_empty());
                    arguments.flags.push((letter, attached.or_else(|| rest.next()).unwrap_or("")));
                    break;
                }
                arguments.flags.push((letter, ""));
            }
        }
    }
    arguments.operands.extend(rest);
    Ok(arguments)
}

/// The built-in that `words` call with its arguments, or `None` if they are for another program.
fn recognise(words: &[String]) -> Result<Option<(Builtin, Arguments<'_>)>> {
    let name = words[0].as_str();
    if UNSUPPORTED.contains(&name) {
        return Err(unfollowed(format!("{name} is not supported")));
    }
    let Some((grammar, builtin)) = find(name) else { return Ok(None) };
    match (parse(words, &grammar), grammar) {
        (Ok(arguments), _) => Ok(Some((builtin, arguments))),
        (Err(_), Grammar::Program(_)) => Ok(None),
        (Err(flag), _) => Err(unfollowed(format!("{name} {flag} is not supported"))),
    }
}

/// `words` without a leading `command` or `builtin`, which only pass over functions.
pub(super) fn without_prefix(words: &[String]) -> &[String] {
    match words {
        [prefix, name, ..] if prefix == "command" && !name.starts_with('-') => &words[1..],
        [prefix, name, ..] if prefix == "builtin" && find(name).is_some() => &words[1..],
        _ => words,
    }
}

/// Whether `name`, if it is no function or operator, is another program or may run one.
pub(super) fn may_run_program(name: &str) -> bool {
    find(name).is_none() || LOADERS.contains(&name) || matches!(name, "command" | "exec")
}

/// Runs `words` if they call a built-in.
pub(super) fn run(
    shell: &mut Shell,
    words: &[String],
    declarations: &[Assignment],
) -> Option<ShellResult<StepStatus>> {
    let found = recognise(words).map_err(Stop::from).transpose()?;
    Some(found.and_then(|(builtin, arguments)| {
        let outcome = builtin(shell, &Arguments { declarations, ..arguments });
        // A failed expansion in `local x=$y` ends the shell, as it does anywhere else.
        if declarations.is_empty() { shell.recover(&words[0], outcome) } else { outcome }
    }))
}

pub(super) fn not_allowed(words: &[String]) -> String {
    let name = &words[0];
    match find(name).and_then(|(grammar, _)| parse(words, &grammar).err()) {
        Some(flag) => format!("--strict does not allow {name} {flag}"),
        None => format!("--strict allows only operators and built-in commands, not {name}"),
    }
}

/// The refusals that the written-out words of a script's commands already show.
pub fn check_calls(
    script: &ShellScript,
    parser: &dyn OperatorParser,
    strict: bool,
) -> Vec<(usize, String)> {
    // Then any name may turn out to be a function's.
    let loads = script.calls.iter().any(|(_, words)| LOADERS.contains(&words[0].as_str()));
    let check = |words: &[String]| {
        let is_function = script.functions.contains(&words[0]);
        let words = without_prefix(words);
        if is_function || parser.knows(&words[0]) {
            return Ok(());
        }
        let Some((_, arguments)) = recognise(words)? else {
            return if strict && !loads { Err(refusal(not_allowed(words))) } else { Ok(()) };
        };
        match arguments.name {
            "trap" => code::check_events(&arguments),
            "ulimit" => process::parse_limits(&arguments.operands).map(drop),
            _ => state::check_options(&arguments),
        }
    };
    let refused =
        |(line, words): &(usize, Vec<String>)| Some((*line, check(words).err()?.to_string()));
    script.calls.iter().filter_map(refused).collect()
}
