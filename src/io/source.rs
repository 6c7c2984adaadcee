//! An input's bytes, read by offset from any thread through a bounded set of descriptors.
//!
//! Descriptors belong to the process, so their budget is shared by everything in it. A file whose
//! descriptor was taken away is opened again when next read, and must still be the same file.

use std::fs::{File, Metadata, TryLockError};
use std::io::ErrorKind;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::locked;

/// Descriptors kept for inputs: as a rule, and for a long series, whose every variable would
/// otherwise open each file again.
const USUAL_DESCRIPTORS: u64 = 500;
const MOST_DESCRIPTORS: u64 = 20_000;
/// Left for outputs, MPI and the libraries.
const SPARE_DESCRIPTORS: u64 = 500;

/// A `flock` that is held for longer is more than another command's check for one.
pub const MAX_PROBE_TIME: Duration = Duration::from_millis(200);

const REPLACED: &str = "the file was replaced while it was being read";

pub const CHANGED: &str =
    "another program changed it while the command was running; run the command again";

type Slot = Mutex<Option<Arc<File>>>;

/// What tells one file from another, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity(u64, u64);

impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }

    pub fn behind(descriptor: BorrowedFd) -> Result<Self> {
        let status = rustix::fs::fstat(descriptor)?;
        Ok(Self(status.st_dev, status.st_ino))
    }
}

/// What tells one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    identity: Identity,
    len: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Self { identity: Identity::of(metadata), len: metadata.len(), modified }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}

#[derive(Debug)]
pub struct Source {
    /// As the user wrote it.
    pub name: PathBuf,
    path: PathBuf,
    stamp: Stamp,
    slot: Arc<Slot>,
}

