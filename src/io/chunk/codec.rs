//! The filters that the workers run themselves, outside the libraries' lock.

use std::cell::RefCell;
use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};
use libdeflater::{CompressionLvl, Compressor, DecompressionError, Decompressor};

use super::checksum::Checksum;
use super::deflate::Deflater;
use super::lz4::{Lz4Blocks, Lz4Sized};
use super::shuffle::{shuffle, unshuffle};
use crate::dataset::Filter;
use crate::io::buffer::ByteBuffer;

/// One filter, from bytes to bytes and back. `width` is the number of byte planes: those that a
/// shuffle is to make, or that the input has.
pub trait Codec {
    fn encode(&self, input: &[u8], width: usize) -> Result<ByteBuffer>;

    /// `limit` bounds what a compressed stream may expand to.
    fn decode(&self, input: &[u8], width: usize, limit: usize) -> Result<ByteBuffer>;
}

/// A checksum leaves the bytes where they are.
enum FilterStep {
    Code(Box<dyn Codec>),
    Check(Checksum),
}

fn step_of(filter: &Filter) -> Result<FilterStep> {
    Ok(FilterStep::Code(match *filter {
        Filter::Fletcher32 => return Ok(FilterStep::Check(Checksum::Fletcher32)),
        Filter::Crc32c => return Ok(FilterStep::Check(Checksum::Crc32c)),
        Filter::Shuffle => Box::new(ShuffleCodec { width: None }),
        Filter::ShuffleBy(width) => Box::new(ShuffleCodec { width: Some(width) }),
        Filter::Deflate(level) => Box::new(DeflateCodec { level }),
        Filter::Gzip(level) => Box::new(GzipCodec { level }),
        Filter::Zstd(level) => Box::new(ZstdCodec { level }),
        Filter::Bzip2(level) => Box::new(Bzip2Codec { level }),
        Filter::Lz4 => Box::new(Lz4Blocks),
        Filter::Lz4Block => Box::new(Lz4Sized),
        Filter::Blosc(settings) => Box::new(settings),
        Filter::Szip(settings) => Box::new(settings),
        Filter::Other { id, .. } => bail!("HDF5 filter {id} runs only inside the library"),
    }))
}

struct ShuffleCodec {
    /// If not that of the values.
    width: Option<usize>,
}

impl Codec for ShuffleCodec {
    fn encode(&self, input: &[u8], width: usize) -> Result<ByteBuffer> {
        filled(input.len(), |out| {
            shuffle(input, self.width.unwrap_or(width), out);
            Ok(input.len())
        })
    }

    fn decode(&self, input: &[u8], width: usize, _limit: usize) -> Result<ByteBuffer> {
        filled(input.len(), |out| {
            unshuffle(input, self.width.unwrap_or(width), out);
            Ok(input.len())
        })
    }
}

struct DeflateCodec {
    level: u8,
}

impl Codec for DeflateCodec {
    fn encode(&self, input: &[u8], width: usize) -> Result<ByteBuffer> {
        DEFLATER.with_borrow_mut(|slot| {
            let held = slot.take().filter(|deflater| deflater.level == self.level);
            let deflater = slot.insert(held.map_or_else(|| Deflater::new(self.level), Ok)?);
            filled(deflater.bound(input.len()), |out| deflater.compress(input, width, out))
        })
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        inflate(Decompressor::zlib_decompress, input, limit)
    }
}

struct GzipCodec {
    level: u8,
}

impl Codec for GzipCodec {
    fn encode(&self, input: &[u8], _width: usize) -> Result<ByteBuffer> {
        let level = CompressionLvl::new(self.level.into());
        let mut compressor = Compressor::new(level.ok().context("it is no level of gzip")?);
        filled(compressor.gzip_compress_bound(input.len()), |out| {
            Ok(compressor.gzip_compress(input, out)?)
        })
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        inflate(Decompressor::gzip_decompress, input, limit)
    }
}

type Inflation = fn(&mut Decompressor, &[u8], &mut [u8]) -> Result<usize, DecompressionError>;

/// `framing` is the function of libdeflate's for what is around the stream.
pub fn inflate(framing: Inflation, input: &[u8], limit: usize) -> Result<ByteBuffer> {
    INFLATER.with_borrow_mut(|inflater| {
        filled(limit, |out| {
            framing(inflater, input, out).map_err(|error| match error {
                DecompressionError::BadData => anyhow!("it does not inflate"),
                _ => anyhow!("it inflates past its size of {limit} bytes"),
            })
        })
    })
}

struct ZstdCodec {
    level: i32,
}

