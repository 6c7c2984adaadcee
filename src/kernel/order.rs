//! Exact quantiles of values in memory, which are reordered and must not be NaN.

use std::cmp::Ordering::{self, *};

use super::Scalar;
use super::series::{interpolate, quantile_position};

/// Weights that reach a quantile's share but for rounding do reach it.
const ROUNDING: f64 = 1e-12;

fn order<V: Scalar>(a: &V, b: &V) -> Ordering {
    if a < b {
        Less
    } else if a > b {
        Greater
    } else {
        Equal
    }
}

/// The quantile `q`, from 0 to 1, interpolated between its neighbours. NaN if there are no values.
pub fn quantile<V: Scalar>(values: &mut [V], q: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let (rank, fraction) = quantile_position(values.len(), q);
    let (_, &mut below, later) = values.select_nth_unstable_by(rank, order);
    let least = || later.iter().copied().reduce(|a, b| if b < a { b } else { a });
    let above = (fraction > 0.0).then(least).flatten().unwrap_or(below);
    interpolate(below.to_f64(), above.to_f64(), fraction)
}

/// The weight that the values up to the quantile `q` must have.
pub fn weight_up_to(total: f64, q: f64) -> f64 {
    total * q * if q < 1.0 { 1.0 - ROUNDING } else { f64::INFINITY }
}

/// The least value at which the positive weights add up to the share `q` of all.
pub fn weighted_quantile<V: Scalar>(mut pairs: &mut [(V, f64)], q: f64) -> f64 {
    let sum = |pairs: &[(V, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
    let mut wanted = weight_up_to(sum(pairs), q);
    while pairs.len() > 1 {
        let half = pairs.len() / 2;
        pairs.select_nth_unstable_by(half, |a, b| order(&a.0, &b.0));
        let (lower, upper) = pairs.split_at_mut(half);
        let weight = sum(lower);
        (pairs, wanted) = if weight >= wanted { (lower, wanted) } else { (upper, wanted - weight) };
    }
    pairs.first().map_or(f64::NAN, |pair| pair.0.to_f64())
}
