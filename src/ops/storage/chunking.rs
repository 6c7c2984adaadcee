//! Which variables of a netCDF-4 output are chunked, and in what shape: the `--cnk_` flags.

use std::str::FromStr;

use anyhow::{Error, Result, bail};

use crate::dataset::{Dimension, Variable};

/// The size that chunks aim for, and the least size of a variable worth chunking. Both are NCO's.
const TARGET_BYTES: usize = 4 << 20;
const SMALLEST_VARIABLE_BYTES: usize = 8192;
/// NCO makes a chunk of a whole record however large, but a chunk has to fit in memory.
const MAX_PROPOSED_BYTES: usize = 16 << 20;

/// Which variables to chunk, beside those that must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkPolicy {
    /// Those of at least this rank.
    Rank(usize),
    /// As `Rank(2)`, but a size given for a record dimension applies only to 1-D variables.
    RecordSeries,
    /// Those with a dimension whose size was given.
    Explicit,
    Existing,
    Unchunk,
}

/// How a variable's shape gives its chunks' shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkMap {
    Whole,
    OneRecord,
    Scalar,
    Product,
    LeftProduct,
    Existing,
    Balanced,
    /// What a writer chooses when it is told nothing.
    Library,
    /// `Balanced` for three dimensions and `LeftProduct` for others.
    Recommended,
}

/// NCO takes `g2d`, `cnk_g2d` and `plc_g2d` alike.
fn keyword(text: &str) -> &str {
    ["cnk_", "plc_", "map_"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text)
}

impl FromStr for ChunkPolicy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match keyword(text) {
            "all" => Self::Rank(1),
            "g2d" | "nco" => Self::Rank(2),
            "g3d" => Self::Rank(3),
            "r1d" => Self::RecordSeries,
            "xpl" => Self::Explicit,
            "xst" => Self::Existing,
            "uck" | "none" | "unchunk" => Self::Unchunk,
            _ => bail!("expected all, g2d, g3d, r1d, xpl, xst, nco or uck"),
        })
    }
}

impl FromStr for ChunkMap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match keyword(text) {
            "dmn" => Self::Whole,
            "rd1" => Self::OneRecord,
            "scl" | "xpl" => Self::Scalar,
            "prd" => Self::Product,
            "lfp" => Self::LeftProduct,
            "xst" => Self::Existing,
            "rew" => Self::Balanced,
            "nc4" => Self::Library,
            "nco" => Self::Recommended,
            _ => bail!("expected dmn, rd1, scl, prd, lfp, xst, rew, nc4 or nco"),
        })
    }
}

/// The chunking flags. The default keeps the input's chunks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunking {
    pub policy: Option<ChunkPolicy>,
    pub map: Option<ChunkMap>,
    /// Sizes for dimensions by name or by full path, which override the map.
    pub sizes: Vec<(String, usize)>,
    pub scalar: Option<usize>,
    pub target_bytes: Option<usize>,
    pub smallest_variable_bytes: Option<usize>,
}

/// One dimension of an output variable.
pub struct ChunkedDimension {
    /// The size that `--cnk_dmn` gives it.
    pub given: Option<usize>,
    pub length: usize,
    pub is_record: bool,
    /// The chunk size where nothing says otherwise.
    pub default: usize,
}

impl Chunking {
    /// Keeps every variable's chunks, or its lack of them, however small it is.
    pub fn unchanged() -> Self {
        Self {
            policy: Some(ChunkPolicy::Existing),
            map: Some(ChunkMap::Existing),
            smallest_variable_bytes: Some(0),
            ..Self::default()
        }
    }

    /// The chunk shape of a variable of `width` bytes a value, or `None` to store it in one piece.
    pub fn shape(
        &self,
        extents: &[ChunkedDimension],
        width: usize,
        existing: Option<&[usize]>,
        is_filtered: bool,
        was_netcdf4: bool,
    ) -> Option<Vec<usize>> {
        let must = is_filtered || extents.iter().any(|extent| extent.is_record);
        if extents.is_empty()
            || !(must || self.wants(extents, width, existing.is_some(), was_netcdf4))
        {
            return None;
        }
        let map = self.map.unwrap_or(if self.policy.is_some() {
            ChunkMap::OneRecord
        } else {
            ChunkMap::Existing
        });
        let mut chunk = match existing.filter(|_| map == ChunkMap::Existing) {
            Some(existing) => kept(existing, extents, width),
            None => self.mapped(map, extents, width),
        };
        for (size, extent) in chunk.iter_mut().zip(extents) {
            let is_exempt = extent.is_record
                && extents.len() > 1
                && self.policy == Some(ChunkPolicy::RecordSeries);
            let wanted = extent.given.filter(|_| !is_exempt).unwrap_or(*size);
            *size = if extent.is_record { wanted } else { wanted.min(extent.length) }.max(1);
        }
        Some(chunk)
    }

    /// The size given for the input's dimension at this path. A path counts before a name.
    pub fn given(&self, path: &str) -> Option<usize> {
        let size = |wanted| Some(self.sizes.iter().find(|(typed, _)| typed == wanted)?.1);
        size(path).or_else(|| size(path.rsplit('/').next()?))
    }

    /// Gives a variable that has no chunks those of `map`, unless the flags say how to shape them.
    pub fn propose(&self, map: ChunkMap, variable: &mut Variable, dimensions: &[Dimension]) {
        if self.shapes_chunks() || variable.storage.chunks.is_some() {
            return;
        }
        let extent = |&dim: &usize| {
            let Dimension { len, unlimited, .. } = dimensions[dim];
            ChunkedDimension { given: None, length: len, is_record: unlimited, default: 1 }
        };
        let extents: Vec<ChunkedDimension> = variable.dims.iter().map(extent).collect();
        let width = variable.ty.nominal_size();
        let chunk = self.mapped(map, &extents, width);
        let bytes = chunk.iter().fold(width, |bytes, &size| bytes.saturating_mul(size));
        variable.storage.chunks = (1..=MAX_PROPOSED_BYTES).contains(&bytes).then_some(chunk);
    }

