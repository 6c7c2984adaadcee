//! A parsed command line, read by flag.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use clap::ArgMatches;

use super::flag::Flag;
use crate::io::without_secrets;

/// clap's name for the words that belong to no flag.
pub(super) const OPERANDS: &str = "operands";

/// The flags and operands that were typed. A flag that the command does not declare is absent.
/// Where one value is asked for and the flag is repeated, the last counts, as in NCO.
#[derive(Debug)]
pub struct Args {
    /// The name that the command was called by, which may be an alias.
    pub name: &'static str,
    /// The whole command line, as `history` shows it: without the secrets in its URLs.
    pub line: String,
    matches: ArgMatches,
    /// The options that a flag's value holds, which count as typed before the others.
    pub(super) embedded: Option<Box<Args>>,
}

impl Args {
    pub(super) fn new(name: &'static str, arguments: &[OsString], matches: ArgMatches) -> Self {
        let line = arguments.iter().fold(name.to_owned(), |line, word| {
            line + " " + &without_secrets(&word.to_string_lossy())
        });
        Self { name, line, matches, embedded: None }
    }

    pub fn has(&self, flag: &Flag) -> bool {
        self.count(flag) > 0
    }

    /// How often the flag was given.
    pub fn count(&self, flag: &Flag) -> usize {
        self.raw(flag).count()
    }

    /// Every value of the flag, in order, as typed.
    pub fn raw<'a>(&'a self, flag: &Flag) -> impl Iterator<Item = &'a OsStr> + use<'a> {
        let id = flag.id;
        self.embedded.iter().flat_map(move |inner| inner.values_of(id)).chain(self.values_of(id))
    }

    /// Where on the command line each use of the flag stands, to interleave it with another flag.
    pub fn positions(&self, flag: &Flag) -> Vec<usize> {
        let own = |args: &Self, after: usize| {
            let indices =
                args.values_of(flag.id).next().and_then(|_| args.matches.indices_of(flag.id));
            Vec::from_iter(indices.into_iter().flatten().map(|index| after + index))
        };
        match &self.embedded {
            Some(inner) => [own(inner, 0), own(self, inner.line.len())].concat(),
            None => own(self, 0),
        }
    }

    /// Of flags that override each other, the choice paired with the one typed last.
    pub fn last_of<T: Clone>(&self, choices: &[(&Flag, T)]) -> Option<T> {
        let typed =
            choices.iter().filter_map(|(flag, choice)| Some((self.positions(flag).pop()?, choice)));
        typed.max_by_key(|&(position, _)| position).map(|(_, choice)| choice.clone())
    }

    pub fn path(&self, flag: &Flag) -> Option<PathBuf> {
        self.raw(flag).last().map(PathBuf::from)
    }

    pub fn text(&self, flag: &Flag) -> Result<Option<&str>> {
        Ok(self.texts(flag)?.pop())
    }

    /// Every value of a flag that may be repeated.
    pub fn texts(&self, flag: &Flag) -> Result<Vec<&str>> {
        let not_text =
            |value: &OsStr| format!("{} {}: not UTF-8 text", flag.label(), value.display());
        self.raw(flag).map(|value| value.to_str().with_context(|| not_text(value))).collect()
    }

    /// The items of a comma-separated value. `\,` is a comma within an item.
    pub fn list(&self, flag: &Flag) -> Result<Vec<String>> {
        Ok(self.text(flag)?.map(|text| split_escaped(text, ",")).unwrap_or_default())
    }

    /// The value through `FromStr`. A failure names the flag and the value.
    pub fn parsed<T: FromStr<Err: Display>>(&self, flag: &Flag) -> Result<Option<T>> {
        Ok(self.all_parsed(flag)?.pop())
    }

    /// Every value of a flag that may be repeated, through `FromStr`.
    pub fn all_parsed<T: FromStr<Err: Display>>(&self, flag: &Flag) -> Result<Vec<T>> {
        let parse = |text: &str| {
            text.parse().map_err(|cause| anyhow!("{} {text}: {cause:#}", flag.label()))
        };
        self.texts(flag)?.into_iter().map(parse).collect()
    }

    /// The choice paired with the word that is the flag's value.
    pub fn choice<T: Clone>(&self, flag: &Flag, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(text) = self.text(flag)? else { return Ok(None) };
        let words = || {
            choices
                .iter()
                .map(|&(word, _)| word)
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let found =
            choices.iter().find(|(word, _)| *word == text).map(|(_, choice)| Some(choice.clone()));
        found.with_context(|| format!("{} {text}: expected one of {}", flag.label(), words()))
    }

    /// The words that belong to no flag.
    pub fn operands(&self) -> Vec<OsString> {
        self.values_of(OPERANDS).map(OsString::from).collect()
    }

    fn values_of<'a>(&'a self, id: &'static str) -> impl Iterator<Item = &'a OsStr> + use<'a> {
        self.matches.try_get_raw(id).ok().flatten().into_iter().flatten()
    }
}

/// Splits at each `separator` that no backslash precedes, and drops the backslashes that do.
pub fn split_escaped(text: &str, separator: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for piece in text.split(separator) {
        match items.last_mut().filter(|item| item.ends_with('\\')) {
            Some(item) => {
                item.pop();
                item.extend([separator, piece]);
            }
            None => items.push(piece.to_owned()),
        }
    }
    items
}
