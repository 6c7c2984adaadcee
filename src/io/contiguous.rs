//! Variables whose bytes lie at fixed strides: every classic one, and netCDF-4's contiguous ones.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::buffer::block;
use super::bytes::{Bytes, read_failure};
use super::mapping::{Mapping, MappingAxis, Position};
use crate::dataset::{ByteOrder, DataType, Field, Region, Values, Work};

/// Where and how a variable is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub ty: DataType,
    pub order: ByteOrder,
    pub shape: Vec<usize>,
    pub offset: usize,
    /// Bytes from one index of the first axis to the next, where other variables lie between.
    pub record_bytes: Option<usize>,
}

impl Placement {
    pub fn mapping(&self, region: &Region) -> Mapping {
        let width = self.ty.nominal_size();
        let mut origin = Position { stored: self.offset, block: 0 };
        let (mut stored, mut block) = (width, width);
        let mut axes = SmallVec::<[MappingAxis; 6]>::new();
        for (axis, (span, &len)) in region.iter().zip(&self.shape).enumerate().rev() {
            // Past the end lie the values of another variable.
            assert!(span.len == 0 || span.end() <= len, "{region:?} is outside {:?}", self.shape);
            if axis == 0 {
                stored = self.record_bytes.unwrap_or(stored);
            }
            origin.stored += span.start * stored;
            axes.push(MappingAxis { len: span.len, stored: stored * span.step, block });
            stored *= len;
            block *= span.len;
        }
        Mapping::new(origin, width, axes.into_iter())
    }
}

/// The bytes that a variable lies in, and what messages call the two.
pub struct VariableBytes {
    pub bytes: Arc<dyn Bytes>,
    pub name: Arc<Path>,
    pub label: String,
}

impl VariableBytes {
    pub fn failure(&self) -> String {
        read_failure(&self.label, &self.name, &*self.bytes)
    }
}

pub struct Contiguous {
    pub origin: VariableBytes,
    pub placement: Placement,
}

impl Field for Contiguous {
    fn ty(&self) -> DataType {
        self.placement.ty
    }

    fn shape(&self) -> &[usize] {
        &self.placement.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        read_block(self, region, || self.origin.failure())
    }

    fn read_into(&self, region: &Region, bytes: &mut [u8]) -> Result<ByteOrder> {
        let read = self.placement.mapping(region).read(&*self.origin.bytes, bytes);
        read.with_context(|| self.origin.failure())?;
        Ok(self.placement.order)
    }

    fn expect(&self, region: &Region) {
        self.placement.mapping(region).prefetch(&*self.origin.bytes);
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        let mapping = self.placement.mapping(region);
        mapping.foresee(&*self.origin.bytes);
        mapping.read_cost(work);
    }
}

/// `read` for a field that implements `read_into`.
pub fn read_block(
    field: &dyn Field,
    region: &Region,
    failure: impl FnOnce() -> String,
) -> Result<Values> {
    let mut values = block(field.ty(), region.elements()).with_context(failure)?;
    let order = field.read_into(region, values.bytes_mut())?;
    Ok(values.assume_order(order))
}
