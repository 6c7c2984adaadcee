//! Turns a block of any rank into the rows that the kernel takes.

use std::any::Any;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use smallvec::SmallVec;

use super::factor::Factor;
use crate::dataset::strided::StridedLayout;
use crate::dataset::{DataType, Effort, Region, Values, Work};
use crate::kernel::pairs::PairedValues;
use crate::kernel::shorts::{self, ShortPacking};
use crate::kernel::{Accumulator, Columns, RowStart, Rows, Skip, pairs};
use crate::plan::Decoded;

/// Shorter rows leave vectors idle, so that transposing the block first is cheaper.
pub const MIN_COLUMNS: usize = 12;

const VALUES: usize = 0;
const WEIGHTS: usize = 1;
pub const OUTPUTS: usize = 2;

/// Copies that are made of each block before it is reduced, for measuring other algorithms.
pub trait Preparation: Any + Send + Sync {
    /// One weight for each element of `region`.
    fn weights(&self, weight: &Factor, region: &Region) -> Result<Arc<Values>>;

    /// Whether a block with these `kept` axes is copied so that each output's inputs are adjacent.
    fn collects(&self, kept: &[bool], shape: &[usize]) -> bool;

    /// Makes that copy.
    fn copy(&self, source: &Values, shape: &[usize], from: &StridedLayout) -> Values;

    fn cost(&self, region: &Region, kept: &[bool], is_weighted: bool, work: &mut Work);
}

#[derive(Clone)]
pub struct PlacedBlock<'a> {
    pub values: &'a Values,
    pub weights: &'a Values,
    pub shape: SmallVec<[usize; 6]>,
    /// Of the values, the weights and the outputs. A reduced axis has no stride in the outputs.
    pub layouts: [StridedLayout; 3],
}

#[derive(Clone, Copy)]
pub struct BlockAxis {
    pub len: usize,
    pub strides: [usize; 3],
}

impl BlockAxis {
    pub fn kept(&self) -> bool {
        self.strides[OUTPUTS] != 0
    }
}

pub type BlockAxes = SmallVec<[BlockAxis; 6]>;

/// Drops axes of length 1 and joins neighbours that every layout keeps adjacent.
fn merged(axes: impl IntoIterator<Item = BlockAxis>) -> BlockAxes {
    let mut merged = BlockAxes::new();
    for axis in axes.into_iter().filter(|axis| axis.len != 1) {
        match merged.last_mut() {
            Some(outer) if outer.strides == axis.strides.map(|stride| stride * axis.len) => {
                *outer = BlockAxis { len: outer.len * axis.len, ..axis };
            }
            _ => merged.push(axis),
        }
    }
    merged
}

/// The axes with the more numerous kind, kept or reduced, last, if that makes longer rows.
fn transposed(axes: &BlockAxes) -> Option<BlockAxes> {
    let last = axes.last().filter(|last| last.len < MIN_COLUMNS)?;
    let count = |kept| {
        axes.iter().filter(|axis| axis.kept() == kept).map(|axis| axis.len).product::<usize>()
    };
    let kept_last = count(true) >= count(false);
    let mut order = axes.clone();
    order.sort_by_key(|axis| axis.kept() == kept_last);
    (count(kept_last) > last.len).then_some(order)
}

/// Adds the cost of transposing a block, if it will be.
pub fn cost(shape: &[usize], kept: &[bool], work: &mut Work) {
    let outputs: Vec<usize> =
        shape.iter().zip(kept).map(|(&len, &kept)| if kept { len } else { 1 }).collect();
    let (values, outputs) =
        (StridedLayout::dense(shape).strides, StridedLayout::dense(&outputs).strides);
    let axis = |at: usize| BlockAxis {
        len: shape[at],
        strides: [values[at] as usize, 0, outputs[at] as usize * usize::from(kept[at])],
    };
    if transposed(&merged((0..shape.len()).map(axis))).is_some() {
        work.add(Effort::GatherElements, shape.iter().product());
    }
}

