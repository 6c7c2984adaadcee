//! A script's text, and errors that point into it.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Error, Result};

/// Characters of a long line that an error shows on each side of the caret.
const CONTEXT: usize = 60;

#[derive(Debug)]
pub struct ScriptSource {
    /// A file's path, or the option that gave the text.
    pub name: String,
    /// Its lines end in `\n`.
    pub text: String,
    /// Whether U+FFFD stands in `text` for bytes that could not be decoded.
    is_lossy: bool,
}

impl ScriptSource {
    /// `bytes` are UTF-8, or what their byte-order mark says.
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Arc<Self> {
        let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Arc::new(Self { name: name.into(), text, is_lossy })
    }
}

/// Some bytes of a script.
#[derive(Clone, Debug)]
pub struct SourceSpan {
    source: Arc<ScriptSource>,
    bytes: Range<usize>,
}

impl SourceSpan {
    pub fn new(source: &Arc<ScriptSource>, bytes: Range<usize>) -> Self {
        Self { source: source.clone(), bytes }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.bytes.clone()]
    }

    /// Refuses bytes that were not decoded, as any guess at them could store another character.
    pub fn ensure_decoded(&self) -> Result<()> {
        let lost = self.source.is_lossy.then(|| self.text().find(char::REPLACEMENT_CHARACTER));
        let Some(start) = lost.flatten().map(|at| self.bytes.start + at) else { return Ok(()) };
        let place = Self::new(&self.source, start..start + char::REPLACEMENT_CHARACTER.len_utf8());
        Err(place.error("this character is not in UTF-8; save the script as UTF-8"))
    }

    /// From here to the end of `later`, if that is in the same script.
    pub fn through(&self, later: &Self) -> Self {
        let same = Arc::ptr_eq(&self.source, &later.source);
        let end = if same { later.bytes.end.max(self.bytes.end) } else { self.bytes.end };
        Self::new(&self.source, self.bytes.start..end)
    }

    /// The position just after this place.
    pub fn after(&self) -> Self {
        Self::new(&self.source, self.bytes.end..self.bytes.end)
    }

    /// `line 3 of script.nco`
    pub fn line(&self) -> String {
        let number = self.source.text[..self.bytes.start].matches('\n').count() + 1;
        format!("line {number} of {}", self.source.name)
    }

    /// The message, then the line with carets under this place.
    pub fn error(&self, message: impl Display) -> Error {
        let (before, rest) = self.source.text.split_at(self.bytes.start);
        let visible = |c: char| if c.is_control() { ' ' } else { c };
        let before = before.rsplit('\n').next().unwrap_or_default();
        let hidden = before.chars().count().saturating_sub(CONTEXT);
        let before: String = before.chars().skip(hidden).map(visible).collect();
        let rest = rest.lines().next().unwrap_or_default();
        let rest: String = rest.chars().take(CONTEXT).map(visible).collect();
        let indent = " ".repeat(before.chars().count());
        let carets = "^".repeat(self.text().chars().count().min(rest.chars().count()).max(1));
        let line = self.line();
        Located(format!("{line}: {message}\n    {before}{rest}\n    {indent}{carets}")).into()
    }

    /// Points an error here, unless it points somewhere already.
    pub fn locate(&self, error: Error) -> Error {
        if error.is::<Located>() { error } else { self.error(format!("{error:#}")) }
    }
}

#[derive(Debug)]
struct Located(String);

impl Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Located {}