impl Source {
    pub fn open(name: &Path, path: &Path) -> Result<Arc<Self>> {
        let (file, metadata) = open_regular(path)?;
        let slot = Arc::new(Mutex::new(Some(Arc::new(file))));
        admit(&slot);
        Ok(Arc::new(Self {
            name: name.to_owned(),
            path: path.to_owned(),
            stamp: Stamp::of(&metadata),
            slot,
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn identity(&self) -> Identity {
        self.stamp.identity
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Whether the path leads to other bytes than when it was opened.
    pub fn has_changed(&self) -> bool {
        Stamp::at(&self.path) != Some(self.stamp)
    }

    /// What a failure to read `variable` is reported as.
    pub fn failure(&self, variable: &str) -> String {
        let changed =
            if self.has_changed() { ", which has changed since it was opened" } else { "" };
        format!("cannot read variable {variable} of {}{changed}", self.name.display())
    }

    /// The file's length when it was opened.
    pub fn len(&self) -> u64 {
        self.stamp.len
    }

    /// Refuses if the path has come to lead to another file, before a library opens it.
    pub fn ensure_unmoved(&self) -> Result<()> {
        ensure!(Identity::of(&self.path.metadata()?) == self.identity(), REPLACED);
        Ok(())
    }

    /// Refuses a file that another program is writing through HDF5, which locks it meanwhile.
    pub fn ensure_unlocked(&self) -> Result<()> {
        ensure!(
            self.could_lock(File::try_lock_shared)?,
            "another program is writing it; wait for that to close it"
        );
        Ok(())
    }

    /// Whether no other program has the file open through HDF5 at all.
    pub fn is_unused(&self) -> Result<bool> {
        self.could_lock(File::try_lock)
    }

    fn could_lock(&self, lock: fn(&File) -> Result<(), TryLockError>) -> Result<bool> {
        let file = self.file()?;
        let is_free = flock_within(&file, lock, MAX_PROBE_TIME);
        let _ = file.unlock();
        Ok(is_free)
    }

    /// A descriptor that stays valid while it is held. Take it once for many small reads.
    pub fn file(&self) -> Result<Arc<File>> {
        if let Some(file) = &*locked(&self.slot) {
            return Ok(Arc::clone(file));
        }
        let (file, metadata) = open_regular(&self.path)?;
        ensure!(Identity::of(&metadata) == self.identity(), REPLACED);
        let file = Arc::new(file);
        if locked(&self.slot).replace(Arc::clone(&file)).is_none() {
            admit(&self.slot);
        }
        Ok(file)
    }
}

/// Takes the `flock` that HDF5 would, unless another program keeps it for `patience`. Where the file
/// system has no such locks, or the user has told HDF5 to ignore them, there is nothing to wait for.
pub fn flock_within(
    file: &File,
    lock: fn(&File) -> Result<(), TryLockError>,
    patience: Duration,
) -> bool {
    let start = Instant::now();
    while let Err(TryLockError::WouldBlock) = lock(file) {
        if std::env::var_os("HDF5_USE_FILE_LOCKING").is_some_and(|it| it == "FALSE" || it == "0") {
            break;
        }
        if start.elapsed() > patience {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

/// Fills `out` from `offset`. The end of the file is an error, never zeros.
pub fn read_at(file: &File, offset: u64, out: &mut [u8]) -> Result<()> {
    file.read_exact_at(out, offset).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => anyhow!(
            "the file is truncated: it ends before byte {}",
            offset.saturating_add(out.len() as u64)
        ),
        _ => error.into(),
    })
}

/// Whether the byte at `offset` can be had without waiting, as far as the system tells.
pub fn is_cached(file: &File, offset: u64) -> bool {
    cfg_select! {
        target_os = "linux" => {
            use rustix::io::{Errno, ReadWriteFlags, preadv2};
            preadv2(file, &mut [std::io::IoSliceMut::new(&mut [0])], offset, ReadWriteFlags::NOWAIT) != Err(Errno::AGAIN)
        }
        _ => {
            let _ = (file, offset);
            true
        }
    }
}

/// Has the system start fetching a range.
pub fn expect_read(file: &File, offset: u64, len: usize) {
    cfg_select! {
        target_os = "linux" => {
            let _ = rustix::fs::fadvise(file, offset, std::num::NonZero::new(len as u64), rustix::fs::Advice::WillNeed);
        }
        _ => {
            let _ = (file, offset, len);
        }
    }
}

fn open_regular(path: &Path) -> Result<(File, Metadata)> {
    // Without NONBLOCK, opening a named pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let file =
        File::from(rustix::fs::open(path, flags, Mode::empty()).map_err(std::io::Error::from)?);
    let metadata = file.metadata().context("cannot examine the file")?;
    ensure!(!metadata.is_dir(), "it is a directory, not a netCDF file");
    ensure!(
        metadata.is_file(),
        "it is a pipe or a device; netCDF is read by offset, so save it to a file first"
    );
    Ok((file, metadata))
}

static CAPACITY: AtomicU64 = AtomicU64::new(0);

/// Makes room for the descriptors of this many inputs, as far as the process's hard limit allows.
pub fn reserve_descriptors(inputs: usize) {
    let wanted = (inputs as u64).clamp(USUAL_DESCRIPTORS, MOST_DESCRIPTORS);
    if wanted <= CAPACITY.load(Ordering::Relaxed) {
        return;
    }
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let mut limit = current.unwrap_or(u64::MAX);
    let raised = (wanted + SPARE_DESCRIPTORS).min(maximum.unwrap_or(u64::MAX));
    if raised > limit
        && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok()
    {
        limit = raised;
    }
    let room = limit.saturating_sub(SPARE_DESCRIPTORS).max(limit.saturating_sub(16) / 2);
    let capacity = room.clamp(1, wanted);
    // Once a process has threads, Linux stalls for milliseconds at each doubling of its table of
    // descriptors. Asking for a high one grows the table in a single step.
    let _ = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), capacity as i32);
    CAPACITY.fetch_max(capacity, Ordering::Relaxed);
}

/// Counts `slot` as holding a descriptor, closing another's if the budget is spent.
fn admit(slot: &Arc<Slot>) {
    static HOLDERS: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());
    let mut holders = locked(&HOLDERS);
    if holders.len() as u64 >= CAPACITY.load(Ordering::Relaxed).max(1) {
        // Tasks sweep a series over and over; closing the oldest would miss on every read.
        let victim = fastrand::usize(..holders.len());
        if let Some(victim) = holders.swap_remove(victim).upgrade() {
            locked(&victim).take();
        }
    }
    holders.push(Arc::downgrade(slot));
}
