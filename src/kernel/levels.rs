//! Finds the two levels about a position in each of a strip of columns, and the weight between them.
//!
//! Positions grow downward, as pressures and depths do. NaN is an unknown one.

use std::ops::Range;

use crate::simd::vectorised;

/// The columns that are worked on together. Their arrays fit the first-level cache.
pub const STRIP: usize = 256;
/// Positions this close are the same level, stored once as a float and once as a double.
const SAME_LEVEL: f64 = 1.2e-7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LevelScale {
    Linear,
    Logarithmic,
}

/// For each column of a strip, the levels above and below a position, or the two nearest to it.
pub struct Brackets {
    pub levels: [[u32; STRIP]; 2],
    pub positions: [[f64; STRIP]; 2],
    /// 0 at the upper level and 1 at the lower. Outside those, the position is beyond the column.
    pub weights: [f64; STRIP],
}

/// Levels at `a + b * surface`, from the top down.
pub struct LevelFormula {
    a: Vec<f64>,
    b: Vec<f64>,
    is_stored_upward: bool,
    /// The surfaces between these keep the levels in order.
    surfaces: [f64; 2],
}

/// The known positions of each column of a strip, from the top down, with their stored levels.
#[derive(Default)]
pub struct LevelTable {
    positions: Vec<f64>,
    levels: Vec<u32>,
    columns: Vec<Range<usize>>,
}

/// The logarithm of `x / y`, both positive, with one division and neither a call nor a branch.
#[inline(always)]
pub fn log_ratio(x: f64, y: f64) -> f64 {
    // The bits of a double are nearly its logarithm, so they give the power of 2 that brings y near x.
    let shift = x.to_bits().wrapping_sub(y.to_bits()).wrapping_add(1 << 51) & (0xfff << 52);
    let near = f64::from_bits(y.to_bits().wrapping_add(shift));
    let biased = f64::from_bits((shift >> 52 ^ 0x800) | (0x433 << 52));
    let power = biased - ((1u64 << 52) + 0x800) as f64;
    let s = (x - near) / (x + near);
    let (s2, s4) = (s * s, (s * s) * (s * s));
    // The series of 2 atanh(s), as two halves that the processor works on at once.
    let half = |n: f64| {
        let last = 1.0 / (n + 12.0) + s4 * (1.0 / (n + 16.0) + s4 * (1.0 / (n + 20.0)));
        1.0 / n + s4 * (1.0 / (n + 4.0) + s4 * (1.0 / (n + 8.0) + s4 * last))
    };
    power * std::f64::consts::LN_2 + 2.0 * s * (half(1.0) + s2 * half(3.0))
}

/// The least and the greatest of the known values; infinities, crossed, if there is none.
pub fn known_range(values: &[f64]) -> [f64; 2] {
    const LANES: usize = 16;
    let (mut lows, mut highs) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    let ((rows, rest), mut last) = (values.as_chunks::<LANES>(), [f64::NAN; LANES]);
    last[..rest.len()].copy_from_slice(rest);
    for row in rows.iter().chain([&last]) {
        for ((&value, low), high) in row.iter().zip(&mut lows).zip(&mut highs) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    }
    [
        lows.into_iter().fold(f64::INFINITY, f64::min),
        highs.into_iter().fold(f64::NEG_INFINITY, f64::max),
    ]
}

#[inline(always)]
pub fn is_same_level(a: f64, b: f64) -> bool {
    (a - b).abs() <= SAME_LEVEL * a.abs()
}

impl Default for Brackets {
    fn default() -> Self {
        Self { levels: [[0; STRIP]; 2], positions: [[0.0; STRIP]; 2], weights: [0.0; STRIP] }
    }
}

impl Brackets {
    /// A layer that reaches 0, as a model's top may, has no logarithm and is taken linearly.
    pub fn weigh(&mut self, targets: &[f64], scale: LevelScale) {
        let [uppers, lowers] = &self.positions;
        let columns = self.weights.iter_mut().zip(targets).zip(uppers.iter().zip(lowers));
        vectorised(
            #[inline(always)]
            || {
                for ((weight, &target), (&upper, &lower)) in columns {
                    let (mut part, mut whole) = (target - upper, lower - upper);
                    if scale == LevelScale::Logarithmic {
                        let has_logarithm = (target * upper > 0.0) & (lower * upper > 0.0);
                        let [a, b] = [target, lower];
                        let a = log_ratio(a.abs(), upper.abs()).copysign(part);
                        let b = log_ratio(b.abs(), upper.abs()).abs();
                        part = if has_logarithm { a } else { part };
                        whole = if has_logarithm { b } else { whole };
                    }
                    let between = if is_same_level(lower, target) { 1.0 } else { part / whole };
                    *weight = if is_same_level(upper, target) { 0.0 } else { between };
                }
            },
        );
    }

    /// Gives every column what the first has.
    pub fn repeat_first(&mut self) {
        for side in 0..2 {
            self.levels[side] = [self.levels[side][0]; STRIP];
            self.positions[side] = [self.positions[side][0]; STRIP];
        }
        self.weights = [self.weights[0]; STRIP];
    }
}

impl LevelFormula {
    /// `None` unless there are levels, and they rise or fall throughout over a `typical` surface.
    pub fn new(a: &[f64], b: &[f64], typical: f64) -> Option<Self> {
        let (mut a, mut b) = (a.to_vec(), b.to_vec());
        let is_stored_upward = a.last()? + b.last()? * typical < a[0] + b[0] * typical;
        if is_stored_upward {
            a.reverse();
            b.reverse();
        }
        let mut surfaces = [f64::NEG_INFINITY, f64::INFINITY];
        for level in 1..a.len() {
            let (da, db) = (a[level] - a[level - 1], b[level] - b[level - 1]);
            (da + db * typical > 0.0).then_some(())?;
            if db > 0.0 {
                surfaces[0] = surfaces[0].max(-da / db);
            } else if db < 0.0 {
                surfaces[1] = surfaces[1].min(-da / db);
            }
        }
        Some(Self { a, b, is_stored_upward, surfaces })
    }

