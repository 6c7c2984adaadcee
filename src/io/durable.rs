//! Finds out whether what was written has been stored.
//!
//! A network file system accepts a write at once, and reports a quota or a full disk only when the
//! file is synced or closed. Dropping a `File` discards that report.

use std::fs::File;
use std::io::{Error, ErrorKind, Result};
use std::os::fd::IntoRawFd;

/// Fails if a write to `file` has failed. Call it before any other descriptor of the file is closed.
pub fn confirm(file: &File) -> Result<()> {
    // A local disk has reported everything already, and syncing would take as long as the command.
    if !is_local(file) {
        sync(file)?;
    }
    // Closing a duplicate descriptor flushes too, and returns any delayed write error.
    let duplicate = file.try_clone()?.into_raw_fd();
    // SAFETY: nothing else owns the duplicate.
    if unsafe { libc::close(duplicate) } == 0 { Ok(()) } else { Err(Error::last_os_error()) }
}

/// Waits until a file or a directory would survive a power cut, where the file system can promise that.
pub fn sync(file: &File) -> Result<()> {
    match file.sync_all() {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => {
            Ok(())
        }
        result => result,
    }
}

fn is_local(file: &File) -> bool {
    /// The magic numbers of ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
    const LOCAL: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];
    rustix::fs::fstatfs(file).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}
