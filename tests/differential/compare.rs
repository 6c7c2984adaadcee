//! What a command left, as text, and where two such texts differ.

use crate::support::{Dir, Outcome, comparable};

/// NCO sums some floats in single precision.
const TOLERANCE: f64 = 2e-5;

pub struct Result {
    pub status: Option<i32>,
    stderr: String,
    /// What was printed, which must match exactly.
    printed: String,
    /// ncdump's text of the output, whose numbers may differ by rounding.
    written: String,
}

pub fn result(dir: &Dir, command: &str, Outcome { status, stdout, stderr }: Outcome) -> Result {
    let has_output = status == Some(0) && dir.path("out.nc").exists();
    let written = if has_output {
        comparable(command, &dir.run_peer("ncdump -k out.nc; ncdump -p 9,17 out.nc").stdout)
    } else {
        String::new()
    };
    Result { status, stderr, printed: if has_output { String::new() } else { stdout }, written }
}

/// Where a file was `edited`, the order of its attributes and dimensions is an accident.
pub fn difference(ours: &Result, theirs: &Result, edited: bool) -> Option<String> {
    let words = |dump| words(dump, edited);
    match (ours.status, theirs.status) {
        (Some(0), Some(0)) => {
            first_difference(&lines(&ours.printed), &lines(&theirs.printed), "\n", str::eq).or_else(
                || first_difference(&words(&ours.written), &words(&theirs.written), " ", is_near),
            )
        }
        (Some(0..100), status) if status != Some(0) => None,
        (status, _) => Some(format!("  exit status {status:?}: {}", ours.stderr)),
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.split('\n').collect()
}

fn words(dump: &str, sort_definitions: bool) -> Vec<&str> {
    let mut lines = lines(dump);
    if sort_definitions {
        let is_definition = |line: &str| line.contains('\t') && line.contains(" = ");
        lines.chunk_by_mut(|a, b| is_definition(a) && is_definition(b)).for_each(<[_]>::sort);
    }
    let words = lines.into_iter().flat_map(|line| line.split([' ', '\t', ',', '{', '}']));
    words.filter(|word| !word.is_empty()).collect()
}

fn is_near(ours: &str, theirs: &str) -> bool {
    let number = |word: &str| word.trim_end_matches('f').parse::<f64>().ok();
    let is_rounding = |(a, b): (f64, f64)| (a - b).abs() <= TOLERANCE * b.abs().max(1.0);
    ours == theirs
        || (ours.ends_with('f') == theirs.ends_with('f')
            && number(ours).zip(number(theirs)).is_some_and(is_rounding))
}

fn first_difference(
    ours: &[&str],
    theirs: &[&str],
    separator: &str,
    agree: fn(&str, &str) -> bool,
) -> Option<String> {
    let differs =
        |&place: &usize| !ours.get(place).zip(theirs.get(place)).is_some_and(|(a, b)| agree(a, b));
    let place = (0..ours.len().max(theirs.len())).find(differs)?;
    let reach = if separator == " " { 12 } else { 1 };
    let around = |items: &[&str]| {
        items[place.saturating_sub(reach)..items.len().min(place + reach)].join(separator)
    };
    Some(format!("  ours: {}\n  NCO:  {}", around(ours), around(theirs)))
}
