//! The server behind `ncserve`: jobs that run beside the data, for a browser or a script.
//!
//! `http` answers requests. A job's `spec` becomes a script, waits in the `queue`, which the `store`
//! keeps on disk, and runs as an `ncrun` `process` in a `workspace` and a `sandbox`, of which
//! it leaves an `account`. `catalog` describes the data, and `explorer` redraws maps of emergence.

mod account;
mod catalog;
mod explorer;
mod http;
mod limit_signals;
mod limits;
mod other_threads;
mod process;
mod queue;
pub mod sandbox;
mod series;
mod spec;
mod store;
mod wait;
mod workspace;

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use limits::JobLimits;

use self::catalog::Catalog;
use self::explorer::Explorer;
use self::http::Credentials;
use self::queue::JobQueue;
use self::store::JobStore;
use self::wait::WaitForecaster;
use crate::Runtime;
use crate::io::Files;

const MIN_TOKEN: usize = 16;

pub struct Config {
    /// The directory that jobs may read.
    pub data: PathBuf,
    /// The directory of the queue and the results.
    pub store: PathBuf,
    pub address: SocketAddr,
    /// Without one, the store's own token is used.
    pub token: Option<String>,
    /// How many jobs run at once.
    pub jobs: usize,
    /// The words that go before `ncrun`, such as `mpirun -n 8`.
    pub launcher: Vec<String>,
    pub ncrun: PathBuf,
    pub limits: JobLimits,
}

impl Config {
    /// Where predictions run. Anything there at the start was left by a server that was killed.
    fn estimates(&self) -> PathBuf {
        self.store.join("estimates")
    }
}

/// What all requests and workers share.
struct App {
    config: Config,
    /// For listings and pictures. Each job has its own, in a process of its own.
    runtime: Runtime,
    keys: Credentials,
    landlock: bool,
    queue: JobQueue,
    forecaster: WaitForecaster,
    catalog: Catalog,
    explorer: Explorer,
}

/// A server that has its store and its port, and has yet to answer.
pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
}

impl Server {
    pub fn bind(mut config: Config) -> Result<Self> {
        config.data = config
            .data
            .canonicalize()
            .with_context(|| format!("cannot use the data directory {}", config.data.display()))?;
        ensure!(config.data.is_dir(), "{} is not a directory", config.data.display());
        ensure!(config.data.to_str().is_some(), "the data directory's path is not UTF-8");
        ensure!(config.ncrun.exists(), "jobs need {}, which is missing", config.ncrun.display());
        ensure!(
            reader(&config.data)?.permit(&config.store, false).is_err(),
            "the store {} lies in the data directory, where jobs could read its token; choose another with --store",
            config.store.display()
        );
        let store = JobStore::open(&config.store)
            .with_context(|| format!("cannot use the store {}", config.store.display()))?;
        config.store = config.store.canonicalize()?;
        workspace::remove_tree(&config.estimates())?;
        let token = config.token.take().map_or_else(|| store.secret("token"), Ok)?;
        ensure!(
            token.len() >= MIN_TOKEN
                && token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)),
            "a token needs at least {MIN_TOKEN} characters, all letters, digits, - or _"
        );
        let listener = TcpListener::bind(config.address).with_context(|| {
            format!("cannot listen on {}; choose another port with --port", config.address)
        })?;
        config.address = listener.local_addr()?;
        let app = App {
            runtime: Runtime::new(crate::Limits::default()),
            keys: Credentials::new(token, &store.secret("salt")?),
            landlock: sandbox::kernel_has_landlock(),
            queue: JobQueue::new(store, &config)?,
            forecaster: WaitForecaster::default(),
            catalog: Catalog::new(&config.data),
            explorer: Explorer::default(),
            config,
        };
        Ok(Self { app: Arc::new(app), listener })
    }

    /// The address to open, with the token.
    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.app.config.address, self.app.keys.token())
    }

    pub fn has_landlock(&self) -> bool {
        self.app.landlock
    }

    /// Serves until the process ends. There is no orderly shutdown to get wrong: the store is
    /// always consistent, and jobs end with the server. `complain` is told if the store fails.
    pub fn run(self, complain: fn(&anyhow::Error)) -> Result<()> {
        for _ in 0..self.app.config.jobs {
            let app = self.app.clone();
            std::thread::Builder::new().spawn(move || app.queue.work(&app.config, complain))?;
        }
        self.listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            Ok(axum::serve(listener, http::router(self.app)).await?)
        })
    }
}

/// Files for the server's own reading, which cannot leave `directory` either.
fn reader(directory: &Path) -> Result<Files> {
    Ok(Files::default().confined(&[], directory)?.routed(directory, Default::default()))
}
