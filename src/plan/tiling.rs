//! Cuts arrays into boxes that suit their storage and the processor's caches.

use crate::dataset::{Cut, Region, Span};

/// A block this large is still in the second-level cache when the kernel gets it.
pub const BLOCK_BYTES: usize = 256 << 10;

/// A division of an array into boxes, numbered in row-major order.
#[derive(Clone, Debug)]
pub struct Tiling {
    shape: Vec<usize>,
    cuts: Vec<Cut>,
}

impl Tiling {
    pub fn new(shape: &[usize], cuts: Vec<Cut>) -> Self {
        let fitted = |(cut, &len): (Cut, &usize)| match cut.size >= len + cut.phase {
            true => Cut::every(len.max(1)),
            false => cut,
        };
        Self { shape: shape.to_vec(), cuts: cuts.into_iter().zip(shape).map(fitted).collect() }
    }

    /// Boxes of whole grains, as contiguous as can be, of about `target` elements or one grain.
    pub fn blocks(shape: &[usize], grain: Vec<Cut>, target: usize) -> Self {
        let mut grid = Self::new(shape, grain);
        for axis in (0..shape.len()).rev() {
            if !grid.grow(axis, target / grid.box_elements()) {
                break;
            }
        }
        grid
    }

    /// Lengthens boxes along `axis` up to `factor` times, keeping them even. True if they span it.
    pub fn grow(&mut self, axis: usize, factor: usize) -> bool {
        let along = self.along(axis).max(1);
        let boxes = along.div_ceil(factor.max(1));
        match boxes {
            1 => self.cuts[axis] = Cut::every(self.shape[axis].max(1)),
            _ => self.cuts[axis].size *= along.div_ceil(boxes),
        }
        boxes == 1
    }

    /// Halves boxes along the given axes, first to last, until they have at most `most` elements.
    pub fn shrink(&mut self, axes: impl IntoIterator<Item = usize>, most: usize) {
        for axis in axes {
            while self.box_elements() > most && self.cuts[axis].size > 1 {
                let cut = &mut self.cuts[axis];
                cut.size = cut.size.div_ceil(2);
                cut.phase %= cut.size;
            }
        }
    }

    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// The longest that a box is along `axis`.
    pub fn extent(&self, axis: usize) -> usize {
        self.cuts[axis].size.min(self.shape[axis]).max(1)
    }

    /// The elements of the largest box.
    pub fn box_elements(&self) -> usize {
        (0..self.shape.len()).map(|axis| self.extent(axis)).product()
    }

    /// The number of boxes along `axis`.
    pub fn along(&self, axis: usize) -> usize {
        match self.shape[axis] {
            0 => 0,
            len => (len + self.cuts[axis].phase).div_ceil(self.cuts[axis].size),
        }
    }

    pub fn count(&self) -> usize {
        (0..self.shape.len()).map(|axis| self.along(axis)).product()
    }

    pub fn region(&self, mut index: usize) -> Region {
        let mut region = Region::whole(&self.shape);
        for (axis, cut) in self.cuts.iter().enumerate().rev() {
            let along = self.along(axis);
            let start = index % along * cut.size;
            index /= along;
            let end = (start + cut.size - cut.phase).min(self.shape[axis]);
            region[axis] = (start.saturating_sub(cut.phase)..end).into();
        }
        region
    }

    /// The box in which `region` begins.
    pub fn around(&self, region: &Region) -> Region {
        self.region(self.index_around(region))
    }

    pub fn index_around(&self, region: &Region) -> usize {
        let axes = self.cuts.iter().zip(region.iter()).enumerate();
        axes.fold(0, |index, (axis, (cut, span))| {
            index * self.along(axis) + (span.start + cut.phase) / cut.size
        })
    }

    /// The boxes' overlaps with a dense region, as a grid over that region.
    pub fn inside(&self, region: &Region) -> Self {
        let shifted = |(cut, span): (&Cut, &Span)| Cut {
            size: cut.size,
            phase: (cut.phase + span.start) % cut.size,
        };
        Self::new(&region.shape(), self.cuts.iter().zip(region.iter()).map(shifted).collect())
    }

    /// The boxes' overlaps with a dense region, in the array's own indices.
    pub fn split<'a>(&self, region: &'a Region) -> impl ExactSizeIterator<Item = Region> + use<'a> {
        let inside = self.inside(region);
        (0..inside.count()).map(move |index| {
            region
                .iter()
                .zip(inside.region(index).iter())
                .map(|(outer, inner)| outer.pick(*inner))
                .collect()
        })
    }
}
