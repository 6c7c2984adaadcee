//! From stored numbers to the values that they stand for.

use super::mapped::{PackedShorts, mapped, unpacked};
use crate::cf::{Census, Encoding, MissingRule};
use crate::dataset::{ByteOrder, DataType, Element, FieldRef, Number, Values};
use crate::kernel::shorts::ShortPacking;
use crate::kernel::{self, Samples, Scalar, Skip};
use crate::plan::notices::RangeName;
use crate::plan::{Notice, NoticeFlag, Notices};
use crate::simd::vectorised;
use crate::with_element;

/// Which elements of a decoded field are missing.
#[derive(Clone, Debug, Default)]
pub struct Gaps {
    /// Elements equal to this, which is never NaN.
    pub marker: Option<Number>,
    /// Elements that are NaN.
    pub nan: bool,
    /// Whether an attribute declares `marker`.
    pub declared: bool,
    /// For whoever skips a NaN, or a marker that is not declared, to raise.
    pub undeclared: Option<NoticeFlag>,
}

impl Gaps {
    pub const NAN: Self = Self { marker: None, nan: true, declared: true, undeclared: None };

    pub fn marked(marker: Number) -> Self {
        match marker.is_nan() {
            true => Self::NAN,
            false => Self { marker: Some(marker), nan: false, ..Self::NAN },
        }
    }

    /// The test for float samples.
    pub fn skip(&self) -> Skip {
        let marker = self.marker.map_or(f64::NAN, Number::to_f64);
        Skip { marker, nan: self.nan, declared: if self.declared { marker } else { f64::NAN } }
    }

    /// A branch-free test that gives whether an element is missing, and whether undeclared so.
    pub fn test<T: Element + Scalar>(&self) -> impl Fn(T) -> (bool, bool) + Copy + use<T> {
        let marker = self.marker.and_then(T::from_number);
        let (marked, marker) = (marker.is_some(), marker.unwrap_or(T::zeroed()));
        let (nan, declared) = (self.nan, self.declared);
        #[inline(always)]
        move |value: T| {
            let (is_marker, is_nan) = (marked & (value == marker), nan & value.is_nan());
            (is_marker | is_nan, is_nan | (is_marker & !declared))
        }
    }

    /// Gives the warning if an undeclared gap was `skipped`.
    pub fn report(&self, skipped: bool) {
        if let Some(flag) = &self.undeclared {
            flag.raise_if(skipped);
        }
    }
}

/// Values ready for arithmetic: unpacked, and with at most one marker for the missing ones.
#[derive(Clone)]
pub struct Decoded {
    pub field: FieldRef,
    pub gaps: Gaps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// The test in the values' own type, where vectors hold the most of them.
    pub(super) fn with<T: Element + Scalar>(self, threshold: f64) -> impl Fn(T) -> bool + Copy {
        use Comparison::*;
        let below = matches!(self, Less | LessOrEqual | NotEqual);
        let above = matches!(self, Greater | GreaterOrEqual | NotEqual);
        // An integer that stands in for the threshold is itself below or above it.
        let clamped = threshold.clamp(T::RANGE.0, T::RANGE.1 - 1.0);
        let nearest = T::from_f64(if T::TYPE.is_float() { threshold } else { clamped.floor() });
        let at = match nearest.to_f64() {
            stand_in if T::TYPE.is_float() || stand_in == threshold => {
                matches!(self, Equal | LessOrEqual | GreaterOrEqual)
            }
            stand_in if stand_in < threshold => below,
            _ => above,
        };
        #[inline(always)]
        move |value| {
            (below & (value < nearest)) | (at & (value == nearest)) | (above & (value > nearest))
        }
    }
}

