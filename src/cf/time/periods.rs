//! Calendar periods: which one each record falls in, how long records are, and what is covered.

use anyhow::Result;

use super::{Interval, Timeline};
use crate::cf::calendar::{Calendar, DateTime, Instant, NANOS_PER_DAY};

/// A period with less than this share of the best one's cover is partial.
const MIN_COVER: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// One that begins so many months before January.
    Year(u8),
    /// December joins the following winter.
    Season,
    Month,
    Day,
    MonthOfYear,
    SeasonOfYear,
    /// By month and day, so that 1 March is the same day in every year.
    DayOfYear,
    HourOfDay,
}

/// Records sorted into periods, which are in calendar order.
pub struct Periods {
    /// The period of each record.
    pub codes: Vec<u32>,
    /// Each record's length in days.
    pub lengths: Vec<f64>,
    /// For each period, its time and the span of its records.
    pub times: Vec<Instant>,
    pub spans: Vec<Interval>,
    pub is_climatological: bool,
    period: Period,
    numbers: Vec<i64>,
}

impl Period {
    pub fn is_climatology(self) -> bool {
        matches!(self, Self::MonthOfYear | Self::SeasonOfYear | Self::DayOfYear | Self::HourOfDay)
    }

    /// The length in months, and how many months before January the year's first period starts.
    fn months(self) -> Option<(i64, i64)> {
        match self {
            Self::Year(lead) => Some((12, lead.into())),
            Self::Season | Self::SeasonOfYear => Some((3, 1)),
            Self::Month | Self::MonthOfYear => Some((1, 0)),
            Self::Day | Self::DayOfYear | Self::HourOfDay => None,
        }
    }

    /// The length of a period that is no number of months.
    fn nanos(self) -> i128 {
        if self == Self::HourOfDay { NANOS_PER_DAY / 24 } else { NANOS_PER_DAY }
    }

    /// Numbers the periods without a break.
    fn number(self, calendar: Calendar, time: Instant) -> Result<i64> {
        let date = calendar.date_time(time)?;
        Ok(match self.months() {
            Some((length, lead)) => (calendar.month_number(date) + lead).div_euclid(length),
            None => {
                let midnight =
                    calendar.instant(DateTime::midnight(date.year, date.month, date.day))?;
                (midnight.0
                    + date.nanos_of_day().min(NANOS_PER_DAY - 1) / self.nanos() * self.nanos())
                .div_euclid(self.nanos()) as i64
            }
        })
    }

    fn extent(self, calendar: Calendar, number: i64) -> Result<Interval> {
        let start = |number: i64| Instant(i128::from(number) * self.nanos());
        match self.months() {
            Some((length, lead)) => Interval::of_months(calendar, number * length - lead, length),
            None => Ok(Interval { start: start(number), end: start(number + 1) }),
        }
    }

    /// The same for all the periods that a climatology takes together, and rising through its cycle.
    fn key(self, calendar: Calendar, number: i64) -> Result<i64> {
        Ok(match (self, self.months()) {
            _ if !self.is_climatology() => number,
            (_, Some((length, _))) => number.rem_euclid(12 / length),
            (Self::HourOfDay, _) => number.rem_euclid(24),
            _ => {
                let date = calendar.date_time(self.extent(calendar, number)?.middle())?;
                i64::from(date.month) * 100 + i64::from(date.day)
            }
        })
    }

