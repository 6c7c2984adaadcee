//! Hidden directories in which results wait for their turn, on the same disk as their targets.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::io::InterruptGuard;

pub const PREFIX: &str = ".ncrun-";

#[derive(Default)]
pub struct Staging {
    directories: HashMap<OsString, PathBuf>,
    files: usize,
}

impl Staging {
    /// An unused name from which a rename reaches `target`.
    pub fn beside(&mut self, target: &Path) -> Result<PathBuf> {
        let parent = target.parent().unwrap_or(target);
        self.files += 1;
        let name = self.files.to_string();
        if let Some(directory) = self.directories.get(parent.as_os_str()) {
            return Ok(directory.join(name));
        }
        let hold = InterruptGuard::new();
        let directory = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempdir_in(parent)
            .map_err(|error| std::io::Error::from(error.kind()))
            .with_context(|| format!("cannot write in {}", parent.display()))?
            .keep();
        hold.track(&directory);
        // A umask such as 177 is meant for files, and must not shut the directory to its owner.
        let mode = directory.metadata()?.mode();
        if mode & 0o700 != 0o700 {
            std::fs::set_permissions(&directory, Permissions::from_mode(mode | 0o700))?;
        }
        Ok(self.directories.entry(parent.into()).or_insert(directory).join(name))
    }

    /// Removes the directories, with whatever never had its turn.
    pub fn clear(&mut self) {
        for (_, directory) in self.directories.drain() {
            let hold = InterruptGuard::new();
            // A failure to remove it is ignored: it only wastes space.
            let _ = std::fs::remove_dir_all(&directory);
            hold.forget(&directory);
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.clear();
    }
}
