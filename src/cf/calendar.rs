//! The CF calendars: dates to day numbers and instants, and back.

mod iso;
mod typed;

use std::fmt;

use anyhow::{Result, bail, ensure};
pub use iso::IsoPrecision;
pub use typed::{TypedDate, looks_like_date};

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

/// Years further from zero are refused. Palaeoclimate runs reach a few hundred million.
pub const YEAR_LIMIT: i32 = 999_999_999;

/// The day number of 1582-10-15, which follows 1582-10-04 in the standard calendar.
const GREGORIAN_START: i64 = 578_101;

/// The months (year, month) that began just after a leap second.
#[rustfmt::skip]
const LEAP_SECONDS: [(i64, u8); 27] = [
    (1972, 7), (1973, 1), (1974, 1), (1975, 1), (1976, 1), (1977, 1), (1978, 1), (1979, 1), (1980, 1),
    (1981, 7), (1982, 7), (1983, 7), (1985, 7), (1988, 1), (1990, 1), (1991, 1), (1992, 7), (1993, 7),
    (1994, 7), (1996, 1), (1997, 7), (1999, 1), (2006, 1), (2009, 1), (2012, 7), (2015, 7), (2017, 1),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Calendar {
    /// Julian until 1582-10-04, Gregorian from the next day, 1582-10-15.
    #[default]
    Standard,
    ProlepticGregorian,
    Julian,
    NoLeap,
    AllLeap,
    Day360,
    /// Gregorian, counting leap seconds.
    Utc,
    /// Gregorian, in atomic time.
    Tai,
}

/// A date and time of day. It means something only with a calendar; dates of one calendar sort in time order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DateTime {
    pub year: i32,
    pub month: u8,
    pub day: u8,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
    pub nanosecond: u32,
}

/// Nanoseconds from a fixed point of one calendar. Instants of different calendars are not comparable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(pub i128);

impl Instant {
    pub fn seconds(self) -> f64 {
        self.0 as f64 / NANOS_PER_SECOND as f64
    }

    /// On the nearest whole second.
    pub fn from_seconds(seconds: f64) -> Self {
        Self(seconds.round() as i128 * NANOS_PER_SECOND)
    }

    pub fn days_since(self, earlier: Instant) -> f64 {
        (self.0 - earlier.0) as f64 / NANOS_PER_DAY as f64
    }
}

impl DateTime {
    /// The start of a day.
    pub const fn midnight(year: i32, month: u8, day: u8) -> Self {
        Self { year, month, day, hour: 0, minute: 0, second: 0, nanosecond: 0 }
    }

    /// `2000-01-31`, with the time of day unless that is midnight.
    pub fn brief(&self) -> String {
        self.to_string().trim_end_matches(" 00:00:00").to_owned()
    }

    pub(super) fn nanos_of_day(&self) -> i128 {
        let seconds =
            (i128::from(self.hour) * 60 + i128::from(self.minute)) * 60 + i128::from(self.second);
        seconds * NANOS_PER_SECOND + i128::from(self.nanosecond)
    }
}

/// `2000-01-31 12:00:00`, with a fraction of a second only where there is one.
impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { year, month, day, hour, minute, second, nanosecond } = *self;
        let sign = if year < 0 { "-" } else { "" };
        write!(
            f,
            "{sign}{:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}",
            year.unsigned_abs()
        )?;
        if nanosecond > 0 {
            write!(f, ".{}", format!("{nanosecond:09}").trim_end_matches('0'))?;
        }
        Ok(())
    }
}

impl fmt::Display for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Standard => "standard",
            Self::ProlepticGregorian => "proleptic_gregorian",
            Self::Julian => "julian",
            Self::NoLeap => "noleap",
            Self::AllLeap => "all_leap",
            Self::Day360 => "360_day",
            Self::Utc => "utc",
            Self::Tai => "tai",
        })
    }
}

