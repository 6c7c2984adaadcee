//! HDF5's version 1 B-trees, which index chunks.
//!
//! They have no checksums, and a chunk that damage hides would read as fill values. But they say much
//! twice: a node repeats its parent's keys, names its neighbours, and shares a key with each.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::image::{ByteCursor, Hdf5Image, UNDEFINED, signed};
use crate::io::remote::Held;
use crate::io::stored::ChunkRecord;
use crate::resources::budget;

/// A node's signature and type.
pub const CHUNK_NODE: &[u8; 5] = b"TREE\x01";
const PREFIX_BYTES: usize = 24;
const MALFORMED: &str = "the file is damaged: its index of chunks is malformed";

/// Visits the chunks of a dataset of `rank` axes in order, and returns where the tree's nodes lie.
pub fn for_each_chunk(
    image: &Hdf5Image,
    root: u64,
    rank: usize,
    visit: &mut dyn FnMut(ChunkRecord) -> Result<()>,
) -> Result<Vec<Range<u64>>> {
    let mut walk = TreeWalk { image, rank, visit, latest: Vec::new(), nodes: Vec::new() };
    if root != UNDEFINED {
        let _nodes = if image.is_remote() { fetch_nodes(image, root, rank)? } else { Vec::new() };
        walk.node(root, None)?;
    }
    // The last key stands for no chunk. If it has a size, a damaged count hides chunks.
    let is_last =
        |node: &Option<TreeNode>| node.as_ref().is_some_and(|node| node.right == UNDEFINED);
    let leaf = walk.latest.first().and_then(Option::as_ref);
    ensure!(
        walk.latest.iter().all(is_last) && leaf.is_none_or(|leaf| leaf.closing.len == 0),
        MALFORMED
    );
    Ok(walk.nodes)
}

fn node_bytes(entries: usize, rank: usize) -> u64 {
    let key_bytes = 8 + 8 * (rank + 1);
    (PREFIX_BYTES + entries * (key_bytes + 8) + key_bytes) as u64
}

/// Asks a server for each level of the tree at once. The walk would wait for every node in turn.
fn fetch_nodes(image: &Hdf5Image, root: u64, rank: usize) -> Result<Vec<Held>> {
    const USUAL_ENTRIES: usize = 64;
    const MAX_LEVELS: usize = 8;
    let len = node_bytes(USUAL_ENTRIES, rank);
    let most = budget().target() / 8 / len as usize;
    let (mut held, mut level) = (Vec::new(), vec![root]);
    while !level.is_empty() && held.len() < MAX_LEVELS {
        held.push(image.hold(&level, len));
        let mut below = Vec::new();
        for &address in &level {
            let node = image.read_up_to(address, len)?;
            let mut at = signed(&node, b"TREE")?;
            let (_, height, entries) = (at.u8()?, at.u8()?, at.u16()?);
            if height == 0 || below.len() >= most {
                break;
            }
            let children =
                node.get(PREFIX_BYTES..).unwrap_or_default().chunks_exact(8 * (rank + 3));
            below.extend(
                children.take(entries).filter_map(|it| Some(u64::from_le_bytes(*it.last_chunk()?))),
            );
        }
        level = below;
    }
    Ok(held)
}

struct TreeWalk<'a> {
    image: &'a Hdf5Image,
    rank: usize,
    visit: &'a mut dyn FnMut(ChunkRecord) -> Result<()>,
    /// The last node so far at each level, from the leaves up.
    latest: Vec<Option<TreeNode>>,
    nodes: Vec<Range<u64>>,
}

struct TreeNode {
    address: u64,
    right: u64,
    closing: ChunkKey,
}

#[derive(Default)]
struct ChunkKey {
    len: u32,
    skipped: u32,
    /// An index for each axis, and one into the bytes of an element, which is 0 for a chunk.
    origin: Vec<u64>,
}

impl ChunkKey {
    fn read(&mut self, at: &mut ByteCursor, rank: usize) -> Result<()> {
        (self.len, self.skipped) = (at.u32()?, at.u32()?);
        self.origin.resize(rank + 1, 0);
        self.origin.iter_mut().try_for_each(|index| at.u64().map(|value| *index = value))
    }
}

impl TreeWalk<'_> {
    /// `parent` has the level and the first key that the node must have.
    fn node(&mut self, address: u64, parent: Option<(usize, &ChunkKey)>) -> Result<()> {
        let (image, rank) = (self.image, self.rank);
        let bytes_for = |entries| node_bytes(entries, rank);
        let mut bytes = image.read_up_to(address, bytes_for(4))?;
        let mut at = signed(&bytes, b"TREE")?;
        let (kind, level, entries) = (at.u8()?, usize::from(at.u8()?), at.u16()?);
        let (left, right) = (at.u64()?, at.u64()?);
        if bytes_for(entries) > bytes.len() as u64 {
            bytes = image.read(address, bytes_for(entries))?;
        }
        self.nodes.push(image.base + address..image.base + address + bytes_for(entries));
        let (mut at, mut key, mut next) =
            (ByteCursor(&bytes[PREFIX_BYTES..]), ChunkKey::default(), ChunkKey::default());
        key.read(&mut at, rank)?;

        if parent.is_none() {
            self.latest.resize_with(level + 1, || None);
        }
        let fits_parent = |(below, first): (usize, &ChunkKey)| {
            level == below && entries > 0 && key.origin == first.origin
        };
        ensure!(kind == CHUNK_NODE[4] && parent.is_none_or(fits_parent), MALFORMED);
        let follows = match &self.latest[level] {
            Some(it) => (it.address, it.right, &it.closing.origin) == (left, address, &key.origin),
            None => left == UNDEFINED,
        };
        ensure!(follows, MALFORMED);

        for _ in 0..entries {
            let child = at.u64()?;
            next.read(&mut at, rank)?;
            // Keys that only rise also rule out a loop.
            ensure!(key.origin[rank] == 0 && key.origin < next.origin, MALFORMED);
            match level.checked_sub(1) {
                Some(below) => self.node(child, Some((below, &key)))?,
                None => (self.visit)(ChunkRecord {
                    origin: &key.origin[..rank],
                    offset: child.saturating_add(image.base),
                    len: key.len.into(),
                    skipped: key.skipped,
                })?,
            }
            std::mem::swap(&mut key, &mut next);
        }
        self.latest[level] = Some(TreeNode { address, right, closing: key });
        Ok(())
    }
}
