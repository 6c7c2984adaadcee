//! What a plan will do, counted by variable and by step. The same on every machine.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::published::{Operations, PublishedModel};
use crate::dataset::{Effort, Field, Filter, Header, Mode, Variable, Work};
use crate::io::{
    DiskReads, Files, Footprint, Preload, Traffic, forecast, foresee, is_zarr_name, writer_memory,
};
use crate::plan::{Destination, Job, Output, Plan, Step};

/// A job with more tasks is priced from a sample of about this many.
const MAX_PRICED_TASKS: usize = 8192;
/// Stored over inflated size for data that has not been compressed before: usual for model output.
const USUAL_COMPRESSION: f64 = 0.6;

#[derive(Clone, Debug, Default, Serialize)]
pub struct VariableCounts {
    pub name: String,
    pub elements: u64,
    pub wru: bool,
    pub mrv: bool,
    pub flops: u64,
    pub int_ops: u64,
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub published: Option<Operations>,
}

#[derive(Clone, Debug, Default)]
pub struct StepCounts {
    pub work: Work,
    pub tasks: usize,
    /// Each job's first task: no step is quicker than the slowest of these.
    pub first_tasks: Vec<Work>,
    /// Whether only one thread of one rank works.
    pub serial: bool,
    /// Inflated bytes to compress, by filter, counted more than once where that is slow.
    pub compressed: Vec<(Filter, u64)>,
    pub write_bytes: u64,
    pub disk: DiskReads,
    /// The bytes of scratch arrays that stay in memory.
    pub scratch_bytes: u64,
    pub output: Option<OutputCounts>,
}

#[derive(Clone, Debug)]
pub struct OutputCounts {
    pub hdf5: bool,
    pub variables: usize,
    /// What the writer holds beside the tasks.
    pub memory_bytes: u64,
    /// The size of the file that the output replaces.
    pub replaced_bytes: u64,
}

#[derive(Default)]
pub struct Counts {
    pub variables: Vec<VariableCounts>,
    pub steps: Vec<StepCounts>,
    pub uncounted: Vec<String>,
    /// What running the plan will ask of servers.
    pub traffic: Traffic,
    places: HashMap<String, usize>,
    model: PublishedModel,
}

impl Counts {
    /// Fails where the headers show that an output would be refused.
    pub fn of(plan: &Plan, files: &Files) -> Result<Self> {
        let mut counts = Self::default();
        counts.add_plan(plan, files)?;
        Ok(counts)
    }

    fn add_plan(&mut self, plan: &Plan, files: &Files) -> Result<()> {
        for step in &plan.steps {
            match step {
                Step::Compute(jobs) => self.add_traffic(jobs)?,
                Step::Write(output) => self.add_traffic(&output.jobs)?,
                _ => {}
            }
            let counted = match step {
                Step::Compute(jobs) => self.jobs(jobs, None, None),
                Step::Write(output) => self.output(output, files)?,
                Step::Report(report) => StepCounts {
                    work: report.work.clone(),
                    tasks: 1,
                    serial: true,
                    ..Default::default()
                },
                Step::Resume(resume) => {
                    self.uncounted.extend(resume.uncounted.clone());
                    return self.add_plan(&resume.forecast, files);
                }
            };
            self.steps.push(counted);
        }
        Ok(())
    }

    fn add_traffic(&mut self, jobs: &[Box<dyn Job>]) -> Result<()> {
        /// What is foreseen at a time, and how many times. The rest of a job is taken to be alike.
        const ROOM_BYTES: usize = 1 << 30;
        const MAX_ROUNDS: usize = 16;
        for job in jobs.iter().filter(|_| Traffic::so_far().requests > 0) {
            let ask = |task| {
                let (tile, part) = job.task(task);
                job.cost(tile, part, &mut Work::default());
            };
            let (tasks, mut done, mut wants) = (job.tiles() * job.parts(), 0, Vec::new());
            let before = Traffic::so_far();
            for _ in 0..MAX_ROUNDS {
                let foreseen = foresee(done..tasks, ROOM_BYTES, ask);
                done += foreseen.items;
                wants.extend(foreseen.wants);
                if done == tasks || wants.len() > 64 * MAX_PRICED_TASKS {
                    break;
                }
            }
            // The run will look up the same indices of shards and chunks.
            let (after, data) = (Traffic::so_far(), forecast(wants)?);
            let requests = data.requests + after.requests - before.requests;
            let bytes = data.bytes + after.bytes - before.bytes;
            let times = tasks as f64 / done.max(1) as f64;
            self.traffic.requests += (requests as f64 * times) as u64;
            self.traffic.bytes += (bytes as f64 * times) as u64;
        }
        Ok(())
    }

