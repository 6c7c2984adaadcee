//! The declarations of the flags, checked against each other and against NCO's own.

use std::collections::BTreeSet;
use std::ffi::OsString;

use ncops::cli::commands::{ALL, find};
use ncops::cli::{
    Command, Flag, FlagOrigin, FlagStatus, FlagValue, Invocation, NCO, Unattended, parse,
};

use crate::support::Dir;

/// What parsing says of a flag, with a value if it takes one, followed by `--version`.
fn accepts(name: &str, spelling: &str, value: FlagValue) -> anyhow::Result<Invocation> {
    let words = [spelling, "man", "--version"];
    let words =
        words.iter().filter(|&&word| word != "man" || matches!(value, FlagValue::Required(_)));
    parse(name, &words.map(OsString::from).collect::<Vec<_>>(), &mut Unattended::default())
}

fn longs(command: &Command, origin: FlagOrigin) -> Vec<(&'static str, &'static Flag)> {
    let flags = command.flags().filter(|flag| flag.origin == origin);
    flags.flat_map(|flag| flag.longs().map(move |long| (long, flag))).collect()
}

#[test]
fn every_command_is_documented_and_no_spelling_is_taken_twice() {
    for command in ALL {
        let name = command.name();
        assert!(!command.description.is_empty() && !command.examples.is_empty(), "{name}");
        let mut seen = BTreeSet::new();
        for flag in command.flags() {
            assert!(!flag.help.is_empty(), "{name} {}", flag.names);
            for spelling in flag.names.split(' ') {
                assert!(seen.insert(spelling), "{name} {spelling}");
            }
        }
    }
}

#[test]
fn every_example_parses() {
    for command in ALL {
        for (_, line) in command.examples {
            let words = shlex::split(line).unwrap();
            let start =
                words.iter().position(|word| command.names.contains(&word.as_str())).expect(line);
            let arguments = words[start + 1..]
                .iter()
                .take_while(|word| !["|", ">", "<"].contains(&word.as_str()));
            let arguments: Vec<OsString> = arguments.map(OsString::from).collect();
            if let Err(error) = parse(&words[start], &arguments, &mut Unattended(b"a.nc".to_vec()))
            {
                panic!("{line}: {error:#}");
            }
        }
    }
}

/// The long options of one of NCO's operators. Asked for the empty prefix it lists them, but for
/// most that take no value. Those that ncops knows are tried on it in halves.
fn longs_of_nco(dir: &Dir, name: &str) -> BTreeSet<String> {
    let complaint = |options: &str| dir.run_peer(&format!("{name} {options} --=x")).stderr;
    let listing = complaint("");
    let listed = listing.lines().find_map(|line| line.split_once("possibilities:")).unwrap().1;
    let mut known: BTreeSet<String> =
        listed.split_whitespace().map(|word| word.trim_matches(['\'', '-']).to_owned()).collect();
    let unlisted: Vec<&str> = (longs(find(name).unwrap().0, FlagOrigin::Nco).into_iter())
        .filter(|(long, flag)| {
            !matches!(flag.value, FlagValue::Required(_)) && !known.contains(*long)
        })
        .map(|(long, _)| long)
        .collect();
    let mut pending = vec![&unlisted[..]];
    while let Some(batch) = pending.pop() {
        let text = complaint(&batch.iter().map(|long| format!(" --{long}")).collect::<String>());
        // Some options, such as --version, end the run before it reaches the rest.
        if text.contains("'--=x'") || batch.len() == 1 && !text.contains("unrecognized") {
            known.extend(batch.iter().map(|&long| long.to_owned()));
        } else if batch.len() > 1 {
            pending.extend(<[_; 2]>::from(batch.split_at(batch.len() / 2)));
        }
    }
    known
}

/// Names in some operator's table of options that mean nothing to that operator, or are for
/// NCO's developers.
const STRAYS: &str = "dimension dmn exclude filter flt math nintap signal units xcl";

#[test]
fn every_long_option_of_nco_and_every_prefix_that_is_unique_there_keeps_its_meaning() {
    let dir = Dir::new();
    let mut lost = Vec::new();
    for name in NCO {
        let command = find(name).unwrap().0;
        let owner = |long: &str| command.flags().find(|flag| flag.longs().any(|it| it == long));
        let theirs = longs_of_nco(&dir, name);
        let is_declared =
            |long: &str| owner(long).is_some_and(|flag| flag.origin == FlagOrigin::Nco);
        for long in &theirs {
            if !is_declared(long) && !STRAYS.split(' ').any(|stray| stray == long) {
                lost.push(format!("{name} --{long}"));
            }
        }
        let prefixes: BTreeSet<&str> =
            theirs.iter().flat_map(|long| (1..=long.len()).map(|length| &long[..length])).collect();
        for prefix in prefixes {
            let matching = theirs.iter().filter(|long| long.starts_with(prefix));
            let mut meanings: Vec<_> = matching.map(|long| owner(long)).collect();
            meanings.dedup();
            let [Some(flag)] = meanings[..] else { continue };
            // An exact spelling wins over a prefix, and otherwise a prefix parses only if unique.
            let is_kept = owner(prefix).is_none_or(|exact| exact == flag)
                && accepts(name, &format!("--{prefix}"), flag.value).is_ok();
            if !is_kept {
                lost.push(format!("{name} --{prefix}"));
            }
        }
    }
    assert!(lost.is_empty(), "{lost:?}");
}

#[test]
fn refused_flags_fail_by_name() {
    for command in ALL {
        for flag in command.flags().filter(|flag| flag.status == FlagStatus::Refused) {
            let value = matches!(flag.value, FlagValue::Required(_)).then_some("1");
            let words: Vec<OsString> = [flag.label()]
                .into_iter()
                .chain(value)
                .chain(["a", "b"])
                .map(OsString::from)
                .collect();
            let error = parse(command.name(), &words, &mut Unattended::default())
                .err()
                .unwrap()
                .to_string();
            assert!(error.contains(flag.label()) && error.contains("not supported"), "{error}");
        }
    }
}
