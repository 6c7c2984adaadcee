//! Where NCO gives a wrong number in silence.

use crate::support::{Dir, assert_close};
use crate::{compute, sample};

fn holding(kind: &str, variables: &str) -> Dir {
    let dir = Dir::new();
    dir.ncgen("in.nc", kind, &format!("dimensions: x = 3; variables: {variables}"));
    dir
}

#[test]
fn nothing_wraps() {
    let dir = holding(
        "nc4",
        "float cells(x); byte b(x); int n(x); data: cells = 12, 6e9, 1; b = 100, 100, 1; n = 1, 0, 2;",
    );
    for (script, words) in [
        ("cells=int(cells)", ["cells", "6000000000.0 does not fit in int"]),
        ("a=float(cells*1e300)", ["a", "does not fit in float"]),
        ("a=b+b", ["a", "does not fit in byte"]),
        ("a=ubyte(n-1)", ["a", "-1 does not fit in ubyte"]),
        ("a=7/n", ["a", "division by zero"]),
        ("b(0)=128", ["b", "128 does not fit in byte"]),
        ("a=9223372036854775807ll+n", ["a", "does not fit in int64"]),
        ("a=pack(cells,1,0)", ["a", "does not fit in short"]),
    ] {
        dir.refuses(&format!("ncap2 -s '{script}' in.nc out.nc"), &words);
        assert_eq!(dir.listing(), ["in.nc"]);
    }
    assert!(compute(&dir, "total=b.total()").contains("total: a total does not fit in byte"));
    assert_eq!(dir.values("out.nc", "total"), [201.0]);
    compute(&dir, "where(cells<100) n=cells; big=9007199254740993ll+2ll");
    assert_eq!(dir.values("out.nc", "n"), [12.0, 0.0, 1.0]);
    assert!(dir.dump("", "out.nc").contains("big = 9007199254740995 ;"));
}

#[test]
fn every_kind_of_gap_is_skipped() {
    let dir = holding(
        "nc3",
        "float m(x); m:missing_value = -5.f; float n(x); short u(x);
         data: m = 1, -5, 3; n = 1, NaN, 3; u = 1, _, 3;",
    );
    assert_eq!(compute(&dir, "a=m*2; b=m.avg()"), "");
    assert_eq!(dir.values("out.nc", "a"), [2.0, -5.0, 6.0]);
    assert_eq!(dir.values("out.nc", "b"), [2.0]);
    let warnings = compute(&dir, "a=n.total(); b=u+1s");
    assert!(warnings.contains("n: skipped") && warnings.contains("u: skipped"), "{warnings}");
    assert_eq!(dir.values("out.nc", "a"), [4.0]);
    assert_eq!(dir.values("out.nc", "b"), [2.0, -32767.0, 4.0]);

    dir.ok("ncap2 -O --missing=fill -s 'a=m*2; b=n.total(); c=n>0' in.nc out.nc");
    assert_eq!(dir.values("out.nc", "a"), [2.0, -10.0, 6.0]);
    assert!(dir.values("out.nc", "b")[0].is_nan());
    assert_eq!(dir.values("out.nc", "c"), [1.0, 0.0, 1.0]);
}

#[test]
fn scripts_still_find_the_gaps_that_nco_sees_as_numbers() {
    let dir = holding(
        "nc3",
        "float m(x); m:missing_value = -5.f; float n(x); n:_FillValue = NaNf; data: m = 1, -5, 3; n = 1, _, 3;",
    );
    compute(&dir, "if(n(1)>0) a=1; else a=0; where(m==-5) m=0; where(n!=n) n=0;");
    assert_eq!(dir.values("out.nc", "a"), [0.0]);
    assert_eq!(dir.values("out.nc", "m"), [1.0, 0.0, 3.0]);
    assert_eq!(dir.values("out.nc", "n"), [1.0, 0.0, 3.0]);
}

