//! Which records make up each output of a climatology, and how that is dated.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::dating::{DatedRecord, DatedSeries};
use super::months::{MonthSpan, NamedPeriod, YearMonth};
use super::{Climo, ClimoKind};
use crate::cf::calendar::{Calendar, DateTime, Instant, NANOS_PER_DAY, NANOS_PER_SECOND};
use crate::cf::time::{Interval, Timeline};
use crate::dataset::Indices;
use crate::plan::MeanCycle;

/// The records of one output in time.
#[derive(Clone)]
pub(super) struct PeriodDates {
    pub stamps: Vec<Instant>,
    pub cells: Vec<Interval>,
    /// Whether they stand for a part of each year.
    pub are_climatological: bool,
}

/// One output.
pub(super) struct ClimoPeriod {
    /// Its name between the case and `_climo`.
    pub label: String,
    pub dates: PeriodDates,
}

impl PeriodDates {
    /// NCO dates the mean of whole months on the 15th of the first.
    pub fn of_months(period: &NamedPeriod, span: MonthSpan, calendar: Calendar) -> Result<Self> {
        let MonthSpan { first, last } = period.within(span);
        let cell = Interval { start: first.start(calendar)?, end: last.plus(1).start(calendar)? };
        Ok(Self {
            stamps: vec![Instant(cell.start.0 + 14 * NANOS_PER_DAY)],
            cells: vec![cell],
            are_climatological: !period.is_whole_year(),
        })
    }
}

pub(super) fn label(period: &NamedPeriod, span: MonthSpan) -> String {
    format!("{}_{}", period.name, period.within(span).digits())
}

pub(super) fn of(
    climo: &Climo,
    kind: &ClimoKind,
    series: &DatedSeries,
) -> Result<(Arc<MeanCycle>, Vec<ClimoPeriod>)> {
    let (span, calendar) = (climo.span, series.calendar);
    let month = |record: &DatedRecord| Ok(span.place_in_year(record.month));
    let parts_of = |periods: &[NamedPeriod]| {
        let parts = |it: &NamedPeriod| {
            it.months(span)
                .take_while(|&month| month < span.first.plus(12))
                .map(|month| span.place_in_year(month))
                .collect()
        };
        periods.iter().map(parts).collect()
    };
    let (cycle, periods): (_, Result<_>) = match kind {
        ClimoKind::Monthly(periods) => {
            let period = |it| {
                Ok(ClimoPeriod {
                    label: label(it, span),
                    dates: PeriodDates::of_months(it, span, calendar)?,
                })
            };
            (cycle(series, 1, 12, parts_of(periods), month)?, periods.iter().map(period).collect())
        }
        ClimoKind::Annual => (
            cycle(series, 1, 1, vec![vec![0]], |_| Ok(0))?,
            annual(series, span).map(|it| vec![it]),
        ),
        ClimoKind::Diurnal(periods, steps) => {
            let cycle = cycle(series, steps_a_day(series, *steps)?, 12, parts_of(periods), month)?;
            let dates = dates_of_steps(series, &cycle)?.into_iter().zip(periods);
            let periods =
                dates.map(|(dates, it)| Ok(ClimoPeriod { label: label(it, span), dates }));
            (cycle, periods.collect())
        }
        ClimoKind::Daily(steps) => return daily(series, span, *steps),
    };
    Ok((Arc::new(cycle), periods?))
}

/// Sorts the records into so many `parts`, and each of those into `steps` by time of day.
fn cycle(
    series: &DatedSeries,
    steps: usize,
    parts: usize,
    periods: Vec<Vec<usize>>,
    part: impl Fn(&DatedRecord) -> Result<usize>,
) -> Result<MeanCycle> {
    let count = series.inputs.axes[0].choice.lengths.iter().sum();
    let (mut members, mut weights) = (vec![Vec::new(); parts * steps], vec![0.0; count]);
    for record in &series.records {
        let step = match steps {
            1 => 0,
            // An instant on the edge of a step may be stored a little before it.
            _ => {
                (day_and_time(series.timeline()?, record.index)?.1 + NANOS_PER_SECOND)
                    * steps as i128
                    / NANOS_PER_DAY
            }
        };
        members[part(record)? * steps + (step as usize).min(steps - 1)].push(record.index);
        weights[record.index] = record.days;
    }
    if let Some(member) = members.iter().position(Vec::is_empty) {
        let hours = (member % steps * 24) as f64 / steps as f64;
        anyhow::bail!("some days of the year have no record in the step that begins at {hours} h");
    }
    let members = members.into_iter().map(Indices::from_iter).collect();
    Ok(MeanCycle { steps, members, weights, periods })
}

