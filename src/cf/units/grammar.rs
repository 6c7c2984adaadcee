//! Products, quotients and powers of named units.

use anyhow::{Context, Result, bail, ensure};

use super::{Unit, names};

/// Longer text is refused, which also bounds the nesting of parentheses.
const LENGTH_LIMIT: usize = 256;

pub(super) fn parse(text: &str) -> Result<Unit> {
    ensure!(text.len() <= LENGTH_LIMIT, "they are longer than {LENGTH_LIMIT} characters");
    let mut rest = text.trim_matches(|c: char| c == '\0' || c.is_whitespace());
    if let Some(unit) = names::in_degrees(rest) {
        return Ok(unit);
    }
    let unit = product(&mut rest)?;
    ensure!(rest.is_empty(), "\"{rest}\" is unexpected");
    ensure!(unit.scale.is_normal(), "their size is zero or out of range");
    Ok(unit)
}

/// The longest decimal number at the start of `text`, and what follows it.
pub(super) fn leading_number(text: &str) -> Option<(f64, &str)> {
    let candidate = text
        .bytes()
        .take(LENGTH_LIMIT)
        .take_while(|byte| b"0123456789+-.eE".contains(byte))
        .count();
    (1..=candidate).rev().find_map(|end| Some((text[..end].parse().ok()?, &text[end..])))
}

fn skip(rest: &mut &str, any_of: &[&str]) -> bool {
    any_of.iter().find_map(|word| rest.strip_prefix(word)).map(|after| *rest = after).is_some()
}

fn product(rest: &mut &str) -> Result<Unit> {
    let mut unit = power(rest)?;
    loop {
        *rest = rest.trim_start();
        if rest.is_empty() || rest.starts_with(')') {
            return Ok(unit);
        }
        let divide = skip(rest, &["/", "per "]);
        if !divide {
            skip(rest, &["*", ".", "·", "-"]);
        }
        unit = unit.times(power(rest)?, if divide { -1 } else { 1 });
    }
}

fn power(rest: &mut &str) -> Result<Unit> {
    let base = factor(rest)?;
    let marked = skip(rest, &["^", "**"]);
    let sign = usize::from(rest.starts_with(['-', '+']));
    let digits = rest[sign..].bytes().take_while(u8::is_ascii_digit).count();
    let exponent = if digits > 0 {
        let number;
        (number, *rest) = rest.split_at(sign + digits);
        number.parse::<i8>().ok().with_context(|| format!("the power {number} is too large"))?
    } else if skip(rest, &["²"]) {
        2
    } else if skip(rest, &["³"]) {
        3
    } else {
        ensure!(!marked, "a power lacks its number");
        return Ok(base);
    };
    Ok(Unit::new(1.0, [0; 6]).times(base, exponent.into()))
}

fn factor(rest: &mut &str) -> Result<Unit> {
    *rest = rest.trim_start();
    if skip(rest, &["("]) {
        let unit = product(rest)?;
        ensure!(skip(rest, &[")"]), "a parenthesis is not closed");
        return Ok(unit);
    }
    if let Some((number, after)) = leading_number(rest) {
        *rest = after;
        return Ok(Unit::new(number, [0; 6]));
    }
    let name;
    (name, *rest) = rest.split_at(
        rest.find(|c: char| !c.is_alphabetic() && !"_%°".contains(c)).unwrap_or(rest.len()),
    );
    match names::find(name) {
        Some(unit) => Ok(unit),
        None if name.is_empty() => bail!("a unit is missing"),
        None => bail!("\"{name}\" is not a known unit"),
    }
}
