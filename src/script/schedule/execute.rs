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
use crate::cost::{self, Profile, Setting};
use crate::dataset::Mode;
use crate::exec::{Progress, Runner, preview};
use crate::io::{Content as Source, Dataset, Files, Route};
use crate::ops::Context;
use crate::plan::{Notices, Output, Plan};

pub type Routes = HashMap<PathBuf, Route>;

/// What every command of a script runs with.
#[derive(Clone)]
pub struct Means {
    pub files: Files,
    /// The threads of the pool that all commands share.
    pub threads: usize,
    /// One command's share of the memory.
    pub memory: usize,
    pub profile: Arc<Profile>,
    /// How one command shows its own progress.
    pub progress: Progress,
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
    fn context(&self, directory: &Path, routes: Routes) -> Context {
        Context {
            files: self.files.routed(directory, routes),
            notices: Notices::default(),
            memory: self.memory,
        }
    }

    pub fn run(&self, call: &Call, routes: Routes, stdout: &mut dyn Write) -> Outcome {
        let context = self.context(&call.directory, routes);
        let operator = &call.command.operator;
        Outcome::of(|outcome| {
            let _turns =
                context.files.take_turns(&call.words[0], &operator.reads(), &operator.writes())?;
            let mut stdout = BufWriter::new(stdout);
            self.execute(
                &context,
                &|| operator.plan(&context),
                &mut stdout,
                &mut outcome.warnings,
            )?;
            stdout.flush()?;
            let written = |name: PathBuf| context.files.written(&name).map(|source| (name, source));
            outcome.written = operator.writes().into_iter().filter_map(written).collect();
            Ok(())
        })
    }

    fn execute(
        &self,
        context: &Context,
        plan: &dyn Fn() -> Result<Plan>,
        stdout: &mut dyn Write,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let mut runner = Runner {
            files: &context.files,
            notices: &context.notices,
            threads: self.threads,
            memory: self.memory,
            progress: &self.progress,
            stdout,
            warn: &mut |warning| warnings.push(warning.to_owned()),
        };
        runner.run(plan()?, plan)
    }

    /// Plans a command and gives its price, with previews of its outputs in place of files.
    pub fn predict(&self, call: &Call, routes: Routes) -> Outcome {
        let context = self.context(&call.directory, routes);
        Outcome::of(|outcome| {
            let plan = call.command.operator.plan(&context)?;
            let reads = call.command.operator.reads();
            let inputs = reads.iter().filter_map(|name| context.files.metadata(name));
            outcome.price = Some(Price::of(&plan, &context, self)?.reading(inputs));
            outcome.warnings = context.notices.take_warnings();
            for dataset in preview(plan, &context.files)? {
                outcome.written.insert(dataset.path.clone(), Source::Memory(dataset));
            }
            Ok(())
        })
    }

    /// Writes a dataset that was kept in memory to `staged`, on its way to `path`.
    pub fn save(&self, dataset: &Dataset, path: &Path, staged: &Path) -> Result<()> {
        let route = Route { source: Source::Absent, staging: Some(staged.to_owned()), memory: 0 };
        let context = self.context(Path::new(""), Routes::from([(path.to_owned(), route)]));
        let plan = || {
            let mut output = Output::new(path, Mode::Create, (*dataset.header).clone());
            for var in 0..dataset.header.variables.len() {
                output.transfer(var, dataset.field(var)?);
            }
            Ok(output.into())
        };
        self.execute(&context, &plan, &mut std::io::sink(), &mut Vec::new())?;
        // A dataset without any data fits in no memory at all, and would have stayed there.
        matches!(context.files.written(path), Some(Source::Disk(_)))
            .then_some(())
            .context("it was not written")
    }
}

impl Price {
    fn of(plan: &Plan, context: &Context, means: &Means) -> Result<Self> {
        let setting = Setting { memory: means.memory, ..Setting::new(means.threads) };
        let prediction = cost::predict(plan, &context.files, &means.profile, &setting)?;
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
