//! Runs a parsed command: alone or as one of several ranks, for real or as a prediction.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::flags::running;
use super::invocation::parse_as;
use super::{Answer, Command, Console, Invocation, Kind, Terminal, grammar, report};
use crate::cost::{self, Prediction, Profile, Setting, Usage};
use crate::exec::{Launch, Progress, Runner, Team, agreed};
use crate::io::Files;
use crate::ops::{Context, Operator};
use crate::plan::Plan;

/// How to run an operator. None of it changes the result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunOptions {
    pub threads: Option<usize>,
    /// In bytes.
    pub memory: Option<usize>,
    pub dry_run: Option<DryRun>,
    pub ranks: Option<usize>,
    pub cost: bool,
    pub collective: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DryRun {
    Table,
    Json,
}

pub fn run(
    command: &'static Command,
    name: &'static str,
    arguments: &[OsString],
) -> Result<ExitCode> {
    let start = Instant::now();
    let parse = |console: &mut dyn Console| parse_as(command, name, arguments, console);
    let Some(team) = operator_team(command, name, arguments)? else {
        return invoke(name, parse(&mut Terminal)?, None, start);
    };
    // Starting MPI is the launcher's cost, not the command's.
    let start = Instant::now();
    let invocation = team.agree(parse(&mut Leader(&team)));
    let result = invocation.and_then(|invocation| invoke(name, invocation, Some(&team), start));
    // The leader speaks before any rank ends, since the launcher stops all at the first failure.
    let succeeded = team
        .share(|| Ok(result.unwrap_or_else(|error| report(name, &error)) == ExitCode::SUCCESS))?;
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The ranks that share this command, if a launcher started it directly as several and all have
/// one command line. `collective` is the flag that overrides that.
pub fn team(collective: Option<bool>) -> Result<Option<Team>> {
    let launch = Launch::detect();
    if !collective.unwrap_or_else(|| launch.as_ref().is_some_and(Launch::is_direct)) {
        return Ok(None);
    }
    let has_others = launch.is_some_and(|launch| launch.has_others);
    if !has_others && !cfg!(feature = "mpi") {
        return Ok(None);
    }
    let team = Team::join()?;
    if team.size() == 1 {
        ensure!(
            !has_others,
            "the launcher and this build's MPI library do not work together; use that library's mpirun, \
             or pass --collective=off if each rank has its own output"
        );
        return Ok(None);
    }
    let alike = team.gather(Launch::command())?.windows(2).all(|pair| pair[0] == pair[1]);
    ensure!(
        alike || collective.is_none(),
        "--collective=on needs one command line and directory on every rank"
    );
    Ok(alike.then_some(team))
}

/// Tools that can use a team join one themselves.
fn operator_team(
    command: &'static Command,
    name: &'static str,
    arguments: &[OsString],
) -> Result<Option<Team>> {
    // `--collective=on` also serves under a launcher that is not known here.
    let may_ask = |word: &OsString| word.as_encoded_bytes().starts_with(b"--col");
    let is_alone = Launch::detect().is_none() && !arguments.iter().any(may_ask);
    if is_alone || matches!(command.kind, Kind::Tool { .. }) {
        return Ok(None);
    }
    let options = grammar::read(command, name, arguments).and_then(|args| running::options(&args));
    team(options.ok().and_then(|options| options.collective))
}

/// The first rank's terminal, whose answers every rank gets.
struct Leader<'a>(&'a Team);

impl Console for Leader<'_> {
    fn file_list(&mut self) -> Result<Vec<u8>> {
        self.0.share(|| Terminal.file_list())
    }

    fn ask_about(&mut self, output: &Path) -> Result<Option<Answer>> {
        self.0.share(|| Terminal.ask_about(output))
    }
}