impl Calendar {
    /// Reads a `calendar` attribute, in any case and with the synonyms found in real files.
    pub fn parse(name: &str) -> Result<Self> {
        let letters: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
        Ok(match letters.to_ascii_lowercase().as_str() {
            "" | "standard" | "gregorian" => Self::Standard,
            "prolepticgregorian" => Self::ProlepticGregorian,
            "julian" => Self::Julian,
            "noleap" | "365day" | "365days" | "365" => Self::NoLeap,
            "allleap" | "366day" | "366days" | "366" => Self::AllLeap,
            "360day" | "360days" | "360" | "thirtydaymonths" => Self::Day360,
            "utc" => Self::Utc,
            "tai" => Self::Tai,
            "none" => bail!("the calendar \"none\" has no dates"),
            _ => bail!(
                "unknown calendar \"{name}\"; the CF calendars are standard, proleptic_gregorian, julian, \
                 noleap, all_leap, 360_day, utc and tai"
            ),
        })
    }

    /// The instant of a date as people type it, such as `2000-1-1`, `2000-01-01 0:0` or `2000-01-01T00:00:00Z`.
    pub fn parse_instant(self, text: &str) -> Result<Instant> {
        let (local, minutes_east) = typed::parse(text)?;
        Ok(Instant(self.instant(local)?.0 - i128::from(minutes_east) * 60 * NANOS_PER_SECOND))
    }

    /// Fails for a date that this calendar does not have. `24:00:00` is the end of the day.
    pub fn instant(self, time: DateTime) -> Result<Instant> {
        let DateTime { year, month, day, hour, minute, second, nanosecond } = time;
        ensure!(
            year.unsigned_abs() <= YEAR_LIMIT.unsigned_abs(),
            "year {year} is beyond the limit of {YEAR_LIMIT}"
        );
        ensure!((1..=12).contains(&month), "{time} is not a date: there is no month {month}");
        let end_of_day = (hour, minute, second, nanosecond) == (24, 0, 0, 0);
        ensure!(
            (hour < 24 || end_of_day) && minute < 60 && second <= 60 && nanosecond < 1_000_000_000,
            "{time} is not a time of day"
        );
        let year = self.to_astronomical(year);
        let number = self.day_number(year, month, day);
        ensure!(
            self.civil(number) == (year, month, day),
            "{time} is not a date in the {self} calendar"
        );
        let leaps = self.leap_seconds().iter().filter(|&&start| start <= (year, month)).count();
        Ok(Instant(
            i128::from(number) * NANOS_PER_DAY
                + time.nanos_of_day()
                + leaps as i128 * NANOS_PER_SECOND,
        ))
    }

    /// Fails only beyond [`YEAR_LIMIT`].
    pub fn date_time(self, instant: Instant) -> Result<DateTime> {
        let limit = i128::from(YEAR_LIMIT) * 366 * NANOS_PER_DAY;
        ensure!(
            (-limit..=limit).contains(&instant.0),
            "the time lies beyond the limit of {YEAR_LIMIT} years"
        );
        let (mut nanos, mut in_leap_second) = (instant.0, false);
        for &(year, month) in self.leap_seconds() {
            let past = nanos - i128::from(self.day_number(year, month, 1)) * NANOS_PER_DAY;
            if past >= 0 {
                in_leap_second = past < NANOS_PER_SECOND;
                nanos -= NANOS_PER_SECOND;
            }
        }
        let number = nanos.div_euclid(NANOS_PER_DAY);
        let of_day = (nanos - number * NANOS_PER_DAY) as u64;
        let (year, month, day) = self.civil(number as i64);
        let seconds = of_day / 1_000_000_000;
        Ok(DateTime {
            year: self.to_numbered(year),
            month,
            day,
            hour: (seconds / 3600) as u8,
            minute: (seconds / 60 % 60) as u8,
            second: (seconds % 60) as u8 + u8::from(in_leap_second),
            nanosecond: (of_day % 1_000_000_000) as u32,
        })
    }

