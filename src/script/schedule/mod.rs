//! Runs a script's commands out of order, and shows their effects in order.
//!
//! The interpreter hands over steps, which gather in a batch until it needs a result or has read
//! far enough. By then it is known which files the script deletes again, and which paths through the
//! graph are longest. The batch goes to the `scheduler`, which runs it.

mod batch;
mod blame;
mod changes;
mod dispatch;
mod execute;
mod forecast;
mod journal;
mod lookup;
mod messages;
mod price;
mod process;
mod publish;
mod ranks;
mod scheduler;
mod shelf;
mod sink;
mod staging;
mod step;
mod submit;
mod unlisted;
mod version;
mod view;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex};

use anyhow::{Context, Result};
pub use changes::{FileRemoval, FileTransfer};
pub use execute::CommandRunner;
pub use forecast::{Forecast, ForecastNode};
pub use lookup::{Access, Sight};
pub use messages::Outgoing;
pub use process::{ProcessSettings, RESOURCES, ResourceLimit, UNLIMITED};
pub use ranks::Exchange;
pub use scheduler::Ending;
pub use shelf::Shelf;
pub use sink::{CapturedText, TextSink};
pub use staging::PREFIX as STAGING_PREFIX;
pub use step::OperatorCall;
pub use version::FileKind;

use self::blame::Complaint;
use self::journal::{Fingerprint, ResumeJournal};
use self::publish::Publisher;
use self::scheduler::{Goal, Scheduler, StepQueue};
use self::sink::{CapturedPart, Spool};
use self::step::{Consequence, Printed, ScriptStep, StepAction};
use self::view::FileView;
use super::ScriptRequest;
use super::limits::LOOKAHEAD;
use crate::exec::Progress;

/// The text that built-ins may have printed before the interpreter waits for it to be written.
const UNWRITTEN_TEXT: usize = 4 << 20;

/// Steps are numbered in the order of the script.
pub type StepId = usize;

#[derive(Clone, Copy)]
pub enum StepStatus {
    Known(i32),
    /// Whatever this step comes to.
    Of(StepId),
}

impl StepStatus {
    pub const SUCCESS: Self = Self::Known(0);
    pub const FAILURE: Self = Self::Known(1);
}

impl From<bool> for StepStatus {
    fn from(succeeded: bool) -> Self {
        Self::Known(i32::from(!succeeded))
    }
}

/// An earlier step has ended the script, so the interpreter has been reading in vain.
#[derive(Debug)]
pub struct Halted;

impl fmt::Display for Halted {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the script has stopped")
    }
}

impl std::error::Error for Halted {}

pub struct Schedule {
    scheduler: Arc<Scheduler>,
    batch: Vec<ScriptStep>,
    next: StepId,
    view: FileView,
    /// For each path that the script has touched, the contents that it first read there.
    origins: HashMap<PathBuf, Option<Fingerprint>>,
    /// Files that text is redirected to. Only the disk knows what they hold.
    redirected: HashSet<PathBuf>,
    writable: HashSet<PathBuf>,
    unwritten_text: usize,
    /// Whether a step may be editing a file that has other names, which the view cannot follow.
    aliased: bool,
    /// The lines of operators that failed before they became steps.
    rejected: Vec<usize>,
    complaints: Vec<Complaint>,
    /// The status with which the script has failed, and why.
    cause: Option<(i32, String)>,
    /// In a dry run that has had to guess at something: whether a command had failed by then.
    failed_before_guessing: Option<bool>,
    /// The mask and the limits that are in force.
    process: Arc<ProcessSettings>,
    resume: bool,
    dry: bool,
    confined: bool,
}

impl Schedule {
    /// With `remote_commands`, commands are spread over `ranks`.
    pub fn new(
        request: &ScriptRequest,
        runner: CommandRunner,
        ranks: usize,
        remote_commands: Option<Sender<Outgoing>>,
    ) -> Self {
        let dry = request.dry_run;
        let journal =
            ResumeJournal::open(&request.script, request.resume, !dry && !request.confined);
        let publisher =
            Publisher { staging: Default::default(), journal, unwritten: BTreeMap::new() };
        let free_ranks = (0..ranks * runner.runtime.resources.threads())
            .map(|rank| (rank + 1) % ranks)
            .collect();
        let scheduler = Scheduler {
            script: request.script.display().to_string(),
            runner,
            budget: request.runtime.resources.budget.target() / 2,
            held: Arc::default(),
            remote_commands,
            progress: if dry { Progress::Hidden } else { request.progress },
            halted: AtomicBool::new(false),
            queue: Mutex::new(StepQueue::new(free_ranks, publisher, dry.then(Forecast::default))),
            changed: Condvar::new(),
        };
        Self {
            scheduler: Arc::new(scheduler),
            batch: Vec::new(),
            next: 0,
            view: FileView::default(),
            origins: HashMap::new(),
            redirected: HashSet::new(),
            writable: HashSet::new(),
            unwritten_text: 0,
            aliased: false,
            rejected: Vec::new(),
            complaints: Vec::new(),
            cause: None,
            failed_before_guessing: None,
            process: Arc::new(ProcessSettings::unchanged()),
            resume: request.resume,
            dry,
            confined: request.confined,
        }
    }

