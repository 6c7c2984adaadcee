//! A chunked variable, read and decoded by whichever thread asks.

use anyhow::{Context, Result};

use super::cache::{self, CachedChunks};
use super::codec::{self, DecodedChunk};
use super::grid::{Overlap, overlaps};
use super::shuffle::unshuffle_run;
use super::store::{ChunkEntry, ChunkStore};
use crate::dataset::{
    ByteOrder, ChunkFormat, Cut, DataType, Effort, Field, Filter, Region, Values, Work,
};
use crate::io::buffer::ByteBuffer;
use crate::io::contiguous::read_block;
use crate::io::fill::{box_within, held};
use crate::io::mapping::{Mapping, repeat};

pub struct Chunked {
    pub store: Box<dyn ChunkStore>,
    pub format: ChunkFormat,
    pub shape: Vec<usize>,
    /// What the file holds, which may be less than `shape` along unlimited dimensions.
    pub extent: Vec<usize>,
    /// One element of a chunk that was never written, and one beyond `extent`.
    pub unwritten: Vec<u8>,
    pub beyond: Vec<u8>,
    pub cached: CachedChunks,
}

impl Chunked {
    fn width(&self) -> usize {
        self.format.ty.nominal_size()
    }

    fn chunk_bytes(&self) -> usize {
        self.format.shape.iter().product::<usize>() * self.width()
    }

    fn mapping(&self, overlap: &Overlap, region: &Region) -> Mapping {
        Mapping::between(
            self.width(),
            &self.format.shape,
            &overlap.inside,
            &region.shape(),
            &overlap.place,
        )
    }

    fn gather(&self, region: &Region, block: &mut [u8]) -> Result<()> {
        let held = held(region, &self.extent);
        if held.elements() < region.elements() {
            repeat(&self.beyond, block);
        }
        for overlap in overlaps(&held, &self.format.shape) {
            let mapping = self.mapping(&overlap, region);
            match self.store.find(&overlap.chunk)? {
                None => mapping.fill(&self.unwritten, block),
                Some(entry) if self.format.filters.is_empty() => {
                    let stored = self.store.bytes(&overlap.chunk)?;
                    mapping.shifted(entry.offset as usize).read(&*stored, block)?
                }
                Some(entry) if overlap.is_whole(&self.format.shape, &self.extent) => {
                    self.copy_out(&self.decode(&overlap, entry)?, &mapping, block)
                }
                Some(entry) => {
                    let elements = overlap.chunk_elements(&self.format.shape, &self.extent);
                    let decode = || self.decode(&overlap, entry);
                    let decoded = self.cached.fetch(
                        entry.number,
                        self.chunk_bytes(),
                        elements,
                        overlap.inside.elements(),
                        decode,
                    )?;
                    self.copy_out(&decoded, &mapping, block);
                }
            }
        }
        self.store.ensure_unambiguous(block)
    }

    fn read_stored(&self, overlap: &Overlap, entry: ChunkEntry, out: &mut [u8]) -> Result<()> {
        self.store.bytes(&overlap.chunk)?.read_range(entry.offset, out)?;
        // A concurrent append may move a partly filled chunk and reuse its old place.
        let elements = overlap.chunk_elements(&self.format.shape, &self.extent);
        if elements * self.width() < self.chunk_bytes() {
            self.store.ensure_unmoved(&overlap.chunk, entry)?;
        }
        Ok(())
    }

    fn decode(&self, overlap: &Overlap, entry: ChunkEntry) -> Result<DecodedChunk> {
        let mut stored = ByteBuffer::new(entry.len as usize)?;
        self.read_stored(overlap, entry, &mut stored)?;
        let decoded = codec::decode(
            &self.format.filters,
            entry.skipped,
            stored,
            self.chunk_bytes(),
            self.width(),
        );
        decoded
            .with_context(|| format!("the chunk at byte {} is damaged or too large", entry.offset))
    }

    fn copy_out(&self, decoded: &DecodedChunk, mapping: &Mapping, block: &mut [u8]) {
        if !decoded.in_planes {
            return mapping.gather(&decoded.bytes, block);
        }
        let width = self.width();
        mapping.for_each_run(|at| {
            unshuffle_run(
                &decoded.bytes,
                width,
                at.stored / width,
                &mut block[at.block..][..mapping.run()],
            )
        });
    }

