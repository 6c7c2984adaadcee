//! Turns a call of an operator into a step.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::journal::{FileStamp, Fingerprint};
use super::step::{NamedVersion, OperatorCall, ScriptStep, StepAction};
use super::version::{Version, VersionContent};
use super::{Access, FileKind, Schedule, Sight, StepStatus, TextSink};
use crate::io::{is_store, is_url, is_zarr_name};
use crate::ops::pieces::is_template;
use crate::resources::locked;

impl Schedule {
    pub fn submit(
        &mut self,
        call: OperatorCall,
        output: &TextSink,
        error: &TextSink,
    ) -> Result<StepStatus> {
        for name in call.command.operator.directories() {
            self.make_directories(&call, &name)
                .with_context(|| format!("cannot make the directory {}", name.display()))?;
        }
        let writes = call.command.operator.writes();
        if writes.iter().any(|name| is_template(name) || is_zarr_name(name)) {
            return self.submit_unlisted(call, output, error);
        }
        self.submit_writing(call, writes, false, output, error)
    }

    /// As `mkdir -p`, from the inside out, because a confined script may not look further.
    fn make_directories(&mut self, call: &OperatorCall, name: &Path) -> Result<()> {
        let found = self.resolve(&call.directory, name, Access::Read).ok();
        let nature = found.map(|path| self.look(&path, Sight::Certain)).transpose()?.flatten();
        if name.as_os_str().is_empty() || nature == Some(FileKind::Directory) {
            return Ok(());
        }
        name.parent().map_or(Ok(()), |parent| self.make_directories(call, parent))?;
        let path = self.resolve(&call.directory, name.components().as_path(), Access::Replace)?;
        self.make_directory(call.line, &path, true)
    }

    /// `writes` are the outputs that the schedule follows. With `always_runs`, `--resume` cannot skip it.
    pub(super) fn submit_writing(
        &mut self,
        call: OperatorCall,
        writes: Vec<PathBuf>,
        always_runs: bool,
        output: &TextSink,
        error: &TextSink,
    ) -> Result<StepStatus> {
        let operator = &call.command.operator;
        let mut inputs = Vec::new();
        for name in operator.reads() {
            // Leave a missing file for the operator to report, as its message is better.
            if let Ok(path) = self.resolve(&call.directory, &name, Access::Read) {
                inputs.push(NamedVersion { version: self.read(call.line, &path)?, name });
            }
        }
        // Nothing tells which files an `#include` leads to, so such a command is never the same twice.
        let may_refer = |name: &PathBuf| {
            let is_plain = |text: String| !text.contains(".zgroup") && !text.contains("zarr.json");
            name.extension().is_some_and(|it| it == "json")
                && !self.text(&inputs, name).is_some_and(is_plain)
        };
        let reads = operator.reads();
        let is_unlisted = operator.reads_unlisted(&|name| self.text(&inputs, name))
            || reads.iter().any(may_refer);
        // Nor does anything here tell whether a store, or a file on a server, has changed.
        let is_store = |input: &NamedVersion| {
            input.version.nature == Some(FileKind::Directory) && is_store(&input.version.path)
        };
        let is_unstamped = reads.iter().any(|name| is_url(name)) || inputs.iter().any(is_store);
        let nonce = (is_unlisted || always_runs || is_unstamped).then(|| fastrand::u64(..));
        if is_unlisted || always_runs {
            self.drain()?;
        }
        let mut targets: Vec<(PathBuf, PathBuf)> = Vec::new();
        for name in writes {
            let context = || format!("cannot write {}", name.display());
            let path = self.resolve(&call.directory, &name, Access::Write).with_context(context)?;
            let nature = self.look(&path, Sight::Expected)?;
            ensure!(
                !matches!(nature, Some(FileKind::Directory | FileKind::Other))
                    || is_zarr_name(&name),
                "{}: it is not a regular file",
                context()
            );
            // Without -O the operator must find the old file, in order to refuse.
            if !call.command.overwrites
                && nature.is_some()
                && !self.standing(&path).leftover
                && inputs.iter().all(|input| input.version.path != path)
                && self.look(&path, Sight::Certain)?.is_some()
            {
                inputs.push(NamedVersion {
                    version: self.read(call.line, &path)?.standing(true),
                    name: name.clone(),
                });
            }
            targets.push((name, path));
        }
        let is_linked = |input: &NamedVersion| {
            targets.iter().any(|(_, path)| *path == input.version.path)
                && matches!(input.version.content(), Some(VersionContent::Disk(stored)) if stored.linked)
        };
        self.aliased = call.command.amends && inputs.iter().any(is_linked);
        let keys: Vec<Fingerprint> = inputs.iter().map(|input| input.version.key).collect();
        let key =
            Fingerprint::of((&call.words, &call.input, call.directory.as_os_str(), keys, nonce));
        let key = call.setting.as_ref().map_or(key, |setting| Fingerprint::of((key, setting)));
        let key =
            call.environment.iter().fold(key, |key, variable| Fingerprint::of((key, variable)));
        let mut step =
            ScriptStep { inputs, ..self.begin(call.line, StepAction::Operator(Arc::new(call))) };
        for (index, (name, path)) in targets.into_iter().enumerate() {
            let mut version =
                self.make(&path, Some(FileKind::Result), Fingerprint::of((key, index)));
            // A new result may never reach the disk, where the file would then be an older one.
            version.inherits = step.inputs.iter().map(|input| &input.version).any(|old| {
                old.path == path && (old.inherits || old.nature != Some(FileKind::Result))
            });
            step.outputs.push(NamedVersion { name, version: self.supersede(version) });
        }
        self.schedule_repeatable(step, key, output, error)
    }