#[test]
fn gaps_survive_broadcasting_and_assignment() {
    let dir = sample("nc3");
    let script = "a=D*I; b[lat,lon]=I; c=S; where(S>1) c=I; d=I; d(:)=D(0,:); e=int(D); f=lon; f@_FillValue=90; g=f+1";
    assert_eq!(compute(&dir, script), "");
    assert_eq!(dir.values("out.nc", "a"), [10.5, 1e30, -12.0, 28.0, 1e30, -24.0]);
    assert_eq!(dir.values("out.nc", "d"), [2.0, -9.0, 3.0]);
    assert_eq!(dir.values("out.nc", "g"), [1.0, 90.0, 181.0]);
    let dump = dir.dump("", "out.nc");
    for line in
        ["7, _, -4,\n  7, _, -4", "c = 1, _, -4", "e:_FillValue = -2147483647", "2, _, 3,\n"]
    {
        assert!(dump.contains(line), "{line} is not in {dump}");
    }
}

#[test]
fn packed_values_are_decoded_and_ranges_stay_true() {
    let dir = holding(
        "nc3",
        "short t(x); t:_Unsigned = \"true\"; t:scale_factor = 0.005; t:_FillValue = -1s;
         float r(x); r:valid_range = 0.f, 10.f; data: t = -14906, _, -8906; r = 1, 20, 3;",
    );
    let warnings = compute(&dir, "t=t-273.15; same=r; twice=r*2; again=pack(t); back=again*1");
    assert_eq!(warnings, "");
    assert_close(&dir.values("out.nc", "t"), &[-20.0, 65535.0, 10.0], 1e-9);
    assert_close(&dir.values("out.nc", "back"), &[-20.0, -32767.0, 10.0], 1e-9);
    let header = dir.dump("-h", "out.nc");
    assert!(header.contains("same:valid_range") && !header.contains("twice:valid_range"));
    assert!(!header.contains("_Unsigned") && !header.contains("t:scale_factor"));
    dir.ok("ncap2 -O -s 'a=r.total()' in.nc out.nc");
    assert_eq!(dir.values("out.nc", "a"), [4.0]);
}