    /// The stored chunk that holds exactly `region`, with every filter applied.
    fn stored_chunk(&self, region: &Region, format: &ChunkFormat) -> Option<(Overlap, ChunkEntry)> {
        if *format != self.format || held(region, &self.extent) != *region {
            return None;
        }
        let overlap = overlaps(region, &format.shape).next()?;
        let exact = overlap.is_whole(&format.shape, &self.extent)
            && overlap.inside.elements() == region.elements();
        let entry = exact.then(|| self.store.find(&overlap.chunk))?.ok()??;
        (entry.skipped == 0).then_some((overlap, entry))
    }
}

impl Field for Chunked {
    fn ty(&self) -> DataType {
        self.format.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        read_block(self, region, || self.store.failure())
    }

    fn read_into(&self, region: &Region, bytes: &mut [u8]) -> Result<ByteOrder> {
        self.gather(region, bytes).with_context(|| self.store.failure())?;
        Ok(self.format.order)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        /// Reads this long are assumed to go through the whole chunk, and to share one decoding.
        const SWEEP_BYTES: usize = 32 << 10;
        for overlap in overlaps(&held(region, &self.extent), &self.format.shape) {
            let mapping = self.mapping(&overlap, region);
            let Ok(entry) = self.store.find(&overlap.chunk) else { return };
            let Some(entry) = entry else {
                work.add(Effort::PassBytes, mapping.bytes());
                continue;
            };
            if self.format.filters.is_empty() {
                mapping.read_cost(work);
                continue;
            }
            let elements = overlap.chunk_elements(&self.format.shape, &self.extent);
            let wanted =
                if mapping.run() >= SWEEP_BYTES { overlap.inside.elements() } else { elements };
            let share = |bytes: usize| (bytes as f64 * (wanted as f64 / elements as f64)) as usize;
            work.add(Effort::ReadCalls, usize::from(wanted == elements));
            work.add(Effort::DecodedChunks, usize::from(wanted == elements));
            if self.chunk_bytes() > cache::MAX_BYTES {
                work.add(Effort::AwaitedBytes, share(self.chunk_bytes()));
            }
            work.add(Effort::ReadBytes, share(entry.len as usize));
            for filter in &self.format.filters {
                match filter {
                    Filter::Deflate(_) => work.add(Effort::InflateBytes, share(self.chunk_bytes())),
                    Filter::Zstd(_) => work.add(Effort::UnzstdBytes, share(self.chunk_bytes())),
                    Filter::Shuffle => work.add(Effort::ShuffleBytes, mapping.bytes()),
                    _ => work.add(Effort::PassBytes, share(self.chunk_bytes())),
                }
            }
            if !self.format.filters.contains(&Filter::Shuffle) {
                work.add(Effort::PassBytes, mapping.bytes());
            }
            work.hold(entry.len as usize + self.chunk_bytes() + region.elements() * self.width());
        }
    }

    fn grain(&self) -> Vec<Cut> {
        match self.format.filters.is_empty() {
            true => plain_grain(&self.format.shape, self.width()),
            false => self.format.shape.iter().map(|&side| Cut::every(side)).collect(),
        }
    }

    fn chunk_size(&self, region: &Region, format: &ChunkFormat) -> Option<usize> {
        self.stored_chunk(region, format).map(|(_, entry)| entry.len as usize)
    }

    fn read_chunk(&self, region: &Region, format: &ChunkFormat) -> Result<Option<Vec<u8>>> {
        let Some((overlap, entry)) = self.stored_chunk(region, format) else { return Ok(None) };
        let mut chunk = vec![0; entry.len as usize];
        let read = self.read_stored(&overlap, entry, &mut chunk);
        read.with_context(|| self.store.failure())?;
        Ok(Some(chunk))
    }
}

/// Where to cut an array whose chunks, of elements of `width` bytes, are stored as they are.
fn plain_grain(sides: &[usize], width: usize) -> Vec<Cut> {
    /// Larger chunks are read in parts as cheaply as whole.
    const WHOLE_BYTES: usize = 256 << 10;
    let cut = |(part, &side): (usize, &usize)| {
        if part == side { Cut::every(side) } else { Cut::ANYWHERE }
    };
    box_within(sides, WHOLE_BYTES / width).into_iter().zip(sides).map(cut).collect()
}
