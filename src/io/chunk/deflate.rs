//! Deflates chunks, without searching for repeats where there are none to find.
//!
//! The low bytes of measured values are noise, and a shuffle puts them first. Searching them takes
//! most of a compressor's time and saves nothing. So each block is probed, and coded as literals
//! until one shows repeats that would pay. From there on libdeflate writes the same stream.
//! On noisy floats at level 1 that is twice as fast as libdeflate alone, for the same size.

use anyhow::{Result, anyhow};
use libdeflater::{CompressionLvl, Compressor};

use super::huffman::{BitWriter, Code, MAX_BLOCK_BYTES};
use crate::simd::vectorised;

/// Higher levels ask for the smallest output, whatever the time.
const MAX_PROBED_LEVEL: u8 = 5;
/// Smaller planes do not repay a code of their own.
const MIN_PLANE_BYTES: usize = 4 << 10;
/// A saving of less than one part in this many is not worth a search, or a code.
const WORTHWHILE: usize = 64;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const WINDOW_BYTES: usize = 32 << 10;

pub struct Deflater {
    pub level: u8,
    searcher: Compressor,
}

impl Deflater {
    pub fn new(level: u8) -> Result<Self> {
        let effort = CompressionLvl::new(level.into())
            .map_err(|_| anyhow!("{level} is not a deflate level"))?;
        Ok(Self { level, searcher: Compressor::new(effort) })
    }

    /// The room that `compress` needs.
    pub fn bound(&mut self, len: usize) -> usize {
        self.searcher.zlib_compress_bound(len) + len / 256 + 128
    }

    /// Writes a zlib stream of `input`, which is `planes` byte planes, and returns its length.
    pub fn compress(&mut self, input: &[u8], planes: usize, out: &mut [u8]) -> Result<usize> {
        let plane_bytes = input.len() / planes;
        // Unshuffled values repeat in ways that the probe misses.
        if planes == 1 || self.level > MAX_PROBED_LEVEL || plane_bytes < MIN_PLANE_BYTES {
            return Ok(self.searcher.zlib_compress(input, out)?);
        }
        let (header, body) = out.split_at_mut(ZLIB_HEADER.len());
        header.copy_from_slice(&ZLIB_HEADER);
        let block_bytes = plane_bytes.div_ceil(plane_bytes.div_ceil(MAX_BLOCK_BYTES));
        // Level 1 would not find the short repeats that occur by chance, so they do not count.
        let reference_bits = if self.level == 1 { 32 } else { 20 };
        let (mut writer, mut done) = (BitWriter::new(body), 0);
        for block in input.chunks(plane_bytes).flat_map(|plane| plane.chunks(block_bytes)) {
            let code = vectorised(
                #[inline(always)]
                || Code::of(block),
            );
            if bits_saved_by_repeats(block, &code, reference_bits) > block.len() * 4 / WORTHWHILE {
                break;
            }
            // Stored bytes are also the quickest to read back.
            match code.bits + code.bits / WORTHWHILE < 8 * block.len() {
                true => vectorised(
                    #[inline(always)]
                    || code.write(block, &mut writer),
                ),
                false => writer.stored_block(block, false),
            }
            done += block.len();
        }
        writer.stored_block(&[], done == input.len());
        let mut len = writer.written();
        if done < input.len() {
            len += self.searcher.deflate_compress(&input[done..], &mut body[len..])?;
        }
        body[len..len + 4].copy_from_slice(&libdeflater::adler32(input).to_be_bytes());
        Ok(ZLIB_HEADER.len() + len + 4)
    }
}

/// Estimates, from a sample, what references to earlier bytes would save over `code`.
fn bits_saved_by_repeats(block: &[u8], code: &Code, reference_bits: usize) -> usize {
    /// Only every eighth position is hashed. Probing eight in a row still finds any long repeat.
    const STEP: usize = 8;
    const SAMPLED_EVERY: usize = 264;
    const LONGEST: usize = 48;
    let slot = |at: usize| {
        let word = u32::from_le_bytes([block[at], block[at + 1], block[at + 2], block[at + 3]]);
        (word.wrapping_mul(0x9e37_79b1) >> 20) as usize
    };
    let mut latest = [0_u16; 1 << 12];
    let mut saved = 0;
    for sample in (SAMPLED_EVERY..block.len().saturating_sub(STEP + LONGEST)).step_by(SAMPLED_EVERY)
    {
        (sample - SAMPLED_EVERY..sample).step_by(STEP).for_each(|at| latest[slot(at)] = at as u16);
        let saving = |at: usize| {
            let earlier = usize::from(latest[slot(at)]);
            let len = block[at..at + LONGEST]
                .iter()
                .zip(&block[earlier..])
                .take_while(|(a, b)| a == b)
                .count();
            // Runs of one byte are already coded cheaply, without a search.
            let is_run = |bytes: &[u8]| {
                bytes.len() == 2 * STEP && bytes.iter().all(|&byte| byte == bytes[0])
            };
            let literals =
                block[at..at + len].chunks(2 * STEP).filter(|bytes| !is_run(bytes)).flatten();
            let bits: usize = literals.map(|&byte| code.literal_bits(byte)).sum();
            if at - earlier > WINDOW_BYTES {
                0
            } else {
                bits.saturating_sub(reference_bits) * SAMPLED_EVERY / len.max(1)
            }
        };
        saved += (sample..sample + STEP).map(saving).max().unwrap_or(0);
    }
    saved
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stretches of noise, of skewed bytes, of runs and of repeats.
    fn sample(rng: &mut fastrand::Rng, len: usize, kinds: u8) -> Vec<u8> {
        let mut bytes = vec![rng.u8(..)];
        while bytes.len() < len {
            let (stretch, from) = (rng.usize(1..9000), rng.usize(..bytes.len()));
            match rng.u8(..kinds) {
                0 => bytes.extend((0..stretch).map(|_| rng.u32(..).trailing_zeros() as u8)),
                1 => bytes.extend((0..stretch).map(|_| rng.u8(..))),
                2 => bytes.extend(vec![rng.u8(..); stretch % 700]),
                _ => bytes.extend_from_within(from..bytes.len().min(from + stretch)),
            }
        }
        bytes.truncate(len);
        bytes
    }

    #[test]
    fn libdeflate_reads_every_stream_back_and_none_is_much_longer_than_its_own() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut deflater = Deflater::new(1).unwrap();
        for round in 0..40 {
            let len = rng.usize(..200_000);
            let input = sample(&mut rng, len, 1 + round % 4);
            let (mut out, mut back) = (vec![0; deflater.bound(len)], vec![0; len]);
            let written = deflater.compress(&input, 2 << rng.u8(..3), &mut out).unwrap();
            assert_eq!(
                libdeflater::Decompressor::new().zlib_decompress(&out[..written], &mut back),
                Ok(len)
            );
            assert!(back == input);
            let searched = deflater.searcher.zlib_compress(&input, &mut out).unwrap();
            assert!(written < searched + searched / 4 + 64, "{written} against {searched}");
        }
    }
}
