//! The checksums that may end a chunk.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::codec::filled;
use super::spill::PIECE_BYTES;
use crate::io::buffer::ByteBuffer;

const NO_ROOM: &str = "it has no room for its checksum";

#[derive(Clone, Copy)]
pub enum Checksum {
    Fletcher32,
    Crc32c,
}

impl Checksum {
    pub const BYTES: usize = 4;

    /// The sum once `data` follows bytes, an even number of them, whose sum is `earlier`.
    fn after(self, earlier: u32, data: &[u8]) -> u32 {
        match self {
            Self::Fletcher32 => fletcher32(earlier, data),
            Self::Crc32c => crc32c::crc32c_append(earlier, data),
        }
    }

    pub fn append(self, input: &[u8]) -> Result<ByteBuffer> {
        filled(input.len() + Self::BYTES, |out| {
            out[..input.len()].copy_from_slice(input);
            out[input.len()..].copy_from_slice(&self.after(0, input).to_le_bytes());
            Ok(out.len())
        })
    }

    pub fn verify(self, mut input: ByteBuffer) -> Result<ByteBuffer> {
        let (data, &stored) = input.split_last_chunk().context(NO_ROOM)?;
        self.compare(self.after(0, data), stored)?;
        input.truncate(input.len() - Self::BYTES);
        Ok(input)
    }

    /// The same for `len` bytes that are read a piece at a time.
    pub fn verify_stream(self, mut input: impl Read, len: u64) -> Result<()> {
        let mut left = (len as usize).checked_sub(Self::BYTES).context(NO_ROOM)?;
        let (mut buffer, mut sum, mut stored) = (ByteBuffer::new(PIECE_BYTES)?, 0, [0; 4]);
        while left > 0 {
            let piece = &mut buffer[..left.min(PIECE_BYTES)];
            input.read_exact(piece)?;
            (sum, left) = (self.after(sum, piece), left - piece.len());
        }
        input.read_exact(&mut stored)?;
        self.compare(sum, stored)
    }

    fn compare(self, sum: u32, [a, b, c, d]: [u8; 4]) -> Result<()> {
        let sum = sum.to_le_bytes();
        match self {
            // HDF5 before 1.6.3 swapped the bytes of each half.
            Self::Fletcher32 => ensure!(
                sum == [a, b, c, d] || sum == [b, a, d, c],
                "its Fletcher-32 checksum does not match"
            ),
            Self::Crc32c => ensure!(sum == [a, b, c, d], "its CRC32C checksum does not match"),
        }
        Ok(())
    }
}

/// Fletcher's checksum over big-endian 16-bit words, with sums in 1..=65535 unless all is zero.
fn fletcher32(earlier: u32, data: &[u8]) -> u32 {
    /// Short enough that a batch's weighted sum fits 32 bits, which lets the loop vectorise.
    const BATCH: usize = 256;
    let fold = |sum: u64| if sum == 0 { 0 } else { (sum - 1) % 0xffff + 1 };
    let (words, odd) = data.as_chunks::<2>();
    let last = odd.first().map(|&byte| [byte, 0]);
    let (mut low, mut high) = (u64::from(earlier & 0xffff), u64::from(earlier >> 16));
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
