//! Which chunks a region touches, and where.

use smallvec::SmallVec;

use crate::dataset::{Header, Region, Span, VarId};

/// A chunk's position among the chunks, along each axis.
pub type ChunkId = SmallVec<[usize; 4]>;

/// The part of a region that lies in one chunk.
pub struct Overlap {
    pub chunk: ChunkId,
    /// Counted from the chunk's first corner.
    pub inside: Region,
    /// Its place in a block that holds the region.
    pub place: Region,
}

impl Overlap {
    /// The overlap in the indices of the array that `region` is part of.
    pub fn within(&self, region: &Region) -> Region {
        region.iter().zip(self.place.iter()).map(|(span, place)| span.pick(*place)).collect()
    }

    /// Whether it is all that an array of `shape` has in this chunk.
    pub fn is_whole(&self, chunk_shape: &[usize], shape: &[usize]) -> bool {
        self.inside.elements() == self.chunk_elements(chunk_shape, shape)
    }

    /// The elements that an array of `shape` has in this chunk: fewer at its edges.
    pub fn chunk_elements(&self, chunk_shape: &[usize], shape: &[usize]) -> usize {
        let axes = self.chunk.iter().zip(chunk_shape).zip(shape);
        axes.map(|((index, &side), len)| side.min(len.saturating_sub(index * side))).product()
    }
}

/// The overlaps of `region` with chunks of `chunk_shape`, in row-major order.
pub fn overlaps(region: &Region, chunk_shape: &[usize]) -> impl Iterator<Item = Overlap> + use<> {
    let axes: SmallVec<[(Span, usize); 4]> =
        region.iter().copied().zip(chunk_shape.iter().copied()).collect();
    // The position, in each span, of the next overlap's first index.
    let mut next: Option<ChunkId> =
        (region.elements() > 0).then(|| axes.iter().map(|_| 0).collect());
    std::iter::from_fn(move || {
        let positions = next.as_mut()?;
        let mut overlap = Overlap {
            chunk: positions.clone(),
            inside: Region::whole(positions),
            place: Region::whole(positions),
        };
        for (axis, (&(span, side), &position)) in axes.iter().zip(&*positions).enumerate() {
            let first = span.at(position);
            let len = (side - first % side).div_ceil(span.step).min(span.len - position);
            overlap.chunk[axis] = first / side;
            overlap.inside[axis] = Span::strided(first % side, len, span.step);
            overlap.place[axis] = Span::new(position, len);
        }
        match (0..axes.len()).rfind(|&axis| overlap.place[axis].end() < axes[axis].0.len) {
            Some(axis) => {
                positions[axis] = overlap.place[axis].end();
                positions[axis + 1..].fill(0);
            }
            None => next = None,
        }
        Some(overlap)
    })
}

/// How many chunks a variable has when all of it is written.
pub fn chunk_count(header: &Header, var: VarId) -> usize {
    let Some(sides) = &header.variables[var].storage.chunks else { return 0 };
    header
        .shape(var)
        .iter()
        .zip(sides)
        .map(|(len, &side)| len.div_ceil(side))
        .fold(1, usize::saturating_mul)
}

/// A chunk's place in row-major order, with `along` chunks on each axis.
pub fn chunk_number(chunk: impl Iterator<Item = usize>, along: &[usize]) -> usize {
    chunk.zip(along).fold(0, |number, (index, along)| number * along + index)
}
