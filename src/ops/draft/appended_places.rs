//! `-A`: the appended variables must lie where the file's own do.

use anyhow::{Result, bail};

use super::Draft;
use super::layout::OutputLayout;
use crate::cf::{DimensionPairs, Places, Source};
use crate::dataset::{DimId, Header, VarId, Variable};
use crate::io::Dataset;
use crate::ops::selection::Selection;

/// Refuses other points along a shared dimension, and the same points in another order. A coordinate
/// that `-v` names, or that a script assigns, is a repair and is not compared.
pub(super) fn check(draft: &Draft, layout: &OutputLayout, existing: &Selection) -> Result<()> {
    if draft.request.as_stored() {
        return Ok(());
    }
    let (view, appended) = (existing.view(), locators(draft)?);
    let shared = layout.dims.iter().filter(|(_, placed)| **placed < view.dimensions.len());
    let pairs: DimensionPairs = shared.map(|(&dim, &placed)| (placed, dim)).collect();
    let places = Places::new(existing, &existing.variables, &[]);
    let pairs = places.unsettled(&appended, &pairs)?;
    let (alignment, path) = (places.align(&appended, &pairs)?, appended.path().display());
    if let Some(&var) = alignment.differing.first() {
        let label = view.label(var);
        bail!("{}; to replace {label}, name it in -v", places.refusal(var, &appended));
    }
    if let Some(&dim) = pairs.keys().find(|&&dim| alignment.order(dim).is_some()) {
        let name = &view.dimensions[dim].name;
        bail!(
            "{name} has its points in another order in {path}, so the two files' fields would not match; reverse one first with ncpdq -a -{name}, or reorder it with ncks -d; name {name} in -v to replace it; or give --as-stored"
        );
    }
    Ok(())
}

/// The draft's variables whose values are at hand, with the coordinates of its input that it leaves out.
fn locators(draft: &Draft) -> Result<Selection> {
    let (input, extraction) = (draft.input, &draft.request.extraction);
    let named = extraction.named_variables(input.header(), &draft.context.notices).ok().flatten();
    let named = named.filter(|_| !extraction.exclude);
    let (groups, dimensions) = (draft.groups.clone(), draft.dimensions.clone());
    let (mut header, mut fields) =
        (Header { groups, dimensions, ..Header::new(input.header().format) }, Vec::new());
    let mut is_drafted = vec![false; input.header().variables.len()];
    for entry in &draft.entries {
        let Variable { group, name, .. } = &entry.variable;
        let source = (*group < input.header().groups.len())
            .then(|| input.view().find(*group, name))
            .flatten();
        source.inspect(|&var| is_drafted[var] = true);
        let is_named = source.zip(named.as_ref()).is_some_and(|(var, named)| named[var]);
        if let Some(field) =
            entry.field.as_ref().filter(|_| !is_named && !draft.repairs.contains(name))
        {
            header.variables.push(entry.variable.clone());
            fields.push(field.clone());
        }
    }
    let is_whole = |dim: &DimId| draft.dimensions[*dim].len == input.length(*dim);
    let is_left_out = |&var: &VarId| {
        let variable = &input.header().variables[var];
        !is_drafted[var] && variable.dims.iter().all(is_whole) && variable.dims.len() <= 2
    };
    for var in (0..is_drafted.len()).filter(is_left_out) {
        if let Ok(field) = input.field(var) {
            header.variables.push(input.variable(var));
            fields.push(field);
        }
    }
    Ok(Selection::whole(Dataset::in_memory(input.path(), header, fields), Vec::new()))
}
