//! The coordinates along which one operand is repeated, such as the times of anomalies. Only the
//! other file has them, so they belong to no pair.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::import::Import;
use super::operands::OperandPair;
use super::pairs::Pair;
use crate::cf::{Reference, Source};
use crate::dataset::{DimId, VarId};
use crate::ops::draft::Draft;
use crate::ops::selection::Selection;

pub struct Lone {
    /// The pair whose result it locates.
    pub pair: Pair,
    var: VarId,
    is_of_second: bool,
}

pub fn lone(first: &Selection, second: &Selection, pairs: &[Pair]) -> Vec<Lone> {
    let paired: HashSet<&str> =
        pairs.iter().map(|pair| first.header().variables[pair.var].name.as_str()).collect();
    let mut found = BTreeMap::new();
    for &pair in pairs {
        let names =
            [first.header().dimension_names(pair.var), second.header().dimension_names(pair.twin)];
        let is_of_second = names[1].len() > names[0].len();
        let (input, leader) = if is_of_second { (second, pair.twin) } else { (first, pair.var) };
        let (view, shared) = (input.view(), &names[usize::from(!is_of_second)]);
        let is_own = |&dim: &DimId| !shared.contains(&view.dimensions[dim].name.as_str());
        let leading = &view.variables[leader];
        if !leading.dims.iter().any(is_own) {
            continue;
        }
        let axes = leading.dims.iter().filter_map(|&dim| view.coordinate(leading.group, dim));
        let centres = axes.chain(view.referenced(leader, Reference::Coordinates));
        for centre in centres.filter(|&var| view.variables[var].dims.iter().any(is_own)) {
            let ends =
                [Reference::Bounds, Reference::Climatology].map(|it| view.referenced(centre, it));
            for var in ends.into_iter().flatten().chain([centre]) {
                let is_selected = input.variables.binary_search(&var).is_ok();
                if is_selected && !paired.contains(view.variables[var].name.as_str()) {
                    found.entry((is_of_second, var)).or_insert(Lone { pair, var, is_of_second });
                }
            }
        }
    }
    found.into_values().collect()
}

impl Lone {
    pub fn add(
        &self,
        draft: &mut Draft,
        operands: &OperandPair,
        import: &mut Import,
    ) -> Result<()> {
        if !self.is_of_second {
            return draft.copy(self.var).map(drop);
        }
        let second = &*operands.second.selection;
        let mut variable = second.variable(self.var);
        variable.group = import.group(draft, second, variable.group);
        import.dimensions(draft, second, &mut variable);
        draft.transfer(variable, operands.second.ordered(self.pair.var, self.var)?);
        Ok(())
    }
}
