//! Threads that wait for servers, of which there are many more than there are cores.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use anyhow::{Context, Result};

use super::agent::setting;
use super::object::Piece;
use crate::resources::{Resources, locked, map_with};

const STACK_BYTES: usize = 512 << 10;
/// What a connection holds: its buffers, those of TLS, and its thread's stack.
const CONNECTION_BYTES: usize = 256 << 10;

/// The most requests in flight.
pub fn connections() -> Result<usize> {
    let affordable = Resources::current().budget.target() / 8 / CONNECTION_BYTES;
    let given = setting("NCOPS_CONNECTIONS").map(|text| text.trim().parse().ok());
    let count = given.unwrap_or(Some(affordable.clamp(4, 64))).filter(|it| (1..=1024).contains(it));
    count.context("NCOPS_CONNECTIONS is not a number from 1 to 1024")
}

struct FetchQueue {
    /// A piece that nobody holds any more is not fetched.
    waiting: VecDeque<Weak<Piece>>,
    threads: usize,
    idle: usize,
}

static QUEUE: Mutex<FetchQueue> =
    Mutex::new(FetchQueue { waiting: VecDeque::new(), threads: 0, idle: 0 });
static QUEUED: Condvar = Condvar::new();

/// Has `pieces` fetched in order. A reader fetches any that no thread has come to.
pub fn enqueue(pieces: &[Arc<Piece>], is_urgent: bool) {
    let mut queue = locked(&QUEUE);
    queue.waiting.extend(pieces.iter().map(Arc::downgrade));
    queue.waiting.rotate_right(if is_urgent { pieces.len() } else { 0 });
    let lacking = queue.waiting.len().saturating_sub(queue.idle);
    for _ in 0..lacking.min(connections().unwrap_or(0).saturating_sub(queue.threads)) {
        let resources = Resources::current();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        queue.threads += usize::from(thread.spawn(move || serve(&resources)).is_ok());
    }
    (0..pieces.len().min(queue.idle)).for_each(|_| QUEUED.notify_one());
}

fn serve(resources: &Resources) {
    // The thread outlives the run that started it, and must not heed its cancellation.
    let mut resources = resources.on_one_thread();
    resources.cancellation = Default::default();
    loop {
        let mut queue = locked(&QUEUE);
        queue.idle += 1;
        let waited = QUEUED.wait_while(queue, |queue| queue.waiting.is_empty());
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        queue.idle -= 1;
        let piece = queue.waiting.pop_front();
        drop(queue);
        if let Some(piece) = piece.and_then(|piece| piece.upgrade()) {
            // Its reader reports any failure.
            let _ = resources.enter(|| piece.content().map(drop));
        }
    }
}

/// `function` of each item, in order, for a function that mostly waits for servers.
pub fn concurrently<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    function: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let resources = Resources::current().on_one_thread();
    map_with(items, function, |helpers, work| {
        std::thread::scope(|scope| {
            for _ in 0..helpers.min(connections().unwrap_or(1) - 1) {
                // Without a helper the work only takes longer.
                let _ = std::thread::Builder::new().spawn_scoped(scope, || resources.enter(work));
            }
            work();
        });
    })
}

/// Runs `work` while few others do, for a server that computes each answer.
pub fn in_turn<T>(work: impl FnOnce() -> T) -> T {
    const MAX_QUERIES: usize = 6;
    static RUNNING: Mutex<usize> = Mutex::new(0);
    static ENDED: Condvar = Condvar::new();
    let waited = ENDED.wait_while(locked(&RUNNING), |running| *running >= MAX_QUERIES);
    *waited.unwrap_or_else(PoisonError::into_inner) += 1;
    let result = work();
    *locked(&RUNNING) -= 1;
    ENDED.notify_one();
    result
}
