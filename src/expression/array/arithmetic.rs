//! Conversions and operators: the types of their results, and how gaps pass through them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use smallvec::SmallVec;

use super::{Array, Calculator, DeclaredFill, Missing, ValueOrigin};
use crate::dataset::{DataType, Field, Number, Values};
use crate::expression::graph::{MASK, Math, Node, NodeOperation, NodeRef, Op};
use crate::expression::syntax::{BinaryOp, SourceSpan};
use crate::plan::Gaps;

/// The type of an operation on two variables: a float before any integer, then the wider, then
/// the unsigned.
pub fn promoted(a: DataType, b: DataType) -> DataType {
    std::cmp::max_by_key(a, b, |&ty| (ty.is_float(), ty.size(), ty.unsigned() == ty))
}

/// Whether converting the values to `ty` changes them by no more than a float's rounding.
pub fn holds_exactly(ty: DataType, values: &Values) -> bool {
    values.numbers().all(|number| number.as_type(ty).is_some())
}

impl Calculator {
    /// Refuses a value that `ty` cannot hold, when that is computed.
    pub fn convert(&mut self, array: Array, ty: DataType, place: &SourceSpan) -> Result<Array> {
        self.convert_except(array, ty, None, place)
    }

    /// The elements in the mask `unused` need not fit.
    pub fn convert_except(
        &mut self,
        array: Array,
        ty: DataType,
        unused: Option<NodeRef>,
        place: &SourceSpan,
    ) -> Result<Array> {
        let from = array.ty();
        if from == ty {
            return Ok(array);
        }
        if from == DataType::Char && ty.is_numeric() {
            let bytes = self.retyped(&array, DataType::UByte)?;
            return self.convert(bytes, ty, place);
        }
        if ty == DataType::Char && from.is_numeric() {
            let bytes = self.convert(array, DataType::UByte, place)?;
            return self.retyped(&bytes, ty);
        }
        ensure!(
            from.is_numeric() && ty.is_numeric(),
            "{from} cannot be converted to {ty}; sprint(), sprint4() and atoi() convert text"
        );
        let mask = self.mask(&array)?;
        let may_not_fit = ty.is_integer() || (from, ty) == (DataType::Double, DataType::Float);
        let exempt = self.either([mask.clone(), unused], array.shape())?;
        let check = may_not_fit.then_some((place, exempt));
        let values = self.checked(Op::Convert(from), ty, array.shape(), &[&array.values], check)?;
        let fill = array.fill.and_then(|fill| match fill.value.as_type(ty) {
            Some(value) => Some(DeclaredFill { value, ..fill }),
            None => Some(DeclaredFill { value: ty.default_fill()?, formal: true }),
        });
        let rounds = array.origin == ValueOrigin::Given && from.is_float() && ty.is_integer();
        let origin =
            if rounds && array.fill.is_some() { ValueOrigin::Computed } else { array.origin };
        Ok(Array { values, missing: masked(mask), fill, origin, packed: None, ..array })
    }

    /// Whether an attribute, or the right side of `+=`, takes the type of the variable that it
    /// meets. It does unless that could round it.
    pub fn gives_way(&self, operand: &Array, ty: DataType) -> bool {
        let known = operand.values.values().filter(|_| matches!(operand.missing, Missing::Nowhere));
        let is_exact = || known.map_or(operand.ty().is_integer(), |it| holds_exactly(ty, it));
        self.as_stored || !ty.is_integer() || is_exact()
    }

