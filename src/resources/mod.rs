//! The memory, threads and cancellation that one run draws on.
//!
//! A [`Runtime`](crate::Runtime) owns them and makes them current on each thread that works for it,
//! so a cache deep inside a field needs no handle of its own.

mod budget;
mod cancellation;
mod system;
mod threads;

use std::cell::RefCell;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
pub use budget::{Budget, Reservation};
pub use cancellation::{Cancellation, Cancelled};

use self::threads::Threads;

/// What a [`Runtime`](crate::Runtime) may use. Neither limit changes a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// `None` is one for each core.
    pub threads: Option<usize>,
    /// Bytes. Work that cannot fit is refused. `None` aims at 1 GiB, or at half of a cgroup's limit.
    pub memory: Option<usize>,
    /// Whether all that the process holds counts against `memory`, as it should for a command.
    pub whole_process: bool,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Resources {
    pub budget: Arc<Budget>,
    pub cancellation: Cancellation,
    threads: Arc<Threads>,
}

thread_local! {
    static CURRENT: RefCell<Option<Resources>> = const { RefCell::new(None) };
}

impl Resources {
    /// Starts no thread until there is work for one.
    pub fn new(limits: Limits) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = limits.threads.unwrap_or_else(cores);
        let budget = Budget::new(limits.memory, threads, limits.whole_process);
        Self {
            threads: Arc::new(Threads::new(budget.affordable_threads(threads))),
            budget: Arc::new(budget),
            cancellation: Cancellation::default(),
        }
    }

    /// Those that this thread has entered, or else the defaults.
    pub fn current() -> Self {
        static DEFAULT: LazyLock<Resources> = LazyLock::new(|| Resources::new(Limits::default()));
        CURRENT.with_borrow(Clone::clone).unwrap_or_else(|| DEFAULT.clone())
    }

    /// Makes these the current ones for the length of `work`.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Resources>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _outer = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    pub fn threads(&self) -> usize {
        self.threads.count()
    }

    /// The same without the pool, for a thread that one of the pool's may be waiting for.
    pub fn on_one_thread(&self) -> Self {
        Self { threads: Arc::new(Threads::new(1)), ..self.clone() }
    }

    /// Runs `work` on this thread, and `help` on up to `helpers` others meanwhile.
    pub fn share(&self, helpers: usize, help: &(dyn Fn() + Sync), work: &dyn Fn()) {
        self.threads.share(helpers, &|| self.enter(help), work);
    }

    /// Starts the pool, which [`Resources::spawn`] needs.
    pub fn start(&self) -> Result<()> {
        self.threads.pool().map(drop)
    }

    /// Queues `work` for a thread of the pool.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        let resources = self.clone();
        self.threads.pool().expect("the pool was started").spawn(move || resources.enter(work));
    }
}

/// The current budget.
pub fn budget() -> Arc<Budget> {
    Resources::current().budget
}

/// Fails if the current run has been cancelled.
pub fn check_cancelled() -> Result<()> {
    CURRENT.with_borrow(|current| current.as_ref().map_or(Ok(()), |it| it.cancellation.check()))
}

/// `function` of each item, in order, computed on the current threads.
pub fn parallel_map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    function: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    map_with(items, function, |helpers, work| Resources::current().share(helpers, work, work))
}

/// As [`parallel_map`]. `share` runs the work, here and on up to that many helpers.
pub fn map_with<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    function: impl Fn(T) -> R + Sync,
    share: impl FnOnce(usize, &(dyn Fn() + Sync)),
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let helpers = items.len().saturating_sub(1);
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || locked(&queue).next();
    let work = || {
        while let Some((item, result)) = next() {
            *result = Some(function(item));
        }
    };
    share(helpers, &work);
    drop(queue);
    results.into_iter().flatten().collect()
}

/// A panic elsewhere already fails the command, so a poisoned lock needs no report of its own.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
