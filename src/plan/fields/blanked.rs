//! A field with some of its values made missing.

use std::sync::Arc;

use anyhow::Result;

use super::mapped::mapped;
use super::{Comparison, Decoded, Gaps};
use crate::dataset::{
    Cut, DataType, Effort, Element, Field, FieldRef, Number, Region, Values, Work,
};
use crate::kernel::{self, Scalar};

struct Blanked {
    source: FieldRef,
    keep: FieldRef,
    gap: Values,
}

/// Numbers with the one element of `gap` wherever the unsigned bytes of `keep` are 0 and not 1.
pub fn blanked(source: FieldRef, keep: FieldRef, gap: Values) -> FieldRef {
    assert_eq!((source.ty(), source.shape()), (gap.ty(), keep.shape()));
    Arc::new(Blanked { source, keep, gap })
}

/// What [`blanked`] does to one block.
pub fn blank_block(values: &mut Values, keep: &Values, gap: &Values) {
    let (gap, keep) = (gap.clone().into_order(values.order()), keep.bytes());
    match gap.bytes().len() {
        1 => kernel::blank::<u8>(values.words_mut(), keep, gap.words()[0]),
        2 => kernel::blank::<u16>(values.words_mut(), keep, gap.words()[0]),
        4 => kernel::blank::<u32>(values.words_mut(), keep, gap.words()[0]),
        _ => kernel::blank::<u64>(values.words_mut(), keep, gap.words()[0]),
    }
}

impl Decoded {
    /// Floats or doubles, in which a new gap will not pass for one that no attribute declared.
    fn ready_for_gaps(&self) -> Self {
        let real = self.to_real();
        let (ty, gaps) = (real.field.ty(), &real.gaps);
        match ty.default_fill().filter(|_| !gaps.nan) {
            _ if gaps.declared && gaps.marker.is_some() => real,
            _ if gaps.nan && gaps.marker.is_none() && gaps.undeclared.is_none() => real,
            marker => real.remarked(ty, Gaps::marked(marker.unwrap_or(Number::Float(f64::NAN)))),
        }
    }

    /// The values where `keep`, as for [`blanked`], is 1.
    pub fn only_where(&self, keep: FieldRef) -> Self {
        let real = self.ready_for_gaps();
        let gap = match (real.field.ty(), real.gaps.skip().marker) {
            (DataType::Float, gap) => Values::from_slice(&[gap as f32]),
            (_, gap) => Values::from_slice(&[gap]),
        };
        real.moved(|field| blanked(field, keep, gap))
    }

    /// The values that compare so with `threshold`, from one read of them.
    pub fn passing(&self, comparison: Comparison, threshold: f64) -> Self {
        fn filter<V: Element + Scalar>(values: &mut [V], holds: impl Fn(V) -> bool, gap: V) {
            kernel::translate_in_place(
                values,
                #[inline(always)]
                move |value: V| (if holds(value) | value.is_nan() { value } else { gap }, 0),
            );
        }
        let real = self.ready_for_gaps();
        let (ty, gap) = (real.field.ty(), real.gaps.skip().marker);
        let filtered = move |values: Values| {
            let mut values = values.into_native();
            match ty {
                DataType::Float => {
                    filter(values.as_mut_slice(), comparison.with(threshold), gap as f32)
                }
                _ => filter(values.as_mut_slice(), comparison.with(threshold), gap),
            }
            values
        };
        real.moved(|field| mapped(field, ty, filtered))
    }
}

impl Field for Blanked {
    fn ty(&self) -> DataType {
        self.source.ty()
    }

    fn shape(&self) -> &[usize] {
        self.source.shape()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.source, &self.keep]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let mut values = self.source.read(region)?;
        blank_block(&mut values, &self.keep.read(region)?, &self.gap);
        Ok(values)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.source.cost(region, work);
        self.keep.cost(region, work);
        let size = self.ty().nominal_size();
        work.add(Effort::PassBytes, region.elements() * size);
        work.hold(region.elements() * (size + 1));
    }

    fn expect(&self, region: &Region) {
        self.source.expect(region);
    }

    fn grain(&self) -> Vec<Cut> {
        Cut::coarser(&self.source.grain(), &self.keep.grain())
    }
}
