//! Commands that change one file take turns, and the next one repairs what a killed one left.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Write, stderr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use md5::{Digest, Md5};

use super::Files;
use super::in_place::exclude_readers;
use super::journal::{EditJournal, EditProgress};
use super::lock::Lock;
use super::source::LocalFile;
use super::staged::{TEMPORARY_PREFIX, directory_of, ensure_writable, scratch_directory};

/// With more inputs than this, only those with the output's file name are compared with it.
const MAX_EXAMINED_INPUTS: usize = 16;
const MAX_SILENT_WAIT: Duration = Duration::from_secs(10);

impl Files {
    /// Keeps other commands from changing those of `writes` that `command` also `reads`.
    pub fn take_turns(
        &self,
        command: &str,
        reads: &[PathBuf],
        writes: &[PathBuf],
    ) -> Result<Vec<Lock>> {
        let take = |target: &PathBuf| take_turn(target, &mut announce_wait(command, target));
        self.changed(reads, writes).iter().map(take).collect()
    }

    /// Real paths, in one order for all commands, so that no two wait for each other.
    fn changed(&self, reads: &[PathBuf], writes: &[PathBuf]) -> BTreeSet<PathBuf> {
        // A path that leads nowhere is refused when it is used.
        let real = |name: &PathBuf| real_path(&self.permitted(name, true).ok()?).ok();
        let changed = |output: &PathBuf| {
            let target = real(output)?;
            let may_be = |input: &&PathBuf| {
                reads.len() <= MAX_EXAMINED_INPUTS
                    || [output.file_name(), target.file_name()].contains(&input.file_name())
            };
            reads.iter().filter(may_be).filter_map(real).find(|input| *input == target)
        };
        writes.iter().filter(|name| !self.is_staged(name)).filter_map(changed).collect()
    }

    /// Opens `real` once no edit of it is half made.
    pub(super) fn open_whole(&self, name: &Path, real: &Path) -> Result<Arc<LocalFile>> {
        let source = LocalFile::open(name, real)?;
        let Some(journal) = EditJournal::find(&*source.file()?, source.len())? else {
            return Ok(source);
        };
        let target = real.canonicalize()?;
        if self.permitted(&target, true).is_ok() && ensure_writable(&target).is_ok() {
            let _turn = take_turn(&target, &mut |_| Ok(()))?;
            return LocalFile::open(name, real);
        }
        ensure!(
            journal.extent(&*source.file()?)? != EditProgress::Torn,
            "an edit of it was interrupted, and this command may not write it; to undo the edit, \
             run `ncks -m` on it as a user who may"
        );
        Ok(source)
    }
}

/// Waits until no other command is changing the file at the real path `target`, which need not
/// exist. `waiting` is as for [`Lock::take`].
fn take_turn(target: &Path, waiting: &mut dyn FnMut(&str) -> Result<()>) -> Result<Lock> {
    let directory = scratch_directory(target);
    // A digest fits, however long the name is.
    let digest =
        Md5::digest(target.strip_prefix(&directory).unwrap_or(target).as_os_str().as_bytes());
    let digits: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let failure = || format!("cannot write {}", target.display());
    let lock = Lock::take(&directory.join(format!("{TEMPORARY_PREFIX}{digits}.lock")), waiting)
        .with_context(failure)?;
    if target.is_file() && ensure_writable(target).is_ok() {
        repair(target).context("cannot undo an edit that was interrupted").with_context(failure)?;
    }
    Ok(lock)
}

/// A `waiting` that says on standard error, once, what a long wait is for.
fn announce_wait(command: &str, target: &Path) -> impl FnMut(&str) -> Result<()> + use<> {
    let mut due = Some(Instant::now() + MAX_SILENT_WAIT);
    let (command, target) = (command.to_owned(), target.display().to_string());
    move |holder| {
        if due.take_if(|due| *due <= Instant::now()).is_some() {
            let _ =
                writeln!(stderr(), "{command}: waiting for {holder}, which is changing {target}");
        }
        Ok(())
    }
}

/// `path`, whose last part is no link, in its real directory.
fn real_path(path: &Path) -> Result<PathBuf> {
    Ok(directory_of(path).canonicalize()?.join(path.file_name().context("it has no name")?))
}

/// Ends the edit whose journal is in the file, if there is one.
fn repair(path: &Path) -> Result<()> {
    let find = |file: &File| EditJournal::find(file, file.metadata()?.len());
    if find(&File::open(path)?)?.is_none() {
        return Ok(());
    }
    // An edit through another hard link uses another lock file, but it holds a `flock` too.
    let file = File::options().read(true).write(true).open(path)?;
    exclude_readers(&file)?;
    let Some(journal) = find(&file)? else { return Ok(()) };
    match journal.extent(&file)? {
        EditProgress::Undone | EditProgress::Torn => journal.undo(&file),
        EditProgress::Done => journal.close(&file),
        EditProgress::Overtaken => Ok(()),
    }
}
