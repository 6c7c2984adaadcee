//! A failure names its line, stops what depends on it, and keeps finished results whole.

use crate::harness::{Job, assert_says, fails_as_bash};

const BEFORE_AND_AFTER: &str = "ncks -h a.nc tmp.nc; ncks -h tmp.nc first.nc; echo one
ncks -h -v nothing a.nc bad.nc FAILURE
mkdir -p late/r; ncks -h b.nc late/x.nc; echo two > log; rm tmp.nc a.nc; ncatted -h -a k,global,o,c,v b.nc; echo three";

#[test]
fn nothing_after_a_fatal_failure_shows() {
    let words = ["s.sh: line 2: ncks", "nothing"];
    for script in [
        format!("set -e; {}", BEFORE_AND_AFTER.replace("FAILURE", "")),
        BEFORE_AND_AFTER.replace("FAILURE", "|| exit 9"),
        BEFORE_AND_AFTER.replace("FAILURE", "|| { echo failed; exit 3; }"),
        format!("set -e; f() {{ ( {} ); }}; f; echo no", BEFORE_AND_AFTER.replace("FAILURE", "")),
        format!(
            "set -e; x=early; trap 'echo $? $x; rm tmp.nc' EXIT; {}",
            BEFORE_AND_AFTER.replace("FAILURE", "; x=late")
        ),
    ] {
        assert_ne!(fails_as_bash(&script, &words).status, Some(0));
    }
}

#[test]
fn without_set_e_independent_work_goes_on() {
    let outcome = fails_as_bash(
        "ncks -h -v nothing a.nc bad.nc\nncwa -h bad.nc worse.nc\nmv worse.nc worst.nc\nncks -h b.nc good.nc\necho *.nc",
        &[
            "line 1: ncks",
            "line 2: ncwa: not run, because line 1 did not make bad.nc",
            "3 commands failed",
        ],
    );
    assert_eq!(outcome.stdout, "a.nc b.nc good.nc\n");
    fails_as_bash("ncks -h -v nothing a.nc bad.nc\nrm bad.nc", &["line 2: rm: bad.nc"]);
    fails_as_bash("(set -e; ncks -h -v nothing a.nc bad.nc; echo no); echo $?", &["line 1"]);
}

#[test]
fn a_failure_that_the_script_examines_is_its_own() {
    fails_as_bash(
        "ncks -h a.nc t.nc
        ncrename -h -v nothing,x t.nc || echo no such variable
        ncrename -h -v nothing,x t.nc 2> /dev/null
        if ! ncks -h -O -v nothing a.nc t.nc; then ncks -h t.nc old.nc; fi
        ncks -h -v nothing a.nc u.nc; echo $?; ncks -h -v nothing a.nc u.nc &
        wait $!; echo $?; x=$(ncks -v nothing a.nc); echo $?; [ -f u.nc ] || echo absent",
        &["line 2: ncrename"],
    );
}

#[test]
fn a_stale_file_is_not_taken_for_a_failed_result() {
    let job = Job::new(
        "for f in a missing b; do\nncks -h -O $f.nc tmp.nc\nncks -h tmp.nc from_$f.nc\ndone",
    );
    assert_says(
        &job.run("ncrun ../s.sh"),
        &["line 2: ncks", "missing.nc", "line 3: ncks: not run"],
    );
    assert_eq!(job.names(), "a.nc b.nc from_a.nc from_b.nc tmp.nc");
}

#[test]
fn an_interrupt_leaves_no_staging_directory() {
    // The read blocks, with one result staged and published: a limit on files keeps none in memory.
    let job = Job::new(
        "ulimit -f 9000\nncks -h a.nc first.nc && echo started\nncks -m first.nc > /dev/null && read line < ../fifo",
    );
    let outcome = job.run(
        "mkfifo ../fifo; ncrun ../s.sh & exec 3> ../fifo; ls -A | grep -c ncrun; kill $!; wait $!",
    );
    assert_eq!((outcome.stdout.as_str(), outcome.status), ("started\n1\n", Some(143)));
    assert_eq!(job.names(), "a.nc b.nc first.nc");
}
