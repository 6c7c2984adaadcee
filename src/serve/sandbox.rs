//! What the kernel holds a job to, should the checks in `io` ever miss a route.
//!
//! `ncrun` restricts itself once it has started and joined its ranks. So the rules need not admit
//! libraries or a launcher's files, and they hold on every node.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};
use rustix::process::{self, Resource, Rlimit, Signal};

pub use super::limit_signals::report_limits;
use super::other_threads;

/// The rights that are asked for. An older kernel enforces those that it knows.
const RIGHTS: ABI = ABI::V6;
/// What operators read beside their inputs: the time zone for `history`, and the machine's memory.
const SYSTEM: [&str; 3] = ["/etc/localtime", "/usr/share/zoneinfo", "/proc/meminfo"];
/// Stacks count as data though they are barely touched: the interpreter's, and each thread's.
const STACK_BYTES: (u64, u64) = (crate::script::STACK_BYTES as u64, 2 << 20);

/// Lets this thread, and those that it starts, read only `readable` and `writable`, write only
/// `writable`, and run no program. Among several `ranks` that goes for MPI's threads too, and
/// otherwise it also loses TCP and signals to other processes.
/// Returns whether the kernel has Landlock at all.
pub fn restrict(readable: &[PathBuf], writable: &Path, ranks: bool) -> Result<bool> {
    let read = AccessFs::ReadFile | AccessFs::ReadDir;
    let write = read
        | AccessFs::WriteFile
        | AccessFs::Truncate
        | AccessFs::Refer
        | AccessFs::MakeReg
        | AccessFs::MakeDir
        | AccessFs::MakeSym
        | AccessFs::RemoveFile
        | AccessFs::RemoveDir;
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(RIGHTS))?;
    if !ranks {
        ruleset =
            ruleset.handle_access(AccessNet::from_all(RIGHTS))?.scope(Scope::from_all(RIGHTS))?;
    }
    let shared_memory = ranks.then_some("/dev/shm");
    let ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(SYSTEM, read))?
        .add_rules(path_beneath_rules([writable, Path::new("/dev/null")], write))?
        .add_rules(path_beneath_rules(shared_memory, write))?;
    if ranks && let Some(descriptor) = ruleset.try_clone()?.into() {
        let silent = other_threads::restrict(descriptor).context("cannot apply Landlock")?;
        if silent > 0 {
            eprintln!(
                "ncrun: warning: Landlock does not hold {silent} of MPI's threads, which block signals"
            );
        }
    }
    let status = ruleset.restrict_self().context("cannot apply Landlock")?;
    Ok(status.ruleset != RulesetStatus::NotEnforced)
}

pub(super) fn kernel_has_landlock() -> bool {
    // The restriction ends with the thread.
    let trial = std::thread::spawn(|| restrict(&[], Path::new("/dev/null"), false));
    matches!(trial.join(), Ok(Ok(true)))
}

/// Limits the memory of this process, which will have `threads`, and the size of each file.
pub fn limit(memory_bytes: u64, file_bytes: u64, threads: usize) -> Result<()> {
    let data = memory_bytes.saturating_add(STACK_BYTES.0 + STACK_BYTES.1 * threads as u64);
    for (resource, most) in
        [(Resource::Data, data), (Resource::Fsize, file_bytes), (Resource::Core, 0)]
    {
        let most = process::getrlimit(resource).maximum.map_or(most, |set| set.min(most));
        process::setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })
            .context("cannot set a resource limit")?;
    }
    Ok(())
}

/// Gives the child a process group, and has it told to end when this thread does, even by `kill -9`.
pub(super) fn tie_to_this_thread(command: &mut Command) {
    let server = process::getpid();
    let tie = move || {
        process::set_parent_process_death_signal(Some(Signal::TERM))?;
        match process::getppid() == Some(server) {
            true => Ok(()),
            false => Err(rustix::io::Errno::SRCH.into()),
        }
    };
    // SAFETY: between fork and exec the closure makes two system calls, and takes no lock or memory.
    unsafe { command.process_group(0).pre_exec(tie) };
}
