//! The fused pass of a reduction: swap, test, weight and accumulate in one loop.
//!
//! Where a block's columns are outputs, a few rows at a time are added to the outputs' states.
//! Where the columns are reduced, column `j` goes to lane `j % lanes`, and the lanes are folded
//! pairwise at the end. So the order of additions follows from the block's shape alone.

use multiversion::multiversion;

use super::fold::{Fold, FoldState};
use super::{Sample, Scalar};
use crate::simd::vectorised;

/// Rows taken at once, so that states are loaded and stored once for all of them.
pub(super) const BATCH: usize = 4;
/// The lanes of an ordered fold. Others have more where there are values enough to repay folding them.
pub(super) const LANES: usize = 32;
const MIN_LANES: usize = 16;
const MAX_LANES: usize = 256;
const MIN_VALUES_PER_LANE: usize = 32;

/// Which values are missing.
#[derive(Clone, Copy, Debug)]
pub struct Skip {
    /// NaN where there is none.
    pub marker: f64,
    pub nan: bool,
    /// The value that may be skipped without remark: the marker, or NaN for none.
    pub declared: f64,
}

/// Offsets into the values, the weights and a plane of states.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowStart {
    pub value: usize,
    pub weight: usize,
    pub output: usize,
}

/// The block's last axis, which is contiguous in the values.
#[derive(Clone, Copy, Debug)]
pub struct Columns {
    pub len: usize,
    /// Whether each column has an output of its own, next to the previous column's.
    pub kept: bool,
    /// Whether each column has a weight of its own, next to the previous column's.
    pub weighted: bool,
}

/// A block as rows. A row starts at the sum of one of `kept` and one of `reduced`.
pub struct Rows {
    pub columns: Columns,
    pub kept: Vec<RowStart>,
    pub reduced: Vec<RowStart>,
}

/// What a reduction takes in. A NaN weight makes its value missing.
pub(super) struct KernelBlock<'a, S> {
    pub values: &'a [S],
    pub weights: &'a [f64],
    pub skip: Skip,
    pub rows: &'a Rows,
}

/// A row's values, and its weights: one for each, or one for all.
pub(super) type Row<'a, S> = (&'a [S], &'a [f64]);

impl<'a, S> KernelBlock<'a, S> {
    #[inline(always)]
    pub fn row<const WEIGHTED: bool>(&self, outer: &RowStart, inner: &RowStart) -> Row<'a, S> {
        let len = self.rows.columns.len;
        let weights =
            &self.weights[outer.weight + inner.weight..][..if WEIGHTED { len } else { 1 }];
        (&self.values[outer.value + inner.value..][..len], weights)
    }
}

#[inline(always)]
fn state_at<F: Fold>(states: &[f64], outputs: usize, output: usize) -> FoldState {
    std::array::from_fn(
        #[inline(always)]
        |plane| if plane < F::PLANES { states[plane * outputs + output] } else { 0.0 },
    )
}

#[inline(always)]
fn set_state<F: Fold>(states: &mut [f64], outputs: usize, output: usize, state: FoldState) {
    for plane in 0..F::PLANES {
        states[plane * outputs + output] = state[plane];
    }
}

#[inline(always)]
pub(super) fn merge_one<F: Fold>(
    states: &mut [f64],
    outputs: usize,
    output: usize,
    later: FoldState,
) {
    set_state::<F>(
        states,
        outputs,
        output,
        F::merge(state_at::<F>(states, outputs, output), later),
    );
}

pub(super) fn merge<F: Fold>(earlier: &mut [f64], later: &[f64]) {
    let outputs = earlier.len() / F::PLANES;
    vectorised(
        #[inline(always)]
        move || {
            for output in 0..outputs {
                merge_one::<F>(earlier, outputs, output, state_at::<F>(later, outputs, output));
            }
        },
    );
}

/// True if a value other than the declared one was skipped.
pub(super) fn add<F: Fold, S: Sample>(states: &mut [f64], block: &KernelBlock<S>) -> bool {
    match block.rows.columns {
        Columns { kept: true, weighted: true, .. } => across::<F, S, true>(states, block),
        Columns { kept: true, weighted: false, .. } => across::<F, S, false>(states, block),
        Columns { kept: false, weighted: true, .. } => along::<F, S, true>(states, block),
        Columns { kept: false, weighted: false, .. } => along::<F, S, false>(states, block),
    }
}

