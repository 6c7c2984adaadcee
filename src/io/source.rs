//! A local file's bytes, read by offset from any thread through a bounded set of descriptors.
//!
//! Descriptors belong to the process, so their budget is shared by everything in it. A file whose
//! descriptor was taken away is opened again when next read, and must still be the same file.

use std::fs::{File, Metadata, TryLockError};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, getrlimit};

use super::bytes::{ByteRange, Bytes};
use super::hooks::hooks;
use super::preload;
use crate::resources::locked;

/// Descriptors kept for inputs: as a rule, and for a long series, whose every variable would
/// otherwise open each file again.
const USUAL_DESCRIPTORS: u64 = 500;
const MAX_DESCRIPTORS: u64 = 20_000;
/// Left for outputs, MPI and the libraries.
const SPARE_DESCRIPTORS: u64 = 500;

/// Other ncops commands take a `flock` briefly to test for one. A longer hold is a real user.
pub const MAX_PROBE_TIME: Duration = Duration::from_millis(200);

const REPLACED: &str = "the file was replaced while it was being read";

pub const CHANGED: &str =
    "another program changed it while the command was running; run the command again";

pub(super) type DescriptorSlot = Mutex<Option<Arc<File>>>;

/// What tells one file from another, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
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
    identity: FileId,
    len: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Self { identity: FileId::of(metadata), len: metadata.len(), modified }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}

#[derive(Debug)]
pub struct LocalFile {
    /// As the user wrote it.
    pub name: Arc<Path>,
    path: PathBuf,
    stamp: Stamp,
    slot: Arc<DescriptorSlot>,
}

impl LocalFile {
    pub fn open(name: &Path, path: &Path) -> Result<Arc<Self>> {
        let (file, metadata) = open_regular(path)?;
        let slot = Arc::new(Mutex::new(Some(Arc::new(file))));
        admit(&slot);
        Ok(Arc::new(Self {
            name: name.into(),
            path: path.to_owned(),
            stamp: Stamp::of(&metadata),
            slot,
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn identity(&self) -> FileId {
        self.stamp.identity
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// The file's length when it was opened.
    pub fn len(&self) -> u64 {
        self.stamp.len
    }

    /// Refuses if the path has come to lead to another file, before a library opens it.
    pub fn ensure_unmoved(&self) -> Result<()> {
        ensure!(FileId::of(&self.path.metadata()?) == self.identity(), REPLACED);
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
        ensure!(FileId::of(&metadata) == self.identity(), REPLACED);
        let file = Arc::new(file);
        if locked(&self.slot).replace(Arc::clone(&file)).is_none() {
            admit(&self.slot);
        }
        Ok(file)
    }
}

impl Bytes for LocalFile {
    fn size(&self) -> Result<u64> {
        Ok(self.len())
    }

    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()> {
        self.file()?.read_batch(ranges)
    }

    fn is_at_hand(&self, offset: u64) -> bool {
        self.file().map_or(true, |file| file.is_at_hand(offset))
    }

    fn expect(&self, offset: u64, len: usize) {
        // The read that follows reports any failure.
        let _ = self.file().map(|file| Bytes::expect(&*file, offset, len));
    }

    fn foresee(&self, offset: u64, len: usize) {
        preload::note(self.identity(), &self.slot, offset, len);
    }

    fn has_changed(&self) -> bool {
        Stamp::at(&self.path) != Some(self.stamp)
    }
}

/// A file to read, here or on a server.
#[derive(Clone)]
pub struct InputFile {
    /// As it is shown.
    pub name: Arc<Path>,
    pub bytes: Arc<dyn Bytes>,
    pub len: u64,
    pub local: Option<Arc<LocalFile>>,
}

impl From<&Arc<LocalFile>> for InputFile {
    fn from(file: &Arc<LocalFile>) -> Self {
        let (name, len) = (file.name.clone(), file.len());
        Self { name, bytes: file.clone(), len, local: Some(file.clone()) }
    }
}

impl InputFile {
    /// Its first bytes, which say what it is.
    pub fn start(&self, most: u64) -> Result<Vec<u8>> {
        let mut start = vec![0; self.len.min(most) as usize];
        self.bytes.read_range(0, &mut start).map(|()| start)
    }
}

/// Takes the `flock` that HDF5 would, unless another program keeps it for `max_wait`. Where the file
/// system has no such locks, or the user has told HDF5 to ignore them, there is nothing to wait for.
pub fn flock_within(
    file: &File,
    lock: fn(&File) -> Result<(), TryLockError>,
    max_wait: Duration,
) -> bool {
    let start = Instant::now();
    while let Err(TryLockError::WouldBlock) = lock(file) {
        if std::env::var_os("HDF5_USE_FILE_LOCKING").is_some_and(|it| it == "FALSE" || it == "0") {
            break;
        }
        if start.elapsed() > max_wait {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

pub fn open_regular(path: &Path) -> Result<(File, Metadata)> {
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

/// Makes room for the descriptors of this many inputs, as far as the process's limit allows.
pub fn reserve_descriptors(inputs: usize) {
    let wanted = (inputs as u64).clamp(USUAL_DESCRIPTORS, MAX_DESCRIPTORS);
    if wanted <= CAPACITY.load(Ordering::Relaxed) {
        return;
    }
    (hooks().want_descriptors)(wanted + SPARE_DESCRIPTORS);
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let room = limit.saturating_sub(SPARE_DESCRIPTORS).max(limit.saturating_sub(16) / 2);
    let capacity = room.clamp(1, wanted);
    // Once a process has threads, Linux stalls for milliseconds at each doubling of its table of
    // descriptors. Asking for a high one grows the table in a single step.
    let _ = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), capacity as i32);
    CAPACITY.fetch_max(capacity, Ordering::Relaxed);
}

/// Counts `slot` as holding a descriptor, closing another's if the budget is spent.
fn admit(slot: &Arc<DescriptorSlot>) {
    static HOLDERS: Mutex<Vec<Weak<DescriptorSlot>>> = Mutex::new(Vec::new());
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
