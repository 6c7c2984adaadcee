//! The element-wise operations, each a loop over a strip of lanes.

use std::sync::Arc;

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::lane::{Lane, map, width, with_lane};
use crate::dataset::{DataType, Effort, Number, Work};
use crate::expression::syntax::{BinaryOp, SourceSpan};
use crate::plan::{Gaps, NoticeFlag};
use crate::simd::vectorised;

/// The type of masks, whose elements are 0 or 1.
pub const MASK: DataType = DataType::UByte;

#[derive(Clone)]
pub enum Op {
    /// Both operands have the result's type.
    Binary(BinaryOp),
    Negate,
    Abs,
    /// The operand has the result's type, which is a float.
    Math(Math),
    /// The operands and the result are doubles.
    Formula(Formula),
    /// From this type. Floats round to the nearest integer, halves to the even one.
    Convert(DataType),
    /// The mask of the gaps in an operand of this type.
    Matches(DataType, Gaps),
    /// Of a mask and two values: the first where it is set, and the second elsewhere.
    Select,
    /// Of a mask and a value: this marker where it is set. The flag is raised by a value that is
    /// the marker already.
    Mark(Number, NoticeFlag),
}

pub const MAX_OPERANDS: usize = 4;

/// A function of one element from each of up to [`MAX_OPERANDS`] arrays.
pub type Formula = Arc<dyn Fn(&[f64]) -> Result<f64> + Send + Sync>;

#[derive(Clone, Copy)]
pub enum Math {
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Rint,
    Round,
    /// A function of the mathematical library, in both precisions.
    Library(fn(f32) -> f32, fn(f64) -> f64),
}

#[derive(Clone)]
pub struct NodeOperation {
    pub op: Op,
    /// The result's type.
    pub ty: DataType,
    /// Where to point if a result does not fit `ty`. A checked operation may have one more
    /// operand: the mask of the elements that are missing, and so exempt.
    pub check: Option<SourceSpan>,
}

impl NodeOperation {
    pub fn new(op: Op, ty: DataType) -> Self {
        Self { op, ty, check: None }
    }

    /// Operands and `out` hold the same number of lanes.
    pub fn run(&self, operands: &[&[u8]], out: &mut [u8]) -> Result<()> {
        match (&self.op, self.ty) {
            (Op::Math(_) | Op::Binary(BinaryOp::Power | BinaryOp::Atan2), DataType::Float) => {
                single(&self.op, operands, cast_slice_mut(out));
            }
            (Op::Math(_) | Op::Binary(BinaryOp::Power | BinaryOp::Atan2), _) => {
                double(&self.op, operands, cast_slice_mut(out));
            }
            (Op::Formula(formula), _) => each(&**formula, operands, cast_slice_mut(out))?,
            (Op::Matches(of, gaps), _) => {
                with_lane!(*of, L => matches::<L>(cast_slice(operands[0]), gaps, cast_slice_mut(out)));
            }
            (_, ty) => with_lane!(ty, L => self.generic::<L>(operands, cast_slice_mut(out))),
        }
        let Some(place) = &self.check else { return Ok(()) };
        let exempt = operands.get(self.arity()).map(|mask| cast_slice::<u8, f32>(mask));
        let misfit = match self.ty {
            DataType::Float => overflow(cast_slice(operands[0]), cast_slice(out), exempt),
            ty => with_lane!(ty, L => fit::<L>(ty, cast_slice_mut(out), exempt)),
        };
        misfit.map_or(Ok(()), |index| Err(place.error(self.refusal(operands, index))))
    }

    pub fn cost(&self, elements: usize, work: &mut Work) {
        work.flops +=
            if matches!(self.op, Op::Binary(_) | Op::Math(_)) { elements as u64 } else { 0 };
        match self.op {
            Op::Math(Math::Library(..))
            | Op::Formula(_)
            | Op::Binary(BinaryOp::Power | BinaryOp::Atan2 | BinaryOp::Remainder) => {
                work.add(Effort::ScalarSteps, elements);
            }
            Op::Math(Math::Sqrt) | Op::Binary(BinaryOp::Divide) => {
                work.add(Effort::DivideElements, elements);
            }
            _ => work.add(Effort::PassBytes, elements * width(self.ty)),
        }
    }

    fn arity(&self) -> usize {
        match self.op {
            Op::Select => 3,
            Op::Binary(_) | Op::Mark(..) => 2,
            _ => 1,
        }
    }

