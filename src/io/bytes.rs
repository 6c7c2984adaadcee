//! Where the bytes of an input come from: a local file, a server, or memory.

use std::fs::File;
use std::io::{ErrorKind, IoSliceMut};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::buffer::ByteBuffer;
use super::remote::Want;

/// Gaps up to this are read along with the data: copying them costs less than a system call.
pub const SMALL_GAP: usize = 4096;
/// With the gaps between them, these are as many ranges as one system call may fill.
pub const MAX_BATCH: usize = 512;

/// An offset, and room for the bytes from there on.
pub type ByteRange<'a> = (u64, &'a mut [u8]);

/// Bytes that any thread may read by offset.
pub trait Bytes: Send + Sync {
    fn size(&self) -> Result<u64>;

    /// Fills up to [`MAX_BATCH`] ranges, which are in rising order. The end of the bytes is an
    /// error, never zeros.
    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()>;

    fn read_range(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_batch(&mut [(offset, out)])
    }

    fn read_all(&self) -> Result<Vec<u8>> {
        let mut all = vec![0; self.size()? as usize];
        self.read_range(0, &mut all).map(|()| all)
    }

    /// What a server must be asked for before this range can be read.
    fn want(&self, _offset: u64, _len: usize) -> Option<Want> {
        None
    }

    fn is_remote(&self) -> bool {
        self.want(0, 0).is_some()
    }

    /// Whether the byte at `offset` can be had without waiting.
    fn is_at_hand(&self, _offset: u64) -> bool {
        true
    }

    /// A hint that a range will soon be read.
    fn expect(&self, _offset: u64, _len: usize) {}

    /// Adds a range of a local file to the [`Preload`](super::Preload) that this thread is listing.
    fn foresee(&self, _offset: u64, _len: usize) {}

    /// Whether its name now leads to other bytes than when it was opened.
    fn has_changed(&self) -> bool {
        false
    }
}

/// What a failure to read `variable` from `bytes`, which the user calls `name`, is reported as.
pub fn read_failure(variable: &str, name: &Path, bytes: &dyn Bytes) -> String {
    let changed = if bytes.has_changed() { ", which has changed since it was opened" } else { "" };
    format!("cannot read variable {variable} of {}{changed}", name.display())
}

pub fn truncated(offset: u64, len: usize) -> anyhow::Error {
    anyhow!("the file is truncated: it ends before byte {}", offset.saturating_add(len as u64))
}

impl Bytes for Vec<u8> {
    fn size(&self) -> Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()> {
        ranges.iter_mut().try_for_each(|(offset, out)| {
            let held = self.get(*offset as usize..).and_then(|rest| rest.get(..out.len()));
            out.copy_from_slice(held.ok_or_else(|| truncated(*offset, out.len()))?);
            Ok(())
        })
    }
}

/// A stretch of other bytes.
pub struct ByteSlice {
    pub whole: Arc<dyn Bytes>,
    pub offset: u64,
    pub len: u64,
}

impl Bytes for ByteSlice {
    fn size(&self) -> Result<u64> {
        Ok(self.len)
    }

    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()> {
        let mut shifted = Vec::with_capacity(ranges.len());
        for (offset, out) in ranges {
            if offset.saturating_add(out.len() as u64) > self.len {
                return Err(truncated(*offset, out.len()));
            }
            shifted.push((self.offset.saturating_add(*offset), &mut **out));
        }
        self.whole.read_batch(&mut shifted)
    }

    fn want(&self, offset: u64, len: usize) -> Option<Want> {
        self.whole.want(self.offset.saturating_add(offset), len)
    }
}

impl Bytes for File {
    fn size(&self) -> Result<u64> {
        Ok(self.metadata().context("cannot examine the file")?.len())
    }

    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()> {
        let is_close = |a: &ByteRange, b: &ByteRange| gap(a, b) <= SMALL_GAP;
        ranges.chunk_by_mut(is_close).try_for_each(|close| {
            let done = if close.len() > 1 { read_together(self, close)? } else { 0 };
            // Plain reads finish what a short or failed call left, or name the cause.
            let end = close[0].0 + done as u64;
            let mut rest = close.iter_mut().filter(|(offset, out)| offset + out.len() as u64 > end);
            rest.try_for_each(|(offset, out)| self.read_range(*offset, out))
        })
    }

    fn read_range(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read_exact_at(out, offset).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => truncated(offset, out.len()),
            _ => error.into(),
        })
    }

    #[cfg(target_os = "linux")]
    fn is_at_hand(&self, offset: u64) -> bool {
        use rustix::io::{Errno, ReadWriteFlags, preadv2};
        preadv2(self, &mut [IoSliceMut::new(&mut [0])], offset, ReadWriteFlags::NOWAIT)
            != Err(Errno::AGAIN)
    }

    #[cfg(target_os = "linux")]
    fn expect(&self, offset: u64, len: usize) {
        use rustix::fs::{Advice, fadvise};
        let _ = fadvise(self, offset, std::num::NonZero::new(len as u64), Advice::WillNeed);
    }
}

fn gap(earlier: &ByteRange, later: &ByteRange) -> usize {
    later.0.wrapping_sub(earlier.0 + earlier.1.len() as u64) as usize
}

/// Reads ranges into place with one call, which drops their gaps elsewhere. Returns how far it came.
fn read_together(file: &File, ranges: &mut [ByteRange]) -> Result<usize> {
    let gaps: Vec<usize> = ranges.windows(2).map(|pair| gap(&pair[0], &pair[1])).collect();
    let (start, mut dropped) = (ranges[0].0, ByteBuffer::new(gaps.iter().sum())?);
    let (mut pieces, mut room) = (Vec::with_capacity(2 * ranges.len()), &mut dropped[..]);
    for (index, (_, out)) in ranges.iter_mut().enumerate() {
        pieces.push(IoSliceMut::new(out));
        pieces.extend(
            gaps.get(index).and_then(|&gap| room.split_off_mut(..gap)).map(IoSliceMut::new),
        );
    }
    Ok(rustix::io::preadv(file, &mut pieces, start).unwrap_or(0))
}
