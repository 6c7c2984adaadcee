//! What `umask` and `ulimit` change. It belongs to the whole process, so it changes only while no
//! command runs.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, umask};
use serde::{Deserialize, Serialize};

/// Each resource with its letter in `ulimit`, and what that counts as one.
pub const RESOURCES: [(char, Resource, u64); 10] = [
    ('c', Resource::Core, 1024),
    ('d', Resource::Data, 1024),
    ('f', Resource::Fsize, 1024),
    ('l', Resource::Memlock, 1024),
    ('m', Resource::Rss, 1024),
    ('n', Resource::Nofile, 1),
    ('s', Resource::Stack, 1024),
    ('t', Resource::Cpu, 1),
    ('u', Resource::Nproc, 1),
    ('v', Resource::As, 1024),
];

pub const UNLIMITED: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ResourceLimit {
    pub soft: u64,
    pub hard: u64,
}

/// The mask and the limits with which the process began.
static ORIGINAL: LazyLock<(u32, BTreeMap<char, ResourceLimit>)> = LazyLock::new(|| {
    let mask = umask(Mode::RWXG | Mode::RWXO);
    umask(mask);
    (mask.bits(), RESOURCES.iter().map(|&(letter, resource, _)| (letter, get(resource))).collect())
});

/// What the script has set.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ProcessSettings {
    pub mask: Option<u32>,
    pub limits: BTreeMap<char, ResourceLimit>,
}

impl ProcessSettings {
    /// To be called before any command runs: the mask can be read only by setting it.
    pub fn unchanged() -> Self {
        LazyLock::force(&ORIGINAL);
        Self::default()
    }

    pub fn mask(&self) -> u32 {
        self.mask.unwrap_or(ORIGINAL.0)
    }

    pub fn limit(&self, letter: char) -> ResourceLimit {
        *self.limits.get(&letter).unwrap_or(&ORIGINAL.1[&letter])
    }

    /// Hard limits are lowered only in other programs, since a subshell's must be raised again.
    pub(super) fn apply(&self) -> io::Result<()> {
        // The first guard has SIGXFSZ ignored, so a file over its limit fails only its own command.
        drop(crate::io::InterruptGuard::new());
        umask(Mode::from_bits_truncate(self.mask()));
        RESOURCES.iter().try_for_each(|&(letter, resource, _)| {
            let (wanted, hard) = (self.limit(letter), get(resource).hard);
            set(resource, ResourceLimit { soft: wanted.soft, hard: hard.max(wanted.hard) })
        })
    }

    /// Has `command` start with the hard limits too.
    pub fn impose(&self, command: &mut Command) {
        let changed = |&(letter, resource, _): &_| Some((resource, *self.limits.get(&letter)?));
        let limits: Vec<_> = RESOURCES.iter().filter_map(changed).collect();
        if !limits.is_empty() {
            // SAFETY: between fork and exec this makes only system calls, and allocates nothing.
            unsafe {
                command.pre_exec(move || {
                    libc::signal(libc::SIGXFSZ, libc::SIG_DFL);
                    limits.iter().try_for_each(|&(resource, limit)| set(resource, limit))
                })
            };
        }
    }
}

fn get(resource: Resource) -> ResourceLimit {
    let Rlimit { current, maximum } = getrlimit(resource);
    ResourceLimit { soft: current.unwrap_or(UNLIMITED), hard: maximum.unwrap_or(UNLIMITED) }
}

fn set(resource: Resource, limit: ResourceLimit) -> io::Result<()> {
    let finite = |value| Some(value).filter(|&value| value != UNLIMITED);
    Ok(setrlimit(resource, Rlimit { current: finite(limit.soft), maximum: finite(limit.hard) })?)
}
