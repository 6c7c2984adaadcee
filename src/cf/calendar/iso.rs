//! Dates in ISO 8601, spelt to one precision so that a reader finds a whole series in one format.

use super::DateTime;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum IsoPrecision {
    #[default]
    Day,
    Second,
    Microsecond,
    Nanosecond,
}

impl IsoPrecision {
    /// The least that spells `date` in full.
    pub fn of(date: DateTime) -> Self {
        match date.nanosecond {
            0 if date.nanos_of_day() == 0 => Self::Day,
            0 => Self::Second,
            nanos if nanos % 1000 == 0 => Self::Microsecond,
            _ => Self::Nanosecond,
        }
    }

    /// Appends `2000-01-31` or `2000-01-31T12:00:00`. A table may hold millions, and `write!` is slow.
    pub fn write(self, out: &mut Vec<u8>, date: DateTime) {
        let mut put = |mark: &str, value: u32, digits: u32| {
            out.extend_from_slice(mark.as_bytes());
            let places = (0..digits.max(value.max(1).ilog10() + 1)).rev();
            out.extend(places.map(|place| b'0' + (value / 10_u32.pow(place) % 10) as u8));
        };
        put(if date.year < 0 { "-" } else { "" }, date.year.unsigned_abs(), 4);
        put("-", date.month.into(), 2);
        put("-", date.day.into(), 2);
        if self > Self::Day {
            put("T", date.hour.into(), 2);
            put(":", date.minute.into(), 2);
            put(":", date.second.into(), 2);
        }
        match self {
            Self::Day | Self::Second => {}
            Self::Microsecond => put(".", date.nanosecond / 1000, 6),
            Self::Nanosecond => put(".", date.nanosecond, 9),
        }
    }
}
