//! The steps in flight. They start when their inputs are ready and finish in any order, but they
//! retire, which is when their text and files become visible, in the order of the script.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::execute::{CommandRunner, Routes};
use super::forecast::Forecast;
use super::messages::Outgoing;
use super::publish::Publisher;
use super::sink::Spool;
use super::step::{Consequence, OperatorCall, ScriptStep, StepAction};
use super::version::{DiskFile, Version, VersionContent};
use super::{Halted, StepId};
use crate::exec::{Meter, Progress};
use crate::resources::{Cancellation, locked, parallel_map};
use crate::script::record::{LineMessage, RunEvent};

/// How long a result that the script may yet delete waits in memory before it is written out.
const MAX_UNWRITTEN_TIME: Duration = Duration::from_secs(5);
/// Paths closer than this are equally long, so that small commands run in the order of the script.
const RESOLUTION_SECONDS: f64 = 0.01;
/// The most that `--resume` remembers of a command's output. One that prints more runs again.
const REMEMBERED_BYTES: u64 = 4096;
/// The status of a program that a closed pipe has ended.
const BROKEN_PIPE: i32 = 141;

/// A command on its way to another rank.
pub struct RemoteCommand {
    pub scheduler: Arc<Scheduler>,
    pub rank: usize,
    pub running: RunningStep,
    pub call: Arc<OperatorCall>,
    pub routes: Routes,
}

/// A running step. Its inputs stay where they are until it is handed back.
pub struct RunningStep {
    pub id: StepId,
    pub rank: usize,
    pub inputs: Vec<VersionContent>,
    pub output: Spool,
    pub started: Instant,
}

pub struct Scheduler {
    /// The script's name, for messages.
    pub script: String,
    pub runner: CommandRunner,
    /// The bytes that results may take in memory, and those that they do.
    pub budget: usize,
    pub held: Arc<AtomicUsize>,
    /// Where commands for other ranks go.
    pub remote_commands: Option<Sender<Outgoing>>,
    pub progress: Progress,
    pub halted: AtomicBool,
    pub queue: Mutex<StepQueue>,
    pub changed: Condvar,
}

pub struct StepQueue {
    steps: VecDeque<ScriptStep>,
    /// The oldest step that has not retired.
    pub first: StepId,
    by_urgency: BTreeSet<(Reverse<u64>, StepId)>,
    by_order: BTreeSet<StepId>,
    /// Those that have a home, after it. `None` on one rank.
    by_home: Option<BTreeSet<(usize, StepId)>>,
    /// Edits in place, which cannot be taken back and so wait to be the oldest step.
    pub parked: BTreeSet<StepId>,
    /// For each further command that may run now, its rank.
    pub free_ranks: VecDeque<usize>,
    pub running: usize,
    /// Stops the commands that are running when an earlier one ends the script.
    pub cancellation: Cancellation,
    /// The first step whose failure ends the script. Nothing after it starts.
    cutoff: Option<StepId>,
    pub ending: Option<Ending>,
    /// What ended the script, if that was no command's own failure.
    pub breakdown: Option<String>,
    /// Whether the interpreter has come to a point at which every file must be on disk.
    pub closing: bool,
    /// The bytes of doomed results that have not retired.
    pub backlog: u64,
    /// The file that retirement is waiting to move.
    pub obstacle: Option<Arc<DiskFile>>,
    pub failures: HashMap<StepId, FailedCommand>,
    pub publisher: Publisher,
    /// In a dry run, takes the place of the publisher.
    pub forecast: Option<Forecast>,
    /// The steps that were added unfinished, and how many of them have finished since.
    tally: (usize, usize),
    pub meter: Option<Meter>,
    awaited: Option<Goal>,
    written_out: Instant,
}

pub struct FailedCommand {
    pub message: LineMessage,
    pub outputs: Vec<Arc<Version>>,
    pub examined: bool,
    /// Whether more than `set -e` or `pipefail` has examined it.
    pub is_handled: bool,
}

#[derive(Clone, Copy)]
pub struct Ending {
    pub status: i32,
    pub failed_step: Option<StepId>,
}

