//! Files whose times are offsets from a base that each states for itself, as ARM's are.

use anyhow::Result;

use super::inputs::{RecordInputs, offsets};
use crate::cf::Source;
use crate::dataset::{DataType, Header, Indices};
use crate::ops::draft::Draft;
use crate::ops::request::{Provenance, Request};
use crate::plan::{Store, take};

/// Adds the coordinate `time`, unless the inputs have one.
pub(super) fn add_time(
    draft: &mut Draft,
    request: &Request,
    inputs: &RecordInputs,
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
