//! The chunks and filters of a Zarr output.

use anyhow::{Context, Result, ensure};

use crate::dataset::{Blosc, DataType, FileFormat, Filter, Header};
use crate::io::fill::{FILL_ATTRIBUTE, box_within, declared_fill};
use crate::io::settle::check_names;

/// A chunk is a file, and perhaps later a request, so it should not be small.
const CHUNK_BYTES: usize = 4 << 20;
/// Blosc's limit.
const MAX_CHUNK_BYTES: usize = (2 << 30) - 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ZarrVersion {
    Two,
    #[default]
    Three,
}

/// Chunks of about 4 MiB, with the `given` sides. Along other axes they are whole numbers of the
/// `existing` chunks, and longest along the last.
pub fn zarr_chunks(
    shape: &[usize],
    width: usize,
    given: &[Option<usize>],
    existing: Option<&[usize]>,
) -> Vec<usize> {
    let axes = 0..shape.len();
    let len = |axis: usize| shape[axis].max(1);
    let is_given = given.iter().any(Option::is_some);
    let unit = |axis: usize| existing.filter(|_| !is_given).map_or(1, |existing| existing[axis]);
    let least: Vec<usize> =
        axes.clone().map(|axis| given[axis].unwrap_or(unit(axis)).clamp(1, len(axis))).collect();
    let free = axes
        .clone()
        .map(|axis| if given[axis].is_some() { 1 } else { len(axis).div_ceil(least[axis]) });
    let bytes = least.iter().copied().fold(width, usize::saturating_mul);
    let times = box_within(&free.collect::<Vec<_>>(), CHUNK_BYTES / bytes);
    axes.map(|axis| (least[axis] * times[axis]).min(len(axis))).collect()
}

/// The nearest to `filters` that this version has, in its core where it can. A shuffle is Blosc's.
pub fn zarr_filters(filters: &[Filter], version: ZarrVersion) -> Vec<Filter> {
    let shuffles = filters.iter().any(|it| matches!(it, Filter::Shuffle | Filter::ShuffleBy(_)));
    let blosc = |name, level: i32| Blosc::named(name, level.clamp(1, 9) as u8).map(Filter::Blosc);
    let compressor = filters.iter().find_map(|filter| match *filter {
        Filter::Deflate(0) => None,
        Filter::Deflate(level) | Filter::Gzip(level) => match version {
            _ if shuffles => blosc("zlib", level.into()),
            ZarrVersion::Two => Some(Filter::Deflate(level)),
            ZarrVersion::Three => Some(Filter::Gzip(level)),
        },
        // Blosc runs Zstandard at twice its own level, less one.
        Filter::Zstd(level) if shuffles => blosc("zstd", (level + 1) / 2),
        Filter::Lz4 | Filter::Lz4Block if !shuffles => Some(Filter::Lz4Block),
        Filter::Lz4 | Filter::Lz4Block | Filter::Szip(_) => Some(Filter::Blosc(Blosc::LZ4)),
        Filter::Blosc(blosc) => Some(Filter::Blosc(blosc.writable())),
        Filter::Zstd(_) | Filter::Bzip2(_) => Some(filter.clone()),
        _ => None,
    });
    let checks = filters.iter().any(|it| matches!(it, Filter::Fletcher32 | Filter::Crc32c));
    let alone = blosc("lz4", 1).filter(|_| shuffles);
    compressor.or(alone).into_iter().chain(checks.then_some(Filter::Crc32c)).collect()
}

/// The header as it will be stored, or the reason why Zarr cannot hold it.
pub fn settle(header: &Header, version: ZarrVersion) -> Result<Header> {
    let mut header = Header { format: FileFormat::Netcdf4, padding: 0, ..header.clone() };
    check_names(&header)?;
    let lists = header
        .groups
        .iter()
        .map(|it| &it.attributes)
        .chain(header.variables.iter().map(|it| &it.attributes));
    let types = lists.flat_map(|list| list.iter().map(|it| it.value.ty()));
    ensure!(
        !types
            .chain(header.variables.iter().map(|it| it.ty))
            .any(|ty| matches!(ty, DataType::User(_))),
        "Zarr has no user-defined types; leave their variables out with -x -v, or write netCDF-4"
    );
    let names =
        header.groups.iter().map(|it| &it.name).chain(header.variables.iter().map(|it| &it.name));
    ensure!(
        !names.into_iter().any(|name| name == "zarr.json"),
        "Zarr keeps the name zarr.json for itself"
    );
    for var in 0..header.variables.len() {
        let (shape, label) = (header.shape(var), header.label(var));
        let variable = &mut header.variables[var];
        let (width, storage) = (variable.ty.nominal_size(), &mut variable.storage);
        let given: Vec<_> = match storage.chunks.take().filter(|chunks| chunks.len() == shape.len())
        {
            Some(chunks) => chunks.into_iter().map(Some).collect(),
            None => vec![None; shape.len()],
        };
        let chunks = zarr_chunks(&shape, width, &given, None);
        let bytes = chunks.iter().copied().fold(width, usize::saturating_mul);
        Some(()).filter(|()| bytes <= MAX_CHUNK_BYTES).with_context(|| {
            format!("variable {label}: its chunks {chunks:?} are over the limit of 2 GiB; choose smaller ones")
        })?;
        (storage.chunks, storage.filters) = (Some(chunks), zarr_filters(&storage.filters, version));
        match declared_fill(variable) {
            Some(fill) => variable.attributes.set(FILL_ATTRIBUTE, fill),
            None => drop(variable.attributes.remove(FILL_ATTRIBUTE)),
        }
    }
    Ok(header)
}
