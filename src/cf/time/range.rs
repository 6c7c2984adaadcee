//! A range of dates as it was typed, and the records that it means.

use anyhow::{Result, ensure};

use super::{Interval, TimeUnits, Timeline};
use crate::cf::calendar::{Calendar, DateTime, Instant, NANOS_PER_DAY, TypedDate};

/// Stands for an open end.
const FOREVER: i128 = i128::MAX / 4;

#[derive(Clone, Copy)]
pub enum RangeEnd<'a> {
    Open,
    /// In the first file's units.
    Value(f64),
    /// A date, or a time such as `3 days since 2000-01-01`.
    Text(&'a str),
}

pub struct DateRange {
    /// Both ends are included. A start after the end wraps round.
    ends: Interval,
    /// Whether records are taken by their places, rather than by their stamps.
    is_whole_months: bool,
    /// Whether the end was typed as a day, and so is that day's start.
    ends_on_a_day: bool,
}

/// The start of the month after a date that ends its month. Day 31 does so in any calendar.
fn after_month(end: TypedDate, calendar: Calendar) -> Option<Instant> {
    let (TypedDate::Month(date) | TypedDate::Day(date)) = end;
    let after = calendar.month_start(calendar.month_number(date) + 1).ok()?;
    let last_day = calendar.date_time(Instant(after.0 - 1)).ok()?.day;
    let ends_month = matches!(end, TypedDate::Month(_)) || (last_day..=31).contains(&date.day);
    ((1..=12).contains(&date.month) && ends_month).then_some(after)
}

impl DateRange {
    /// Ranges taken `as_stored` are always instants, as in NCO.
    pub fn new(ends: [RangeEnd; 2], units: &TimeUnits, as_stored: bool) -> Result<Self> {
        let calendar = units.calendar;
        let [first, last] = ends.map(|end| match end {
            RangeEnd::Text(text) if !as_stored => TypedDate::parse(text),
            _ => None,
        });
        let instant = |end: RangeEnd, open: i128| match end {
            RangeEnd::Open => Ok(Instant(open)),
            RangeEnd::Value(value) => units.instant(value),
            RangeEnd::Text(text) => units.parse_instant(text),
        };
        let start = instant(ends[0], -FOREVER)?;
        let after = last.and_then(|last| after_month(last, calendar));
        let starts_month = matches!(ends[0], RangeEnd::Open)
            || matches!(first, Some(TypedDate::Month(_) | TypedDate::Day(DateTime { day: 1, .. })));
        let is_whole_months = starts_month
            && after.map_or(first.is_some() && matches!(ends[1], RangeEnd::Open), |it| it > start);
        let typed = instant(ends[1], FOREVER);
        let (end, ends_on_a_day) = match after {
            // A month without a day means all of it, and so does a last day that the calendar lacks.
            Some(after)
                if is_whole_months
                    || typed.is_err()
                    || matches!(last, Some(TypedDate::Month(_))) =>
            {
                (Instant(after.0 - 1), false)
            }
            _ => (typed?, last.is_some()),
        };
        Ok(Self { ends: Interval { start, end }, is_whole_months, ends_on_a_day })
    }

    /// Whole years that each begin `lead` months before January, by the place of each record.
    pub fn of_years([first, last]: [i32; 2], lead: u8, calendar: Calendar) -> Result<Self> {
        let january = |year| calendar.month_number(DateTime::midnight(year, 1, 1));
        let Interval { start, end } = Interval::of_months(
            calendar,
            january(first) - i64::from(lead),
            january(last) + 12 - january(first),
        )?;
        let ends = Interval { start, end: Instant(end.0 - 1) };
        Ok(Self { ends, is_whole_months: true, ends_on_a_day: false })
    }

    /// Both ends, which are included.
    pub fn ends(&self) -> Interval {
        self.ends
    }

    /// What a record's time is to this range.
    pub fn time_of(&self, timeline: &Timeline, record: usize) -> Option<Instant> {
        if self.is_whole_months { timeline.places()[record] } else { timeline.stamp(record) }
    }

