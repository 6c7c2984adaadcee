//! Opens an input of any format as a header and a field for each variable.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::hdf5::Image;
use super::library::Input;
use super::source::{Source, read_at};
use super::{classic, netcdf4};
use crate::cf::View;
use crate::dataset::{Attributes, FieldRef, Header, VarId};

/// An open input. Cheap to clone.
#[derive(Clone)]
pub struct Dataset {
    /// As the user wrote it.
    pub path: PathBuf,
    pub header: Arc<Header>,
    /// A variable that cannot be read is no obstacle to the others.
    fields: Arc<[Result<FieldRef, String>]>,
    pub(super) library: Option<Arc<Input>>,
    /// Whether libnetcdf had to read the header.
    pub(super) by_library: bool,
    /// What was read to open it.
    pub(super) header_bytes: usize,
}

impl Dataset {
    pub fn in_memory(path: &Path, header: Header, fields: Vec<FieldRef>) -> Self {
        Self {
            path: path.to_owned(),
            header: Arc::new(header),
            fields: fields.into_iter().map(Ok).collect(),
            library: None,
            by_library: false,
            header_bytes: 0,
        }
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
        self.library.as_ref().map_or_else(|| Ok(Attributes::default()), Input::provenance)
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

fn is_classic(source: &Source) -> Result<bool> {
    Ok(classic::format_of(&first_bytes(source)?).is_some())
}

fn first_bytes(source: &Source) -> Result<Vec<u8>> {
    let mut bytes = vec![0; source.len().min(16) as usize];
    read_at(&*source.file()?, 0, &mut bytes)?;
    Ok(bytes)
}

pub fn open(
    source: &Arc<Source>,
    wanted: Option<&HashSet<String>>,
    confined: bool,
) -> Result<Dataset> {
    if is_classic(source)? {
        let (header, layout) = classic::parse(source)?;
        let field = |header: &Header, var| Ok(classic::field(source, header, &layout, var));
        return Ok(Dataset {
            header_bytes: layout.header_bytes,
            ..Dataset::assemble(&source.name, header, wanted, field)
        });
    }
    if let Some(image) = Image::find(source)? {
        return netcdf4::open(source, &image, wanted, confined);
    }
    let start = first_bytes(source)?;
    let known: [(&[u8], &str); 8] = [
        (b"\x1f\x8b", "it is compressed with gzip; expand it with gunzip"),
        (b"PK\x03\x04", "it is a zip archive; expand it with unzip"),
        (b"GRIB", "it is GRIB; convert it with `cdo -f nc copy`"),
        (b"\x0e\x03\x13\x01", "it is HDF4; convert it with h4tonccf"),
        (b"netcdf ", "it is CDL text; compile it with ncgen"),
        (b"<", "it looks like a web page, perhaps from a failed download"),
        (b"version https:", "it is a Git LFS pointer; fetch it with `git lfs pull`"),
        (b"\0\0\0\0\0\0\0\0", "it begins with zeros, as an unfinished file does"),
    ];
    match known.iter().find(|(magic, _)| start.starts_with(magic)) {
        Some((_, hint)) => bail!("it is not a netCDF file: {hint}"),
        None if start.is_empty() => bail!("it is not a netCDF file: it is empty"),
        None => bail!("it is not a netCDF file"),
    }
}
