//! What the built-ins do to files. Plain files become steps; directories and links, which the
//! view does not version, are changed on the spot.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail, ensure};

use super::journal::Fingerprint;
use super::publish::copy_file;
use super::sink::Redirection;
use super::step::{NamedVersion, ScriptStep, StepAction};
use super::version::{Version, VersionContent};
use super::{FileKind, Schedule, Sight, StepStatus, TextSink};

pub struct FileRemoval {
    pub name: PathBuf,
    pub path: PathBuf,
}

pub struct FileTransfer {
    pub name: PathBuf,
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Schedule {
    /// Makes `path` hold `content`, whatever becomes of other steps.
    fn replace(
        &mut self,
        name: PathBuf,
        path: &Path,
        nature: Option<FileKind>,
        content: VersionContent,
    ) -> NamedVersion {
        let version = self.make(path, nature, Fingerprint::ABSENT);
        version.fill(content);
        NamedVersion { name, version: self.supersede(version) }
    }

    pub fn remove(
        &mut self,
        line: usize,
        files: Vec<FileRemoval>,
        force: bool,
        error: &TextSink,
    ) -> StepStatus {
        let mut step =
            ScriptStep { error: Some(self.printed(error)), ..self.begin(line, StepAction::Remove) };
        for FileRemoval { name, path } in files {
            if !force {
                step.inputs
                    .push(NamedVersion { name: name.clone(), version: self.standing(&path) });
            }
            step.outputs.push(self.replace(name, &path, None, VersionContent::Absent));
        }
        let status = self.push(step);
        if force { StepStatus::SUCCESS } else { status }
    }

    /// `mv` or `cp`.
    pub fn transfer(
        &mut self,
        line: usize,
        files: Vec<FileTransfer>,
        moving: bool,
        error: &TextSink,
    ) -> Result<StepStatus> {
        let mut inputs = Vec::new();
        for file in &files {
            inputs.push(NamedVersion {
                name: file.name.clone(),
                version: self.read(line, &file.from)?,
            });
        }
        let mut step = self.begin(line, if moving { StepAction::Move } else { StepAction::Copy });
        for (file, NamedVersion { version: source, .. }) in files.iter().zip(&inputs) {
            let key = if moving { source.key } else { Fingerprint::of((source.key, &file.to)) };
            let mut version = self.make(&file.to, source.nature, key);
            version.inherits = !moving;
            if moving {
                version.doomed = source.doomed.clone();
            }
            step.outputs
                .push(NamedVersion { name: file.to.clone(), version: self.supersede(version) });
        }
        step.inputs = inputs;
        if !moving {
            let key = Fingerprint::of(
                step.outputs.iter().map(|output| output.version.key).collect::<Vec<_>>(),
            );
            return self.schedule_repeatable(step, key, &TextSink::Null, error);
        }
        for FileTransfer { name, from, .. } in files {
            let version = Arc::new(self.make(&from, None, Fingerprint::ABSENT));
            self.view.put(version.clone());
            step.outputs.push(NamedVersion { name, version });
        }
        step.error = Some(self.printed(error));
        Ok(self.push(step))
    }

    /// The sink for `> path` or `>> path`.
    pub fn open_output(&mut self, line: usize, path: PathBuf, append: bool) -> Result<TextSink> {
        let nature = self.look(&path, Sight::Expected)?;
        match nature {
            Some(FileKind::Directory) => bail!("is a directory"),
            None => self.check_directory(&path)?,
            Some(_) if self.view.get(&path).is_none() => {
                rustix::fs::access(&path, rustix::fs::Access::WRITE_OK).map_err(io::Error::from)?
            }
            Some(_) if append && !self.redirected.contains(&path) => self.settle(&path)?,
            Some(_) => {}
        }
        let redirection = Arc::new(Redirection::new(path.clone(), append));
        let mut step = self.begin(line, StepAction::Open(redirection.clone()));
        if nature != Some(FileKind::Other) {
            step.outputs.push(self.replace(
                path.clone(),
                &path,
                Some(FileKind::File),
                VersionContent::Elsewhere,
            ));
            self.redirected.insert(path);
        }
        self.push(step);
        Ok(TextSink::File(redirection))
    }

    /// Makes a directory at once, since results are staged inside it.
    pub fn make_directory(&mut self, line: usize, path: &Path, may_exist: bool) -> Result<()> {
        match self.look(path, Sight::Certain)? {
            Some(FileKind::Directory) if may_exist => return Ok(()),
            Some(_) => bail!("it exists"),
            None => self.settle(path)?,
        }
        if self.dry {
            self.view.imagine(path, true);
        } else {
            self.view.forget(path);
            fs::create_dir(path)?;
        }
        self.push(self.begin(line, StepAction::MadeDirectory(path.to_owned())));
        Ok(())
    }

    /// `rmdir`, or with `recursive` `rm -r`. What the tree holds in memory is never written.
    pub fn remove_directory(&mut self, line: usize, path: &Path, recursive: bool) -> Result<()> {
        ensure!(self.look(path, Sight::Certain)? == Some(FileKind::Directory), "no such directory");
        ensure!(
            recursive || self.list(path, &|_| true, Sight::Certain)?.is_empty(),
            "the directory is not empty"
        );
        let mut step = self.begin(line, StepAction::Remove);
        for version in self.view.forget_tree(path).iter().filter(|version| version.maker.is_some())
        {
            version.doomed.store(true, Relaxed);
            let gone = Version::found(
                version.path.clone(),
                None,
                Fingerprint::ABSENT,
                VersionContent::Absent,
            );
            step.outputs.push(NamedVersion { name: version.path.clone(), version: Arc::new(gone) });
        }
        self.push(step);
        self.drain()?;
        self.writable.clear();
        if self.dry {
            self.view.imagine(path, false);
            return Ok(());
        }
        self.scheduler.lock().publisher.staging.clear();
        Ok(if recursive { fs::remove_dir_all(path) } else { fs::remove_dir(path) }?)
    }

    /// Makes a change that has no step, once the disk is up to date.
    pub fn directly(&mut self, line: usize, change: impl FnOnce() -> io::Result<()>) -> Result<()> {
        self.barrier()?;
        self.note_gap(line, "a change to a directory or a link is not made")?;
        Ok(if self.dry { Ok(()) } else { change() }?)
    }

    /// `mv` or `cp -r` of a directory, a link or a device.
    pub fn transfer_directly(
        &mut self,
        line: usize,
        from: &Path,
        to: &Path,
        moving: bool,
    ) -> Result<()> {
        let files = self.scheduler.runner.runtime.files.clone();
        let permit = |path: &Path| files.permit(path, true).map_err(io::Error::other);
        self.directly(line, || match moving.then(|| fs::rename(from, to)) {
            None => copy_tree(from, to, &permit),
            Some(Err(error)) if error.kind() == ErrorKind::CrossesDevices => {
                copy_tree(from, to, &permit)?;
                if from.symlink_metadata()?.is_dir() {
                    fs::remove_dir_all(from)
                } else {
                    fs::remove_file(from)
                }
            }
            Some(renamed) => renamed,
        })
    }
}

/// Links are copied as links. One that is already in the target could lead anywhere, hence `permit`.
fn copy_tree(from: &Path, to: &Path, permit: &dyn Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    permit(to)?;
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)
    } else if kind.is_dir() {
        if !to.is_dir() {
            DirBuilder::new().mode(from.metadata()?.mode() & 0o777 | 0o700).create(to)?;
        }
        fs::read_dir(from)?.try_for_each(|entry| {
            entry.and_then(|entry| copy_tree(&entry.path(), &to.join(entry.file_name()), permit))
        })
    } else if kind.is_file() {
        copy_file(from, to)
    } else {
        io::copy(&mut fs::File::open(from)?, &mut fs::File::create(to)?).map(drop)
    }
}
