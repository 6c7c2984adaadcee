//! Uncompressed Zarr 2 and NCZarr stores. libnetcdf reads their headers and their text.

mod array;

use std::collections::HashSet;
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use self::array::ArrayMetadata;
use super::Dataset;
use super::format::{Format, Location, Opening, ZarrZero};
use super::library::{LibraryField, LibraryInput};
use super::netcdf4::check_sizes;
use crate::cf::{Marker, View};
use crate::dataset::{Header, Number, Values, VarId, Variable};
use crate::io::stored::Lister;

pub struct Zarr;

impl Format for Zarr {
    fn open(&self, input: Opening) -> Result<Option<Dataset>> {
        // A store is many files, any of which could lead out of a confinement.
        let (Location::Other(real), false) = (input.location, input.is_confined) else {
            return Ok(None);
        };
        let open = |store: PathBuf| open(input.name, &store, input.wanted, input.zarr_zero);
        find(input.name, real).map(open).transpose()
    }
}

/// The store that `name` means, if any: the directory `real`, or one named in libnetcdf's way,
/// as `file:///directory#mode=nczarr,file`.
fn find(name: &Path, real: &Path) -> Option<PathBuf> {
    let in_url = name
        .as_os_str()
        .as_bytes()
        .strip_prefix(b"file://")
        .and_then(|rest| rest.split(|&byte| byte == b'#').next());
    let directory = in_url.map_or(real, |bytes| Path::new(OsStr::from_bytes(bytes)));
    directory.canonicalize().ok().filter(|directory| directory.join(".zgroup").is_file())
}

fn open(
    name: &Path,
    store: &Path,
    wanted: Option<&HashSet<String>>,
    zero: Option<ZarrZero>,
) -> Result<Dataset> {
    let url =
        CString::new([b"file://", store.as_os_str().as_bytes(), b"#mode=nczarr,file"].concat())?;
    let input = Arc::new(LibraryInput::Store { name: name.to_owned(), url });
    let mut header = input.header()?;
    check_sizes(&header)?;
    let directory = |header: &Header, var| store.join(&header.variable_path(var)[1..]);
    let locates = View::new(Arc::new(header.clone())).locators();
    let mut describe = |var: VarId| {
        let description = ArrayMetadata::read(&directory(&header, var))?;
        let variable = &mut header.variables[var];
        let mut is_unclear = false;
        if description.has_numbers_of(variable.ty)
            && let Some(fill) = description.fill(variable.ty)?
        {
            // A coordinate has no gaps.
            is_unclear =
                !declare(variable, fill, if locates[var] { Some(ZarrZero::Data) } else { zero });
        }
        anyhow::Ok((description, is_unclear))
    };
    let described = (0..locates.len()).map(&mut describe).collect::<Result<Vec<_>>>()?;
    let mut dataset = Dataset::assemble(name, header, wanted, |header, var| {
        let ((description, is_unclear), ty) = (&described[var], header.variables[var].ty);
        let (directory, shape) = (directory(header, var), header.shape(var));
        description.ensure_plain()?;
        if description.has_numbers_of(ty) {
            let failure =
                format!("cannot read variable {} of {}", header.label(var), name.display());
            return array::field(directory, description, (ty, shape), failure, *is_unclear);
        }
        check_chunks(&directory, header, var)?;
        Ok(Arc::new(LibraryField::new(&input, header, var, shape, Lister::Nobody)))
    });
    dataset.by_library = true;
    Ok(dataset)
}

/// Has an attribute say that `fill` marks gaps. Returns whether it is known that it does or does not.
fn declare(variable: &mut Variable, fill: Number, zero: Option<ZarrZero>) -> bool {
    let Variable { ty, attributes, .. } = variable;
    let is_fill = |number: &Number| {
        Values::from_numbers(*ty, &[*number]) == Values::from_numbers(*ty, &[fill])
    };
    let mut declared = Marker::ALL.into_iter().flat_map(|marker| marker.numbers(attributes));
    // The default fill counts as missing for every type but bytes.
    let default =
        ty.default_fill().filter(|_| ty.size() > Some(1) && Marker::Fill.get(attributes).is_none());
    if declared.any(|number| is_fill(&number)) || default.as_ref().is_some_and(is_fill) {
        return true;
    }
    if fill.to_f64() == 0.0 && zero != Some(ZarrZero::Missing) {
        return zero.is_some();
    }
    let marker =
        if Marker::Fill.get(attributes).is_none() { Marker::Fill } else { Marker::MissingValue };
    let numbers = [marker.numbers(attributes), vec![fill]].concat();
    Values::from_numbers(*ty, &numbers).map(|values| marker.set(attributes, values)).is_some()
}

/// libnetcdf takes a chunk for whole, whatever its length.
fn check_chunks(directory: &Path, header: &Header, var: VarId) -> Result<()> {
    let variable = &header.variables[var];
    let Some((width, chunks)) = variable.ty.size().zip(variable.storage.chunks.as_ref()) else {
        return Ok(());
    };
    let mut pending = vec![directory.to_owned()];
    while let Some(directory) = pending.pop() {
        for entry in directory.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            } else if entry.file_name().as_bytes().first().is_some_and(u8::is_ascii_digit) {
                let whole = entry.path().metadata()?.len() as usize
                    == width * chunks.iter().product::<usize>();
                ensure!(whole, "its chunk {} is truncated or damaged", entry.path().display());
            }
        }
    }
    Ok(())
}
