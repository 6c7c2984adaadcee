//! Where each variable lies in a classic file, and the sizes that each version can address.

use anyhow::{Context, Result, ensure};

use super::emit::emit_with;
use super::records::{in_file_order, is_record, records};
use crate::dataset::{ByteOrder, FileFormat, Header, VarId};
use crate::io::contiguous::Placement;

/// No file is larger, and sums of a few such sizes cannot overflow.
const MAX_BYTES: usize = 1 << 60;

#[derive(Clone, Debug)]
pub struct ClassicLayout {
    /// The offset of each variable, or of its first record.
    pub begins: Vec<usize>,
    /// Bytes of each variable, or of one record of it, without padding.
    pub sizes: Vec<usize>,
    pub record_bytes: usize,
    pub header_bytes: usize,
}

impl ClassicLayout {
    /// The sizes that follow from `header`, with every offset still zero.
    pub fn sized(header: &Header, header_bytes: usize) -> Result<Self> {
        let mut layout = Self {
            begins: vec![0; header.variables.len()],
            sizes: Vec::new(),
            record_bytes: 0,
            header_bytes,
        };
        let (mut total, mut in_records) = (0_usize, Vec::new());
        for (var, variable) in header.variables.iter().enumerate() {
            let fixed = variable
                .dims
                .iter()
                .map(|&dim| &header.dimensions[dim])
                .filter(|dim| !dim.unlimited);
            let size =
                fixed.fold(variable.ty.nominal_size(), |size, dim| size.saturating_mul(dim.len));
            total = total.saturating_add(size);
            ensure!(
                total <= MAX_BYTES,
                "variable {} is larger than any file can be",
                variable.name
            );
            layout.sizes.push(size);
            in_records.extend(is_record(header, var).then_some(size));
        }
        layout.record_bytes = match in_records[..] {
            // A lone record variable is not padded.
            [size] => size,
            _ => in_records.iter().map(|size| size.next_multiple_of(4)).sum(),
        };
        let all_records = layout.record_bytes.checked_mul(records(header));
        all_records
            .filter(|&bytes| bytes <= MAX_BYTES)
            .context("its records are larger than any file can be")?;
        Ok(layout)
    }

    /// Lays out a new file, with `padding` bytes free after the header.
    pub fn new(header: &Header, padding: usize) -> Result<Self> {
        ensure!(
            padding <= i32::MAX as usize,
            "{padding} bytes of padding are more than a header can use"
        );
        let mut layout = Self::sized(header, super::emit::header_bytes(header))?;
        layout.place(in_file_order(header), layout.header_bytes + padding);
        layout.check_limits(header)?;
        Ok(layout)
    }

    /// Puts `variables` one after another from `offset`.
    pub fn place(&mut self, variables: impl IntoIterator<Item = VarId>, mut offset: usize) {
        for var in variables {
            self.begins[var] = offset.next_multiple_of(4);
            offset = self.begins[var] + self.sizes[var];
        }
    }

    pub fn check_limits(&self, header: &Header) -> Result<()> {
        let (name, most_size, most_offset, remedy) = match header.format {
            FileFormat::Classic => {
                ("classic", i32::MAX as usize, i32::MAX as usize, "-6, -5 or -4")
            }
            FileFormat::Offset64 => ("64-bit offset", u32::MAX as usize, usize::MAX, "-5 or -4"),
            _ => return Ok(()),
        };
        for dim in &header.dimensions {
            ensure!(
                dim.len <= most_size - 3,
                "dimension {} is too long for the {name} format; write it with {remedy}",
                dim.name
            );
        }
        // No offset depends on the size of the last variable, so that one alone may be larger.
        let order = in_file_order(header);
        for &var in &order {
            let fits = self.begins[var] <= most_offset
                && (self.sizes[var] <= most_size - 3 || order.last() == Some(&var));
            ensure!(
                fits,
                "variable {} makes the file too large for the {name} format; write it with {remedy}",
                header.label(var)
            );
        }
        Ok(())
    }

    /// Where the last value ends. Some writers leave out the padding after it.
    pub fn data_end(&self, header: &Header) -> usize {
        let records = records(header);
        let end = |var: VarId| {
            let earlier = if is_record(header, var) { records.checked_sub(1)? } else { 0 };
            Some(self.begins[var].saturating_add(earlier * self.record_bytes + self.sizes[var]))
        };
        (0..self.begins.len()).filter_map(end).fold(self.header_bytes, usize::max)
    }

    /// The length of a file that ncops writes.
    pub fn file_bytes(&self, header: &Header) -> usize {
        match self.first_record(header) {
            Some(first) => first + records(header) * self.record_bytes,
            None => self.data_end(header).next_multiple_of(4),
        }
    }

    pub fn first_record(&self, header: &Header) -> Option<usize> {
        (0..self.begins.len())
            .filter(|&var| is_record(header, var))
            .map(|var| self.begins[var])
            .min()
    }

    pub fn placement(&self, header: &Header, var: VarId) -> Placement {
        Placement {
            ty: header.variables[var].ty,
            order: ByteOrder::Big,
            shape: header.shape(var),
            offset: self.begins[var],
            record_bytes: is_record(header, var).then_some(self.record_bytes),
        }
    }
}

pub fn emit(header: &Header, layout: &ClassicLayout) -> Vec<u8> {
    emit_with(header, |var| (layout.sizes[var], layout.begins[var]))
}
