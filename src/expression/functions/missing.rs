//! The functions that ask about missing values, or change which they are.

use anyhow::{Context, Result, bail};

use super::{Function, FunctionCall, done, function};
use crate::cf::Marker;
use crate::dataset::{DataType, Number, Values};
use crate::expression::array::{Array, Missing};
use crate::expression::graph::Node;
use crate::expression::interpreter::Interpreter;
use crate::kernel::Statistic;
use crate::plan::Gaps;

pub const FUNCTIONS: &[Function] = &[
    function("get_miss", 1..=1, |script, call| {
        let array = call.array(script, 0)?;
        array.ensure_numeric()?;
        let fill = array.fill.map(|fill| fill.value).or(array.ty().default_fill());
        Ok(Array::list(Node::scalar(array.ty(), fill.context("this has no fill value")?)))
    }),
    function("has_miss", 1..=1, |script, call| {
        let has = Array::count(usize::from(call.array(script, 0)?.fill.is_some()));
        script.calculator.convert(has, script.index_type(), call.place)
    }),
    function("number_miss", 1..=1, count),
    function("missing", 1..=1, mask),
    function("mask_miss", 1..=1, mask),
    function("set_miss", 2..=2, |script, call| {
        let (name, fill) = (call.variable(script)?, call.array(script, 1)?);
        script.set_attribute(&name, Marker::Fill.name(), fill, call.place)?;
        done()
    }),
    function("change_miss", 2..=2, change),
    function("simple_fill_miss", 1..=1, fill_from_neighbours),
    function("delete_miss", 1..=1, |script, call| {
        let name = call.variable(script)?;
        script.remove_attribute(&name, Marker::Fill.name())?;
        // The old fill would stay missing if this still declared it.
        let variable = script.symbols.variable(&name, &script.calculator)?;
        if variable.array.fill.is_some() {
            script.remove_attribute(&name, Marker::MissingValue.name())?;
        }
        done()
    }),
];

fn mask(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let array = call.array(script, 0)?;
    script.calculator.gaps_as_numbers(&array)
}

fn count(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let gaps = mask(script, call)?;
    let total = script.calculator.reduce_all(gaps, Statistic::Total)?;
    // The total of no elements is missing, but their count is 0.
    let values = match script.calculator.mask(&total)? {
        Some(empty) => {
            script.calculator.select(&empty, &Array::scalar(0.0).values, &total.values)?
        }
        None => total.values,
    };
    script.calculator.convert(Array::list(values), script.index_type(), call.place)
}

fn change(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let name = call.variable(script)?;
    script.calculator.graph.label.clone_from(&name);
    let fill = script.number(&call.arguments[1])?;
    let array = script.modify(&name)?.array.clone();
    array.ensure_numeric()?;
    let ty = array.ty();
    let value = fill
        .as_type(ty)
        .with_context(|| format!("{fill} does not fit in {ty}, the type of {name}"))?;
    // Values that equal the new fill are meant to become missing, so they are not refused.
    let marker = Node::scalar(ty, value);
    if let Some(mask) = script.calculator.mask(&array)? {
        let values = script.calculator.select(&mask, &marker, &array.values)?;
        script.modify(&name)?.array.values = values;
    }
    if array.fill.is_some_and(|fill| !fill.formal) {
        script.set_attribute(
            &name,
            Marker::MissingValue.name(),
            Array::list(marker.clone()),
            call.place,
        )?;
    }
    script.set_attribute(&name, Marker::Fill.name(), Array::list(marker), call.place)?;
    done()
}

/// Fills the gaps of each plane of the last two dimensions, from their edges inwards.
fn fill_from_neighbours(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let (array, calculator) = (call.array(script, 0)?, &mut script.calculator);
    let &[.., rows, columns] = array.shape() else { bail!("this needs two or more dimensions") };
    array.ensure_numeric()?;
    let (array, gaps) = calculator.marked(array)?;
    let fill = move |mut inputs: Vec<Values>| {
        let mut values = gaps.fill(inputs.swap_remove(0), f64::NAN);
        for plane in values.as_mut_slice().chunks_mut((rows * columns).max(1)) {
            spread(plane, columns);
        }
        Ok(values)
    };
    let values = calculator.graph.whole(&[&array.values], DataType::Double, array.shape(), fill)?;
    let missing = Missing::Marked(Gaps::marked(Number::Float(f64::NAN)), None);
    let filled =
        calculator.convert(Array { missing, ..array.derived(values) }, array.ty(), call.place)?;
    Ok(Array { fill: array.fill, in_range: array.in_range, ..filled })
}

/// In each round, a NaN beside values becomes their mean. NCO stops after as many rounds.
fn spread(plane: &mut [f64], columns: usize) {
    const MAX_ROUNDS: usize = 1000;
    let len = plane.len();
    let neighbours = |at: usize| {
        let left = (!at.is_multiple_of(columns)).then(|| at - 1);
        let right = Some(at + 1).filter(|right| !right.is_multiple_of(columns));
        let below = Some(at + columns).filter(|&below| below < len);
        [left, right, at.checked_sub(columns), below].into_iter().flatten()
    };
    let mut candidates: Vec<usize> = (0..len).filter(|&at| plane[at].is_nan()).collect();
    for _ in 0..MAX_ROUNDS {
        let mean = |&at: &usize| {
            let known = || neighbours(at).map(|next| plane[next]).filter(|value| !value.is_nan());
            known().next().map(|_| (at, known().sum::<f64>() / known().count() as f64))
        };
        let means: Vec<(usize, f64)> = candidates.iter().filter_map(mean).collect();
        means.iter().for_each(|&(at, mean)| plane[at] = mean);
        candidates = means
            .iter()
            .flat_map(|&(at, _)| neighbours(at))
            .filter(|&at| plane[at].is_nan())
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
    }
}
