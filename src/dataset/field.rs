//! An array that is read a region at a time: a stored variable, or something computed from others.

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;

use super::{ByteOrder, ChunkFormat, DataType, Effort, Region, Values, Work};

pub type FieldRef = Arc<dyn Field>;

/// Along one axis, a field is cheap to cut where `index + phase` is a multiple of `size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub size: usize,
    pub phase: usize,
}

impl Cut {
    pub const ANYWHERE: Self = Self::every(1);

    pub const fn every(size: usize) -> Self {
        Self { size, phase: 0 }
    }

    /// The grain of a field that reads two others of the same shape in step.
    pub fn coarser(a: &[Self], b: &[Self]) -> Vec<Self> {
        a.iter().zip(b).map(|(&a, &b)| if b.size > a.size { b } else { a }).collect()
    }
}

/// Any thread may read any region, in any order, and gets the same values every time.
pub trait Field: Any + Send + Sync {
    fn ty(&self) -> DataType;

    fn shape(&self) -> &[usize];

    /// The region's elements in row-major order, in either byte order. Spans may have steps.
    fn read(&self, region: &Region) -> Result<Values>;

    /// Adds what `read` would do, without doing it.
    fn cost(&self, region: &Region, work: &mut Work);

    /// The fields that this one reads, among which a plan looks for what to compute first.
    fn inputs(&self) -> Vec<&FieldRef> {
        Vec::new()
    }

    /// Where reads should begin and end on each axis: the edges of stored chunks.
    fn grain(&self) -> Vec<Cut> {
        vec![Cut::ANYWHERE; self.shape().len()]
    }

    /// The field and the region that hold these very elements, where that depends on no axis of
    /// `region` but the first.
    fn passes_on(&self, _region: &Region) -> Option<(&FieldRef, Region)> {
        None
    }

    /// A hint that `region` is about to be read, a block at a time, for a disk to work ahead on.
    fn expect(&self, _region: &Region) {}

    /// `read` into the caller's bytes, for fixed-size types. Saves a copy where a field can do so.
    fn read_into(&self, region: &Region, bytes: &mut [u8]) -> Result<ByteOrder> {
        let values = self.read(region)?;
        bytes.copy_from_slice(values.bytes());
        Ok(values.order())
    }

    /// The stored size of the chunk of `format` that holds `region` from its first corner, if the
    /// field has one that [`Field::read_chunk`] can return as it is.
    fn chunk_size(&self, _region: &Region, _format: &ChunkFormat) -> Option<usize> {
        None
    }

    /// That chunk, still compressed.
    fn read_chunk(&self, _region: &Region, _format: &ChunkFormat) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Every element, in native order. For coordinates and other small fields.
    fn read_all(&self) -> Result<Values> {
        Ok(self.read(&Region::whole(self.shape()))?.into_native())
    }

    fn elements(&self) -> usize {
        self.shape().iter().product()
    }
}

/// A field whose values are all at hand.
pub struct InMemory {
    shape: Vec<usize>,
    values: Values,
}

impl InMemory {
    pub fn field(shape: &[usize], values: Values) -> FieldRef {
        assert_eq!(values.len(), shape.iter().product::<usize>());
        Arc::new(Self { shape: shape.to_vec(), values })
    }
}

impl Field for InMemory {
    fn ty(&self) -> DataType {
        self.values.ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        Ok(self.values.slice(&self.shape, region))
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::PassBytes, region.elements() * self.ty().nominal_size());
    }
}
