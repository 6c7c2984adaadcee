//! The array whose elements are their own positions.

use anyhow::Result;

use crate::dataset::strided::StridedLayout;
use crate::dataset::{DataType, Effort, Field, Region, Values, Work};

pub struct Ramp(pub Vec<usize>);

impl Field for Ramp {
    fn ty(&self) -> DataType {
        DataType::Double
    }

    fn shape(&self) -> &[usize] {
        &self.0
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let mut values = Values::unfilled(DataType::Double, region.elements());
        let (positions, layout) =
            (values.as_mut_slice::<f64>(), StridedLayout::of_region(&self.0, region));
        let Some(first) = positions.first_mut() else { return Ok(values) };
        *first = layout.offset as f64;
        // Each axis repeats what the later axes have made, shifted by its stride.
        let mut made = 1;
        for (span, &stride) in region.iter().zip(&layout.strides).rev() {
            let (inner, rest) = positions[..made * span.len].split_at_mut(made);
            for (index, copy) in rest.chunks_mut(made).enumerate() {
                let shift = (index + 1) as f64 * stride as f64;
                copy.iter_mut().zip(&*inner).for_each(|(to, from)| *to = from + shift);
            }
            made *= span.len;
        }
        Ok(values)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::PassBytes, region.elements() * size_of::<f64>());
    }
}
