//! `--resume` skips exactly the commands whose inputs and arguments have not changed.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use crate::harness::{Job, assert_says};

const SCRIPT: &str = "set -e
mkdir out
for f in a b; do
    ncks -h -O -d x,0,1 $f.nc tmp.nc
    ncwa -h -a time tmp.nc mean.nc
    ncatted -h -a from,global,o,c,$f mean.nc
    mv mean.nc out/$f.nc
    ncks -H -C -s '%g ' -v v -d time,0 tmp.nc
done
rm tmp.nc
ncks -h -A -v w out/a.nc both.nc
ncks -h -A -v ${1:-v} out/a.nc both.nc
ncbo -h out/b.nc out/a.nc difference.nc";

/// Resumes, and gives the standard output and the files that were written.
fn resume(job: &Job) -> (String, String) {
    let stamps = || -> BTreeMap<_, _> {
        let files = job.tree().into_keys().filter(|name| !name.ends_with('/'));
        files
            .map(|name| {
                (
                    job.path(&name)
                        .metadata()
                        .map(|file| (file.ino(), file.modified().unwrap()))
                        .unwrap(),
                    name,
                )
            })
            .map(|(stamp, name)| (name, stamp))
            .collect()
    };
    let before = stamps();
    let stdout = job.ok("ncrun --resume ../s.sh").stdout;
    let changed: Vec<_> = stamps()
        .into_iter()
        .filter(|(name, stamp)| before.get(name) != Some(stamp))
        .map(|(name, _)| name)
        .collect();
    (stdout, changed.join(" "))
}

#[test]
fn only_what_changed_is_done_again() {
    let job = Job::new(SCRIPT);
    let (stdout, tree) = (job.ok("ncrun ../s.sh").stdout, job.tree());
    for _ in 0..2 {
        assert_eq!(resume(&job), (stdout.clone(), String::new()));
    }
    assert!(
        job.ok("ncrun --resume --dry-run ../s.sh")
            .stdout
            .contains("Commands  0, and 11 already done")
    );
    job.ok("rm out/b.nc");
    assert_eq!(resume(&job).1, "out/b.nc");
    assert!(job.tree() == tree);

    job.ok("ncbo -h -O --op_typ=add b.nc b.nc b.nc");
    assert_eq!(resume(&job).1, "difference.nc out/b.nc");
    assert_eq!(job.values("difference.nc"), [202.5, 203.5]);
    job.script(&SCRIPT.replace("ncbo -h", "ncbo -h --op_typ=add"));
    assert_eq!(resume(&job).1, "difference.nc");
    assert_eq!(job.values("difference.nc"), [207.5, 210.5]);
}

#[test]
fn a_failed_run_is_finished() {
    let job = Job::new(SCRIPT);
    assert_eq!(job.run("ncrun ../s.sh misspelt").status, Some(1));
    assert_eq!(resume(&job).1, "both.nc difference.nc");
    let resumed = job.tree();
    job.reset();
    job.ok("bash ../s.sh");
    assert!(job.tree() == resumed);
}

#[test]
fn an_input_that_was_changed_in_place_is_not_changed_twice() {
    let doubling = "ncbo -h -O --op_typ=add a.nc a.nc a.nc\nncwa -h -O a.nc mean.nc";
    let job = Job::new(doubling);
    job.ok("ncrun ../s.sh");
    assert_eq!(resume(&job).1, "");
    job.script(&doubling.replace("ncwa", "ncwa -y max"));
    assert_eq!(resume(&job).1, "mean.nc");
    assert_eq!(job.values("mean.nc"), [12.]);
    job.script(&doubling.replace("add", "mlt"));
    assert_says(&job.run("ncrun --resume ../s.sh"), &["line 1", "cannot resume", "a.nc"]);
    assert_eq!(job.values("a.nc"), [2., 4., 6., 8., 10., 12.]);
}

#[test]
fn an_include_is_noticed_in_a_program_that_the_script_copies() {
    let job = Job::new("cp main.nco copy.nco; ncap2 -O -S copy.nco a.nc out.nc; rm copy.nco");
    job.ok("echo '#include \"part.nco\"' > main.nco");
    for factor in [2., 3.] {
        job.ok(&format!("echo 'v=v*{factor};' > part.nco; ncrun --resume ../s.sh"));
        assert_eq!(job.values("out.nc")[0], factor);
    }
}

#[test]
fn a_changed_program_or_include_is_noticed() {
    let job = Job::new("ncap2 -O -S main.nco a.nc t.nc; ncwa -O -y max t.nc out.nc");
    for (edit, expected) in [
        ("echo 'v=v*2;' > main.nco", 12.),
        ("echo '#include \"part.nco\"' > main.nco; echo 'v=v*3;' > part.nco", 18.),
        ("echo 'v=v*4;' > part.nco", 24.),
        ("echo '# include \"part.nco\"' > main.nco", 24.),
        ("echo 'v=v*5;' > part.nco", 30.),
    ] {
        job.ok(&format!("{edit}; ncrun --resume ../s.sh"));
        assert_eq!(job.values("out.nc"), [expected]);
    }
}
