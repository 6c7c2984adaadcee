//! `ncks --csv`, against tables written out here and against what pandas reads back.

use crate::support::{Dir, timed};

const STATIONS: &str = r#"
dimensions: station = 3; time = 2; nv = 2; len = 12; member = 2;
variables:
    double time(time); time:units = "days since 2001-01-01"; time:calendar = "360_day";
        time:bounds = "time_bnds";
    double time_bnds(time, nv);
    char name(station, len);
    float lat(station); float height;
    char crs;
    short tas(station, time); tas:scale_factor = 0.5f; tas:add_offset = 270.f; tas:_FillValue = -1s;
        tas:coordinates = "lat height"; tas:grid_mapping = "crs";
    int elevation(station);
    double pr(time, station); pr:missing_value = -9.;
data:
    time = 58, 59; time_bnds = 58, 59, 59, 60; lat = -1.5, 0.1, 60; height = 2;
    name = "=1+1", "Say \"hi\", x", "Oslo  ";
    tas = 1, 2, _, 4, 5, 6; elevation = 10, 20, 30; pr = 0.1, -9, 1e300, 4, NaN, 6;
"#;

fn stations(kind: &str) -> Dir {
    let dir = Dir::new();
    dir.ncgen("in.nc", kind, STATIONS);
    dir
}

#[test]
fn variables_are_broadcast_by_name_beside_their_labels_and_dates() {
    for kind in ["nc3", "nc4"] {
        let dir = stations(kind);
        let expected = r#"time,name,lat,height,elevation,pr,tas
2001-02-29,'=1+1,-1.5,2.0,10,0.1,270.5
2001-02-29,"Say ""hi"", x",0.1,2.0,20,,
2001-02-29,Oslo,60.0,2.0,30,1e+300,272.5
2001-02-30,'=1+1,-1.5,2.0,10,4.0,271.0
2001-02-30,"Say ""hi"", x",0.1,2.0,20,,272.0
2001-02-30,Oslo,60.0,2.0,30,6.0,273.0
"#;
        dir.peer("ncks in.nc sorted.nc");
        assert_eq!(dir.ok("ncks --csv sorted.nc").stdout, expected);
        assert_eq!(dir.ok("ncks sorted.nc out.CSV; cat out.CSV").stdout, expected);
        for (flags, expected) in [
            (
                "-v tas -d station,2",
                "name,lat,time,height,tas\nOslo,60.0,2001-02-29,2.0,272.5\nOslo,60.0,2001-02-30,2.0,273.0\n",
            ),
            ("-C -v tas -d station,1", "tas\n\"\"\n272.0\n"),
            (
                "-v time_bnds -F -d time,2",
                "time,nv,time_bnds\n2001-02-30,1,2001-02-30\n2001-02-30,2,2001-03-01\n",
            ),
            ("-C -v pr --missing=fill -d station,1", "pr\n-9.0\nNaN\n"),
            ("-v height", "height\n2.0\n"),
        ] {
            assert_eq!(dir.ok(&format!("ncks --csv {flags} in.nc")).stdout, expected, "{flags}");
        }
    }
}

#[test]
fn a_column_of_dates_has_one_precision_and_an_index_counts_in_the_file() {
    let dir = Dir::new();
    timed(&dir, "in.nc", "0, 0.25, _", "int v(time, x);", "v = 1, 2, 3, 4, 5, 6;");
    assert_eq!(
        dir.ok("ncks --csv -d x,1 in.nc").stdout,
        "time,x,v\n2000-01-01T00:00:00,1,2\n2000-01-01T06:00:00,1,4\n,1,6\n"
    );
    dir.ncgen(
        "wrf.nc",
        "nc3",
        r#"dimensions: Time = UNLIMITED; DateStrLen = 19; variables: char Times(Time, DateStrLen);
        float T2(Time); data: Times = "2000-01-24_12:00:00"; T2 = 280;"#,
    );
    assert_eq!(dir.ok("ncks --csv -v T2 wrf.nc").stdout, "Times,T2\n2000-01-24T12:00:00,280.0\n");
    dir.ncgen("empty.nc", "nc3", "dimensions: time = UNLIMITED; variables: float v(time);");
    assert_eq!(dir.ok("ncks --csv empty.nc").stdout, "time,v\n");
}

