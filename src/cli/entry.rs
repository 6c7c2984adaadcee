//! Where every binary starts.

use std::ffi::OsString;
use std::process::ExitCode;

use super::failure::report;
use super::{Command, process, run};

/// Each binary names its own command, so that the linker leaves the others out of it.
pub fn main(command: &'static Command, name: &'static str) -> ExitCode {
    process::prepare();
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    run::run(command, name, &arguments).unwrap_or_else(|error| report(name, &error))
}
