//! One object on a server, and the pieces of it that are at hand or on their way.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::io::{Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::SystemTime;

use anyhow::{Context, Result};
use ureq::Body;
use ureq::http::{Method, Response};

use super::request::{RequestFailure, header, request};
use super::{Address, Traffic, Want, pool};
use crate::io::bytes::{ByteRange, Bytes, truncated};
use crate::resources::{budget, locked};

/// A read that nobody foresaw is of metadata, and more of that usually follows it.
const READ_AHEAD_BYTES: u64 = 32 << 10;
const MAX_RECENT_BYTES: usize = 8 << 20;

/// What one request asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// All of it, which is refused if it has more bytes than this.
    Whole(usize),
    Range(Range<u64>),
    /// This many bytes at its end.
    Tail(u64),
}

/// What must not change from one answer to the next.
#[derive(PartialEq)]
struct ObjectVersion {
    size: u64,
    /// Its ETag, or else its date.
    tag: Option<String>,
}

pub struct RemoteObject {
    pub address: Address,
    /// Whether the server computes it, and so should not be asked for many at once.
    pub is_query: bool,
    /// Where all of it goes if the server has no ranges. `None` is the temporary directory.
    pub directory: Option<PathBuf>,
    version: OnceLock<ObjectVersion>,
    modified: OnceLock<SystemTime>,
    download: OnceLock<File>,
    pieces: Mutex<KnownPieces>,
}

#[derive(Default)]
struct KnownPieces {
    whole: Weak<Piece>,
    /// Each with its end, by its start.
    ranges: BTreeMap<u64, (u64, Weak<Piece>)>,
    /// How many were alive when the dead were last removed.
    alive: usize,
}

/// Lives while a reader or a look-ahead holds it. Whoever needs it first fetches it.
pub struct Piece {
    object: Arc<RemoteObject>,
    part: Part,
    content: OnceLock<Result<Option<PieceContent>, RequestFailure>>,
}

#[derive(Default)]
pub struct PieceContent {
    start: u64,
    bytes: Vec<u8>,
}

impl Piece {
    /// `None` if there is no such object.
    pub(super) fn content(&self) -> Result<Option<&PieceContent>> {
        let fetch = || self.object.fetch(&self.part);
        let content = self.content.get_or_init(|| match self.object.is_query {
            true => pool::in_turn(fetch),
            false => fetch(),
        });
        Ok(content.as_ref().map_err(Clone::clone)?.as_ref())
    }

    fn present(&self) -> Result<&PieceContent> {
        self.content()?.with_context(|| format!("{}: there is no such object", self.object.address))
    }

    /// Keeps it for a while, although nobody else does.
    fn keep(self: &Arc<Self>, bytes: usize) {
        type SizedPiece = (usize, Arc<Piece>);
        static RECENT: Mutex<(usize, VecDeque<SizedPiece>)> = Mutex::new((0, VecDeque::new()));
        let (total, recent) = &mut *locked(&RECENT);
        recent.push_back((bytes + 512, self.clone()));
        *total += bytes + 512;
        while *total > MAX_RECENT_BYTES.min(budget().target() / 32) {
            *total -= recent.pop_front().map_or(*total, |(bytes, _)| bytes);
        }
    }
}

impl Bytes for Piece {
    fn size(&self) -> Result<u64> {
        self.present()?.bytes.size()
    }

    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()> {
        self.present()?.bytes.read_batch(ranges)
    }
}

impl RemoteObject {
    pub fn at(address: Address) -> Self {
        let (version, modified, download, pieces) = Default::default();
        Self { address, is_query: false, directory: None, version, modified, download, pieces }
    }

    pub fn new(address: Address) -> Arc<Self> {
        Arc::new(Self::at(address))
    }

