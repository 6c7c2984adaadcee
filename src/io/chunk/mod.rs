//! The chunks of netCDF-4 and Zarr: finding, decoding and encoding them on the workers.

mod assemble;
mod cache;
pub mod codec;
mod deflate;
mod field;
mod grid;
mod huffman;
mod index;
mod shuffle;
mod store;

pub use assemble::Assembler;
pub use field::Chunked;
pub use grid::{Overlap, chunk_count, chunk_number, overlaps};
pub use index::{ChunkRecord, Index, IndexedChunks, Lister};
pub use store::{ChunkEntry, ChunkStore};
