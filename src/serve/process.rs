//! Runs `ncrun` on a job's script, and holds it to its limits.

use std::ffi::OsString;
use std::fs::File;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};

use super::limits::{JobLimits, size};
use super::spec::{CheckedJob, Spec};
use super::workspace::{RECORD, SCRIPT, Workspace};
use super::{Config, sandbox};
use crate::script::SandboxLimit;

const GLANCE: Duration = Duration::from_millis(10);
const INSPECTION: Duration = Duration::from_millis(100);
/// How long a launcher gets to stop its ranks before it is killed.
const GRACE: Duration = Duration::from_secs(3);

/// A script can read its environment, so it gets only these, by the start of their names.
const INHERITED: &[&str] = &["HOME", "XDG_CONFIG_HOME", "TZ", "LD_LIBRARY_PATH"];
const FOR_LAUNCHERS: &[&str] = &[
    "PATH",
    "USER",
    "OMPI_",
    "OPAL_",
    "PRTE_",
    "PMIX_",
    "HYDRA_",
    "MPICH_",
    "I_MPI_",
    "UCX_",
    "FI_",
    "SLURM_",
    "PBS_",
    "NCOPS_MPI_LIBRARY",
];
const CREDENTIAL: &str = "SLURM_JWT";

pub enum ProcessEnd {
    Exited(i32),
    Cancelled,
}

/// `watch` is told the progress, and answers whether to cancel. Passing a limit is an error.
pub fn run(
    config: &Config,
    order: &CheckedJob,
    workspace: &Workspace,
    watch: &dyn Fn(f64) -> bool,
) -> Result<ProcessEnd> {
    let mut options = vec!["--progress".to_owned()];
    if config.launcher.is_empty() {
        options.push(format!("--threads={}", threads_for_a_job(config)));
    }
    let process = JobProcess::start(config, &config.launcher, &options, order, workspace)?;
    process.supervise(&config.limits, workspace, watch)
}

/// What `ncrun --dry-run=json` says of a job, within `seconds`, for one process with `threads`.
pub fn estimate(
    config: &Config,
    order: &CheckedJob,
    threads: Option<usize>,
    seconds: u64,
) -> Result<serde_json::Value> {
    std::fs::create_dir_all(config.estimates())?;
    let directory = tempfile::tempdir_in(config.estimates())?;
    let workspace = Workspace(directory.path().to_owned());
    let threads = threads.unwrap_or_else(|| threads_for_a_job(config));
    let options = ["--dry-run=json".to_owned(), format!("--threads={threads}")];
    let limits = JobLimits { seconds: seconds.min(config.limits.seconds), ..config.limits };
    let process = JobProcess::start(config, &[], &options, order, &workspace)?;
    let end = process.supervise(&limits, &workspace, &|_| false).context("no prediction")?;
    let account = workspace.account();
    if let ProcessEnd::Exited(status @ 1..) = end {
        // Later errors follow from the first.
        let cause = account.errors.first().map(ToString::to_string).or(account.cause);
        bail!(cause.unwrap_or_else(|| workspace.last_words(status)));
    }
    let mut prediction: serde_json::Value =
        serde_json::from_slice(&std::fs::read(workspace.stdout())?).context("no prediction")?;
    prediction["warnings"] = serde_json::to_value(account.warnings)?;
    Ok(prediction)
}

fn threads_for_a_job(config: &Config) -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(config.jobs))
}

/// Is stopped when dropped.
struct JobProcess(Child);

impl JobProcess {
    fn start(
        config: &Config,
        launcher: &[String],
        options: &[String],
        order: &CheckedJob,
        workspace: &Workspace,
    ) -> Result<Self> {
        workspace.prepare(order, &config.data).context("cannot prepare the job's directory")?;
        let mut words: Vec<OsString> = launcher.iter().map(OsString::from).collect();
        words.push(config.ncrun.clone().into());
        let JobLimits { memory_bytes, output_bytes, .. } = config.limits;
        let (errexit, arguments) = match &order.spec {
            Spec::Script(script) => (script.errexit, &script.arguments[..]),
            _ => (true, &[][..]),
        };
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .args(options)
            .args(errexit.then_some("--errexit"))
            .arg(format!("--memory={}", memory_bytes / 2))
            .arg(format!("--sandbox={memory_bytes},{output_bytes}"))
            .args(["--record", RECORD])
            .args(
                std::iter::once(&config.data)
                    .chain(&order.earlier)
                    .flat_map(|it| ["--confine".as_ref(), it.as_os_str()]),
            )
            .arg(SCRIPT)
            .args(arguments)
            .current_dir(workspace.work())
            .env_clear()
            .envs(environment(!launcher.is_empty()))
            .env("DATA", &config.data)
            .env("TMPDIR", workspace.temporary())
            .stdin(Stdio::null())
            .stdout(File::create(workspace.stdout())?)
            .stderr(File::create(workspace.stderr())?);
        sandbox::tie_to_this_thread(&mut command);
        Ok(Self(command.spawn().with_context(|| format!("cannot start {}", words[0].display()))?))
    }

    fn supervise(
        mut self,
        limits: &JobLimits,
        workspace: &Workspace,
        watch: &dyn Fn(f64) -> bool,
    ) -> Result<ProcessEnd> {
        let (start, mut progress) = (Instant::now(), 0.0);
        let too_much =
            || format!("the job passed its output limit of {}", size(limits.output_bytes));
        let status = loop {
            let status = self.wait(INSPECTION)?;
            ensure!(workspace.bytes()? <= limits.output_bytes, too_much());
            if let Some(status) = status {
                break status;
            }
            progress = workspace.progress().unwrap_or(progress);
            if watch(progress) {
                return Ok(ProcessEnd::Cancelled);
            }
            let seconds = limits.seconds;
            ensure!(
                start.elapsed().as_secs() < seconds,
                "the job passed its time limit of {seconds} s"
            );
        };
        match workspace.account().limit.filter(|_| !status.success()) {
            Some(SandboxLimit::File) => bail!(too_much()),
            Some(SandboxLimit::Memory) => {
                bail!("the job passed its memory limit of {}", size(limits.memory_bytes))
            }
            None => {}
        }
        status
            .code()
            .map(ProcessEnd::Exited)
            .with_context(|| format!("the job ended with {status}"))
    }

    fn wait(&mut self, most: Duration) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while start.elapsed() < most && self.0.try_wait()?.is_none() {
            std::thread::sleep(GLANCE);
        }
        Ok(self.0.try_wait()?)
    }
}

impl Drop for JobProcess {
    fn drop(&mut self) {
        // Until the child is reaped, its group's number cannot be anyone else's.
        for (patience, signal) in [(Duration::ZERO, Signal::TERM), (GRACE, Signal::KILL)] {
            if let Ok(None) = self.wait(patience) {
                let _ = kill_process_group(Pid::from_child(&self.0), signal);
            }
        }
        let _ = self.0.wait();
    }
}

fn environment(launched: bool) -> impl Iterator<Item = (OsString, OsString)> {
    let wanted = [INHERITED, if launched { FOR_LAUNCHERS } else { &[] }].concat();
    let matches = |name: &str, known: &str| {
        name == known || (known.ends_with('_') && name.starts_with(known) && name != CREDENTIAL)
    };
    // Landlock keeps ranks out of each other's memory, which Open MPI would otherwise try.
    let no_direct_copies = ("OMPI_MCA_btl_vader_single_copy_mechanism".into(), "none".into());
    std::env::vars_os()
        .filter(move |(name, _)| wanted.iter().any(|known| matches(&name.to_string_lossy(), known)))
        .chain(launched.then_some(no_direct_copies))
}
