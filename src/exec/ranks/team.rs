//! The ranks of one launch, and the messages between them.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::library::MpiLibrary;
use super::link::Link;
use crate::resources::{budget, locked};

/// A sender waits while more than this is on its way, which bounds memory if the receiver is slow.
const MAX_UNSENT_BYTES: usize = 32 << 20;

/// Rank 0 leads: it alone talks to the user and creates outputs.
///
/// Every rank must make the same calls of `share`, `gather`, `agree` and `broadcast`, in one order.
pub struct Team {
    link: Mutex<Link>,
    rank: usize,
    size: usize,
}

impl Team {
    /// Starts MPI, which ends when the team is dropped.
    pub fn join(library: MpiLibrary) -> Result<Self> {
        let mut link = Link::start(library)?;
        let (rank, size) = link.place();
        Ok(Self { link: Mutex::new(link), rank, size })
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn leads(&self) -> bool {
        self.rank == 0
    }

    pub fn send(&self, to: usize, message: Vec<u8>) {
        let most = MAX_UNSENT_BYTES.min(budget().target() / 32);
        self.wait(|link| (link.unsent_bytes() <= most).then_some(()));
        self.link().send(to, message);
    }

    /// As `send`, but at once, for a caller that must go on receiving and bounds its own messages.
    pub fn post(&self, to: usize, message: Vec<u8>) {
        let mut link = self.link();
        link.send(to, message);
        link.unsent_bytes();
    }

    /// A message and its sender, if one has come.
    pub fn try_receive(&self) -> Option<(usize, Vec<u8>)> {
        self.link().try_receive(None)
    }

    pub fn receive(&self) -> (usize, Vec<u8>) {
        self.wait(|link| link.try_receive(None))
    }

    /// The leader's `message`, on every rank.
    pub fn broadcast(&self, mut message: Vec<u8>) -> Vec<u8> {
        self.link().broadcast(&mut message);
        message
    }

    /// What `make`, which only the leader calls, returns: its error too.
    pub fn share<T: Serialize + DeserializeOwned>(
        &self,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let made = self.leads().then(make);
        let message = made.as_ref().map(|made| made.as_ref().map_err(|error| format!("{error:#}")));
        let received = self.broadcast(serde_json::to_vec(&message)?);
        made.unwrap_or_else(|| {
            serde_json::from_slice::<Result<T, String>>(&received)?.map_err(|error| anyhow!(error))
        })
    }

    /// Every rank's `value`, on every rank.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<Vec<T>> {
        if !self.leads() {
            self.send(0, serde_json::to_vec(&value)?);
        }
        self.share(|| {
            let messages: Vec<_> = (1..self.size)
                .map(|rank| self.wait(|link| link.try_receive(Some(rank))).1)
                .collect();
            let others = messages.iter().map(|message| Ok(serde_json::from_slice(message)?));
            std::iter::once(Ok(value)).chain(others).collect()
        })
    }

    /// `result` if every rank's succeeded, and otherwise an error on every rank.
    pub fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let errors = self.gather(result.as_ref().err().map(|error| format!("{error:#}")))?;
        let other = errors
            .into_iter()
            .enumerate()
            .find_map(|(rank, error)| Some(anyhow!("rank {rank}: {}", error?)));
        let value = result?;
        other.map_or(Ok(value), Err)
    }

    /// This rank's share of the cores that it may use.
    pub fn cores(&self) -> Result<usize> {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let allowed = rustix::thread::sched_getaffinity(None)?;
        let first = (0..rustix::thread::CpuSet::MAX_CPU).find(|&cpu| allowed.is_set(cpu));
        let place = (host, first);
        let sharing = self.gather(place.clone())?.iter().filter(|other| **other == place).count();
        Ok((std::thread::available_parallelism()?.get() / sharing).max(1))
    }

    pub(super) fn link(&self) -> MutexGuard<'_, Link> {
        locked(&self.link)
    }

    /// Polls without holding the link.
    fn wait<T>(&self, poll: impl Fn(&mut Link) -> Option<T>) -> T {
        wait_for(|| poll(&mut self.link()))
    }
}

/// Polls without holding a core for long.
pub(super) fn wait_for<T>(poll: impl Fn() -> Option<T>) -> T {
    let mut tries = 0;
    loop {
        if let Some(value) = poll() {
            return value;
        }
        tries += 1;
        if tries < 1000 {
            std::thread::yield_now()
        } else {
            std::thread::sleep(Duration::from_micros(50))
        }
    }
}

/// `result`, unless another rank's failed.
pub fn agreed<T>(team: Option<&Team>, result: Result<T>) -> Result<T> {
    match team {
        Some(team) => team.agree(result),
        None => result,
    }
}
