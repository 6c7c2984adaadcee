//! The file system as the commands so far will leave it: the disk, overlaid with versions.
//!
//! Directories and symbolic links are always real, and so never in the overlay. Only a dry run
//! imagines directories.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::staging;
use super::version::{FileKind, Version};

/// The most symbolic links followed from one name, as in Linux.
const MAX_LINKS: usize = 40;

#[derive(Default)]
pub struct FileView {
    /// By directory, then name. Keys are bytes because hashing a `Path` parses it.
    versions: HashMap<OsString, HashMap<OsString, Arc<Version>>>,
    /// Directories as they were named, and where they really are.
    directories: HashMap<OsString, PathBuf>,
    /// The directories that a dry run made (true) or removed (false).
    imagined: HashMap<PathBuf, bool>,
}

impl FileView {
    pub fn get(&self, path: &Path) -> Option<&Arc<Version>> {
        self.versions.get(path.parent()?.as_os_str())?.get(path.file_name()?)
    }

    pub fn put(&mut self, version: Arc<Version>) {
        if let Some((directory, name)) = version.path.parent().zip(version.path.file_name()) {
            let name = name.to_owned();
            self.versions.entry(directory.into()).or_default().insert(name, version);
        }
    }

    pub fn forget(&mut self, path: &Path) {
        if let Some((directory, name)) = path.parent().zip(path.file_name()) {
            self.versions.get_mut(directory.as_os_str()).and_then(|names| names.remove(name));
        }
    }

    /// Forgets what is known of `tree`, and gives the versions that lay in it.
    pub fn forget_tree(&mut self, tree: &Path) -> Vec<Arc<Version>> {
        self.directories.clear();
        let inside =
            self.versions.extract_if(|directory, _| Path::new(directory).starts_with(tree));
        inside.flat_map(|(_, names)| names.into_values()).collect()
    }

    pub fn imagine(&mut self, directory: &Path, exists: bool) {
        self.forget(directory);
        self.imagined.retain(|known, _| exists || !known.starts_with(directory));
        self.imagined.insert(directory.to_owned(), exists);
    }

    fn hides_disk(&self, path: &Path) -> bool {
        !self.imagined.is_empty()
            && path.ancestors().any(|directory| self.imagined.contains_key(directory))
    }

    pub fn metadata(&self, path: &Path) -> Option<Metadata> {
        if self.hides_disk(path) { None } else { path.symlink_metadata().ok() }
    }

    /// What a path without a version is.
    pub fn beneath(&self, path: &Path) -> Option<FileKind> {
        match self.imagined.get(path) {
            Some(true) => Some(FileKind::Directory),
            _ => self.metadata(path).as_ref().map(FileKind::of),
        }
    }

    /// An absolute path without `..` or links, but for a last one that is not to be followed.
    pub fn resolve(&mut self, path: PathBuf, follow: bool) -> Result<PathBuf> {
        let mut path = path;
        for _ in 0..MAX_LINKS {
            let bytes = path.as_os_str().as_bytes();
            let names_directory = bytes.ends_with(b"/") || bytes.ends_with(b"/.");
            let Some((parent, name)) =
                path.parent().zip(path.file_name()).filter(|_| !names_directory)
            else {
                return Ok(self.directory(&path)?);
            };
            let directory = self.directory(parent)?;
            let real = directory.join(name);
            if !follow || self.get(&real).is_some() || self.hides_disk(&real) {
                return Ok(real);
            }
            match fs::read_link(&real) {
                Ok(target) => path = directory.join(target),
                Err(_) => return Ok(real),
            }
        }
        bail!("its symbolic links form a loop")
    }

    fn directory(&mut self, named: &Path) -> io::Result<PathBuf> {
        if let Some(known) = self.directories.get(named.as_os_str()) {
            return Ok(known.clone());
        }
        let real = match (fs::canonicalize(named), named.parent()) {
            (Err(_), Some(parent)) if !self.imagined.is_empty() => {
                let parent = self.directory(parent)?;
                named.file_name().map_or_else(
                    || parent.parent().unwrap_or(&parent).to_owned(),
                    |name| parent.join(name),
                )
            }
            (real, _) => real?,
        };
        match self.beneath(&real) {
            Some(FileKind::Directory) => {
                self.directories.insert(named.into(), real.clone());
                Ok(real)
            }
            Some(_) => Err(ErrorKind::NotADirectory.into()),
            None => Err(io::Error::new(ErrorKind::NotFound, "no such directory")),
        }
    }

    /// The `wanted` names that the disk or the overlay has in a directory, removed ones included.
    pub fn names(&self, directory: &Path, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<String>> {
        let on_disk = fs::read_dir(directory)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|_| !self.hides_disk(directory));
        let made = self.versions.get(directory.as_os_str()).into_iter().flat_map(HashMap::keys);
        let imagined = self
            .imagined
            .keys()
            .filter(|path| path.parent() == Some(directory))
            .filter_map(|path| path.file_name());
        let is_wanted = |name: &std::ffi::OsStr| {
            let name = name.to_string_lossy();
            wanted(&name) && !name.starts_with(staging::PREFIX)
        };
        let mut names: BTreeSet<OsString> =
            on_disk.map(|entry| entry.file_name()).filter(|name| is_wanted(name)).collect();
        names.extend(
            made.map(OsString::as_os_str)
                .chain(imagined)
                .filter(|name| is_wanted(name))
                .map(Into::into),
        );
        let text = |name: OsString| {
            name.into_string().map_err(|name| anyhow!("the file name {name:?} is not UTF-8"))
        };
        names.into_iter().map(text).collect()
    }

    /// Whether a name that `names` gave without a version stands for something.
    pub fn is_erased(&self, path: &Path) -> bool {
        self.imagined.get(path) == Some(&false)
    }
}
