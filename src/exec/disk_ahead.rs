//! Once a task has had to wait for the disk, threads of their own read ahead of the coming tasks.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

use super::tasks::{Supply, Tasks};
use crate::io::Preload;
use crate::resources::{Resources, locked};

const MAX_BATCH_BYTES: usize = 32 << 20;
const MAX_BATCH_TASKS: usize = 1024;
const BATCHES_PER_READER: usize = 2;
/// A second keeps the disk busy between the first's batches, and a parallel file system gives more to more.
const MIN_READERS: usize = 2;
const MAX_READERS: usize = 8;
/// A reader stops after this many batches that were in the cache already.
const MAX_WARM_BATCHES: usize = 4;

pub struct DiskAhead<'a> {
    supply: &'a dyn Supply,
    tasks: &'a Tasks<'a>,
    readers: AtomicUsize,
    state: Mutex<AheadState>,
    changed: Condvar,
}

#[derive(Default)]
struct AheadState {
    /// Runs of tasks, each with whether its bytes have come.
    batches: VecDeque<(Range<usize>, bool)>,
    has_ended: bool,
}

impl<'a> DiskAhead<'a> {
    pub fn new(supply: &'a dyn Supply, tasks: &'a Tasks<'a>) -> Self {
        let (readers, state, changed) = Default::default();
        Self { supply, tasks, readers, state, changed }
    }

    /// Starts the readers for so many `threads`, unless some are running.
    pub fn start<'s>(&'s self, scope: &'s Scope<'s, '_>, threads: usize) {
        let (wanted, resources) =
            (threads.div_ceil(2).clamp(MIN_READERS, MAX_READERS), Resources::current());
        if self.supply.upcoming().is_empty()
            || self
                .readers
                .compare_exchange(0, wanted, Ordering::Relaxed, Ordering::Relaxed)
                .is_err()
        {
            return;
        }
        for _ in 0..wanted {
            let resources = resources.clone();
            // Without the thread, tasks read for themselves.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                let most = wanted * BATCHES_PER_READER;
                // In a container the page cache counts against the limit too.
                let bytes = MAX_BATCH_BYTES.min(resources.budget.target() / 2 / most);
                resources.enter(|| self.read(most, bytes));
                self.readers.fetch_sub(1, Ordering::Relaxed);
            });
        }
    }

    /// Waits if a reader is fetching what `task` reads, since both at once would be slower.
    pub fn begin(&self, task: usize) {
        if self.readers.load(Ordering::Relaxed) == 0 {
            return;
        }
        let mut state = locked(&self.state);
        self.changed.notify_all();
        while state.batches.iter().any(|(tasks, has_come)| !has_come && tasks.contains(&task)) {
            state = self.wait(state);
        }
    }

    /// Stops the readers when it is dropped, as it is by a panic too.
    pub fn ending(&self) -> impl Drop {
        struct Ending<'e>(&'e Mutex<AheadState>, &'e Condvar);
        impl Drop for Ending<'_> {
            fn drop(&mut self) {
                locked(self.0).has_ended = true;
                self.1.notify_all();
            }
        }
        Ending(&self.state, &self.changed)
    }

    fn wait<'g>(&self, state: MutexGuard<'g, AheadState>) -> MutexGuard<'g, AheadState> {
        self.changed.wait(state).unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self, most_batches: usize, bytes: usize) {
        let (mut state, mut warm) = (locked(&self.state), 0);
        while !state.has_ended && warm < MAX_WARM_BATCHES {
            let Range { mut start, end } = self.supply.upcoming();
            if start < end {
                state
                    .batches
                    .retain(|(it, has_come)| !has_come || it.end > start && it.start < end);
            }
            while let Some((tasks, _)) = state.batches.iter().find(|it| it.0.contains(&start)) {
                start = tasks.end;
            }
            if start >= end || state.batches.len() >= most_batches {
                state = self.wait(state);
                continue;
            }
            let (preload, count) = Preload::list(
                start..end.min(start + MAX_BATCH_TASKS),
                bytes,
                |it| self.tasks.ask(it),
                |it| self.tasks.is_seam(it),
            );
            state.batches.push_back((start..start + count, false));
            drop(state);
            warm = if preload.load() { 0 } else { warm + 1 };
            state = locked(&self.state);
            state.batches.iter_mut().filter(|it| it.0.start == start).for_each(|it| it.1 = true);
            self.changed.notify_all();
        }
    }
}