    /// The operands have the same axes, unless one is a single element. The result has those of
    /// the other.
    pub fn binary(
        &mut self,
        operator: BinaryOp,
        a: Array,
        b: Array,
        place: &SourceSpan,
    ) -> Result<Array> {
        a.ensure_numeric()?;
        b.ensure_numeric()?;
        if let Some(test) = self.test_for_gaps(operator, &a, &b, place)? {
            return Ok(test);
        }
        let ty = promoted(a.ty(), b.ty());
        let (a, b) = match (a.is_attribute, b.is_attribute) {
            _ if matches!(operator, BinaryOp::Power | BinaryOp::Atan2) => {
                let ty = promoted(ty, DataType::Float);
                (self.convert(a, ty, place)?, self.convert(b, ty, place)?)
            }
            (true, false) if self.gives_way(&a, b.ty()) => (self.convert(a, b.ty(), place)?, b),
            (false, true) if self.gives_way(&b, a.ty()) => {
                let b = self.convert(b, a.ty(), place)?;
                (a, b)
            }
            _ => (self.convert(a, ty, place)?, self.convert(b, ty, place)?),
        };
        let size = |array: &Array| (array.elements() != 1, array.axes.len());
        let larger = if size(&b) > size(&a) { &b } else { &a };
        let masks = [self.mask(&a)?, self.mask(&b)?];
        let mask = self.either(masks, larger.shape())?;

        let (operator, right) = match operator {
            BinaryOp::Power
                if b.known_number() == Some(Number::Int(2)) && std::ptr::eq(larger, &a) =>
            {
                (BinaryOp::Multiply, &a)
            }
            _ => (operator, &b),
        };
        let may_not_fit = a.ty().is_integer()
            && matches!(
                operator,
                BinaryOp::Add
                    | BinaryOp::Subtract
                    | BinaryOp::Multiply
                    | BinaryOp::Divide
                    | BinaryOp::Remainder
            );
        let check = may_not_fit.then(|| (place, mask.clone()));
        let operands = [&a.values, &right.values];
        let values =
            self.checked(Op::Binary(operator), a.ty(), larger.shape(), &operands, check)?;
        let fills = [a.fill, b.fill].into_iter().flatten();
        Ok(Array {
            missing: masked(mask),
            fill: fills.min_by_key(|fill| !fill.formal),
            origin: origin(operator, &a, &b),
            ancestor: a.ancestor.clone().or(b.ancestor.clone()),
            is_attribute: a.is_attribute && b.is_attribute,
            ..Array::new(values, larger.axes.clone())
        })
    }

    /// `Negate` or `Abs`.
    pub fn signed(&mut self, op: Op, array: Array, place: &SourceSpan) -> Result<Array> {
        array.ensure_numeric()?;
        let mask = self.mask(&array)?;
        let check = array.ty().is_integer().then(|| (place, mask.clone()));
        let values = self.checked(op, array.ty(), array.shape(), &[&array.values], check)?;
        Ok(Array { missing: masked(mask), fill: array.fill, ..array.derived(values) })
    }

    /// Integers become floats first.
    pub fn math(&mut self, function: Math, array: Array, place: &SourceSpan) -> Result<Array> {
        array.ensure_numeric()?;
        let ty = promoted(array.ty(), DataType::Float);
        let array = self.convert(array, ty, place)?;
        self.signed(Op::Math(function), array, place)
    }

    /// `operator` with a zero of the array's type.
    pub fn against_zero(
        &mut self,
        operator: BinaryOp,
        array: Array,
        place: &SourceSpan,
    ) -> Result<Array> {
        array.ensure_numeric()?;
        let zero = Array::list(Node::scalar(array.ty(), Number::Int(0)));
        let zero = Array { is_attribute: array.is_attribute, ..zero };
        self.binary(operator, array, zero, place)
    }

    /// The mask of the elements that are neither zero nor missing.
    pub fn truth(&mut self, array: Array, place: &SourceSpan) -> Result<Array> {
        let test = self.against_zero(BinaryOp::NotEqual, array, place)?;
        let mut values = test.values.clone();
        if let Some(mask) = self.mask(&test)? {
            let zero = Node::scalar(test.ty(), Number::Int(0));
            values = self.select(&mask, &zero, &values)?;
        }
        let to_mask = NodeOperation::new(Op::Convert(test.ty()), MASK);
        Ok(Array::new(self.graph.apply(to_mask, test.shape(), &[&values])?, test.axes))
    }

    /// `set` in the mask, and `unset`, whose shape the result has, outside it.
    pub fn select(&mut self, mask: &NodeRef, set: &NodeRef, unset: &NodeRef) -> Result<NodeRef> {
        let select = NodeOperation::new(Op::Select, unset.ty());
        self.graph.apply(select, unset.shape(), &[mask, set, unset])
    }

