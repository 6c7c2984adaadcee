//! The running states of reductions: how each starts, takes a value, and merges with another.
//!
//! The states of many outputs are stored as planes, one for each number in a state, so that a loop
//! over outputs vectorises.

use super::accumulate::{self, KernelBlock, Rows, Skip};
use super::fold::{Fold, FoldState, Spread};
use super::windows::{self, WindowRows};
use super::{Sample, Samples, Scalar, pairs};
use crate::simd::vectorised;

macro_rules! sums {
    ($($name:ident: $term:expr, $is_ordered:literal;)*) => {$(
        pub(super) struct $name;
        impl Fold for $name {
            const IS_ORDERED: bool = $is_ordered;
            #[inline(always)]
            fn add([sum, total, ..]: FoldState, value: f64, weight: f64) -> FoldState {
                [f64::mul_add($term(value), weight, sum), total + weight, 0.0, 0.0]
            }
        }
    )*};
}
sums! {
    Sum: std::convert::identity, true;
    SumOfSquares: |x: f64| x * x, false;
    SumOfMagnitudes: f64::abs, false;
}

macro_rules! extremes {
    ($($name:ident: $empty:expr, $term:expr, $beats:expr $(, $spread:expr)?;)*) => {$(
        struct $name;
        impl Fold for $name {
            const EMPTY: FoldState = [$empty, -0.0, 0.0, 0.0];
            $(const SPREAD: Option<Spread> = Some($spread);)?
            #[inline(always)]
            fn add(state: FoldState, value: f64, weight: f64) -> FoldState {
                // A weight only tells whether its value counts.
                let (term, count) = if weight == 0.0 { ($empty, -0.0) } else { ($term(value), 1.0) };
                Self::merge(state, [term, count, 0.0, 0.0])
            }
            #[inline(always)]
            fn merge([best, count, ..]: FoldState, [other, more, ..]: FoldState) -> FoldState {
                [if $beats(other, best) { other } else { best }, count + more, 0.0, 0.0]
            }
        }
    )*};
}
// A NaN gets here only where it is data, and then it wins, as it does in a sum.
extremes! {
    Least: f64::INFINITY, |x| x, |a: f64, b| (a < b) | a.is_nan(), Spread::Least;
    Greatest: f64::NEG_INFINITY, |x| x, |a: f64, b| (a > b) | a.is_nan(), Spread::Greatest;
    LeastMagnitude: f64::INFINITY, f64::abs, |a: f64, b| (a < b) | a.is_nan();
    GreatestMagnitude: f64::NEG_INFINITY, f64::abs, |a: f64, b| (a > b) | a.is_nan();
    LeastBits: f64::from_bits(u64::MAX), |x| x, |a: f64, b: f64| a.to_bits() < b.to_bits();
}

/// The least value, the count, and the greatest value.
struct Extremes;

impl Fold for Extremes {
    const PLANES: usize = 4;
    const EMPTY: FoldState = [f64::INFINITY, -0.0, f64::NEG_INFINITY, 0.0];

    #[inline(always)]
    fn add(state: FoldState, value: f64, weight: f64) -> FoldState {
        Self::merge(state, if weight == 0.0 { Self::EMPTY } else { [value, 1.0, value, 0.0] })
    }

    #[inline(always)]
    fn merge(a: FoldState, b: FoldState) -> FoldState {
        let [least, count, ..] = Least::merge(a, b);
        [least, count, if b[2] > a[2] { b[2] } else { a[2] }, 0.0]
    }
}

/// The mean, the weights, the weighted squares about the mean, and the squared weights.
struct Moments;

impl Fold for Moments {
    const PLANES: usize = 4;
    const SPREAD: Option<Spread> = Some(Spread::Moments);

    #[inline(always)]
    fn add(state: FoldState, value: f64, weight: f64) -> FoldState {
        Self::merge(state, [value, weight, 0.0, weight * weight])
    }

    /// Sums about the mean so far, or about the first value, and so divides once for all `N`.
    #[inline(always)]
    fn add_batch<V: Scalar, const N: usize>(
        [mean, earlier, squares, mut squared_weights]: FoldState,
        values: [V; N],
        weights: [f64; N],
        taken: [bool; N],
    ) -> FoldState {
        let (mut counted, mut first) = ([(0.0, 0.0); N], 0.0);
        for at in (0..N).rev() {
            if taken[at] & (weights[at] != 0.0) {
                first = values[at].to_f64();
                counted[at] = (first, weights[at]);
            }
        }
        let origin = if earlier == 0.0 { first } else { mean };
        let (mut total, mut steps, mut squared_steps) = (earlier, 0.0, 0.0);
        for (value, weight) in counted {
            let step = value - origin;
            let weighted = weight * step;
            (total, steps) = (total + weight, steps + weighted);
            squared_steps = weighted.mul_add(step, squared_steps);
            squared_weights = weight.mul_add(weight, squared_weights);
        }
        let shift = if total == 0.0 { 0.0 } else { steps / total };
        [origin + shift, total, squares + (squared_steps - steps * shift), squared_weights]
    }

