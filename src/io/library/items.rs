//! Strings and user types, between libnetcdf's pointer-laden memory and self-contained items.

use std::ffi::{CStr, c_char, c_void};

use anyhow::{Result, ensure};

use crate::dataset::{ByteOrder, DataType, TypeClass, UserType, Values};
use crate::io::wire::{put_values, user_parts};

const WORD: usize = size_of::<usize>();

/// The bytes of one element in libnetcdf's memory.
pub fn memory_size(types: &[UserType], ty: DataType) -> usize {
    let DataType::User(id) = ty else { return ty.size().unwrap_or(WORD) };
    match types[id].class {
        TypeClass::Enum { base, .. } => memory_size(types, base),
        TypeClass::Opaque { size } | TypeClass::Compound { size, .. } => size,
        // A length, then a pointer.
        TypeClass::Vlen { .. } => 2 * WORD,
    }
}

/// The type, offset and count of each part of an element that holds its parts in itself.
fn inline_parts(class: &TypeClass) -> Vec<(DataType, usize, usize)> {
    match class {
        TypeClass::Enum { base, .. } => vec![(*base, 0, 1)],
        TypeClass::Opaque { size } => vec![(DataType::UByte, 0, *size)],
        TypeClass::Compound { members, .. } => members
            .iter()
            .map(|member| (member.ty, member.offset, member.shape.iter().product()))
            .collect(),
        TypeClass::Vlen { .. } => Vec::new(),
    }
}

/// # Safety
/// `memory` holds whole elements of `ty` as libnetcdf returns them, with valid or null pointers.
pub unsafe fn decode(types: &[UserType], ty: DataType, memory: &[u8]) -> Values {
    if ty.size().is_some() {
        return Values::from_bytes(ty, ByteOrder::NATIVE, memory);
    }
    let word = |bytes: &[u8], index: usize| usize::from_ne_bytes(bytes.as_chunks().0[index]);
    let item = |element: &[u8]| {
        let mut item = Vec::new();
        let DataType::User(id) = ty else {
            let text = std::ptr::with_exposed_provenance::<c_char>(word(element, 0));
            // SAFETY: a string's pointer is null or leads to terminated text.
            return if text.is_null() {
                item
            } else {
                unsafe { CStr::from_ptr(text) }.to_bytes().to_vec()
            };
        };
        if let TypeClass::Vlen { base } = types[id].class {
            let (len, first) =
                (word(element, 0), std::ptr::with_exposed_provenance::<u8>(word(element, 1)));
            // SAFETY: a vlen's pointer is null or leads to that many valid elements.
            put_values(&mut item, &unsafe {
                let elements = if first.is_null() {
                    &[]
                } else {
                    std::slice::from_raw_parts(first, len * memory_size(types, base))
                };
                decode(types, base, elements)
            });
        }
        for (part, offset, count) in inline_parts(&types[id].class) {
            // SAFETY: the parts of a valid element are valid.
            put_values(&mut item, &unsafe {
                decode(types, part, &element[offset..][..count * memory_size(types, part)])
            });
        }
        item
    };
    Values::from_items(ty, memory.chunks_exact(memory_size(types, ty).max(1)).map(item).collect())
}

/// Values as libnetcdf takes them, with everything that they point to.
pub struct CValues {
    top: usize,
    /// Whole words, for alignment.
    buffers: Vec<Vec<u64>>,
}

impl CValues {
    pub fn of(types: &[UserType], values: &Values) -> Result<Self> {
        let mut image = Self { top: 0, buffers: Vec::new() };
        image.top = image.allocate(types, values.ty(), values)?;
        Ok(image)
    }

    pub fn as_ptr(&self) -> *const c_void {
        std::ptr::with_exposed_provenance(self.top)
    }

    /// The address of a copy of `values`, which is followed by at least one zero byte.
    fn allocate(&mut self, types: &[UserType], ty: DataType, values: &Values) -> Result<usize> {
        let bytes = values.len() * memory_size(types, ty);
        let mut buffer = vec![0_u64; bytes / 8 + 1];
        self.place(types, ty, values, &mut bytemuck::cast_slice_mut(&mut buffer)[..bytes])?;
        let address = buffer.as_ptr().expose_provenance();
        self.buffers.push(buffer);
        Ok(address)
    }

    fn place(
        &mut self,
        types: &[UserType],
        ty: DataType,
        values: &Values,
        memory: &mut [u8],
    ) -> Result<()> {
        let size = memory_size(types, ty);
        ensure!(
            values.ty().size() == ty.size() && values.len() * size == memory.len(),
            "a value does not match its user-defined type"
        );
        if ty.size().is_some() {
            memory.copy_from_slice(values.clone().into_native().bytes());
            return Ok(());
        }
        for (item, element) in values.items().iter().zip(memory.chunks_exact_mut(size.max(1))) {
            let DataType::User(id) = ty else {
                let text = Values::from_bytes(DataType::Char, ByteOrder::NATIVE, item);
                element
                    .copy_from_slice(&self.allocate(types, DataType::Char, &text)?.to_ne_bytes());
                continue;
            };
            let parts = user_parts(item)?;
            if let (TypeClass::Vlen { base }, [elements]) = (&types[id].class, &parts[..]) {
                let words = [elements.len(), self.allocate(types, *base, elements)?];
                element.copy_from_slice(bytemuck::bytes_of(&words));
            }
            for ((ty, offset, count), part) in
                inline_parts(&types[id].class).into_iter().zip(&parts)
            {
                self.place(
                    types,
                    ty,
                    part,
                    &mut element[offset..][..count * memory_size(types, ty)],
                )?;
            }
        }
        Ok(())
    }
}
