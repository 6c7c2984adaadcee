//! How much of the inputs is in the page cache.

use std::fs::File;
use std::io::IoSliceMut;
use std::path::Path;

use rustix::fs::{Advice, fadvise};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

const PROBES: usize = 128;
/// Smaller files came into the cache whole when their headers were read.
const MIN_PROBED_BYTES: u64 = 256 << 10;

/// Unbounded if one is a store, whose size would take long to learn.
pub fn total_bytes(paths: &[&Path]) -> u64 {
    let len = |path: &&Path| {
        path.metadata().map_or(0, |it| if it.is_dir() { u64::MAX } else { it.len() })
    };
    paths.iter().map(len).fold(0, u64::saturating_add)
}

/// The cached fraction of all their bytes, from single bytes that are asked for without waiting.
pub fn cached_fraction(paths: &[&Path]) -> f64 {
    let mut total = 0;
    let ends: Vec<u64> = (paths.iter())
        .map(|path| {
            total += path.metadata().map_or(0, |metadata| metadata.len());
            total
        })
        .collect();
    if total < MIN_PROBED_BYTES {
        return 1.0;
    }
    // Probing a page loads it into the cache, so each prediction probes different pages.
    let cached = (0..PROBES).filter(|&probe| {
        let place = ((probe as f64 + fastrand::f64()) / PROBES as f64 * (total - 1) as f64) as u64;
        let file = ends.partition_point(|&end| end <= place);
        is_cached(paths[file], place - file.checked_sub(1).map_or(0, |previous| ends[previous]))
    });
    cached.count() as f64 / PROBES as f64
}

/// True also where the file system cannot tell.
fn is_cached(path: &Path, offset: u64) -> bool {
    let Ok(file) = File::open(path) else { return true };
    let _ = fadvise(&file, 0, None, Advice::Random);
    preadv2(&file, &mut [IoSliceMut::new(&mut [0])], offset, ReadWriteFlags::NOWAIT)
        != Err(Errno::AGAIN)
}
