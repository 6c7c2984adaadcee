//! What a job asks for, and the script that does it. Forms become scripts too, so that all jobs
//! take one path and every one has a command line to show.

mod average;
mod average_script;
mod command;
pub mod emergence;
mod region;
mod threshold;
mod variable;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
pub use variable::ChosenVariable;

use self::average::AverageSpec;
use self::average_script::AverageScript;
use self::emergence::{ToeSpec, VariantSpec};
use super::limits::TITLE;
use super::store::JobId;
use super::workspace::Workspace;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Spec {
    Toe(ToeSpec),
    Variant(VariantSpec),
    Average(Box<AverageSpec>),
    Script(ScriptSpec),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptSpec {
    title: Option<String>,
    script: String,
    #[serde(default)]
    pub arguments: Vec<String>,
    #[serde(default)]
    pub errexit: bool,
}

/// A checked job, ready to run.
#[derive(Serialize, Deserialize)]
pub struct CheckedJob {
    #[serde(skip)]
    pub title: String,
    pub spec: Spec,
    pub script: String,
    /// The files that a form named, as they were when it was submitted.
    inputs: Vec<InputFile>,
    /// What the form's script does unasked.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The results of the earlier job that it reads.
    #[serde(skip)]
    pub earlier: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct InputFile {
    name: String,
    bytes: u64,
    modified: String,
}

impl Spec {
    /// `earlier` is the job that [`Self::earlier_job`] names.
    pub fn order(self, data: &Path, earlier: Option<Workspace>) -> Result<CheckedJob> {
        let files = super::reader(data)?;
        let describe = |name: &String| {
            files.permit(name.as_ref(), false)?;
            let file =
                files.metadata(name.as_ref()).filter(|file| super::catalog::is_dataset(name, file));
            let file = file.with_context(|| format!("the data directory has no file {name}"))?;
            let modified = chrono::DateTime::<chrono::Utc>::from(file.modified()?)
                .to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
            Ok(InputFile { name: name.clone(), bytes: file.len(), modified })
        };
        let inputs = self.inputs().into_iter().map(describe).collect::<Result<_>>()?;
        let mut notes = Vec::new();
        let (title, default, script) = match &self {
            Self::Toe(toe) => (&toe.title, toe.name(), toe.script(data)?),
            Self::Variant(variant) => {
                let earlier = earlier.as_ref().context("there is no earlier job")?;
                let (name, script) = variant.script(&earlier.result(&variant.file)?)?;
                (&variant.title, name, script)
            }
            Self::Average(average) => {
                let script = AverageScript::new(average, data)?;
                notes = script.notes;
                (&average.title, script.name, script.text)
            }
            Self::Script(script) => (&script.title, "Script".into(), script.script.clone()),
        };
        ensure!(!script.trim().is_empty(), "the script is empty");
        let title = title.as_deref().map(str::trim).filter(|title| !title.is_empty());
        ensure!(
            title.is_none_or(|title| title.chars().count() <= TITLE),
            "the title is over the limit of {TITLE} characters"
        );
        let title = title.unwrap_or(&default).chars().take(TITLE).collect();
        let earlier = earlier.map(|job| job.work());
        Ok(CheckedJob { title, spec: self, script, inputs, notes, earlier })
    }

    /// The job whose result this one reads.
    pub fn earlier_job(&self) -> Option<JobId> {
        if let Self::Variant(variant) = self { Some(variant.job) } else { None }
    }

    /// The files that come with the job.
    pub fn uploads(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let region = if let Self::Average(average) = self { average.region() } else { None };
        region.map_or(Ok(BTreeMap::new()), |region| region.files())
    }

    /// Refuses what only the values show, as far as a sample of them does.
    pub fn check_values(&self, data: &Path) -> Result<()> {
        if let Self::Toe(toe) = self { toe.check_threshold(data) } else { Ok(()) }
    }

    fn inputs(&self) -> Vec<&String> {
        match self {
            Self::Toe(toe) => toe.inputs.iter().chain(&toe.global).collect(),
            Self::Average(average) => {
                let subtracted = average.minus.iter().flat_map(|minus| &minus.inputs).flatten();
                average.inputs.iter().chain(subtracted).collect()
            }
            Self::Variant(_) | Self::Script(_) => Vec::new(),
        }
    }
}
