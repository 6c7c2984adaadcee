//! The types of Zarr's elements, and the netCDF type that each is read as.

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::dataset::{ByteOrder, DataType, Number, Values};
use crate::io::fill::unrounded;
use crate::io::json::bare_number;

const MAX_TEXT_WIDTH: usize = 1 << 20;

/// With their codes in NumPy and version 2, and their names in version 3.
pub const NUMBERS: [(DataType, &str, &str); 10] = [
    (DataType::Byte, "i1", "int8"),
    (DataType::UByte, "u1", "uint8"),
    (DataType::Short, "i2", "int16"),
    (DataType::UShort, "u2", "uint16"),
    (DataType::Int, "i4", "int32"),
    (DataType::UInt, "u4", "uint32"),
    (DataType::Int64, "i8", "int64"),
    (DataType::UInt64, "u8", "uint64"),
    (DataType::Float, "f4", "float32"),
    (DataType::Double, "f8", "float64"),
];

#[derive(Clone, Debug, PartialEq)]
pub enum ZarrElement {
    Number(DataType),
    Bool,
    Half,
    /// A count of these `units`.
    Time(String),
    /// Text of so many bytes, or of so many UTF-32 characters, padded with zeros.
    Bytes(usize),
    Unicode(usize),
    /// Text of any length.
    Text,
}

impl ZarrElement {
    /// From one of NumPy's codes, such as `<f4`.
    pub fn of_code(code: &str) -> Option<(Self, ByteOrder)> {
        let order = if code.starts_with('>') { ByteOrder::Big } else { ByteOrder::Little };
        let code = code.trim_start_matches(['<', '>', '|', '=']);
        let (kind, rest) = code.split_at_checked(1)?;
        let len = || rest.parse().ok().filter(|len| (1..=MAX_TEXT_WIDTH).contains(len));
        let element = match (kind, rest) {
            ("b", "1") => Self::Bool,
            ("f", "2") => Self::Half,
            ("O", _) => Self::Text,
            ("S", _) => Self::Bytes(len()?),
            ("U", _) => Self::Unicode(len()?),
            ("M" | "m", _) => Self::time(rest.strip_prefix("8[")?.strip_suffix(']')?, kind == "M")?,
            _ => Self::Number(NUMBERS.iter().find(|(_, own, _)| *own == code)?.0),
        };
        Some((element, order))
    }

    /// From a `data_type` of version 3.
    pub fn of_name(data_type: &Value) -> Option<Self> {
        let (name, settings) =
            (data_type.as_str().or(data_type["name"].as_str())?, &data_type["configuration"]);
        let bytes = || usize::try_from(settings["length_bytes"].as_u64()?).ok();
        let bytes = || bytes().filter(|len| (1..=MAX_TEXT_WIDTH).contains(len));
        Some(match name {
            "bool" => Self::Bool,
            "float16" => Self::Half,
            "string" | "bytes" | "variable_length_bytes" => Self::Text,
            "null_terminated_bytes" => Self::Bytes(bytes()?),
            "fixed_length_utf32" => Self::Unicode(bytes()?.div_ceil(4)),
            "numpy.datetime64" | "numpy.timedelta64" if settings["scale_factor"] == 1 => {
                Self::time(settings["unit"].as_str()?, name == "numpy.datetime64")?
            }
            _ => Self::Number(NUMBERS.iter().find(|(_, _, own)| *own == name)?.0),
        })
    }

    fn time(unit: &str, is_date: bool) -> Option<Self> {
        let unit = match unit {
            "D" => "days",
            "h" => "hours",
            "m" => "minutes",
            "s" => "seconds",
            "ms" => "milliseconds",
            "us" | "μs" => "microseconds",
            "ns" => "nanoseconds",
            _ => return None,
        };
        Some(Self::Time(format!("{unit}{}", if is_date { " since 1970-01-01" } else { "" })))
    }

    pub fn ty(&self) -> DataType {
        match *self {
            Self::Number(ty) => ty,
            Self::Bool => DataType::Byte,
            Self::Half => DataType::Float,
            Self::Time(_) => DataType::Int64,
            Self::Bytes(1) => DataType::Char,
            Self::Bytes(_) | Self::Unicode(_) | Self::Text => DataType::String,
        }
    }

    /// Its bytes in a chunk. Text of any length is a run of single bytes.
    pub fn width(&self) -> usize {
        match *self {
            Self::Half => 2,
            Self::Bytes(len) => len,
            Self::Unicode(len) => 4 * len,
            Self::Text => 1,
            _ => self.ty().nominal_size(),
        }
    }

    /// The one value that a `fill_value` stands for, unless it is null.
    pub fn fill(&self, value: &Value) -> Result<Option<Values>> {
        let ty = self.ty();
        if value.is_null() {
            return Ok(None);
        }
        if !ty.is_numeric() {
            let text = value.as_str().unwrap_or_default();
            let decoded =
                BASE64_STANDARD.decode(text).ok().filter(|_| matches!(self, Self::Bytes(_)));
            let bytes = decoded.unwrap_or(text.into());
            return Ok(Some(match ty {
                DataType::Char => {
                    Values::from_bytes(ty, ByteOrder::NATIVE, &[*bytes.first().unwrap_or(&0)])
                }
                _ => Values::from_items(ty, vec![bytes]),
            }));
        }
        let number = match value.as_str() {
            Some("NaT") => Some(Number::Int(i64::MIN.into())),
            Some(text) if let Some(digits) = text.strip_prefix("0x") => self.float_of_bits(digits),
            _ => number_of(value),
        };
        let held = number.and_then(|number| Values::from_numbers(ty, &[unrounded(ty, number)]));
        held.map(Some).with_context(|| format!("its fill_value {value} is no {ty}"))
    }

    fn float_of_bits(&self, digits: &str) -> Option<Number> {
        let bits = u64::from_str_radix(digits, 16).ok()?;
        Some(Number::Float(match self {
            Self::Half => widen_half(bits.try_into().ok()?).into(),
            Self::Number(DataType::Float) => f32::from_bits(bits.try_into().ok()?).into(),
            Self::Number(DataType::Double) => f64::from_bits(bits),
            _ => return None,
        }))
    }
}

/// A number, a truth value, or a word or digits in quotes.
pub fn number_of(value: &Value) -> Option<Number> {
    match value {
        Value::Number(it) => it.as_i128().map(Number::Int).or(it.as_f64().map(Number::Float)),
        Value::Bool(truth) => Some(Number::Int((*truth).into())),
        Value::String(word) => bare_number(value).or(word.parse().ok()).map(Number::Float),
        _ => None,
    }
}

/// IEEE 754's binary16, exactly.
pub fn widen_half(bits: u16) -> f32 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
    let size = match exponent {
        0 => libm::ldexpf(fraction, -24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => libm::ldexpf(1024.0 + fraction, exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
