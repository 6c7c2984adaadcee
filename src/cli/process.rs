//! What a command does to its own process, and the library never does: signals, the limit on open
//! files, and the allocator's settings.

use std::os::fd::AsRawFd;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::io::{self, ProcessHooks};
use crate::{Limits, Runtime};

/// Under a smaller budget, memory that is freed must go back to the system at once.
const MIN_ROOMY_BYTES: usize = 512 << 20;

pub fn prepare() {
    ProcessHooks { before_first_output: watch_signals, before_first_request, want_descriptors }
        .install();
}

/// What Rust does before any `main`, for a command that is built without its standard library.
pub fn start_as_rust_does() {
    // SAFETY: ignoring a signal runs no code. A closed pipe then fails the write instead.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    // A file that took the place of a closed standard stream would get its messages.
    while let Ok(null) = rustix::fs::open("/dev/null", OFlags::RDWR, Mode::empty())
        && null.as_raw_fd() <= libc::STDERR_FILENO
    {
        std::mem::forget(null);
    }
}

/// The runtime of a process that does nothing else.
pub fn runtime(threads: Option<usize>, memory: Option<usize>) -> Runtime {
    let runtime = Runtime::new(Limits { threads, memory, whole_process: true });
    #[cfg(target_env = "gnu")]
    if runtime.resources.budget.target() < MIN_ROOMY_BYTES {
        // SAFETY: this only sets a size. Left alone, glibc keeps up to 64 MB freed for each thread.
        unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10) };
    }
    runtime
}

fn before_first_request() {
    // Without the thread there is only no progress to see.
    let _ = std::thread::Builder::new().spawn(crate::exec::show_traffic);
}

fn want_descriptors(count: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = count.min(maximum.unwrap_or(u64::MAX));
    if current.is_some_and(|current| raised > current) {
        // Fewer descriptors only mean that inputs are opened more often.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum });
    }
}

/// Starts the thread that answers signals. Should that fail, they keep their usual effect.
fn watch_signals() {
    if action_of(SIGXFSZ) == libc::SIG_DFL {
        // SAFETY: ignoring a signal runs no code. A file-size limit then fails the write instead.
        unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    }
    let (ready, started) = std::sync::mpsc::channel();
    let watcher =
        std::thread::Builder::new().name("signals".into()).stack_size(64 << 10).spawn(move || {
            let signals = Signals::new(
                [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)),
            );
            drop(ready);
            if let Some(signal) = signals.ok().and_then(|mut signals| signals.forever().next()) {
                io::interrupt(|| drop(signal_hook::low_level::emulate_default_handler(signal)));
            }
        });
    if watcher.is_ok() {
        let _: Result<(), _> = started.recv();
    }
}

/// `nohup` and a shell's `&` ask for some signals to be ignored, and that request stands.
fn is_ignored(signal: i32) -> bool {
    action_of(signal) == libc::SIG_IGN
}

fn action_of(signal: i32) -> libc::sighandler_t {
    // SAFETY: all zeros is a valid `sigaction`, and a null action only reads the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current);
        current.sa_sigaction
    }
}
