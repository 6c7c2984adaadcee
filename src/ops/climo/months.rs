//! The months that a command covers, and the periods of the year that it averages.

use std::fmt;

use anyhow::{Context, Result, ensure};

use crate::cf::calendar::{Calendar, DateTime, Instant};
use crate::cf::time::Season;

const MAX_YEARS: i64 = 10_000;
const QUARTERS: [&str; 4] = ["MAM", "JJA", "SON", "DJF"];
const OTHER_SEASONS: [&str; 6] = ["JFM", "AMJ", "JAS", "OND", "ON", "FM"];
const WHOLE_YEAR: &str = "ANN";

/// Counted from January of year 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct YearMonth(i64);

/// Months without a break, with both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MonthSpan {
    pub first: YearMonth,
    pub last: YearMonth,
}

/// A month, a season or the whole year.
#[derive(Clone, Debug)]
pub struct NamedPeriod {
    pub name: String,
    months: Season,
}

impl YearMonth {
    pub fn new(year: i32, month: u8) -> Self {
        Self(i64::from(year) * 12 + i64::from(month) - 1)
    }

    pub fn of(date: DateTime) -> Self {
        Self::new(date.year, date.month)
    }

    pub fn year(self) -> i32 {
        self.0.div_euclid(12) as i32
    }

    pub fn month(self) -> u8 {
        self.0.rem_euclid(12) as u8 + 1
    }

    pub fn plus(self, months: i64) -> Self {
        Self(self.0 + months)
    }

    pub fn start(self, calendar: Calendar) -> Result<Instant> {
        calendar.instant(DateTime::midnight(self.year(), self.month(), 1))
    }

    pub fn days(self, calendar: Calendar) -> f64 {
        calendar.days_in_month(self.year(), self.month()).into()
    }

    /// `YYYYMM`
    pub fn digits(self) -> String {
        format!("{:04}{:02}", self.year(), self.month())
    }
}

impl fmt::Display for YearMonth {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:04}-{:02}", self.year(), self.month())
    }
}

impl MonthSpan {
    pub fn new(first: YearMonth, last: YearMonth) -> Result<Self> {
        ensure!(first <= last, "the first month, {first}, is later than the last, {last}");
        ensure!(
            last.0 - first.0 < 12 * MAX_YEARS,
            "{first} to {last} is longer than the limit of {MAX_YEARS} years"
        );
        Ok(Self { first, last })
    }

    pub fn months(self) -> impl DoubleEndedIterator<Item = YearMonth> {
        (self.first.0..=self.last.0).map(YearMonth)
    }

    pub fn count(self) -> usize {
        (self.last.0 - self.first.0) as usize + 1
    }

    pub fn has(self, month: YearMonth) -> bool {
        (self.first..=self.last).contains(&month)
    }

    pub fn hull(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    /// A month's place in years that begin as the span does, from 0.
    pub fn place_in_year(self, month: YearMonth) -> usize {
        (month.0 - self.first.0).rem_euclid(12) as usize
    }

    /// Runs of so many years, of which the last may be shorter.
    pub fn segments(self, years: usize) -> impl Iterator<Item = Self> {
        let length = years.saturating_mul(12).min(self.count());
        let segment = move |first: YearMonth| Self {
            first,
            last: first.plus(length as i64 - 1).min(self.last),
        };
        self.months().step_by(length).map(segment)
    }

    /// `YYYYMM_YYYYMM`
    pub fn digits(self) -> String {
        format!("{}_{}", self.first.digits(), self.last.digits())
    }

    /// `1985-2014`, or one year. A first December counts with the year after it.
    pub fn years(self) -> String {
        match (self.first.plus(1).year(), self.last.year()) {
            (first, last) if first >= last => last.to_string(),
            (first, last) => format!("{first}-{last}"),
        }
    }
}

impl NamedPeriod {
    pub fn whole_year() -> Self {
        Self { name: WHOLE_YEAR.to_owned(), months: Season::WHOLE_YEAR }
    }

    /// The twelve months and then the `seasons`, as `--seasons` lists them. The four quarters
    /// bring the whole year with them.
    pub fn with_seasons(seasons: Option<&str>) -> Result<Vec<Self>> {
        let listed = seasons.map_or_else(|| QUARTERS.join(","), str::to_uppercase);
        let mut names: Vec<&str> = match listed.as_str() {
            "NONE" => Vec::new(),
            "ALL" => [&QUARTERS[..], &OTHER_SEASONS].concat(),
            _ => listed.split(',').map(str::trim).collect(),
        };
        names.extend(QUARTERS.iter().all(|it| names.contains(it)).then_some(WHOLE_YEAR));
        let month = |month: u8| {
            Ok(Self { name: format!("{month:02}"), months: month.to_string().parse()? })
        };
        let mut periods: Vec<Self> = (1..=12).map(month).collect::<Result<_>>()?;
        for name in names {
            if periods[12..].iter().all(|known| known.name != name) {
                periods.push(Self::season(name)?);
            }
        }
        Ok(periods)
    }

    fn season(name: &str) -> Result<Self> {
        if name == WHOLE_YEAR {
            return Ok(Self::whole_year());
        }
        let months = name.parse().ok().filter(|_| name.starts_with(char::is_alphabetic));
        let months = months.with_context(|| {
            format!("--seasons: `{name}` is no season; give the initials of months, as in djf or on, or ann; or give all or none alone")
        })?;
        Ok(Self { name: name.to_owned(), months })
    }

    pub fn is_whole_year(&self) -> bool {
        self.months == Season::WHOLE_YEAR
    }

    /// Its months among those of `span`.
    pub fn months(&self, span: MonthSpan) -> impl DoubleEndedIterator<Item = YearMonth> {
        span.months().filter(|month| self.months.has(month.month()))
    }

    /// From its first month in a `span` of whole years to its last.
    pub fn within(&self, span: MonthSpan) -> MonthSpan {
        let ends = self.months(span).next().zip(self.months(span).next_back());
        ends.map_or(span, |(first, last)| MonthSpan { first, last })
    }
}