    /// The times of a climatology's `keys`, all in one cycle so that they rise. `firsts` are the
    /// number and the place of the earliest record of each.
    fn times(
        self,
        calendar: Calendar,
        keys: &[i64],
        firsts: &[(i64, Instant)],
    ) -> Result<Vec<Instant>> {
        let middle = |number| Ok::<_, anyhow::Error>(self.extent(calendar, number)?.middle());
        let time = |(&key, &(number, place)): (&i64, &(i64, Instant))| match self {
            Self::DayOfYear => {
                // Only a leap year has every day.
                let year = calendar
                    .date_time(middle(firsts[keys.binary_search(&229).unwrap_or(0)].0)?)?
                    .year;
                let day = calendar.instant(DateTime::midnight(
                    year,
                    (key / 100) as u8,
                    (key % 100) as u8,
                ))?;
                Ok(Instant(day.0 + NANOS_PER_DAY / 2))
            }
            Self::HourOfDay => Ok(Instant(
                place.0 + i128::from(firsts[0].0 - keys[0] + key - number) * self.nanos(),
            )),
            _ => middle(firsts[0].0 - keys[0] + key),
        };
        keys.iter().zip(firsts).map(time).collect()
    }
}

/// In days. A lone record, whose length is unknown, counts as one.
fn length((extent, is_stated): (Interval, bool)) -> f64 {
    if extent.nanos() == 0 && !is_stated { 1.0 } else { extent.end.days_since(extent.start) }
}

impl Timeline {
    /// The length in days of each of these records.
    pub fn lengths(&self, records: &[usize]) -> Result<Vec<f64>> {
        Ok(self.extents(records)?.into_iter().map(length).collect())
    }

    /// The interval that each of these records stands for: its bounds, or else what its spacing implies.
    pub fn cells(&self, records: &[usize]) -> Result<Vec<Interval>> {
        let stated = |record| self.bounds(record).filter(|_| self.is_climatological());
        let extents = self.extents(records)?.into_iter().zip(records);
        Ok(extents.map(|((extent, _), &record)| stated(record).unwrap_or(extent)).collect())
    }

    /// The own time of each of these records, all of which must have a place.
    pub fn stamps(&self, records: &[usize]) -> Result<Vec<Instant>> {
        records
            .iter()
            .map(|&record| self.stamp(record).map_or_else(|| self.place(record), Ok))
            .collect()
    }

    /// Those times in the calendar's years, from the first.
    pub fn years(&self, records: &[usize]) -> Result<Vec<f64>> {
        let (days, stamps) = (self.units()?.calendar.days_a_year(), self.stamps(records)?);
        Ok(stamps.iter().map(|stamp| stamp.days_since(stamps[0]) / days).collect())
    }

    pub fn periods(&self, period: Period, records: &[usize]) -> Result<Periods> {
        let (calendar, extents) = (self.units()?.calendar, self.extents(records)?);
        let is_climatological = self.is_climatological();
        let (mut own, mut last) = (Vec::with_capacity(records.len()), None::<(i64, Interval, i64)>);
        for (&record, (extent, _)) in records.iter().zip(&extents) {
            let place = if is_climatological { extent.middle() } else { self.place(record)? };
            // Most records lie in the period of the one before, which saves working out a date.
            if !last.is_some_and(|(_, whole, _)| (whole.start..whole.end).contains(&place)) {
                let number = period.number(calendar, place)?;
                last =
                    Some((number, period.extent(calendar, number)?, period.key(calendar, number)?));
            }
            own.extend(last);
        }
        let mut keys: Vec<i64> = own.iter().map(|own| own.2).collect();
        keys.dedup();
        keys.sort_unstable();
        keys.dedup();
        let code = |&(_, _, key): &(_, _, i64)| keys.partition_point(|&it| it < key) as u32;
        let codes: Vec<u32> = own.iter().map(code).collect();

        let (mut spans, mut sums) = (vec![None::<Interval>; keys.len()], vec![(0, 0); keys.len()]);
        let mut lengths = Vec::with_capacity(records.len());
        let mut firsts = vec![(i64::MAX, Instant(0)); keys.len()];
        for (at, &record) in records.iter().enumerate() {
            let (code, (extent, is_stated)) = (codes[at] as usize, extents[at]);
            let inside = if is_stated { extent } else { extent.within(own[at].1) };
            // Only a regular record's length is known beyond the period that it lies in.
            lengths
                .push(length((if self.spacing().is_regular { extent } else { inside }, is_stated)));
            let span = self.bounds(record).filter(|_| is_climatological).unwrap_or(inside);
            spans[code] = Some(spans[code].map_or(span, |known| known.hull(span)));
            let stamp = self.stamp(record).unwrap_or(extent.middle());
            sums[code] = (sums[code].0 + stamp.0, sums[code].1 + 1);
            firsts[code] = firsts[code].min((own[at].0, self.place(record)?));
        }
        let times = match period.is_climatology() {
            true => period.times(calendar, &keys, &firsts)?,
            false => sums.into_iter().map(|(sum, count)| Instant(sum / count)).collect(),
        };
        Ok(Periods {
            codes,
            lengths,
            times,
            spans: spans.into_iter().flatten().collect(),
            is_climatological: is_climatological || period.is_climatology(),
            period,
            numbers: keys,
        })
    }

