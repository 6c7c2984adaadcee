//! Files whose times are offsets from a base that each states for itself, as ARM's are.

use anyhow::Result;

use super::inputs::Inputs;
use crate::cf::Source;
use crate::cf::models::arm::Offsets;
use crate::dataset::{DataType, Header, Indices};
use crate::ops::common::{Draft, Provenance, Request, Selection};
use crate::ops::series::Series;
use crate::plan::{Store, take};

/// The offsets, if the input has them and they are selected.
pub(super) fn offsets(input: &Selection) -> Option<Offsets> {
    Offsets::of(input.view()).filter(|arm| input.variables.contains(&arm.offsets))
}

/// Makes all offsets count from the first input's base time.
pub(super) fn rebase(series: &mut Series, arm: Offsets) -> Result<()> {
    let bases = series.numbers(arm.base)?;
    series.shift(arm.offsets, &bases.iter().map(|base| base - bases[0]).collect::<Vec<_>>());
    Ok(())
}

/// Adds the coordinate `time`, unless the inputs have one.
pub(super) fn add_time(
    draft: &mut Draft,
    request: &Request,
    inputs: &Inputs,
    sequences: &[Indices],
) -> Result<()> {
    let Some(arm) = offsets(&inputs.first) else { return Ok(()) };
    let Some((variable, (which, _))) =
        arm.coordinate(inputs.first.view()).zip(inputs.axis_of(arm.offsets))
    else {
        return Ok(());
    };
    let base = inputs.first.numbers(arm.base)?[0];
    let times = inputs.series.decoded(arm.offsets).map(move |offset| base + offset);
    draft.transfer(
        variable,
        take(Store::floats(DataType::Double).encode(times), 0, &sequences[which]),
    );
    let command = request
        .provenance
        .command
        .as_ref()
        .map(|_| "ncrcat added variable time=base_time+time_offset".to_owned());
    Provenance { command, ..Provenance::default() }
        .record(&mut draft.groups[Header::ROOT].attributes);
    Ok(())
}
