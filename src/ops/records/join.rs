//! ncrcat: the records as they are stored.

use anyhow::Result;

use super::choice::RecordChoice;
use super::inputs::{RecordAxis, RecordInputs};
use super::{Records, append, arm};
use crate::cf::Source;
use crate::dataset::{Indices, Span};
use crate::ops::Context;
use crate::ops::draft::Draft;
use crate::plan::{Plan, take};

pub(super) fn plan(records: &Records, inputs: RecordInputs, context: &Context) -> Result<Plan> {
    let RecordInputs { first, series, axes, appends, .. } = &inputs;
    let sequence = |choice: &RecordChoice| -> Indices {
        let kept = Span::new(0, if *appends { choice.lengths[0] } else { 0 });
        std::iter::once(kept).chain(choice.indices.runs().iter().copied()).collect()
    };
    let sequences: Vec<Indices> = axes.iter().map(|axis| sequence(&axis.choice)).collect();
    let joined = |var| {
        let (which, at) = inputs.axis_of(var)?;
        let (variable, field) = series.stored(var);
        Some((variable, take(field, at, &sequences[which])))
    };
    if *appends {
        let lengthened = first.variables.iter().filter_map(|&var| Some((var, joined(var)?)));
        return Ok(append::output(records, &inputs, lengthened.collect(), context)?.into());
    }

    let mut draft = Draft::new(&records.request, context, first);
    for (axis, sequence) in axes.iter().zip(&sequences) {
        draft.dimensions[axis.dim].len = sequence.len();
    }
    let time = |axis: &RecordAxis| first.view().time_axis(axis.dim).map(|axis| axis.var);
    let (timed, files) = (
        axes.iter().position(|axis| time(axis).is_some()).unwrap_or(0),
        records.request.inputs.len(),
    );
    let rewritten = records
        .climatology
        .map(|it| it.axis(first, time(&axes[timed]), sequences[timed].len(), files));
    let rewritten = rewritten.transpose()?;
    for &var in &first.variables {
        if let Some(axis) = rewritten.as_ref().filter(|axis| axis.replaces(var)) {
            axis.add(&mut draft, first, var, &context.notices, |_| ());
        } else if let Some((variable, field)) = joined(var) {
            draft.transfer(variable, field);
        } else {
            draft.copy(var)?;
        }
    }
    arm::add_time(&mut draft, &records.request, &inputs, &sequences)?;
    Ok(draft.finish()?.into())
}
