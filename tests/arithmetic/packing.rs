//! Packing loses no more than half a step, and no gap.

use crate::files;
use crate::support::assert_close;

#[test]
fn gaps_stay_gaps_and_values_stay_values() {
    let values: Vec<String> = (0..=254).map(|value| value.to_string()).collect();
    let expected: Vec<f64> = (0..=254).map(f64::from).chain([f64::NAN]).collect();
    // Each of the 255 packed bytes is taken, the old fill among them.
    for (attributes, gap) in
        [("v:_FillValue = -99.f;", "_"), ("v:missing_value = 1e20f;", "1e20"), ("", "NaNf")]
    {
        let cdl = format!(
            "dimensions: x = 256; variables: float v(x); {attributes} v:valid_min = 0.f; data: v = {}, {gap};",
            values.join(", ")
        );
        let dir = files(&[("in.nc", &cdl)]);
        dir.ok("ncpdq -M flt_byt in.nc packed.nc; ncpdq -M flt_sht packed.nc again.nc; ncpdq -U packed.nc plain.nc");
        assert!(!dir.dump("-h", "packed.nc").contains("valid_min"));
        assert_eq!(dir.values("packed.nc", "v")[255], -128.0);
        for (file, tolerance) in [("packed.nc", 1e-6), ("again.nc", 2e-3), ("plain.nc", 1e-6)] {
            assert_close(&dir.decoded(file, "v"), &expected, tolerance);
        }
    }
}

#[test]
fn awkward_ranges_come_back_within_a_step() {
    let dir = files(&[(
        "in.nc",
        "dimensions: x = 3;
         variables: float narrow(x); double vast(x); int wide(x); float none(x); none:_FillValue = -9.f;
         data: narrow = 1000000, 1000000.0625, 1000000.1875; vast = -1e308, 0, 1e308; wide = 0, 7, 1000003; none = _, _, _;",
    )]);
    assert_eq!(dir.ok("ncpdq -M hgh_sht in.nc out.nc").stderr, "");
    for (name, step) in [("narrow", 1e-5), ("vast", 3.1e303), ("wide", 15.3)] {
        for (got, wanted) in dir.decoded("out.nc", name).iter().zip(dir.values("in.nc", name)) {
            assert!((got - wanted).abs() <= step / 2.0, "{name}: {got} is not {wanted}");
        }
    }
    assert_close(&dir.decoded("out.nc", "none"), &[f64::NAN; 3], 0.0);
}

#[test]
fn a_conversion_keeps_gaps_and_what_does_not_fit() {
    let dir = files(&[(
        "in.nc",
        "dimensions: x = 2; variables: double v(x); v:missing_value = 1e20; double big(x); data: v = 0.5, 1e20; big = 1, 1e300;",
    )]);
    assert!(dir.ok("ncpdq -M dbl_flt in.nc out.nc").stderr.contains("big"));
    assert!(dir.dump("-h", "out.nc").contains("float v"));
    assert_close(&dir.decoded("out.nc", "v"), &[0.5, f64::NAN], 0.0);
    assert_eq!(dir.values("out.nc", "big"), [1.0, 1e300]);
}

#[test]
fn one_command_may_both_unpack_and_permute() {
    let dir = files(&[(
        "in.nc",
        "dimensions: y = 2; x = 2; variables: short v(y, x); v:scale_factor = 0.5; data: v = 1, 2, 3, 4;",
    )]);
    assert!(dir.ok("ncpdq -U -a lev,x,y in.nc out.nc").stderr.contains("lev"));
    assert_eq!(dir.values("out.nc", "v"), [0.5, 1.5, 1.0, 2.0]);
}
