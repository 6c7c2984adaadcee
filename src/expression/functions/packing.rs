//! Packing into integers, with the scale and the offset that ncpdq would choose.

use std::rc::Rc;

use anyhow::{Result, ensure};

use super::{Call, Function, function};
use crate::cf::{Encoding, Marker, MissingRule, Packing};
use crate::dataset::{DataType, Header, Values, Variable};
use crate::expression::array::{Array, Encoded, Fill, Missing, promoted};
use crate::expression::graph::Node;
use crate::expression::interpreter::Interpreter;
use crate::kernel::Statistic;
use crate::ops::permute::{Extent, describe_packing};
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

fn pack(script: &mut Interpreter, call: Call, ty: DataType) -> Result<Array> {
    ensure!(call.arguments.len() != 2, "give both the scale and the offset, or neither");
    let array = call.array(script, 0)?;
    array.ensure_numeric()?;
    let encoding = encoding(script, call, &array, ty)?;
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
        fill: fill.map(|value| Fill { value, formal: true }),
        in_range: false,
        packed: Some(Rc::new(Encoded { stored, encoding })),
        ..array
    })
}

fn encoding(script: &mut Interpreter, call: Call, array: &Array, ty: DataType) -> Result<Encoding> {
    let mut extent = Extent { least: 0.0, greatest: 0.0, has_gaps: array.fill.is_some() };
    let extreme = |script: &mut Interpreter, array: &Array, statistic| -> Result<f64> {
        let extreme = script.calculator.reduce_all(array.clone(), statistic)?;
        Ok(script.assume_number(&extreme)?.map_or(0.0, |number| number.to_f64()))
    };
    if call.arguments.len() == 1 {
        extent.least = extreme(script, array, Statistic::Min)?;
        extent.greatest = extreme(script, array, Statistic::Max)?;
    }
    if !extent.has_gaps {
        let (mut marked, gaps) = script.calculator.marked(array.clone())?;
        marked.missing = Missing::Marked(gaps, None);
        let gaps = script.calculator.gaps_as_numbers(&marked)?;
        extent.has_gaps = extreme(script, &gaps, Statistic::Max)? > 0.0;
    }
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
    if let [_, scale, offset] = call.arguments {
        let ty = promoted(array.ty(), DataType::Float);
        let mut factor = |factor| -> Result<f64> {
            Ok(script.number(factor)?.as_type(ty).map_or(f64::NAN, |number| number.to_f64()))
        };
        let (scale, offset) = (factor(scale)?, factor(offset)?);
        ensure!(
            scale.is_normal() && offset.is_finite(),
            "the scale and the offset must be finite, and the scale not 0"
        );
        encoding.packing = Some(Packing { scale, offset, ty });
    }
    Ok(encoding)
}
