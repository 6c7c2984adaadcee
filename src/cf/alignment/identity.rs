//! Whether two coordinates are the same bit for bit, told with the least reading.

use std::sync::OnceLock;

use anyhow::Result;

use crate::cf::source::slabs;
use crate::cf::{MissingRule, Source};
use crate::dataset::{ByteOrder, ChunkFormat, FieldRef, Region, Span, Values, VarId};
use crate::resources::budget;

/// A larger coordinate of the first input is read again for each other input.
const MAX_KEPT_BYTES: usize = 16 << 20;

/// A variable of the first input.
pub struct StoredCoordinate {
    pub var: VarId,
    values: OnceLock<Values>,
}

impl StoredCoordinate {
    pub fn new(var: VarId) -> Self {
        Self { var, values: OnceLock::new() }
    }

    pub fn is_identical(
        &self,
        first: &dyn Source,
        other: &dyn Source,
        twin: VarId,
    ) -> Result<bool> {
        let (ours, theirs) = (first.field(self.var)?, other.field(twin)?);
        let (a, b) = (first.view(), other.view());
        let is_alike = ours.shape() == theirs.shape()
            && a.attributes(self.var).units() == b.attributes(twin).units()
            && (a.variables[self.var] == b.variables[twin]
                || a.encoding(self.var, MissingRule::Markers)
                    .stores_like(&b.encoding(twin, MissingRule::Markers)));
        if !is_alike || self.has_same_chunks(first, &ours, &theirs)? {
            return Ok(is_alike);
        }
        if ours.elements() * ours.ty().nominal_size() > MAX_KEPT_BYTES.min(budget().target() / 64) {
            for slab in slabs(&ours) {
                if ours.read(&slab)? != theirs.read(&slab)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let whole = Region::whole(ours.shape());
        if self.values.get().is_none() {
            let _ = self.values.set(ours.read(&whole)?);
        }
        Ok(self.values.get() == Some(&theirs.read(&whole)?))
    }

    /// Whether both are stored as the same compressed chunks, which need no inflating to tell.
    fn has_same_chunks(
        &self,
        first: &dyn Source,
        ours: &FieldRef,
        theirs: &FieldRef,
    ) -> Result<bool> {
        let storage = &first.view().variables[self.var].storage;
        let Some(shape) = storage.chunks.clone().filter(|_| !storage.filters.is_empty()) else {
            return Ok(false);
        };
        let order = storage.order.unwrap_or(ByteOrder::NATIVE);
        let format = ChunkFormat { ty: ours.ty(), order, shape, filters: storage.filters.clone() };
        let axes = || ours.shape().iter().zip(&format.shape);
        for mut index in 0..axes().map(|(len, &size)| len.div_ceil(size)).product() {
            let span = |(&len, &size): (&usize, &usize)| {
                let start = index % len.div_ceil(size) * size;
                index /= len.div_ceil(size);
                Span::new(start, size.min(len - start))
            };
            let region: Region = axes().map(span).collect();
            let chunk = ours.read_chunk(&region, &format)?;
            if chunk.is_none() || chunk != theirs.read_chunk(&region, &format)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