/// Decodes the stored values of the numeric variable that warnings call `label`.
///
/// The common encodings cost nothing here: the field stays as it is, and kernels test its gaps.
pub fn decode(field: FieldRef, encoding: &Encoding, label: &str, notices: &Notices) -> Decoded {
    let (mut encoding, mut counted) =
        (Encoding { valid: encoding.heeded_range(), ..encoding.clone() }, None);
    if let Some(range) = encoding.valid.filter(|_| encoding.rule == MissingRule::Standard) {
        counted = notices.range_to_heed(label, &encoding.describe_range(range));
        encoding.valid = counted.as_ref().and(Some(range));
    }
    let nan_declared = encoding.declared.iter().any(|marker| marker.is_nan());
    let nan = encoding.raw.is_float() && (nan_declared || encoding.rule != MissingRule::Fill);
    let declared = encoding.declared.iter().chain(&encoding.codes);
    let declared: Vec<Number> = declared.copied().filter(|marker| !marker.is_nan()).collect();
    let undeclared = (encoding.implied.is_some() || (nan && !nan_declared)).then(|| {
        notices.flag(Notice::Warning(format!(
            "{label}: skipped NaN or default fill values that no attribute declares as missing; --missing=fill keeps them"
        )))
    });
    let marker = declared.first().copied().or(encoding.implied);
    let plain =
        encoding.packing.is_none() && encoding.valid.is_none() && encoding.raw == encoding.stored;
    if plain && declared.len() <= 1 && (encoding.implied.is_none() || declared.is_empty()) {
        return Decoded {
            field,
            gaps: Gaps { marker, nan, declared: !declared.is_empty(), undeclared },
        };
    }

    let ty = encoding.decoded();
    let gaps = match encoding.valid {
        _ if ty.is_float() && (nan || encoding.raw.is_integer()) => Gaps::NAN,
        _ if encoding.packing.is_some() => {
            marker.and(ty.default_fill()).map(Gaps::marked).unwrap_or_default()
        }
        Some((low, high)) if marker.is_none() => {
            let outside = [low.ceil() - 1.0, high.floor() + 1.0]
                .map(|value| Number::Float(value).as_type(ty));
            outside[0].or(outside[1]).map(Gaps::marked).unwrap_or_default()
        }
        _ => marker.map(Gaps::marked).unwrap_or_default(),
    };
    let raw = encoding.raw;
    let decoder = Decoder {
        encoding,
        declared,
        nan,
        nan_declared,
        gap: gaps.marker.unwrap_or(Number::Float(f64::NAN)),
        undeclared: undeclared.unwrap_or_default(),
        census: counted.map(|range| (range, notices.clone())),
    };
    let field = unpacked(
        field,
        ty,
        decoder.as_shorts(),
        move |values| with_element!(raw, T => decoder.decode::<T>(values), else values),
    );
    Decoded { field, gaps }
}

/// Every value of a field that fits in memory, with NaN in the gaps. Its valid range is judged at
/// once, and not after a step of a plan.
pub fn read_values(
    field: &FieldRef,
    encoding: &Encoding,
    label: &str,
    notices: &Notices,
) -> anyhow::Result<Vec<f64>> {
    let own = notices.detached();
    let read = || decode(field.clone(), encoding, label, &own).read_f64();
    let mut values = read()?;
    if own.judge(own.take_censuses()) {
        values = read()?;
    }
    own.refusal()?;
    own.take_warnings().into_iter().for_each(|warning| notices.warn(warning));
    Ok(values)
}

struct Decoder {
    encoding: Encoding,
    declared: Vec<Number>,
    nan: bool,
    nan_declared: bool,
    gap: Number,
    undeclared: NoticeFlag,
    /// Where to count the values that the valid range excludes, if it is to be judged by them.
    census: Option<(RangeName, Notices)>,
}

const UNDECLARED: u32 = 1;
const INVALID: u32 = 2;

impl Decoder {
    /// Floats are left out, since each rounds as it is unpacked.
    fn as_shorts(&self) -> Option<PackedShorts> {
        let Encoding { raw, stored, valid, implied, packing, .. } = self.encoding;
        let is_plain =
            [raw, stored] == [DataType::Short; 2] && valid.is_none() && self.declared.len() <= 1;
        let packing = packing.filter(|it| is_plain && it.ty == DataType::Double)?;
        let [declared, implied] =
            [self.declared.first().copied(), implied].map(|it| i16::from_number(it?));
        let packing =
            ShortPacking { scale: packing.scale, offset: packing.offset, declared, implied };
        let is_finite = (packing.scale * packing.offset).is_finite();
        is_finite.then(|| PackedShorts { packing, undeclared: self.undeclared.clone() })
    }

    fn decode<T: Element + Scalar>(&self, values: Values) -> Values {
        let mut values = values.assume_type(T::TYPE).into_native();
        let mut markers = self.declared.iter().filter_map(|&marker| T::from_number(marker));
        if let Some(first) = markers.next() {
            for other in markers {
                kernel::translate_in_place(
                    values.as_mut_slice(),
                    #[inline(always)]
                    move |value| (if value == other { first } else { value }, 0),
                );
            }
        }
        match self.encoding.packing {
            None => self.unpack(
                &values,
                #[inline(always)]
                |value: T| value,
            ),
            Some(packing) if packing.ty == DataType::Float => {
                let (scale, offset) = (packing.scale as f32, packing.offset as f32);
                self.unpack(
                    &values,
                    #[inline(always)]
                    move |value: T| value.to_f32() * scale + offset,
                )
            }
            Some(packing) => self.unpack(
                &values,
                #[inline(always)]
                move |value: T| value.to_f64() * packing.scale + packing.offset,
            ),
        }
    }

