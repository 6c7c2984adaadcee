//! Stands in for the crate `ncops` when `scripts/lay-out` compiles `src/bin`, so that each command
//! is small and all of them share `libncops.so`.

use std::ffi::{CStr, c_char};
use std::process::ExitCode;

#[link(name = "ncops")]
unsafe extern "C" {
    fn ncops_main(name: *const c_char) -> u8;
}

pub fn run(name: &CStr) -> ExitCode {
    // SAFETY: the name is terminated, and outlives the call.
    ExitCode::from(unsafe { ncops_main(name.as_ptr()) })
}

#[macro_export]
macro_rules! run_command {
    ($module:ident, $name:literal) => {
        $crate::run(std::ffi::CStr::from_bytes_with_nul(concat!($name, "\0").as_bytes()).unwrap())
    };
}
