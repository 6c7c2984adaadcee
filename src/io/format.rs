//! What each way of storing a dataset must be able to do.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::Files;
use super::input::Dataset;
use super::source::{InputFile, LocalFile};
use super::staged::OutputPlace;
use super::writer::Writer;
use crate::dataset::Header;

/// What zeros are in a Zarr array whose `fill_value` is 0, and has no attribute that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZarrZero {
    Missing,
    Data,
}

/// A file to open.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub file: &'a InputFile,
    /// The paths of the only variables that will be read, beside those that place them.
    pub wanted: Option<&'a HashSet<String>>,
    /// What opens the names that it refers to, and says how they are read.
    pub files: Option<&'a Files>,
}

impl<'a> Opening<'a> {
    /// All of a file.
    pub fn of(file: &'a InputFile) -> Self {
        Self { file, wanted: None, files: None }
    }
}

/// Gives a header, and a field for each variable that knows where its values lie.
pub trait Format {
    /// `None` if the input is of another format, or has a part that only a later one can read.
    fn open(&self, input: Opening) -> Result<Option<Dataset>>;
}

/// A format that ncops writes. `written` says which variables the jobs will fill.
pub trait OutputFormat {
    fn create(&self, place: &OutputPlace, header: &Header, written: &[bool]) -> Result<Writer>;

    /// Gives `source` the new header: in place where that can be done, and otherwise at `place`.
    fn amend(
        &self,
        source: &Arc<LocalFile>,
        place: &OutputPlace,
        header: &Header,
        written: &[bool],
        on_copy: bool,
    ) -> Result<Writer>;

    /// Whether `amend` can leave the data of `source` where it is.
    fn fits_in_place(&self, source: &Arc<LocalFile>, header: &Header) -> Result<bool>;

    /// The bytes of the file that hold no values.
    fn header_bytes(&self, header: &Header) -> usize;

    /// The bytes of a record, where each variable's values are written by rewriting whole ones.
    fn sieved_record_bytes(&self, _header: &Header) -> Result<Option<usize>> {
        Ok(None)
    }

    /// About what a writer holds, beside the blocks that it is given.
    fn writer_memory(&self, header: &Header) -> usize;
}
