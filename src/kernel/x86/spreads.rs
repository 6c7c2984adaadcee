//! Extremes and moments in AVX2, with the same bits as `Fold::add_batch`.

use std::arch::x86_64::*;

use super::avx2::{Tester, as_doubles, load};
use super::*;

/// Columns taken at a time, in two vectors.
pub const COLUMNS: usize = 8;

/// Four columns of a row: their values, their weights, and the lanes that do not count.
#[derive(Clone, Copy)]
struct FourColumns {
    values: __m256d,
    weights: __m256d,
    skipped: __m256d,
}

/// Adds the rows to the planes, whose length is a multiple of [`COLUMNS`]. True if an undeclared gap
/// was skipped.
#[target_feature(enable = "avx2,fma")]
pub fn add_rows<F: Fold, S: Sample, const N: usize, const WEIGHTED: bool>(
    mut planes: [&mut [f64]; 4],
    rows: [Row<S>; N],
    skip: Skip,
) -> bool {
    let (mut tester, zero) = (Tester::new(skip.marker), _mm256_setzero_pd());
    let all_count = !WEIGHTED && rows.iter().all(|(_, weights)| weights[0].abs() > 0.0);
    for column in (0..planes[0].len()).step_by(COLUMNS) {
        let mut halves = [[FourColumns { values: zero, weights: zero, skipped: zero }; N]; 2];
        let mut is_whole = all_count;
        for (values, _) in rows {
            is_whole &= tester.are_present::<S, COLUMNS>(&values[column..column + COLUMNS]);
        }
        if is_whole {
            for (at, (values, weights)) in rows.into_iter().enumerate() {
                for (half, fours) in halves.iter_mut().enumerate() {
                    fours[at].values = as_doubles(&values[column..column + COLUMNS], 4 * half);
                    fours[at].weights = _mm256_set1_pd(weights[0]);
                }
            }
            add_four::<F, N, false>(&mut planes, column, halves[0]);
            add_four::<F, N, false>(&mut planes, column + 4, halves[1]);
            continue;
        }
        for (at, (values, weights)) in rows.into_iter().enumerate() {
            for (half, (values, missing)) in
                tester.read::<S, true>(values, column).into_iter().enumerate()
            {
                let weights = match WEIGHTED {
                    true => _mm256_castsi256_pd(load::<_, true>(weights, column + 4 * half)),
                    false => _mm256_set1_pd(weights[0]),
                };
                let skipped = _mm256_or_pd(missing, _mm256_cmp_pd::<_CMP_EQ_UQ>(weights, zero));
                halves[half][at] = FourColumns { values, weights, skipped };
            }
        }
        add_four::<F, N, true>(&mut planes, column, halves[0]);
        add_four::<F, N, true>(&mut planes, column + 4, halves[1]);
    }
    tester.remark(skip)
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn add_four<F: Fold, const N: usize, const SKIPS: bool>(
    planes: &mut [&mut [f64]; 4],
    column: usize,
    rows: [FourColumns; N],
) {
    let mut state = [_mm256_setzero_pd(); 4];
    for plane in 0..F::PLANES {
        state[plane] = _mm256_castsi256_pd(load::<_, true>(planes[plane], column));
    }
    state = match F::SPREAD {
        Some(Spread::Moments) => moments::<N, SKIPS>(state, rows),
        _ => extreme::<F, N, SKIPS>(state, rows),
    };
    for plane in 0..F::PLANES {
        planes[plane][column..column + 4]
            .copy_from_slice(&bytemuck::cast::<_, [f64; 4]>(state[plane]));
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn extreme<F: Fold, const N: usize, const SKIPS: bool>(
    [mut best, count, c, d]: [__m256d; 4],
    rows: [FourColumns; N],
) -> [__m256d; 4] {
    // Counted downwards, since taking 0.0 away leaves the -0.0 of an empty state as it is.
    let mut less = _mm256_set1_pd(-(N as f64));
    for FourColumns { mut values, skipped, .. } in rows {
        if SKIPS {
            values = _mm256_blendv_pd(values, _mm256_set1_pd(F::EMPTY[0]), skipped);
            less = _mm256_add_pd(less, _mm256_and_pd(skipped, _mm256_set1_pd(1.0)));
        }
        best = match F::SPREAD {
            Some(Spread::Least) => _mm256_min_pd(values, best),
            _ => _mm256_max_pd(values, best),
        };
    }
    [best, _mm256_sub_pd(count, less), c, d]
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn moments<const N: usize, const SKIPS: bool>(
    [mean, earlier, squares, mut squared_weights]: [__m256d; 4],
    mut rows: [FourColumns; N],
) -> [__m256d; 4] {
    let zero = _mm256_setzero_pd();
    let mut first = zero;
    for row in rows.iter_mut().rev() {
        first = if SKIPS { _mm256_blendv_pd(row.values, first, row.skipped) } else { row.values };
        if SKIPS {
            row.values = _mm256_andnot_pd(row.skipped, row.values);
            row.weights = _mm256_andnot_pd(row.skipped, row.weights);
        }
    }
    let origin = _mm256_blendv_pd(mean, first, _mm256_cmp_pd::<_CMP_EQ_OQ>(earlier, zero));
    let (mut total, mut steps, mut squared_steps) = (earlier, zero, zero);
    for FourColumns { values, weights, .. } in rows {
        let step = _mm256_sub_pd(values, origin);
        let weighted = _mm256_mul_pd(weights, step);
        (total, steps) = (_mm256_add_pd(total, weights), _mm256_add_pd(steps, weighted));
        squared_steps = _mm256_fmadd_pd(weighted, step, squared_steps);
        squared_weights = _mm256_fmadd_pd(weights, weights, squared_weights);
    }
    let is_empty = _mm256_cmp_pd::<_CMP_EQ_OQ>(total, zero);
    let shift = _mm256_andnot_pd(is_empty, _mm256_div_pd(steps, total));
    let more = _mm256_sub_pd(squared_steps, _mm256_mul_pd(steps, shift));
    [_mm256_add_pd(origin, shift), total, _mm256_add_pd(squares, more), squared_weights]
}
