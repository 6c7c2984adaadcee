//! Runs one operator on the versions that it was given, or in a dry run prices it.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::price::Price;
use super::step::OperatorCall;
use crate::cost::Profile;
use crate::dataset::Mode;
use crate::exec::preview;
use crate::io::{Dataset, FileContent, Route, without_secrets};
use crate::plan::Output;
use crate::script::record::{RunEvent, RunRecord, SandboxLimit};
use crate::{Runtime, Transcript};

pub type Routes = HashMap<PathBuf, Route>;

/// What every command of a script runs with.
#[derive(Clone)]
pub struct CommandRunner {
    pub runtime: Runtime,
    pub profile: Arc<Profile>,
    pub record: Option<Arc<RunRecord>>,
}

#[derive(Default)]
pub struct CommandOutcome {
    pub error: Option<String>,
    pub warnings: Vec<String>,
    /// What was written under each name.
    pub written: HashMap<PathBuf, FileContent>,
    pub price: Option<Price>,
}

impl CommandOutcome {
    /// A panic fails its command like any error, so that the schedule does not wait for ever.
    pub fn of(work: impl FnOnce(&mut CommandOutcome) -> Result<()>) -> Self {
        let mut outcome = Self::default();
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut outcome)));
        let result = result.unwrap_or_else(|_| Err(anyhow!("internal error")));
        outcome.error =
            result.err().map(|error| without_secrets(&format!("{error:#}")).into_owned());
        outcome
    }
}

impl CommandRunner {
    pub(super) fn routed(&self, directory: &Path, routes: Routes) -> Runtime {
        Runtime { files: self.runtime.files.routed(directory, routes), ..self.runtime.clone() }
    }

    pub fn run(
        &self,
        call: &OperatorCall,
        routes: Routes,
        stdout: &mut dyn Write,
    ) -> CommandOutcome {
        let (runtime, operator) = (self.routed(&call.directory, routes), &*call.command.operator);
        CommandOutcome::of(|outcome| {
            let mut transcript = Transcript::new(BufWriter::new(stdout));
            let result = runtime.run(&call.words[0], operator, &mut transcript);
            outcome.warnings = transcript.warnings;
            if let (Err(error), Some(record)) = (&result, &self.record)
                && lacks_memory(error)
            {
                record.add(RunEvent::Limit(SandboxLimit::Memory));
            }
            result?;
            transcript.stdout.flush()?;
            let written = |name: PathBuf| runtime.files.written(&name).map(|source| (name, source));
            outcome.written = operator.writes().into_iter().filter_map(written).collect();
            Ok(())
        })
    }

    /// Plans a command and gives its price, with previews of its outputs in place of files.
    pub fn predict(&self, call: &OperatorCall, routes: Routes) -> CommandOutcome {
        let (runtime, operator) = (self.routed(&call.directory, routes), &*call.command.operator);
        CommandOutcome::of(|outcome| {
            let (plan, warnings) = runtime.plan(operator)?;
            let reads = operator.reads();
            let inputs = reads.iter().filter_map(|name| runtime.files.metadata(name));
            outcome.price = Some(Price::of(&plan, &runtime, &self.profile)?.reading(inputs));
            outcome.warnings = warnings;
            for dataset in preview(plan, &runtime.files)? {
                outcome.written.insert(dataset.path.clone(), FileContent::Memory(dataset));
            }
            Ok(())
        })
    }

    /// Writes a dataset that was kept in memory to `staged`, on its way to `path`.
    pub fn save(&self, dataset: &Dataset, path: &Path, staged: &Path) -> Result<()> {
        let route =
            Route { source: FileContent::Absent, staging: Some(staged.to_owned()), memory: 0 };
        let runtime = self.routed(Path::new(""), Routes::from([(path.to_owned(), route)]));
        let mut output = Output::new(path, Mode::Create, (*dataset.header).clone());
        for var in 0..dataset.header.variables.len() {
            output.transfer(var, dataset.field(var)?);
        }
        runtime.execute_once(output.into())
    }
}

fn lacks_memory(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == std::io::ErrorKind::OutOfMemory)
}
