//! `--split`: which outputs there are, what they are called and what they hold.

use crate::support::{Dir, assert_close, timed};

fn names(dir: &Dir) -> String {
    dir.listing().join(" ")
}

/// Monthly means from November 2000, each stamped with the end of its month, and time last.
fn months(kind: &str) -> Dir {
    let dir = Dir::new();
    let cdl = r#"
        dimensions: lev = 2; time = 3; nv = 2;
        variables:
            double time(time); time:units = "days since 2000-01-01"; time:calendar = "360_day";
                time:bounds = "time_bnds";
            double time_bnds(time, nv); float lev(lev);
            float ta(lev, time); ta:_FillValue = -9.f; short ps(time);
        data: time = 330, 360, 390; time_bnds = 300, 330, 330, 360, 360, 390; lev = 850, 0.1;
            ta = 1, 2, 3, 4, _, 6; ps = 7, 8, 9;"#;
    dir.ncgen("in.nc", kind, cdl);
    dir
}

#[test]
fn each_piece_is_what_nco_cuts_out() {
    for kind in ["nc3", "nc4"] {
        for (flags, pieces) in [
            ("--split variable", &[("ps", "-v ps"), ("ta", "-v ta")][..]),
            ("--split year", &[("2000", "-d time,0,1"), ("2001", "-d time,2")]),
            ("--split year --months DJF", &[("2001", "-d time,1,2")]),
            ("--split month -d time,0,,2", &[("2000-11", "-d time,0"), ("2001-01", "-d time,2")]),
            ("--split lev -v ta", &[("0.1", "-v ta -d lev,1"), ("850", "-v ta -d lev,0")]),
            ("--split time -d time,1", &[("2001-01-01", "-d time,1")]),
            ("--split nv", &[("0", "-d nv,0"), ("1", "-d nv,1")]),
        ] {
            let dir = months(kind);
            dir.ok(&format!("ncks -h {flags} in.nc p_{{}}.nc"));
            let expected: String = pieces.iter().map(|(name, _)| format!(" p_{name}.nc")).collect();
            assert_eq!(names(&dir), format!("in.nc{expected}"));
            for (name, cut) in pieces {
                dir.peer(&format!("ncks -O -h {cut} in.nc theirs.nc"));
                assert_eq!(
                    dir.dump("", &format!("p_{name}.nc")),
                    dir.dump("", "theirs.nc"),
                    "{flags}"
                );
            }
        }
    }
}

#[test]
fn labels_make_safe_and_distinct_names() {
    let dir = Dir::new();
    let cdl = r#"dimensions: station = 6; variables: string name(station); int v(station);
        data: name = "../up", "New York", "new/york", "", "Tromsø", ".."; v = 0, 1, 2, 3, 4, 5;"#;
    dir.ncgen("in.nc", "nc4", cdl);
    dir.ok("ncks --split station in.nc {}");
    assert_eq!(names(&dir), "3 New_York_1 Tromsø _. _._up in.nc new_york_2");
    assert_eq!(dir.values("new_york_2", "v"), [2.0]);
    assert_eq!(
        dir.ok("ncks --split station in.nc {}.csv; cat Tromsø.csv").stdout,
        "name,v\nTromsø,4\n"
    );
    assert_eq!(
        dir.ok("ncks --split variable -d station,1 in.nc {}.csv; cat v.csv").stdout,
        "name,v\nNew York,1\n"
    );
    let cdl = r#"dimensions: s = 3; variables: string s(s); data: s = "a", "a", "a_1";"#;
    dir.ncgen("alike.nc", "nc4", cdl);
    dir.refuses("ncks --split s alike.nc {}.nc", &["alike.nc", "a_1.nc"]);
}

#[test]
fn chunks_that_span_all_pieces_are_read_once_and_few_files_are_open() {
    let dir = Dir::new();
    dir.python(
        r#"
import netCDF4, numpy as np
with netCDF4.Dataset("in.nc", "w") as nc:
    nc.createDimension("member", 80), nc.createDimension("x", 2000)
    v = nc.createVariable("v", "f4", ("member", "x"), zlib=True, chunksizes=(80, 4))
    v[:] = np.arange(160000).reshape(80, 2000)
"#,
    );
    let command = "ncks -3 --split member in.nc m{}.nc";
    let prediction = dir.ok(&format!("{command} --dry-run=json")).stdout;
    let prediction: serde_json::Value = serde_json::from_str(&prediction).unwrap();
    let size = dir.path("in.nc").metadata().unwrap().len();
    assert!(prediction["read_bytes"].as_u64().unwrap() < 2 * size, "{prediction}");
    assert_eq!(names(&dir), "in.nc");
    dir.ok(&format!("ulimit -n 40; {command}; ncks --split member in.nc n{{}}.nc"));
    assert_eq!(dir.listing().len(), 161);
    let expected = Vec::from_iter((79 * 2000..160_000).map(f64::from));
    assert_close(&dir.values("m79.nc", "v"), &expected, 0.0);
    assert_close(&dir.values("n79.nc", "v"), &expected, 0.0);
}

#[test]
fn a_refusal_or_a_failure_leaves_no_piece() {
    let dir = months("nc3");
    timed(&dir, "gap.nc", "0, _", "", "");
    dir.ncgen("long.nc", "nc3", "dimensions: x = 10001; variables: byte v(x);");
    dir.ok("touch p2001.nc; mkdir 2000");
    for (command, words) in [
        ("year in.nc p{}.nc", &["p2001.nc exists", "-O"][..]),
        ("year in.nc {}/p.nc", &["2001"]),
        ("year in.nc {}/p.csv", &["2001"]),
        ("year in.nc out.nc", &["{}"]),
        ("year in.nc", &["{}"]),
        ("year -A in.nc {}.nc", &["-A", "--split"]),
        ("level in.nc {}.nc", &["in.nc", "did you mean lev"]),
        ("year -v lev in.nc {}.nc", &["dates"]),
        ("month gap.nc {}.nc", &["gap.nc", "not a usable time"]),
        ("x long.nc {}.nc", &["10001", "10000"]),
    ] {
        dir.refuses(&format!("ncks --split {command}"), words);
    }
    assert_eq!(dir.ok("rmdir 2000; ls -A").stdout, "gap.nc\nin.nc\nlong.nc\np2001.nc\n");
    dir.ok("ncks -O --split year in.nc p{}.nc");
    assert_eq!(dir.values("p2001.nc", "ps"), [9.0]);
}
