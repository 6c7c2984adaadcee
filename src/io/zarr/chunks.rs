//! An array's chunks: each an object of its own, or many to a shard.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};

use super::description::{ChunkKeys, Sharding};
use crate::dataset::{DataType, Filter, Values};
use crate::io::buffer::ByteBuffer;
use crate::io::bytes::Bytes;
use crate::io::chunk::{ChunkEntry, ChunkId, ChunkStore, StoredChunk, chunk_number, codec};
use crate::io::objects::Objects;
use crate::io::remote::{Part, defer, note};
use crate::resources::{budget, locked};

/// An offset and a length.
const ENTRY_BYTES: usize = 16;

pub struct ZarrChunks {
    pub objects: Arc<dyn Objects>,
    /// The array's own key, with its slash.
    pub prefix: String,
    pub keys: ChunkKeys,
    /// The most bytes that a stored chunk may have, and a guess at how many it has.
    pub limit: usize,
    pub guess: usize,
    pub shards: Option<Shards>,
    /// The bytes of a value, if nothing says whether zeros are gaps.
    pub refused: Option<usize>,
    pub failure: String,
}

pub struct Shards {
    layout: Arc<Sharding>,
    open: Mutex<HashMap<ChunkId, Arc<Shard>>>,
}

impl Shards {
    pub fn new(layout: Sharding) -> Self {
        Self { layout: Arc::new(layout), open: Mutex::default() }
    }
}

struct Shard {
    objects: Arc<dyn Objects>,
    key: String,
    layout: Arc<Sharding>,
    /// `None` if it was never written.
    content: OnceLock<Result<Option<ShardContent>, String>>,
}

struct ShardContent {
    bytes: Arc<dyn Bytes>,
    size: u64,
    index: Values,
}

impl Sharding {
    fn index_bytes(&self) -> usize {
        self.chunks.iter().product::<usize>() * ENTRY_BYTES + 4 * usize::from(self.has_checksum)
    }
}

impl Shard {
    fn content(&self) -> Result<Option<&ShardContent>> {
        let content = self.content.get_or_init(|| self.read().map_err(|it| format!("{it:#}")));
        Ok(content.as_ref().map_err(|cause| anyhow!("its shard {}: {cause}", self.key))?.as_ref())
    }

    fn read(&self) -> Result<Option<ShardContent>> {
        let (layout, len) = (&self.layout, self.layout.index_bytes());
        let first =
            if layout.is_index_first { Part::Range(0..len as u64) } else { Part::Tail(len as u64) };
        let Some(bytes) = self.objects.get(&self.key, first)? else { return Ok(None) };
        let size = bytes.size()?;
        let last = size
            .checked_sub(len as u64)
            .context("it is truncated: it is shorter than its index")?;
        let mut index = ByteBuffer::new(len)?;
        bytes.read_range(if layout.is_index_first { 0 } else { last }, &mut index)?;
        let checksum = layout.has_checksum.then_some(Filter::Crc32c);
        let index =
            codec::expand(checksum.as_slice(), 0, index, len, 1).context("its index is damaged")?;
        let index = Values::from_bytes(DataType::UInt64, layout.index_order, &index).into_native();
        Ok(Some(ShardContent { bytes, size, index }))
    }
}

impl ZarrChunks {
    fn key(&self, chunk: &[usize]) -> String {
        self.prefix.clone() + &self.keys.key(chunk)
    }

    fn entry(&self, chunk: &[usize], offset: u64, len: u64) -> Result<ChunkEntry> {
        let entry = ChunkEntry { offset, len: len as u32, number: 0, skipped: 0 };
        ensure!(
            len <= self.limit.min(u32::MAX as usize) as u64,
            "{} is damaged: it has {len} bytes, far more than its values",
            self.label(chunk, entry)
        );
        Ok(entry)
    }

