//! Copies between arrays of any strides: slicing, pasting, broadcasting, reversing, transposing.

use smallvec::SmallVec;

use super::Region;
use super::transpose::{SQUARE, Transpose};

/// Where an array's elements lie in a flat slice, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StridedLayout {
    pub offset: usize,
    pub strides: SmallVec<[isize; 6]>,
}

impl StridedLayout {
    /// Where each element lies of an array of `shape`, which may lack the last axes, in row-major order.
    pub fn offsets(&self, shape: &[usize]) -> Vec<usize> {
        shape.iter().zip(&self.strides).fold(vec![self.offset], |starts, (&len, &stride)| {
            let along = |start: usize| {
                (0..len).map(move |at| start.wrapping_add_signed(at as isize * stride))
            };
            starts.into_iter().flat_map(along).collect()
        })
    }

    /// Row-major, with no gaps.
    pub fn dense(shape: &[usize]) -> Self {
        let mut strides: SmallVec<[isize; 6]> = shape.iter().map(|_| 1).collect();
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis] as isize;
        }
        Self { offset: 0, strides }
    }

    /// A region of a dense array of `shape`.
    pub fn of_region(shape: &[usize], region: &Region) -> Self {
        let mut layout = Self::dense(shape);
        for (stride, span) in layout.strides.iter_mut().zip(region.iter()) {
            layout.offset += span.start * *stride as usize;
            *stride *= span.step as isize;
        }
        layout
    }
}

#[derive(Clone, Copy)]
struct CopyAxis {
    len: usize,
    from: isize,
    to: isize,
}

const SINGLE: CopyAxis = CopyAxis { len: 1, from: 1, to: 1 };

/// [`copy`] on elements of `size` bytes (1, 2, 4 or 8) with any alignment.
pub fn copy_bytes(
    size: usize,
    shape: &[usize],
    source: &[u8],
    from: &StridedLayout,
    target: &mut [u8],
    to: &StridedLayout,
) {
    match size {
        1 => copy(shape, source.as_chunks::<1>().0, from, target.as_chunks_mut().0, to),
        2 => copy(shape, source.as_chunks::<2>().0, from, target.as_chunks_mut().0, to),
        4 => copy(shape, source.as_chunks::<4>().0, from, target.as_chunks_mut().0, to),
        8 => copy(shape, source.as_chunks::<8>().0, from, target.as_chunks_mut().0, to),
        _ => unreachable!("no atomic type has {size} bytes"),
    }
}

/// Copies an array of `shape` from one layout to another.
pub fn copy<T: Transpose>(
    shape: &[usize],
    source: &[T],
    from: &StridedLayout,
    target: &mut [T],
    to: &StridedLayout,
) {
    if shape.contains(&0) {
        return;
    }
    let mut axes = merged_axes(shape, from, to);
    let columns = axes.pop().unwrap_or(SINGLE);
    // If the last axis is strided in the source, transpose it with the axis that is contiguous there.
    let dense_in_source = axes.iter().position(|axis| axis.from.abs() == 1);
    let rows = match dense_in_source {
        Some(at) if columns.from.abs() > 1 => axes.remove(at),
        _ => axes.pop().unwrap_or(SINGLE),
    };
    let mut index: SmallVec<[usize; 6]> = axes.iter().map(|_| 0).collect();
    let (mut read, mut write) = (from.offset as isize, to.offset as isize);
    'planes: loop {
        copy_plane(rows, columns, source, read, target, write);
        for (axis, index) in axes.iter().zip(&mut index).rev() {
            *index += 1;
            (read, write) = (read + axis.from, write + axis.to);
            if *index < axis.len {
                continue 'planes;
            }
            *index = 0;
            read -= axis.from * axis.len as isize;
            write -= axis.to * axis.len as isize;
        }
        return;
    }
}

/// Drops axes of length 1 and joins neighbours that both layouts keep adjacent.
fn merged_axes(
    shape: &[usize],
    from: &StridedLayout,
    to: &StridedLayout,
) -> SmallVec<[CopyAxis; 6]> {
    let mut axes: SmallVec<[CopyAxis; 6]> = SmallVec::new();
    for (at, &len) in shape.iter().enumerate().filter(|(_, len)| **len > 1) {
        let axis = CopyAxis { len, from: from.strides[at], to: to.strides[at] };
        match axes.last_mut() {
            Some(outer)
                if outer.from == axis.from * len as isize && outer.to == axis.to * len as isize =>
            {
                *outer = CopyAxis { len: outer.len * len, ..axis };
            }
            _ => axes.push(axis),
        }
    }
    axes
}

fn copy_plane<T: Transpose>(
    rows: CopyAxis,
    columns: CopyAxis,
    source: &[T],
    read: isize,
    target: &mut [T],
    write: isize,
) {
    if columns.from.abs() > 1 && rows.from.abs() == 1 && rows.len >= SQUARE / 2 {
        for top in (0..rows.len).step_by(SQUARE) {
            for left in (0..columns.len).step_by(SQUARE) {
                let read = read + top as isize * rows.from + left as isize * columns.from;
                let write = write + top as isize * rows.to + left as isize * columns.to;
                let rows = CopyAxis { len: SQUARE.min(rows.len - top), ..rows };
                let columns = CopyAxis { len: SQUARE.min(columns.len - left), ..columns };
                if (rows.len, columns.len, rows.from, columns.to) == (SQUARE, SQUARE, 1, 1) {
                    let line = |line: usize| {
                        let start = (read + line as isize * columns.from) as usize;
                        source[start..].first_chunk().expect("the square is within the source")
                    };
                    T::transpose(std::array::from_fn(line), target, write, rows.to);
                } else {
                    copy_rows(rows, columns, source, read, target, write);
                }
            }
        }
    } else {
        copy_rows(rows, columns, source, read, target, write);
    }
}

fn copy_rows<T: Clone>(
    rows: CopyAxis,
    columns: CopyAxis,
    source: &[T],
    read: isize,
    target: &mut [T],
    write: isize,
) {
    let len = columns.len;
    for row in 0..rows.len as isize {
        let (read, write) = ((read + row * rows.from) as usize, (write + row * rows.to) as usize);
        match (columns.from, columns.to) {
            (1, 1) => target[write..][..len].clone_from_slice(&source[read..][..len]),
            (0, 1) => target[write..][..len].fill(source[read].clone()),
            (-1, 1) => {
                let backwards = source[read + 1 - len..=read].iter().rev();
                for (element, value) in target[write..][..len].iter_mut().zip(backwards) {
                    element.clone_from(value);
                }
            }
            (from @ 2.., 1) => {
                // Taking whole strides spares a bounds check for each element.
                let (last, most) = (read + (len - 1) * from as usize, &mut target[write..][..len]);
                for (element, stride) in
                    most.iter_mut().zip(source[read..last].chunks_exact(from as usize))
                {
                    element.clone_from(&stride[0]);
                }
                most[len - 1].clone_from(&source[last]);
            }
            (from, to) => {
                for column in 0..len as isize {
                    target[write.wrapping_add_signed(column * to)]
                        .clone_from(&source[read.wrapping_add_signed(column * from)]);
                }
            }
        }
    }
}
