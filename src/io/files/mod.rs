//! The one place that turns a path into an input or an output.

mod copies;
mod reading;
mod urls;
mod writing;

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
pub use copies::LocalCopies;

use super::confine::Confinement;
use super::remote::is_url;
use super::route::{FileContent, Route};
use super::source::{FileId, reserve_descriptors};
use super::staged::follow_links;
use super::{ZarrVersion, ZarrZero};
use crate::resources::locked;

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
    pub copies: LocalCopies,
}

#[derive(Default)]
struct FilesState {
    inputs: HashSet<FileId>,
    /// Those that are Zarr stores within one file.
    stores: HashSet<FileId>,
    zarr_version: ZarrVersion,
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
            copies: LocalCopies::default(),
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

    pub fn is_confined(&self) -> bool {
        self.confinement.is_some()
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
        ensure!(
            !(is_url(path) || write && bytes.starts_with(b"file://")),
            "{}",
            if write {
                "ncops writes only local files and stores; name one, and upload it"
            } else {
                "a URL can only be an input file or store"
            }
        );
        ensure!(!bytes.is_empty(), "the name is empty");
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
