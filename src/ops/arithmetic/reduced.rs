//! What becomes of text and of bounds along a reduced dimension, where a statistic makes no sense.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::strided::StridedLayout;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Indices, Region, Span, Values, Work};
use crate::plan::{self, BLOCK_BYTES, Decoded, Gaps, Tiling};

/// The first element along each of `axes`, which keep a length of 1. None of them may be empty.
pub fn first_along(field: FieldRef, axes: &[usize]) -> FieldRef {
    let indices = |(axis, &len)| Indices::all(if axes.contains(&axis) { 1 } else { len });
    let indices = field.shape().iter().enumerate().map(indices).collect();
    plan::select(field, indices)
}

/// The interval that covers both, running the way that `whole` does. NaN is a missing end.
pub fn span(whole: [f64; 2], cell: [f64; 2]) -> [f64; 2] {
    let low = whole[0].min(whole[1]).min(cell[0].min(cell[1]));
    let high = whole[0].max(whole[1]).max(cell[0].max(cell[1]));
    let undecided = whole[0].partial_cmp(&whole[1]).is_none_or(|order| order.is_eq());
    let falling = whole[0] > whole[1] || (undecided && cell[0] > cell[1]);
    if falling { [high, low] } else { [low, high] }
}

/// Bounds that span the whole of each of `axes`, which keep a length of 1.
/// `None` unless the last axis holds the two ends of a cell and stays.
pub fn spanning(bounds: &Decoded, axes: &[usize]) -> Option<Decoded> {
    let mut shape = bounds.field.shape().to_vec();
    if shape.last() != Some(&2) || axes.contains(&(shape.len() - 1)) {
        return None;
    }
    axes.iter().for_each(|&axis| shape[axis] = 1);
    let cells = bounds.remarked(DataType::Double, Gaps::NAN).field;
    let field = Arc::new(Spanning { cells, axes: axes.to_vec(), shape });
    Some(Decoded { field, gaps: Gaps::NAN })
}

struct Spanning {
    /// Doubles, NaN where missing.
    cells: FieldRef,
    axes: Vec<usize>,
    shape: Vec<usize>,
}

impl Spanning {
    /// The blocks of cells that a region depends on, each with both ends of every cell.
    fn blocks(&self, region: &Region) -> impl Iterator<Item = Region> {
        let mut source = region.with(region.len() - 1, Span::new(0, 2));
        let mut cuts: Vec<Cut> = source.iter().map(|span| Cut::every(span.len.max(1))).collect();
        let mut room = BLOCK_BYTES / size_of::<f64>() / source.elements().max(1);
        for &axis in self.axes.iter().rev() {
            source[axis] = Span::new(0, self.cells.shape()[axis]);
            cuts[axis] = Cut::every(room.min(source[axis].len).max(1));
            room /= cuts[axis].size;
        }
        let grid = Tiling::new(&source.shape(), cuts);
        (0..grid.count()).map(move |index| {
            source.iter().zip(grid.region(index).iter()).map(|(span, &at)| span.pick(at)).collect()
        })
    }
}

impl Field for Spanning {
    fn ty(&self) -> DataType {
        DataType::Double
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.cells]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let ends = region.len() - 1;
        let shape = region.with(ends, Span::new(0, 2)).shape();
        let mut spans = vec![[f64::NAN; 2]; shape[..ends].iter().product()];
        let mut strides = StridedLayout::dense(&shape[..ends]).strides;
        self.axes.iter().for_each(|&axis| strides[axis] = 0);
        for block in self.blocks(region) {
            let cells = self.cells.read(&block)?.into_native();
            for (mut index, &cell) in cells.as_slice::<f64>().as_chunks().0.iter().enumerate() {
                let mut at = 0;
                for (along, &stride) in block[..ends].iter().zip(&strides).rev() {
                    at += index % along.len * stride as usize;
                    index /= along.len;
                }
                spans[at] = span(spans[at], cell);
            }
        }
        let wanted = Region::whole(&shape).with(ends, region[ends]);
        Ok(Values::from_slice(spans.as_flattened()).slice(&shape, &wanted))
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        for block in self.blocks(region) {
            self.cells.cost(&block, work);
            work.add(Effort::ScalarSteps, block.elements() / 2);
        }
    }
}
