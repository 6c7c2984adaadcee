//! A field with its axes reordered, reversed, dropped or added.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::strided::StridedLayout;
use crate::dataset::{
    ByteOrder, ChunkFormat, Cut, DataType, Effort, Field, FieldRef, Region, Span, Values, Work,
};
use crate::plan::BLOCK_BYTES;

/// A transposed field asks to be read in runs of this many bytes of its source. Runs a whole
/// page apart would compete for one set of the first-level cache.
const TRANSPOSED_RUN_BYTES: usize = (4 << 10) + 256;

/// A narrower band would fill the result's cache lines only in part.
const MIN_BAND: usize = 32;

struct Arranged {
    source: FieldRef,
    shape: Vec<usize>,
    axes: Vec<Option<usize>>,
    reversed: Vec<usize>,
}

/// A field of `shape` whose axis `i` is the source's axis `axes[i]`, or repeats the source where
/// that is `None`. Axes of the source that go unmentioned must have length 1.
pub fn arrange(source: FieldRef, shape: &[usize], axes: &[Option<usize>]) -> FieldRef {
    assert_eq!(shape.len(), axes.len());
    for (axis, &len) in source.shape().iter().enumerate() {
        assert_eq!(len, axes.iter().position(|&from| from == Some(axis)).map_or(1, |to| shape[to]));
    }
    if axes.iter().copied().eq((0..source.shape().len()).map(Some)) {
        return source;
    }
    Arc::new(Arranged { source, shape: shape.to_vec(), axes: axes.to_vec(), reversed: Vec::new() })
}

/// The field over all of `shape`, in which its own axes are `axes`.
pub fn repeated(source: FieldRef, shape: &[usize], axes: &[usize]) -> FieldRef {
    let own = |axis| axes.iter().position(|&it| it == axis);
    arrange(source, shape, &(0..shape.len()).map(own).collect::<Vec<_>>())
}

/// The field in a `shape` that differs from its own only by axes of length 1.
pub fn reshaped(source: FieldRef, shape: &[usize]) -> FieldRef {
    if source.shape() == shape {
        return source;
    }
    let mut long = (0..source.shape().len()).filter(|&axis| source.shape()[axis] != 1);
    let axes: Vec<_> = shape.iter().map(|&len| if len == 1 { None } else { long.next() }).collect();
    arrange(source, shape, &axes)
}

/// The field with the given axes running the other way.
pub fn reverse(source: FieldRef, axes: &[usize]) -> FieldRef {
    let shape = source.shape().to_vec();
    let reversed: Vec<usize> = axes.iter().copied().filter(|&axis| shape[axis] > 1).collect();
    if reversed.is_empty() {
        return source;
    }
    Arc::new(Arranged { source, axes: (0..shape.len()).map(Some).collect(), shape, reversed })
}

impl Arranged {
    /// The source's region, and where the elements of `region` lie in that, unless in the same order.
    fn locate(&self, region: &Region) -> (Region, Option<StridedLayout>) {
        let mut from = Region::whole(self.source.shape());
        for (axis, span) in region.iter().enumerate() {
            if let Some(source_axis) = self.axes[axis] {
                let start = if self.reversed.contains(&axis) {
                    self.shape[axis] - span.end()
                } else {
                    span.start
                };
                from[source_axis] = Span { start, ..*span };
            }
        }
        let dense = StridedLayout::dense(&from.shape()).strides;
        let strides = self.axes.iter().map(|axis| axis.map_or(0, |axis| dense[axis])).collect();
        let mut layout = StridedLayout { offset: 0, strides };
        for &axis in &self.reversed {
            layout.offset += region[axis].len.saturating_sub(1) * layout.strides[axis] as usize;
            layout.strides[axis] *= -1;
        }
        let wanted = StridedLayout::dense(&region.shape()).strides;
        let moves = (0..region.len())
            .any(|axis| region[axis].len > 1 && layout.strides[axis] != wanted[axis]);
        (from, moves.then_some(layout))
    }

    /// Places in `region` that each take a band of the source small enough to be moved while in cache.
    fn bands(&self, region: &Region, from: &Region) -> Vec<Region> {
        let whole = Region::whole(&region.shape());
        let outermost = from
            .iter()
            .position(|span| span.len > 1)
            .filter(|&axis| self.source.grain()[axis].size == 1);
        let Some(axis) = outermost
            .and_then(|outermost| self.axes.iter().position(|&axis| axis == Some(outermost)))
        else {
            return vec![whole];
        };
        let len = region[axis].len;
        let rows = (BLOCK_BYTES / (from.elements() / len * self.ty().nominal_size()))
            .max(1)
            .next_multiple_of(MIN_BAND);
        (0..len)
            .step_by(rows)
            .map(|start| whole.with(axis, Span::new(start, rows.min(len - start))))
            .collect()
    }

