//! The published way to average: broadcast the weight to the variable's shape, collect each
//! output's inputs, and then reduce. Here it goes a block at a time, and shares our last step.

use std::sync::Arc;

use anyhow::Result;
use bytemuck::Pod;
use ndarray::{ArrayView, ArrayViewMut, IxDyn, ShapeBuilder};

use crate::dataset::strided::StridedLayout;
use crate::dataset::{DataType, Effort, Region, Values, Work};
use crate::plan::{Factor, Preparation};

#[derive(Clone, Copy, Debug)]
pub struct PublishedAlgorithm {
    /// Keeps broadcast weights for later variables of the same shape.
    pub wru: bool,
    /// Skips the collection where the averaged axes are the last ones.
    pub mrv: bool,
}

impl Preparation for PublishedAlgorithm {
    fn weights(&self, weight: &Factor, region: &Region) -> Result<Arc<Values>> {
        let broadcast = || {
            let (values, layout) = weight.block(region)?;
            Ok(by_index(&values, &region.shape(), &layout))
        };
        if self.wru { weight.reused(region, broadcast) } else { broadcast().map(Arc::new) }
    }

    fn collects(&self, kept: &[bool], shape: &[usize]) -> bool {
        !(self.mrv && is_trailing(kept, shape))
    }

    fn copy(&self, source: &Values, shape: &[usize], from: &StridedLayout) -> Values {
        by_index(source, shape, from)
    }

    fn cost(&self, region: &Region, kept: &[bool], is_weighted: bool, work: &mut Work) {
        let broadcasts = usize::from(is_weighted && !self.wru);
        let collections =
            usize::from(self.collects(kept, &region.shape())) * (1 + usize::from(is_weighted));
        work.add(Effort::IndexSteps, (broadcasts + collections) * region.elements() * region.len());
    }
}

/// Whether the averaged axes are the last ones.
pub fn is_trailing(kept: &[bool], shape: &[usize]) -> bool {
    kept.iter().zip(shape).filter(|(_, len)| **len > 1).map(|(kept, _)| !kept).is_sorted()
}

/// A dense copy in which each element is found by index arithmetic over every axis.
fn by_index(source: &Values, shape: &[usize], from: &StridedLayout) -> Values {
    fn copy<W: Pod>(
        source: &[W],
        shape: &[usize],
        from: &StridedLayout,
        target: &mut [W],
    ) -> Result<()> {
        let strides: Vec<usize> = from.strides.iter().map(|&stride| stride as usize).collect();
        let source =
            ArrayView::from_shape(IxDyn(shape).strides(IxDyn(&strides)), &source[from.offset..])?;
        let target = ArrayViewMut::from_shape(target.len(), target)?;
        target.into_iter().zip(source.indexed_iter()).for_each(|(to, (_, value))| *to = *value);
        Ok(())
    }
    let mut dense =
        Values::unfilled(source.ty(), shape.iter().product()).assume_order(source.order());
    let copied = match source.ty() {
        DataType::Float => copy::<u32>(source.words(), shape, from, dense.words_mut()),
        _ => copy::<u64>(source.words(), shape, from, dense.words_mut()),
    };
    assert!(copied.is_ok(), "a block's layout lies within its values");
    dense
}
