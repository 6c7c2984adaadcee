//! `-A`.

use std::os::unix::fs::MetadataExt;

use crate::support::Dir;

const TARGET: &str = r#"
dimensions: time=UNLIMITED; lat=3;
variables: double time(time); float lat(lat); lat:mine="kept"; float tas(time,lat); tas:units="K"; tas:mine="kept";
  :title="target"; :mine="kept"; :history="made";
data: time=1,2; lat=-30,0,30; tas=1,2,3,4,5,6;"#;

/// `target.nc` as above, and `source.nc` with these dimensions, variables and values.
fn pair(kind: &str, source: &str) -> Dir {
    let dir = Dir::new();
    dir.ncgen("target.nc", kind, TARGET);
    dir.ncgen("source.nc", kind, source);
    dir
}

fn source(time: &str, lat: &str, values: &str) -> String {
    format!(
        r#"dimensions: time=UNLIMITED; lat=3; x=2;
        variables: double time(time); float lat(lat); lat:units="degrees_north"; float tas(time,lat); tas:units="K";
          short pr(time,lat); pr:_FillValue=-1s; int extra(x); :title="source"; :history="fetched";
        data: time={time}; lat={lat}; tas={values}; pr={values}; extra=8,9;"#
    )
}

#[test]
fn appending_gives_nco_s_file() {
    for kind in ["nc3", "nc4"] {
        let dir = pair(kind, &source("1,2", "-30,0,30", "7,8,9,10,11,12"));
        for flags in ["", "-v pr", "-v tas", "-C -v extra", "-M -v pr", "-M"] {
            dir.ok(&format!("cp target.nc ours.nc; ncks -A -h {flags} source.nc ours.nc"));
            dir.peer(&format!("cp target.nc theirs.nc; ncks -A -h {flags} source.nc theirs.nc"));
            assert_eq!(dir.dump("", "ours.nc"), dir.dump("", "theirs.nc"), "{kind} {flags}");
        }
    }
}

#[test]
fn new_variables_go_in_in_place_and_others_through_a_copy() {
    let dir = pair("nc4", &source("1,2", "-30,0,30", "7,8,9,10,11,12"));
    // A small netCDF-4 file with only one name would be edited as a copy.
    dir.ok("ln target.nc link.nc");
    let inode = || dir.path("target.nc").metadata().unwrap().ino();
    for (flags, in_place) in [("-v pr", true), ("--atomic -v extra", false), ("-v tas", false)] {
        let before = inode();
        dir.ok(&format!("ncks -A {flags} source.nc target.nc"));
        assert_eq!(inode() == before, in_place, "{flags}");
    }
    for name in ["pr", "tas", "extra"] {
        assert_eq!(dir.values("target.nc", name), dir.values("source.nc", name));
    }
}

#[test]
fn records_that_one_file_lacks_are_missing() {
    for kind in ["nc3", "nc4"] {
        let dir = pair(kind, &source("1", "-30,0,30", "7,8,9"));
        dir.ok("ncks -A source.nc target.nc");
        assert_eq!(dir.values("target.nc", "pr"), [7., 8., 9., -1., -1., -1.]);
        assert_eq!(dir.values("target.nc", "tas"), [7., 8., 9., 4., 5., 6.]);

        for flags in ["-v pr", "-C -v pr"] {
            let dir = pair(kind, &source("1,2,3", "-30,0,30", "1,1,1,2,2,2,3,3,3"));
            dir.ok(&format!("ncks -A {flags} source.nc target.nc"));
            assert_eq!(dir.values("target.nc", "pr"), dir.values("source.nc", "pr"));
            assert!(
                dir.dump("-v tas", "target.nc").contains("4, 5, 6,\n  _, _, _ ;"),
                "{kind} {flags}"
            );
        }
    }
}

#[test]
fn a_reversed_coordinate_is_refused_unless_it_is_named() {
    let dir = pair("nc3", &source("1,2", "30,0,-30", "7,8,9,10,11,12"));
    dir.ok("cp target.nc before.nc");
    dir.refuses("ncks -A -v pr source.nc target.nc", &["lat", "ncpdq -a -lat"]);
    dir.refuses("ncks -A -C -v pr source.nc target.nc", &["lat"]);
    dir.ok("cmp target.nc before.nc; ncks -A -v lat source.nc target.nc");
    assert_eq!(dir.values("target.nc", "lat"), [30., 0., -30.]);
}

#[test]
fn a_coordinate_that_differs_is_refused() {
    let dir = pair("nc3", &source("1,2", "-20,0,20", "7,8,9,10,11,12"));
    dir.refuses("ncks -A -v pr source.nc target.nc", &["lat", "ncremap", "--as-stored"]);
    dir.ok("ncks -A --as-stored -v pr source.nc target.nc");
    assert_eq!(dir.values("target.nc", "pr"), dir.values("source.nc", "pr"));
}

#[test]
fn stale_packing_does_not_outlive_the_values_that_it_described() {
    let dir = Dir::new();
    dir.ncgen("target.nc", "nc3", "dimensions: x=2; variables: short v(x); v:scale_factor=0.1; v:_FillValue=-1s; data: v=1,2;");
    dir.ncgen("source.nc", "nc3", "dimensions: x=2; variables: float v(x); data: v=0.5,70000;");
    dir.ok("ncks -A -h source.nc target.nc");
    assert_eq!(dir.dump("", "target.nc"), dir.dump("", "source.nc"));
}

#[test]
fn shapes_that_differ_are_refused() {
    let dir = pair("nc3", "dimensions: lat=2; x=3; variables: int a(lat); float tas(x);");
    dir.refuses("ncks -A -v a source.nc target.nc", &["target.nc", "lat has 2", "3"]);
    dir.refuses("ncks -A -v tas source.nc target.nc", &["tas", "x=3", "time=2, lat=3"]);
}

#[test]
fn the_source_s_history_is_kept_apart() {
    let dir = pair("nc4", &source("1,2", "-30,0,30", "7,8,9,10,11,12"));
    dir.ok("ncks -A -v pr source.nc target.nc");
    let header = dir.dump("-h", "target.nc");
    assert!(header.contains(r#": ncks -A -v pr source.nc target.nc\nmade" ;"#), "{header}");
    assert!(
        header.contains(
            r#": Appended file source.nc had following \"history\" attribute:\nfetched\n" ;"#
        ),
        "{header}"
    );
}

#[test]
fn appending_to_nothing_creates_the_file() {
    let dir = pair("nc3", TARGET);
    dir.ok("ncks -A -h --no_abc -v tas source.nc new.nc");
    assert_eq!(dir.dump("", "new.nc"), dir.dump("", "source.nc"));
}
