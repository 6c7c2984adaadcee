//! From counts and a profile to seconds and memory.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::residency::{cached_fraction, total_bytes};
use super::{Counts, Operations, Profile, StepCounts, Usage, VariableCounts};
use crate::dataset::{Effort, MAX_POOLED_BYTES, Work};
use crate::io::{DiskReads, Files, MAX_CHUNK_CACHE_BYTES, Traffic, time_decoding};
use crate::plan::{Plan, threads_for};

/// Not measured: starting MPI, and a byte between ranks on a 10 Gb/s network.
const LAUNCH_SECONDS: f64 = 0.3;
const NETWORK_BYTE_SECONDS: f64 = 1e-9;
/// Nor are these: a request to a server with its share of those in flight, and a byte at 1 Gb/s.
const REQUEST_SECONDS: f64 = 0.05 / 32.0;
const FETCH_BYTE_SECONDS: f64 = 8e-9;
const MPI_MEMORY_BYTES: u64 = 16 << 20;
/// The program before it opens a file, and what running a plan adds.
const PROGRAM_MEMORY_BYTES: u64 = 6 << 20;
const RUNNING_MEMORY_BYTES: u64 = 1 << 20;
const MAX_CACHED_BYTES: u64 = MAX_CHUNK_CACHE_BYTES as u64;
/// Starting libnetcdf and HDF5 takes as long as starting this many processes.
const HDF5_STARTS: f64 = 2.0;
/// A byte that is read ahead in a long stretch or a short one, beside one that a single thread reads.
const STREAMED_SHARE: f64 = 0.8;
const HINTED_SHARE: f64 = 1.2;
/// How many short reads a disk works on side by side.
const HINTS_AT_ONCE: f64 = 5.0;
/// The kernel lets about this share of memory wait to be written, then holds writers to the disk's pace.
const DIRTY_SHARE: f64 = 0.15;

/// How the plan will be run.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// On each rank.
    pub threads: usize,
    pub ranks: usize,
    pub memory: usize,
    /// Whether the cores are this machine's, or as many as the job asks for.
    pub here: bool,
    /// What making the plan has just taken, which the real run will take again.
    pub planning: Option<Usage>,
}

impl Setting {
    pub fn new(threads: usize) -> Self {
        Self { threads, ranks: 1, memory: usize::MAX, here: true, planning: None }
    }
}

/// Elapsed seconds by cause. Work that overlaps is shared out, so the terms add up to the total.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Terms {
    pub start: f64,
    pub open: f64,
    pub read: f64,
    pub inflate: f64,
    pub compute: f64,
    pub deflate: f64,
    pub write: f64,
    pub disk: f64,
    pub network: f64,
    /// Waiting for servers.
    pub fetch: f64,
}

impl Terms {
    pub fn named(&self) -> [(&'static str, f64); 10] {
        [
            ("start", self.start),
            ("open", self.open),
            ("read", self.read),
            ("inflate", self.inflate),
            ("compute", self.compute),
            ("deflate", self.deflate),
            ("write", self.write),
            ("disk", self.disk),
            ("network", self.network),
            ("fetch", self.fetch),
        ]
    }

    fn total(&self) -> f64 {
        self.named().iter().map(|(_, seconds)| seconds).sum()
    }
}

/// Limits to ask a batch scheduler for.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Batch {
    pub minutes: u64,
    pub memory_per_rank_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    pub seconds: f64,
    /// The least and the most seconds of nine runs in ten.
    pub seconds_range: [f64; 2],
    /// If none of the input were in the page cache.
    pub cold_seconds: f64,
    /// The work of all threads together.
    pub cpu_seconds: f64,
    /// The part of `seconds` that starting a process takes.
    pub startup_seconds: f64,
    pub terms: Terms,
    /// On one rank.
    pub peak_memory_bytes: u64,
    /// The part of the peak that running the plan adds.
    pub working_memory_bytes: u64,
    pub read_bytes: u64,
    pub write_bytes: u64,
    /// What will be asked of servers, planning included.
    pub fetch_requests: u64,
    pub fetch_bytes: u64,
    /// The part of those that running the plan asks for.
    #[serde(skip)]
    pub running_traffic: Traffic,
    pub flops: u64,
    pub int_ops: u64,
    /// The sum over the variables that the published model covers.
    pub published: Option<Operations>,
    pub threads: usize,
    pub ranks: usize,
    pub cached_fraction: f64,
    /// When the profile was measured; `None` where built-in speeds served.
    pub calibrated: Option<String>,
    pub batch: Option<Batch>,
    /// Work that depends on the data, and is left out.
    pub uncounted: Vec<String>,
    pub variables: Vec<VariableCounts>,
}

