//! The rules of docs/meaning.md, each by a worked example.

#[path = "../support/mod.rs"]
mod support;

mod analyses;
mod kinds;
mod models;
mod names;
mod places;
mod ranges;
mod time;
mod units;
mod weights;

use support::{Dir, assert_close, list, timed};

const NAN: f64 = f64::NAN;

/// Runs a command that writes `out.nc`, and checks `v` there and the words of its one line, if any.
#[track_caller]
fn gives(dir: &Dir, command: &str, expected: &[f64], line: &[&str]) {
    let stderr = dir.ok(&format!("{command} -O -o out.nc")).stderr;
    println!("{command}");
    assert_close(&dir.decoded("out.nc", "v"), expected, 1e-5);
    assert_eq!(stderr.lines().count(), usize::from(!line.is_empty()), "{command}: {stderr}");
    assert!(line.iter().all(|word| stderr.contains(word)), "{command}: {stderr}");
}

#[track_caller]
fn refuses(dir: &Dir, command: &str, words: &[&str]) {
    dir.refuses(&format!("{command} -o refused.nc"), words);
    assert!(!dir.path("refused.nc").exists(), "{command}");
}

#[track_caller]
fn assert_labelled(dir: &Dir, text: &str, expected: bool) {
    let header = dir.dump("-h", "out.nc");
    assert_eq!(header.contains(text), expected, "{text} in {header}");
}

/// A file whose `time` is in days since 2000, with `v` along it.
fn series(dir: &Dir, name: &str, variables: &str, times: &str, values: &str, data: &str) {
    timed(dir, name, times, variables, &format!("v = {values}; {data}"));
}