    /// For each period, whether these records cover too little of it. None is partial in a
    /// climatology, or where times are irregular.
    pub fn partial(&self, periods: &Periods, records: &[usize]) -> Result<Vec<bool>> {
        let spacing = self.spacing();
        if periods.is_climatological || !spacing.is_regular {
            return Ok(vec![false; periods.numbers.len()]);
        }
        let covered = self.covered(records)?;
        let cover = |&number: &i64| {
            let whole = periods.period.extent(self.calendar(), number)?;
            let from = covered.partition_point(|stretch| stretch.end <= whole.start);
            let inside = covered[from..].iter().take_while(|stretch| stretch.start < whole.end);
            let nanos: i128 = inside.map(|stretch| stretch.within(whole).nanos()).sum();
            Ok((nanos as f64, whole.nanos() as f64))
        };
        let covers: Vec<(f64, f64)> = periods.numbers.iter().map(cover).collect::<Result<_>>()?;
        let best = covers.iter().fold(0.0, |best: f64, (nanos, whole)| best.max(nanos / whole));
        // Inferred extents may be off by half a step, so at least most of one record must be lacking.
        let is_partial = |&(nanos, whole): &(f64, f64)| {
            let lacking = best * whole - nanos;
            nanos < MIN_COVER * best * whole
                && (nanos == 0.0 || lacking > 0.75 * spacing.step as f64)
        };
        Ok(covers.iter().map(is_partial).collect())
    }

    /// The stretches of time that these records cover without a break, rising.
    pub(super) fn covered(&self, records: &[usize]) -> Result<Vec<Interval>> {
        let mut stretches: Vec<Interval> =
            self.extents(records)?.into_iter().map(|it| it.0).collect();
        stretches.sort_unstable();
        let slack = self.spacing().step / 4;
        stretches.dedup_by(|next, stretch| {
            let joins = next.start.0 <= stretch.end.0 + slack;
            *stretch = if joins { stretch.hull(*next) } else { *stretch };
            joins
        });
        Ok(stretches)
    }
}

impl Periods {
    /// The period at a position, as a message names it: `2005`, `DJF 2006`, `2005-12` or `2005-12-01`.
    pub fn name(&self, at: usize, calendar: Calendar) -> Result<String> {
        let middle = self.period.extent(calendar, self.numbers[at])?.middle();
        let DateTime { year, month, day, .. } = calendar.date_time(middle)?;
        Ok(match self.period {
            Period::Year(_) => {
                calendar.date_time(calendar.month_start(12 * self.numbers[at])?)?.year.to_string()
            }
            Period::Season | Period::SeasonOfYear => {
                format!("{} {year}", ["DJF", "MAM", "JJA", "SON"][usize::from(month) % 12 / 3])
            }
            Period::Month | Period::MonthOfYear => format!("{year:04}-{month:02}"),
            Period::Day | Period::DayOfYear | Period::HourOfDay => {
                format!("{year:04}-{month:02}-{day:02}")
            }
        })
    }
}
