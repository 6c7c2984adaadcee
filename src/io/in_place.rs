//! An edit in place that leaves the old file or the new one, whenever it is cut short.
//!
//! New data goes past the old end, where no reader looks. Whatever would overwrite old bytes waits
//! in an overlay until the commit, which saves those bytes in a journal first.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::SpooledTempFile;

use super::InterruptGuard;
use super::bytes::Bytes;
use super::durable::confirm;
use super::journal::{ByteChange, EditJournal, PAGE};
use super::source::{CHANGED, FileId, LocalFile, MAX_PROBE_TIME, Stamp, flock_within};
use super::staged::{Staged, scratch_directory};
use super::writer::Commit;
use crate::resources::{budget, locked};

/// More of the overlay goes to a nameless file.
const MAX_RESIDENT_BYTES: usize = 16 << 20;
/// How long a commit waits for a program that has opened the file since the edit began.
const MAX_WAIT_FOR_READERS: Duration = Duration::from_secs(10);

const ENDED: &str = "the edit has ended";

/// The file that an output is written to.
pub enum OutputFile {
    Staged(Staged),
    InPlace(InPlace),
}

impl OutputFile {
    pub fn path(&self) -> &Path {
        match self {
            Self::Staged(staged) => staged.path(),
            Self::InPlace(edit) => &edit.path,
        }
    }

    /// The first byte that may be written directly.
    pub fn first_free(&self) -> u64 {
        match self {
            Self::Staged(_) => 0,
            Self::InPlace(edit) => edit.overlay.old_len,
        }
    }

    pub fn finish(self) -> Result<Commit> {
        match self {
            Self::Staged(staged) => staged.finish(),
            Self::InPlace(edit) => Ok(Box::new(move || edit.commit())),
        }
    }
}

/// Dropped without `commit`, it cuts off what was added.
pub struct InPlace {
    path: PathBuf,
    pub overlay: Arc<Overlay>,
    /// Whether the old bytes are still as they were.
    is_untouched: bool,
}

/// The file as the edit has made it so far.
pub struct Overlay {
    pub file: Arc<File>,
    identity: FileId,
    old_len: u64,
    /// `None` once the edit has ended.
    pages: Mutex<Option<Pages>>,
}

/// The old pages that have been written to.
struct Pages {
    /// Where each is in `spool`, by its offset in the file.
    places: BTreeMap<u64, u64>,
    spool: SpooledTempFile,
}

impl InPlace {
    /// Starts an edit of the first `len` bytes of `source`. Any others are left from an edit that was killed.
    pub fn begin(source: &LocalFile, len: u64) -> Result<Self> {
        let file = Arc::new(File::options().read(true).write(true).open(source.path())?);
        let is_alone = flock_within(&file, File::try_lock, MAX_PROBE_TIME);
        ensure!(is_alone && Stamp::of(&file.metadata()?) == source.stamp(), CHANGED);
        // A shared lock keeps out programs that write through HDF5, and lets readers in.
        ensure!(flock_within(&file, File::try_lock_shared, MAX_PROBE_TIME), CHANGED);
        if len < source.len() {
            file.set_len(len)?;
        }
        InterruptGuard::new().track_length(&file, len);
        let resident = MAX_RESIDENT_BYTES.min(budget().target() / 64);
        let spool = tempfile::spooled_tempfile_in(resident, scratch_directory(source.path()));
        let pages = Mutex::new(Some(Pages { places: BTreeMap::new(), spool }));
        let overlay = Overlay { file, identity: source.identity(), old_len: len, pages };
        Ok(Self { path: source.path().to_owned(), overlay: Arc::new(overlay), is_untouched: true })
    }

