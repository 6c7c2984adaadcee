//! Decoded chunks that are being read a part at a time.
//!
//! One cache serves all threads, so a large chunk is decoded and held once. A chunk leaves as soon
//! as all of it has been handed out, which returns its buffer to use while that is still warm.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::codec::DecodedChunk;
use crate::io::bytes::Bytes;
use crate::resources::{Reservation, budget, locked};

pub const MAX_BYTES: usize = 48 << 20;
const MAX_CHUNKS: usize = 512;
/// This many stay even past `MAX_BYTES`, so that two inputs do not evict each other's chunk.
const MIN_CHUNKS: usize = 3;

/// A smaller chunk is always decoded in memory, and a larger one if it is a small part of the budget.
const MIN_SPILLED_BYTES: usize = 16 << 20;
const MAX_BUDGET_SHARE: usize = 8;

pub enum CachedChunk {
    Held(DecodedChunk),
    /// The values, in a temporary file.
    Spilled(Arc<dyn Bytes>),
}

struct CacheEntry {
    /// A field's serial number, and the chunk's number.
    key: (u64, usize),
    unread: usize,
    bytes: usize,
    /// `None` if the budget had no room. The task that asked has set that much aside.
    _memory: Option<Reservation>,
    slot: Arc<Mutex<Option<Arc<CachedChunk>>>>,
}

/// Least recently used first.
static CACHE: Mutex<VecDeque<CacheEntry>> = Mutex::new(VecDeque::new());

/// One field's part of the cache, which goes when the field does.
pub struct CachedChunks {
    serial: OnceLock<u64>,
    /// The largest chunk that is decoded in memory, if there is another way.
    pub max_held_bytes: usize,
}

impl Default for CachedChunks {
    fn default() -> Self {
        let max_held_bytes = MIN_SPILLED_BYTES.max(budget().target() / MAX_BUDGET_SHARE);
        Self { serial: OnceLock::new(), max_held_bytes }
    }
}

impl CachedChunks {
    pub fn holds(&self, number: usize) -> bool {
        let holds = |&serial| locked(&CACHE).iter().any(|entry| entry.key == (serial, number));
        self.serial.get().is_some_and(holds)
    }

    /// The chunk of `bytes` bytes, for a caller that will read `wanted` of its `elements`.
    pub fn fetch(
        &self,
        number: usize,
        bytes: usize,
        spills: bool,
        elements: usize,
        wanted: usize,
        decode: impl FnOnce() -> Result<CachedChunk>,
    ) -> Result<Arc<CachedChunk>> {
        static FIELDS: AtomicU64 = AtomicU64::new(0);
        let key = (*self.serial.get_or_init(|| FIELDS.fetch_add(1, Ordering::Relaxed)), number);
        let mut cache = locked(&CACHE);
        let found =
            cache.iter().rposition(|entry| entry.key == key).and_then(|at| cache.remove(at));
        let mut entry = found.unwrap_or_else(|| {
            let _memory = make_room(&mut cache, bytes, if spills { 0 } else { bytes });
            CacheEntry { key, unread: elements, bytes, _memory, slot: Arc::default() }
        });
        let slot = entry.slot.clone();
        entry.unread = entry.unread.saturating_sub(wanted);
        if entry.unread > 0 {
            cache.push_back(entry);
        }
        drop(cache);

        // Other threads that want this chunk wait here for the first.
        let mut slot = locked(&slot);
        match &*slot {
            Some(decoded) => Ok(decoded.clone()),
            None => Ok(slot.insert(Arc::new(decode()?)).clone()),
        }
    }
}

impl Drop for CachedChunks {
    fn drop(&mut self) {
        if let Some(&serial) = self.serial.get() {
            locked(&CACHE).retain(|entry| entry.key.0 != serial);
        }
    }
}

/// Drops old chunks until one of `bytes` fits in the cache, and `held` in the budget, or none is left.
fn make_room(cache: &mut VecDeque<CacheEntry>, bytes: usize, held: usize) -> Option<Reservation> {
    let budget = budget();
    let most = MAX_BYTES.min(budget.target() / 4);
    let mut total = bytes + cache.iter().map(|entry| entry.bytes).sum::<usize>();
    while cache.len() >= MIN_CHUNKS && (total > most || cache.len() >= MAX_CHUNKS) {
        total -= cache.pop_front().map_or(0, |entry| entry.bytes);
    }
    loop {
        let memory = budget.try_reserve(held);
        let may_exceed = !budget.is_strict() && cache.len() < MIN_CHUNKS;
        if memory.is_some() || may_exceed || cache.pop_front().is_none() {
            return memory;
        }
    }
}
