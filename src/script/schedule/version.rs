//! One state of one file.
//!
//! Every command that writes a path makes a new version of it in private storage, and every reader
//! holds the version that stood at its place in the script. So only true dependencies order
//! commands: a name that is used again, or a file that is edited, does not.

use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::StepId;
use super::journal::Fingerprint;
use crate::io::{Dataset, FileContent};
use crate::resources::{Budget, Reservation, locked};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Directory,
    File,
    /// A file that an operator wrote, which is so neither empty nor unreadable.
    Result,
    /// A link, a pipe or a device.
    Other,
}

impl FileKind {
    pub fn of(metadata: &Metadata) -> Self {
        match metadata.file_type() {
            kind if kind.is_dir() => FileKind::Directory,
            kind if kind.is_file() => FileKind::File,
            _ => FileKind::Other,
        }
    }
}

pub struct Version {
    pub path: PathBuf,
    /// `None` for what was found on disk.
    pub maker: Option<StepId>,
    /// What the path holds if the maker succeeds.
    pub nature: Option<FileKind>,
    /// Identifies the contents by how they came about.
    pub key: Fingerprint,
    /// The contents that the script found at this path, if it read them.
    pub origin: Option<Fingerprint>,
    /// On resuming: the disk holds not this version but what an earlier run made of it.
    pub lost: bool,
    /// On resuming: an earlier run made the file, so it is not in the way of making it again.
    pub leftover: bool,
    /// Whether it takes over the owner and the mode of the file on disk, as an edit or a `cp` does.
    pub inherits: bool,
    /// Whether a later command deletes or replaces the contents. Shared along a `mv`.
    pub doomed: Arc<AtomicBool>,
    /// Whether the maker's failure would end the script, so that success may be assumed.
    pub certain: AtomicBool,
    pub state: Mutex<VersionState>,
}

#[derive(Clone)]
pub enum VersionState {
    Pending {
        previous: Arc<Version>,
    },
    Ready(VersionContent),
    /// The path still holds `previous`. Unless the script examined the failure, readers are stopped.
    Failed {
        previous: Arc<Version>,
        line: usize,
        examined: bool,
    },
}

#[derive(Clone)]
pub enum VersionContent {
    Absent,
    Disk(Arc<DiskFile>),
    Memory(Arc<HeldDataset>),
    /// Never made, because nothing needs it, or written straight to its path in script order.
    Elsewhere,
}

/// A file on disk: at first in a staging directory, then under its own name.
pub struct DiskFile {
    pub place: Mutex<PathBuf>,
    pub bytes: u64,
    /// Whether it has other names, which an edit must show through.
    pub linked: bool,
    /// Running commands that know it by its present place, so that it cannot move.
    pub readers: AtomicUsize,
}

/// A dataset in memory, counted against the budget for as long as it lives.
pub struct HeldDataset {
    pub dataset: Dataset,
    /// What it takes on the rank that has it.
    bytes: usize,
    memory: Reservation,
    total: Arc<AtomicUsize>,
}

impl HeldDataset {
    pub fn new(dataset: Dataset, budget: &Arc<Budget>, total: &Arc<AtomicUsize>) -> Arc<Self> {
        /// Roughly what a header takes in memory, for each variable.
        const HEADER_BYTES: usize = 1024;
        let header = (dataset.header.variables.len() + 1) * HEADER_BYTES;
        let bytes = header + dataset.memory_bytes();
        let memory = budget.reserve(if dataset.loan.is_some() { header } else { bytes });
        total.fetch_add(memory.bytes(), Relaxed);
        Arc::new(Self { dataset, bytes, memory, total: total.clone() })
    }

    /// One of a dry run, which has no values.
    pub fn preview(dataset: Dataset, budget: &Arc<Budget>) -> Arc<Self> {
        Arc::new(Self { dataset, bytes: 0, memory: budget.reserve(0), total: Arc::default() })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The rank in whose memory it is, as the first rank sees it.
    pub fn rank(&self) -> usize {
        self.dataset.loan.as_ref().map_or(0, |loan| loan.rank)
    }
}

impl Drop for HeldDataset {
    fn drop(&mut self) {
        self.total.fetch_sub(self.memory.bytes(), Relaxed);
    }
}

impl VersionContent {
    pub fn disk(place: PathBuf, bytes: u64, linked: bool) -> Self {
        VersionContent::Disk(Arc::new(DiskFile {
            place: Mutex::new(place),
            bytes,
            linked,
            readers: AtomicUsize::new(0),
        }))
    }

    pub fn source(&self) -> FileContent {
        match self {
            VersionContent::Absent | VersionContent::Elsewhere => FileContent::Absent,
            VersionContent::Disk(stored) => FileContent::Disk(locked(&stored.place).clone()),
            VersionContent::Memory(held) => FileContent::Memory(held.dataset.clone()),
        }
    }

    pub fn bytes(&self) -> u64 {
        match self {
            VersionContent::Absent | VersionContent::Elsewhere => 0,
            VersionContent::Disk(stored) => stored.bytes,
            VersionContent::Memory(held) => held.bytes() as u64,
        }
    }
}

impl Version {
    /// A version that no command of the script made.
    pub fn found(
        path: PathBuf,
        nature: Option<FileKind>,
        key: Fingerprint,
        content: VersionContent,
    ) -> Self {
        Self {
            path,
            maker: None,
            nature,
            key,
            origin: None,
            lost: false,
            leftover: false,
            inherits: false,
            doomed: Arc::default(),
            certain: AtomicBool::new(true),
            state: Mutex::new(VersionState::Ready(content)),
        }
    }

    pub fn state(&self) -> VersionState {
        locked(&self.state).clone()
    }

    pub fn content(&self) -> Option<VersionContent> {
        match &*locked(&self.state) {
            VersionState::Ready(content) => Some(content.clone()),
            _ => None,
        }
    }

    pub fn is_ready(&self) -> bool {
        matches!(*locked(&self.state), VersionState::Ready(_))
    }

    pub fn is_doomed(&self) -> bool {
        self.doomed.load(Relaxed)
    }

    pub fn fill(&self, content: VersionContent) {
        *locked(&self.state) = VersionState::Ready(content);
    }

    pub fn fail(&self, line: usize) {
        let mut state = locked(&self.state);
        if let VersionState::Pending { previous } = &*state {
            *state = VersionState::Failed { previous: previous.clone(), line, examined: false };
        }
    }

    /// Notes that the script knows of the failure, and so means what it does with the old file.
    pub fn excuse(&self) {
        if let VersionState::Failed { examined, .. } = &mut *locked(&self.state) {
            *examined = true;
        }
    }

    /// The version that stands at this path: this one, or the one before those that failed. Failures
    /// that the script has not examined are passed over only if `all`.
    pub fn standing(self: &Arc<Self>, all: bool) -> Arc<Self> {
        let mut version = self.clone();
        while let VersionState::Failed { previous, examined, .. } = version.state()
            && (all || examined)
        {
            version = previous;
        }
        version
    }
}
