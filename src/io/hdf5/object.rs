//! An HDF5 object header: its messages, and its links and attributes in order of creation.

use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::btree::TreeRecords;
use super::familiar;
use super::heap::FractalHeap;
use super::image::{ByteCursor, Hdf5Image, UNDEFINED, lookup3, signed, verified};

/// The types of message, as the format specification numbers them.
pub mod kind {
    pub const DATASPACE: u8 = 0x01;
    pub const LINK_INFO: u8 = 0x02;
    pub const DATATYPE: u8 = 0x03;
    pub const FILL_VALUE: u8 = 0x05;
    pub const LINK: u8 = 0x06;
    pub const LAYOUT: u8 = 0x08;
    pub const FILTERS: u8 = 0x0b;
    pub const ATTRIBUTE: u8 = 0x0c;
    pub const CONTINUATION: u8 = 0x10;
    pub const ATTRIBUTE_INFO: u8 = 0x15;
    /// Padding, the old copy of the fill value, group sizing, comments, times and link counts.
    pub const HARMLESS: [u8; 7] = [0x00, 0x04, 0x0a, 0x0d, 0x0e, 0x12, 0x16];
}

/// A message's flag for being stored elsewhere, as a named type is.
const SHARED: u8 = 0x02;

struct Message {
    kind: u8,
    order: u64,
    body: Range<usize>,
    /// The block of the file that holds it, and the bytes of messages from its body on.
    block: Range<u64>,
    from_end: usize,
}

#[derive(Default)]
pub struct Object {
    bodies: Vec<u8>,
    messages: Vec<Message>,
    /// Whether it has messages that were left out, or is of a form that netCDF does not write.
    is_unusual: bool,
}

/// How a header's messages are prefixed.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Version1,
    Version2 { tracks_order: bool },
}

pub struct Hdf5Link {
    pub name: Vec<u8>,
    pub address: u64,
}

/// Tells the header at `object`, of a contiguous dataset that has no room yet, where its data is.
pub fn place_dataset(file: &Arc<File>, object: u64, data: u64) -> Result<()> {
    const UNPLACED: &str = "HDF5 gave a variable a header of an unexpected form";
    let image = Hdf5Image::new(file.clone(), 0)?;
    let header = Object::read(&image, object).context(UNPLACED)?;
    let layout = header.messages.iter().find(|it| it.kind == kind::LAYOUT).context(UNPLACED)?;
    let mut block = image.read(layout.block.start, layout.block.end - layout.block.start)?;
    let (messages, checksum) = block.split_last_chunk_mut().context(UNPLACED)?;
    let start = messages.len() - layout.from_end;
    let [3 | 4, 1, address @ ..] = &mut messages[start..start + 10] else { bail!(UNPLACED) };
    ensure!(*address == UNDEFINED.to_le_bytes(), UNPLACED);
    address.copy_from_slice(&data.to_le_bytes());
    *checksum = lookup3(messages).to_le_bytes();
    Ok(file.write_all_at(&block, layout.block.start)?)
}

impl Object {
    /// Reads a version 2 header that tracks the order of attributes, as netCDF's all do.
    pub fn read(image: &Hdf5Image, address: u64) -> Result<Self> {
        let object = Self::read_any(image, address)?;
        familiar(!object.is_unusual)?;
        Ok(object)
    }

    /// Reads those messages of any header that are known here.
    pub fn read_any(image: &Hdf5Image, address: u64) -> Result<Self> {
        let (mut object, mut pending, mut seen) = (Self::default(), Vec::new(), HashSet::new());
        let mut block = image.read_up_to(address, 1024)?;
        // A version 1 header begins with its version.
        let form = if block.first() == Some(&1) {
            let mut at = ByteCursor(&block);
            at.take(8)?;
            pending.push((address + 16, at.u32()?.into()));
            Form::Version1
        } else {
            let mut at = signed(&block, b"OHDR")?;
            let (version, flags) = (at.u8()?, at.u8()?);
            familiar(version == 2)?;
            at.take(
                if flags & 0x20 != 0 { 16 } else { 0 } + if flags & 0x10 != 0 { 4 } else { 0 },
            )?;
            let messages_len = at.uint(1 << (flags & 3))?;
            let prefix = block.len() - at.0.len();
            let len = messages_len.saturating_add(prefix as u64 + 4);
            if len > block.len() as u64 {
                block = image.read(address, len)?;
            }
            let mut at = verified(&block[..len as usize], b"OHDR")?;
            at.take(prefix - 4)?;
            let form = Form::Version2 { tracks_order: flags & 0x04 != 0 };
            object.add_messages(at, form, address..address + len, &mut pending)?;
            form
        };
        object.is_unusual |= form != Form::Version2 { tracks_order: true };
        while let Some((address, len)) = pending.pop() {
            ensure!(
                seen.insert(address),
                "the file is damaged: an HDF5 object header continues in a loop"
            );
            let block = image.read(address, len)?;
            let at = if form == Form::Version1 {
                ByteCursor(&block)
            } else {
                verified(&block, b"OCHK")?
            };
            object.add_messages(at, form, address..address + len, &mut pending)?;
        }
        Ok(object)
    }

