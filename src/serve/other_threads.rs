//! Puts threads that are already running, such as MPI's, under a Landlock ruleset.
//!
//! Before Linux 7 a thread can restrict only itself, so each is sent a signal whose handler does that.

use std::collections::BTreeSet;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

const MAX_WAIT: Duration = Duration::from_secs(5);

/// Returns how many threads did not answer, as one that blocks signals will not.
pub fn restrict(ruleset: OwnedFd) -> Result<usize> {
    static RESTRICTED: AtomicUsize = AtomicUsize::new(0);
    // The descriptor stays open for a thread that answers late.
    let (ruleset, signal) = (ruleset.into_raw_fd(), libc::SIGRTMAX() - 1);
    let restrict_self = move || {
        // SAFETY: the call takes no pointers.
        let restrict = || unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) };
        if rustix::thread::set_no_new_privs(true).is_ok() && restrict() == 0 {
            RESTRICTED.fetch_add(1, Ordering::Relaxed);
        }
    };
    // SAFETY: the handler makes two system calls, and takes no lock or memory.
    unsafe { signal_hook::low_level::register(signal, restrict_self)? };

    let (own, start) = (rustix::thread::gettid().as_raw_pid(), Instant::now());
    let mut told = BTreeSet::new();
    // A thread may start another before it is restricted.
    loop {
        let tasks = std::fs::read_dir("/proc/self/task")?.flatten();
        let threads = tasks.filter_map(|task| task.file_name().to_str()?.parse::<i32>().ok());
        let before = told.len();
        for thread in threads.filter(|&thread| thread != own) {
            // SAFETY: the call takes no pointers, and the signal has a handler.
            let tell =
                || unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, signal) };
            if !told.contains(&thread) && tell() == 0 {
                told.insert(thread);
            }
        }
        let silent = || told.len().saturating_sub(RESTRICTED.load(Ordering::Relaxed));
        while silent() > 0 && start.elapsed() < MAX_WAIT {
            std::thread::sleep(Duration::from_micros(200));
        }
        if told.len() == before {
            return Ok(silent());
        }
    }
}
