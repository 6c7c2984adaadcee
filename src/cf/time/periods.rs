//! Calendar periods: which one each record falls in, how long records are, and what is covered.

use anyhow::Result;

use super::{Interval, Timeline};
use crate::cf::calendar::{Calendar, DateTime, Instant, NANOS_PER_DAY};

/// A period with less than this share of the best one's cover is partial.
const MIN_COVER: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Year,
    /// December joins the following winter.
    Season,
    Month,
    Day,
    MonthOfYear,
    SeasonOfYear,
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
        matches!(self, Self::MonthOfYear | Self::SeasonOfYear)
    }

    /// The length in months, and how many months before January the year's first period starts.
    fn months(self) -> Option<(i64, i64)> {
        match self {
            Self::Year => Some((12, 0)),
            Self::Season | Self::SeasonOfYear => Some((3, 1)),
            Self::Month | Self::MonthOfYear => Some((1, 0)),
            Self::Day => None,
        }
    }

    /// Numbers the periods without a break.
    fn number(self, calendar: Calendar, time: Instant) -> Result<i64> {
        let date = calendar.date_time(time)?;
        Ok(match self.months() {
            Some((length, lead)) => (calendar.month_number(date) + lead).div_euclid(length),
            None => calendar
                .instant(DateTime::midnight(date.year, date.month, date.day))?
                .0
                .div_euclid(NANOS_PER_DAY) as i64,
        })
    }

    fn extent(self, calendar: Calendar, number: i64) -> Result<Interval> {
        let day = |number: i64| Instant(i128::from(number) * NANOS_PER_DAY);
        match self.months() {
            Some((length, lead)) => Interval::of_months(calendar, number * length - lead, length),
            None => Ok(Interval { start: day(number), end: day(number + 1) }),
        }
    }

    /// How many periods make the cycle whose repeats are taken together.
    fn cycle(self) -> Option<i64> {
        self.months().filter(|_| self.is_climatology()).map(|(length, _)| 12 / length)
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

    pub fn periods(&self, period: Period, records: &[usize]) -> Result<Periods> {
        let (calendar, extents) = (self.units()?.calendar, self.extents(records)?);
        let is_climatological = self.is_climatological();
        let (mut own, mut last) = (Vec::with_capacity(records.len()), None::<(i64, Interval)>);
        for (&record, (extent, _)) in records.iter().zip(&extents) {
            let place = if is_climatological { extent.middle() } else { self.place(record)? };
            // Most records lie in the period of the one before, which saves working out a date.
            if !last.is_some_and(|(_, whole)| (whole.start..whole.end).contains(&place)) {
                let number = period.number(calendar, place)?;
                last = Some((number, period.extent(calendar, number)?));
            }
            own.extend(last);
        }
        let key = |number: i64| period.cycle().map_or(number, |cycle| number.rem_euclid(cycle));
        let mut keys: Vec<i64> = own.iter().map(|&(number, _)| key(number)).collect();
        keys.dedup();
        keys.sort_unstable();
        keys.dedup();
        let code = |&(number, _): &(i64, _)| keys.partition_point(|&it| it < key(number)) as u32;
        let codes: Vec<u32> = own.iter().map(code).collect();

        let (mut spans, mut sums) = (vec![None::<Interval>; keys.len()], vec![(0, 0); keys.len()]);
        let mut lengths = Vec::with_capacity(records.len());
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
        }
        let times = match period.cycle() {
            None => sums.into_iter().map(|(sum, count)| Instant(sum / count)).collect(),
            // All results are dated in one year, so that they rise: that of the first one's first record.
            Some(_) => {
                let firsts = own.iter().map(|own| own.0).filter(|&number| key(number) == keys[0]);
                let first = firsts.min().unwrap_or(0);
                let date = |key: &i64| Ok(period.extent(calendar, first - keys[0] + key)?.middle());
                keys.iter().map(date).collect::<Result<_>>()?
            }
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
            Period::Year => year.to_string(),
            Period::Season | Period::SeasonOfYear => {
                format!("{} {year}", ["DJF", "MAM", "JJA", "SON"][usize::from(month) % 12 / 3])
            }
            Period::Month | Period::MonthOfYear => format!("{year:04}-{month:02}"),
            Period::Day => format!("{year:04}-{month:02}-{day:02}"),
        })
    }
}
