//! What the environment says about the launcher, found without starting MPI.

use std::fs::{self, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::{env, os};

use anyhow::{Context, Result, bail};

use crate::io::Lock;

/// The variables for rank and size that Open MPI, MPICH and its kin, MVAPICH and srun set.
const LAUNCHERS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// Cray's PALS and ALPS, and plain PMIx, give the rank alone. Only MPI can then tell the size.
const RANK_ALONE: [&str; 3] = ["PALS_RANKID", "ALPS_APP_PE", "PMIX_RANK"];

/// This process as one that a launcher started, perhaps among several, or a descendant of one.
pub struct Launch {
    rank: usize,
    /// Whether there are certainly other ranks.
    pub has_others: bool,
    /// An entry of the environment that the launcher made.
    setting: String,
}

impl Launch {
    /// `None` also for the only rank of its launch.
    pub fn detect() -> Option<Self> {
        let number = |name| env::var(name).ok()?.parse::<usize>().ok();
        let sized = |(rank, name)| {
            let (rank, size) = (number(rank)?, number(name)?);
            Some(Self { rank, has_others: size > 1, setting: format!("{name}={size}") })
        };
        let ranked = |name| {
            number(name).map(|rank| Self {
                rank,
                has_others: rank > 0,
                setting: format!("{name}={rank}"),
            })
        };
        match LAUNCHERS.into_iter().find_map(sized) {
            Some(launch) => launch.has_others.then_some(launch),
            None => RANK_ALONE.into_iter().find_map(ranked),
        }
    }

    /// Whether the launcher itself is the parent, with no script or wrapper between.
    pub fn is_direct(&self) -> bool {
        !self.was_launched(os::unix::process::parent_id())
    }

    /// A launcher sets its variables for its children, and does not have them itself.
    fn was_launched(&self, pid: u32) -> bool {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|entry| entry == self.setting.as_bytes())
    }

    /// Identifies the command line and the directory, which ranks must share to work as one.
    pub fn command() -> u64 {
        digest((env::args_os().skip(1).collect::<Vec<_>>(), env::current_dir().ok()))
    }

    /// Refuses to write `output` if another rank on this machine has run this same command line.
    pub fn claim(&self, output: &Path) -> Result<()> {
        let ledger = self.ledger();
        let failure =
            || format!("cannot use {}; --collective=off does without it", ledger.display());
        let _alone =
            Lock::take(&ledger.with_extension("lock"), &mut |_| Ok(())).with_context(failure)?;
        let mut file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(&ledger)
            .with_context(failure)?;
        let mut claims = String::new();
        file.read_to_string(&mut claims).with_context(failure)?;
        let command = format!("{:016x} ", Self::command());
        match claims.lines().find_map(|line| line.strip_prefix(&command)) {
            None => writeln!(file, "{command}{}", self.rank).with_context(failure),
            Some(rank) if rank == self.rank.to_string() => Ok(()),
            Some(rank) => bail!(
                "ranks {rank} and {} were started through a wrapper and would both write {}; pass \
                 --collective=on to make the ranks share the work, or give each its own output",
                self.rank,
                output.display()
            ),
        }
    }

    /// A file for this launch alone, in the launcher's own temporary directory where it has one.
    fn ledger(&self) -> PathBuf {
        // The parent's id and the start time are fields 4 and 22; the name before them may have spaces.
        let status = |pid: u32, field: usize| {
            let line = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
            line.rsplit_once(')')?.1.split_whitespace().nth(field - 3)?.parse::<u64>().ok()
        };
        let mut ancestors = std::iter::successors(Some(os::unix::process::parent_id()), |&pid| {
            Some(status(pid, 4)? as u32)
        });
        let launcher =
            ancestors.find(|&pid| !self.was_launched(pid)).map(|pid| (pid, status(pid, 22)));
        let directory = env::var_os("PMIX_SERVER_TMPDIR")
            .map(PathBuf::from)
            .filter(|directory| directory.is_dir());
        directory
            .unwrap_or_else(env::temp_dir)
            .join(format!("ncops-launch-{:016x}", digest(launcher)))
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
