//! ncrun: run a script of operators as one scheduled job.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use crate::Runtime;
use crate::cli::flags::running;
use crate::cli::flags::running::DryRun;
use crate::cli::{self, Args, Command, CommandKind, Console, Flag, Invocation, Section};
use crate::exec::{Progress, Team};
use crate::io::Files;
use crate::ops::request::Existing;
use crate::remote::{self, Client};
use crate::script::{
    self, BashFallback, Drawing, DryRunReport, OperatorParser, Parsed, RunRecord, ScriptEnd,
    ScriptRequest, Text,
};

const ERREXIT: Flag =
    Flag::ours("-e --errexit", "End at the first failure, as if the script began with set -e");
const XTRACE: Flag =
    Flag::ours("-x --xtrace", "Show each command on standard error, as set -x does");
const STRICT: Flag = Flag::ours(
    "--strict",
    "Allow nothing but operators and built-in commands, and leave nothing to bash",
);
const CONFINE: Flag = Flag::ours(
    "--confine",
    "--strict, and write only under the current directory, read only there and under DIR; may be repeated",
)
.value("DIR");
const RESUME: Flag =
    Flag::ours("--resume", "Skip the commands whose inputs and arguments are as in the last run");
const PROGRESS: Flag = Flag::ours(
    "--progress",
    "Print the share of commands done on standard error, for a program to read",
);
const RECORD: Flag = Flag::ours(
    "--record",
    "Append each input, command, warning and failure to FILE as a line of JSON, for a program to read",
)
.value("FILE");
const GRAPH: Flag = Flag::ours(
    "--graph",
    "Draw the commands' dependencies and run nothing: in Graphviz's language, or to a .svg, .png, .pdf or .dot file",
)
.optional_value("FILE");
const SANDBOX: Flag = Flag::ours(
    "--sandbox",
    "With --confine, have the kernel enforce it too, and limit the memory and each file to these sizes",
)
.value("MEMORY,FILE");
const SERVER: Flag = Flag::ours(
    "--server",
    "Run on this ncserve and download the results; with --dry-run, compare that with downloading the inputs",
)
.value("URL");
const OVERWRITE: Flag = Flag::ours("-O --overwrite", "Let downloaded results replace files here");

pub const COMMAND: Command = Command {
    names: &["ncrun"],
    about: "Run a script of operators as one scheduled job",
    description: "Leaves the same files and the same standard output as bash does, but runs the operators in one process, \
        side by side wherever their files allow, and keeps in memory what the script later deletes. Any other program \
        runs in order, after everything before it. What cannot be followed is run by bash, with ncops on the path. \
        Under mpirun the commands are spread over the ranks. Options go before the script.",
    usage: "script.sh [ARGUMENT...]",
    common: "-e --resume --dry-run --graph --server -t --memory",
    examples: &[
        ("Run a script with its arguments", "ncrun analysis.sh 2000 2099"),
        ("Predict its time and its critical path", "ncrun --dry-run analysis.sh 2000 2099"),
        (
            "After a failure or an edit, do only what is left",
            "ncrun --resume analysis.sh 2000 2099",
        ),
        (
            "Run it beside the data, with NCSERVE_TOKEN set",
            "ncrun --server http://127.0.0.1:8642 analysis.sh",
        ),
    ],
    flags: &[&[
        Section {
            heading: "The script",
            flags: &[ERREXIT, XTRACE, STRICT, CONFINE, SANDBOX, RESUME],
        },
        Section { heading: "On a server", flags: &[SERVER, OVERWRITE] },
        Section {
            heading: "Running",
            flags: &[
                running::THREADS,
                running::MEMORY,
                running::DRY_RUN,
                GRAPH,
                running::RANKS,
                running::COLLECTIVE,
                PROGRESS,
                RECORD,
            ],
        },
    ]],
    kind: CommandKind::Tool { run, passes_arguments_on: true },
};

