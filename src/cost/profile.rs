//! A machine's speeds, as `nccost calibrate` measures and saves them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::dataset::{Effort, Filter, Work};

const FORMAT_VERSION: u32 = 1;

/// Times are in nanoseconds on one thread. A saved profile that lacks a figure gets the built-in one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub format_version: u32,
    /// When and where it was measured; `None` for the built-in figures.
    pub measured: Option<String>,
    pub cores: usize,
    /// The time for one unit of each kind of work.
    pub efforts: BTreeMap<Effort, f64>,
    /// What one more thread adds to the first's speed, for arithmetic and for cached reads.
    pub thread_gain: f64,
    pub read_thread_gain: f64,
    /// The time to compress a byte, at the levels measured.
    pub deflate_byte: BTreeMap<i32, f64>,
    pub zstd_byte: BTreeMap<i32, f64>,
    /// Writing a byte to the page cache, from one thread and (in elapsed time) from all at once.
    pub write_byte: f64,
    pub shared_write_byte: f64,
    /// Writing a byte through HDF5, which takes one thread at a time.
    pub hdf5_write_byte: f64,
    /// Freeing a byte of the file that an output replaces.
    pub remove_byte: f64,
    /// Touching a byte of memory for the first time.
    pub fresh_byte: f64,
    /// The disk itself.
    pub disk_read_byte: f64,
    pub disk_read_call: f64,
    pub disk_write_byte: f64,
    pub start: f64,
    /// Opening an input and creating an output: for the file, and for each variable in it.
    pub open_classic: [f64; 2],
    pub open_hdf5: [f64; 2],
    pub create_classic: [f64; 2],
    pub create_hdf5: [f64; 2],
}

impl Default for Profile {
    /// A current server with a local solid-state disk.
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            measured: None,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            efforts: BTreeMap::new(),
            thread_gain: 0.9,
            read_thread_gain: 0.7,
            deflate_byte: [(1, 3.0), (6, 8.0), (9, 20.0)].into(),
            zstd_byte: [(1, 1.0), (3, 2.0), (9, 10.0)].into(),
            write_byte: 0.3,
            shared_write_byte: 0.3,
            hdf5_write_byte: 0.4,
            remove_byte: 0.05,
            fresh_byte: 0.6,
            disk_read_byte: 1.0,
            disk_read_call: 1e5,
            disk_write_byte: 1.5,
            start: 1.5e6,
            open_classic: [2e4, 1e3],
            open_hdf5: [5e4, 1e4],
            create_classic: [2e5, 2e3],
            create_hdf5: [4e6, 1.5e5],
        }
    }
}

impl Profile {
    pub fn path() -> Result<PathBuf> {
        Ok(dirs::config_dir()
            .context("no configuration directory; set XDG_CONFIG_HOME")?
            .join("ncops/profile.json"))
    }

    /// The saved profile, or the built-in one if there is none.
    pub fn load() -> Result<Self> {
        let Some(path) = Self::path().ok().filter(|path| path.exists()) else {
            return Ok(Self::default());
        };
        let read = || {
            let profile: Self = serde_json::from_slice(&std::fs::read(&path)?)?;
            ensure!(profile.format_version <= FORMAT_VERSION, "a later version of ncops wrote it");
            Ok(profile)
        };
        read().with_context(|| {
            format!("cannot use {}; `nccost calibrate` writes it afresh", path.display())
        })
    }

    pub fn unit(&self, effort: Effort) -> f64 {
        self.efforts.get(&effort).copied().unwrap_or(match effort {
            Effort::ReadBytes => 0.1,
            Effort::ReadCalls => 400.0,
            Effort::WriteCalls => 3000.0,
            Effort::StoredChunks | Effort::DecodedChunks => 4000.0,
            Effort::AwaitedBytes => 1.0,
            Effort::InflateBytes | Effort::UnzstdBytes => 0.5,
            Effort::ShuffleBytes => 0.05,
            Effort::LibraryElements => 50.0,
            Effort::PassBytes => 0.02,
            Effort::GatherElements => 0.8,
            Effort::ConvertElements => 0.2,
            Effort::ReduceElements => 0.15,
            Effort::DivideElements => 0.6,
            Effort::ScalarSteps => 4.0,
            Effort::PrintElements => 100.0,
            Effort::IndexSteps => 3.0,
            Effort::SpillBytes => 0.3,
            Effort::KeptBytes => 0.2,
            Effort::PassedBytes => 0.0,
            Effort::MomentElements => 0.5,
            Effort::PairElements => 0.9,
            Effort::WindowElements => 1.8,
            Effort::OrderedElements => 2.3,
            Effort::SparseProducts => 0.75,
            Effort::StringElements => 120.0,
            Effort::ReducedBlocks => 3000.0,
            Effort::FoldedLanes => 14.0,
            Effort::SpillReadBytes => 0.1,
        })
    }

    pub fn seconds(&self, work: &Work, efforts: impl IntoIterator<Item = Effort>) -> f64 {
        efforts.into_iter().map(|effort| work.count(effort) as f64 * self.unit(effort) * 1e-9).sum()
    }

    /// Levels between those measured are interpolated, and those beyond extrapolated, in the logarithm.
    pub fn compress_byte(&self, filter: &Filter) -> f64 {
        let (levels, level) = match filter {
            Filter::Deflate(level) | Filter::Gzip(level) => (&self.deflate_byte, i32::from(*level)),
            Filter::Zstd(level) => (&self.zstd_byte, *level),
            // These are not measured, but priced by the nearest that is.
            Filter::Bzip2(_) => return 8.0 * self.compress_byte(&Filter::Deflate(5)),
            Filter::Lz4 | Filter::Lz4Block => return 0.4 * self.compress_byte(&Filter::Zstd(1)),
            Filter::Blosc(blosc) => {
                return self.compress_byte(&match blosc.compressor_name() {
                    "zlib" | "lz4hc" => Filter::Deflate(blosc.level),
                    "zstd" => Filter::Zstd(2 * i32::from(blosc.level) - 1),
                    _ => Filter::Lz4,
                });
            }
            _ => return 0.0,
        };
        let points: Vec<(f64, f64)> =
            levels.iter().map(|(&level, &time)| (level.into(), time)).collect();
        let level = f64::from(level.max(1));
        match points.windows(2).find(|pair| level <= pair[1].0).or(points.windows(2).next_back()) {
            Some(&[(a, at_a), (b, at_b)]) => at_a * (at_b / at_a).powf((level - a) / (b - a)),
            _ => points.first().map_or(0.0, |point| point.1),
        }
    }
}