    /// The same chunk as the source knows it, if axes of length 1 are all that differ.
    fn source_chunk(&self, region: &Region, format: &ChunkFormat) -> Option<(Region, ChunkFormat)> {
        let mut shape = vec![1; self.source.shape().len()];
        for (axis, &extent) in self.axes.iter().zip(&format.shape) {
            match axis {
                Some(axis) => shape[*axis] = extent,
                None if extent > 1 => return None,
                None => {}
            }
        }
        let in_order = self.reversed.is_empty() && self.axes.iter().flatten().is_sorted();
        in_order.then(|| (self.locate(region).0, ChunkFormat { shape, ..format.clone() }))
    }
}

impl Field for Arranged {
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
        if region.elements() == 0 {
            return Ok(Values::unfilled(self.ty(), 0));
        }
        let (from, layout) = self.locate(region);
        if layout.is_none() {
            return self.source.read(&from);
        }
        let shape = region.shape();
        let mut values = Values::unfilled(self.ty(), region.elements());
        for (index, place) in self.bands(region, &from).into_iter().enumerate() {
            let band: Region =
                region.iter().zip(place.iter()).map(|(span, place)| span.pick(*place)).collect();
            let (from, layout) = self.locate(&band);
            let block = self.source.read(&from)?;
            if index == 0 {
                values = values.assume_order(block.order());
            }
            let (block, extent) = (block.into_order(values.order()), band.shape());
            values.copy_from(
                &StridedLayout::of_region(&shape, &place),
                &block,
                &layout.unwrap_or_else(|| StridedLayout::dense(&extent)),
                &extent,
            );
        }
        Ok(values)
    }

    fn read_into(&self, region: &Region, bytes: &mut [u8]) -> Result<ByteOrder> {
        if let (from, None) = self.locate(region)
            && region.elements() > 0
        {
            return self.source.read_into(&from, bytes);
        }
        let values = self.read(region)?;
        bytes.copy_from_slice(values.bytes());
        Ok(values.order())
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        let (from, layout) = self.locate(region);
        self.source.cost(&from, work);
        let Some(layout) = layout else { return };
        let size = self.ty().nominal_size();
        work.hold(region.elements() * size + BLOCK_BYTES);
        match (0..region.len()).rfind(|&axis| region[axis].len > 1).map(|axis| layout.strides[axis])
        {
            Some(-1..=1) => work.add(Effort::PassBytes, region.elements() * size),
            _ => work.add(Effort::GatherElements, region.elements()),
        }
    }

    fn expect(&self, region: &Region) {
        self.source.expect(&self.locate(region).0);
    }

    fn grain(&self) -> Vec<Cut> {
        let (mut grain, shape) = (self.source.grain(), self.source.shape());
        let order: Vec<usize> =
            self.axes.iter().flatten().copied().filter(|&axis| shape[axis] > 1).collect();
        if !order.is_sorted() && grain.iter().all(|cut| cut.size == 1) {
            let mut wanted = TRANSPOSED_RUN_BYTES / self.ty().nominal_size();
            for (cut, &len) in grain.iter_mut().zip(shape).rev() {
                *cut = Cut::every(wanted.clamp(1, len.max(1)));
                wanted = wanted.div_ceil(len.max(1));
            }
        }
        let mut cuts: Vec<Cut> =
            self.axes.iter().map(|axis| axis.map_or(Cut::ANYWHERE, |axis| grain[axis])).collect();
        for &axis in &self.reversed {
            let Cut { size, phase } = cuts[axis];
            cuts[axis].phase = (size - (self.shape[axis] + phase) % size) % size;
        }
        cuts
    }

    fn chunk_size(&self, region: &Region, format: &ChunkFormat) -> Option<usize> {
        let (from, format) = self.source_chunk(region, format)?;
        self.source.chunk_size(&from, &format)
    }

    fn read_chunk(&self, region: &Region, format: &ChunkFormat) -> Result<Option<Vec<u8>>> {
        match self.source_chunk(region, format) {
            Some((from, format)) => self.source.read_chunk(&from, &format),
            None => Ok(None),
        }
    }
}
