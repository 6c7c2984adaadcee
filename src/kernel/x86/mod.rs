//! Reductions in x86 vectors by hand, with the same operations in the same order as `accumulate`.
//!
//! The compiler's versions take about three times as long. These bring the commonest reductions near
//! the speed of reading.

mod avx2;
mod avx512;
mod loops;
mod spreads;

use self::loops::loops;
use super::Sample;
use super::accumulate::{BATCH, Columns, KernelBlock, LANES, Row, Skip, merge_one};
use super::accumulators::Sum;
use super::fold::{Fold, Spread};

const WIDTH: usize = 16;

/// `None` where the processor lacks AVX2, or NaN is data.
pub(super) fn add<S: Sample>(states: &mut [f64], block: &KernelBlock<S>) -> Option<bool> {
    if !block.skip.nan {
        None
    } else if avx512::is_available() {
        // SAFETY: the processor has the features that the function is compiled for.
        Some(unsafe { avx512::add(states, block) })
    } else {
        // SAFETY: likewise.
        avx2::is_available().then(|| unsafe { avx2::add(states, block) })
    }
}

/// Adds the rows' first columns to the planes, for a fold that has a [`Spread`]. Returns how many
/// columns, and whether an undeclared gap was skipped.
#[inline(always)]
pub(super) fn add_rows<F: Fold, S: Sample, const N: usize, const WEIGHTED: bool>(
    planes: [&mut [f64]; 4],
    rows: [Row<S>; N],
    skip: Skip,
) -> (usize, bool) {
    if const { F::SPREAD.is_none() } || !skip.nan || !avx2::is_available() {
        return (0, false);
    }
    let [a, b, c, d] = planes;
    let len = a.len() - a.len() % spreads::COLUMNS;
    // SAFETY: the processor has the features that the function is compiled for.
    (len, unsafe { spreads::add_rows::<F, S, N, WEIGHTED>([&mut a[..len], b, c, d], rows, skip) })
}

/// The shuffle that reverses the bytes of each sample in a vector.
const fn swapping<S>() -> [u8; 64] {
    let (mut order, mut byte) = ([0; 64], 0);
    while byte < 64 {
        order[byte] = (byte ^ (size_of::<S>() - 1)) as u8 % 16;
        byte += 1;
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{
        Accumulator, RowStart, Rows, Samples, Scalar, Swapped32, Swapped64, accumulate,
    };

    /// The operators never take a path that this processor lacks either.
    fn agrees_with_the_portable_loop<S: Sample>(
        store: impl Fn(f64) -> S,
        samples: fn(&[S]) -> Samples,
    ) {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let columns =
                Columns { len: random.usize(1..140), kept: random.bool(), weighted: random.bool() };
            let (len, count) = (columns.len, random.usize(1..11));
            let gap = [-999.0, f64::NAN][random.usize(..2)];
            let [marker, declared] =
                [[-999.0, -999.0], [-999.0, f64::NAN], [f64::NAN; 2]][random.usize(..3)];
            let rarity = [1, 2, 20, 1000][random.usize(..4)];
            let mut number =
                |gap| if random.u16(..rarity) == 0 { gap } else { random.f64() * 300.0 - 100.0 };
            let values: Vec<S> = (0..len * count).map(|_| store(number(gap))).collect();
            let mut weights: Vec<f64> = (0..len * count).map(|_| number(f64::NAN)).collect();
            // A row of zero weight is skipped, so undeclared gaps in it raise no warning.
            let compares_remarks = columns.weighted || random.bool();
            if compares_remarks && !columns.weighted {
                weights
                    .iter_mut()
                    .filter(|weight| weight.is_nan())
                    .for_each(|weight| *weight = 0.0);
            }
            let reduced = (0..count)
                .map(|row| RowStart { value: row * len, weight: row * len, output: 0 })
                .collect();
            let rows = Rows { columns, kept: vec![RowStart::default()], reduced };
            let block = KernelBlock {
                values: &values,
                weights: &weights,
                skip: Skip { marker, nan: true, declared },
                rows: &rows,
            };
            let outcome = |add: &dyn Fn(&mut [f64]) -> bool| {
                let mut states = vec![0.0; 2 * len];
                Accumulator::Sum.reset(&mut states);
                (
                    add(&mut states) && compares_remarks,
                    states.into_iter().map(f64::to_bits).collect::<Vec<_>>(),
                )
            };
            // Where NaN is data the portable loop serves, and there a NaN weight makes a gap.
            let unmarked: Vec<f64> = values.iter().map(|it| it.load().to_f64()).collect();
            let is_gap = |value: f64| value.is_nan() || value == marker;
            let weight = |at: usize| weights[if columns.weighted { at } else { at / len * len }];
            let each: Vec<f64> = (0..values.len())
                .map(|at| if is_gap(unmarked[at]) { f64::NAN } else { weight(at) })
                .collect();
            let each_rows = Rows {
                columns: Columns { weighted: true, ..columns },
                kept: rows.kept.clone(),
                reduced: rows.reduced.clone(),
            };
            for accumulator in [Accumulator::Least, Accumulator::Greatest, Accumulator::Moments] {
                let states = |samples, skip, weights, rows| {
                    let mut states = vec![0.0; accumulator.planes() * len];
                    accumulator.reset(&mut states);
                    accumulator.update(&mut states, samples, skip, weights, rows);
                    states.into_iter().map(f64::to_bits).collect::<Vec<_>>()
                };
                let nothing = Skip { marker: f64::NAN, nan: false, declared: f64::NAN };
                assert_eq!(
                    states(samples(&values), block.skip, &weights, &rows),
                    states(Samples::F64(&unmarked), nothing, &each, &each_rows),
                    "{accumulator:?}"
                );
            }
            let portable = outcome(&|states| accumulate::add::<Sum, S>(states, &block));
            if avx2::is_available() {
                // SAFETY: the processor has the features.
                assert_eq!(outcome(&|states| unsafe { avx2::add(states, &block) }), portable);
            }
            if avx512::is_available() {
                // SAFETY: likewise.
                assert_eq!(outcome(&|states| unsafe { avx512::add(states, &block) }), portable);
            }
        }
    }

    #[test]
    fn every_processor_gives_the_same_bits() {
        agrees_with_the_portable_loop(|value| value as f32, |all| Samples::F32(all));
        agrees_with_the_portable_loop(|value| value, |all| Samples::F64(all));
        agrees_with_the_portable_loop::<Swapped32>(
            |value| bytemuck::cast((value as f32).to_bits().swap_bytes()),
            |all| Samples::Swapped32(all),
        );
        agrees_with_the_portable_loop::<Swapped64>(
            |value| bytemuck::cast(value.to_bits().swap_bytes()),
            |all| Samples::Swapped64(all),
        );
    }
}
