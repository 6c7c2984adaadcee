//! The graph that a dry run finds: each command's price, and what it has to wait for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

use super::StepId;
use super::price::Price;
use super::step::{ScriptStep, StepAction};
use crate::io::without_secrets;

#[derive(Default)]
pub struct Forecast {
    pub nodes: Vec<ForecastNode>,
    /// What could not be counted, by line.
    pub gaps: BTreeSet<(usize, String)>,
    /// The commands that `--resume` would skip.
    pub skipped: usize,
    /// For each step, the nodes that a reader of its files waits for.
    sources: HashMap<StepId, Vec<usize>>,
    stage: usize,
}

#[derive(Serialize)]
pub struct ForecastNode {
    pub line: usize,
    pub command: String,
    pub writes: Vec<String>,
    /// The indices of the commands whose files it reads.
    pub after: Vec<usize>,
    /// Every command of a stage finishes before the next stage begins.
    pub stage: usize,
    /// Whether the script deletes or replaces all that it writes.
    pub intermediate: bool,
    /// The fates of its files, which later lines may yet change.
    #[serde(skip)]
    doomed: Vec<Arc<AtomicBool>>,
    #[serde(flatten)]
    pub price: Price,
}

impl ForecastNode {
    pub fn operator(&self) -> &str {
        self.command.split(' ').next().unwrap_or_default()
    }
}

impl Forecast {
    pub(super) fn add(&mut self, step: &ScriptStep) {
        let after: BTreeSet<usize> = step
            .makers
            .iter()
            .filter_map(|maker| self.sources.get(maker))
            .flatten()
            .copied()
            .collect();
        let Some(price) = step.price.clone() else {
            self.skipped += usize::from(step.precedent.is_some() && step.status == Some(0));
            if matches!(step.action, StepAction::Move) {
                self.sources.insert(step.id, after.into_iter().collect());
            }
            return;
        };
        self.gaps.extend(price.uncounted.iter().map(|what| (step.line, what.clone())));
        self.sources.insert(step.id, vec![self.nodes.len()]);
        self.nodes.push(ForecastNode {
            line: step.line,
            command: match &step.action {
                StepAction::Operator(call) => without_secrets(&call.words.join(" ")).into_owned(),
                _ => step.name().to_owned(),
            },
            writes: step.outputs.iter().map(|output| output.name.display().to_string()).collect(),
            after: after.into_iter().collect(),
            stage: self.stage,
            intermediate: false,
            doomed: step.outputs.iter().map(|output| output.version.doomed.clone()).collect(),
            price,
        });
    }

    /// Called when the whole script has been read.
    pub(super) fn concluded(mut self) -> Self {
        for node in &mut self.nodes {
            node.intermediate =
                !node.doomed.is_empty() && node.doomed.iter().all(|doomed| doomed.load(Relaxed));
        }
        self
    }

    /// The script waits at each gap, so one also ends a stage.
    pub(super) fn note_gap(&mut self, line: usize, what: &str) {
        self.gaps.insert((line, what.to_owned()));
        self.stage += usize::from(self.nodes.last().is_some_and(|last| last.stage == self.stage));
    }

    /// The indices of the commands on the longest path through each stage, in order.
    pub fn critical_path(&self) -> Vec<usize> {
        let mut ends: Vec<(f64, Option<usize>)> = Vec::with_capacity(self.nodes.len());
        let mut last_of_stage: BTreeMap<Reverse<usize>, usize> = BTreeMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let within = node
                .after
                .iter()
                .copied()
                .filter(|&earlier| self.nodes[earlier].stage == node.stage);
            let before = within.max_by(|&a, &b| ends[a].0.total_cmp(&ends[b].0));
            ends.push((before.map_or(0.0, |before| ends[before].0) + node.price.seconds, before));
            let last = last_of_stage.entry(Reverse(node.stage)).or_insert(index);
            if ends[index].0 > ends[*last].0 {
                *last = index;
            }
        }
        let backwards = last_of_stage
            .into_values()
            .flat_map(|last| std::iter::successors(Some(last), |&index| ends[index].1));
        let mut path: Vec<_> = backwards.collect();
        path.reverse();
        path
    }

    /// Each stage takes as long as its longest path, or as its work shared among `threads`.
    pub fn seconds(&self, threads: usize) -> f64 {
        let mut stages = vec![(0.0, 0.0_f64); self.stage + 1];
        for node in &self.nodes {
            stages[node.stage].0 += node.price.serial_seconds / threads as f64;
        }
        for index in self.critical_path() {
            stages[self.nodes[index].stage].1 += self.nodes[index].price.seconds;
        }
        stages.into_iter().map(|(shared, path)| path.max(shared)).sum()
    }
}