/// One value into one state.
#[derive(Clone, Copy)]
pub(super) struct FoldStep<V> {
    marker: V,
    declared: V,
    keep_nan: bool,
}

impl<V: Scalar> FoldStep<V> {
    #[inline(always)]
    pub(super) fn new(skip: Skip) -> Self {
        Self {
            marker: V::from_f64(skip.marker),
            declared: V::from_f64(skip.declared),
            keep_nan: !skip.nan,
        }
    }

    /// Whether a value is present, and whether it is missing although not the declared one.
    #[inline(always)]
    fn test(self, value: V) -> (bool, bool) {
        let present = (value != self.marker) & (self.keep_nan | !value.is_nan());
        (present, !present & (value != self.declared))
    }

    #[inline(always)]
    pub(super) fn take<F: Fold>(self, state: &mut FoldState, value: V, weight: f64) -> u32 {
        let (present, is_undeclared) = self.test(value);
        let (taken, added) = (present & !weight.is_nan(), F::add(*state, value.to_f64(), weight));
        for plane in 0..F::PLANES {
            state[plane] = if taken { added[plane] } else { state[plane] };
        }
        u32::from(is_undeclared)
    }
}

fn across<F: Fold, S: Sample, const WEIGHTED: bool>(
    states: &mut [f64],
    block: &KernelBlock<S>,
) -> bool {
    let (outputs, len, mut remark) = (states.len() / F::PLANES, block.rows.columns.len, false);
    for outer in &block.rows.kept {
        let mut planes = states.chunks_mut(outputs).map(|plane| &mut plane[outer.output..][..len]);
        let [a, b, c, d] = std::array::from_fn(|_| planes.next().unwrap_or_default());
        let (batches, rest) = block.rows.reduced.as_chunks::<BATCH>();
        for batch in batches {
            let rows = batch.each_ref().map(|inner| block.row::<WEIGHTED>(outer, inner));
            remark |= add_rows::<F, S, BATCH, WEIGHTED>(a, b, c, d, rows, block.skip);
        }
        for inner in rest {
            remark |= add_rows::<F, S, 1, WEIGHTED>(
                a,
                b,
                c,
                d,
                [block.row::<WEIGHTED>(outer, inner)],
                block.skip,
            );
        }
    }
    remark
}

