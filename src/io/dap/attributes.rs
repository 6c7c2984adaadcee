//! A DAS: the attributes of a dataset and of its variables.

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::structure::atomic_type;
use super::tokens::{DapTokens, MAX_DEPTH, plain_name};
use crate::dataset::{Attribute, Attributes, DataType, Number, Values};

const MAX_PATH_BYTES: usize = 4096;

/// Those of each container, by its names joined with dots.
pub fn parse(text: &str) -> Result<IndexMap<String, Attributes>> {
    let (mut tokens, mut all) = (DapTokens(text), IndexMap::new());
    tokens.expect("Attributes")?;
    tokens.expect("{")?;
    container(&mut tokens, "", 0, &mut all).map(|()| all)
}

fn container(
    tokens: &mut DapTokens,
    path: &str,
    depth: usize,
    all: &mut IndexMap<String, Attributes>,
) -> Result<()> {
    ensure!(depth <= MAX_DEPTH && path.len() <= MAX_PATH_BYTES, "it is nested too deep");
    while !tokens.take("}") {
        let first = tokens.next()?;
        if tokens.take("{") {
            let inner =
                format!("{path}{}{}", if path.is_empty() { "" } else { "." }, plain_name(first));
            container(tokens, &inner, depth + 1, all)?;
            continue;
        }
        let (name, mut words) = (plain_name(tokens.next()?), Vec::new());
        while !tokens.take(";") {
            words.extend(Some(tokens.next()?).filter(|word| *word != ","));
        }
        if !first.eq_ignore_ascii_case("Alias") {
            let value = value(atomic_type(first), &words);
            all.entry(path.to_owned()).or_default().0.push(Attribute { name, value });
        }
    }
    Ok(())
}

fn value(ty: Option<DataType>, words: &[&str]) -> Values {
    let number = |word: &&str| {
        let word = word.trim_matches('"');
        // pydap writes `nan.` and `inf.`.
        let real = || word.parse().or_else(|_| word.trim_end_matches('.').parse());
        word.parse().map(Number::Int).or_else(|_| real().map(Number::Float)).ok()
    };
    let numbers: Option<Vec<Number>> = words.iter().map(number).collect();
    let typed = ty.filter(|ty| ty.is_numeric()).zip(numbers).and_then(|(ty, numbers)| {
        // Servers send signed bytes as `Byte`, and may send a wider number than they declare.
        let signed = if ty == DataType::UByte { DataType::Byte } else { ty };
        [ty, signed, DataType::Int64, DataType::Double]
            .into_iter()
            .find_map(|ty| Values::from_numbers(ty, &numbers))
    });
    typed.unwrap_or_else(|| {
        Values::text(&words.iter().map(|word| unquoted(word)).collect::<Vec<_>>().join("\n"))
    })
}

fn unquoted(word: &str) -> String {
    let Some(mut rest) = word.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return word.into();
    };
    let mut bytes = Vec::new();
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let (byte, len) = match after.bytes().next() {
            _ if let Some(Ok(byte)) = after.get(..3).map(|it| u8::from_str_radix(it, 8)) => {
                (byte, 3)
            }
            Some(byte @ (b'"' | b'\\')) => (byte, 1),
            Some(b'n') => (b'\n', 1),
            Some(b't') => (b'\t', 1),
            _ => (b'\\', 0),
        };
        bytes.push(byte);
        rest = &after[len..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}