/// `files` is what the plan's inputs were opened with.
pub fn predict(
    plan: &Plan,
    files: &Files,
    profile: &Profile,
    setting: &Setting,
) -> Result<Prediction> {
    let asked = Traffic::so_far();
    let opened = files.opened();
    let paths = Vec::from_iter(BTreeSet::from_iter(opened.iter().map(|file| file.path.as_path())));
    let cached_fraction = cached_fraction(&paths);
    // Only a command's own report is worth the time that trying its chunks takes.
    let count = || Counts::of(plan, files);
    let (counts, decoding) =
        if setting.planning.is_some() { time_decoding(count) } else { (count(), Vec::new()) };
    let (counts, mut profile) = (counts?, profile.clone());
    profile.efforts.extend(decoding);
    let profile = &profile;
    let opening = opened.iter().map(|file| {
        per_file(if file.hdf5 { profile.open_hdf5 } else { profile.open_classic }, file.variables)
    });
    let mut clock = Clock {
        profile,
        setting,
        terms: Terms::default(),
        cpu: 0.0,
        cold_wait: 0.0,
        uncached: 1.0 - cached_fraction,
        unread_bytes: total_bytes(&paths) as f64,
    };
    clock.terms.start = profile.start * 1e-9 + if setting.ranks > 1 { LAUNCH_SECONDS } else { 0.0 };
    clock.terms.open = setting
        .planning
        .map_or(opening.sum(), |planning| planning.seconds.min(planning.cpu_seconds));
    clock.cpu = clock.terms.open;
    let waited = setting.planning.map_or(0.0, |it| (it.seconds - it.cpu_seconds).max(0.0));
    clock.cold_wait = waited.max(opened.len() as f64 * profile.disk_read_call * 1e-9);
    clock.terms.disk = clock.cold_wait * clock.uncached;

    let (mut resident, mut working_memory_bytes, mut work) = (0, 0, Work::default());
    for step in &counts.steps {
        let threads = if step.serial {
            1
        } else {
            threads_for(
                &step.work,
                step.tasks.div_ceil(setting.ranks),
                setting.threads,
                setting.memory,
            )
        };
        clock.add(step, threads);
        resident += step.scratch_bytes + step.work.count(Effort::KeptBytes);
        working_memory_bytes = working_memory_bytes.max(resident + step_memory(step, threads));
        work.then(&step.work, 1);
    }
    let has_hdf5 = counts.steps.iter().any(|step| step.output.as_ref().is_some_and(|it| it.hdf5));
    clock.terms.write += f64::from(has_hdf5) * HDF5_STARTS * profile.start * 1e-9;
    clock.terms.compute += working_memory_bytes as f64 * profile.fresh_byte * 1e-9;
    let planned =
        setting.planning.map_or(PROGRAM_MEMORY_BYTES, |planning| planning.peak_memory_bytes);
    let joining = if setting.ranks > 1 && !setting.here { MPI_MEMORY_BYTES } else { 0 };
    let peak_memory_bytes = planned + joining + RUNNING_MEMORY_BYTES + working_memory_bytes;
    let Traffic { requests, bytes } = counts.traffic;
    if asked.requests > 0 {
        // Planning waits for the servers again. Later, requests overlap the work.
        let fetching = (requests as f64 * REQUEST_SECONDS).max(bytes as f64 * FETCH_BYTE_SECONDS);
        clock.terms.disk = 0.0;
        clock.cold_wait = 0.0;
        clock.terms.fetch = waited + (fetching - clock.terms.total()).max(0.0);
    }
    let seconds = clock.terms.total();
    let cold_seconds = seconds - clock.terms.disk.min(clock.cold_wait) + clock.cold_wait;
    let header_bytes = opened.iter().map(|file| file.header_bytes as u64).sum();
    let planning_bytes = setting.planning.map_or(header_bytes, |planning| planning.read_bytes);
    let published = counts.variables.iter().filter_map(|variable| variable.published);
    Ok(Prediction {
        seconds,
        seconds_range: likely_range(&clock.terms, profile.measured.is_some() && setting.here),
        cold_seconds,
        cpu_seconds: clock.cpu,
        startup_seconds: clock.terms.start,
        terms: clock.terms,
        peak_memory_bytes,
        working_memory_bytes,
        read_bytes: work.count(Effort::ReadBytes) + planning_bytes * setting.ranks as u64,
        write_bytes: counts.steps.iter().map(|step| step.write_bytes).sum(),
        fetch_requests: asked.requests * setting.ranks as u64 + requests,
        fetch_bytes: asked.bytes * setting.ranks as u64 + bytes,
        running_traffic: counts.traffic,
        flops: work.flops,
        int_ops: counts.variables.iter().map(|variable| variable.int_ops).sum(),
        published: published
            .reduce(|a, b| Operations { flops: a.flops + b.flops, int_ops: a.int_ops + b.int_ops }),
        threads: setting.threads,
        ranks: setting.ranks,
        cached_fraction,
        calibrated: profile.measured.clone(),
        batch: (!setting.here).then(|| Batch {
            minutes: (3.0 * cold_seconds / 60.0).ceil() as u64 + 1,
            memory_per_rank_bytes: (2 * peak_memory_bytes).next_multiple_of(128 << 20),
        }),
        uncounted: counts.uncounted,
        variables: counts.variables,
    })
}