    fn unpack<T: Element + Scalar, D: Element>(
        &self,
        values: &Values,
        unpack: impl Fn(T) -> D,
    ) -> Values {
        let declared = Gaps {
            marker: self.declared.first().copied(),
            nan: self.nan && self.nan_declared,
            ..Gaps::NAN
        }
        .test::<T>();
        let implied = Gaps {
            marker: self.encoding.implied,
            nan: self.nan && !self.nan_declared,
            ..Gaps::NAN
        }
        .test::<T>();
        let (low, high) = self.encoding.valid.unwrap_or(T::RANGE);
        let (below, above) = (Comparison::Less.with(low), Comparison::Greater.with(high));
        let outside = move |value: T| match T::TYPE.is_float() {
            true => (value.to_f64() < low) | (value.to_f64() > high),
            false => below(value) | above(value),
        };
        let gap = D::from_number(self.gap).unwrap_or(D::zeroed());
        let mut decoded = Values::unfilled(D::TYPE, values.len());
        let (stored, unpacked) = (values.as_slice::<T>(), decoded.as_mut_slice());
        // For bytes and shorts, a pass that rules gaps out costs far less than testing each value.
        let extent = if const { size_of::<T>() <= 2 } { kernel::extent(stored) } else { None };
        let tests = extent.map(|(least, greatest)| {
            let may_have = |marker: Option<Number>| {
                marker.is_some_and(|it| (least.to_f64()..=greatest.to_f64()).contains(&it.to_f64()))
            };
            let others = may_have(self.encoding.implied) || outside(least) || outside(greatest);
            [may_have(self.declared.first().copied()), others]
        });
        let seen = match tests {
            Some([false, false]) => kernel::translate(
                stored,
                unpacked,
                #[inline(always)]
                move |value| (unpack(value), 0),
            ),
            Some([true, false]) => kernel::translate(
                stored,
                unpacked,
                #[inline(always)]
                move |value| (if declared(value).0 { gap } else { unpack(value) }, 0),
            ),
            _ => kernel::translate(
                stored,
                unpacked,
                #[inline(always)]
                move |value: T| {
                    let (declared, implied) = (declared(value).0, implied(value).0);
                    let invalid = !(declared | implied) & outside(value);
                    let missing = declared | implied | invalid;
                    (
                        if missing { gap } else { unpack(value) },
                        (u32::from(implied) * UNDECLARED) | (u32::from(invalid) * INVALID),
                    )
                },
            ),
        };
        self.undeclared.raise_if(seen & UNDECLARED != 0);
        if let Some((range, notices)) = &self.census {
            let is_present = move |value: T| !(declared(value).0 | implied(value).0);
            let is_excluded =
                (seen & INVALID != 0).then_some(move |value: T| is_present(value) & outside(value));
            notices.count(range, &census(values.as_slice(), is_present, is_excluded));
        }
        decoded
    }
}

/// `is_excluded` is `None` for a block that has no such value, as most have not.
fn census<T: Element + Scalar>(
    values: &[T],
    is_present: impl Fn(T) -> bool + Copy,
    is_excluded: Option<impl Fn(T) -> bool + Copy>,
) -> Census {
    fn count<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> u64 {
        let part =
            |part: &[T]| part.iter().fold(0_u32, |count, &value| count + u32::from(test(value)));
        vectorised(
            #[inline(always)]
            || values.chunks(1 << 24).map(part).map(u64::from).sum(),
        )
    }
    let mut census = Census::new(count(values, is_present), T::TYPE.is_float());
    let Some(is_excluded) = is_excluded else { return census };
    census.excluded = count(values, is_excluded);
    // A block mostly holds one code, such as that of land, which a second count shows at once.
    let first = values.iter().copied().find(|&value| is_excluded(value));
    let is_only =
        first.is_some_and(|first| count(values, move |value| value == first) == census.excluded);
    let mut last = None;
    for value in values.iter().copied().filter(|&value| is_excluded(value)) {
        if last.replace(value) != Some(value) {
            census.note(value.to_f64());
        }
        if is_only || census.is_saturated() {
            break;
        }
    }
    census
}

impl Decoded {
    /// Values of which none is missing.
    pub fn complete(field: FieldRef) -> Self {
        Self { field, gaps: Gaps::default() }
    }