#[test]
fn a_valid_range_is_judged_before_the_first_row() {
    let dir = Dir::new();
    let cdl =
        "dimensions: x = 2; variables: float v(x); v:valid_range = 0.f, 1.f; data: v = 280, 290;";
    dir.ncgen("in.nc", "nc3", cdl);
    let outcome = dir.ok("ncks --csv in.nc");
    assert_eq!(outcome.stdout, "x,v\n0,280.0\n1,290.0\n");
    assert!(outcome.stderr.contains("stale"), "{}", outcome.stderr);
    assert_eq!(dir.ok("ncks --csv --missing=valid in.nc").stdout, "x,v\n0,\n1,\n");
}

#[test]
fn pandas_reads_back_every_bit_whatever_the_storage_and_the_memory() {
    let dir = Dir::new();
    dir.python(
        r#"
import netCDF4, numpy as np
rng, shape = np.random.default_rng(1), (30, 40, 50)
with netCDF4.Dataset("in.nc", "w") as nc:
    for name, size in zip(["time", "y", "x"], shape):
        nc.createDimension(name, size)
    nc.createVariable("time", "i4", "time")[:] = 7 * np.arange(30)
    nc["time"].units = "hours since 2000-02-28"
    nc.createVariable("lat", "f8", ("y", "x"))[:] = rng.random(shape[1:])
    for name, kind, bits in [("a", "f4", "u4"), ("b", "f8", "u8")]:
        values = rng.integers(0, np.iinfo(bits).max, shape, bits).view(kind)
        dims, values = (("time", "y", "x"), values) if name == "a" else (("x", "y", "time"), values.T)
        nc.createVariable(name, kind, dims, zlib=True, chunksizes=(30, 2, 2))[:] = values
        nc[name].coordinates = "lat"
"#,
    );
    dir.ok("ncks in.nc out.csv; ncks --csv -t 1 --memory 64M in.nc | cmp - out.csv");
    dir.python(
        r#"
import numpy as np, pandas as pd, xarray as xr
ours = pd.read_csv("out.csv", parse_dates=["time"], float_precision="round_trip")
theirs = xr.open_dataset("in.nc").to_dataframe(["time", "y", "x"]).reset_index()
assert list(ours) == ["time", "y", "x", "lat", "a", "b"], list(ours)
for name in ours:
    np.testing.assert_array_equal(ours[name].astype(theirs[name].dtype), theirs[name])
"#,
    );
}

#[test]
fn what_does_not_make_a_table_is_refused_and_leaves_no_file() {
    let dir = stations("nc3");
    dir.write("old.csv", "kept");
    for (command, words) in [
        (
            "-v tas,time_bnds in.nc out.csv",
            &["in.nc", "time_bnds(time=2, nv=2)", "tas(station=3, time=2)", "-v"][..],
        ),
        ("in.nc old.csv", &["old.csv exists", "-O"]),
        ("-A in.nc old.csv", &["-A"]),
        ("--csv in.nc out.nc", &["--csv", ".csv"]),
        ("--csv --json in.nc", &["--json"]),
        ("--csv -s %f in.nc", &["-s"]),
        ("-L 1 in.nc out.csv", &["-L"]),
        ("--missing=fill in.nc out.nc", &["--missing", "--csv"]),
        ("--dry-run in.nc absent/out.csv", &["absent"]),
    ] {
        dir.refuses(&format!("ncks {command}"), words);
    }
    assert!(dir.ok("ncks --dry-run in.nc out.csv").stdout.starts_with("time   "));
    dir.refuses("ulimit -f 0; ncks -O in.nc old.csv", &["old.csv"]);
    assert_eq!(dir.listing(), ["in.nc", "old.csv"]);
    assert_eq!(
        dir.ok("cat old.csv; ncks -O -v height in.nc old.csv; cat old.csv").stdout,
        "keptheight\n2.0\n"
    );
}
