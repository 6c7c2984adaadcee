//! Reads the metadata of ordinary netCDF-4 files without HDF5's library.
//!
//! The library takes longer to open a file of sixty variables than the workers take to inflate it,
//! and only one thread can be inside it. This reader follows the HDF5 file format specification for
//! the structures that libnetcdf writes, and verifies every checksum. At anything else it gives up
//! with [`Unfamiliar`], and the library takes over.
//! A series of 60 files of 53 variables opens in 0.05 s this way, and in 1.4 s through the library.

mod btree;
mod chunk_tree;
mod heap;
mod image;
mod index;
mod message;
mod object;
mod scan;
mod strings;

use std::fmt;

use anyhow::Result;
pub use image::{Hdf5Image, SIGNATURE};
pub use index::{Index, IndexedChunks};
pub use object::place_dataset;
pub use scan::{chunk_tree, scan};
pub use strings::{HeapStrings, PackedStrings, REFERENCE_WORDS, UNWRITTEN_BYTE, reference_region};

/// The file may well be valid, but is not for this reader.
#[derive(Debug)]
pub struct Unfamiliar;

impl fmt::Display for Unfamiliar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it uses an unfamiliar feature of HDF5")
    }
}

impl std::error::Error for Unfamiliar {}

fn familiar(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(Unfamiliar.into()) }
}
