//! Whether the inputs hold the years that an analysis asks for.

use std::ops::Range;

use anyhow::{Result, bail};

use super::parameters::YearRange;
use crate::kernel::series::present;

/// A period speaks for a cell only if at least half of its years have a value.
pub fn is_enough(present: usize, years: usize) -> bool {
    2 * present >= years
}

/// The values of a period, if enough of them are present.
pub fn period<'a>(series: &'a [f32], years: &Range<usize>) -> Option<&'a [f32]> {
    let values = &series[years.clone()];
    is_enough(present(values).count(), values.len()).then_some(values)
}

/// Refuses every period that reaches beyond the rising `years` or mostly falls in their gaps.
pub fn check(periods: &[(&str, YearRange)], years: &[i32]) -> Result<()> {
    let is_covered = |period: &YearRange| {
        let inside = years.iter().filter(|year| period.years().contains(year)).count();
        years.first() <= Some(&period.first)
            && years.last() >= Some(&period.last)
            && is_enough(inside, period.count())
    };
    let uncovered: Vec<_> = periods.iter().filter(|(_, period)| !is_covered(period)).collect();
    if uncovered.is_empty() {
        return Ok(());
    }
    let asked: Vec<String> =
        uncovered.iter().map(|(flag, period)| format!("--{flag} {period}")).collect();
    let remedies: Vec<String> = uncovered
        .iter()
        .map(|(flag, period)| format!("--{flag} {}", nearest(period, years)))
        .collect();
    bail!(
        "the inputs cover {}, not {}; choose years within them, such as {}",
        describe(years),
        asked.join(" or "),
        remedies.join(" ")
    )
}

/// The part of a period that one stretch of `years` covers, or else that stretch's nearest years.
fn nearest(period: &YearRange, years: &[i32]) -> YearRange {
    let overlap = |stretch: &YearRange| {
        i64::from(stretch.last.min(period.last)) - i64::from(stretch.first.max(period.first))
    };
    let Some(stretch) = stretches(years).max_by_key(overlap) else { return *period };
    let length = period.count().min(stretch.count()).min(30) as i32 - 1;
    YearRange {
        first: period.first.clamp(stretch.first, stretch.last - length),
        last: period.last.clamp(stretch.first + length, stretch.last),
    }
}

fn stretches(years: &[i32]) -> impl Iterator<Item = YearRange> {
    years
        .chunk_by(|a, b| a + 1 == *b)
        .map(|run| YearRange { first: run[0], last: run[run.len() - 1] })
}

/// Rising years as text: "1950 to 1979, 1985, 2010 to 2099".
pub fn describe(years: &[i32]) -> String {
    const LISTED: usize = 8;
    let name = |YearRange { first, last }| {
        if first == last { first.to_string() } else { format!("{first} to {last}") }
    };
    let mut names: Vec<String> = stretches(years).map(name).collect();
    if names.len() > LISTED {
        names.splice(LISTED - 1..names.len() - 1, ["...".to_owned()]);
    }
    names.join(", ")
}
