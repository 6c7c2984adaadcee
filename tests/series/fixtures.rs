//! Small inputs, and the comparison with NCO.

use std::ops::RangeInclusive;

use crate::support::{Dir, comparable, list};

/// Variables of many kinds, whose records hold these numbers.
pub fn mixed(dir: &Dir, name: &str, kind: &str, records: RangeInclusive<i32>) {
    let (first, numbers) = (*records.start(), list(records.clone()));
    let gappy = list(
        records.clone().map(|n| if n % 2 == 0 { format!("{n}, _") } else { "_, _".to_owned() }),
    );
    let signed = list(records.clone().map(|n| if n % 3 == 0 { -n } else { 2 * n }));
    let text = list(records.map(|n| format!("\"{n:03}\"")));
    let cdl = format!(
        "dimensions: time = UNLIMITED; x = 2; letters = 3;
        variables:
          double time(time); time:units = \"days since 2000-01-01\"; time:calendar = \"noleap\";
          float x(x); float v(time); v:units = \"K\"; int whole(time); double signed(time); double w(time);
          float gappy(time, x); gappy:_FillValue = -9.f;
          short packed(time); packed:scale_factor = 0.5f; packed:add_offset = 10.f;
          char text(time, letters); float fixed(x); double gw(x); double scalar; int ntrm;
          :title = \"records from {first}\";
        data: time = {numbers}; x = 1, 2; v = {numbers}; whole = {numbers}; signed = {signed}; w = {numbers};
          gappy = {gappy}; packed = {numbers}; text = {text};
          fixed = {first}, 0; gw = {first}, 1; scalar = {first}; ntrm = {first};"
    );
    dir.ncgen(name, kind, &cdl);
}

/// a.nc and b.nc with ten records each and c.nc with three, numbered from 1 throughout.
pub fn three_files(kind: &str) -> Dir {
    let dir = Dir::new();
    for (name, records) in [("a.nc", 1..=10), ("b.nc", 11..=20), ("c.nc", 21..=23)] {
        mixed(&dir, name, kind, records);
    }
    dir
}

/// Runs each command with NCO and with ncops, which must not warn, and compares the whole outputs.
#[track_caller]
pub fn same_as_nco(dir: &Dir, commands: &[impl AsRef<str>]) {
    for command in commands.iter().map(AsRef::as_ref) {
        dir.peer(&format!("{command} -O -h theirs.nc"));
        assert_eq!(dir.ok(&format!("{command} -O -h ours.nc")).stderr, "", "{command}");
        let [ours, theirs] =
            ["ours.nc", "theirs.nc"].map(|file| comparable(command, &dir.dump("-p 6,12", file)));
        assert!(ours == theirs, "{command}\nncops:\n{ours}\nNCO:\n{theirs}");
    }
}

/// Runs a command that writes out.nc, and returns one variable of that.
#[track_caller]
pub fn result(dir: &Dir, command: &str, variable: &str) -> Vec<f64> {
    dir.ok(&format!("{command} -O out.nc"));
    dir.values("out.nc", variable)
}

/// Runs a command that writes out.nc, and must give one warning, in all of these words.
#[track_caller]
pub fn warns(dir: &Dir, command: &str, words: &[&str]) {
    let stderr = dir.ok(&format!("{command} -O out.nc")).stderr;
    assert!(
        stderr.lines().count() == 1 && words.iter().all(|word| stderr.contains(word)),
        "{command}\n{stderr}"
    );
}

#[track_caller]
pub fn assert_header_has(dir: &Dir, file: &str, lines: &[&str]) {
    let header = dir.dump("-h", file);
    lines.iter().for_each(|line| assert!(header.contains(line), "no {line:?} in\n{header}"));
}
