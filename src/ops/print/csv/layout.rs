//! Which columns a table has, in which order, and which dimensions its rows run over.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::{Context as _, Result, bail};

use super::CsvExport;
use super::column::CsvColumn;
use crate::cf::{Purpose, Source};
use crate::dataset::{DataType, DimId, VarId};
use crate::ops::Context;
use crate::ops::pieces::InputPiece;
use crate::ops::selection::Selection;

pub struct CsvTable {
    /// Rows run over this in row-major order.
    pub shape: Vec<usize>,
    pub columns: Vec<CsvColumn>,
}

/// The rows are the elements of the largest of the `subjects`, to which all else is broadcast.
pub fn table(
    export: &CsvExport,
    piece: &InputPiece,
    subjects: &[VarId],
    purposes: &[Purpose],
    context: &Context,
) -> Result<CsvTable> {
    let (input, view, extraction) = (&piece.input, piece.input.view(), &export.request.extraction);
    let is_valued = |&var: &VarId| purposes[var] != Purpose::Frame || subjects.contains(&var);
    let mut chosen: Vec<VarId> = input.variables.iter().copied().filter(is_valued).collect();
    let required = if subjects.is_empty() { &chosen.clone() } else { subjects };
    let rank = |&var: &VarId| Reverse(view.element_dims(var).len());
    let largest = required.iter().copied().min_by_key(rank).context("no variable is selected")?;
    let dims = view.element_dims(largest);
    let axes_of = |var| input.match_dimensions(view.element_dims(var), dims);
    if let Some(&misfit) = required.iter().find(|&&var| axes_of(var).is_none()) {
        let [misfit, largest] = [misfit, largest].map(|var| describe(input, var));
        bail!(
            "{misfit} and {largest} do not fit one table, as one must have all the dimensions of the other; choose with -v, or give --split variable"
        );
    }

    let excluded = extraction.named_variables(view, &context.notices)?;
    let is_unlisted = |&var: &VarId| {
        purposes[var] == Purpose::Locator
            && view.locates_along(var, dims)
            && view
                .ancestors(view.variables[largest].group)
                .any(|it| it == view.variables[var].group)
            && !input.variables.contains(&var)
            && !excluded.as_ref().is_some_and(|excluded| excluded[var])
    };
    chosen.extend((0..purposes.len()).filter(|_| !extraction.no_associated).filter(is_unlisted));
    match export.file_order {
        true => chosen.sort(),
        false => chosen.sort_by_cached_key(|&var| view.variable_path(var)),
    }

    // Each axis's coordinates come first, then other coordinates, then the rest.
    let mut placed: Vec<((usize, u8), CsvColumn)> = Vec::new();
    for var in chosen {
        let Some(axes) = axes_of(var) else { continue };
        if matches!(view.variables[var].ty, DataType::User(_)) {
            bail!("{} has a user-defined type; leave it out with -x -v", view.label(var));
        }
        let place = match (purposes[var], &axes[..]) {
            (Purpose::Locator, &[axis]) if view.names_dimension(var) => (axis, 0),
            (Purpose::Locator, &[axis]) => {
                (axis, 1 + u8::from(view.variables[var].ty.is_numeric()))
            }
            (Purpose::Locator, _) => (dims.len(), 0),
            _ => (dims.len(), 1),
        };
        placed.push((
            place,
            CsvColumn::of_variable(piece, var, axes, export.request.missing, context)?,
        ));
    }
    for (axis, &dim) in dims.iter().enumerate().filter(|_| !extraction.no_associated) {
        if placed.iter().all(|(place, _)| place.0 != axis) {
            placed.push(((axis, 0), CsvColumn::of_indices(input, dim, axis, export.fortran)));
        }
    }
    placed.sort_by_key(|(place, _)| *place);

    let mut columns: Vec<CsvColumn> = placed.into_iter().map(|(_, column)| column).collect();
    // An index gives way to a variable or an earlier axis of its name.
    let variables = columns.iter().filter(|column| !column.is_index());
    let mut taken: HashSet<String> = variables.map(|column| column.name.clone()).collect();
    for column in columns.iter_mut().filter(|column| column.is_index()) {
        while !taken.insert(column.name.clone()) {
            column.name += "_index";
        }
    }
    Ok(CsvTable { shape: dims.iter().map(|&dim| input.length(dim)).collect(), columns })
}

/// `tas(time=12, lat=90)`
fn describe(input: &Selection, var: VarId) -> String {
    let view = input.view();
    let dimension = |&dim: &DimId| format!("{}={}", view.dimensions[dim].name, input.length(dim));
    let dims: Vec<String> = view.element_dims(var).iter().map(dimension).collect();
    format!("{}({})", view.label(var), dims.join(", "))
}
