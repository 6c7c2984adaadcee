//! The flags that every operator has for how it runs and reads.

use std::num::NonZeroUsize;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use crate::cli::{Args, Flag, Section};
use crate::io::{ZarrVersion, ZarrZero};

const MAX_THREADS: usize = 4096;

pub const THREADS: Flag = Flag::nco(
    "-t --threads --thr_nbr --omp_num_threads",
    "The number of threads; 0 is the default, one for each core",
)
.value("N");
pub const MEMORY: Flag =
    Flag::ours("--memory", "The memory to stay within, such as 500M or 2G").value("SIZE");
pub const DRY_RUN: Flag = Flag::ours(
    "--dry-run",
    "Predict the time, memory and counts, and write nothing; `=json` for programs",
)
.optional_value("json");
pub const RANKS: Flag =
    Flag::ours("--ranks", "With --dry-run, predict for this many MPI ranks").value("N");
pub const COST: Flag =
    Flag::ours("--cost --ddra", "Print the prediction before running and the measurement after");
pub const COLLECTIVE: Flag =
    Flag::ours("--collective", "Under an MPI launcher, whether the ranks share this one command")
        .value("on|off");
pub const ZARR_ZERO: Flag = Flag::ours(
    "--zarr-zero",
    "What zeros are in a Zarr 2 array whose fill_value is 0, if no attribute says",
)
.value("missing|data");
pub const ZARR_FORMAT: Flag =
    Flag::ours("--zarr-format", "The version of an output that ends in .zarr; 3 by default")
        .value("2|3");

pub const THREADED: Section = Section { heading: "Running", flags: &[THREADS] };
pub const RUNNING: Section = Section {
    heading: "Running",
    flags: &[MEMORY, DRY_RUN, RANKS, COST, COLLECTIVE, ZARR_ZERO, ZARR_FORMAT],
};

/// How to run an operator. None of it changes the result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunOptions {
    pub threads: Option<usize>,
    /// In bytes.
    pub memory: Option<usize>,
    pub dry_run: Option<DryRun>,
    pub ranks: Option<usize>,
    pub cost: bool,
    pub collective: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DryRun {
    Table,
    Json,
}

/// Reads whichever of these flags the command declares.
pub fn options(args: &Args) -> Result<RunOptions> {
    let threads = args.parsed(&THREADS)?.filter(|&threads: &usize| threads > 0);
    ensure!(threads <= Some(MAX_THREADS), "-t: at most {MAX_THREADS} threads");
    let options = RunOptions {
        threads,
        memory: args.parsed(&MEMORY)?.map(|ByteSize(bytes)| bytes),
        dry_run: args.choice(
            &DRY_RUN,
            &[("", DryRun::Table), ("table", DryRun::Table), ("json", DryRun::Json)],
        )?,
        ranks: args.parsed(&RANKS)?.map(NonZeroUsize::get),
        cost: args.has(&COST),
        collective: args.choice(&COLLECTIVE, &[("on", true), ("off", false)])?,
    };
    ensure!(
        options.ranks.is_none() || options.dry_run.is_some(),
        "--ranks only predicts, with --dry-run; to run on several ranks use mpirun"
    );
    Ok(options)
}

pub fn zarr_zero(args: &Args) -> Result<Option<ZarrZero>> {
    args.choice(&ZARR_ZERO, &[("missing", ZarrZero::Missing), ("data", ZarrZero::Data)])
}

pub fn zarr_version(args: &Args) -> Result<Option<ZarrVersion>> {
    args.choice(&ZARR_FORMAT, &[("2", ZarrVersion::Two), ("3", ZarrVersion::Three)])
}

/// A size in bytes, or with K, M, G or T for powers of 1024.
pub struct ByteSize(pub usize);

impl FromStr for ByteSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = unit.to_uppercase();
        let power = ["", "K", "M", "G", "T"]
            .iter()
            .position(|prefix| *prefix == unit.trim_end_matches('B').trim_end_matches('I'));
        let bytes = number
            .trim()
            .parse()
            .ok()
            .zip(power)
            .map(|(number, power): (f64, _)| number * 1024_f64.powi(power as i32));
        bytes
            .filter(|&bytes| bytes >= 1.0)
            .map(|bytes| Self(bytes as usize))
            .context("expected a size such as 500M or 2G")
    }
}