impl PlacedBlock<'_> {
    /// Some positions along `axis`, whose outputs lie `output` further on.
    pub fn part(&self, axis: usize, positions: Range<usize>, output: usize) -> Self {
        let mut part = self.clone();
        part.shape[axis] = positions.len();
        for layout in &mut part.layouts {
            layout.offset += positions.start * layout.strides[axis] as usize;
        }
        part.layouts[OUTPUTS].offset += output;
        part
    }

    /// Visits each value, which is a double, with its weight and its output, in row-major order.
    pub fn for_each(&self, mut visit: impl FnMut(f64, f64, usize)) {
        let axis = |at: usize| BlockAxis {
            len: self.shape[at],
            strides: self.layouts.each_ref().map(|layout| layout.strides[at] as usize),
        };
        let mut axes = merged((0..self.shape.len()).map(axis));
        let BlockAxis { len, strides } =
            axes.pop().unwrap_or(BlockAxis { len: 1, strides: [0; 3] });
        let (values, weights) = (self.values.as_slice::<f64>(), self.weights.as_slice::<f64>());
        for mut row in 0..axes.iter().map(|axis| axis.len).product() {
            let mut start = self.layouts.each_ref().map(|layout| layout.offset);
            for axis in axes.iter().rev() {
                (0..3).for_each(|which| start[which] += row % axis.len * axis.strides[which]);
                row /= axis.len;
            }
            for column in 0..len {
                let at = |which: usize| start[which] + column * strides[which];
                visit(values[at(VALUES)], weights[at(WEIGHTS)], at(OUTPUTS));
            }
        }
    }

    /// True if an undeclared gap was skipped.
    pub fn add_to(
        &self,
        states: &mut [f64],
        accumulator: Accumulator,
        skip: Skip,
        preparation: Option<&dyn Preparation>,
    ) -> bool {
        self.as_rows(preparation, |values, weights, rows| {
            accumulator.update(states, Decoded::samples(values), skip, weights, rows)
        })
    }

    /// Adds packed shorts to a sum without weights. True if an undeclared gap was skipped.
    pub fn add_shorts_to(&self, states: &mut [f64], packing: ShortPacking) -> bool {
        self.as_rows(None, |values, _, rows| shorts::add(states, values.as_slice(), packing, rows))
    }

    /// Adds the values, which are NaN where missing, each with its like in `x`. That is laid out
    /// over the `whole` block of which this may be a part.
    pub fn add_pairs_to(
        &self,
        states: &mut [f64],
        (x, layout): (&Values, &StridedLayout),
        whole: &[usize],
        each: &OnceCell<Values>,
    ) {
        let mut varying =
            (0..whole.len()).filter(|&axis| whole[axis] > 1 && layout.strides[axis] != 0);
        let (first, is_stepped) = (varying.next(), varying.next().is_none());
        let run: usize = whole[first.map_or(0, |axis| axis + 1)..].iter().product();
        self.as_rows(None, |y, weights, rows| {
            let mut add = |x: PairedValues| match y.ty() {
                DataType::Float => pairs::add(states, x, y.as_slice::<f32>(), weights, rows),
                _ => pairs::add(states, x, y.as_slice::<f64>(), weights, rows),
            };
            // Time along an outer axis is the usual x, and need not be repeated for every cell.
            if is_stepped && std::ptr::eq(y, self.values) && rows.columns.len <= run {
                return add(PairedValues::Stepped { steps: x.as_slice(), run });
            }
            let is_dense =
                x.len() == self.values.len() && layout.strides == self.layouts[VALUES].strides;
            let values = if is_dense { x } else { each.get_or_init(|| x.gather(whole, layout)) };
            PlacedBlock { values, ..self.clone() }
                .as_rows(None, |x, _, _| add(PairedValues::Each(x.as_slice())))
        })
    }

    /// Gives `kernel` the values and the weights, moved if need be, with their rows.
    fn as_rows<R>(
        &self,
        preparation: Option<&dyn Preparation>,
        kernel: impl FnOnce(&Values, &[f64], &Rows) -> R,
    ) -> R {
        let axis = |at: usize| BlockAxis {
            len: self.shape[at],
            strides: self.layouts.each_ref().map(|layout| layout.strides[at] as usize),
        };
        let mut offsets = self.layouts.each_ref().map(|layout| layout.offset);
        let mut axes: BlockAxes = (0..self.shape.len()).map(axis).collect();
        let sources = [self.values, self.weights];
        let mut gathered = [None, None];
        if let Some(preparation) = preparation
            && preparation
                .collects(&axes.iter().map(BlockAxis::kept).collect::<Vec<_>>(), &self.shape)
        {
            axes.sort_by_key(|axis| !axis.kept());
            for which in [VALUES, WEIGHTS].into_iter().filter(|&which| sources[which].len() > 1) {
                let copy = |shape: &[usize], from: &StridedLayout| {
                    preparation.copy(sources[which], shape, from)
                };
                gathered[which] = Some(gather(copy, which, &mut axes, &mut offsets[which]));
            }
        }
        axes = merged(axes);
        let order = transposed(&axes);
        let moved = order.is_some();
        axes = order.unwrap_or(axes);
        // The kernel needs values, and weights that vary along a row, to be contiguous in it.
        for which in [VALUES, WEIGHTS] {
            let varies = axes.iter().any(|axis| axis.strides[which] != 0);
            if varies && (moved || axes.last().is_some_and(|last| last.strides[which] > 1)) {
                let source = gathered[which].as_ref().unwrap_or(sources[which]);
                let copy = |shape: &[usize], from: &StridedLayout| source.gather(shape, from);
                gathered[which] = Some(gather(copy, which, &mut axes, &mut offsets[which]));
            }
        }
        let [values, weights] =
            [VALUES, WEIGHTS].map(|which| gathered[which].as_ref().unwrap_or(sources[which]));
        kernel(values, weights.as_slice(), &rows(merged(axes), offsets))
    }
}

