//! Random command lines of every NCO operator, on random files, against NCO and a naive reference.
//!
//! One seed is one case. ncops's values must be the reference's, and every difference from NCO must
//! fall under a named entry of docs/departures.md. Other seeds, or one that failed, are tried with
//! `NCOPS_SEEDS=1000..2000 scripts/test --test differential agrees`. With `-- --nocapture`, a line
//! tells what became of each.

#[path = "../support/mod.rs"]
mod support;

mod array;
mod calendar;
mod case;
mod commands;
mod compare;
mod dataset;
mod departures;
mod found;
mod inputs;
mod library;
mod planted;
mod reference;
mod scene;
mod scripts;
mod trial;

use std::ops::Range;

use self::commands::OPERATORS;
use self::trial::{Ending, Trial};

const SEEDS: Range<u64> = 0..960;
/// The share of an operator's cases in which both programs must give an output.
const MIN_COMPARED: f64 = 0.6;
/// Fewer cases than this tell nothing about that share.
const MIN_SAMPLE: usize = 20;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("NCOPS_SEEDS") else { return SEEDS };
    let (first, end) = text.split_once("..").expect("NCOPS_SEEDS=FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn check_operator(name: &str) {
    let (mut generated, mut compared, mut failures) = (0, 0, Vec::new());
    for seed in seeds().filter(|&seed| OPERATORS[seed as usize % OPERATORS.len()].name == name) {
        let trial = Trial::run(seed);
        let verdict = trial.judge();
        let state = if verdict.faults.is_empty() { "passed" } else { "FAILED" };
        println!("seed {seed} {name} {state} {:?} {:?}", verdict.ending, verdict.departures);
        generated += 1;
        compared += usize::from(verdict.ending == Ending::Compared);
        if !verdict.faults.is_empty() {
            failures.push(format!(
                "NCOPS_SEEDS={seed}..{}: {}\n  {}\n  files: {}",
                seed + 1,
                trial.case.our_command(),
                verdict.faults.join("\n  "),
                trial.keep(seed).display()
            ));
        }
    }
    assert!(failures.is_empty(), "\n{}\n", failures.join("\n"));
    assert!(
        generated < MIN_SAMPLE || compared as f64 >= MIN_COMPARED * generated as f64,
        "only {compared} of {generated} cases were compared"
    );
}
