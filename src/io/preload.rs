//! Lists what work will read of local files, and brings it into the page cache in file order.
//!
//! Tasks read a file in strips from several threads, which hides their order from the kernel. Read
//! in order, a disk gives the same bytes in long requests.

use std::cell::RefCell;
use std::fs::File;
use std::num::NonZero;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use indexmap::IndexMap;
use rustix::fs::{Advice, fadvise, sendfile};

use super::bytes::Bytes;
use super::source::{DescriptorSlot, FileId};
use crate::resources::locked;

/// A gap is read with its neighbours if it is at most this many times as long as the later one.
const WASTE: u64 = 4;
const PAGE_BYTES: u64 = 4096;
/// The kernel takes a shorter stretch for a read at random, and reads no more than this for one hint.
const HINT_BYTES: u64 = 128 << 10;
/// One byte is taken to tell whether this much of a file is in the cache.
const WINDOW_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Preload {
    /// In the order in which they were first wanted.
    files: IndexMap<FileId, (Arc<DescriptorSlot>, Vec<Range<u64>>)>,
    bytes: u64,
}

/// What loading asks of a disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct DiskReads {
    /// In long stretches.
    pub streamed_bytes: f64,
    /// In short ones, and their number.
    pub hinted_bytes: f64,
    pub hints: f64,
}

thread_local! {
    static LISTED: RefCell<Option<Preload>> = const { RefCell::new(None) };
}

/// Whether this thread is within [`Preload::list`].
pub(super) fn is_listing() -> bool {
    LISTED.with_borrow(Option::is_some)
}

pub(super) fn note(file: FileId, slot: &Arc<DescriptorSlot>, offset: u64, len: usize) {
    LISTED.with_borrow_mut(|listed| {
        let Some(Preload { files, bytes }) = listed else { return };
        let (ranges, range) = (
            &mut files.entry(file).or_insert_with(|| (slot.clone(), Vec::new())).1,
            offset..offset + len as u64,
        );
        if ranges.last() != Some(&range) {
            *bytes += (len as u64).max(PAGE_BYTES);
            ranges.push(range);
        }
    });
}

impl Preload {
    /// What the first of `tasks` read, from about `bytes` on to the next seam, and how many those
    /// are. `ask` asks a task's cost.
    pub fn list(
        tasks: Range<usize>,
        bytes: usize,
        ask: impl Fn(usize),
        is_seam: impl Fn(usize) -> bool,
    ) -> (Self, usize) {
        LISTED.set(Some(Self::default()));
        let listed = || LISTED.with_borrow(|all| all.as_ref().map_or(0, |it| it.bytes as usize));
        let has_room = |&task: &usize| listed() < if is_seam(task) { bytes } else { 3 * bytes };
        let count = tasks.take_while(has_room).map(ask).count();
        (LISTED.take().unwrap_or_default(), count)
    }

    /// Adds what [`Preload::load`] would ask for if nothing were cached, `times` over.
    pub fn count(self, times: f64, reads: &mut DiskReads) {
        for Range { start, end } in self.files.into_values().flat_map(|(_, ranges)| merged(ranges))
        {
            if end - start > HINT_BYTES {
                reads.streamed_bytes += (end - start) as f64 * times;
            } else {
                reads.hinted_bytes += (end - start + PAGE_BYTES) as f64 * times;
                reads.hints += times;
            }
        }
    }

    /// Returns whether any of it had to come from the disk. The reads that follow report failures.
    pub fn load(self) -> bool {
        let (null, mut was_cold) = (File::options().write(true).open("/dev/null"), false);
        for (slot, ranges) in self.files.into_values() {
            let Some(file) = locked(&slot).clone() else { continue };
            let stretches = merged(ranges);
            // The ends of a stretch may share their pages with a coordinate, which has been read.
            let is_at_hand = |(at, elevenths): (usize, u64)| {
                let Range { start, end } = stretches[at];
                file.is_at_hand(start + (end - start) * elevenths / 11)
            };
            if [(stretches.len() / 2, 6), (stretches.len() - 1, 10)].into_iter().all(is_at_hand) {
                continue;
            }
            was_cold = true;
            // The kernel judges whether reads are in order by descriptor, and the tasks' are not.
            let own = File::open(format!("/proc/self/fd/{}", file.as_raw_fd()));
            for stretch in stretches {
                match (&own, &null) {
                    (Ok(own), Ok(null)) if stretch.end - stretch.start > HINT_BYTES => {
                        stream(own, stretch, null)
                    }
                    _ => {
                        Bytes::expect(&*file, stretch.start, (stretch.end - stretch.start) as usize)
                    }
                }
            }
        }
        was_cold
    }
}

/// Unlike a hint, reading fills the cache in large pages, and reading to `null` copies nothing.
fn stream(file: &File, Range { mut start, end }: Range<u64>, null: &File) {
    // The stray pages that reading a record coordinate leaves cut the kernel's long requests short,
    // and would make this three times as slow.
    let windows =
        (start..end).step_by(WINDOW_BYTES as usize).map(|at| (at, WINDOW_BYTES.min(end - at)));
    let probe = |&(at, len): &(u64, u64)| at + len * 6 / 11;
    let cold: Vec<_> = windows.filter(|window| !file.is_at_hand(probe(window))).collect();
    // Probing leaves such pages too, which cannot be dropped before they have come.
    let _ = cold.last().map(|window| file.read_range(probe(window), &mut [0]));
    for (at, len) in cold {
        let _ = fadvise(file, at, NonZero::new(len), Advice::DontNeed);
    }
    let _ = fadvise(file, 0, None, Advice::Sequential);
    while start < end {
        let len = (end - start) as usize;
        let Ok(1..) = sendfile(null, file, Some(&mut start), len) else { break };
    }
}

fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, stretch| {
        let len = (next.end - next.start).max(PAGE_BYTES);
        let is_close = next.start <= stretch.end + (WASTE * len).min(4 * HINT_BYTES);
        stretch.end = if is_close { stretch.end.max(next.end) } else { stretch.end };
        is_close
    });
    ranges
}

/// How much this thread has had to read from a disk, in some unit.
pub fn read_from_disk() -> i64 {
    // SAFETY: all zeros is a valid `rusage`, which the call fills in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage.ru_inblock
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn strips_become_stretches_in_file_order_and_far_points_stay_apart() {
        let strips = vec![0..100_000, 400_000..500_000, 100_000..200_000, 50..60];
        assert_eq!(super::merged(strips).as_slice(), std::slice::from_ref(&(0..500_000)));
        assert_eq!(super::merged(vec![30_000..30_004, 0..4]), [0..4, 30_000..30_004]);
    }
}
