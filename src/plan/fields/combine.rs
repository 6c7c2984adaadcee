//! Arithmetic between two fields, element by element.

use std::sync::Arc;

use anyhow::Result;

use super::{Decoded, Gaps};
use crate::dataset::{
    ByteOrder, Cut, DataType, Effort, Element, Field, FieldRef, Number, Region, Values, Work,
};
use crate::kernel::{self, Sample, Scalar, Swapped32, Swapped64};
use crate::plan::NoticeFlag;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `a * left + b * right`
    Linear(f64, f64),
}

struct Combined {
    operation: Operation,
    left: Decoded,
    right: Decoded,
    /// The type of the result, and the one whose rules apply.
    ty: DataType,
    arithmetic: DataType,
    gap: Number,
    overflow: NoticeFlag,
}

/// Combines fields of one shape by the rules of type `arithmetic`. A gap in either gives a gap.
///
/// Integer division truncates, and by zero gives a gap. Integers of up to 32 bits come back as
/// exact doubles, so that storing them finds any overflow; wider ones raise `overflow` themselves.
pub fn combine(
    operation: Operation,
    left: &Decoded,
    right: &Decoded,
    arithmetic: DataType,
    overflow: NoticeFlag,
) -> Decoded {
    assert_eq!(left.field.shape(), right.field.shape());
    let operands = [left, right];
    let exact = matches!(arithmetic, DataType::Int64 | DataType::UInt64)
        && !matches!(operation, Operation::Linear(..))
        && operands.iter().all(|operand| operand.field.ty().is_integer());
    let ty = if exact || arithmetic == DataType::Float { arithmetic } else { DataType::Double };
    let nan_is_data =
        operands.iter().any(|operand| operand.field.ty().is_float() && !operand.gaps.nan);
    let gap = ty.default_fill().filter(|_| exact || nan_is_data).unwrap_or(Number::Float(f64::NAN));
    let [left, right] = operands.map(|operand| match exact {
        true => operand.clone(),
        false if nan_is_data && (operand.gaps.nan || operand.field.ty() != ty) => {
            operand.remarked(ty, Gaps::marked(gap))
        }
        false => operand.to_float(ty),
    });
    let field = Arc::new(Combined { operation, left, right, ty, arithmetic, gap, overflow });
    Decoded { field, gaps: Gaps::marked(gap) }
}

impl Combined {
    fn floats<S: Sample<Value: Element>>(&self, left: &Values, right: &Values) -> Values {
        let gap = self.gap.to_f64();
        match self.operation {
            Operation::Add => self.apply::<S>(
                left,
                right,
                #[inline(always)]
                |a, b| a + b,
            ),
            Operation::Subtract => self.apply::<S>(
                left,
                right,
                #[inline(always)]
                |a, b| a - b,
            ),
            Operation::Multiply => self.apply::<S>(
                left,
                right,
                #[inline(always)]
                |a, b| a * b,
            ),
            Operation::Divide if self.arithmetic.is_integer() => self.apply::<S>(
                left,
                right,
                #[inline(always)]
                move |a, b| {
                    Scalar::from_f64(if b.to_f64() == 0.0 { gap } else { (a / b).to_f64().trunc() })
                },
            ),
            Operation::Divide => self.apply::<S>(
                left,
                right,
                #[inline(always)]
                |a, b| a / b,
            ),
            Operation::Linear(p, q) => {
                // In doubles, since weights that extrapolate would cancel a float's digits.
                self.apply::<S>(
                    left,
                    right,
                    #[inline(always)]
                    move |a, b| Scalar::from_f64(a.to_f64() * p + b.to_f64() * q),
                )
            }
        }
    }

