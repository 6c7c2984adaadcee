//! Where NCO gives a wrong number in silence. Each expected value is worked by hand.

use crate::fixtures::{assert_header_has, mixed, result, three_files, warns};
use crate::support::{Dir, assert_close, timed};

/// Two files of two records each of `v`, declared and filled in their own ways.
fn pair(first: (&str, &str), second: (&str, &str)) -> Dir {
    let dir = Dir::new();
    timed(&dir, "a.nc", "0, 1", first.0, &format!("v = {};", first.1));
    timed(&dir, "b.nc", "2, 3", second.0, &format!("v = {};", second.1));
    dir
}

#[test]
fn every_kind_of_missing_value_is_skipped() {
    for (variable, gap) in [
        ("v:missing_value = -9.f;", "-9"),
        ("v:_FillValue = NaNf;", "NaNf"),
        ("v:missing_value = \"-9\";", "-9"),
    ] {
        let variable = format!("float v(time); {variable}");
        let dir = pair((&variable, &format!("1, {gap}")), (&variable, "3, 8"));
        assert_eq!(dir.ok("ncra a.nc b.nc mean.nc; nces a.nc b.nc across.nc").stderr, "");
        assert_eq!(
            (dir.values("mean.nc", "v"), dir.values("across.nc", "v")),
            (vec![4.0], vec![2.0, 8.0])
        );
    }
    let dir = pair(("float v(time);", "1, NaNf"), ("float v(time);", "_, 3"));
    warns(&dir, "ncra a.nc b.nc", &["v", "--missing=fill"]);
    assert_eq!(dir.values("out.nc", "v"), [2.0]);
    assert!(result(&dir, "ncra --missing=fill a.nc", "v")[0].is_nan());
}

#[test]
fn values_outside_the_valid_range_are_missing_unless_asked() {
    let variable = "float v(time); v:valid_range = 0.f, 10.f;";
    let dir = pair((variable, "1, 2"), (variable, "3, 94"));
    assert_eq!(result(&dir, "ncra a.nc b.nc", "v"), [2.0]);
    assert_eq!(result(&dir, "ncra --missing=declared a.nc b.nc", "v"), [25.0]);
    assert_eq!(result(&dir, "ncra -y ttl a.nc b.nc", "v"), [6.0]);
    assert!(!dir.dump("-h", "out.nc").contains("valid_range"));
}

#[test]
fn each_file_has_its_own_fill_value() {
    let dir = pair(
        ("short v(time); v:_FillValue = -1s;", "4, _"),
        ("short v(time); v:_FillValue = -2s;", "_, 8"),
    );
    assert_eq!(result(&dir, "ncra a.nc b.nc", "v"), [6.0]);
    assert_eq!(result(&dir, "ncrcat a.nc b.nc", "v"), [4., -1., -1., 8.]);
    assert_eq!(result(&dir, "ncecat a.nc b.nc", "v"), [4., -1., -1., 8.]);
    assert_header_has(&dir, "out.nc", &["short v(record, time)"]);

    // One file's fill is another's datum.
    timed(&dir, "b.nc", "2, 3", "short v(time); v:_FillValue = -2s;", "v = _, -1;");
    dir.ok("ncrcat a.nc b.nc joined.nc");
    assert!(dir.dump("-v v", "joined.nc").contains("v = 4, _, _, -1 ;"));

    let dir = pair(("float v(time);", "4, 5"), ("float v(time); v:_FillValue = -2.f;", "_, 8"));
    dir.ok("ncrcat a.nc b.nc joined.nc");
    assert!(dir.dump("-v v", "joined.nc").contains("v = 4, 5, _, 8 ;"));
}

#[test]
fn each_file_has_its_own_packing() {
    let packed = |scale, offset| {
        format!(
            "short v(time); v:scale_factor = {scale}; v:add_offset = {offset}; v:_FillValue = -99s;"
        )
    };
    let first = packed("0.5", "10.");
    let dir = pair((&first, "0, 2"), (&packed("1.", "20."), "1, _"));
    assert_eq!(result(&dir, "ncrcat a.nc b.nc", "v"), [0., 2., 22., -99.]);
    assert_eq!(result(&dir, "ncra a.nc b.nc", "v"), [14.0]);
    // Off the first file's steps, and beyond its range.
    for (scale, offset, expected) in
        [("0.25", "20.", [20.25, 20.5]), ("1.", "70000.", [70001., 70002.])]
    {
        let dir = pair((&first, "0, 2"), (&packed(scale, offset), "1, 2"));
        assert_eq!(result(&dir, "ncrcat a.nc b.nc", "v"), [[10., 11.], expected].concat());
    }
}

