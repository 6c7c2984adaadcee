//! CF time coordinates: numbers in `UNIT since DATE` to dates and back, and from one origin to another.

use anyhow::{Context, Result, bail, ensure};

use crate::cf::calendar::{Calendar, DateTime, Instant, NANOS_PER_DAY, NANOS_PER_SECOND};
use crate::cf::models::cdo::Digits;
use crate::cf::units::Unit;
use crate::dataset::Attributes;

/// The meaning of a time coordinate's numbers. Two spellings of the same meaning compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimeUnits {
    pub calendar: Calendar,
    origin: Instant,
    step: TimeStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum TimeStep {
    Nanos(i128),
    /// Calendar months. UDUNITS' month of 30.44 days would put `1 month since 2000-01-01` in January,
    /// which no writer of such a file means.
    Months(i64),
    /// No count at all, but the digits of the date.
    Digits(Digits),
}

/// Whether `units` has the form `UNIT since DATE` or spells dates, be it readable or not.
pub fn is_time_units(units: &str) -> bool {
    split_units(units).is_some() || Digits::of(units).is_some()
}

/// The `UNIT` of `UNIT since DATE`.
pub fn counted_unit(units: &str) -> Option<&str> {
    split_units(units).map(|(unit, _)| unit)
}

/// The unit, which may have a multiplier as in `3 hours`, and the origin.
fn split_units(units: &str) -> Option<(&str, &str)> {
    let units = units.trim_matches(|c: char| c == '\0' || c.is_whitespace());
    let mut start = 0;
    for word in units.split_inclusive(char::is_whitespace) {
        let joins = |known: &&str| word.trim_end().eq_ignore_ascii_case(known);
        let (unit, origin) = (units[..start].trim_end(), &units[start + word.len()..]);
        if ["since", "after", "from", "ref", "@"].iter().any(joins) {
            let words = unit.split_whitespace().count();
            let is_unit =
                words == 1 || (words == 2 && unit.starts_with(|c: char| c.is_ascii_digit()));
            return (is_unit && !origin.is_empty()).then_some((unit, origin));
        }
        start += word.len();
    }
    None
}

impl Calendar {
    /// The calendar that a variable's attributes state, if they state one.
    pub fn stated(attributes: &Attributes) -> Option<Result<Self>> {
        let name = attributes.calendar_name();
        let lengths = attributes.numbers("month_lengths");
        if lengths.is_empty() {
            return name.as_deref().map(Self::parse);
        }
        let restates = |calendar: &Self| {
            let days = (1..=12).map(|month| f64::from(calendar.days_in_month(1, month)));
            matches!(calendar, Self::NoLeap | Self::AllLeap | Self::Day360)
                && attributes.get("leap_year").is_none()
                && days.eq(lengths.iter().map(|length| length.to_f64()))
        };
        let named = name.and_then(|name| Self::parse(&name).ok()).filter(restates);
        Some(named.context("ncops cannot follow a calendar that month_lengths defines"))
    }
}

impl TimeUnits {
    /// Seconds in which to count dates that a file gives as text.
    pub(super) fn seconds(calendar: Calendar) -> Self {
        Self { calendar, origin: Instant(0), step: TimeStep::Nanos(NANOS_PER_SECOND) }
    }

    /// The calendar months in one step, if steps are counted in those.
    pub(super) fn months_a_step(&self) -> Option<i64> {
        if let TimeStep::Months(months) = self.step { Some(months) } else { None }
    }

    /// The same steps from another origin.
    pub(super) fn counted_from(self, origin: Instant) -> Self {
        Self { origin, ..self }
    }

    /// Reads a variable's own units and calendar.
    pub fn of(attributes: &Attributes) -> Result<Self> {
        let units = attributes.units().context("there is no units attribute")?;
        Self::in_calendar(&units, Calendar::stated(attributes).transpose()?.unwrap_or_default())
    }

    /// Whether values are the digits of dates, between which they are no use for arithmetic.
    pub fn spells_dates(&self) -> bool {
        matches!(self.step, TimeStep::Digits(_))
    }

    /// Reads a `units` attribute with its `calendar` attribute, if there is one.
    pub fn parse(units: &str, calendar: Option<&str>) -> Result<Self> {
        Self::in_calendar(units, Calendar::parse(calendar.unwrap_or_default())?)
    }

    pub fn in_calendar(units: &str, calendar: Calendar) -> Result<Self> {
        if let Some(digits) = Digits::of(units) {
            return Ok(Self { calendar, origin: Instant(0), step: TimeStep::Digits(digits) });
        }
        let Some((unit, origin)) = split_units(units) else {
            bail!("the units \"{units}\" are not of the form \"days since 2000-01-01\"");
        };
        let read = || {
            Ok(Self {
                calendar,
                step: TimeStep::parse(unit, calendar)?,
                origin: calendar.parse_instant(origin)?,
            })
        };
        read().map_err(|error: anyhow::Error| {
            error.context(format!("cannot read the time units \"{units}\""))
        })
    }

