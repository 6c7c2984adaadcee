//! An HDF5 file as addressed bytes: its superblock, bounded reads, fields and checksums.

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::familiar;
use crate::io::bytes::Bytes;
use crate::io::remote::{Held, hold};

pub const SIGNATURE: &[u8; 8] = b"\x89HDF\r\n\x1a\n";

/// The address that stands for none.
pub const UNDEFINED: u64 = u64::MAX;

/// The largest single piece of metadata that is read.
const MAX_PIECE: u64 = 256 << 20;

pub struct Hdf5Image {
    file: Arc<dyn Bytes>,
    len: u64,
    /// Where addresses count from: the size of the user block.
    pub base: u64,
    pub bytes_read: Cell<u64>,
}

impl Hdf5Image {
    pub fn new(file: Arc<dyn Bytes>, base: u64) -> Result<Self> {
        Ok(Self { len: file.size()?, file, base, bytes_read: Cell::new(0) })
    }

    /// Looks for the superblock at 0, 512, 1024, 2048 and so on.
    pub fn find(file: Arc<dyn Bytes>) -> Result<Option<Self>> {
        /// A user block is seldom longer, and each look at a server takes a request.
        const MAX_REMOTE_BASE: u64 = 1 << 20;
        let mut image = Self::new(file, 0)?;
        let end = if image.is_remote() { image.len.min(MAX_REMOTE_BASE) } else { image.len };
        while image.base + SIGNATURE.len() as u64 <= end {
            if image.read(0, SIGNATURE.len() as u64)? == SIGNATURE {
                return Ok(Some(image));
            }
            image.base = (image.base * 2).max(512);
        }
        Ok(None)
    }

    /// The address of the root group, once the file is known to be whole.
    pub fn root(&self) -> Result<u64> {
        Ok(self.superblock()?.0)
    }

    /// How many of the file's bytes are in use.
    pub fn end(&self) -> Result<u64> {
        Ok(self.superblock()?.1)
    }

    fn superblock(&self) -> Result<(u64, u64)> {
        let bytes = self.read_up_to(0, 128)?;
        let mut at = ByteCursor(&bytes[SIGNATURE.len()..]);
        let version = at.u8()?;
        familiar(version <= 3)?;
        at.take(if version < 2 { 4 } else { 0 })?;
        familiar(at.take(2)? == [8, 8])?;
        let open_for_writing = at.u8()? != 0 && version == 3;
        at.take([8, 12, 0, 0][usize::from(version)])?;
        let (stated_base, _, end) = (at.u64()?, at.u64()?, at.u64()?);
        let root = if version < 2 {
            let (driver, _, root) = (at.u64()?, at.u64()?, at.u64()?);
            familiar(driver == UNDEFINED)?;
            root
        } else {
            let root = at.u64()?;
            verified(bytes.get(..48).context("the file is truncated")?, b"\x89HDF")?;
            root
        };
        let needed = end.saturating_sub(stated_base).saturating_add(self.base);
        ensure!(
            needed <= self.len,
            "the file is truncated: it has {} bytes and its header needs {needed}; copy or download it again",
            self.len
        );
        familiar(!open_for_writing)?;
        Ok((root, needed))
    }

    pub fn read(&self, address: u64, len: u64) -> Result<Vec<u8>> {
        ensure!(
            len <= self.after(address)? && len <= MAX_PIECE,
            "the file is damaged: {len} bytes at address {address} lie outside it"
        );
        self.bytes_read.update(|before| before + len);
        let mut bytes = vec![0; len as usize];
        self.file.read_range(self.base + address, &mut bytes)?;
        Ok(bytes)
    }

    pub fn is_remote(&self) -> bool {
        self.file.is_remote()
    }

    /// Starts to fetch `len` bytes at each of the `addresses`.
    pub fn hold(&self, addresses: &[u64], len: u64) -> Held {
        let want = |&address: &u64| {
            self.file.want(
                self.base.saturating_add(address),
                len.min(self.after(address).ok()?) as usize,
            )
        };
        hold(addresses.iter().filter_map(want).collect(), true)
    }

