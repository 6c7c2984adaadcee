//! NCO's `-l` and `-R`: local copies of files that are named by URL.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::Files;
use crate::io::Dataset;
use crate::io::bytes::Bytes;
use crate::io::remote::{Address, RemoteBytes, note, read_ahead};
use crate::io::source::{InputFile, LocalFile};
use crate::io::staged::{OutputPlace, directory_of};

const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct LocalCopies {
    /// Where they are. Without it each is at its URL's path, below the working directory.
    pub directory: Option<PathBuf>,
    /// Whether they are made.
    pub retains: bool,
    /// Whether the command will not run, so that none is made now.
    pub is_dry: bool,
}

impl Files {
    fn copy_name(&self, address: &Address) -> Result<PathBuf> {
        let key = PathBuf::from(&*address.key());
        let is_plain = key.components().all(|part| matches!(part, Component::Normal(_)));
        let name = key
            .file_name()
            .filter(|_| is_plain)
            .context("its path leads upwards, so no copy can have it")?;
        Ok(self
            .copies
            .directory
            .as_ref()
            .map_or_else(|| key.clone(), |directory| directory.join(name)))
    }

    /// The copy that an earlier command left, for when the server fails for this `reason`.
    pub(super) fn earlier_copy(
        &self,
        name: &Path,
        address: &Address,
        reason: &str,
        wanted: Option<&HashSet<String>>,
    ) -> Result<Option<Dataset>> {
        let is_asked = self.copies.retains || self.copies.directory.is_some();
        let Some(copy) = self.copy_name(address).ok().filter(|copy| is_asked && self.exists(copy))
        else {
            return Ok(None);
        };
        let line =
            format!("ncops: {reason}, so {} is read for {}\n", copy.display(), name.display());
        let _ = std::io::stderr().write_all(line.as_bytes());
        self.open_file(&(&LocalFile::open(name, &self.permitted(&copy, false)?)?).into(), wanted)
            .map(Some)
    }

    /// Under `-R`, the copy of `remote`, which is made unless it is there.
    pub(super) fn retained(
        &self,
        remote: &InputFile,
        object: &RemoteBytes,
    ) -> Result<Option<Arc<LocalFile>>> {
        if !self.copies.retains || self.copies.is_dry {
            return Ok(None);
        }
        let name = self.copy_name(&object.0.address)?;
        let retain = || {
            self.make_directory(directory_of(&name))?;
            let target = self.permitted(&name, true)?;
            if !target.exists() {
                let (staged, mut file) =
                    OutputPlace { target: target.clone(), replaced_input: None, private: false }
                        .stage()?;
                for_each_piece(remote, |_, piece| Ok(file.write_all(piece)?))?;
                object.modified().map_or(Ok(()), |time| file.set_modified(time))?;
                staged.finish()?()?;
            }
            ensure_same(&File::open(&target)?, remote, object.modified())?;
            LocalFile::open(&remote.name, &target)
        };
        retain().map(Some).with_context(|| format!("cannot keep a copy as {}", name.display()))
    }
}

/// A copy with the server's length, date and first bytes is trusted. Any other is compared whole.
fn ensure_same(copy: &File, remote: &InputFile, modified: Option<SystemTime>) -> Result<()> {
    const OTHER: &str = "another file has that name; remove it, or give another directory with -l";
    let compare = |offset: u64, piece: &[u8]| {
        let mut own = vec![0; piece.len()];
        copy.read_range(offset, &mut own)?;
        ensure!(own == piece, OTHER);
        Ok(())
    };
    ensure!(copy.size()? == remote.len, OTHER);
    match modified == Some(copy.metadata()?.modified()?) {
        true => compare(0, &remote.start(64 << 10)?),
        false => for_each_piece(remote, compare),
    }
}

fn for_each_piece(
    remote: &InputFile,
    mut take: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let len = |offset: u64| (remote.len - offset).min(PIECE_BYTES as u64) as usize;
    let (offsets, mut buffer) = ((0..remote.len).step_by(PIECE_BYTES), vec![0; PIECE_BYTES]);
    read_ahead(
        offsets,
        |&offset| note(remote.bytes.want(offset, len(offset))),
        |&offset| {
            let piece = &mut buffer[..len(offset)];
            remote.bytes.read_range(offset, piece).and_then(|()| take(offset, piece))
        },
    )
}