    /// The date of a coordinate value. Fails on NaN and on values as absurd as a fill value.
    pub fn decode(&self, value: f64) -> Result<DateTime> {
        self.calendar.date_time(self.instant(value)?)
    }

    /// The coordinate value of a date. Fails if the calendar has no such date.
    pub fn encode(&self, date: DateTime) -> Result<f64> {
        self.value(self.calendar.instant(date)?)
    }

    /// The instant of a date as people type it, or of a time such as `3 days since 2000-01-01`.
    pub fn parse_instant(&self, text: &str) -> Result<Instant> {
        if let Some((number, units)) = text.trim().split_once(char::is_whitespace)
            && let Ok(number) = number.parse()
            && is_time_units(units)
        {
            return Self::in_calendar(units, self.calendar)?.instant(number);
        }
        self.calendar.parse_instant(text)
    }

    /// The coordinate value of such text.
    pub fn encode_text(&self, text: &str) -> Result<f64> {
        self.value(self.parse_instant(text)?)
    }

    /// The instant of a coordinate value, on the whole second or microsecond where rounding explains the rest.
    pub fn instant(&self, value: f64) -> Result<Instant> {
        let nanos = match self.step {
            TimeStep::Nanos(step) => scaled(value, step).map(|nanos| self.origin.0 + nanos),
            TimeStep::Months(step) => self.after_months(value * step as f64),
            TimeStep::Digits(digits) => digits.instant(value, self.calendar),
        };
        nanos.map(Instant).with_context(|| format!("{value:?} is not a usable time"))
    }

    /// The coordinate value of an instant in this calendar.
    pub fn value(&self, instant: Instant) -> Result<f64> {
        match self.step {
            TimeStep::Nanos(step) => Ok(ratio(instant.0 - self.origin.0, step)),
            TimeStep::Digits(digits) => digits.value(instant, self.calendar),
            TimeStep::Months(step) => {
                let month =
                    |at| self.calendar.date_time(at).map(|date| self.calendar.month_number(date));
                let mut whole = month(instant)? - month(self.origin)?;
                whole -= i64::from(self.anniversary(whole)? > instant.0);
                let (start, end) = (self.anniversary(whole)?, self.anniversary(whole + 1)?);
                Ok((whole as f64 + ratio(instant.0 - start, end - start)) / step as f64)
            }
        }
    }

    /// The value that means in `target` what `value` means here. Fails if the calendars differ.
    pub fn rebase(&self, value: f64, target: &TimeUnits) -> Result<f64> {
        ensure!(
            self.calendar == target.calendar,
            "the calendars {} and {} differ",
            self.calendar,
            target.calendar
        );
        match (self.step, target.step) {
            // One addition keeps every bit that the result can hold.
            (TimeStep::Nanos(from), TimeStep::Nanos(to)) if from == to => {
                Ok(value + ratio(self.origin.0 - target.origin.0, to))
            }
            _ => target.value(self.instant(value)?),
        }
    }

    /// The instant a whole number of months after the origin; the 31st becomes a shorter month's last day.
    fn anniversary(&self, months: i64) -> Result<i128> {
        let first = self.calendar.month_number(self.calendar.date_time(self.origin)?);
        let into_month = self.origin.0 - self.calendar.month_start(first)?.0;
        let start = self.calendar.month_start(first + months)?.0;
        let last_day = self.calendar.month_start(first + months + 1)?.0 - NANOS_PER_DAY;
        Ok((start + into_month).min(last_day + into_month % NANOS_PER_DAY))
    }

    fn after_months(&self, months: f64) -> Option<i128> {
        // A twelfth of a year is not exact in binary.
        let months = if (months - months.round()).abs() < 1e-9 { months.round() } else { months };
        let whole = (months.abs() < 1e12).then_some(months.floor())?;
        let (start, end) =
            (self.anniversary(whole as i64).ok()?, self.anniversary(whole as i64 + 1).ok()?);
        Some(start + scaled(months - whole, end - start)?)
    }
}

