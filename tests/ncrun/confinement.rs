//! With `--confine`, operators and built-ins alike read only the data and write only their own directory.

use crate::harness::{Job, assert_says};

/// Beside `job`: `data`, which may be read and has a link out of it, and `private`.
fn job(script: &str) -> Job {
    let job = Job::new(script);
    job.ok("mkdir ../data ../private; cp a.nc ../data/d.nc; cp a.nc ../private/p.nc; ln -s ../private ../data/out");
    job
}

#[test]
fn data_can_be_read_and_results_written() {
    let job = job(
        "set -e; mkdir -p $PWD/r/s; ncks ../data/*.nc r/x.nc; cp ../data/d.nc r/s; here=$PWD; cd ../data; ncwa d.nc $here/m.nc; echo * > $here/list",
    );
    job.ok("ncrun --confine ../data ../s.sh");
    assert_eq!(job.names(), "a.nc b.nc list m.nc r/ r/s/ r/s/d.nc r/x.nc");
}

#[test]
fn every_route_out_is_refused() {
    let job = job("");
    let outside = || job.ok("cd ..; find data private -printf '%p %s %T@\n' | sort").stdout;
    let before = outside();
    for line in [
        "ncks ../private/p.nc x.nc",
        "ncks -p ../data/out p.nc x.nc",
        "ncks a.nc ../data/x.nc",
        "ncatted -a k,global,o,c,v ../data/d.nc",
        "cp ../private/p.nc x.nc",
        "cp -r ../data/out/. x",
        "cp a.nc ../data",
        "mv ../data/d.nc x.nc",
        "mv a.nc ../private/x.nc",
        "rm ../data/d.nc",
        "rm -rf ../private",
        "rm -rf ../job",
        "mkdir -p ../data/x/y",
        "cd ../private",
        "echo > ../data/x",
        "source ../private/p.nc",
        "eval 'cp ../private/p.nc x.nc'",
        "mapfile x < ../private/p.nc",
        "pushd ../private",
        "pushd ../data/out",
        "exec ncks ../private/p.nc x.nc",
        "read x < ../private/p.nc",
    ] {
        job.script(line);
        let outcome = job.run("ncrun --confine ../data ../s.sh");
        assert_eq!(outcome.status, Some(1), "{line}");
        assert_says(&outcome, &["outside"]);
        assert_eq!((job.names().as_str(), &outside()), ("a.nc b.nc", &before), "{line}");
    }
    job.script(
        "echo ../* ../data/out/*; [ -e ../private/p.nc ] || [ -s ../private/p.nc ] || echo unseen",
    );
    assert_eq!(job.ok("ncrun --confine ../data ../s.sh").stdout, "../* ../data/out/*\nunseen\n");
}

#[test]
fn the_path_and_the_environment_lead_nowhere_else() {
    let job = job("PATH=../private; source lib.sh; type -P lib.sh || echo unseen; f");
    job.ok("echo 'echo seen' > ../private/lib.sh; chmod +x ../private/lib.sh");
    let outcome = job.run("f() { echo imported; }; export -f f; ncrun --confine ../data ../s.sh");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(2), "unseen\n"));
    job.script("umask 777; mkdir shut");
    assert_says(&job.run("ncrun --confine ../data ../s.sh"), &["shuts out the owner"]);
}
