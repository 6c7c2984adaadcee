//! Cuts a reduction into tiles of outputs, parts of a tile's inputs, and blocks.
//!
//! The cuts fix the order of additions, so they depend on the input's shape and storage alone.

use std::sync::Arc;

use super::geometry::MIN_COLUMNS;
use super::{Groups, Reduction};
use crate::dataset::{Cut, Region, Span};
use crate::plan::{BLOCK_BYTES, Tiling};

/// States of this many outputs share the second-level cache with a block.
const CACHED_OUTPUTS: usize = 16 << 10;
/// Only a stored chunk, or groups that interleave, make a tile larger than `CACHED_OUTPUTS`.
const MAX_OUTPUTS: usize = 1 << 20;
const BATCH_OUTPUTS: usize = 128 << 10;
const MAX_BLOCK_BYTES: usize = 16 << 20;
const MIN_DEPTH: usize = 4;
/// The state of pairs is larger, and slower to add to.
const MIN_PAIRS_DEPTH: usize = 16;
/// Enough input to dwarf the cost of scheduling a task and of writing its tile.
const TASK_BYTES: usize = 2 << 20;
/// The states of the tiles that advance through their inputs together.
const ABREAST_STATE_BYTES: usize = 2 << 20;
/// One index of the grouped axis is worth a read of its own from this size on.
const MIN_SLAB_BYTES: usize = 16 << 10;

pub struct Tiles {
    input_shape: Vec<usize>,
    result_shape: Vec<usize>,
    /// The reduced axes and the grouped one.
    collapsed: Vec<bool>,
    groups: Option<(usize, Arc<Groups>)>,
    /// Whether each tile has one group and reads only its members, rather than a range of the axis.
    by_members: bool,
    blocks: Tiling,
    tiles: Tiling,
    /// Tiles of few inputs go to a task, and to the output, several at a time.
    batches: Tiling,
    parts: usize,
    abreast: usize,
    /// To save memory, each tile may be done as this many strips, which each inflate its chunks.
    strips: usize,
}

impl Tiles {
    pub fn new(reduction: &Reduction, planes: usize) -> Self {
        let field = &reduction.input.field;
        let (shape, size, grain) = (field.shape(), field.ty().nominal_size(), field.grain());
        let grouped = reduction.groups.as_ref().map(|(axis, _)| *axis);
        let collapsed: Vec<bool> = (0..shape.len())
            .map(|axis| reduction.axes.contains(&axis) || grouped == Some(axis))
            .collect();
        let chunked = grain.iter().any(|cut| cut.size > 1);
        let depth = if reduction.paired.is_some() { MIN_PAIRS_DEPTH } else { MIN_DEPTH };
        let blocks = blocks(shape, grain.clone(), &collapsed, size, depth);

        let result_shape = reduction.shape();
        let tile_cuts = blocks
            .cuts()
            .iter()
            .zip(&collapsed)
            .map(|(&cut, &collapsed)| if collapsed { Cut::ANYWHERE } else { cut });
        let mut tiles = Tiling::new(&result_shape, tile_cuts.collect());
        let mut inputs_per_output: usize = reduction.axes.iter().map(|&axis| shape[axis]).product();
        let mut by_members = false;
        if let Some((axis, groups)) = &reduction.groups {
            inputs_per_output *= groups.largest();
            let slab: usize = (axis + 1..shape.len()).map(|inner| blocks.extent(inner)).product();
            by_members = grain[*axis].size == 1 && slab * size >= MIN_SLAB_BYTES;
            if !by_members {
                // Take in every group that a block holds, so that no block is read once for each.
                let wanted = if groups.interleave() || grain[*axis].size >= shape[*axis] {
                    groups.count()
                } else {
                    4 * blocks.extent(*axis) / groups.largest()
                };
                tiles.grow(*axis, wanted.min(MAX_OUTPUTS / tiles.box_elements()));
            }
        }
        let tile_bytes = |tiles: &Tiling| (tiles.box_elements() * inputs_per_output * size).max(1);
        for axis in (0..shape.len()).rev().filter(|&axis| !(by_members && grouped == Some(axis))) {
            if !tiles.grow(
                axis,
                (TASK_BYTES / tile_bytes(&tiles)).min(CACHED_OUTPUTS / tiles.box_elements()),
            ) {
                break;
            }
        }
        // Each part allocates and merges its own states. Inflating is slow enough to allow smaller parts.
        let state_bytes = tiles.box_elements() * planes * size_of::<f64>();
        let part_bytes = TASK_BYTES
            .max(state_bytes * if chunked { 4 } else { 32 })
            .max(blocks.box_elements() * size);
        let parts = (tile_bytes(&tiles) / part_bytes).max(1);
        let room = (TASK_BYTES / tile_bytes(&tiles)).max(1) * tiles.box_elements();
        let batches = Tiling::blocks(&result_shape, tiles.cuts().to_vec(), room.min(BATCH_OUTPUTS));
        // Finishing one tile at a time would pass over the file once for each, so advance several together.
        let in_strips = parts > 1 && !chunked && collapsed[0] && grouped.is_none();
        let abreast = if in_strips { (ABREAST_STATE_BYTES / state_bytes).max(1) } else { 1 };
        let abreast = abreast.min(batches.count()).max(1);
        let groups = reduction.groups.clone();
        Self {
            input_shape: shape.to_vec(),
            result_shape,
            collapsed,
            groups,
            by_members,
            blocks,
            tiles,
            batches,
            parts,
            abreast,
            strips: 1,
        }
    }

