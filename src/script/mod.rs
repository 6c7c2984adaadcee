//! Runs a shell script of operators as one scheduled job.
//!
//! `syntax` parses the script and finds what cannot be followed. `shell` interprets it, handing
//! every effect to `schedule`, which runs operators out of order but shows files and text in order.
//! `bash` runs what cannot be followed. `report` and `graph` present what a dry run finds.

mod arithmetic;
mod bash;
mod escapes;
mod graph;
mod limits;
mod record;
mod report;
mod schedule;
mod shell;
mod syntax;
mod variables;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result, anyhow};
pub use bash::BashFallback;
pub use graph::Drawing;
pub use limits::STACK_BYTES;
pub use record::{LineMessage, RunEnding, RunEvent, RunRecord, SandboxLimit};
pub use report::DryRunReport;
pub use schedule::STAGING_PREFIX;
pub use shell::ScriptEnd;
pub use syntax::Text;

use self::bash::Bash;
use self::schedule::{CommandRunner, Exchange, Outgoing, Schedule, Shelf};
use self::shell::Shell;
use crate::Runtime;
use crate::cost::Profile;
use crate::exec::{Progress, Team};
use crate::ops::Operator;

/// A script and how to run it.
pub struct ScriptRequest {
    pub script: PathBuf,
    pub arguments: Vec<String>,
    /// As if the script began with `set -e`, or `set -x`.
    pub errexit: bool,
    pub xtrace: bool,
    /// Allows nothing but operators and built-ins.
    pub strict: bool,
    /// Whether the runtime's files are confined, so that every path must be checked with it.
    pub confined: bool,
    pub fallback: BashFallback,
    /// Its memory is for all running commands and all intermediates together.
    pub runtime: Runtime,
    pub resume: bool,
    pub dry_run: bool,
    pub progress: Progress,
    pub record: Option<Arc<RunRecord>>,
}

/// The operators' command-line grammar, which belongs to a layer above this one.
pub trait OperatorParser: Sync {
    /// Whether `name` is an operator.
    fn knows(&self, name: &str) -> bool;

    /// The environment variable that changes what operators do.
    fn setting(&self) -> &'static str;

    /// The variables that the operator `name` reads from its process's environment.
    fn environment(&self, name: &str) -> &'static [&'static str];

    /// `setting` is the value of [`Self::setting`]. `input` gives standard input, should the
    /// command line leave its files to be listed there.
    fn parse(
        &self,
        words: &[String],
        setting: Option<&str>,
        input: &mut dyn FnMut() -> std::io::Result<String>,
    ) -> Result<Parsed>;
}

pub enum Parsed {
    Operator(OperatorCommand),
    /// Help or a version.
    Message {
        stderr: String,
        stdout: String,
    },
    /// The command asks about its own cost, so it needs a process to itself.
    Alone,
}

pub struct OperatorCommand {
    pub operator: Box<dyn Operator>,
    /// Whether it replaces an existing output without looking at it.
    pub overwrites: bool,
    /// Whether it has neither `-O` nor `-A`, and so would ask about an existing output.
    pub asks: bool,
    /// Whether it changes a file that it also reads in place, and does not write it anew.
    pub amends: bool,
}

pub struct ScriptOutcome {
    pub end: ScriptEnd,
    /// What a dry run found.
    pub report: Option<DryRunReport>,
}

