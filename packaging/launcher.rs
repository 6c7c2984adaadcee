// `scripts/lay-out` compiles each file of `src/bin` with this after it, and without Rust's standard
// library, so that a command takes a few kilobytes and all of them share `libncops.so`.

extern crate self as ncops;

/// All that a `main` in `src/bin` names of the standard library.
mod std {
    pub mod process {
        pub type ExitCode = u8;
    }
}

#[link(name = "ncops")]
#[link(name = "c")]
unsafe extern "C" {
    fn ncops_main(name: *const core::ffi::c_char) -> u8;
    safe fn abort() -> !;
}

#[macro_export]
macro_rules! run_command {
    ($module:ident, $name:literal) => {
        // SAFETY: the name is terminated, and is never freed.
        unsafe { ncops_main(concat!($name, "\0").as_ptr().cast()) }
    };
}

#[unsafe(export_name = "main")]
extern "C" fn start() -> core::ffi::c_int {
    main().into()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
