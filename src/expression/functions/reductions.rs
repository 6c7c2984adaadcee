//! Statistics over named dimensions, and the places of extremes.

use anyhow::{Context, Result, ensure};

use super::{ANY, Function, FunctionCall, function};
use crate::dataset::{DataType, Number, Values};
use crate::expression::array::{Array, Calculator, DeclaredFill, ValueOrigin, promoted};
use crate::expression::graph::Math;
use crate::expression::interpreter::Interpreter;
use crate::expression::syntax::{BinaryOp, SourceSpan};
use crate::kernel::Statistic;

macro_rules! statistic {
    ($name:literal, $statistic:ident) => {
        function($name, 1..=ANY, |script, call| reduce(script, call, Statistic::$statistic))
    };
}

pub const FUNCTIONS: &[Function] = &[
    statistic!("avg", Mean),
    statistic!("avgsqr", MeanSquare),
    statistic!("mabs", MaxAbs),
    statistic!("max", Max),
    statistic!("mebs", MeanAbs),
    statistic!("mibs", MinAbs),
    statistic!("min", Min),
    statistic!("rms", Rms),
    statistic!("rmssdn", RmsLessOne),
    statistic!("sqravg", SquareOfMean),
    statistic!("sum", Total),
    statistic!("tabs", TotalAbs),
    statistic!("total", Total),
    statistic!("ttl", Total),
    statistic!("ttlabs", TotalAbs),
    function("std", 1..=ANY, |script, call| spread(script, call, Statistic::Deviation)),
    function("var", 1..=ANY, |script, call| spread(script, call, Statistic::Variance)),
    function("median", 1..=ANY, |script, call| percentile(script, call, false)),
    function("percentile", 2..=ANY, |script, call| percentile(script, call, true)),
    function("min_index", 1..=1, |script, call| place_of_extreme(script, call, Statistic::Min)),
    function("max_index", 1..=1, |script, call| place_of_extreme(script, call, Statistic::Max)),
];

/// The first argument, and the axes that those after the first `before` name, or else all of them.
fn with_axes(
    script: &mut Interpreter,
    call: FunctionCall,
    before: usize,
) -> Result<(Array, Vec<usize>)> {
    let array = call.array(script, 0)?;
    let mut axes =
        FunctionCall { arguments: &call.arguments[before - 1..], ..call }.axes(script, &array)?;
    if axes.is_empty() {
        axes.extend(0..array.axes.len());
    }
    axes.sort_unstable();
    Ok((array, axes))
}

/// That of a sample: a float of floats, and otherwise a double.
fn spread(script: &mut Interpreter, call: FunctionCall, statistic: Statistic) -> Result<Array> {
    with_fractions(script, call, 1, |calculator, array, axes| {
        calculator.reduce(array, axes, statistic)
    })
}

/// `v.median($time)`, or if it `is_given` the percentile, `v.percentile(95, $time)`.
fn percentile(script: &mut Interpreter, call: FunctionCall, is_given: bool) -> Result<Array> {
    let percent = if is_given { script.number(&call.arguments[1])?.to_f64() } else { 50.0 };
    ensure!((0.0..=100.0).contains(&percent), "a percentile is from 0 to 100, not {percent}");
    with_fractions(script, call, 1 + usize::from(is_given), |calculator, array, axes| {
        calculator.quantile(array, axes, percent / 100.0)
    })
}

/// A statistic in its array's type, unless that is an integer. See [`with_axes`] for `before`.
fn with_fractions(
    script: &mut Interpreter,
    call: FunctionCall,
    before: usize,
    statistic: impl FnOnce(&mut Calculator, Array, &[usize]) -> Result<Array>,
) -> Result<Array> {
    let (array, axes) = with_axes(script, call, before)?;
    let (ty, fill, place) = (array.ty(), array.fill, call.place);
    let result = statistic(&mut script.calculator, array, &axes)?;
    let ty = if ty.is_integer() { DataType::Double } else { ty };
    if result.ty() == ty && fill.is_none() {
        return Ok(result);
    }
    in_type(script, Array { fill: None, ..result }, ty, fill, place)
}

fn in_type(
    script: &mut Interpreter,
    result: Array,
    ty: DataType,
    fill: Option<DeclaredFill>,
    place: &SourceSpan,
) -> Result<Array> {
    let fill = fill.and_then(|mut fill| {
        fill.value = fill.value.as_type(ty)?;
        Some(fill)
    });
    let in_range = result.in_range;
    Ok(Array {
        fill,
        in_range,
        origin: ValueOrigin::Computed,
        ..script.calculator.convert(result, ty, place)?
    })
}