    /// The same values after a change that only moves them, such as [`select`](super::select()).
    pub fn moved(&self, change: impl FnOnce(FieldRef) -> FieldRef) -> Self {
        Self { field: change(self.field.clone()), gaps: self.gaps.clone() }
    }

    /// Floats as they are, and all else as doubles.
    pub fn to_real(&self) -> Self {
        let is_float = self.field.ty() == DataType::Float;
        self.to_float(if is_float { DataType::Float } else { DataType::Double })
    }

    /// The values as `Float` or `Double`. Free if they already are.
    pub fn to_float(&self, ty: DataType) -> Self {
        if self.field.ty() == ty {
            return self.clone();
        }
        // Where NaN is data it cannot also mark the gaps.
        match self.field.ty().is_float() && !self.gaps.nan {
            true => self.remarked(
                ty,
                self.gaps.marker.and(ty.default_fill()).map(Gaps::marked).unwrap_or_default(),
            ),
            false => self.remarked(ty, Gaps::NAN),
        }
    }

    /// The values as `Float` or `Double`, with the marker of `gaps`, or else NaN, in every gap.
    /// Gives fields one form, so that they can be joined.
    pub fn remarked(&self, ty: DataType, gaps: Gaps) -> Self {
        let (from, gap) = (self.gaps.clone(), gaps.skip().marker);
        let field = mapped(self.field.clone(), ty, move |values| match ty {
            DataType::Float => from.fill(values, gap as f32),
            _ => from.fill(values, gap),
        });
        Self { field, gaps }
    }

    /// Floats or doubles, with `value` in every gap.
    pub fn filled(&self, value: f64) -> FieldRef {
        let real = self.to_real();
        real.remarked(real.field.ty(), Gaps::marked(Number::Float(value))).field
    }

    /// The result of `function`, in doubles, on each value that is not missing.
    pub fn map(&self, function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        let Self { field, gaps } = self.to_float(DataType::Double);
        let test = gaps.test::<f64>();
        let field = mapped(field, DataType::Double, move |values| {
            let mut values = values.into_native();
            kernel::translate_in_place(values.as_mut_slice(), |value| {
                (if test(value).0 { value } else { function(value) }, 0)
            });
            values
        });
        Self { field, gaps }
    }

    /// Unsigned bytes: 1 where the value compares so with `threshold` in its own type, and 0
    /// elsewhere, gaps included.
    pub fn compare(&self, comparison: Comparison, threshold: f64) -> FieldRef {
        let gaps = self.gaps.clone();
        mapped(self.field.clone(), DataType::UByte, move |values| {
            let values = values.into_native();
            let mut passed = Values::unfilled(DataType::UByte, values.len());
            with_element!(values.ty(), T => {
                let (test, holds) = (gaps.test::<T>(), comparison.with::<T>(threshold));
                kernel::translate(values.as_slice(), passed.as_mut_slice(), #[inline(always)] move |value: T| {
                    (u8::from(holds(value) & !test(value).0), 0)
                });
            }, else unreachable!("only numbers are decoded"));
            passed
        })
    }

    /// Every value, with NaN in the gaps. For coordinates and other small fields.
    pub fn read_f64(&self) -> anyhow::Result<Vec<f64>> {
        let quiet = Gaps { undeclared: None, ..self.gaps.clone() };
        Ok(quiet.fill(self.field.read_all()?, f64::NAN).as_slice().to_vec())
    }

    /// A block of floats as kernels take it.
    pub fn samples(values: &Values) -> Samples<'_> {
        match (values.ty(), values.order() == ByteOrder::NATIVE) {
            (DataType::Float, true) => Samples::F32(values.words()),
            (DataType::Float, false) => Samples::Swapped32(values.words()),
            (DataType::Double, true) => Samples::F64(values.words()),
            (DataType::Double, false) => Samples::Swapped64(values.words()),
            (other, _) => unreachable!("{other} values are converted before they reach a kernel"),
        }
    }
}

impl Gaps {
    /// A block as floats of type `D`, with `gap` for each missing value.
    pub fn fill<D: Element + Scalar>(&self, values: Values, gap: D) -> Values {
        let values = values.into_native();
        let mut filled = Values::unfilled(D::TYPE, values.len());
        let skipped = with_element!(values.ty(), T => {
            let test = self.test::<T>();
            kernel::translate(values.as_slice(), filled.as_mut_slice(), #[inline(always)] move |value: T| {
                let (missing, undeclared) = test(value);
                (if missing { gap } else { D::from_f64(value.to_f64()) }, u32::from(undeclared))
            })
        }, else unreachable!("only numbers are decoded"));
        self.report(skipped != 0);
        filled
    }
}
