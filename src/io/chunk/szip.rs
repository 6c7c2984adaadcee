//! Expands szip: the Rice coding of CCSDS 121.0-B, as HDF5 frames it.

use anyhow::{Context, Result, bail, ensure};

use super::codec::{Codec, filled};
use super::shuffle::unshuffle;
use crate::dataset::Szip;
use crate::io::buffer::ByteBuffer;

const MOST_SIGNIFICANT_FIRST: u32 = 16;
const NEAREST_NEIGHBOUR: u32 = 32;
/// A run of blocks of zeros ends with its segment at the latest.
const SEGMENT_BLOCKS: usize = 64;
const DAMAGED: &str = "szip cannot expand it";

impl Codec for Szip {
    fn encode(&self, _input: &[u8], _width: usize) -> Result<ByteBuffer> {
        bail!("ncops does not write szip")
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        let is_sound = matches!(self.bits, 1..=32 | 64)
            && matches!(self.block, 2..=64)
            && self.block.is_multiple_of(2)
            && matches!(self.scanline, 1..=65536);
        ensure!(is_sound, "its szip parameters are impossible");
        let (len, stream) = input.split_first_chunk().context(DAMAGED)?;
        let len = u32::from_le_bytes(*len) as usize;
        ensure!(len <= limit, "it expands past its size of {limit} bytes");
        // Pixels of 32 and 64 bits are coded as planes of bytes.
        let (bits, planes) = if self.bits < 32 { (self.bits, 1) } else { (8, self.bits / 8) };
        let samples = filled(len, |out| expand(self, bits, stream, out).map(|()| len))?;
        if planes == 1 {
            return Ok(samples);
        }
        filled(len, |out| {
            unshuffle(&samples, planes as usize, out);
            Ok(len)
        })
    }
}

/// Each scanline is padded to whole blocks, and begins with a reference sample of its own.
fn expand(settings: &Szip, bits: u32, stream: &[u8], out: &mut [u8]) -> Result<()> {
    let (block, scanline) = (settings.block as usize, settings.scanline as usize);
    let width = (bits.div_ceil(8) as usize).next_power_of_two();
    ensure!(out.len().is_multiple_of(width), DAMAGED);
    let predicts = settings.options & NEAREST_NEIGHBOUR != 0;
    let mut reader = BitReader { stream, position: 0 };
    let mut line = vec![0; scanline.next_multiple_of(block)];
    for out in out.chunks_mut(scanline * width) {
        let wanted = out.len() / width;
        let mut done = 0;
        while done < wanted {
            done += reader.blocks(&mut line, done, block, bits, predicts && done == 0)?;
        }
        ensure!(reader.position <= 8 * stream.len(), DAMAGED);
        if predicts {
            undo_prediction(&mut line[..wanted], (1 << bits) - 1);
        }
        let is_big = settings.options & MOST_SIGNIFICANT_FIRST != 0;
        match width {
            1 => out.iter_mut().zip(&line).for_each(|(out, &sample)| *out = sample as u8),
            _ => out.chunks_exact_mut(width).zip(&line).for_each(|(out, sample)| match is_big {
                true => out.copy_from_slice(&sample.to_be_bytes()[4 - width..]),
                false => out.copy_from_slice(&sample.to_le_bytes()[..width]),
            }),
        }
    }
    Ok(())
}

/// Turns each mapped difference from the sample before into the sample.
fn undo_prediction(line: &mut [u32], most: u32) {
    let mut last = line[0] & most;
    for sample in &mut line[1..] {
        let (mapped, room) = (*sample & most, last.min(most - last));
        last = match mapped {
            _ if mapped > 2 * room && room == last => mapped,
            _ if mapped > 2 * room => most - mapped,
            _ => last.wrapping_add((mapped >> 1) ^ (mapped & 1).wrapping_neg()),
        };
        *sample = last;
    }
}

/// Most significant bit first. Past the end it reads zeros, which the caller checks for.
struct BitReader<'a> {
    stream: &'a [u8],
    position: usize,
}

impl BitReader<'_> {
    /// At least 57 bits, from the top.
    fn peek(&self) -> u64 {
        let rest = self.stream.get(self.position / 8..).unwrap_or_default();
        let word = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        u64::from_be_bytes(word) << (self.position % 8)
    }

    fn take(&mut self, bits: u32) -> u32 {
        let value = (self.peek() >> 1 >> (63 - bits)) as u32;
        self.position += bits as usize;
        value
    }

    /// The number of zeros before the next one.
    fn unary(&mut self) -> Result<u32> {
        const SURE_BITS: u32 = 56;
        let mut count = 0_u32;
        loop {
            let zeros = self.peek().leading_zeros().min(SURE_BITS);
            count = count.saturating_add(zeros);
            self.position += zeros as usize;
            if zeros < SURE_BITS {
                self.position += 1;
                return Ok(count);
            }
            ensure!(self.position <= 8 * self.stream.len(), DAMAGED);
        }
    }

    /// Decodes one block, or a run of blocks of zeros, at `start` of `line`. Returns their length.
    fn blocks(
        &mut self,
        line: &mut [u32],
        start: usize,
        block: usize,
        bits: u32,
        has_reference: bool,
    ) -> Result<usize> {
        let option_bits = 3 + u32::from(bits > 8) + u32::from(bits > 16);
        let (option, rest) = (self.take(option_bits), &mut line[start..]);
        if option == (1 << option_bits) - 1 {
            rest[..block].fill_with(|| self.take(bits));
            return Ok(block);
        }
        let is_paired = option == 0 && self.take(1) == 1;
        let first = usize::from(has_reference);
        rest[..first].fill_with(|| self.take(bits));
        if let Some(split) = option.checked_sub(1) {
            for sample in &mut rest[first..block] {
                *sample = self.unary()? << split;
            }
            if split > 0 {
                rest[first..block].iter_mut().for_each(|sample| *sample |= self.take(split));
            }
        } else if is_paired {
            for at in (0..block).step_by(2) {
                let code = u64::from(self.unary()?);
                let sum = ((8 * code + 1).isqrt() - 1) / 2;
                let second = code - sum * (sum + 1) / 2;
                if at >= first {
                    rest[at] = (sum - second) as u32;
                }
                rest[at + 1] = second as u32;
            }
        } else {
            let len = match self.unary()? as usize {
                count @ 0..4 => (count + 1) * block,
                4 => rest.len().min((SEGMENT_BLOCKS - start / block % SEGMENT_BLOCKS) * block),
                count => count * block,
            };
            rest.get_mut(first..len).context(DAMAGED)?.fill(0);
            return Ok(len);
        }
        Ok(block)
    }
}
