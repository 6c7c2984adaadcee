//! LZ4 blocks in the two frames that files have them in.

use anyhow::{Context, Result, anyhow, ensure};
use lz4_flex::block::{compress_into, decompress_into, get_maximum_output_size};

use super::codec::{Codec, filled};
use crate::io::buffer::ByteBuffer;

const SHORT: &str = "its LZ4 frame ends early";

fn expand(block: &[u8], out: &mut [u8]) -> Result<()> {
    let len = decompress_into(block, out).map_err(|_| anyhow!("LZ4 cannot expand it"))?;
    ensure!(len == out.len(), SHORT);
    Ok(())
}

/// HDF5's: the total and the block size, then each block after its length, all big-endian.
pub struct Lz4Blocks;

impl Lz4Blocks {
    const BLOCK_BYTES: usize = 1 << 30;

    pub fn stated_len(frame: &[u8]) -> Option<usize> {
        usize::try_from(u64::from_be_bytes(*frame.first_chunk()?)).ok()
    }
}

impl Codec for Lz4Blocks {
    fn encode(&self, input: &[u8], _width: usize) -> Result<ByteBuffer> {
        filled(get_maximum_output_size(input.len()) + 128, |out| {
            out[..8].copy_from_slice(&(input.len() as u64).to_be_bytes());
            out[8..12].copy_from_slice(&(input.len().min(Self::BLOCK_BYTES) as u32).to_be_bytes());
            input.chunks(Self::BLOCK_BYTES).try_fold(12, |at, block| {
                let (length, body) = out[at..].split_at_mut(4);
                // A block as long as its content is that content.
                let len =
                    compress_into(block, body).map_err(|it| anyhow!("{it}"))?.min(block.len());
                if len == block.len() {
                    body[..len].copy_from_slice(block);
                }
                length.copy_from_slice(&(len as u32).to_be_bytes());
                Ok(at + 4 + len)
            })
        })
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        let number = |rest: &mut &[u8]| {
            let bytes = rest.split_off(..4).and_then(<[u8]>::first_chunk).context(SHORT)?;
            anyhow::Ok(u32::from_be_bytes(*bytes) as usize)
        };
        let len = Self::stated_len(input).context(SHORT)?;
        ensure!(len <= limit, "it expands past its size of {limit} bytes");
        let mut rest = &input[8..];
        let block_bytes = number(&mut rest)?.max(1);
        filled(len, |out| {
            for out in out.chunks_mut(block_bytes) {
                let stored = number(&mut rest)?;
                let block = rest.split_off(..stored).context(SHORT)?;
                if stored == out.len() { out.copy_from_slice(block) } else { expand(block, out)? }
            }
            Ok(len)
        })
    }
}

/// numcodecs': one block after its little-endian size.
pub struct Lz4Sized;

impl Codec for Lz4Sized {
    fn encode(&self, input: &[u8], _width: usize) -> Result<ByteBuffer> {
        filled(get_maximum_output_size(input.len()) + 4, |out| {
            out[..4].copy_from_slice(&(input.len() as u32).to_le_bytes());
            Ok(4 + compress_into(input, &mut out[4..]).map_err(|it| anyhow!("{it}"))?)
        })
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        let (len, block) = input.split_first_chunk().context(SHORT)?;
        let len = u32::from_le_bytes(*len) as usize;
        ensure!(len <= limit, "it expands past its size of {limit} bytes");
        filled(len, |out| expand(block, out).map(|()| len))
    }
}
