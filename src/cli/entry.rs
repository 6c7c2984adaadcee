//! Where every command starts, whether it links the library in or shares `libncops.so`.

use std::ffi::{CStr, OsString, c_char};
use std::io::Write;
use std::process::ExitCode;

use anyhow::anyhow;

use super::failure::report;
use super::{Command, commands, process, run};

/// The body of a command's `main`: its module in `cli::commands`, and the name that it goes by.
/// Naming the module lets the linker leave the other commands out.
#[macro_export]
macro_rules! run_command {
    ($module:ident, $name:literal) => {
        $crate::cli::main(&$crate::cli::commands::$module::COMMAND, $name)
    };
}

pub fn main(command: &'static Command, name: &'static str) -> ExitCode {
    process::prepare();
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    run::run(command, name, &arguments).unwrap_or_else(|error| report(name, &error))
}

/// What `packaging/launcher.rs` calls in the shared library. Returns the exit status.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn ncops_main(name: *const c_char) -> u8 {
    const PANICKED: u8 = 101;
    // SAFETY: as the caller promises.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    process::start_as_rust_does();
    let code = std::panic::catch_unwind(|| match commands::find(&name) {
        Some((command, name)) => main(command, name),
        None => report(&name, &anyhow!("libncops.so was built without this command")),
    });
    // The library has a buffer of its own, which the command's exit knows nothing of.
    let _ = std::io::stdout().flush();
    let status = |code| (0..=u8::MAX).find(|&status| ExitCode::from(status) == code);
    code.ok().and_then(status).unwrap_or(PANICKED)
}