fn run(args: &Args) -> Result<ExitCode> {
    let options = running::options(args)?;
    let mut operands = args.operands().into_iter();
    let script: PathBuf = operands.next().context("name a script; see ncrun --help")?.into();
    let as_text = |word: OsString| {
        word.into_string().map_err(|word| anyhow!("the argument {word:?} is not UTF-8"))
    };
    let arguments = operands.map(as_text).collect::<Result<_>>()?;
    let progress = if args.has(&PROGRESS) { Progress::Lines } else { Progress::on_terminal() };
    if let Some(url) = args.text(&SERVER)? {
        let title =
            script.file_name().unwrap_or_default().to_string_lossy().chars().take(200).collect();
        let script = Text::of_script(&script)?.decoded().into_owned();
        let script = remote::Submission { title, script, arguments, errexit: args.has(&ERREXIT) };
        return run_on_server(args, url, &script, progress);
    }
    ensure!(!args.has(&OVERWRITE), "-O is for --server; within a script each command has its own");
    let graph = args.path(&GRAPH);
    let drawing = graph.as_deref().map(Drawing::for_file).transpose()?;
    ensure!(
        options.dry_run.is_none() || graph.as_ref().is_none_or(|path| !path.as_os_str().is_empty()),
        "--dry-run and --graph would both print; give --graph=FILE"
    );
    let readable: Vec<PathBuf> = args.raw(&CONFINE).map(PathBuf::from).collect();
    let confined = !readable.is_empty();
    let files = if confined {
        Files::default().confined(&readable, ".".as_ref())?
    } else {
        Files::default()
    };
    let team = cli::run::team(options.collective)?;
    let cores = match &team {
        Some(team) => team.cores()?,
        None => std::thread::available_parallelism()?.get(),
    };
    let threads = options.threads.unwrap_or(cores);
    let runtime = Runtime { files, ..cli::process::runtime(Some(threads), options.memory) };
    let record = args.path(&RECORD).map(|path| RunRecord::open(&path).map(Arc::new)).transpose()?;
    if let Some(sizes) = args.text(&SANDBOX)? {
        ensure!(confined, "--sandbox needs --confine");
        // Before any thread starts, since each keeps the rights that it began with.
        enter_sandbox(
            sizes,
            [&readable[..], std::slice::from_ref(&script)].concat(),
            threads,
            team.is_some(),
            record.as_deref(),
        )?;
    }
    let request = ScriptRequest {
        script,
        arguments,
        errexit: args.has(&ERREXIT),
        xtrace: args.has(&XTRACE),
        strict: confined || args.has(&STRICT),
        confined,
        fallback: fallback(args, team.is_some()),
        runtime,
        resume: args.has(&RESUME),
        dry_run: options.dry_run.is_some() || graph.is_some(),
        progress,
        record,
    };
    let outcome = script::run(&request, &Operators, team.as_ref())?;
    if let Some(mut report) = outcome.report {
        report.ranks = options.ranks.or(team.as_ref().map(Team::size)).unwrap_or(1);
        show(&report, options.dry_run, graph.zip(drawing), &request.runtime.files)?;
    }
    match outcome.end {
        ScriptEnd::Status(status) => Ok(ExitCode::from(status as u8)),
        ScriptEnd::Bash(bash) => {
            // The other ranks end here.
            drop(team);
            Err(bash.replace_process())
        }
    }
}

fn fallback(args: &Args, ranks: bool) -> BashFallback {
    let barring = [CONFINE, STRICT, running::DRY_RUN, GRAPH, RESUME];
    if let Some(flag) = barring.iter().find(|flag| args.has(flag)) {
        return BashFallback::Barred(flag.label());
    }
    let flags = [running::THREADS, running::MEMORY, PROGRESS, RECORD];
    let given = flags.iter().filter(|flag| args.has(flag)).map(|flag| flag.label());
    BashFallback::Allowed { unheeded: given.chain(ranks.then_some("the other ranks")).collect() }
}

#[cfg(feature = "serve")]
fn enter_sandbox(
    sizes: &str,
    mut readable: Vec<PathBuf>,
    threads: usize,
    ranks: bool,
    record: Option<&RunRecord>,
) -> Result<()> {
    use crate::serve::sandbox;

    let size = |text: &str| text.parse().ok().map(|running::ByteSize(bytes)| bytes as u64);
    let parsed = sizes.split_once(',').and_then(|(memory, file)| size(memory).zip(size(file)));
    let (memory, file) = parsed.context("--sandbox: expected two sizes, such as 4G,20G")?;
    sandbox::limit(memory, file, threads)?;
    record.map(sandbox::report_limits).transpose()?;
    readable.extend(crate::cost::Profile::path());
    sandbox::restrict(&readable, ".".as_ref(), ranks).map(drop)
}