    pub fn is_resuming(&self) -> bool {
        self.resume
    }

    /// The first step that has not retired.
    pub fn oldest(&self) -> StepId {
        self.scheduler.lock().first
    }

    fn begin(&self, line: usize, action: StepAction) -> ScriptStep {
        ScriptStep::new(self.next, line, action)
    }

    fn push(&mut self, step: ScriptStep) -> StepStatus {
        self.next += 1;
        self.batch.push(step);
        StepStatus::Of(self.next - 1)
    }

    /// A place for what the next step prints to `sink`.
    fn printed(&self, sink: &TextSink) -> Printed {
        let text = Spool::default();
        if let TextSink::Capture(capture) = sink {
            capture.expect(self.next, &text);
        }
        Printed { sink: sink.clone(), text }
    }

    pub fn print(&mut self, line: usize, sink: &TextSink, bytes: &[u8]) -> Result<()> {
        match sink {
            TextSink::Null => return Ok(()),
            TextSink::Capture(capture) => return Ok(capture.print(bytes)?),
            TextSink::Output | TextSink::File(_) if self.dry => return Ok(()),
            _ => self.unwritten_text += bytes.len(),
        }
        let is_open = |step: &ScriptStep| {
            matches!(step.action, StepAction::Print)
                && step.error.as_ref().is_some_and(|printed| printed.sink.is(sink))
        };
        if !self.batch.last().is_some_and(is_open) {
            let step = ScriptStep {
                error: Some(self.printed(sink)),
                ..self.begin(line, StepAction::Print)
            };
            self.push(step);
        }
        let printed = self.batch.last_mut().and_then(|step| step.error.as_mut());
        Ok(printed.map_or(Ok(()), |printed| printed.text.write_all(bytes))?)
    }

    /// Waits for what was printed to `capture`, and writes it to `into`.
    pub fn collect(
        &mut self,
        line: usize,
        capture: &CapturedText,
        into: &mut dyn Write,
    ) -> Result<()> {
        for part in capture.take() {
            match part {
                CapturedPart::Spooled(step, text) => {
                    if let Some(step) = step {
                        self.wait(Goal::Finished(step))?;
                        self.note_gap(line, "what an operator prints is taken to be empty")?;
                    }
                    text.copy_to(into)?;
                }
                CapturedPart::Written(mut file) => {
                    file.rewind()?;
                    std::io::copy(&mut file, into)?;
                }
            }
        }
        Ok(())
    }

    /// Waits for a status. A failure that the script looks at is the script's own to deal with.
    pub fn examine(&mut self, status: StepStatus) -> Result<i32> {
        let step = match status {
            StepStatus::Known(code) => {
                self.set_handled(status, true);
                return Ok(code);
            }
            StepStatus::Of(step) => step,
        };
        self.wait(Goal::Finished(step))?;
        let mut queue = self.scheduler.lock();
        let Some(failure) = queue.failures.get_mut(&step) else { return Ok(0) };
        failure.examined = true;
        failure.is_handled = true;
        failure.outputs.iter().for_each(|version| version.excuse());
        Ok(1)
    }

    /// Makes the failure of the latest step end the script, with `code` if one is given. False if it
    /// is too late for that, and the caller must examine the status.
    pub fn insist(&mut self, status: StepStatus, code: Option<i32>) -> bool {
        match (status, self.batch.last_mut()) {
            (StepStatus::Of(id), Some(step))
                if step.id == id && step.on_failure == Consequence::Local =>
            {
                step.on_failure = Consequence::Fatal(code);
                step.outputs.iter().for_each(|output| output.version.certain.store(true, Relaxed));
                true
            }
            _ => false,
        }
    }

    pub fn note_rejection(&mut self, line: usize) {
        self.rejected.push(line);
    }

    /// Keeps the interpreter from running too far ahead, or on after the script has ended.
    pub fn keep_pace(&mut self) -> Result<()> {
        if self.scheduler.halted.load(Relaxed) {
            return Err(Halted.into());
        }
        if self.unwritten_text > UNWRITTEN_TEXT {
            self.drain()?;
        } else if self.batch.len() >= LOOKAHEAD / 2 {
            self.wait(Goal::Retired(self.next - self.batch.len()))?;
        }
        Ok(())
    }

    fn release(&mut self, closing: bool) {
        let mut steps = std::mem::take(&mut self.batch);
        if self.resume {
            batch::skip_precedents(&mut steps);
        }
        if !self.dry && steps.iter().filter(|step| step.status.is_none()).nth(1).is_some() {
            batch::measure_paths(&mut steps, &self.scheduler.runner);
        }
        let mut queue = self.scheduler.lock();
        queue.closing = closing;
        steps.into_iter().for_each(|step| queue.add(step));
        self.scheduler.advance(&mut queue);
    }

