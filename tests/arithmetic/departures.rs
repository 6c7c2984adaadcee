//! Worked examples of each place where NCO gives a wrong number and ncops does not.

use std::f64::consts::SQRT_2;

use crate::files;
use crate::support::{Dir, assert_close};

const NAN: f64 = f64::NAN;

/// A file with one variable `v` along `x`.
fn line(declaration: &str, values: &str) -> String {
    format!(
        "dimensions: x = {}; variables: {declaration}; data: v = {values};",
        values.split(',').count()
    )
}

/// Runs a command whose output is `out.nc`, and checks `v` and the words of the warning, if any.
#[track_caller]
fn check(dir: &Dir, command: &str, expected: &[f64], warning: &[&str]) {
    let stderr = dir.ok(&format!("{command} -O out.nc")).stderr;
    assert_close(&dir.decoded("out.nc", "v"), expected, 1e-6);
    assert_eq!(stderr.lines().count(), usize::from(!warning.is_empty()), "{command}: {stderr}");
    assert!(warning.iter().all(|word| stderr.contains(word)), "{command}: {stderr}");
}

#[test]
fn every_kind_of_missing_value_is_skipped() {
    for (declaration, values, warning) in [
        ("float v(x); v:missing_value = -999.f", "2, -999, 4", &[][..]),
        ("float v(x); v:_FillValue = NaNf", "2, _, 4", &[]),
        ("float v(x); v:_FillValue = -1.f; v:missing_value = -2.f, -3.f", "2, -1, -2, -3, 4", &[]),
        ("float v(x)", "2, NaNf, 4", &["v:", "NaN"]),
        ("short v(x)", "2, _, 4", &["v:", "default fill"]),
    ] {
        let dir = files(&[("in.nc", &line(declaration, values))]);
        let stderr = dir.ok("ncwa in.nc out.nc").stderr;
        assert_eq!(dir.values("out.nc", "v"), [3.0], "{declaration}");
        assert_eq!(stderr.is_empty(), warning.is_empty(), "{declaration}: {stderr}");
        assert!(warning.iter().all(|word| stderr.contains(word)), "{stderr}");
    }
    let dir = files(&[
        ("in.nc", &line("float v(x); v:missing_value = -9.f", "2, -9, 4")),
        ("byte.nc", &line("byte v(x)", "-127, -125")),
    ]);
    check(&dir, "ncwa --missing=fill in.nc", &[-1.0], &[]);
    check(&dir, "ncbo -y add in.nc in.nc", &[4.0, NAN, 8.0], &[]);
    check(&dir, "ncwa byte.nc", &[-126.0], &[]);
}

#[test]
fn a_fill_that_the_type_cannot_hold_is_not_written() {
    let dir = files(&[("in.nc", &line("short v(x); v:_FillValuX = NaN", "0, 2, 4"))]);
    // No library writes such a file, though some archives hold them.
    dir.ok("sed -i s/_FillValuX/_FillValue/ in.nc");
    check(&dir, "ncwa in.nc", &[2.0], &[]);
    assert!(!dir.dump("-h", "out.nc").contains("_FillValue"));
}

#[test]
fn sums_are_in_double_precision() {
    let dir = files(&[("in.nc", &line("float v(x)", "1e8, 1, 1, 1, 1, 1, 1, -1e8"))]);
    check(&dir, "ncwa in.nc", &[0.75], &[]);
    check(&dir, "ncwa --flt in.nc", &[0.75], &[]);
}

#[test]
fn valid_ranges_are_obeyed_and_dropped_once_untrue() {
    let dir =
        files(&[("in.nc", &line("float v(x); v:valid_range = 0.f, 100.f", "20, 250, 40, 30"))]);
    let has_range = || dir.dump("-h", "out.nc").contains("valid_range");
    check(&dir, "ncwa --missing=declared in.nc", &[85.0], &[]);
    check(&dir, "ncwa in.nc", &[30.0], &[]);
    assert!(has_range());
    for (command, expected) in [("ncwa -y ttl in.nc", 50.0), ("ncwa -N in.nc", 50.0)] {
        check(&dir, &format!("{command} -d x,0,3,3"), &[expected], &[]);
        assert!(!has_range(), "{command}");
    }
    for (command, expected, kept) in
        [("ncbo", 0.0, false), ("ncflint -w 1,1", 40.0, false), ("ncflint", 20.0, true)]
    {
        check(&dir, &format!("{command} -d x,0 in.nc in.nc"), &[expected], &[]);
        assert_eq!(has_range(), kept, "{command}");
    }
}

