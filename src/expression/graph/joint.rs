//! The job that computes several variables in one pass, so that what they share is done once.

use std::collections::HashMap;

use anyhow::Result;

use super::node::NodeKind;
use super::program::Program;
use super::{Graph, Node, NodeRef};
use crate::dataset::{Field, Header, Storage, Values, VarId, Work};
use crate::plan::{Destination, Job, Sink, Transfer};

/// A task holds a block of each input and each result.
const MAX_BLOCKS: usize = 32;

/// The places, among `results`, of groups of two or more that are worth computing together.
pub fn sharing_inputs(results: &[(&NodeRef, &Storage)]) -> Vec<Vec<usize>> {
    // With the blocks that a task of each would hold.
    let mut groups: Vec<(Vec<usize>, usize)> = Vec::new();
    // The last group to read each input.
    let mut readers: HashMap<usize, usize> = HashMap::new();
    for (place, (node, storage)) in results.iter().enumerate() {
        if !matches!(node.kind, NodeKind::Apply(..)) || node.elements() <= Graph::SMALL {
            continue;
        }
        let inputs = || node.sources.iter().map(|&(address, _)| address);
        let blocks =
            |group: usize| 1 + inputs().filter(|at| readers.get(at) != Some(&group)).count();
        let suits = |&group: &usize| {
            let (members, held) = &groups[group];
            let (first, first_storage) = results[members[0]];
            first.shape() == node.shape()
                && first_storage == *storage
                && held + blocks(group) <= MAX_BLOCKS
        };
        // Addresses differ between ranks, so the choice must not depend on their order.
        let found = inputs().filter_map(|at| readers.get(&at).copied()).filter(suits).max();
        let group = found.unwrap_or(groups.len());
        if found.is_none() {
            groups.push((Vec::new(), 0));
        }
        groups[group].1 += blocks(group);
        groups[group].0.push(place);
        readers.extend(inputs().map(|at| (at, group)));
    }
    groups.into_iter().map(|(members, _)| members).filter(|members| members.len() > 1).collect()
}

pub struct Joint {
    label: String,
    variables: Vec<VarId>,
    program: Program,
    /// Never run: it cuts the tiles, as it would for the member with the coarsest inputs.
    tiling: Transfer,
}

impl Joint {
    /// `members` is one of the groups of [`sharing_inputs`].
    pub fn new(header: &Header, members: &[(VarId, NodeRef)]) -> Self {
        let nodes: Vec<&Node> = members.iter().map(|(_, node)| &**node).collect();
        let grain = |node: &Node| node.grain().iter().map(|cut| cut.size).product::<usize>();
        let coarsest = members.iter().max_by_key(|(_, node)| (grain(node), node.ty().size()));
        let (var, node) = coarsest.unwrap_or(&members[0]);
        let names: Vec<String> = members.iter().map(|&(var, _)| header.label(var)).collect();
        Self {
            label: names.join(", "),
            variables: members.iter().map(|&(var, _)| var).collect(),
            program: Program::new(&nodes),
            tiling: Transfer::to_variable(header, *var, node.clone()),
        }
    }
}

impl Job for Joint {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        self.variables.iter().copied().map(Destination::Variable).collect()
    }

    fn tiles(&self) -> usize {
        self.tiling.tiles()
    }

    fn run(&self, tile: usize, _part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        let region = self.tiling.tile(tile);
        for (&var, values) in self.variables.iter().zip(self.program.run(&region)?) {
            sink.write(&Destination::Variable(var), &region, values)?;
        }
        Ok(None)
    }

    fn cost(&self, tile: usize, _part: usize, work: &mut Work) {
        let region = self.tiling.tile(tile);
        self.program.cost(&region, work);
        self.variables.iter().for_each(|_| self.tiling.write_cost(&region, work));
    }

    fn shrink(&mut self) -> bool {
        self.tiling.shrink()
    }
}
