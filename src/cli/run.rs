//! Runs a parsed command: alone or as one of several ranks, for real or as a prediction.

use std::ffi::OsString;
use std::io::{Stdout, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::flags::running;
use super::parse::parse_as;
use super::process::runtime;
use super::{
    Command, CommandKind, Console, Invocation, OverwriteAnswer, Terminal, grammar, report,
};
use crate::cli::flags::running::{DryRun, RunOptions};
use crate::cost::{self, Prediction, Profile, Setting, Usage};
use crate::exec::{Launch, MpiLibrary, Progress, Team, agreed, hide_traffic};
use crate::io::Files;
use crate::ops::Operator;
use crate::plan::Plan;
use crate::{Listener, Runtime};

pub fn run(
    command: &'static Command,
    name: &'static str,
    arguments: &[OsString],
) -> Result<ExitCode> {
    let start = Instant::now();
    let parse = |console: &mut dyn Console| parse_as(command, name, arguments, console);
    let Some(team) = operator_team(command, name, arguments)?.map(Arc::new) else {
        return invoke(name, parse(&mut Terminal)?, None, start);
    };
    // Starting MPI is the launcher's cost, not the command's.
    let start = Instant::now();
    let invocation = team.agree(parse(&mut Leader(&team)));
    let result = invocation.and_then(|invocation| invoke(name, invocation, Some(&team), start));
    // The leader prints its error before any rank exits, since the launcher stops all at the first failure.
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
    let library = match MpiLibrary::find() {
        Err(_) if !has_others => return Ok(None),
        found => found?,
    };
    let path = library.path.clone();
    let team = Team::join(library)?;
    if team.size() == 1 {
        ensure!(
            !has_others,
            "the launcher and {} do not work together; name the launcher's own library in NCOPS_MPI_LIBRARY, \
             or pass --collective=off if each rank has its own output",
            path.display()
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
    if is_alone || matches!(command.kind, CommandKind::Tool { .. }) {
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

    fn ask_about(&mut self, output: &Path) -> Result<Option<OverwriteAnswer>> {
        self.0.share(|| Terminal.ask_about(output))
    }
}

fn invoke(
    name: &str,
    invocation: Invocation,
    team: Option<&Arc<Team>>,
    start: Instant,
) -> Result<ExitCode> {
    match invocation {
        Invocation::Message { stderr, stdout } if team.is_none_or(|team| team.leads()) => {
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
    team: Option<&Arc<Team>>,
    start: Instant,
) -> Result<()> {
    if let (None, None, None) = (team, options.collective, options.dry_run)
        && let Some((launch, output)) = Launch::detect().zip(operator.writes().first())
    {
        launch.claim(output)?;
    }
    let threads = match (options.threads, team) {
        (None, Some(team)) => Some(team.cores()?),
        (threads, _) => threads,
    };
    let runtime = Runtime {
        team: team.cloned(),
        progress: Progress::on_terminal(),
        ..runtime(threads, options.memory)
    };
    let leads = team.is_none_or(|team| team.leads());
    let mut listener = CommandListener {
        name,
        options,
        runtime: &runtime,
        start,
        stdout: std::io::stdout(),
        prediction: None,
    };
    if options.dry_run.is_some() {
        let (plan, warnings) = runtime.plan(operator)?;
        agreed(runtime.team.as_deref(), listener.planned(&plan, &runtime.files))?;
        warnings.iter().filter(|_| leads).for_each(|warning| listener.warn(warning));
        return Ok(());
    }
    runtime.run(name, operator, &mut listener)?;
    hide_traffic();
    if options.cost {
        let mut own = Usage::since(start);
        // The report is no part of what the operator writes.
        let reported = listener.prediction.as_ref().map_or(0, |it| it.to_string().len() as u64);
        own.write_bytes = own.write_bytes.saturating_sub(reported);
        let used = team
            .map_or(Ok(vec![own]), |team| team.gather(own))?
            .into_iter()
            .fold(Usage::default(), Usage::beside);
        if let Some(prediction) = listener.prediction {
            write!(std::io::stderr(), "\n{}", prediction.beside(&used))?;
        }
    }
    Ok(())
}

/// Prints a command's reports, warnings and prediction.
struct CommandListener<'a> {
    name: &'a str,
    options: &'a RunOptions,
    runtime: &'a Runtime,
    start: Instant,
    stdout: Stdout,
    prediction: Option<Prediction>,
}

impl Listener for CommandListener<'_> {
    fn stdout(&mut self) -> &mut dyn Write {
        &mut self.stdout
    }

    fn warn(&mut self, warning: &str) {
        let _ = writeln!(std::io::stderr(), "{}: warning: {warning}", self.name);
    }

    /// Prints the prediction: as the result of a dry run, or on standard error before a real one.
    fn planned(&mut self, plan: &Plan, files: &Files) -> Result<()> {
        let RunOptions { threads, dry_run, ranks, cost, .. } = *self.options;
        let leads = self.runtime.team.as_deref().is_none_or(Team::leads);
        if !(leads && (cost || dry_run.is_some())) {
            return Ok(());
        }
        let own = self.runtime.setting();
        let setting = Setting {
            threads: threads.unwrap_or(own.threads),
            ranks: ranks.unwrap_or(own.ranks),
            here: ranks.is_none(),
            planning: Some(Usage::since(self.start)),
            ..own
        };
        let prediction = cost::predict(plan, files, &Profile::load()?, &setting)?;
        match dry_run {
            Some(DryRun::Json) => {
                writeln!(self.stdout, "{}", serde_json::to_string_pretty(&prediction)?)?
            }
            Some(DryRun::Table) => write!(self.stdout, "{prediction}")?,
            None => std::io::stderr().write_all(prediction.to_string().as_bytes())?,
        }
        self.prediction = Some(prediction);
        Ok(())
    }
}