impl TimeStep {
    fn parse(unit: &str, calendar: Calendar) -> Result<Self> {
        let lower = unit.to_ascii_lowercase();
        let (count, name) = lower.split_once(char::is_whitespace).unwrap_or(("1", &lower));
        let count = count.parse::<u16>().ok().filter(|&count| count > 0).map(i64::from);
        let months =
            match (count, name.trim().trim_end_matches('s').trim_start_matches("calendar_")) {
                (Some(count), "month" | "mon") => count,
                (Some(count), "year" | "yr") => 12 * count,
                _ => {
                    let seconds = Unit::parse(&lower)?.conversion_to(&Unit::SECOND);
                    let nanos = seconds.map_or(0.0, |seconds| seconds.apply(1e9).round());
                    ensure!((1.0..1e20).contains(&nanos), "\"{unit}\" is not a unit of time");
                    return Ok(Self::Nanos(nanos as i128));
                }
            };
        Ok(if calendar == Calendar::Day360 {
            Self::Nanos(i128::from(months) * 30 * NANOS_PER_DAY)
        } else {
            Self::Months(months)
        })
    }
}

/// `value` steps in nanoseconds, without the noise of its last bits.
fn scaled(value: f64, step: i128) -> Option<i128> {
    let size = value.abs() * step as f64;
    let whole = (size < 1e26).then(|| value.trunc() as i128 * step)?;
    if value.fract() == 0.0 {
        return Some(whole);
    }
    let nanos = whole + (value.fract() * step as f64).round() as i128;
    let nearest = |grain: i128| (nanos + grain / 2).div_euclid(grain) * grain;
    let noise =
        (2.0 * f64::EPSILON * size).max(if step >= NANOS_PER_SECOND { 1000.0 } else { 0.0 });
    let rounded = [NANOS_PER_SECOND, 1000]
        .map(nearest)
        .into_iter()
        .find(|round| ((round - nanos) as f64).abs() <= noise);
    Some(rounded.unwrap_or(nanos))
}

/// The quotient, correctly rounded for all whole seconds, so that a typed date equals the stored value.
fn ratio(nanos: i128, step: i128) -> f64 {
    let common = [NANOS_PER_SECOND, 1000]
        .into_iter()
        .find(|grain| nanos % grain == 0 && step % grain == 0)
        .unwrap_or(1);
    (nanos / common) as f64 / (step / common) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(text: &str, calendar: &str) -> TimeUnits {
        TimeUnits::parse(text, Some(calendar)).unwrap()
    }

    #[test]
    fn values_decode_and_encode() {
        for (text, calendar, value, date) in [
            ("days since 1990-01-01 00:00:00", "360_day", 3659.0, "2000-02-30 00:00:00"),
            ("seconds since 1981-01-01", "standard", 400_000_600.0, "1993-09-04 15:16:40"),
            ("hours since 1-1-1 00:00:0.0", "standard", 17_067_072.0, "1948-01-01 00:00:00"),
            ("Days since 0001-01-01", "noleap", 730_000.0 + 1.0 / 24.0, "2001-01-01 01:00:00"),
            ("ms since 1970-01-01T00:00:00Z", "", -500.0, "1969-12-31 23:59:59.5"),
            ("months since 2000-01-01", "standard", 1.5, "2000-02-15 12:00:00"),
            ("months since 2000-01-31", "standard", 1.0, "2000-02-29 00:00:00"),
            ("3 hours since 2000-01-01", "standard", 9.0, "2000-01-02 03:00:00"),
            ("3 months since 2000-01-01", "standard", 2.0, "2000-07-01 00:00:00"),
            ("day as %Y%m%d.%f", "standard", 20_000_229.75, "2000-02-29 18:00:00"),
            ("month as %Y%m.%f", "360_day", 200_002.5, "2000-02-16 00:00:00"),
            ("years since 1850-7-1", "noleap", -2.0, "1848-07-01 00:00:00"),
        ] {
            assert_eq!(units(text, calendar).decode(value).unwrap().to_string(), date);
            assert_eq!(units(text, calendar).encode_text(date).unwrap(), value, "{text}");
        }
    }

    #[test]
    fn rebasing_follows_origin_unit_and_calendar() {
        let target = units("days since 2004-01-01", "noleap");
        assert_eq!(units("days since 2005-1-1", "365_day").rebase(15.5, &target).unwrap(), 380.5);
        assert_eq!(
            units("hours since 2004-03-01 06:00", "noleap").rebase(6.0, &target).unwrap(),
            59.5
        );
        assert_eq!(target.encode_text("2 days since 2004-02-01").unwrap(), 33.0);
        assert_eq!(units("d since 2004-1-1 0:0:0", "365_day"), target);
        assert!(units("days since 2004-01-01", "standard").rebase(0.0, &target).is_err());
    }

    #[test]
    fn nonsense_is_refused() {
        for text in [
            "days",
            "days since",
            "metres since 2000-1-1",
            "days since launch",
            "days since 2001-2-29",
        ] {
            assert!(TimeUnits::parse(text, None).is_err(), "{text}");
        }
        for text in ["days since 2000-1-1", "months since 2000-1-1"] {
            for value in [f64::NAN, f64::INFINITY, 9.969e36, -1e300] {
                assert!(units(text, "standard").decode(value).is_err());
            }
        }
    }
}
