//! Titles and labels from a variable's metadata.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::dataset::Variable;

/// The long name, else the standard name, else the name, as a sentence begins.
pub fn title(variable: &Variable) -> String {
    let attributes = &variable.attributes;
    let Some(words) =
        attributes.long_name().or_else(|| Some(attributes.standard_name()?.replace('_', " ")))
    else {
        return variable.name.clone();
    };
    let mut letters = words.trim().chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The units as they are printed: `kg m⁻² s⁻¹`, `°C`; empty if there are none.
pub fn units(variable: &Variable) -> String {
    static POWER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"([A-Za-z)])(?:\^|\*\*)?(-?[0-9])\b").ok());
    let units = variable.attributes.units().unwrap_or_default();
    let letters = units
        .to_lowercase()
        .replace(['_', ' '], "")
        .replace("degrees", "deg")
        .replace("degree", "deg");
    match (letters.as_str(), &*POWER) {
        ("1" | "none", _) => String::new(),
        ("degc" | "degcelsius" | "celsius", _) => "°C".into(),
        ("degf" | "degfahrenheit", _) => "°F".into(),
        (_, Some(power)) if !units.contains("1e") => power
            .replace_all(units.trim(), |found: &Captures| {
                found[1].to_owned() + &superscript(&found[2])
            })
            .into_owned(),
        _ => units,
    }
}

/// `words (units)`
pub fn with_units(words: &str, variable: &Variable) -> String {
    match units(variable) {
        units if units.is_empty() => words.to_owned(),
        units => format!("{words} ({units})"),
    }
}

/// Names without the words that all of them have, unless that would make two alike.
pub fn differing_parts(names: &[String]) -> Vec<String> {
    const SEPARATORS: [char; 2] = ['_', '/'];
    let is_shared =
        |word: &str| names.iter().all(|name| name.split(SEPARATORS).any(|other| other == word));
    let own_words = |name: &String| {
        let words = name
            .split_inclusive(SEPARATORS)
            .filter(|word| !is_shared(word.trim_end_matches(SEPARATORS)));
        words.collect::<String>().trim_end_matches(SEPARATORS).to_owned()
    };
    let parts: Vec<String> = names.iter().map(own_words).collect();
    let is_telling = |part: &String| {
        !part.is_empty() && parts.iter().filter(|&other| other == part).count() == 1
    };
    if parts.iter().all(is_telling) { parts } else { names.to_vec() }
}

pub fn percentile(percent: f64) -> String {
    if percent == 50.0 { "median".to_owned() } else { format!("percentile {}", percent as f32) }
}

/// The parts that are not empty, with commas between them.
pub fn listed(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// `49.25°N`
pub fn degrees(angle: f64, sides: [&str; 2]) -> String {
    let side = if angle % 180.0 == 0.0 { "" } else { sides[usize::from(angle > 0.0)] };
    format!("{}°{side}", (angle.abs() * 1000.0).round() / 1000.0)
}

pub fn superscript(number: &str) -> String {
    let raise =
        |digit: char| digit.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize));
    number.chars().map(|letter| raise(letter).unwrap_or('⁻')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_named_by_what_tells_them_apart() {
        let parts = |names: [&str; 2]| differing_parts(&names.map(String::from));
        assert_eq!(parts(["runs/tas_A_rcp45_r1", "runs/tas_B_rcp45_r2"]), ["A_r1", "B_r2"]);
        assert_eq!(parts(["tas", "tas_smooth"]), ["tas", "tas_smooth"]);
        assert_eq!(parts(["a_b", "b_a"]), ["a_b", "b_a"]);
    }
}
