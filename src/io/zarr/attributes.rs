//! Attributes from JSON and back. JSON has no types, so they are listed apart or inferred.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::element::{NUMBERS, ZarrElement, number_of};
use super::hierarchy::{JsonAttributes, ZarrNode};
use crate::dataset::{Attribute, Attributes, DataType, Number, Values};
use crate::io::fill::FILL_ATTRIBUTE;
use crate::io::json::{bare_number, float};

/// A group's attribute for what Zarr cannot say: its `unlimited` dimensions, and the `types` of its
/// arrays' attributes and, under no name, of its own. xarray hides a group's that begin with `_nc`.
pub const NETCDF_NOTES: &str = "_ncops";
pub const DIMENSIONS: &str = "_ARRAY_DIMENSIONS";

/// CF has these in the type of their variable.
const OF_VARIABLE: [&str; 8] = [
    FILL_ATTRIBUTE,
    "missing_value",
    "valid_min",
    "valid_max",
    "valid_range",
    "actual_range",
    "flag_values",
    "flag_masks",
];

fn is_hidden(name: &str) -> bool {
    [NETCDF_NOTES, DIMENSIONS, "_NCProperties"].contains(&name)
        || name.to_ascii_lowercase().starts_with("_nczarr_")
}

/// Those of a group, or of an array of the type `owner`. `noted` are the types in [`NETCDF_NOTES`].
pub fn read(node: &ZarrNode, owner: Option<DataType>, noted: &Value) -> Attributes {
    let types = if noted.is_null() { node.nczarr("attr", &["types"]) } else { noted };
    let attribute = |(name, value): (&String, &Value)| {
        let stated = types[name].as_str().and_then(ZarrElement::of_code).map(|(it, _)| it.ty());
        let value = match owner {
            Some(ty) if name == FILL_ATTRIBUTE => fill(value, ty)?,
            _ => stated
                .and_then(|ty| typed(value, ty))
                .unwrap_or_else(|| inferred(name, value, owner)),
        };
        Some(Attribute { name: name.clone(), value })
    };
    Attributes(
        node.attributes.iter().filter(|(name, _)| !is_hidden(name)).filter_map(attribute).collect(),
    )
}

/// In version 3 xarray writes a real number as the base 64 of a double.
fn fill(value: &Value, ty: DataType) -> Option<Values> {
    let bytes = value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    match bytes.and_then(|bytes| bytes.try_into().ok()).map(f64::from_le_bytes) {
        _ if value.is_null() => None,
        Some(number) if ty.is_float() && number_of(value).is_none() => {
            Values::from_numbers(ty, &[Number::Float(number)])
        }
        _ => Some(typed(value, ty).unwrap_or_else(|| inferred(FILL_ATTRIBUTE, value, None))),
    }
}

fn members(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn typed(value: &Value, ty: DataType) -> Option<Values> {
    match ty {
        DataType::Char => Some(text(value)),
        DataType::String => {
            let items = members(value).iter().map(|item| Some(item.as_str()?.into()));
            Some(Values::from_items(ty, items.collect::<Option<_>>()?))
        }
        _ => Values::from_numbers(
            ty,
            &members(value).iter().map(number_of).collect::<Option<Vec<_>>>()?,
        ),
    }
}

fn text(value: &Value) -> Values {
    value.as_str().map_or_else(|| Values::text(&value.to_string()), Values::text)
}

fn inferred(name: &str, value: &Value, owner: Option<DataType>) -> Values {
    let all = members(value);
    let is_number = |it: &Value| it.is_number() || bare_number(it).is_some();
    let are_whole = all.iter().all(|it| it.is_i64() || it.is_u64());
    let own = owner.filter(|ty| {
        OF_VARIABLE.contains(&name) && (ty.is_float() || are_whole && ty.is_integer())
    });
    let types: &[DataType] = match all {
        [] => &[],
        _ if all.iter().all(Value::is_boolean) => &[DataType::Byte],
        _ if are_whole => &[DataType::Int, DataType::Int64, DataType::UInt64, DataType::Double],
        _ if all.iter().all(is_number) => &[DataType::Double],
        _ if value.is_array() => &[DataType::String],
        _ => &[],
    };
    let own = own.filter(|_| !all.is_empty() && all.iter().all(is_number));
    own.iter().chain(types).find_map(|&ty| typed(value, ty)).unwrap_or_else(|| text(value))
}

pub fn json_number(number: Number) -> Value {
    match number {
        Number::Int(whole) => {
            serde_json::Number::from_i128(whole).map_or(Value::Null, Value::Number)
        }
        Number::Float(real) => float(real),
    }
}

/// The attributes as JSON, with the types that reading would not infer.
pub fn written(
    attributes: &Attributes,
    owner: Option<DataType>,
) -> (JsonAttributes, Map<String, Value>) {
    let (mut all, mut types) = (JsonAttributes::new(), Map::new());
    for Attribute { name, value } in attributes.iter().filter(|it| !is_hidden(&it.name)) {
        let lossy = |bytes: &[u8]| Value::from(String::from_utf8_lossy(bytes));
        let members: Vec<Value> = match value.ty() {
            DataType::Char => vec![value.as_text().unwrap_or_default().into()],
            DataType::String => value.items().iter().map(|item| lossy(item)).collect(),
            _ => value.numbers().map(json_number).collect(),
        };
        let json = <[Value; 1]>::try_from(members).map_or_else(Value::Array, |[only]| only);
        if let Some((ty, code, _)) = NUMBERS.iter().find(|(ty, ..)| *ty == value.ty())
            && inferred(name, &json, owner).ty() != *ty
        {
            types.insert(name.clone(), format!("<{code}").into());
        }
        all.insert(name.clone(), json);
    }
    (all, types)
}
