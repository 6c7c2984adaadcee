//! What a command line may need from outside itself.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::question::{self, OverwriteAnswer};

/// A million long paths.
const MAX_LIST_BYTES: u64 = 256 << 20;

/// Gives `--as-stored` to every command of a script that must stay unchanged.
pub const AS_STORED_VARIABLE: &str = "NCOPS_AS_STORED";

pub trait Console {
    /// The value of [`AS_STORED_VARIABLE`] in the command's environment.
    fn as_stored(&self) -> Option<String> {
        std::env::var_os(AS_STORED_VARIABLE).map(|value| value.to_string_lossy().into_owned())
    }

    /// Standard input, asked for only when no input file is named. Empty if there is none.
    fn file_list(&mut self) -> Result<Vec<u8>>;

    /// What to do with `output`, should it exist, when neither `-O` nor `-A` is given.
    fn ask_about(&mut self, _output: &Path) -> Result<Option<OverwriteAnswer>> {
        Ok(None)
    }
}

/// The process's own standard input.
pub struct Terminal;

impl Console for Terminal {
    fn file_list(&mut self) -> Result<Vec<u8>> {
        let mut list = Vec::new();
        if !io::stdin().is_terminal() {
            io::stdin()
                .take(MAX_LIST_BYTES)
                .read_to_end(&mut list)
                .context("cannot read the file list on standard input")?;
        }
        ensure!(
            (list.len() as u64) < MAX_LIST_BYTES,
            "the file list on standard input is over {} MB",
            MAX_LIST_BYTES >> 20
        );
        Ok(list)
    }

    fn ask_about(&mut self, output: &Path) -> Result<Option<OverwriteAnswer>> {
        if !output.exists() {
            return Ok(None);
        }
        question::ask(output).context("cannot read the answer on standard input")
    }
}

/// Nobody to ask, and this file list.
#[derive(Default)]
pub struct Unattended(pub Vec<u8>);

impl Console for Unattended {
    fn file_list(&mut self) -> Result<Vec<u8>> {
        Ok(std::mem::take(&mut self.0))
    }
}
