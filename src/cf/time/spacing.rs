//! How a series is spaced, and the interval that a record stands for where no bounds say so.

use anyhow::Result;

use super::Interval;
use crate::cf::calendar::{Calendar, Instant, NANOS_PER_DAY, NANOS_PER_SECOND};

/// The share of its usual length by which a step may vary, as those of seasons do.
const STEP_TOLERANCE: f64 = 0.03;

/// Judged by the median step, which gaps and repeats do not move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    Yearly,
    Monthly,
    Daily,
    /// Any other step, in nanoseconds.
    Every(i128),
    /// There are fewer than two times.
    Unknown,
}

pub struct Spacing {
    pub frequency: Frequency,
    /// The median step in nanoseconds, or 0 if there is none.
    pub step: i128,
    /// Whether most steps are the usual one, and all others span whole missing records.
    pub is_regular: bool,
    /// Whether it is regular and nine steps in ten are the usual one.
    pub is_even: bool,
    calendar: Calendar,
    /// Each time once, rising.
    times: Vec<Instant>,
}

impl Spacing {
    /// `times` may come in any order, and repeat.
    pub fn of(calendar: Calendar, mut times: Vec<Instant>) -> Self {
        times.sort_unstable();
        times.dedup();
        let mut steps: Vec<i128> = times.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        let middle = steps.len().saturating_sub(1) / 2;
        let step = if steps.is_empty() { 0 } else { *steps.select_nth_unstable(middle).1 };
        let frequency = match step as f64 / NANOS_PER_DAY as f64 {
            0.0 => Frequency::Unknown,
            0.9..1.1 => Frequency::Daily,
            27.5..31.5 => Frequency::Monthly,
            350.0..380.0 => Frequency::Yearly,
            _ => Frequency::Every(step),
        };
        let mut spacing =
            Self { frequency, step, is_regular: false, is_even: false, calendar, times };
        let multiple = |other: i128| other as f64 / step as f64;
        let is_whole = |&other: &i128| {
            other == step || {
                let (multiple, whole) = (multiple(other), multiple(other).round());
                (multiple - whole).abs() <= (STEP_TOLERANCE * whole).min(0.2)
            }
        };
        let usual =
            steps.iter().filter(|&&other| other == step || multiple(other).round() == 1.0).count();
        spacing.is_regular = step > 0 && (spacing.months().is_some() || steps.iter().all(is_whole));
        spacing.is_even = spacing.is_regular && 10 * usual >= 9 * steps.len();
        spacing
    }

    /// The length of each record in months, if no two fall in one calendar month or year. Steps of
    /// 30 days are not months: now and then two do.
    fn months(&self) -> Option<i64> {
        let months = match self.frequency {
            Frequency::Yearly => 12,
            Frequency::Monthly => 1,
            _ => return None,
        };
        let number = |&time: &Instant| Some(self.calendar.month_of(time).ok()?.div_euclid(months));
        self.times.iter().map(number).is_sorted_by(|a, b| a < b).then_some(months)
    }

    /// A function that gives the interval around one of the times: a calendar year or month, a day
    /// or a whole fraction of one, another regular step, or else halfway to each neighbour.
    pub(super) fn intervals(&self) -> impl Fn(Instant) -> Result<Interval> {
        let (months, step) = (self.months(), self.step);
        let divides_day = step >= NANOS_PER_SECOND && NANOS_PER_DAY % step == 0;
        move |time| {
            let around = |before: i128, after: i128| Interval {
                start: Instant(time.0 - before),
                end: Instant(time.0 + after),
            };
            Ok(match months {
                Some(months) => {
                    let first = self.calendar.month_of(time)?.div_euclid(months) * months;
                    Interval::of_months(self.calendar, first, months)?
                }
                None if self.is_regular && divides_day => {
                    let into = time.0.rem_euclid(step);
                    around(into, step - into)
                }
                None if self.is_regular || step == 0 => around(step / 2, step / 2),
                None => {
                    let (times, at) = (&self.times, self.times.partition_point(|&it| it < time));
                    let step = |from: usize| times[from + 1].0 - times[from].0;
                    around(step(at.saturating_sub(1)) / 2, step(at.min(times.len() - 2)) / 2)
                }
            })
        }
    }
}
