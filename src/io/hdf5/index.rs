//! Where each chunk of a variable lies in its file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};

use super::chunk_tree::{CHUNK_NODE, for_each_chunk};
use crate::dataset::ChunkFormat;
use crate::io::bytes::{Bytes, read_failure};
use crate::io::chunk::{ChunkEntry, ChunkStore, StoredChunk, chunk_number};
use crate::io::hdf5::Hdf5Image;
use crate::io::remote::{defer, note};
use crate::io::source::{CHANGED, InputFile, LocalFile, Stamp};
use crate::io::stored::{ChunkRecord, Lister};

/// The chunks of a variable in an HDF5 file. Their index is read only if the variable is.
pub struct IndexedChunks {
    label: String,
    lazy: Arc<LazyIndex>,
}

struct LazyIndex {
    source: InputFile,
    lister: Lister,
    format: ChunkFormat,
    extent: Vec<usize>,
    index: OnceLock<Result<Index, String>>,
}

impl LazyIndex {
    fn read(&self) -> Result<Index> {
        Index::read(&self.lister, &self.source, &self.format, &self.extent)
    }

    fn get(&self) -> Result<&Index> {
        let index = self.index.get_or_init(|| self.read().map_err(|it| format!("{it:#}")));
        index.as_ref().map_err(|cause| anyhow!("{cause}"))
    }
}

impl IndexedChunks {
    /// Where elements are several numbers, `format` has a last axis for those, which `extent` lacks.
    pub fn new(
        source: InputFile,
        label: String,
        lister: Lister,
        format: &ChunkFormat,
        extent: &[usize],
    ) -> Self {
        let (format, extent, index) = (format.clone(), extent.to_vec(), OnceLock::new());
        Self { label, lazy: Arc::new(LazyIndex { source, lister, format, extent, index }) }
    }
}

impl ChunkStore for IndexedChunks {
    fn fetch(&self, chunk: &[usize]) -> Result<Option<StoredChunk>> {
        let Some(entry) = self.lazy.get()?.get(chunk) else { return Ok(None) };
        let bytes: Arc<dyn Bytes> = match &self.lazy.source.local {
            Some(local) => local.file()?,
            None => self.lazy.source.bytes.clone(),
        };
        Ok(Some(StoredChunk { entry, bytes }))
    }

    fn foresee(&self, chunk: &[usize]) -> Result<Option<ChunkEntry>> {
        let LazyIndex { source, format, index, .. } = &*self.lazy;
        if !self.is_remote() {
            // Only parts of a large chunk without filters may be read.
            let is_read_whole = |it: &&ChunkEntry| !format.filters.is_empty() || it.len <= 4 << 20;
            let entry = self.lazy.get()?.get(chunk);
            entry
                .iter()
                .filter(is_read_whole)
                .for_each(|it| source.bytes.foresee(it.offset, it.len as usize));
            return Ok(entry);
        }
        let guess = format.shape.iter().product::<usize>() * format.ty.nominal_size() / 2;
        if index.get().is_none() && defer(&self.lazy, guess, |lazy| drop(lazy.get())) {
            return Ok(Some(ChunkEntry::unknown()));
        }
        let entry = self.lazy.get()?.get(chunk);
        Ok(entry.inspect(|entry| note(source.bytes.want(entry.offset, entry.len as usize))))
    }

    fn is_remote(&self) -> bool {
        self.lazy.source.local.is_none()
    }

    fn ensure_unmoved(&self, chunk: &[usize], entry: ChunkEntry) -> Result<()> {
        if let Some(local) = &self.lazy.source.local
            && Stamp::of(&local.file()?.metadata()?) != local.stamp()
        {
            ensure!(self.lazy.read()?.get(chunk) == Some(entry), CHANGED);
        }
        Ok(())
    }

    fn label(&self, _chunk: &[usize], entry: ChunkEntry) -> String {
        format!("the chunk at byte {}", entry.offset)
    }

    fn failure(&self) -> String {
        read_failure(&self.label, &self.lazy.source.name, &*self.lazy.source.bytes)
    }
}

/// Holds only the chunks that exist, however many the shape allows.
pub struct Index {
    along: Vec<usize>,
    entries: Vec<ChunkEntry>,
}

const MISMATCH: &str = "the file is damaged: its index of chunks does not match the variable";

