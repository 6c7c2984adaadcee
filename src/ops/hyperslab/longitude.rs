//! Longitude ranges in another convention than the file's, such as -25 to 25 on a 0 to 360 grid.

use anyhow::{Context, Result, ensure};

use super::axis::SlicedAxis;
use super::limit::Limit;
use crate::cf::angle::TURN;
use crate::cf::{Encoding, MissingRule};
use crate::dataset::{FieldRef, InMemory, Number, Values, Variable};

/// An index, and the degrees to add to its longitude to bring that into the range asked for.
pub type Meridian = (usize, f64);

/// The meridians of a limit in another convention, in rising order. `None` for any other limit,
/// and for one that selects the same without being read that way.
pub fn meridians(limit: &Limit, axis: &SlicedAxis) -> Result<Option<Vec<Meridian>>> {
    let Some(coordinate) =
        axis.coordinate.as_ref().filter(|found| limit.is_by_value() && found.is_longitude)
    else {
        return Ok(None);
    };
    let (min, max) = limit.values(axis).with_context(|| format!("-d {}", limit.text))?;
    let (low, high) = coordinate.extent();
    let west =
        [0.0, -180.0].into_iter().find(|&west| west <= low && high <= west + TURN).unwrap_or(low);
    let is_native = |value: f64| (west..=west + TURN).contains(&value);
    if !(min + max).is_finite() || (is_native(min) && is_native(max)) || (min <= low && high <= max)
    {
        return Ok(None);
    }

    let mut chosen: Vec<Meridian> = if min == max {
        let shift = |value: f64| ((min - value) / TURN).round() * TURN;
        let nearest = coordinate.nearest(|value| value + shift(value) - min);
        let spacing = (high - low) / (axis.len() as f64 - 1.0).max(1.0);
        let meridian = nearest.map(|index| (index, shift(coordinate.values[index])));
        meridian
            .filter(|&(index, shift)| (coordinate.values[index] + shift - min).abs() <= spacing)
            .into_iter()
            .collect()
    } else {
        let max = if min > max { max + ((min - max) / TURN).ceil() * TURN } else { max };
        let shifts = coordinate.values.iter().map(|value| ((min - value) / TURN).ceil() * TURN);
        shifts
            .enumerate()
            .filter(|&(index, shift)| coordinate.values[index] + shift <= max)
            .collect()
    };
    sort_distinct(&mut chosen, &coordinate.values);
    ensure!(
        min <= max || !chosen.is_empty(),
        "-d {}: no value of {} is in that range",
        limit.text,
        axis.name
    );
    let differs = min > max || chosen.iter().any(|&(_, shift)| shift != 0.0);
    Ok(differs.then(|| chosen.into_iter().step_by(limit.stride).collect()))
}

/// Puts meridians in rising order. A grid may hold one twice, as 0 and 360; that which needs no shift stays.
pub fn sort_distinct(meridians: &mut Vec<Meridian>, longitudes: &[f64]) {
    let place = |&(index, shift): &Meridian| longitudes[index] + shift;
    meridians.sort_by(|a, b| place(a).total_cmp(&place(b)).then(a.1.abs().total_cmp(&b.1.abs())));
    meridians.dedup_by_key(|meridian| place(meridian));
}

/// A longitude or its bounds, with `shifts` added along the first axis.
pub fn shifted(variable: &Variable, field: &FieldRef, shifts: &[f64]) -> Result<FieldRef> {
    let remedy = || {
        format!(
            "{} cannot hold longitudes in that convention; give the range in the file's own",
            variable.name
        )
    };
    let encoding = Encoding::of(variable, MissingRule::Fill);
    ensure!(encoding.raw == variable.ty && encoding.packing.is_none(), remedy());
    let stored = field.read_all()?.to_f64();
    let rows = stored.chunks((stored.len() / shifts.len()).max(1)).zip(shifts);
    let moved: Vec<Number> = rows
        .flat_map(|(row, shift)| row.iter().map(move |value| Number::Float(value + shift)))
        .collect();
    Ok(InMemory::field(
        field.shape(),
        Values::from_numbers(variable.ty, &moved).with_context(remedy)?,
    ))
}
