//! The checksums that may end a chunk.

use anyhow::{Context, Result, ensure};

use super::codec::filled;
use crate::io::buffer::ByteBuffer;

#[derive(Clone, Copy)]
pub enum Checksum {
    Fletcher32,
    Crc32c,
}

impl Checksum {
    pub const BYTES: usize = 4;

    fn of(self, data: &[u8]) -> u32 {
        match self {
            Self::Fletcher32 => fletcher32(data),
            Self::Crc32c => crc32c::crc32c(data),
        }
    }

    pub fn append(self, input: &[u8]) -> Result<ByteBuffer> {
        filled(input.len() + Self::BYTES, |out| {
            out[..input.len()].copy_from_slice(input);
            out[input.len()..].copy_from_slice(&self.of(input).to_le_bytes());
            Ok(out.len())
        })
    }

    pub fn verify(self, mut input: ByteBuffer) -> Result<ByteBuffer> {
        let (data, &[a, b, c, d]) =
            input.split_last_chunk().context("it has no room for its checksum")?;
        let sum = self.of(data).to_le_bytes();
        match self {
            // HDF5 before 1.6.3 swapped the bytes of each half.
            Self::Fletcher32 => ensure!(
                sum == [a, b, c, d] || sum == [b, a, d, c],
                "its Fletcher-32 checksum does not match"
            ),
            Self::Crc32c => ensure!(sum == [a, b, c, d], "its CRC32C checksum does not match"),
        }
        input.truncate(input.len() - Self::BYTES);
        Ok(input)
    }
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
