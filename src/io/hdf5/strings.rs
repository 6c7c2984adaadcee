//! Variables of strings, read and written through the global heap without HDF5's library, which
//! takes a lock, a lookup and an allocation for each string.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::heap::GlobalHeap;
use super::image::Hdf5Image;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Span, Values, Work};
use crate::io::bytes::Bytes;

/// A string's reference is read and written as this many `UInt64`, along a further axis.
pub const REFERENCE_WORDS: usize = GlobalHeap::REFERENCE_BYTES / size_of::<u64>();
/// Every byte of the reference of a string that was never written. No real one is like it.
pub const UNWRITTEN_BYTE: u8 = 0xff;

/// Where the references of a region of strings are.
pub fn reference_region(region: &Region) -> Region {
    region.iter().copied().chain([Span::new(0, REFERENCE_WORDS)]).collect()
}

pub struct HeapStrings {
    pub references: FieldRef,
    pub file: Arc<dyn Bytes>,
    pub base: u64,
    /// Reads the blocks that have unwritten strings, and names any damage.
    pub library: FieldRef,
}

impl HeapStrings {
    fn follow(&self, region: &Region) -> Result<Values> {
        let references = self.references.read(&reference_region(region))?;
        let image = Hdf5Image::new(self.file.clone(), self.base)?;
        let mut heap = GlobalHeap::default();
        let string = |reference| {
            let content = heap.content(&image, reference, 1)?;
            Ok(content.split(|&byte| byte == 0).next().unwrap_or(content).to_vec())
        };
        let strings = references.bytes().chunks(GlobalHeap::REFERENCE_BYTES).map(string);
        Ok(Values::from_items(DataType::String, strings.collect::<Result<_>>()?))
    }
}

impl Field for HeapStrings {
    fn ty(&self) -> DataType {
        DataType::String
    }

    fn shape(&self) -> &[usize] {
        self.library.shape()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.follow(region).or_else(|_| self.library.read(region))
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        /// A guess at a string in the heap, with its header.
        const STORED_BYTES: usize = 40;
        self.references.cost(&reference_region(region), work);
        work.add(Effort::ReadBytes, region.elements() * STORED_BYTES);
        work.add(Effort::StringElements, region.elements());
    }

    fn grain(&self) -> Vec<Cut> {
        self.library.grain()
    }
}

/// Strings as collections of the global heap, one after another.
pub struct PackedStrings {
    pub bytes: Vec<u8>,
    /// Each string's length, its collection's offset in `bytes`, and its number there.
    places: Vec<(u32, usize, u16)>,
}

impl PackedStrings {
    const HEADER_BYTES: usize = 16;
    /// The least that the format allows, and the most that HDF5 gives to several strings.
    const COLLECTION_BYTES: (usize, usize) = (4096, 65535);

    pub fn new(strings: &[Vec<u8>]) -> Result<Self> {
        let room = |string: &[u8]| Self::HEADER_BYTES + string.len().next_multiple_of(8);
        let all: usize = strings.iter().map(|string| room(string)).sum();
        let mut packed = Self {
            bytes: Vec::with_capacity(all + all / 1024 + Self::COLLECTION_BYTES.0),
            places: Vec::with_capacity(strings.len()),
        };
        // The library would store a string only up to its first NUL.
        let strings = strings.iter().map(|it| it.split(|&byte| byte == 0).next().unwrap_or(it));
        let mut strings = strings.peekable();
        while strings.peek().is_some() {
            let (start, mut number) = (packed.bytes.len(), 0_u16);
            packed.bytes.extend(b"GCOL\x01\0\0\0\0\0\0\0\0\0\0\0");
            while let Some(string) = strings.next_if(|string| {
                number == 0 || packed.bytes.len() - start + room(string) <= Self::COLLECTION_BYTES.1
            }) {
                number += 1;
                let len = string.len().try_into().context("a string is longer than 4 GiB")?;
                let end = packed.bytes.len() + room(string);
                packed.add_header(number, string.len());
                packed.bytes.extend_from_slice(string);
                packed.bytes.resize(end, 0);
                packed.places.push((len, start, number));
            }
            let end = packed.bytes.len().max(start + Self::COLLECTION_BYTES.0);
            if let free @ Self::HEADER_BYTES.. = end - packed.bytes.len() {
                packed.add_header(0, free);
            }
            packed.bytes.resize(end, 0);
            packed.bytes[start + 8..][..8].copy_from_slice(&((end - start) as u64).to_le_bytes());
        }
        Ok(packed)
    }

    fn add_header(&mut self, number: u16, len: usize) {
        self.bytes.extend_from_slice(&u64::from(number).to_le_bytes());
        self.bytes.extend_from_slice(&(len as u64).to_le_bytes());
    }

    /// What stands for each string in its variable, once `bytes` are at `address`.
    pub fn references(&self, address: u64) -> Vec<u8> {
        let mut references = Vec::with_capacity(self.places.len() * GlobalHeap::REFERENCE_BYTES);
        for &(len, offset, number) in &self.places {
            references.extend_from_slice(&len.to_le_bytes());
            references.extend_from_slice(&(address + offset as u64).to_le_bytes());
            references.extend_from_slice(&u32::from(number).to_le_bytes());
        }
        references
    }
}
