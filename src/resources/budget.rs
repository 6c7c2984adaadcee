//! The memory that a run may hold, and who holds it.
//!
//! A plan first claims what its largest task needs, or is refused. Further threads, caches and
//! scratch arrays take what is left, and do without when there is none.

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use anyhow::{Result, bail};

use super::locked;
use super::system::{ResidentMemory, cgroup_limit};

const DEFAULT_BYTES: usize = 1 << 30;
/// A smaller share of the budget would leave a thread no room for a task.
const MIN_BYTES_PER_THREAD: usize = 4 << 20;
/// The program's own pages that running a plan has yet to touch.
const UNTOUCHED_CODE_BYTES: usize = 2 << 20;
/// One part in this many stays free, since what a task holds is an estimate.
const SLACK: usize = 16;

pub struct Budget {
    target: usize,
    /// Work that needs more is refused. Without one, it runs on a single thread.
    ceiling: Option<usize>,
    is_from_cgroup: bool,
    resident: Option<ResidentMemory>,
    ledger: Mutex<Ledger>,
    released: Condvar,
}

#[derive(Default)]
struct Ledger {
    /// What the process holds that nobody has reserved: the program, headers and plans.
    base: usize,
    /// The base before several commands began to share the budget.
    shared_base: Option<usize>,
    reserved: usize,
    /// How many plans are running, and whether any ever was.
    claims: usize,
    has_begun: bool,
    /// The most that the process held before that.
    planning_peak: usize,
}

thread_local! {
    /// The claims of plans that this thread is in the middle of.
    static OWN_CLAIMS: Cell<usize> = const { Cell::new(0) };
}

impl Budget {
    pub(super) fn new(limit: Option<usize>, threads: usize, whole_process: bool) -> Self {
        let usual = DEFAULT_BYTES.max(threads * 2 * MIN_BYTES_PER_THREAD);
        // The page cache counts against a cgroup too, and needs the other half.
        let cgroup = limit.is_none().then(cgroup_limit).flatten().filter(|&it| it / 2 < usual);
        let budget = Self {
            target: limit.or(cgroup.map(|bytes| bytes / 2)).unwrap_or(usual),
            ceiling: limit.or(cgroup),
            is_from_cgroup: cgroup.is_some(),
            resident: whole_process.then(ResidentMemory::open).flatten(),
            ledger: Mutex::default(),
            released: Condvar::new(),
        };
        budget.recount();
        budget
    }

    pub(super) fn affordable_threads(&self, wanted: usize) -> usize {
        wanted.min(self.target / MIN_BYTES_PER_THREAD).max(1)
    }

    /// The bytes to stay within. Unlike what is free, this is the same on every rank.
    pub fn target(&self) -> usize {
        self.target
    }

    /// Whether work is refused if it cannot fit.
    pub fn is_strict(&self) -> bool {
        self.ceiling.is_some()
    }

    /// What a cache or a further thread could take now.
    pub fn free(&self) -> usize {
        self.free_in(&self.ledger())
    }

    /// What one plan could take if nothing else were reserved.
    pub fn room(&self) -> usize {
        self.usable().saturating_sub(self.ledger().base)
    }

    /// Measures what the process holds, as planning adds to it.
    pub fn recount(&self) {
        let Some((resident, peak)) = self.resident.as_ref().and_then(ResidentMemory::bytes) else {
            return;
        };
        let mut ledger = self.ledger();
        let base = (resident + UNTOUCHED_CODE_BYTES).saturating_sub(ledger.reserved);
        if !ledger.has_begun {
            ledger.planning_peak = peak;
        }
        // A running plan may not have touched all that it has claimed.
        ledger.base = if ledger.claims == 0 { base } else { base.max(ledger.base) };
    }

    /// From now on several commands plan at once, and none is refused for what the others hold.
    pub fn share(&self) {
        let mut ledger = self.ledger();
        ledger.shared_base = Some(ledger.base);
    }

