//! What a reduction is: an empty state, an update and a merge.

const MAX_PLANES: usize = 4;

/// A value, the sum of the weights taken, and two more numbers for a variance.
///
/// The weight starts as -0.0, which adding any weight (even 0) changes. That tells "no values"
/// from "weights that sum to zero" at no cost.
pub(super) type FoldState = [f64; MAX_PLANES];

pub(super) trait Fold {
    const PLANES: usize = 2;
    const EMPTY: FoldState = [-0.0; MAX_PLANES];
    fn add(state: FoldState, value: f64, weight: f64) -> FoldState;

    #[inline(always)]
    fn merge(earlier: FoldState, later: FoldState) -> FoldState {
        [earlier[0] + later[0], earlier[1] + later[1], 0.0, 0.0]
    }
}
