//! From values to the stored numbers of an output variable.

use super::mapped::mapped;
use super::{Decoded, Gaps};
use crate::cf::Encoding;
use crate::dataset::{DataType, Element, FieldRef, Number, Values};
use crate::kernel::{self, Scalar};
use crate::plan::{Notice, NoticeFlag, Notices};
use crate::with_element;

/// How a fraction becomes an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    HalfToEven,
    HalfAwayFromZero,
    TowardZero,
    /// Any change of value, a double's rounding to float too, counts as not fitting.
    Exact,
}

/// An output's encoding, and whom to tell of values that it cannot hold. Nothing wraps.
#[derive(Clone)]
pub struct Store {
    pub encoding: Encoding,
    pub rounding: Rounding,
    /// Raised by a value outside the type's range.
    pub overflow: NoticeFlag,
    /// Raised by a value that is stored as a marker of gaps, and so will read as missing.
    pub collision: NoticeFlag,
    /// Raised by a value outside the valid range, which readers would hide.
    pub out_of_range: Option<NoticeFlag>,
    /// Raised by a gap in integers that have no marker, where it would read as a number.
    pub unmarked_gap: NoticeFlag,
}

const UNDECLARED: u32 = 1;
const OVERFLOW: u32 = 2;
const COLLISION: u32 = 4;
const GAP: u32 = 8;

impl Store {
    /// A value that does not fit has the operator plan again with `label` widened.
    pub fn new(encoding: Encoding, label: &str, notices: &Notices) -> Self {
        let collision = format!(
            "{label}: a result equals the fill value and would read as missing; change that with ncatted first"
        );
        Self {
            encoding,
            rounding: Rounding::HalfToEven,
            overflow: notices.flag(Notice::Widen(label.to_owned())),
            collision: notices.flag(Notice::Refusal(collision)),
            out_of_range: None,
            unmarked_gap: NoticeFlag::default(),
        }
    }

    /// Floats, or doubles, with NaN in the gaps: the usual form for a scratch array.
    pub fn floats(ty: DataType) -> Self {
        Self {
            encoding: Encoding::plain(ty),
            rounding: Rounding::HalfToEven,
            out_of_range: None,
            overflow: NoticeFlag::default(),
            collision: NoticeFlag::default(),
            unmarked_gap: NoticeFlag::default(),
        }
    }

    /// The one stored number of a gap.
    pub fn gap(&self) -> Values {
        self.encode_block(Values::from_slice(&[f64::NAN]), &Gaps::NAN)
    }

    /// The field of stored numbers.
    pub fn encode(&self, values: Decoded) -> FieldRef {
        let (store, Decoded { field, gaps }) = (self.clone(), values);
        let nan_throughout =
            gaps.marker.is_none() && self.encoding.fill().is_some_and(Number::is_nan);
        if nan_throughout
            && gaps.undeclared.is_none()
            && self.out_of_range.is_none()
            && self.other_markers().next().is_none()
            && self.encoding.packing.is_none()
            && field.ty() == self.encoding.stored
        {
            return field;
        }
        mapped(field, self.encoding.stored, move |block| store.encode_block(block, &gaps))
    }

    /// The stored numbers for a block of decoded values.
    pub fn encode_block(&self, block: Values, gaps: &Gaps) -> Values {
        let (block, Encoding { raw, packing, .. }) = (block.into_native(), &self.encoding);
        let only_nan = gaps.nan && gaps.marker.is_none() && gaps.undeclared.is_none();
        let plain = only_nan && packing.is_none() && self.rounding != Rounding::Exact;
        let (stored, seen) = with_element!(*raw, D => match block.ty() {
            DataType::Float if plain && *raw == DataType::Float => self.floats_from::<f32, f32>(&block),
            DataType::Double if plain && *raw == DataType::Float => self.floats_from::<f64, f32>(&block),
            DataType::Double if plain && *raw == DataType::Double => self.floats_from::<f64, f64>(&block),
            ty if ty == *raw && packing.is_none() => self.refill::<D>(block, gaps),
            DataType::Int64 if packing.is_none() && raw.is_integer() => self.exactly::<i64, D>(&block, gaps),
            DataType::UInt64 if packing.is_none() && raw.is_integer() => self.exactly::<u64, D>(&block, gaps),
            DataType::Double => self.narrow::<D>(&block, gaps),
            _ => {
                let gap = if gaps.nan { f64::NAN } else { f64::MIN };
                // Filling has reported any gap that was not declared.
                let (stored, seen) = self.narrow::<D>(&gaps.fill(block, gap), &Gaps::marked(Number::Float(gap)));
                (stored, seen & !UNDECLARED)
            }
        }, else unreachable!("only numbers are encoded"));
        gaps.report(seen & UNDECLARED != 0);
        self.overflow.raise_if(seen & OVERFLOW != 0);
        self.unmarked_gap.raise_if(seen & GAP != 0);
        if seen & COLLISION != 0 || self.other_markers().any(|marker| holds(&stored, marker)) {
            // A wider type has another default fill, but would keep a declared one.
            let widen = self.encoding.declared.is_empty()
                || packing.is_some()
                || self.rounding == Rounding::Exact;
            (if widen { &self.overflow } else { &self.collision }).raise();
        }
        if let Some((flag, range)) = self.out_of_range.as_ref().zip(self.encoding.valid) {
            flag.raise_if(exceeds(&stored, range, self.encoding.fill()));
        }
        stored.assume_type(self.encoding.stored)
    }

