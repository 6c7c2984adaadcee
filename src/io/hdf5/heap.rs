//! HDF5's heaps: fractal ones hold many links or attributes, global ones variable-length values.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::{Context, Result};

use super::btree::TreeRecords;
use super::familiar;
use super::image::{ByteCursor, Hdf5Image, UNDEFINED, check_sum, signed, verified};

const MISSING_OBJECT: &str = "the file is damaged: an object is missing from an HDF5 heap";

/// A fractal heap, read whole.
pub struct FractalHeap {
    /// Bytes of an offset within the heap.
    offset_bytes: usize,
    /// Blocks by their offset in the heap, rising.
    blocks: Vec<(u64, Vec<u8>)>,
    /// Address and length of the objects too large for a block, by number.
    huge: HashMap<u64, (u64, u64)>,
}

/// Blocks lie in rows of `width`. The first two rows have blocks of `first` bytes, and each later
/// row doubles that. Blocks above `largest_direct` are tables of the same form.
struct DoublingTable {
    width: u64,
    first: u64,
    largest_direct: u64,
    checksummed: bool,
}

impl FractalHeap {
    pub fn read(image: &Hdf5Image, address: u64) -> Result<Self> {
        let header = image.read(address, 146)?;
        let mut at = signed(&header, b"FRHP")?;
        let (version, id_bytes, filter_bytes, flags) = (at.u8()?, at.u16()?, at.u16()?, at.u8()?);
        familiar(version == 0 && id_bytes <= 8 && filter_bytes == 0)?;
        verified(&header, b"FRHP")?;
        at.take(12)?;
        let huge_index = at.u64()?;
        at.take(80)?;
        let table = DoublingTable {
            width: at.u16()? as u64,
            first: at.u64()?,
            largest_direct: at.u64()?,
            checksummed: flags & 2 != 0,
        };
        let (offset_bits, _, root, rows) = (at.u16()?, at.u16()?, at.u64()?, at.u16()?);
        familiar(
            table.width.is_power_of_two()
                && table.width <= 64
                && table.first.is_power_of_two()
                && table.first <= table.largest_direct,
        )?;
        familiar(table.largest_direct <= 1 << 24 && offset_bits <= 40 && rows <= 32)?;

        let mut heap = Self {
            offset_bytes: offset_bits.div_ceil(8),
            blocks: Vec::new(),
            huge: HashMap::new(),
        };
        match (root, rows) {
            (UNDEFINED, _) => {}
            (_, 0) => heap.read_direct(image, &table, root, 0, table.first)?,
            _ => heap.read_indirect(image, &table, root, 0, rows as u32)?,
        }
        if huge_index != UNDEFINED {
            for mut record in TreeRecords::read(image, huge_index)?.iter() {
                let place = (record.u64()?, record.u64()?);
                heap.huge.insert(record.u64()?, place);
            }
        }
        Ok(heap)
    }

    /// Skips the start of a block, which must be the one at `offset` in the heap.
    fn enter(&self, at: &mut ByteCursor, offset: u64) -> Result<()> {
        at.take(9)?;
        familiar(at.uint(self.offset_bytes)? == offset)
    }

    fn read_direct(
        &mut self,
        image: &Hdf5Image,
        table: &DoublingTable,
        address: u64,
        offset: u64,
        len: u64,
    ) -> Result<()> {
        let mut block = image.read(address, len)?;
        self.enter(&mut signed(&block, b"FHDB")?, offset)?;
        if table.checksummed {
            // The sum covers the whole block, with zeros in its own place.
            let field =
                block[13 + self.offset_bytes..].first_chunk_mut().context(MISSING_OBJECT)?;
            let stored = std::mem::take(field);
            check_sum(&block, stored)?;
        }
        self.blocks.push((offset, block));
        Ok(())
    }