/// Each term is doubtful by a factor of its own, and more so where the speeds are not this machine's.
fn likely_range(terms: &Terms, is_calibrated: bool) -> [f64; 2] {
    /// A short run is at the mercy of whatever else the machine does.
    const JITTER_SECONDS: f64 = 0.005;
    let doubt = |(name, seconds): (&str, f64)| {
        let factor: f64 = match name {
            "fetch" | "network" => 4.0,
            "disk" => 2.0,
            "deflate" | "write" => 1.6,
            _ => 1.42,
        };
        factor.ln() * seconds
    };
    let total = terms.total();
    let own = terms.named().into_iter().map(doubt).sum::<f64>() / total.max(f64::MIN_POSITIVE);
    let factor = own.hypot(if is_calibrated { 0.0 } else { 2_f64.ln() }).exp();
    [total / factor, total * factor + JITTER_SECONDS]
}

fn per_file([file, variable]: [f64; 2], variables: usize) -> f64 {
    (file + variable * variables as f64) * 1e-9
}

fn step_memory(step: &StepCounts, threads: usize) -> u64 {
    let (memory, cached, threads) = (step.work.memory, step.work.cached, threads as u64);
    // Spent buffers of the wrong size for the next use stay in each thread's pool.
    let pooled = (memory / 4).min(MAX_POOLED_BYTES as u64);
    let cached = if cached <= MAX_CACHED_BYTES {
        (cached * (1 + 2 * threads)).min(MAX_CACHED_BYTES)
    } else {
        0
    };
    step.output.as_ref().map_or(0, |output| output.memory_bytes)
        + threads * (memory + pooled)
        + cached
}

struct Clock<'a> {
    profile: &'a Profile,
    setting: &'a Setting,
    terms: Terms,
    cpu: f64,
    /// What `terms.disk` would be with nothing cached.
    cold_wait: f64,
    uncached: f64,
    /// What earlier steps have left of the inputs, since no byte comes from the disk twice.
    unread_bytes: f64,
}

