//! Where a result came from: in the output's attributes, and with its timings in a JSON file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Value, json};

use super::settings::attribute;
use crate::dataset::{Attributes, FieldRef, Work};
use crate::io::{Files, without_secrets};
use crate::ops::Context;
use crate::plan::{Plan, Report, Step};
use crate::resources::locked;

const VERSION: &str = concat!("ncops ", env!("CARGO_PKG_VERSION"));

/// A plan whose steps have names, with what went into it.
pub struct RecordedPlan {
    began: (SystemTime, Instant),
    inputs: Vec<PathBuf>,
    parameters: Vec<(&'static str, String)>,
    steps: Vec<(&'static str, Vec<Step>)>,
}

impl RecordedPlan {
    pub(super) fn begin(inputs: Vec<PathBuf>) -> Self {
        Self {
            began: (SystemTime::now(), Instant::now()),
            inputs,
            parameters: Vec::new(),
            steps: Vec::new(),
        }
    }

    pub fn push(&mut self, name: &'static str, steps: impl IntoIterator<Item = Step>) {
        self.steps.push((name, steps.into_iter().collect()));
    }

    /// Adds the steps that compute `fields`, and then `check`.
    pub(super) fn compute<'a>(
        &mut self,
        name: &'static str,
        fields: impl IntoIterator<Item = &'a FieldRef>,
        check: Option<Report>,
    ) {
        let mut plan = Plan::default();
        plan.compute(fields);
        self.push(name, plan.steps.into_iter().chain(check.map(Step::Report)));
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(|(_, steps)| steps)
    }

    /// Without a `command`, as under `-h`, nothing is recorded that differs from run to run.
    pub(super) fn attach(
        &mut self,
        parameters: Vec<(&'static str, String)>,
        command: Option<&str>,
        global: &mut Attributes,
        files: &Files,
    ) {
        global.set_text(&attribute("version"), VERSION);
        parameters.iter().for_each(|(name, text)| global.set_text(&attribute(name), text));
        self.parameters = parameters;
        if let Some(command) = command {
            global.set_text(&attribute("command"), command);
            global.set_text(&attribute("inputs"), &describe(&self.inputs, files).to_string());
        }
    }

    pub fn into_plan(self) -> Plan {
        Plan { steps: self.steps.into_iter().flat_map(|(_, steps)| steps).collect() }
    }

    /// The plan with a clock between its steps, and a last step that writes the JSON to `path`.
    pub fn into_timed_plan(
        self,
        path: &Path,
        command: &str,
        outputs: Vec<PathBuf>,
        context: &Context,
    ) -> Plan {
        let Self { began: (start, began), inputs, parameters, steps: named } = self;
        // Described now, since the output may replace an input.
        let inputs = describe(&inputs, &context.files);
        let marks = Arc::new(Mutex::new(vec![("plan", began)]));
        let mut steps = Vec::new();
        for (name, group) in named {
            let marks = marks.clone();
            steps.push(Step::Report(Report::new(Work::default(), move |_| {
                locked(&marks).push((name, Instant::now()));
                Ok(())
            })));
            steps.extend(group);
        }
        let (path, command, files) = (path.to_owned(), command.to_owned(), context.files.clone());
        steps.push(Step::Report(Report::new(Work::default(), move |_| {
            let (marks, ended) = (locked(&marks), Instant::now());
            let ends = marks.iter().skip(1).map(|mark| mark.1).chain([ended]);
            let step = |(&(name, from), to): (&(&str, Instant), Instant)| {
                json!({"name": name, "start": iso(start + (from - began)), "seconds": (to - from).as_secs_f64()})
            };
            let parameters: serde_json::Map<_, _> = parameters.into_iter().map(|(name, text)| (name.into(), typed(&text))).collect();
            let document = json!({
                "version": VERSION,
                "command": command,
                "start": iso(start),
                "inputs": inputs,
                "parameters": parameters,
                "steps": marks.iter().zip(ends).map(step).collect::<Vec<_>>(),
                "outputs": describe(&outputs, &files),
                "total_seconds": (ended - began).as_secs_f64(),
            });
            files.write_whole(&path, format!("{document:#}\n").as_bytes())
        })));
        Plan { steps }
    }
}

/// A parameter's text as a number or a list of them where it is one.
fn typed(text: &str) -> Value {
    match text.split(',').map(str::parse).collect::<Result<Vec<serde_json::Number>, _>>().as_deref()
    {
        Ok([number]) => json!(number),
        Ok(numbers) => json!(numbers),
        Err(_) => json!(text),
    }
}

fn describe(paths: &[PathBuf], files: &Files) -> Value {
    let file = |path: &PathBuf| {
        let metadata = files.metadata(path);
        let modified = metadata.as_ref().and_then(|metadata| metadata.modified().ok().map(iso));
        json!({
            "path": without_secrets(&path.to_string_lossy()),
            "bytes": metadata.map(|metadata| metadata.len()),
            "modified": modified,
        })
    };
    paths.iter().map(file).collect()
}

fn iso(time: SystemTime) -> String {
    DateTime::<Utc>::from(time).to_rfc3339_opts(SecondsFormat::AutoSi, true)
}
