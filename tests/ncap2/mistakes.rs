//! A mistake is shown in its line, with advice, and changes nothing.

use crate::{compute, sample};

#[test]
fn a_caret_points_at_the_mistake() {
    let dir = sample("nc3");
    dir.write("s.nco", "a=1;\n\tb=a*tiem+2;\nc=3;\n");
    let expected = "line 2 of s.nco: there is no variable tiem; did you mean time?\n     b=a*tiem+2;\n         ^^^^\n";
    dir.refuses("ncap2 -S s.nco in.nc out.nc", &[expected]);
}

#[test]
fn each_kind_has_advice_and_leaves_the_file_alone() {
    let dir = sample("nc3");
    let before = std::fs::read(dir.path("in.nc")).unwrap();
    for (script, advice) in [
        ("a=1 b=2", "a ';' is missing"),
        ("a=(1+2", "expected ')'"),
        ("a=\"open", "never closed"),
        ("wher(T>0) T=1", "did you mean where?"),
        ("a=T**2", "written with ^"),
        ("a=T[0]", "subscripts go in ( )"),
        ("a=3000000000", "in ll for an int64"),
        ("a=T.mean()", "did you mean avg?"),
        ("a=sqrtt(T)", "did you mean sqrt"),
        ("a=sin(1,2)", "sin takes 1 argument"),
        ("a=T.avg($tim)", "did you mean time?"),
        ("a=T@unit", "did you mean units?"),
        ("a=lat+lon", "(lat=2) and (lon=3) do not conform"),
        ("a=T(0,0,0:1)", "defdim"),
        ("a=T(2,:,:)", "index 2 is outside (time=2); use 0 to 1"),
        ("a=T(0)", "one for each of (time=2, lat=2, lon=3)"),
        ("a[lon]={1,2}", "does not fit (lon=3)"),
        ("where(T>0) fresh=1", "only variables that exist"),
        ("a=pack(lon,0,90)", "a scale of 0"),
        ("print(h,\"%d\")", "%d"),
        ("if(0) a=gsl_sf_zeta(2)", "gsl_sf_zeta is not supported"),
        ("a=D.bilinear_interp()", "bilinear_interp is not supported"),
        ("T=T+1; if(T.max()>0) a=nothing", "no variable nothing"),
        ("T=T+1; S=S*30000s", "does not fit in short"),
    ] {
        dir.write("s.nco", script);
        dir.refuses("ncap2 -S s.nco in.nc", &["line 1 of s.nco", "^", advice]);
        assert_eq!(std::fs::read(dir.path("in.nc")).unwrap(), before, "{script}");
        assert_eq!(dir.listing(), ["in.nc", "s.nco"]);
    }
}

#[test]
fn nesting_includes_and_sizes_have_limits() {
    let dir = sample("nc3");
    let refused = |script: String, words: &str| {
        dir.write("s.nco", script);
        dir.refuses("ncap2 -S s.nco in.nc out.nc", &[words]);
    };
    for opening in ["(", "-!", "{", "if(1)", "a=", "2^", "sin(", "1?2:"] {
        refused(opening.repeat(20_000), "nesting is limited to 200");
    }
    refused(format!("a=h{}", ".abs()".repeat(20_000)), "nesting is limited to 200");
    refused("#include \"s.nco\"".to_owned(), "at most 32 deep");
    refused("defdim(\"n\",1e9); a[n,n,n]=0".to_owned(), "an array may have at most");
    refused("defdim(\"n\",1e9); a=sort(array(0,1,$n))".to_owned(), "raise --memory");

    compute(
        &dir,
        &format!("a={}h{}; b=0{}", "(1+".repeat(190), ")".repeat(190), "+lon".repeat(2000)),
    );
    assert_eq!(dir.values("out.nc", "a"), [192.0]);
    assert_eq!(dir.values("out.nc", "b"), [0.0, 180_000.0, 360_000.0]);
}