#[cfg(not(feature = "serve"))]
fn enter_sandbox(_: &str, _: Vec<PathBuf>, _: usize, _: bool, _: Option<&RunRecord>) -> Result<()> {
    anyhow::bail!("--sandbox needs a build with the serve feature")
}

fn run_on_server(
    args: &Args,
    url: &str,
    script: &remote::Submission,
    progress: Progress,
) -> Result<ExitCode> {
    use running::{COLLECTIVE, MEMORY, RANKS, THREADS};

    let local =
        [XTRACE, CONFINE, SANDBOX, RESUME, GRAPH, RECORD, THREADS, MEMORY, RANKS, COLLECTIVE];
    if let Some(flag) = local.iter().find(|flag| args.has(flag)) {
        anyhow::bail!("{} does not go with --server", flag.label());
    }
    let client = Client::connect(url, std::env::var(remote::TOKEN_VARIABLE).ok())?;
    let (mut stdout, mut stderr) = (std::io::stdout(), std::io::stderr());
    if let Some(style) = running::options(args)?.dry_run {
        let comparison = client.compare(script, std::thread::available_parallelism()?.get())?;
        match style {
            DryRun::Table => write!(stdout, "{comparison}")?,
            DryRun::Json => writeln!(stdout, "{}", serde_json::to_string(&comparison)?)?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    let id = client.submit(script)?;
    writeln!(stderr, "ncrun: job {id} on {}", client.address)?;
    let job = client.wait(id, progress)?;
    stderr.write_all(job.stderr.as_bytes())?;
    let stopped = || job.error.clone().unwrap_or_else(|| format!("job {id} was cancelled"));
    let status = job.status.with_context(stopped)?;
    client.download(&job, args.has(&OVERWRITE))?;
    client.copy_stdout(&job, &mut stdout)?;
    Ok(ExitCode::from(status))
}

fn show(
    report: &DryRunReport,
    style: Option<DryRun>,
    graph: Option<(PathBuf, Drawing)>,
    files: &Files,
) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match graph {
        Some((path, drawing)) if path.as_os_str().is_empty() => {
            stdout.write_all(&drawing.render(report)?)?
        }
        Some((path, drawing)) => files.write_whole(&path, &drawing.render(report)?)?,
        None => {}
    }
    match style {
        Some(DryRun::Table) => write!(stdout, "{}", report.table())?,
        Some(DryRun::Json) => writeln!(stdout, "{}", report.json())?,
        None => {}
    }
    Ok(())
}

/// The operators, as a script calls them.
struct Operators;

impl OperatorParser for Operators {
    fn knows(&self, name: &str) -> bool {
        super::find(name)
            .is_some_and(|(command, _)| matches!(command.kind, CommandKind::Operator { .. }))
    }

    fn setting(&self) -> &'static str {
        cli::AS_STORED_VARIABLE
    }

    fn environment(&self, name: &str) -> &'static [&'static str] {
        match name {
            "ncap2" | "ncap" => super::ncap2::ENVIRONMENT,
            _ => &[],
        }
    }

    fn parse(
        &self,
        words: &[String],
        as_stored: Option<&str>,
        input: &mut dyn FnMut() -> std::io::Result<String>,
    ) -> Result<Parsed> {
        let name = words[0].as_str();
        let arguments: Vec<OsString> = words[1..].iter().map(OsString::from).collect();
        Ok(match cli::parse(name, &arguments, &mut Scripted { input, as_stored })? {
            Invocation::Message { stderr, stdout } => Parsed::Message { stderr, stdout },
            Invocation::Operator { operator, options, existing }
                if options.dry_run.is_none() && !options.cost =>
            {
                let overwrites = existing == Existing::Overwrite;
                let amends = !overwrites || matches!(name, "ncatted" | "ncrename");
                let asks = existing == Existing::Refuse;
                Parsed::Operator(script::OperatorCommand { operator, overwrites, asks, amends })
            }
            _ => Parsed::Alone,
        })
    }
}

/// A command's standard input and environment within the script.
struct Scripted<'a> {
    input: &'a mut dyn FnMut() -> std::io::Result<String>,
    as_stored: Option<&'a str>,
}

impl Console for Scripted<'_> {
    fn as_stored(&self) -> Option<String> {
        self.as_stored.map(str::to_owned)
    }

    fn file_list(&mut self) -> Result<Vec<u8>> {
        Ok((self.input)().context("cannot read the file list on standard input")?.into_bytes())
    }
}
