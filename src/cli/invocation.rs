//! What a command line asks for.

use std::process::ExitCode;

use anyhow::Result;

use super::Args;
use crate::cli::flags::running::RunOptions;
use crate::ops::Operator;
use crate::ops::request::Existing;

pub enum Invocation {
    /// Nothing to do but to say this: help, a version, a man page or completions.
    Message {
        stderr: String,
        stdout: String,
    },
    Operator {
        operator: Box<dyn Operator>,
        options: RunOptions,
        existing: Existing,
    },
    Tool {
        run: fn(&Args) -> Result<ExitCode>,
        args: Args,
    },
}