#[derive(Clone, Copy)]
pub enum Goal {
    Finished(StepId),
    /// Every step before this one has retired.
    Retired(StepId),
    Idle,
}

impl StepQueue {
    pub fn new(
        free_ranks: VecDeque<usize>,
        publisher: Publisher,
        forecast: Option<Forecast>,
    ) -> Self {
        Self {
            steps: VecDeque::new(),
            first: 0,
            by_urgency: BTreeSet::new(),
            by_order: BTreeSet::new(),
            by_home: free_ranks.iter().any(|&rank| rank > 0).then(BTreeSet::new),
            parked: BTreeSet::new(),
            free_ranks,
            running: 0,
            cancellation: Cancellation::default(),
            cutoff: None,
            ending: None,
            breakdown: None,
            closing: false,
            backlog: 0,
            obstacle: None,
            failures: HashMap::new(),
            publisher,
            forecast,
            tally: (0, 0),
            meter: None,
            awaited: None,
            written_out: Instant::now(),
        }
    }

    pub fn step(&mut self, id: StepId) -> &mut ScriptStep {
        &mut self.steps[id - self.first]
    }

    fn is_finished(&self, id: StepId) -> bool {
        id < self.first || self.steps[id - self.first].status.is_some()
    }

    fn has_reached(&self, goal: Goal) -> bool {
        match goal {
            Goal::Idle => self.running == 0,
            _ if self.ending.is_some() => true,
            Goal::Finished(id) => self.is_finished(id),
            Goal::Retired(id) => id <= self.first,
        }
    }

    pub fn add(&mut self, mut step: ScriptStep) {
        let id = step.id;
        step.makers = step
            .inputs
            .iter()
            .filter_map(|input| input.version.maker)
            .filter(|&maker| maker < id)
            .collect();
        step.makers.sort_unstable();
        step.makers.dedup();
        for &maker in &step.makers {
            if !self.is_finished(maker) && step.status.is_none() {
                self.step(maker).dependents.push(id);
                step.unfinished_inputs += 1;
            }
        }
        let ready = step.status.is_none() && step.unfinished_inputs == 0;
        if step.status.is_none() {
            self.tally.0 += 1;
            self.meter = None;
        }
        self.steps.push_back(step);
        if ready {
            self.make_ready(id);
        }
    }

    fn urgency(&mut self, id: StepId) -> (Reverse<u64>, StepId) {
        let step = self.step(id);
        let instant = matches!(step.action, StepAction::Move | StepAction::Remove);
        (
            Reverse(if instant {
                u64::MAX
            } else {
                (step.path_seconds / RESOLUTION_SECONDS) as u64
            }),
            id,
        )
    }

    /// How the step that has just started shows its own progress: only if it runs alone.
    pub fn progress_within(&self, style: Progress) -> Progress {
        let (of, done) = self.tally;
        match style == Progress::Lines && self.running == 1 && self.next_ready(false).is_none() {
            true => Progress::Part { done, of },
            false => Progress::Hidden,
        }
    }

    pub fn make_ready(&mut self, id: StepId) {
        let urgency = self.urgency(id);
        self.by_urgency.insert(urgency);
        self.by_order.insert(id);
        let step = &mut self.steps[id - self.first];
        if let (Some(by_home), StepAction::Operator(_)) = (&mut self.by_home, &step.action) {
            let held = step.inputs.iter().filter_map(|input| match input.version.content()? {
                VersionContent::Memory(held) => Some((held.bytes(), held.rank())),
                _ => None,
            });
            step.home = held.max().map(|(_, rank)| rank);
            by_home.extend(step.home.map(|home| (home, id)));
        }
    }

    pub fn take_ready(&mut self, id: StepId) {
        let urgency = self.urgency(id);
        self.by_urgency.remove(&urgency);
        self.by_order.remove(&id);
        if let (Some(home), Some(by_home)) = (self.step(id).home, &mut self.by_home) {
            by_home.remove(&(home, id));
        }
    }

    /// A ready step whose inputs are in the memory of a rank that is free.
    pub fn ready_at_home(&self) -> Option<StepId> {
        let (by_home, end) = (self.by_home.as_ref()?, self.cutoff.unwrap_or(StepId::MAX));
        let first = |&rank: &usize| by_home.range((rank, 0)..(rank, end)).next().map(|it| it.1);
        self.free_ranks.iter().find_map(first)
    }

