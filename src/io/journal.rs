//! The record that lets an edit in place be undone, kept at the end of the edited file itself.
//!
//! There it follows the file through a move or a copy, and readers of netCDF ignore it. It is a run
//! of changes (offset, length, old bytes, new bytes), zeros, and a footer. Cutting it off ends the edit.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Result, ensure};
use libdeflater::Crc;

use super::bytes::Bytes;
use super::durable::sync;
use super::wire::{put_number, take_number};

/// No change crosses a multiple of this, so a signal cannot cut the writing of one short.
pub const PAGE: u64 = 4096;
/// A file that ends in a journal has this length modulo a page. Other files are not searched.
const JOURNAL_LENGTH_MARK: u64 = PAGE - 3;
const MAGIC: &[u8; 16] = b"ncops journal 1\n";
const FOOTER_BYTES: usize = 4 * 8 + MAGIC.len();
/// Usual journals fit, and so are in memory before the first change is made.
const BUFFER_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct ByteChange {
    pub offset: u64,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

pub struct EditJournal {
    /// The file's length before the edit.
    old_len: u64,
    /// Its length after, which is where the journal begins.
    new_len: u64,
    change_bytes: u64,
}

/// How far the edit of a journal got.
#[derive(PartialEq)]
pub enum EditProgress {
    Undone,
    Torn,
    Done,
    /// Another program has written the same bytes since.
    Overtaken,
}

impl EditJournal {
    /// Adds a journal to `file`, and syncs both it and the data before it.
    pub fn write(
        mut file: &File,
        old_len: u64,
        changes: impl Iterator<Item = Result<ByteChange>>,
    ) -> Result<Self> {
        let new_len = file.seek(SeekFrom::End(0))?;
        let mut journal = Self { old_len, new_len, change_bytes: 0 };
        let (mut out, mut checksum) = (BufWriter::with_capacity(BUFFER_BYTES, file), Crc::new());
        for change in changes {
            let (ByteChange { offset, old, new }, mut bytes) = (change?, Vec::new());
            [offset as usize, old.len()].into_iter().for_each(|it| put_number(&mut bytes, it));
            bytes.extend(old.iter().chain(&new));
            checksum.update(&bytes);
            out.write_all(&bytes)?;
            journal.change_bytes += bytes.len() as u64;
        }
        let least = new_len + journal.change_bytes + FOOTER_BYTES as u64;
        let mut end = vec![0; ((JOURNAL_LENGTH_MARK + PAGE - least % PAGE) % PAGE) as usize];
        for number in [old_len, new_len, journal.change_bytes, checksum.sum().into()] {
            put_number(&mut end, number as usize);
        }
        end.extend(MAGIC);
        out.write_all(&end)?;
        out.flush()?;
        sync(file)?;
        Ok(journal)
    }

    /// The journal at the end of a file of `len` bytes. One that is not whole counts as none, since
    /// no change is made until it is.
    pub fn find(file: &File, len: u64) -> Result<Option<Self>> {
        let mut footer = [0; FOOTER_BYTES];
        // A read fails if a live edit cuts its journal off meanwhile.
        if len % PAGE != JOURNAL_LENGTH_MARK
            || file.read_range(len - FOOTER_BYTES as u64, &mut footer).is_err()
            || !footer.ends_with(MAGIC)
        {
            return Ok(None);
        }
        let mut footer = &footer[..];
        let mut number = || take_number(&mut footer).map(|number| number as u64);
        let journal = Self { old_len: number()?, new_len: number()?, change_bytes: number()? };
        let end = journal.new_len.saturating_add(journal.change_bytes);
        if journal.old_len > journal.new_len || end > len || len - end > 2 * PAGE {
            return Ok(None);
        }
        let (mut input, mut checksum) = (journal.reader(file)?, Crc::new());
        let mut block = [0; PAGE as usize];
        while let read @ 1.. = input.read(&mut block)? {
            checksum.update(&block[..read]);
        }
        Ok((u64::from(checksum.sum()) == number()?).then_some(journal))
    }

    pub fn extent(&self, file: &File) -> Result<EditProgress> {
        let (mut all_old, mut all_new, mut all_known) = (true, true, true);
        self.for_each(file, |ByteChange { offset, old, new }| {
            let mut found = vec![0; old.len()];
            file.read_range(offset, &mut found)?;
            all_old &= found == old;
            all_new &= found == new;
            all_known &= (0..found.len()).all(|at| found[at] == old[at] || found[at] == new[at]);
            Ok(())
        })?;
        Ok(match (all_old, all_new, all_known) {
            (true, ..) => EditProgress::Undone,
            (_, true, _) => EditProgress::Done,
            (.., true) => EditProgress::Torn,
            _ => EditProgress::Overtaken,
        })
    }

    /// Makes the changes. Only during this call is the file broken for other programs.
    pub fn apply(&self, file: &File) -> Result<()> {
        self.for_each(file, |change| Ok(file.write_all_at(&change.new, change.offset)?))
    }

    /// Keeps the changes, and removes the journal.
    pub fn close(&self, file: &File) -> Result<()> {
        sync(file)?;
        Ok(file.set_len(self.new_len)?)
    }

    /// Puts the file back as it was before the edit.
    pub fn undo(&self, file: &File) -> Result<()> {
        self.for_each(file, |change| Ok(file.write_all_at(&change.old, change.offset)?))?;
        sync(file)?;
        Ok(file.set_len(self.old_len)?)
    }

    fn reader<'a>(&self, mut file: &'a File) -> Result<std::io::Take<BufReader<&'a File>>> {
        file.seek(SeekFrom::Start(self.new_len))?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, file).take(self.change_bytes))
    }

    fn for_each(&self, file: &File, mut visit: impl FnMut(ByteChange) -> Result<()>) -> Result<()> {
        let mut input = self.reader(file)?;
        while input.limit() > 0 {
            let mut head = [0; 16];
            input.read_exact(&mut head)?;
            let mut head = &head[..];
            let (offset, len) = (take_number(&mut head)? as u64, take_number(&mut head)?);
            ensure!(
                len as u64 <= PAGE && offset.saturating_add(len as u64) <= self.old_len,
                "the journal at its end is damaged"
            );
            let (mut old, mut new) = (vec![0; len], vec![0; len]);
            input.read_exact(&mut old)?;
            input.read_exact(&mut new)?;
            visit(ByteChange { offset, old, new })?;
        }
        Ok(())
    }
}
