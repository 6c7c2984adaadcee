//! The formats that ncops knows, and the choice among them.

use anyhow::{Result, bail};

use super::classic::Classic;
use super::format::{Format, Opening, OutputFormat};
use super::input::Dataset;
use super::netcdf4::{Libnetcdf, Netcdf4};
use super::source::InputFile;
use super::staged::OutputPlace;
use super::zarr::ZarrFile;
use crate::dataset::Header;

/// In the order in which they are tried.
const FORMATS: [&dyn Format; 4] = [&Classic, &Netcdf4, &Libnetcdf, &ZarrFile];

pub fn open(input: Opening) -> Result<Dataset> {
    let opened = FORMATS.iter().find_map(|format| format.open(input).transpose());
    opened.unwrap_or_else(|| refuse(input.file))
}

pub fn output_format(header: &Header) -> &'static dyn OutputFormat {
    if header.format.is_hdf5() { &Netcdf4 } else { &Classic }
}

/// About the memory that writing this header takes, beside the blocks of values.
pub fn writer_memory(header: &Header) -> usize {
    output_format(header).writer_memory(header)
}

/// Writes a copy of `dataset`, on this thread.
pub fn save(place: &OutputPlace, dataset: &Dataset) -> Result<()> {
    let (header, variables) = (&dataset.header, dataset.header.variables.len());
    let writer = output_format(header).create(place, header, &vec![true; variables])?;
    (0..variables).try_for_each(|var| writer.copy(var, &*dataset.field(var)?))?;
    writer.commit()
}

/// Fails with what a file that no format knows may be instead.
fn refuse<T>(file: &InputFile) -> Result<T> {
    let start = file.start(16)?;
    let known: [(&[u8], &str); 8] = [
        (b"\x1f\x8b", "it is compressed with gzip; expand it with gunzip"),
        (b"PK\x03\x04", "it is a zip archive without a Zarr store; expand it with unzip"),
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
