//! Random command lines of every NCO operator, on random files, against NCO itself.
//!
//! The files and lines stay clear of docs/departures.md and of NCO's own faults, so any difference is a fault.
//! `NCOPS_SEEDS=100..400 cargo test --test differential` tries other seeds, or one that failed.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod compare;
mod files;

use std::ops::Range;

use fastrand::Rng;

use self::commands::Line;
use self::files::Schema;
use self::support::Dir;

const SEEDS: Range<u64> = 0..3;
const LINES_PER_SEED: usize = 3;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("NCOPS_SEEDS") else { return SEEDS };
    let (first, end) = text.split_once("..").expect("NCOPS_SEEDS=FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Runs lines of one operator. One that NCO itself fails on proves nothing, so most must succeed.
fn agrees_with_nco(salt: u64, inputs: usize, line: fn(&mut Line) -> String) {
    let (mut compared, mut faults) = (0, Vec::new());
    for seed in seeds() {
        let mut random = Rng::with_seed(seed * 100 + salt);
        // Over a series of files, NCO leaves an inner record dimension empty or repeats it.
        let schema = Schema::random(&mut random, inputs < 3);
        let dir = Dir::new();
        for (member, name) in ["a.nc", "b.nc", "c.nc"].iter().take(inputs).enumerate() {
            dir.ncgen(name, schema.kind, &schema.cdl(member, &mut random));
        }
        for _ in 0..LINES_PER_SEED {
            let command = line(&mut Line { schema: &schema, random: &mut random });
            let script = format!("set -f; rm -f out.nc; {command}");
            let (ours, theirs) = (
                compare::result(&dir, &command, dir.run(&script)),
                compare::result(&dir, &command, dir.run_peer(&script)),
            );
            let edits =
                ["ncatted", "ncrename", "ncap2", " -A "].iter().any(|word| command.contains(word));
            compared += usize::from(theirs.status == Some(0));
            if let Some(difference) = compare::difference(&ours, &theirs, edits) {
                faults.push(format!(
                    "seed {seed}: {command}\n{difference}\n{}",
                    keep(&dir, salt, seed)
                ));
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
    assert!(2 * compared > seeds().count() * LINES_PER_SEED, "NCO ran only {compared} lines");
}

/// Saves the inputs of a failing case, and says where.
fn keep(dir: &Dir, salt: u64, seed: u64) -> String {
    let place = format!("{}/differential-{salt}-{seed}", env!("CARGO_TARGET_TMPDIR"));
    dir.ok(&format!("mkdir -p '{place}'; cp ?.nc '{place}'"));
    format!("  inputs: {place}")
}

macro_rules! operators {
    ($($salt:literal $name:ident on $inputs:literal),* $(,)?) => {$(
        #[test]
        fn $name() {
            agrees_with_nco($salt, $inputs, commands::$name);
        }
    )*};
}

operators! {
    0 ncks_copying on 1,
    1 ncks_printing on 1,
    2 ncks_appending on 2,
    3 ncwa on 1,
    4 ncra on 3,
    5 ncrcat on 3,
    6 nces on 3,
    7 ncecat on 2,
    8 ncbo on 2,
    9 ncflint on 2,
    10 ncpdq on 1,
    11 ncatted on 1,
    12 ncrename on 1,
    13 ncap2 on 1,
}
