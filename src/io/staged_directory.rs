//! A Zarr store under a temporary name, which takes its target's place whole or not at all.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::interrupt::InterruptGuard;
use super::source::{CHANGED, Stamp};
use super::staged::{OutputPlace, TEMPORARY_PREFIX, directory_of};
use super::writer::Commit;
use super::zarr::is_store;

/// Whatever is at its path in the end is removed: the new store, or the one that it replaced.
pub struct StagedDirectory {
    path: PathBuf,
    place: OutputPlace,
}

/// The directory that `target` will be in, provided that a store can take that name.
pub fn check_store_target(target: &Path) -> Result<&Path> {
    match target.metadata() {
        Ok(old) => ensure!(
            old.is_dir() && (is_store(target) || target.read_dir()?.next().is_none()),
            "it exists and is not a Zarr store, so it is not replaced; remove it, or choose another name"
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    let directory = directory_of(target);
    ensure!(directory.is_dir(), "the directory {} does not exist", directory.display());
    Ok(directory)
}

impl StagedDirectory {
    pub fn new(place: &OutputPlace) -> Result<Self> {
        let (hold, directory) = (InterruptGuard::new(), directory_of(&place.target));
        let made = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .suffix(".tmp")
            .rand_bytes(10)
            .tempdir_in(directory);
        let made = made.map_err(|error| std::io::Error::from(error.kind()));
        let path = made
            .with_context(|| format!("cannot create a directory in {}", directory.display()))?
            .keep();
        hold.track(&path);
        let staged = Self { path, place: place.clone() };
        if let Some(old) = place.target.metadata().ok().filter(|_| place.replaced_input.is_some()) {
            fs::set_permissions(&staged.path, old.permissions())?;
        }
        Ok(staged)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its writers must all have finished. Returns what will put it in place.
    pub fn finish(self) -> Result<Commit> {
        if self.place.replaced_input.is_some() {
            rustix::fs::syncfs(File::open(&self.path)?)?;
        }
        Ok(Box::new(move || self.commit()))
    }

    fn commit(self) -> Result<()> {
        let (target, _hold) = (&self.place.target, InterruptGuard::new());
        ensure!(
            self.place.replaced_input.is_none_or(|old| Stamp::at(target) == Some(old)),
            CHANGED
        );
        check_store_target(target)?;
        if !target.exists() {
            return Ok(fs::rename(&self.path, target)?);
        }
        match renameat_with(CWD, &self.path, CWD, target, RenameFlags::EXCHANGE) {
            // NFS and Lustre cannot exchange two names.
            Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => {
                let aside = self.path.with_extension("old");
                fs::rename(target, &aside)?;
                fs::rename(&self.path, target).inspect_err(|_| drop(fs::rename(&aside, target)))?;
                Ok(fs::rename(&aside, &self.path)?)
            }
            exchanged => Ok(exchanged.map_err(std::io::Error::from)?),
        }
    }
}

impl Drop for StagedDirectory {
    fn drop(&mut self) {
        let hold = InterruptGuard::new();
        let _ = fs::remove_dir_all(&self.path);
        hold.forget(&self.path);
    }
}
