//! An array whose elements follow from their places in it.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::strided::StridedLayout;
use crate::dataset::{DataType, Effort, Element, Field, FieldRef, Region, Values, Work};

struct Tabulated<T> {
    shape: Vec<usize>,
    value: Box<dyn Fn(usize) -> T + Send + Sync>,
}

/// `value` is given an element's index in row-major order.
pub fn tabulated<T: Element>(
    shape: &[usize],
    value: impl Fn(usize) -> T + Send + Sync + 'static,
) -> FieldRef {
    Arc::new(Tabulated { shape: shape.to_vec(), value: Box::new(value) })
}

impl<T: Element> Field for Tabulated<T> {
    fn ty(&self) -> DataType {
        T::TYPE
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let mut values = Values::unfilled(T::TYPE, region.elements());
        let (shape, run) =
            (region.shape(), region.last().map_or((1, 1), |it| (it.len.max(1), it.step)));
        let starts = StridedLayout::of_region(&self.shape, region)
            .offsets(&shape[..shape.len().saturating_sub(1)]);
        for (row, start) in values.as_mut_slice::<T>().chunks_mut(run.0).zip(starts) {
            row.iter_mut().enumerate().for_each(|(at, it)| *it = (self.value)(start + at * run.1));
        }
        Ok(values)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::GatherElements, 4 * region.elements());
        work.hold(16 * region.elements());
    }
}
