//! Shell patterns, as globs, `case`, `[[ == ]]` and `${name%pattern}` use them.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, anyhow};
use regex::Regex;

/// Compiled patterns kept at once.
const REMEMBERED: usize = 256;

#[derive(Clone)]
pub enum ShellPattern {
    /// Literal pieces between stars: nearly every pattern, and no regular expression to build.
    Stars(Vec<String>),
    General(Regex),
}

#[derive(Default)]
pub struct Patterns(HashMap<String, Regex>);

impl Patterns {
    /// Reads a pattern in which a backslash quotes the next character.
    pub fn compile(&mut self, text: &str) -> Result<ShellPattern> {
        let mut pieces = Vec::new();
        let mut piece = String::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            match character {
                '*' => pieces.push(std::mem::take(&mut piece)),
                '?' | '[' => return self.general(text).map(ShellPattern::General),
                '\\' => piece.push(characters.next().unwrap_or('\\')),
                _ => piece.push(character),
            }
        }
        pieces.push(piece);
        Ok(ShellPattern::Stars(pieces))
    }

    fn general(&mut self, text: &str) -> Result<Regex> {
        if let Some(known) = self.0.get(text) {
            return Ok(known.clone());
        }
        let regex = brush_parser::pattern::pattern_to_regex_str(text, false)
            .ok()
            .and_then(|body| Regex::new(&format!("(?s)^(?:{body})$")).ok())
            .ok_or_else(|| anyhow!("cannot read the pattern {text}"))?;
        if self.0.len() == REMEMBERED {
            self.0.clear();
        }
        self.0.insert(text.to_owned(), regex.clone());
        Ok(regex)
    }
}

impl ShellPattern {
    pub fn matches(&self, text: &str) -> bool {
        match self {
            ShellPattern::General(regex) => regex.is_match(text),
            ShellPattern::Stars(pieces) => match &pieces[..] {
                [first, middle @ .., last] => text
                    .strip_prefix(first.as_str())
                    .and_then(|rest| rest.strip_suffix(last.as_str()))
                    .and_then(|rest| {
                        middle
                            .iter()
                            .try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_str())?.1))
                    })
                    .is_some(),
                whole => whole == [text],
            },
        }
    }

    /// The length of the shortest or longest prefix of `text` that matches.
    pub fn prefix(&self, text: &str, longest: bool) -> Option<usize> {
        let mut ends = boundaries(text).filter(|&end| self.matches(&text[..end]));
        if longest { ends.next_back() } else { ends.next() }
    }

    /// Where the shortest or longest suffix of `text` that matches starts.
    pub fn suffix(&self, text: &str, longest: bool) -> Option<usize> {
        let mut starts = boundaries(text).filter(|&start| self.matches(&text[start..]));
        if longest { starts.next() } else { starts.next_back() }
    }

    /// The leftmost match in `text` that is not empty, as long as it can be.
    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        if let ShellPattern::Stars(pieces) = self
            && let [literal] = &pieces[..]
        {
            let start = text.find(literal.as_str()).filter(|_| !literal.is_empty())?;
            return Some(start..start + literal.len());
        }
        boundaries(text).find_map(|start| {
            let length = self.prefix(&text[start..], true).filter(|&length| length > 0)?;
            Some(start..start + length)
        })
    }
}

fn boundaries(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    (0..=text.len()).filter(|&at| text.is_char_boundary(at))
}

/// Appends `text` to a pattern so that it matches only itself.
pub fn push_quoted(pattern: &mut String, text: &str) {
    for character in text.chars() {
        if matches!(character, '*' | '?' | '[' | ']' | '\\') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
}
