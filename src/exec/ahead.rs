//! Has what the coming tasks will read from servers fetched while earlier ones run.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;

use crate::io::{Foreseen, Held, Traffic, foresee, hold};
use crate::resources::{Reservation, budget, locked};

/// Enough to keep a fast link busy for the length of a slow request.
const MAX_BYTES: usize = 64 << 20;
const MIN_BYTES: usize = 256 << 10;
/// Each is let go when its tasks are done, and another is begun.
const BATCHES: usize = 4;
const MAX_BATCH_TASKS: usize = 1024;

pub struct LookAhead {
    memory: Reservation,
    batches: Mutex<VecDeque<TaskBatch>>,
}

struct TaskBatch {
    tasks: Range<usize>,
    unfinished: usize,
    _held: Held,
}

impl LookAhead {
    /// `None` unless some input is on a server.
    pub fn new() -> Option<Self> {
        (Traffic::so_far().requests > 0).then(|| {
            let budget = budget();
            let memory = budget.reserve((budget.free() / 3).clamp(MIN_BYTES, MAX_BYTES));
            Self { memory, batches: Mutex::default() }
        })
    }

    /// `task` is about to run, and the `upcoming` ones will. `ask` asks a task's cost.
    pub fn begin(&self, task: usize, upcoming: impl Fn() -> Range<usize>, ask: impl Fn(usize)) {
        // Neighbours that wait for their own task's bytes meanwhile lose nothing.
        let mut batches = locked(&self.batches);
        let batch = |tasks: Range<usize>| {
            let first = tasks.start;
            let room = self.memory.bytes() / (BATCHES + 1);
            let Foreseen { wants, items, .. } = foresee(tasks.take(MAX_BATCH_TASKS), room, &ask);
            TaskBatch { tasks: first..first + items, unfinished: items, _held: hold(wants, false) }
        };
        let holder = |batches: &VecDeque<TaskBatch>, task| {
            batches.iter().find(|batch| batch.tasks.contains(&task)).map(|batch| batch.tasks.end)
        };
        if holder(&batches, task).is_none() {
            batches.push_back(batch(task..task + 1));
        }
        let upcoming = upcoming();
        let mut next = upcoming.start;
        while next < upcoming.end && batches.len() <= BATCHES {
            match holder(&batches, next) {
                Some(end) => next = end,
                None => batches.push_back(batch(next..upcoming.end)),
            }
        }
    }

    pub fn end(&self, task: usize) {
        locked(&self.batches).retain_mut(|batch| {
            batch.unfinished -= usize::from(batch.tasks.contains(&task) && batch.unfinished > 0);
            batch.unfinished > 0
        });
    }
}
