//! Evaluates expressions.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};

use super::Interpreter;
use crate::dataset::{DataType, DimId, Field, Number, Values};
use crate::expression::array::{
    Array, ArrayAxes, ArrayAxis, Fit, Matching, Missing, holds_exactly, promoted,
};
use crate::expression::functions::FunctionCall;
use crate::expression::graph::{NodeRef, Op, Shape};
use crate::expression::symbols::constant;
use crate::expression::syntax::{BinaryOp, Expr, ExprKind, NameReference, SourceSpan, Unary};

/// More than any file holds, and few enough to count in a double.
const MAX_ELEMENTS: usize = 1 << 44;
const MAX_AXES: usize = 32;

impl Interpreter {
    pub fn evaluate(&mut self, expression: &Expr) -> Result<Array> {
        self.at(&expression.place, |this| this.compute(&expression.kind, &expression.place))
    }

    /// Evaluates for the effect alone.
    pub(super) fn perform(&mut self, expression: &Expr) -> Result<()> {
        let place = &expression.place;
        self.at(place, |this| match &*expression.kind {
            ExprKind::Assign(target, update, value) => {
                this.assign(target, *update, Some(value), place).map(drop)
            }
            ExprKind::Step { target, by, .. } => {
                this.assign(target, Some(*by), None, place).map(drop)
            }
            other => this.compute(other, place).map(drop),
        })
    }

    fn compute(&mut self, kind: &ExprKind, place: &SourceSpan) -> Result<Array> {
        match kind {
            ExprKind::Literal(values) => Ok(Array {
                is_attribute: !values.ty().is_numeric(),
                ..Array::literal(values.clone())
            }),
            ExprKind::List(items) => {
                let items =
                    items.iter().map(|item| self.evaluate(item)).collect::<Result<Vec<_>>>()?;
                let ty = list_type(&items)?;
                self.joined(items, ty, place)
            }
            ExprKind::Read(reference, subscripts) => {
                let reference = self.resolve(reference)?;
                let slab = subscripts.as_ref().map(|all| self.slab(&reference, all)).transpose()?;
                self.read(&reference, slab.as_ref())
            }
            ExprKind::ByReference(_) => {
                bail!("& belongs in the arguments of push, the sorts and some gsl_ functions")
            }
            ExprKind::Dimensions(names) => {
                let name = names.first().map_or("", |(name, _)| name);
                bail!("a dimension has no value; its length is ${name}.size")
            }
            ExprKind::DimensionSize(name) => {
                let dim = self.symbols.dimension(name)?;
                Ok(Array::count(self.symbols.dimensions[dim].len))
            }
            ExprKind::Unary(operator, operand) => {
                let operand = self.evaluate(operand)?;
                match operator {
                    Unary::Negate => self.calculator.signed(Op::Negate, operand, place),
                    Unary::Not => self.calculator.against_zero(BinaryOp::Equal, operand, place),
                }
            }
            ExprKind::Chain(first, rest) => {
                rest.iter().try_fold(self.evaluate(first)?, |left, (operator, place, right)| {
                    let right = self.evaluate(right)?;
                    self.at(place, |this| this.combine(*operator, left, right, place))
                })
            }
            ExprKind::Choice(condition, chosen, otherwise) => {
                let holds = self.condition(condition)?;
                self.evaluate(if holds { chosen } else { otherwise })
            }
            ExprKind::Assign(target, update, value) => {
                let assigned = self.assign(target, *update, Some(value), place)?;
                self.read(&assigned.reference, assigned.slab.as_ref())
            }
            ExprKind::Step { target, by, postfix } => {
                let assigned = self.assign(target, Some(*by), None, place)?;
                match assigned.before.filter(|_| *postfix) {
                    Some(before) => Ok(before),
                    None => self.read(&assigned.reference, assigned.slab.as_ref()),
                }
            }
            ExprKind::Call(function, arguments) => {
                (function.action)(self, FunctionCall { arguments, place })
            }
        }
    }