    /// The numbers that read as missing although gaps are not written as them.
    fn other_markers(&self) -> impl Iterator<Item = Number> {
        let Encoding { declared, implied, .. } = &self.encoding;
        // An exact copy keeps a default fill, which meant the same in its input.
        let implied = implied.filter(|_| self.rounding != Rounding::Exact);
        declared.iter().copied().chain(implied).skip(1).filter(|marker| !marker.is_nan())
    }

    /// Finishes a converted element: gives the fill for a gap, and the flags.
    fn finisher<D: Element + Scalar>(
        &self,
    ) -> impl Fn((bool, bool), D, bool) -> (D, u32) + Copy + use<D> {
        let fill = self.encoding.fill().and_then(D::from_number).unwrap_or(D::zeroed());
        let reserved = !self.encoding.declared.is_empty() || self.encoding.implied.is_some();
        #[inline(always)]
        move |(missing, undeclared), stored, fits| {
            let faults = (u32::from(!fits) * OVERFLOW)
                | (u32::from(fits & reserved & (stored == fill)) * COLLISION);
            if missing {
                (fill, GAP | (u32::from(undeclared) * UNDECLARED))
            } else {
                (stored, faults)
            }
        }
    }

    /// The usual end of a computation, with so few tests that it runs at the speed of a copy.
    fn floats_from<S: Element + Scalar, D: Element + Scalar>(
        &self,
        block: &Values,
    ) -> (Values, u32) {
        let fill = D::from_f64(self.encoding.fill().map_or(f64::NAN, Number::to_f64));
        let mut stored = Values::unfilled(D::TYPE, block.len());
        let seen = kernel::translate(
            block.as_slice(),
            stored.as_mut_slice(),
            #[inline(always)]
            move |value: S| {
                let result = D::from_f64(value.to_f64());
                let infinite = S::TYPE != D::TYPE && result.to_f32().is_infinite();
                (
                    if result.is_nan() { fill } else { result },
                    (u32::from(result == fill) * COLLISION) | (u32::from(infinite) * OVERFLOW),
                )
            },
        );
        let overflows = |value: &S| value.to_f64().is_finite() && value.to_f32().is_infinite();
        let only_infinities = seen & OVERFLOW != 0 && !block.as_slice().iter().any(overflows);
        (stored, if only_infinities { seen & !OVERFLOW } else { seen })
    }

    fn refill<D: Element + Scalar>(&self, mut block: Values, gaps: &Gaps) -> (Values, u32) {
        let (test, finish) = (gaps.test::<D>(), self.finisher::<D>());
        let seen = kernel::translate_in_place(
            block.as_mut_slice(),
            #[inline(always)]
            move |value| finish(test(value), value, true),
        );
        (block, seen)
    }

    /// Between integer types, where a double would round.
    fn exactly<S: Element + Scalar, D: Element + Scalar>(
        &self,
        block: &Values,
        gaps: &Gaps,
    ) -> (Values, u32) {
        let (test, finish) = (gaps.test::<S>(), self.finisher::<D>());
        let mut stored = Values::unfilled(D::TYPE, block.len());
        let mut seen = 0;
        for (to, &value) in stored.as_mut_slice().iter_mut().zip(block.as_slice::<S>()) {
            let converted = D::from_number(value.to_number());
            let (element, flags) =
                finish(test(value), converted.unwrap_or(D::zeroed()), converted.is_some());
            (*to, seen) = (element, seen | flags);
        }
        (stored, seen)
    }

    fn narrow<D: Element + Scalar>(&self, block: &Values, gaps: &Gaps) -> (Values, u32) {
        let (test, finish) = (gaps.test::<f64>(), self.finisher::<D>());
        let (packed, rounding) = (self.encoding.packing.is_some(), self.rounding);
        let (scale, offset) =
            self.encoding.packing.map_or((1.0, 0.0), |packing| (packing.scale, packing.offset));
        let mut stored = Values::unfilled(D::TYPE, block.len());
        let seen = kernel::translate(
            block.as_slice(),
            stored.as_mut_slice(),
            #[inline(always)]
            move |value: f64| {
                let wanted = match packed {
                    true if scale == 0.0 => 0.0,
                    true => (value - offset) / scale,
                    false => value,
                };
                let rounded = match rounding {
                    _ if D::TYPE.is_float() => D::from_f64(wanted).to_f64(),
                    Rounding::HalfAwayFromZero => wanted.round(),
                    Rounding::TowardZero => wanted.trunc(),
                    Rounding::HalfToEven | Rounding::Exact => wanted.round_ties_even(),
                };
                let in_range = match D::TYPE.is_float() {
                    true => rounded.is_finite() == wanted.is_finite(),
                    false => (rounded >= D::RANGE.0) & (rounded < D::RANGE.1),
                };
                let kept = (rounding != Rounding::Exact) | (rounded == wanted) | wanted.is_nan();
                finish(test(value), D::from_f64(rounded), in_range & kept)
            },
        );
        (stored, seen)
    }
}

fn holds(block: &Values, marker: Number) -> bool {
    with_element!(block.ty(), D => D::from_number(marker).is_some_and(|marker| {
        block.as_slice::<D>().iter().fold(false, |found, &value| found | (value == marker))
    }), else false)
}

/// Whether a value other than `fill` lies outside a range.
fn exceeds(block: &Values, (low, high): (f64, f64), fill: Option<Number>) -> bool {
    let fill = fill.map_or(f64::NAN, Number::to_f64);
    let is_outside = move |value: f64| (value != fill) & ((value < low) | (value > high));
    with_element!(block.ty(), D => crate::simd::vectorised(#[inline(always)] move || {
        block.as_slice::<D>().iter().fold(false, |found, &value| found | is_outside(value.to_f64()))
    }), else false)
}