    /// For structures whose length is written inside them.
    pub fn read_up_to(&self, address: u64, len: u64) -> Result<Vec<u8>> {
        self.read(address, len.min(self.after(address)?))
    }

    /// The file's bytes from `address` on, which bounds every count that the file states.
    pub fn after(&self, address: u64) -> Result<u64> {
        (self.len - self.base)
            .checked_sub(address)
            .with_context(|| format!("the file is damaged: address {address} lies outside it"))
    }
}

/// Little-endian fields, taken from the front.
#[derive(Clone, Copy)]
pub struct ByteCursor<'a>(pub &'a [u8]);

impl<'a> ByteCursor<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        match self.0.split_off(..len) {
            Some(taken) => Ok(taken),
            None => bail!("the file is damaged or truncated: an HDF5 structure ends early"),
        }
    }

    /// An unsigned integer of up to eight bytes.
    pub fn uint(&mut self, len: usize) -> Result<u64> {
        Ok(self.take(len)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn u16(&mut self) -> Result<usize> {
        Ok(self.uint(2)? as usize)
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.uint(4)? as u32)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.uint(8)
    }
}

/// What follows `signature` in `block`.
pub fn signed<'a>(block: &'a [u8], signature: &[u8; 4]) -> Result<ByteCursor<'a>> {
    let rest = block.strip_prefix(signature);
    rest.map(ByteCursor).with_context(|| {
        format!(
            "the file is damaged: an HDF5 {} block is not where it should be",
            signature.escape_ascii()
        )
    })
}

/// What lies between `signature` and the checksum that ends `block`.
pub fn verified<'a>(block: &'a [u8], signature: &[u8; 4]) -> Result<ByteCursor<'a>> {
    let (body, stored) = block.split_last_chunk().unwrap_or((&[], &[0; 4]));
    let content = signed(body, signature)?;
    check_sum(body, *stored)?;
    Ok(content)
}

pub fn check_sum(body: &[u8], stored: [u8; 4]) -> Result<()> {
    ensure!(
        lookup3(body) == u32::from_le_bytes(stored),
        "the file is damaged: a checksum of its HDF5 metadata does not match"
    );
    Ok(())
}

/// Jenkins's lookup3 hash with a seed of zero, which HDF5 uses for checksums.
pub fn lookup3(bytes: &[u8]) -> u32 {
    let absorb = |state: &mut [u32; 3], block: &[u8; 12]| {
        for (word, bytes) in state.iter_mut().zip(block.as_chunks::<4>().0) {
            *word = word.wrapping_add(u32::from_le_bytes(*bytes));
        }
    };
    let mut state = [0xdead_beef_u32.wrapping_add(bytes.len() as u32); 3];
    if bytes.is_empty() {
        return state[2];
    }
    let (body, tail) = bytes.split_at((bytes.len() - 1) / 12 * 12);
    for block in body.as_chunks::<12>().0 {
        absorb(&mut state, block);
        for (step, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
            let (x, y, z) = (step % 3, (step + 1) % 3, (step + 2) % 3);
            state[x] = state[x].wrapping_sub(state[z]) ^ state[z].rotate_left(turn);
            state[z] = state[z].wrapping_add(state[y]);
        }
    }
    let mut last = [0; 12];
    last[..tail.len()].copy_from_slice(tail);
    absorb(&mut state, &last);
    for (step, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (x, y) = ((step + 2) % 3, (step + 1) % 3);
        state[x] = (state[x] ^ state[y]).wrapping_sub(state[y].rotate_left(turn));
    }
    state[2]
}

#[cfg(test)]
mod tests {
    #[test]
    fn lookup3_gives_its_authors_check_values() {
        assert_eq!(super::lookup3(b""), 0xdead_beef);
        assert_eq!(super::lookup3(b"Four score and seven years ago"), 0x1777_0551);
    }
}
