//! Merges a tile's partial results along a fixed binary tree, in whatever order they arrive.
//!
//! Whoever completes a pair merges it, so nobody waits, and tasks taken in order leave about one
//! result pending for each level of the tree.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::dataset::Values;
use crate::plan::{Job, Sink};
use crate::resources::locked;

/// Stands for the parts from `index << level` on, `1 << level` of them or as many as there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MergeNode {
    pub job: usize,
    pub tile: usize,
    pub level: u32,
    pub index: usize,
}

#[derive(Default)]
pub struct Merges(Mutex<BTreeMap<MergeNode, Values>>);

impl Merges {
    /// Merges as far up the tree as results allow, and finishes the tile at the root.
    pub fn add(
        &self,
        job: &dyn Job,
        mut node: MergeNode,
        mut partial: Values,
        sink: &dyn Sink,
    ) -> Result<()> {
        let parts = job.parts();
        while 1 << node.level < parts {
            let sibling = MergeNode { index: node.index ^ 1, ..node };
            if sibling.index << node.level < parts {
                let mut pending = self.pending();
                let Some(mut other) = pending.remove(&sibling) else {
                    pending.insert(node, partial);
                    return Ok(());
                };
                drop(pending);
                if sibling.index < node.index {
                    std::mem::swap(&mut partial, &mut other);
                }
                job.merge(&mut partial, &other);
            }
            node = MergeNode { level: node.level + 1, index: node.index / 2, ..node };
        }
        job.finish(node.tile, partial, sink)
    }

    pub fn pending(&self) -> MutexGuard<'_, BTreeMap<MergeNode, Values>> {
        locked(&self.0)
    }
}
