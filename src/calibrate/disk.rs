//! Measures the disk behind the page cache.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::fs::{Advice, fadvise};

use crate::cost::Profile;
use crate::plan::BLOCK_BYTES;

/// A slow disk is measured on less data rather than for longer.
const MAX_TIME: Duration = Duration::from_millis(1500);
const WRITE_BYTES: usize = 16 << 20;
const READS: usize = 4;
const SEEKS: usize = 200;

/// Overwrites the large file at `path`.
pub fn measure(path: &Path, profile: &mut Profile) -> Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let len = file.metadata()?.len() as usize;
    let mut block = vec![0; WRITE_BYTES.min(len)];
    file.read_exact_at(&mut block, 0)?;
    // Emptying the file first drops what is still waiting to be written.
    file.set_len(0)?;
    let (pieces, nanoseconds) = timed(len / block.len(), |piece| {
        file.write_all_at(&block, (piece * block.len()) as u64)?;
        file.sync_data()
    })?;
    let len = pieces * block.len();
    profile.disk_write_byte = nanoseconds / len as f64;

    // A first read is often slowed by the writes that the device is still settling.
    profile.disk_read_byte = f64::INFINITY;
    timed(READS, |_| {
        fadvise(&file, 0, None, Advice::DontNeed)?;
        let (blocks, nanoseconds) = timed(len / BLOCK_BYTES, |at| {
            file.read_exact_at(&mut block[..BLOCK_BYTES], (at * BLOCK_BYTES) as u64)
        })?;
        let each = nanoseconds / (blocks * BLOCK_BYTES) as f64;
        profile.disk_read_byte = profile.disk_read_byte.min(each);
        Ok(())
    })?;

    fadvise(&file, 0, None, Advice::DontNeed)?;
    let (seeks, nanoseconds) =
        timed(SEEKS, |_| file.read_exact_at(&mut block[..1], fastrand::u64(..len as u64)))?;
    profile.disk_read_call = nanoseconds / seeks as f64;
    Ok(())
}

/// Does up to `count` steps, and returns how many it did and the nanoseconds they took.
fn timed(count: usize, mut step: impl FnMut(usize) -> io::Result<()>) -> io::Result<(usize, f64)> {
    let (start, mut done) = (Instant::now(), 0);
    while done < count && start.elapsed() < MAX_TIME {
        step(done)?;
        done += 1;
    }
    Ok((done, start.elapsed().as_nanos() as f64))
}