    /// All of it, in memory, which is refused past `limit` bytes. `None` if there is no such object.
    pub fn whole(self: &Arc<Self>, limit: usize) -> Result<Option<Arc<dyn Bytes>>> {
        let (piece, _) = self.piece(Part::Whole(limit));
        let Some(content) = piece.content()? else { return Ok(None) };
        // Coordinates are read to make a plan, and again to carry it out.
        if content.bytes.len() as u64 <= 2 * READ_AHEAD_BYTES {
            piece.keep(content.bytes.len());
        }
        Ok(Some(piece))
    }

    /// Fetches the part that will be read first. `None` if there is no such object.
    pub fn open(self: &Arc<Self>, first: Part) -> Result<Option<RemoteBytes>> {
        let (piece, _) = self.piece(first);
        let Some(PieceContent { start, bytes }) = piece.content()? else { return Ok(None) };
        let entry = (start + bytes.len() as u64, Arc::downgrade(&piece));
        locked(&self.pieces).ranges.insert(*start, entry);
        piece.keep(bytes.len());
        Ok(Some(RemoteBytes(self.clone())))
    }

    /// Its size, without its bytes. `None` if there is no such object.
    pub fn ask_size(&self) -> Result<Option<u64>> {
        let length =
            |response| Ok(header(&response, "content-length").and_then(|it| it.parse().ok()));
        Ok(request(&Method::HEAD, &self.address, None, length)?.flatten())
    }

    /// The piece for `part`, and whether it is new.
    pub(super) fn piece(self: &Arc<Self>, part: Part) -> (Arc<Piece>, bool) {
        let mut known = locked(&self.pieces);
        if let (Part::Whole(_), Some(piece)) = (&part, known.whole.upgrade()) {
            return (piece, false);
        }
        let piece = Arc::new(Piece { object: self.clone(), part, content: OnceLock::new() });
        match &piece.part {
            Part::Whole(_) => known.whole = Arc::downgrade(&piece),
            Part::Range(range) => {
                known.ranges.insert(range.start, (range.end, Arc::downgrade(&piece)));
            }
            Part::Tail(_) => {}
        }
        if known.ranges.len() > 2 * known.alive + 16 {
            known.ranges.retain(|_, (_, piece)| piece.strong_count() > 0);
            known.alive = known.ranges.len();
        }
        (piece, true)
    }

    /// The piece that has, or will have, the byte at `offset`, and where it ends.
    pub(super) fn piece_at(&self, offset: u64) -> Option<(Arc<Piece>, u64)> {
        /// Pieces seldom overlap.
        const MAX_CANDIDATES: usize = 8;
        let known = locked(&self.pieces);
        let earlier = known.ranges.range(..=offset).rev().take(MAX_CANDIDATES);
        let mut covering = earlier.filter(|(_, (end, _))| offset < *end);
        covering.find_map(|(_, (end, piece))| Some((piece.upgrade()?, *end)))
    }

    fn fetch(&self, part: &Part) -> Result<Option<PieceContent>, RequestFailure> {
        let range = match part {
            Part::Whole(_) => None,
            Part::Range(range) => Some(format!("{}-{}", range.start, range.end - 1)),
            Part::Tail(len) => Some(format!("-{len}")),
        };
        let content =
            request(&Method::GET, &self.address, range.as_deref(), |it| self.take(part, it))?;
        if content.is_none() && self.version.get().is_some() {
            let message = format!("{}: it was removed while it was being read", self.address);
            return Err(RequestFailure::lasting(message));
        }
        Ok(content)
    }