    fn output(&mut self, output: &Output, files: &Files) -> Result<StepCounts> {
        let (header, mut sieved_record_bytes) = (&output.header, None);
        let (mut beside_bytes, mut copied, mut memory_bytes, mut replaced_bytes) = (0, 0, 0, 0);
        for (target, header) in output.files() {
            let footprint = files.check(target, header)?;
            let Footprint { header_bytes, copied_bytes, .. } = footprint;
            sieved_record_bytes = footprint.sieved_record_bytes;
            beside_bytes += (header_bytes + copied_bytes) as u64;
            copied += copied_bytes;
            memory_bytes += writer_memory(header) as u64;
            if target.mode != Mode::Amend || copied_bytes > 0 {
                replaced_bytes += std::fs::metadata(&target.path).map_or(0, |old| old.len());
            }
        }
        let mut step = self.jobs(&output.jobs, Some(header), sieved_record_bytes);
        step.write_bytes += beside_bytes;
        step.work.add(Effort::ReadBytes, copied);
        step.output = Some(OutputCounts {
            hdf5: header.format.is_hdf5() && !is_zarr_name(&output.target.path),
            variables: header.variables.len(),
            memory_bytes,
            replaced_bytes,
        });
        Ok(step)
    }

    fn jobs(
        &mut self,
        jobs: &[Box<dyn Job>],
        header: Option<&Header>,
        sieved_record_bytes: Option<usize>,
    ) -> StepCounts {
        let mut step = StepCounts::default();
        // Each record of a classic variable is a write of its own, if other variables lie between.
        let are_interleaved = header.is_some_and(|header| {
            let is_record = |it: &&Variable| {
                it.dims.first().is_some_and(|&dim| header.dimensions[dim].unlimited)
            };
            let is_classic = !header.format.is_hdf5() && sieved_record_bytes.is_none();
            is_classic && header.variables.iter().filter(is_record).count() > 1
        });
        for job in jobs {
            let (mut work, first) = price(job.as_ref());
            add_disk_reads(job.as_ref(), &mut step.disk);
            let (mut elements, mut write_bytes) = (0, 0);
            for destination in job.destinations() {
                match (destination, header) {
                    (Destination::Variable(var), Some(header)) => {
                        let variable = &header.variables[var];
                        let whole: usize = header.shape(var).iter().product();
                        let written = job.elements().unwrap_or(whole).min(whole);
                        let filters = if header.format.is_hdf5() {
                            &variable.storage.filters[..]
                        } else {
                            &[]
                        };
                        elements += written;
                        let mut bytes = written * variable.ty.nominal_size();
                        let outermost = variable.dims.first().map(|&dim| &header.dimensions[dim]);
                        if let Some(record_bytes) = sieved_record_bytes
                            && let Some(records) = outermost.filter(|dim| dim.unlimited)
                            && let count @ 2.. = written / (whole / records.len.max(1)).max(1)
                        {
                            bytes = count * record_bytes;
                            work.add(Effort::ReadBytes, bytes);
                            work.add(Effort::GatherElements, count);
                        }
                        if let Some(records) = outermost.filter(|dim| dim.unlimited)
                            && are_interleaved
                        {
                            let calls =
                                records.len.saturating_sub(work.count(Effort::WriteCalls) as usize);
                            work.add(Effort::WriteCalls, calls * written / whole.max(1));
                        }
                        let chunk = variable.storage.chunks.iter().flatten().product::<usize>();
                        let slowness = compression_slowness(chunk, variable.ty.nominal_size());
                        write_bytes += store(bytes, filters, slowness, &mut work, &mut step);
                    }
                    (Destination::Scratch(scratch), _) => {
                        elements += scratch.elements();
                        match scratch.spills() {
                            true => work.add(Effort::SpillBytes, scratch.bytes()),
                            false => step.scratch_bytes += scratch.bytes() as u64,
                        }
                    }
                    (Destination::Variable(_), None) => {}
                }
            }
            self.add_variable(job.as_ref(), job.elements().unwrap_or(elements), &work, write_bytes);
            step.write_bytes += write_bytes;
            step.work.then(&work, 1);
            step.tasks += job.tiles() * job.parts();
            step.first_tasks.push(first);
        }
        step
    }

