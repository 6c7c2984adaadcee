//! The words of DAP2's two descriptions.

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub struct DapTokens<'a>(pub &'a str);

impl<'a> DapTokens<'a> {
    /// A mark, a word, or a string with its quotes.
    pub fn next(&mut self) -> Result<&'a str> {
        let is_mark = |c: char| "{}[];=,:".contains(c);
        let mut rest = self.0.trim_start();
        while rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, after)| after).trim_start();
        }
        let len = match rest.chars().next().context("it ends early")? {
            '"' => {
                let mut is_escaped = false;
                let closes = |&(_, c): &(usize, char)| {
                    let closes = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    closes
                };
                rest.char_indices().skip(1).find(closes).context("a string in it does not end")?.0
                    + 1
            }
            first if is_mark(first) => 1,
            // A colon stands alone only after `Array` and `Maps`.
            _ => rest
                .find(|c: char| c.is_whitespace() || c == '"' || is_mark(c) && c != ':')
                .unwrap_or(rest.len()),
        };
        let (token, after) = rest.split_at(len);
        self.0 = after;
        Ok(token)
    }

    /// Takes the next token if it is `wanted`, in any case.
    pub fn take(&mut self, wanted: &str) -> bool {
        let mut after = *self;
        let is_next = after.next().is_ok_and(|token| token.eq_ignore_ascii_case(wanted));
        if is_next {
            *self = after;
        }
        is_next
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        ensure!(
            self.take(wanted),
            "it lacks `{wanted}` before `{}`",
            self.0.trim_start().chars().take(30).collect::<String>()
        );
        Ok(())
    }
}

/// A name without its escapes.
pub fn plain_name(token: &str) -> String {
    percent_decode_str(token.trim_matches('"')).decode_utf8_lossy().into_owned()
}
