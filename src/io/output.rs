//! Starts an output on disk, in whichever format its header has.

use std::sync::Arc;

use anyhow::Result;

use super::source::Source;
use super::staged::Place;
use super::{Dataset, Writer, classic, netcdf4};
use crate::dataset::Header;

pub fn create(place: &Place, header: &Header, written: &[bool]) -> Result<Writer> {
    match header.format.is_hdf5() {
        true => netcdf4::create(place, header, written),
        false => classic::create(place, header, written),
    }
}

/// Gives `source` the new header: in place where that can be done, and otherwise at `place`.
pub fn amend(
    source: &Arc<Source>,
    place: &Place,
    header: &Header,
    written: &[bool],
    on_copy: bool,
) -> Result<Writer> {
    match header.format.is_hdf5() {
        true => netcdf4::amend(source, place, header, written, on_copy),
        false => classic::amend(source, place, header, written, on_copy),
    }
}

/// Whether `amend` can leave the data of `source` where it is.
pub fn fits_in_place(source: &Arc<Source>, header: &Header) -> Result<bool> {
    match header.format.is_hdf5() {
        true => netcdf4::fits_in_place(source, header),
        false => classic::fits_in_place(source, header),
    }
}

pub fn header_bytes(header: &Header) -> usize {
    match header.format.is_hdf5() {
        true => netcdf4::header_bytes(header),
        false => classic::header_bytes(header) + header.padding,
    }
}

pub fn sieved_record_bytes(header: &Header) -> Result<Option<usize>> {
    if header.format.is_hdf5() { Ok(None) } else { classic::sieved_record_bytes(header) }
}

/// Writes a copy of `dataset`, on this thread.
pub fn save(place: &Place, dataset: &Dataset) -> Result<()> {
    let variables = dataset.header.variables.len();
    let writer = create(place, &dataset.header, &vec![true; variables])?;
    (0..variables).try_for_each(|var| writer.copy(var, &*dataset.field(var)?))?;
    writer.commit()
}
