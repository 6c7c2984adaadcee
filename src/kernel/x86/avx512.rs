//! The steps of a sum in AVX-512.

use std::arch::x86_64::*;

use super::*;

const FULL: u16 = u16::MAX;

type Sixteen = [__m512d; 2];

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
}

loops!("avx512f,avx512bw,avx512dq");

/// The marker, and the lanes in which every value so far was a number, and was present.
struct Tester {
    single: __m512,
    double: __m512d,
    numbers: u16,
    present: u16,
}

/// The lanes that hold one of `len` elements.
fn first(len: usize) -> u16 {
    if len >= WIDTH { FULL } else { (1 << len) - 1 }
}

/// Up to 64 bytes of `elements` from `start` on, and zeros after the last.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
fn load<T, const WHOLE: bool>(elements: &[T], start: usize) -> __m512i {
    if WHOLE {
        // SAFETY: indexing checks that the 64 bytes lie within the slice.
        return unsafe {
            _mm512_loadu_si512(elements[start..start + 64 / size_of::<T>()].as_ptr().cast())
        };
    }
    let rest = elements.get(start..).unwrap_or_default();
    // SAFETY: the mask covers no more than the slice's bytes, and others are not touched.
    unsafe { _mm512_maskz_loadu_epi32(first(size_of_val(rest) / 4), rest.as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
fn load_sixteen<const WHOLE: bool>(doubles: &[f64], start: usize) -> Sixteen {
    [
        _mm512_castsi512_pd(load::<_, WHOLE>(doubles, start)),
        _mm512_castsi512_pd(load::<_, WHOLE>(doubles, start + 8)),
    ]
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
fn store_sixteen<const WHOLE: bool>(doubles: &mut [f64], start: usize, sixteen: Sixteen) {
    let rest = if WHOLE { &mut doubles[start..start + WIDTH] } else { &mut doubles[start..] };
    let (lanes, at) = (first(rest.len()), rest.as_mut_ptr());
    // SAFETY: the masks cover no more than the slice's elements, and others are not touched.
    unsafe {
        _mm512_mask_storeu_pd(at, lanes as u8, sixteen[0]);
        _mm512_mask_storeu_pd(at.wrapping_add(8), (lanes >> 8) as u8, sixteen[1]);
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
fn splat(value: f64) -> Sixteen {
    [_mm512_set1_pd(value); 2]
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
fn native<S: Sample>(bytes: __m512i) -> __m512i {
    let order = const { swapping::<S>() };
    if S::SWAPPED { _mm512_shuffle_epi8(bytes, load::<u8, true>(&order, 0)) } else { bytes }
}

impl Tester {
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq")]
    fn new(marker: f64) -> Self {
        Self {
            single: _mm512_set1_ps(marker as f32),
            double: _mm512_set1_pd(marker),
            numbers: FULL,
            present: FULL,
        }
    }

    /// Takes no runs apart from the rest, since here the registers hold all the sums.
    fn add_present_runs<S>(&self, _: [&mut Sums; 2], _: Row<S>) -> usize {
        0
    }

    /// Adds the sixteen columns of a row from `column` on or, unless `WHOLE`, as many as it has.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq")]
    fn add<S: Sample, const WEIGHTED: bool, const WHOLE: bool>(
        &mut self,
        sums: &mut Sums,
        (values, weights): Row<S>,
        column: usize,
    ) {
        let low = native::<S>(load::<S, WHOLE>(values, column));
        let (doubles, mut taken);
        if size_of::<S>() == 4 {
            let floats = _mm512_castsi512_ps(low);
            let numbers = _mm512_cmp_ps_mask::<_CMP_ORD_Q>(floats, floats);
            let present = _mm512_mask_cmp_ps_mask::<_CMP_NEQ_UQ>(numbers, floats, self.single);
            (self.numbers, self.present) = (self.numbers & numbers, self.present & present);
            doubles = [
                _mm512_cvtps_pd(_mm512_castps512_ps256(floats)),
                _mm512_cvtps_pd(_mm512_extractf32x8_ps::<1>(floats)),
            ];
            taken = [present as u8, (present >> 8) as u8];
        } else {
            doubles = [
                _mm512_castsi512_pd(low),
                _mm512_castsi512_pd(native::<S>(load::<S, WHOLE>(values, column + 8))),
            ];
            taken = [0; 2];
            for half in 0..2 {
                let numbers = _mm512_cmp_pd_mask::<_CMP_ORD_Q>(doubles[half], doubles[half]);
                taken[half] =
                    _mm512_mask_cmp_pd_mask::<_CMP_NEQ_UQ>(numbers, doubles[half], self.double);
                self.numbers &= u16::from(numbers) | 0xff00;
                self.present &= u16::from(taken[half]) | 0xff00;
            }
        }
        let weights =
            if WEIGHTED { load_sixteen::<WHOLE>(weights, column) } else { splat(weights[0]) };
        let lanes = if WHOLE { FULL } else { first(values.len().saturating_sub(column)) };
        for half in 0..2 {
            let (weight, mut taken) = (weights[half], taken[half] & (lanes >> (8 * half)) as u8);
            if WEIGHTED || !WHOLE {
                taken = _mm512_mask_cmp_pd_mask::<_CMP_ORD_Q>(taken, weight, weight);
            }
            sums.values[half] =
                _mm512_mask3_fmadd_pd(doubles[half], weight, sums.values[half], taken);
            sums.weights[half] =
                _mm512_mask_add_pd(sums.weights[half], taken, sums.weights[half], weight);
        }
    }

    /// Lanes past a row's end read as zero, which is a marker only when it is declared.
    fn remark(&self, skip: Skip) -> bool {
        self.numbers != FULL || (skip.declared.is_nan() && self.present != FULL)
    }
}

/// Adds the upper half of the lanes to the lower until one is left.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq")]
fn fold(low: Sixteen, high: Sixteen) -> f64 {
    let eight = _mm512_add_pd(_mm512_add_pd(low[0], high[0]), _mm512_add_pd(low[1], high[1]));
    let four = _mm256_add_pd(_mm512_castpd512_pd256(eight), _mm512_extractf64x4_pd::<1>(eight));
    let two = _mm_add_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd::<1>(four));
    _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)))
}
