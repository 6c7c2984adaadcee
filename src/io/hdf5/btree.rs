//! HDF5's version 2 B-trees, which index names.

use anyhow::{Result, ensure};

use super::familiar;
use super::image::{ByteCursor, Hdf5Image, verified};

/// Every record of a version 2 B-tree, in no particular order.
pub struct TreeRecords {
    bytes: Vec<u8>,
    record_bytes: usize,
}

/// Signature, version, type and checksum.
const NODE_OVERHEAD: usize = 10;

impl TreeRecords {
    pub fn read(image: &Hdf5Image, address: u64) -> Result<Self> {
        let header = image.read(address, 38)?;
        let mut at = verified(&header, b"BTHD")?;
        familiar(at.u8()? == 0)?;
        let (_, node_bytes, record_bytes, depth) =
            (at.u8()?, at.u32()? as usize, at.u16()?, at.u16()?);
        let (_, root, in_root, total) = (at.u16()?, at.u64()?, at.u16()?, at.u64()?);
        familiar(
            record_bytes > 0
                && node_bytes >= 64 + record_bytes
                && depth <= 6
                && total <= image.after(0)? / record_bytes as u64,
        )?;

        // A pointer to a child holds its count of records and, above the lowest level, the
        // count beneath it, each in as few bytes as the fullest possible child needs.
        let bytes_for = |count: usize| count.max(1).ilog2() as usize / 8 + 1;
        let mut capacity = (node_bytes - NODE_OVERHEAD) / record_bytes;
        let count_bytes = bytes_for(capacity);
        let mut pointer_bytes = vec![0];
        for level in 1..=depth {
            let pointer = 8 + count_bytes + if level > 1 { bytes_for(capacity) } else { 0 };
            let held = (node_bytes - NODE_OVERHEAD - pointer) / (record_bytes + pointer);
            capacity = capacity.saturating_mul(held + 1).saturating_add(held);
            pointer_bytes.push(pointer);
        }

        let mut bytes = Vec::new();
        let mut pending = if total == 0 { Vec::new() } else { vec![(root, in_root, depth)] };
        while let Some((address, count, level)) = pending.pop() {
            let pointer = pointer_bytes[level];
            let node = image.read(
                address,
                (NODE_OVERHEAD + count * record_bytes + (count + 1) * pointer) as u64,
            )?;
            let mut at = verified(&node, if level == 0 { b"BTLF" } else { b"BTIN" })?;
            at.take(2)?;
            bytes.extend_from_slice(at.take(count * record_bytes)?);
            ensure!(
                (bytes.len() / record_bytes) as u64 <= total,
                "the file is damaged: an index of names is malformed"
            );
            while !at.0.is_empty() {
                let mut child = ByteCursor(at.take(pointer)?);
                pending.push((child.u64()?, child.uint(count_bytes)? as usize, level - 1));
            }
        }
        Ok(Self { bytes, record_bytes })
    }

    pub fn iter(&self) -> impl Iterator<Item = ByteCursor<'_>> {
        self.bytes.chunks_exact(self.record_bytes).map(ByteCursor)
    }
}
