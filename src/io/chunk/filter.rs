//! Filters as HDF5 numbers them, and those that a netCDF-4 output can have.

use anyhow::{Result, bail};

use crate::dataset::{Blosc, Filter, Szip};

const DEFLATE: u32 = 1;
const SHUFFLE: u32 = 2;
const FLETCHER32: u32 = 3;
const SZIP: u32 = 4;
pub const BZIP2: u32 = 307;
pub const BLOSC: u32 = 32001;
pub const LZ4: u32 = 32004;
pub const ZSTD: u32 = 32015;

/// The filter that HDF5 registers as `id`, on values of `width` bytes if they have a fixed size.
pub fn filter_of(id: u32, parameters: &[u32], width: Option<usize>) -> Filter {
    let given = |at: usize, default: u32, most: u32| {
        parameters.get(at).copied().unwrap_or(default).min(most) as u8
    };
    match (id, parameters) {
        (DEFLATE, &[level @ 0..=9]) => Filter::Deflate(level as u8),
        (SHUFFLE, _) if width.is_none_or(|width| parameters == [width as u32]) => Filter::Shuffle,
        (FLETCHER32, _) => Filter::Fletcher32,
        (SZIP, &[options, block, bits, scanline]) => {
            Filter::Szip(Szip { options, block, bits, scanline })
        }
        (BZIP2, _) => Filter::Bzip2(given(0, 9, 9).max(1)),
        // The first four are versions and sizes, which each chunk repeats.
        (BLOSC, _) => Filter::Blosc(Blosc {
            level: given(4, 5, 9),
            shuffle: given(5, 1, 2),
            compressor: given(6, 0, Blosc::COMPRESSORS.len() as u32 - 1),
        }),
        (LZ4, _) => Filter::Lz4,
        (ZSTD, []) => Filter::Zstd(zstd::DEFAULT_COMPRESSION_LEVEL),
        (ZSTD, &[level]) => Filter::Zstd(level.cast_signed()),
        _ => Filter::Other { id, parameters: parameters.to_vec() },
    }
}

/// HDF5's number and parameters for `filter`, on chunks of `bytes` with values of `width` bytes.
/// `None` for one that only Zarr has.
pub fn numbered_filter(filter: &Filter, width: usize, bytes: usize) -> Option<(u32, Vec<u32>)> {
    Some(match filter {
        Filter::Shuffle => (SHUFFLE, Vec::new()),
        Filter::Fletcher32 => (FLETCHER32, Vec::new()),
        Filter::Deflate(level) => (DEFLATE, vec![u32::from(*level)]),
        Filter::Zstd(level) => (ZSTD, vec![level.cast_unsigned()]),
        Filter::Bzip2(level) => (BZIP2, vec![u32::from(*level)]),
        Filter::Lz4 => (LZ4, vec![0]),
        Filter::Szip(it) => (SZIP, vec![it.options, it.block, it.bits, it.scanline]),
        Filter::Blosc(it) => {
            let settings = [it.level, it.shuffle, it.compressor].map(u32::from);
            (BLOSC, [2, 2, width as u32, bytes as u32].into_iter().chain(settings).collect())
        }
        Filter::Other { id, parameters } => (*id, parameters.clone()),
        Filter::Gzip(_) | Filter::Lz4Block | Filter::Crc32c | Filter::ShuffleBy(_) => return None,
    })
}

/// The nearest to `filters` that ncops writes in netCDF-4.
pub fn netcdf_filters(filters: &[Filter]) -> Vec<Filter> {
    let nearest = |filter: &Filter| match *filter {
        Filter::Gzip(level) => vec![Filter::Deflate(level)],
        Filter::Lz4Block => vec![Filter::Lz4],
        Filter::Crc32c => vec![Filter::Fletcher32],
        Filter::ShuffleBy(_) => vec![Filter::Shuffle],
        Filter::Szip(_) => Filter::PORTABLE.to_vec(),
        Filter::Blosc(blosc) => vec![Filter::Blosc(blosc.writable())],
        _ => vec![filter.clone()],
    };
    filters.iter().flat_map(nearest).collect()
}

/// Whether the workers can run every one of `filters`.
pub fn are_ours(filters: &[Filter]) -> bool {
    !filters.iter().any(|filter| matches!(filter, Filter::Other { .. }))
}

/// Refuses, by name, a filter that neither the workers nor HDF5 itself can run.
pub fn ensure_available(filters: &[Filter]) -> Result<()> {
    for filter in filters {
        let Filter::Other { id, .. } = *filter else { continue };
        let name = match id {
            // N-bit and scale-offset are part of HDF5.
            DEFLATE | SHUFFLE | ZSTD | 5 | 6 => continue,
            32000 => "LZF",
            32008 => "bitshuffle",
            32013 => "ZFP",
            32017 | 32024 => "SZ",
            32026 => "Blosc 2",
            _ => "an unknown filter",
        };
        bail!(
            "it is compressed with {name} (HDF5 filter {id}), which ncops lacks; convert the file with `nccopy -F none` where that filter is installed"
        );
    }
    Ok(())
}