fn invoke(
    name: &str,
    invocation: Invocation,
    team: Option<&Team>,
    start: Instant,
) -> Result<ExitCode> {
    match invocation {
        Invocation::Message { stderr, stdout } if team.is_none_or(Team::leads) => {
            std::io::stderr().write_all(stderr.as_bytes())?;
            std::io::stdout().write_all(stdout.as_bytes())?
        }
        Invocation::Message { .. } => {}
        Invocation::Tool { run, args } => return run(&args),
        Invocation::Operator { operator, options, .. } => {
            operate(name, &*operator, &options, team, start)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn operate(
    name: &str,
    operator: &dyn Operator,
    options: &RunOptions,
    team: Option<&Team>,
    start: Instant,
) -> Result<()> {
    if let (None, None, None) = (team, options.collective, options.dry_run)
        && let Some((launch, output)) = Launch::detect().zip(operator.writes().first())
    {
        launch.claim(output)?;
    }
    let mut context = Context::new(Files::default());
    context.memory = options.memory.unwrap_or(context.memory);
    let threads = match options.threads {
        Some(threads) => threads,
        None => {
            team.map_or_else(|| Ok(std::thread::available_parallelism()?.get()), Team::cores)?
        }
    };
    // Otherwise rayon starts its own pool, and only if there is work for one.
    if options.ranks.is_none() && (options.threads.is_some() || team.is_some()) {
        agreed(team, Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?))?;
    }
    let leads = team.is_none_or(Team::leads);
    let mut warn = |warning: &str| drop(writeln!(std::io::stderr(), "{name}: warning: {warning}"));
    let turns = (leads && options.dry_run.is_none())
        .then(|| context.files.take_turns(name, &operator.reads(), &operator.writes()));
    let _turns = agreed(team, turns.transpose())?;
    let plan = agreed(team, operator.plan(&context))?;

    let mut prediction = None;
    if options.cost || options.dry_run.is_some() {
        let ranks = options.ranks.or(team.map(Team::size)).unwrap_or(1);
        let planning = Some(Usage::since(start));
        let setting = Setting {
            threads,
            ranks,
            memory: context.memory,
            here: options.ranks.is_none(),
            planning,
        };
        prediction = agreed(
            team,
            leads.then(|| announce(&plan, &context, &setting, options.dry_run)).transpose(),
        )?;
    }
    if options.dry_run.is_some() {
        context.notices.take_warnings().iter().filter(|_| leads).for_each(|warning| warn(warning));
        return Ok(());
    }
    // The report is no part of what the operator writes.
    let reported = prediction.as_ref().map_or(0, |prediction| prediction.to_string().len() as u64);
    let mut runner = Runner {
        files: &context.files,
        notices: &context.notices,
        threads,
        memory: context.memory,
        progress: &Progress::on_terminal(),
        stdout: &mut std::io::stdout(),
        warn: &mut warn,
    };
    runner.run_with(team, plan, &|| operator.plan(&context))?;
    if options.cost {
        let mut own = Usage::since(start);
        own.write_bytes = own.write_bytes.saturating_sub(reported);
        let used = team
            .map_or(Ok(vec![own]), |team| team.gather(own))?
            .into_iter()
            .fold(Usage::default(), Usage::beside);
        if let Some(prediction) = prediction {
            write!(std::io::stderr(), "\n{}", prediction.beside(&used))?;
        }
    }
    Ok(())
}

/// Prints the prediction: as the result of a dry run, or on standard error before a real one.
fn announce(
    plan: &Plan,
    context: &Context,
    setting: &Setting,
    dry_run: Option<DryRun>,
) -> Result<Prediction> {
    let prediction = cost::predict(plan, &context.files, &Profile::load()?, setting)?;
    match dry_run {
        Some(DryRun::Json) => {
            writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(&prediction)?)?
        }
        Some(DryRun::Table) => write!(std::io::stdout(), "{prediction}")?,
        None => std::io::stderr().write_all(prediction.to_string().as_bytes())?,
    }
    Ok(prediction)
}
