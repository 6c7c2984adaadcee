//! Checks an output's header against its format, and decides what the header leaves open.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::chunk::filter;
use super::classic::ClassicLayout;
use super::fill::{FILL_ATTRIBUTE, box_within, declared_fill};
use super::limits::{MAX_AXES, MAX_HDF5_AXES, MAX_NAME_BYTES};
use crate::dataset::{Attributes, ByteOrder, DataType, FileFormat, Filter, Header, Storage, VarId};

const MAX_CHUNK_BYTES: usize = u32::MAX as usize;

/// Attributes that netCDF-4 keeps for itself. Classic files sometimes carry stale copies.
const BOOKKEEPING: [&str; 13] = [
    "_NCProperties",
    "_IsNetcdf4",
    "_SuperblockVersion",
    "_Netcdf4Dimid",
    "_Netcdf4Coordinates",
    "_nc3_strict",
    "_Format",
    "_Codecs",
    "_ARRAY_DIMENSIONS",
    "_nczarr_attr",
    "_nczarr_group",
    "_nczarr_array",
    "_nczarr_superblock",
];
/// Attributes with which HDF5 ties variables to dimensions.
const RESERVED: [&str; 4] = ["CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST"];

/// Whether libnetcdf hides an HDF5 attribute of this name.
pub fn is_hidden(name: &str) -> bool {
    BOOKKEEPING.contains(&name) || RESERVED.contains(&name)
}

/// The header as it will be read back, or the reason why its format cannot hold it.
pub fn settle(header: &Header) -> Result<Header> {
    let mut header = header.clone();
    check_names(&header)?;
    check_model(&header)?;
    if !header.format.is_hdf5() {
        header.variables.iter_mut().for_each(|variable| variable.storage = Storage::default());
        ClassicLayout::new(&header, header.padding)?;
        return Ok(header);
    }
    // netCDF takes a length of zero to mean unlimited.
    header.dimensions.iter_mut().for_each(|dim| dim.unlimited |= dim.len == 0);
    for group in &mut header.groups {
        drop_bookkeeping(&mut group.attributes)?;
    }
    for var in 0..header.variables.len() {
        settle_variable(&mut header, var)
            .with_context(|| format!("variable {}", header.label(var)))?;
    }
    Ok(header)
}

/// Chunks for a variable that needs some: one record each, cut to at most 4 MiB along the first
/// axes. Tiny records share chunks of 4 KiB.
pub fn default_chunks(header: &Header, var: VarId) -> Vec<usize> {
    let variable = &header.variables[var];
    let width = variable.ty.size().unwrap_or(16);
    let dimensions = || variable.dims.iter().map(|&dim| &header.dimensions[dim]);
    let record: Vec<usize> =
        dimensions().map(|dim| if dim.unlimited { 1 } else { dim.len }).collect();
    let mut chunks = box_within(&record, (4 << 20) / width);
    if let Some(axis) = variable.dims.iter().rposition(|&dim| header.dimensions[dim].unlimited) {
        chunks[axis] = (4096 / (width * chunks.iter().product::<usize>())).max(1);
    }
    chunks
}

fn settle_variable(header: &mut Header, var: VarId) -> Result<()> {
    let variable = &header.variables[var];
    ensure!(
        variable.dims.len() <= MAX_HDF5_AXES,
        "netCDF-4 allows at most {MAX_HDF5_AXES} dimensions"
    );
    let mut storage = variable.storage.clone();
    storage.order =
        storage.order.filter(|&order| order != ByteOrder::NATIVE && variable.ty.size() > Some(1));
    storage.filters = filter::netcdf_filters(&storage.filters);
    // Filters would see only the pointers of variable-length values, and netCDF refuses them.
    storage.filters.retain(|filter| {
        !variable.dims.is_empty() && variable.ty.size().is_some() && *filter != Filter::Deflate(0)
    });
    // libnetcdf puts these two first, whatever it is told.
    storage
        .filters
        .sort_by_key(|filter| (*filter != Filter::Fletcher32, *filter != Filter::Shuffle));
    storage.filters.dedup_by_key(|filter| {
        (
            std::mem::discriminant(filter),
            matches!(filter, Filter::Other { .. }).then(|| filter.clone()),
        )
    });
    // What HDF5 alone can run may be lossy, so it is not applied a second time.
    if filter::ensure_available(&storage.filters).is_ok() {
        storage.filters.retain(|filter| !matches!(filter, Filter::Other { .. }));
    }
    for filter in &storage.filters {
        match *filter {
            Filter::Deflate(level) => {
                ensure!(level <= 9, "the deflate level {level} is not between 0 and 9")
            }
            Filter::Zstd(level) => ensure!(
                zstd::compression_level_range().contains(&level),
                "{level} is not a Zstandard level"
            ),
            _ => {}
        }
    }

    let grows = variable.dims.iter().any(|&dim| header.dimensions[dim].unlimited);
    let needed = grows || !storage.filters.is_empty();
    storage.chunks = storage
        .chunks
        .filter(|_| !variable.dims.is_empty())
        .or_else(|| needed.then(|| default_chunks(header, var)));
    if let Some(chunks) = &mut storage.chunks {
        ensure!(
            chunks.len() == variable.dims.len(),
            "its chunks {chunks:?} do not match its dimensions"
        );
        for (side, &dim) in chunks.iter_mut().zip(&variable.dims) {
            let dim = &header.dimensions[dim];
            *side = (*side).clamp(1, if dim.unlimited { usize::MAX } else { dim.len });
        }
        let bytes = chunks
            .iter()
            .fold(variable.ty.size().unwrap_or(16), |bytes, &side| bytes.saturating_mul(side));
        ensure!(
            bytes <= MAX_CHUNK_BYTES,
            "its chunks {chunks:?} exceed HDF5's limit of 4 GiB; choose smaller ones"
        );
    }

    let variable = &mut header.variables[var];
    variable.storage = storage;
    drop_bookkeeping(&mut variable.attributes)?;
    // netCDF-4 insists on a fill value of the variable's own type.
    match declared_fill(variable) {
        Some(fill) => variable.attributes.set(FILL_ATTRIBUTE, fill),
        None => drop(variable.attributes.remove(FILL_ATTRIBUTE)),
    }
    Ok(())
}

