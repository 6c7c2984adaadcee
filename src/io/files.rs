//! The one place that turns a path into an input or an output.

use std::collections::{HashMap, HashSet};
use std::io::{BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};

use super::bytes::Bytes;
use super::chunk::chunk_count;
use super::confine::Confinement;
use super::format::{Location, Opening};
use super::formats::{self, output_format};
use super::input::data_bytes;
use super::route::{FileContent, Route};
use super::source::{FileId, LocalFile, Stamp, reserve_descriptors};
use super::staged::{OutputPlace, check_target, directory_of, ensure_writable, follow_links};
use super::{Dataset, Finished, Writer, ZarrZero, memory, settle};
use crate::dataset::{Header, Mode, Target, VarId, did_you_mean};
use crate::resources::{check_cancelled, locked};

const MAX_TEXT_BYTES: u64 = 64 << 20;

/// The one place that opens paths. Cheap to clone.
#[derive(Clone)]
pub struct Files {
    /// What relative paths start from. Empty for the process's own directory.
    directory: PathBuf,
    confinement: Option<Arc<Confinement>>,
    routes: Arc<HashMap<PathBuf, Route>>,
    state: Arc<Mutex<FilesState>>,
    /// What the zeros of a Zarr array are, where the store leaves that open.
    pub zarr_zero: Option<ZarrZero>,
    /// Whether what is opened is taken to be packed by the HDF convention.
    pub hdf_packing: bool,
}

#[derive(Default)]
struct FilesState {
    inputs: HashSet<FileId>,
    opened: Vec<Opened>,
    /// What was committed under each routed name.
    written: HashMap<PathBuf, FileContent>,
    /// The directories that a real run would have made.
    imagined: Vec<PathBuf>,
}

/// One opening of a file, for the cost model.
#[derive(Clone, Debug)]
pub struct Opened {
    pub path: PathBuf,
    pub hdf5: bool,
    /// Whether ncops read the header itself, which is far quicker than libnetcdf.
    pub light: bool,
    /// What was read to open it, libnetcdf's share aside.
    pub header_bytes: usize,
    pub variables: usize,
    pub chunks: usize,
}

/// What an output will write beside the values of its jobs, for the cost model.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// Exact for the classic formats, and an estimate for netCDF-4.
    pub header_bytes: usize,
    /// The old file, where an amendment has to copy it.
    pub copied_bytes: usize,
    /// The bytes of a record, if so few that each variable reads and writes them all.
    pub sieved_record_bytes: Option<usize>,
}

impl Default for Files {
    fn default() -> Self {
        reserve_descriptors(0);
        Self {
            directory: PathBuf::new(),
            confinement: None,
            routes: Arc::default(),
            hdf_packing: false,
            state: Arc::default(),
            zarr_zero: None,
        }
    }
}

/// What names mean.
impl Files {
    /// The same files, read only under `readable` or `writable`, and written only under `writable`.
    pub fn confined(&self, readable: &[PathBuf], writable: &Path) -> Result<Self> {
        Ok(Self {
            confinement: Some(Arc::new(Confinement::new(readable, writable)?)),
            ..self.clone()
        })
    }

    /// The files of one command of a script: its names, spelled exactly as in `routes`, go where
    /// those say, and other relative names start from `directory`. Confinement still holds.
    pub fn routed(&self, directory: &Path, routes: HashMap<PathBuf, Route>) -> Self {
        Self {
            directory: self.directory.join(directory),
            routes: Arc::new(routes),
            state: Arc::default(),
            ..self.clone()
        }
    }

    /// What was committed under a routed name.
    pub fn written(&self, name: &Path) -> Option<FileContent> {
        locked(&self.state).written.get(name).cloned()
    }

    /// The files opened so far.
    pub fn opened(&self) -> Vec<Opened> {
        locked(&self.state).opened.clone()
    }

    /// Where the user's cache of this name is, or will be. A confined job has none.
    pub fn cache_directory(&self, name: &str) -> Option<PathBuf> {
        self.confinement.is_none().then(dirs::cache_dir)?.map(|all| all.join("ncops").join(name))
    }

    /// Refuses a path that confinement does not let the job read, or write.
    pub fn permit(&self, path: &Path, write: bool) -> Result<()> {
        let verb = if write { "write" } else { "read" };
        self.permitted(path, write)
            .map(drop)
            .with_context(|| format!("cannot {verb} {}", path.display()))
    }

