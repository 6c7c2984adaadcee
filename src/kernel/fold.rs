//! What a reduction is: an empty state, an update and a merge.

use super::Scalar;

const MAX_PLANES: usize = 4;

/// A value, the sum of the weights taken, and two more numbers for a variance.
///
/// The weight starts as -0.0, which adding any weight (even 0) changes. That tells "no values"
/// from "weights that sum to zero" at no cost.
pub(super) type FoldState = [f64; MAX_PLANES];

/// The folds beside the sum that have loops written by hand.
pub(super) enum Spread {
    Least,
    Greatest,
    Moments,
}

pub(super) trait Fold {
    const PLANES: usize = 2;
    const EMPTY: FoldState = [-0.0; MAX_PLANES];
    /// Whether every lane takes its values in the order of the rows, as the sums of `x86` do.
    const IS_ORDERED: bool = false;
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    const SPREAD: Option<Spread> = None;

    fn add(state: FoldState, value: f64, weight: f64) -> FoldState;

    /// Takes those of a few values that are `taken`.
    #[inline(always)]
    fn add_batch<V: Scalar, const N: usize>(
        mut state: FoldState,
        values: [V; N],
        weights: [f64; N],
        taken: [bool; N],
    ) -> FoldState {
        for at in 0..N {
            let added = Self::add(state, values[at].to_f64(), weights[at]);
            for plane in 0..Self::PLANES {
                state[plane] = if taken[at] { added[plane] } else { state[plane] };
            }
        }
        state
    }

    #[inline(always)]
    fn merge(earlier: FoldState, later: FoldState) -> FoldState {
        [earlier[0] + later[0], earlier[1] + later[1], 0.0, 0.0]
    }
}
