//! Packing into integers, with the scale and the offset that ncpdq would choose.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::{Function, FunctionCall, function};
use crate::cf::{Encoding, Marker, MissingRule, Packing};
use crate::dataset::{Attributes, DataType, Header, Number, Values, Variable};
use crate::expression::array::{Array, DeclaredFill, Encoded, Missing, Packed, promoted};
use crate::expression::graph::Node;
use crate::expression::interpreter::Interpreter;
use crate::kernel::Statistic;
use crate::ops::permute::{PackingRange, describe_packing};
use crate::plan::{Decoded, Notice, Store, decode};

pub const FUNCTIONS: &[Function] = &[
    function("pack", 1..=3, |script, call| pack(script, call, DataType::Short)),
    function("pack_byte", 1..=3, |script, call| pack(script, call, DataType::Byte)),
    function("pack_char", 1..=3, |script, call| pack(script, call, DataType::Byte)),
    function("pack_short", 1..=3, |script, call| pack(script, call, DataType::Short)),
    function("pack_int", 1..=3, |script, call| pack(script, call, DataType::Int)),
    // Whatever is read is unpacked already.
    function("unpack", 1..=1, |script, call| Ok(Array { packed: None, ..call.array(script, 0)? })),
];

fn pack(script: &mut Interpreter, call: FunctionCall, ty: DataType) -> Result<Array> {
    ensure!(call.arguments.len() != 2, "give both the scale and the offset, or neither");
    let array = call.array(script, 0)?;
    array.ensure_numeric()?;
    let (encoding, factors) = encoding(script, call, &array, ty)?;
    let calculator = &mut script.calculator;
    let label = calculator.graph.label.clone();
    let misfit =
        call.place.error(format!("{label}: a value does not fit in {ty} with this packing"));
    let overflow = calculator.notices.flag(Notice::Refusal(misfit.to_string()));
    let store = Store { overflow, ..Store::new(encoding.clone(), &label, &calculator.notices) };
    let (array, gaps) = calculator.marked(array)?;
    let stored =
        calculator.graph.view(&array.values, |field| store.encode(Decoded { field, gaps }))?;

    let unpacked = decode(stored.clone(), &encoding, &label, &calculator.notices);
    let fill = encoding.declared.first().and_then(|fill| fill.as_type(encoding.decoded()));
    Ok(Array {
        values: Node::view(unpacked.field, &[&stored]),
        missing: Missing::Marked(unpacked.gaps, None),
        fill: fill.map(|value| DeclaredFill { value, formal: true }),
        in_range: false,
        packed: Some(Rc::new(Packed { encoded: Rc::new(Encoded { stored, encoding }), factors })),
        ..array
    })
}

/// The encoding, and the attributes of its scale and offset.
fn encoding(
    script: &mut Interpreter,
    call: FunctionCall,
    array: &Array,
    ty: DataType,
) -> Result<(Encoding, Attributes)> {
    let float = promoted(array.ty(), DataType::Float);
    let mut given = Vec::new();
    for factor in &call.arguments[1..] {
        let factor = script.number(factor)?.as_type(float).map(Number::to_f64);
        given.push(
            factor
                .filter(|it| it.is_finite())
                .context("the scale and the offset must be finite")?,
        );
    }
    let mut ends = [None; 2];
    if given.first().is_none_or(|scale| !scale.is_normal()) {
        for (end, statistic) in ends.iter_mut().zip([Statistic::Min, Statistic::Max]) {
            let extreme = script.calculator.reduce_all(array.clone(), statistic)?;
            *end = script.assume_number(&extreme)?.map(Number::to_f64);
        }
    }
    let [least, greatest] = ends.map(|end| end.unwrap_or(0.0));
    let has_gaps = array.fill.is_some() || script.assume_gaps(array)?;
    let extent = PackingRange { least, greatest, has_gaps };
    if script.unknowns.assumed {
        Encoding::PACKING_ATTRIBUTES.iter().for_each(|name| script.doubt_attribute(name));
    }

    let mut variable = Variable {
        group: Header::ROOT,
        name: String::new(),
        ty: array.ty(),
        dims: Vec::new(),
        attributes: Default::default(),
        storage: Default::default(),
    };
    if let Some(fill) = array.fill.and_then(|fill| Values::from_numbers(array.ty(), &[fill.value]))
    {
        Marker::Fill.set(&mut variable.attributes, fill);
    }
    describe_packing(&mut variable, array.ty(), ty, extent)?;
    let mut encoding = Encoding::of(&variable, MissingRule::Standard);
    if let [scale, offset] = given[..] {
        // A script that computes its own scale gets 0 for a constant field.
        ensure!(
            ends.iter().flatten().all(|&end| end == offset),
            "a scale of 0 packs only values that equal the offset"
        );
        let step = if scale.is_normal() { scale } else { 1.0 };
        encoding.packing = Some(Packing { scale: step, offset, ty: float });
        let attribute = |factor| Values::from_numbers(float, &[Number::Float(factor)]);
        variable.attributes.set_scale(attribute(scale));
        variable.attributes.set_offset(attribute(offset).context("the offset does not fit")?);
    }
    let mut factors = Attributes::default();
    for name in Encoding::PACKING_ATTRIBUTES {
        if let Some(value) = variable.attributes.get(name) {
            factors.set(name, value.clone());
        }
    }
    Ok((encoding, factors))
}
