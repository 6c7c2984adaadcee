//! The moments of pairs of values, from which slopes, covariances and correlations follow.
//!
//! Each state keeps means and the products about them, so that no digits are lost to a large mean.

use statrs::function::beta::beta_reg;

use super::accumulate::{Columns, RowStart, Rows};
use crate::simd::vectorised;

/// The count, the weights and their squares, the means of x and y, and the sums xx, xy and yy.
pub(super) const PLANES: usize = 8;
const LANES: usize = 16;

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
    (0..earlier.len() / PLANES)
        .for_each(|output| merge_one(earlier, output, state_at(later, output)));
}

/// The first `width` values, and then NaN.
#[inline(always)]
fn lanes(values: &[f64], width: usize) -> [f64; LANES] {
    match values.first_chunk() {
        Some(whole) if width == LANES => *whole,
        _ => std::array::from_fn(|lane| if lane < width { values[lane] } else { f64::NAN }),
    }
}

#[inline(always)]
fn take(states: &mut PairLanes, [x, y, weights]: [[f64; LANES]; 3]) {
    for lane in 0..LANES {
        let (x, y, weight) = (x[lane], y[lane], weights[lane]);
        let state: PairState = std::array::from_fn(
            #[inline(always)]
            |plane| states[plane][lane],
        );
        let added = merged(state, [1.0, weight, weight * weight, x, y, 0.0, 0.0, 0.0]);
        let is_taken = !x.is_nan() & !y.is_nan() & (weight.abs() > 0.0);
        for plane in 0..PLANES {
            states[plane][lane] = if is_taken { added[plane] } else { state[plane] };
        }
    }
}

/// The x, y and weight of each lane, from `column` of a row on.
#[inline(always)]
fn run(
    [x, y, weights]: [&[f64]; 3],
    columns: Columns,
    [outer, inner]: [&RowStart; 2],
    column: usize,
) -> [[f64; LANES]; 3] {
    let (at, width) = (outer.value + inner.value + column, LANES.min(columns.len - column));
    let weights = &weights[outer.weight + inner.weight..];
    let weights =
        if columns.weighted { lanes(&weights[column..], width) } else { [weights[0]; LANES] };
    [lanes(&x[at..], width), lanes(&y[at..], width), weights]
}

/// Takes in two blocks of one layout, which are NaN where missing.
pub fn add(states: &mut [f64], [x, y]: [&[f64]; 2], weights: &[f64], rows: &Rows) {
    let (outputs, Columns { len, kept, .. }) = (states.len() / PLANES, rows.columns);
    vectorised(
        #[inline(always)]
        move || {
            for outer in &rows.kept {
                if kept {
                    for column in (0..len).step_by(LANES) {
                        let (at, width) = (outer.output + column, LANES.min(len - column));
                        let mut held: PairLanes = std::array::from_fn(
                            #[inline(always)]
                            |plane| lanes(&states[plane * outputs + at..], width),
                        );
                        for inner in &rows.reduced {
                            take(
                                &mut held,
                                run([x, y, weights], rows.columns, [outer, inner], column),
                            );
                        }
                        for (plane, held) in held.iter().enumerate() {
                            let plane = &mut states[plane * outputs + at..];
                            match plane.first_chunk_mut() {
                                Some(whole) if width == LANES => *whole = *held,
                                _ => plane[..width].copy_from_slice(&held[..width]),
                            }
                        }
                    }
                    continue;
                }
                let mut held = [[0.0; LANES]; PLANES];
                for inner in &rows.reduced {
                    for column in (0..len).step_by(LANES) {
                        take(&mut held, run([x, y, weights], rows.columns, [outer, inner], column));
                    }
                }
                for lane in 0..LANES.min(len) {
                    merge_one(states, outer.output, held.map(|plane| plane[lane]));
                }
            }
        },
    )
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
