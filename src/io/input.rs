//! An open input of any format: a header and a field for each variable.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::library::LibraryInput;
use super::route::Loan;
use crate::cf::View;
use crate::dataset::{Attributes, FieldRef, Header, VarId};

/// An open input. Cheap to clone.
#[derive(Clone)]
pub struct Dataset {
    /// As the user wrote it.
    pub path: PathBuf,
    pub header: Arc<Header>,
    /// Whether its chunks and filters are those of a Zarr store.
    pub is_zarr: bool,
    pub loan: Option<Arc<Loan>>,
    /// A variable that cannot be read is no obstacle to the others.
    fields: Arc<[Result<FieldRef, String>]>,
    pub(super) library: Option<Arc<LibraryInput>>,
    /// Whether libnetcdf had to read the header.
    pub(super) by_library: bool,
    /// What was read to open it.
    pub(super) header_bytes: usize,
}

impl Dataset {
    pub fn in_memory(path: &Path, header: Header, fields: Vec<FieldRef>) -> Self {
        Self::of_fields(path, Arc::new(header), fields.into_iter())
    }

    pub(super) fn of_fields(
        path: &Path,
        header: Arc<Header>,
        fields: impl Iterator<Item = FieldRef>,
    ) -> Self {
        Self {
            path: path.to_owned(),
            header,
            fields: fields.map(Ok).collect(),
            is_zarr: false,
            loan: None,
            library: None,
            by_library: false,
            header_bytes: 0,
        }
    }

    /// Whether the two are clones.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.header, &other.header)
    }

    /// The variable's stored values. The field does not keep the header alive.
    pub fn field(&self, var: VarId) -> Result<FieldRef> {
        let failure = |cause| {
            anyhow!(
                "cannot read variable {} of {}: {cause}",
                self.header.label(var),
                self.path.display()
            )
        };
        self.fields[var].as_ref().cloned().map_err(failure)
    }

    /// The same file under a changed header, which keeps the ids. `changed` gives the field of each
    /// variable that is new, or whose values differ.
    pub fn revised(
        &self,
        header: Header,
        mut changed: impl FnMut(VarId) -> Option<Result<FieldRef>>,
    ) -> Self {
        let field = |var| match changed(var) {
            Some(field) => field.map_err(|cause| cause.root_cause().to_string()),
            None => self.fields[var].clone(),
        };
        Self {
            fields: (0..header.variables.len()).map(field).collect(),
            header: Arc::new(header),
            ..self.clone()
        }
    }

    /// The same with every packing taken to be by the HDF convention, or by netCDF's.
    pub(super) fn packed(mut self, hdf: bool) -> Self {
        if self.header.variables.iter().any(|variable| variable.storage.hdf_packing != hdf) {
            let variables = &mut Arc::make_mut(&mut self.header).variables;
            variables.iter_mut().for_each(|variable| variable.storage.hdf_packing = hdf);
        }
        self
    }

    /// What the values take, or would take, in memory.
    pub fn memory_bytes(&self) -> usize {
        data_bytes(&self.header)
    }

    /// What a netCDF-4 file records of its origin, as the attributes that libnetcdf hides.
    pub fn provenance(&self) -> Result<Attributes> {
        self.library.as_ref().map_or_else(|| Ok(Attributes::default()), LibraryInput::provenance)
    }

    /// Builds the fields of all variables or, dropping the rest, of those at the `wanted` paths and
    /// those that may place them.
    pub(super) fn assemble(
        path: &Path,
        mut header: Header,
        wanted: Option<&HashSet<String>>,
        mut field: impl FnMut(&Header, VarId) -> Result<FieldRef>,
    ) -> Self {
        let keeps: Vec<bool> = (0..header.variables.len())
            .map(|var| {
                wanted.is_none_or(|wanted| {
                    View::may_locate(&header, var) || wanted.contains(&header.variable_path(var))
                })
            })
            .collect();
        let kept = (0..keeps.len()).filter(|&var| keeps[var]);
        let fields =
            kept.map(|var| field(&header, var).map_err(|error| format!("{error:#}"))).collect();
        if wanted.is_some() {
            let mut keeps = keeps.into_iter();
            header.variables.retain(|_| keeps.next() == Some(true));
        }
        Self {
            path: path.to_owned(),
            header: Arc::new(header),
            fields,
            is_zarr: false,
            loan: None,
            library: None,
            by_library: false,
            header_bytes: 0,
        }
    }
}

pub fn data_bytes(header: &Header) -> usize {
    let bytes = |var: VarId| {
        header
            .shape(var)
            .into_iter()
            .fold(header.variables[var].ty.nominal_size(), usize::saturating_mul)
    };
    (0..header.variables.len()).map(bytes).fold(0, usize::saturating_add)
}
