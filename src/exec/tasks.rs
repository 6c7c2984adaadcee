//! Numbers the tasks of a step, and runs them on threads.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::Progress;
use super::ahead::LookAhead;
use super::disk_ahead::DiskAhead;
use super::merge::{MergeNode, Merges};
use crate::dataset::{MAX_POOLED_BYTES, Work, recycling};
use crate::io::read_from_disk;
use crate::plan::{Job, Sink, StepSample, thread_memory, threads_for};
use crate::resources::{Reservation, Resources, locked};

/// Where threads get the numbers of their tasks.
pub trait Supply: Sync {
    /// About how many there will be.
    fn expected(&self) -> usize;

    /// Those that are sure to be given next.
    fn upcoming(&self) -> Range<usize>;

    fn next(&self) -> Result<Option<usize>>;
}

/// Every task in order, which keeps reads sequential and few results pending.
pub struct InOrder {
    next: AtomicUsize,
    count: usize,
}

impl Supply for InOrder {
    fn expected(&self) -> usize {
        self.count
    }

    fn upcoming(&self) -> Range<usize> {
        self.next.load(Ordering::Relaxed)..self.count
    }

    fn next(&self) -> Result<Option<usize>> {
        Ok(Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < self.count))
    }
}

pub struct Tasks<'a> {
    pub jobs: &'a [Box<dyn Job>],
    /// The number just after each job's last task.
    ends: Vec<usize>,
}

impl<'a> Tasks<'a> {
    pub fn new(jobs: &'a [Box<dyn Job>]) -> Self {
        let ends = jobs.iter().scan(0, |end, job| {
            *end += job.tiles() * job.parts();
            Some(*end)
        });
        Self { jobs, ends: ends.collect() }
    }

    pub fn count(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// How many threads are worth using and fit in the budget, and the most that a task holds.
    fn threads(&self, resources: &Resources) -> (usize, usize) {
        let Resources { budget, .. } = resources;
        if resources.threads() == 1 && !budget.is_strict() {
            return (1, 0);
        }
        let (mut work, tasks) = StepSample::sample(self.jobs).total();
        if budget.is_strict() {
            self.jobs.iter().for_each(|job| work.hold(job.memory()));
        }
        let held = work.memory as usize;
        // The plan has claimed the first thread's memory already.
        let memory = budget.free() + thread_memory(held);
        (threads_for(&work, tasks, resources.threads(), memory), held)
    }

    pub fn in_order(&self) -> InOrder {
        InOrder { next: AtomicUsize::new(0), count: self.count() }
    }

    pub fn run(
        &self,
        supply: &dyn Supply,
        sink: &dyn Sink,
        merges: &Merges,
        progress: Progress,
    ) -> Result<()> {
        let (done, failed, failure) =
            (AtomicUsize::new(0), AtomicBool::new(false), Mutex::new(None));
        let fail = |task, error| {
            failed.store(true, Ordering::Relaxed);
            // The earliest task's error is the one that a single thread would report.
            let mut failure = locked(&failure);
            if failure.as_ref().is_none_or(|(first, _)| task < *first) {
                *failure = Some((task, error));
            }
        };
        let meter = progress.start(supply.expected());
        let (resources, ahead) = (Resources::current(), LookAhead::new());
        let ask = |task| self.ask(task);
        let disk = DiskAhead::new(supply, self);
        let take_tasks = |on_waiting_for_disk: &dyn Fn()| {
            let mut read = read_from_disk();
            while !failed.load(Ordering::Relaxed) {
                match resources.cancellation.check().and_then(|()| supply.next()) {
                    Ok(Some(task)) => {
                        ahead.iter().for_each(|it| it.begin(task, || supply.upcoming(), ask));
                        disk.begin(task);
                        self.run_one(task, sink, merges).unwrap_or_else(|error| fail(task, error));
                        if std::mem::replace(&mut read, read_from_disk()) < read {
                            on_waiting_for_disk();
                        }
                        ahead.iter().for_each(|it| it.end(task));
                    }
                    Ok(None) => break,
                    Err(error) => fail(usize::MAX, error),
                }
                meter.advance(done.fetch_add(1, Ordering::Relaxed).min(supply.expected()));
            }
        };
        let (budget, (threads, held)) = (&resources.budget, self.threads(&resources));
        let spare = (budget.free() / 4 / threads).max(held).min(MAX_POOLED_BYTES);
        let idle = budget.target() / 32 / resources.threads();
        std::thread::scope(|scope| {
            let work = || {
                let recycled = budget.try_reserve(spare);
                let bytes = recycled.as_ref().map_or(idle, Reservation::bytes);
                recycling(bytes, idle, || take_tasks(&|| disk.start(scope, threads)));
            };
            // Other commands of a script may have taken the room meanwhile.
            let help = || drop(budget.try_reserve(thread_memory(held)).inspect(|_| work()));
            let _ending = disk.ending();
            resources.share(threads - 1, &help, &work);
        });
        failure
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Asks a task's cost, for which its fields note what they would read.
    pub(super) fn ask(&self, task: usize) {
        let (at, tile, part) = self.locate(task);
        self.jobs[at].cost(tile, part, &mut Work::default());
    }

    /// Whether a task's reads come after those of the task before it, and not between them.
    pub(super) fn is_seam(&self, task: usize) -> bool {
        let (at, tile, _) = self.locate(task);
        tile % self.jobs[at].abreast() == 0
    }

    /// The task's job, tile and part.
    fn locate(&self, task: usize) -> (usize, usize, usize) {
        let at = self.ends.partition_point(|&end| end <= task);
        let own = task - at.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        let (tile, part) = self.jobs[at].task(own);
        (at, tile, part)
    }

    fn run_one(&self, task: usize, sink: &dyn Sink, merges: &Merges) -> Result<()> {
        let (at, tile, part) = self.locate(task);
        let job = self.jobs[at].as_ref();
        let done = job.run(tile, part, sink).and_then(|partial| match partial {
            Some(partial) => {
                merges.add(job, MergeNode { job: at, tile, level: 0, index: part }, partial, sink)
            }
            None => Ok(()),
        });
        done.with_context(|| format!("variable {}", job.label()))
    }
}
