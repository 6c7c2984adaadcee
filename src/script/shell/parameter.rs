//! Parameter expansion: `$name` and every `${...}`.

use anyhow::{Result, anyhow};

use super::expand::{Chunk, check_size};
use super::pattern::ShellPattern;
use super::{Shell, ShellResult, unfollowed};
use crate::script::syntax::{
    Name, Parameter, ParameterFallback, ParameterOperation, SubstringMatchKind, Word, is_name,
};
use crate::script::variables::VariablePart;

enum Found {
    Unset,
    One(String),
    Many { items: Vec<String>, joined: bool },
}

impl Found {
    fn map(self, mut change: impl FnMut(&str) -> Result<String>) -> Result<Self> {
        Ok(match self {
            Found::Unset => Found::Unset,
            Found::One(text) => Found::One(change(&text)?),
            Found::Many { items, joined } => Found::Many {
                items: items.iter().map(|item| change(item)).collect::<Result<_>>()?,
                joined,
            },
        })
    }
}

impl Shell<'_> {
    pub(super) fn parameter(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        into: &mut Vec<Chunk>,
    ) -> ShellResult<()> {
        let Parameter { name, indirect, operation } = parameter;
        if let Name::Variable(name) | Name::Element(name, _) | Name::Elements { name, .. } = name {
            self.refresh(name)?;
        }
        if let (Name::Elements { name, .. }, ParameterOperation::Length) = (name, operation) {
            // Without a copy of the array, since this stands in the condition of many a loop.
            into.push(Chunk::expansion(self.state.variables.count(name).to_string(), quoted));
            return Ok(());
        }
        let mut found = self.look_up(name)?;
        if let (true, Found::One(target)) = (indirect, &found) {
            found = self.look_up(&named(target)?)?;
        }
        if let ParameterOperation::Fallback { kind, or_empty, word } = operation {
            let present = match &found {
                Found::Unset => false,
                Found::One(text) => !(*or_empty && text.is_empty()),
                Found::Many { items, .. } => !(items.is_empty() || (*or_empty && items == &[""])),
            };
            match (kind, present) {
                (ParameterFallback::Use, false) | (ParameterFallback::Alternative, true) => {
                    into.push(Chunk::expansion(String::new(), quoted));
                    into.extend(self.chunks(word)?.into_iter().map(|chunk| match chunk {
                        Chunk::Written(text) => Chunk::Loose(text),
                        other => other,
                    }));
                    return Ok(());
                }
                (ParameterFallback::Assign, false) => {
                    let Name::Variable(variable) = name else {
                        return Err(anyhow!("cannot assign to {} in this way", label(name)).into());
                    };
                    let text = self.text(word)?;
                    self.state.variables.set(variable, text.clone())?;
                    found = Found::One(text);
                }
                (ParameterFallback::Fail, false) => {
                    let message = Some(self.text(word)?).filter(|text| !text.is_empty());
                    return Err(anyhow!(
                        "{}: {}",
                        label(name),
                        message.as_deref().unwrap_or("parameter null or not set")
                    )
                    .into());
                }
                _ => {}
            }
        } else if matches!(found, Found::Unset) && self.state.options.nounset {
            return Err(anyhow!("{}: unbound variable", label(name)).into());
        }
        match self.operate(found, name, operation)? {
            Found::Unset => into.push(Chunk::expansion(String::new(), quoted)),
            Found::One(text) => into.push(Chunk::expansion(text, quoted)),
            Found::Many { items, joined: true } if quoted => {
                let glue: String = self.separators().chars().take(1).collect();
                into.push(Chunk::Quoted(items.join(&glue)));
            }
            Found::Many { items, joined } => {
                let glue = self.separators().chars().next().filter(|_| joined && !quoted);
                for (index, item) in items.into_iter().enumerate() {
                    if index > 0 {
                        // An assignment joins `$*` by the first separator; elsewhere that splits it again.
                        into.push(glue.map_or(Chunk::Gap, |glue| Chunk::Loose(glue.into())));
                    }
                    into.push(Chunk::expansion(item, quoted));
                }
            }
        }
        Ok(())
    }

    fn look_up(&mut self, name: &Name) -> ShellResult<Found> {
        let one = |text: Option<String>| text.map_or(Found::Unset, Found::One);
        let variables = &self.state.variables;
        Ok(match name {
            Name::Variable(name) if name == "LINENO" => Found::One(self.own_line.to_string()),
            Name::Variable(name) => one(variables.get(name).map(Into::into)),
            Name::Element(name, index) => {
                let index = self.text(index)?;
                let key: VariablePart = self.key(name, index)?;
                one(self.state.variables.element(name, &key).map(Into::into))
            }
            Name::Elements { name, joined } => Found::Many {
                items: variables.entries(name).into_iter().map(|entry| entry.1).collect(),
                joined: *joined,
            },
            Name::Keys { name, joined } => Found::Many {
                items: variables.entries(name).into_iter().map(|entry| entry.0).collect(),
                joined: *joined,
            },
            Name::Positional(0) => Found::One(self.sources[0].clone()),
            Name::Positional(position) => one(self.state.arguments.get(position - 1).cloned()),
            Name::Arguments { joined } => {
                Found::Many { items: self.state.arguments.to_vec(), joined: *joined }
            }
            Name::Count => Found::One(self.state.arguments.len().to_string()),
            Name::Status => Found::One(self.schedule.examine(self.state.status)?.to_string()),
            Name::Process => Found::One(std::process::id().to_string()),
            Name::LastJob => one(self.jobs.last().map(|job| job.id.to_string())),
            Name::Flags => Found::One(self.state.options.letters()),
        })
    }

    fn operate(
        &mut self,
        found: Found,
        name: &Name,
        operation: &ParameterOperation,
    ) -> ShellResult<Found> {
        Ok(match operation {
            ParameterOperation::Value | ParameterOperation::Fallback { .. } => found,
            ParameterOperation::Length => Found::One(
                match found {
                    Found::Unset => 0,
                    Found::One(text) => text.chars().count(),
                    Found::Many { items, .. } => items.len(),
                }
                .to_string(),
            ),
            ParameterOperation::Trim { suffix, longest, pattern } => {
                let pattern = self.pattern(pattern)?;
                found.map(|text| {
                    Ok(match suffix {
                        true => &text[..pattern.suffix(text, *longest).unwrap_or(text.len())],
                        false => &text[pattern.prefix(text, *longest).unwrap_or(0)..],
                    }
                    .to_owned())
                })?
            }
            ParameterOperation::Slice { offset, length } => {
                self.slice(found, name, offset, length.as_ref())?
            }
            ParameterOperation::Replace { place, pattern, replacement } => {
                let pattern = self.pattern(pattern)?;
                let replacement = self.chunks(replacement)?;
                found.map(|text| replace(text, &pattern, place, &replacement))?
            }
            ParameterOperation::Case { upper, all } => found.map(|text| {
                let first = text.chars().next().map_or(0, char::len_utf8);
                let (head, tail) = text.split_at(if *all { text.len() } else { first });
                Ok(if *upper { head.to_uppercase() } else { head.to_lowercase() } + tail)
            })?,
        })
    }

    fn slice(
        &mut self,
        found: Found,
        name: &Name,
        offset: &Word,
        length: Option<&Word>,
    ) -> ShellResult<Found> {
        let offset = self.integer(offset)?;
        let length = length.map(|length| self.integer(length)).transpose()?;
        let span = |size: usize| {
            let size = size as i64;
            let start =
                Some(if offset < 0 { offset + size } else { offset }).filter(|start| *start >= 0);
            let start = start.unwrap_or(size).min(size);
            let end = match length {
                Some(length @ ..0) => size + length,
                Some(length) => start.saturating_add(length).min(size),
                None => size,
            };
            (start as usize, (end - start).max(0) as usize)
        };
        Ok(match found {
            Found::Unset => Found::Unset,
            Found::One(text) => {
                let (start, count) = span(text.chars().count());
                Found::One(text.chars().skip(start).take(count).collect())
            }
            Found::Many { mut items, joined } => {
                if matches!(name, Name::Arguments { .. }) {
                    items.insert(0, self.sources[0].clone());
                }
                let (start, count) = span(items.len());
                Found::Many { items: items.into_iter().skip(start).take(count).collect(), joined }
            }
        })
    }
}