/// The day on which a record lies, and the nanoseconds since its midnight.
fn day_and_time(timeline: &Timeline, record: usize) -> Result<(DateTime, i128)> {
    let (calendar, place) = (timeline.units()?.calendar, timeline.place(record)?);
    let date = calendar.date_time(place)?;
    let day = DateTime::midnight(date.year, date.month, date.day);
    Ok((day, place.0 - calendar.instant(day)?.0))
}

/// Those that are `asked` for, or else the inputs' own.
fn steps_a_day(series: &DatedSeries, asked: Option<usize>) -> Result<usize> {
    let step = series.timeline()?.spacing().step.max(1);
    let own = NANOS_PER_DAY as f64 / step as f64;
    ensure!(
        own > 0.99 && (own / own.round() - 1.0).abs() < 0.01,
        "the records are {:.4} days apart, and this mode needs a whole number of them in each day",
        1.0 / own
    );
    let (own, steps) = (own.round() as usize, asked.unwrap_or(own.round() as usize));
    ensure!(own % steps == 0, "--tpd={steps} does not divide the inputs' {own} records a day");
    Ok(steps)
}

/// Each step lies at its records' time of day on the period's first day, and spans those records.
fn dates_of_steps(series: &DatedSeries, cycle: &MeanCycle) -> Result<Vec<PeriodDates>> {
    let timeline = series.timeline()?;
    let step = |records: Vec<usize>| {
        let (mut first, mut times, mut cell) = (None::<DateTime>, 0, None::<Interval>);
        for &record in &records {
            let ((day, time), place) = (day_and_time(timeline, record)?, timeline.place(record)?);
            let own = timeline.bounds(record).unwrap_or(Interval { start: place, end: place });
            first = Some(first.map_or(day, |first| first.min(day)));
            (times, cell) = (times + time, Some(cell.map_or(own, |cell| cell.hull(own))));
        }
        let (first, cell) = first.zip(cell).context("a step has no records")?;
        Ok((series.calendar.instant(first)?, times / records.len() as i128, cell))
    };
    let steps: Vec<_> = cycle.records().map(step).collect::<Result<_>>()?;
    let dates = |steps: &[(Instant, i128, Interval)]| {
        let day = steps.iter().fold(i128::MAX, |first, step| first.min(step.0.0));
        PeriodDates {
            stamps: steps.iter().map(|step| Instant(day + step.1)).collect(),
            cells: steps.iter().map(|step| step.2).collect(),
            are_climatological: true,
        }
    };
    Ok(steps.chunks(cycle.steps).map(dates).collect())
}

/// As in NCO, the mean of years has the mean of their stamps.
fn annual(series: &DatedSeries, span: MonthSpan) -> Result<ClimoPeriod> {
    let year = NamedPeriod::whole_year();
    let mut dates = PeriodDates::of_months(&year, span, series.calendar)?;
    if let Ok(timeline) = series.timeline() {
        let records = Vec::from_iter(series.records.iter().map(|record| record.index));
        let sum: i128 = timeline.stamps(&records)?.iter().map(|stamp| stamp.0).sum();
        dates.stamps = vec![Instant(sum / records.len() as i128)];
        dates.cells = Vec::from_iter(timeline.cells(&records)?.into_iter().reduce(Interval::hull));
    }
    Ok(ClimoPeriod { label: label(&year, span), dates })
}

fn daily(
    series: &DatedSeries,
    span: MonthSpan,
    steps: usize,
) -> Result<(Arc<MeanCycle>, Vec<ClimoPeriod>)> {
    let (timeline, steps) = (series.timeline()?, steps_a_day(series, Some(steps))?);
    // Each day of the year, with the first and the last month that has it.
    let mut days: BTreeMap<(usize, u8), [YearMonth; 2]> = BTreeMap::new();
    for month in span.months() {
        let exists = |&day: &u8| {
            series.calendar.instant(DateTime::midnight(month.year(), month.month(), day)).is_ok()
        };
        for day in (1..=31).filter(exists) {
            days.entry((span.place_in_year(month), day)).or_insert([month; 2])[1] = month;
        }
    }
    let keys = Vec::from_iter(days.keys().copied());
    let part = |record: &DatedRecord| {
        let key = (span.place_in_year(record.month), day_and_time(timeline, record.index)?.0.day);
        Ok(keys.partition_point(|&known| known < key))
    };
    let alone = (0..keys.len()).map(|part| vec![part]).collect();
    let cycle = cycle(series, steps, keys.len(), alone, part)?;
    let period =
        |(dates, ((_, day), [first, last])): (_, ((usize, u8), [YearMonth; 2]))| ClimoPeriod {
            label: format!("{}{day:02}_{}{day:02}", first.digits(), last.digits()),
            dates,
        };
    let periods = dates_of_steps(series, &cycle)?.into_iter().zip(days).map(period).collect();
    Ok((Arc::new(cycle), periods))
}
