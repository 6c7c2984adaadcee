//! What is decided about the steps read so far, before any of them starts: which of them
//! `--resume` may skip, and how long a path leads on from each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::execute::{CommandRunner, Routes};
use super::price::Price;
use super::step::{NamedVersion, ScriptStep, StepAction};
use super::version::{Version, VersionContent};
use crate::io::{FileContent, Route};

/// A command that reads less than this is not worth planning twice, and is priced by size alone.
const PRICED_BYTES: u64 = 32 << 20;

type VersionAddress = *const Version;

fn identity(named: &NamedVersion) -> VersionAddress {
    Arc::as_ptr(&named.version)
}

/// Finishes, without running them, the steps that an earlier run did, provided that each of their
/// results is still on disk or is needed by nothing.
pub fn skip_precedents(steps: &mut [ScriptStep]) {
    let mut needed: HashSet<VersionAddress> = HashSet::new();
    for step in steps.iter_mut().rev() {
        let wanted = |output: &NamedVersion| {
            !output.version.is_doomed() || needed.contains(&identity(output))
        };
        match (&step.action, &step.precedent) {
            (StepAction::Remove, _) => {}
            (StepAction::Move, _) => {
                let moved =
                    step.inputs.iter().zip(&step.outputs).filter(|(_, output)| wanted(output));
                needed.extend(moved.map(|(input, _)| identity(input)).collect::<Vec<_>>());
            }
            (_, Some(files))
                if step
                    .outputs
                    .iter()
                    .zip(files)
                    .all(|(output, file)| file.is_some() || !wanted(output)) =>
            {
                for (output, file) in step.outputs.iter().zip(files) {
                    output.version.fill(file.clone().unwrap_or(VersionContent::Elsewhere));
                }
                step.inputs.clear();
                step.status = Some(0);
            }
            _ => needed.extend(step.inputs.iter().map(identity)),
        }
    }
}

/// Sets each step's `path_seconds`.
pub fn measure_paths(steps: &mut [ScriptStep], runner: &CommandRunner) {
    let Some(first) = steps.first().map(|step| step.id) else { return };
    let mut expected = HashMap::new();
    let seconds: Vec<f64> =
        steps.iter().map(|step| estimate(step, runner, &mut expected)).collect();
    let mut following = vec![0.0_f64; steps.len()];
    for (index, step) in steps.iter_mut().enumerate().rev() {
        step.path_seconds = seconds[index] + following[index];
        for maker in step.inputs.iter().filter_map(|input| input.version.maker?.checked_sub(first))
        {
            following[maker] = following[maker].max(step.path_seconds);
        }
    }
}

/// The size of a version that has not been made, and a preview of it if its maker was planned.
type Expected = HashMap<VersionAddress, (u64, Option<FileContent>)>;

fn estimate(step: &ScriptStep, runner: &CommandRunner, expected: &mut Expected) -> f64 {
    if step.status.is_some() || matches!(step.action, StepAction::Remove) {
        return 0.0;
    }
    let input =
        |input: &NamedVersion| match (expected.get(&identity(input)), input.version.content()) {
            (Some(known), _) => known.clone(),
            (None, content) => (
                content.as_ref().map_or(0, VersionContent::bytes),
                content.as_ref().map(VersionContent::source),
            ),
        };
    let inputs: Vec<_> = step.inputs.iter().map(input).collect();
    let bytes: u64 = inputs.iter().map(|input| input.0).sum();
    let StepAction::Operator(call) = &step.action else {
        expected.extend(step.outputs.iter().map(identity).zip(inputs));
        return if matches!(step.action, StepAction::Copy) {
            Price::by_size(bytes).seconds
        } else {
            0.0
        };
    };
    let prediction = (bytes >= PRICED_BYTES)
        .then(|| routes(step, &inputs))
        .flatten()
        .map(|routes| runner.predict(call, routes));
    let price = prediction.as_ref().and_then(|prediction| prediction.price.as_ref());
    for output in &step.outputs {
        let preview = prediction
            .as_ref()
            .and_then(|prediction| prediction.written.get(&output.name).cloned());
        let largest = inputs.iter().map(|input| input.0).max().unwrap_or(0);
        expected
            .insert(identity(output), (price.map_or(largest, |price| price.write_bytes), preview));
    }
    price.map_or(Price::by_size(bytes).seconds, |price| price.seconds)
}

/// Routes for planning a step, if all its inputs are there or have previews.
fn routes(step: &ScriptStep, inputs: &[(u64, Option<FileContent>)]) -> Option<Routes> {
    let mut routes = Routes::new();
    for (named, (_, source)) in step.inputs.iter().zip(inputs) {
        routes.insert(
            named.name.clone(),
            Route { source: source.clone()?, staging: None, memory: 0 },
        );
    }
    for output in &step.outputs {
        let source = step
            .edited(output)
            .and_then(|index| inputs[index].1.clone())
            .unwrap_or(FileContent::Absent);
        routes.insert(
            output.name.clone(),
            Route { source, staging: Some(output.version.path.clone()), memory: 0 },
        );
    }
    Some(routes)
}
