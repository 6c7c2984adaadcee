//! A field with the elements of one axis in any order.

use std::sync::Arc;

use anyhow::Result;

use super::{reverse, select};
use crate::dataset::strided::StridedLayout;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Indices, Region, Span, Values, Work};

/// Runs shorter than this on average cost more to read one by one than to pick from a block.
const MIN_RUN: usize = 16;

struct Reordered {
    source: FieldRef,
    axis: usize,
    order: Arc<[usize]>,
    shape: Vec<usize>,
}

/// The field whose index `i` along `axis` is the source's `order[i]`. Indices may repeat.
pub fn reorder(source: FieldRef, axis: usize, order: &Arc<[usize]>) -> FieldRef {
    let mut shape = source.shape().to_vec();
    if order.iter().copied().eq((0..shape[axis]).rev()) {
        return reverse(source, &[axis]);
    }
    let breaks = order.windows(2).filter(|pair| pair[1] != pair[0] + 1).count();
    if breaks <= 1 || order.len() / breaks >= MIN_RUN {
        return take(source, axis, &order.iter().copied().collect());
    }
    shape[axis] = order.len();
    Arc::new(Reordered { source, axis, order: order.clone(), shape })
}

/// The given indices along one axis of a field.
pub fn take(field: FieldRef, axis: usize, indices: &Indices) -> FieldRef {
    let mut all: Vec<Indices> = field.shape().iter().map(|&len| Indices::all(len)).collect();
    all[axis] = indices.clone();
    select(field, all)
}

impl Reordered {
    /// The least region of the source that holds the elements of `region`.
    fn hull(&self, region: &Region) -> Region {
        let indices = || region[self.axis].indices().map(|index| self.order[index]);
        let ends = indices().min().zip(indices().max());
        region.with(self.axis, ends.map_or(Span::new(0, 0), |(low, high)| (low..high + 1).into()))
    }
}

impl Field for Reordered {
    fn ty(&self) -> DataType {
        self.source.ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.source]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let (hull, mut shape) = (self.hull(region), region.shape());
        let block = self.source.read(&hull)?;
        let mut values = Values::unfilled(self.ty(), region.elements()).assume_order(block.order());
        let (mut from, mut to) =
            (StridedLayout::dense(&hull.shape()), StridedLayout::dense(&shape));
        shape[self.axis] = 1;
        for (position, index) in region[self.axis].indices().enumerate() {
            from.offset =
                (self.order[index] - hull[self.axis].start) * from.strides[self.axis] as usize;
            to.offset = position * to.strides[self.axis] as usize;
            values.copy_from(&to, &block, &from, &shape);
        }
        Ok(values)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        let hull = self.hull(region);
        self.source.cost(&hull, work);
        work.add(Effort::GatherElements, region.elements());
        work.add(Effort::ScalarSteps, 2 * region[self.axis].len);
        work.hold((hull.elements() + region.elements()) * self.ty().nominal_size());
    }

    fn grain(&self) -> Vec<Cut> {
        let mut grain = self.source.grain();
        // When the last axis is reordered, any part of it may need values from its whole length.
        let is_last = self.axis + 1 == grain.len();
        grain[self.axis] = if is_last { Cut::every(self.order.len()) } else { Cut::ANYWHERE };
        grain
    }
}
