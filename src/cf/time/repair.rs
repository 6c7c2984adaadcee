//! A time axis that is made anew, moved, centred or counted in other units.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

use super::{Interval, TimeUnits, Timeline};
use crate::cf::Source;
use crate::cf::calendar::{Calendar, Instant, NANOS_PER_DAY, NANOS_PER_SECOND};
use crate::cf::units::Amount;
use crate::dataset::{Attributes, DimId};

/// They apply in this order.
#[derive(Clone, Debug, Default)]
pub struct TimeRepairs {
    pub series: Option<RegularTimes>,
    pub shift: Option<TimeSpan>,
    pub centers: bool,
    pub units: Option<String>,
}

/// `6h`, `-1day` or `1month`.
#[derive(Clone, Debug)]
pub struct TimeSpan {
    count: f64,
    unit: String,
}

/// `DATE,STEP[,CALENDAR]`.
#[derive(Clone, Debug)]
pub struct RegularTimes {
    start: String,
    step: TimeSpan,
    calendar: Option<Calendar>,
}

pub struct RepairedAxis {
    units: String,
    calendar: Calendar,
    /// NaN where a time is missing.
    pub values: Vec<f64>,
    pub ends: Option<Vec<[f64; 2]>>,
    /// A line for the user.
    pub remark: Option<String>,
}

struct RecordTimes {
    units: String,
    calendar: Calendar,
    stamps: Vec<Option<Instant>>,
    ends: Option<Vec<[Option<Instant>; 2]>>,
}

impl FromStr for TimeSpan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let form = "expected a number with a unit of time, such as 6h, 1day or 1month";
        let Ok(Amount { value: count, unit: Some(unit) }) = Amount::parse(text) else {
            bail!(form)
        };
        let span = Self { count, unit };
        span.counter(Calendar::default()).context(form)?;
        Ok(span)
    }
}

impl TimeSpan {
    /// Units that count it, from any origin.
    fn counter(&self, calendar: Calendar) -> Result<TimeUnits> {
        TimeUnits::in_calendar(&format!("{} since 2000-01-01", self.unit), calendar)
    }
}

impl FromStr for RegularTimes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (start, step, calendar) = match Vec::from_iter(text.split(',').map(str::trim))[..] {
            [start, step] => (start, step, None),
            [start, step, calendar] => (start, step, Some(Calendar::parse(calendar)?)),
            _ => bail!("expected the first date and the step, as in 1979-01-16,1month"),
        };
        let step: TimeSpan = step.parse()?;
        ensure!(step.count > 0.0, "the step must be above 0");
        Ok(Self { start: start.to_owned(), step, calendar })
    }
}

impl RegularTimes {
    fn times(&self, len: usize, calendar: Calendar) -> Result<RecordTimes> {
        let (start, count) = (calendar.parse_instant(&self.start)?, self.step.count);
        let counter = self.step.counter(calendar)?;
        let from = |origin: Instant, steps: usize| {
            counter.counted_from(origin).instant(steps as f64 * count)
        };
        let (first, step) = (self.first_bound(start, counter)?, from(start, 1)?.0 - start.0);
        let unit = match step {
            _ if step % NANOS_PER_DAY == 0 => "days",
            _ if step % (3600 * NANOS_PER_SECOND) == 0 => "hours",
            _ => "seconds",
        };
        let midnight = Instant(first.0 - first.0.rem_euclid(NANOS_PER_DAY));
        let cell = |record| Ok([Some(from(first, record)?), Some(from(first, record + 1)?)]);
        Ok(RecordTimes {
            units: format!("{unit} since {}", calendar.date_time(midnight)?),
            calendar,
            stamps: (0..len).map(|record| from(start, record).map(Some)).collect::<Result<_>>()?,
            ends: Some((0..len).map(cell).collect::<Result<_>>()?),
        })
    }

    /// The start of the first record: of the calendar year, month, day or part of a day that holds
    /// its stamp. Any other step begins at a stamp that begins its month or day, and else lies round it.
    fn first_bound(&self, start: Instant, counter: TimeUnits) -> Result<Instant> {
        let (calendar, month) = (counter.calendar, counter.calendar.month_of(start)?);
        // A calendar of equal months would count them as days.
        let months = self.step.counter(Calendar::NoLeap)?.months_a_step();
        if let Some(months) = months.map(|months| months as f64 * self.step.count) {
            ensure!(
                (months - months.round()).abs() < 1e-9,
                "the step is no whole number of months"
            );
            let before = match months.round() as i64 {
                months if months % 12 == 0 => month.rem_euclid(12),
                _ if calendar.month_start(month)? == start => 0,
                months => (months - 1) / 2,
            };
            return calendar.month_start(month - before);
        }
        Ok(Instant(
            start.0
                - match counter.counted_from(start).instant(self.step.count)?.0 - start.0 {
                    0 => bail!("the step is too short"),
                    step if NANOS_PER_DAY % step == 0 => start.0.rem_euclid(step),
                    _ if start.0 % NANOS_PER_DAY == 0 => 0,
                    step => step / 2,
                },
        ))
    }
}

impl TimeRepairs {
    pub fn is_asked(&self) -> bool {
        self.changes_dates() || self.centers || self.units.is_some()
    }

