//! How an HDF5 file stores a variable, as either of its two readers reports it.

use std::sync::Arc;

use anyhow::Result;

/// Begins the name of a variable that is named like a dimension and is not its coordinate.
pub const NOT_A_COORDINATE: &str = "_nc4_non_coord_";

/// Begins the `NAME` attribute of a dimension scale that is no variable.
pub const DIMENSION_ONLY: &str = "This is a netCDF dimension but not a netCDF variable.";

/// A chunk as HDF5 lists it.
pub struct ChunkRecord<'a> {
    /// The index of its first value along each axis.
    pub origin: &'a [u64],
    pub offset: u64,
    pub len: u64,
    /// A bit for each filter that was not applied.
    pub skipped: u32,
}

/// Who can list a variable's chunks.
#[derive(Clone)]
pub enum Lister {
    /// It has none.
    Nobody,
    Tree {
        base: u64,
        root: u64,
    },
    /// Is given the rank, and what to call with each chunk.
    Library(Arc<ListChunks>),
}

/// What HDF5 says of a variable, beside its [`Storage`](crate::dataset::Storage).
pub struct Hdf5Storage {
    pub extent: Vec<usize>,
    pub unwritten: Unwritten,
    pub layout: Hdf5Layout,
}

/// What HDF5 gives for elements that were never written.
pub enum Unwritten {
    /// One element, in the file's byte order.
    Value(Vec<u8>),
    Zeros,
    /// Whatever the caller's memory held. ncops gives netCDF's fill value.
    Undefined,
}

pub enum Hdf5Layout {
    /// `None` until something is written.
    Contiguous(Option<u64>),
    Compact(Vec<u8>),
    Chunked(Lister),
    /// In the global heap, whose addresses count from `base`.
    Strings {
        references: Box<Self>,
        base: u64,
    },
    /// Only the library can read it. Any chunks that are listed here are checked first.
    Library(Lister),
}

impl Hdf5Layout {
    pub fn lister(&self) -> Lister {
        match self {
            Self::Chunked(lister) | Self::Library(lister) => lister.clone(),
            Self::Strings { references, .. } => references.lister(),
            _ => Lister::Nobody,
        }
    }
}

pub type ListChunks =
    dyn Fn(usize, &mut dyn FnMut(ChunkRecord) -> Result<()>) -> Result<()> + Send + Sync;
