//! Decodes a chunk that is too large for memory as a stream, into a nameless temporary file.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::checksum::Checksum;
use super::codec::stored_bound;
use super::shuffle::unshuffle;
use super::store::StoredChunk;
use crate::dataset::Filter;
use crate::io::buffer::ByteBuffer;
use crate::io::bytes::{ByteRange, ByteSlice, Bytes, truncated};
use crate::resources::check_cancelled;

/// What is read or written at a time. With a decoder's window, it is all that is held.
pub const PIECE_BYTES: usize = 256 << 10;

pub fn can_stream(filters: &[Filter]) -> bool {
    use Filter::*;
    filters.iter().all(|filter| {
        matches!(filter, Shuffle | Deflate(_) | Gzip(_) | Zstd(_) | Bzip2(_) | Fletcher32 | Crc32c)
    })
}

/// The `len` bytes of a chunk's values, each of `width` bytes.
pub fn decode(
    filters: &[Filter],
    StoredChunk { entry, bytes }: &StoredChunk,
    len: usize,
    width: usize,
) -> Result<Arc<dyn Bytes>> {
    let slice = |whole, offset, len| Arc::new(ByteSlice { whole, offset, len }) as Arc<dyn Bytes>;
    let mut bytes = slice(bytes.clone(), entry.offset, entry.len.into());
    let applied = filters.iter().enumerate().filter(|(at, _)| entry.skipped >> at & 1 == 0);
    for (_, filter) in applied.rev() {
        let earlier = bytes;
        let checked = |checksum: Checksum| {
            let len = earlier.size()?;
            checksum.verify_stream(stream(&*earlier)?, len)?;
            anyhow::Ok(slice(earlier.clone(), 0, len - Checksum::BYTES as u64))
        };
        let (input, limit) = (stream(&*earlier)?, stored_bound(len));
        bytes = match filter {
            Filter::Shuffle => Arc::new(Unshuffled { planes: earlier.clone(), width }),
            Filter::Fletcher32 => checked(Checksum::Fletcher32)?,
            Filter::Crc32c => checked(Checksum::Crc32c)?,
            Filter::Deflate(_) => spill(flate2::bufread::ZlibDecoder::new(input), limit)?,
            Filter::Gzip(_) => spill(flate2::bufread::GzDecoder::new(input), limit)?,
            Filter::Zstd(_) => spill(zstd::Decoder::with_buffer(input)?, limit)?,
            Filter::Bzip2(_) => spill(bzip2::bufread::BzDecoder::new(input), limit)?,
            other => bail!("{other:?} cannot be read as a stream"),
        };
    }
    let found = bytes.size()?;
    ensure!(found == len as u64, "it holds {found} bytes instead of {len}");
    Ok(bytes)
}

fn spill(mut decoder: impl Read, limit: usize) -> Result<Arc<dyn Bytes>> {
    let failure = || {
        let directory = std::env::temp_dir();
        format!("cannot expand it into {}; TMPDIR names another directory", directory.display())
    };
    let file = tempfile::tempfile().with_context(failure)?;
    let mut out = BufWriter::with_capacity(PIECE_BYTES, file);
    let (mut piece, mut total) = (ByteBuffer::new(PIECE_BYTES)?, 0);
    while let len @ 1.. = decoder.read(&mut piece).context("it does not expand")? {
        total += len;
        ensure!(total <= limit, "it expands past its size");
        check_cancelled()?;
        out.write_all(&piece[..len]).with_context(failure)?;
    }
    Ok(Arc::new(out.into_inner().map_err(|error| error.into_error()).with_context(failure)?))
}

fn stream(bytes: &dyn Bytes) -> Result<Box<dyn BufRead + '_>> {
    let rest = 0..bytes.size()?;
    Ok(Box::new(BufReader::with_capacity(PIECE_BYTES, InOrderBytes { bytes, rest })))
}

