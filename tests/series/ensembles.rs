//! nces and ncecat.

use crate::fixtures::{assert_header_has, result, same_as_nco, three_files};
use crate::support::{Dir, assert_close, timed};

#[test]
fn statistics_across_files_are_ncos() {
    let commands = [
        "nces a.nc b.nc",
        "ncea -y max -x -v packed a.nc b.nc",
        "nces -y rms -d time,0,2 a.nc b.nc c.nc",
        "nces -w 1,3 a.nc b.nc",
        "nces -w scalar -v v,scalar a.nc b.nc",
        "nces -N -w 1,3 -v v a.nc b.nc",
    ];
    same_as_nco(&three_files("nc3"), &commands);
    same_as_nco(&three_files("nc4"), &commands[..1]);
}

#[test]
fn files_are_stacked_as_by_nco() {
    let commands = [
        "ncecat a.nc b.nc",
        "ncecat -u member -v v -d time,1,2 a.nc b.nc c.nc",
        "ncecat -4 --mrd -v v a.nc b.nc",
        "ncecat --gag a.nc c.nc",
        "ncecat -G run_ -v v -d time,0 a.nc c.nc",
        "ncecat -G runs/ -M -v fixed a.nc c.nc",
    ];
    let dir = three_files("nc3");
    same_as_nco(&dir, &commands);
    dir.ok("ncecat -h -M a.nc b.nc bare.nc; cp a.nc 'x:1.nc'; ncecat --gag x:1.nc b.nc groups.nc");
    assert!(!dir.dump("-h", "bare.nc").contains("title"));
    assert_eq!(dir.values("groups.nc", "x:1/scalar"), [1.0]);
}

#[test]
fn each_member_is_cut_by_its_own_dates() {
    let dir = Dir::new();
    timed(&dir, "a.nc", "0, 1, 2", "float v(time);", "v = 1, 2, 3;");
    timed(&dir, "b.nc", "1, 2, 3, 4", "float v(time);", "v = 10, 20, 30, 40;");
    assert_eq!(result(&dir, "nces -d time,2000-01-02,2000-01-03 a.nc b.nc", "v"), [6.0, 11.5]);
    assert_close(&result(&dir, "nces -y var -d time,1. a.nc b.nc", "v"), &[32.0], 1e-7);
}

#[test]
fn a_scalar_time_becomes_the_new_coordinate() {
    let dir = Dir::new();
    for (name, year) in [("a.nc", 2001), ("b.nc", 2002)] {
        let time = format!("double time; time:units = \"days since {year}-01-01\";");
        dir.ncgen(
            name,
            "nc3",
            &format!("variables: {time} float v; v:coordinates = \"time\"; data: time = 5; v = 1;"),
        );
    }
    assert_eq!(result(&dir, "ncecat -u time a.nc b.nc", "time"), [5.0, 370.0]);
}

fn models(dir: &Dir, name: &str, members: &[i32]) {
    let member = |&n: &i32| {
        format!(
            "group: m{n} {{ dimensions: x = 2; variables: float x(x); float tas(x); data: x = 1, 2; tas = {n}, {}; }}",
            10 * n
        )
    };
    let members: String = members.iter().map(member).collect();
    let other = "group: giss { group: r1 { variables: float tas; data: tas = 1; } group: r2 { variables: float tas; data: tas = 2; } }";
    dir.ncgen(
        name,
        "nc4",
        &format!("variables: float top; data: top = 7; group: cesm {{ {members} }} {other}"),
    );
}

#[test]
fn sibling_groups_are_members() {
    let dir = Dir::new();
    models(&dir, "a.nc", &[1, 2]);
    models(&dir, "b.nc", &[3, 4, 5]);
    dir.peer("nces --nsm_grp a.nc a.nc theirs.nc");
    for variable in ["top", "cesm/tas", "cesm/x", "giss/tas"] {
        assert_eq!(
            result(&dir, "nces --nsm_grp a.nc a.nc", variable),
            dir.values("theirs.nc", variable)
        );
    }
    assert_eq!(result(&dir, "nces --nsm_grp a.nc b.nc", "cesm/tas"), [3.0, 30.0]);
    assert!(!dir.dump("-h", "out.nc").contains("m1"));
    assert_eq!(result(&dir, "nces --nsm_grp -w 3,2 -g cesm a.nc b.nc", "cesm/tas"), [2.75, 27.5]);
    assert_eq!(
        result(&dir, "nces --nsm_grp --nsm_sfx=_max -y max a.nc b.nc", "cesm/cesm_max/tas"),
        [5.0, 50.0]
    );
    assert_header_has(&dir, "out.nc", &[":ensemble_source = \"/cesm/cesm_max\""]);
}

#[test]
fn aggregated_files_are_an_ensemble_of_groups() {
    let dir = three_files("nc3");
    dir.ok("ncecat --gag -v scalar a.nc b.nc c.nc groups.nc");
    assert_eq!(result(&dir, "nces --nsm_grp groups.nc", "scalar"), [11.0]);
}
