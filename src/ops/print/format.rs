//! A checked `printf`: the user's format is parsed here and never handed to C.
//!
//! Values keep their own type, so length modifiers (`%ld`, `%hhu`) are accepted and cannot cut a
//! number short, and a conversion that does not suit its value is an error instead of garbage.

use anyhow::{Result, bail, ensure};

use super::decimal::{self, Zeros};

/// The largest width or precision of a conversion.
pub const MAX_FIELD: usize = 4096;

/// A value for one conversion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument<'a> {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Char(u8),
    Text(&'a [u8]),
}

/// What a conversion prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecifierKind {
    /// `%d %i %u %o %x %X`: integers and characters.
    Integer,
    /// `%f %e %g` and their capitals: any number.
    Float,
    /// `%c`: characters and integers.
    Char,
    /// `%s`: text and characters.
    Text,
}

/// A parsed format.
#[derive(Clone, Debug, PartialEq)]
pub struct PrintFormat {
    /// Each conversion with the text before it.
    fields: Vec<(Vec<u8>, FormatSpecifier)>,
    tail: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct FormatSpecifier {
    left: bool,
    zero: bool,
    alternate: bool,
    /// What stands before a number that is not negative.
    plus: &'static [u8],
    width: usize,
    precision: Option<usize>,
    /// The size that the length modifier names, which `%x` needs for a negative number.
    bits: u32,
    letter: u8,
}

/// Replaces C's escapes for single characters (`\n`, `\t`, `\"` and so on). Any other backslash
/// stays, as in NCO.
pub fn unescape(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    let mut rest = text;
    while let [first, tail @ ..] = rest {
        let escaped = match (first, tail.first()) {
            (b'\\', Some(b'a')) => Some(0x07),
            (b'\\', Some(b'b')) => Some(0x08),
            (b'\\', Some(b'f')) => Some(0x0c),
            (b'\\', Some(b'n')) => Some(b'\n'),
            (b'\\', Some(b'r')) => Some(b'\r'),
            (b'\\', Some(b't')) => Some(b'\t'),
            (b'\\', Some(b'v')) => Some(0x0b),
            (b'\\', Some(&plain @ (b'\\' | b'?' | b'\'' | b'"'))) => Some(plain),
            _ => None,
        };
        out.push(escaped.unwrap_or(*first));
        rest = &tail[usize::from(escaped.is_some())..];
    }
    out
}

impl PrintFormat {
    /// Parses a format whose backslash escapes are already replaced (see [`unescape`]).
    pub fn parse(format: &[u8]) -> Result<Self> {
        let mut fields = Vec::new();
        let mut text = Vec::new();
        let mut rest = format;
        loop {
            match rest {
                [] => return Ok(Self { fields, tail: text }),
                [b'%', b'%', tail @ ..] => {
                    text.push(b'%');
                    rest = tail;
                }
                [b'%', tail @ ..] => {
                    rest = tail;
                    match FormatSpecifier::parse(&mut rest) {
                        Ok(conversion) => fields.push((std::mem::take(&mut text), conversion)),
                        Err(cause) => bail!("format \"{}\": {cause}", format.escape_ascii()),
                    }
                }
                [byte, tail @ ..] => {
                    text.push(*byte);
                    rest = tail;
                }
            }
        }
    }

    /// What each conversion prints, in order.
    pub fn kinds(&self) -> impl ExactSizeIterator<Item = SpecifierKind> + '_ {
        self.fields.iter().map(|(_, conversion)| conversion.kind())
    }

    /// Appends the format with one argument for each conversion. Spare arguments are ignored, as
    /// in C; too few, or one that does not suit its conversion, is an error.
    pub fn write(&self, out: &mut Vec<u8>, arguments: &[Argument]) -> Result<()> {
        ensure!(
            arguments.len() >= self.fields.len(),
            "the format has {} conversions but there is a value for only {}",
            self.fields.len(),
            arguments.len()
        );
        for ((text, conversion), &argument) in self.fields.iter().zip(arguments) {
            out.extend_from_slice(text);
            conversion.write(out, argument)?;
        }
        out.extend_from_slice(&self.tail);
        Ok(())
    }