    /// Follows a pointer.
    pub fn resolve<'a>(&mut self, reference: &'a NameReference) -> Result<Cow<'a, NameReference>> {
        let NameReference::Pointer { owner, name } = reference else {
            return Ok(Cow::Borrowed(reference));
        };
        let value = self.attribute(owner, name)?;
        let text = value.as_text().filter(|_| value.items().len() <= 1);
        let text =
            text.with_context(|| format!("{owner}@{name} must hold one name to be a pointer"))?;
        Ok(Cow::Owned(NameReference::named(&text)))
    }

    /// A variable's values. Those of a constant, if there is no such variable.
    pub fn whole_variable(&mut self, name: &str) -> Result<Array> {
        if !self.symbols.exists(name)
            && let Some(constant) = constant(name)
        {
            return Ok(constant);
        }
        let variable = self.symbols.variable(name, &self.calculator)?;
        // Every use shares one mask, which a fused pass then computes once.
        if variable.array.values.values().is_none() {
            let mask = self.calculator.mask(&variable.array)?;
            if let Missing::Marked(_, kept) = &mut variable.array.missing {
                *kept = mask;
            }
        }
        self.peek_variable(name)
    }

    pub(super) fn peek_variable(&mut self, name: &str) -> Result<Array> {
        let variable = self.symbols.variable(name, &self.calculator)?;
        let array =
            Array { ancestor: Some(variable.description.clone()), ..variable.array.clone() };
        self.symbols.used_dimensions.extend(array.axes.iter().filter_map(|axis| axis.dim()));
        Ok(array)
    }

    /// Applies an operator to arrays whose axes may differ.
    pub fn combine(
        &mut self,
        operator: BinaryOp,
        a: Array,
        b: Array,
        place: &SourceSpan,
    ) -> Result<Array> {
        let is_text = |array: &Array| matches!(array.ty(), DataType::Char | DataType::String);
        if is_text(&a) && is_text(&b) {
            ensure!(
                matches!(operator, BinaryOp::Equal | BinaryOp::NotEqual),
                "text can only be compared with == and !=; push() joins it"
            );
            let equal = self.text_of(&a)? == self.text_of(&b)?;
            return Ok(Array::count(usize::from(equal == (operator == BinaryOp::Equal))));
        }
        let (a, b) = self.aligned(a, b)?;
        self.calculator.binary(operator, a, b, place)
    }

    /// Gives two arrays the same axes, unless one is a single element.
    pub fn aligned(&mut self, a: Array, b: Array) -> Result<(Array, Array)> {
        if a.elements() == 1 || b.elements() == 1 {
            return Ok((a, b));
        }
        let (axes, shape, [fit_a, fit_b]) = self.common_axes(&a, &b).with_context(|| {
            let [a, b] = [&a, &b].map(|array| self.symbols.describe(&array.axes, array.shape()));
            format!(
                "{a} and {b} do not conform; name the result's dimensions, as in v[time,lat]=..."
            )
        })?;
        let a = self.calculator.fitted(a, fit_a, &axes, &shape)?;
        Ok((a, self.calculator.fitted(b, fit_b, &axes, &shape)?))
    }

    /// The axes of an operation's result, and how each operand gets them.
    fn common_axes(&self, a: &Array, b: &Array) -> Option<(ArrayAxes, Shape, [Fit; 2])> {
        let attempt = |axes: ArrayAxes, shape: Shape, matching| {
            let fits = [Fit::of(a, &axes, &shape, matching)?, Fit::of(b, &axes, &shape, matching)?];
            Some((axes, shape, fits))
        };
        let like =
            |array: &Array, matching| attempt(array.axes.clone(), array.shape().into(), matching);
        let named = |array: &Array| {
            let whole =
                array.axes.iter().filter(|axis| matches!(axis, ArrayAxis::Whole(_))).count();
            (array.axes.len(), whole)
        };
        // Between equals the right operand's order prevails, as in NCO.
        let (first, second) = if named(a) > named(b) { (a, b) } else { (b, a) };
        let in_cast = || {
            let (axes, shape) = self.cast.clone()?;
            let needed =
                |(axis, _): &(ArrayAxis, usize)| a.axes.contains(axis) || b.axes.contains(axis);
            let (few, lengths) =
                axes.iter().copied().zip(shape.iter().copied()).filter(needed).unzip();
            attempt(few, lengths, Matching::ByName)
                .or_else(|| attempt(axes, shape, Matching::Operand))
        };
        like(first, Matching::Operand).or_else(|| like(second, Matching::Operand)).or_else(in_cast)
    }

    /// The elements of several arrays, one after another, as an attribute of type `ty`.
    pub fn joined(&mut self, items: Vec<Array>, ty: DataType, place: &SourceSpan) -> Result<Array> {
        let mut parts: Vec<NodeRef> = Vec::new();
        for item in items {
            let item = match (item.ty(), ty) {
                (DataType::Char, DataType::String) => Array::strings([self.text_of(&item)?]),
                _ => self.calculator.convert(item, ty, place)?,
            };
            parts.push(self.calculator.filled(item)?.values);
        }
        let len: usize = parts.iter().map(|part| part.elements()).sum();
        let join = move |parts: Vec<Values>| {
            let (mut all, mut start) = (Values::unfilled(ty, len), 0);
            for part in parts {
                let span = (start..start + part.len()).into();
                start += part.len();
                all.paste(&[len], &vec![span].into(), part);
            }
            Ok(all)
        };
        let parts: Vec<&NodeRef> = parts.iter().collect();
        let values = self.calculator.graph.whole(&parts, ty, &[len], join)?;
        Ok(Array { is_attribute: true, ..Array::list(values) })
    }

    /// The dimensions of these names, as the axes and the shape of an array.
    pub fn axes(&mut self, names: &[(String, SourceSpan)]) -> Result<(ArrayAxes, Shape)> {
        let find = |(name, place): &(String, SourceSpan)| {
            self.symbols.dimension(name).map_err(|error| place.locate(error))
        };
        let dims: Vec<DimId> = names.iter().map(find).collect::<Result<_>>()?;
        self.symbols.used_dimensions.extend(&dims);
        let shape: Shape = dims.iter().map(|&dim| self.symbols.dimensions[dim].len).collect();
        let elements = shape.iter().try_fold(1, |all: usize, &len| all.checked_mul(len.max(1)));
        ensure!(
            shape.len() <= MAX_AXES && elements.is_some_and(|elements| elements <= MAX_ELEMENTS),
            "an array may have at most {MAX_AXES} dimensions and {MAX_ELEMENTS} elements"
        );
        Ok((dims.into_iter().map(ArrayAxis::Whole).collect(), shape))
    }

    /// One number, computed now.
    pub fn number(&mut self, expression: &Expr) -> Result<Number> {
        let array = self.evaluate(expression)?;
        self.at(&expression.place, |this| {
            array.ensure_numeric()?;
            ensure!(array.elements() == 1, "this must be one number, not {}", array.elements());
            let stored = this.calculator.filled(array)?;
            this.calculator.graph.values(&stored.values)?.number(0).context("this must be a number")
        })
    }

    /// An index or a size. Fractions are rounded, as in NCO.
    pub fn integer(&mut self, expression: &Expr) -> Result<i64> {
        let number = self.number(expression)?.to_f64().round_ties_even();
        if number.is_nan() || number.abs() > MAX_ELEMENTS as f64 {
            return Err(expression.place.error(format!("{number:e} is no index or size")));
        }
        Ok(number as i64)
    }

    pub fn text(&mut self, expression: &Expr) -> Result<String> {
        let array = self.evaluate(expression)?;
        self.at(&expression.place, |this| this.text_of(&array))
    }

    fn text_of(&mut self, array: &Array) -> Result<String> {
        ensure!(!array.ty().is_numeric(), "this must be text, in double quotes");
        self.calculator.graph.values(&array.values)?.as_text().context("this must be text")
    }
}

/// The first item's type, as in NCO, unless that would change another item.
fn list_type(items: &[Array]) -> Result<DataType> {
    let first = items.first().context("a list needs at least one value")?.ty();
    ensure!(
        first != DataType::Char || items.iter().all(|item| item.elements() == 1),
        "a list of text needs strings: put an s after each closing quote"
    );
    let is_kept = |item: &Array| {
        item.ty() == first || item.values.values().is_some_and(|all| holds_exactly(first, all))
    };
    Ok(match !first.is_numeric() || items.iter().all(is_kept) {
        true => first,
        false => items.iter().map(Array::ty).filter(|ty| ty.is_numeric()).fold(first, promoted),
    })
}
