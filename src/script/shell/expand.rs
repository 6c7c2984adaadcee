//! Expands words: into fields, one text, a pattern or a number.

use super::pattern::{ShellPattern, push_quoted};
use super::{Shell, ShellResult, refusal};
use crate::script::arithmetic;
use crate::script::limits::{TEXT_BYTES, WORDS};
use crate::script::schedule::Sight;
use crate::script::syntax::{Word, WordContent};

/// A run of an expanded word.
pub(super) enum Chunk {
    Quoted(String),
    /// Unquoted text of the script itself: it may be a glob, but is never split.
    Written(String),
    /// The result of an unquoted expansion: split, then globbed.
    Loose(String),
    /// The gap between two elements of `"$@"` or an array.
    Gap,
}

impl Chunk {
    pub fn expansion(text: String, quoted: bool) -> Self {
        if quoted { Chunk::Quoted(text) } else { Chunk::Loose(text) }
    }

    pub fn text(&self) -> &str {
        match self {
            Chunk::Quoted(text) | Chunk::Written(text) | Chunk::Loose(text) => text,
            Chunk::Gap => " ",
        }
    }
}

/// A field before globbing.
#[derive(Default)]
struct ExpandedField {
    text: String,
    pattern: String,
    wild: bool,
}

impl ExpandedField {
    fn push(&mut self, text: &str, quoted: bool) {
        self.text.push_str(text);
        if quoted {
            push_quoted(&mut self.pattern, text);
        } else {
            self.wild |= text.contains(['*', '?'])
                || (text.contains(']') && (text.contains('[') || self.pattern.contains('[')));
            self.pattern.push_str(text);
        }
    }
}

impl Shell<'_> {
    pub(super) fn fields(&mut self, words: &[Word]) -> ShellResult<Vec<String>> {
        let mut fields = Vec::new();
        self.append_fields(words, Sight::Certain, &mut fields)?;
        Ok(fields)
    }

    pub(super) fn append_fields(
        &mut self,
        words: &[Word],
        sight: Sight,
        into: &mut Vec<String>,
    ) -> ShellResult<()> {
        let mut bytes = 0;
        for word in words {
            let chunks = self.chunks(word)?;
            bytes += chunks.iter().map(|chunk| chunk.text().len()).sum::<usize>();
            for field in split(&chunks, &self.separators()) {
                let wild = field.wild && !self.state.options.noglob;
                let matches = if wild { self.glob(&field.pattern, sight)? } else { Vec::new() };
                if matches.is_empty() && !(wild && self.state.options.nullglob) {
                    into.push(field.text);
                }
                into.extend(matches);
            }
            check_size(into.len(), bytes)?;
        }
        Ok(())
    }

    /// `$IFS`.
    pub(super) fn separators(&self) -> std::borrow::Cow<'_, str> {
        self.state.variables.get("IFS").unwrap_or(" \t\n".into())
    }

    /// Without splitting or globbing, as in an assignment.
    pub(super) fn text(&mut self, word: &Word) -> ShellResult<String> {
        Ok(self.chunks(word)?.iter().map(Chunk::text).collect())
    }

    pub(super) fn integer(&mut self, word: &Word) -> ShellResult<i64> {
        let text = self.text(word)?;
        Ok(arithmetic::evaluate(&text, &mut self.state.variables)?)
    }

    pub(super) fn pattern(&mut self, word: &Word) -> ShellResult<ShellPattern> {
        let mut field = ExpandedField::default();
        for chunk in self.chunks(word)? {
            field.push(chunk.text(), matches!(chunk, Chunk::Quoted(_)));
        }
        Ok(self.patterns.compile(&field.pattern)?)
    }

    pub(super) fn chunks(&mut self, word: &Word) -> ShellResult<Vec<Chunk>> {
        let mut chunks = Vec::with_capacity(word.pieces.len());
        let mut bytes = 0;
        for piece in &word.pieces {
            let known = chunks.len();
            match &piece.content {
                WordContent::Text(text) if piece.quoted => chunks.push(Chunk::Quoted(text.clone())),
                WordContent::Text(text) => chunks.push(Chunk::Written(text.clone())),
                WordContent::Parameter(parameter) => {
                    self.parameter(parameter, piece.quoted, &mut chunks)?
                }
                WordContent::Command(commands, written) => {
                    chunks.push(Chunk::expansion(self.substitute(commands, written)?, piece.quoted))
                }
                WordContent::Arithmetic(expression) => {
                    chunks.push(Chunk::expansion(
                        self.integer(expression)?.to_string(),
                        piece.quoted,
                    ));
                }
            }
            bytes += chunks[known..].iter().map(|chunk| chunk.text().len()).sum::<usize>();
            check_size(chunks.len() / 2, bytes)?;
        }
        Ok(chunks)
    }
}

pub(super) fn check_size(words: usize, bytes: usize) -> anyhow::Result<()> {
    if words > WORDS || bytes > TEXT_BYTES {
        return Err(refusal(format!(
            "an expansion is longer than {WORDS} words or {} MiB",
            TEXT_BYTES >> 20
        )));
    }
    Ok(())
}

/// Splits at the separators in loose text. Blank separators run together; each of the others
/// ends a field, even an empty one.
fn split(chunks: &[Chunk], separators: &str) -> Vec<ExpandedField> {
    let mut fields = Vec::new();
    let mut open: Option<ExpandedField> = None;
    let mut ended_by_blank = false;
    for chunk in chunks {
        match chunk {
            Chunk::Quoted(text) => open.get_or_insert_default().push(text, true),
            Chunk::Written(text) => open.get_or_insert_default().push(text, false),
            Chunk::Gap => fields.extend(open.take()),
            Chunk::Loose(text) => {
                for run in text.split_inclusive(|c| separators.contains(c)) {
                    let separator = run.chars().next_back().filter(|&c| separators.contains(c));
                    let body = &run[..run.len() - separator.map_or(0, char::len_utf8)];
                    if !body.is_empty() {
                        open.get_or_insert_default().push(body, false);
                    }
                    let Some(separator) = separator else { continue };
                    let blank = separator.is_ascii_whitespace();
                    if open.is_some() || !(blank || ended_by_blank) {
                        fields.push(open.take().unwrap_or_default());
                        ended_by_blank = blank;
                    }
                    ended_by_blank &= blank;
                    if fields.len() > WORDS {
                        return fields;
                    }
                }
            }
        }
    }
    fields.extend(open);
    fields
}

/// The fields of a line for `read`, and where each starts.
pub(super) fn split_line<'a>(line: &'a str, separators: &str) -> Vec<(usize, &'a str)> {
    let blank = |c: char| c.is_ascii_whitespace() && separators.contains(c);
    let mut fields = Vec::new();
    let mut rest = line.trim_start_matches(blank);
    while !rest.is_empty() {
        let (field, after) =
            rest.split_at(rest.find(|c| separators.contains(c)).unwrap_or(rest.len()));
        fields.push((line.len() - rest.len(), field));
        let after = after.trim_start_matches(blank);
        rest = after
            .strip_prefix(|c| separators.contains(c))
            .unwrap_or(after)
            .trim_start_matches(blank);
    }
    fields
}