    pub fn commit(mut self) -> Result<()> {
        let overlay = self.overlay.clone();
        let Overlay { file, old_len, .. } = &*overlay;
        let Pages { places, mut spool } = locked(&overlay.pages).take().context(ENDED)?;
        ensure!(FileId::of(&self.path.metadata()?) == overlay.identity, CHANGED);
        confirm(file)?;
        let change = |(&start, &place): (&u64, &u64)| {
            let mut old = overlay.old_page(start)?;
            let mut new = vec![0; old.len()];
            spool.seek(SeekFrom::Start(place))?;
            spool.read_exact(&mut new)?;
            let differs = |&at: &usize| old[at] != new[at];
            let range = (0..old.len()).find(differs).zip((0..old.len()).rfind(differs));
            Ok(range.map(|(first, last)| ByteChange {
                offset: start + first as u64,
                old: old.drain(first..=last).collect(),
                new: new.drain(first..=last).collect(),
            }))
        };
        let mut changes = places.iter().map(change).filter_map(Result::transpose).peekable();
        let Some(first) = changes.next().transpose()? else {
            self.is_untouched = false;
            return Ok(());
        };
        // One write within a page happens whole or not at all, and needs no journal.
        let journal = match changes.peek() {
            Some(_) => {
                let all = std::iter::once(Ok(first.clone())).chain(changes);
                Some(EditJournal::write(file, *old_len, all)?)
            }
            None => None,
        };
        exclude_readers(file)?;
        let hold = InterruptGuard::new();
        hold.forget_length(file);
        self.is_untouched = false;
        let Some(journal) = journal else {
            let store = |bytes| file.write_all_at(bytes, first.offset).and_then(|()| confirm(file));
            let undo = |_: &_| self.is_untouched = store(&first.old).is_ok();
            return Ok(store(&first.new).inspect_err(undo)?);
        };
        let stored = journal.apply(file).and_then(|()| Ok(confirm(file)?));
        // Should undoing fail too, the journal stays for the next command.
        stored.and_then(|()| journal.close(file)).inspect_err(|_| drop(journal.undo(file)))
    }
}

impl Drop for InPlace {
    fn drop(&mut self) {
        let Overlay { file, old_len, pages, .. } = &*self.overlay;
        let hold = InterruptGuard::new();
        locked(pages).take();
        if self.is_untouched && file.metadata().is_ok_and(|now| now.len() != *old_len) {
            let _ = file.set_len(*old_len);
        }
        hold.forget_length(file);
        let _ = file.unlock();
    }
}

/// A program that has the file open through HDF5 would go on with what it knows of the old one.
pub fn exclude_readers(file: &File) -> Result<()> {
    ensure!(
        flock_within(file, File::try_lock, MAX_WAIT_FOR_READERS),
        "another program has it open; close it there, and run the command again"
    );
    Ok(())
}

impl Overlay {
    pub fn is_editing(&self, file: FileId) -> bool {
        self.identity == file && locked(&self.pages).is_some()
    }

    /// Past the end of the file are zeros.
    pub fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let held = self.len()?.saturating_sub(offset).min(out.len() as u64) as usize;
        self.file.read_range(offset, &mut out[..held])?;
        out[held..].fill(0);
        self.with_pages(|Pages { places, spool }| {
            for (start, part) in self.old_parts(offset, out.len()) {
                if let Some(place) = places.get(&start) {
                    spool.seek(SeekFrom::Start(place + offset + part.start as u64 - start))?;
                    spool.read_exact(&mut out[part])?;
                }
            }
            Ok(())
        })
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.with_pages(|Pages { places, spool }| {
            let mut done = 0;
            for (start, part) in self.old_parts(offset, bytes.len()) {
                if let Entry::Vacant(place) = places.entry(start) {
                    place.insert(spool.seek(SeekFrom::End(0))?);
                    spool.write_all(&self.old_page(start)?)?;
                }
                spool.seek(SeekFrom::Start(places[&start] + offset + part.start as u64 - start))?;
                done = part.end;
                spool.write_all(&bytes[part])?;
            }
            Ok(self.file.write_all_at(&bytes[done..], offset + done as u64)?)
        })
    }

    pub fn len(&self) -> Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    /// The old bytes stay, however short `len` is.
    pub fn set_len(&self, len: u64) -> Result<()> {
        let len = len.max(self.old_len);
        self.with_pages(|_| {
            if len != self.len()? {
                self.file.set_len(len)?;
            }
            Ok(())
        })
    }

    fn with_pages(&self, work: impl FnOnce(&mut Pages) -> Result<()>) -> Result<()> {
        work(locked(&self.pages).as_mut().context(ENDED)?)
    }

    fn old_page(&self, start: u64) -> Result<Vec<u8>> {
        let mut page = vec![0; PAGE.min(self.old_len - start) as usize];
        self.file.read_range(start, &mut page)?;
        Ok(page)
    }

    /// The old pages that `len` bytes at `offset` touch: where each starts, and which of the bytes it has.
    fn old_parts(&self, offset: u64, len: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
        let end = (offset + len as u64).min(self.old_len);
        let first = if offset < end { offset / PAGE * PAGE } else { end };
        (first..end).step_by(PAGE as usize).map(move |start| {
            let (from, to) = (start.max(offset), (start + PAGE).min(end));
            (start, (from - offset) as usize..(to - offset) as usize)
        })
    }
}
