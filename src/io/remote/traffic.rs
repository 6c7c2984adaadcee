//! How much the process has asked of servers.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

use crate::io::hooks::hooks;

static REQUESTS: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Traffic {
    pub requests: u64,
    pub bytes: u64,
}

impl Traffic {
    pub fn so_far() -> Self {
        Self { requests: REQUESTS.load(Relaxed), bytes: BYTES.load(Relaxed) }
    }

    pub(super) fn count_request() {
        if REQUESTS.fetch_add(1, Relaxed) == 0 {
            (hooks().before_first_request)();
        }
    }

    pub(super) fn count_bytes(bytes: usize) {
        BYTES.fetch_add(bytes as u64, Relaxed);
    }
}
