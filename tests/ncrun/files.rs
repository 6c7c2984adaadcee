//! Operators and built-ins see and leave the files that they would under bash.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::harness::{Job, as_bash, fails_as_bash};

#[test]
fn a_name_that_is_used_again_and_edits_in_place() {
    as_bash(
        "for i in 0 1 2; do for f in a b; do
            ncks -h -O -d x,$i $f.nc tmp.nc
            ncatted -h -a step,global,o,i,$i tmp.nc
            ncks -h -O -v v tmp.nc tmp.nc
            ncrename -h -v v,v_$f$i tmp.nc
            ncks -h -A tmp.nc all.nc
            cp tmp.nc ${f}_$i.nc
        done; done
        ncks -h -O a.nc before.nc; ncatted -h -a edited,global,o,c,yes a.nc; ncks -h -O ./a.nc after.nc
        rm tmp.nc",
    );
}

#[test]
fn globs_and_tests_see_what_earlier_commands_will_have_made() {
    let outcome = as_bash(
        "mkdir -p out/deep; for i in 0 1 2; do ncks -h -d x,$i a.nc out/p$i.nc; done
        rm out/p1.nc; cp b.nc out/.hidden.nc; mv out/p2.nc out/deep/
        echo out/* out/*/ */*/p?.nc out/[!d]* out/.*.nc none* out/p[0-9].nc \"out/*\"
        for f in out/p0.nc out/p1.nc out/deep; do [ -f $f ] && echo file $f; [ -e $f ] || echo no $f; done
        [ -s out/p0.nc ] && ncrcat -h out/p*.nc out/deep/*.nc joined.nc
        shopt -s nullglob; echo none* .; set -f; echo *",
    );
    assert!(outcome.stdout.starts_with("out/deep out/p0.nc out/deep/ out/deep/p2.nc "));
}

#[test]
fn what_operators_print_comes_in_order_and_can_be_used() {
    as_bash(
        r#"for i in 0 1 2; do echo "x $i"; ncks -h -O -d x,$i a.nc t.nc; ncks -H -C -s '%g\n' -v v t.nc; done
        last=$(ncks -H -C -s '%g' -v w t.nc); ncks -h -d x,$((last - 2)) b.nc picked.nc
        ncks -H -C -s '%g\n' -v v picked.nc | sort -r | head -3; ncks -m t.nc > header.txt; grep -c double header.txt
        ls a.nc b.nc | ncrcat -h -H -o listed.nc; printf '%s\n' b.nc a.nc > list; ncrcat -h -H other.nc < list
        ncks -h -O a.nc late.nc & ncks -h -O b.nc later.nc & wait; cksum late*.nc; ncks --version > /dev/null 2>&1"#,
    );
}

#[test]
fn directories_and_links() {
    as_bash(
        "mkdir d e; cd d; ncks -h ../a.nc one.nc; basename $PWD; cp one.nc ../b.nc ../e; cd - > /dev/null
        cp -r d f; mv d g; ncks -h g/one.nc f/two.nc; mv e f; rm -r g; mkdir g; rmdir g; rm -rf none no/such
        for i in 1 2; do mkdir w; ncks -h a.nc w/t.nc; ncks -h w/t.nc kept$i.nc; rm -r w; done
        ln -s a.nc link.nc; ln -s f there; ln b.nc hard.nc
        ncatted -h -a via,global,o,c,link link.nc; ncks -h a.nc there/seen.nc; ncks -h -O -v w b.nc link.nc
        ncatted -h -a via,global,o,c,hard hard.nc; ncks -h b.nc through.nc
        cp link.nc plain.nc; mv link.nc moved.nc; cd there; cd ..; pwd; rm there; cp -p a.nc with_flag.nc",
    );
}

#[test]
fn built_ins_fail_as_the_programs_do() {
    fails_as_bash(
        "rm no.nc a.nc; echo $?; mv no.nc x; echo $?; cp b.nc b.nc; echo $?; mkdir d d; echo $?; mkdir p/q; echo $?
        rm d; echo $?; cp d e; echo $?; cp b.nc d; rmdir d; echo $?; cp b.nc no/; echo $?; mv b.nc d/b.nc x; echo $?
        ncks -h b.nc d/b.nc; echo $?; ncks -h b.nc no/c.nc; echo $?; ncks --nonsense b.nc; echo $?; rm -r .; echo $?",
        &["rm: no.nc", "same file", "exists"],
    );
}

#[test]
fn history_is_what_separate_commands_write() {
    let job = Job::new(
        "ncks -O -v v a.nc t.nc\nncatted -a 'note,v,o,c,two words' t.nc\nncwa -a x t.nc ./out.nc\nrm t.nc",
    );
    let history = |runner: &str| {
        job.reset();
        job.ok(&format!("{runner} ../s.sh"));
        let file = job.0.open("job/out.nc");
        let text = String::try_from(file.attribute("history").unwrap().value().unwrap()).unwrap();
        text.lines().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect::<Vec<_>>()
    };
    let expected = history("bash");
    assert_eq!(expected.len(), 3);
    assert_eq!(history("ncrun"), expected);
}

#[test]
fn intermediates_stay_off_the_disk_where_they_fit() {
    // No file may be larger than 8 KiB, and the intermediate takes 4 MB.
    let job = Job::new(
        "set -e\nncap2 -h -s 'defdim(\"n\",1000000); big[$n]=1f' a.nc big.nc\nncwa -h -a n big.nc mean.nc\nrm big.nc",
    );
    assert_ne!(job.run("ulimit -f 8; ncrun -t 16 --memory 64M ../s.sh").status, Some(0));
    job.ok("ulimit -f 8; ncrun ../s.sh");
    assert_eq!(job.values("mean.nc"), [1., 2., 3., 4., 5., 6.]);
    job.agrees_with_bash("ncrun -t 16 --memory 64M");
}

#[test]
fn netcdf4_results_that_passed_through_memory_are_the_same() {
    let job = Job::new(
        "ncks -h -4 -L 1 --cnk_dmn x,2 a.nc t.nc; ncks -h -G g t.nc u.nc; ncks -h -A t.nc u.nc; rm t.nc
        if ncatted -h -a note,v,o,sng,x u.nc; then echo edited; fi",
    );
    let dump = |runner: &str| {
        job.reset();
        job.ok(&format!("{runner} ../s.sh"));
        job.0.dump("-s", "job/u.nc")
    };
    assert_eq!(dump("ncrun"), dump("bash"));
}

#[test]
fn an_edit_keeps_the_mode_and_a_large_file_is_not_copied() {
    let job = Job::new(
        "for f in a.nc big.nc; do ncks -h -O -v w $f old_$f; ncrename -h -v w,z $f; ncks -h -O -v z $f new_$f; done",
    );
    job.0.ncgen(
        "job/big.nc",
        "nc3",
        "dimensions: n = 1200000; variables: double w; double v(n); data: w = 1;",
    );
    std::fs::set_permissions(job.path("a.nc"), PermissionsExt::from_mode(0o640)).unwrap();
    let inode = job.path("big.nc").metadata().unwrap().ino();
    job.ok("ncrun -e -t 3 ../s.sh");
    assert_eq!(job.path("big.nc").metadata().unwrap().ino(), inode);
    assert_eq!(job.path("a.nc").metadata().unwrap().mode() & 0o777, 0o640);
    assert_eq!(job.0.values("job/old_big.nc", "w"), job.0.values("job/new_big.nc", "z"));
}

#[test]
fn a_closed_pipe_ends_the_script_quietly() {
    let job = Job::new("while true; do echo line; done");
    let outcome = job.ok("ncrun ../s.sh | head -1");
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("line\n", ""));
}

#[test]
fn the_longest_path_goes_first() {
    let job = Job::new("ncks a.nc short.nc\nncwa big.nc long.nc");
    job.0.ncgen("job/big.nc", "nc3", "dimensions: n = 3000000; variables: double v(n);");
    let outcome = job.ok("ncrun -t 1 --progress ../s.sh");
    let written = |name: &str| job.path(name).metadata().unwrap().modified().unwrap();
    assert!(written("long.nc") <= written("short.nc"));
    assert!(outcome.stderr.starts_with("progress 0.000\n"), "{}", outcome.stderr);
}

#[test]
fn later_commands_see_the_pieces_of_a_split_and_earlier_ones_do_not() {
    let script = "set -e; ncks -h b.nc p1.nc; ncks -h p1.nc before.nc; ncks -h -v v a.nc tmp.nc
        ncks -h -O --split x tmp.nc p{}.nc; rm tmp.nc
        ncecat -h p?.nc joined.nc; ncks p1.nc p1.csv
        rm p?.nc; ncks -h --split x b.nc p{}.nc; ncks --csv -v w p2.nc";
    assert_eq!(as_bash(script).stdout, "x,w\n0,3.0\n");
    let job = Job::new(script);
    job.ok("ncrun --confine . ../s.sh; rm before.nc joined.nc p1.csv p1.nc");
    let report = job.ok("ncrun --dry-run ../s.sh").stdout;
    assert!(report.contains("ncecat") && !report.contains("Not counted"), "{report}");
    fails_as_bash("set -e; ncks --split y a.nc p{}.nc; ncks a.nc never.nc", &["--split y"]);
}