    fn read_indirect(
        &mut self,
        image: &Hdf5Image,
        table: &DoublingTable,
        address: u64,
        mut offset: u64,
        rows: u32,
    ) -> Result<()> {
        let block = image
            .read(address, 17 + self.offset_bytes as u64 + u64::from(rows) * table.width * 8)?;
        let mut at = verified(&block, b"FHIB")?;
        self.enter(&mut at, offset)?;
        for row in 0..rows {
            let len = table.first << row.saturating_sub(1);
            for _ in 0..table.width {
                match at.u64()? {
                    UNDEFINED => {}
                    child if len <= table.largest_direct => {
                        self.read_direct(image, table, child, offset, len)?
                    }
                    child => self.read_indirect(
                        image,
                        table,
                        child,
                        offset,
                        row.saturating_sub(table.width.ilog2()),
                    )?,
                }
                offset += len;
            }
        }
        Ok(())
    }

    pub fn object(&self, image: &Hdf5Image, id: &[u8]) -> Result<Vec<u8>> {
        const IN_BLOCK: u8 = 0x00;
        const HUGE: u8 = 0x10;
        let mut at = ByteCursor(id);
        let kind = at.u8()?;
        if kind == HUGE {
            let &(address, len) = self.huge.get(&at.uint(at.0.len())?).context(MISSING_OBJECT)?;
            return image.read(address, len);
        }
        familiar(kind == IN_BLOCK)?;
        let (offset, len) = (at.uint(self.offset_bytes)?, at.uint(at.0.len())? as usize);
        let (start, block) = self.blocks
            [..self.blocks.partition_point(|(start, _)| *start <= offset)]
            .last()
            .context(MISSING_OBJECT)?;
        let within = (offset - start) as usize;
        Ok(block.get(within..within + len).context(MISSING_OBJECT)?.to_vec())
    }
}

/// The global heap's collections, each read when first needed.
#[derive(Default)]
pub struct GlobalHeap(BTreeMap<u64, Collection>);

struct Collection {
    bytes: Vec<u8>,
    /// By number.
    objects: Vec<Option<Range<usize>>>,
}

impl GlobalHeap {
    /// Bytes of a variable-length value's reference to its content.
    pub const REFERENCE_BYTES: usize = 16;
    const MAX_COLLECTIONS: usize = 64;

    /// The content of a variable-length value whose items have `item_bytes` each.
    pub fn content(
        &mut self,
        image: &Hdf5Image,
        reference: &[u8],
        item_bytes: usize,
    ) -> Result<&[u8]> {
        let mut at = ByteCursor(reference);
        let (items, address, index) = (at.u32()? as usize, at.u64()?, at.u32()?);
        if items == 0 {
            return Ok(&[]);
        }
        // Strings that were written in another order may each lie in a collection of its own.
        if self.0.len() >= Self::MAX_COLLECTIONS && !self.0.contains_key(&address) {
            self.0.clear();
        }
        let collection = match self.0.entry(address) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Collection::read(image, address)?),
        };
        let range = collection
            .objects
            .get(index as usize)
            .and_then(Option::as_ref)
            .filter(|range| range.len() == items * item_bytes)
            .context(MISSING_OBJECT)?;
        Ok(&collection.bytes[range.clone()])
    }
}

impl Collection {
    fn read(image: &Hdf5Image, address: u64) -> Result<Self> {
        let header = image.read(address, 16)?;
        let mut at = signed(&header, b"GCOL")?;
        at.take(4)?;
        let bytes = image.read(address, at.u64()?)?;
        let mut at = ByteCursor(&bytes);
        at.take(header.len())?;
        let mut objects = Vec::new();
        while at.0.len() >= 16 {
            let (index, _, len) = (at.u16()?, at.take(6)?, at.u64()? as usize);
            // Object 0 is the free space at the end.
            if index == 0 {
                break;
            }
            let start = bytes.len() - at.0.len();
            at.take(len)?;
            at.take(len.next_multiple_of(8) - len)?;
            objects.resize(objects.len().max(index + 1), None);
            objects[index] = Some(start..start + len);
        }
        Ok(Self { bytes, objects })
    }
}
