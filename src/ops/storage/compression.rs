//! `-L` and `--cmp`: the filters of a netCDF-4 or Zarr output.

use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

use super::quantize::Precision;
use super::rounding::QuantizeAlgorithm;
use crate::dataset::{Blosc, Filter};

/// What replaces the input's filters. The default is none at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Compression {
    checksum: bool,
    shuffle: bool,
    codec: Option<Filter>,
    /// A lossy step, which is applied before the values are stored.
    pub quantizer: Option<(QuantizeAlgorithm, Precision)>,
}

impl Compression {
    /// Adds deflation at this level, unless a codec is chosen already.
    pub fn or_deflate(mut self, level: u8) -> Result<Self> {
        ensure!(level <= 9, "the deflation level must be from 0 to 9, not {level}");
        if level > 0 && self.codec.is_none() {
            (self.shuffle, self.codec) = (true, Some(Filter::Deflate(level)));
        }
        Ok(self)
    }

    /// In the order that the netCDF library imposes.
    pub fn filters(&self) -> Vec<Filter> {
        let filters = [
            self.checksum.then_some(Filter::Fletcher32),
            self.shuffle.then_some(Filter::Shuffle),
            self.codec.clone(),
        ];
        filters.into_iter().flatten().collect()
    }

    fn add(&mut self, name: &str, parameter: Option<&str>) -> Result<()> {
        let level = |default: i32, range: RangeInclusive<i32>| {
            let level = parameter.map_or(Some(default), |text| text.trim().parse().ok());
            level.filter(|level| range.contains(level)).with_context(|| {
                format!("{name} takes a level from {} to {}", range.start(), range.end())
            })
        };
        let codec = match name.to_lowercase().as_str() {
            "none" | "uncompress" | "decompress" | "defilter" | "unset" => None,
            "f32" | "fletcher" | "fletcher32" | "3" => {
                self.checksum = true;
                None
            }
            "shf" | "shuffle" | "2" => {
                self.shuffle = true;
                None
            }
            "dfl" | "deflate" | "zlib" | "gzip" | "1" => {
                let level = level(1, 0..=9)? as u8;
                self.shuffle |= level > 0;
                (level > 0).then_some(Filter::Deflate(level))
            }
            "zst" | "zstd" | "zstandard" | "32015" => Some(Filter::Zstd(level(3, -131_072..=22)?)),
            "bz2" | "bzp" | "bzip" | "bzip2" | "307" => Some(Filter::Bzip2(level(1, 1..=9)? as u8)),
            "lz4" | "32004" => Some(Filter::Lz4),
            other if let Some(compressor) = blosc_compressor(other) => {
                Blosc::named(compressor, level(1, 0..=9)? as u8).map(Filter::Blosc)
            }
            other => {
                let Ok(algorithm) = other.parse::<QuantizeAlgorithm>() else {
                    bail!(
                        "ncops has no codec {name}; it has deflate, zstd, bzip2, lz4, blosc_lz, blosc_lz4, blosc_lz4hc, blosc_deflate, blosc_zstandard, shuffle, fletcher32 and the quantizers gbr, btr and btg"
                    );
                };
                let default = if algorithm.counts_bits() { 9 } else { 3 };
                self.quantizer =
                    Some((algorithm, Precision::Significant(level(default, 1..=52)? as u32)));
                None
            }
        };
        ensure!(codec.is_none() || self.codec.is_none(), "choose one compressor");
        self.codec = codec.or(self.codec.take());
        Ok(())
    }
}

/// Blosc's own name for the compressor in a name such as `blosc_lz4`.
fn blosc_compressor(name: &str) -> Option<&'static str> {
    let inner = name.strip_prefix("blosc").or_else(|| name.strip_prefix("bls"))?;
    Some(match inner.trim_start_matches(['_', ' ']) {
        "" | "lz4" => "lz4",
        "lz" => "blosclz",
        "lz4hc" | "lz4_hc" => "lz4hc",
        "deflate" | "dfl" | "zlib" => "zlib",
        "zstandard" | "zst" | "zstd" => "zstd",
        _ => return None,
    })
}

/// `NAME[,LEVEL][|NAME[,LEVEL]...]`, with names or HDF5's filter numbers.
impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut compression = Self::default();
        for step in text.split('|') {
            let mut fields = step.split(',');
            compression.add(fields.next().unwrap_or(step).trim(), fields.next())?;
        }
        Ok(compression)
    }
}
