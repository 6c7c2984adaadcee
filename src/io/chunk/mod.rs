//! netCDF-4's chunks: finding, decoding and encoding them on the workers.

mod assemble;
mod cache;
pub mod codec;
mod deflate;
mod field;
mod grid;
mod huffman;
mod index;
mod shuffle;

pub use assemble::Assembler;
pub use field::{Chunked, Lazy, plain_grain};
pub use grid::{Overlap, chunk_count, overlaps};
pub use index::{ChunkRecord, Index, Lister};
