//! The job that stores a field: a copy, or any element-wise computation.

use std::sync::Arc;

use anyhow::Result;

use super::stage::weight;
use super::staged::staged;
use super::{BLOCK_BYTES, Destination, Job, Scratch, Sink, Tiling};
use crate::dataset::{
    ByteOrder, ChunkFormat, Cut, Effort, FieldRef, Header, Region, Span, Values, VarId, Work,
    encoding_memory,
};

/// Shorter writes are dominated by the system call.
const MIN_WRITE_BYTES: usize = 32 << 10;
const MAX_TILE_BYTES: usize = 16 << 20;
/// Fewer tiles than this are cut finer if each is more work than reading that many bytes.
const FEW_TILES: usize = 64;
const MAX_TILE_WEIGHT: u64 = 8 << 20;

const MAX_INFLATIONS: usize = 4;
/// Fewer reads than this for a tile are no reason to copy its field.
const MIN_CRUMBS: u64 = 256;
const MAX_SLAB_BYTES: usize = 64 << 20;
/// A tile cuts across the rows of a temporary file, so it must be large to give long reads.
const SPILLED_TILE_BYTES: usize = 8 << 20;

/// Writing a byte to a temporary file and reading it back, in bytes read from the page cache.
const SPILL_WEIGHT: usize = 3;

pub struct Transfer {
    label: String,
    field: FieldRef,
    to: Destination,
    /// Where the field's first element goes.
    origin: Vec<usize>,
    /// The output's chunks, as far as its header tells them.
    chunks: Option<ChunkFormat>,
    tiles: Tiling,
    /// The size that tiles aim at, and the most that whole chunks of the input may make them.
    tile_bytes: (usize, usize),
    /// Whether the field is one arithmetic operation on two others.
    pub is_binary: bool,
}

/// `field`, computed once for all that read it.
pub fn stored(label: &str, field: FieldRef) -> FieldRef {
    let (job, array) = Transfer::to_scratch(label, field);
    staged(job, vec![array]).remove(0)
}

/// `field`, or a copy of it that is quicker to read in boxes with these `sides`. `work` is the cost
/// of reading so many `elements` of it in that way. An axis without a side may be cut anywhere.
pub(super) fn rechunked(
    label: &str,
    field: FieldRef,
    sides: &[Option<usize>],
    work: &Work,
    elements: usize,
) -> FieldRef {
    if field.elements() == 0 || !is_worth_copying(&field, work, elements) {
        return field;
    }
    let (job, array) = Transfer::to_boxes(label, field, sides, SPILLED_TILE_BYTES);
    staged(job, vec![array]).remove(0)
}

/// The blocks in which a field is quickest to read.
fn natural_blocks(field: &FieldRef) -> Tiling {
    Tiling::blocks(field.shape(), field.grain(), BLOCK_BYTES / field.ty().nominal_size())
}

/// Whether the `work` of reading so many `elements` is well over that of a temporary copy.
fn is_worth_copying(field: &FieldRef, work: &Work, elements: usize) -> bool {
    let (mut in_order, block) = (Work::default(), natural_blocks(field).region(0));
    field.cost(&block, &mut in_order);
    let spilling = SPILL_WEIGHT * field.ty().nominal_size();
    let copying = weight(&in_order) as f64 / block.elements() as f64 + spilling as f64;
    weight(work) as f64 > 2.0 * copying * elements as f64
}

impl Transfer {
    pub fn to_variable(header: &Header, var: VarId, field: FieldRef) -> Self {
        assert_eq!(header.shape(var), field.shape(), "{}", header.label(var));
        Self::to_part_of_variable(header, var, vec![0; field.shape().len()], field)
    }

