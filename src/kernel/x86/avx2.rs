//! The steps of a sum in AVX2.

use std::arch::x86_64::*;

use super::*;

type Sixteen = [__m256d; 4];

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

loops!("avx2,fma");

/// The marker, and the lanes in which some value so far was NaN, and was missing.
pub(super) struct Tester {
    single: __m256,
    double: __m256d,
    nan: __m256d,
    missing: __m256d,
}

/// Set in the lanes of the first `bytes`.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn first(bytes: usize) -> __m256i {
    let offsets = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    _mm256_cmpgt_epi32(_mm256_set1_epi32(bytes.min(32) as i32), offsets)
}

/// Up to 32 bytes of `elements` from `start` on, and zeros after the last.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn load<T, const WHOLE: bool>(elements: &[T], start: usize) -> __m256i {
    if WHOLE {
        // SAFETY: indexing checks that the 32 bytes lie within the slice.
        return unsafe {
            _mm256_loadu_si256(elements[start..start + 32 / size_of::<T>()].as_ptr().cast())
        };
    }
    match elements.get(start..) {
        None | Some([]) => _mm256_setzero_si256(),
        // SAFETY: the mask covers no more than the slice's bytes, and others are not touched.
        Some(rest) => unsafe {
            _mm256_maskload_epi32(rest.as_ptr().cast(), first(size_of_val(rest)))
        },
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn load_sixteen<const WHOLE: bool>(doubles: &[f64], start: usize) -> Sixteen {
    let doubles = if WHOLE { &doubles[start..start + WIDTH] } else { &doubles[start..] };
    let four = |at| _mm256_castsi256_pd(load::<_, WHOLE>(doubles, at));
    [four(0), four(4), four(8), four(12)]
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn store_sixteen<const WHOLE: bool>(doubles: &mut [f64], start: usize, sixteen: Sixteen) {
    let rest = if WHOLE { &mut doubles[start..start + WIDTH] } else { &mut doubles[start..] };
    rest.copy_from_slice(&bytemuck::cast::<_, [f64; WIDTH]>(sixteen)[..rest.len()]);
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn splat(value: f64) -> Sixteen {
    [_mm256_set1_pd(value); 4]
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn native<S: Sample, const WHOLE: bool>(values: &[S], start: usize) -> __m256i {
    let (bytes, order) = (load::<S, WHOLE>(values, start), const { swapping::<S>() });
    if S::SWAPPED { _mm256_shuffle_epi8(bytes, load::<u8, true>(&order, 0)) } else { bytes }
}

/// The four samples from `start` on, which is a multiple of four.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn as_doubles<S: Sample>(values: &[S], start: usize) -> __m256d {
    if size_of::<S>() == 8 {
        return _mm256_castsi256_pd(native::<S, true>(values, start));
    }
    let floats = _mm256_castsi256_ps(native::<S, true>(values, start / 8 * 8));
    _mm256_cvtps_pd(match start % 8 {
        0 => _mm256_castps256_ps128(floats),
        _ => _mm256_extractf128_ps::<1>(floats),
    })
}

impl Tester {
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn new(marker: f64) -> Self {
        let (single, double) = (_mm256_set1_ps(marker as f32), _mm256_set1_pd(marker));
        Self { single, double, nan: _mm256_setzero_pd(), missing: _mm256_setzero_pd() }
    }

    /// Eight samples as doubles, and the lanes of those that are missing.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn read<S: Sample, const WHOLE: bool>(
        &mut self,
        values: &[S],
        start: usize,
    ) -> [(__m256d, __m256d); 2] {
        let mut note = |nan, marked| {
            let missing = _mm256_or_pd(nan, marked);
            self.nan = _mm256_or_pd(self.nan, nan);
            self.missing = _mm256_or_pd(self.missing, missing);
            missing
        };
        if size_of::<S>() == 8 {
            let mut four = |start| {
                let doubles = _mm256_castsi256_pd(native::<S, WHOLE>(values, start));
                let nan = _mm256_cmp_pd::<_CMP_UNORD_Q>(doubles, doubles);
                (doubles, note(nan, _mm256_cmp_pd::<_CMP_EQ_OQ>(doubles, self.double)))
            };
            return [four(start), four(start + 4)];
        }
        let floats = _mm256_castsi256_ps(native::<S, WHOLE>(values, start));
        let nan = _mm256_castps_pd(_mm256_cmp_ps::<_CMP_UNORD_Q>(floats, floats));
        let marked = _mm256_castps_pd(_mm256_cmp_ps::<_CMP_EQ_OQ>(floats, self.single));
        let missing = _mm256_castpd_si256(note(nan, marked));
        let widen = |floats, missing| {
            (_mm256_cvtps_pd(floats), _mm256_castsi256_pd(_mm256_cvtepi32_epi64(missing)))
        };
        [
            widen(_mm256_castps256_ps128(floats), _mm256_castsi256_si128(missing)),
            widen(_mm256_extractf128_ps::<1>(floats), _mm256_extracti128_si256::<1>(missing)),
        ]
    }

    /// Whether the first `COUNT` samples are surely present.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn are_present<S: Sample, const COUNT: usize>(&self, values: &[S]) -> bool {
        let mut doubtful = _mm256_setzero_ps();
        for start in (0..COUNT).step_by(32 / size_of::<S>()) {
            let samples = native::<S, true>(values, start);
            // The least of NaN and infinity is infinity, so that only a NaN sample is unordered.
            let found = if size_of::<S>() == 8 {
                let marker = _mm256_min_pd(self.double, _mm256_set1_pd(f64::INFINITY));
                _mm256_castpd_ps(_mm256_cmp_pd::<_CMP_EQ_UQ>(_mm256_castsi256_pd(samples), marker))
            } else {
                let marker = _mm256_min_ps(self.single, _mm256_set1_ps(f32::INFINITY));
                _mm256_cmp_ps::<_CMP_EQ_UQ>(_mm256_castsi256_ps(samples), marker)
            };
            doubtful = _mm256_or_ps(doubtful, found);
        }
        _mm256_movemask_ps(doubtful) == 0
    }

    /// Adds the runs of `LANES` columns before the first gap of a row that has one weight, and counts
    /// them. The registers cannot hold all the sums, so values and weights take a loop each.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn add_present_runs<S: Sample>(
        &self,
        [low, high]: [&mut Sums; 2],
        (values, weights): Row<S>,
    ) -> usize {
        let (weight, mut runs) = (_mm256_set1_pd(weights[0]), 0);
        let mut sums = [low.values, high.values];
        for run in values.as_chunks::<LANES>().0 {
            if !self.are_present::<S, LANES>(run) {
                break;
            }
            for (four, sum) in sums.as_flattened_mut().iter_mut().enumerate() {
                *sum = _mm256_fmadd_pd(as_doubles(run, 4 * four), weight, *sum);
            }
            runs += 1;
        }
        [low.values, high.values] = sums;
        let mut sums = [low.weights, high.weights];
        for _ in 0..runs {
            sums.as_flattened_mut().iter_mut().for_each(|sum| *sum = _mm256_add_pd(*sum, weight));
        }
        [low.weights, high.weights] = sums;
        runs
    }

    /// Adds the sixteen columns of a row from `column` on or, unless `WHOLE`, as many as it has.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn add<S: Sample, const WEIGHTED: bool, const WHOLE: bool>(
        &mut self,
        sums: &mut Sums,
        (values, weights): Row<S>,
        column: usize,
    ) {
        let values = if WHOLE { &values[column..column + WIDTH] } else { &values[column..] };
        let weights =
            if WEIGHTED { load_sixteen::<WHOLE>(weights, column) } else { splat(weights[0]) };
        if WHOLE && !WEIGHTED && self.are_present::<S, WIDTH>(values) {
            for (four, weight) in weights.into_iter().enumerate() {
                let value = as_doubles(values, 4 * four);
                sums.values[four] = _mm256_fmadd_pd(value, weight, sums.values[four]);
                sums.weights[four] = _mm256_add_pd(sums.weights[four], weight);
            }
            return;
        }
        let ([a, b], [c, d]) = (self.read::<S, WHOLE>(values, 0), self.read::<S, WHOLE>(values, 8));
        for (four, (value, mut skipped)) in [a, b, c, d].into_iter().enumerate() {
            let weight = weights[four];
            if WEIGHTED {
                skipped = _mm256_or_pd(skipped, _mm256_cmp_pd::<_CMP_UNORD_Q>(weight, weight));
            }
            if !WHOLE {
                let inside = first(values.len().saturating_sub(4 * four) * size_of::<f64>());
                let outside = _mm256_cmpeq_epi32(inside, _mm256_setzero_si256());
                skipped = _mm256_or_pd(skipped, _mm256_castsi256_pd(outside));
            }
            // Adding -0.0, which is also what these two multiply to, changes no bit of any sum.
            let value = _mm256_andnot_pd(skipped, value);
            let weight = _mm256_blendv_pd(weight, _mm256_set1_pd(-0.0), skipped);
            sums.values[four] = _mm256_fmadd_pd(value, weight, sums.values[four]);
            sums.weights[four] = _mm256_add_pd(sums.weights[four], weight);
        }
    }

    /// Lanes past a row's end read as zero, which is a marker only when it is declared.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn remark(&self, skip: Skip) -> bool {
        let any = |lanes| _mm256_movemask_ps(_mm256_castpd_ps(lanes)) != 0;
        any(self.nan) || (skip.declared.is_nan() && any(self.missing))
    }
}

/// Adds the upper half of the lanes to the lower until one is left.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn fold(low: Sixteen, high: Sixteen) -> f64 {
    let sixteen = |four: usize| _mm256_add_pd(low[four], high[four]);
    let eight = |four: usize| _mm256_add_pd(sixteen(four), sixteen(four + 2));
    let four = _mm256_add_pd(eight(0), eight(1));
    let two = _mm_add_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd::<1>(four));
    _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)))
}
