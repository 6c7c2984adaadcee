//! Inputs.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{Files, Opened};
use crate::dataset::did_you_mean;
use crate::io::bytes::Bytes;
use crate::io::chunk::chunk_count;
use crate::io::format::Opening;
use crate::io::objects::{DirectoryObjects, Objects};
use crate::io::remote::{RemoteBytes, concurrently, is_url, without_secrets};
use crate::io::route::FileContent;
use crate::io::source::{FileId, InputFile, LocalFile, reserve_descriptors};
use crate::io::staged::directory_of;
use crate::io::{Dataset, formats, zarr};
use crate::resources::{check_cancelled, locked, parallel_map};

const MAX_TEXT_BYTES: u64 = 64 << 20;
/// A later file of a series that is this small is read once, whole, and needs no descriptor.
const MAX_KEPT_BYTES: u64 = 4 << 10;
const ABSENT: &str = "the server has no such file, Zarr store or OPeNDAP dataset (404 Not Found)";

impl Files {
    pub fn open(&self, path: &Path) -> Result<Dataset> {
        self.open_some(path, None)
    }

    /// Prepares to read from this many files in turn.
    pub fn expect_inputs(&self, count: usize) {
        reserve_descriptors(count);
    }

    /// `open` of the index of each of `paths`, many at a time.
    pub fn open_each<T: Send>(
        &self,
        paths: &[PathBuf],
        open: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        self.expect_inputs(paths.len());
        match paths.iter().any(|path| is_url(path)) {
            true => concurrently(0..paths.len(), open),
            false => parallel_map(0..paths.len(), open),
        }
    }

    /// Opens a later file of a series. Its header may hold no more than the variables at the
    /// `wanted` paths (those that it has), and those that may place them.
    pub fn open_like(&self, path: &Path, wanted: &HashSet<String>) -> Result<Dataset> {
        self.open_some(path, Some(wanted))
    }

    pub fn exists(&self, path: &Path) -> bool {
        if is_url(path) {
            // Any other failure is for the reader to report.
            return !matches!(self.open_url(path, None), Ok(None));
        }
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
            if is_url(path) {
                let whole = self.object(self.address(path)?).whole(MAX_TEXT_BYTES as usize)?;
                return whole.context("the server has no such file (404 Not Found)")?.read_all();
            }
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
        read().with_context(|| cannot_read(path))
    }

    /// A file that references lead into.
    pub(in crate::io) fn bytes(&self, path: &Path) -> Result<Arc<dyn Bytes>> {
        if is_url(path) {
            return Ok(Arc::new(RemoteBytes(self.object(self.address(path)?))));
        }
        let file = LocalFile::open(path, &self.readable(path)?)?;
        locked(&self.state).inputs.insert(file.identity());
        Ok(file)
    }

    fn open_some(&self, path: &Path, wanted: Option<&HashSet<String>>) -> Result<Dataset> {
        check_cancelled()?;
        if let FileContent::Memory(mut dataset) = self.content(path) {
            dataset.path = path.to_owned();
            return Ok(dataset.packed(self.hdf_packing));
        }
        let open = || {
            let (dataset, real, identity) = match is_url(path) {
                true => (self.open_url(path, wanted)?.context(ABSENT)?, path.to_owned(), None),
                false => {
                    let real = self.readable(in_file_url(path).unwrap_or(path))?;
                    let (dataset, identity) = self.open_local(path, &real, wanted)?;
                    (dataset, real, Some(identity))
                }
            };
            let header = &dataset.header;
            let variables = header.variables.len();
            let chunks =
                (0..variables).map(|var| chunk_count(header, var)).fold(0, usize::saturating_add);
            let mut state = locked(&self.state);
            state.inputs.extend(identity);
            state.stores.extend(identity.filter(|_| dataset.is_zarr && real.is_file()));
            state.opened.push(Opened {
                path: real,
                hdf5: header.format.is_hdf5() && !dataset.is_zarr,
                light: !dataset.by_library,
                header_bytes: dataset.header_bytes,
                variables,
                chunks,
            });
            anyhow::Ok(dataset.packed(self.hdf_packing))
        };
        open().with_context(|| cannot_read(path))
    }

    fn open_local(
        &self,
        name: &Path,
        real: &Path,
        wanted: Option<&HashSet<String>>,
    ) -> Result<(Dataset, FileId)> {
        let error = match self.open_whole(name, real) {
            Ok(source) => return self.read_header(source, wanted),
            Err(error) => error,
        };
        let Some(directory) = real.metadata().ok().filter(std::fs::Metadata::is_dir) else {
            return Err(Self::suggest(real, error));
        };
        let objects: Arc<dyn Objects> =
            Arc::new(DirectoryObjects::new(real, self.confinement.clone())?);
        let dataset = zarr::open(name, &objects, wanted, self.zarr_zero)?;
        Ok((
            dataset.context("it is a directory, not a netCDF file or a Zarr store")?,
            FileId::of(&directory),
        ))
    }

    pub(super) fn open_file(
        &self,
        file: &InputFile,
        wanted: Option<&HashSet<String>>,
    ) -> Result<Dataset> {
        formats::open(Opening { file, wanted, files: Some(self) })
    }

    /// Tries again if that fails while another command commits an edit.
    fn read_header(
        &self,
        mut source: Arc<LocalFile>,
        wanted: Option<&HashSet<String>>,
    ) -> Result<(Dataset, FileId)> {
        const MAX_ATTEMPTS: usize = 5;
        let read = |source: &Arc<LocalFile>| {
            let mut file = InputFile::from(source);
            if wanted.is_some() && file.len <= MAX_KEPT_BYTES {
                file.bytes = Arc::new(source.read_all()?);
            }
            self.open_file(&file, wanted)
        };
        let mut dataset = read(&source);
        for _ in 1..MAX_ATTEMPTS {
            if dataset.is_ok() || !source.has_changed() {
                break;
            }
            source = self.open_whole(&source.name, source.path())?;
            dataset = read(&source);
        }
        Ok((dataset?, source.identity()))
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

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", without_secrets(&path.to_string_lossy()))
}

/// The path in a name of libnetcdf's, such as `file:///directory#mode=nczarr,file`.
fn in_file_url(name: &Path) -> Option<&Path> {
    let rest = name.as_os_str().as_bytes().strip_prefix(b"file://")?;
    rest.split(|&byte| byte == b'#').next().map(|path| Path::new(OsStr::from_bytes(path)))
}
