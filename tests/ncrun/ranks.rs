//! Under a real `mpirun`.

use crate::harness::{Job, assert_says};

const MPIRUN: &str = "timeout 60 mpirun --oversubscribe -n 3";

#[test]
fn the_ranks_together_do_what_bash_does() {
    Job::new(&crate::random::script(1)).agrees_with_bash(&format!("{MPIRUN} ncrun"));
}

#[test]
fn other_ranks_run_commands_and_their_failures_are_reported() {
    // Only the first rank may write files of this size.
    let job = Job::new("set -e; for i in 1 2 3; do\nncks -h big.nc copy$i.nc\ndone");
    job.0.ncgen("job/big.nc", "nc3", "dimensions: n = 2500000; variables: double v(n);");
    let limited =
        "bash -c '[ $OMPI_COMM_WORLD_RANK = 0 ] || ulimit -f 16000; exec ncrun -t 1 ../s.sh'";
    let outcome = job.run(&format!("{MPIRUN} {limited}"));
    assert_eq!(outcome.status, Some(1));
    assert_says(&outcome, &["line 2: ncks", "copy1.nc"]);
    assert_eq!(job.names(), "a.nc b.nc big.nc");
}

#[test]
fn bash_runs_once_and_the_mask_reaches_every_rank() {
    for unfollowed in ["alias x=y", "eval 'alias x=y'"] {
        let job = Job::new(&format!(
            "umask 027; for i in 1 2 3 4 5 6; do ncks -h a.nc $i.nc; done; echo before >> log
             {unfollowed}; ncks -h b.nc c.nc; stat -c %a *.nc >> log; exit 7"
        ));
        let outcome = job.agrees_with_bash(&format!("{MPIRUN} ncrun"));
        assert_eq!(outcome.stderr.matches("without the other ranks").count(), 1);
    }
}
