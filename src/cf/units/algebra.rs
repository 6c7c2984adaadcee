//! The spelling of the units of a product, a quotient and a root.

use std::sync::LazyLock;

use regex::Regex;

use super::{names, same_units};

/// A name with its power.
type UnitPower = (String, i32);

/// The factors of units that are a plain product, or else the whole in parentheses as one.
fn factors(units: &str) -> Vec<UnitPower> {
    static FACTOR: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\s*(/|[.*]?)\s*([\p{L}_%°]+|\([^()]*\)|^1\b)(?:\^|\*\*)?([+-]?[0-9]{1,2})?")
            .ok()
    });
    let (mut factors, mut read) = (Vec::new(), 0);
    for found in FACTOR.iter().flat_map(|factor| factor.captures_iter(units)) {
        read += found[0].len();
        let power: i32 = found.get(3).and_then(|power| power.as_str().parse().ok()).unwrap_or(1);
        factors.push((found[2].to_owned(), if &found[1] == "/" { -power } else { power }));
    }
    // "degrees Celsius" is one unit in two words, and "1e-3" a number.
    let is_whole = units.contains(' ') && names::in_degrees(units).is_some();
    if read != units.len() || is_whole || units.starts_with("1-") {
        return vec![(format!("({units})"), 1)];
    }
    factors.retain(|(name, _)| name != "1");
    factors
}

fn spelt(factors: impl Iterator<Item = UnitPower>) -> String {
    let word = |(name, power): UnitPower| if power == 1 { name } else { format!("{name}{power}") };
    let words: Vec<String> = factors.filter(|factor| factor.1 != 0).map(word).collect();
    if words.is_empty() { "1".to_owned() } else { words.join(" ") }
}

/// The units of `left` times `right` to a `power`.
pub fn product(left: &str, right: &str, power: i32) -> String {
    if right == "1" {
        return left.to_owned();
    }
    let mut all = factors(left);
    for (name, own) in factors(if same_units(left, right) { left } else { right }) {
        match all.iter_mut().find(|factor| factor.0 == name) {
            Some(factor) => factor.1 += own * power,
            None => all.push((name, own * power)),
        }
    }
    spelt(all.into_iter())
}

/// `None` unless every power is even.
pub fn root(units: &str) -> Option<String> {
    let factors = factors(units);
    let is_square = factors.iter().all(|factor| factor.1 % 2 == 0);
    is_square.then(|| spelt(factors.into_iter().map(|(name, power)| (name, power / 2))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_add_up() {
        for (left, right, power, expected) in [
            ("K", "K", 1, "K2"),
            ("K", "kelvin", -1, "1"),
            ("m s**-1", "m/s", 1, "m2 s-2"),
            ("kg/m2/s", "m2", 1, "kg s-1"),
            ("mm/day", "1", 1, "mm/day"),
            ("1", "s", -1, "s-1"),
            ("1/s", "1/s", 1, "s-2"),
            ("degrees Celsius", "degrees Celsius", 1, "(degrees Celsius)2"),
            ("1e-3", "1e-3", 1, "(1e-3)2"),
            ("(0 - 1)", "m2", 1, "(0 - 1) m2"),
        ] {
            assert_eq!(product(left, right, power), expected);
        }
        assert_eq!(root("m2 s-2").unwrap(), "m s-1");
        assert_eq!(root("K"), None);
    }
}