    fn wait(&mut self, goal: Goal) -> Result<()> {
        self.release(false);
        self.scheduler.wait(goal).map(drop)
    }

    /// Waits until every step so far has retired. Results may still be only in memory.
    pub fn drain(&mut self) -> Result<()> {
        self.unwritten_text = 0;
        self.wait(Goal::Retired(self.next))
    }

    /// Waits until the disk is just as bash would have left it.
    pub fn barrier(&mut self) -> Result<()> {
        self.unwritten_text = 0;
        self.release(true);
        self.scheduler.wait(Goal::Retired(self.next)).map(drop)?;
        self.tidy()
    }

    fn tidy(&mut self) -> Result<()> {
        if self.dry {
            return Ok(());
        }
        let written = self.scheduler.write_out(true);
        let publisher = &mut self.scheduler.lock().publisher;
        publisher.unwritten.clear();
        publisher.staging.clear();
        publisher.journal.flush();
        self.view = FileView::default();
        self.writable.clear();
        written
    }

    /// Puts a mask and limits in force, for later commands only.
    pub fn adopt(&mut self, process: &Arc<ProcessSettings>) -> Result<()> {
        if *process == self.process || self.dry {
            return Ok(());
        }
        self.barrier()?;
        if let Err(error) = process.apply() {
            self.process.apply()?;
            return Err(error).context("cannot change the limit");
        }
        self.process = process.clone();
        Ok(())
    }

    /// Readies the disk for another program, and tells whether to run it.
    pub fn admit_program(&mut self, line: usize, words: &[String]) -> Result<bool> {
        self.barrier()?;
        self.note_gap(line, &format!("{} is not run", words[0]))?;
        Ok(!self.dry)
    }

    /// Tells a dry run's report of something that it cannot know.
    fn note_gap(&mut self, line: usize, what: &str) -> Result<()> {
        if self.dry {
            self.drain()?;
            if self.failed_before_guessing.is_none() {
                self.failed_before_guessing = Some(!self.failed_lines().is_empty());
            }
            self.scheduler
                .lock()
                .forecast
                .iter_mut()
                .for_each(|forecast| forecast.note_gap(line, what));
        }
        Ok(())
    }

    /// Waits for all steps, or discards those after a fatal one, and gives the script's status,
    /// which is `last` if it ran to its end, on `line`. Further steps may follow, for a trap.
    pub fn finish(&mut self, last: StepStatus, line: usize) -> Ending {
        self.release(true);
        // Had the script halted, the queue's ending would say so.
        let mut outcome = self
            .scheduler
            .wait(Goal::Retired(self.next))
            .map(drop)
            .or_else(|error| error.downcast::<Halted>().map(drop));
        if outcome.is_err() {
            self.scheduler.lock().ending.get_or_insert(Ending { status: 1, failed_step: None });
        }
        while self.scheduler.wait(Goal::Idle).is_err() {}
        let (ending, discarded) = {
            let mut queue = self.scheduler.lock();
            let status = match last {
                StepStatus::Known(code) => code,
                StepStatus::Of(step) => i32::from(queue.failures.contains_key(&step)),
            };
            (
                queue.ending.take().unwrap_or(Ending { status, failed_step: None }),
                queue.discard(self.next),
            )
        };
        self.scheduler.halted.store(false, Relaxed);
        outcome = outcome.and(self.tidy());
        for step in discarded.iter().rev().filter(|_| !self.dry) {
            if let StepAction::MadeDirectory(directory) = &step.action {
                // It stays if something else has been put in it.
                let _ = std::fs::remove_dir(directory);
            }
        }
        let ending = match outcome {
            Ok(()) => ending,
            Err(error) => {
                self.scheduler.report(&mut self.scheduler.lock(), format!("{error:#}"));
                Ending { status: 1, ..ending }
            }
        };
        let cause = self.blame(&ending, last, line).map(|cause| (ending.status, cause));
        // A trap that leaves the status alone is not its cause.
        self.cause = self.cause.take().filter(|(status, _)| *status == ending.status).or(cause);
        ending
    }

    /// The lines of the commands that failed or were stopped without the script's looking.
    pub fn failed_lines(&self) -> Vec<usize> {
        let queue = self.scheduler.lock();
        let unexamined = queue
            .failures
            .values()
            .filter(|failure| !failure.examined)
            .map(|failure| failure.message.line);
        let mut lines: Vec<_> = unexamined.chain(self.rejected.iter().copied()).collect();
        lines.sort_unstable();
        lines
    }

    /// Whether a dry run's failures, if any, may be due to its own guesses.
    pub fn was_guessing(&self) -> bool {
        self.failed_before_guessing == Some(false)
    }

    pub fn take_forecast(&mut self) -> Option<Forecast> {
        self.scheduler.lock().forecast.take().map(Forecast::concluded)
    }
}
