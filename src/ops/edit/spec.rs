//! One `-a` of `ncatted`, as typed: `attribute,variable,mode,type,value`.

use anyhow::{Context, Result, anyhow, bail};

use crate::dataset::{ByteOrder, DataType, Number, Values};
use crate::ops::print::format::unescape;

#[derive(Clone, Debug)]
pub struct AttributeEdit {
    /// A name or a regular expression; empty for every attribute.
    pub(super) attribute: String,
    /// A variable, group, path or regular expression, `global` or `group`; empty for every variable.
    pub(super) owner: String,
    pub(super) action: EditMode,
    /// `None` when deleting, and when modifying keeps each attribute's type.
    pub(super) ty: Option<DataType>,
    value: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum EditMode {
    Append,
    /// Appends only to an attribute that exists.
    Extend,
    Create,
    Delete,
    Modify,
    Overwrite,
    Prepend,
}

impl EditMode {
    /// Whether it makes an attribute that is not there.
    pub(super) fn creates(self) -> bool {
        !matches!(self, Self::Delete | Self::Extend | Self::Modify)
    }
}

impl AttributeEdit {
    /// The value may be in any encoding; names are UTF-8.
    pub fn parse(typed: &[u8]) -> Result<Self> {
        let fields: Vec<&[u8]> = typed.splitn(5, |&byte| byte == b',').collect();
        let [attribute, owner, mode, ty, value] = fields[..] else {
            bail!("expected five fields: attribute,variable,mode,type,value");
        };
        let text = |field| str::from_utf8(field).context("names must be UTF-8 text");
        let action = match mode.first() {
            Some(b'a') => EditMode::Append,
            Some(b'c') => EditMode::Create,
            Some(b'd') => EditMode::Delete,
            Some(b'm') => EditMode::Modify,
            Some(b'n') => EditMode::Extend,
            Some(b'o') => EditMode::Overwrite,
            Some(b'p') => EditMode::Prepend,
            _ => bail!(
                "\"{}\" is not a mode; use a (append), c (create), d (delete), m (modify), \
                 n (append if present), o (overwrite) or p (prepend)",
                text(mode)?
            ),
        };
        let ty = match (action, text(ty)?) {
            (EditMode::Delete, name) => parse_type(name).ok(),
            (EditMode::Modify, "") => None,
            (_, name) => Some(parse_type(name)?),
        };
        let (attribute, owner) = (text(attribute)?.to_owned(), text(owner)?.to_owned());
        let edit = Self { attribute, owner, action, ty, value: value.to_vec() };
        if let Some(ty) = ty.filter(|_| action != EditMode::Delete) {
            edit.value_as(ty)?;
        }
        Ok(edit)
    }

    pub(super) fn value_as(&self, ty: DataType) -> Result<Values> {
        let items = self.value.split(|&byte| byte == b',');
        match ty {
            DataType::Char => Ok(Values::from_bytes(ty, ByteOrder::NATIVE, &unescape(&self.value))),
            DataType::String => Ok(Values::from_items(ty, items.map(unescape).collect())),
            DataType::User(_) => bail!("values of user-defined types cannot be typed"),
            _ => {
                let numbers = items.map(|item| parse_number(&String::from_utf8_lossy(item), ty));
                let numbers: Vec<Number> = numbers.collect::<Result<_>>()?;
                Values::from_numbers(ty, &numbers).with_context(|| format!("not of type {ty}"))
            }
        }
    }
}

fn parse_type(name: &str) -> Result<DataType> {
    let lower = name.to_lowercase();
    Ok(match lower.strip_prefix("nc_").unwrap_or(&lower) {
        "f" | "float" => DataType::Float,
        "d" | "double" => DataType::Double,
        "i" | "l" | "int" | "long" => DataType::Int,
        "s" | "short" => DataType::Short,
        "c" | "char" => DataType::Char,
        "b" | "byte" => DataType::Byte,
        "ub" | "ubyte" => DataType::UByte,
        "us" | "ushort" => DataType::UShort,
        "u" | "ui" | "ul" | "uint" => DataType::UInt,
        "ll" | "int64" => DataType::Int64,
        "ull" | "uint64" => DataType::UInt64,
        "sng" | "string" => DataType::String,
        _ => bail!("\"{name}\" is not a type; use f, d, i, s, c, b, ub, us, u, ll, ull or sng"),
    })
}

/// A number that `ty` holds. Nothing wraps, and nothing is rounded to an integer.
fn parse_number(text: &str, ty: DataType) -> Result<Number> {
    let text = text.trim();
    let number = match text.parse() {
        Ok(whole) if ty.is_integer() => Number::Int(whole),
        _ => Number::Float(text.parse().map_err(|_| anyhow!("\"{text}\" is not a number"))?),
    };
    number.as_type(ty).with_context(|| format!("type {ty} cannot hold {text}"))
}
