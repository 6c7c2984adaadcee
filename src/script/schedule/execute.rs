//! Runs one operator on the versions that it was given, or in a dry run prices it.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::{BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use serde::Serialize;

use super::step::Call;
use crate::cost::{self, Profile};
use crate::dataset::Mode;
use crate::exec::preview;
use crate::io::{Content as Source, Dataset, Route};
use crate::plan::{Output, Plan};
use crate::{Runtime, Transcript};

pub type Routes = HashMap<PathBuf, Route>;

/// What every command of a script runs with.
#[derive(Clone)]
pub struct Means {
    pub runtime: Runtime,
    pub profile: Arc<Profile>,
}

#[derive(Clone, Default, Serialize)]
pub struct Price {
    /// With all threads to itself.
    pub seconds: f64,
    /// On one thread.
    pub serial_seconds: f64,
    pub peak_memory_bytes: u64,
    pub read_bytes: u64,
    pub write_bytes: u64,
    /// The size of each input that is on disk, by its device and inode.
    #[serde(skip)]
    pub inputs: Vec<((u64, u64), u64)>,
    /// What the prediction leaves out.
    #[serde(skip)]
    pub uncounted: Vec<String>,
}

#[derive(Default)]
pub struct Outcome {
    pub error: Option<String>,
    pub warnings: Vec<String>,
    /// What was written under each name.
    pub written: HashMap<PathBuf, Source>,
    pub price: Option<Price>,
}

impl Outcome {
    /// A panic fails its command like any error, so that the schedule does not wait for ever.
    pub fn of(work: impl FnOnce(&mut Outcome) -> Result<()>) -> Self {
        let mut outcome = Self::default();
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut outcome)));
        let result = result.unwrap_or_else(|_| Err(anyhow!("internal error")));
        outcome.error = result.err().map(|error| format!("{error:#}"));
        outcome
    }
}

impl Means {
    fn routed(&self, directory: &Path, routes: Routes) -> Runtime {
        Runtime { files: self.runtime.files.routed(directory, routes), ..self.runtime.clone() }
    }

    pub fn run(&self, call: &Call, routes: Routes, stdout: &mut dyn Write) -> Outcome {
        let (runtime, operator) = (self.routed(&call.directory, routes), &*call.command.operator);
        Outcome::of(|outcome| {
            let mut transcript = Transcript::new(BufWriter::new(stdout));
            let result = runtime.run(&call.words[0], operator, &mut transcript);
            outcome.warnings = transcript.warnings;
            result?;
            transcript.stdout.flush()?;
            let written = |name: PathBuf| runtime.files.written(&name).map(|source| (name, source));
            outcome.written = operator.writes().into_iter().filter_map(written).collect();
            Ok(())
        })
    }

    /// Plans a command and gives its price, with previews of its outputs in place of files.
    pub fn predict(&self, call: &Call, routes: Routes) -> Outcome {
        let (runtime, operator) = (self.routed(&call.directory, routes), &*call.command.operator);
        Outcome::of(|outcome| {
            let (plan, warnings) = runtime.plan(operator)?;
            let reads = operator.reads();
            let inputs = reads.iter().filter_map(|name| runtime.files.metadata(name));
            outcome.price = Some(Price::of(&plan, &runtime, &self.profile)?.reading(inputs));
            outcome.warnings = warnings;
            for dataset in preview(plan, &runtime.files)? {
                outcome.written.insert(dataset.path.clone(), Source::Memory(dataset));
            }
            Ok(())
        })
    }

    /// Writes a dataset that was kept in memory to `staged`, on its way to `path`.
    pub fn save(&self, dataset: &Dataset, path: &Path, staged: &Path) -> Result<()> {
        let route = Route { source: Source::Absent, staging: Some(staged.to_owned()), memory: 0 };
        let runtime = self.routed(Path::new(""), Routes::from([(path.to_owned(), route)]));
        let mut output = Output::new(path, Mode::Create, (*dataset.header).clone());
        for var in 0..dataset.header.variables.len() {
            output.transfer(var, dataset.field(var)?);
        }
        runtime.execute_once(output.into())?;
        // A dataset without any data fits in no memory at all, and would have stayed there.
        matches!(runtime.files.written(path), Some(Source::Disk(_)))
            .then_some(())
            .context("it was not written")
    }
}

impl Price {
    fn of(plan: &Plan, runtime: &Runtime, profile: &Profile) -> Result<Self> {
        let prediction = cost::predict(plan, &runtime.files, profile, &runtime.setting())?;
        Ok(Self {
            seconds: prediction.seconds - prediction.startup_seconds,
            serial_seconds: prediction.cpu_seconds,
            peak_memory_bytes: prediction.working_memory_bytes,
            read_bytes: prediction.read_bytes,
            write_bytes: prediction.write_bytes,
            uncounted: prediction.uncounted,
            inputs: Vec::new(),
        })
    }

    pub fn reading(self, inputs: impl Iterator<Item = Metadata>) -> Self {
        Self { inputs: inputs.map(|file| ((file.dev(), file.ino()), file.len())).collect(), ..self }
    }

    /// A rough price, for what has no plan or is not worth planning twice.
    pub fn by_size(bytes: u64) -> Self {
        const COMMAND_SECONDS: f64 = 2e-4;
        const BYTES_PER_SECOND: f64 = 2e9;
        let seconds = COMMAND_SECONDS + bytes as f64 / BYTES_PER_SECOND;
        Self {
            seconds,
            serial_seconds: seconds,
            read_bytes: bytes,
            write_bytes: bytes,
            ..Self::default()
        }
    }
}