    pub fn is_ordered_over(&self, surface: f64) -> bool {
        self.surfaces[0] < surface && surface < self.surfaces[1]
    }

    #[inline(always)]
    pub fn position(&self, level: usize, surface: f64) -> f64 {
        self.a[level] + self.b[level] * surface
    }

    #[inline(always)]
    fn stored(&self, level: usize) -> usize {
        if self.is_stored_upward { self.a.len() - 1 - level } else { level }
    }

    /// The least and the most levels that lie at or above a target, given both ranges.
    fn above(&self, surfaces: [f64; 2], targets: [f64; 2]) -> [usize; 2] {
        let count = |target: f64, pick: fn(f64, f64) -> f64| {
            let (mut low, mut high) = (0, self.a.len());
            while low < high {
                let middle = (low + high) / 2;
                let [first, second] = surfaces.map(|surface| self.position(middle, surface));
                if pick(first, second) <= target { low = middle + 1 } else { high = middle }
            }
            low
        };
        let least = count(targets[0], f64::max);
        [least, count(targets[1], f64::min).max(least)]
    }

    /// The stored levels that brackets may have, for surfaces and targets in these ranges.
    pub fn band(&self, surfaces: [f64; 2], targets: [f64; 2]) -> Range<usize> {
        let ([least, most], len) = (self.above(surfaces, targets), self.a.len());
        let ends = [pair(least, len)[0], pair(most, len)[1]].map(|level| self.stored(level));
        ends[0].min(ends[1])..ends[0].max(ends[1]) + 1
    }

    /// `ranges` are those of the `surfaces` and of the `targets`. `lengths`, if any, tell how many
    /// levels each column has from the top.
    pub fn locate(
        &self,
        surfaces: &[f64],
        lengths: Option<&[f64]>,
        targets: &[f64],
        ranges: [[f64; 2]; 2],
        brackets: &mut Brackets,
    ) {
        let ([least, most], all) = (self.above(ranges[0], ranges[1]), self.a.len());
        let mut counts = [least as u64; STRIP];
        vectorised(
            #[inline(always)]
            || {
                for (&a, &b) in self.a[least..most].iter().zip(&self.b[least..most]) {
                    for ((count, surface), &target) in counts.iter_mut().zip(surfaces).zip(targets)
                    {
                        *count += u64::from(a + b * surface <= target);
                    }
                }
            },
        );
        for (column, (&count, &surface)) in counts.iter().zip(surfaces).enumerate() {
            let len = lengths.map_or(all, |lengths| (lengths[column] as usize).min(all));
            let surface = if len == 0 { f64::NAN } else { surface };
            for (side, level) in pair(count as usize, len).into_iter().enumerate() {
                brackets.levels[side][column] = self.stored(level) as u32;
                brackets.positions[side][column] = self.position(level, surface);
            }
        }
    }
}

/// The two of `len` levels to work from, when `above` of them lie at or above the target.
#[inline(always)]
fn pair(above: usize, len: usize) -> [usize; 2] {
    let lower = above.max(1).min(len.saturating_sub(1));
    [lower.saturating_sub(1), lower]
}

impl LevelTable {
    pub fn clear(&mut self) {
        self.positions.clear();
        self.levels.clear();
        self.columns.clear();
    }

    /// Adds a column, less its unknown levels and those of no thickness. One that is out of order
    /// is added empty, and gives false.
    pub fn push(&mut self, stored: impl Iterator<Item = f64>) -> bool {
        let (start, mut last) = (self.positions.len(), f64::NAN);
        for (level, position) in stored.enumerate() {
            if position.is_finite() && position != last {
                self.positions.push(position);
                self.levels.push(level as u32);
                last = position;
            }
        }
        if self.positions.get(start).is_some_and(|&first| first > last) {
            self.positions[start..].reverse();
            self.levels[start..].reverse();
        }
        let is_ordered = self.positions[start..].is_sorted();
        self.columns.push(start..if is_ordered { self.positions.len() } else { start });
        is_ordered
    }

    /// The lowest position of a column, if it ends before the last of the `stored` levels.
    pub fn early_end(&self, column: usize, stored: usize) -> Option<f64> {
        let range = self.columns[column].clone();
        let (top, bottom) = (self.levels[range.clone()].first()?, self.levels[range.end - 1]);
        let last = if bottom < *top { 0 } else { stored - 1 };
        (bottom as usize != last).then(|| self.positions[range.end - 1])
    }

    pub fn locate(&self, targets: &[f64], brackets: &mut Brackets) {
        for (column, (range, &target)) in self.columns.iter().zip(targets).enumerate() {
            let positions = &self.positions[range.clone()];
            let above = positions.partition_point(|&position| position <= target);
            for (side, at) in pair(above, positions.len()).into_iter().enumerate() {
                (brackets.positions[side][column], brackets.levels[side][column]) = positions
                    .get(at)
                    .map_or((f64::NAN, 0), |&position| (position, self.levels[range.start + at]));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::log_ratio;

    #[test]
    fn the_logarithm_of_a_ratio_is_the_librarys() {
        let numbers = || (-300..300).map(|step| 1.0731_f64.powi(step));
        for (x, y) in numbers().flat_map(|x| numbers().map(move |y| (x, y))) {
            let wanted = (x / y).ln();
            assert!((log_ratio(x, y) - wanted).abs() <= 5e-16 * wanted.abs().max(1.0), "{x} / {y}");
        }
    }
}
