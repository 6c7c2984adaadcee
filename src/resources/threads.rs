//! A pool of threads that starts when it is first needed.

use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

pub struct Threads {
    count: usize,
    pool: OnceLock<Result<ThreadPool, ThreadPoolBuildError>>,
}

impl Threads {
    pub fn new(count: usize) -> Self {
        Self { count, pool: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn pool(&self) -> Result<&ThreadPool> {
        let pool =
            self.pool.get_or_init(|| ThreadPoolBuilder::new().num_threads(self.count).build());
        pool.as_ref().map_err(|error| anyhow!("cannot start {} threads: {error}", self.count))
    }

    /// `work` must be able to do everything alone, since helpers may come late or never.
    pub fn share(&self, helpers: usize, help: &(dyn Fn() + Sync), work: &dyn Fn()) {
        let helpers = helpers.min(self.count - 1);
        let Some(Ok(pool)) = (helpers > 0).then(|| self.pool()) else { return work() };
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| help()));
            work();
        });
    }
}
