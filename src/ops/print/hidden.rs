//! A netCDF-4 file's storage settings as the special attributes that `--hdn` shows.

use crate::dataset::{Attributes, ByteOrder, FileFormat, Filter, Values, Variable};
use crate::io::numbered_filter;

pub fn of_file(format: FileFormat, provenance: Attributes) -> Attributes {
    let mut hidden = Attributes::default();
    let name = if format == FileFormat::Netcdf4 { "netCDF-4" } else { "netCDF-4 classic model" };
    hidden.set_text("_Format", name);
    hidden.set_text("_SOURCE_FORMAT", "NC_FORMATX_NC_HDF5");
    hidden.0.extend(provenance.0);
    hidden.set("_IsNetcdf4", Values::from_slice(&[i32::from(format == FileFormat::Netcdf4)]));
    hidden
}

pub fn of_variable(variable: &Variable) -> Attributes {
    let storage = &variable.storage;
    let mut hidden = Attributes::default();
    if storage.no_fill {
        hidden.set_text("_NoFill", "true");
    }
    if !variable.dims.is_empty() {
        hidden
            .set_text("_Storage", if storage.chunks.is_some() { "chunked" } else { "contiguous" });
    }
    if let Some(chunks) = &storage.chunks {
        let sizes: Vec<i32> = chunks.iter().map(|&len| len as i32).collect();
        hidden.set("_ChunkSizes", Values::from_slice(&sizes));
    }
    if let Some(level) = deflate_level(variable) {
        hidden.set("_DeflateLevel", Values::from_slice(&[i32::from(level)]));
    }
    if storage.filters.contains(&Filter::Shuffle) {
        hidden.set_text("_Shuffle", "true");
    }
    let others: Vec<String> =
        storage.filters.iter().filter_map(|filter| unnamed_filter(variable, filter)).collect();
    if !others.is_empty() {
        hidden.set_text("_Filter", &others.join("|"));
    }
    if storage.filters.contains(&Filter::Fletcher32) {
        hidden.set_text("_Fletcher32", "true");
    }
    if variable.ty.size().is_some_and(|size| size > 1) {
        let big = storage.order.unwrap_or(ByteOrder::NATIVE) == ByteOrder::Big;
        hidden.set_text("_Endianness", if big { "big" } else { "little" });
    }
    hidden
}

pub fn deflate_level(variable: &Variable) -> Option<u8> {
    variable.storage.filters.iter().find_map(|filter| match filter {
        Filter::Deflate(level) => Some(*level),
        _ => None,
    })
}

/// A filter that has no attribute of its own, as its HDF5 number and parameters.
fn unnamed_filter(variable: &Variable, filter: &Filter) -> Option<String> {
    if matches!(filter, Filter::Deflate(_) | Filter::Shuffle | Filter::Fletcher32) {
        return None;
    }
    let width = variable.ty.nominal_size();
    let bytes = variable.storage.chunks.iter().flatten().product::<usize>() * width;
    let (id, parameters) = numbered_filter(filter, width, bytes)?;
    let numbers: Vec<_> = [id].iter().chain(&parameters).map(u32::to_string).collect();
    Some(numbers.join(","))
}
