//! Limits by date, and the records that a statistic over time takes of those that limits select.

use anyhow::{Context, Result, bail, ensure};

use super::Hyperslabs;
use super::axis::SlicedAxis;
use super::limit::{Bound, Limit, in_range};
use crate::cf::calendar::{Instant, looks_like_date};
use crate::cf::time::{DateRange, Interval, RangeEnd, Repeats, Timeline, is_time_units};
use crate::dataset::{Indices, Span};

impl Limit {
    /// Whether the axis's dates are needed to resolve the limit.
    pub fn is_by_date(&self) -> bool {
        self.min.iter().chain(&self.max).any(|bound| match bound {
            Bound::Text(text) => looks_like_date(text) || is_time_units(text),
            bound => matches!(bound, Bound::Year(_)),
        })
    }

    pub fn needs_dates(&self) -> bool {
        self.is_by_date() || self.months.is_some()
    }

    /// Those of the `positions` whose records lie in the months that are asked for.
    pub fn in_months(&self, positions: Indices, axis: &SlicedAxis) -> Result<Indices> {
        let Some(months) = self.months else { return Ok(positions) };
        let timeline =
            axis.timeline.with_context(|| format!("--months: {} has no dates", axis.name))?;
        let (calendar, mut kept) = (timeline.units()?.calendar, Indices::default());
        ensure!(
            timeline.is_empty()
                || timeline.is_climatological()
                || timeline
                    .bounds(0)
                    .is_none_or(|bounds| bounds.end.days_since(bounds.start) < 350.0),
            "--months: the records of {} are whole years",
            axis.name
        );
        for (position, record) in positions.iter().zip(axis.elements(&positions).iter()) {
            if months.has(calendar.date_time(timeline.place(record)?)?.month) {
                kept.push(Span::new(position, 1));
            }
        }
        ensure!(
            !kept.is_empty(),
            "--months {months}: no record of {} is in those months",
            axis.name
        );
        timeline.remark().inspect(|remark| axis.notices.warn(*remark));
        Ok(kept)
    }

    pub fn dates<'a>(&self, axis: &SlicedAxis<'a>) -> Result<(DateRange, &'a Timeline)> {
        let timeline = axis.timeline.with_context(|| format!("{} has no dates", axis.name))?;
        let units = timeline.units()?;
        if let (Some(Bound::Year(first)), Some(Bound::Year(last))) = (&self.min, &self.max) {
            let lead = self.months.map_or(0, |months| months.lead());
            return Ok((DateRange::of_years([*first, *last], lead, units.calendar)?, timeline));
        }
        let ends = [&self.min, &self.max].map(|bound| match bound {
            Some(Bound::Text(text)) => RangeEnd::Text(text),
            Some(Bound::Value(value)) => RangeEnd::Value(*value),
            _ => RangeEnd::Open,
        });
        Ok((DateRange::new(ends, &units, axis.as_stored)?, timeline))
    }

    /// The positions of the records from the first date to the last.
    pub fn by_date(&self, axis: &SlicedAxis) -> Result<Indices> {
        let (range, timeline) = self.dates(axis)?;
        let is_years = matches!(self.min, Some(Bound::Year(_)));
        if is_years {
            let in_months = self.in_months(Indices::all(axis.len()), axis)?;
            range.check_years(timeline, axis.elements(&in_months).iter())?;
        }
        let times: Vec<_> =
            axis.pool.iter().map(|record| range.time_of(timeline, record)).collect();
        let present = || times.iter().enumerate().filter_map(|(at, time)| Some((at, (*time)?)));
        let [earliest, latest] = [present().map(|it| it.1).min(), present().map(|it| it.1).max()];
        let extent = || match earliest.zip(latest) {
            Some((from, to)) => {
                format!("it runs from {} to {}", timeline.date(from), timeline.date(to))
            }
            None => "it has no values".to_owned(),
        };
        let Interval { start, end } = range.ends();
        let positions: Indices = if start == end {
            let distance = |time: Instant| (time.0 - start.0).abs();
            let nearest = present().min_by_key(|it| distance(it.1));
            let step = earliest
                .zip(latest)
                .and_then(|(from, to)| (to.0 - from.0).checked_div(axis.len() as i128 - 1));
            let is_outside = Some(start) < earliest || Some(start) > latest;
            let is_far =
                is_outside && nearest.zip(step).is_some_and(|(it, step)| distance(it.1) > step);
            ensure!(!is_far || axis.as_stored, "{}", super::limit::far_outside(axis, &extent()));
            nearest.map(|it| it.0).into_iter().collect()
        } else {
            in_range(&times, Some(start), Some(end), Option::is_some)
        };
        ensure!(!positions.is_empty(), "no value of {} is in that range; {}", axis.name, extent());
        // NCO has no --years, so --as-stored has no behaviour to restore for it.
        let remark = match is_years {
            true => timeline.remark().map(str::to_owned),
            false => range.remark(timeline, axis.pool.iter()),
        };
        if let Some(remark) = remark {
            axis.notices.warn(format!("{}: {remark}", self.typed()));
        }
        Ok(positions)
    }
}

impl Hyperslabs {
    /// Readies `axis`, which all the limits are on, for a statistic along it: times that repeat are
    /// left out or refused, and a range of dates that is covered only in part gets a warning.
    pub fn count_once(&self, axis: &mut SlicedAxis) -> Result<()> {
        let Some(timeline) = axis.timeline else { return Ok(()) };
        let dated = match &self.limits[..] {
            [limit] if limit.is_by_date() => Some(limit),
            _ => None,
        };
        let repeats =
            if axis.as_stored { Repeats::None } else { timeline.repeats(axis.pool.iter()) };
        if dated.is_none() && matches!(repeats, Repeats::None | Repeats::Members(_)) {
            return Ok(());
        }
        let records: Vec<usize> = axis.elements(&self.ranges(axis)?).iter().collect();
        if let Some(limit) = dated
            && let in_range = Vec::from_iter(axis.elements(&limit.range(axis)?).iter())
            && let Some(covered) = limit.dates(axis)?.0.shortfall(timeline, &in_range)?
        {
            axis.notices.warn(format!("{}: the inputs cover only {covered}", limit.typed()));
        }
        let within = || timeline.repeats(records.iter().copied());
        let (pairs, words) = match repeats {
            Repeats::None | Repeats::Members(_) => return Ok(()),
            Repeats::Restarts(pairs, words) => (pairs, within().words().unwrap_or(words)),
            // What is in doubt may lie outside the range.
            Repeats::Ambiguous(_) => match within() {
                Repeats::None | Repeats::Members(_) => return Ok(()),
                Repeats::Restarts(pairs, words) => (pairs, words),
                Repeats::Ambiguous(words) => bail!(
                    "{words}, and the inputs are neither one series nor members of one length; give --drop-overlap to keep the first record of each time, or --as-stored to count them all"
                ),
            },
        };
        let (mut is_taken, mut is_repeat) =
            (vec![false; timeline.len()], vec![false; timeline.len()]);
        records.iter().for_each(|&record| is_taken[record] = true);
        for (repeat, supplier) in pairs {
            is_repeat[repeat] = is_taken[repeat] && is_taken[supplier];
        }
        if is_repeat.contains(&true) {
            axis.notices.warn(format!("{words}; each time counts once"));
            axis.left_out = axis.pool.iter().map(|record| is_repeat[record]).collect();
        }
        Ok(())
    }
}
