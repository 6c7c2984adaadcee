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

#[test]
fn intermediates_stay_in_the_memory_of_the_ranks_and_pass_between_them() {
    let job = Job::new(
        "set -e; for i in 1 2 3; do ncap2 -v -s \"v=v*0+$i\" big.nc t$i.nc; done
         for i in 1 2 3; do ncatted -a number,v,c,i,$i t$i.nc; ncwa t$i.nc mean$i.nc; done
         nces -y ttl t1.nc t2.nc t3.nc all.nc; ncwa all.nc total.nc; rm t?.nc all.nc",
    );
    job.0.python(
        "import netCDF4\nwith netCDF4.Dataset('job/big.nc', 'w', format='NETCDF3_CLASSIC') as nc:
            nc.createDimension('n', 2500000); nc.createVariable('v', 'f8', 'n')[:] = 7",
    );
    // No rank can write a file as large as an intermediate.
    job.ok(&format!("{MPIRUN} bash -c 'ulimit -f 16000; exec ncrun -t 1 ../s.sh'"));
    let means = ["mean1.nc", "mean2.nc", "mean3.nc", "total.nc"].map(|name| job.values(name));
    assert_eq!(means, [[1.0], [2.0], [3.0], [6.0]]);
}

#[test]
fn a_result_in_the_memory_of_another_rank_reaches_the_disk_when_it_must() {
    let job = Job::new(
        "set -e; for i in 1 2 3 4; do ncks -h -4 a.nc t$i.nc; cp t$i.nc u$i.nc; done
         for i in 1 2 3 4; do ncks -h -A -v w t1.nc u$i.nc; ncks -h -3 u$i.nc kept$i.nc; done
         for i in 1 2 3 4; do ncks -h b.nc v$i.nc; done
         ncks -H -C -v w u4.nc; rm t?.nc u?.nc; ncks -h absent.nc never.nc; rm v?.nc",
    );
    job.agrees_with_bash(&format!("{MPIRUN} ncrun -t 1"));
}
