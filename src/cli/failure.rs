//! The one place where a failure is printed.

use std::io;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use crate::io::without_secrets;

/// Prints the chain of causes. A reader that has gone away, as `head` does, is no failure.
pub fn report(name: &str, error: &anyhow::Error) -> ExitCode {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    // With standard error gone too there is nobody left to tell.
    crate::exec::hide_traffic();
    let _ = writeln!(io::stderr(), "{name}: error: {}", without_secrets(&format!("{error:#}")));
    ExitCode::FAILURE
}