    /// Writes the field from `origin` on, as when records are appended.
    pub fn to_part_of_variable(
        header: &Header,
        var: VarId,
        origin: Vec<usize>,
        field: FieldRef,
    ) -> Self {
        let variable = &header.variables[var];
        assert_eq!(variable.ty, field.ty(), "{}", variable.name);
        let storage = &variable.storage;
        let chunks =
            storage.chunks.clone().filter(|_| header.format.is_hdf5()).map(|shape| ChunkFormat {
                ty: variable.ty,
                order: storage.order.unwrap_or(ByteOrder::NATIVE),
                shape,
                filters: storage.filters.clone(),
            });
        Self::new(header.label(var), field, Destination::Variable(var), origin, chunks)
    }

    /// The job that computes `field` once, and the array that later steps read in its place.
    pub fn to_scratch(label: &str, field: FieldRef) -> (Self, Arc<Scratch>) {
        let scratch = Scratch::new(field.ty(), field.shape());
        let origin = vec![0; field.shape().len()];
        (
            Self::new(label.to_owned(), field, Destination::Scratch(scratch.clone()), origin, None),
            scratch,
        )
    }

    /// The same for an array that is quick to read in boxes with these `sides`. Along an axis
    /// without one, the field is copied in slabs of about `slab_bytes`.
    fn to_boxes(
        label: &str,
        field: FieldRef,
        sides: &[Option<usize>],
        slab_bytes: usize,
    ) -> (Self, Arc<Scratch>) {
        let (ty, shape, mut blocks) = (field.ty(), field.shape(), natural_blocks(&field));
        for axis in (0..shape.len()).rev().filter(|&axis| sides[axis].is_none()) {
            blocks.grow(axis, slab_bytes / ty.nominal_size() / blocks.box_elements());
        }
        let sides: Vec<usize> =
            (0..shape.len()).map(|axis| sides[axis].unwrap_or(blocks.extent(axis))).collect();
        let (array, origin) = (Scratch::in_boxes(ty, shape, &sides), vec![0; shape.len()]);
        let chunks =
            ChunkFormat { ty, order: ByteOrder::NATIVE, shape: sides, filters: Vec::new() };
        let to = Destination::Scratch(array.clone());
        let mut job = Self::new(label.to_owned(), field, to, origin, Some(chunks));
        job.tile_bytes = (slab_bytes, slab_bytes.max(MAX_TILE_BYTES));
        job.cut();
        (job, array)
    }

    fn new(
        label: String,
        field: FieldRef,
        to: Destination,
        origin: Vec<usize>,
        chunks: Option<ChunkFormat>,
    ) -> Self {
        let (tiles, tile_bytes) = (Tiling::new(&[], Vec::new()), (BLOCK_BYTES, MAX_TILE_BYTES));
        let mut job =
            Self { label, field, to, origin, chunks, tiles, tile_bytes, is_binary: false };
        job.cut();
        // A small result can take much reading, as a point's series does. Cut it finer to share that.
        let (tiles, room) = (&job.tiles, BLOCK_BYTES / job.largest_tile_bytes());
        if (1..FEW_TILES).contains(&tiles.count()) && tiles.box_elements() >= FEW_TILES && room > 0
        {
            let mut work = Work::default();
            job.field.cost(&tiles.region(0), &mut work);
            if let finer @ 2.. = weight(&work) / MAX_TILE_WEIGHT {
                job.tile_bytes.0 /= (finer as usize).min(FEW_TILES) * room;
                job.cut();
            }
        }
        job
    }

    fn cut(&mut self) {
        let (usual, most) = self.tile_bytes;
        self.tiles = match &self.chunks {
            Some(chunks) => {
                chunked_tiles(&self.field, chunk_cuts(&chunks.shape, &self.origin), usual, most)
            }
            None => contiguous_tiles(&self.field, usual, most),
        };
    }

    fn largest_tile_bytes(&self) -> usize {
        self.tiles.box_elements() * self.field.ty().nominal_size()
    }

    fn placed(&self, region: &Region) -> Region {
        region
            .iter()
            .zip(&self.origin)
            .map(|(span, origin)| Span::new(span.start + origin, span.len))
            .collect()
    }

