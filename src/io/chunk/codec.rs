//! The filters that the workers run themselves, outside the libraries' lock.

use std::cell::RefCell;

use anyhow::{Context, Result, anyhow, bail, ensure};
use libdeflater::Decompressor;

use super::deflate::Deflater;
use super::shuffle::{shuffle, unshuffle};
use crate::dataset::Filter;
use crate::io::buffer::ByteBuffer;

pub const DEFLATE: u32 = 1;
pub const SHUFFLE: u32 = 2;
pub const FLETCHER32: u32 = 3;
pub const ZSTD: u32 = 32015;

/// The filter that HDF5 registers as `id`, on values of `width` bytes if they have a fixed size.
pub fn filter_of(id: u32, parameters: &[u32], width: Option<usize>) -> Filter {
    match (id, parameters) {
        (DEFLATE, &[level @ 0..=9]) => Filter::Deflate(level as u8),
        (SHUFFLE, _) if width.is_none_or(|width| parameters == [width as u32]) => Filter::Shuffle,
        (FLETCHER32, _) => Filter::Fletcher32,
        (ZSTD, []) => Filter::Zstd(zstd::DEFAULT_COMPRESSION_LEVEL),
        (ZSTD, &[level]) => Filter::Zstd(level.cast_signed()),
        _ => Filter::Other { id, parameters: parameters.to_vec() },
    }
}

/// Whether the workers can run every one of `filters`.
pub fn are_ours(filters: &[Filter]) -> bool {
    !filters.iter().any(|filter| matches!(filter, Filter::Other { .. }))
}

/// Refuses, by name, a filter that neither the workers nor HDF5 itself can run.
pub fn ensure_available(filters: &[Filter]) -> Result<()> {
    for filter in filters {
        let Filter::Other { id, .. } = *filter else { continue };
        let name = match id {
            // N-bit and scale-offset are part of HDF5.
            DEFLATE | SHUFFLE | ZSTD | 5 | 6 => continue,
            4 => "szip",
            307 => "bzip2",
            32000 => "LZF",
            32001 | 32026 => "Blosc",
            32004 => "LZ4",
            32008 => "bitshuffle",
            32013 => "ZFP",
            32017 | 32024 => "SZ",
            _ => "an unknown filter",
        };
        bail!(
            "it is compressed with {name} (HDF5 filter {id}), which ncops lacks; convert the file with `nccopy -F none` where that filter is installed"
        );
    }
    Ok(())
}

/// One filter, from bytes to bytes and back. `width` is the number of byte planes: those that a
/// shuffle is to make, or that the input has.
pub trait Codec {
    fn encode(&self, input: &[u8], width: usize) -> Result<ByteBuffer>;

    /// `limit` bounds what a compressed stream may expand to.
    fn decode(&self, input: ByteBuffer, width: usize, limit: usize) -> Result<ByteBuffer>;
}

fn codec_of(filter: &Filter) -> Result<Box<dyn Codec>> {
    Ok(match *filter {
        Filter::Shuffle => Box::new(ShuffleCodec),
        Filter::Fletcher32 => Box::new(Fletcher32Codec),
        Filter::Deflate(level) => Box::new(DeflateCodec { level }),
        Filter::Zstd(level) => Box::new(ZstdCodec { level }),
        Filter::Other { id, .. } => bail!("HDF5 filter {id} runs only inside the library"),
    })
}

struct ShuffleCodec;

impl Codec for ShuffleCodec {
    fn encode(&self, input: &[u8], width: usize) -> Result<ByteBuffer> {
        filled(input.len(), |out| {
            shuffle(input, width, out);
            Ok(input.len())
        })
    }

    fn decode(&self, input: ByteBuffer, width: usize, _limit: usize) -> Result<ByteBuffer> {
        filled(input.len(), |out| {
            unshuffle(&input, width, out);
            Ok(input.len())
        })
    }
}

struct Fletcher32Codec;

impl Codec for Fletcher32Codec {
    fn encode(&self, input: &[u8], _width: usize) -> Result<ByteBuffer> {
        filled(input.len() + CHECKSUM_BYTES, |out| {
            out[..input.len()].copy_from_slice(input);
            out[input.len()..].copy_from_slice(&fletcher32(input).to_le_bytes());
            Ok(out.len())
        })
    }