    /// Whether records come to stand for other times.
    pub fn changes_dates(&self) -> bool {
        self.series.is_some() || self.shift.is_some()
    }

    pub fn apply(&self, source: &dyn Source, dim: DimId) -> Result<RepairedAxis> {
        let view = source.view();
        let (mut times, remark) = match &self.series {
            Some(series) => {
                let own =
                    view.own_coordinate(dim).and_then(|var| Calendar::stated(view.attributes(var)));
                let own =
                    own.or_else(|| Some(view.time_axis(dim)?.units().map(|units| units.calendar)));
                let calendar = series
                    .calendar
                    .map(Ok)
                    .or(own)
                    .transpose()
                    .context("--set-time needs a calendar")?;
                (
                    series
                        .times(source.length(dim), calendar.unwrap_or_default())
                        .context("--set-time")?,
                    None,
                )
            }
            None => self.stated(source, dim)?,
        };
        if let Some(shift) = &self.shift {
            times.shift(shift).context("--shift-time")?;
        }
        if let Some(ends) = times.ends.as_ref().filter(|_| self.centers) {
            let middle = |&[start, end]: &[Option<Instant>; 2]| {
                Some(Interval { start: start?, end: end? }.middle())
            };
            times.stamps = ends.iter().map(middle).collect();
        }
        let RecordTimes { units, calendar, stamps, ends } = times;
        let units = self.units.clone().unwrap_or(units);
        let counter = TimeUnits::in_calendar(&units, calendar).context("--time-units")?;
        let value = |time: Option<Instant>| time.map_or(Ok(f64::NAN), |time| counter.value(time));
        let pair = |[start, end]: [Option<Instant>; 2]| Ok([value(start)?, value(end)?]);
        Ok(RepairedAxis {
            values: stamps.into_iter().map(value).collect::<Result<_>>()?,
            ends: ends.map(|ends| ends.into_iter().map(pair).collect::<Result<_>>()).transpose()?,
            units,
            calendar,
            remark,
        })
    }

    /// The file's own times, with bounds inferred if they are to be centred.
    fn stated(&self, source: &dyn Source, dim: DimId) -> Result<(RecordTimes, Option<String>)> {
        let view = source.view();
        let axis =
            view.dated_axis(dim).context("time cannot be changed; --set-time makes a new axis")?;
        let timeline = Timeline::read(source, dim, &[])?.context("there are no dates")?;
        let (calendar, all) = (axis.units()?.calendar, Vec::from_iter(0..timeline.len()));
        let stamps: Vec<_> = all.iter().map(|&record| timeline.stamp(record)).collect();
        let both = |cell: Interval| [Some(cell.start), Some(cell.end)];
        let ends = match view.interval_bounds(axis.var) {
            _ if self.centers => {
                ensure!(
                    !axis.is_climatological(),
                    "--center-time: a climatology's bounds span many years"
                );
                ensure!(
                    all.len() != 1 || timeline.bounds(0).is_some(),
                    "--center-time: one record without bounds has no known middle; give --set-time"
                );
                Some(timeline.cells(&all)?.into_iter().map(both).collect())
            }
            Some(bounds) => {
                let (units, stored) = (view.time_units(bounds)?, source.numbers(bounds)?);
                let own = |(record, ends): (usize, &[f64; 2])| {
                    timeline
                        .bounds(record)
                        .map_or_else(|| ends.map(|end| units.instant(end).ok()), both)
                };
                Some(stored.as_chunks().0.iter().enumerate().map(own).collect())
            }
            None => None,
        };
        let attributes = view.attributes(axis.var);
        let units =
            attributes.units().filter(|units| TimeUnits::in_calendar(units, calendar).is_ok());
        let origin =
            || calendar.date_time(stamps.iter().flatten().next().copied().unwrap_or(Instant(0)));
        let units = units.map_or_else(|| origin().map(|date| format!("hours since {date}")), Ok)?;
        Ok((RecordTimes { units, calendar, stamps, ends }, timeline.remark().map(str::to_owned)))
    }
}

impl RecordTimes {
    fn shift(&mut self, shift: &TimeSpan) -> Result<()> {
        let counter = shift.counter(self.calendar)?;
        let ties = |stamps: &[Option<Instant>]| {
            let mut sorted = stamps.to_vec();
            sorted.sort_unstable();
            sorted.windows(2).filter(|pair| pair[0] == pair[1]).count()
        };
        let before = ties(&self.stamps);
        for time in self.stamps.iter_mut().chain(self.ends.iter_mut().flatten().flatten()).flatten()
        {
            *time = counter.counted_from(*time).instant(shift.count)?;
        }
        ensure!(
            ties(&self.stamps) == before,
            "months differ in length, so records would fall on one another; shift by days"
        );
        Ok(())
    }
}

impl RepairedAxis {
    /// Gives a time coordinate, or bounds that state their own, the new units and calendar.
    pub fn label(&self, attributes: &mut Attributes) {
        attributes.set_units(&self.units);
        if Calendar::stated(attributes).and_then(Result::ok) != Some(self.calendar) {
            attributes.set_text("calendar", &self.calendar.to_string());
            attributes
                .0
                .retain(|it| !["calendar_type", "month_lengths", "leap_year"].contains(&&*it.name));
        }
    }
}
