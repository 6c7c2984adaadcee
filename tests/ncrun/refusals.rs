//! Under `--strict`, what cannot be followed is refused by line before anything runs, and limits hold.

use crate::harness::{Job, assert_says};

#[track_caller]
fn refused_at_once(flags: &str, line: &str, words: &[&str]) {
    let job = Job::new(&format!("echo started; ncks a.nc made.nc\nif false; then\n{line}\nfi\n"));
    let outcome = job.run(&format!("ncrun {flags} ../s.sh"));
    assert_eq!(
        (outcome.status, outcome.stdout.as_str()),
        (Some(2), ""),
        "{line}\n{}",
        outcome.stderr
    );
    assert_says(&outcome, words);
    assert_eq!(job.names(), "a.nc b.nc");
}

#[test]
fn unsupported_syntax() {
    for (line, word) in [
        ("alias x=y", "alias"),
        ("ulimit -a", "ulimit -a"),
        ("RANDOM=1", "RANDOM"),
        ("trap 'jobs' EXIT", "jobs"),
        ("diff <(echo) b", "process substitution"),
        ("echo 3> f", "descriptors"),
        ("echo ${x@Q}", "@operator"),
        ("echo ${x!y}", "bad substitution"),
        ("echo $((1.5 + 1))", "integer"),
        ("echo $((08))", "10#08"),
        ("echo ${PIPESTATUS[0]}", "PIPESTATUS"),
        ("set -o noclobber", "noclobber"),
        ("shopt -s globstar", "globstar"),
        ("read -t 1 x", "read -t"),
        ("trap x INT", "trap"),
        ("x=$(coproc cat)", "coproc"),
        ("for do done )", "syntax error"),
    ] {
        refused_at_once("--strict", line, &["line 3", word]);
    }
    refused_at_once("--strict", "jobs\nx=$(true\ntimes)", &["line 3: jobs", "line 5: times"]);
    refused_at_once("--strict", "echo 'open", &["syntax error"]);
}

#[test]
fn strict_allows_only_operators_and_built_ins() {
    for line in
        ["touch x", "x=$(touch x)", "echo | /usr/bin/touch x", "f() { touch x; }", "cp -s a.nc x"]
    {
        refused_at_once("--strict", line, &["line 3", "--strict"]);
    }
    for script in [
        "p=touch; $p x; echo no",
        "eval 'touch x'; echo no",
        ". /dev/stdin <<< 'touch x'",
        "exec touch x",
        "command touch x || echo no",
        "f=-s; (cp $f a.nc x); echo no",
    ] {
        let job = Job::new(script);
        let outcome = job.run("ncrun --strict ../s.sh");
        assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(2), ""));
        assert_eq!(job.names(), "a.nc b.nc");
    }
    Job::new(
        "f() { ncks -h a.nc $1; }; for i in $(seq 2); do f $(printf %02d $i).nc; done; rm 01.nc",
    )
    .agrees_with_bash("ncrun --strict");
}

#[test]
fn limits_of_the_text() {
    let nested = |open: &str, close: &str, depth: usize| {
        format!("{}true{}", open.repeat(depth), close.repeat(depth))
    };
    refused_at_once("--strict", &nested("if true; then ", "; fi", 5000), &["16 deep"]);
    refused_at_once("--strict", &nested("echo $(", ")", 30), &["16 deep"]);
    refused_at_once("--strict", &nested("echo $(", ")", 100_000), &["brackets"]);
    refused_at_once("--strict", "echo {1..99999999999}", &["1000000 words"]);
    refused_at_once("--strict", "echo {1..2000}{1..2000}", &["1000000 words"]);
    refused_at_once("--strict", "echo 99999999999> f", &["descriptor"]);
}

#[test]
fn limits_of_a_run() {
    for (script, word) in [
        ("f() { f; }; f", "200 deep"),
        ("x='eval \"$x\"'; eval \"$x\"", "200 deep"),
        (". \"$0\"", "200 deep"),
        ("x=x; echo $((x))", "refers to itself"),
        ("seq 99999999999", "1000000 words"),
        ("s=$(printf %4000s); while true; do s=$s$s$s$s; done", "64 MiB"),
        ("for ((;;)); do continue; done", "2000000 passes"),
    ] {
        let outcome = Job::new(script).run("ncrun ../s.sh");
        assert!(matches!(outcome.status, Some(1 | 2)), "{script}");
        assert_says(&outcome, &["line 1", word]);
    }
}

#[test]
fn a_script_that_is_not_there_or_not_text() {
    let job = Job::new("");
    assert_says(&job.run("ncrun nothing.sh"), &["nothing.sh"]);
    assert_says(&job.run("ncrun a.nc"), &["not a shell script"]);
    assert_says(&job.run("ncrun"), &["name a script"]);
}
