//! The value of elements that nobody wrote, and the blocks in which io's own loops move data.

use crate::dataset::{DataType, Number, Region, Span, Values, Variable};

pub const FILL_ATTRIBUTE: &str = "_FillValue";

/// The variable's `_FillValue` as one element of its own type, if that type can hold it.
pub fn declared_fill(variable: &Variable) -> Option<Values> {
    let value = variable.attributes.get(FILL_ATTRIBUTE).filter(|value| !value.is_empty())?;
    match variable.ty {
        ty if ty == value.ty() => Some(value.repeated(1)),
        DataType::String => {
            Some(Values::from_items(DataType::String, vec![value.as_text()?.into_bytes()]))
        }
        ty => Values::from_numbers(ty, variable.attributes.numbers(FILL_ATTRIBUTE).get(..1)?),
    }
}

/// netCDF's default fill value for a `number` that is that in six digits, as some programs write it.
pub fn unrounded(ty: DataType, number: Number) -> Number {
    let is_near = |default: &Number| number.to_f64() as f32 == default.to_f64() as f32;
    ty.default_fill().filter(|default| ty.is_float() && is_near(default)).unwrap_or(number)
}

/// One element, in native order.
pub fn fill_value(variable: &Variable) -> Values {
    let default = |number: Number| Values::from_numbers(variable.ty, &[number]);
    declared_fill(variable).or_else(|| variable.ty.default_fill().and_then(default)).unwrap_or_else(
        || {
            let mut empty = Values::unfilled(variable.ty, 1);
            empty.bytes_mut().fill(0);
            empty
        },
    )
}

/// The part of `region` within a variable's stored `extent`, which is the corner at its start.
pub fn held(region: &Region, extent: &[usize]) -> Region {
    let held = |(span, &len): (&Span, &usize)| {
        span.within(0..len).map_or(Span::new(0, 0), |(_, span)| span)
    };
    region.iter().zip(extent).map(held).collect()
}

/// A box that spans the last axes of `shape` and has at most `most` elements, cut evenly.
pub fn box_within(shape: &[usize], most: usize) -> Vec<usize> {
    let mut room = most.max(1);
    let mut extent = vec![1; shape.len()];
    for (side, &len) in extent.iter_mut().zip(shape).rev() {
        *side = len.div_ceil(len.div_ceil(room).max(1)).max(1);
        room = if *side < len { 1 } else { room / *side };
    }
    extent
}
