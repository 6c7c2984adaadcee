//! Decoded chunks that are being read a part at a time.
//!
//! One cache serves all threads, so a large chunk is decoded and held once. A chunk leaves as soon
//! as all of it has been handed out, which returns its buffer to use while that is still warm.
//! Under a hyperslab none ever is, so the cache grows only once chunks that it dropped come back.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::codec::DecodedChunk;
use crate::io::bytes::Bytes;
use crate::resources::{Reservation, Resources, budget, locked};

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

struct ChunkCache {
    /// Least recently used first.
    entries: VecDeque<CacheEntry>,
    /// The keys of the latest that were dropped.
    dropped: VecDeque<(u64, usize)>,
    /// How many it may hold beside two for each thread.
    allowance: usize,
}

static CACHE: Mutex<ChunkCache> =
    Mutex::new(ChunkCache { entries: VecDeque::new(), dropped: VecDeque::new(), allowance: 1 });

/// A chunk that a caller will read `wanted` of the `elements` of.
pub struct WantedChunk {
    pub number: usize,
    pub bytes: usize,
    pub elements: usize,
    pub wanted: usize,
    /// Whether it is decoded into a temporary file, and so takes no memory.
    pub spills: bool,
    /// Whether having it again would take a request.
    pub is_remote: bool,
}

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
        let holds =
            |&serial| locked(&CACHE).entries.iter().any(|entry| entry.key == (serial, number));
        self.serial.get().is_some_and(holds)
    }

    pub fn fetch(
        &self,
        WantedChunk { number, bytes, elements, wanted, spills, is_remote }: WantedChunk,
        decode: impl FnOnce() -> Result<CachedChunk>,
    ) -> Result<Arc<CachedChunk>> {
        static FIELDS: AtomicU64 = AtomicU64::new(0);
        let key = (*self.serial.get_or_init(|| FIELDS.fetch_add(1, Ordering::Relaxed)), number);
        let mut cache = locked(&CACHE);
        let found = cache.entries.iter().rposition(|entry| entry.key == key);
        let mut entry = found.and_then(|at| cache.entries.remove(at)).unwrap_or_else(|| {
            if is_remote || cache.dropped.contains(&key) {
                cache.allowance = (4 * cache.allowance).min(MAX_CHUNKS);
            }
            let _memory = make_room(&mut cache, bytes, if spills { 0 } else { bytes });
            CacheEntry { key, unread: elements, bytes, _memory, slot: Arc::default() }
        });
        let slot = entry.slot.clone();
        entry.unread = entry.unread.saturating_sub(wanted);
        if entry.unread > 0 {
            cache.entries.push_back(entry);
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
            locked(&CACHE).entries.retain(|entry| entry.key.0 != serial);
        }
    }
}

/// Drops old chunks until one of `bytes` fits in the cache, and `held` in the budget, or none is left.
fn make_room(cache: &mut ChunkCache, bytes: usize, held: usize) -> Option<Reservation> {
    let (resources, ChunkCache { entries, dropped, allowance }) = (Resources::current(), cache);
    let (budget, most_chunks) = (&resources.budget, *allowance + 2 * resources.threads());
    let most = MAX_BYTES.min(budget.target() / 4);
    let mut total = bytes + entries.iter().map(|entry| entry.bytes).sum::<usize>();
    while entries.len() >= MIN_CHUNKS && (total > most || entries.len() >= most_chunks) {
        let Some(oldest) = entries.pop_front() else { break };
        total -= oldest.bytes;
        dropped.drain(..(dropped.len() + 1).saturating_sub(MAX_CHUNKS));
        dropped.push_back(oldest.key);
    }
    loop {
        let memory = budget.try_reserve(held);
        let may_exceed = !budget.is_strict() && entries.len() < MIN_CHUNKS;
        if memory.is_some() || may_exceed || entries.pop_front().is_none() {
            return memory;
        }
    }
}
