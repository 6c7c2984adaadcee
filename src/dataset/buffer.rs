//! Aligned byte buffers that each thread recycles, so a block costs no page faults and lands in
//! memory that is still in that core's cache.

use std::cell::{Cell, RefCell};

use bytemuck::{Pod, Zeroable};

/// Smaller buffers are as quick to allocate as to recycle.
const MIN_POOLED_BYTES: usize = 4 << 10;
pub const MAX_POOLED_BYTES: usize = 24 << 20;
/// What a thread keeps between steps: a few blocks.
const IDLE_POOLED_BYTES: usize = 1 << 20;
const MAX_POOLED_BUFFERS: usize = 24;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

thread_local! {
    static POOL: RefCell<Vec<Vec<CacheLine>>> = const { RefCell::new(Vec::new()) };
    static ALLOWANCE: Cell<usize> = const { Cell::new(IDLE_POOLED_BYTES) };
}

/// Lets this thread keep `bytes` of spent buffers during `work`, and `kept` of them afterwards.
pub fn recycling<T>(bytes: usize, kept: usize, work: impl FnOnce() -> T) -> T {
    let allow = |bytes: usize| {
        ALLOWANCE.set(bytes.min(MAX_POOLED_BYTES));
        POOL.with_borrow_mut(trim);
    };
    allow(bytes);
    let result = work();
    allow(kept);
    result
}

fn trim(pool: &mut Vec<Vec<CacheLine>>) {
    let mut bytes: usize = pool.iter().map(|lines| size_of_val(&lines[..])).sum();
    while pool.len() > MAX_POOLED_BUFFERS || bytes > ALLOWANCE.get() {
        bytes -= size_of_val(&pool.remove(0)[..]);
    }
}

pub struct Buffer {
    lines: Vec<CacheLine>,
    len: usize,
}

impl Buffer {
    /// `len` bytes that hold whatever their last user left.
    pub fn unfilled(len: usize) -> Self {
        let needed = len.div_ceil(size_of::<CacheLine>());
        let recycled = (len >= MIN_POOLED_BYTES).then(|| {
            POOL.with_borrow_mut(|pool| {
                let fits = |lines: &Vec<CacheLine>| (needed..=2 * needed).contains(&lines.len());
                pool.iter().rposition(fits).map(|at| pool.remove(at))
            })
        });
        let lines = recycled.flatten().unwrap_or_else(|| vec![CacheLine::zeroed(); needed]);
        Self { lines, len }
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::unfilled(self.len);
        copy.bytes_mut().copy_from_slice(self.bytes());
        copy
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !(MIN_POOLED_BYTES..=ALLOWANCE.get()).contains(&self.len) {
            return;
        }
        // The pool is gone if the thread is ending, and then the memory is simply freed.
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            pool.push(std::mem::take(&mut self.lines));
            trim(&mut pool);
        });
    }
}