impl Codec for ZstdCodec {
    fn encode(&self, input: &[u8], _width: usize) -> Result<ByteBuffer> {
        ZSTD_ENCODER.with_borrow_mut(|encoder| {
            encoder.set_compression_level(self.level)?;
            filled(zstd::zstd_safe::compress_bound(input.len()), |out| {
                Ok(encoder.compress_to_buffer(input, out)?)
            })
        })
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        ZSTD_DECODER.with_borrow_mut(|decoder| {
            filled(limit, |out| {
                let expanded = decoder.decompress_to_buffer(input, out);
                expanded.with_context(|| format!("Zstandard cannot expand it into {limit} bytes"))
            })
        })
    }
}

struct Bzip2Codec {
    level: u8,
}

impl Codec for Bzip2Codec {
    fn encode(&self, input: &[u8], _width: usize) -> Result<ByteBuffer> {
        let level = bzip2::Compression::new(self.level.clamp(1, 9).into());
        drain(bzip2::bufread::BzEncoder::new(input, level), stored_bound(input.len()))
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        drain(bzip2::bufread::BzDecoder::new(input), limit).context("bzip2 cannot expand it")
    }
}

fn drain(mut stream: impl Read, limit: usize) -> Result<ByteBuffer> {
    filled(limit, |out| {
        let len = std::io::copy(&mut stream.by_ref().take(limit as u64), &mut &mut *out)?;
        ensure!(stream.read(&mut [0])? == 0, "it expands past its size of {limit} bytes");
        Ok(len as usize)
    })
}

thread_local! {
    static INFLATER: RefCell<Decompressor> = RefCell::default();
    static DEFLATER: RefCell<Option<Deflater>> = const { RefCell::new(None) };
    static ZSTD_DECODER: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    static ZSTD_ENCODER: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
}

/// A buffer of `capacity` bytes, cut to the length that `write` reports.
pub(super) fn filled(
    capacity: usize,
    write: impl FnOnce(&mut [u8]) -> Result<usize>,
) -> Result<ByteBuffer> {
    let mut out = ByteBuffer::new(capacity)?;
    let len = write(&mut out)?;
    out.truncate(len);
    Ok(out)
}

/// The most that filters make of `len` bytes, with their checksums and worst cases.
pub fn stored_bound(len: usize) -> usize {
    len.saturating_add(len / 4 + 1024)
}

/// The bytes that `stored` says it holds, for the filters whose frames do.
pub fn stated_len(filter: &Filter, stored: &[u8]) -> Option<usize> {
    match filter {
        Filter::Zstd(_) => zstd::zstd_safe::get_frame_content_size(stored).ok()??.try_into().ok(),
        Filter::Blosc(_) => super::blosc::stated_len(stored),
        Filter::Lz4 => Lz4Blocks::stated_len(stored),
        _ => None,
    }
}

/// A chunk's bytes as stored: `values` through every filter.
pub fn encode(filters: &[Filter], width: usize, values: &[u8]) -> Result<ByteBuffer> {
    let shuffles = |filter: &Filter| matches!(filter, Filter::Shuffle | Filter::Blosc(_));
    let width = if filters.iter().any(shuffles) { width } else { 1 };
    let apply = |filter, input: &[u8]| match step_of(filter)? {
        FilterStep::Code(codec) => codec.encode(input, width),
        FilterStep::Check(checksum) => checksum.append(input),
    };
    let Some((first, rest)) = filters.split_first() else {
        return ByteBuffer::copy_of(values);
    };
    rest.iter().try_fold(apply(first, values)?, |bytes, filter| apply(filter, &bytes))
}

/// A chunk's values, perhaps still in byte planes: joining them while copying out saves a pass.
pub struct DecodedChunk {
    pub bytes: ByteBuffer,
    pub in_planes: bool,
}

/// Undoes `filters`, but for those whose bit is set in `skipped`, to get at most `limit` bytes.
pub fn expand(
    filters: &[Filter],
    skipped: u32,
    mut bytes: ByteBuffer,
    limit: usize,
    width: usize,
) -> Result<ByteBuffer> {
    for (position, filter) in filters.iter().enumerate().rev() {
        if skipped >> position & 1 == 1 {
            continue;
        }
        let keeps_size = filters[..position].iter().all(|earlier| *earlier == Filter::Shuffle);
        let limit = if keeps_size { limit } else { stored_bound(limit) };
        bytes = match step_of(filter)? {
            FilterStep::Code(codec) => codec.decode(&bytes, width, limit)?,
            FilterStep::Check(checksum) => checksum.verify(bytes)?,
        };
    }
    Ok(bytes)
}

/// As [`expand`], to get exactly `len` bytes of values.
pub fn decode(
    filters: &[Filter],
    skipped: u32,
    stored: ByteBuffer,
    len: usize,
    width: usize,
) -> Result<DecodedChunk> {
    let in_planes = filters.first() == Some(&Filter::Shuffle) && skipped & 1 == 0;
    let bytes = expand(filters, skipped | u32::from(in_planes), stored, len, width)?;
    ensure!(bytes.len() == len, "it holds {} bytes instead of {len}", bytes.len());
    Ok(DecodedChunk { bytes, in_planes })
}