    /// The tile's output chunks, if the first of them can be copied without inflating it.
    fn passable(&self, tile: &Region, format: &ChunkFormat) -> Option<Vec<Region>> {
        let cuts = chunk_cuts(&format.shape, &self.origin);
        if format.filters.is_empty() || cuts.iter().any(|cut| cut.phase != 0) {
            return None;
        }
        let mut chunks = Tiling::new(self.field.shape(), cuts).split(tile).peekable();
        self.field.chunk_size(chunks.peek()?, format)?;
        Some(chunks.collect())
    }

    fn copy(&self, region: &Region, sink: &dyn Sink) -> Result<()> {
        sink.write(&self.to, &self.placed(region), self.field.read(region)?)
    }

    fn copy_cost(&self, region: &Region, work: &mut Work) {
        self.field.cost(region, work);
        self.write_cost(region, work);
    }

    pub fn tile(&self, index: usize) -> Region {
        self.tiles.region(index)
    }

    /// Adds the cost of holding and writing a region, without that of reading it.
    pub fn write_cost(&self, region: &Region, work: &mut Work) {
        let (shape, size) = (self.field.shape(), self.field.ty().nominal_size());
        let Some(format) = &self.chunks else {
            work.hold(region.elements() * size);
            let run = contiguous_run(shape, &region.shape());
            return work.add(Effort::WriteCalls, region.elements() / run.max(1));
        };
        let chunks = Tiling::new(shape, chunk_cuts(&format.shape, &self.origin));
        let encoding = encoding_memory(chunks.box_elements() * size, &format.filters);
        work.hold(region.elements() * size + encoding);
        store_cost(chunks.inside(region).count(), chunks.box_elements() * size, work);
    }
}

impl Job for Transfer {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        vec![self.to.clone()]
    }

    fn tiles(&self) -> usize {
        self.tiles.count()
    }

    fn run(&self, tile: usize, _part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        let tile = self.tiles.region(tile);
        if let Destination::Variable(var) = self.to
            && let Some(format) = sink.chunk_format(var)
            // Tiles are whole chunks only of the shape that they were cut for.
            && self.chunks.as_ref().is_some_and(|planned| planned.shape == format.shape)
            && let Some(chunks) = self.passable(&tile, format)
        {
            for region in chunks {
                match self.field.read_chunk(&region, format)? {
                    Some(chunk) => sink.write_chunk(var, &self.placed(&region), chunk)?,
                    None => self.copy(&region, sink)?,
                }
            }
        } else {
            self.copy(&tile, sink)?;
        }
        Ok(None)
    }

    fn cost(&self, tile: usize, _part: usize, work: &mut Work) {
        let tile = self.tiles.region(tile);
        let passable =
            self.chunks.as_ref().and_then(|format| Some((format, self.passable(&tile, format)?)));
        let Some((format, chunks)) = passable else {
            return self.copy_cost(&tile, work);
        };
        for region in chunks {
            let Some(stored) = self.field.chunk_size(&region, format) else {
                self.copy_cost(&region, work);
                continue;
            };
            work.add(Effort::ReadCalls, 1);
            store_cost(1, stored, work);
            work.add(Effort::ReadBytes, stored);
            work.add(Effort::PassedBytes, region.elements() * format.ty.nominal_size());
            work.hold(stored);
        }
    }

    /// Where new chunks lie across the old layout, each tile would inflate most of the input again,
    /// or read it in crumbs. The field is then read once, in order, into a temporary file.
    fn split_off(&mut self) -> Option<Box<dyn Job>> {
        self.chunks.as_ref().filter(|_| self.tiles.count() > 1)?;
        let (mut work, tile) = (Work::default(), self.tile(0));
        self.field.cost(&tile, &mut work);
        let is_wasteful = match work.count(Effort::InflateBytes) + work.count(Effort::UnzstdBytes) {
            0 => {
                work.count(Effort::ReadCalls) > MIN_CRUMBS
                    && is_worth_copying(&self.field, &work, tile.elements())
            }
            _ => {
                let grain = Tiling::new(self.field.shape(), self.field.grain());
                let across = |axis| grain.extent(axis).div_ceil(self.tiles.extent(axis));
                (0..tile.len()).map(across).product::<usize>() > MAX_INFLATIONS
                    && grain.inside(&tile).count() > 1
            }
        };
        if !is_wasteful {
            return None;
        }
        // A slab and a tile have one box in common, which is to be about a block.
        let bytes = self.field.elements() * self.field.ty().nominal_size();
        let side = (bytes.saturating_mul(BLOCK_BYTES)).isqrt().clamp(BLOCK_BYTES, MAX_SLAB_BYTES);
        self.tile_bytes = (side, side.max(MAX_TILE_BYTES));
        self.cut();
        let blocks = natural_blocks(&self.field);
        let shorter = |axis| Some(self.tiles.extent(axis)).filter(|&it| it < blocks.extent(axis));
        let sides: Vec<_> = (0..tile.len()).map(shorter).collect();
        let (earlier, copy) = Self::to_boxes(&self.label, self.field.clone(), &sides, side);
        self.field = copy;
        self.cut();
        Some(Box::new(earlier))
    }

    fn elements(&self) -> Option<usize> {
        Some(self.field.elements())
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.field]
    }

    fn shrink(&mut self) -> bool {
        let most = self.tile_bytes.1.min(self.largest_tile_bytes()) / 2;
        if most < MIN_WRITE_BYTES {
            return false;
        }
        self.tile_bytes = (self.tile_bytes.0.min(most), most);
        self.cut();
        true
    }
}

