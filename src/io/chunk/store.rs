//! Where the chunks of a variable are kept: in one file with an index, or each in its own.

use std::sync::Arc;

use anyhow::Result;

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

/// A chunk is named by its index along each axis.
pub trait ChunkStore: Send + Sync {
    /// `None` for a chunk that was never written.
    fn find(&self, chunk: &[usize]) -> Result<Option<ChunkEntry>>;

    /// The bytes in which its offset counts.
    fn bytes(&self, chunk: &[usize]) -> Result<Arc<dyn Bytes>>;

    /// Refuses a chunk with room for more values, just read, if an append has since moved it.
    fn ensure_unmoved(&self, _chunk: &[usize], _entry: ChunkEntry) -> Result<()> {
        Ok(())
    }

    /// Refuses a block of values whose meaning the store leaves open.
    fn ensure_unambiguous(&self, _block: &[u8]) -> Result<()> {
        Ok(())
    }

    /// What a failure to read the variable is reported as.
    fn failure(&self) -> String;
}
