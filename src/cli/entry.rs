//! Where every binary starts, and the one place where a failure is printed.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use super::{Command, process, run};

/// Each binary names its own command, so that the linker leaves the others out of it.
pub fn main(command: &'static Command, name: &'static str) -> ExitCode {
    process::prepare();
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    run::run(command, name, &arguments).unwrap_or_else(|error| report(name, &error))
}

/// Prints the chain of causes. A reader that has gone away, as `head` does, is no failure.
pub fn report(name: &str, error: &anyhow::Error) -> ExitCode {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    // With standard error gone too there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{name}: error: {error:#}");
    ExitCode::FAILURE
}
