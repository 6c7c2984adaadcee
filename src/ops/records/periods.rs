//! `--by`: the records of a series sorted into calendar periods.

use anyhow::{Context as _, Result, ensure};

use super::inputs::{RecordAxis, RecordInputs};
use super::running::Dates;
use crate::cf::Source;
use crate::cf::time::{Period, Periods, Timeline};
use crate::ops::series::NewTimes;
use crate::plan::Notices;

pub(super) struct Sorted {
    pub periods: Periods,
    /// For each period, whether its result is missing.
    pub is_partial: Vec<bool>,
}

/// The dates along an axis, for the `flag` that needs them.
pub(super) fn timeline<'a>(
    inputs: &'a RecordInputs,
    axis: &RecordAxis,
    flag: &str,
    notices: &Notices,
) -> Result<&'a Timeline> {
    let timeline = inputs.series.timeline(axis.dim).and_then(|it| it.units().map(|_| it));
    let timeline = timeline.with_context(|| format!("{flag} needs dates"))?;
    timeline.remark().inspect(|remark| notices.warn(*remark));
    Ok(timeline)
}

pub(super) fn sort(
    inputs: &RecordInputs,
    axis: &RecordAxis,
    period: Period,
    keeps_partial: bool,
    notices: &Notices,
) -> Result<Sorted> {
    let (choice, timeline) = (&axis.choice, timeline(inputs, axis, "--by", notices)?);
    ensure!(!choice.is_interleaved, "--by cannot be combined with an interleave in -d");
    let records: Vec<usize> = choice.indices.iter().collect();
    let (periods, units) = (timeline.periods(period, &records)?, timeline.units()?);

    let mut is_partial = vec![false; periods.times.len()];
    if !keeps_partial {
        is_partial = timeline.partial(&periods, &records)?;
    }
    // A stride takes fewer records of some periods, which the series covers all the same.
    if is_partial.contains(&true) && choice.range != choice.indices {
        let of_range = timeline.partial(&periods, &choice.range.iter().collect::<Vec<_>>())?;
        is_partial.iter_mut().zip(of_range).for_each(|(is_partial, too)| *is_partial &= too);
    }
    let partial = || (0..is_partial.len()).filter(|&at| is_partial[at]);
    let mut names =
        partial().take(4).map(|at| periods.name(at, units.calendar)).collect::<Result<Vec<_>>>()?;
    if let more @ 1.. = partial().count() - names.len() {
        names.push(format!("{more} more"));
    }
    if !names.is_empty() {
        notices.warn(format!(
            "--by: periods that the inputs cover only in part are written as missing ({}); --keep-partial computes them",
            names.join(", ")
        ));
    }

    Ok(Sorted { periods, is_partial })
}

/// The time axis of the output. `None` where dates are text, which has no place for new ones.
pub(super) fn new_times(
    inputs: &RecordInputs,
    axis: &RecordAxis,
    dates: &Dates,
) -> Result<Option<NewTimes>> {
    let (first, view) = (&inputs.first, inputs.first.view());
    let counted = view
        .time_axis(axis.dim)
        .map(|axis| axis.var)
        .filter(|&var| view.variables[var].ty.is_numeric());
    let Some(time) = counted else { return Ok(None) };
    let units = inputs.series.timeline(axis.dim)?.units()?;
    let cells =
        dates.cells.iter().map(|cell| Ok([units.value(cell.start)?, units.value(cell.end)?]));
    Ok(Some(NewTimes {
        time,
        bounds: view.interval_bounds(time).filter(|bounds| first.variables.contains(bounds)),
        values: dates.stamps.iter().map(|&stamp| units.value(stamp)).collect::<Result<_>>()?,
        cells: cells.collect::<Result<_>>()?,
        climatological: dates.are_climatological,
    }))
}
