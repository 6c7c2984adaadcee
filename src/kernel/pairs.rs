//! The moments of pairs of values, from which slopes, covariances and correlations follow.
//!
//! Each state keeps means and the products about them, so that no digits are lost to a large mean.

use std::ops::Range;

use statrs::function::beta::beta_reg;

use super::Scalar;
use super::accumulate::{Columns, RowStart, Rows};
use crate::simd::vectorised;

/// The count, the weights and their squares, the means of x and y, and the sums xx, xy and yy.
pub(super) const PLANES: usize = 8;
const LANES: usize = 8;
/// The pairs that are summed about one of them before their sums join a state.
const SHIFTED_PAIRS: usize = 64;

type PairState = [f64; PLANES];
type PairLanes = [[f64; LANES]; PLANES];

#[inline(always)]
fn merged(a: PairState, b: PairState) -> PairState {
    let weight = a[1] + b[1];
    let share = if weight == 0.0 { 0.0 } else { b[1] / weight };
    let (x, y, pull) = (b[3] - a[3], b[4] - a[4], a[1] * share);
    [
        a[0] + b[0],
        weight,
        a[2] + b[2],
        a[3] + x * share,
        a[4] + y * share,
        a[5] + b[5] + x * x * pull,
        a[6] + b[6] + x * y * pull,
        a[7] + b[7] + y * y * pull,
    ]
}

fn state_at(states: &[f64], output: usize) -> PairState {
    std::array::from_fn(|plane| states[plane * (states.len() / PLANES) + output])
}

fn merge_one(states: &mut [f64], output: usize, later: PairState) {
    let (outputs, state) = (states.len() / PLANES, merged(state_at(states, output), later));
    (0..PLANES).for_each(|plane| states[plane * outputs + output] = state[plane]);
}

pub(super) fn merge(earlier: &mut [f64], later: &[f64]) {
    let outputs = earlier.len() / PLANES;
    let whole = outputs - outputs % LANES;
    vectorised(
        #[inline(always)]
        || {
            for first in (0..whole).step_by(LANES) {
                let (mut a, mut b) = ([[0.0; LANES]; PLANES], [[0.0; LANES]; PLANES]);
                for plane in 0..PLANES {
                    a[plane] = lanes(&earlier[plane * outputs + first..], LANES);
                    b[plane] = lanes(&later[plane * outputs + first..], LANES);
                }
                for lane in 0..LANES {
                    let (mut before, mut after) = ([0.0; PLANES], [0.0; PLANES]);
                    for plane in 0..PLANES {
                        (before[plane], after[plane]) = (a[plane][lane], b[plane][lane]);
                    }
                    for (plane, value) in merged(before, after).into_iter().enumerate() {
                        a[plane][lane] = value;
                    }
                }
                for (plane, values) in a.iter().enumerate() {
                    earlier[plane * outputs + first..][..LANES].copy_from_slice(values);
                }
            }
        },
    );
    (whole..outputs).for_each(|output| merge_one(earlier, output, state_at(later, output)));
}

/// The first `width` values, and then NaN.
#[inline(always)]
fn lanes<V: Scalar>(values: &[V], width: usize) -> [f64; LANES] {
    let mut lanes = [f64::NAN; LANES];
    match values.first_chunk::<LANES>() {
        Some(whole) if width == LANES => (0..LANES).for_each(
            #[inline(always)]
            |lane| lanes[lane] = whole[lane].to_f64(),
        ),
        _ => {
            lanes.iter_mut().zip(&values[..width]).for_each(|(lane, value)| *lane = value.to_f64())
        }
    }
    lanes
}

/// Sums of a few pairs about the first of them, which take no division and lose few digits.
struct ShiftedSums {
    first: [[f64; LANES]; 2],
    /// In the order of a state, with the sums of x and y in place of their means.
    sums: PairLanes,
}

impl ShiftedSums {
    const EMPTY: Self = Self { first: [[0.0; LANES]; 2], sums: [[0.0; LANES]; PLANES] };

    #[inline(always)]
    fn take(&mut self, [x, y, weights]: [[f64; LANES]; 3]) {
        let Self { first: [x0, y0], sums } = self;
        for lane in 0..LANES {
            let is_taken = !x[lane].is_nan() & !y[lane].is_nan() & (weights[lane].abs() > 0.0);
            let is_first = is_taken & (sums[0][lane] == 0.0);
            x0[lane] = if is_first { x[lane] } else { x0[lane] };
            y0[lane] = if is_first { y[lane] } else { y0[lane] };
            let [one, w, x, y] = if is_taken {
                [1.0, weights[lane], x[lane] - x0[lane], y[lane] - y0[lane]]
            } else {
                [0.0; 4]
            };
            let terms = [one, w, w * w, w * x, w * y, w * x * x, w * x * y, w * y * y];
            for plane in 0..PLANES {
                sums[plane][lane] += terms[plane];
            }
        }
    }