/// Runs a script, which prints to this process's standard output and error. With a `team`, every
/// rank calls this: the first interprets the script and the others run commands for it.
pub fn run(
    request: &ScriptRequest,
    parser: &dyn OperatorParser,
    team: Option<&Team>,
) -> Result<ScriptOutcome> {
    request.runtime.resources.start()?;
    request.runtime.resources.budget.share();
    let runner = CommandRunner {
        runtime: request.runtime.clone(),
        profile: Profile::load()?.into(),
        record: request.record.clone(),
    };
    let (remote_commands, outbox) = mpsc::channel();
    let mut exchange = team
        .map(|team| Exchange::new(team, outbox, Shelf::new(team.rank(), remote_commands.clone())));
    if let Some(exchange) = exchange.take_if(|_| team.is_some_and(|team| !team.leads())) {
        exchange.work(&runner, parser)?;
        return Ok(ScriptOutcome { end: ScriptEnd::Status(0), report: None });
    }
    let ranks = team.filter(|_| !request.dry_run).map_or(1, Team::size);
    std::thread::scope(|scope| {
        let interpreter = std::thread::Builder::new()
            .stack_size(limits::STACK_BYTES)
            .spawn_scoped(scope, move || {
                request
                    .runtime
                    .resources
                    .enter(|| interpret(request, parser, runner, ranks, remote_commands))
            })
            .context("cannot start a thread")?;
        if let Some(exchange) = exchange {
            exchange.direct(&|| interpreter.is_finished());
        }
        interpreter.join().map_err(|_| anyhow!("internal error"))?
    })
}

fn interpret(
    request: &ScriptRequest,
    parser: &dyn OperatorParser,
    runner: CommandRunner,
    ranks: usize,
    remote_commands: Sender<Outgoing>,
) -> Result<ScriptOutcome> {
    let name = request.script.display();
    let complain = |message: &str| writeln!(std::io::stderr(), "{name}: {message}");
    let finish = |ending| request.record.as_ref().map(|it| it.add(RunEvent::Finished(ending)));
    let text = Text::of_script(&request.script)?;
    let checked = syntax::parse(&text.decoded(), &|script| {
        shell::check_calls(script, parser, request.strict)
    });
    let notice = request.fallback.notice("the script");
    let script = match checked {
        Ok(script) => script,
        Err(refusals) if request.fallback.is_allowed() => {
            complain(&format!("{}; {notice}", refusals[0]))?;
            let bash = Bash::for_script(request, parser, &text)?;
            return Ok(ScriptOutcome { end: ScriptEnd::Bash(Box::new(bash)), report: None });
        }
        Err(refusals) => {
            finish(RunEnding { cause: refusals.first().cloned(), ..RunEnding::default() });
            refusals.iter().try_for_each(|refusal| complain(refusal))?;
            complain(&if request.strict {
                "nothing was run".to_owned()
            } else {
                format!("nothing was run; {notice}")
            })?;
            return Ok(ScriptOutcome { end: ScriptEnd::Status(shell::REFUSED), report: None });
        }
    };
    let mut schedule =
        Schedule::new(request, runner, ranks, (ranks > 1).then_some(remote_commands));
    let end = Shell::new(&mut schedule, parser, request)?.run(&script.body)?;
    let ScriptEnd::Status(status) = end else { return Ok(ScriptOutcome { end, report: None }) };
    finish(schedule.account(status));
    let failed = schedule.failed_lines();
    if let Some(first) = failed.first().filter(|_| failed.len() > 1 || status == 0) {
        let commands = if failed.len() == 1 {
            "1 command failed".to_owned()
        } else {
            format!("{} commands failed or were not run, the first", failed.len())
        };
        complain(&format!("{commands} on line {first}"))?;
    }
    let Some(mut forecast) = schedule.take_forecast() else {
        return Ok(ScriptOutcome { end, report: None });
    };
    let guessed = schedule.was_guessing() && status != shell::REFUSED;
    forecast
        .gaps
        .extend(failed.iter().map(|&line| (line, "the command could not be planned".to_owned())));
    if status != 0 {
        forecast.gaps.insert((
            failed.last().copied().unwrap_or(0),
            format!("the script ends with status {status}"),
        ));
    }
    let status = if guessed {
        0
    } else if status == 0 {
        i32::from(!failed.is_empty())
    } else {
        status
    };
    Ok(ScriptOutcome {
        end: ScriptEnd::Status(status),
        report: Some(DryRunReport::new(forecast, request)),
    })
}