    /// Chan's formula.
    #[inline(always)]
    fn merge(a: FoldState, b: FoldState) -> FoldState {
        let weight = a[1] + b[1];
        let share = if weight == 0.0 { 0.0 } else { b[1] / weight };
        let step = b[0] - a[0];
        [a[0] + step * share, weight, a[2] + b[2] + step * a[1] * (step * share), a[3] + b[3]]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accumulator {
    Sum,
    SumOfSquares,
    SumOfMagnitudes,
    Least,
    Greatest,
    LeastMagnitude,
    GreatestMagnitude,
    /// The least of `u64` keys carried in the bits of `f64`, for integers that `f64` would round.
    LeastBits,
    Extremes,
    Moments,
    /// Of two fields, which [`pairs::add`] takes in place of `update`.
    Pairs,
}

macro_rules! with_fold {
    ($accumulator:expr, $F:ident => $body:expr) => {
        with_fold!(@arms $accumulator, $F, $body, Sum, SumOfSquares, SumOfMagnitudes, Least, Greatest,
            LeastMagnitude, GreatestMagnitude, LeastBits, Extremes, Moments)
    };
    (@arms $accumulator:expr, $F:ident, $body:expr, $($name:ident),*) => {
        match $accumulator {
            $(Accumulator::$name => {
                type $F = $name;
                $body })*
            Accumulator::Pairs => unreachable!("pairs have a kernel of their own"),
        }
    };
}

impl Accumulator {
    /// The numbers in one output's state.
    pub fn planes(self) -> usize {
        if self == Self::Pairs { pairs::PLANES } else { with_fold!(self, F => F::PLANES) }
    }

    /// Whether `update` takes swapped samples. Only the commonest reductions earn the extra code.
    pub fn swaps(self) -> bool {
        matches!(self, Self::Sum | Self::Least | Self::Greatest | Self::Moments)
    }

    pub fn reset(self, states: &mut [f64]) {
        if self == Self::Pairs {
            return states.fill(0.0);
        }
        let outputs = states.len() / self.planes();
        for (plane, empty) in states.chunks_mut(outputs.max(1)).zip(with_fold!(self, F => F::EMPTY))
        {
            vectorised(
                #[inline(always)]
                move || plane.fill(empty),
            );
        }
    }

    /// Takes in a block. True if it skipped a value other than the declared one.
    pub fn update(
        self,
        states: &mut [f64],
        samples: Samples,
        skip: Skip,
        weights: &[f64],
        rows: &Rows,
    ) -> bool {
        match samples {
            Samples::F32(values) => self.add(states, &KernelBlock { values, weights, skip, rows }),
            Samples::F64(values) => self.add(states, &KernelBlock { values, weights, skip, rows }),
            Samples::Swapped32(values) => {
                self.add_swapped(states, &KernelBlock { values, weights, skip, rows })
            }
            Samples::Swapped64(values) => {
                self.add_swapped(states, &KernelBlock { values, weights, skip, rows })
            }
        }
    }

    fn add_swapped<S: Sample>(self, states: &mut [f64], block: &KernelBlock<S>) -> bool {
        match self {
            Self::Sum => sum(states, block),
            Self::Least => accumulate::add::<Least, S>(states, block),
            Self::Greatest => accumulate::add::<Greatest, S>(states, block),
            Self::Moments => accumulate::add::<Moments, S>(states, block),
            _ => unreachable!("{self:?} takes samples in native order"),
        }
    }

    fn add<S: Sample>(self, states: &mut [f64], block: &KernelBlock<S>) -> bool {
        match self {
            Self::Sum => sum(states, block),
            _ => with_fold!(self, F => accumulate::add::<F, S>(states, block)),
        }
    }

    pub fn merge(self, earlier: &mut [f64], later: &[f64]) {
        match self {
            Self::Pairs => pairs::merge(earlier, later),
            _ => with_fold!(self, F => accumulate::merge::<F>(earlier, later)),
        }
    }

    /// Fills `states` with those of running windows. Returns as `update` does.
    pub fn slide<V: Scalar>(self, states: &mut [f64], rows: &WindowRows<V>) -> bool {
        with_fold!(self, F => windows::slide::<F, V>(states, rows))
    }
}

fn sum<S: Sample>(states: &mut [f64], block: &KernelBlock<S>) -> bool {
    #[cfg(target_arch = "x86_64")]
    if let Some(remark) = super::x86::add(states, block) {
        return remark;
    }
    accumulate::add::<Sum, S>(states, block)
}
