//! The job that feeds each cell's series to a [`Scanner`]. A tile is some segments of some cells.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::blocks::{Blocks, with_first};
use crate::dataset::{DataType, FieldRef, Region, Values, Work};
use crate::plan::fields::Gaps;
use crate::plan::job::{Destination, Job, Sink};
use crate::plan::scratch::Scratch;
use crate::plan::staged::staged;
use crate::plan::tiling::{BLOCK_BYTES, Tiling};

/// A task reads at least about this much.
const TASK_BYTES: usize = 4 << 20;
/// The states of a tile's cells stay within this, unless that would make rows too short.
const STATE_BYTES: usize = 4 << 20;
const MAX_STATE_BYTES: usize = 64 << 20;
/// Enough for a row to be worth a read of its own.
const MIN_CELLS_A_TILE: usize = 1024;
/// A stored chunk that straddles two tiles is inflated twice, so a tile spans several.
const GRAINS_A_TILE: usize = 8;

/// A function of each cell's values in a segment of an axis.
pub trait Scanner: Send + Sync + 'static {
    /// The type of each result.
    fn results(&self) -> Vec<DataType>;

    /// Whether results have an axis of segments before the cells'. If not, there is one segment.
    fn is_segmented(&self) -> bool {
        false
    }

    /// The fields that it reads beside the series.
    fn inputs(&self) -> Vec<&FieldRef> {
        Vec::new()
    }

    /// About the bytes held for one cell whose values have `size` bytes.
    fn state_bytes(&self, size: usize) -> usize;

    /// Adds the arithmetic on `steps` values of each of `cells`.
    fn cost(&self, cells: usize, steps: usize, work: &mut Work);

    /// Begins these `segments` of `cells`, whose values are floats or doubles.
    fn start<'a>(
        &'a self,
        ty: DataType,
        gaps: &'a Gaps,
        cells: &Region,
        segments: Range<usize>,
    ) -> Result<Box<dyn ScanState + 'a>>;
}

pub trait ScanState {
    /// Takes a row of cells for each of the next `steps`, in either byte order.
    fn add(&mut self, steps: Range<usize>, rows: Values);

    /// Each result, by segment and cell.
    fn finish(self: Box<Self>) -> Result<Vec<Values>>;
}

struct Scan {
    label: String,
    blocks: Blocks,
    segments: Vec<Range<usize>>,
    scanner: Box<dyn Scanner>,
    cell_tiles: Tiling,
    segments_a_tile: usize,
    results: Vec<Arc<Scratch>>,
}

/// A field for each result of `scanner`.
pub fn scan(
    label: String,
    blocks: Blocks,
    segments: Vec<Range<usize>>,
    scanner: impl Scanner,
) -> Vec<FieldRef> {
    let leading = scanner.is_segmented().then_some(segments.len());
    let shape: Vec<usize> = leading.into_iter().chain(blocks.cell_shape.clone()).collect();
    let results: Vec<_> = scanner.results().iter().map(|&ty| Scratch::new(ty, &shape)).collect();
    let mut job = Scan {
        label,
        cell_tiles: blocks.boxes.clone(),
        blocks,
        segments,
        scanner: Box::new(scanner),
        segments_a_tile: 1,
        results: results.clone(),
    };
    job.cut();
    staged(job, results)
}

impl Scan {
    fn cut(&mut self) {
        let (size, count) = (self.size(), self.segments.len());
        let (steps, state) = (self.steps(0..count).len().max(1), self.scanner.state_bytes(size));
        let Blocks { cell_shape, boxes, data, is_step_by_step, .. } = &self.blocks;
        if *is_step_by_step {
            // Whole steps make a task read its part of the file from beginning to end. With one
            // segment, though, only the cells can be shared among threads.
            let wanted = if count > 1 { STATE_BYTES / state } else { BLOCK_BYTES / size / steps };
            let wanted = wanted.max(MIN_CELLS_A_TILE);
            let cuts = match wanted < boxes.box_elements() {
                true => data.field.grain().split_off(1),
                false => boxes.cuts().to_vec(),
            };
            self.cell_tiles = Tiling::blocks(cell_shape, cuts, wanted);
        }
        self.limit_cells(MAX_STATE_BYTES / state);
        let wanted = (TASK_BYTES / size / self.cell_tiles.box_elements())
            .max(GRAINS_A_TILE * (self.blocks.step_grain.size - 1));
        self.segments_a_tile = wanted.div_ceil(steps.div_ceil(count)).clamp(1, count);
    }

