//! Reads a variable as rows of cells, one row for each step along an axis, in blocks that suit its storage.

use std::ops::Range;

use anyhow::Result;

use crate::dataset::{Cut, Region, Span, Values, Work};
use crate::plan::{self, BLOCK_BYTES, Decoded, Tiling};

/// Narrower rows would leave the vector units idle.
const MIN_ROW: usize = 64;
/// Where that axis runs fastest, each cell of a row takes a read of its own, which should be long.
const MIN_READ_BYTES: usize = 32 << 10;
/// A stored chunk may be any size, but a block is held in memory.
const MAX_BLOCK_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub struct Blocks {
    /// Floats or doubles, with the steps first.
    pub data: Decoded,
    pub cell_shape: Vec<usize>,
    /// The cells of a block.
    pub boxes: Tiling,
    /// Where stored chunks end among the steps.
    pub step_grain: Cut,
    /// Whether a step's cells lie together, apart from those of other steps.
    pub is_step_by_step: bool,
    block_bytes: usize,
    pub max_block_bytes: usize,
}

impl Blocks {
    pub fn new(data: &Decoded, axis: usize) -> Self {
        let data = data.to_real();
        let ty = data.field.ty();
        let (mut cell_shape, mut grain) = (data.field.shape().to_vec(), data.field.grain());
        let (steps, step_grain) = (cell_shape.remove(axis), grain.remove(axis));
        let step_grain =
            Cut { size: step_grain.size.min(steps + step_grain.phase).max(1), ..step_grain };
        let adjacent: usize = cell_shape[axis..].iter().product();
        let row = adjacent.min(BLOCK_BYTES / ty.nominal_size() / step_grain.size).max(MIN_ROW);
        let mut boxes = Tiling::blocks(&cell_shape, grain, row);
        boxes.shrink(0..cell_shape.len(), MAX_BLOCK_BYTES / 8);

        let reads = boxes.box_elements().min(MIN_ROW) / adjacent;
        let block_bytes = BLOCK_BYTES.max(reads * MIN_READ_BYTES);

        let others = (0..=cell_shape.len()).filter(|&other| other != axis);
        let axes: Vec<_> = [axis].into_iter().chain(others).map(Some).collect();
        let shape = [&[steps], &cell_shape[..]].concat();
        let data = data.moved(|field| plan::arrange(field, &shape, &axes));
        Self {
            data,
            cell_shape,
            boxes,
            step_grain,
            is_step_by_step: axis == 0 && step_grain.size == 1,
            block_bytes,
            max_block_bytes: MAX_BLOCK_BYTES,
        }
    }

    /// `steps` in pieces that each make a block with rows of `cells`.
    pub fn pieces(
        &self,
        steps: Range<usize>,
        cells: usize,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let row_bytes = cells.max(1) * self.data.field.ty().nominal_size();
        let Cut { size, phase } = self.step_grain;
        let length = (size * (self.block_bytes / row_bytes / size).max(1))
            .min(self.max_block_bytes / row_bytes)
            .max(1);
        let first = steps.start + phase - (steps.start + phase) % size.min(length);
        let starts = (first..steps.end + phase).step_by(length);
        let pieces = starts.map(move |start| {
            start.saturating_sub(phase).max(steps.start)
                ..(start + length).saturating_sub(phase).min(steps.end)
        });
        pieces.filter(|piece| !piece.is_empty())
    }

    pub fn read(&self, steps: Range<usize>, cells: &Region) -> Result<Values> {
        self.data.field.read(&with_first(steps, cells))
    }

    pub fn cost(&self, steps: Range<usize>, cells: &Region, work: &mut Work) {
        self.data.field.cost(&with_first(steps, cells), work);
    }
}

/// A region of cells under a range of an axis that precedes theirs.
pub fn with_first(range: Range<usize>, cells: &Region) -> Region {
    [Span::from(range)].into_iter().chain(cells.iter().copied()).collect()
}
