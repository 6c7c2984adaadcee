//! `--running`: the times of windows, and which of them lie across a gap.

use crate::cf::calendar::Instant;
use crate::cf::time::Interval;

/// A step this many times the usual one is a gap.
const GAP: f64 = 1.5;

/// The times of records or of periods, in their order.
pub(super) struct Dates {
    pub stamps: Vec<Instant>,
    pub cells: Vec<Interval>,
    pub are_climatological: bool,
}

impl Dates {
    /// Those of the windows, each stamped at its middle.
    pub fn of_windows(&self, width: usize) -> Self {
        let middle = |stamps: &[Instant]| {
            Interval { start: stamps[(width - 1) / 2], end: stamps[width / 2] }.middle()
        };
        Self {
            stamps: self.stamps.windows(width).map(middle).collect(),
            cells: self.cells.windows(width).map(|cells| cells[0].hull(cells[width - 1])).collect(),
            are_climatological: self.are_climatological,
        }
    }
}

/// For each window, whether it holds a step that is a gap or goes back, or one of the `lacking`.
pub(super) fn broken(places: &[Instant], lacking: &[bool], width: usize) -> Vec<bool> {
    let steps: Vec<i128> = places.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    let mut sizes: Vec<i128> = steps.iter().map(|step| step.abs()).collect();
    sizes.sort_unstable();
    let usual = sizes.get(sizes.len().saturating_sub(1) / 2).map_or(0.0, |&step| step as f64);
    // A series may run backwards throughout.
    let sign =
        if 2 * steps.iter().filter(|&&step| step < 0).count() > steps.len() { -1 } else { 1 };
    let is_gap = |step: i128| step * sign <= 0 || (step * sign) as f64 > GAP * usual;
    // The first record from which the series runs unbroken up to this one.
    let mut first = 0;
    let is_broken = |at: usize| {
        first = if at > 0 && is_gap(steps[at - 1]) { at } else { first };
        first = if lacking.get(at) == Some(&true) { at + 1 } else { first };
        at + 1 < first + width
    };
    (0..places.len()).map(is_broken).collect::<Vec<_>>().split_off(width - 1)
}
