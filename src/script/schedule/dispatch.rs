//! Starts ready steps: chooses where their results go and which rank runs them, and takes them back.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Context, Result};

use super::StepId;
use super::execute::{CommandOutcome, Routes};
use super::messages::Outgoing;
use super::price::Price;
use super::publish::copy_file;
use super::scheduler::{RemoteCommand, RunningStep, Scheduler, StepQueue};
use super::step::{Consequence, NamedVersion, ScriptStep, StepAction};
use super::version::{HeldDataset, VersionContent};
use crate::io::{FileContent, Route};
use crate::resources::Resources;
use crate::script::record::{RunEvent, RunRecord};
use crate::script::syntax::writing::shown_words;

/// A file of the script's own up to this size is edited on a copy, so that the edit need not wait its turn.
const COPIED_BYTES: u64 = 8 << 20;
/// A result that may turn out to be final stays in memory only up to this size, since writing it
/// out afterwards is a second pass.
const UNDECIDED_BYTES: usize = 8 << 20;

/// The bytes that one more result may take in a rank's memory, beside those `held` there.
pub fn room_for_results(resources: &Resources, held: &AtomicUsize) -> usize {
    let room = (resources.budget.target() / 2).saturating_sub(held.load(Relaxed));
    room.min(resources.budget.free() / 2) / resources.threads()
}

impl Scheduler {
    /// Starts or settles one step, if any can be.
    pub fn start_one(self: &Arc<Self>, queue: &mut StepQueue) -> bool {
        let Some(id) = queue.next_ready(queue.backlog > self.budget as u64 / 2) else {
            return false;
        };
        let id = queue.ready_at_home().unwrap_or(id);
        match self.try_start(queue, id) {
            Ok(started) => started,
            Err(reasons) => {
                queue.take_ready(id);
                let step = queue.step(id);
                reasons.iter().for_each(|reason| step.say(&self.script, reason));
                if step.inputs.iter().any(|input| input.version.lost) {
                    step.say(&self.script, "restore that file, and run without --resume");
                    step.on_failure = Consequence::Fatal(None);
                }
                queue.finish(id, Some(&reasons.join("; ")));
                true
            }
        }
    }

    fn try_start(self: &Arc<Self>, queue: &mut StepQueue, id: StepId) -> Result<bool, Vec<String>> {
        if matches!(queue.step(id).action, StepAction::Move | StepAction::Remove) {
            queue.step(id).relabel()?;
            queue.take_ready(id);
            queue.finish(id, None);
            return Ok(true);
        }
        let home = queue.step(id).home;
        let slot = queue.free_ranks.iter().position(|&rank| Some(rank) == home).unwrap_or(0);
        let Some(&rank) = queue.free_ranks.get(slot) else { return Ok(false) };
        let inputs = queue.step(id).contents().map_err(|reason| vec![reason])?;
        let dry = queue.forecast.is_some();
        let holds_up_retirement = |content: &VersionContent| match (content, &queue.obstacle) {
            (VersionContent::Disk(stored), Some(obstacle)) => Arc::ptr_eq(stored, obstacle) && !dry,
            _ => false,
        };
        if inputs.iter().any(holds_up_retirement) {
            return Ok(false);
        }
        let in_place = !dry && edits_in_place(queue, id, &inputs);
        queue.take_ready(id);
        if in_place && id != queue.first {
            queue.parked.insert(id);
            return Ok(true);
        }
        let routes = self
            .routes(queue, id, rank, &inputs, in_place)
            .map_err(|error| vec![format!("{error:#}")])?;
        for content in &inputs {
            if let VersionContent::Disk(stored) = content {
                stored.readers.fetch_add(1, Relaxed);
            }
        }
        queue.free_ranks.remove(slot);
        queue.running += 1;
        let progress = queue.progress_within(self.progress);
        let cancellation = queue.cancellation.clone();
        let step = queue.step(id);
        let output = step.output.as_ref().map(|printed| printed.text.clone()).unwrap_or_default();
        self.runner.record.iter().for_each(|record| note_start(record, step, &inputs));
        let mut running = RunningStep { id, rank, inputs, output, started: Instant::now() };
        let scheduler = self.clone();
        match (&step.action, &self.remote_commands) {
            // What only prints stays on this rank, where its text is needed.
            (StepAction::Operator(call), Some(remote_commands))
                if rank != 0 && !step.outputs.is_empty() =>
            {
                // The receiver lives as long as the script does.
                let _ = remote_commands.send(Outgoing::Command(RemoteCommand {
                    scheduler,
                    rank,
                    running,
                    call: call.clone(),
                    routes,
                }));
            }
            (StepAction::Operator(call), _) => {
                let (call, mut runner) = (call.clone(), self.runner.clone());
                runner.runtime.progress = progress;
                runner.runtime.resources.cancellation = cancellation;
                self.runner.runtime.resources.spawn(move || {
                    let outcome = match dry {
                        true => runner.predict(&call, routes),
                        false => runner.run(&call, routes, &mut running.output),
                    };
                    scheduler.hand_back(running, outcome);
                });
            }
            _ => {
                let targets: Vec<_> =
                    step.outputs.iter().map(|output| output.name.clone()).collect();
                self.runner.runtime.resources.spawn(move || {
                    let outcome = CommandOutcome::of(|outcome| {
                        copy(&running.inputs, &targets, &routes, dry, outcome)
                    });
                    scheduler.hand_back(running, outcome);
                });
            }
        }
        Ok(true)
    }