    /// Refuses if `bytes`, for `purpose`, cannot fit beside the program and its headers.
    pub fn ensure_room(&self, bytes: usize, purpose: &str) -> Result<()> {
        let Ledger { base, shared_base, planning_peak, .. } = *self.ledger();
        let running = shared_base.unwrap_or(base).saturating_add(bytes);
        let running = running.saturating_add(running / (SLACK - 1));
        let planning = if shared_base.is_some() { 0 } else { planning_peak };
        let (needed, purpose) = (running, purpose).max((planning, "the headers and coordinates"));
        let Some(ceiling) = self.ceiling.filter(|&ceiling| needed > ceiling) else { return Ok(()) };
        // The base differs a little from run to run, and the figure must serve for the next.
        let least = needed.saturating_add(needed / 50).div_ceil(1 << 20) + 1;
        let limit = ceiling as f64 / f64::from(1 << 20);
        match self.is_from_cgroup {
            true => bail!(
                "this needs at least {least}M of memory, for {purpose}, and the job or container has {limit:.0}M"
            ),
            false => bail!("this needs at least --memory {least}M, for {purpose}"),
        }
    }

    /// For what can be done without: a cache, a further thread, an array that could go to disk.
    pub fn try_reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let mut reservation = self.reserve(0);
        reservation.try_grow(bytes).then_some(reservation)
    }

    /// For what is held whether there is room or not, so that others make way.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Reservation {
        self.ledger().reserved += bytes;
        Reservation { budget: self.clone(), bytes }
    }

    /// Runs a plan that needs `bytes`, once the other plans that are running leave that much.
    pub fn claim<T>(self: &Arc<Self>, bytes: usize, work: impl FnOnce() -> T) -> T {
        struct Claim(Reservation);
        impl Drop for Claim {
            fn drop(&mut self) {
                OWN_CLAIMS.set(OWN_CLAIMS.get() - 1);
                self.0.budget.ledger().claims -= 1;
            }
        }
        // A thread that waits for its helpers may take up another plan, and must not wait for itself.
        let may_wait = OWN_CLAIMS.replace(OWN_CLAIMS.get() + 1) == 0;
        let must_wait =
            |ledger: &mut Ledger| may_wait && ledger.claims > 0 && self.free_in(ledger) < bytes;
        let mut ledger = self
            .released
            .wait_while(self.ledger(), must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        ledger.claims += 1;
        ledger.has_begun = true;
        ledger.reserved += bytes;
        drop(ledger);
        let _claim = Claim(Reservation { budget: self.clone(), bytes });
        work()
    }

    fn usable(&self) -> usize {
        self.target - self.target / SLACK
    }

    fn free_in(&self, ledger: &Ledger) -> usize {
        self.usable().saturating_sub(ledger.base + ledger.reserved)
    }

    fn ledger(&self) -> std::sync::MutexGuard<'_, Ledger> {
        locked(&self.ledger)
    }
}

/// Bytes of a [`Budget`], which it gets back when this is dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn try_grow(&mut self, more: usize) -> bool {
        let mut ledger = self.budget.ledger();
        let fits = self.budget.free_in(&ledger) >= more;
        if fits {
            ledger.reserved += more;
            self.bytes += more;
        }
        fits
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.ledger().reserved -= self.bytes;
        self.budget.released.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    const MB: usize = 1 << 20;

    fn budget(megabytes: usize) -> Arc<Budget> {
        Arc::new(Budget::new(Some(megabytes * MB), 1, false))
    }

    #[test]
    fn what_is_reserved_is_refused_to_others_until_it_is_dropped() {
        let budget = budget(32);
        let first = budget.try_reserve(20 * MB);
        assert!(first.is_some() && budget.try_reserve(20 * MB).is_none());
        drop(first);
        assert!(budget.try_reserve(20 * MB).is_some());
    }

    #[test]
    fn plans_that_do_not_fit_together_take_turns() {
        let (budget, running) = (budget(32), AtomicUsize::new(0));
        let plan = || {
            assert_eq!(running.fetch_add(1, SeqCst), 0);
            // A plan taken up in the middle of another goes ahead.
            budget.claim(20 * MB, std::thread::yield_now);
            running.fetch_sub(1, SeqCst);
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..100).for_each(|_| budget.claim(20 * MB, plan)));
            }
        });
    }
}
