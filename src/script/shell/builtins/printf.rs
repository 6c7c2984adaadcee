//! The shell's `printf`, whose arguments are text and whose format repeats until they run out.

use anyhow::{Result, anyhow};

use super::Arguments;
use super::text::emit;
use crate::ops::print::format::{Argument, PrintFormat};
use crate::script::escapes::{self, EscapeDialect};
use crate::script::schedule::StepStatus;
use crate::script::shell::expand::check_size;
use crate::script::shell::{Shell, ShellResult, unfollowed};

pub fn printf(shell: &mut Shell, arguments: &Arguments) -> ShellResult<StepStatus> {
    let (format, values) =
        arguments.operands.split_first().ok_or_else(|| anyhow!("needs a format"))?;
    let mut printer = Printer { values, bytes: Vec::new(), invalid: None };
    loop {
        let before = printer.values.len();
        printer.pass(format)?;
        if printer.values.is_empty() || printer.values.len() == before {
            break;
        }
    }
    match arguments.value('v') {
        Some(target) => {
            let text = String::from_utf8(printer.bytes)
                .map_err(|_| unfollowed("printf: the text is not UTF-8"))?;
            let (name, key) = shell.subscripted(target)?;
            shell.state.variables.set_element(name, key, text)?;
        }
        None => drop(emit(shell, printer.bytes)?),
    }
    printer
        .invalid
        .map_or(Ok(StepStatus::SUCCESS), |text| Err(anyhow!("{text}: invalid number").into()))
}

struct Printer<'a> {
    values: &'a [&'a str],
    bytes: Vec<u8>,
    /// A value that was not wholly a number. As in bash, its numeric start is printed.
    invalid: Option<&'a str>,
}

impl<'a> Printer<'a> {
    fn pass(&mut self, format: &str) -> Result<()> {
        let mut rest = format;
        while let Some((plain, field)) = rest.split_once('%') {
            self.bytes.extend(escapes::decode(plain, EscapeDialect::Format).bytes);
            let end = field.find(|c| !"-+ #0123456789.*hlL".contains(c));
            let letter = end.and_then(|end| field[end..].chars().next());
            let (end, letter) =
                end.zip(letter).ok_or_else(|| anyhow!("%{field} lacks its letter"))?;
            self.convert(&field[..end], letter)?;
            check_size(0, self.bytes.len())?;
            rest = &field[end + letter.len_utf8()..];
        }
        self.bytes.extend(escapes::decode(rest, EscapeDialect::Format).bytes);
        Ok(())
    }

    fn convert(&mut self, modifiers: &str, letter: char) -> Result<()> {
        let mut field = String::from("%");
        for modifier in modifiers.chars() {
            match modifier {
                '*' => field += &self.integer().to_string(),
                _ => field.push(modifier),
            }
        }
        let decoded;
        let argument = match letter {
            '%' => Argument::Text(b"%"),
            's' => Argument::Text(self.next().as_bytes()),
            'c' => Argument::Text(self.next().as_bytes().get(..1).unwrap_or(b"\0")),
            'b' => {
                decoded = escapes::decode(self.next(), EscapeDialect::Echo).bytes;
                Argument::Text(&decoded)
            }
            'd' | 'i' => Argument::Signed(self.integer()),
            'o' | 'u' | 'x' | 'X' => Argument::Unsigned(self.integer() as u64),
            'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
                Argument::Float(self.number(|text| text.parse().ok()))
            }
            _ => return Err(unfollowed(format!("printf %{letter} is not supported"))),
        };
        field.push(if matches!(argument, Argument::Text(_)) { 's' } else { letter });
        PrintFormat::parse(field.as_bytes())?.write(&mut self.bytes, &[argument])
    }

    fn next(&mut self) -> &'a str {
        self.values.split_off_first().copied().unwrap_or("")
    }

    fn integer(&mut self) -> i64 {
        self.number(|text| {
            if let Some(quoted) = text.strip_prefix(['\'', '"']) {
                return Some(quoted.chars().next().map_or(0, |c| i64::from(u32::from(c))));
            }
            let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
            let magnitude = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
                Some(digits) => i64::from_str_radix(digits, 16),
                None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
            };
            magnitude.ok()?.checked_mul(if text.starts_with('-') { -1 } else { 1 })
        })
    }

    fn number<T: Default>(&mut self, parse: impl Fn(&str) -> Option<T>) -> T {
        const LONGEST: usize = 64;
        let text = self.next().trim_start();
        parse(text).unwrap_or_else(|| {
            self.invalid = self.invalid.or(Some(text).filter(|text| !text.is_empty()));
            (1..text.len().min(LONGEST))
                .rev()
                .find_map(|end| parse(text.get(..end)?))
                .unwrap_or_default()
        })
    }
}
