//! Turns a header into a classic file's first bytes.

use super::records::records;
use super::{
    ATTRIBUTES_TAG, DIMENSIONS_TAG, TYPES, VARIABLES_TAG, VERSIONS, count_bytes, offset_bytes,
};
use crate::dataset::{Attributes, ByteOrder, DataType, FileFormat, Header, VarId};

/// The header's length, which does not depend on the offsets in it.
pub fn header_bytes(header: &Header) -> usize {
    emit_with(header, |_| (0, 0)).len()
}

pub fn emit_with(header: &Header, size_and_begin: impl Fn(VarId) -> (usize, usize)) -> Vec<u8> {
    let format = header.format;
    let mut out = Emitter { bytes: b"CDF".to_vec(), format };
    out.bytes
        .extend(VERSIONS.iter().find(|(_, known)| *known == format).map(|(version, _)| version));
    out.count(records(header));
    out.list(DIMENSIONS_TAG, header.dimensions.len());
    for dimension in &header.dimensions {
        out.name(&dimension.name);
        out.count(if dimension.unlimited { 0 } else { dimension.len });
    }
    out.attributes(&header.groups[Header::ROOT].attributes);
    out.list(VARIABLES_TAG, header.variables.len());
    for (var, variable) in header.variables.iter().enumerate() {
        out.name(&variable.name);
        out.count(variable.dims.len());
        variable.dims.iter().for_each(|&dim| out.count(dim));
        out.attributes(&variable.attributes);
        out.ty(variable.ty);
        let (size, begin) = size_and_begin(var);
        // A size that overflows its field is written as all ones.
        let most = if format == FileFormat::Data64 { usize::MAX } else { u32::MAX as usize };
        out.count(size.next_multiple_of(4).min(most));
        out.uint(begin, offset_bytes(format));
    }
    out.bytes
}

struct Emitter {
    bytes: Vec<u8>,
    format: FileFormat,
}

impl Emitter {
    fn padded(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    fn uint(&mut self, value: usize, bytes: usize) {
        self.padded(&(value as u64).to_be_bytes()[8 - bytes..]);
    }

    fn count(&mut self, count: usize) {
        self.uint(count, count_bytes(self.format));
    }

    fn list(&mut self, tag: u32, len: usize) {
        self.uint(if len == 0 { 0 } else { tag as usize }, 4);
        self.count(len);
    }

    fn name(&mut self, name: &str) {
        self.count(name.len());
        self.padded(name.as_bytes());
    }

    fn ty(&mut self, ty: DataType) {
        self.uint(1 + TYPES.iter().take_while(|&&known| known != ty).count(), 4);
    }

    fn attributes(&mut self, attributes: &Attributes) {
        self.list(ATTRIBUTES_TAG, attributes.0.len());
        for attribute in attributes.iter() {
            self.name(&attribute.name);
            self.ty(attribute.value.ty());
            self.count(attribute.value.len());
            self.padded(attribute.value.clone().into_order(ByteOrder::Big).bytes());
        }
    }
}