    /// The contents of the input called `name`, if they are on disk already.
    fn text(&self, inputs: &[NamedVersion], name: &Path) -> Option<String> {
        match inputs.iter().find(|input| input.name == name)?.version.content()? {
            VersionContent::Disk(stored) => {
                self.scheduler.runner.runtime.files.read_text(&locked(&stored.place)).ok()
            }
            _ => None,
        }
    }

    /// Schedules a step that `--resume` may skip.
    pub(super) fn schedule_repeatable(
        &mut self,
        mut step: ScriptStep,
        key: Fingerprint,
        output: &TextSink,
        error: &TextSink,
    ) -> Result<StepStatus> {
        step.key = Some(key);
        let printed = self
            .resume
            .then(|| self.scheduler.lock().publisher.journal.precedent(key).map(str::to_owned));
        let Some(printed) = printed.flatten() else {
            (step.output, step.error) = (Some(self.printed(output)), Some(self.printed(error)));
            return Ok(self.push(step));
        };
        // Its status and its text are known, so the script goes on without deciding whether it runs.
        step.precedent =
            Some(step.outputs.iter().map(|output| self.recover(&output.version)).collect());
        step.error = Some(self.printed(&TextSink::Error));
        let line = step.line;
        let status = self.push(step);
        self.insist(status, None);
        self.print(line, output, printed.as_bytes())?;
        Ok(StepStatus::SUCCESS)
    }

    /// The file in which an earlier run left `version`, under a name of its own: steps before this
    /// one may yet replace or remove the name that it has now.
    fn recover(&mut self, version: &Version) -> Option<VersionContent> {
        let publisher = &mut self.scheduler.lock().publisher;
        let product = publisher.journal.holder(version.key)?.clone();
        let mut place = product.path;
        if !self.dry {
            let staged = publisher.staging.beside(&version.path).ok()?;
            std::fs::hard_link(&place, &staged).ok()?;
            place = staged;
        }
        let file =
            place.symlink_metadata().ok().filter(|file| FileStamp::from(file) == product.stamp)?;
        Some(VersionContent::disk(place, file.len(), false))
    }
}
