//! Columns whose levels are read a few at a time. All are computed at the first read, so that the
//! input is read once, and they leave when the last has been handed out.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::dataset::{Region, Values};
use crate::resources::{Reservation, budget, locked};

/// More than this many readers are seldom at different places, so the rest are never read again.
const MAX_ENTRIES: usize = 256;

#[derive(Default)]
pub struct KeptColumns(Mutex<Vec<KeptEntry>>);

struct KeptEntry {
    columns: Region,
    unread: usize,
    pieces: Arc<KeptPieces>,
}

pub struct KeptPieces {
    blocks: Vec<Mutex<Option<Arc<Values>>>>,
    memory: Reservation,
}

impl KeptColumns {
    pub fn may_hold(bytes: usize) -> bool {
        bytes <= budget().target() / 2
    }

    /// For a reader of `wanted` of `all` the levels. `None` if it wants all, or there is no room.
    pub fn take(
        &self,
        columns: &Region,
        [wanted, all]: [usize; 2],
        pieces: usize,
        bytes: usize,
    ) -> Option<Arc<KeptPieces>> {
        if wanted >= all {
            return None;
        }
        let mut entries = locked(&self.0);
        if let Some(at) = entries.iter().position(|entry| entry.columns == *columns) {
            entries[at].unread = entries[at].unread.saturating_sub(wanted);
            return Some(match entries[at].unread {
                0 => entries.swap_remove(at).pieces,
                _ => entries[at].pieces.clone(),
            });
        }
        // Nothing is evicted: a reader that comes back late would compute all the levels each time.
        let held: usize = entries.iter().map(|entry| entry.pieces.memory.bytes()).sum();
        if entries.len() >= MAX_ENTRIES || !Self::may_hold(held + bytes) {
            return None;
        }
        let memory = budget().try_reserve(bytes)?;
        let blocks = (0..pieces).map(|_| Mutex::default()).collect();
        let pieces = Arc::new(KeptPieces { blocks, memory });
        let entry = KeptEntry { columns: columns.clone(), unread: all - wanted, pieces };
        entries.push(entry);
        entries.last().map(|entry| entry.pieces.clone())
    }
}

impl KeptPieces {
    /// Visits every piece. Threads that come together share the computing, since each first passes
    /// over the pieces that another is at.
    pub fn each(
        &self,
        compute: impl Fn(usize) -> Result<Values>,
        mut visit: impl FnMut(usize, &Values),
    ) -> Result<()> {
        let fill = |piece: usize, block: &mut Option<Arc<Values>>| -> Result<Arc<Values>> {
            match block {
                Some(values) => Ok(values.clone()),
                None => Ok(block.insert(Arc::new(compute(piece)?)).clone()),
            }
        };
        let mut busy = Vec::new();
        for (piece, block) in self.blocks.iter().enumerate() {
            let filled = block.try_lock().ok().map(|mut block| fill(piece, &mut block));
            match filled {
                Some(values) => visit(piece, &*values?),
                None => busy.push(piece),
            }
        }
        for piece in busy {
            let values = fill(piece, &mut locked(&self.blocks[piece]))?;
            visit(piece, &values);
        }
        Ok(())
    }
}
