//! Inputs whose points differ, or only their order.

use crate::support::Dir;
use crate::{assert_labelled, gives, refuses};

/// One record of `v` along the coordinate `name`.
fn along(dir: &Dir, file: &str, (name, ty, units): (&str, &str, &str), points: &str, values: &str) {
    let (len, day) = (points.split(',').count(), dir.listing().len());
    let cdl = format!(
        r#"dimensions: time = UNLIMITED; {name} = {len};
           variables: double time(time); time:units = "days since 2000-01-01";
             {ty} {name}({name}); {name}:units = "{units}"; float v(time, {name});
           data: time = {day}; {name} = {points}; v = {values};"#
    );
    dir.ncgen(file, "nc3", &cdl);
}

const LONGITUDE: (&str, &str, &str) = ("lon", "double", "degrees_east");

#[test]
fn the_same_points_are_aligned_by_value() {
    let dir = Dir::new();
    along(&dir, "a.nc", LONGITUDE, "0, 90, 180, 270", "1, 2, 3, 4");
    along(&dir, "b.nc", LONGITUDE, "-180, -90, 0, 90", "30, 40, 10, 20");
    for (command, expected) in [
        ("ncra", &[5.5, 11., 16.5, 22.][..]),
        ("nces", &[5.5, 11., 16.5, 22.]),
        ("ncflint", &[5.5, 11., 16.5, 22.]),
        ("ncdiff", &[-9., -18., -27., -36.]),
        ("ncrcat", &[1., 2., 3., 4., 10., 20., 30., 40.]),
        ("ncecat -d lon,3", &[4., 40.]),
    ] {
        gives(&dir, &format!("{command} a.nc b.nc"), expected, &["lon", "b.nc"]);
    }
    // A range of values takes the same meridians of each, so nothing is left to rearrange.
    gives(&dir, "ncdiff -d lon,100.,300. a.nc b.nc", &[-27., -36.], &[]);
    gives(&dir, "ncdiff --as-stored a.nc b.nc", &[-29., -38., -7., -16.], &[]);
}

#[test]
fn levels_are_compared_in_one_unit() {
    let dir = Dir::new();
    along(&dir, "a.nc", ("plev", "double", "Pa"), "85000, 50000", "1, 2");
    along(&dir, "b.nc", ("plev", "float", "hPa"), "500, 850", "20, 10");
    let stderr = dir.ok("ncdiff a.nc b.nc out.nc").stderr;
    assert!(stderr.contains("plev"), "{stderr}");
    assert_eq!(dir.values("out.nc", "v"), [-9., -18.]);
    assert_eq!(dir.values("out.nc", "plev"), [85000., 50000.]);
}

#[test]
fn rounding_and_single_levels_are_no_difference() {
    let dir = Dir::new();
    along(&dir, "a.nc", LONGITUDE, "0.1, 1.1", "1, 2");
    along(&dir, "b.nc", ("lon", "float", "degrees_east"), "0.105, 1.1", "10, 20");
    gives(&dir, "ncdiff a.nc b.nc", &[-9., -18.], &[]);
    along(&dir, "high.nc", ("plev", "double", "hPa"), "500", "5500");
    along(&dir, "low.nc", ("plev", "double", "hPa"), "850", "1500");
    gives(&dir, "ncdiff high.nc low.nc", &[4000.], &[]);
    along(&dir, "past.nc", ("year", "int", "1"), "1990, 1991", "1, 2");
    along(&dir, "future.nc", ("year", "int", "1"), "2090, 2091", "4, 6");
    gives(&dir, "ncdiff future.nc past.nc", &[3., 4.], &[]);
}

#[test]
fn other_points_are_refused_in_any_input() {
    let dir = Dir::new();
    along(&dir, "a.nc", LONGITUDE, "0, 10", "1, 2");
    along(&dir, "b.nc", LONGITUDE, "0, 10", "1, 2");
    along(&dir, "c.nc", LONGITUDE, "5, 15", "1, 2");
    let words = ["lon", "c.nc", "ncremap", "--as-stored"];
    for command in ["ncra", "ncrcat", "nces", "ncecat"] {
        refuses(&dir, &format!("{command} a.nc b.nc c.nc"), &words);
    }
    for command in ["ncdiff", "ncflint"] {
        refuses(&dir, &format!("{command} a.nc c.nc"), &words);
    }
    dir.refuses("ncrcat --rec_apn c.nc a.nc", &words);
    dir.refuses("ncap2 -A -v -s 'w=v*2' c.nc a.nc", &words);
}

