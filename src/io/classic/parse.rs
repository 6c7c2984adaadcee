//! Reads a classic header, and refuses one that its file does not bear out.
//!
//! Nothing is allocated on a count's word alone: memory grows only as bytes are really read.

use anyhow::{Context, Result, bail, ensure};

use super::layout::ClassicLayout;
use super::records::{in_file_order, is_record, records};
use super::{
    ATTRIBUTES_TAG, DIMENSIONS_TAG, TYPES, VARIABLES_TAG, count_bytes, format_of, offset_bytes,
};
use crate::dataset::{
    Attribute, Attributes, ByteOrder, DataType, Dimension, FileFormat, Header, Storage, Values,
    Variable,
};
use crate::io::bytes::Bytes;
use crate::io::limits::{MAX_AXES, MAX_NAME_BYTES};

pub const MAX_HEADER_BYTES: usize = 64 << 20;
const FIRST_READ_BYTES: usize = 8 << 10;

pub fn parse(file: &dyn Bytes) -> Result<(Header, ClassicLayout)> {
    parse_with_bytes(file).map(|(header, layout, _)| (header, layout))
}

/// With the header as it is stored.
pub fn parse_with_bytes(file: &dyn Bytes) -> Result<(Header, ClassicLayout, Vec<u8>)> {
    let file_bytes = file.size()? as usize;
    let mut reader =
        Reader { file, file_bytes, bytes: Vec::new(), at: 0, format: FileFormat::Classic };
    let format = format_of(reader.take(4)?).context("it is not a classic netCDF file")?;
    reader.format = format;
    let stated_records = reader.count()?;
    let streaming = stated_records == usize::MAX >> (64 - 8 * count_bytes(format));

    let mut header = Header::new(format);
    for _ in 0..reader.list(DIMENSIONS_TAG)? {
        let (name, len) = (reader.name()?, reader.count()?);
        let unlimited = len == 0;
        ensure!(
            !unlimited || header.dimensions.iter().all(|dim| !dim.unlimited),
            "its header is damaged: it has two record dimensions"
        );
        ensure!(
            isize::try_from(len).is_ok(),
            "its header is damaged: dimension {name} has a negative length"
        );
        let len = if unlimited && !streaming { stated_records } else { len };
        header.dimensions.push(Dimension { group: Header::ROOT, name, len, unlimited });
    }
    header.groups[Header::ROOT].attributes = reader.attributes()?;
    let (mut stated_sizes, mut begins) = (Vec::new(), Vec::new());
    for _ in 0..reader.list(VARIABLES_TAG)? {
        header.variables.push(reader.variable(&header.dimensions)?);
        stated_sizes.push(reader.count()?);
        begins.push(reader.uint(offset_bytes(format))?);
    }

    let layout = ClassicLayout {
        begins,
        ..ClassicLayout::sized(&header, reader.at).context("its header is damaged")?
    };
    if streaming && let Some(first) = layout.first_record(&header) {
        // The last record's padding may be missing.
        let used = (0..layout.sizes.len())
            .rfind(|&var| is_record(&header, var))
            .map_or(0, |var| layout.begins[var].saturating_add(layout.sizes[var]) - first);
        let whole = file_bytes
            .checked_sub(first.saturating_add(used))
            .map_or(0, |rest| rest / layout.record_bytes + 1);
        header.dimensions.iter_mut().filter(|dim| dim.unlimited).for_each(|dim| dim.len = whole);
    }
    let needed = layout.data_end(&header);
    ensure!(
        needed <= file_bytes,
        "the file is truncated: it has {file_bytes} bytes and its header needs {needed}; copy or download it again"
    );
    check_extents(&header, &layout, &stated_sizes)?;
    reader.bytes.truncate(reader.at);
    Ok((header, layout, reader.bytes))
}

