//! Measures a machine for the cost model.
//!
//! Each probe is a small plan on generated data that brings in one speed not yet known. It runs on
//! the real engine, and that speed is set so that the model predicts the time that it took.

mod disk;
mod probes;

use std::collections::HashMap;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use self::probes::Probes;
use crate::cost::{Profile, PublishedAlgorithm, Setting, predict};
use crate::dataset::{Effort, FileFormat, Filter};
use crate::io::{Files, InterruptGuard};
use crate::kernel::Statistic;
use crate::plan::Plan;
use crate::{Limits, Runtime};

/// A probe repeats up to this often, while it has taken less than its share of the time.
const MAX_REPEATS: usize = 3;
const PROBE_TIME: Duration = Duration::from_millis(120);
/// All probes go round again while there is time, so that a busy second spoils none of them.
const MAX_ROUNDS: usize = 3;
const ROUNDS_TIME: Duration = Duration::from_secs(12);
/// At least this share of a write is under the file's lock. A probe that is bound by its reads cannot tell.
const MIN_WRITE_TURN: f64 = 0.9;

/// `directory` is on the disk to measure.
pub fn calibrate(directory: &Path) -> Result<Profile> {
    let room = tempfile::Builder::new().prefix(".nccost").tempdir_in(directory);
    let room = room.with_context(|| format!("cannot write in {}", directory.display()))?;
    InterruptGuard::new().track(room.path());
    let (begun, probes) = (Instant::now(), Probes::new(room.path())?);
    let mut fitter = Fitter {
        profile: Profile::default(),
        probes,
        runtimes: HashMap::new(),
        best: Vec::new(),
        timed: 0,
    };
    for _ in 0..MAX_ROUNDS {
        let round = Instant::now();
        fitter.round()?;
        if begun.elapsed() + round.elapsed() > ROUNDS_TIME {
            break;
        }
    }
    let Fitter { mut profile, probes, .. } = fitter;
    disk::measure(probes.input_path(), &mut profile)?;
    let program = std::env::current_exe()?;
    profile.start =
        least(|| Ok(Command::new(&program).arg("--version").output().map(drop)?))? * 1e9;
    let (today, host) = (chrono::Local::now().date_naive(), rustix::system::uname());
    let place = std::path::absolute(directory)?;
    profile.measured = Some(format!(
        "on {today} on {}, in {}",
        host.nodename().to_string_lossy(),
        place.display()
    ));
    Ok(profile)
}

/// The least seconds that `work` takes.
fn least(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    least_of(|| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    })
}

fn least_of(mut time: impl FnMut() -> Result<Duration>) -> Result<f64> {
    let (begun, mut best) = (Instant::now(), time()?);
    for _ in (1..MAX_REPEATS).take_while(|_| begun.elapsed() < PROBE_TIME) {
        best = best.min(time()?);
    }
    Ok(best.as_secs_f64())
}

struct Fitter {
    profile: Profile,
    probes: Probes,
    /// One for each number of threads, so that no probe pays for starting them.
    runtimes: HashMap<usize, Runtime>,
    /// The least seconds of each measurement in any round, and how many this round has made.
    best: Vec<f64>,
    timed: usize,
}

impl Fitter {
    fn round(&mut self) -> Result<()> {
        self.timed = 0;
        self.memory()?;
        self.files()?;
        self.kernels()?;
        self.writing()?;
        self.codecs()
    }

    fn runtime(&mut self, threads: usize) -> Runtime {
        let limits = Limits { threads: Some(threads), ..Limits::default() };
        self.runtimes.entry(threads).or_insert_with(|| Runtime::new(limits)).clone()
    }

    /// The least of `seconds` and of the same measurement in earlier rounds.
    fn best(&mut self, seconds: f64) -> f64 {
        self.timed += 1;
        self.best.resize(self.best.len().max(self.timed), seconds);
        let best = &mut self.best[self.timed - 1];
        *best = best.min(seconds);
        *best
    }

    fn memory(&mut self) -> Result<()> {
        /// More than the allocator would keep for the next time.
        const BYTES: usize = 40 << 20;
        let seconds = least(|| {
            black_box(vec![1_u8; BYTES]);
            Ok(())
        })?;
        self.profile.fresh_byte = self.best(seconds) * 1e9 / BYTES as f64;
        Ok(())
    }

    fn files(&mut self) -> Result<()> {
        for format in [FileFormat::Offset64, FileFormat::Netcdf4] {
            let mut seconds = [[0.0; 2]; 2];
            const VARIABLES: [usize; 2] = [2, 66];
            for (size, variables) in VARIABLES.into_iter().enumerate() {
                seconds[0][size] =
                    self.time(1, &|probes| probes.small_variables(format, variables))?;
                let files = Files::default();
                let opening = least(|| files.open(self.probes.output_path()).map(drop))?;
                seconds[1][size] = self.best(opening);
            }
            let [create, open] = seconds.map(|[few, many]| {
                let each = ((many - few) / (VARIABLES[1] - VARIABLES[0]) as f64).max(0.0);
                [(few - each * VARIABLES[0] as f64).max(0.0) * 1e9, each * 1e9]
            });
            match format.is_hdf5() {
                true => (self.profile.create_hdf5, self.profile.open_hdf5) = (create, open),
                false => (self.profile.create_classic, self.profile.open_classic) = (create, open),
            }
        }
        Ok(())
    }