    /// Appends the format with `_`, the mark of a missing value, in place of each conversion.
    pub fn write_blank(&self, out: &mut Vec<u8>) {
        for (text, _) in &self.fields {
            out.extend_from_slice(text);
            out.push(b'_');
        }
        out.extend_from_slice(&self.tail);
    }
}

impl FormatSpecifier {
    /// Consumes what follows a `%`.
    fn parse(rest: &mut &[u8]) -> Result<Self> {
        let flags = take_while(rest, |byte| b"-+ #0'".contains(byte));
        let width = take_number(rest)?;
        let precision = match rest.strip_prefix(b".") {
            Some(tail) => {
                *rest = tail;
                Some(take_number(rest)?)
            }
            None => None,
        };
        let bits = match take_while(rest, |byte| b"hlLqjzt".contains(byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            _ => 64,
        };
        let Some((&letter, tail)) = rest.split_first() else {
            bail!("it ends inside a conversion; write %% for a percent sign");
        };
        ensure!(
            b"diuoxXfFeEgGcs".contains(&letter),
            "'{}' is not a conversion; use one of d i u o x f e g c s, or %% for a percent sign",
            letter.escape_ascii()
        );
        *rest = tail;
        Ok(Self {
            left: flags.contains(&b'-'),
            zero: flags.contains(&b'0'),
            alternate: flags.contains(&b'#'),
            plus: match (flags.contains(&b'+'), flags.contains(&b' ')) {
                (true, _) => b"+",
                (false, true) => b" ",
                (false, false) => b"",
            },
            width,
            precision,
            bits,
            letter,
        })
    }

    fn kind(&self) -> SpecifierKind {
        match self.letter.to_ascii_lowercase() {
            b'f' | b'e' | b'g' => SpecifierKind::Float,
            b'c' => SpecifierKind::Char,
            b's' => SpecifierKind::Text,
            _ => SpecifierKind::Integer,
        }
    }

    fn write(&self, out: &mut Vec<u8>, argument: Argument) -> Result<()> {
        let start = out.len();
        // Where padding with zeros goes, for the values that allow it.
        let zeros_at = match (self.kind(), argument) {
            (SpecifierKind::Float, Argument::Float(value)) => self.float(out, value),
            (SpecifierKind::Float, Argument::Signed(value)) => self.float(out, value as f64),
            (SpecifierKind::Float, Argument::Unsigned(value)) => self.float(out, value as f64),
            (SpecifierKind::Integer, Argument::Signed(value)) => self.integer(out, value.into()),
            (SpecifierKind::Integer, Argument::Unsigned(value)) => self.integer(out, value.into()),
            (SpecifierKind::Integer, Argument::Char(value)) => self.integer(out, value.into()),
            (SpecifierKind::Char | SpecifierKind::Text, Argument::Char(value)) => {
                self.text(out, &[value])
            }
            (SpecifierKind::Char, Argument::Signed(value)) => self.text(out, &[value as u8]),
            (SpecifierKind::Char, Argument::Unsigned(value)) => self.text(out, &[value as u8]),
            (SpecifierKind::Text, Argument::Text(text)) => self.text(out, text),
            _ => {
                let (what, remedy) = match argument {
                    Argument::Float(_) => ("a floating-point number", "%g or %f"),
                    Argument::Signed(_) | Argument::Unsigned(_) => ("an integer", "%d"),
                    Argument::Char(_) => ("a character", "%c or %s"),
                    Argument::Text(_) => ("text", "%s"),
                };
                bail!("%{} cannot print {what}; use {remedy}", self.letter as char);
            }
        };
        if self.letter.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
        let padding = self.width.saturating_sub(out.len() - start);
        match zeros_at {
            _ if self.left => insert(out, out.len(), b' ', padding),
            Some(at) if self.zero => insert(out, at, b'0', padding),
            _ => insert(out, start, b' ', padding),
        }
        Ok(())
    }

    fn text(&self, out: &mut Vec<u8>, text: &[u8]) -> Option<usize> {
        let limit = self.precision.filter(|_| self.letter == b's');
        out.extend(text.iter().take(limit.unwrap_or(usize::MAX)));
        None
    }

    fn integer(&self, out: &mut Vec<u8>, value: i128) -> Option<usize> {
        let signed = matches!(self.letter, b'd' | b'i');
        let magnitude = if signed || value >= 0 {
            value.unsigned_abs() as u64
        } else if value >= -(1 << (self.bits - 1)) {
            (value + (1 << self.bits)) as u64
        } else {
            value as u64
        };
        out.extend_from_slice(match self.letter {
            _ if signed && value < 0 => b"-",
            _ if signed => self.plus,
            b'x' | b'X' if self.alternate && value != 0 => b"0x",
            _ => b"",
        });
        let digits = out.len();
        match self.letter {
            _ if value == 0 && self.precision == Some(0) => {}
            b'o' => out.extend(format!("{magnitude:o}").bytes()),
            b'x' | b'X' => out.extend(format!("{magnitude:x}").bytes()),
            _ => decimal::push_unsigned(out, magnitude),
        }
        let missing = self.precision.unwrap_or(0).saturating_sub(out.len() - digits);
        insert(out, digits, b'0', missing);
        if self.letter == b'o' && self.alternate && out.get(digits) != Some(&b'0') {
            out.insert(digits, b'0');
        }
        self.precision.is_none().then_some(digits)
    }

    fn float(&self, out: &mut Vec<u8>, value: f64) -> Option<usize> {
        let negative = value.is_sign_negative();
        out.extend_from_slice(if negative { b"-" } else { self.plus });
        if !value.is_finite() {
            out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
            return None;
        }
        let digits = out.len();
        let precision = self.precision.unwrap_or(6);
        match self.letter.to_ascii_lowercase() {
            b'f' => {
                decimal::push_fixed(out, value.abs(), precision);
                if self.alternate && precision == 0 {
                    out.push(b'.');
                }
            }
            b'e' => decimal::push_scientific(out, value.abs(), precision, self.alternate),
            _ if self.alternate => decimal::push_general(out, value.abs(), precision, Zeros::Keep),
            _ => decimal::push_general(out, value.abs(), precision, Zeros::Drop),
        }
        Some(digits)
    }
}

fn insert(out: &mut Vec<u8>, at: usize, byte: u8, count: usize) {
    if count > 0 {
        out.resize(out.len() + count, byte);
        out[at..].rotate_right(count);
    }
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, tail) = rest.split_at(rest.iter().take_while(|byte| wanted(byte)).count());
    *rest = tail;
    taken
}