    /// A missing NaN needs no test: it gives NaN, which is then the result's gap too.
    fn apply<S: Sample<Value: Element>>(
        &self,
        left: &Values,
        right: &Values,
        operation: impl Fn(S::Value, S::Value) -> S::Value,
    ) -> Values {
        const MARKED: u32 = 1;
        const NAN: u32 = 2;
        let [left_marker, right_marker, gap] =
            [self.left.gaps.skip().marker, self.right.gaps.skip().marker, self.gap.to_f64()]
                .map(S::Value::from_f64);
        let mut results = Values::unfilled(self.ty, left.len());
        let seen = kernel::combine_into(
            left.words(),
            right.words(),
            results.as_mut_slice(),
            #[inline(always)]
            move |a: S, b: S| {
                let (a, b) = (a.load(), b.load());
                let (marked, result) = ((a == left_marker) | (b == right_marker), operation(a, b));
                (
                    if marked { gap } else { result },
                    (u32::from(marked) * MARKED) | (u32::from(result.is_nan()) * NAN),
                )
            },
        );
        for (values, gaps) in [(left, &self.left.gaps), (right, &self.right.gaps)] {
            let unreported = gaps.undeclared.as_ref().is_some_and(|flag| !flag.is_raised());
            if unreported && (seen & NAN != 0 || (seen & MARKED != 0 && !gaps.declared)) {
                let test = gaps.test::<S::Value>();
                gaps.report(values.words::<S>().iter().any(|value| test(value.load()).1));
            }
        }
        results
    }

    fn wide_integers<T: Element + TryFrom<i128>>(&self, left: &Values, right: &Values) -> Values {
        let present = |number: Number, gaps: &Gaps| match number {
            Number::Int(value) if Some(number) != gaps.marker => Some(value),
            _ => {
                gaps.report(!gaps.declared);
                None
            }
        };
        let gap = T::from_number(self.gap).unwrap_or(T::zeroed());
        let mut results = Values::unfilled(T::TYPE, left.len());
        for (result, (a, b)) in
            results.as_mut_slice().iter_mut().zip(left.numbers().zip(right.numbers()))
        {
            let operands = present(a, &self.left.gaps).zip(present(b, &self.right.gaps));
            let exact = operands.and_then(|(a, b)| match self.operation {
                Operation::Add => Some(a + b),
                Operation::Subtract => Some(a - b),
                Operation::Multiply => Some(a.saturating_mul(b)),
                Operation::Divide | Operation::Linear(..) => a.checked_div(b),
            });
            *result = exact.and_then(|value| T::try_from(value).ok()).unwrap_or(gap);
            self.overflow.raise_if(exact.is_some() && *result == gap);
        }
        results
    }
}

impl Field for Combined {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        self.left.field.shape()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.left.field, &self.right.field]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let (left, right) = (self.left.field.read(region)?, self.right.field.read(region)?);
        let right = right.into_order(left.order());
        Ok(match (self.ty, left.order() == ByteOrder::NATIVE) {
            (DataType::Int64, _) => self.wide_integers::<i64>(&left, &right),
            (DataType::UInt64, _) => self.wide_integers::<u64>(&left, &right),
            (DataType::Float, true) => self.floats::<f32>(&left, &right),
            (DataType::Float, false) => self.floats::<Swapped32>(&left, &right),
            (_, true) => self.floats::<f64>(&left, &right),
            (_, false) => self.floats::<Swapped64>(&left, &right),
        })
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.left.field.cost(region, work);
        self.right.field.cost(region, work);
        let (elements, bytes) = (region.elements(), region.elements() * self.ty.nominal_size());
        work.add(Effort::PassBytes, 2 * bytes);
        work.hold(3 * bytes);
        if self.ty.is_integer() {
            work.add(Effort::ScalarSteps, elements);
        } else {
            work.flops += elements as u64
                * if matches!(self.operation, Operation::Linear(..)) { 3 } else { 1 };
        }
    }

    fn grain(&self) -> Vec<Cut> {
        Cut::coarser(&self.left.field.grain(), &self.right.field.grain())
    }
}
