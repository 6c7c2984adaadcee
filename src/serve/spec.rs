//! What a job asks for, and the script that does it. Forms become scripts too, so that all jobs
//! take one path and every one has a command line to show.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::catalog::first_and_last;
use super::limits::TITLE;
use crate::cf::View;
use crate::dataset::Header;
use crate::ops::emergence::Settings;

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Spec {
    Toe(ToeSpec),
    Average(AverageSpec),
    Script(ScriptSpec),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToeSpec {
    title: Option<String>,
    inputs: Vec<String>,
    variable: Option<String>,
    /// Flags of `toe` without their hyphens.
    #[serde(default)]
    settings: BTreeMap<String, String>,
    /// The file for `--global`.
    global: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AverageSpec {
    title: Option<String>,
    inputs: Vec<String>,
    variable: String,
    over: Over,
    years: Option<(i32, i32)>,
    #[serde(default)]
    time_weights: bool,
    minus: Option<Baseline>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Over {
    /// Leaves a map.
    Time,
    /// Leaves one number a year.
    Area,
}

/// A mean over time to subtract.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Baseline {
    /// By default the job's own.
    inputs: Option<Vec<String>>,
    years: Option<(i32, i32)>,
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
}

#[derive(Serialize, Deserialize)]
struct InputFile {
    name: String,
    bytes: u64,
    modified: String,
}

impl Spec {
    pub fn order(self, data: &Path) -> Result<CheckedJob> {
        let files = super::reader(data)?;
        let describe = |name: &String| {
            files.permit(name.as_ref(), false)?;
            let file = files.metadata(name.as_ref()).filter(|file| file.is_file());
            let file = file.with_context(|| format!("the data directory has no file {name}"))?;
            let modified = chrono::DateTime::<chrono::Utc>::from(file.modified()?)
                .to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
            Ok(InputFile { name: name.clone(), bytes: file.len(), modified })
        };
        let inputs = self.inputs().into_iter().map(describe).collect::<Result<_>>()?;
        let (title, default, script) = match &self {
            Self::Toe(toe) => (&toe.title, toe.name(), toe.script(data)?),
            Self::Average(average) => (&average.title, average.name(), average.script(data)?),
            Self::Script(script) => (&script.title, "Script".into(), script.script.clone()),
        };
        ensure!(!script.trim().is_empty(), "the script is empty");
        let title = title.as_deref().map(str::trim).filter(|title| !title.is_empty());
        ensure!(
            title.is_none_or(|title| title.chars().count() <= TITLE),
            "the title is over the limit of {TITLE} characters"
        );
        let title = title.unwrap_or(&default).chars().take(TITLE).collect();
        Ok(CheckedJob { title, spec: self, script, inputs })
    }

    fn inputs(&self) -> Vec<&String> {
        match self {
            Self::Toe(toe) => toe.inputs.iter().chain(&toe.global).collect(),
            Self::Average(AverageSpec { inputs, minus, .. }) => inputs
                .iter()
                .chain(minus.iter().flat_map(|minus| &minus.inputs).flatten())
                .collect(),
            Self::Script(_) => Vec::new(),
        }
    }
}

impl ToeSpec {
    fn name(&self) -> String {
        let settings = ["index", "threshold"].iter().filter_map(|&name| self.settings.get(name));
        let words: Vec<&str> = self.variable.iter().chain(settings).map(String::as_str).collect();
        format!("Emergence: {}", words.join(" ")).trim_end_matches([':', ' ']).to_owned()
    }

    fn script(&self, data: &Path) -> Result<String> {
        let mut line = CommandLine::new("toe", self.variable.as_deref());
        for (name, text) in &self.settings {
            // This also keeps out every flag that is not a setting.
            Settings::default().set(name, text)?;
            line.add([&format!("--{name}"), text]);
        }
        if let Some(global) = &self.global {
            line.add(["--global", &data.join(global).to_string_lossy()]);
        }
        line.add(["--plot", "toe.png", "--provenance", "provenance.json"]);
        line.inputs(data, &self.inputs)?.end(["toe.nc"])
    }
}

/// The dimensions of the variable to average.
struct AveragedDimensions {
    time: String,
    /// Any before the last two, such as levels.
    layers: Vec<String>,
    horizontal: Vec<String>,
}

impl AverageSpec {
    fn name(&self) -> String {
        let what = if self.over == Over::Time { "Mean" } else { "Yearly area mean" };
        let span = |years: Option<(i32, i32)>| years.map(|(first, last)| format!("{first}–{last}"));
        let years = span(self.years).map_or(String::new(), |years| format!(", {years}"));
        let minus = self.minus.as_ref().map_or(String::new(), |minus| {
            format!(", minus {}", span(minus.years).unwrap_or("a baseline".into()))
        });
        format!("{what} of {}{years}{minus}", self.variable)
    }

    fn script(&self, data: &Path) -> Result<String> {
        let axes = self.axes(data, &self.inputs)?;
        self.check_covered(data, &self.inputs, self.years)?;
        let by_area = self.over == Over::Area;
        ensure!(!by_area || !axes.horizontal.is_empty(), "{} has no area", self.variable);
        let mut line = self.over_time(&axes, self.years);
        line.add(by_area.then_some(["--by", "year"]).into_iter().flatten());
        let first = if by_area { "yearly.nc" } else { "mean.nc" };
        let mut script = line.inputs(data, &self.inputs)?.end([first])?;
        if by_area {
            script += &self.collapse(&axes.horizontal, "yearly.nc", "mean.nc")?;
        }
        let mut result = "mean.nc";
        if let Some(minus) = &self.minus {
            let inputs = minus.inputs.as_ref().unwrap_or(&self.inputs);
            let axes = self.axes(data, inputs)?;
            self.check_covered(data, inputs, minus.years)?;
            script +=
                &self.over_time(&axes, minus.years).inputs(data, inputs)?.end(["period.nc"])?;
            let horizontal = if by_area { &axes.horizontal[..] } else { &[] };
            let dimensions = [std::slice::from_ref(&axes.time), horizontal].concat();
            script += &self.collapse(&dimensions, "period.nc", "baseline.nc")?;
            result = "difference.nc";
            script += &format!("ncdiff mean.nc baseline.nc {result}\n");
        }
        if !axes.horizontal.is_empty() {
            let mut plot = CommandLine::new("ncplot", Some(&self.variable));
            for layer in &axes.layers {
                plot.add(["-d", &format!("{layer},0")]);
            }
            script +=
                &plot.end(["--title", &self.name(), result, &result.replace(".nc", ".png")])?;
        }
        Ok(script)
    }

    fn axes(&self, data: &Path, inputs: &[String]) -> Result<AveragedDimensions> {
        let first = inputs.first().context("choose at least one input file")?;
        let (header, name) = (super::reader(data)?.open(first.as_ref())?.header, &self.variable);
        let var = header.find_variable(Header::ROOT, name);
        let var = var.with_context(|| format!("{first} has no variable {name}"))?;
        let view = View::new(header.clone());
        let (axis, time) = view.time_of(var).with_context(|| format!("{name} has no time axis"))?;
        time.units()?;
        let mut layers: Vec<_> =
            header.dimension_names(var).into_iter().map(String::from).collect();
        Ok(AveragedDimensions {
            time: layers.remove(axis),
            horizontal: layers.split_off(layers.len().saturating_sub(2)),
            layers,
        })
    }

    /// `ncra` would average the years that there are, under a title that names others.
    fn check_covered(
        &self,
        data: &Path,
        inputs: &[String],
        years: Option<(i32, i32)>,
    ) -> Result<()> {
        let Some((first, last)) = years else { return Ok(()) };
        ensure!(first <= last, "the first year, {first}, is after the last");
        let mut spans = Vec::new();
        for name in inputs {
            let dataset = super::reader(data)?.open(name.as_ref())?;
            let var = dataset.header.find_variable(Header::ROOT, &self.variable);
            let dates = var.and_then(|var| first_and_last(&dataset, var));
            spans.extend(dates.map(|(begins, ends)| (begins.0, ends.0)));
        }
        spans.sort_unstable();
        let reach = |year: i32, &(begins, ends): &(i32, i32)| match begins <= year {
            true => year.max(ends.saturating_add(1)),
            false => year,
        };
        let lacking = spans.iter().fold(first, reach);
        ensure!(lacking > last, "the files have no data for {lacking}, within {first} to {last}");
        Ok(())
    }

    fn over_time(&self, axes: &AveragedDimensions, years: Option<(i32, i32)>) -> CommandLine {
        let mut line = CommandLine::new("ncra", Some(&self.variable));
        line.add(self.time_weights.then_some("--time-weights"));
        if let Some((first, last)) = years {
            line.add(["-d", &format!("{},{first:04}-01-01,{last:04}-12-31", axes.time)]);
        }
        line
    }

    /// Averages an intermediate over `dimensions`, and removes it.
    fn collapse(&self, dimensions: &[String], from: &str, to: &str) -> Result<String> {
        let mut line = CommandLine::new("ncwa", Some(&self.variable));
        line.add((self.over == Over::Area).then_some("--area-weights"));
        Ok(line.end(["-a", &dimensions.join(","), from, to])? + &format!("rm {from}\n"))
    }
}

/// A command, whose words stay words whatever they hold.
struct CommandLine(Vec<String>);

impl CommandLine {
    fn new(operator: &str, variable: Option<&str>) -> Self {
        let mut line = Self(vec![operator.to_owned()]);
        if let Some(variable) = variable {
            line.add(["-v", &variable.replace(',', "\\,")]);
        }
        line
    }

    fn add(&mut self, words: impl IntoIterator<Item: AsRef<str>>) {
        self.0.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
    }

    fn inputs(mut self, data: &Path, names: &[String]) -> Result<Self> {
        ensure!(!names.is_empty(), "choose at least one input file");
        self.add(["-p", &data.to_string_lossy()]);
        let not_a_flag = |name: &String| match name.starts_with('-') {
            true => format!("./{name}"),
            false => name.clone(),
        };
        self.add(names.iter().map(not_a_flag));
        Ok(self)
    }

    fn end<const N: usize>(mut self, words: [&str; N]) -> Result<String> {
        self.add(words);
        Ok(shlex::try_join(self.0.iter().map(String::as_str))? + "\n")
    }
}
