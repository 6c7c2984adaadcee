//! How each style spells a single value.

use anyhow::Result;

use super::cells::Cell;
use super::decimal::{self, Zeros};
use super::escape;
use super::format::{Argument, PrintFormat};
use crate::dataset::{TypeClass, TypeId, UserType};
use crate::io::user_parts;

#[derive(Clone, Copy, PartialEq)]
pub enum PrintDialect {
    /// Floats show their type: `1.f`.
    CdlAttribute,
    CdlData,
    Json,
    Xml,
    TableAttribute,
    TableData,
}

#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub dialect: PrintDialect,
    pub types: &'a [UserType],
    /// Replaces the dialect's format for finite floats.
    pub floats: Option<&'a PrintFormat>,
}

impl Spelling<'_> {
    pub fn write(&self, out: &mut Vec<u8>, cell: Cell) -> Result<()> {
        match cell {
            Cell::Signed(value) => decimal::push_signed(out, value),
            Cell::Unsigned(value) => decimal::push_unsigned(out, value),
            Cell::Single(value) => self.float(out, value.into(), true)?,
            Cell::Double(value) => self.float(out, value, false)?,
            Cell::Char(letter) => self.text(out, &[letter]),
            Cell::Text(text) => self.text(out, text),
            Cell::User(id, bytes) => self.user(out, id, bytes)?,
        }
        Ok(())
    }

    pub fn join<'c>(
        &self,
        out: &mut Vec<u8>,
        cells: impl IntoIterator<Item = Cell<'c>>,
        separator: &str,
    ) -> Result<()> {
        cells.into_iter().enumerate().try_for_each(|(index, cell)| {
            if index > 0 {
                out.extend(separator.bytes());
            }
            self.write(out, cell)
        })
    }

    fn text(&self, out: &mut Vec<u8>, text: &[u8]) {
        match self.dialect {
            PrintDialect::CdlAttribute | PrintDialect::CdlData => escape::cdl_text(out, text),
            PrintDialect::Json => escape::json_text(out, text),
            PrintDialect::Xml => escape::xml_text(out, text),
            PrintDialect::TableAttribute | PrintDialect::TableData => escape::plain_text(out, text),
        }
    }

    fn float(&self, out: &mut Vec<u8>, value: f64, single: bool) -> Result<()> {
        use PrintDialect::*;
        let suffixed = match self.dialect {
            CdlAttribute => single,
            CdlData => single && !value.is_finite(),
            _ => false,
        };
        if !value.is_finite() {
            out.extend_from_slice(match (self.dialect, value.is_nan(), value.is_sign_negative()) {
                (Json, ..) => b"null",
                (TableData, true, false) => b"nan",
                (TableData, true, true) => b"-nan",
                (TableData, false, false) => b"inf",
                (TableData, false, true) => b"-inf",
                (_, true, _) => b"NaN",
                (_, false, false) => b"Infinity",
                (_, false, true) => b"-Infinity",
            });
        } else if let Some(format) = self.floats {
            let start = out.len();
            format.write(out, &[Argument::Float(value)])?;
            trim_zeros(out, start, usize::from(self.dialect == Json));
        } else {
            let (single_digits, double_digits, zeros) = match self.dialect {
                CdlAttribute | Xml => (7, 15, Zeros::DropKeepPoint),
                CdlData | Json => (7, 15, Zeros::Drop),
                TableAttribute | TableData => (6, 12, Zeros::Drop),
            };
            if value.is_sign_negative() {
                out.push(b'-');
            }
            let digits = if single { single_digits } else { double_digits };
            decimal::push_general(out, value.abs(), digits, zeros);
        }
        if suffixed {
            out.push(b'f');
        }
        Ok(())
    }

    fn user(&self, out: &mut Vec<u8>, id: TypeId, item: &[u8]) -> Result<()> {
        let parts = user_parts(item)?;
        let is_array = |part: usize| match &self.types[id].class {
            TypeClass::Compound { members, .. } => !members[part].shape.is_empty(),
            _ => false,
        };
        match (&self.types[id].class, &parts[..]) {
            (TypeClass::Enum { members, .. }, [value]) => {
                match (members.iter().find(|(_, member)| member == value), self.dialect) {
                    (None, _) => self.join(out, Cell::all(value), "")?,
                    (Some((name, _)), PrintDialect::Json | PrintDialect::Xml) => {
                        self.text(out, name.as_bytes())
                    }
                    (Some((name, _)), _) => out.extend(escape::cdl_name(name).bytes()),
                }
                return Ok(());
            }
            (TypeClass::Opaque { .. }, [value]) => {
                let digits: String =
                    value.bytes().iter().map(|byte| format!("{byte:02X}")).collect();
                let quote = if self.dialect == PrintDialect::Json { "\"" } else { "" };
                out.extend(format!("{quote}0X{digits}{quote}").bytes());
                return Ok(());
            }
            _ => {}
        }
        let (open, separator, close) = match self.dialect {
            PrintDialect::Json => ("[", ", ", "]"),
            PrintDialect::Xml => (",", " ", ""),
            _ => ("{", ", ", "}"),
        };
        // The values inside take their type from the declaration, and so need no suffix.
        let inner = match self.dialect {
            PrintDialect::CdlAttribute => Self { dialect: PrintDialect::CdlData, ..*self },
            _ => *self,
        };
        out.extend(open.bytes());
        for (index, values) in parts.iter().enumerate() {
            out.extend(if index > 0 { separator } else { "" }.bytes());
            out.extend(if is_array(index) { open } else { "" }.bytes());
            inner.join(out, Cell::of_attribute(values), separator)?;
            out.extend(if is_array(index) { close } else { "" }.bytes());
        }
        out.extend(close.bytes());
        Ok(())
    }
}

/// Leaves at most `keep` of the zeros that end the fraction of the number written from `start`.
fn trim_zeros(out: &mut Vec<u8>, start: usize, keep: usize) {
    let Some(point) = out[start..].iter().position(|&byte| byte == b'.') else { return };
    let fraction = start + point + 1;
    let end = fraction + out[fraction..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let zeros = out[fraction..end].iter().rev().take_while(|&&byte| byte == b'0').count();
    out.drain(end - zeros.saturating_sub(keep)..end);
}
