//! `umask` and `ulimit` reach the later commands, and only those.

use crate::harness::{Job, as_bash, assert_says, fails_as_bash, left_to_bash};

#[test]
fn umask() {
    as_bash(
        r#"umask 022; ncks -h a.nc 1.nc; ncks -h -4 a.nc t.nc; chmod 666 b.nc; ncks -h a.nc 2.nc
umask 077; ncks -h t.nc -3 3.nc; rm t.nc; echo > text; mkdir d; cp b.nc 4.nc; cp b.nc 2.nc; ncatted -h -a k,global,o,c,v 1.nc
(umask 002; ncks -h a.nc 5.nc; cp -r d e); ncks -h a.nc 6.nc; touch 7
for mask in 27 u=rwx,g=rx,o= g+w a-x,o+r =r 0177; do umask $mask; umask; umask -S; done
ncks -h a.nc 8.nc; umask -p; stat -c '%n %a' *"#,
    );
    fails_as_bash("umask 8; echo $?; umask q+r; echo $?; umask", &["not a mode"]);
    // The subshell fails, and the trap has the script's own mask.
    fails_as_bash(
        "set -e; trap 'echo > t; stat -c %a t' EXIT; (umask 077; ncks no.nc x.nc); echo no",
        &["no.nc"],
    );
}

#[test]
fn ulimit_is_seen_by_the_script_and_its_programs() {
    as_bash(
        r#"show() { echo $(ulimit -S$1) $(ulimit -H -$1) $(bash -c "ulimit -S$1; ulimit -H$1"); }
ulimit -s hard; show s; ulimit -c 0; show c; (ulimit -S -s 4096; show s; ulimit -f 5000 -m 100; show f; show m)
show f; show s; ulimit; ulimit -Sn hard; show n; ncks -h a.nc x.nc"#,
    );
    fails_as_bash(
        "ulimit -s many; echo $?; ulimit -f 100; ulimit -Sf 200; echo $?",
        &["many", "hard"],
    );
}

#[test]
fn a_file_size_limit_stops_only_later_outputs() {
    let script = "ncap2 -h -s 'defdim(\"n\",20000); big[$n]=1.0' a.nc big.nc; ncks -h big.nc before.nc
        (ulimit -f 100; ncks -h big.nc tmp.nc; echo $?; ncks -h big.nc over.nc; rm -f tmp.nc; ncks -h a.nc small.nc)
        ncks -h big.nc after.nc";
    let job = Job::new(script);
    assert_says(&job.agrees_with_bash("ncrun --strict"), &["over.nc"]);
    assert_eq!(job.names(), "a.nc after.nc b.nc before.nc big.nc small.nc");
}

#[test]
fn a_limit_that_operators_would_share_needs_bash() {
    let script = "ncks -h a.nc x.nc; ulimit -t 1000; ulimit -t; ncks -h x.nc y.nc";
    left_to_bash(script, &["ulimit -t"]);
    assert_eq!(Job::new(script).run("ncrun --strict ../s.sh").status, Some(2));
}