    /// A line for the user, where the range takes other records of `pool` than it may seem to.
    pub fn remark(
        &self,
        timeline: &Timeline,
        mut pool: impl Iterator<Item = usize>,
    ) -> Option<String> {
        let Interval { start, end } = self.ends;
        if self.is_whole_months {
            let holds =
                |time: Option<Instant>| time.is_some_and(|time| (start..=end).contains(&time));
            let moves = |record| {
                timeline.bounds(record).is_some()
                    && holds(timeline.stamp(record)) != holds(timeline.places()[record])
            };
            let text =
                "records are taken by the middle of their bounds, not by their stamps as in NCO";
            return timeline.remark().or(pool.any(moves).then_some(text)).map(str::to_owned);
        }
        let is_later_that_day = |&record: &usize| {
            timeline
                .stamp(record)
                .is_some_and(|time| (1..NANOS_PER_DAY).contains(&(time.0 - end.0)))
        };
        let left_out =
            (self.ends_on_a_day && start < end).then(|| pool.filter(is_later_that_day).count())?;
        (left_out > 0).then(|| {
            let day = timeline.date(end);
            format!("the range ends as {day} begins, and leaves out {left_out} of that day's records; end it at {day}T23:59:59 to take them")
        })
    }

    /// Refuses years whose first or last has no record in `pool`.
    pub fn check_years(
        &self,
        timeline: &Timeline,
        pool: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let calendar = timeline.calendar();
        let lead = (-calendar.month_of(self.ends.start)?).rem_euclid(12);
        let year = |time: Instant| {
            anyhow::Ok(
                calendar.date_time(calendar.month_start(calendar.month_of(time)? + lead)?)?.year,
            )
        };
        let places = pool.filter_map(|record| timeline.places()[record]);
        let inside = places.filter(|place| (self.ends.start..=self.ends.end).contains(place));
        let found =
            inside.map(|place| Interval { start: place, end: place }).reduce(Interval::hull);
        let span = timeline.span().unwrap_or(self.ends);
        for end in [|it: Interval| it.start, |it: Interval| it.end] {
            let wanted = year(end(self.ends))?;
            ensure!(
                found.is_some_and(|found| year(end(found)).ok() == Some(wanted)),
                "the series has no record in {wanted}; it runs from {} to {}",
                timeline.date(span.start),
                timeline.date(span.end)
            );
        }
        Ok(())
    }

    /// In words, the dates that these records cover, if that is only a part of the range.
    pub fn shortfall(&self, timeline: &Timeline, records: &[usize]) -> Result<Option<String>> {
        const MAX_NAMED: usize = 3;
        let (spacing, Interval { start, end }) = (timeline.spacing(), self.ends);
        let mut covered = timeline.covered(records)?;
        let Some(hull) = covered.iter().copied().reduce(Interval::hull) else { return Ok(None) };
        // Gaps are usual in a series of summers or of observations.
        if !spacing.is_even {
            covered = vec![hull];
        }
        // Stamps may lie anywhere in their records, so a range of instants is allowed a whole step.
        let slack = if self.is_whole_months && spacing.is_regular {
            spacing.step / 2
        } else {
            spacing.step
        };
        let is_short = (start.0 > -FOREVER && hull.start.0 - start.0 > slack)
            || (end.0 < FOREVER && end.0 - hull.end.0 > slack)
            || covered.len() > 1;
        if start >= end || hull.nanos() == 0 || timeline.is_climatological() || !is_short {
            return Ok(None);
        }
        let day = |nanos: i128| timeline.date(Instant(nanos - nanos.rem_euclid(NANOS_PER_DAY)));
        let name = |it: &Interval| format!("{} to {}", day(it.start.0), day(it.end.0 - 1));
        let mut names: Vec<String> = covered.iter().take(MAX_NAMED).map(name).collect();
        if covered.len() > MAX_NAMED {
            names.push(format!(
                "{} more stretches up to {}",
                covered.len() - MAX_NAMED,
                day(hull.end.0 - 1)
            ));
        }
        Ok(Some(names.join(", ")))
    }
}