    /// Whether there is any flag but `--cnk_dmn`.
    pub fn shapes_chunks(&self) -> bool {
        Self { sizes: Vec::new(), ..self.clone() } != Self::default()
    }

    fn wants(
        &self,
        extents: &[ChunkedDimension],
        width: usize,
        was_chunked: bool,
        was_netcdf4: bool,
    ) -> bool {
        let bytes = extents.iter().fold(width, |bytes, extent| bytes.saturating_mul(extent.length));
        let is_large = bytes >= self.smallest_variable_bytes.unwrap_or(SMALLEST_VARIABLE_BYTES);
        let has_size = extents.iter().any(|extent| extent.given.is_some());
        match self.policy {
            None if was_chunked || self.smallest_variable_bytes.is_some() => is_large,
            None => {
                // Sizes for other dimensions are no reason to undo how a netCDF-4 input is stored.
                let is_asked =
                    has_size || (!was_netcdf4 && !self.sizes.is_empty()) || self.shapes_chunks();
                is_asked && is_large && extents.len() >= 2
            }
            Some(ChunkPolicy::Rank(least)) => is_large && extents.len() >= least,
            Some(ChunkPolicy::RecordSeries) => is_large && extents.len() >= 2,
            Some(ChunkPolicy::Explicit) => is_large && has_size,
            Some(ChunkPolicy::Existing) => is_large && was_chunked,
            Some(ChunkPolicy::Unchunk) => false,
        }
    }

    fn mapped(&self, map: ChunkMap, extents: &[ChunkedDimension], width: usize) -> Vec<usize> {
        let target = (self.target_bytes.unwrap_or(TARGET_BYTES) / width).max(1);
        let scalar = self.scalar.unwrap_or(target);
        let each = |size: &dyn Fn(&ChunkedDimension) -> usize| {
            extents.iter().map(|extent| size(extent).min(extent.length)).collect()
        };
        match (map, extents) {
            (ChunkMap::OneRecord, _) => {
                each(&|extent| if extent.is_record { 1 } else { extent.length })
            }
            (ChunkMap::Scalar, _) => each(&|_| scalar),
            (ChunkMap::Existing, _) if self.scalar.is_some() => each(&|_| scalar),
            (ChunkMap::Product, _) => each(&|_| root(scalar, extents.len()).ceil() as usize),
            (_, [series]) if series.is_record => vec![series.default],
            (ChunkMap::Existing, _) if self.target_bytes.is_some() => {
                self.mapped(ChunkMap::Recommended, extents, width)
            }
            (ChunkMap::Whole, _) => each(&|extent| extent.length),
            (ChunkMap::Existing | ChunkMap::Library, _) => each(&|extent| extent.default),
            (ChunkMap::Balanced | ChunkMap::Recommended, [a, b, c]) => {
                balanced([a.length, b.length, c.length], target)
            }
            (ChunkMap::Balanced | ChunkMap::Recommended | ChunkMap::LeftProduct, _) => {
                left_product(extents, target)
            }
        }
    }
}

/// The input's chunks, unless they are large and would be mostly records that are not there.
fn kept(existing: &[usize], extents: &[ChunkedDimension], width: usize) -> Vec<usize> {
    let is_large = existing.iter().product::<usize>() * width > TARGET_BYTES;
    existing
        .iter()
        .zip(extents)
        .map(|(&size, extent)| if is_large { size.min(extent.length) } else { size })
        .collect()
}

fn root(value: usize, degree: usize) -> f64 {
    // The nudge keeps an exact root, such as 10 of 1000, from landing just above its integer.
    (value as f64).powf(1.0 / degree as f64) - 1e-9
}

/// The dimensions after the first record dimension stay whole; those up to it share what is left.
fn left_product(extents: &[ChunkedDimension], target: usize) -> Vec<usize> {
    let first_record = extents.iter().position(|extent| extent.is_record);
    let (left, right) =
        extents.split_at(first_record.map_or(extents.len().saturating_sub(2), |axis| axis + 1));
    let whole: usize = right.iter().map(|extent| extent.length.max(1)).product();
    let share = (root(target / whole, left.len().max(1)) + 1e-6) as usize;
    left.iter()
        .map(|extent| share.min(extent.length))
        .chain(right.iter().map(|extent| extent.length))
        .collect()
}

/// Russ Rew's shape, with which a series at a point and a map at an instant touch equally many chunks.
fn balanced(lengths: [usize; 3], target: usize) -> Vec<usize> {
    let chunks = lengths.iter().map(|&length| length as f64).product::<f64>() / target as f64;
    let least: Vec<usize> = lengths
        .iter()
        .zip([0.5, 0.25, 0.25])
        .map(|(&length, power)| ((length as f64 / chunks.powf(power)) as usize).max(1))
        .collect();
    let rounded_up = |axes: usize| -> Vec<usize> {
        (0..3).map(|axis| least[axis] + (axes >> axis & 1)).collect()
    };
    let values = |chunk: &Vec<usize>| chunk.iter().product::<usize>();
    let best = (0..8).map(rounded_up).filter(|chunk| values(chunk) <= target).max_by_key(values);
    best.as_ref()
        .unwrap_or(&least)
        .iter()
        .zip(lengths)
        .map(|(&size, length)| size.min(length))
        .collect()
}