    fn routes(
        &self,
        queue: &mut StepQueue,
        id: StepId,
        rank: usize,
        inputs: &[VersionContent],
        in_place: bool,
    ) -> Result<Routes> {
        // Another rank knows its own room.
        let own = || room_for_results(&self.runner.runtime.resources, &self.held);
        let room = if rank == 0 { own() } else { usize::MAX };
        // `ulimit -f` does not reach memory.
        let limited = matches!(&queue.step(id).action, StepAction::Operator(call) if call.process.limits.contains_key(&'f'));
        let room = if limited { 0 } else { room };
        // What a record calls finished must outlive an interrupt, and each rank writes its own files.
        let is_final = queue.closing || self.runner.record.is_some() || rank != 0;
        let undecided = if is_final { 0 } else { room.min(UNDECIDED_BYTES) };
        let step = queue.step(id);
        let read = |(input, content): (&NamedVersion, &VersionContent)| {
            (input.name.clone(), Route { source: content.source(), staging: None, memory: 0 })
        };
        let mut routes: Routes = step.inputs.iter().zip(inputs).map(read).collect();
        let outputs: Vec<_> =
            step.outputs.iter().map(|output| (output.clone(), step.edited(output))).collect();
        for (NamedVersion { name, version }, edited) in outputs {
            let staging = match (in_place && edited.is_some(), queue.forecast.is_some()) {
                (true, _) => None,
                (_, true) => Some(version.path.clone()),
                _ => Some(queue.publisher.staging.beside(&version.path)?),
            };
            let source = match staging {
                // Another command may have made the file by the time that this one has its turn.
                None => FileContent::Disk(version.path.clone()),
                Some(_) => edited.map_or(FileContent::Absent, |index| inputs[index].source()),
            };
            routes.insert(
                name,
                Route {
                    source,
                    staging,
                    memory: if version.is_doomed() { room } else { undecided },
                },
            );
        }
        Ok(routes)
    }