fn take_number(rest: &mut &[u8]) -> Result<usize> {
    let mut number = 0;
    for digit in take_while(rest, u8::is_ascii_digit) {
        number = number * 10 + usize::from(digit - b'0');
        ensure!(number <= MAX_FIELD, "a width or precision is above {MAX_FIELD}");
    }
    Ok(number)
}

#[cfg(test)]
mod tests {
    use super::Argument::{Char, Float, Signed, Text, Unsigned};
    use super::*;

    fn printf(format: &str, arguments: &[Argument]) -> Result<String> {
        let mut out = Vec::new();
        PrintFormat::parse(&unescape(format.as_bytes()))?.write(&mut out, arguments)?;
        Ok(String::from_utf8(out)?)
    }

    #[test]
    fn conversions_follow_c() {
        for (format, argument, expected) in [
            ("%+08.2f", Float(2.675), "+0002.67"),
            ("%-8.1e|", Float(-0.25), "-2.5e-01|"),
            ("%#g", Float(100.0), "100.000"),
            ("%G", Float(1e-5), "1E-05"),
            ("%g", Float(999_999.5), "1e+06"),
            ("%06f", Float(f64::NEG_INFINITY), "  -inf"),
            ("%.1f", Signed(3), "3.0"),
            ("%6.3d", Signed(-5), "  -005"),
            ("%#06x", Unsigned(255), "0x00ff"),
            ("%hhx", Signed(-1), "ff"),
            ("%#o", Signed(8), "010"),
            ("%d", Unsigned(u64::MAX), "18446744073709551615"),
            ("%5.2s%%\\n", Text(b"abc"), "   ab%\n"),
            ("%c\\q", Char(b'a'), "a\\q"),
        ] {
            assert_eq!(printf(format, &[argument]).unwrap(), expected);
        }
    }

    #[test]
    fn what_c_leaves_undefined_is_an_error() {
        for format in ["%n", "%p", "%*f", "%1$f", "%", "%f%f", "%d", "%s", "%99999999999f"] {
            assert!(printf(format, &[Float(1.0)]).is_err(), "{format}");
        }
    }
}
