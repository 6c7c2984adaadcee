//! The items of `-v` and `-g`: names, paths and regular expressions.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};

/// An item is a regular expression if it holds any of these.
const SPECIAL: &[char] =
    &['.', '*', '^', '$', '\\', '[', ']', '(', ')', '<', '>', '+', '?', '|', '{', '}'];

/// A count of repeats, in which NCO takes `#` for the comma and nothing before it for 0.
static REPEATS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{([0-9]*)[,#]([0-9]*)\}").ok());

/// One item of a list of variables or groups.
#[derive(Debug)]
pub struct NamePattern<'a> {
    text: &'a str,
    expression: Option<Regex>,
}

impl<'a> NamePattern<'a> {
    /// `is_name` tells whether the text is the very name of something, which makes it a name even
    /// where it would be a faulty expression, such as `T(2m`.
    pub fn new(text: &'a str, is_name: impl FnOnce() -> bool) -> Result<Self> {
        ensure!(
            !text.is_empty(),
            "a name in the list is empty; remove the doubled or trailing comma"
        );
        let expression = match text.contains(SPECIAL).then(|| compile(text)).transpose() {
            Err(_) if is_name() => None,
            compiled => compiled
                .with_context(|| format!("`{text}` is neither a name nor a regular expression"))?,
        };
        Ok(Self { text, expression })
    }

    /// The item as one of `-g`, where a trailing slash is no part of an expression.
    pub fn of_groups(self) -> Result<Self> {
        match self.text.strip_suffix('/').filter(|_| self.is_expression()) {
            Some(bare) => Ok(Self { text: self.text, ..Self::new(bare, || false)? }),
            None => Ok(self),
        }
    }

    /// The items of a list that was cut at every comma, with those within braces put back.
    pub fn rejoin(pieces: Vec<String>) -> Vec<String> {
        let is_digit = |letter: char| letter.is_ascii_digit();
        let mut items: Vec<String> = Vec::new();
        for piece in pieces {
            let closes = piece.trim_start_matches(is_digit).starts_with('}');
            match items.last_mut() {
                Some(item) if closes && item.trim_end_matches(is_digit).ends_with('{') => {
                    item.extend([",", &piece]);
                }
                _ => items.push(piece),
            }
        }
        items
    }

    pub fn is_expression(&self) -> bool {
        self.expression.is_some()
    }

    /// Whether the item selects the variable at this full path.
    pub fn matches_variable(&self, path: &str) -> bool {
        self.expression_matches(path) || ends_with_components(path, self.text)
    }

    /// Whether the item selects the group at this full path. A name also selects the groups within,
    /// unless it ends with a slash.
    pub fn matches_group(&self, path: &str) -> bool {
        if self.expression_matches(path) {
            return true;
        }
        let path = path.trim_end_matches('/');
        match self.text {
            "/" => true,
            "//" => path.is_empty(),
            text => {
                let name = text.strip_suffix('/').unwrap_or(text);
                let mut ancestors = path.match_indices('/').map(|(end, _)| &path[..end]);
                let is_within = ancestors.any(|ancestor| ends_with_components(ancestor, name));
                if is_within { name == text } else { ends_with_components(path, name) }
            }
        }
    }

    /// An expression with a slash is tried on the whole path, any other on the last name in it.
    fn expression_matches(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.expression.as_ref().is_some_and(|expression| {
            expression.is_match(if expression.as_str().contains('/') { path } else { name })
        })
    }
}

fn compile(source: &str) -> Result<Regex, regex::Error> {
    let spelt_out = |counts: &Captures| format!("{{0{},{}}}", &counts[1], &counts[2]);
    match source.contains('{').then(|| REPEATS.as_ref()).flatten() {
        Some(repeats) => Regex::new(&repeats.replace_all(source, spelt_out)),
        None => Regex::new(source),
    }
}

/// Whether `path` ends with the whole names in `tail`. A leading slash anchors them at the root.
fn ends_with_components(path: &str, tail: &str) -> bool {
    match tail.starts_with('/') {
        true => path == tail,
        false => path.strip_suffix(tail).is_some_and(|head| head.ends_with('/')),
    }
}
