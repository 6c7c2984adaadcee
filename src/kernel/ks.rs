//! The two-sample Kolmogorov-Smirnov test of a moving window against a fixed reference.
//!
//! With n values in the reference and m in the window, distances between the two distribution
//! functions are kept as whole numbers, multiplied by n m.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use crate::simd::vectorised;

/// The least distance that rejects, by the sizes of the samples, found on first use.
pub struct CriticalDistances {
    level: f64,
    widest: usize,
    by_sizes: Vec<OnceLock<i32>>,
}

impl CriticalDistances {
    /// For a reference of up to `longest` values and a window of up to `widest`.
    pub fn new(level: f64, longest: usize, widest: usize) -> Self {
        Self { level, widest, by_sizes: vec![OnceLock::new(); (longest + 1) * (widest + 1)] }
    }

    fn get(&self, n: usize, m: usize) -> i32 {
        *self.by_sizes[n * (self.widest + 1) + m].get_or_init(|| {
            let (mut accepted, mut rejected) = (0, n * m + 1);
            while rejected - accepted > 1 {
                let middle = (accepted + rejected) / 2;
                if p_value(n, m, middle) < self.level - 1e-12 {
                    rejected = middle
                } else {
                    accepted = middle
                }
            }
            rejected as i32
        })
    }
}

/// The exact chance of at least this distance between two samples of one continuous distribution.
/// Merging them in order is a random path from (0, 0) to (n, m); this follows the chance that a
/// path reaching each point has never strayed that far from the diagonal.
fn p_value(n: usize, m: usize, distance: usize) -> f64 {
    let mut stayed = vec![0.0; m + 1];
    for i in 0..=n {
        for j in 0..=m {
            stayed[j] = match j {
                _ if (i * m).abs_diff(j * n) >= distance => 0.0,
                0 if i == 0 => 1.0,
                0 => stayed[0],
                _ => (i as f64 * stayed[j] + j as f64 * stayed[j - 1]) / (i + j) as f64,
            };
        }
    }
    1.0 - stayed[m]
}

/// For each value of the reference, how many values of a sample lie below it and how many not above.
#[derive(Default)]
struct Ranks {
    below: Vec<i32>,
    not_above: Vec<i32>,
    size: i32,
}

impl Ranks {
    fn reset(&mut self, reference: usize) {
        for counts in [&mut self.below, &mut self.not_above] {
            counts.clear();
            counts.resize(reference, 0);
        }
        self.size = 0;
    }

    /// Adds a value to the sample with a `weight` of 1, or takes it out with -1. NaN changes nothing.
    #[inline(always)]
    fn count(&mut self, reference: &[f32], value: f32, weight: i32) {
        for ((below, not_above), &known) in
            self.below.iter_mut().zip(&mut self.not_above).zip(reference)
        {
            *below += if value < known { weight } else { 0 };
            *not_above += if value <= known { weight } else { 0 };
        }
        self.size += if value.is_nan() { 0 } else { weight };
    }
}

/// How one window differs from the reference.
pub struct WindowDistance {
    /// The position of the window's last value.
    pub end: usize,
    /// The values present in the window, and in the reference.
    pub present: usize,
    known: usize,
    /// The greatest distance with the window's values higher than the reference's, and lower.
    higher: i32,
    lower: i32,
}

impl WindowDistance {
    pub fn rejects(&self, critical: &CriticalDistances) -> bool {
        self.higher.max(self.lower) >= critical.get(self.known, self.present)
    }

    pub fn is_higher(&self) -> bool {
        self.higher >= self.lower
    }
}

/// Comparing ranks at the reference's values needs no sorting, and a window slides by two updates.
#[derive(Default)]
pub struct SlidingTest {
    reference: Vec<f32>,
    own: Ranks,
    moving: Ranks,
}

impl SlidingTest {
    /// Visits the windows of `width` values, from the last back to the one that ends at `first_end`.
    #[inline(always)]
    pub fn slide_back(
        &mut self,
        reference: &[f32],
        series: &[f32],
        width: usize,
        first_end: usize,
        mut visit: impl FnMut(WindowDistance) -> ControlFlow<()>,
    ) {
        vectorised(
            #[inline(always)]
            || {
                let known = self.start(reference, &series[series.len() + 1 - width..]);
                for end in (first_end.max(width - 1)..series.len()).rev() {
                    self.moving.count(&self.reference, series[end + 1 - width], 1);
                    let ((higher, lower), present) = (self.distances(), self.moving.size as usize);
                    if visit(WindowDistance { end, present, known, higher, lower }).is_break() {
                        break;
                    }
                    self.moving.count(&self.reference, series[end], -1);
                }
            },
        )
    }

    /// Returns how many values the reference has.
    #[inline(always)]
    fn start(&mut self, reference: &[f32], window: &[f32]) -> usize {
        self.reference.clear();
        self.reference.extend(reference.iter().filter(|value| !value.is_nan()));
        let known = self.reference.len();
        // NaN ranks nothing, so padding with it lets the loops run on whole vectors.
        self.reference.resize(known.next_multiple_of(16), f32::NAN);
        for (ranks, values) in [(&mut self.own, reference), (&mut self.moving, window)] {
            ranks.reset(self.reference.len());
            for &value in values {
                ranks.count(&self.reference, value, 1);
            }
        }
        known
    }

    #[inline(always)]
    fn distances(&self) -> (i32, i32) {
        let (own, moving) = (&self.own, &self.moving);
        let higher = own
            .not_above
            .iter()
            .zip(&moving.not_above)
            .map(|(h, w)| h * moving.size - w * own.size);
        let lower =
            own.below.iter().zip(&moving.below).map(|(h, w)| w * own.size - h * moving.size);
        (higher.fold(0, i32::max), lower.fold(0, i32::max))
    }
}