    /// The number of days that a month (1 to 12) has: 21 for October 1582 in the standard calendar.
    pub fn days_in_month(self, year: i32, month: u8) -> u32 {
        let year = self.to_astronomical(year);
        let next = if month == 12 {
            self.day_number(year + 1, 1, 1)
        } else {
            self.day_number(year, month + 1, 1)
        };
        (next - self.day_number(year, month, 1)) as u32
    }

    /// The mean length of a year.
    pub fn days_a_year(self) -> f64 {
        match self {
            Self::NoLeap => 365.0,
            Self::AllLeap => 366.0,
            Self::Day360 => 360.0,
            Self::Julian => 365.25,
            Self::Standard | Self::ProlepticGregorian | Self::Utc | Self::Tai => 365.2425,
        }
    }

    pub fn days_in_year(self, year: i32) -> u32 {
        let year = self.to_astronomical(year);
        (self.day_number(year + 1, 1, 1) - self.day_number(year, 1, 1)) as u32
    }

    /// 1 on the first of January.
    pub fn day_of_year(self, date: DateTime) -> u32 {
        let year = self.to_astronomical(date.year);
        (self.day_number(year, date.month, date.day) - self.day_number(year, 1, 1) + 1) as u32
    }

    /// Counts months without a break, also in the calendars that have no year 0.
    pub fn month_number(self, date: DateTime) -> i64 {
        self.to_astronomical(date.year) * 12 + i64::from(date.month) - 1
    }

    /// The first instant of the month that [`Calendar::month_number`] gives this number.
    pub fn month_start(self, number: i64) -> Result<Instant> {
        let year = number.div_euclid(12);
        ensure!(
            year.abs() < i64::from(YEAR_LIMIT),
            "year {year} is beyond the limit of {YEAR_LIMIT}"
        );
        self.instant(DateTime::midnight(self.to_numbered(year), number.rem_euclid(12) as u8 + 1, 1))
    }

    /// The number of the month that holds an instant.
    pub fn month_of(self, instant: Instant) -> Result<i64> {
        Ok(self.month_number(self.date_time(instant)?))
    }

