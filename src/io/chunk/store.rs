//! Where the chunks of a variable are kept: in one file with an index, or each in its own.

use std::sync::Arc;

use anyhow::Result;

use super::codec::{self, DecodedChunk};
use crate::dataset::Filter;
use crate::io::buffer::ByteBuffer;
use crate::io::bytes::Bytes;

/// One stored chunk.
#[derive(Clone, Copy, PartialEq)]
pub struct ChunkEntry {
    /// Its place among all possible chunks, in row-major order.
    pub number: usize,
    pub offset: u64,
    pub len: u32,
    /// A bit for each filter that was not applied.
    pub skipped: u32,
}

impl ChunkEntry {
    /// For a chunk that need not be fetched, or whose index is still on its way.
    pub fn unknown() -> Self {
        Self { offset: 0, len: 0, skipped: 0, number: usize::MAX }
    }
}

/// A chunk, and the bytes in which its offset counts.
pub struct StoredChunk {
    pub entry: ChunkEntry,
    pub bytes: Arc<dyn Bytes>,
}

impl StoredChunk {
    pub fn read(&self) -> Result<ByteBuffer> {
        let mut stored = ByteBuffer::new(self.entry.len as usize)?;
        self.bytes.read_range(self.entry.offset, &mut stored)?;
        Ok(stored)
    }
}

/// A chunk is named by its index along each axis.
pub trait ChunkStore: Send + Sync {
    /// `None` for a chunk that was never written.
    fn fetch(&self, chunk: &[usize]) -> Result<Option<StoredChunk>>;

    /// What is known of a chunk without asking a server for it: where only that would tell, it is
    /// taken to exist, and its length is a guess. The chunk is noted as wanted.
    fn foresee(&self, chunk: &[usize]) -> Result<Option<ChunkEntry>>;

    fn is_remote(&self) -> bool;

    /// Whether part of a chunk can be read without the rest.
    fn reads_parts(&self) -> bool {
        true
    }

    /// Refuses a chunk with room for more values, just read, if an append has since moved it.
    fn ensure_unmoved(&self, _chunk: &[usize], _entry: ChunkEntry) -> Result<()> {
        Ok(())
    }

    /// Refuses a block of values whose meaning the store leaves open.
    fn ensure_unambiguous(&self, _block: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Whether [`ChunkStore::ensure_unambiguous`] must see every value.
    fn is_ambiguous(&self) -> bool {
        false
    }

    /// What messages call a chunk.
    fn label(&self, chunk: &[usize], entry: ChunkEntry) -> String;

    /// What a failure to read the variable is reported as.
    fn failure(&self) -> String;
}

/// Turns what a chunk's filters leave into its values, where those are not the same.
pub trait Recoding: Send + Sync {
    /// The bytes of an element as it is stored.
    fn width(&self) -> usize;

    /// In native order.
    fn values(&self, stored: &[u8]) -> Result<ByteBuffer>;

    fn decode(
        &self,
        filters: &[Filter],
        stored: ByteBuffer,
        elements: usize,
    ) -> Result<DecodedChunk> {
        let (len, width) = (elements * self.width(), self.width());
        let bytes = codec::expand(filters, 0, stored, len, width)?;
        anyhow::ensure!(bytes.len() == len, "it holds {} bytes instead of {len}", bytes.len());
        Ok(DecodedChunk { bytes: self.values(&bytes)?, in_planes: false })
    }
}
