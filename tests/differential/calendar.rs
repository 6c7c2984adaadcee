//! CF's calendars, by counting days one month at a time. Good from 1900 on.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calendar(pub Option<&'static str>);

impl Calendar {
    pub const NAMES: [&str; 9] = [
        "standard",
        "gregorian",
        "proleptic_gregorian",
        "julian",
        "noleap",
        "365_day",
        "all_leap",
        "366_day",
        "360_day",
    ];

    fn month_length(self, year: i32, month: usize) -> f64 {
        let is_leap = match self.0 {
            Some("360_day") => return 30.0,
            Some("noleap" | "365_day") => false,
            Some("all_leap" | "366_day") => true,
            Some("julian") => year % 4 == 0,
            _ => year % 4 == 0 && (year % 100 != 0 || year % 400 == 0),
        };
        let february = if is_leap { 29 } else { 28 };
        [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month].into()
    }

    /// The days from the start of `year` to that of 2000.
    pub fn days_before_2000(self, year: i32) -> f64 {
        (year..2000).flat_map(|year| (0..12).map(move |month| self.month_length(year, month))).sum()
    }

    /// The date, to the hour, that is `days` after the start of 2000.
    pub fn date(self, mut days: f64) -> String {
        let (mut year, mut month) = (2000, 0);
        while days >= self.month_length(year, month) {
            days -= self.month_length(year, month);
            (year, month) = (year + (month as i32 + 1) / 12, (month + 1) % 12);
        }
        let hour = (days.fract() * 24.0).floor();
        format!("{year}-{:02}-{:02} {hour:02}:00:00", month + 1, days.floor() + 1.0)
    }

    /// For `days` or `hours since YEAR-01-01`: the units in a day, and the days from then to 2000.
    pub fn origin(self, units: &str) -> Option<(f64, f64)> {
        let (unit, date) = units.split_once(" since ")?;
        let per_day = if unit == "hours" { 24.0 } else { 1.0 };
        Some((per_day, self.days_before_2000(date[..4].parse().unwrap())))
    }
}
