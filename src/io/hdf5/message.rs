//! The messages of an object header that describe a dataset or an attribute.

use anyhow::{Result, ensure};

use super::heap::GlobalHeap;
use super::image::{ByteCursor, Hdf5Image, UNDEFINED};
use super::{Unfamiliar, familiar};
use crate::dataset::{ByteOrder, DataType, Filter, Values};
use crate::io::chunk::filter;
use crate::io::stored::{Hdf5Layout, Lister, Unwritten};

#[derive(Default)]
pub struct Dataspace {
    pub extent: Vec<usize>,
    /// Whether the first axis can grow without limit.
    pub unlimited: bool,
    /// Whether it has no elements at all, not even a scalar's one.
    pub null: bool,
}

impl Dataspace {
    pub fn parse(mut at: ByteCursor) -> Result<Self> {
        let (version, rank, flags, kind) = (at.u8()?, at.u8()?, at.u8()?, at.u8()?);
        familiar(matches!(version, 1 | 2) && rank <= 32 && flags <= 1)?;
        at.take(if version == 1 { 4 } else { 0 })?;
        let extent = (0..rank).map(|_| Ok(at.u64()? as usize)).collect::<Result<_>>()?;
        let unlimited = rank > 0 && flags == 1 && at.u64()? == UNDEFINED;
        Ok(Self { extent, unlimited, null: version == 2 && kind == 2 })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Datatype {
    Number(DataType, ByteOrder),
    FixedText(usize),
    VariableText,
    /// Variable-length lists of objects' addresses.
    References,
}

impl Datatype {
    pub fn parse(mut at: ByteCursor) -> Result<Self> {
        use DataType::*;
        let (class, bits, size) = (at.u8()? & 0x0f, at.uint(3)?, at.u32()? as usize);
        let order = if bits & 1 == 1 { ByteOrder::Big } else { ByteOrder::Little };
        match (class, size) {
            (0, 1 | 2 | 4 | 8) => {
                familiar(at.u16()? == 0 && at.u16()? == 8 * size)?;
                let signed = [Byte, Short, Int, Int64][size.ilog2() as usize];
                Ok(Self::Number(if bits & 8 != 0 { signed } else { signed.unsigned() }, order))
            }
            (1, 4 | 8) => {
                // IEEE 754: where the sign, exponent and mantissa lie, and the exponent's bias.
                let (ty, ieee): (_, &[u8]) = match size {
                    4 => (Float, &[0, 0, 32, 0, 23, 8, 0, 23, 127, 0, 0, 0]),
                    _ => (Double, &[0, 0, 64, 0, 52, 11, 0, 52, 255, 3, 0, 0]),
                };
                familiar(bits & !1 == (8 * size as u64 - 1) << 8 | 0x20 && at.take(12)? == ieee)?;
                Ok(Self::Number(ty, order))
            }
            (3, 1..) => Ok(Self::FixedText(size)),
            (9, GlobalHeap::REFERENCE_BYTES) if bits & 0x0f == 1 => Ok(Self::VariableText),
            (9, GlobalHeap::REFERENCE_BYTES) if at.take(8)? == [0x17, 0, 0, 0, 8, 0, 0, 0] => {
                Ok(Self::References)
            }
            _ => Err(Unfamiliar.into()),
        }
    }
}

pub fn parse_fill(mut at: ByteCursor) -> Result<Unwritten> {
    const NEVER: u8 = 1;
    let (when, undefined, has_value) = match at.u8()? {
        2 => {
            let (_, when, defined) = (at.u8()?, at.u8()?, at.u8()? != 0);
            (when, !defined, defined)
        }
        3 => {
            let flags = at.u8()?;
            (flags >> 2 & 3, flags & 0x10 != 0, flags & 0x20 != 0)
        }
        _ => return Err(Unfamiliar.into()),
    };
    let len = if has_value { at.u32()? as usize } else { 0 };
    Ok(match len {
        0 if undefined || when == NEVER => Unwritten::Undefined,
        0 => Unwritten::Zeros,
        _ => Unwritten::Value(at.take(len)?.to_vec()),
    })
}

/// Where the data of `bytes` bytes lies, and the shape of its chunks if it has any.
pub fn parse_layout(
    mut at: ByteCursor,
    image: &Hdf5Image,
    bytes: usize,
) -> Result<(Hdf5Layout, Option<Vec<usize>>)> {
    const WRONG_SIZE: &str = "the file is damaged: a variable's size does not match its shape";
    let (version, class) = (at.u8()?, at.u8()?);
    match (version, class) {
        (3 | 4, 0) => {
            ensure!(at.u16()? == bytes, WRONG_SIZE);
            Ok((Hdf5Layout::Compact(at.take(bytes)?.to_vec()), None))
        }
        (3 | 4, 1) => {
            let address = Some(at.u64()?).filter(|&address| address != UNDEFINED);
            ensure!(at.u64()? == bytes as u64 || address.is_none(), WRONG_SIZE);
            Ok((
                Hdf5Layout::Contiguous(address.map(|address| address.saturating_add(image.base))),
                None,
            ))
        }
        (3, 2) => {
            // The last side is the size of an element.
            let (sides, root) = (at.u8()?, at.u64()?);
            let shape = (1..sides).map(|_| Ok(at.u32()? as usize)).collect::<Result<_>>()?;
            Ok((Hdf5Layout::Chunked(Lister::Tree { base: image.base, root }), Some(shape)))
        }
        _ => Err(Unfamiliar.into()),
    }
}

pub fn parse_filters(mut at: ByteCursor, width: Option<usize>) -> Result<Vec<Filter>> {
    let (version, count) = (at.u8()?, at.u8()?);
    familiar(matches!(version, 1 | 2) && count <= 32)?;
    at.take(if version == 1 { 6 } else { 0 })?;
    let filter = |_| {
        let id = at.u16()? as u32;
        let name_len = if version == 1 || id >= 256 { at.u16()? } else { 0 };
        let (_, count) = (at.u16()?, at.u16()?);
        at.take(name_len)?;
        let parameters = (0..count).map(|_| at.u32()).collect::<Result<Vec<_>>>()?;
        at.take(if version == 1 { count % 2 * 4 } else { 0 })?;
        Ok(filter::filter_of(id, &parameters, width))
    };
    (0..count).map(filter).collect()
}

/// An attribute message, split but not yet interpreted.
pub struct RawAttribute<'a> {
    pub name: &'a [u8],
    datatype: ByteCursor<'a>,
    dataspace: ByteCursor<'a>,
    data: ByteCursor<'a>,
}

impl<'a> RawAttribute<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        let mut at = ByteCursor(body);
        let (version, shared) = (at.u8()?, at.u8()?);
        familiar(matches!(version, 1..=3) && shared == 0)?;
        let lens = [at.u16()?, at.u16()?, at.u16()?];
        at.take(usize::from(version == 3))?;
        let alignment = if version == 1 { 8 } else { 1 };
        let [name, datatype, dataspace] = lens.map(|len| at.take(len.next_multiple_of(alignment)));
        Ok(Self {
            name: until_nul(name?),
            datatype: ByteCursor(datatype?),
            dataspace: ByteCursor(dataspace?),
            data: at,
        })
    }

    /// The type, the rank, and the bytes of each element.
    fn elements(&self) -> Result<(Datatype, usize, std::slice::ChunksExact<'a, u8>)> {
        let (datatype, space) =
            (Datatype::parse(self.datatype)?, Dataspace::parse(self.dataspace)?);
        familiar(space.extent.len() <= 1)?;
        let len = if space.null { 0 } else { space.extent.iter().product() };
        let width = match datatype {
            Datatype::Number(ty, _) => ty.nominal_size(),
            Datatype::FixedText(len) => len,
            Datatype::VariableText | Datatype::References => GlobalHeap::REFERENCE_BYTES,
        };
        let bytes = { self.data }.take(width.saturating_mul(len))?;
        Ok((datatype, space.extent.len(), bytes.chunks_exact(width)))
    }

    /// The value as libnetcdf presents it.
    pub fn value(&self, image: &Hdf5Image, heap: &mut GlobalHeap) -> Result<Values> {
        let (datatype, rank, elements) = self.elements()?;
        let bytes = |width: usize| &self.data.0[..elements.len() * width];
        let items = match datatype {
            Datatype::Number(ty, order) => {
                return Ok(Values::from_bytes(ty, order, bytes(ty.nominal_size())).into_native());
            }
            Datatype::FixedText(len) if rank == 0 => {
                return Ok(Values::from_bytes(DataType::Char, ByteOrder::NATIVE, bytes(len)));
            }
            Datatype::FixedText(_) => elements.map(|text| until_nul(text).to_vec()).collect(),
            Datatype::VariableText => elements
                .map(|reference| Ok(until_nul(heap.content(image, reference, 1)?).to_vec()))
                .collect::<Result<_>>()?,
            Datatype::References => return Err(Unfamiliar.into()),
        };
        Ok(Values::from_items(DataType::String, items))
    }

    /// The address of the one dimension scale that is attached to each axis.
    pub fn scales(&self, image: &Hdf5Image, heap: &mut GlobalHeap) -> Result<Vec<u64>> {
        let (datatype, _, elements) = self.elements()?;
        familiar(datatype == Datatype::References)?;
        let scale = |reference| {
            let addresses = heap.content(image, reference, 8)?;
            familiar(addresses.len() == 8)?;
            ByteCursor(addresses).u64()
        };
        elements.map(scale).collect()
    }
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}
