//! Changing units, and writing times as dates.

use std::fmt::Write;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::{Function, FunctionCall, function};
use crate::cf::Quantity;
use crate::cf::calendar::{Calendar, DateTime};
use crate::cf::time::{TimeUnits, is_time_units};
use crate::cf::units::Unit;
use crate::dataset::{DataType, Values};
use crate::expression::array::{Array, InheritedMetadata, Missing};
use crate::expression::interpreter::Interpreter;
use crate::expression::syntax::BinaryOp;
use crate::plan::Decoded;

pub const FUNCTIONS: &[Function] = &[
    function("udunits", 2..=2, change_units),
    function("strftime", 1..=2, |script, call| {
        let format = call.arguments.get(1).map(|format| script.text(format)).transpose()?;
        dates(script, call, Some(format.unwrap_or_else(|| FULL.to_owned())))
    }),
    function("regular", 1..=1, |script, call| dates(script, call, None)),
];

const FULL: &str = "%Y-%m-%d %H:%M:%S";
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The first argument as doubles, with its type and the variable that gives it units.
fn measured(
    script: &mut Interpreter,
    call: FunctionCall,
) -> Result<(Array, DataType, Rc<InheritedMetadata>)> {
    let array = call.array(script, 0)?;
    let source = array.ancestor.clone().filter(|source| source.attributes.units().is_some());
    let (source, ty) =
        (source.context("this needs a variable with a units attribute")?, array.ty());
    Ok((script.calculator.convert(array, DataType::Double, call.place)?, ty, source))
}

/// As in NCO, the result's `units` attribute is left for the script to set.
fn change_units(script: &mut Interpreter, call: FunctionCall) -> Result<Array> {
    let (array, ty, source) = measured(script, call)?;
    let (from, to) =
        (source.attributes.units().unwrap_or_default(), script.text(&call.arguments[1])?);
    let convert: Box<dyn Fn(f64) -> f64 + Send + Sync> = if is_time_units(&from) {
        let from = TimeUnits::of(&source.attributes)?;
        let to = TimeUnits::in_calendar(&to, from.calendar)?;
        Box::new(move |value| from.rebase(value, &to).unwrap_or(f64::NAN))
    } else {
        let conversion = Unit::parse(&from)?.conversion_to(&Unit::parse(&to)?);
        let conversion =
            conversion.with_context(|| format!("{from:?} cannot be converted to {to:?}"))?;
        let is_difference = Quantity::of(&source.attributes).is_difference;
        let conversion = if is_difference { conversion.scale_alone() } else { conversion };
        // The conversion is linear, so it fuses with the arithmetic around it.
        let shift = conversion.apply(0.0);
        let scale = (conversion.apply(1e6) - shift) / 1e6;
        let scaled = script.calculator.binary(
            BinaryOp::Multiply,
            array,
            Array::scalar(scale),
            call.place,
        )?;
        let shifted =
            script.calculator.binary(BinaryOp::Add, scaled, Array::scalar(shift), call.place)?;
        return script.calculator.convert(shifted, ty, call.place);
    };
    let mask = script.calculator.mask(&array)?;
    let values = script
        .calculator
        .graph
        .view(&array.values, |field| Decoded::complete(field).map(convert).field)?;
    let missing = mask.map_or(Missing::Nowhere, Missing::Masked);
    script.calculator.convert(
        Array { missing, fill: array.fill, ..array.derived(values) },
        ty,
        call.place,
    )
}

/// Without a format, midnight is left out. A missing time gives an empty string.
fn dates(script: &mut Interpreter, call: FunctionCall, format: Option<String>) -> Result<Array> {
    let (array, _, source) = measured(script, call)?;
    let units = TimeUnits::of(&source.attributes)?;
    let origin = units.decode(0.0)?;
    spelled(format.as_deref().unwrap_or(FULL), origin, units.calendar)?;
    let (array, gaps) = script.calculator.marked(array)?;
    let spell = move |mut inputs: Vec<Values>| {
        let text = |&value: &f64| -> Result<Vec<u8>> {
            if value.is_nan() {
                return Ok(Vec::new());
            }
            let date = units.decode(value)?;
            let usual =
                if (date.hour, date.minute, date.second) == (0, 0, 0) { "%F" } else { FULL };
            Ok(spelled(format.as_deref().unwrap_or(usual), date, units.calendar)?.into_bytes())
        };
        let times = gaps.fill(inputs.swap_remove(0), f64::NAN);
        Ok(Values::from_items(
            DataType::String,
            times.as_slice().iter().map(text).collect::<Result<_>>()?,
        ))
    };
    Ok(array.derived(script.calculator.graph.whole(
        &[&array.values],
        DataType::String,
        array.shape(),
        spell,
    )?))
}

/// C's `strftime` knows only the Gregorian calendar, so the conversions that hold in all are here.
fn spelled(format: &str, date: DateTime, calendar: Calendar) -> Result<String> {
    let (mut text, mut characters) = (String::new(), format.chars());
    let month = MONTHS[usize::from(date.month - 1)];
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }
        match characters.next().unwrap_or('%') {
            'Y' => write!(text, "{}", date.year)?,
            'y' => write!(text, "{:02}", date.year.rem_euclid(100))?,
            'm' => write!(text, "{:02}", date.month)?,
            'd' => write!(text, "{:02}", date.day)?,
            'e' => write!(text, "{:2}", date.day)?,
            'j' => write!(text, "{:03}", calendar.day_of_year(date))?,
            'H' => write!(text, "{:02}", date.hour)?,
            'M' => write!(text, "{:02}", date.minute)?,
            'S' => write!(text, "{:02}", date.second)?,
            'B' => text.push_str(month),
            'b' | 'h' => text.push_str(&month[..3]),
            'F' => text.push_str(&spelled("%Y-%m-%d", date, calendar)?),
            'T' => text.push_str(&spelled("%H:%M:%S", date, calendar)?),
            'R' => text.push_str(&spelled("%H:%M", date, calendar)?),
            '%' => text.push('%'),
            other => bail!(
                "%{other} is not supported; use any of %Y %y %m %d %e %j %H %M %S %B %b %F %T %R"
            ),
        }
    }
    Ok(text)
}
