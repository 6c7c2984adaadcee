//! The chunks of netCDF-4 and Zarr: finding, decoding and encoding them on the workers.

mod blosc;
mod cache;
mod checksum;
pub mod codec;
mod deflate;
mod field;
pub mod filter;
mod grid;
mod huffman;
mod lz4;
mod shuffle;
mod spill;
mod store;
mod szip;
mod trial;

pub use cache::MAX_BYTES as MAX_CHUNK_CACHE_BYTES;
pub use field::Chunked;
pub use grid::{ChunkId, Overlap, chunk_count, chunk_number, overlaps};
pub use store::{ChunkEntry, ChunkStore, Recoding, StoredChunk};
pub use trial::time_decoding;
