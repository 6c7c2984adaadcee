//! Pooled byte buffers whose length is known only after they are filled.

use std::io::{Error, ErrorKind};
use std::ops::{Deref, DerefMut};

use anyhow::{Result, ensure};

use crate::dataset::{DataType, Values};

/// Bytes of unspecified content.
#[derive(Debug)]
pub struct ByteBuffer {
    buffer: Values,
    len: usize,
}

impl ByteBuffer {
    pub fn new(len: usize) -> Result<Self> {
        ensure_memory(len)?;
        // Compressed chunks differ a little in size; rounding up lets one buffer serve them all.
        let capacity = len.next_multiple_of((len.next_power_of_two() / 16).max(4096));
        Ok(Self { buffer: Values::unfilled(DataType::UByte, capacity), len })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut copy = Self::new(bytes.len())?;
        copy.copy_from_slice(bytes);
        Ok(copy)
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl Deref for ByteBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer.bytes()[..self.len]
    }
}

impl DerefMut for ByteBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer.bytes_mut()[..self.len]
    }
}

/// Room for `len` values of a size that a file states.
pub fn block(ty: DataType, len: usize) -> Result<Values> {
    ensure_memory(len.saturating_mul(ty.nominal_size()))?;
    Ok(Values::unfilled(ty, len))
}

/// Asks first for large amounts, so that a lack of memory is an error and not an abort.
fn ensure_memory(bytes: usize) -> Result<()> {
    const SURELY_AVAILABLE: usize = 32 << 20;
    let available = bytes <= SURELY_AVAILABLE || {
        let mut probe = Vec::<u8>::new();
        let reserved = probe.try_reserve_exact(bytes.saturating_add(bytes / 8)).is_ok();
        // An allocation that nothing looks at may be optimised away.
        std::hint::black_box(&probe);
        reserved
    };
    ensure!(
        available,
        Error::new(
            ErrorKind::OutOfMemory,
            format!("there is not enough memory for {bytes} bytes at once")
        )
    );
    Ok(())
}
