//! A small local file that the libraries open in place of one on a server. The driver sends its
//! reads to the server.

use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::driver;
use crate::io::InterruptGuard;
use crate::io::hdf5::SIGNATURE;
use crate::io::source::{FileId, InputFile};
use crate::resources::locked;

static SOURCES: Mutex<Vec<(FileId, InputFile)>> = Mutex::new(Vec::new());

pub struct StandIn {
    path: tempfile::TempPath,
    identity: FileId,
}

impl StandIn {
    pub fn new(source: &InputFile) -> Result<Self> {
        ensure!(driver::is_installed(), "a URL needs HDF5's default driver; unset HDF5_DRIVER");
        let guard = InterruptGuard::new();
        let mut file =
            NamedTempFile::with_prefix("ncops-").context("cannot make a temporary file")?;
        // libnetcdf looks at the start itself, to choose a library.
        file.write_all(&[&SIGNATURE[..], &[0; 504]].concat())?;
        let identity = FileId::behind(file.as_fd())?;
        guard.track(file.path());
        locked(&SOURCES).push((identity, source.clone()));
        Ok(Self { path: file.into_temp_path(), identity })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        locked(&SOURCES).retain(|(identity, _)| *identity != self.identity);
        InterruptGuard::new().forget(&self.path);
    }
}

pub fn source_behind(descriptor: BorrowedFd) -> Option<InputFile> {
    let sources = locked(&SOURCES);
    let behind = (!sources.is_empty()).then(|| FileId::behind(descriptor))?.ok()?;
    sources.iter().find(|(identity, _)| *identity == behind).map(|(_, source)| source.clone())
}
