//! The error for a part of a script that only bash can run.

use std::fmt;

/// Something that bash can do in `ncrun`'s place, as long as its command has had no effect.
#[derive(Debug)]
pub(super) struct Unfollowed {
    pub cause: String,
    /// Bytes that the command has taken in, and that bash must be given again.
    pub taken: Option<(Vec<u8>, UnfollowedOrigin)>,
}

#[derive(Debug)]
pub(super) enum UnfollowedOrigin {
    Input,
    /// The commands that are `written` in a `$(...)`, and the effects `before` they ran.
    Substitution {
        written: String,
        status: i32,
        before: Effects,
    },
}

/// Differs whenever a command, a redirection or an assignment has been begun in between.
pub(super) type Effects = (u64, u64);

impl fmt::Display for Unfollowed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Unfollowed {}

pub(super) fn unfollowed(cause: impl Into<String>) -> anyhow::Error {
    Unfollowed { cause: cause.into(), taken: None }.into()
}

pub(super) fn not_text(what: &str, bytes: Vec<u8>, origin: UnfollowedOrigin) -> anyhow::Error {
    Unfollowed { cause: format!("{what} is not UTF-8"), taken: Some((bytes, origin)) }.into()
}
