//! Inputs that the libraries read, of which only a few are open at a time.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use anyhow::{Context, Result, anyhow, ensure};

use super::exclusive;
use super::h5::Handle;
use super::nc::{Ids, NcFile};
use super::stand_in::StandIn;
use crate::dataset::{
    Attributes, Cut, DataType, Effort, Field, Header, Region, Values, VarId, Work,
};
use crate::io::fill::{fill_value, held};
use crate::io::hdf5::Index;
use crate::io::source::InputFile;
use crate::io::stored::{ChunkRecord, Lister};
use crate::resources::locked;

const MAX_OPEN: usize = 4;

/// A file, which the libraries open when something is asked of it.
pub struct LibraryInput {
    source: InputFile,
    stand_in: OnceLock<StandIn>,
}

struct OpenInput {
    /// Declared first so as to close first.
    hdf5: Handle,
    file: NcFile,
    header: Header,
    ids: Ids,
}

/// Least recently used first. Only touched inside the libraries' lock.
static OPEN: Mutex<VecDeque<(Weak<LibraryInput>, Arc<OpenInput>)>> = Mutex::new(VecDeque::new());

impl LibraryInput {
    pub fn new(source: &InputFile) -> Self {
        Self { source: source.clone(), stand_in: OnceLock::new() }
    }

    /// The name by which the libraries open it.
    pub fn path(&self) -> Result<&Path> {
        if let Some(local) = &self.source.local {
            return local.ensure_unmoved().map(|()| local.path());
        }
        if let Some(stand_in) = self.stand_in.get() {
            return Ok(stand_in.path());
        }
        let new = StandIn::new(&self.source)?;
        Ok(self.stand_in.get_or_init(|| new).path())
    }

    fn with<T>(self: &Arc<Self>, work: impl FnOnce(&OpenInput) -> Result<T>) -> Result<T> {
        exclusive(|| {
            let mut open = locked(&OPEN);
            let found = open
                .iter()
                .position(|(input, _)| input.as_ptr() == Arc::as_ptr(self))
                .and_then(|at| open.remove(at));
            let entry = match found {
                Some(entry) => entry,
                None => {
                    let surplus = (open.len() + 1).saturating_sub(MAX_OPEN);
                    open.drain(..surplus);
                    (Arc::downgrade(self), Arc::new(self.open()?))
                }
            };
            let current = entry.1.clone();
            open.push_back(entry);
            drop(open);
            work(&current)
        })
    }

    fn open(&self) -> Result<OpenInput> {
        let path = self.path()?;
        let (file, hdf5) = (NcFile::open(path, false)?, Handle::file(path, false)?);
        let (header, ids) = file.header()?;
        Ok(OpenInput { hdf5, file, header, ids })
    }

    pub fn header(self: &Arc<Self>) -> Result<Header> {
        self.with(|open| Ok(open.header.clone()))
    }

    pub fn provenance(self: &Arc<Self>) -> Result<Attributes> {
        self.with(|open| Ok(open.file.provenance()))
    }

    /// Runs `work` on the file as HDF5 sees it.
    pub fn with_hdf5<T>(self: &Arc<Self>, work: impl FnOnce(&Handle) -> Result<T>) -> Result<T> {
        self.with(|open| work(&open.hdf5))
    }
}

impl Drop for LibraryInput {
    fn drop(&mut self) {
        // Close it, or HDF5 would serve stale cached metadata when the file is next opened.
        let is_dead = |(input, _): &(Weak<Self>, _)| input.strong_count() == 0;
        if locked(&OPEN).iter().any(is_dead) {
            exclusive(|| locked(&OPEN).retain(|entry| !is_dead(entry)));
        }
    }
}

/// Has HDF5 list the chunks of the variable at `dataset`.
pub fn lister(input: Arc<LibraryInput>, dataset: String) -> Lister {
    Lister::Library(Arc::new(move |rank, visit| for_each_chunk(&input, &dataset, rank, visit)))
}

fn for_each_chunk(
    input: &Arc<LibraryInput>,
    dataset: &str,
    rank: usize,
    visit: &mut dyn FnMut(ChunkRecord) -> Result<()>,
) -> Result<()> {
    input.with_hdf5(|file| {
        let dataset = file.member(dataset)?;
        ensure!(
            dataset.extent()?.len() == rank,
            "the variable changed its shape while it was open"
        );
        dataset.for_each_chunk(visit)
    })
}

/// A variable that libnetcdf reads, one thread at a time.
pub struct LibraryField {
    input: Arc<LibraryInput>,
    var: VarId,
    label: String,
    ty: DataType,
    shape: Vec<usize>,
    chunks: Option<Vec<usize>>,
    /// What the file holds, which may be less than `shape` along unlimited dimensions.
    extent: Vec<usize>,
    fill: Values,
    /// The library would take a damaged index of chunks for gaps, so it is checked, once.
    lister: Lister,
    damage: OnceLock<Option<String>>,
}

impl LibraryField {
    pub fn new(
        input: &Arc<LibraryInput>,
        header: &Header,
        var: VarId,
        extent: Vec<usize>,
        lister: Lister,
    ) -> Self {
        let variable = &header.variables[var];
        Self {
            input: input.clone(),
            var,
            label: header.label(var),
            ty: variable.ty,
            shape: header.shape(var),
            chunks: variable.storage.chunks.clone(),
            extent,
            fill: fill_value(variable),
            lister,
            damage: OnceLock::new(),
        }
    }

    fn check_index(&self) -> Result<()> {
        let Some(sides) = &self.chunks else { return Ok(()) };
        let damage =
            || Index::read_any(&self.lister, &self.input.source, sides, &self.extent).err();
        let damage = self.damage.get_or_init(|| damage().map(|error| format!("{error:#}")));
        damage.as_ref().map_or(Ok(()), |cause| Err(anyhow!("{cause}")))
    }

    fn read_held(&self, region: &Region) -> Result<Values> {
        self.input.with(|open| {
            let same = open.header.variables.get(self.var).is_some_and(|variable| {
                variable.ty == self.ty && open.header.label(self.var) == self.label
            });
            ensure!(same, "the file changed while it was being read");
            open.ids.variables[self.var].read(&open.ids, region)
        })
    }

    /// libnetcdf puts the fill for what lies beyond the extent last, wherever it belongs.
    fn read_filled(&self, region: &Region) -> Result<Values> {
        self.check_index()?;
        let held = held(region, &self.extent);
        if held.elements() == region.elements() {
            return self.read_held(region);
        }
        let mut values = self.fill.repeated(region.elements());
        if held.elements() > 0 {
            values.paste(&region.shape(), &Region::whole(&held.shape()), self.read_held(&held)?);
        }
        Ok(values)
    }
}

impl Field for LibraryField {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.read_filled(region).with_context(|| {
            format!("cannot read variable {} of {}", self.label, self.input.source.name.display())
        })
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::LibraryElements, region.elements());
        work.add(Effort::ReadBytes, region.elements() * self.ty.size().unwrap_or(16));
    }

    fn grain(&self) -> Vec<Cut> {
        match &self.chunks {
            Some(chunks) => chunks.iter().map(|&side| Cut::every(side.max(1))).collect(),
            None => vec![Cut::ANYWHERE; self.shape.len()],
        }
    }
}