    /// 1 where an element is missing and 0 elsewhere, in the array's own type.
    pub fn gaps_as_numbers(&mut self, array: &Array) -> Result<Array> {
        array.ensure_numeric()?;
        let mask = self.mask(array)?.unwrap_or_else(|| Node::scalar(MASK, Number::Int(0)));
        let convert = NodeOperation::new(Op::Convert(MASK), array.ty());
        Ok(array.derived(self.graph.apply(convert, array.shape(), &[&mask])?))
    }

    /// Scripts find what NCO does not count as missing with `x != x` and `x == x@missing_value`.
    /// Those tests must not be missing themselves just where they are meant to hold.
    fn test_for_gaps(
        &mut self,
        operator: BinaryOp,
        a: &Array,
        b: &Array,
        place: &SourceSpan,
    ) -> Result<Option<Array>> {
        let (BinaryOp::Equal | BinaryOp::NotEqual, Missing::Marked(gaps, _)) =
            (operator, &a.missing)
        else {
            return Ok(None);
        };
        if gaps.nan && Arc::ptr_eq(&a.values, &b.values) {
            let marked = Gaps { nan: false, undeclared: None, ..gaps.clone() };
            let a = Array { missing: Missing::Marked(marked, None), ..a.clone() };
            return self.binary(operator, a.clone(), a, place).map(Some);
        }
        let informal = match a.fill {
            Some(fill) => Some(fill.value).filter(|_| !fill.formal),
            None => gaps.marker,
        };
        let sought = b.known_number().and_then(|number| number.as_type(a.ty()));
        if informal.is_none() || sought != informal {
            return Ok(None);
        }
        let missing = self.gaps_as_numbers(a)?;
        let ty = if b.is_attribute { a.ty() } else { promoted(a.ty(), b.ty()) };
        let missing = self.convert(missing, ty, place)?;
        let opposite =
            if operator == BinaryOp::Equal { BinaryOp::NotEqual } else { BinaryOp::Equal };
        self.against_zero(opposite, missing, place).map(Some)
    }

    /// `check` has the place to blame for a result that does not fit, and the exempt elements.
    fn checked(
        &mut self,
        op: Op,
        ty: DataType,
        shape: &[usize],
        operands: &[&NodeRef],
        check: Option<(&SourceSpan, Option<NodeRef>)>,
    ) -> Result<NodeRef> {
        let (place, exempt) = check.unzip();
        let exempt = exempt.flatten();
        let operands: SmallVec<[_; 3]> = operands.iter().copied().chain(&exempt).collect();
        self.graph.apply(NodeOperation { op, ty, check: place.cloned() }, shape, &operands)
    }

    fn retyped(&mut self, array: &Array, ty: DataType) -> Result<Array> {
        let retype = move |mut inputs: Vec<Values>| Ok(inputs.swap_remove(0).assume_type(ty));
        Ok(array.derived(self.graph.whole(&[&array.values], ty, array.shape(), retype)?))
    }
}

fn masked(mask: Option<NodeRef>) -> Missing {
    mask.map_or(Missing::Nowhere, Missing::Masked)
}

/// Scripts make gaps by arithmetic, as in `x*keep + (1-keep)*x@_FillValue` or `x*0 - 999`.
fn origin(operator: BinaryOp, a: &Array, b: &Array) -> ValueOrigin {
    /// A typed number nearer to zero is more likely meant as a number.
    const MIN_TYPED_FILL: f64 = 99.0;
    let is_fill = |operand: &Array, other: &Array| {
        let pair = operand.known_number().zip(other.fill).filter(|_| operand.ancestor.is_none());
        operand.origin == ValueOrigin::FromFill
            || pair.is_some_and(|(number, fill)| {
                let size = fill.value.to_f64().abs();
                number.to_f64().abs() as f32 == size as f32
                    && (operand.is_attribute || size >= MIN_TYPED_FILL)
            })
    };
    let carries = matches!(operator, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply);
    if carries && (is_fill(a, b) || is_fill(b, a)) {
        ValueOrigin::FromFill
    } else {
        ValueOrigin::Computed
    }
}
