//! What the end of the process, as by a signal, does to outputs: temporary files go, and edits finish first.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError};

use super::hooks::hooks;
use crate::resources::locked;

struct UnfinishedOutputs {
    temporaries: BTreeSet<PathBuf>,
    /// Files that are being edited in place, and the lengths to cut them back to.
    lengths: Vec<(Arc<File>, u64)>,
    holds: usize,
    interrupted: bool,
}

static PENDING: Mutex<UnfinishedOutputs> = Mutex::new(UnfinishedOutputs {
    temporaries: BTreeSet::new(),
    lengths: Vec::new(),
    holds: 0,
    interrupted: false,
});
static RELEASED: Condvar = Condvar::new();

/// While one of these lives, an interrupt waits.
pub struct InterruptGuard(());

impl InterruptGuard {
    pub fn new() -> Self {
        static FIRST: Once = Once::new();
        FIRST.call_once(hooks().before_first_output);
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

impl Default for InterruptGuard {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for InterruptGuard {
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

/// Waits for edits that are being committed, removes every unfinished output, and calls `end`,
/// which must end the process: no output can begin or finish afterwards.
pub fn interrupt(end: impl FnOnce()) {
    let mut pending = locked(&PENDING);
    pending.interrupted = true;
    let pending = wait_while(pending, |pending| pending.holds > 0);
    pending.remove_temporaries();
    end();
}

impl UnfinishedOutputs {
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
    pending: MutexGuard<'_, UnfinishedOutputs>,
    condition: impl FnMut(&mut UnfinishedOutputs) -> bool,
) -> MutexGuard<'_, UnfinishedOutputs> {
    RELEASED.wait_while(pending, condition).unwrap_or_else(PoisonError::into_inner)
}
