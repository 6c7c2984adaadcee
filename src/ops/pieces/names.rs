//! What the pieces' files are called.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::cf::calendar::IsoPrecision;
use crate::cf::time::Timeline;
use crate::cf::{MissingRule, Source};
use crate::dataset::{DataType, DimId, Number, VarId};
use crate::ops::selection::Selection;

const PLACEHOLDER: &[u8] = b"{}";
/// Leaves room for the rest of a file's name.
const MAX_NAME_BYTES: usize = 100;

/// Whether an output's name has a `{}` for those of pieces.
pub fn is_template(path: &Path) -> bool {
    path.as_os_str().as_bytes().windows(PLACEHOLDER.len()).any(|pair| pair == PLACEHOLDER)
}

/// Each selected element's date, label or coordinate, or else nothing, with its index in the file.
pub(super) fn of_elements(input: &Selection, dim: DimId) -> Result<Vec<(String, usize)>> {
    let view = input.view();
    let user = input.variables.iter().copied().find(|&var| view.variables[var].dims.contains(&dim));
    let label = user.and_then(|user| view.labels(user, dim).first().copied());
    let dates = Timeline::read(input, dim, &[])?.filter(|dates| dates.units().is_ok());
    // Stations and profiles may have dates too, and are better known by name.
    let label = label.filter(|_| dates.is_none() || view.lists_stations(dim));
    let names = match (label, dates, view.own_coordinate(dim)) {
        (Some(var), ..) | (None, None, Some(var)) => spelt(input, var)?,
        (None, Some(dates), _) => iso_dates(&dates)?,
        (None, None, None) => vec![String::new(); input.length(dim)],
    };
    Ok(names.into_iter().zip(input.indices(dim).iter()).collect())
}

fn spelt(input: &Selection, var: VarId) -> Result<Vec<String>> {
    let encoding = input.view().encoding(var, MissingRule::Markers);
    if !encoding.stored.is_numeric() {
        return input.texts(var);
    }
    let raw = input.field(var)?.read_all()?.assume_type(encoding.raw);
    let spell = |(value, raw): (f64, Number)| match (encoding.decoded(), raw) {
        _ if value.is_nan() => String::new(),
        (DataType::Float, _) => (value as f32).to_string(),
        // A double does not hold every long identifier.
        (ty, Number::Int(exact)) if ty.is_integer() => exact.to_string(),
        _ => value.to_string(),
    };
    Ok(input.numbers(var)?.into_iter().zip(raw.numbers()).map(spell).collect())
}

fn iso_dates(timeline: &Timeline) -> Result<Vec<String>> {
    let calendar = timeline.units()?.calendar;
    let date = |record| calendar.date_time(timeline.stamp(record)?).ok();
    let dates: Vec<_> = (0..timeline.len()).map(date).collect();
    let precision = dates.iter().flatten().map(|&date| IsoPrecision::of(date)).max();
    let spell = |date: Option<_>| {
        let mut text = Vec::new();
        date.inspect(|&date| precision.unwrap_or_default().write(&mut text, date));
        String::from_utf8_lossy(&text).replace(':', "")
    };
    Ok(dates.into_iter().map(spell).collect())
}

/// The template with each name in it. A name comes with an index, which stands in for an empty one
/// and follows those that are alike. Some file systems take no notice of case, so neither does this.
pub(super) fn paths(template: &Path, names: Vec<(String, usize)>) -> Result<Vec<PathBuf>> {
    let safe = |(name, index): &(String, usize)| match name.is_empty() {
        true => index.to_string(),
        false => file_name(name),
    };
    let mut safe: Vec<String> = names.iter().map(safe).collect();
    for at in alike(&safe) {
        safe[at] += &format!("_{}", names[at].1);
    }
    if let Some(&at) = alike(&safe).first() {
        let path = filled(template, &safe[at]);
        bail!("two pieces would both be {}; take them apart with -d or -v", path.display());
    }
    Ok(safe.iter().map(|name| filled(template, name)).collect())
}

/// The positions of the names that occur more than once.
fn alike(names: &[String]) -> Vec<usize> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    names.iter().for_each(|name| *counts.entry(name.to_lowercase()).or_default() += 1);
    (0..names.len()).filter(|&at| counts[&names[at].to_lowercase()] > 1).collect()
}

/// Without a slash or a leading dot it can neither leave its directory nor hide in it.
fn file_name(name: &str) -> String {
    let kept = name.char_indices().take_while(|&(at, _)| at < MAX_NAME_BYTES);
    let safe = |(at, letter): (usize, char)| match letter {
        '.' if at > 0 => letter,
        '-' | '+' => letter,
        _ if letter.is_alphanumeric() => letter,
        _ => '_',
    };
    kept.map(safe).collect()
}

fn filled(template: &Path, name: &str) -> PathBuf {
    let (mut rest, mut path) = (template.as_os_str().as_bytes(), Vec::new());
    while let [first, others @ ..] = rest {
        let (text, next) = match rest.strip_prefix(PLACEHOLDER) {
            Some(after) => (name.as_bytes(), after),
            None => (std::slice::from_ref(first), others),
        };
        path.extend_from_slice(text);
        rest = next;
    }
    OsString::from_vec(path).into()
}