    fn take(
        &self,
        part: &Part,
        mut response: Response<Body>,
    ) -> Result<PieceContent, RequestFailure> {
        if let Some(coding) = header(&response, "content-encoding").filter(|it| !is_plain(it)) {
            let message =
                format!("the server sends it encoded as {coding}; download and expand it");
            return Err(RequestFailure::lasting(message));
        }
        let date = header(&response, "last-modified").map(chrono::DateTime::parse_from_rfc2822);
        date.into_iter().flatten().for_each(|date| _ = self.modified.set(date.into()));
        let tag = header(&response, "etag").or(header(&response, "last-modified"));
        let tag = tag.map(|tag| tag.trim_start_matches("W/").to_owned()).filter(|_| !self.is_query);
        let (status, stated) = (response.status().as_u16(), response.body().content_length());
        let (sent, size) = content_range(&response);
        let mut body = CountedBody(response.body_mut().as_reader());
        let wrong = || RequestFailure::lasting("the server sent other bytes than were asked for");
        match (status, part) {
            (206 | 416, Part::Whole(_)) => Err(wrong()),
            (416, _) => {
                let size = size.or(self.version.get().map(|it| it.size)).unwrap_or(0);
                let tag = self.version.get().and_then(|known| known.tag.clone());
                self.agree(ObjectVersion { size, tag }).map(|()| PieceContent::default())
            }
            (206, _) => {
                let (sent, size) = sent.zip(size).ok_or_else(wrong)?;
                self.agree(ObjectVersion { size, tag })?;
                let wanted = match part {
                    Part::Range(range) => range.start..range.end.min(size),
                    Part::Tail(len) => size.saturating_sub(*len)..size,
                    Part::Whole(_) => 0..size,
                };
                // A server may send less of a range than was asked for.
                if sent.start != wanted.start || sent.end > wanted.end || sent.is_empty() {
                    return Err(wrong());
                }
                let len = sent.end - sent.start;
                Ok(PieceContent { start: sent.start, bytes: body.within(Some(len), len as usize)? })
            }
            (_, Part::Whole(limit)) => {
                let bytes = body.within(stated, *limit)?;
                self.agree(ObjectVersion { size: bytes.len() as u64, tag })?;
                Ok(PieceContent { start: 0, bytes })
            }
            _ => {
                let is_all_asked = match part {
                    Part::Range(range) => {
                        range.start == 0 && stated.is_some_and(|it| it <= range.end)
                    }
                    _ => false,
                };
                if !is_all_asked {
                    announce_download(&self.address, stated);
                }
                let directory = self.directory.clone().unwrap_or_else(std::env::temp_dir);
                let file = tempfile::tempfile_in(&directory);
                let file = file.map_err(|error| unsaved(&directory, &error))?;
                let size = body.save(&file, &directory)?;
                self.agree(ObjectVersion { size, tag })?;
                self.download.get_or_init(|| file);
                Ok(PieceContent::default())
            }
        }
    }

    fn agree(&self, version: ObjectVersion) -> Result<(), RequestFailure> {
        let mut version = Some(version);
        let first = self.version.get_or_init(|| version.take().expect("it is taken once"));
        match version.is_none_or(|version| version == *first) || self.is_query {
            true => Ok(()),
            false => Err(RequestFailure::lasting(
                "it changed on the server while it was being read; run the command again",
            )),
        }
    }
}

/// S3 leaves the second on objects that were uploaded in pieces.
fn is_plain(coding: &str) -> bool {
    matches!(coding, "identity" | "aws-chunked" | "")
}

/// The range that was sent, and the size of the object.
fn content_range(response: &Response<Body>) -> (Option<Range<u64>>, Option<u64>) {
    let text = header(response, "content-range").and_then(|it| it.strip_prefix("bytes "));
    let Some((range, size)) = text.and_then(|it| it.split_once('/')) else { return (None, None) };
    let range = range.split_once('-').and_then(|(first, last)| {
        Some(first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?)
    });
    (range, size.parse().ok())
}

/// Once for each server.
fn announce_download(address: &Address, bytes: Option<u64>) {
    static ANNOUNCED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if locked(&ANNOUNCED).insert(address.origin()) {
        let size = bytes.map(|bytes| format!(" ({bytes} bytes)")).unwrap_or_default();
        let line = format!(
            "ncops: the server gives no byte ranges, so all of {address} is downloaded{size}\n"
        );
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

fn unsaved(directory: &std::path::Path, error: &std::io::Error) -> RequestFailure {
    RequestFailure::lasting(format!("cannot save it in {}: {error}", directory.display()))
}

struct CountedBody<R>(R);

impl<R: Read> Read for CountedBody<R> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(out).inspect(|&len| Traffic::count_bytes(len))
    }
}