    fn generic<L: Lane>(&self, operands: &[&[u8]], out: &mut [L]) {
        let operand = |index: usize| cast_slice::<u8, L>(operands[index]);
        let whole = self.ty.is_integer();
        match self.op {
            Op::Binary(operator) => binary(operator, whole, operand(0), operand(1), out),
            Op::Negate => map(operand(0), out, L::negated),
            Op::Abs => map(operand(0), out, L::magnitude),
            Op::Select => select(cast_slice(operands[0]), operand(1), operand(2), out),
            Op::Mark(marker, ref collision) => collision.raise_if(mark(
                cast_slice(operands[0]),
                L::from_number(marker),
                operand(1),
                out,
            )),
            Op::Convert(from) if from.is_float() && whole => with_lane!(from, F => {
                map(cast_slice(operands[0]), out, |x: F| L::from_f64(x.to_f64().round_ties_even()))
            }),
            Op::Convert(from) if width(from) == size_of::<L>() => out.copy_from_slice(operand(0)),
            Op::Convert(from) => with_lane!(from, F => {
                map(cast_slice(operands[0]), out, |x: F| L::from_f64(x.to_f64()))
            }),
            Op::Math(_) | Op::Formula(_) | Op::Matches(..) => {
                unreachable!("these have loops of their own")
            }
        }
    }

    fn refusal(&self, operands: &[&[u8]], index: usize) -> String {
        let ty = self.ty;
        let value = |operand: usize, ty| with_lane!(ty, L => cast_slice::<u8, L>(operands[operand])[index].to_f64());
        match self.op {
            Op::Convert(from) => {
                let value = Number::Float(value(0, from));
                let value = value.as_type(from).unwrap_or(value);
                format!("{value} does not fit in {ty}; use a wider type, or clip with << and >>")
            }
            Op::Binary(BinaryOp::Divide | BinaryOp::Remainder) if value(1, ty) == 0.0 => {
                format!("{ty} division by zero; convert an operand with float() or double()")
            }
            _ => format!("a result does not fit in {ty}; convert an operand with double() first"),
        }
    }
}

#[inline(always)]
fn zip<L: Copy>(a: &[L], b: &[L], out: &mut [L], combine: impl Fn(L, L) -> L) {
    vectorised(
        #[inline(always)]
        move || {
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = combine(a, b);
            }
        },
    )
}

fn binary<L: Lane>(operator: BinaryOp, whole: bool, a: &[L], b: &[L], out: &mut [L]) {
    match operator {
        BinaryOp::Add => zip(a, b, out, L::plus),
        BinaryOp::Subtract => zip(a, b, out, L::minus),
        BinaryOp::Multiply => zip(a, b, out, L::times),
        BinaryOp::Divide if whole => zip(a, b, out, |a, b| a.over(b).truncated()),
        BinaryOp::Divide => zip(a, b, out, L::over),
        BinaryOp::Remainder => zip(a, b, out, L::modulo),
        BinaryOp::AtMost => zip(a, b, out, |a, b| if a > b { b } else { a }),
        BinaryOp::AtLeast => zip(a, b, out, |a, b| if a < b { b } else { a }),
        BinaryOp::Less => zip(a, b, out, |a, b| L::of(a < b)),
        BinaryOp::LessOrEqual => zip(a, b, out, |a, b| L::of(a <= b)),
        BinaryOp::Greater => binary(BinaryOp::Less, whole, b, a, out),
        BinaryOp::GreaterOrEqual => binary(BinaryOp::LessOrEqual, whole, b, a, out),
        BinaryOp::Equal => zip(a, b, out, |a, b| L::of(a == b)),
        BinaryOp::NotEqual => zip(a, b, out, |a, b| L::of(a != b)),
        BinaryOp::And => zip(a, b, out, |a, b| L::of((a != L::ZERO) & (b != L::ZERO))),
        BinaryOp::Or => zip(a, b, out, |a, b| L::of((a != L::ZERO) | (b != L::ZERO))),
        BinaryOp::Power | BinaryOp::Atan2 => unreachable!("these have loops of their own"),
    }
}

macro_rules! float_functions {
    ($name:ident, $float:ty, $library:pat => $function:expr) => {
        fn $name(op: &Op, operands: &[&[u8]], out: &mut [$float]) {
            let operand = |index: usize| cast_slice::<u8, $float>(operands[index]);
            match *op {
                Op::Math(Math::Sqrt) => map(operand(0), out, <$float>::sqrt),
                Op::Math(Math::Floor) => map(operand(0), out, <$float>::floor),
                Op::Math(Math::Ceil) => map(operand(0), out, <$float>::ceil),
                Op::Math(Math::Trunc) => map(operand(0), out, <$float>::trunc),
                Op::Math(Math::Rint) => map(operand(0), out, <$float>::round_ties_even),
                Op::Math(Math::Round) => map(operand(0), out, <$float>::round),
                Op::Math($library) => map(operand(0), out, $function),
                Op::Binary(BinaryOp::Power) => zip(operand(0), operand(1), out, <$float>::powf),
                _ => zip(operand(0), operand(1), out, <$float>::atan2),
            }
        }
    };
}
float_functions!(single, f32, Math::Library(function, _) => function);
float_functions!(double, f64, Math::Library(_, function) => function);

