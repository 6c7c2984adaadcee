//! Blosc 1, through its C library.

use std::ffi::CString;

use anyhow::{Result, ensure};
use blosc_src::{blosc_cbuffer_validate, blosc_compress_ctx, blosc_decompress_ctx};

use super::codec::{Codec, filled};
use crate::dataset::Blosc;
use crate::io::buffer::ByteBuffer;

const HEADER_BYTES: usize = 16;
const MAX_BYTES: usize = i32::MAX as usize - HEADER_BYTES;
const SNAPPY_FORMAT: u8 = 2;

/// The bytes that `frame` holds, if its header is sound.
pub fn stated_len(frame: &[u8]) -> Option<usize> {
    let mut len = 0;
    // SAFETY: the call reads no more than the length that it is given, and fills in one number.
    let status =
        unsafe { blosc_cbuffer_validate(frame.as_ptr().cast(), frame.len(), &raw mut len) };
    (status == 0).then_some(len)
}

impl Codec for Blosc {
    fn encode(&self, input: &[u8], width: usize) -> Result<ByteBuffer> {
        ensure!(input.len() <= MAX_BYTES, "Blosc takes chunks of under 2 GiB; choose smaller ones");
        let name = CString::new(self.compressor_name())?;
        filled(input.len() + HEADER_BYTES, |out| {
            // SAFETY: both buffers have the stated lengths, and the name is terminated.
            let len = unsafe {
                blosc_compress_ctx(
                    self.level.into(),
                    self.shuffle.into(),
                    width,
                    input.len(),
                    input.as_ptr().cast(),
                    out.as_mut_ptr().cast(),
                    out.len(),
                    name.as_ptr(),
                    0,
                    1,
                )
            };
            ensure!(len > 0, "Blosc cannot compress it with {}", self.compressor_name());
            Ok(len as usize)
        })
    }

    fn decode(&self, input: &[u8], _width: usize, limit: usize) -> Result<ByteBuffer> {
        // Some writers leave bytes after the frame, whose header says where it ends.
        let end = input.get(12..).and_then(<[u8]>::first_chunk).map(|it| u32::from_le_bytes(*it));
        let frame = end.and_then(|end| input.get(..end as usize)).unwrap_or(input);
        let len = stated_len(frame);
        ensure!(len.is_some(), "it is not a whole Blosc frame");
        ensure!(len <= Some(limit), "it expands past its size of {limit} bytes");
        ensure!(frame[2] >> 5 != SNAPPY_FORMAT, "it is Blosc with Snappy, which ncops lacks");
        filled(len.unwrap_or(0), |out| {
            // SAFETY: the frame has been validated, and the output has the stated length.
            let len = unsafe {
                blosc_decompress_ctx(frame.as_ptr().cast(), out.as_mut_ptr().cast(), out.len(), 1)
            };
            ensure!(len >= 0, "Blosc cannot expand it");
            Ok(len as usize)
        })
    }
}