    fn add_messages(
        &mut self,
        mut at: ByteCursor,
        form: Form,
        block: Range<u64>,
        continuations: &mut Vec<(u64, u64)>,
    ) -> Result<()> {
        use kind::*;
        // The last field is the order of creation, or else padding.
        let (kind_bytes, last_bytes) = match form {
            Form::Version1 => (2, 3),
            Form::Version2 { tracks_order } => (1, if tracks_order { 2 } else { 0 }),
        };
        // Fewer bytes than a message's prefix are a gap.
        while at.0.len() >= kind_bytes + 3 + last_bytes {
            let kind = u8::try_from(at.uint(kind_bytes)?).unwrap_or(u8::MAX);
            let (len, flags, order) = (at.u16()?, at.u8()?, at.uint(last_bytes)?);
            let mut body = ByteCursor(at.take(len)?);
            match kind {
                CONTINUATION => continuations.push((body.u64()?, body.u64()?)),
                DATASPACE | LINK_INFO | DATATYPE | FILL_VALUE | LINK | LAYOUT | FILTERS
                | ATTRIBUTE | ATTRIBUTE_INFO
                    if flags & SHARED == 0 =>
                {
                    self.messages.push(Message {
                        kind,
                        order,
                        body: self.bodies.len()..self.bodies.len() + len,
                        block: block.clone(),
                        from_end: len + at.0.len(),
                    });
                    self.bodies.extend_from_slice(body.0);
                }
                _ => self.is_unusual |= !HARMLESS.contains(&kind),
            }
        }
        Ok(())
    }

    fn all(&self, kind: u8) -> impl Iterator<Item = (u64, &[u8])> {
        self.messages
            .iter()
            .filter(move |message| message.kind == kind)
            .map(|message| (message.order, &self.bodies[message.body.clone()]))
    }

    pub fn message(&self, kind: u8) -> Option<ByteCursor<'_>> {
        self.all(kind).next().map(|(_, body)| ByteCursor(body))
    }

    /// The heap and the index by name that take over when a header has many links or attributes.
    fn dense(
        &self,
        image: &Hdf5Image,
        info: u8,
        counter_bytes: usize,
    ) -> Result<Option<(FractalHeap, TreeRecords)>> {
        let Some(mut at) = self.message(info) else {
            return Ok(None);
        };
        familiar(at.u8()? == 0 && at.u8()? & 1 != 0)?;
        at.take(counter_bytes)?;
        match at.u64()? {
            UNDEFINED => Ok(None),
            heap => {
                Ok(Some((FractalHeap::read(image, heap)?, TreeRecords::read(image, at.u64()?)?)))
            }
        }
    }

    /// A group's members. Soft and external links are left to the library.
    pub fn links(&self, image: &Hdf5Image) -> Result<Vec<Hdf5Link>> {
        let mut links =
            self.all(kind::LINK).map(|(_, body)| parse_link(body)).collect::<Result<Vec<_>>>()?;
        if let Some((heap, records)) = self.dense(image, kind::LINK_INFO, 8)? {
            for mut record in records.iter() {
                record.take(4)?;
                links.push(parse_link(&heap.object(image, record.take(7)?)?)?);
            }
        }
        Ok(in_order(links))
    }

    /// The attribute messages.
    pub fn attributes(&self, image: &Hdf5Image) -> Result<Vec<Vec<u8>>> {
        let mut messages: Vec<_> =
            self.all(kind::ATTRIBUTE).map(|(order, body)| (order, body.to_vec())).collect();
        if let Some((heap, records)) = self.dense(image, kind::ATTRIBUTE_INFO, 2)? {
            for mut record in records.iter() {
                let (id, flags, order) = (record.take(8)?, record.u8()?, record.u32()?);
                familiar(flags & SHARED == 0)?;
                messages.push((order.into(), heap.object(image, id)?));
            }
        }
        Ok(in_order(messages))
    }
}

fn in_order<T>(mut items: Vec<(u64, T)>) -> Vec<T> {
    items.sort_by_key(|(order, _)| *order);
    items.into_iter().map(|(_, item)| item).collect()
}

fn parse_link(body: &[u8]) -> Result<(u64, Hdf5Link)> {
    const HARD: u8 = 0;
    let mut at = ByteCursor(body);
    let (version, flags) = (at.u8()?, at.u8()?);
    familiar(version == 1 && flags & 0x04 != 0)?;
    familiar(flags & 0x08 == 0 || at.u8()? == HARD)?;
    let order = at.u64()?;
    at.take(usize::from(flags & 0x10 != 0))?;
    let len = at.uint(1 << (flags & 3))? as usize;
    Ok((order, Hdf5Link { name: at.take(len)?.to_vec(), address: at.u64()? }))
}