#[test]
fn the_output_is_wider_only_where_it_must_be() {
    let short = ("short v(time);", "1, 2");
    for (second, expected, ty) in [
        (("int v(time);", "3, 4"), [3., 4.], "short v("),
        (("int v(time);", "3, 70000"), [3., 70000.], "int v("),
        (("float v(time);", "3, 4.5"), [3., 4.5], "float v("),
        (("short v(time); v:_Unsigned = \"true\";", "3, -2"), [3., 65534.], "int v("),
    ] {
        let dir = pair(short, second);
        assert_eq!(result(&dir, "ncrcat a.nc b.nc", "v"), [[1., 2.], expected].concat());
        assert_header_has(&dir, "out.nc", &[ty]);
        assert_close(&result(&dir, "ncra -y max a.nc b.nc", "v"), &expected[1..], 0.0);
    }
}

#[test]
fn a_total_is_widened() {
    let dir = pair(("short v(time);", "20000, 25000"), ("short v(time);", "15000, 1"));
    warns(&dir, "ncra -y ttl a.nc b.nc", &["v", "short"]);
    assert_eq!(dir.values("out.nc", "v"), [60001.0]);
    assert_eq!(result(&dir, "nces -y ttl a.nc b.nc", "v"), [35000.0, 25001.0]);
}

fn bounded(dir: &Dir, name: &str, ty: &str, attributes: &str, data: &str) {
    let variables = format!(
        "{ty} time(time); time:bounds = \"ends\"; {attributes} {ty} ends(time, nv); float v(time);"
    );
    dir.ncgen(
        name,
        "nc4",
        &format!("dimensions: time = UNLIMITED; nv = 2; variables: {variables} data: {data}"),
    );
}

#[test]
fn times_and_their_bounds_count_from_the_first_origin() {
    let dir = Dir::new();
    let days = "time:units = \"days since 2004-01-01\"; time:calendar = \"noleap\";";
    let hours =
        "string time:units = \"hours since 2005-1-1 0:0\"; string time:calendar = \"365_day\";";
    bounded(&dir, "a.nc", "int", days, "time = 364; ends = 363, 365; v = 1;");
    bounded(&dir, "b.nc", "int", hours, "time = 12, 36; ends = 0, 24, 24, 48; v = 2, 6;");
    assert_eq!(result(&dir, "ncrcat a.nc b.nc", "time"), [364., 365.5, 366.5]);
    assert_eq!(dir.values("out.nc", "ends"), [363., 365., 365., 366., 366., 367.]);
    assert_eq!(result(&dir, "ncra -d time,2005-01-01, a.nc b.nc", "v"), [4.0]);
    assert_eq!(
        (dir.values("out.nc", "time"), dir.values("out.nc", "ends")),
        (vec![366.], vec![365., 367.])
    );
    assert_eq!(
        result(&dir, "ncra --mro -d time,,,2,2 a.nc b.nc", "ends"),
        [363., 366., 366., 367.]
    );
}

#[test]
fn calendars_must_agree_only_along_time() {
    let dir =
        pair(("time:calendar = \"noleap\"; float v(time);", "1, 2"), ("float v(time);", "3, 4"));
    dir.refuses("ncrcat a.nc b.nc out.nc", &["calendar", "noleap", "standard", "a.nc", "b.nc"]);
    assert_eq!(dir.ok("nces a.nc b.nc out.nc").stderr, "");
    assert_eq!(dir.values("out.nc", "time"), [0., 1.]);
}

#[test]
fn units_that_differ_are_converted_with_one_line() {
    let units = |units| format!("float v(time); v:units = \"{units}\";");
    let dir = pair((&units("K"), "274, 275"), (&units("degC"), "3, 4"));
    timed(&dir, "c.nc", "4", &units("degC"), "v = 5;");
    timed(&dir, "d.nc", "5", &units("kelvin"), "v = 5;");
    warns(&dir, "ncrcat a.nc b.nc c.nc", &["v", "degC"]);
    assert_close(&dir.values("out.nc", "v"), &[274., 275., 276.15, 277.15, 278.15], 1e-7);
    assert_eq!(dir.ok("ncra a.nc d.nc mean.nc").stderr, "");
}

