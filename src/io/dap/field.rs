//! A variable whose regions the server cuts out.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail, ensure};

use super::structure::{self, DapArray};
use crate::dataset::{ByteOrder, Cut, DataType, Effort, Field, Region, Values, Work};
use crate::io::buffer::block;
use crate::io::chunk::{Overlap, overlaps};
use crate::io::fill::box_within;
use crate::io::objects::KnownObjects;
use crate::io::remote::{Address, Part, RemoteObject, RequestFailure, Want, note, read_ahead};

/// Far below the limits that servers have by default.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;
/// Smaller requests would mostly be waited for.
const USUAL_REQUEST_BYTES: usize = 2 << 20;
const DESCRIPTION_BYTES: usize = 64 << 10;
const MAX_TEXT_BYTES: usize = 128 << 20;

pub struct DapServer {
    pub address: Address,
    pub answers: KnownObjects,
    /// The largest request that it has not refused the like of.
    pub most_bytes: AtomicUsize,
}

pub struct DapField {
    pub server: Arc<DapServer>,
    pub array: DapArray,
    /// Bytes may be signed, where the array's are not.
    pub ty: DataType,
    pub shape: Vec<usize>,
    pub failure: String,
}

impl DapField {
    /// The bytes of a value as it is sent.
    fn sent_width(&self) -> usize {
        match self.ty.nominal_size() {
            2 => 4,
            width => width,
        }
    }

    /// The requests for `region`.
    fn parts(&self, region: &Region, most_bytes: usize) -> impl Iterator<Item = Overlap> + use<> {
        let shape = region.shape();
        overlaps(&Region::whole(&shape), &box_within(&shape, most_bytes / self.sent_width()))
    }

    fn want(&self, region: &Region) -> Want {
        let mut query = self.array.projection.clone();
        for span in region.iter() {
            let _ = write!(query, "[{}:{}:{}]", span.start, span.step, span.end() - 1);
        }
        let object = self.server.answers.get(&query, || {
            let mut object = RemoteObject::at(self.server.address.extended(".dods", Some(&query)));
            object.is_query = true;
            object
        });
        let bytes = region.elements() * self.sent_width();
        let limit = if self.ty == DataType::String {
            MAX_TEXT_BYTES
        } else {
            2 * bytes + DESCRIPTION_BYTES
        };
        Want { object, part: Part::Whole(limit), bytes }
    }

    fn fetch(&self, region: &Region) -> Result<Values> {
        let Want { object, part: Part::Whole(limit), .. } = self.want(region) else {
            unreachable!()
        };
        let answer = object.whole(limit)?.context("the server no longer has the dataset")?;
        self.decode(&answer.read_all()?, region)
    }

    pub(super) fn decode(&self, answer: &[u8], region: &Region) -> Result<Values> {
        let start = &answer[..answer.len().min(DESCRIPTION_BYTES)];
        let found = |mark: &[u8]| {
            start.windows(mark.len()).position(|it| it == mark).map(|at| (at, at + mark.len()))
        };
        let marks = [&b"\nData:\n"[..], b"\nData:\r\n"].into_iter().filter_map(found);
        let Some((end, first)) = marks.min() else {
            bail!(
                "the server sent no values, but: {:.300}",
                String::from_utf8_lossy(start).replace(char::is_control, " ")
            );
        };
        let sent = structure::parse(&String::from_utf8_lossy(&start[..end]))
            .context("the server's answer is damaged")?;
        let is_asked = |sent: &DapArray| {
            sent.ty == self.array.ty
                && sent.dimensions.iter().map(|(_, len)| *len).eq(region.shape())
        };
        ensure!(
            sent.first().is_some_and(is_asked),
            "the server sent another array than was asked for"
        );
        values(&answer[first..], self.ty, (!region.is_empty()).then(|| region.elements()))
    }

    fn gather(&self, region: &Region) -> Result<Values> {
        let mut all = block(self.ty, region.elements())?;
        loop {
            let most = self.server.most_bytes.load(Ordering::Relaxed);
            let ask = |part: &Overlap| note(Some(self.want(&part.within(region))));
            let read = read_ahead(self.parts(region, most), ask, |part| {
                all.paste(&region.shape(), &part.place, self.fetch(&part.within(region))?);
                Ok(())
            });
            let Err(error) = read else { return Ok(all) };
            let half = most.min(region.elements() * self.sent_width()) / 2;
            if half < 1024 || !error.downcast_ref().is_some_and(RequestFailure::is_too_large) {
                return Err(error);
            }
            self.server.most_bytes.fetch_min(half, Ordering::Relaxed);
        }
    }
}

/// The XDR of a scalar, or of an array of `count` values.
fn values(mut sent: &[u8], ty: DataType, count: Option<usize>) -> Result<Values> {
    const SHORT: &str = "the server's answer ends early";
    let number = |sent: &mut &[u8]| {
        let digits = sent.split_off(..4).and_then(<[u8]>::first_chunk).context(SHORT)?;
        anyhow::Ok(u32::from_be_bytes(*digits) as usize)
    };
    // An array of numbers states its length twice.
    for _ in 0..count.map_or(0, |_| 1 + usize::from(ty != DataType::String)) {
        ensure!(
            Some(number(&mut sent)?) == count,
            "the server sent another number of values than was asked for"
        );
    }
    let Some(width) = ty.size() else {
        let item = |_| {
            let len = number(&mut sent)?;
            Ok(sent.split_off(..len.next_multiple_of(4)).context(SHORT)?[..len].to_vec())
        };
        return Ok(Values::from_items(
            ty,
            (0..count.unwrap_or(1)).map(item).collect::<Result<_>>()?,
        ));
    };
    let slot = if width == 1 && count.is_some() { 1 } else { width.max(4) };
    let (bytes, rest) = sent.split_at_checked(slot * count.unwrap_or(1)).context(SHORT)?;
    // A server that fails midway sends its message after whatever it had sent.
    let tail = &sent[sent.len().saturating_sub(rest.len() + 1024)..];
    ensure!(
        !tail.windows(7).any(|it| it == b"Error {"),
        "the server failed in the middle of its answer"
    );
    Ok(match (slot, width) {
        _ if slot == width => Values::from_bytes(ty, ByteOrder::Big, bytes),
        // Servers differ in which end of its four a lone byte is at.
        (_, 1) => Values::from_bytes(
            ty,
            ByteOrder::Big,
            &[if bytes[3] == 0 { bytes[0] } else { bytes[3] }],
        ),
        _ => {
            let low = bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word) as u16);
            Values::from_slice(&low.collect::<Vec<_>>()).assume_type(ty)
        }
    })
}

impl Field for DapField {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.gather(region).with_context(|| self.failure.clone())
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        let parts = self.parts(region, self.server.most_bytes.load(Ordering::Relaxed));
        parts.for_each(|part| note(Some(self.want(&part.within(region)))));
        let bytes = region.elements() * self.sent_width();
        work.add(Effort::ReadCalls, 1);
        work.add(Effort::ReadBytes, bytes);
        work.add(Effort::PassBytes, 3 * bytes);
        work.hold(3 * bytes.min(MAX_REQUEST_BYTES) + bytes);
    }

    fn grain(&self) -> Vec<Cut> {
        box_within(&self.shape, USUAL_REQUEST_BYTES / self.sent_width())
            .into_iter()
            .map(Cut::every)
            .collect()
    }
}
