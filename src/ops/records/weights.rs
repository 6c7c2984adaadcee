//! The weight of each record under `-w`.

use anyhow::{Context as _, Result, ensure};

use super::inputs::{RecordAxis, RecordInputs};
use crate::cf::Source;
use crate::dataset::DimId;
use crate::ops::Context;
use crate::ops::arithmetic::NamedVariable;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::series::InputWeights;

/// One weight for each record taken. Listed weights go to the files or, if `cyclic`, to one record
/// after another, round and round.
pub(super) fn of_records(
    weights: &InputWeights,
    cyclic: bool,
    inputs: &RecordInputs,
    axis: &RecordAxis,
) -> Result<Vec<f64>> {
    let choice = &axis.choice;
    let by_file = |weights: &[f64]| -> Vec<f64> {
        let files = weights.iter().zip(&choice.lengths);
        choice.of(&files
            .flat_map(|(&weight, &len)| std::iter::repeat_n(weight, len))
            .collect::<Vec<_>>())
    };
    // An output that is appended to stands first in the series, and takes no weight.
    let before = usize::from(inputs.appends);
    match (weights, inputs.weight) {
        (InputWeights::Listed(list), _) if cyclic => {
            let skipped = before * choice.lengths[0];
            Ok(choice.indices.iter().map(|record| list[(record - skipped) % list.len()]).collect())
        }
        (InputWeights::Listed(list), _) => Ok(by_file(&[&vec![0.0; before], &list[..]].concat())),
        (InputWeights::Variable(name) | InputWeights::Elsewhere(name), var) => {
            let header = inputs.first.header();
            let dims = var.map_or(&[][..], |var| &header.variables[var].dims);
            let per_file = var.is_some_and(|var| {
                inputs.axis_of(var).is_none() && inputs.first.shape(var).iter().all(|&len| len == 1)
            });
            let records = &header.dimensions[axis.dim].name;
            ensure!(
                per_file || dims == [axis.dim],
                "-w: {name} must be a scalar or have the one dimension {records}"
            );
            let values = var.map(|var| inputs.series.numbers(var)).transpose()?.unwrap_or_default();
            Ok(if per_file { by_file(&values) } else { choice.of(&values) })
        }
    }
}

/// The weights in `FILE:VAR`, which lies along `dim` of the `joined` inputs.
pub(super) fn elsewhere(
    text: &str,
    joined: &Selection,
    dim: DimId,
    request: &Request,
    context: &Context,
) -> Result<Vec<f64>> {
    let mut named = NamedVariable::open("-w", text, joined, request, context)?;
    let user =
        joined.variables.iter().find(|&&var| joined.header().variables[var].dims.contains(&dim));
    let placed =
        user.map_or(Ok(None), |&var| named.beside(var))?.filter(|placed| placed.dims == [dim]);
    let records = &joined.header().dimensions[dim].name;
    placed
        .with_context(|| {
            format!("-w: {}, but must have the one dimension {records}", named.describe())
        })?
        .values
        .read_f64()
}
