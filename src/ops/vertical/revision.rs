//! The input's header and fields while they are changed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use crate::cf::Source;
use crate::dataset::{
    Attributes, DataType, DimId, Dimension, FieldRef, Header, InMemory, Values, VarId, Variable,
};
use crate::ops::selection::Selection;

/// Ids stay those of the input, so what is replaced is renamed and no longer selected.
pub struct LevelRevision {
    /// The input, with nothing but what its hyperslabs select.
    input: Selection,
    pub header: Header,
    pub selected: BTreeSet<VarId>,
    fields: BTreeMap<VarId, Result<FieldRef>>,
}

impl LevelRevision {
    pub fn new(input: &Selection) -> Self {
        let (mut input, dimensions) = (input.clone(), &input.header().dimensions);
        let cut =
            (0..dimensions.len()).filter(|&dim| !input.indices(dim).is_all(dimensions[dim].len));
        input.flatten(&Vec::from_iter(cut));
        let (header, selected) =
            (input.header().clone(), input.variables.iter().copied().collect());
        Self { input, header, selected, fields: BTreeMap::new() }
    }

    pub fn add_dimension(&mut self, name: &str, len: usize) -> DimId {
        let dimension =
            Dimension { group: Header::ROOT, name: name.to_owned(), len, unlimited: false };
        self.header.dimensions.push(dimension);
        self.header.dimensions.len() - 1
    }

    /// The input's dimension of this name if it is as long, or else a new one.
    pub fn dimension_like(&mut self, name: &str, len: usize) -> DimId {
        let is_like = |it: &Dimension| (it.group, &*it.name, it.len) == (Header::ROOT, name, len);
        self.header
            .dimensions
            .iter()
            .rposition(is_like)
            .unwrap_or_else(|| self.add_dimension(name, len))
    }

    pub fn add(&mut self, variable: Variable, field: FieldRef) -> VarId {
        self.header.variables.push(variable.clone());
        let var = self.header.variables.len() - 1;
        self.replace(var, variable, field);
        var
    }

    pub fn add_doubles(
        &mut self,
        name: &str,
        dims: Vec<DimId>,
        attributes: Attributes,
        values: &[f64],
    ) {
        let shape = Vec::from_iter(dims.iter().map(|&dim| self.header.dimensions[dim].len));
        self.add(
            Variable::new(name, DataType::Double, dims, attributes),
            InMemory::field(&shape, Values::from_slice(values)),
        );
    }

    pub fn replace(&mut self, var: VarId, variable: Variable, field: FieldRef) {
        self.header.variables[var] = variable;
        self.fields.insert(var, Ok(field));
        self.selected.insert(var);
    }

    /// Fails if something that stays has the name of something new.
    pub fn finish(mut self) -> Result<Selection> {
        const REMEDY: &str = "leave that out with -x -v, or rename it with ncrename";
        let (old, Header { dimensions, variables, .. }) = (self.input.view(), &mut self.header);
        let (kept, new) = dimensions.split_at_mut(old.dimensions.len());
        for (dim, dimension) in kept.iter_mut().enumerate() {
            if new.iter().any(|it| (it.group, &it.name) == (dimension.group, &dimension.name)) {
                let user = self.selected.iter().find(|&&var| variables[var].dims.contains(&dim));
                let (name, user) = (&dimension.name, user.map(|&var| &variables[var].name));
                ensure!(
                    user.is_none(),
                    "the new levels need the dimension {name}, which {} has; {REMEDY}",
                    user.map_or("", |it| it)
                );
                dimension.name = format!("{name} (old)");
            }
        }
        let (kept, new) = variables.split_at_mut(old.variables.len());
        for (var, variable) in kept.iter_mut().enumerate() {
            if new.iter().any(|it| (it.group, &it.name) == (variable.group, &variable.name)) {
                let name = &variable.name;
                ensure!(
                    !self.selected.contains(&var),
                    "the new levels need the name of the variable {name}; {REMEDY}"
                );
                variable.name = format!("{name} (old)");
            }
        }
        self.input.revise(self.header, self.fields);
        self.input.variables = self.selected.into_iter().collect();
        Ok(self.input)
    }
}
