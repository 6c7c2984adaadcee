//! JSON as Python writes and reads it, with the bare words `NaN` and `Infinity`.

use std::borrow::Cow;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

/// Such a word passes through `serde_json` as a string that begins with a NUL.
const MARK: &str = "\\u0000";
const WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// `text` as strict JSON, without any byte-order mark.
pub fn lenient(text: &[u8]) -> Cow<'_, [u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let (mut strict, mut copied, mut at, mut is_quoted) = (Vec::new(), 0, 0, false);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => at += 1,
            b'N' | b'I' | b'-' if !is_quoted => {
                if let Some(word) =
                    WORDS.iter().find(|word| text[at..].starts_with(word.as_bytes()))
                {
                    strict.extend_from_slice(&text[copied..at]);
                    strict.extend_from_slice(format!("\"{MARK}{word}\"").as_bytes());
                    copied = at + word.len();
                    at = copied - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    if copied == 0 {
        return text.into();
    }
    strict.extend_from_slice(&text[copied..]);
    strict.into()
}

/// The word for a number that is not finite.
pub fn word_for(number: f64) -> Option<&'static str> {
    (!number.is_finite()).then(|| WORDS[usize::from(!number.is_nan()) + usize::from(number < 0.0)])
}

pub fn float(number: f64) -> Value {
    word_for(number).map_or(number.into(), |word| format!("\0{word}").into())
}

/// The number that a bare word stood for.
pub fn bare_number(value: &Value) -> Option<f64> {
    value.as_str()?.strip_prefix('\0').filter(|word| WORDS.contains(word))?.parse().ok()
}

/// With the words of [`float`] bare.
pub fn text(document: &impl Serialize) -> Result<String> {
    let strict = serde_json::to_string_pretty(document)?;
    Ok(WORDS.iter().fold(strict, |text, word| text.replace(&format!("\"{MARK}{word}\""), word)))
}