#[test]
fn dimensions_are_matched_by_name_and_direction() {
    let dir = Dir::new();
    let file = |name, time, order, x, v| {
        let variables = format!("double time(time); float x(x); float v(time, {order});");
        let data = format!("time = {time}; x = {x}; v = {v};");
        dir.ncgen(
            name,
            "nc3",
            &format!(
                "dimensions: time = UNLIMITED; x = 2; y = 2; variables: {variables} data: {data}"
            ),
        );
    };
    file("a.nc", 0, "y, x", "1, 2", "1, 2, 3, 4");
    file("turned.nc", 1, "x, y", "1, 2", "1, 3, 2, 4");
    file("flipped.nc", 1, "y, x", "2, 1", "2, 1, 4, 3");
    file("moved.nc", 1, "y, x", "1, 3", "1, 2, 3, 4");
    for command in ["ncra", "nces"] {
        assert_eq!(result(&dir, &format!("{command} a.nc turned.nc"), "v"), [1., 2., 3., 4.]);
        warns(&dir, &format!("{command} a.nc flipped.nc"), &["x", "flipped.nc"]);
        assert_eq!(dir.values("out.nc", "v"), [1., 2., 3., 4.]);
    }
    assert_eq!(result(&dir, "ncrcat -d x,0 a.nc flipped.nc", "v"), [1., 3., 1., 3.]);
    dir.refuses("ncecat a.nc moved.nc no.nc", &["x", "moved.nc", "ncremap"]);
}

#[test]
fn time_serves_where_there_is_no_record_dimension() {
    let dir = Dir::new();
    for (name, times) in [("a.nc", "0, 1"), ("b.nc", "2, 3")] {
        let variables = "double t(t); t:units = \"days since 2000-01-01\"; float v(x, t);";
        dir.ncgen(name, "nc3", &format!("dimensions: x = 2; t = 2; variables: {variables} data: t = {times}; v = {times}, 7, 9;"));
    }
    assert_eq!(result(&dir, "ncrcat a.nc b.nc", "v"), [0., 1., 2., 3., 7., 9., 7., 9.]);
    assert_eq!(result(&dir, "ncra a.nc b.nc", "v"), [1.5, 8.]);
}

#[test]
fn overlaps_are_named_and_can_be_dropped() {
    let dir = three_files("nc3");
    mixed(&dir, "again.nc", "nc3", 10..=12);
    warns(
        &dir,
        "ncrcat a.nc again.nc",
        &["repeats", "2000-01-11", "a.nc", "again.nc", "--drop-overlap"],
    );
    assert_eq!(dir.values("out.nc", "v").len(), 13);
    assert_eq!(dir.ok("ncra -O b.nc a.nc out.nc").stderr, "");
    assert_eq!(dir.ok("ncra -O --drop-overlap a.nc again.nc b.nc out.nc").stderr, "");
    assert_eq!(dir.values("out.nc", "v"), [10.5]);
    assert_eq!(
        result(&dir, "ncrcat --drop-overlap -d time,9,12 a.nc again.nc b.nc", "v"),
        [10., 11., 12., 13.]
    );
    assert_eq!(dir.ok("ncra -O -d time,1.,5. a.nc again.nc out.nc").stderr, "");
}

#[test]
fn more_files_than_may_be_open_come_on_standard_input() {
    let dir = three_files("nc3");
    dir.ok(
        "mkdir m; for i in $(seq 101 299); do ln -s ../a.nc m/$i.nc; done; ln -s ../b.nc m/300.nc",
    );
    dir.ok("ulimit -n 64; ls m/*.nc | nces -v scalar -o mean.nc; ls m/*.nc | ncrcat -C -v v -o joined.nc");
    assert_close(&dir.values("mean.nc", "scalar"), &[1.05], 1e-14);
    assert_eq!(dir.values("joined.nc", "v").len(), 2000);
}

#[test]
fn extremes_of_packed_values_keep_their_fractions() {
    let dir = three_files("nc3");
    assert_eq!(result(&dir, "ncra -y min a.nc b.nc", "packed"), [10.5]);
    assert_eq!(result(&dir, "nces -y max -d time,0 a.nc b.nc", "packed"), [15.5]);
}

#[test]
fn stations_that_move_are_refused() {
    let dir = Dir::new();
    let variables = "float lat(x); int crs; float v(time, x); v:coordinates = \"lat\"; v:grid_mapping = \"crs\";";
    for (name, time, latitudes) in
        [("a.nc", "0", "10, 20"), ("b.nc", "1", "30, 10"), ("c.nc", "2", "10, 20")]
    {
        timed(&dir, name, time, variables, &format!("lat = {latitudes}; v = 1, 2;"));
    }
    dir.refuses("ncrcat a.nc b.nc c.nc out.nc", &["lat", "a.nc", "b.nc"]);
    assert_eq!(dir.ok("nces -O a.nc c.nc out.nc").stderr, "");
}
