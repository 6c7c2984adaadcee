//! CDO: an absolute time axis spells its dates in digits, as in `day as %Y%m%d.%f`.

use anyhow::Result;

use crate::cf::calendar::{Calendar, DateTime, Instant, NANOS_PER_DAY, NANOS_PER_SECOND};

/// The last field that the whole digits spell, of which the fraction is a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Digits {
    Day,
    Month,
    Year,
}

impl Digits {
    pub fn of(units: &str) -> Option<Self> {
        match units.split_whitespace().collect::<Vec<_>>()[..] {
            ["day", "as", "%Y%m%d.%f"] => Some(Self::Day),
            ["month", "as", "%Y%m.%f"] => Some(Self::Month),
            ["year", "as", "%Y.%f"] => Some(Self::Year),
            _ => None,
        }
    }

    pub fn instant(self, value: f64, calendar: Calendar) -> Option<i128> {
        let whole = (value.abs() < 1e13).then_some(value.abs().trunc() as i64)?;
        let (year, month, day) = match self {
            Self::Day => (whole / 10_000, whole / 100 % 100, whole % 100),
            Self::Month => (whole / 100, whole % 100, 1),
            Self::Year => (whole, 1, 1),
        };
        let year = i32::try_from(year).ok()? * value.signum() as i32;
        let date = DateTime::midnight(year, month as u8, day as u8);
        let seconds = value.abs().fract() * self.days(date, calendar) * 86_400.0;
        Some(calendar.instant(date).ok()?.0 + seconds.round() as i128 * NANOS_PER_SECOND)
    }

    pub fn value(self, instant: Instant, calendar: Calendar) -> Result<f64> {
        let DateTime { year, month, day, .. } = calendar.date_time(instant)?;
        let years = f64::from(year.abs());
        let (whole, start) = match self {
            Self::Day => (years * 1e4 + f64::from(month) * 1e2 + f64::from(day), (month, day)),
            Self::Month => (years * 1e2 + f64::from(month), (month, 1)),
            Self::Year => (years, (1, 1)),
        };
        let start = DateTime::midnight(year, start.0, start.1);
        let days = (instant.0 - calendar.instant(start)?.0) as f64 / NANOS_PER_DAY as f64;
        Ok((whole + days / self.days(start, calendar)).copysign(year.into()))
    }

    fn days(self, start: DateTime, calendar: Calendar) -> f64 {
        f64::from(match self {
            Self::Day => 1,
            Self::Month => calendar.days_in_month(start.year, start.month.clamp(1, 12)),
            Self::Year => calendar.days_in_year(start.year),
        })
    }
}