    /// The step to start next. The longest path goes first, until intermediates pile up or the
    /// script is known to fail: the oldest step is the one that lets others retire.
    pub fn next_ready(&self, crowded: bool) -> Option<StepId> {
        match self.cutoff {
            Some(cutoff) => self.by_order.first().copied().filter(|&id| id < cutoff),
            None if crowded => self.by_order.first().copied(),
            None => self.by_urgency.first().map(|&(_, id)| id),
        }
    }

    pub fn finish(&mut self, id: StepId, error: Option<&str>) {
        self.tally.1 += 1;
        let step = self.step(id);
        step.status = Some(i32::from(error.is_some()));
        step.inputs.clear();
        let dependents = std::mem::take(&mut step.dependents);
        if let Some(error) = error {
            let outputs: Vec<_> =
                step.outputs.iter().map(|output| output.version.clone()).collect();
            outputs.iter().for_each(|version| version.fail(step.line));
            let (message, fatal) = (step.message(error), step.on_failure != Consequence::Local);
            let failure = FailedCommand { message, outputs, examined: false, is_handled: false };
            self.failures.insert(id, failure);
            if fatal {
                self.cutoff = Some(self.cutoff.map_or(id, |cutoff| cutoff.min(id)));
            }
        }
        for dependent in dependents {
            self.step(dependent).unfinished_inputs -= 1;
            if self.step(dependent).unfinished_inputs == 0 {
                self.make_ready(dependent);
            }
        }
    }

    /// Takes out the steps whose turn never came.
    pub fn discard(&mut self, next: StepId) -> Vec<ScriptStep> {
        let first = std::mem::replace(&mut self.first, next);
        self.failures.retain(|&id, _| id < first);
        self.by_urgency.clear();
        self.by_order.clear();
        self.by_home.iter_mut().for_each(BTreeSet::clear);
        self.parked.clear();
        (self.cutoff, self.obstacle, self.backlog) = (None, None, 0);
        self.steps.drain(..).collect()
    }
}

