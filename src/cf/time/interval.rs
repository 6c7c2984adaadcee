//! The stretch of time that a record stands for.

use anyhow::Result;

use crate::cf::calendar::{Calendar, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub start: Instant,
    pub end: Instant,
}

impl Interval {
    /// `count` months from the one that [`Calendar::month_number`] numbers `first`.
    pub(super) fn of_months(calendar: Calendar, first: i64, count: i64) -> Result<Self> {
        Ok(Self { start: calendar.month_start(first)?, end: calendar.month_start(first + count)? })
    }

    pub fn middle(self) -> Instant {
        Instant(self.start.0 + self.nanos() / 2)
    }

    pub fn nanos(self) -> i128 {
        self.end.0 - self.start.0
    }

    pub(super) fn within(self, other: Self) -> Self {
        let start = self.start.max(other.start);
        Self { start, end: self.end.min(other.end).max(start) }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}
