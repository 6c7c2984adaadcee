//! A chunked variable, read and decoded by whichever thread asks.

use anyhow::{Context, Result, ensure};

use super::cache::{self, CachedChunk, CachedChunks, WantedChunk};
use super::codec::{self, DecodedChunk};
use super::grid::{ChunkId, Overlap, chunk_number, overlaps};
use super::shuffle::unshuffle_run;
use super::store::{ChunkEntry, ChunkStore, Recoding, StoredChunk};
use super::{spill, trial};
use crate::dataset::{
    ByteOrder, ChunkFormat, Cut, DataType, Effort, Field, Filter, Region, Values, Work,
};
use crate::io::buffer::ByteBuffer;
use crate::io::contiguous::read_block;
use crate::io::fill::{box_within, held};
use crate::io::mapping::{Mapping, repeat};
use crate::io::remote;

pub struct Chunked {
    pub store: Box<dyn ChunkStore>,
    pub format: ChunkFormat,
    pub shape: Vec<usize>,
    /// What the file holds, which may be less than `shape` along unlimited dimensions.
    pub extent: Vec<usize>,
    /// One element of a chunk that was never written, and one beyond `extent`.
    pub unwritten: Vec<u8>,
    pub beyond: Vec<u8>,
    pub recoding: Option<Box<dyn Recoding>>,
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

    fn number(&self, overlap: &Overlap) -> usize {
        let along =
            self.extent.iter().zip(&self.format.shape).map(|(len, &side)| len.div_ceil(side));
        chunk_number(overlap.chunk.iter().copied(), &along.collect::<ChunkId>())
    }

    /// Whether values are read straight from where they are stored.
    fn is_plain(&self) -> bool {
        self.format.filters.is_empty() && self.recoding.is_none() && self.store.reads_parts()
    }

    /// Whether a chunk is decoded as a stream, into a temporary file.
    fn spills(&self) -> bool {
        self.chunk_bytes() > self.cached.max_held_bytes
            && spill::can_stream(&self.format.filters)
            && self.recoding.is_none()
            && self.store.reads_parts()
            && !self.store.is_remote()
    }

    fn gather(&self, region: &Region, block: &mut [u8]) -> Result<()> {
        let held = held(region, &self.extent);
        if held.elements() < region.elements() {
            repeat(&self.beyond, block);
        }
        let mut overlaps = overlaps(&held, &self.format.shape);
        let mut gather = |overlap: &Overlap| self.gather_one(overlap, region, block);
        match self.store.is_remote() {
            true => {
                let ask = |overlap: &Overlap| drop(self.foresee(overlap, region));
                remote::read_ahead(overlaps, ask, gather)?
            }
            false => overlaps.try_for_each(|overlap| gather(&overlap))?,
        }
        self.store.ensure_unambiguous(block)
    }

    fn gather_one(&self, overlap: &Overlap, region: &Region, block: &mut [u8]) -> Result<()> {
        let mapping = self.mapping(overlap, region);
        if self.is_plain() || overlap.is_whole(&self.format.shape, &self.extent) {
            match self.store.fetch(&overlap.chunk)? {
                None => mapping.fill(&self.unwritten, block),
                Some(StoredChunk { entry, bytes }) if self.is_plain() => {
                    ensure!(
                        entry.len as usize == self.chunk_bytes(),
                        "{} is truncated or damaged",
                        self.store.label(&overlap.chunk, entry)
                    );
                    mapping.shifted(entry.offset as usize).read(&*bytes, block)?
                }
                Some(stored) => self.copy_out(&self.decode(overlap, &stored)?, &mapping, block)?,
            }
            return Ok(());
        }
        if !self.store.is_remote() && self.store.foresee(&overlap.chunk)?.is_none() {
            mapping.fill(&self.unwritten, block);
            return Ok(());
        }
        let decode = || match self.store.fetch(&overlap.chunk)? {
            Some(stored) => self.decode(overlap, &stored),
            None => {
                let mut bytes = ByteBuffer::new(self.chunk_bytes())?;
                repeat(&self.unwritten, &mut bytes);
                Ok(CachedChunk::Held(DecodedChunk { bytes, in_planes: false }))
            }
        };
        let wanted = WantedChunk {
            number: self.number(overlap),
            bytes: self.chunk_bytes(),
            elements: overlap.chunk_elements(&self.format.shape, &self.extent),
            wanted: overlap.inside.elements(),
            spills: self.spills(),
            is_remote: self.store.is_remote(),
        };
        let decoded = self.cached.fetch(wanted, decode)?;
        self.copy_out(&decoded, &mapping, block)
    }

    /// The chunk's entry, with what must be fetched for the overlap noted as wanted.
    fn foresee(&self, overlap: &Overlap, region: &Region) -> Result<Option<ChunkEntry>> {
        /// A smaller chunk is fetched whole rather than in parts.
        const MIN_PARTED_BYTES: usize = 1 << 20;
        if !self.store.is_remote() {
            return self.store.foresee(&overlap.chunk);
        }
        if self.is_plain() && self.chunk_bytes() >= MIN_PARTED_BYTES {
            return Ok(self.store.fetch(&overlap.chunk)?.map(|StoredChunk { entry, bytes }| {
                self.mapping(overlap, region).shifted(entry.offset as usize).foresee(&*bytes);
                entry
            }));
        }
        match self.cached.holds(self.number(overlap)) {
            true => Ok(Some(ChunkEntry::unknown())),
            false => self.store.foresee(&overlap.chunk),
        }
    }

