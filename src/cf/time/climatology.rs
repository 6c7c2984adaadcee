//! Climatological time, in which a record stands for its month or season in any year.

use anyhow::Result;

use super::{Interval, Timeline};
use crate::cf::calendar::{Instant, NANOS_PER_DAY};

/// The days in a season.
const SEASON: std::ops::Range<i128> = 85..96;

/// A month, a day and a time, which mean the same in any year and calendar.
type Phase = (u8, u8, i128);

impl Timeline {
    /// A function that gives the months that a climatological record stands for, in the year of its
    /// stamp. It gives `None` where the spacing of the stamps tells as much.
    pub(super) fn climatological_extents(&self) -> impl Fn(usize) -> Result<Option<Interval>> {
        let calendar = self.calendar();
        // The first month and the number of them, where bounds are whole months around the stamp.
        let stated = move |record: usize| {
            let (bounds, month) =
                (self.bounds(record)?, calendar.month_of(self.stamp(record)?).ok()?);
            let whole = |end: Instant| {
                calendar
                    .month_of(end)
                    .ok()
                    .filter(|&month| calendar.month_start(month).ok() == Some(end))
            };
            let (start, end) = (whole(bounds.start)?, whole(bounds.end)?);
            let (count, before) =
                ((end - start - 1).rem_euclid(12) + 1, (month - start).rem_euclid(12));
            (before < count).then_some((month - before, count))
        };
        let days = self.spacing().step / NANOS_PER_DAY;
        // A series that begins or ends within a season leaves that season's bounds uneven.
        let are_stated = self.is_climatological() && {
            let count = |record| stated(record).map(|(_, count)| count);
            let fits = |months: i64| self.len() == 1 || days >= 27 * i128::from(months);
            !self.is_empty()
                && count(0).is_some_and(fits)
                && (0..self.len()).all(|it| count(it) == count(0))
        };
        move |record| {
            let (first, count) = match stated(record).filter(|_| are_stated) {
                Some(months) => months,
                None if SEASON.contains(&days) => {
                    ((calendar.month_of(self.place(record)?)? + 1).div_euclid(3) * 3 - 1, 3)
                }
                None => return Ok(None),
            };
            Interval::of_months(calendar, first, count).map(Some)
        }
    }

    /// For each record, the record of a `climatology` whose month, season, day or hour holds it.
    /// `None` unless every record has one.
    pub fn match_by_calendar(&self, climatology: &Self) -> Result<Option<Vec<usize>>> {
        let all = |line: &Self| line.extents(&(0..line.len()).collect::<Vec<_>>());
        let (ours, theirs) = (all(self)?, all(climatology)?);
        let hull = theirs.iter().map(|extent| extent.0).reduce(Interval::hull);
        let is_diurnal = hull.is_some_and(|hull| hull.nanos() <= NANOS_PER_DAY);
        let phase = |line: &Self, instant: Instant| -> Result<Phase> {
            let date = line.calendar().date_time(instant)?;
            let (month, day) = if is_diurnal { (1, 1) } else { (date.month, date.day) };
            Ok((month, day, date.nanos_of_day()))
        };
        let arc = |(extent, _): &(Interval, bool)| {
            Ok([phase(climatology, extent.start)?, phase(climatology, extent.end)?])
        };
        let arcs: Vec<[Phase; 2]> = theirs.iter().map(arc).collect::<Result<_>>()?;
        let mut order = Vec::with_capacity(ours.len());
        for (record, (extent, _)) in ours.iter().enumerate() {
            let place =
                if self.is_climatological() { extent.middle() } else { self.place(record)? };
            let at = phase(self, place)?;
            let holds = |&[start, end]: &[Phase; 2]| match start < end {
                true => (start..end).contains(&at),
                false => at >= start || at < end,
            };
            let found = arcs.iter().position(holds);
            // A yearly record must not be taken for the month in which its middle lies.
            match found.filter(|&found| extent.nanos() <= theirs[found].0.nanos() * 3 / 2) {
                Some(found) => order.push(found),
                None => return Ok(None),
            }
        }
        Ok(Some(order))
    }
}