    fn decode(&self, mut input: ByteBuffer, _width: usize, _limit: usize) -> Result<ByteBuffer> {
        let (data, &[a, b, c, d]) =
            input.split_last_chunk().context("it has no room for its checksum")?;
        // HDF5 before 1.6.3 swapped the bytes of each half.
        let accepted = [[a, b, c, d], [b, a, d, c]].map(u32::from_le_bytes);
        ensure!(accepted.contains(&fletcher32(data)), "its Fletcher-32 checksum does not match");
        input.truncate(input.len() - CHECKSUM_BYTES);
        Ok(input)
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

    fn decode(&self, input: ByteBuffer, _width: usize, limit: usize) -> Result<ByteBuffer> {
        INFLATER.with_borrow_mut(|inflater| {
            filled(limit, |out| {
                inflater.zlib_decompress(&input, out).map_err(|_| anyhow!("it does not inflate"))
            })
        })
    }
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

    fn decode(&self, input: ByteBuffer, _width: usize, limit: usize) -> Result<ByteBuffer> {
        unzstd(&input, limit)
    }
}

const CHECKSUM_BYTES: usize = 4;

thread_local! {
    static INFLATER: RefCell<Decompressor> = RefCell::default();
    static DEFLATER: RefCell<Option<Deflater>> = const { RefCell::new(None) };
    static ZSTD_DECODER: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    static ZSTD_ENCODER: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
}

pub fn unzstd(input: &[u8], limit: usize) -> Result<ByteBuffer> {
    ZSTD_DECODER.with_borrow_mut(|decoder| {
        filled(limit, |out| {
            decoder.decompress_to_buffer(input, out).context("Zstandard cannot expand it")
        })
    })
}

/// A buffer of `capacity` bytes, cut to the length that `write` reports.
fn filled(capacity: usize, write: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<ByteBuffer> {
    let mut out = ByteBuffer::new(capacity)?;
    let len = write(&mut out)?;
    out.truncate(len);
    Ok(out)
}

/// Fletcher's checksum over big-endian 16-bit words, with sums in 1..=65535 unless all is zero.
fn fletcher32(data: &[u8]) -> u32 {
    /// Short enough that a batch's weighted sum fits 32 bits, which lets the loop vectorise.
    const BATCH: usize = 256;
    let fold = |sum: u64| if sum == 0 { 0 } else { (sum - 1) % 0xffff + 1 };
    let (words, odd) = data.as_chunks::<2>();
    let last = odd.first().map(|&byte| [byte, 0]);
    let (mut low, mut high) = (0, 0);
    for batch in words.chunks(BATCH).chain([last.as_slice()]) {
        let (mut plain, mut weighted, mut weight) = (0_u32, 0_u32, batch.len() as u32);
        for &word in batch {
            let word = u32::from(u16::from_be_bytes(word));
            plain += word;
            weighted += word * weight;
            weight -= 1;
        }
        high = fold(high + low * batch.len() as u64 + u64::from(weighted));
        low = fold(low + u64::from(plain));
    }
    (high << 16 | low) as u32
}

/// A chunk's bytes as stored: `values` through every filter.
pub fn encode(filters: &[Filter], width: usize, values: &[u8]) -> Result<ByteBuffer> {
    let width = if filters.contains(&Filter::Shuffle) { width } else { 1 };
    let Some((first, rest)) = filters.split_first() else {
        return ByteBuffer::copy_of(values);
    };
    let first = codec_of(first)?.encode(values, width)?;
    rest.iter().try_fold(first, |bytes, filter| codec_of(filter)?.encode(&bytes, width))
}

/// A chunk's values, perhaps still in byte planes: joining them while copying out saves a pass.
pub struct DecodedChunk {
    pub bytes: ByteBuffer,
    pub in_planes: bool,
}

/// Undoes `filters`, but for those whose bit is set in `skipped`, to get `len` bytes of values.
pub fn decode(
    filters: &[Filter],
    skipped: u32,
    stored: ByteBuffer,
    len: usize,
    width: usize,
) -> Result<DecodedChunk> {
    let mut decoded = DecodedChunk { bytes: stored, in_planes: false };
    for (position, filter) in filters.iter().enumerate().rev() {
        if skipped >> position & 1 == 1 {
            continue;
        }
        // An earlier filter may have added a checksum or a compressor's worst case.
        let limit = if filters[..position].iter().all(|earlier| *earlier == Filter::Shuffle) {
            len
        } else {
            len + len / 64 + 1024
        };
        if position == 0 && *filter == Filter::Shuffle {
            decoded.in_planes = true;
        } else {
            decoded.bytes = codec_of(filter)?.decode(decoded.bytes, width, limit)?;
        }
    }
    ensure!(decoded.bytes.len() == len, "it holds {} bytes instead of {len}", decoded.bytes.len());
    Ok(decoded)
}
