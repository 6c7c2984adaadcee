//! The classic formats CDF-1, CDF-2 and CDF-5, straight from their specification.

mod emit;
mod layout;
mod output;
mod parse;
mod records;

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use self::emit::header_bytes;
pub use self::layout::ClassicLayout;
use self::parse::{parse, parse_with_bytes};
use super::contiguous::{Contiguous, Placement, VariableBytes};
use super::format::{self, Opening, OutputFormat};
use super::input::Dataset;
use super::source::{InputFile, LocalFile};
use super::staged::OutputPlace;
use super::writer::Writer;
use crate::dataset::{DataType, FieldRef, FileFormat, Header, VarId};

const DIMENSIONS_TAG: u32 = 0x0a;
const VARIABLES_TAG: u32 = 0x0b;
const ATTRIBUTES_TAG: u32 = 0x0c;

/// The atomic types in the order of their codes, which start at 1. libnetcdf uses the same.
pub const TYPES: [DataType; 12] = {
    use DataType::*;
    [Byte, Char, Short, Int, Float, Double, UByte, UShort, UInt, Int64, UInt64, String]
};

const VERSIONS: [(u8, FileFormat); 3] =
    [(1, FileFormat::Classic), (2, FileFormat::Offset64), (5, FileFormat::Data64)];

/// The format that a file's first four bytes announce.
pub fn format_of(magic: &[u8]) -> Option<FileFormat> {
    let version = *magic.strip_prefix(b"CDF")?.first()?;
    VERSIONS.iter().find(|(known, _)| *known == version).map(|&(_, format)| format)
}

/// Bytes of a count or a length in the header.
fn count_bytes(format: FileFormat) -> usize {
    if format == FileFormat::Data64 { 8 } else { 4 }
}

/// Bytes of a variable's offset in the header.
fn offset_bytes(format: FileFormat) -> usize {
    if format == FileFormat::Classic { 4 } else { 8 }
}

fn field(file: &InputFile, header: &Header, layout: &ClassicLayout, var: VarId) -> FieldRef {
    placed_field(file, header, var, layout.placement(header, var))
}

fn placed_field(file: &InputFile, header: &Header, var: VarId, placement: Placement) -> FieldRef {
    let (bytes, name) = (file.bytes.clone(), file.name.clone());
    let origin = VariableBytes { bytes, name, label: header.label(var) };
    Arc::new(Contiguous { origin, placement })
}

/// The last file of a series that a thread has opened. The next often has the very same header.
struct LastHeader {
    bytes: Vec<u8>,
    file_len: u64,
    wanted: HashSet<String>,
    header: Arc<Header>,
    placements: Vec<Placement>,
}

thread_local! {
    static LAST: RefCell<Option<LastHeader>> = const { RefCell::new(None) };
}

/// A longer header is not remembered.
const MAX_REMEMBERED_BYTES: usize = 8 << 10;

impl LastHeader {
    fn open(&self, Opening { file, wanted, .. }: Opening) -> Option<Dataset> {
        let is_same = file.len == self.file_len
            && wanted == Some(&self.wanted)
            && file.start(self.bytes.len() as u64).is_ok_and(|start| start == self.bytes);
        let field = |(var, placement): (_, &Placement)| {
            placed_field(file, &self.header, var, placement.clone())
        };
        let fields = is_same.then(|| self.placements.iter().enumerate().map(field))?;
        let mut dataset = Dataset::of_fields(&file.name, self.header.clone(), fields);
        dataset.header_bytes = self.bytes.len();
        Some(dataset)
    }
}

pub struct Classic;

impl format::Format for Classic {
    fn open(&self, input: Opening) -> Result<Option<Dataset>> {
        let file = input.file;
        if let Some(dataset) = LAST.with_borrow(|last| last.as_ref()?.open(input)) {
            return Ok(Some(dataset));
        }
        if format_of(&file.start(4)?).is_none() {
            return Ok(None);
        }
        let ((header, layout, bytes), mut placements) =
            (parse_with_bytes(&*file.bytes)?, Vec::new());
        let field = |header: &Header, var| {
            placements.push(layout.placement(header, var));
            Ok(field(file, header, &layout, var))
        };
        let mut dataset = Dataset::assemble(&file.name, header, input.wanted, field);
        dataset.header_bytes = layout.header_bytes;
        if let Some(wanted) = input.wanted.filter(|_| bytes.len() <= MAX_REMEMBERED_BYTES) {
            let (wanted, header) = (wanted.clone(), dataset.header.clone());
            LAST.set(Some(LastHeader { bytes, file_len: file.len, wanted, header, placements }));
        }
        Ok(Some(dataset))
    }
}

impl OutputFormat for Classic {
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
        output::amend(source, place, header, written, on_copy)
    }

    fn fits_in_place(&self, source: &Arc<LocalFile>, header: &Header) -> Result<bool> {
        output::fits_in_place(source, header)
    }

    fn header_bytes(&self, header: &Header) -> usize {
        header_bytes(header) + header.padding
    }

    fn sieved_record_bytes(&self, header: &Header) -> Result<Option<usize>> {
        output::sieved_record_bytes(header)
    }

    fn writer_memory(&self, header: &Header) -> usize {
        /// What the writer keeps for each variable, attributes aside.
        const VARIABLE_BYTES: usize = 2 << 10;
        3 * header_bytes(header) + VARIABLE_BYTES * header.variables.len()
    }
}
