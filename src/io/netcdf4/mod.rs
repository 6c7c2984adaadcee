//! netCDF-4 files: which reader serves each variable, and new and amended outputs.

mod amend;
mod names;
mod open;
mod output;
mod rename;
mod strings;

use std::sync::Arc;

use anyhow::Result;
pub use open::{Libnetcdf, Netcdf4, check_sizes};

use super::format::OutputFormat;
use super::source::LocalFile;
use super::staged::OutputPlace;
use super::writer::Writer;
use crate::dataset::Header;

impl OutputFormat for Netcdf4 {
    fn create(&self, place: &OutputPlace, header: &Header, written: &[bool]) -> Result<Writer> {
        output::create(place, header, written)
    }

    fn amend(
        &self,
        source: &Arc<LocalFile>,
        place: &OutputPlace,
        header: &Header,
        written: &[bool],
        on_copy: bool,
    ) -> Result<Writer> {
        amend::amend(source, place, header, written, on_copy)
    }

    fn fits_in_place(&self, source: &Arc<LocalFile>, header: &Header) -> Result<bool> {
        amend::fits_in_place(source, header)
    }

    fn header_bytes(&self, header: &Header) -> usize {
        output::header_bytes(header)
    }

    fn writer_memory(&self, header: &Header) -> usize {
        output::library_memory(header)
    }
}