    /// The path to hand to the system.
    pub(super) fn permitted(&self, path: &Path, write: bool) -> Result<PathBuf> {
        let bytes = path.as_os_str().as_bytes();
        let schemes = ["http://", "https://", "ftp://", "sftp://", "s3://", "dap4://"];
        let remote = schemes.iter().any(|scheme| bytes.starts_with(scheme.as_bytes()));
        ensure!(
            !remote,
            "ncops works on local files only; download it first, or run the command beside the data with ncserve"
        );
        ensure!(!bytes.is_empty(), "the name is empty");
        ensure!(
            !write || !bytes.starts_with(b"file://"),
            "ncops does not write Zarr stores or URLs; name a file, and convert that with nccopy"
        );
        let path = self.directory.join(path);
        match (&self.confinement, write) {
            (Some(confinement), true) => confinement.for_writing(&path),
            (Some(confinement), false) => confinement.for_reading(&path),
            (None, true) => follow_links(&path),
            (None, false) => Ok(path),
        }
    }

    /// What `name` stands for now.
    fn content(&self, name: &Path) -> FileContent {
        match self.routes.get(name) {
            Some(route) => self.written(name).unwrap_or_else(|| route.source.clone()),
            None => FileContent::Disk(name.to_owned()),
        }
    }

    fn readable(&self, name: &Path) -> Result<PathBuf> {
        match self.content(name) {
            FileContent::Disk(path) => self.permitted(&path, false),
            FileContent::Absent => bail!("No such file or directory"),
            FileContent::Memory(_) => bail!("it is a netCDF file, not text"),
        }
    }
}

/// Reading.
impl Files {
    pub fn open(&self, path: &Path) -> Result<Dataset> {
        self.open_some(path, None)
    }

    /// Prepares to read from this many files in turn.
    pub fn expect_inputs(&self, count: usize) {
        reserve_descriptors(count);
    }

    /// Opens a later file of a series. Its header may hold no more than the variables at the paths
    /// of `wanted` in `first` (those that it has), and those that may place them.
    pub fn open_like(&self, path: &Path, first: &Dataset, wanted: &[VarId]) -> Result<Dataset> {
        self.open_some(
            path,
            Some(&wanted.iter().map(|&var| first.header.variable_path(var)).collect()),
        )
    }

    pub fn exists(&self, path: &Path) -> bool {
        matches!(self.content(path), FileContent::Memory(_))
            || self.readable(path).is_ok_and(|real| real.exists())
    }

    /// Whether two names lead to one file.
    pub fn are_one(&self, first: &Path, second: &Path) -> bool {
        use std::os::unix::fs::MetadataExt;
        let identity = |path| self.metadata(path).map(|it| (it.dev(), it.ino()));
        let spelt = |path: &Path| self.directory.join(".").join(path);
        spelt(first) == spelt(second)
            || identity(first).is_some_and(|own| Some(own) == identity(second))
    }

    /// The size and times of an input on disk; `None` for one in memory.
    pub fn metadata(&self, path: &Path) -> Option<std::fs::Metadata> {
        self.readable(path).ok()?.metadata().ok()
    }

    /// The names in a directory, in order.
    pub fn list(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        let list = || {
            let entries = self.permitted(directory, false)?.read_dir()?;
            entries.map(|entry| Ok(entry?.file_name().into())).collect::<Result<Vec<PathBuf>>>()
        };
        let mut names = list().with_context(|| format!("cannot list {}", directory.display()))?;
        names.sort();
        Ok(names)
    }

    /// A script or a list, without any byte-order mark.
    pub fn read_text(&self, path: &Path) -> Result<String> {
        let text = String::from_utf8(self.read_bytes(path)?).with_context(|| {
            format!("cannot read {}: it is not UTF-8 text; save it as UTF-8", path.display())
        })?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }

