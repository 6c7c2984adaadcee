//! Dates as people type them and as `units` attributes spell them.

use std::str::FromStr;

use anyhow::{Result, anyhow};

use super::DateTime;

/// Whether a typed limit is meant as a date rather than as a number: `2000-1` is, `-5` and `1e-3` are not.
pub fn looks_like_date(text: &str) -> bool {
    let mut cursor = DateCursor(text.trim());
    cursor.skip(&["-", "+"]);
    let year = cursor.digits();
    let separated = cursor.skip(&["-", "/"]) || year.len() == 8 && cursor.skip(&["T"]);
    !year.is_empty() && separated && !cursor.digits().is_empty()
}

/// How much of a date was typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypedDate {
    /// The first of a month that was typed without a day.
    Month(DateTime),
    /// A day without a time. No calendar has checked it.
    Day(DateTime),
}

impl TypedDate {
    /// `None` for text with a time of day, and for what is no date.
    pub fn parse(text: &str) -> Option<Self> {
        let mut cursor = DateCursor(text.trim());
        let date = cursor.date().filter(|_| cursor.0.is_empty() && looks_like_date(text))?;
        let numbers = text.split(['-', '/']).filter(|part| !part.trim().is_empty()).count();
        Some(if numbers == 2 { Self::Month(date) } else { Self::Day(date) })
    }
}

/// The local date and time, and the zone in minutes east of Greenwich. Omitted fields take their least value.
pub(super) fn parse(text: &str) -> Result<(DateTime, i32)> {
    DateCursor(text.trim()).date_time().ok_or_else(|| {
        anyhow!("\"{text}\" is not a date; write it like 2000-01-31 or 2000-01-31T12:00:00")
    })
}

struct DateCursor<'a>(&'a str);

impl<'a> DateCursor<'a> {
    fn skip(&mut self, any_of: &[&str]) -> bool {
        let starts = |word: &&&str| {
            self.0.get(..word.len()).is_some_and(|head| head.eq_ignore_ascii_case(word))
        };
        any_of.iter().find(starts).map(|word| self.0 = &self.0[word.len()..]).is_some()
    }

    fn skip_blanks(&mut self) {
        self.0 = self.0.trim_start();
    }

    fn digits(&mut self) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    /// The number after a separator, or `absent` when there is no separator.
    fn field<T: FromStr>(&mut self, separators: &[&str], absent: T) -> Option<T> {
        if !self.skip(separators) {
            return Some(absent);
        }
        // Fortran's I2 format pads with a blank: "1850- 1- 1".
        self.skip_blanks();
        self.digits().parse().ok()
    }

    fn date_time(mut self) -> Option<(DateTime, i32)> {
        let mut time = self.date()?;
        self.skip_blanks();
        if self.skip(&["T", "_"]) || self.0.starts_with(|c: char| c.is_ascii_digit()) {
            self.clock(&mut time)?;
            self.skip_blanks();
        }
        let zone = self.zone()?;
        self.0.is_empty().then_some((time, zone))
    }

    fn date(&mut self) -> Option<DateTime> {
        let sign = if self.0.starts_with('-') { -1 } else { 1 };
        self.skip(&["-", "+"]);
        let head = self.digits();
        let (year, month, day) = if head.len() == 8 && !self.0.starts_with(['-', '/']) {
            (&head[..4], head[4..6].parse().ok()?, head[6..].parse().ok()?)
        } else {
            (head, self.field(&["-", "/"], 1)?, self.field(&["-", "/"], 1)?)
        };
        Some(DateTime::midnight(sign * year.parse::<i32>().ok()?, month, day))
    }

    fn clock(&mut self, time: &mut DateTime) -> Option<()> {
        let head = self.digits();
        (time.hour, time.minute, time.second) = match head.len() {
            4 => (head[..2].parse().ok()?, head[2..].parse().ok()?, 0),
            6 => (head[..2].parse().ok()?, head[2..4].parse().ok()?, head[4..].parse().ok()?),
            _ => (head.parse().ok()?, self.field(&[":"], 0)?, self.field(&[":"], 0)?),
        };
        if self.skip(&["."]) {
            time.nanosecond = format!("{:0<9.9}", self.digits()).parse().ok()?;
        }
        Some(())
    }

    fn zone(&mut self) -> Option<i32> {
        self.skip(&["Z", "UTC", "GMT"]);
        self.skip_blanks();
        if self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.0.starts_with('-') { -1 } else { 1 };
        self.skip(&["-", "+"]);
        let head = self.digits();
        let number: i32 = head.parse().ok()?;
        let (hours, minutes) = if head.len() > 2 {
            (number / 100, number % 100)
        } else {
            (number, self.field(&[":"], 0)?)
        };
        (hours < 24 && minutes < 60).then(|| sign * (hours * 60 + minutes))
    }
}

#[cfg(test)]
mod tests {
    use super::super::Calendar;
    use super::*;

    fn read(text: &str) -> Result<String> {
        Ok(Calendar::Standard.date_time(Calendar::Standard.parse_instant(text)?)?.to_string())
    }

    #[test]
    fn spellings_of_one_instant_agree() {
        #[rustfmt::skip]
        let spellings = [
            "2000", "2000-1", "2000-1-1", " 2000-01-01\r\n", "2000/01/01", "20000101", "20000101T000000Z",
            "2000-01-01 0:0", "2000-01-01T00:00:00Z", "2000-01-01t00z", "2000-01-01_00:00:00", "2000- 1- 1  0: 0: 0",
            "2000-01-01 00:00:0.0 UTC", "2000-01-01 00:00:00 0:00", "2000-01-01T05:30+05:30", "2000-01-01 0530 +0530",
            "1999-12-31 18:00:00 -6", "1999-12-31 24:00",
        ];
        for text in spellings {
            assert_eq!(read(text).unwrap(), "2000-01-01 00:00:00", "{text}");
        }
        assert_eq!(read("1993-09-04T15:16:40.500Z").unwrap(), "1993-09-04 15:16:40.5");
    }

    #[test]
    fn other_text_is_refused() {
        for text in [
            "",
            "-",
            "2000-",
            "2000-13-01",
            "2000-1-0",
            "31/01/2000",
            "2000-1-1 25:00",
            "2000-1-1 noon",
        ] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn numbers_do_not_look_like_dates() {
        assert!(
            ["2000-1", "-500-01-01", "2000/1/1", "20000101T00"].into_iter().all(looks_like_date)
        );
        assert!(
            !["2000", "-5", "1e-3", "1.5", "10 m s-1", "20000101", ""]
                .into_iter()
                .any(looks_like_date)
        );
    }

    #[test]
    fn random_text_is_refused_or_reads_back_the_same() {
        let pieces = [
            "2000",
            "1",
            "12",
            "0",
            "99999999999",
            "20000101",
            "-",
            "-",
            ":",
            " ",
            "T",
            "Z",
            ".",
            "+",
            "é",
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            looks_like_date(&text);
            if let Ok(clean) = read(&text) {
                assert_eq!(read(&clean).unwrap(), clean, "{text}");
            }
        }
    }
}