#[test]
fn stations_are_aligned_by_their_labels() {
    let dir = Dir::new();
    for (file, names, values) in [
        ("a.nc", r#""Oslo", "Rome", "Bern""#, "1, 2, 3"),
        ("b.nc", r#""Bern", "Oslo", "Rome""#, "30, 10, 20"),
        ("c.nc", r#""Bern", "Oslo", "Riga""#, "30, 10, 20"),
    ] {
        let cdl = format!(
            r#"dimensions: station = 3; n = 6; variables: char id(station, n); id:cf_role = "timeseries_id";
               float v(station); v:coordinates = "id"; data: id = {names}; v = {values};"#
        );
        dir.ncgen(file, "nc3", &cdl);
    }
    gives(&dir, "ncdiff a.nc b.nc", &[-9., -18., -27.], &["b.nc"]);
    gives(&dir, "nces a.nc b.nc", &[5.5, 11., 16.5], &["b.nc"]);
    refuses(&dir, "nces a.nc c.nc", &["c.nc", "--as-stored"]);
}

fn curvilinear(dir: &Dir, file: &str, latitudes: &str) {
    let cdl = format!(
        r#"dimensions: y = 2; x = 2; variables: float la(y, x); la:units = "degrees_north"; la:_FillValue = -999.f;
           float lo(y, x); lo:units = "degrees_east"; float v(y, x); v:coordinates = "la lo";
           data: la = {latitudes}; lo = 5, 6, 5, 6; v = 1, 2, 3, 4;"#
    );
    dir.ncgen(file, "nc3", &cdl);
}

#[test]
fn auxiliary_coordinates_count_where_both_are_valid() {
    let dir = Dir::new();
    curvilinear(&dir, "a.nc", "10, 10, 11, 11");
    curvilinear(&dir, "land.nc", "10, _, 11, 11");
    curvilinear(&dir, "other.nc", "20, 20, 21, 21");
    gives(&dir, "ncdiff a.nc land.nc", &[0.; 4], &[]);
    refuses(&dir, "ncdiff a.nc other.nc", &["la", "other.nc", "ncremap"]);
    dir.ok("ncecat -O a.nc other.nc out.nc");
    assert_eq!(dir.values("out.nc", "la"), [10., 10., 11., 11., 20., 20., 21., 21.]);
}

#[test]
fn what_describes_the_grid_is_copied_and_surface_pressure_computed() {
    let dir = Dir::new();
    for (file, scale) in [("a.nc", 3), ("b.nc", 1)] {
        let cdl = format!(
            r#"dimensions: k = 2; x = 1; variables: double k(k); k:formula_terms = "ap: ap b: b ps: ps";
               double ap(k); double b(k); double ps(x); int crs; crs:grid_mapping_name = "latitude_longitude";
               double cell(x); float v(k, x); v:grid_mapping = "crs"; v:cell_measures = "area: cell";
               data: k = 1, 2; ap = 5, 6; b = 0.5, 1; ps = {scale}000; crs = 7; cell = 9; v = {scale}, {scale};"#
        );
        dir.ncgen(file, "nc3", &cdl);
    }
    for (command, v, ps) in
        [("ncdiff", 2., 2000.), ("nces -y ttl", 4., 4000.), ("ncflint -w 2,2", 8., 8000.)]
    {
        gives(&dir, &format!("{command} a.nc b.nc"), &[v; 2], &[]);
        let others =
            ["ap", "b", "crs", "cell", "ps"].map(|name| dir.values("out.nc", name)).concat();
        assert_eq!(others, [5., 6., 0.5, 1., 7., 9., ps], "{command}");
    }
    gives(&dir, "ncwa -a k,x a.nc", &[3.], &[]);
    assert_labelled(&dir, r#"v:cell_methods = "k: x: mean""#, true);
}
