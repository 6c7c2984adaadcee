//! Arrays of strings.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::chunks::ZarrChunks;
use super::description::ArrayDescription;
use super::element::ZarrElement;
use super::recoding::ArrayRecoding;
use crate::dataset::strided::StridedLayout;
use crate::dataset::{ByteOrder, Cut, DataType, Effort, Field, Region, Values, Work};
use crate::io::chunk::{ChunkId, ChunkStore, Overlap, StoredChunk, codec, overlaps};
use crate::io::remote::read_ahead;
use crate::resources::locked;

/// What a chunk of strings of any length may expand to, since its shape does not say.
pub const MAX_TEXT_CHUNK_BYTES: usize = 128 << 20;

pub struct TextArray {
    pub chunks: ZarrChunks,
    pub description: ArrayDescription,
    pub shape: Vec<usize>,
    pub fill: Values,
    /// Blocks mostly follow one another through a chunk.
    pub latest: Mutex<Option<(ChunkId, Arc<Values>)>>,
}

impl TextArray {
    fn decode(&self, stored: &StoredChunk) -> Result<Values> {
        let ArrayDescription { stored: (element, order), filters, chunks, .. } = &self.description;
        let (count, width, bytes) =
            (chunks.iter().product::<usize>(), element.width(), stored.read()?);
        let items = if *element == ZarrElement::Text {
            let stated = filters.last().and_then(|last| codec::stated_len(last, &bytes));
            let limit = stated.filter(|_| filters.len() == 1).unwrap_or(usize::MAX);
            split(&codec::expand(filters, 0, bytes, limit.min(MAX_TEXT_CHUNK_BYTES), 1)?, count)?
        } else {
            let bytes = codec::expand(filters, 0, bytes, count * width, width)?;
            ensure!(
                bytes.len() == count * width,
                "it holds {} bytes instead of {}",
                bytes.len(),
                count * width
            );
            let is_wide = matches!(element, ZarrElement::Unicode(_));
            bytes
                .chunks_exact(width)
                .map(|item| unpadded(item, is_wide.then_some(*order)))
                .collect()
        };
        Ok(ArrayRecoding::of(&self.description).undo(Values::from_items(DataType::String, items)))
    }

    fn chunk(&self, id: &ChunkId) -> Result<Option<Arc<Values>>> {
        if let Some((_, values)) = locked(&self.latest).as_ref().filter(|(latest, _)| latest == id)
        {
            return Ok(Some(values.clone()));
        }
        let Some(stored) = self.chunks.fetch(id)? else { return Ok(None) };
        let damaged = || format!("{} is damaged or too large", self.chunks.label(id, stored.entry));
        let values = Arc::new(self.decode(&stored).with_context(damaged)?);
        *locked(&self.latest) = Some((id.clone(), values.clone()));
        Ok(Some(values))
    }

    fn foresee(&self, overlap: &Overlap) -> usize {
        self.chunks.foresee(&overlap.chunk).ok().flatten().map_or(0, |entry| entry.len as usize)
    }
}

/// The count, then each string after its length.
fn split(mut bytes: &[u8], count: usize) -> Result<Vec<Vec<u8>>> {
    const SHORT: &str = "its strings end early";
    let number = |bytes: &mut &[u8]| {
        let digits = bytes.split_off(..4).and_then(<[u8]>::first_chunk).context(SHORT)?;
        anyhow::Ok(u32::from_le_bytes(*digits) as usize)
    };
    ensure!(number(&mut bytes)? == count, "it does not hold {count} strings");
    (0..count)
        .map(|_| {
            let len = number(&mut bytes)?;
            Ok(bytes.split_off(..len).context(SHORT)?.to_vec())
        })
        .collect()
}

/// The inverse of [`split`].
pub fn joined(items: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = (items.len() as u32).to_le_bytes().to_vec();
    for item in items {
        let text = String::from_utf8_lossy(item);
        bytes.extend((text.len() as u32).to_le_bytes().iter().chain(text.as_bytes()));
    }
    bytes
}

/// As UTF-8. `wide` is the byte order of UTF-32.
fn unpadded(item: &[u8], wide: Option<ByteOrder>) -> Vec<u8> {
    let Some(order) = wide else {
        return item.iter().copied().take_while(|&byte| byte != 0).collect();
    };
    let number = if order == ByteOrder::Big { u32::from_be_bytes } else { u32::from_le_bytes };
    let numbers = item.as_chunks().0.iter().map(|&bytes| number(bytes)).take_while(|&it| it != 0);
    let text = numbers.map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER));
    text.collect::<String>().into_bytes()
}

impl Field for TextArray {
    fn ty(&self) -> DataType {
        DataType::String
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let (sides, mut block) = (&self.description.chunks, self.fill.repeated(region.elements()));
        let read = read_ahead(
            overlaps(region, sides),
            |it| _ = self.foresee(it),
            |overlap| {
                if let Some(values) = self.chunk(&overlap.chunk)? {
                    let to = StridedLayout::of_region(&region.shape(), &overlap.place);
                    let from = StridedLayout::of_region(sides, &overlap.inside);
                    block.copy_from(&to, &values, &from, &overlap.inside.shape());
                }
                Ok(())
            },
        );
        read.with_context(|| self.chunks.failure()).map(|()| block)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        for overlap in overlaps(region, &self.description.chunks) {
            work.add(Effort::ReadBytes, self.foresee(&overlap));
            work.add(Effort::DecodedChunks, 1);
        }
        work.add(Effort::ScalarSteps, 5 * region.elements());
        work.hold(
            self.description.chunks.iter().product::<usize>() * DataType::String.nominal_size(),
        );
    }

    fn grain(&self) -> Vec<Cut> {
        self.description.chunks.iter().map(|&side| Cut::every(side)).collect()
    }
}
