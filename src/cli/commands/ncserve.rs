//! ncserve: serve analyses beside the data.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::{NonZeroU8, NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use md5::{Digest, Md5};

use crate::cli::flags::running::ByteSize;
use crate::cli::{Args, Command, CommandKind, Flag, Section};
use crate::remote::TOKEN_VARIABLE;
use crate::serve::{Config, JobLimits, Server};

const DEFAULT_PORT: u16 = 8642;
/// Less than this and `ncrun` itself would not start.
const MIN_MEMORY: u64 = 64 << 20;

const DATA: Flag = Flag::ours("--data", "The directory that jobs may read").value("DIR");
const STORE: Flag = Flag::ours(
    "--store",
    "The directory of the queue and the results (one for each --data, under ~/.local/share/ncops/ncserve)",
)
.value("DIR");
const LISTEN: Flag = Flag::ours("--listen", "The address to listen on (127.0.0.1)").value("IP");
const PORT: Flag = Flag::ours("--port", "The port (8642); 0 takes any free one").value("N");
const JOBS: Flag = Flag::ours("--jobs", "The jobs that run at once (1)").value("N");
const LAUNCHER: Flag =
    Flag::ours("--launcher", "Start each job through this, such as 'mpirun -n 8'").value("COMMAND");
const MAX_QUEUE: Flag = Flag::ours("--max-queue", "The jobs that may wait (200)").value("N");
const MAX_TIME: Flag = Flag::ours("--max-time", "A job's time (21600)").value("SECONDS");
const MAX_MEMORY: Flag =
    Flag::ours("--max-memory", "The memory of each process of a job (4G)").value("SIZE");
const MAX_OUTPUT: Flag =
    Flag::ours("--max-output", "All of a job's files and text together (20G)").value("SIZE");

pub const COMMAND: Command = Command {
    names: &["ncserve"],
    about: "Serve analyses beside the data",
    description: "Starts a web server, and prints its address with the token that it always requires. From a browser, \
        from `ncrun --server` or through its JSON API, users look at the data, queue jobs and download only the results. \
        A job reads only under the data directory and writes only in its own. The queue and the results survive a \
        restart. NCSERVE_TOKEN in the environment replaces the token that the store keeps.",
    usage: "--data DIR",
    common: "--data --store --listen --port --jobs --launcher",
    examples: &[
        ("Serve a directory to this machine", "ncserve --data /archive/cmip6"),
        ("Run each job on eight ranks", "ncserve --data /archive/cmip6 --launcher 'mpirun -n 8'"),
    ],
    flags: &[&[
        Section { heading: "The server", flags: &[DATA, STORE, LISTEN, PORT, JOBS, LAUNCHER] },
        Section { heading: "Limits", flags: &[MAX_QUEUE, MAX_TIME, MAX_MEMORY, MAX_OUTPUT] },
    ]],
    kind: CommandKind::Tool { run, passes_arguments_on: false },
};

fn run(args: &Args) -> Result<ExitCode> {
    let config = config(args)?;
    let (exposed, store) = (!config.address.ip().is_loopback(), config.store.clone());
    let server = Server::bind(config)?;
    if exposed {
        warn("the token and the results cross the network unencrypted; an SSH tunnel is safer");
    }
    if !server.has_landlock() {
        warn("this kernel has no Landlock, so only ncops's own checks confine jobs");
    }
    writeln!(std::io::stderr(), "ncserve: results are kept in {}", store.display())?;
    writeln!(std::io::stdout(), "{}", server.url())?;
    server.run(|error| warn(&format!("{error:#}")))?;
    Ok(ExitCode::SUCCESS)
}

fn warn(warning: &str) {
    // A failed write is ignored, since the terminal may have closed.
    let _ = writeln!(std::io::stderr(), "ncserve: warning: {warning}");
}

fn config(args: &Args) -> Result<Config> {
    ensure!(args.operands().is_empty(), "there are no operands; name the directory with --data");
    let data = args.path(&DATA).context("name the directory to serve with --data")?;
    let launcher = args.text(&LAUNCHER)?.unwrap_or_default();
    let default = JobLimits::default();
    let bytes =
        |flag, default| anyhow::Ok(args.parsed(flag)?.map_or(default, |ByteSize(n)| n as u64));
    let limits = JobLimits {
        queue: args.parsed(&MAX_QUEUE)?.map_or(default.queue, NonZeroUsize::get),
        seconds: args.parsed(&MAX_TIME)?.map_or(default.seconds, NonZeroU64::get),
        memory_bytes: bytes(&MAX_MEMORY, default.memory_bytes)?,
        output_bytes: bytes(&MAX_OUTPUT, default.output_bytes)?,
    };
    ensure!(limits.memory_bytes >= MIN_MEMORY, "--max-memory: at least {}M", MIN_MEMORY >> 20);
    let ip = args.parsed(&LISTEN)?.unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST));
    Ok(Config {
        store: std::path::absolute(args.path(&STORE).map_or_else(|| default_store(&data), Ok)?)?,
        data,
        address: SocketAddr::new(ip, args.parsed(&PORT)?.unwrap_or(DEFAULT_PORT)),
        token: std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into_owned()),
        jobs: args.parsed(&JOBS)?.map_or(1, NonZeroU8::get).into(),
        launcher: shlex::split(launcher).context("--launcher: a quote is not closed")?,
        ncrun: std::env::current_exe()?.with_file_name("ncrun"),
        limits,
    })
}

fn default_store(data: &Path) -> Result<PathBuf> {
    let data = data.canonicalize().unwrap_or(data.to_owned());
    let digest = Md5::digest(data.as_os_str().as_encoded_bytes());
    let name: String = digest[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    let home = dirs::data_local_dir().context("there is no home directory; give --store")?;
    Ok(home.join("ncops/ncserve").join(name))
}
