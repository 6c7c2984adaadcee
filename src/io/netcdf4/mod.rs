//! netCDF-4 files: which reader serves each variable, and new and amended outputs.

mod amend;
mod names;
mod open;
mod output;
mod rename;

use std::sync::Arc;

use anyhow::Result;

pub use names::{DIMENSION_ONLY, NOT_A_COORDINATE};
pub use open::{Layout, Libnetcdf, Netcdf4, Stored, Unwritten, check_sizes};

use super::format::OutputFormat;
use super::source::Source;
use super::staged::Place;
use super::writer::Writer;
use crate::dataset::Header;

/// Deeper groups are refused, since their readers recurse.
pub const MOST_NESTED_GROUPS: usize = 64;

impl OutputFormat for Netcdf4 {
    fn create(&self, place: &Place, header: &Header, written: &[bool]) -> Result<Writer> {
        output::create(place, header, written)
    }

    fn amend(
        &self,
        source: &Arc<Source>,
        place: &Place,
        header: &Header,
        written: &[bool],
        on_copy: bool,
    ) -> Result<Writer> {
        amend::amend(source, place, header, written, on_copy)
    }

    fn fits_in_place(&self, source: &Arc<Source>, header: &Header) -> Result<bool> {
        amend::fits_in_place(source, header)
    }

    fn header_bytes(&self, header: &Header) -> usize {
        output::header_bytes(header)
    }

    fn writer_memory(&self, header: &Header) -> usize {
        output::library_memory(header)
    }
}