#[test]
fn integers_that_overflow_are_widened() {
    let dir =
        files(&[("in.nc", &line("short v(x); v:_FillValue = -9s", "20000, 25000, _, 15000"))]);
    check(&dir, "ncwa -y ttl in.nc", &[60000.0], &["v:", "short", "double"]);
    check(&dir, "ncbo -y add in.nc in.nc", &[40000.0, 50000.0, NAN, 30000.0], &["v:", "double"]);
    check(&dir, "ncflint -w 2,1 in.nc in.nc", &[60000.0, 75000.0, NAN, 45000.0], &["v:", "double"]);
    check(&dir, "ncwa -y ttl -d x,2,3 in.nc", &[15000.0], &[]);
    assert!(dir.dump("-h", "out.nc").contains("short v"));
}

#[test]
fn wide_and_unsigned_integers_stay_exact() {
    let dir = files(&[(
        "bytes.nc",
        &line(r#"byte v(x); v:_Unsigned = "true"; v:_FillValue = -1b"#, "-56, -1, 100"),
    )]);
    dir.ok("ncwa bytes.nc out.nc");
    assert_eq!(dir.values("out.nc", "v"), [150.0 - 256.0]);
    check(&dir, "ncwa -y ttl bytes.nc", &[300.0], &["double"]);

    dir.ncgen("a.nc", "nc4", &line("int64 v(x)", "9007199254740993, 9007199254740995"));
    dir.ncgen("b.nc", "nc4", &line("int64 v(x)", "2, 9007199254740992"));
    for (command, expected) in [
        ("ncbo -y add -d x,0 a.nc b.nc", "9007199254740995"),
        ("ncwa -y min a.nc", "9007199254740993"),
    ] {
        dir.ok(&format!("{command} -O out.nc"));
        assert!(dir.dump("", "out.nc").contains(&format!("v = {expected} ;")), "{command}");
    }
    dir.ncgen("small.nc", "nc4", &line("ubyte v(x)", "1, 9"));
    dir.ncgen("large.nc", "nc4", &line("ubyte v(x)", "3, 4"));
    check(&dir, "ncbo small.nc large.nc", &[-2.0, 5.0], &["ubyte", "double"]);
}

#[test]
fn a_result_never_passes_for_another_marker() {
    for (declaration, values, mean) in [
        ("float v(x); v:_FillValue = -9.f; v:missing_value = 0.f", "1, _, -1", 0.0),
        ("double v(x); v:_FillValue = NaN; v:missing_value = 0.", "1, _, -1", 0.0),
        ("int v(x); v:missing_value = -9, 2", "1, -9, 3", 2.0),
        ("short v(x); v:missing_value = -9s", "-32766, -9, -32768", -32767.0),
    ] {
        let dir = files(&[("in.nc", &line(declaration, values))]);
        let stderr = dir.ok("ncwa -b in.nc out.nc").stderr;
        assert!(stderr.contains("v: a result equals the fill value"), "{declaration}: {stderr}");
        assert_eq!(dir.decoded("out.nc", "v"), [mean], "{declaration}");
        // A later command must take the result for data too.
        dir.ok("ncwa -y max out.nc again.nc");
        assert_eq!(dir.decoded("again.nc", "v"), [mean], "{declaration}");
    }
}

#[test]
fn a_result_never_passes_for_the_fill() {
    let dir = files(&[("in.nc", &line("float v(x); v:_FillValue = 0.f", "1, _, -1"))]);
    check(&dir, "ncbo in.nc in.nc", &[0.0, NAN, 0.0], &["v:", "fill"]);
    check(&dir, "ncwa in.nc", &[0.0], &["v:", "fill"]);
    assert!(dir.dump("-h", "out.nc").contains("float v"));
}

#[test]
fn integer_division_by_zero_is_missing() {
    let dir =
        files(&[("a.nc", &line("byte v(x)", "7, -7, 5")), ("b.nc", &line("byte v(x)", "2, 2, 0"))]);
    check(&dir, "ncbo -y dvd a.nc b.nc", &[3.0, -3.0, NAN], &[]);
}

#[test]
fn each_input_is_decoded_by_its_own_attributes() {
    let dir = files(&[
        (
            "a.nc",
            &line(
                r#"short v(x); v:scale_factor = 0.5; v:add_offset = 260.; v:units = "K""#,
                "1, 2, 3",
            ),
        ),
        (
            "b.nc",
            &line(
                r#"short v(x); v:scale_factor = "0.25"; v:_FillValue = -9s; v:units = "kelvin""#,
                "1000, _, 1001",
            ),
        ),
        ("c.nc", &line(r#"float v(x); v:units = "degC""#, "1, 2, 3")),
    ]);
    check(&dir, "ncbo a.nc b.nc", &[10.5, NAN, 11.25], &[]);
    check(&dir, "ncflint -w 1,2 a.nc b.nc", &[760.5, NAN, 762.0], &[]);
    check(&dir, "ncbo a.nc c.nc", &[-13.65, -14.15, -14.65], &["c.nc", "degC to K"]);
    check(&dir, "ncbo -y mlt a.nc c.nc", &[260.5, 522.0, 784.5], &[]);
}

#[test]
fn interpolation_converts_the_second_file_s_times() {
    let file = |units: &str, time: f64, half: f64, value: f64| {
        format!(
            r#"dimensions: time = UNLIMITED; ends = 2;
               variables: double time(time); time:units = "{units}"; time:bounds = "b"; double b(time, ends); float v(time);
               data: time = {time}; b = {}, {}; v = {value};"#,
            time - half,
            time + half
        )
    };
    let dir = files(&[
        ("a.nc", &file("days since 2000-01-01", 1.0, 1.0, 10.0)),
        ("b.nc", &file("hours since 2000-01-11", 24.0, 24.0, 20.0)),
    ]);
    check(&dir, "ncflint -i time,3 a.nc b.nc", &[12.0], &[]);
    assert_close(&dir.values("out.nc", "time"), &[3.0], 1e-12);
    assert_close(&dir.values("out.nc", "b"), &[2.0, 4.0], 1e-12);
    check(&dir, "ncflint -N -w 1,3 a.nc b.nc", &[17.5], &[]);
    check(&dir, "ncbo a.nc b.nc", &[-10.0], &[]);
    assert_eq!(dir.values("out.nc", "time"), [1.0]);
}

#[test]
fn bounds_span_and_text_takes_its_first_value() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc4",
        r#"dimensions: time = UNLIMITED; lat = 2; ends = 2;
           variables: double time(time); time:bounds = "tb"; double tb(time, ends); float lat(lat); lat:bounds = "yb";
             float yb(lat, ends); float v(time, lat); char code(time, ends); string note(time); float w(time);
           data: time = 15, 45, 75; tb = 0, 30, 30, 60, 60, 90; lat = 60, 20; yb = 80, 40, 40, 0;
             v = 1, 2, 3, 4, 5, 9; code = "ab", "cd", "ef"; note = "first", "second", "third"; w = 1, 1, 2;"#,
    );
    check(&dir, "ncwa -a time,lat -w w -y ttl in.nc", &[38.0], &[]);
    assert_eq!(dir.values("out.nc", "tb"), [0.0, 90.0]);
    assert_eq!(dir.values("out.nc", "yb"), [80.0, 0.0]);
    let dump = dir.dump("", "out.nc");
    assert!(dump.contains(r#"code = "ab""#) && dump.contains(r#"note = "first""#), "{dump}");
}

fn grid(dims: &str, latitudes: &str, values: &str) -> String {
    format!(
        "dimensions: lat = 3; lon = 2; variables: double lat(lat); float v({dims}); data: lat = {latitudes}; v = {values};"
    )
}

#[test]
fn the_second_input_is_lined_up_with_the_first() {
    let dir = files(&[
        ("a.nc", &grid("lat, lon", "-30, 0, 30", "11, 12, 23, 24, 35, 36")),
        ("turned.nc", &grid("lon, lat", "-30, 0, 30", "10, 20, 30, 10, 20, 30")),
        ("flipped.nc", &grid("lat, lon", "30, 0, -30", "30, 30, 20, 20, 10, 10")),
        ("zonal.nc", &grid("lat", "30, 0, -30", "30, 20, 10")),
        ("shifted.nc", &grid("lat, lon", "-29, 1, 31", "10, 10, 20, 20, 30, 30")),
    ]);
    let rising = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    for operator in ["ncbo", "ncflint -w 1,-1"] {
        check(&dir, &format!("{operator} a.nc turned.nc"), &rising, &[]);
        check(
            &dir,
            &format!("{operator} a.nc flipped.nc"),
            &rising,
            &["lat in flipped.nc", "another order"],
        );
        assert_eq!(dir.values("out.nc", "lat"), [-30.0, 0.0, 30.0]);
        dir.refuses(
            &format!("{operator} a.nc shifted.nc no.nc"),
            &["lat", "shifted.nc", "ncremap"],
        );
        check(&dir, &format!("{operator} --as-stored a.nc shifted.nc"), &rising, &[]);
    }
    for slab in ["lat,0,1", "lat,-40.,10."] {
        check(&dir, &format!("ncbo -d {slab} a.nc flipped.nc"), &rising[..4], &["another order"]);
    }
    check(&dir, "ncbo a.nc zonal.nc", &rising, &["another order"]);
    check(&dir, "ncbo zonal.nc a.nc", &[-5.0, -6.0, -3.0, -4.0, -1.0, -2.0], &["another order"]);
    assert_eq!(dir.values("out.nc", "lat"), [30.0, 0.0, -30.0]);
}

#[test]
fn grid_variables_that_disagree_are_told_of() {
    let file = |name: &str, values: &str| {
        format!(
            r#"dimensions: x = 2; variables: float {name}(x); float v(x); v:coordinates = "site"; data: {name} = {values}; v = {values};"#
        )
    };
    for (name, words) in [("area", &["area", "a.nc", "b.nc"][..]), ("site", &[])] {
        let dir = files(&[("a.nc", &file(name, "50, 70")), ("b.nc", &file(name, "45, 60"))]);
        check(&dir, "ncbo a.nc b.nc", &[5.0, 10.0], words);
        assert_eq!(dir.values("out.nc", name), [50.0, 70.0]);
        check(&dir, "ncbo a.nc a.nc", &[0.0, 0.0], &[]);
    }
}

#[test]
fn masks_weights_and_statistics_that_nco_gets_wrong() {
    let dir = files(&[(
        "in.nc",
        "dimensions: x = 3; y = 2; variables: short v(x); float k(x); float w(x); w:_FillValue = -9.f; float far(y);
         data: v = -7, 2, 4; k = 0.1, 0.2, 0.3; w = _, 1, 3; far = 1, 2;",
    )]);
    check(&dir, "ncwa -v v -y tabs in.nc", &[13.0], &[]);
    check(&dir, "ncwa -v v -y ttl -w w in.nc", &[14.0], &[]);
    check(&dir, "ncwa -v v -m k -M 0.2 in.nc", &[2.0], &[]);
    check(&dir, "ncwa -v v -B '0.15 < k' in.nc", &[3.0], &[]);
    check(&dir, "ncwa -v v -m w -T ne -M 3 in.nc", &[2.0], &[]);
    check(&dir, "ncwa -v v -B 'k > 1' in.nc", &[NAN], &[]);
    dir.refuses("ncwa -v v -w far in.nc no.nc", &["far", "no effect", "--as-stored"]);
}

#[test]
fn the_sample_variance_survives_a_large_mean() {
    let dir = files(&[("in.nc", &line("double v(x)", "1000000001, 1000000003, NaN"))]);
    check(&dir, "ncwa -y var -d x,0,1 in.nc", &[2.0], &[]);
    check(&dir, "ncwa -y std in.nc", &[SQRT_2], &["NaN"]);
    assert!(dir.dump("-h", "out.nc").contains("x: standard_deviation"));
    check(&dir, "ncwa -y std -d x,0 in.nc", &[NAN], &[]);
}

#[test]
fn only_whole_names_leave_the_coordinates_attribute() {
    let dir = files(&[("in.nc", &line(r#"float v(x); v:coordinates = "x2 x max""#, "1, 3"))]);
    check(&dir, "ncwa in.nc", &[2.0], &[]);
    assert!(dir.dump("-h", "out.nc").contains(r#""x2 max""#));
}
