//! `--area-weights` against geometry, CDO and xarray.

use std::f64::consts::PI;

use crate::files;
use crate::support::{Dir, assert_close, list};

const SPHERE: f64 = 4.0 * PI * 6_371_000.0 * 6_371_000.0;

/// Two zones, from the equator to 30 N and from there to the pole, which have equal areas.
fn zones(extra: &str, bounds: &str, data: &str) -> String {
    format!(
        r#"dimensions: lat = 2; lon = 2; ends = 2;
           variables: double lat(lat); lat:units = "degrees_north"; lat:bounds = "yb"; double yb(lat, ends);
             double lon(lon); lon:units = "degrees_east"; lon:bounds = "xb"; double xb(lon, ends);
             double v(lat, lon); v:cell_measures = "area: cell"; {extra}
           data: lat = 15, 60; yb = {bounds}; lon = 0, 180; xb = 315, 45, 45, 315; v = 1, 2, 3, 4; {data}"#
    )
}

#[track_caller]
fn mean(dir: &Dir, options: &str) -> (f64, String) {
    let stderr = dir.ok(&format!("ncwa -O --area-weights {options} out.nc")).stderr;
    (dir.values("out.nc", "v")[0], stderr)
}

#[test]
fn measures_come_first_then_bounds_then_latitudes() {
    let dir = files(&[
        ("measured.nc", &zones("float cell(lon, lat);", "0, 30, 30, 90", "cell = 1, 0, 3, 0;")),
        ("bounded.nc", &zones("float land(lat);", "0, 30, 30, 90", "land = 0, 0.5;")),
        ("partly.nc", &zones("float off(lon, ends);", "0, 30, 30, 90", "off = 1, 2, 3, 4;")),
        ("junk.nc", &zones("", "0, 0, 1e-300, 0", "")),
    ]);
    let (south, north) = (
        37.5f64.to_radians().sin() + 7.5f64.to_radians().sin(),
        82.5f64.to_radians().sin() - 37.5f64.to_radians().sin(),
    );
    for (options, expected, warning) in [
        ("measured.nc", 1.75, ""),
        ("bounded.nc", 2.75, ""),
        ("partly.nc", 2.75, ""),
        ("bounded.nc -w land", 3.75, ""),
        ("bounded.nc -y max", 4.0, ""),
        ("bounded.nc -y ttl", 2.75 * SPHERE / 2.0, ""),
        ("bounded.nc -d lat,1 -d lon,0 -N", 3.0 * SPHERE / 16.0, ""),
        ("junk.nc", (1.75 * south + 3.75 * north) / (south + north), "yb"),
    ] {
        let (got, stderr) = mean(&dir, options);
        assert_close(&[got], &[expected], 1e-12);
        assert!(
            stderr.contains(warning) && stderr.is_empty() == warning.is_empty(),
            "{options}: {stderr}"
        );
    }
}

#[test]
fn stations_have_no_areas() {
    let dir = files(&[(
        "in.nc",
        r#"dimensions: site = 2; variables: float lat(site); float lon(site); float v(site); v:coordinates = "lat lon";
           data: lat = 0, 60; lon = 5, 9; v = 3, 6;"#,
    )]);
    dir.refuses("ncwa --area-weights in.nc out.nc", &["--area-weights", "-w"]);
    assert_close(&[mean(&dir, "--as-stored in.nc").0], &[4.0], 1e-6);
    dir.refuses("ncwa -O --area-weights --as-stored -y ttl in.nc out.nc", &["v:", "true areas"]);
}

#[test]
fn grids_of_every_kind_agree_with_cdo_and_xarray() {
    let dir = Dir::new();
    dir.peer(
        "cdo -s -f nc -b F64 -setname,v -addc,20000 -topo,r144x72 regular.nc
         cdo -s -f nc -b F64 -setname,v -addc,20000 -topo,n32 gaussian.nc
         cdo -s -f nc -b F64 -setname,v -addc,20000 -setgridtype,unstructured -topo,gme8 unstructured.nc
         cdo -s setgridtype,curvilinear gaussian.nc curvilinear.nc
         ncks -C -v v,lat,lon curvilinear.nc centres.nc",
    );
    // CDO joins a rectangle's corners by great circles, where ncops follows the parallels.
    for (ours, theirs, tolerance) in [
        ("regular", "regular", 2e-5),
        ("gaussian", "gaussian", 2e-5),
        ("unstructured", "unstructured", 1e-9),
        ("curvilinear", "curvilinear", 1e-9),
        ("centres", "curvilinear", 2e-5),
    ] {
        dir.peer(&format!("cdo -s fldmean {theirs}.nc cdo.nc"));
        let (got, stderr) = mean(&dir, &format!("{ours}.nc"));
        println!("{ours}");
        assert_close(&[got], &dir.values("cdo.nc", "v"), tolerance);
        assert_eq!(stderr, "");
    }
    let expected = dir.python(
        "import numpy, xarray
v = xarray.open_dataset('regular.nc').v.sel(lat=slice(-20, 70))
print(float(v.weighted(numpy.cos(numpy.radians(v.lat))).mean()))",
    );
    assert_close(
        &[mean(&dir, "-d lat,-20.,70. regular.nc").0],
        &[expected.trim().parse().unwrap()],
        1e-12,
    );
}

#[test]
fn nothing_is_said_of_a_grid_whose_measures_are_used() {
    let mesh = |dims: &str| {
        format!(
            r#"dimensions: y = 2; x = 2; cell = 4; corner = 3;
               variables: float lat({dims}); lat:units = "degrees_north"; lat:bounds = "yb"; float yb({dims}, corner);
                 float lon({dims}); lon:units = "degrees_east"; lon:bounds = "xb"; float xb({dims}, corner);
                 float v({dims}); v:coordinates = "lat lon"; v:cell_measures = "area: size"; float size({dims});
               data: lat = 0, 10, 20, 60; lon = 0, 10, 20, 30; v = 1, 2, 3, 4; size = 1, 1, 1, 5;
                 yb = {zeros}; xb = {zeros};"#,
            zeros = list([0; 12])
        )
    };
    let dir = files(&[
        ("mesh.nc", &mesh("cell")),
        ("curvilinear.nc", &mesh("y, x")),
        ("zones.nc", &zones("float cell(lat, lon);", "0, 0, 1e-300, 0", "cell = 1, 1, 1, 5;")),
    ]);
    for options in ["mesh.nc", "--as-stored mesh.nc", "curvilinear.nc", "zones.nc"] {
        assert_eq!(mean(&dir, options), (3.25, String::new()), "{options}");
    }
}
