//! How netCDF-4 lays a variable out on disk. The classic formats ignore all of it.

use serde::{Deserialize, Serialize};

use super::{ByteOrder, DataType};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Storage {
    /// `None` is contiguous or, where filters or an unlimited dimension need chunks, netCDF's default.
    pub chunks: Option<Vec<usize>>,
    /// In the order in which they are applied on writing.
    pub filters: Vec<Filter>,
    /// `None` is the writing machine's.
    pub order: Option<ByteOrder>,
    pub no_fill: bool,
    /// Whether any packing is by the HDF convention. No format records that; `--hdf_upk` says so.
    pub hdf_packing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    Shuffle,
    Deflate(u8),
    Zstd(i32),
    Fletcher32,
    Other { id: u32, parameters: Vec<u32> },
}

/// About what writing one chunk of `bytes` holds: it is gathered, and each filter writes it anew.
pub fn encoding_memory(bytes: usize, filters: &[Filter]) -> usize {
    let tables = |filter: &Filter| match *filter {
        // Zstandard's tables grow with the level, but stay in proportion to its input.
        Filter::Zstd(level @ 4..) => (1 << (20 + level.min(22) / 2)).min(12 * bytes),
        _ => 0,
    };
    bytes * (1 + filters.len()) + filters.iter().map(tables).sum::<usize>()
}

/// All that must agree for a stored chunk of one variable to be a valid chunk of another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChunkFormat {
    pub ty: DataType,
    pub order: ByteOrder,
    pub shape: Vec<usize>,
    pub filters: Vec<Filter>,
}
