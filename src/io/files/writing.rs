//! Outputs.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Files, Footprint};
use crate::dataset::{Header, Mode, Target, VarId};
use crate::io::format::OutputFormat;
use crate::io::formats::{self, output_format};
use crate::io::input::data_bytes;
use crate::io::route::FileContent;
use crate::io::source::{FileId, LocalFile, Stamp};
use crate::io::staged::{OutputPlace, check_target, directory_of, ensure_writable};
use crate::io::staged_directory::check_store_target;
use crate::io::zarr::{self, UNAMENDABLE_STORE, ZarrOutput, is_zarr_name};
use crate::io::{Dataset, Finished, Writer, ZarrVersion, memory, settle};
use crate::resources::locked;

impl Files {
    /// Sets the version of the Zarr stores that this command writes.
    pub fn set_zarr_version(&self, version: ZarrVersion) {
        locked(&self.state).zarr_version = version;
    }

    /// That of the output at `path`, if it is a Zarr store.
    pub fn zarr_version(&self, path: &Path) -> Option<ZarrVersion> {
        is_zarr_name(path).then(|| locked(&self.state).zarr_version)
    }

    /// The header as it will be stored, and the format that stores it.
    fn settled(
        &self,
        target: &Target,
        header: &Header,
    ) -> Result<(Header, &'static dyn OutputFormat)> {
        let Some(version) = self.zarr_version(&target.path) else {
            return Ok((settle(header)?, output_format(header)));
        };
        ensure!(target.mode == Mode::Create, UNAMENDABLE_STORE);
        let format: &dyn OutputFormat = match version {
            ZarrVersion::Two => &ZarrOutput(ZarrVersion::Two),
            ZarrVersion::Three => &ZarrOutput(ZarrVersion::Three),
        };
        Ok((zarr::settle(header, version)?, format))
    }

    /// As `mkdir -p`.
    pub fn make_directory(&self, name: &Path) -> Result<()> {
        let make = |name: &Path| {
            let real = self.permitted(name, true)?;
            // Another command may be making it too.
            std::fs::create_dir(&real).or_else(|error| real.is_dir().then_some(()).context(error))
        };
        let is_lacking =
            |name: &&Path| !name.as_os_str().is_empty() && !self.directory.join(name).is_dir();
        let lacking: Vec<&Path> = name.ancestors().take_while(is_lacking).collect();
        let made = lacking.into_iter().rev().try_for_each(make);
        made.with_context(|| format!("cannot make the directory {}", name.display()))
    }

    /// Makes `name`, in the directory of the file at `path`, a symbolic link to it, as `ln -sf`.
    pub fn link_beside(&self, path: &Path, name: &str) -> Result<()> {
        let link = || {
            let real = self.permitted(directory_of(path), true)?.join(name);
            if real.symlink_metadata().is_ok() {
                std::fs::remove_file(&real)?;
            }
            anyhow::Ok(std::os::unix::fs::symlink(path.file_name().unwrap_or_default(), real)?)
        };
        link().with_context(|| {
            format!("cannot make the link {}", path.with_file_name(name).display())
        })
    }

    /// Lets [`Files::check`] pass outputs in these directories before they are made.
    pub fn imagine_directories(&self, names: Vec<PathBuf>) {
        locked(&self.state).imagined = names;
    }

    fn is_in_imagined_directory(&self, name: &Path) -> bool {
        let directory = directory_of(name);
        locked(&self.state).imagined.iter().any(|imagined| imagined == directory)
            && !self.directory.join(directory).exists()
    }

    /// Writes a picture or a report, whole or not at all.
    pub fn write_whole(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.write_streamed(path, |out| Ok(out.write_all(bytes)?))
    }

    /// Writes whatever `produce` writes, whole or not at all.
    pub fn write_streamed(
        &self,
        path: &Path,
        produce: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.stage_streamed(path, produce)?.commit()
    }