    /// A file of text, not yet decoded.
    pub fn read_bytes(&self, path: &Path) -> Result<Vec<u8>> {
        let read = || {
            let real = self.readable(path)?;
            let mut bytes = Vec::new();
            let file =
                std::fs::File::open(&real).map_err(|error| Self::suggest(&real, error.into()))?;
            file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
            ensure!(
                bytes.len() as u64 <= MAX_TEXT_BYTES,
                "it is longer than the limit of {} MiB for text",
                MAX_TEXT_BYTES >> 20
            );
            Ok(bytes)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn open_some(&self, path: &Path, wanted: Option<&HashSet<String>>) -> Result<Dataset> {
        check_cancelled()?;
        if let FileContent::Memory(mut dataset) = self.content(path) {
            dataset.path = path.to_owned();
            return Ok(dataset.packed(self.hdf_packing));
        }
        let open = || {
            let real = self.readable(path)?;
            let (dataset, identity) = match self.open_whole(path, &real) {
                Ok(source) => self.read_header(source, wanted)?,
                Err(error) => {
                    let other = self.open_at(&path.into(), Location::Other(&real), wanted)?;
                    (other.ok_or_else(|| Self::suggest(&real, error))?, None)
                }
            };
            let header = &dataset.header;
            let variables = header.variables.len();
            let chunks =
                (0..variables).map(|var| chunk_count(header, var)).fold(0, usize::saturating_add);
            let mut state = locked(&self.state);
            state.inputs.extend(identity);
            state.opened.push(Opened {
                path: real,
                hdf5: header.format.is_hdf5(),
                light: !dataset.by_library,
                header_bytes: dataset.header_bytes,
                variables,
                chunks,
            });
            anyhow::Ok(dataset.packed(self.hdf_packing))
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    fn open_at(
        &self,
        name: &Arc<Path>,
        location: Location,
        wanted: Option<&HashSet<String>>,
    ) -> Result<Option<Dataset>> {
        let (is_confined, zarr_zero) = (self.confinement.is_some(), self.zarr_zero);
        formats::open(Opening { name, location, wanted, is_confined, zarr_zero })
    }

    /// Tries again if that fails while another command commits an edit.
    fn read_header(
        &self,
        mut source: Arc<LocalFile>,
        wanted: Option<&HashSet<String>>,
    ) -> Result<(Dataset, Option<FileId>)> {
        const MAX_ATTEMPTS: usize = 5;
        let read = |source: &Arc<LocalFile>| {
            let dataset = self.open_at(&source.name, Location::File(source), wanted)?;
            dataset.map_or_else(|| formats::refuse(&**source), Ok)
        };
        let mut dataset = read(&source);
        for _ in 1..MAX_ATTEMPTS {
            if dataset.is_ok() || !source.has_changed() {
                break;
            }
            source = self.open_whole(&source.name, source.path())?;
            dataset = read(&source);
        }
        Ok((dataset?, Some(source.identity())))
    }

    /// Adds the nearest names in the same directory to the error for a file that does not exist.
    fn suggest(real: &Path, error: anyhow::Error) -> anyhow::Error {
        let missing = error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound);
        let Some(name) = real.file_name().filter(|_| missing) else { return error };
        let entries = directory_of(real).read_dir().into_iter().flatten().flatten().take(20_000);
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        anyhow::anyhow!(
            "No such file or directory{}",
            did_you_mean(&name.to_string_lossy(), names.filter(|known| name != known.as_str()))
        )
    }
}

/// Writing.
impl Files {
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
            let header = settle(header)?;
            if !self.is_in_imagined_directory(&target.path) {
                self.place(&target.path, target.mode)?;
            }
            let format = output_format(&header);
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
    pub(super) fn is_staged(&self, name: &Path) -> bool {
        self.routes.get(name).is_some_and(|route| route.staging.is_some())
    }

    /// Starts an output. Jobs will write every element of `written`; others hold their fill value.
    pub fn create(&self, target: &Target, header: &Header, written: &[VarId]) -> Result<Writer> {
        let mut is_written = vec![false; header.variables.len()];
        written.iter().for_each(|&var| is_written[var] = true);
        let route = self.routes.get(&target.path).filter(|route| route.staging.is_some());
        let writer = settle(header).and_then(|header| match route {
            Some(route) if route.memory > 0 && data_bytes(&header) <= route.memory => {
                self.create_in_memory(target, header, &is_written)
            }
            _ => self.create_on_disk(target, &header, &is_written),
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
            _ => self.permitted(name, true)?,
        };
        let directory = check_target(&target)?;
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

    fn create_on_disk(&self, target: &Target, header: &Header, written: &[bool]) -> Result<Writer> {
        let name = &target.path;
        let (mut place, format) = (self.place(name, target.mode)?, output_format(header));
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
        // Share only fields that are in memory: an old file may be deleted before the result is read.
        let share = matches!(self.content(&target.path), FileContent::Memory(_));
        memory::create(header, written, old.as_ref(), share, Box::new(receiver))
    }
}
