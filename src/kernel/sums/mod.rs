//! Sums in x86 vectors by hand, with the same additions in the same order as `accumulate`.
//!
//! The compiler's versions take about three times as long. These bring the commonest reduction to
//! the speed of reading.

mod avx2;
mod avx512;
mod loops;

use self::loops::loops;
use super::Sample;
use super::accumulate::{BATCH, Columns, KernelBlock, LANES, Row, merge_one};
use super::accumulators::Sum;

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
    use crate::kernel::{Accumulator, RowStart, Rows, Skip, Swapped32, Swapped64, accumulate};

    /// The operators never take a path that this processor lacks either.
    fn agrees_with_the_portable_loop<S: Sample>(store: impl Fn(f64) -> S) {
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
        agrees_with_the_portable_loop(|value| value as f32);
        agrees_with_the_portable_loop(|value| value);
        agrees_with_the_portable_loop::<Swapped32>(|value| {
            bytemuck::cast((value as f32).to_bits().swap_bytes())
        });
        agrees_with_the_portable_loop::<Swapped64>(|value| {
            bytemuck::cast(value.to_bits().swap_bytes())
        });
    }
}
