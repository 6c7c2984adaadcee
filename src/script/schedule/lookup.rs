//! What a name means at the interpreter's place in the script.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use super::journal::{FileStamp, Fingerprint};
use super::scheduler::Goal;
use super::version::{Version, VersionContent, VersionState};
use super::{FileKind, Schedule};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// Like `Read` and `Write`, but of a symbolic link itself.
    Inspect,
    Replace,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    /// As it will be if the commands so far succeed.
    Expected,
    /// As it will be, which may mean waiting for a command.
    Certain,
}

impl Schedule {
    /// The real path of `name`, if the script may use it so.
    pub fn resolve(&mut self, directory: &Path, name: &Path, access: Access) -> Result<PathBuf> {
        let named = directory.join(name);
        let write = matches!(access, Access::Write | Access::Replace);
        if name.as_os_str().is_empty() {
            return Err(std::io::Error::from(std::io::ErrorKind::NotFound).into());
        }
        let real = self.view.resolve(named.clone(), matches!(access, Access::Read | Access::Write));
        if self.confined {
            // Check paths that do not exist too, or the error would reveal what is outside the confinement.
            let checked = real.as_ref().unwrap_or(&named);
            let files = &self.scheduler.runner.runtime.files;
            let permitted = match (access, checked.parent()) {
                (Access::Replace, Some(parent)) => files.permit(parent, true),
                _ => files.permit(checked, write),
            };
            permitted.map_err(|error| anyhow::anyhow!("{}", error.root_cause()))?;
        }
        real
    }

    pub fn look(&mut self, path: &Path, sight: Sight) -> Result<Option<FileKind>> {
        let Some(mut version) = self.view.get(path).cloned() else {
            return Ok(self.view.beneath(path));
        };
        loop {
            version = version.standing(sight == Sight::Certain);
            match version.maker {
                Some(maker)
                    if sight == Sight::Certain
                        && !version.certain.load(Relaxed)
                        && !version.is_ready() =>
                {
                    self.wait(Goal::Finished(maker))?;
                }
                _ => return Ok(version.nature),
            }
        }
    }

    /// The `wanted` names in a directory.
    pub fn list(
        &mut self,
        directory: &Path,
        wanted: &dyn Fn(&str) -> bool,
        sight: Sight,
    ) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for name in self.view.names(directory, wanted)? {
            let path = directory.join(&name);
            let exists = match self.view.get(&path) {
                Some(_) => self.look(&path, sight)?.is_some(),
                None => !self.view.is_erased(&path),
            };
            if exists {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Waits until the disk shows `path` as the script has left it.
    pub fn settle(&mut self, path: &Path) -> Result<()> {
        if self.redirected.contains(path) {
            self.drain()
        } else if self.view.get(path).is_some_and(|version| version.maker.is_some()) {
            self.barrier()
        } else {
            Ok(())
        }
    }

    /// Opens the file of a `<`.
    pub fn open_input(&mut self, line: usize, path: &Path) -> Result<File> {
        self.settle(path)?;
        if self.dry && self.view.get(path).is_some_and(|version| version.maker.is_some()) {
            self.note_gap(line, "a file that the script writes is taken to be empty")?;
            return Ok(tempfile::tempfile()?);
        }
        Ok(File::open(path)?)
    }

    /// Refuses a path in a directory that cannot be changed. The script is told of success before
    /// the change is made, so this is the time to find out.
    pub fn check_directory(&mut self, path: &Path) -> Result<()> {
        let directory = path.parent().unwrap_or(path);
        if !self.writable.contains(directory) && self.view.metadata(directory).is_some() {
            let access = rustix::fs::access(directory, rustix::fs::Access::WRITE_OK);
            ensure!(access.is_ok(), "the directory {} cannot be changed", directory.display());
            self.writable.insert(directory.to_owned());
        }
        Ok(())
    }

    /// The version at `path`, for a command that reads it.
    pub(super) fn read(&mut self, line: usize, path: &Path) -> Result<Arc<Version>> {
        if std::mem::take(&mut self.aliased) {
            self.drain()?;
        }
        if self.redirected.contains(path) {
            self.drain()?;
            self.note_gap(line, "a file of redirected text is not written")?;
            self.view.forget(path);
        }
        let version = self.standing(path);
        if !self.origins.contains_key(path) {
            self.origins.insert(path.to_owned(), Some(version.key));
        }
        Ok(version)
    }

    pub(super) fn standing(&mut self, path: &Path) -> Arc<Version> {
        if let Some(version) = self.view.get(path) {
            return version.standing(false);
        }
        let version = Arc::new(self.find(path));
        // Directories and links must stay out of the overlay.
        if matches!(version.nature, None | Some(FileKind::File)) {
            self.view.put(version.clone());
        }
        version
    }

    fn find(&self, path: &Path) -> Version {
        let absent =
            || Version::found(path.to_owned(), None, Fingerprint::ABSENT, VersionContent::Absent);
        let Some(file) = self.view.metadata(path) else { return absent() };
        let stamp = FileStamp::from(&file);
        let product = self.scheduler.lock().publisher.journal.product(path, stamp).cloned();
        let key =
            product.as_ref().map_or_else(|| Fingerprint::of((path, stamp)), |product| product.key);
        let content = VersionContent::disk(path.to_owned(), file.len(), file.nlink() > 1);
        let found = Version::found(path.to_owned(), Some(FileKind::of(&file)), key, content);
        // A resumed script sees what it saw the first time, so that its commands are known again.
        match product.filter(|product| !product.of_this_run).map(|product| product.origin) {
            Some(Some(Fingerprint::ABSENT)) => Version { leftover: true, ..absent() },
            Some(Some(origin)) => Version { key: origin, lost: true, ..found },
            Some(None) => Version { leftover: true, ..found },
            None => found,
        }
    }

    /// The version that the next step makes at `path`. It is not in the view until it is `put`.
    pub(super) fn make(
        &mut self,
        path: &Path,
        nature: Option<FileKind>,
        key: Fingerprint,
    ) -> Version {
        self.redirected.remove(path);
        let previous = self.standing(path);
        Version {
            path: path.to_owned(),
            maker: Some(self.next),
            nature,
            key,
            origin: *self.origins.entry(path.to_owned()).or_default(),
            lost: false,
            leftover: false,
            inherits: false,
            doomed: Arc::default(),
            certain: AtomicBool::new(false),
            state: Mutex::new(VersionState::Pending { previous }),
        }
    }

    /// Puts `version` in the view, in place of contents that are then of no further use.
    pub(super) fn supersede(&mut self, version: Version) -> Arc<Version> {
        self.standing(&version.path).doomed.store(true, Relaxed);
        let version = Arc::new(version);
        self.view.put(version.clone());
        version
    }
}