fn drop_bookkeeping(attributes: &mut Attributes) -> Result<()> {
    attributes.0.retain(|attribute| !BOOKKEEPING.contains(&attribute.name.as_str()));
    match attributes.iter().find(|attribute| is_hidden(&attribute.name)) {
        Some(attribute) => bail!(
            "netCDF-4 reserves the attribute name {}; rename it with ncrename",
            attribute.name
        ),
        None => Ok(()),
    }
}

/// Each list of attributes, with the name of its owner.
fn attribute_lists(header: &Header) -> impl Iterator<Item = (&Attributes, &str)> {
    let of_groups = header.groups.iter().map(|group| (&group.attributes, group.name.as_str()));
    of_groups.chain(
        header.variables.iter().map(|variable| (&variable.attributes, variable.name.as_str())),
    )
}

pub fn check_names(header: &Header) -> Result<()> {
    let variables =
        header.variables.iter().map(|variable| (variable.group, variable.name.as_str()));
    let groups =
        header.groups.iter().filter_map(|group| Some((group.parent?, group.name.as_str())));
    let types = header.types.iter().map(|ty| (ty.group, ty.name.as_str()));
    check_scope("variable, group or type", variables.chain(groups).chain(types))?;
    check_scope("dimension", header.dimensions.iter().map(|dim| (dim.group, dim.name.as_str())))?;
    let lists = attribute_lists(header).enumerate();
    check_scope(
        "attribute",
        lists.flat_map(|(owner, (list, _))| {
            list.iter().map(move |attribute| (owner, attribute.name.as_str()))
        }),
    )
}

fn check_scope<'a>(kind: &str, names: impl Iterator<Item = (usize, &'a str)>) -> Result<()> {
    let mut seen = HashSet::new();
    for (scope, name) in names {
        let starts_well =
            name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii());
        let legal = starts_well
            && !name.ends_with(' ')
            && !name.contains(|c: char| c == '/' || c.is_ascii_control());
        ensure!(
            legal,
            "{name:?} is not a netCDF name: one starts with a letter, a digit or _, has no / and does not end in a space"
        );
        ensure!(
            name.len() <= MAX_NAME_BYTES,
            "the name {name} is longer than netCDF's limit of {MAX_NAME_BYTES} bytes"
        );
        ensure!(seen.insert((scope, name)), "more than one {kind} would be named {name}");
    }
    Ok(())
}

/// Refuses what only the enhanced data model has.
fn check_model(header: &Header) -> Result<()> {
    for variable in &header.variables {
        ensure!(
            variable.dims.len() <= MAX_AXES,
            "variable {} has more than {MAX_AXES} dimensions",
            variable.name
        );
    }
    let format = header.format;
    if format == FileFormat::Netcdf4 {
        return Ok(());
    }
    ensure!(
        header.groups.len() == 1,
        "only netCDF-4 has groups; write it with -4, or flatten it with -G :"
    );
    ensure!(header.types.is_empty(), "only netCDF-4 has user-defined types; write it with -4");
    let remedy = |ty: DataType| if ty.size().is_some() { "-4 or -5" } else { "-4" };
    for variable in &header.variables {
        let (name, ty) = (&variable.name, variable.ty);
        ensure!(
            format.holds(ty),
            "variable {name} has the type {ty}, which this format lacks; write it with {}",
            remedy(ty)
        );
        if let Some(&dim) =
            variable.dims.iter().skip(1).find(|&&dim| header.dimensions[dim].unlimited)
        {
            let dim = &header.dimensions[dim].name;
            bail!(
                "the record dimension {dim} must come first in variable {name}; write it with -4, or fix the dimension with ncks --fix_rec_dmn"
            );
        }
    }
    for (list, owner) in attribute_lists(header) {
        if let Some(attribute) = list.iter().find(|attribute| !format.holds(attribute.value.ty())) {
            let ty = attribute.value.ty();
            bail!(
                "attribute {owner}@{} has the type {ty}, which this format lacks; write it with {}",
                attribute.name,
                remedy(ty)
            );
        }
    }
    if let Some(dim) = header.dimensions.iter().find(|dim| dim.len == 0 && !dim.unlimited) {
        bail!(
            "dimension {} is empty, which in this format only the record dimension can be; write it with -4",
            dim.name
        );
    }
    let mut unlimited = header.dimensions.iter().filter(|dim| dim.unlimited);
    if let (Some(first), Some(second)) = (unlimited.next(), unlimited.next()) {
        bail!(
            "{} and {} are both record dimensions, and this format has only one; write it with -4, or fix one with ncks --fix_rec_dmn",
            first.name,
            second.name
        );
    }
    Ok(())
}
