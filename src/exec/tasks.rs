//! Numbers the tasks of a step, and runs them on threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::Progress;
use super::merge::{Merges, Node};
use crate::io::locked;
use crate::plan::{Job, Sink, Stage};

/// Where threads get the numbers of their tasks.
pub trait Supply: Sync {
    /// About how many there will be.
    fn expected(&self) -> usize;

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

    pub fn threads_worth_using(&self, threads: usize, memory: usize) -> usize {
        if threads == 1 { 1 } else { Stage::sample(self.jobs).threads(threads, memory) }
    }

    pub fn in_order(&self) -> InOrder {
        InOrder { next: AtomicUsize::new(0), count: self.count() }
    }

    pub fn run(
        &self,
        supply: &dyn Supply,
        threads: usize,
        sink: &dyn Sink,
        merges: &Merges,
        progress: &Progress,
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
        let work = || {
            while !failed.load(Ordering::Relaxed) {
                match supply.next() {
                    Ok(Some(task)) => {
                        self.run_one(task, sink, merges).unwrap_or_else(|error| fail(task, error));
                    }
                    Ok(None) => break,
                    Err(error) => fail(usize::MAX, error),
                }
                meter.advance(done.fetch_add(1, Ordering::Relaxed).min(supply.expected()));
            }
        };
        if threads > 1 {
            rayon::in_place_scope(|scope| {
                (1..threads).for_each(|_| scope.spawn(|_| work()));
                work();
            });
        } else {
            work();
        }
        failure
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .map_or(Ok(()), |(_, error)| Err(error))
    }

    fn run_one(&self, task: usize, sink: &dyn Sink, merges: &Merges) -> Result<()> {
        let at = self.ends.partition_point(|&end| end <= task);
        let job = self.jobs[at].as_ref();
        let own = task - at.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        let (tile, part) = job.task(own);
        let done = job.run(tile, part, sink).and_then(|partial| match partial {
            Some(partial) => {
                merges.add(job, Node { job: at, tile, level: 0, index: part }, partial, sink)
            }
            None => Ok(()),
        });
        done.with_context(|| format!("variable {}", job.label()))
    }
}
