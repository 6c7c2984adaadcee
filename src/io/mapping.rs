//! Where a block's values lie in a file or a chunk, and moving them between the two.
//!
//! Contiguous variables, record variables and chunks are all strided arrays of bytes. Axes that
//! continue one another are merged first, so rank costs nothing and runs are as long as they can be.

use std::convert::Infallible;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use smallvec::SmallVec;

use super::buffer::ByteBuffer;
use super::bytes::{Bytes, MAX_BATCH, SMALL_GAP};
use super::preload::is_listing;
use super::remote::{note, read_ahead};
use crate::dataset::strided::StridedLayout;
use crate::dataset::{Effort, Region, Work};

/// The most read at once for the sake of scattered values. It fits the L2 cache.
const SIEVE_BYTES: usize = 128 << 10;

/// `len` steps of `stored` bytes on one side and `block` bytes on the other.
#[derive(Clone, Copy, Debug)]
pub struct MappingAxis {
    pub len: usize,
    pub stored: usize,
    pub block: usize,
}

/// Byte offsets of the same value on the two sides.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub stored: usize,
    pub block: usize,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    origin: Position,
    /// Bytes that are consecutive on both sides.
    run: usize,
    /// Slowest first.
    axes: SmallVec<[MappingAxis; 4]>,
}

impl Mapping {
    /// Maps values of `width` bytes along `axes`, given fastest first.
    pub fn new(origin: Position, width: usize, axes: impl Iterator<Item = MappingAxis>) -> Self {
        let mut mapping = Self { origin, run: width, axes: SmallVec::new() };
        for axis in axes.filter(|axis| axis.len != 1) {
            match mapping.axes.last_mut() {
                None if axis.stored == mapping.run && axis.block == mapping.run => {
                    mapping.run *= axis.len
                }
                Some(inner)
                    if axis.stored == inner.stored * inner.len
                        && axis.block == inner.block * inner.len =>
                {
                    inner.len *= axis.len
                }
                _ => mapping.axes.push(axis),
            }
        }
        mapping.axes.reverse();
        if mapping.bytes() == 0 {
            mapping.run = 0;
            mapping.axes.clear();
        }
        mapping
    }

    /// Maps `inside`, a region of a dense array of `shape`, to `place` in a block of `block_shape`.
    pub fn between(
        width: usize,
        shape: &[usize],
        inside: &Region,
        block_shape: &[usize],
        place: &Region,
    ) -> Self {
        let (stored, block) =
            (StridedLayout::of_region(shape, inside), StridedLayout::of_region(block_shape, place));
        let origin = Position { stored: stored.offset * width, block: block.offset * width };
        let axes = (0..shape.len()).rev().map(|axis| MappingAxis {
            len: inside[axis].len,
            stored: stored.strides[axis].unsigned_abs() * width,
            block: block.strides[axis].unsigned_abs() * width,
        });
        Self::new(origin, width, axes)
    }

    /// The same mapping, with the stored side beginning `offset` bytes later.
    pub fn shifted(mut self, offset: usize) -> Self {
        self.origin.stored += offset;
        self
    }

    pub fn run(&self) -> usize {
        self.run
    }

    /// The bytes of the block, if they are one run.
    pub fn only_run(&self) -> Option<Range<usize>> {
        self.axes.is_empty().then(|| self.origin.block..self.origin.block + self.run)
    }

    pub fn first_stored(&self) -> usize {
        self.origin.stored
    }

    pub fn bytes(&self) -> usize {
        self.axes.iter().fold(self.run, |bytes, axis| bytes * axis.len)
    }

    /// Visits the start of each run, in rising order.
    pub fn try_for_each_run<E>(
        &self,
        mut visit: impl FnMut(Position) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.run == 0 { Ok(()) } else { walk(&self.axes, self.origin, &mut visit) }
    }

    pub fn for_each_run(&self, mut visit: impl FnMut(Position)) {
        let Ok(()) = self.try_for_each_run(|at| {
            visit(at);
            Ok::<(), Infallible>(())
        });
    }

    /// Copies from bytes in memory into the block.
    pub fn gather(&self, stored: &[u8], block: &mut [u8]) {
        self.copy(stored, block, |at| (at.stored, at.block));
    }

    /// Copies from the block into bytes in memory.
    pub fn scatter(&self, block: &[u8], stored: &mut [u8]) {
        self.copy(block, stored, |at| (at.block, at.stored));
    }

    /// Sets the mapped part of the block to copies of `value`.
    pub fn fill(&self, value: &[u8], block: &mut [u8]) {
        self.for_each_run(|at| repeat(value, &mut block[at.block..][..self.run]));
    }