    #[inline(always)]
    fn add_to(&self, states: &mut PairLanes) {
        #[allow(clippy::needless_range_loop)] // Lanes are the inner index of three arrays.
        for lane in 0..LANES {
            let (mut before, mut own) = ([0.0; PLANES], [0.0; PLANES]);
            for plane in 0..PLANES {
                (before[plane], own[plane]) = (states[plane][lane], self.sums[plane][lane]);
            }
            let [count, weight, squares, x, y, xx, xy, yy] = own;
            let share = if weight == 0.0 { 0.0 } else { 1.0 / weight };
            let (mean_x, mean_y) = (x * share, y * share);
            let [x0, y0] = [self.first[0][lane], self.first[1][lane]];
            let after = merged(
                before,
                [
                    count,
                    weight,
                    squares,
                    x0 + mean_x,
                    y0 + mean_y,
                    xx - x * mean_x,
                    xy - x * mean_y,
                    yy - y * mean_y,
                ],
            );
            for plane in 0..PLANES {
                states[plane][lane] = after[plane];
            }
        }
    }
}

/// The x of a block's values, NaN where missing.
#[derive(Clone, Copy)]
pub enum PairedValues<'a> {
    /// One for each value.
    Each(&'a [f64]),
    /// One for each `run` values in turn, round and round. No row crosses from one run to another.
    Stepped { steps: &'a [f64], run: usize },
}

/// Takes in a block, which is NaN where missing.
pub fn add<V: Scalar>(states: &mut [f64], x: PairedValues, y: &[V], weights: &[f64], rows: &Rows) {
    let (outputs, Columns { len, kept, weighted }) = (states.len() / PLANES, rows.columns);
    let mut steps = Vec::new();
    vectorised(
        #[inline(always)]
        move || {
            for outer in &rows.kept {
                if let PairedValues::Stepped { steps: all, run } = x {
                    steps.clear();
                    steps.extend(
                        rows.reduced
                            .iter()
                            .map(|inner| all[(outer.value + inner.value) / run % all.len()]),
                    );
                }
                let block = PairedRows {
                    x,
                    steps: &steps,
                    y,
                    weights,
                    weighted,
                    outer,
                    reduced: &rows.reduced,
                    len,
                };
                if !kept {
                    let held = block.along_rows();
                    (0..LANES.min(len)).for_each(|lane| {
                        merge_one(states, outer.output, held.map(|plane| plane[lane]))
                    });
                    continue;
                }
                for column in (0..len).step_by(LANES) {
                    let (at, width) = (outer.output + column, LANES.min(len - column));
                    let mut held = [[0.0; LANES]; PLANES];
                    for plane in 0..PLANES {
                        held[plane] = lanes(&states[plane * outputs + at..], width);
                    }
                    block.down_columns(column, &mut held);
                    for (plane, held) in held.iter().enumerate() {
                        let plane = &mut states[plane * outputs + at..];
                        match plane.first_chunk_mut() {
                            Some(whole) if width == LANES => *whole = *held,
                            _ => plane[..width].copy_from_slice(&held[..width]),
                        }
                    }
                }
            }
        },
    )
}

/// The rows that go to the same outputs.
struct PairedRows<'a, V> {
    x: PairedValues<'a>,
    /// The x of each row, if those are stepped.
    steps: &'a [f64],
    y: &'a [V],
    weights: &'a [f64],
    weighted: bool,
    outer: &'a RowStart,
    reduced: &'a [RowStart],
    len: usize,
}

