//! `--rec_apn`.

use std::os::unix::fs::MetadataExt;

use crate::fixtures::three_files;
use crate::support::{Dir, timed};

#[test]
fn records_are_appended_in_place_as_by_nco() {
    for kind in ["nc3", "nc4"] {
        let dir = three_files(kind);
        // A small netCDF-4 file with only one name would be edited as a copy.
        dir.peer("cp a.nc ours.nc; ln ours.nc link.nc; ncrcat -h a.nc b.nc c.nc theirs.nc");
        let inode = || std::fs::metadata(dir.path("ours.nc")).unwrap().ino();
        let before = inode();
        assert_eq!(dir.ok("ncrcat -h --rec_apn b.nc c.nc ours.nc").stderr, "");
        assert_eq!(dir.dump("", "ours.nc"), dir.dump("", "theirs.nc"));
        assert_eq!(inode(), before);
    }
}

#[test]
fn a_mean_is_appended_in_the_outputs_own_packing() {
    let dir = three_files("nc3");
    dir.ok("cp c.nc out.nc; ncra --rec_apn -d time,0,2 b.nc out.nc");
    assert_eq!(dir.values("out.nc", "packed"), [21., 22., 23., 12.]);
    assert_eq!(dir.values("out.nc", "scalar"), [21.]);
    dir.ok("ncra --rec_apn -v v a.nc new.nc; ncra --rec_apn -v v -w 1,0 b.nc c.nc new.nc");
    assert_eq!(dir.values("new.nc", "v"), [5.5, 15.5]);
}

#[test]
fn new_records_take_the_outputs_origin_or_widen_it() {
    let dir = Dir::new();
    timed(&dir, "out.nc", "0", "short v(time); float f(x);", "v = 1; f = 3, 4;");
    let variables = "double time(time); time:units = \"hours since 2000-01-02\"; float v(time);";
    dir.ncgen(
        "b.nc",
        "nc3",
        &format!("dimensions: time = UNLIMITED; variables: {variables} data: time = 12; v = 2.5;"),
    );
    dir.ok("ncrcat --rec_apn b.nc out.nc");
    let all = ["time", "v", "f"].map(|variable| dir.values("out.nc", variable));
    assert_eq!(all, [[0., 1.5], [1., 2.5], [3., 4.]]);
}

#[test]
fn a_refusal_leaves_the_output_as_it_was() {
    let dir = three_files("nc3");
    dir.ok("ncrcat -v v,packed a.nc out.nc");
    let before = std::fs::read(dir.path("out.nc")).unwrap();
    dir.refuses("ncrcat --rec_apn b.nc out.nc", &["out.nc", "whole", "-x"]);
    dir.refuses("ncrcat --rec_apn -O -v v b.nc out.nc", &["-O"]);
    dir.refuses("ncra --rec_apn -N -w 1e6 -v v,packed b.nc out.nc", &["packed", "does not fit"]);
    assert_eq!(std::fs::read(dir.path("out.nc")).unwrap(), before);

    assert!(dir.ok("ncrcat --rec_apn -v v c.nc out.nc").stderr.contains("packed"));
    assert!(dir.dump("-v packed", "out.nc").contains("10, _, _, _ ;"));
}
