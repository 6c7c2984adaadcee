//! The chunks of netCDF-4 and Zarr: finding, decoding and encoding them on the workers.

mod cache;
pub mod codec;
mod deflate;
mod field;
mod grid;
mod huffman;
mod shuffle;
mod store;

pub use field::Chunked;
pub use grid::{ChunkId, Overlap, chunk_count, chunk_number, overlaps};
pub use store::{ChunkEntry, ChunkStore};
