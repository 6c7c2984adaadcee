//! A directory, whose files are the objects.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Objects;
use crate::io::bytes::Bytes;
use crate::io::confine::Confinement;
use crate::io::remote::Part;
use crate::io::source::{FileId, LocalFile, open_regular};

pub struct DirectoryObjects {
    root: PathBuf,
    identity: FileId,
    confinement: Option<Arc<Confinement>>,
}

impl DirectoryObjects {
    pub fn new(root: &Path, confinement: Option<Arc<Confinement>>) -> Result<Self> {
        Ok(Self { root: root.to_owned(), identity: FileId::of(&root.metadata()?), confinement })
    }

    fn path(&self, key: &str) -> Result<PathBuf> {
        let path = self.root.join(key);
        let Some(confinement) = &self.confinement else { return Ok(path) };
        confinement.for_reading(&path).with_context(|| key.to_owned())
    }

    /// `None` for a failure that only says that there is no such object.
    fn found<T>(&self, key: &str, result: Result<T>) -> Result<Option<T>> {
        let kind = |error: &anyhow::Error| error.downcast_ref().map(std::io::Error::kind);
        match result {
            Err(error) if kind(&error) == Some(ErrorKind::NotFound) => self.ensure_absent(key),
            result => result.map(Some).with_context(|| key.to_owned()),
        }
    }

    /// What is gone, with its store or as the target of a link, was written all the same.
    fn ensure_absent<T>(&self, key: &str) -> Result<Option<T>> {
        let is_same = |root: Metadata| FileId::of(&root) == self.identity;
        anyhow::ensure!(
            self.root.metadata().is_ok_and(is_same),
            "the store was removed or replaced while it was being read"
        );
        anyhow::ensure!(!self.root.join(key).is_symlink(), "{key} is a link that leads nowhere");
        Ok(None)
    }
}

impl Objects for DirectoryObjects {
    fn get(&self, key: &str, first: Part) -> Result<Option<Arc<dyn Bytes>>> {
        let path = self.path(key)?;
        let opened = match first {
            Part::Whole(_) => open_regular(&path).map(|(file, _)| Arc::new(file) as Arc<dyn Bytes>),
            // A shard is kept, so its descriptor must count against the limit.
            _ => LocalFile::open(key.as_ref(), &path).map(|file| file as Arc<dyn Bytes>),
        };
        self.found(key, opened)
    }

    fn foresee(&self, key: &str, _guess: usize, _limit: usize) -> Result<Option<u64>> {
        self.found(key, self.path(key)?.metadata().map(|file| file.len()).map_err(Into::into))
    }

    fn children(&self, prefix: &str) -> Result<Option<Vec<String>>> {
        let mut names = Vec::new();
        for entry in self.path(prefix)?.read_dir()? {
            let entry = entry?;
            if let Ok(name) = entry.file_name().into_string()
                && self.path(&format!("{prefix}{name}"))?.is_dir()
            {
                names.push(name);
            }
        }
        Ok(Some(names))
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn reads_parts(&self) -> bool {
        true
    }
}