fn store_cost(chunks: usize, bytes: usize, work: &mut Work) {
    /// The time for a chunk includes that of writing one that is smaller than a page.
    const PAGE_BYTES: usize = 4 << 10;
    work.add(Effort::StoredChunks, chunks);
    work.add(Effort::WriteCalls, if bytes > PAGE_BYTES { chunks } else { 0 });
}

fn chunk_cuts(chunk: &[usize], origin: &[usize]) -> Vec<Cut> {
    chunk.iter().zip(origin).map(|(&size, origin)| Cut { size, phase: origin % size }).collect()
}

/// The elements of a box of `extent` that lie next to each other in an array of `shape`.
fn contiguous_run(shape: &[usize], extent: &[usize]) -> usize {
    let partial = (0..shape.len()).rfind(|&axis| extent[axis] < shape[axis]).unwrap_or(0);
    extent[partial..].iter().product()
}

/// Tiles of whole output chunks, which cover an input chunk where memory allows.
fn chunked_tiles(field: &FieldRef, chunks: Vec<Cut>, bytes: usize, most: usize) -> Tiling {
    let (shape, size) = (field.shape(), field.ty().nominal_size());
    let mut tiles = Tiling::new(shape, chunks);
    for (axis, cut) in field.grain().iter().enumerate().rev() {
        let wanted = cut.size.min(shape[axis]).div_ceil(tiles.extent(axis));
        tiles.grow(axis, wanted.min(most / size / tiles.box_elements()));
    }
    Tiling::blocks(shape, tiles.cuts().to_vec(), bytes / size)
}

/// Tiles of whole input chunks, long enough in the output's last axes to be written cheaply.
fn contiguous_tiles(field: &FieldRef, bytes: usize, most: usize) -> Tiling {
    let (shape, size) = (field.shape(), field.ty().nominal_size());
    let mut tiles = Tiling::blocks(shape, field.grain(), bytes / size);
    tiles.shrink(0..shape.len(), most / size);
    let mut run = size;
    for axis in (0..shape.len()).rev() {
        let wanted = (bytes / (BLOCK_BYTES / MIN_WRITE_BYTES)).div_ceil(run * tiles.extent(axis));
        if !tiles.grow(axis, wanted.min(most / size / tiles.box_elements())) {
            break;
        }
        run *= tiles.extent(axis);
    }
    tiles
}
