//! Where each chunk of a variable lies in its file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};

use super::chunk_tree::{CHUNK_NODE, for_each_chunk};
use crate::dataset::ChunkFormat;
use crate::io::bytes::{Bytes, read_failure};
use crate::io::chunk::{ChunkEntry, ChunkStore, chunk_number};
use crate::io::hdf5::Hdf5Image;
use crate::io::source::{CHANGED, LocalFile, Stamp};
use crate::io::stored::{ChunkRecord, Lister};

/// The chunks of a variable in an HDF5 file. Their index is read only if the variable is.
pub struct IndexedChunks {
    source: Arc<LocalFile>,
    label: String,
    lister: Lister,
    format: ChunkFormat,
    extent: Vec<usize>,
    index: OnceLock<Result<Index, String>>,
}

impl IndexedChunks {
    pub fn new(
        source: Arc<LocalFile>,
        label: String,
        lister: Lister,
        format: &ChunkFormat,
        extent: &[usize],
    ) -> Self {
        let (format, extent) = (format.clone(), extent.to_vec());
        Self { source, label, lister, format, extent, index: OnceLock::new() }
    }

    fn read_index(&self) -> Result<Index> {
        Index::read(&self.lister, &self.source, &self.format, &self.extent)
    }
}

impl ChunkStore for IndexedChunks {
    fn find(&self, chunk: &[usize]) -> Result<Option<ChunkEntry>> {
        let index = self.index.get_or_init(|| self.read_index().map_err(|it| format!("{it:#}")));
        Ok(index.as_ref().map_err(|cause| anyhow!("{cause}"))?.get(chunk))
    }

    fn bytes(&self, _chunk: &[usize]) -> Result<Arc<dyn Bytes>> {
        Ok(self.source.file()?)
    }

    fn ensure_unmoved(&self, chunk: &[usize], entry: ChunkEntry) -> Result<()> {
        if Stamp::of(&self.source.file()?.metadata()?) != self.source.stamp() {
            ensure!(self.read_index()?.get(chunk) == Some(entry), CHANGED);
        }
        Ok(())
    }

    fn failure(&self) -> String {
        read_failure(&self.label, &self.source.name, &*self.source)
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
        source: &Arc<LocalFile>,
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
        source: &Arc<LocalFile>,
        sides: &[usize],
        extent: &[usize],
    ) -> Result<Self> {
        Self::list(lister, source, sides, extent, false).or_else(|error| {
            // Records that were appended since the file was opened are no damage.
            let now = LocalFile::open(&source.name, source.path())?;
            match now.identity() == source.identity() && now.stamp() != source.stamp() {
                true => Self::list(lister, &now, sides, extent, true),
                false => Err(error),
            }
        })
    }

    fn list(
        lister: &Lister,
        source: &Arc<LocalFile>,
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
                offset.saturating_add(len) <= source.len(),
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
                    &Hdf5Image::new(source.clone(), *base)?,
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
    fn check_places(&self, source: &Arc<LocalFile>, nodes: Vec<Range<u64>>) -> Result<()> {
        let (entries, mut start) = (&self.entries, [0; CHUNK_NODE.len()]);
        // If damage has zeroed the level of the root, its child nodes are listed as chunks.
        if let ([_], Some(first)) = (&nodes[..], entries.first())
            && entries.len() < self.along.iter().product()
            && source.read_range(first.offset, &mut start).is_ok()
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
