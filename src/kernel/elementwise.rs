//! Loops that treat each element alone.
//!
//! Each takes a closure that returns a value and a few flag bits, and returns the union of the
//! flags. Closures should be `#[inline(always)]` and free of branches, so that the loop vectorises.

use std::ops::{Add, BitXor, Div, Mul, Sub};

use bytemuck::Pod;

use crate::simd::vectorised;

/// A numeric element, with conversions that vectorise.
pub trait Scalar:
    Pod + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The least value, and one that all values are below. Both are exact in `f64`.
    const RANGE: (f64, f64);
    fn to_f64(self) -> f64;
    fn to_f32(self) -> f32;
    /// For integers, `value` must be whole and within `RANGE`; otherwise the result is arbitrary.
    fn from_f64(value: f64) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! scalars {
    ($($ty:ty),*; $range:expr; $from:expr) => {$(
        impl Scalar for $ty {
            const RANGE: (f64, f64) = $range;
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                $from(value) as Self
            }
        }
    )*};
}

/// Adding this leaves a small whole number in the low bits. Rust's own cast does not vectorise.
const INTEGER_SHIFT: f64 = (3u64 << 51) as f64;

scalars!(i8, u8, i16, u16, i32, u32; (Self::MIN as f64, Self::MAX as f64 + 1.0); |value: f64| (value + INTEGER_SHIFT).to_bits());
scalars!(i64, u64; (Self::MIN as f64, Self::MAX as f64); std::convert::identity);
scalars!(f32, f64; (f64::NEG_INFINITY, f64::INFINITY); std::convert::identity);

pub fn translate<S: Copy, D>(source: &[S], target: &mut [D], map: impl Fn(S) -> (D, u32)) -> u32 {
    vectorised(
        #[inline(always)]
        move || {
            let mut seen = 0;
            for (to, &from) in target.iter_mut().zip(source) {
                let (value, flags) = map(from);
                *to = value;
                seen |= flags;
            }
            seen
        },
    )
}

/// The least and the greatest of some integers.
pub fn extent<T: Scalar>(values: &[T]) -> Option<(T, T)> {
    let first = *values.first()?;
    Some(vectorised(
        #[inline(always)]
        move || {
            let (mut least, mut greatest) = (first, first);
            for &value in values {
                least = if value < least { value } else { least };
                greatest = if value > greatest { value } else { greatest };
            }
            (least, greatest)
        },
    ))
}

pub fn translate_in_place<T: Copy>(values: &mut [T], map: impl Fn(T) -> (T, u32)) -> u32 {
    vectorised(
        #[inline(always)]
        move || {
            let mut seen = 0;
            for element in values {
                let (value, flags) = map(*element);
                *element = value;
                seen |= flags;
            }
            seen
        },
    )
}

/// Replaces each element of `left` by its combination with that of `right`.
pub fn combine<L: Copy, R: Copy>(
    left: &mut [L],
    right: &[R],
    map: impl Fn(L, R) -> (L, u32),
) -> u32 {
    vectorised(
        #[inline(always)]
        move || {
            let mut seen = 0;
            for (element, &other) in left.iter_mut().zip(right) {
                let (value, flags) = map(*element, other);
                *element = value;
                seen |= flags;
            }
            seen
        },
    )
}

/// Like [`combine`], but leaves both operands as they are.
pub fn combine_into<S: Copy, D>(
    left: &[S],
    right: &[S],
    target: &mut [D],
    map: impl Fn(S, S) -> (D, u32),
) -> u32 {
    vectorised(
        #[inline(always)]
        move || {
            let mut seen = 0;
            for (to, (&a, &b)) in target.iter_mut().zip(left.iter().zip(right)) {
                let (value, flags) = map(a, b);
                *to = value;
                seen |= flags;
            }
            seen
        },
    )
}

/// Writes the word `gap` wherever `keep`, which holds only 0 and 1, is 0.
pub fn blank<W>(words: &mut [W], keep: &[u8], gap: W)
where
    W: Copy + From<u8> + Mul<Output = W> + BitXor<Output = W>,
{
    // A branch here would compile to masked stores, which some processors do slowly.
    combine(
        words,
        keep,
        #[inline(always)]
        move |word, keep| (gap ^ ((word ^ gap) * W::from(keep)), 0),
    );
}
