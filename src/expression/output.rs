//! Turns what a script has made into the output.

use std::collections::HashMap;

use anyhow::Result;

use super::graph::{Joint, NodeRef, sharing_inputs};
use super::symbols::{Symbols, VariableChange};
use super::syntax::NameReference;
use crate::dataset::{Field, Header, VarId, Variable};
use crate::ops::Context;
use crate::ops::draft::{Draft, Slot};
use crate::ops::extraction::Extraction;
use crate::ops::request::{Existing, Request};
use crate::ops::selection::Selection;
use crate::plan::Output;

const APPENDED_HISTORY: &str = "history_of_appended_files";

/// `only_defined` leaves out the input's variables, but for the coordinates in use.
pub fn output(
    symbols: &Symbols,
    request: &Request,
    only_defined: bool,
    context: &Context,
) -> Result<Output> {
    let computed: Vec<&str> = symbols.changed(VariableChange::Values).collect();
    let in_place = symbols.is_in_place();
    // Written anew, a variable may have any type and shape.
    let rewrites = in_place && computed.iter().any(|name| symbols.is_existing(name));
    let existing = if rewrites { Existing::Overwrite } else { request.existing };
    let request = Request { existing, ..request.clone() };
    let keeps_all = if in_place { rewrites } else { !only_defined };

    let (input, everything) = (symbols.input.clone(), Extraction::default());
    let input = Selection::new(input, &everything, &request.hyperslabs, context)?;
    let mut draft = Draft::new(&request, context, &input);
    draft.dimensions.clone_from(&symbols.dimensions);
    draft.kept_dimensions.clone_from(&symbols.defined_dimensions);
    if symbols.existing.is_none() {
        // As in NCO, a later script can use the dimensions that this one read.
        let fixed =
            symbols.used_dimensions.iter().filter(|&&dim| !symbols.dimensions[dim].unlimited);
        draft.kept_dimensions.extend(fixed);
    }
    if rewrites {
        draft.kept_dimensions = (0..symbols.dimensions.len()).collect();
    }
    draft.kept_groups.retain(|_| keeps_all);
    draft.appends_global_attributes = true;
    draft.repairs = computed.iter().map(|&name| name.to_owned()).collect();
    draft.groups[Header::ROOT].attributes.clone_from(&symbols.loose[NameReference::GLOBAL]);

    let mut results = Results::new(symbols, &computed);
    // As in NCO, what the script made comes first, except in a file edited in place.
    if !in_place {
        computed.iter().for_each(|name| results.place(&mut draft, name));
    }
    for (var, variable) in input.header().variables.iter().enumerate() {
        let name = Some(variable.name.as_str()).filter(|_| variable.group == Header::ROOT);
        let is_there = !rewrites && name.is_some_and(|name| symbols.is_existing(name));
        match name.and_then(|name| symbols.change(name)) {
            Some(VariableChange::Values) => results.place(&mut draft, &variable.name),
            _ if is_there => {}
            Some(VariableChange::Attributes) => {
                let (slot, edited) = (draft.copy(var)?, &symbols.variables[&variable.name]);
                draft.variable_mut(slot).attributes.clone_from(&edited.description.attributes);
            }
            None if keeps_all || is_kept_coordinate(symbols, &request.extraction, var) => {
                draft.copy(var)?;
            }
            None => {}
        }
    }
    computed.iter().for_each(|name| results.place(&mut draft, name));
    results.add_joint_jobs(&mut draft);

    let mut output = draft.finish()?;
    if symbols.existing.is_some() && !rewrites {
        amend_attributes(symbols, &mut output.header);
    }
    Ok(output)
}

fn is_kept_coordinate(symbols: &Symbols, extraction: &Extraction, var: VarId) -> bool {
    let header = &symbols.input.header;
    let is_used =
        header.variables[var].dims.iter().all(|dim| symbols.used_dimensions.contains(dim));
    header.is_coordinate(var)
        && header.variables[var].group == Header::ROOT
        && (extraction.all_coordinates || (is_used && !extraction.no_associated))
}

/// Appending only adds attributes. This edits those of variables that stay, and removes any.
fn amend_attributes(symbols: &Symbols, header: &mut Header) {
    for variable in header.variables.iter_mut().filter(|variable| variable.group == Header::ROOT) {
        let Some(change) = symbols.change(&variable.name) else { continue };
        let wanted = &symbols.variables[&variable.name].description.attributes;
        if change == VariableChange::Attributes && symbols.is_existing(&variable.name) {
            variable.attributes.clone_from(wanted);
        }
        variable.attributes.0.retain(|attribute| wanted.get(&attribute.name).is_some());
    }
    let (global, wanted) =
        (&mut header.groups[Header::ROOT].attributes, &symbols.loose[NameReference::GLOBAL]);
    global.0.retain(|attribute| {
        !symbols.removed_globals.contains(&attribute.name) || wanted.get(&attribute.name).is_some()
    });
    // These variables are the script's results, not ones appended from another file.
    match wanted.get(APPENDED_HISTORY) {
        Some(history) => global.set(APPENDED_HISTORY, history.clone()),
        None => drop(global.remove(APPENDED_HISTORY)),
    }
}

/// The computed variables, on their way into a draft.
struct Results<'a> {
    symbols: &'a Symbols,
    /// Those not yet placed, each with its place among `groups`, if it has one.
    waiting: HashMap<&'a str, Option<usize>>,
    /// The variables that are computed together.
    groups: Vec<Vec<(Slot, NodeRef)>>,
}

impl<'a> Results<'a> {
    fn new(symbols: &'a Symbols, names: &[&'a str]) -> Self {
        let variables = || names.iter().map(|&name| &symbols.variables[name]);
        let results: Vec<_> = variables()
            .map(|variable| (variable.stored(), &variable.description.storage))
            .collect();
        let groups = sharing_inputs(&results);
        let mut waiting: HashMap<_, _> = names.iter().map(|&name| (name, None)).collect();
        for (group, members) in groups.iter().enumerate() {
            waiting.extend(members.iter().map(|&member| (names[member], Some(group))));
        }
        Self { symbols, waiting, groups: vec![Vec::new(); groups.len()] }
    }

    fn place(&mut self, draft: &mut Draft, name: &str) {
        let Some(group) = self.waiting.remove(name) else { return };
        let computed = &self.symbols.variables[name];
        let (description, values) = (&computed.description, computed.stored().clone());
        let mut variable = Variable {
            group: Header::ROOT,
            name: name.to_owned(),
            ty: values.ty(),
            dims: description.dims.clone(),
            attributes: description.attributes.clone(),
            storage: description.storage.clone(),
        };
        // NCO sorts the attributes of what it makes, but for those of a packing.
        if computed.encoded.is_none() && !self.symbols.is_existing(name) {
            variable.attributes.0.sort_by(|a, b| a.name.cmp(&b.name));
        }
        match group {
            Some(group) => self.groups[group].push((draft.define(variable), values)),
            None => drop(draft.transfer(variable, values)),
        }
    }

    fn add_joint_jobs(self, draft: &mut Draft) {
        for members in self.groups {
            draft.job(move |placement| {
                let placed = members.into_iter().map(|(slot, values)| (placement.id(slot), values));
                Ok(Joint::new(placement.header, &placed.collect::<Vec<_>>()))
            });
        }
    }
}
