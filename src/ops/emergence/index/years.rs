//! Sorts time steps into years: in order, each once, and with what a whole year would hold.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::definition::Definition;
use crate::cf::calendar::{Calendar, Instant, NANOS_PER_DAY};
use crate::cf::time::{Frequency, Repeats, Season, Spacing};
use crate::dataset::Indices;
use crate::ops::emergence::input::DatedInput;
use crate::ops::emergence::parameters::{MAX_YEARS, YearRange};
use crate::plan::{Notices, Segment};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cadence {
    Daily,
    Monthly,
    Annual,
    /// Steps of this many days, less or more than one.
    Every(f64),
}

pub struct Years {
    pub period: YearRange,
    /// Each with its positions among the kept steps.
    pub years: Vec<Segment>,
    /// The steps to read, in time order.
    pub kept: Indices,
    /// For each kept step, whether it falls on the day after the one before it.
    pub follows: Vec<bool>,
}

struct DatedStep {
    /// Among all steps of the inputs.
    index: usize,
    year: i32,
    day: i64,
    /// Stands for the day, month or year that should hold this step alone.
    slot: Instant,
}

/// The month in which a run of instants falls, so that few of them need a date worked out.
struct Month {
    instants: Range<Instant>,
    first_day: i64,
    calendar_year: i32,
    /// The year whose season it belongs to.
    year: Option<i32>,
}

impl Month {
    fn of(instant: Instant, calendar: Calendar, definition: &Definition) -> Result<Self> {
        let date = calendar.date_time(instant)?;
        let number = calendar.month_number(date);
        let instants = calendar.month_start(number)?..calendar.month_start(number + 1)?;
        let year = definition
            .months
            .months()
            .find(|&(month, _)| month == date.month)
            .map(|(_, before)| date.year + before);
        let first_day = instants.start.0.div_euclid(NANOS_PER_DAY) as i64;
        Ok(Self { instants, first_day, calendar_year: date.year, year })
    }

    fn day(&self, instant: Instant) -> i64 {
        self.first_day + (instant.0 - self.instants.start.0) as i64 / NANOS_PER_DAY as i64
    }
}

impl Years {
    pub fn new(input: &DatedInput, definition: &Definition, notices: &Notices) -> Result<Self> {
        let (dates, name) = (input.dates()?, &input.label());
        let calendar = dates.units()?.calendar;
        let strided;
        let spacing = match input.order.len() == dates.len() {
            true => dates.spacing(),
            false => {
                strided = Spacing::of(
                    calendar,
                    input.order.iter().filter_map(|&step| dates.places()[step]).collect(),
                );
                &strided
            }
        };
        let cadence = Cadence::of(spacing.frequency);
        cadence.check(definition, name)?;

        let first = *input.order.first().with_context(|| format!("{name} has no time steps"))?;
        let mut month = Month::of(dates.place(first)?, calendar, definition)?;
        let mut steps: Vec<DatedStep> = Vec::with_capacity(input.order.len());
        for &index in &input.order {
            let instant = dates.place(index)?;
            if !month.instants.contains(&instant) {
                month = Month::of(instant, calendar, definition)?;
            }
            let Some(year) = month.year else { continue };
            let day = month.day(instant);
            let slot = match cadence {
                Cadence::Daily => i128::from(day) * NANOS_PER_DAY,
                Cadence::Monthly => month.instants.start.0,
                Cadence::Annual => i128::from(year) * 365 * NANOS_PER_DAY,
                Cadence::Every(_) => instant.0,
            };
            steps.push(DatedStep { index, year, day, slot: Instant(slot) });
        }
        if steps.windows(2).any(|pair| pair[0].slot == pair[1].slot) {
            once_each(&mut steps, input, cadence, notices)?;
        }
        let mut starts: Vec<(i32, usize)> =
            (0..).zip(&steps).map(|(at, step)| (step.year, at)).collect();
        starts.dedup_by_key(|start| start.0);
        let follows = |at: usize| at > 0 && steps[at - 1].day + 1 == steps[at].day;
        let follows = (0..steps.len()).map(follows).collect();
        let mut kept: Vec<usize> = steps.iter().map(|step| step.index).collect();
        // The last December begins a winter that the inputs do not reach.
        let beyond = starts.pop_if(|&mut (year, _)| year > month.calendar_year);
        kept.truncate(beyond.map_or(kept.len(), |(_, start)| start));

        let (Some(&(first, _)), Some(&(last, _))) = (starts.first(), starts.last()) else {
            bail!("{name} has no time steps in --months {}", definition.months);
        };
        let period = YearRange { first, last };
        ensure!(
            period.count() <= MAX_YEARS,
            "{name} spans {first} to {last}, beyond the limit of {MAX_YEARS} years"
        );
        let start = |year: i32| {
            starts
                .get(starts.partition_point(|start| start.0 < year))
                .map_or(kept.len(), |start| start.1)
        };
        let year = |year| Segment {
            steps: start(year)..start(year + 1),
            needed: cadence.needed(year, calendar, definition),
        };
        let years = period.years().map(year).collect();
        Ok(Self { period, years, kept: kept.into_iter().collect(), follows })
    }