/// The result has the array's type. As in NCO, an integer mean loses its fraction.
fn reduce(script: &mut Interpreter, call: FunctionCall, statistic: Statistic) -> Result<Array> {
    let (array, axes) = with_axes(script, call, 1)?;
    let (ty, fill, place) = (array.ty(), array.fill, call.place);
    let squares_last = ty.is_integer() && statistic == Statistic::SquareOfMean;
    let first = if squares_last { Statistic::Mean } else { statistic };
    let mut result = script.calculator.reduce(array, &axes, first)?;
    if result.ty() == ty {
        return Ok(result);
    }
    let in_range = result.in_range;
    result.fill = None;
    if ty.is_integer() {
        result = script.calculator.math(Math::Trunc, result, place)?;
    }
    if squares_last {
        result = script.calculator.binary(BinaryOp::Multiply, result.clone(), result, place)?;
    }
    let is_total = matches!(statistic, Statistic::Total | Statistic::TotalAbs);
    let ty = if is_total && ty.is_integer() { type_of_total(script, &result, ty)? } else { ty };
    in_type(script, Array { in_range, ..result }, ty, fill, place)
}

/// `ty` if that holds the totals, and otherwise a wider type, with a warning.
fn type_of_total(script: &mut Interpreter, totals: &Array, ty: DataType) -> Result<DataType> {
    let mut ends = Vec::new();
    for statistic in [Statistic::Min, Statistic::Max] {
        let end = match totals.elements() {
            1 => totals.clone(),
            _ => script.calculator.reduce_all(totals.clone(), statistic)?,
        };
        ends.extend(script.assume_number(&end)?);
    }
    // Sums are doubles, whose last digits are lost beyond this.
    let is_exact = |end: &Number| end.to_f64().abs() <= (1u64 << f64::MANTISSA_DIGITS) as f64;
    let holds = |ty: &DataType| ends.iter().all(|end| is_exact(end) && end.as_type(*ty).is_some());
    let wider =
        [ty, promoted(ty, DataType::Int)].into_iter().find(holds).unwrap_or(DataType::Double);
    if wider != ty {
        let label = &script.calculator.graph.label;
        script
            .calculator
            .notices
            .warn(format!("{label}: a total does not fit in {ty}, so it is {wider}"));
    }
    Ok(wider)
}

/// How many elements come before the first extreme: a double, infinite if all are missing.
pub fn position_of_extreme(
    calculator: &mut Calculator,
    array: Array,
    statistic: Statistic,
    place: &SourceSpan,
) -> Result<Array> {
    let shape = array.shape().to_vec();
    let extreme = calculator.reduce_all(array.clone(), statistic)?;
    let hits = calculator.binary(BinaryOp::Equal, array, extreme, place)?;
    let hits = calculator.truth(hits, place)?;
    let positions = calculator.graph.positions(&shape)?;
    let nowhere = Array::scalar(f64::INFINITY).values;
    let misses = calculator.against_zero(BinaryOp::Equal, hits, place)?;
    let positions = calculator.select(&misses.values, &nowhere, &positions)?;
    calculator.reduce_all(Array::list(positions), Statistic::Min)
}

/// The indices of the first extreme, one for each dimension.
fn place_of_extreme(
    script: &mut Interpreter,
    call: FunctionCall,
    statistic: Statistic,
) -> Result<Array> {
    let (array, place) = (call.array(script, 0)?, call.place);
    let (shape, ty, first) = (array.shape().to_vec(), script.index_type(), script.first_index);
    let calculator = &mut script.calculator;
    let position = position_of_extreme(calculator, array, statistic, place)?;
    let len = shape.len().max(1);
    let unravel = move |inputs: Vec<Values>| {
        let position = inputs[0].to_f64().first().copied().filter(|at| at.is_finite());
        let mut rest = position.context("every value is missing, so there is no extreme")? as usize;
        let mut indices = vec![Number::Int(first as i128); len];
        for (index, len) in indices.iter_mut().zip(&shape).rev() {
            (*index, rest) = (Number::Int((rest % len + first) as i128), rest / len);
        }
        Values::from_numbers(ty, &indices).context("an index is too large for this format; give -4")
    };
    let shape: &[usize] = if len == 1 { &[] } else { &[len] };
    Ok(Array::list(calculator.graph.whole(&[&position.values], ty, shape, unravel)?))
}