impl Clock<'_> {
    fn add(&mut self, step: &StepCounts, threads: usize) {
        let (profile, work) = (self.profile, &step.work);
        let ranks = if step.serial { 1 } else { self.setting.ranks.min(step.tasks).max(1) };
        // Ranks on other machines each have caches and memory of their own; here they share them.
        let (machines, cores) = if self.setting.here {
            (1, (threads * ranks).min(profile.cores))
        } else {
            (ranks, threads)
        };
        let speed = |gain: f64| machines as f64 * (1.0 + (cores.max(1) - 1) as f64 * gain);

        const READS: [Effort; 2] = [Effort::ReadBytes, Effort::ReadCalls];
        const INFLATES: [Effort; 4] = [
            Effort::InflateBytes,
            Effort::UnzstdBytes,
            Effort::ShuffleBytes,
            Effort::DecodedChunks,
        ];
        const SERIAL: [Effort; 4] =
            [Effort::WriteCalls, Effort::StoredChunks, Effort::SpillBytes, Effort::LibraryElements];
        const AWAITED: [Effort; 1] = [Effort::AwaitedBytes];
        let others = Effort::ALL
            .into_iter()
            .filter(|effort| ![&READS[..], &INFLATES, &SERIAL, &AWAITED].concat().contains(effort));
        let deflate: f64 = step
            .compressed
            .iter()
            .map(|(filter, bytes)| profile.compress_byte(filter) * *bytes as f64 * 1e-9)
            .sum();
        let hdf5 = step.output.as_ref().is_some_and(|output| output.hdf5);
        let bytes = step.write_bytes as f64 * 1e-9;
        let write = profile.seconds(work, SERIAL)
            + bytes * if hdf5 { profile.hdf5_write_byte } else { profile.write_byte };
        let busy = [
            profile.seconds(work, READS),
            profile.seconds(work, INFLATES),
            profile.seconds(work, others),
            deflate,
            write,
        ];
        self.cpu += busy.iter().sum::<f64>();

        let gains = [
            profile.read_thread_gain,
            profile.thread_gain,
            profile.thread_gain,
            profile.thread_gain,
            profile.thread_gain,
        ];
        let spread: [f64; 5] = std::array::from_fn(|term| busy[term] / speed(gains[term]));
        let parallel: f64 = spread.iter().sum();
        // Writes to one file take turns, and a task is not divided.
        let turns = match (hdf5, cores) {
            (true, _) | (_, 1) => write / if hdf5 { 1.0 } else { machines as f64 },
            _ => {
                let each = profile.shared_write_byte;
                (profile.seconds(work, SERIAL) + bytes * each) / machines as f64
            }
        };
        let longest = step
            .first_tasks
            .iter()
            .map(|task| profile.seconds(task, Effort::ALL))
            .fold(0.0, f64::max);
        let elapsed = parallel.max(turns).max(longest);
        let terms = &mut self.terms;
        for (term, seconds) in [
            &mut terms.read,
            &mut terms.inflate,
            &mut terms.compute,
            &mut terms.deflate,
            &mut terms.write,
        ]
        .into_iter()
        .zip(spread)
        {
            *term += seconds;
        }
        *(if turns > longest { &mut terms.write } else { &mut terms.compute }) +=
            elapsed - parallel;

        terms.inflate += profile.seconds(work, AWAITED);
        if let Some(output) = &step.output {
            terms.write += per_file(
                if hdf5 { profile.create_hdf5 } else { profile.create_classic },
                output.variables,
            );
            terms.write += output.replaced_bytes as f64 * profile.remove_byte * 1e-9;
        }
        if ranks > 1 {
            terms.network += NETWORK_BYTE_SECONDS
                * (step.scratch_bytes + if hdf5 { step.write_bytes } else { 0 }) as f64;
        }
        let ram = rustix::system::sysinfo();
        let unbuffered = (step.write_bytes as f64
            - DIRTY_SHARE * ram.totalram as f64 * machines as f64)
            .max(0.0);
        terms.write += unbuffered * (profile.disk_write_byte - profile.write_byte).max(0.0) * 1e-9;
        // The disk works while the threads do, and more ranks are not assumed to make it faster.
        let DiskReads { streamed_bytes, hinted_bytes, hints } = step.disk;
        let fits = self.unread_bytes < ram.totalram as f64 / 2.0;
        let listed = streamed_bytes + hinted_bytes;
        // The chunks of Zarr are files of their own, which are not listed.
        let unlisted = (work.count(Effort::ReadBytes) as f64 - listed).max(0.0);
        let new =
            if fits { (self.unread_bytes / (listed + unlisted).max(1.0)).min(1.0) } else { 1.0 };
        self.unread_bytes -= if fits { new * (listed + unlisted) } else { 0.0 };
        let bytes = streamed_bytes * STREAMED_SHARE + hinted_bytes * HINTED_SHARE + unlisted;
        let disk = new
            * (bytes * profile.disk_read_byte + hints * profile.disk_read_call / HINTS_AT_ONCE)
            * 1e-9;
        let wait = |share: f64| (share * disk).hypot(elapsed) - elapsed;
        terms.disk += wait(self.uncached);
        self.cold_wait += wait(1.0);
    }
}
