//! Stands in for the MPI library in a build without one. No `Link` can exist.

use std::path::Path;

use anyhow::{Result, bail};

pub enum Link {}

pub enum SharedFile {}

impl Link {
    pub fn start() -> Result<Self> {
        bail!(
            "started as one of several ranks, but this build has no MPI; build with `--features mpi`, \
             or pass --collective=off if each rank has its own output"
        )
    }

    pub fn place(&self) -> (usize, usize) {
        match *self {}
    }

    pub fn send(&mut self, _to: usize, _message: Vec<u8>) {
        match *self {}
    }

    pub fn unsent_bytes(&mut self) -> usize {
        match *self {}
    }

    pub fn try_receive(&mut self, _from: Option<usize>) -> Option<(usize, Vec<u8>)> {
        match *self {}
    }

    pub fn broadcast(&mut self, _message: &mut Vec<u8>) {
        match *self {}
    }

    pub fn open(&mut self, _path: &Path) -> Result<SharedFile> {
        match *self {}
    }

    pub fn write_at(&mut self, _file: &SharedFile, _offset: u64, _bytes: &[u8]) -> Result<()> {
        match *self {}
    }

    pub fn close(&mut self, _file: SharedFile) -> Result<()> {
        match *self {}
    }
}

/// Callers drop a real link to end MPI.
impl Drop for Link {
    fn drop(&mut self) {}
}
