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

/// All that must agree for a stored chunk of one variable to be a valid chunk of another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChunkFormat {
    pub ty: DataType,
    pub order: ByteOrder,
    pub shape: Vec<usize>,
    pub filters: Vec<Filter>,
}