    /// Records what became of a running step.
    pub fn hand_back(self: &Arc<Self>, running: RunningStep, outcome: CommandOutcome) {
        let dry = outcome.price.is_some();
        let contents: HashMap<PathBuf, VersionContent> = outcome
            .written
            .into_iter()
            .map(|(name, source)| (name, self.adopt(source, dry)))
            .collect();
        let mut queue = self.lock();
        for content in &running.inputs {
            if let VersionContent::Disk(stored) = content {
                stored.readers.fetch_sub(1, Relaxed);
            }
        }
        queue.free_ranks.push_back(running.rank);
        queue.running -= 1;
        let step = queue.step(running.id);
        step.price = outcome.price;
        outcome
            .warnings
            .iter()
            .for_each(|warning| step.say(&self.script, format_args!("warning: {warning}")));
        (step.warnings, step.seconds) = (outcome.warnings, running.started.elapsed().as_secs_f64());
        match &outcome.error {
            Some(error) => step.say(&self.script, error),
            None => {
                for output in &step.outputs {
                    let untouched = || {
                        step.edited(output).map_or(VersionContent::Elsewhere, |index| {
                            running.inputs[index].clone()
                        })
                    };
                    let content = contents.get(&output.name).cloned().unwrap_or_else(untouched);
                    step.backlog += if output.version.is_doomed() { content.bytes() } else { 0 };
                    output.version.fill(content);
                }
            }
        }
        queue.backlog += queue.step(running.id).backlog;
        queue.finish(running.id, outcome.error.as_deref());
        self.advance(&mut queue);
    }

    fn adopt(&self, source: FileContent, dry: bool) -> VersionContent {
        match source {
            FileContent::Absent => VersionContent::Absent,
            FileContent::Disk(place) => {
                use std::os::unix::fs::MetadataExt;
                let (bytes, links) =
                    place.metadata().map_or((0, 1), |file| (file.len(), file.nlink()));
                VersionContent::disk(place, bytes, links > 1)
            }
            FileContent::Memory(dataset) => {
                let budget = &self.runner.runtime.resources.budget;
                VersionContent::Memory(match dry {
                    true => HeldDataset::preview(dataset, budget),
                    false => HeldDataset::new(dataset, budget, &self.held),
                })
            }
        }
    }
}

fn note_start(record: &RunRecord, step: &ScriptStep, contents: &[VersionContent]) {
    for (input, content) in step.inputs.iter().zip(contents) {
        if input.version.maker.is_none() && !matches!(content, VersionContent::Absent) {
            let name = input.name.display().to_string();
            record.add(RunEvent::Input { name, bytes: content.bytes() });
        }
    }
    let command = match &step.action {
        StepAction::Operator(call) => shown_words(&call.words),
        _ => step.name().to_owned(),
    };
    record.add(RunEvent::Began { step: step.id, line: step.line, command });
}

/// Whether the step changes a file itself: one that is too large to copy, or has other names, or was
/// not begun by the script, so that other commands may be changing it too.
fn edits_in_place(queue: &mut StepQueue, id: StepId, inputs: &[VersionContent]) -> bool {
    let step = &*queue.step(id);
    let StepAction::Operator(call) = &step.action else { return false };
    let is_direct = |output: &NamedVersion| {
        let is_shared = output.version.origin.is_some();
        match step.edited(output).map(|index| (&inputs[index], &step.inputs[index].version)) {
            Some((VersionContent::Disk(stored), _)) => {
                is_shared || call.command.amends && (stored.bytes > COPIED_BYTES || stored.linked)
            }
            Some((VersionContent::Absent, version)) => is_shared && !version.leftover,
            _ => false,
        }
    };
    step.outputs.iter().any(is_direct)
}

/// `cp`. A dataset in memory is never changed, so its copy can be the same one.
fn copy(
    sources: &[VersionContent],
    targets: &[PathBuf],
    routes: &Routes,
    dry: bool,
    outcome: &mut CommandOutcome,
) -> Result<()> {
    if dry {
        let bytes = sources.iter().map(VersionContent::bytes).sum();
        let on_disk = sources.iter().filter_map(|content| match content.source() {
            FileContent::Disk(path) => path.metadata().ok(),
            _ => None,
        });
        outcome.price = Some(Price::by_size(bytes).reading(on_disk));
    }
    for (content, target) in sources.iter().zip(targets) {
        let copied =
            match (content.source(), routes.get(target).and_then(|route| route.staging.as_deref()))
            {
                (FileContent::Disk(from), Some(to)) if !dry => copy_file(&from, to)
                    .map(|()| FileContent::Disk(to.to_owned()))
                    .with_context(|| format!("cannot write {}", target.display()))?,
                (shared, _) => shared,
            };
        outcome.written.insert(target.clone(), copied);
    }
    Ok(())
}