fn replace(
    text: &str,
    pattern: &ShellPattern,
    place: &SubstringMatchKind,
    replacement: &[Chunk],
) -> Result<String> {
    let mut result = String::new();
    let mut rest = text;
    loop {
        let found = match place {
            SubstringMatchKind::Prefix => pattern.prefix(rest, true).map(|end| 0..end),
            SubstringMatchKind::Suffix => pattern.suffix(rest, true).map(|start| start..rest.len()),
            _ => pattern.find(rest),
        };
        let Some(found) = found else { break };
        result.push_str(&rest[..found.start]);
        for chunk in replacement {
            match chunk {
                Chunk::Quoted(text) => result.push_str(text),
                // As in bash 5.2, an unquoted ampersand stands for the match.
                other => result.push_str(&other.text().replace('&', &rest[found.clone()])),
            }
        }
        check_size(1, result.len())?;
        rest = &rest[found.end..];
        if !matches!(place, SubstringMatchKind::Anywhere) {
            break;
        }
    }
    Ok(result + rest)
}

/// The parameter that `${!name}` leads to.
fn named(target: &str) -> Result<Name> {
    match (target.strip_suffix("[@]"), target.parse()) {
        (Some(name), _) if is_name(name) => {
            Ok(Name::Elements { name: name.to_owned(), joined: false })
        }
        (_, Ok(position)) => Ok(Name::Positional(position)),
        _ if is_name(target) => Ok(Name::Variable(target.to_owned())),
        _ => Err(unfollowed(format!("${{!name}} cannot follow \"{target}\""))),
    }
}

fn label(name: &Name) -> String {
    match name {
        Name::Variable(name) | Name::Element(name, _) | Name::Elements { name, .. } => name.clone(),
        Name::Positional(position) => format!("${position}"),
        _ => "the parameter".to_owned(),
    }
}