impl<V: Scalar> PairedRows<'_, V> {
    /// The x, y and weight of each lane, from `column` of a row on.
    #[inline(always)]
    fn lanes(&self, row: usize, column: usize) -> [[f64; LANES]; 3] {
        let (inner, width) = (&self.reduced[row], LANES.min(self.len - column));
        let (at, weights) = (
            self.outer.value + inner.value + column,
            &self.weights[self.outer.weight + inner.weight..],
        );
        let x = match self.x {
            PairedValues::Each(x) => lanes(&x[at..], width),
            PairedValues::Stepped { .. } => [self.steps[row]; LANES],
        };
        let weights =
            if self.weighted { lanes(&weights[column..], width) } else { [weights[0]; LANES] };
        [x, lanes(&self.y[at..], width), weights]
    }

    #[inline(always)]
    fn down_columns(&self, column: usize, held: &mut PairLanes) {
        for first in (0..self.reduced.len()).step_by(SHIFTED_PAIRS) {
            let rows = first..self.reduced.len().min(first + SHIFTED_PAIRS);
            let mut sums = ShiftedSums::EMPTY;
            match self.without_gaps(rows.clone(), column) {
                Some(whole) => sums = whole,
                None => {
                    for row in rows {
                        sums.take(self.lanes(row, column));
                    }
                }
            }
            sums.add_to(held);
        }
    }

    /// The same sums where each row has one x and one weight, and nothing is missing. Only three
    /// of them then differ between lanes.
    #[inline(always)]
    fn without_gaps(&self, rows: Range<usize>, column: usize) -> Option<ShiftedSums> {
        if self.steps.is_empty() || self.weighted || column + LANES > self.len {
            return None;
        }
        let [x0, y0, _] = self.lanes(rows.start, column);
        let (mut shared, mut own) = ([0.0; 5], [[0.0; LANES]; 3]);
        for row in rows {
            let inner = &self.reduced[row];
            let (w, x) = (self.weights[self.outer.weight + inner.weight], self.steps[row] - x0[0]);
            if w == 0.0 {
                return None;
            }
            for (sum, term) in shared.iter_mut().zip([1.0, w, w * w, w * x, w * x * x]) {
                *sum += term;
            }
            let y = self.y[self.outer.value + inner.value + column..].first_chunk::<LANES>()?;
            for lane in 0..LANES {
                let y = y[lane].to_f64() - y0[lane];
                own[0][lane] += w * y;
                own[1][lane] += w * x * y;
                own[2][lane] += w * y * y;
            }
        }
        let ([count, w, ww, x, xx], [y, xy, yy]) = (shared.map(|sum| [sum; LANES]), own);
        let is_whole = xy.iter().fold(true, |all, sum| all & !sum.is_nan());
        is_whole.then_some(ShiftedSums { first: [x0, y0], sums: [count, w, ww, x, y, xx, xy, yy] })
    }

    #[inline(always)]
    fn along_rows(&self) -> PairLanes {
        let (mut held, mut sums, mut taken) = ([[0.0; LANES]; PLANES], ShiftedSums::EMPTY, 0);
        for row in 0..self.reduced.len() {
            for column in (0..self.len).step_by(LANES) {
                sums.take(self.lanes(row, column));
                taken += 1;
                if taken % SHIFTED_PAIRS == 0 {
                    std::mem::replace(&mut sums, ShiftedSums::EMPTY).add_to(&mut held);
                }
            }
        }
        sums.add_to(&mut held);
        held
    }
}

/// The finished state of one output. Each result is NaN where there are too few pairs for it.
pub struct PairMoments(PairState);

impl PairMoments {
    pub fn all(states: &[f64]) -> impl Iterator<Item = Self> {
        (0..states.len() / PLANES).map(|output| Self(state_at(states, output)))
    }

    pub fn slope(&self) -> f64 {
        let [.., xx, xy, _] = self.0;
        if xx > 0.0 { xy / xx } else { f64::NAN }
    }

    /// The line's value where x is 0.
    pub fn intercept(&self) -> f64 {
        self.0[4] - self.slope() * self.0[3]
    }

    /// The standard error of the slope.
    pub fn error(&self) -> f64 {
        let [count, .., xx, xy, yy] = self.0;
        let residual = yy - self.slope() * xy;
        if count < 3.0 {
            f64::NAN
        } else {
            (residual.clamp(0.0, f64::MAX) / (count - 2.0) / xx).sqrt()
        }
    }

    /// The chance of so steep a slope, either way, if there were none: Student's test.
    pub fn p_value(&self) -> f64 {
        let (freedom, slope, error) = (self.0[0] - 2.0, self.slope(), self.error());
        let share = freedom / (freedom + (slope / error).powi(2));
        match error.is_nan() {
            false if slope == 0.0 => 1.0,
            false if (0.0..=1.0).contains(&share) => beta_reg(freedom / 2.0, 0.5, share),
            _ => f64::NAN,
        }
    }

    /// With the divisor of the sample variance.
    pub fn covariance(&self) -> f64 {
        let [count, weight, squares, .., xy, _] = self.0;
        if count < 2.0 { f64::NAN } else { xy * weight / (weight * weight - squares) }
    }

    pub fn correlation(&self) -> f64 {
        let [.., xx, xy, yy] = self.0;
        if xx > 0.0 && yy > 0.0 { (xy / xx.sqrt() / yy.sqrt()).clamp(-1.0, 1.0) } else { f64::NAN }
    }
}