#[inline(always)]
fn add_rows<F: Fold, S: Sample, const N: usize, const WEIGHTED: bool>(
    a: &mut [f64],
    b: &mut [f64],
    c: &mut [f64],
    d: &mut [f64],
    rows: [Row<'_, S>; N],
    skip: Skip,
) -> bool {
    #[cfg(target_arch = "x86_64")]
    let (done, remark) = super::x86::add_rows::<F, S, N, WEIGHTED>([a, b, c, d], rows, skip);
    #[cfg(not(target_arch = "x86_64"))]
    let (done, remark) = (0, false);
    if done == a.len() {
        return remark;
    }
    let [a, b, c, d] = [a, b, c, d].map(|plane| plane.get_mut(done..).unwrap_or_default());
    let rows =
        rows.map(|(values, weights)| (&values[done..], &weights[done * usize::from(WEIGHTED)..]));
    remark | add_portably::<F, S, N, WEIGHTED>(a, b, c, d, rows, skip)
}

/// The planes are separate arguments of a function of its own so that the compiler knows that they
/// overlap nothing.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn add_portably<F: Fold, S: Sample, const N: usize, const WEIGHTED: bool>(
    a: &mut [f64],
    b: &mut [f64],
    c: &mut [f64],
    d: &mut [f64],
    mut rows: [Row<'_, S>; N],
    skip: Skip,
) -> bool {
    let len = a.len();
    let extra = if F::PLANES > 2 { len } else { 0 };
    let (b, c, d) = (&mut b[..len], &mut c[..extra], &mut d[..extra]);
    for (values, weights) in &mut rows {
        (*values, *weights) = (&values[..len], &weights[..if WEIGHTED { len } else { 1 }]);
    }
    let (step, mut remark) = (FoldStep::new(skip), 0);
    for column in 0..len {
        let mut state = match F::PLANES > 2 {
            true => [a[column], b[column], c[column], d[column]],
            false => [a[column], b[column], 0.0, 0.0],
        };
        let (mut values, mut weights) = ([S::zeroed().load(); N], [0.0; N]);
        let mut taken = [false; N];
        for at in 0..N {
            values[at] = rows[at].0[column].load();
            weights[at] = rows[at].1[if WEIGHTED { column } else { 0 }];
            let (present, is_undeclared) = step.test(values[at]);
            taken[at] = present & !weights[at].is_nan();
            remark |= u32::from(is_undeclared);
        }
        state = F::add_batch(state, values, weights, taken);
        (a[column], b[column]) = (state[0], state[1]);
        if F::PLANES > 2 {
            (c[column], d[column]) = (state[2], state[3]);
        }
    }
    remark != 0
}

/// Each run of as many columns as there are lanes is added as a row of its own, whose outputs are
/// the lanes. Whole runs make batches with each other, and so do the ends of rows.
fn along<F: Fold, S: Sample, const WEIGHTED: bool>(
    states: &mut [f64],
    block: &KernelBlock<S>,
) -> bool {
    let (len, mut remark) = (block.rows.columns.len, false);
    let most = (len * block.rows.reduced.len() / MIN_VALUES_PER_LANE).min(len.next_power_of_two());
    let lanes = if F::IS_ORDERED { LANES } else { 1 << most.clamp(MIN_LANES, MAX_LANES).ilog2() };
    let (whole, mut planes) = (len - len % lanes, [0.0; 4 * MAX_LANES]);
    let planes = &mut planes[..4 * lanes];
    let (mut runs, mut ends) = (Vec::with_capacity(BATCH), Vec::with_capacity(BATCH));
    for outer in &block.rows.kept {
        planes.chunks_mut(lanes).zip(F::EMPTY).for_each(|(plane, empty)| plane.fill(empty));
        let mut add = |rows: &mut Vec<Row<S>>, width: usize| {
            let mut planes = planes.chunks_mut(lanes).map(|plane| &mut plane[..width]);
            let [a, b, c, d] = std::array::from_fn(|_| planes.next().unwrap_or_default());
            match rows[..].try_into() {
                Ok(batch) => {
                    remark |= add_rows::<F, S, BATCH, WEIGHTED>(a, b, c, d, batch, block.skip)
                }
                Err(_) => rows.iter().for_each(|&row| {
                    remark |= add_rows::<F, S, 1, WEIGHTED>(a, b, c, d, [row], block.skip)
                }),
            }
            rows.clear();
        };
        for inner in &block.rows.reduced {
            let (values, weights) = block.row::<WEIGHTED>(outer, inner);
            let run =
                |column: usize| (&values[column..], &weights[column * usize::from(WEIGHTED)..]);
            for column in (0..whole).step_by(lanes) {
                runs.push(run(column));
                if runs.len() == BATCH {
                    add(&mut runs, lanes);
                }
            }
            if whole < len {
                ends.push(run(whole));
                if F::IS_ORDERED {
                    add(&mut runs, lanes);
                }
                if F::IS_ORDERED || ends.len() == BATCH {
                    add(&mut ends, len - whole);
                }
            }
        }
        add(&mut runs, lanes);
        add(&mut ends, len - whole);
        let total = fold_lanes::<F>(planes);
        merge_one::<F>(states, states.len() / F::PLANES, outer.output, total);
    }
    remark
}

/// Merges the upper half of the lanes into the lower until one is left.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn fold_lanes<F: Fold>(planes: &mut [f64]) -> FoldState {
    let lanes = planes.len() / 4;
    for level in (0..lanes.ilog2()).rev() {
        let mut halves =
            planes.chunks_exact_mut(lanes).map(|it| it[..2 << level].split_at_mut(1 << level));
        let [(a, e), (b, f), (c, g), (d, h)] =
            std::array::from_fn(|_| halves.next().unwrap_or_default());
        for lane in 0..1 << level {
            let earlier = [a[lane], b[lane], c[lane], d[lane]];
            [a[lane], b[lane], c[lane], d[lane]] =
                F::merge(earlier, [e[lane], f[lane], g[lane], h[lane]]);
        }
    }
    state_at::<F>(planes, lanes, 0)
}
