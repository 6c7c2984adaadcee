//! `getopts`.

use anyhow::anyhow;

use super::Arguments;
use crate::script::schedule::StepStatus;
use crate::script::shell::{Shell, ShellResult};
use crate::script::syntax::is_name;
use crate::script::variables::VariablePart;

pub fn getopts(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let [known, name, given @ ..] = &arguments.operands[..] else {
        return Err(anyhow!("takes the options' letters and a variable").into());
    };
    if !is_name(name) {
        return Err(anyhow!("{name} cannot name a variable").into());
    }
    let (silent, known) = known.strip_prefix(':').map_or((false, *known), |known| (true, known));
    let own = shell.state.arguments.clone();
    let words =
        if given.is_empty() { own.iter().map(String::as_str).collect() } else { given.to_vec() };
    let variables = &shell.state.variables;
    let index = variables.get("OPTIND").and_then(|index| index.parse::<usize>().ok());
    let mut scan = OptionCursor {
        words: &words,
        word: index.unwrap_or(1).saturating_sub(1).min(words.len()),
        letters_read: variables.find("OPTIND").map_or(0, |variable| variable.letters_read),
    };
    let letter = scan.letter();
    let mut fail = |letter: char, silently: char, fault: &str| {
        if !silent && shell.state.variables.get("OPTERR").as_deref() != Some("0") {
            shell.warn(format_args!("{fault} -- {letter}"));
        }
        if silent { (silently, Some(letter.to_string())) } else { ('?', None) }
    };
    let (found, value) = match letter.map(|letter| (letter, known.split_once(letter))) {
        None => ('?', None),
        Some((letter @ ':', _) | (letter, None)) => fail(letter, '?', "illegal option"),
        Some((letter, Some((_, after)))) if after.starts_with(':') => match scan.value() {
            Some(value) => (letter, Some(value)),
            None => fail(letter, ':', "option requires an argument"),
        },
        Some((letter, _)) => (letter, None),
    };
    let variables = &mut shell.state.variables;
    variables.set(name, found.to_string())?;
    match value {
        Some(value) => variables.set("OPTARG", value)?,
        None => variables.unset("OPTARG", &VariablePart::Whole)?,
    }
    variables.set("OPTIND", (scan.word + 1).to_string())?;
    variables.entry("OPTIND").letters_read = scan.letters_read;
    Ok(letter.is_some().into())
}

struct OptionCursor<'a> {
    words: &'a [&'a str],
    word: usize,
    /// In a bundle such as `-abc`.
    letters_read: usize,
}

impl OptionCursor<'_> {
    /// The next option, unless they have ended.
    fn letter(&mut self) -> Option<char> {
        let read = std::mem::take(&mut self.letters_read);
        let letters = self.words.get(self.word)?.strip_prefix('-')?;
        if letters == "-" {
            self.word += 1;
            return None;
        }
        let mut unread = letters.chars().skip(read);
        let letter = unread.next()?;
        if unread.next().is_some() {
            self.letters_read = read + 1;
        } else {
            self.word += 1;
        }
        Some(letter)
    }

    /// The rest of the bundle, or else the next word.
    fn value(&mut self) -> Option<String> {
        let word = self.words.get(self.word)?;
        self.word += 1;
        Some(match std::mem::take(&mut self.letters_read) {
            0 => (*word).to_owned(),
            read => word.chars().skip(read + 1).collect(),
        })
    }
}