impl Index {
    fn read(
        lister: &Lister,
        source: &InputFile,
        format: &ChunkFormat,
        extent: &[usize],
    ) -> Result<Self> {
        let index = Self::read_any(lister, source, &format.shape, extent)?;
        let plain_bytes = format.shape.iter().product::<usize>() * format.ty.nominal_size();
        let is_sized = |&ChunkEntry { len, skipped, .. }: &ChunkEntry| match format.filters.len() {
            0 => len as usize == plain_bytes && skipped == 0,
            filters => u64::from(skipped) >> filters == 0,
        };
        ensure!(index.entries.iter().all(is_sized), MISMATCH);
        Ok(index)
    }

    /// Checks all that does not depend on how the chunks, of these `sides`, are encoded.
    pub fn read_any(
        lister: &Lister,
        source: &InputFile,
        sides: &[usize],
        extent: &[usize],
    ) -> Result<Self> {
        Self::list(lister, source, sides, extent, false).or_else(|error| {
            // Records that were appended since the file was opened are no damage.
            let Some(then) = &source.local else { return Err(error) };
            let now = LocalFile::open(&then.name, then.path())?;
            match now.identity() == then.identity() && now.stamp() != then.stamp() {
                true => Self::list(lister, &(&now).into(), sides, extent, true),
                false => Err(error),
            }
        })
    }

    fn list(
        lister: &Lister,
        source: &InputFile,
        sides: &[usize],
        extent: &[usize],
        has_grown: bool,
    ) -> Result<Self> {
        let along = extent.iter().zip(sides).map(|(len, &side)| len.div_ceil(side)).collect();
        let mut index = Self { along, entries: Vec::new() };
        let mut add = |ChunkRecord { origin, offset, len, skipped }: ChunkRecord| {
            let axes = || {
                let axes = origin.iter().zip(sides).zip(extent);
                axes.map(|((&first, &side), &len)| (first as usize, side, len))
            };
            let is_inside = axes().all(|(first, _, len)| first < len);
            if has_grown && !is_inside {
                return Ok(());
            }
            let is_aligned = axes().all(|(first, side, _)| first % side == 0);
            ensure!(is_inside && is_aligned && len > 0, MISMATCH);
            ensure!(
                offset.saturating_add(len) <= source.len,
                "the file is truncated or damaged: a chunk lies past its end"
            );
            let number = chunk_number(axes().map(|(first, side, _)| first / side), &index.along);
            index.entries.push(ChunkEntry { number, offset, len: len.try_into()?, skipped });
            Ok(())
        };
        let mut nodes = Vec::new();
        match lister {
            Lister::Nobody => {}
            Lister::Tree { base, root } => {
                nodes = for_each_chunk(
                    &Hdf5Image::new(source.bytes.clone(), *base)?,
                    *root,
                    extent.len(),
                    &mut add,
                )?
            }
            Lister::Library(list) => list(extent.len(), &mut add)?,
        }
        index.entries.sort_unstable_by_key(|entry| entry.number);
        index.entries.shrink_to_fit();
        index.check_places(source, nodes)?;
        Ok(index)
    }

    /// Refuses chunks that lie on each other, or on the `nodes` of their tree.
    fn check_places(&self, source: &InputFile, nodes: Vec<Range<u64>>) -> Result<()> {
        let (entries, mut start) = (&self.entries, [0; CHUNK_NODE.len()]);
        // If damage has zeroed the level of the root, its child nodes are listed as chunks.
        if let ([_], Some(first)) = (&nodes[..], entries.first())
            && entries.len() < self.along.iter().product()
            && source.bytes.read_range(first.offset, &mut start).is_ok()
        {
            ensure!(start != *CHUNK_NODE, MISMATCH);
        }
        let mut places = nodes;
        places.extend(entries.iter().map(|it| it.offset..it.offset + u64::from(it.len)));
        places.sort_by_key(|place| place.start);
        ensure!(
            places.is_sorted_by(|a, b| a.end <= b.start)
                && entries.is_sorted_by(|a, b| a.number < b.number),
            "the file is damaged: its index of chunks puts two things in one place"
        );
        Ok(())
    }

    /// `None` for a chunk that was never written.
    fn get(&self, chunk: &[usize]) -> Option<ChunkEntry> {
        let number = chunk_number(chunk.iter().copied(), &self.along);
        let search = || {
            self.entries
                .binary_search_by_key(&number, |entry| entry.number)
                .ok()
                .map(|at| &self.entries[at])
        };
        self.entries.get(number).filter(|entry| entry.number == number).or_else(search).copied()
    }
}
