//! What SIGINT, SIGTERM and SIGHUP do to outputs: temporary files go, and edits finish first.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::locked;

struct Pending {
    temporaries: BTreeSet<PathBuf>,
    /// Files that are being edited in place, and the lengths to cut them back to.
    lengths: Vec<(Arc<File>, u64)>,
    holds: usize,
    interrupted: bool,
}

static PENDING: Mutex<Pending> = Mutex::new(Pending {
    temporaries: BTreeSet::new(),
    lengths: Vec::new(),
    holds: 0,
    interrupted: false,
});
static RELEASED: Condvar = Condvar::new();

/// While one of these lives, an interrupt waits.
pub struct Hold(());

impl Hold {
    pub fn new() -> Self {
        static WATCH: Once = Once::new();
        WATCH.call_once(watch);
        // After an interrupt nothing more begins: the process is about to end.
        wait_while(locked(&PENDING), |pending| pending.interrupted && pending.holds == 0).holds +=
            1;
        Self(())
    }

    /// Has `path`, a file or a whole directory, removed if the process is interrupted.
    pub fn track(&self, path: &Path) {
        locked(&PENDING).temporaries.insert(path.to_owned());
    }

    pub fn forget(&self, path: &Path) {
        locked(&PENDING).temporaries.remove(path);
    }

    /// Has `file` cut back to `len` bytes if the process is interrupted.
    pub fn track_length(&self, file: &Arc<File>, len: u64) {
        locked(&PENDING).lengths.push((file.clone(), len));
    }

    pub fn forget_length(&self, file: &Arc<File>) {
        locked(&PENDING).lengths.retain(|(tracked, _)| !Arc::ptr_eq(tracked, file));
    }
}

impl Default for Hold {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut pending = locked(&PENDING);
        pending.holds -= 1;
        if pending.interrupted && pending.holds == 0 {
            RELEASED.notify_all();
            // Returning could let the command report success before the signal ends it.
            drop(wait_while(pending, |_| true));
        }
    }
}

/// Removes the temporary file of every unfinished output, for a process about to end abruptly.
pub fn discard_outputs() {
    locked(&PENDING).remove_temporaries();
}

impl Pending {
    fn remove_temporaries(&self) {
        for (file, len) in &self.lengths {
            let _ = file.set_len(*len);
        }
        for path in &self.temporaries {
            let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
        }
    }
}

fn wait_while(
    pending: MutexGuard<'_, Pending>,
    condition: impl FnMut(&mut Pending) -> bool,
) -> MutexGuard<'_, Pending> {
    RELEASED.wait_while(pending, condition).unwrap_or_else(PoisonError::into_inner)
}

/// Starts the thread that answers signals. Should that fail, they keep their usual effect.
fn watch() {
    // SAFETY: ignoring a signal runs no code. A file-size limit then fails the write instead.
    unsafe { libc::signal(SIGXFSZ, libc::SIG_IGN) };
    let (ready, started) = std::sync::mpsc::channel();
    let watcher =
        std::thread::Builder::new().name("signals".into()).stack_size(64 << 10).spawn(move || {
            let signals = Signals::new(
                [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)),
            );
            drop(ready);
            if let Some(signal) = signals.ok().and_then(|mut signals| signals.forever().next()) {
                let mut pending = locked(&PENDING);
                pending.interrupted = true;
                let pending = wait_while(pending, |pending| pending.holds > 0);
                pending.remove_temporaries();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    if watcher.is_ok() {
        let _: Result<(), _> = started.recv();
    }
}

/// `nohup` and a shell's `&` ask for some signals to be ignored, and that request stands.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and a null action only reads the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