    /// Has fewer states held at once. Each output still adds the same blocks in the same order.
    pub fn shrink(&mut self) -> bool {
        if self.abreast > 1 {
            self.abreast /= 2;
            return true;
        }
        let outputs = self.tiles.box_elements();
        let can_halve = self.batches.box_elements() == outputs
            && outputs / self.strips >= 2 * CACHED_OUTPUTS
            && self.collapsed.last() == Some(&false);
        self.strips *= if can_halve { 2 } else { 1 };
        can_halve
    }

    /// One strip of a tile. It is empty if the tile has too few.
    fn strip(&self, tile: Region, strip: usize) -> Region {
        let last = tile.len() - 1;
        let kept = (0..tile.len()).filter(|&axis| !self.collapsed[axis]);
        let mut outer = kept.rev().skip(1).filter(|&axis| tile[axis].len >= self.strips);
        let axis = outer.next().unwrap_or(last);
        // Short rows are transposed, and then added in an order that depends on their number.
        let columns = tile[last].len / if axis == last { self.strips } else { 1 };
        let (span, strips) = (tile[axis], if columns < MIN_COLUMNS { 1 } else { self.strips });
        let edge = |strip: usize| span.start + span.len * strip.min(strips) / strips;
        tile.with(axis, (edge(strip)..edge(strip + 1)).into())
    }

    pub fn count(&self) -> usize {
        self.batches.count() * self.strips
    }

    pub fn parts(&self) -> usize {
        self.parts
    }

    pub fn abreast(&self) -> usize {
        self.abreast
    }

    pub fn result_shape(&self) -> &[usize] {
        &self.result_shape
    }

    pub fn collapses(&self, axis: usize) -> bool {
        self.collapsed[axis]
    }

    /// What one task, or all the parts of one tile, computes.
    pub fn batch(&self, index: usize) -> Region {
        let batch = self.batches.region(index / self.strips);
        if self.strips == 1 { batch } else { self.strip(batch, index % self.strips) }
    }

    pub fn within<'a>(&self, batch: &'a Region) -> impl ExactSizeIterator<Item = Region> + use<'a> {
        self.tiles.split(batch)
    }

    /// The regions of the input that one part of a tile reads, in order.
    pub fn blocks(&self, tile: &Region, part: usize) -> Vec<Region> {
        if self.strips == 1 {
            return self.whole_blocks(tile, part);
        }
        let narrow = |mut block: Region| {
            for axis in (0..tile.len()).filter(|&axis| !self.collapsed[axis]) {
                let (a, b) = (block[axis], tile[axis]);
                let start = a.start.max(b.start);
                block[axis] = (start..a.end().min(b.end()).max(start)).into();
            }
            Some(block).filter(|block| block.elements() > 0)
        };
        self.whole_blocks(&self.tiles.around(tile), part).into_iter().filter_map(narrow).collect()
    }

    fn whole_blocks(&self, tile: &Region, part: usize) -> Vec<Region> {
        let span = |axis: usize| {
            if self.collapsed[axis] { Span::new(0, self.input_shape[axis]) } else { tile[axis] }
        };
        let mut inputs: Region = (0..tile.len()).map(span).collect();
        let mut members = None;
        match &self.groups {
            Some((axis, groups)) if self.by_members => {
                let indices = groups.members(tile[*axis].start);
                inputs[*axis] = Span::new(0, indices.len());
                members = Some((*axis, indices));
            }
            Some((axis, groups)) => inputs[*axis] = groups.hull(tile[*axis]),
            None => {}
        }
        let grid = self.blocks.inside(&inputs);
        let mut regions = Vec::new();
        for index in grid.count() * part / self.parts..grid.count() * (part + 1) / self.parts {
            let region: Region = inputs
                .iter()
                .zip(grid.region(index).iter())
                .map(|(outer, inner)| outer.pick(*inner))
                .collect();
            match members {
                Some((axis, indices)) => regions
                    .extend(indices.pick(region[axis]).map(|(_, run)| region.with(axis, run))),
                None => regions.push(region),
            }
        }
        regions
    }
}

/// Blocks of whole grains that feed few enough outputs for their states to stay in cache.
fn blocks(
    shape: &[usize],
    grain: Vec<Cut>,
    collapsed: &[bool],
    size: usize,
    least_depth: usize,
) -> Tiling {
    let mut blocks = Tiling::new(shape, grain);
    let kept = || (0..shape.len()).filter(|&axis| !collapsed[axis]);
    let outputs = |blocks: &Tiling| kept().map(|axis| blocks.extent(axis)).product::<usize>();
    blocks.shrink(kept(), blocks.box_elements() / outputs(&blocks) * 4 * MAX_OUTPUTS);
    blocks.shrink(
        (0..shape.len()).filter(|&axis| collapsed[axis]).chain(kept()),
        MAX_BLOCK_BYTES / size,
    );
    let mut spans_kept = true;
    for axis in (0..shape.len()).rev() {
        let room = BLOCK_BYTES / size / blocks.box_elements();
        if collapsed[axis] {
            blocks.grow(axis, room);
        } else if spans_kept {
            spans_kept = blocks.grow(axis, room.min(CACHED_OUTPUTS / outputs(&blocks)));
        }
    }
    // If the states do not fit the cache, deepen blocks so that each load serves several inputs.
    for axis in (0..shape.len()).rev().filter(|&axis| collapsed[axis]) {
        let depth = blocks.box_elements() / outputs(&blocks);
        blocks.grow(
            axis,
            (least_depth / depth).min(MAX_BLOCK_BYTES / 2 / size / blocks.box_elements()),
        );
    }
    blocks
}

/// The one region that several blocks make up, if they do.
pub fn union(blocks: &[Region]) -> Option<Region> {
    let [first, .., last] = blocks else { return None };
    let all: Region =
        first.iter().zip(last.iter()).map(|(a, b)| (a.start..b.end()).into()).collect();
    (all.elements() == blocks.iter().map(Region::elements).sum::<usize>()).then_some(all)
}