/// Copies one of the arrays into the order of `axes`, and gives those its new strides.
fn gather(
    copy: impl FnOnce(&[usize], &StridedLayout) -> Values,
    which: usize,
    axes: &mut BlockAxes,
    offset: &mut usize,
) -> Values {
    let shape: Vec<usize> = axes.iter().map(|axis| axis.len).collect();
    let strides = axes.iter().map(|axis| axis.strides[which] as isize).collect();
    let dense = copy(&shape, &StridedLayout { offset: std::mem::take(offset), strides });
    for (axis, stride) in axes.iter_mut().zip(StridedLayout::dense(&shape).strides) {
        axis.strides[which] = stride as usize;
    }
    dense
}

fn rows(mut axes: BlockAxes, [value, weight, output]: [usize; 3]) -> Rows {
    let columns = match axes.last().copied() {
        Some(last) if last.strides[OUTPUTS] <= 1 => {
            axes.pop();
            Columns { len: last.len, kept: last.kept(), weighted: last.strides[WEIGHTS] != 0 }
        }
        _ => Columns { len: 1, kept: true, weighted: false },
    };
    let starts = |kept: bool, first: RowStart| {
        axes.iter().filter(|axis| axis.kept() == kept).fold(vec![first], |outer, axis| {
            let mut starts = Vec::with_capacity(outer.len() * axis.len);
            for start in outer {
                starts.extend((0..axis.len).map(|index| RowStart {
                    value: start.value + index * axis.strides[VALUES],
                    weight: start.weight + index * axis.strides[WEIGHTS],
                    output: start.output + index * axis.strides[OUTPUTS],
                }));
            }
            starts
        })
    };
    Rows {
        columns,
        kept: starts(true, RowStart { value, weight, output }),
        reduced: starts(false, RowStart::default()),
    }
}