    fn copy(&self, from: &[u8], to: &mut [u8], sides: impl Fn(Position) -> (usize, usize)) {
        // A length known at compile time turns each copy into one move.
        macro_rules! copy_runs {
            ($run:expr) => {
                self.for_each_run(|at| {
                    let (source, target) = sides(at);
                    to[target..target + $run].copy_from_slice(&from[source..source + $run]);
                })
            };
        }
        match self.run {
            1 => copy_runs!(1),
            2 => copy_runs!(2),
            4 => copy_runs!(4),
            8 => copy_runs!(8),
            run => copy_runs!(run),
        }
    }

    /// Reads stored bytes into the block.
    pub fn read(&self, stored: &dyn Bytes, block: &mut [u8]) -> Result<()> {
        if let Some(run) = self.only_run() {
            return stored.read_range(self.origin.stored as u64, &mut block[run]);
        }
        if stored.is_remote() {
            return self.read_remote(stored, block);
        }
        self.prefetch(stored);
        if self.sieve().is_some() {
            return self.try_for_each_span(|offset, span| {
                let mut sieve = ByteBuffer::new(span.extent())?;
                stored.read_range(offset, &mut sieve)?;
                span.gather(&sieve, block);
                Ok(())
            });
        }
        let (mut batch, mut rest, mut passed) = (Vec::new(), block, 0);
        self.try_for_each_run(|at| {
            let (run, after) =
                std::mem::take(&mut rest)[at.block - passed..].split_at_mut(self.run);
            (rest, passed) = (after, at.block + self.run);
            batch.push((at.stored as u64, run));
            if batch.len() == MAX_BATCH {
                stored.read_batch(&mut batch)?;
                batch.clear();
            }
            anyhow::Ok(())
        })?;
        stored.read_batch(&mut batch)
    }

    fn read_remote(&self, stored: &dyn Bytes, block: &mut [u8]) -> Result<()> {
        let mut spans = Vec::new();
        self.try_for_each_span(|offset, span| {
            spans.push((offset, span.clone()));
            Ok(())
        })?;
        let ask = |(offset, span): &(u64, Self)| note(stored.want(*offset, span.extent()));
        read_ahead(spans.into_iter(), ask, |(offset, span)| {
            let mut sieve = ByteBuffer::new(span.extent())?;
            stored.read_range(*offset, &mut sieve).map(|()| span.gather(&sieve, block))
        })
    }

    /// Notes what [`Self::read`] would want of a server or of a disk.
    pub fn foresee(&self, stored: &dyn Bytes) {
        if stored.is_remote() || is_listing() {
            let _ = self.try_for_each_span(|offset, span| {
                stored.foresee(offset, span.extent());
                note(stored.want(offset, span.extent()));
                Ok(())
            });
        }
    }

    /// Asks the disk for all scattered runs at once, if they are not in the page cache. Waiting
    /// for each in turn would take ten times as long.
    pub fn prefetch(&self, stored: &dyn Bytes) {
        const MIN_SPANS: usize = 8;
        let spans = match self.sieve() {
            Some((level, _)) => &self.axes[..level],
            None => &self.axes[..],
        };
        if spans.iter().map(|axis| axis.len).product::<usize>() < MIN_SPANS {
            return;
        }
        // Opening a file reads its start, and a neighbouring block may have read either end.
        let middle = self.origin.stored
            + self.axes.iter().map(|axis| axis.len / 2 * axis.stored).sum::<usize>();
        if !stored.is_at_hand(middle as u64) {
            let _ = self.try_for_each_span(|offset, span| {
                stored.expect(offset, span.extent());
                Ok(())
            });
        }
    }

    /// Writes the block to a file with one call for each run.
    pub fn write(&self, block: &[u8], file: &File) -> Result<()> {
        self.try_for_each_run(|at| {
            Ok(file.write_all_at(&block[at.block..][..self.run], at.stored as u64)?)
        })
    }

    /// Writes the block to a file, rewriting small gaps with what they held. Nobody else may
    /// write to those gaps meanwhile.
    pub fn write_sieved(&self, block: &[u8], file: &File) -> Result<()> {
        self.try_for_each_span(|offset, span| {
            if span.axes.is_empty() {
                return Ok(file.write_all_at(&block[span.origin.block..][..span.run], offset)?);
            }
            let mut sieve = ByteBuffer::new(span.extent())?;
            file.read_range(offset, &mut sieve)?;
            span.scatter(block, &mut sieve);
            Ok(file.write_all_at(&sieve, offset)?)
        })
    }