struct InOrderBytes<'a> {
    bytes: &'a dyn Bytes,
    rest: std::ops::Range<u64>,
}

impl Read for InOrderBytes<'_> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let len = (self.rest.end - self.rest.start).min(out.len() as u64) as usize;
        self.bytes.read_range(self.rest.start, &mut out[..len]).map_err(std::io::Error::other)?;
        self.rest.start += len as u64;
        Ok(len)
    }
}

/// Values that are joined from their byte planes as they are read.
struct Unshuffled {
    planes: Arc<dyn Bytes>,
    width: usize,
}

impl Unshuffled {
    fn read_one(&self, offset: u64, out: &mut [u8], len: u64) -> Result<()> {
        let (width, end) = (self.width as u64, offset.saturating_add(out.len() as u64));
        if end > len {
            return Err(truncated(offset, out.len()));
        }
        // Bytes past the last whole value stay where they are.
        let (count, whole) = (len / width, len - len % width);
        let (out, rest) = out.split_at_mut(whole.clamp(offset, end).abs_diff(offset) as usize);
        self.planes.read_range(offset + out.len() as u64, rest)?;
        for (index, piece) in out.chunks_mut(PIECE_BYTES).enumerate() {
            let offset = offset + (index * PIECE_BYTES) as u64;
            let (first, skipped) = (offset / width, (offset % width) as usize);
            let values = (skipped + piece.len()).div_ceil(self.width);
            let mut planes = ByteBuffer::new(values * self.width)?;
            for (plane, bytes) in planes.chunks_mut(values).enumerate() {
                self.planes.read_range(plane as u64 * count + first, bytes)?;
            }
            if planes.len() == piece.len() {
                unshuffle(&planes, self.width, piece);
            } else {
                let mut joined = ByteBuffer::new(planes.len())?;
                unshuffle(&planes, self.width, &mut joined);
                piece.copy_from_slice(&joined[skipped..][..piece.len()]);
            }
        }
        Ok(())
    }
}

impl Bytes for Unshuffled {
    fn size(&self) -> Result<u64> {
        self.planes.size()
    }

    fn read_batch(&self, ranges: &mut [ByteRange]) -> Result<()> {
        let len = self.size()?;
        ranges.iter_mut().try_for_each(|(offset, out)| self.read_one(*offset, out, len))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{ChunkEntry, codec};
    use super::*;

    #[test]
    fn any_range_is_what_was_encoded_and_damage_is_refused() {
        use Filter::*;
        let random = &mut fastrand::Rng::with_seed(1);
        let values: Vec<u8> = (0..PIECE_BYTES + 8000).map(|_| random.u8(..7)).collect();
        for filters in [
            &[Shuffle, Deflate(1)][..],
            &[Fletcher32, Shuffle, Deflate(1)],
            &[Shuffle, Zstd(1), Fletcher32],
            &[Gzip(1), Crc32c],
            &[Bzip2(1)],
        ] {
            let decoded = |bytes: Vec<u8>| {
                let entry = ChunkEntry { len: bytes.len() as u32, ..ChunkEntry::unknown() };
                decode(filters, &StoredChunk { entry, bytes: Arc::new(bytes) }, values.len(), 8)
            };
            let mut stored = codec::encode(filters, 8, &values).unwrap().to_vec();
            let whole = decoded(stored.clone()).unwrap();
            assert!(whole.read_all().unwrap() == values, "{filters:?}");
            for _ in 0..50 {
                let (start, mut part) =
                    (random.usize(..values.len() - 99), vec![0; random.usize(..99)]);
                whole.read_range(start as u64, &mut part).unwrap();
                assert_eq!(part, values[start..][..part.len()], "{filters:?}");
            }
            assert!(decoded(stored[..stored.len() - 1].to_vec()).is_err(), "{filters:?}");
            stored[5000] ^= 0x10;
            assert!(decoded(stored).is_err(), "{filters:?}");
        }
    }
}
