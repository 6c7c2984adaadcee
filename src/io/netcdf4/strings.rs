//! Stores the strings of a large variable of a new file, from any thread.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::Result;

use crate::dataset::{ByteOrder, DataType, Header, Region, Values, VarId};
use crate::io::chunk::overlaps;
use crate::io::contiguous::Placement;
use crate::io::hdf5::{PackedStrings, REFERENCE_WORDS, place_dataset, reference_region};
use crate::io::library::Handle;

/// A collection of the heap has room for about this many short strings, and fewer would waste it.
const MIN_STRINGS: usize = 128;

pub enum StringLayout {
    /// HDF5 would first fill the variable, a string at a time. So it is left to think that nothing
    /// is written, and the header at `object` is told of the references afterwards.
    Contiguous {
        references: Placement,
        object: u64,
    },
    Chunked {
        sides: Vec<usize>,
    },
}

pub struct StringWriter<'a> {
    pub file: &'a Handle,
    pub raw: &'a File,
    pub dataset: &'a Handle,
}

impl StringLayout {
    /// `None` for a variable that is left to the library.
    pub fn new(
        file: &Handle,
        dataset: &Handle,
        header: &Header,
        var: VarId,
    ) -> Result<Option<Self>> {
        let (variable, mut shape) = (&header.variables[var], header.shape(var));
        let count: usize = shape.iter().product();
        if variable.ty != DataType::String || count < 16 * MIN_STRINGS {
            return Ok(None);
        }
        if dataset.is_chunked()? {
            let (sides, filters) = dataset.chunking(1)?;
            let is_plain = filters.is_empty() && sides.iter().product::<usize>() >= MIN_STRINGS;
            return Ok(is_plain.then_some(Self::Chunked { sides }));
        }
        if !dataset.is_unallocated()? {
            return Ok(None);
        }
        shape.push(REFERENCE_WORDS);
        let offset = file.allocate(count * REFERENCE_WORDS * size_of::<u64>())? as usize;
        let (ty, order) = (DataType::UInt64, ByteOrder::Little);
        let references = Placement { ty, order, shape, offset, record_bytes: None };
        Ok(Some(Self::Contiguous { references, object: dataset.address()? }))
    }

    /// Once HDF5 has closed the file.
    pub fn finish(&self, raw: &Arc<File>) -> Result<()> {
        match self {
            Self::Contiguous { references, object } => {
                place_dataset(raw, *object, references.offset as u64)
            }
            Self::Chunked { .. } => Ok(()),
        }
    }
}

impl StringWriter<'_> {
    /// Parts of chunks go to `by_library`, which knows what the rest of a chunk is to hold.
    pub fn write(
        &self,
        layout: &StringLayout,
        region: &Region,
        values: &Values,
        by_library: impl Fn(&Region, &Values) -> Result<()>,
    ) -> Result<()> {
        let sides = match layout {
            StringLayout::Contiguous { references, .. } => {
                let mapping = references.mapping(&reference_region(region));
                return mapping.write(&self.store(values)?, self.raw);
            }
            StringLayout::Chunked { sides } => sides,
        };
        for overlap in overlaps(region, sides) {
            let (part, strings) =
                (overlap.within(region), values.slice(&region.shape(), &overlap.place));
            match strings.len() == sides.iter().product::<usize>() {
                true => self
                    .dataset
                    .write_chunk(part.iter().map(|it| it.start), &self.store(&strings)?)?,
                false => by_library(&part, &strings)?,
            }
        }
        Ok(())
    }

    /// Puts strings in the heap, and returns their references.
    fn store(&self, strings: &Values) -> Result<Vec<u8>> {
        let packed = PackedStrings::new(strings.items())?;
        let address = self.file.allocate(packed.bytes.len())?;
        self.raw.write_all_at(&packed.bytes, address)?;
        Ok(packed.references(address))
    }
}