    /// Adds what [`Self::read`] would do.
    pub fn read_cost(&self, work: &mut Work) {
        let runs = self.bytes().checked_div(self.run).unwrap_or(0);
        if let Some(axis) = self.close_runs() {
            let calls = runs / axis.len * axis.len.div_ceil(MAX_BATCH);
            work.add(Effort::ReadCalls, calls);
            return work
                .add(Effort::ReadBytes, self.bytes() + (runs - calls) * (axis.stored - self.run));
        }
        let Some((level, batch)) = self.sieve() else {
            work.add(Effort::ReadCalls, runs);
            return work.add(Effort::ReadBytes, self.bytes());
        };
        let outer: usize = self.axes[..level].iter().map(|axis| axis.len).product();
        let MappingAxis { len, stored, .. } = self.axes[level];
        let batches = len.div_ceil(batch);
        let inner = extent(&self.axes[level + 1..], self.run);
        work.add(Effort::ReadCalls, outer * batches);
        work.add(Effort::ReadBytes, outer * ((len - batches) * stored + batches * inner));
        work.add(Effort::GatherElements, runs);
        work.add(Effort::PassBytes, self.bytes());
    }

    /// Stored bytes from the first value to the last.
    fn extent(&self) -> usize {
        extent(&self.axes, self.run)
    }

    /// The fastest axis, if only small gaps part long runs, as a time coordinate
    /// parts the records of a classic file's one field.
    fn close_runs(&self) -> Option<MappingAxis> {
        let &axis = self.axes.last()?;
        let close = axis.stored - self.run <= SMALL_GAP;
        (close && self.run > SMALL_GAP).then_some(axis)
    }

    /// The slowest axis whose steps can share a read, and how many of them can.
    fn sieve(&self) -> Option<(usize, usize)> {
        let (mut found, mut inner) = (None, self.run);
        for (level, axis) in self.axes.iter().enumerate().rev() {
            // Long runs are better read in place than copied twice.
            if axis.stored - inner > SMALL_GAP
                || self.run > SMALL_GAP
                || axis.stored + inner > SIEVE_BYTES
            {
                break;
            }
            found = Some((level, (SIEVE_BYTES - inner) / axis.stored + 1));
            inner += (axis.len - 1) * axis.stored;
        }
        found
    }

    /// Cuts the mapping into spans to move at once: each with its offset, and mapped from there.
    fn try_for_each_span(&self, mut visit: impl FnMut(u64, &Self) -> Result<()>) -> Result<()> {
        let Some((level, batch)) = self.sieve() else {
            let mut span =
                Self { origin: Position::default(), run: self.run, axes: SmallVec::new() };
            return self.try_for_each_run(|at| {
                span.origin.block = at.block;
                visit(at.stored as u64, &span)
            });
        };
        let axis = self.axes[level];
        let mut span =
            Self { origin: Position::default(), run: self.run, axes: self.axes[level..].into() };
        walk(&self.axes[..level], self.origin, &mut |at| {
            (0..axis.len).step_by(batch).try_for_each(|first| {
                span.origin.block = at.block + first * axis.block;
                span.axes[0].len = batch.min(axis.len - first);
                visit((at.stored + first * axis.stored) as u64, &span)
            })
        })
    }
}

fn extent(axes: &[MappingAxis], run: usize) -> usize {
    axes.iter().map(|axis| (axis.len - 1) * axis.stored).sum::<usize>() + run
}

fn walk<E>(
    axes: &[MappingAxis],
    origin: Position,
    visit: &mut impl FnMut(Position) -> Result<(), E>,
) -> Result<(), E> {
    let Some((axis, inner)) = axes.split_first() else {
        return visit(origin);
    };
    let mut steps = (0..axis.len).map(|i| Position {
        stored: origin.stored + i * axis.stored,
        block: origin.block + i * axis.block,
    });
    if inner.is_empty() {
        steps.try_for_each(visit)
    } else {
        steps.try_for_each(|at| walk(inner, at, visit))
    }
}

/// Fills `out`, a whole number of values long, with copies of `value`.
pub fn repeat(value: &[u8], out: &mut [u8]) {
    let mut done = value.len().min(out.len());
    out[..done].copy_from_slice(&value[..done]);
    while (1..out.len()).contains(&done) {
        let more = done.min(out.len() - done);
        out.copy_within(..more, done);
        done += more;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn long_runs_are_read_across_small_gaps_and_a_short_file_is_refused() {
        let (run, stored, len, first) = (SMALL_GAP + 4, SMALL_GAP + 12, 2 * MAX_BATCH + 1, 40);
        let mut random = fastrand::Rng::with_seed(1);
        let bytes: Vec<u8> = (0..first + len * stored - 8).map(|_| random.u8(..)).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        let mapping = |len| {
            let axis = MappingAxis { len, stored, block: run };
            Mapping::new(Position { stored: first, block: 0 }, run, [axis].into_iter())
        };

        let mut block = vec![0; len * run];
        mapping(len).read(&file, &mut block).unwrap();
        let records = bytes[first..].chunks(stored);
        assert!(block.chunks(run).eq(records.map(|record| &record[..run])));

        file.set_len((first + 4 * stored + run - 1) as u64).unwrap();
        let error = mapping(5).read(&file, &mut block).unwrap_err();
        assert!(error.to_string().contains("truncated"), "{error}");
    }
}
