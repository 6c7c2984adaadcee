//! Brings the disk up to date with each step, in the order of the script.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::journal::{Fingerprint, ResumeJournal};
use super::staging::Staging;
use super::version::{DiskFile, Version, VersionContent};
use crate::io::{confirm, inherit, sync};
use crate::resources::locked;

pub struct Publisher {
    pub staging: Staging,
    pub journal: ResumeJournal,
    /// Versions in memory whose turn has come. They reach the disk only if nothing replaces them.
    pub unwritten: BTreeMap<PathBuf, Arc<Version>>,
}

impl Publisher {
    /// The file that publishing `version` would move, if a running command is reading it.
    pub fn obstacle(version: &Version) -> Option<Arc<DiskFile>> {
        match version.content()? {
            VersionContent::Disk(stored)
                if stored.readers.load(Relaxed) > 0 && *locked(&stored.place) != version.path =>
            {
                Some(stored)
            }
            _ => None,
        }
    }

    pub fn publish(&mut self, version: &Arc<Version>) -> io::Result<()> {
        let Some(content) = version.content() else { return Ok(()) };
        let path = &version.path;
        self.unwritten.remove(path);
        match content {
            VersionContent::Elsewhere => {}
            VersionContent::Memory(_) => drop(self.unwritten.insert(path.clone(), version.clone())),
            VersionContent::Absent => match fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            },
            VersionContent::Disk(stored) => {
                let mut place = locked(&stored.place);
                if *place != *path {
                    safeguard(&place, version)?;
                    self.rename(&place, path)?;
                    place.clone_from(path);
                }
                self.journal.record_file(path, version.key, version.origin);
            }
        }
        Ok(())
    }

    /// Renames a file, or across disks copies it so that it still appears whole.
    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        match fs::rename(from, to) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                let staged = self.staging.beside(to).map_err(io::Error::other)?;
                copy_file(from, &staged)?;
                let (old, new) = (from.metadata()?, File::open(&staged)?);
                new.set_permissions(old.permissions())?;
                new.set_modified(old.modified()?)?;
                // Sync first, since the only other copy is about to be removed.
                sync(&new)?;
                fs::rename(staged, to)?;
                fs::remove_file(from)
            }
            other => other,
        }
    }
}

/// As `cp` does, gives a new file the mode of its source less the umask.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mode = source.metadata()?.mode() & 0o777;
    let mut target = File::options().write(true).create(true).truncate(true).mode(mode).open(to)?;
    io::copy(&mut source, &mut target)?;
    confirm(&target)
}

/// A file that takes the place of one of the script's own inputs is the only copy of that data, so
/// it is synced first. An edit also keeps the owner and the mode.
fn safeguard(new: &Path, version: &Version) -> io::Result<()> {
    let replaces_input = version.origin.is_some_and(|origin| origin != Fingerprint::ABSENT);
    if !replaces_input && !version.inherits {
        return Ok(());
    }
    let file = File::open(new)?;
    if version.inherits {
        inherit(&file, &version.path)?;
    }
    if replaces_input { sync(&file) } else { Ok(()) }
}