    fn leap_seconds(self) -> &'static [(i64, u8)] {
        if self == Self::Utc { &LEAP_SECONDS } else { &[] }
    }

    fn skips_year_zero(self) -> bool {
        matches!(self, Self::Standard | Self::Julian)
    }

    /// Where year -1 precedes year 1, a year 0 (the mark of a climatology) is read as year 1, as UDUNITS does.
    fn to_astronomical(self, year: i32) -> i64 {
        i64::from(year) + i64::from(year <= 0 && self.skips_year_zero())
    }

    fn to_numbered(self, astronomical: i64) -> i32 {
        (astronomical - i64::from(astronomical <= 0 && self.skips_year_zero())) as i32
    }

    /// Days from the start of year 0; for the Julian calendar, from that of the Gregorian year 0.
    fn day_number(self, year: i64, month: u8, day: u8) -> i64 {
        let multiples_before = |step: i64| (year + step - 1).div_euclid(step);
        let (new_year, leap) = match self {
            Self::Standard if (year, month, day) < (1582, 10, 15) => {
                return Self::Julian.day_number(year, month, day);
            }
            Self::Day360 => return year * 360 + (i64::from(month) - 1) * 30 + i64::from(day) - 1,
            Self::NoLeap => (year * 365, false),
            Self::AllLeap => (year * 366, true),
            Self::Julian => (year * 365 + multiples_before(4) - 2, year % 4 == 0),
            Self::Standard | Self::ProlepticGregorian | Self::Utc | Self::Tai => (
                year * 365 + multiples_before(4) - multiples_before(100) + multiples_before(400),
                year % 4 == 0 && (year % 100 != 0 || year % 400 == 0),
            ),
        };
        const DAYS_BEFORE: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
        new_year
            + DAYS_BEFORE[usize::from(month.clamp(1, 12)) - 1]
            + i64::from(leap && month > 2)
            + i64::from(day)
            - 1
    }

    /// The inverse of [`Calendar::day_number`].
    fn civil(self, number: i64) -> (i64, u8, u8) {
        let (calendar, days_in_400_years) = match self {
            Self::Standard if number < GREGORIAN_START => return Self::Julian.civil(number),
            Self::Day360 => (self, 360 * 400),
            Self::NoLeap => (self, 365 * 400),
            Self::AllLeap => (self, 366 * 400),
            Self::Julian => (self, 146_100),
            _ => (Self::ProlepticGregorian, 146_097),
        };
        // Both estimates are never too early, and at most two steps too late.
        let mut year = (number * 400).div_euclid(days_in_400_years) + 1;
        while calendar.day_number(year, 1, 1) > number {
            year -= 1;
        }
        let mut month = ((number - calendar.day_number(year, 1, 1)) / 29 + 1).min(12) as u8;
        while calendar.day_number(year, month, 1) > number {
            month -= 1;
        }
        (year, month, (number - calendar.day_number(year, month, 1) + 1) as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days_between(calendar: Calendar, from: &str, to: &str) -> f64 {
        calendar.parse_instant(to).unwrap().days_since(calendar.parse_instant(from).unwrap())
    }

    #[test]
    fn the_standard_calendar_skips_ten_days_in_1582() {
        assert_eq!(days_between(Calendar::Standard, "1582-10-04", "1582-10-15"), 1.0);
        assert_eq!(days_between(Calendar::ProlepticGregorian, "1582-10-04", "1582-10-15"), 11.0);
        assert_eq!(Calendar::Standard.days_in_year(1582), 355);
        assert_eq!(Calendar::Standard.days_in_month(1582, 10), 21);
        for day in 5..15 {
            assert!(Calendar::Standard.instant(DateTime::midnight(1582, 10, day)).is_err());
        }
    }

    #[test]
    fn each_calendar_has_its_own_february() {
        let lengths = |name| {
            [1500, 1900, 2000, 2001].map(|y| Calendar::parse(name).unwrap().days_in_month(y, 2))
        };
        assert_eq!(lengths("Gregorian"), [29, 28, 29, 28]);
        assert_eq!(lengths("proleptic_gregorian"), [28, 28, 29, 28]);
        assert_eq!(lengths("julian"), [29, 29, 29, 28]);
        assert_eq!(lengths("365_day"), [28; 4]);
        assert_eq!(lengths("366_day"), [29; 4]);
        assert_eq!(lengths("360_day"), [30; 4]);
        assert!(Calendar::Day360.parse_instant("2000-02-30").is_ok());
        assert!(Calendar::Day360.parse_instant("2000-01-31").is_err());
        assert!(Calendar::NoLeap.parse_instant("2000-02-29").is_err());
    }

    #[test]
    fn only_historical_calendars_lack_a_year_zero() {
        assert_eq!(days_between(Calendar::Julian, "-1-12-31", "1-1-1"), 1.0);
        assert_eq!(days_between(Calendar::NoLeap, "-1-12-31", "1-1-1"), 366.0);
    }

    #[test]
    fn utc_counts_leap_seconds() {
        let at = |text| Calendar::Utc.parse_instant(text).unwrap();
        assert_eq!(at("2017-01-01").0 - at("2016-12-31 23:59:58").0, 3 * NANOS_PER_SECOND);
        for text in ["2016-12-31 23:59:59", "2016-12-31 23:59:60", "2017-01-01 00:00:00"] {
            assert_eq!(Calendar::Utc.date_time(at(text)).unwrap().to_string(), text);
        }
    }

    #[test]
    fn instants_survive_a_round_trip_through_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for name in [
            "standard",
            "proleptic_gregorian",
            "julian",
            "noleap",
            "all_leap",
            "360_day",
            "utc",
            "tai",
        ] {
            let calendar = Calendar::parse(name).unwrap();
            for _ in 0..3000 {
                let reach = 10_i128.pow(random.u32(2..12)) * NANOS_PER_DAY;
                let instant = Instant(random.i128(-reach..reach));
                let text = calendar.date_time(instant).unwrap().to_string();
                assert_eq!(calendar.parse_instant(&text).unwrap(), instant, "{name} {text}");
            }
        }
    }
}
