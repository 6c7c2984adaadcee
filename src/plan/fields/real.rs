//! Floats and doubles for loops that test each value once, and always take NaN as missing.

use super::decode::Gaps;
use crate::dataset::{Element, Number};
use crate::kernel::{Sample, Scalar};
use crate::simd::vectorised;

/// A value as kernels see it: a float or a double.
pub trait Real: Element + Scalar {}
impl Real for f32 {}
impl Real for f64 {}

/// Tests for missing values that take one comparison each.
#[derive(Clone, Copy)]
pub struct Markers<V> {
    missing: V,
    undeclared: V,
}

impl<V: Real> Markers<V> {
    pub fn of(gaps: &Gaps) -> Self {
        let marker = |applies: bool| {
            V::from_f64(gaps.marker.filter(|_| applies).map_or(f64::INFINITY, Number::to_f64))
        };
        Self { missing: marker(true), undeclared: marker(!gaps.declared) }
    }

    #[inline(always)]
    pub fn is_present(self, value: V) -> bool {
        differs(value, self.missing)
    }

    pub fn are_all_present(self, values: &[V]) -> bool {
        vectorised(
            #[inline(always)]
            || values.iter().fold(true, |all, &value| all & self.is_present(value)),
        )
    }

    /// False for a gap that no attribute declares.
    #[inline(always)]
    pub fn is_declared(self, value: V) -> bool {
        differs(value, self.undeclared)
    }
}

/// Unlike `!=`, false for NaN.
#[inline(always)]
fn differs<V: Real>(value: V, marker: V) -> bool {
    (value < marker) | (value > marker)
}

/// The least and the greatest value that is not missing; infinities if there is none.
pub fn extremes<S: Sample<Value = V>, V: Real>(samples: &[S], gaps: &Gaps) -> [f64; 2] {
    const LANES: usize = 128;
    let markers = Markers::<V>::of(gaps);
    let (mut lows, mut highs) =
        ([V::from_f64(f64::INFINITY); LANES], [V::from_f64(f64::NEG_INFINITY); LANES]);
    vectorised(
        #[inline(always)]
        || {
            for row in samples.chunks(LANES) {
                for ((sample, low), high) in row.iter().zip(&mut lows).zip(&mut highs) {
                    let value = sample.load();
                    let is_present = markers.is_present(value);
                    *low = if is_present & (value < *low) { value } else { *low };
                    *high = if is_present & (value > *high) { value } else { *high };
                }
            }
        },
    );
    [
        lows.map(V::to_f64).into_iter().fold(f64::INFINITY, f64::min),
        highs.map(V::to_f64).into_iter().fold(f64::NEG_INFINITY, f64::max),
    ]
}