#[test]
fn a_list_keeps_its_fractions_and_updates_reach_hyperslabs() {
    let dir = sample("nc3");
    compute(&dir, "a[lon]={1,2.5,3}; b=Z; b(0,:)+=10; c=lon; where(c/1000){ where(c<100) c+=1; }");
    assert_eq!(dir.values("out.nc", "a"), [1.0, 2.5, 3.0]);
    assert_eq!(dir.values("out.nc", "b"), [11.0, 12.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(dir.values("out.nc", "c"), [0.0, 91.0, 180.0]);
}

#[test]
fn a_scalar_may_stand_on_the_left() {
    let dir = sample("nc3");
    compute(&dir, "a=7%S; b=2<<S; c=2>>S");
    assert_eq!(dir.values("out.nc", "a"), [0.0, 1.0, 1.0]);
    assert_eq!(dir.values("out.nc", "b"), [1.0, 2.0, 2.0]);
    assert_eq!(dir.values("out.nc", "c"), [2.0, 2.0, 3.0]);
}

#[test]
fn a_result_that_equals_a_marker_stays_a_value() {
    for marker in [
        "v:_FillValue = 0.f",
        "v:missing_value = 0.f",
        "v:_FillValue = -9.f; v:missing_value = 0.f",
    ] {
        for values in ["5, 0, 8", "5, 8, 0", "5, 5, 11"] {
            let dir = holding("nc3", &format!("float v(x); {marker}; data: v = {values};"));
            let count = if values.contains('0') { 2.0 } else { 3.0 };
            dir.ok("ncap2 -v -s 'a=v-5; mean=(v-5).avg()' in.nc out.nc; ncwa -v a out.nc mean.nc");
            let expected = if count == 2.0 { 1.5 } else { 2.0 };
            assert_eq!(dir.values("mean.nc", "a"), [expected], "{marker} {values}");
            assert_eq!(dir.values("out.nc", "mean"), [expected], "{marker} {values}");
            let printed = dir.ok("ncap2 -s 'print((v-5).avg(), \"%g\")' in.nc").stdout;
            assert_eq!(printed.trim(), expected.to_string(), "{marker} {values}");
        }
    }
    let dir = holding("nc3", "float v(x); v:_FillValue = 0.f; data: v = 5, 0, 8;");
    dir.refuses("ncap2 -s 'where(v<6) v=v-5' in.nc out.nc", &["v:", "change_miss"]);
}

#[test]
fn gaps_that_a_script_makes_on_purpose_stay_gaps() {
    let dir = holding("nc3", "float v(x); v:_FillValue = -999.f; data: v = 5, _, 8;");
    for script in [
        "where(v>6) v=v@_FillValue",
        "where(v>6) v=-999",
        "v(2)=v.get_miss()",
        "v=v*(v<6)+(v>6)*v@_FillValue",
        "v=v*(v<6)-999*(v>6)",
        "*all[x]=-999.f; all(0)=5; v(:)=all",
    ] {
        assert_eq!(compute(&dir, script), "", "{script}");
        assert!(dir.dump("", "out.nc").contains("v = 5, _, _ ;"), "{script}");
    }
}

#[test]
fn a_fraction_is_not_rounded_to_meet_an_integer() {
    let dir =
        holding("nc3", "int n(x); n:half = 0.5; float f(x); data: n = 2, 4, 6; f = .5, .25, 1.5;");
    compute(&dir, "a=n*n@half; b=n; b*=0.5; c=n; c*=f; d=array(0,0.5,$x)");
    for (name, expected) in
        [("a", [1., 2., 3.]), ("b", [1., 2., 3.]), ("c", [1., 1., 9.]), ("d", [0., 0.5, 1.])]
    {
        assert_eq!(dir.values("out.nc", name), expected, "{name}");
    }
    dir.refuses("ncap2 -s 'defdim(\"x\",4)' in.nc no.nc", &["x exists", "--as-stored"]);
}

#[test]
fn a_range_goes_once_any_new_value_may_leave_it() {
    let dir = holding(
        "nc3",
        "float r(x); r:valid_range = 0.f, 10.f; r:_FillValue = -1.f; data: r = 1, 2, 3;",
    );
    for (script, stays) in [
        ("r(0)=50", false),
        ("where(r>1) r=r*9", false),
        ("r=r; r=r*9", false),
        ("r(0)=5", true),
        ("where(r>1) r=r@_FillValue", true),
    ] {
        compute(&dir, script);
        assert_eq!(dir.dump("-h", "out.nc").contains("r:valid_range"), stays, "{script}");
    }
}

#[test]
fn gaps_in_bytes_get_a_fill_value() {
    let dir = holding(
        "nc4",
        "byte b(x); b:valid_range = 0b, 10b; float f(x); float g(x); data: b = 1, 99, 3; f = 1, NaN, 3; g = 1, 2, 3;",
    );
    compute(
        &dir,
        "a=b*1b; c=ubyte(f); d=byte(f).reverse($x).reverse($x); e=byte(g); e(1:2)=f(1:2); h=byte(g); where(g>1) h=f;
         whole=byte(g); where(g>2) whole=f",
    );
    let dump = dir.dump("", "out.nc");
    for name in ["a", "c", "d", "e", "h"] {
        assert!(dump.contains(&format!("{name}:_FillValue")), "{dump}");
        assert!(dump.contains(&format!(" {name} = 1, _, 3 ;")), "{dump}");
    }
    assert!(!dump.contains("whole:_FillValue"), "{dump}");
    dir.refuses("ncap2 -O -s 'a=ubyte(f*85)' in.nc out.nc", &["equals the fill value 255"]);
}