    /// The years for which `test` holds.
    pub fn years_where(&self, test: impl Fn(&Segment) -> bool) -> Vec<i32> {
        self.period
            .years()
            .zip(&self.years)
            .filter(|(_, year)| test(year))
            .map(|(number, _)| number)
            .collect()
    }

    /// The kept steps of the years at these positions.
    pub fn steps(&self, years: Range<usize>) -> Range<usize> {
        self.years[years.start].steps.start..self.years[years.end - 1].steps.end
    }
}

/// Leaves one step in each slot: that of the file which begins earlier, in whatever order they came.
fn once_each(
    steps: &mut Vec<DatedStep>,
    input: &DatedInput,
    cadence: Cadence,
    notices: &Notices,
) -> Result<()> {
    let (dates, name) = (input.dates()?, input.label());
    let is_finer = |pair: &&[DatedStep]| {
        let [a, b] = [pair[0].index, pair[1].index];
        pair[0].slot == pair[1].slot
            && dates.file(a) == dates.file(b)
            && dates.places()[a] != dates.places()[b]
    };
    if let Some(pair) = steps.windows(2).find(is_finer) {
        bail!(
            "{}: most steps of {name} are {}, but {} and {} are closer; give inputs of one frequency",
            dates.path(pair[0].index).display(),
            cadence.describe(),
            dates.date(dates.place(pair[0].index)?),
            dates.date(dates.place(pair[1].index)?)
        );
    }
    let rank = |step: &DatedStep| {
        let first = dates.records_of(dates.file(step.index)).start;
        (dates.places()[first], dates.path(step.index), step.index)
    };
    steps.sort_by(|a, b| rank(a).cmp(&rank(b)));
    match dates.repeats_at(&steps.iter().map(|step| (step.index, step.slot)).collect::<Vec<_>>()) {
        Repeats::Members(words) | Repeats::Ambiguous(words) if !input.drops_overlap => bail!(
            "{words}, so the inputs are not one series; run toe on each run and then --ensemble on the outputs, or give --drop-overlap to take each time from the file that begins earlier"
        ),
        Repeats::None => {
            notices.warn(format!("{name}: some steps share a time; each time counts once"))
        }
        repeats => {
            notices.warn(format!("{}; each time counts once", repeats.words().unwrap_or_default()))
        }
    }
    steps.sort_by_key(|step| step.slot);
    steps.dedup_by_key(|step| step.slot);
    Ok(())
}

impl Cadence {
    fn of(frequency: Frequency) -> Self {
        match frequency {
            Frequency::Daily => Self::Daily,
            Frequency::Monthly => Self::Monthly,
            Frequency::Every(step) if step < 350 * NANOS_PER_DAY => {
                Self::Every(step as f64 / NANOS_PER_DAY as f64)
            }
            Frequency::Yearly | Frequency::Every(_) | Frequency::Unknown => Self::Annual,
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Daily => "daily".into(),
            Self::Monthly => "monthly".into(),
            Self::Annual => "annual".into(),
            Self::Every(days) if days < 1.0 => {
                format!("{}-hourly", (days * 2400.0).round() / 100.0)
            }
            Self::Every(days) => format!("{days:.0}-day"),
        }
    }

    fn check(self, definition: &Definition, name: &str) -> Result<()> {
        let is_finer = matches!(self, Self::Every(days) if days < 1.0);
        ensure!(
            self == Self::Daily || !definition.kind.needs_days(),
            "--index {} needs daily data, and {name} has {} steps; {}use --index mean, sum, max or min",
            definition.kind.name(),
            self.describe(),
            if is_finer { "make days with `ncra --by day`, or " } else { "" }
        );
        ensure!(
            self != Self::Annual || definition.months == Season::WHOLE_YEAR,
            "--months needs monthly or finer data, and {name} has annual steps"
        );
        Ok(())
    }

    fn needed(self, year: i32, calendar: Calendar, definition: &Definition) -> usize {
        let months = || definition.months.months();
        let days: usize = months()
            .map(|(month, before)| calendar.days_in_month(year - before, month) as usize)
            .sum();
        let least_days = days.saturating_sub(definition.max_missing);
        let needed = match self {
            Self::Daily => least_days,
            Self::Monthly => months().count(),
            Self::Annual => 1,
            Self::Every(step) if step < 1.0 => (least_days as f64 / step).round() as usize,
            // The median of steps that follow the calendar, as seasons do, is a little above their mean.
            Self::Every(step) => (days as f64 / step + 0.1) as usize,
        };
        needed.max(1)
    }
}
