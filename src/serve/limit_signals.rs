//! Puts it on record when the kernel stops a job at one of its limits.

use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use rustix::process::{Resource, getrlimit};

use crate::script::{RunEvent, RunRecord, SandboxLimit};

struct LimitWatch {
    record: File,
    file_limit: Option<u64>,
    memory_line: Vec<u8>,
    file_line: Vec<u8>,
    /// The record may itself be the file that is too large.
    has_told_of_file: AtomicBool,
}

static WATCH: OnceLock<LimitWatch> = OnceLock::new();

/// For the limits that are now in force.
pub fn report_limits(record: &RunRecord) -> Result<()> {
    let _ = WATCH.set(LimitWatch {
        record: record.file().try_clone()?,
        file_limit: getrlimit(Resource::Fsize).current,
        memory_line: RunEvent::Limit(SandboxLimit::Memory).line(),
        file_line: RunEvent::Limit(SandboxLimit::File).line(),
        has_told_of_file: AtomicBool::new(false),
    });
    for signal in [libc::SIGABRT, libc::SIGXFSZ] {
        // SAFETY: the handler makes two system calls, and takes no lock or memory.
        unsafe { libc::signal(signal, report as extern "C" fn(i32) as libc::sighandler_t) };
    }
    Ok(())
}

extern "C" fn report(signal: i32) {
    let Some(watch) = WATCH.get() else { return };
    // A failed allocation aborts, and leaves its error behind.
    let lacks_memory = std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
    let line = match signal {
        libc::SIGABRT if lacks_memory => &watch.memory_line,
        // A script may have set a lower limit of its own.
        libc::SIGXFSZ
            if getrlimit(Resource::Fsize).current == watch.file_limit
                && !watch.has_told_of_file.swap(true, Ordering::Relaxed) =>
        {
            &watch.file_line
        }
        _ => return,
    };
    let _ = (&watch.record).write(line);
}