    fn shard(&self, shards: &Shards, chunk: &[usize]) -> Arc<Shard> {
        let (layout, mut open) = (&shards.layout, locked(&shards.open));
        let id: ChunkId =
            chunk.iter().zip(&layout.chunks).map(|(index, side)| index / side).collect();
        if let Some(shard) = open.get(&id) {
            return shard.clone();
        }
        // A shard of a zip archive may have had to be inflated.
        let is_held = |shard: &Arc<Shard>| shard.content.get().is_none();
        let most = budget().target() / 64 / (layout.index_bytes() + 1024);
        let most =
            if self.objects.is_remote() || self.objects.reads_parts() { most.max(4) } else { 4 };
        if open.len() >= most {
            open.retain(|_, shard| is_held(shard) || fastrand::bool());
        }
        let (objects, key, layout) = (self.objects.clone(), self.key(&id), layout.clone());
        open.entry(id)
            .or_insert(Arc::new(Shard { objects, key, layout, content: OnceLock::new() }))
            .clone()
    }

    fn in_shard(&self, shard: &Shard, chunk: &[usize]) -> Result<Option<StoredChunk>> {
        let Some(ShardContent { bytes, size, index }) = shard.content()? else { return Ok(None) };
        let sides = &shard.layout.chunks;
        let number = chunk_number(chunk.iter().zip(sides).map(|(index, side)| index % side), sides);
        let [offset, len] = index.as_slice::<u64>().as_chunks().0[number];
        if [offset, len] == [u64::MAX; 2] {
            return Ok(None);
        }
        ensure!(
            offset.saturating_add(len) <= *size,
            "its shard {} is truncated or damaged: a chunk lies outside it",
            shard.key
        );
        Ok(Some(StoredChunk { entry: self.entry(chunk, offset, len)?, bytes: bytes.clone() }))
    }
}

impl ChunkStore for ZarrChunks {
    fn fetch(&self, chunk: &[usize]) -> Result<Option<StoredChunk>> {
        if let Some(shards) = &self.shards {
            return self.in_shard(&self.shard(shards, chunk), chunk);
        }
        let Some(bytes) = self.objects.get(&self.key(chunk), Part::Whole(self.limit))? else {
            return Ok(None);
        };
        Ok(Some(StoredChunk { entry: self.entry(chunk, 0, bytes.size()?)?, bytes }))
    }

    fn foresee(&self, chunk: &[usize]) -> Result<Option<ChunkEntry>> {
        let Some(shards) = &self.shards else {
            let len = self.objects.foresee(&self.key(chunk), self.guess, self.limit)?;
            return len.map(|len| self.entry(chunk, 0, len)).transpose();
        };
        let shard = self.shard(shards, chunk);
        let is_awaited = self.is_remote() && shard.content.get().is_none();
        if is_awaited && defer(&shard, self.guess, |shard| drop(shard.content())) {
            return Ok(Some(ChunkEntry::unknown()));
        }
        Ok(self.in_shard(&shard, chunk)?.map(|StoredChunk { entry, bytes }| {
            note(bytes.want(entry.offset, entry.len as usize));
            entry
        }))
    }

    fn is_remote(&self) -> bool {
        self.objects.is_remote()
    }

    fn reads_parts(&self) -> bool {
        self.objects.reads_parts()
    }

    fn ensure_unambiguous(&self, block: &[u8]) -> Result<()> {
        let holds = |width| match width {
            2 => block.as_chunks::<2>().0.contains(&[0; 2]),
            4 => block.as_chunks::<4>().0.iter().fold(false, |any, value| any | (*value == [0; 4])),
            8 => block.as_chunks::<8>().0.iter().fold(false, |any, value| any | (*value == [0; 8])),
            _ => block.contains(&0),
        };
        ensure!(
            !self.refused.is_some_and(holds),
            "it holds zeros, and its fill_value is 0, which may mark gaps or be zarr-python's default; \
             give --zarr-zero=missing if they are gaps, or --zarr-zero=data if they are values"
        );
        Ok(())
    }

    fn is_ambiguous(&self) -> bool {
        self.refused.is_some()
    }

    fn label(&self, chunk: &[usize], _entry: ChunkEntry) -> String {
        match self.shards {
            Some(_) => format!("its chunk {chunk:?}"),
            None => format!("its chunk {}", self.key(chunk)),
        }
    }

    fn failure(&self) -> String {
        self.failure.clone()
    }
}