    /// The same, but the file appears only when it is committed.
    pub fn stage_streamed(
        &self,
        path: &Path,
        produce: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Finished> {
        let write = || {
            ensure!(
                !is_zarr_name(path),
                "a name that ends in .zarr is for a store, and this output is one file"
            );
            let place = self.place(path, Mode::Create)?;
            let (staged, file) = place.stage()?;
            let mut out = BufWriter::with_capacity(64 << 10, file);
            produce(&mut out)?;
            out.flush()?;
            anyhow::Ok((staged.finish()?, place.target))
        };
        let (commit, target) =
            write().with_context(|| format!("cannot write {}", path.display()))?;
        let (files, name) = (self.clone(), path.to_owned());
        let record = move || files.record(&name, FileContent::Disk(target));
        Ok(Finished::new(path.to_owned(), commit, Some(Box::new(record))))
    }

    /// Refuses, without writing, a place where no new file can be.
    pub fn check_place(&self, path: &Path) -> Result<()> {
        let place = self.place(path, Mode::Create);
        place.map(drop).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Refuses, without writing, whatever `create` would refuse.
    pub fn check(&self, target: &Target, header: &Header) -> Result<Footprint> {
        let check = || {
            let (header, format) = self.settled(target, header)?;
            if !self.is_in_imagined_directory(&target.path) {
                self.place(&target.path, target.mode)?;
            }
            let mut footprint = Footprint {
                header_bytes: format.header_bytes(&header),
                copied_bytes: 0,
                sieved_record_bytes: format.sieved_record_bytes(&header)?,
            };
            if target.mode != Mode::Create
                && matches!(self.content(&target.path), FileContent::Disk(_))
            {
                let source = LocalFile::open(&target.path, &self.readable(&target.path)?)?;
                if self.amends_copy(target) || !format.fits_in_place(&source, &header)? {
                    footprint.copied_bytes = source.len() as usize;
                }
            }
            anyhow::Ok(footprint)
        };
        check().with_context(|| format!("cannot write {}", target.path.display()))
    }

    fn amends_copy(&self, target: &Target) -> bool {
        target.mode == Mode::AmendCopy || self.is_staged(&target.path)
    }

    /// Whether an output of this name goes to a place of the script's own.
    pub(in crate::io) fn is_staged(&self, name: &Path) -> bool {
        self.routes.get(name).is_some_and(|route| route.staging.is_some())
    }

    /// Starts an output. Jobs will write every element of `written`; others hold their fill value.
    pub fn create(&self, target: &Target, header: &Header, written: &[VarId]) -> Result<Writer> {
        let mut is_written = vec![false; header.variables.len()];
        written.iter().for_each(|&var| is_written[var] = true);
        let route = self.routes.get(&target.path).filter(|route| route.staging.is_some());
        let writer = self.settled(target, header).and_then(|(header, format)| match route {
            Some(route) if route.memory > 0 && data_bytes(&header) <= route.memory => {
                self.create_in_memory(target, header, &is_written)
            }
            _ => self.create_on_disk(target, &header, format, &is_written),
        });
        let mut writer =
            writer.with_context(|| format!("cannot write {}", target.path.display()))?;
        writer.name = target.path.clone();
        Ok(writer)
    }

    fn record(&self, name: &Path, content: FileContent) {
        if self.routes.contains_key(name) {
            locked(&self.state).written.insert(name.to_owned(), content);
        }
    }

    /// Where an output goes, provided that it can.
    fn place(&self, name: &Path, mode: Mode) -> Result<OutputPlace> {
        let route = self.routes.get(name);
        if let Some(staging) = route.and_then(|route| route.staging.as_ref()) {
            let target = if self.confinement.is_some() {
                self.permitted(staging, true)?
            } else {
                self.directory.join(staging)
            };
            // A second output of the same command must not cut short the file that it reads.
            return Ok(OutputPlace {
                target,
                replaced_input: None,
                private: self.written(name).is_none(),
            });
        }
        let target = match route.map(|route| &route.source) {
            Some(FileContent::Disk(path)) => self.permitted(path, true)?,
            // Without its last slash, so that a link is followed.
            _ if is_zarr_name(name) => self.permitted(name.components().as_path(), true)?,
            _ => self.permitted(name, true)?,
        };
        let directory =
            if is_zarr_name(name) { check_store_target(&target)? } else { check_target(&target)? };
        let is_store = |old| locked(&self.state).stores.contains(&FileId::of(&old));
        ensure!(!target.metadata().is_ok_and(is_store), UNAMENDABLE_STORE);
        ensure!(
            !name.as_os_str().as_encoded_bytes().ends_with(b".zarr.zip"),
            "ncops writes a Zarr store as a directory; end its name in .zarr, and zip that"
        );
        if mode != Mode::Create {
            ensure_writable(&target)?;
        }
        if mode != Mode::Amend {
            ensure_writable(directory)?;
        }
        let is_input = |old| locked(&self.state).inputs.contains(&FileId::of(&old));
        let replaces_input = mode != Mode::Create || target.metadata().is_ok_and(is_input);
        let replaced_input = Stamp::at(&target).filter(|_| replaces_input);
        Ok(OutputPlace { target, replaced_input, private: false })
    }

    fn create_on_disk(
        &self,
        target: &Target,
        header: &Header,
        format: &dyn OutputFormat,
        written: &[bool],
    ) -> Result<Writer> {
        let name = &target.path;
        let mut place = self.place(name, target.mode)?;
        let mut writer = match (target.mode, self.content(name)) {
            (Mode::Create, _) => format.create(&place, header, written)?,
            (_, FileContent::Memory(old)) => {
                formats::save(&place, &old)?;
                place.private = false;
                format.amend(
                    &LocalFile::open(name, &place.target)?,
                    &place,
                    header,
                    written,
                    false,
                )?
            }
            _ => format.amend(
                &LocalFile::open(name, &self.readable(name)?)?,
                &place,
                header,
                written,
                self.amends_copy(target),
            )?,
        };
        let (files, name) = (self.clone(), name.clone());
        writer.on_commit =
            Some(Box::new(move || files.record(&name, FileContent::Disk(place.target))));
        Ok(writer)
    }

    fn create_in_memory(
        &self,
        target: &Target,
        header: Header,
        written: &[bool],
    ) -> Result<Writer> {
        let old = (target.mode != Mode::Create).then(|| self.open(&target.path)).transpose()?;
        let (files, name) = (self.clone(), target.path.clone());
        let receiver = move |header, fields| {
            let dataset = Dataset::in_memory(&name, Header { padding: 0, ..header }, fields);
            files.record(&name, FileContent::Memory(dataset));
        };
        // Share only fields in this rank's memory: others may be gone before the result is read.
        let share =
            matches!(self.content(&target.path), FileContent::Memory(old) if old.loan.is_none());
        memory::create(header, written, old.as_ref(), share, Box::new(receiver))
    }
}