    fn add_variable(&mut self, job: &dyn Job, elements: usize, work: &Work, write_bytes: u64) {
        let place = *self.places.entry(job.label().to_owned()).or_insert_with(|| {
            self.variables
                .push(VariableCounts { name: job.label().to_owned(), ..Default::default() });
            self.variables.len() - 1
        });
        let variable = &mut self.variables[place];
        variable.elements = variable.elements.max(elements as u64);
        variable.flops += work.flops;
        variable.int_ops += integer_operations(work);
        variable.read_bytes += work.count(Effort::ReadBytes);
        variable.write_bytes += write_bytes;
        if let Some(published) = self.model.count(job) {
            variable.published = published.operations;
            (variable.wru, variable.mrv) = (published.wru, published.mrv);
        }
    }
}

/// The work of all of a job's tasks, and of its first.
fn price(job: &dyn Job) -> (Work, Work) {
    let tasks = job.tiles() * job.parts();
    let stride = tasks.div_ceil(MAX_PRICED_TASKS).max(1);
    let (mut total, mut first, mut random) = (Work::default(), None, fastrand::Rng::with_seed(0));
    for start in (0..tasks).step_by(stride) {
        // A fixed stride could always hit the same kind of tile, so pick at random within each run.
        let run = stride.min(tasks - start);
        let ((tile, part), mut work) = (job.task(start + random.usize(..run)), Work::default());
        job.cost(tile, part, &mut work);
        total.then(&work, run as u64);
        first.get_or_insert(work);
    }
    (total, first.unwrap_or_default())
}

/// Takes all of a job's tasks to read the disk as its first few do.
fn add_disk_reads(job: &dyn Job, reads: &mut DiskReads) {
    const SAMPLE_BYTES: usize = 16 << 20;
    const MAX_TASKS: usize = 64;
    let ask = |task| {
        let (tile, part) = job.task(task);
        job.cost(tile, part, &mut Work::default());
    };
    let (tasks, is_seam) = (job.tiles() * job.parts(), |task| task % job.abreast() == 0);
    let (sample, count) = Preload::list(0..tasks.min(MAX_TASKS), SAMPLE_BYTES, ask, is_seam);
    sample.count(tasks as f64 / count.max(1) as f64, reads);
}

/// The time to compress a byte of a chunk of so many `elements`, over that for a large one of floats.
fn compression_slowness(elements: usize, width: usize) -> f64 {
    /// A chunk's codes take as long to make as this many bytes to compress.
    const CODE_BYTES: f64 = 22e3;
    let codes = (CODE_BYTES / (elements * width).max(1) as f64).min(3.0);
    // Most of the time goes on the high bytes, which are a greater share of a narrow type.
    codes + if width <= 2 { 1.5 } else { 1.0 }
}

/// Counts the filtering of `bytes` on their way out, and returns the bytes that will be stored.
fn store(
    bytes: usize,
    filters: &[Filter],
    slowness: f64,
    work: &mut Work,
    step: &mut StepCounts,
) -> u64 {
    let encoded = (bytes as u64).saturating_sub(work.count(Effort::PassedBytes));
    let inflated: u64 = [Effort::InflateBytes, Effort::UnzstdBytes, Effort::PassedBytes]
        .iter()
        .map(|&effort| work.count(effort))
        .sum();
    let mut ratio = 1.0;
    for filter in filters {
        if !filter.compresses() {
            work.add(Effort::ShuffleBytes, encoded as usize);
            continue;
        }
        // Results compress about as well as their inputs did.
        ratio = if inflated > 0 {
            (work.count(Effort::ReadBytes) as f64 / inflated as f64).min(1.0)
        } else {
            USUAL_COMPRESSION
        };
        let encoded = (encoded as f64 * slowness) as u64;
        match step.compressed.iter_mut().find(|(known, _)| known == filter) {
            Some((_, total)) => *total += encoded,
            None => step.compressed.push((filter.clone(), encoded)),
        }
    }
    (bytes as f64 * ratio) as u64
}

/// Loads, stores, byte swaps, tests and index arithmetic, counted for each element as the published
/// model does, although one vector instruction does many.
fn integer_operations(work: &Work) -> u64 {
    let each = |effort| match effort {
        Effort::PassBytes | Effort::ShuffleBytes => 0.5,
        Effort::ReduceElements
        | Effort::DivideElements
        | Effort::MomentElements
        | Effort::PairElements
        | Effort::WindowElements
        | Effort::OrderedElements
        | Effort::SparseProducts
        | Effort::ConvertElements
        | Effort::GatherElements => 4.0,
        Effort::InflateBytes | Effort::UnzstdBytes => 4.0,
        Effort::IndexSteps => 20.0,
        _ => 0.0,
    };
    Effort::ALL.iter().map(|&effort| work.count(effort) as f64 * each(effort)).sum::<f64>() as u64
}
