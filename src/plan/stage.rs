//! A quick measure of a step's jobs, by which threads are chosen and tasks divided among ranks.

use super::{Destination, Job};
use crate::dataset::{Effort, Filter, Header, MAX_POOLED_BYTES, Work};

/// Less work than this is done before a second thread would have started.
const MIN_SHARED_WEIGHT: u64 = 1 << 20;

pub struct StepSample<'a> {
    /// Each job with its number of tasks and the work of its first.
    samples: Vec<(&'a dyn Job, usize, Work)>,
}

impl<'a> StepSample<'a> {
    pub fn sample(jobs: &'a [Box<dyn Job>]) -> Self {
        let sample = |job: &'a dyn Job| {
            let mut first = Work::default();
            job.cost(0, 0, &mut first);
            (job, job.tiles() * job.parts(), first)
        };
        Self {
            samples: jobs
                .iter()
                .filter(|job| job.tiles() > 0)
                .map(|job| sample(job.as_ref()))
                .collect(),
        }
    }

    /// The work of all tasks, and their number.
    pub fn total(&self) -> (Work, usize) {
        let (mut work, mut tasks) = (Work::default(), 0);
        for (_, count, first) in &self.samples {
            work.then(first, *count as u64);
            tasks += count;
        }
        (work, tasks)
    }

    /// The first task of each of `ranks` runs of about equal work, and then the number of tasks.
    pub fn divide(&self, ranks: usize, output: Option<&Header>) -> Vec<usize> {
        let job_weight = |(job, tasks, first): &(&dyn Job, usize, Work)| {
            let written = output.map_or(0.0, |header| output_weight(*job, header));
            let passed = first.count(Effort::PassedBytes) > 0;
            (weight(first).max(1) * *tasks as u64) as f64 + if passed { 0.0 } else { written }
        };
        let weights: Vec<f64> = self.samples.iter().map(job_weight).collect();
        let share = weights.iter().sum::<f64>() / ranks as f64;
        let (mut starts, mut before, mut first_task) = (vec![0], 0.0, 0);
        for ((_, tasks, _), weight) in self.samples.iter().zip(weights) {
            while starts.len() < ranks && share * (starts.len() as f64) < before + weight {
                let fraction = (share * starts.len() as f64 - before) / weight;
                starts.push(first_task + (fraction * *tasks as f64).round() as usize);
            }
            (before, first_task) = (before + weight, first_task + tasks);
        }
        starts.resize(ranks + 1, first_task);
        starts
    }
}

/// How many of the `available` threads are worth starting for `work`, and fit in `memory` bytes.
pub fn threads_for(work: &Work, tasks: usize, available: usize, memory: usize) -> usize {
    let worthwhile = weight(work).div_ceil(MIN_SHARED_WEIGHT) as usize;
    // Beside what a task holds, its thread recycles as much again.
    let held = work.memory as usize;
    let affordable = memory / (thread_memory(held) + held.min(MAX_POOLED_BYTES));
    available.min(tasks).min(worthwhile).min(affordable).max(1)
}

/// What a thread needs for a task that holds `bytes`, with its stack and a compressor's tables.
pub fn thread_memory(bytes: usize) -> usize {
    bytes + bytes / 4 + (1 << 20)
}

/// Work in bytes read from the page cache. The ratios are rough, and the same on every rank.
pub(super) fn weight(work: &Work) -> u64 {
    let unit = |effort| match effort {
        Effort::ReadCalls => 4 << 10,
        Effort::WriteCalls | Effort::StoredChunks | Effort::DecodedChunks => 16 << 10,
        Effort::LibraryElements | Effort::PrintElements => 1 << 10,
        Effort::StringElements => 1 << 10,
        Effort::ScalarSteps => 128,
        Effort::OrderedElements | Effort::PairElements | Effort::WindowElements => 16,
        Effort::InflateBytes
        | Effort::UnzstdBytes
        | Effort::GatherElements
        | Effort::IndexSteps => 8,
        Effort::PassBytes | Effort::PassedBytes | Effort::KeptBytes | Effort::SpillReadBytes => 0,
        _ => 1,
    };
    Effort::ALL.iter().map(|&effort| work.count(effort) * unit(effort)).sum::<u64>()
        + work.count(Effort::PassBytes) / 4
}

fn output_weight(job: &dyn Job, header: &Header) -> f64 {
    let weight = |destination| {
        let Destination::Variable(var) = destination else { return 0.0 };
        let variable = &header.variables[var];
        let compressed =
            header.format.is_hdf5() && variable.storage.filters.iter().any(Filter::compresses);
        let bytes = header.shape(var).iter().product::<usize>() * variable.ty.nominal_size();
        bytes as f64 * if compressed { 40.0 } else { 3.0 }
    };
    job.destinations().into_iter().map(weight).sum()
}