impl<R: Read> CountedBody<R> {
    fn within(&mut self, stated: Option<u64>, limit: usize) -> Result<Vec<u8>, RequestFailure> {
        let too_long =
            || RequestFailure::lasting(format!("it has more than the {limit} bytes that it may"));
        if stated > Some(limit as u64) {
            return Err(too_long());
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(stated.unwrap_or(0) as usize).map_err(RequestFailure::lasting)?;
        self.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
        match bytes.len() {
            len if len > limit => Err(too_long()),
            len if Some(len as u64) < stated => {
                Err(RequestFailure::passing("the answer was cut short"))
            }
            _ => Ok(bytes),
        }
    }

    fn save(
        &mut self,
        mut file: &File,
        directory: &std::path::Path,
    ) -> Result<u64, RequestFailure> {
        let (mut buffer, mut size) = (vec![0; 64 << 10], 0);
        while let len @ 1.. = self.read(&mut buffer)? {
            file.write_all(&buffer[..len]).map_err(|error| unsaved(directory, &error))?;
            size += len as u64;
        }
        Ok(size)
    }
}

/// An object that is read by offset.
#[derive(Clone)]
pub struct RemoteBytes(pub Arc<RemoteObject>);

impl RemoteBytes {
    /// Its date, once any of it has been fetched.
    pub fn modified(&self) -> Option<SystemTime> {
        self.0.modified.get().copied()
    }

    /// Fills the start of `out`, and returns how much.
    fn read_some(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        let (object, wanted) = (&self.0, out.len());
        let mut copy = |piece: &Piece| {
            let PieceContent { start, bytes } = piece.present()?;
            if let Some(file) = object.download.get() {
                return file.read_range(offset, out).map(|()| wanted);
            }
            let held = offset.checked_sub(*start).and_then(|at| bytes.get(at as usize..));
            let len = held.map_or(0, |held| held.len().min(wanted));
            out[..len].copy_from_slice(&held.unwrap_or_default()[..len]);
            anyhow::Ok(len)
        };
        if let Some((piece, _)) = object.piece_at(offset)
            && let len @ 1.. = copy(&piece)?
        {
            return Ok(len);
        }
        let end = offset.saturating_add(READ_AHEAD_BYTES.max(wanted as u64));
        let (piece, _) = object.piece(Part::Range(offset..end));
        if end - offset <= 4 * READ_AHEAD_BYTES {
            piece.keep((end - offset) as usize);
        }
        Some(copy(&piece)?).filter(|&len| len > 0).ok_or_else(|| truncated(offset, wanted))
    }
}

impl Bytes for RemoteBytes {
    fn size(&self) -> Result<u64> {
        if self.0.version.get().is_none() {
            self.0.open(Part::Range(0..READ_AHEAD_BYTES))?;
        }
        let size = self.0.version.get().map(|version| version.size);
        size.with_context(|| format!("{}: there is no such object", self.0.address))
    }

    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()> {
        for (offset, out) in ranges {
            let mut done = 0;
            while done < out.len() {
                if let Some(file) = self.0.download.get() {
                    file.read_range(*offset, out)?;
                    break;
                }
                done += self.read_some(offset.saturating_add(done as u64), &mut out[done..])?;
            }
        }
        Ok(())
    }

    fn want(&self, offset: u64, len: usize) -> Option<Want> {
        let part = Part::Range(offset..offset.saturating_add(len as u64));
        self.0.download.get().is_none().then(|| Want { object: self.0.clone(), part, bytes: len })
    }
}
