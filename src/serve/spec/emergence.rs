//! Jobs of `toe`: on data, or on the yearly index that an earlier job saved.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::command::CommandLine;
use super::threshold;
use super::variable::{ChosenLevels, ChosenVariable};
use crate::ops::emergence::{Parameters, Settings, TypedThreshold};
use crate::serve::reader;
use crate::serve::store::JobId;

/// Flags of `toe` without their hyphens, and their text.
pub type Choices = BTreeMap<String, String>;

const OUTPUTS: [&str; 4] = ["--plot", "toe.png", "--provenance", "provenance.json"];

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToeSpec {
    pub(super) title: Option<String>,
    pub(super) inputs: Vec<String>,
    variable: Option<String>,
    #[serde(default)]
    settings: Choices,
    /// The file for `--global`.
    pub(super) global: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    levels: ChosenLevels,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VariantSpec {
    pub(super) title: Option<String>,
    pub job: JobId,
    pub file: String,
    #[serde(default)]
    settings: Choices,
}

impl ToeSpec {
    pub(super) fn name(&self) -> String {
        let settings = ["index", "threshold"].iter().filter_map(|&name| self.settings.get(name));
        let words: Vec<&str> = self.variable.iter().chain(settings).map(String::as_str).collect();
        format!("Emergence: {}", words.join(" ")).trim_end_matches([':', ' ']).to_owned()
    }

    pub(super) fn script(&self, data: &Path) -> Result<String> {
        let mut line = CommandLine::new("toe", self.variable.as_deref());
        if !self.levels.is_empty() {
            let name = self.variable.as_ref().context("a level needs the variable's name")?;
            let variable = ChosenVariable::open(data, &self.inputs, name)?;
            line = line.with(variable.level_flags(&self.levels)?);
        }
        for (name, text) in &self.settings {
            // This also keeps out every flag that is not a setting.
            Settings::default().set(name, text)?;
            line = line.flag(&format!("--{name}"), Some(text));
        }
        let global = self.global.as_ref().map(|name| data.join(name).display().to_string());
        line.flag("--global", global)
            .with(OUTPUTS)
            .inputs(data, &self.inputs)?
            .with(["toe.nc"])
            .text()
    }

    pub(super) fn check_threshold(&self, data: &Path) -> Result<()> {
        match (self.settings.get("threshold").map(|text| text.parse()), &self.variable) {
            (Some(Ok(TypedThreshold::Value(amount))), Some(name)) => {
                threshold::check(data, &self.inputs, name, &amount)
            }
            _ => Ok(()),
        }
    }
}

impl VariantSpec {
    /// The link to the earlier job's results.
    pub fn directory(&self) -> String {
        format!("job-{}", self.job)
    }

    /// Its name and its script. `path` is where its file is.
    pub(super) fn script(&self, path: &Path) -> Result<(String, String)> {
        let header = reader(path.parent().context("not a file")?)?.open(path)?.header;
        let saved = Settings::saved(&header)?.context("not an output of toe")?;
        let parameters = chosen(&saved, &self.settings)?;
        let changes =
            changes(&saved, &parameters).into_iter().map(|(name, text)| format!(", {name} {text}"));
        let name = format!("Emergence from job {}{}", self.job, changes.collect::<String>());
        let input = format!("{}/{}", self.directory(), self.file);
        Ok((name, again(&saved, &parameters).with(OUTPUTS).with([&input, "toe.nc"]).text()?))
    }
}

pub fn chosen(saved: &Settings, choices: &Choices) -> Result<Parameters> {
    let mut parameters = saved.parameters.clone();
    choices.iter().try_for_each(|(name, text)| parameters.set(name, text))?;
    Ok(parameters)
}

/// Those of the `parameters` that their method reads and that are not as `saved`.
pub fn changes(saved: &Settings, parameters: &Parameters) -> Vec<(&'static str, String)> {
    let (old, mut new) = (saved.parameters.entries(), parameters.entries());
    new.retain(|entry| !old.contains(entry) && parameters.method.parameters().contains(&entry.0));
    new
}

/// Whether `parameters` have another history than the saved index's percentile thresholds.
pub fn outdates_thresholds(saved: &Settings, parameters: &Parameters) -> bool {
    parameters.history != saved.parameters.history && saved.definition.has_percentile()
}

/// The start of the command that analyses a saved index with `parameters`.
pub fn again(saved: &Settings, parameters: &Parameters) -> CommandLine {
    let flags =
        changes(saved, parameters).into_iter().flat_map(|(name, text)| [format!("--{name}"), text]);
    let keeps_thresholds = outdates_thresholds(saved, parameters).then_some("--as-stored");
    CommandLine::new("toe", None).with(flags).with(keeps_thresholds)
}