    fn kernels(&mut self) -> Result<()> {
        let cores = self.profile.cores;
        self.fit_effort(Effort::ReadCalls, &Probes::scattered_reads)?;
        self.fit_effort(Effort::ReadBytes, &Probes::plain_read)?;
        self.fit_effort(Effort::PassBytes, &Probes::difference)?;
        self.fit_effort(Effort::ConvertElements, &Probes::conversion)?;
        self.fit_effort(Effort::GatherElements, &Probes::transposition)?;
        self.fit_effort(Effort::ReduceElements, &|probes| {
            probes.reductions(Statistic::Mean, None, 1)
        })?;
        self.fit_effort(Effort::MomentElements, &|probes| {
            probes.reductions(Statistic::Variance, None, 2)
        })?;
        let plain = Some(PublishedAlgorithm { wru: false, mrv: false });
        self.fit_effort(Effort::IndexSteps, &|probes| {
            probes.reductions(Statistic::Mean, plain, 32)
        })?;
        if cores > 1 {
            self.fit(cores, &Probes::plain_read, |profile, gain| {
                profile.read_thread_gain = gain.min(1.0)
            })?;
        }
        Ok(())
    }

    fn writing(&mut self) -> Result<()> {
        let cores = self.profile.cores;
        let copy = |format| move |probes: &Probes| probes.copy(format, &[], 1);
        // In a virtual machine the first write also pays for memory that was never touched.
        self.runtime(cores).execute_once(copy(FileFormat::Offset64)(&self.probes)?)?;
        self.fit(1, &copy(FileFormat::Offset64), |profile, time| profile.write_byte = time)?;
        self.profile.shared_write_byte = self.profile.write_byte;
        if cores > 1 {
            self.fit(cores, &copy(FileFormat::Offset64), |profile, time| {
                profile.shared_write_byte = time.max(profile.write_byte * MIN_WRITE_TURN)
            })?;
        }
        let (bytes, start) = (self.probes.output_path().metadata()?.len(), Instant::now());
        self.probes.clear()?;
        self.profile.remove_byte = self.best(start.elapsed().as_secs_f64()) * 1e9 / bytes as f64;
        self.fit_effort(Effort::WriteCalls, &Probes::short_records)?;
        self.fit(1, &copy(FileFormat::Netcdf4), |profile, time| profile.hdf5_write_byte = time)
    }

    fn codecs(&mut self) -> Result<()> {
        let copy = |filters: Vec<Filter>, fraction| {
            move |probes: &Probes| probes.copy(FileFormat::Netcdf4, &filters, fraction)
        };
        self.time(1, &copy(vec![Filter::Shuffle], 2))?;
        self.fit_reading(Effort::ShuffleBytes)?;
        for (level, fraction) in [(9, 64), (6, 32), (1, 8)] {
            let probe = copy(vec![Filter::Shuffle, Filter::Deflate(level as u8)], fraction);
            self.fit(1, &probe, |profile, time| profile.deflate_byte.extend([(level, time)]))?;
        }
        self.fit_reading(Effort::InflateBytes)?;
        self.fit_effort(Effort::StoredChunks, &|probes| probes.small_chunks(&[]))?;
        let chunks = self.probes.small_chunks(&[Filter::Shuffle, Filter::Deflate(1)])?;
        self.runtime(self.profile.cores).execute_once(chunks)?;
        self.fit_reading(Effort::DecodedChunks)?;
        let cores = self.profile.cores;
        if cores > 1 {
            let probe = copy(vec![Filter::Shuffle, Filter::Deflate(1)], 4);
            self.fit(cores, &probe, |profile, gain| profile.thread_gain = gain.min(1.0))?;
        }
        for (level, fraction) in [(9, 32), (3, 8), (1, 8)] {
            let probe = copy(vec![Filter::Shuffle, Filter::Zstd(level)], fraction);
            self.fit(1, &probe, |profile, time| profile.zstd_byte.extend([(level, time)]))?;
        }
        self.fit_reading(Effort::UnzstdBytes)
    }

    /// Fits an effort to reading back the last output.
    fn fit_reading(&mut self, effort: Effort) -> Result<()> {
        self.probes.keep_output()?;
        self.fit_effort(effort, &Probes::read_back)
    }

    fn fit_effort(
        &mut self,
        effort: Effort,
        probe: &dyn Fn(&Probes) -> Result<Plan>,
    ) -> Result<()> {
        self.fit(1, probe, |profile, time| profile.efforts.extend([(effort, time)]))
    }

    /// Sets one figure, on which the prediction depends steadily, so that it matches the probe's time.
    fn fit(
        &mut self,
        threads: usize,
        probe: &dyn Fn(&Probes) -> Result<Plan>,
        set: impl Fn(&mut Profile, f64),
    ) -> Result<()> {
        let (measured, plan) = (self.time(threads, probe)?, probe(&self.probes)?);
        let mut excess = |figure: f64| {
            set(&mut self.profile, figure);
            let prediction = predict(
                &plan,
                &Files::default(),
                // A probe runs again and again in one process.
                &Profile { remove_byte: 0.0, fresh_byte: 0.0, start: 0.0, ..self.profile.clone() },
                &Setting::new(threads),
            )?;
            anyhow::Ok(prediction.seconds - prediction.startup_seconds - measured)
        };
        let (mut low, mut high) = (1e-3, 1e6);
        let rises = excess(high)? >= excess(low)?;
        while high / low > 1.005 {
            let middle = f64::sqrt(low * high);
            *(if (excess(middle)? > 0.0) == rises { &mut high } else { &mut low }) = middle;
        }
        Ok(())
    }

    fn time(&mut self, threads: usize, probe: &dyn Fn(&Probes) -> Result<Plan>) -> Result<f64> {
        let runtime = self.runtime(threads);
        let seconds = least_of(|| {
            self.probes.clear()?;
            let (plan, start) = (probe(&self.probes)?, Instant::now());
            runtime.execute_once(plan).map(|()| start.elapsed())
        })?;
        Ok(self.best(seconds))
    }
}