    /// A concurrent append may move a partly filled chunk and reuse its old place.
    fn ensure_unmoved(&self, overlap: &Overlap, entry: ChunkEntry) -> Result<()> {
        let elements = overlap.chunk_elements(&self.format.shape, &self.extent);
        match elements * self.width() < self.chunk_bytes() {
            true => self.store.ensure_unmoved(&overlap.chunk, entry),
            false => Ok(()),
        }
    }

    fn decode(&self, overlap: &Overlap, stored: &StoredChunk) -> Result<CachedChunk> {
        let (entry, filters, len) = (stored.entry, &self.format.filters, self.chunk_bytes());
        let label = || self.store.label(&overlap.chunk, entry);
        if self.spills() {
            let values = spill::decode(filters, stored, len, self.width());
            self.ensure_unmoved(overlap, entry)?;
            return values.map(CachedChunk::Spilled).with_context(label);
        }
        let bytes = stored.read()?;
        self.ensure_unmoved(overlap, entry)?;
        let decoded = match &self.recoding {
            Some(recoding) => recoding.decode(filters, bytes, self.format.shape.iter().product()),
            None => codec::decode(filters, entry.skipped, bytes, len, self.width()),
        };
        decoded
            .map(CachedChunk::Held)
            .with_context(|| format!("{} is damaged or too large", label()))
    }

    fn copy_out(&self, chunk: &CachedChunk, mapping: &Mapping, block: &mut [u8]) -> Result<()> {
        match chunk {
            CachedChunk::Spilled(values) => return mapping.read(&**values, block),
            CachedChunk::Held(decoded) => self.copy_held(decoded, mapping, block),
        }
        Ok(())
    }

    fn copy_held(&self, decoded: &DecodedChunk, mapping: &Mapping, block: &mut [u8]) {
        if !decoded.in_planes {
            return mapping.gather(&decoded.bytes, block);
        }
        let width = self.width();
        macro_rules! one_by_one {
            ($width:literal) => {{
                let count = decoded.bytes.len() / $width;
                let planes: [&[u8]; $width] =
                    std::array::from_fn(|at| &decoded.bytes[at * count..][..count]);
                return mapping.for_each_run(|at| {
                    block[at.block..][..$width]
                        .copy_from_slice(&planes.map(|plane| plane[at.stored / $width]))
                });
            }};
        }
        // Under a stride, a call for each value would take most of the time.
        match (mapping.run(), width) {
            (2, 2) => one_by_one!(2),
            (4, 4) => one_by_one!(4),
            (8, 8) => one_by_one!(8),
            _ => {}
        }
        mapping.for_each_run(|at| {
            unshuffle_run(
                &decoded.bytes,
                width,
                at.stored / width,
                &mut block[at.block..][..mapping.run()],
            )
        });
    }

    /// The overlap with the one chunk that holds exactly `region`, if that is stored in `format`.
    fn exact_overlap(&self, region: &Region, format: &ChunkFormat) -> Option<Overlap> {
        let is_alike =
            *format == self.format && self.recoding.is_none() && !self.store.is_ambiguous();
        if !is_alike || held(region, &self.extent) != *region {
            return None;
        }
        overlaps(region, &format.shape).next().filter(|overlap| {
            overlap.is_whole(&format.shape, &self.extent)
                && overlap.inside.elements() == region.elements()
        })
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
            let Ok(entry) = self.foresee(&overlap, region) else { return };
            let Some(entry) = entry else {
                work.add(Effort::PassBytes, mapping.bytes());
                continue;
            };
            if self.is_plain() {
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
            if self.recoding.is_none() && !self.store.is_remote() {
                let chunk = || self.store.fetch(&overlap.chunk).ok().flatten();
                trial::offer(&self.format, share(self.chunk_bytes()), chunk);
            }
            for filter in &self.format.filters {
                match filter {
                    _ if filter.compresses() => {
                        filter.add_expanding(share(self.chunk_bytes()), work)
                    }
                    Filter::Shuffle => work.add(Effort::ShuffleBytes, mapping.bytes()),
                    _ => work.add(Effort::PassBytes, share(self.chunk_bytes())),
                }
            }
            work.add(Effort::GatherElements, 4 * mapping.bytes() / mapping.run().max(1));
            if !overlap.is_whole(&self.format.shape, &self.extent) && !self.spills() {
                work.cached = work.cached.max(self.chunk_bytes() as u64);
            }
            if !self.format.filters.contains(&Filter::Shuffle) {
                work.add(Effort::PassBytes, mapping.bytes());
            }
            let decoding = match self.spills() {
                true => 8 * spill::PIECE_BYTES,
                false => entry.len as usize + self.chunk_bytes(),
            };
            work.hold(decoding + region.elements() * self.width());
        }
    }

    fn grain(&self) -> Vec<Cut> {
        match self.is_plain() {
            true => plain_grain(&self.format.shape, self.width()),
            false => self.format.shape.iter().map(|&side| Cut::every(side)).collect(),
        }
    }

    fn chunk_size(&self, region: &Region, format: &ChunkFormat) -> Option<usize> {
        let entry = self.store.foresee(&self.exact_overlap(region, format)?.chunk).ok()??;
        (entry.skipped == 0).then_some(entry.len as usize)
    }

    fn read_chunk(&self, region: &Region, format: &ChunkFormat) -> Result<Option<Vec<u8>>> {
        let Some(overlap) = self.exact_overlap(region, format) else { return Ok(None) };
        let read = || {
            let stored = self.store.fetch(&overlap.chunk)?.filter(|it| it.entry.skipped == 0);
            let Some(StoredChunk { entry, bytes }) = stored else { return Ok(None) };
            let mut chunk = vec![0; entry.len as usize];
            bytes.read_range(entry.offset, &mut chunk)?;
            self.ensure_unmoved(&overlap, entry).map(|()| Some(chunk))
        };
        read().with_context(|| self.store.failure())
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