    fn limit_cells(&mut self, most: usize) {
        self.cell_tiles.shrink(0..self.blocks.cell_shape.len(), most.max(1));
        if self.cell_tiles.box_elements() < self.blocks.boxes.box_elements() {
            self.blocks.boxes = self.cell_tiles.clone();
        }
    }

    fn size(&self) -> usize {
        self.blocks.data.field.ty().nominal_size()
    }

    fn steps(&self, segments: Range<usize>) -> Range<usize> {
        self.segments[segments.start].start..self.segments[segments.end - 1].end
    }

    fn runs_of_segments(&self) -> usize {
        self.segments.len().div_ceil(self.segments_a_tile)
    }

    fn tile(&self, tile: usize) -> (Range<usize>, Region) {
        let first = tile % self.runs_of_segments() * self.segments_a_tile;
        (
            first..self.segments.len().min(first + self.segments_a_tile),
            self.cell_tiles.region(tile / self.runs_of_segments()),
        )
    }

    fn pieces(&self, segments: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.blocks.pieces(self.steps(segments), self.blocks.boxes.box_elements())
    }

    /// What a tile holds from its first block to its last.
    fn lasting_bytes(&self, segments: usize, cells: usize) -> usize {
        let results: usize = self.scanner.results().iter().map(|ty| ty.nominal_size()).sum();
        cells * (self.scanner.state_bytes(self.size()) + 2 * segments * results)
    }

    fn block_bytes(&self, segments: Range<usize>) -> usize {
        let longest = self.pieces(segments).map(|steps| steps.len()).max().unwrap_or(0);
        longest * self.blocks.boxes.box_elements() * self.size()
    }
}

impl Job for Scan {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        self.results.iter().cloned().map(Destination::Scratch).collect()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        [vec![&self.blocks.data.field], self.scanner.inputs()].concat()
    }

    fn tiles(&self) -> usize {
        self.cell_tiles.count() * self.runs_of_segments()
    }

    fn run(&self, tile: usize, _part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        let ((segments, cells), data) = (self.tile(tile), &self.blocks.data);
        let start = |cells: Region| {
            Ok((self.scanner.start(data.field.ty(), &data.gaps, &cells, segments.clone())?, cells))
        };
        let mut states = self.blocks.boxes.split(&cells).map(start).collect::<Result<Vec<_>>>()?;
        for steps in self.pieces(segments.clone()) {
            for (state, cells) in &mut states {
                state.add(steps.clone(), self.blocks.read(steps.clone(), cells)?);
            }
        }
        for (state, cells) in states {
            let is_segmented = self.scanner.is_segmented();
            let region = if is_segmented { with_first(segments.clone(), &cells) } else { cells };
            for (to, values) in self.destinations().iter().zip(state.finish()?) {
                sink.write(to, &region, values)?;
            }
        }
        Ok(None)
    }

    fn cost(&self, tile: usize, _part: usize, work: &mut Work) {
        let ((segments, cells), mut task) = (self.tile(tile), Work::default());
        for steps in self.pieces(segments.clone()) {
            for cells in self.blocks.boxes.split(&cells) {
                self.blocks.cost(steps.clone(), &cells, &mut task);
            }
        }
        self.scanner.cost(cells.elements(), self.steps(segments.clone()).len(), &mut task);
        task.hold(self.block_bytes(segments.clone()));
        task.memory += self.lasting_bytes(segments.len(), cells.elements()) as u64;
        work.then(&task, 1);
    }

    fn shrink(&mut self) -> bool {
        let (cells, segments) = (self.cell_tiles.box_elements(), self.segments_a_tile);
        let (lasting, block) = (self.lasting_bytes(segments, cells), self.block_bytes(0..segments));
        if block > lasting.max(BLOCK_BYTES) && self.blocks.max_block_bytes > BLOCK_BYTES {
            self.blocks.max_block_bytes = self.blocks.max_block_bytes.min(block) / 2;
        } else if lasting.max(block) > BLOCK_BYTES && cells > 1 {
            self.limit_cells(cells / 2);
        } else {
            return false;
        }
        true
    }
}