/// Fills `out` with the formula's results. A NaN in any operand gives NaN.
pub fn each(
    mut formula: impl FnMut(&[f64]) -> Result<f64>,
    operands: &[&[u8]],
    out: &mut [f64],
) -> Result<()> {
    let operands: SmallVec<[&[f64]; MAX_OPERANDS]> =
        operands.iter().map(|lanes| cast_slice(lanes)).collect();
    let elements = &mut [0.0; MAX_OPERANDS][..operands.len()];
    for (at, out) in out.iter_mut().enumerate() {
        elements.iter_mut().zip(&operands).for_each(|(element, lanes)| *element = lanes[at]);
        *out = if elements.iter().any(|it| it.is_nan()) { f64::NAN } else { formula(elements)? };
    }
    Ok(())
}

fn matches<L: Lane>(values: &[L], gaps: &Gaps, mask: &mut [f32]) {
    // No stored value equals what NaN becomes, in any lane.
    let marker = L::from_number(gaps.marker.unwrap_or(Number::Float(f64::NAN)));
    let (nan, implied) = (gaps.nan, !gaps.declared);
    let undeclared = vectorised(
        #[inline(always)]
        move || {
            let mut undeclared = 0;
            for (mask, &value) in mask.iter_mut().zip(values) {
                let (marked, is_nan) = (value == marker, nan & value.partial_cmp(&value).is_none());
                *mask = f32::of(marked | is_nan);
                undeclared |= u32::from(is_nan | (marked & implied));
            }
            undeclared
        },
    );
    gaps.report(undeclared != 0);
}

fn select<L: Copy>(mask: &[f32], set: &[L], unset: &[L], out: &mut [L]) {
    vectorised(
        #[inline(always)]
        move || {
            for (((out, &mask), &set), &unset) in out.iter_mut().zip(mask).zip(set).zip(unset) {
                *out = if mask != 0.0 { set } else { unset };
            }
        },
    )
}

/// Returns whether a value outside the mask equals the marker.
fn mark<L: Lane>(mask: &[f32], marker: L, values: &[L], out: &mut [L]) -> bool {
    vectorised(
        #[inline(always)]
        move || {
            let mut collisions = 0;
            for ((out, &mask), &value) in out.iter_mut().zip(mask).zip(values) {
                *out = if mask != 0.0 { marker } else { value };
                collisions |= u32::from((mask == 0.0) & (value == marker));
            }
            collisions != 0
        },
    )
}

/// Zeroes the exempt lanes, and finds the first of the others that the integer type cannot hold.
fn fit<L: Lane>(ty: DataType, lanes: &mut [L], exempt: Option<&[f32]>) -> Option<usize> {
    let bits = 8 * ty.nominal_size();
    let least = if ty.unsigned() == ty { 0 } else { -(1 << (bits - 1)) };
    let [least, most] = [least, least + (1 << bits) - 1].map(|n| L::from_number(Number::Int(n)));
    let fits = |lane: L| (lane >= least) & (lane <= most);
    let all_fit = vectorised(
        #[inline(always)]
        || {
            for (lane, &exempt) in lanes.iter_mut().zip(exempt.unwrap_or_default()) {
                *lane = if exempt != 0.0 { L::ZERO } else { *lane };
            }
            lanes.iter_mut().fold(true, |all, lane| {
                // Integers have no negative zero.
                *lane = lane.plus(L::ZERO);
                all & fits(*lane)
            })
        },
    );
    if all_fit { None } else { lanes.iter().position(|&lane| !fits(lane)) }
}

/// The first finite double, of those not exempt, that became an infinite float.
fn overflow(wide: &[f64], narrow: &[f32], exempt: Option<&[f32]>) -> Option<usize> {
    let any_infinite = vectorised(
        #[inline(always)]
        || narrow.iter().fold(false, |any, lane| any | lane.is_infinite()),
    );
    (0..if any_infinite { narrow.len() } else { 0 }).find(|&index| {
        narrow[index].is_infinite()
            && wide[index].is_finite()
            && exempt.is_none_or(|exempt| exempt[index] == 0.0)
    })
}