impl Scheduler {
    pub fn lock(&self) -> MutexGuard<'_, StepQueue> {
        locked(&self.queue)
    }

    /// Retires and starts whatever can be, and wakes the interpreter if it has what it waits for.
    pub fn advance(self: &Arc<Self>, queue: &mut StepQueue) {
        self.retire(queue);
        while queue.ending.is_none() && self.start_one(queue) {
            self.retire(queue);
        }
        let (added, finished) = queue.tally;
        if queue.running == 0 {
            queue.meter = None;
        } else {
            queue.meter.get_or_insert_with(|| self.progress.start(added)).advance(finished);
        }
        if queue.awaited.is_some_and(|goal| queue.has_reached(goal)) {
            self.changed.notify_one();
        }
    }

    fn retire(&self, queue: &mut StepQueue) {
        while let Some(step) =
            queue.steps.front().filter(|step| step.status.is_some() && queue.ending.is_none())
        {
            queue.obstacle =
                step.outputs.iter().find_map(|output| Publisher::obstacle(&output.version));
            if queue.obstacle.is_some() && queue.forecast.is_none() {
                return;
            }
            let Some(step) = queue.steps.pop_front() else { return };
            queue.first += 1;
            queue.backlog -= step.backlog;
            let applied = self.apply(queue, &step);
            if let Some(record) = &self.runner.record {
                step.warnings.iter().for_each(|it| record.add(RunEvent::Warning(step.message(it))));
                let failed = applied.is_err() || step.status != Some(0);
                record.add(RunEvent::Ended { step: step.id, seconds: step.seconds, failed });
            }
            let status = match applied {
                Ok(()) => match (step.status, step.on_failure) {
                    (Some(status @ 1..), Consequence::Fatal(chosen)) => chosen.unwrap_or(status),
                    _ => continue,
                },
                Err(error)
                    if error
                        .downcast_ref::<io::Error>()
                        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
                {
                    BROKEN_PIPE
                }
                Err(error) => {
                    self.report(queue, format!("line {}: {error:#}", step.line));
                    1
                }
            };
            queue.ending = Some(Ending { status, failed_step: Some(step.id) });
            self.halted.store(true, Relaxed);
            // Commands that a trap starts later get a fresh cancellation.
            std::mem::take(&mut queue.cancellation).cancel();
        }
        if queue.parked.remove(&queue.first) {
            queue.make_ready(queue.first);
        }
    }

    /// Makes a step's effects visible. The script has counted on them, so an error here ends it.
    fn apply(&self, queue: &mut StepQueue, step: &ScriptStep) -> Result<()> {
        if let Some(forecast) = &mut queue.forecast {
            forecast.add(step);
            return Ok(step
                .error
                .iter()
                .try_for_each(|error| super::TextSink::Error.deliver(&error.text))?);
        }
        if let Some(key) = step.key.filter(|_| step.status == Some(0) && step.precedent.is_none()) {
            let output = step
                .output
                .as_ref()
                .map_or(Some(String::new()), |output| output.text.text(REMEMBERED_BYTES));
            output.into_iter().for_each(|output| queue.publisher.journal.record_done(key, output));
        }
        for output in &step.outputs {
            let published = queue.publisher.publish(&output.version);
            published.with_context(|| format!("cannot change {}", output.name.display()))?;
        }
        if let StepAction::Open(redirection) = &step.action {
            redirection
                .open()
                .with_context(|| format!("cannot write {}", redirection.path.display()))?;
        }
        for printed in
            step.output.iter().chain(&step.error).filter(|printed| !printed.text.is_empty())
        {
            // A bar would be in the way of the text.
            queue.meter.take_if(|_| self.progress == Progress::Bar);
            printed.sink.deliver(&printed.text).context("cannot write the output")?;
        }
        Ok(())
    }

    /// Tells what has ended the script.
    pub fn report(&self, queue: &mut StepQueue, message: String) {
        use std::io::Write;
        // If standard error is gone, the exit status still tells.
        let _ = writeln!(io::stderr(), "{}: {message}", self.script);
        queue.breakdown = Some(message);
    }

    /// Blocks the interpreter until `goal` is reached.
    pub fn wait(&self, goal: Goal) -> Result<MutexGuard<'_, StepQueue>> {
        let mut queue = self.lock();
        while !queue.has_reached(goal) {
            let time_left = MAX_UNWRITTEN_TIME.saturating_sub(queue.written_out.elapsed());
            if time_left.is_zero() {
                queue.written_out = Instant::now();
                drop(queue);
                self.write_out(false)?;
                queue = self.lock();
            } else {
                queue.awaited = Some(goal);
                queue = self
                    .changed
                    .wait_timeout(queue, time_left)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
                queue.awaited = None;
            }
        }
        match queue.ending.is_some() && !matches!(goal, Goal::Idle) {
            true => Err(Halted.into()),
            false => Ok(queue),
        }
    }

    /// Puts the retired results that are in memory on disk: all, or those not known to be doomed.
    pub fn write_out(&self, all: bool) -> Result<()> {
        let versions: Vec<_> = self
            .lock()
            .publisher
            .unwritten
            .values()
            .filter(|version| all || !version.is_doomed())
            .cloned()
            .collect();
        let save = |version: &Arc<Version>| {
            let Some(VersionContent::Memory(held)) = version.content() else { return Ok(()) };
            let staged = self.lock().publisher.staging.beside(&version.path)?;
            self.runner.save(&held.dataset, &version.path, &staged)?;
            let mut queue = self.lock();
            // A `mv` may have retired meanwhile, and then the dataset is wanted under another name.
            if queue
                .publisher
                .unwritten
                .get(&version.path)
                .is_some_and(|current| Arc::ptr_eq(current, version))
            {
                version.fill(VersionContent::disk(staged, held.bytes() as u64, false));
                queue.publisher.publish(version)?;
            }
            anyhow::Ok(())
        };
        let outcomes = parallel_map(&versions, |version| {
            save(version).with_context(|| format!("cannot write {}", version.path.display()))
        });
        outcomes.into_iter().collect()
    }
}