/// The header states each size twice, and offsets that must agree with them. Damage rarely does.
fn check_extents(header: &Header, layout: &ClassicLayout, stated_sizes: &[usize]) -> Result<()> {
    let record_end =
        layout.first_record(header).map(|first| first.saturating_add(layout.record_bytes));
    let mut free = layout.header_bytes;
    for var in in_file_order(header) {
        let (name, size, stated) =
            (&header.variables[var].name, layout.sizes[var], stated_sizes[var]);
        // Writers differ on a size that overflows its field, and on variables without records.
        let agrees = size > i32::MAX as usize || stated == 0 || (size..size + 4).contains(&stated);
        ensure!(
            agrees,
            "its header is damaged: variable {name} has {size} bytes by its shape and {stated} by its size"
        );
        if is_record(header, var) && records(header) == 0 {
            continue;
        }
        let in_order = layout.begins[var] >= free;
        free = layout.begins[var] + size;
        let in_record = !is_record(header, var) || Some(free) <= record_end;
        ensure!(
            in_order && in_record,
            "its header is damaged: variable {name} overlaps other data"
        );
    }
    Ok(())
}

struct Reader<'a> {
    file: &'a dyn Bytes,
    file_bytes: usize,
    /// The start of the file, as far as it has been read.
    bytes: Vec<u8>,
    at: usize,
    format: FileFormat,
}

impl Reader<'_> {
    /// The next `len` bytes. Their padding is skipped.
    fn take(&mut self, len: usize) -> Result<&[u8]> {
        let end = self.at.saturating_add(len).saturating_add(3) / 4 * 4;
        if end > self.bytes.len() {
            ensure!(
                end <= self.file_bytes,
                "the file is truncated or damaged: its header runs past its {} bytes",
                self.file_bytes
            );
            ensure!(
                end <= MAX_HEADER_BYTES,
                "its header is larger than the limit of {} MiB",
                MAX_HEADER_BYTES >> 20
            );
            let held = self.bytes.len();
            self.bytes.resize(
                end.max(2 * held).max(FIRST_READ_BYTES).min(self.file_bytes).min(MAX_HEADER_BYTES),
                0,
            );
            self.file.read_range(held as u64, &mut self.bytes[held..])?;
        }
        let start = std::mem::replace(&mut self.at, end);
        Ok(&self.bytes[start..start + len])
    }

    fn uint(&mut self, bytes: usize) -> Result<usize> {
        Ok(self.take(bytes)?.iter().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    fn count(&mut self) -> Result<usize> {
        self.uint(count_bytes(self.format))
    }

    /// The length of the list that `tag` introduces, which may be absent.
    fn list(&mut self, tag: u32) -> Result<usize> {
        match (self.uint(4)?, self.count()?) {
            (0, 0) => Ok(0),
            (found, len) if found == tag as usize => Ok(len),
            _ => bail!("its header is damaged near byte {}", self.at),
        }
    }

    fn name(&mut self) -> Result<String> {
        let len = self.count()?;
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&len),
            "its header is damaged: a name near byte {} has {len} bytes",
            self.at
        );
        // Some writers count a terminator.
        Ok(String::from_utf8_lossy(self.take(len)?).trim_end_matches('\0').to_owned())
    }

    fn ty(&mut self) -> Result<DataType> {
        let code = self.uint(4)?;
        let ty = TYPES.get(code.wrapping_sub(1)).copied().filter(|&ty| self.format.holds(ty));
        ty.with_context(|| {
            format!("its header is damaged: {code}, near byte {}, is not a type", self.at)
        })
    }

    fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        for _ in 0..self.list(ATTRIBUTES_TAG)? {
            let (name, ty, len) = (self.name()?, self.ty()?, self.count()?);
            let value = Values::from_bytes(
                ty,
                ByteOrder::Big,
                self.take(len.saturating_mul(ty.nominal_size()))?,
            );
            attributes.0.push(Attribute { name, value: value.into_native() });
        }
        Ok(attributes)
    }

    fn variable(&mut self, dimensions: &[Dimension]) -> Result<Variable> {
        let (name, rank) = (self.name()?, self.count()?);
        ensure!(rank <= MAX_AXES, "its header is damaged: variable {name} has {rank} dimensions");
        let dims = (0..rank).map(|_| self.count()).collect::<Result<Vec<_>>>()?;
        let allowed = |(axis, &dim): (usize, &usize)| {
            dimensions.get(dim).is_some_and(|dim| axis == 0 || !dim.unlimited)
        };
        ensure!(
            dims.iter().enumerate().all(allowed),
            "its header is damaged: variable {name} has an impossible dimension"
        );
        let (attributes, ty) = (self.attributes()?, self.ty()?);
        Ok(Variable {
            group: Header::ROOT,
            name,
            ty,
            dims,
            attributes,
            storage: Storage::default(),
        })
    }
}
