//! Which variables, groups, dimensions and attributes reach the output.

use crate::inputs::{groups, model};
use crate::support::Dir;

#[test]
fn variables_bring_along_what_nco_brings() {
    model().agrees_with_nco(
        "in.nc",
        &[
            "",
            "--no_abc",
            "-v tas",
            "-v U",
            "-C -v tas",
            "-c",
            "-c -C -v U",
            "-x -v U,ice",
            "-x -v absent",
            "-x -C -v lat,time",
            "-v ^l.n",
            "-v '(U|PS)$' -C",
            "-v U -v ice",
            "-v tas --no_cll_msr",
            "-v U --no_frm_trm",
            "-v /tas",
        ],
    );
}

#[test]
fn groups_are_chosen_as_in_nco() {
    groups().agrees_with_nco(
        "in.nc",
        &[
            "",
            "-v v",
            "-v k",
            "-v sub/v",
            "-v /g2/.*",
            "-g g1",
            "-g g1/",
            "-g //",
            "-g empty",
            "-g ^g1$ -C",
            "-g g1 -v v",
            "-g g1 -v top --unn",
            "-x -g g1",
            "-x -v v",
            "-c -g g2",
            "--grp_xtr_var_xcl -g g1 -v v",
            "--no_abc -g g1",
            "-d lat,1 -v v",
            "-d lat,6.,7. -v u",
            "-d lat,10. -v k",
        ],
    );
}

#[test]
fn group_paths_are_edited_as_in_nco() {
    groups().agrees_with_nco(
        "in.nc",
        &["-G new -v w", "-G a/b:1 -g g2", "-G : -g g2", "-G :-1 -v w", "-G @1 -v w"],
    );
}

#[test]
fn a_format_without_groups_flattens_them() {
    assert_eq!(groups().after("-3 -v w in.nc", "w"), [6., 5., 4., 3., 2., 1.]);
}

/// The manual says so; NCO 5.3 itself also takes /g2/g1.
#[test]
fn a_leading_slash_anchors_a_path_at_the_root() {
    let dir = groups();
    dir.ok("ncks -C -g /g1 in.nc group.nc; ncks -C -v /v in.nc variable.nc");
    assert!(!dir.dump("-h", "group.nc").contains("g2"));
    assert!(!dir.dump("-h", "variable.nc").contains("group:"));
}

#[test]
fn dimensions_and_attributes_follow_their_flags() {
    model().agrees_with_nco(
        "in.nc",
        &[
            "--fix_rec_dmn time -v tas",
            "--fix_rec_dmn all -v PS",
            "--mk_rec_dmn lon -v Zonal,PS",
            "-4 --mk_rec_dmn lat -v tas",
            "-m -v lon",
            "--md5_wrt -v Zonal,name -d lon,1,,2",
            "-M -v lon",
            "--rad -v PS",
            "-v U --gaa a=1#b,c=x=y --glb title=new --gad Conventions,absent",
            "-v U --mta_dlm : --gaa a=#1:b=2",
        ],
    );
}

#[test]
fn without_data_every_value_is_the_fill() {
    assert_eq!(model().after("-H -C -v tas -d lat,0 --fix_rec_dmn time in.nc", "tas"), [-999.0; 4]);
}

#[test]
fn bare_values_are_nco_s_bytes() {
    let dir = model();
    for flags in ["", "-C --bsa=1"] {
        let command =
            |name| format!("ncks -O {flags} -b {name} -v tas,name -d time,1,2 in.nc out.nc");
        dir.ok(&command("ours"));
        dir.peer(&command("theirs"));
        dir.ok("test -s ours; cmp ours theirs");
    }
}

#[test]
fn user_defined_types_and_strings_are_copied() {
    let dir = Dir::new();
    let cdl = |x, data| {
        format!(
            "types: ubyte enum sky {{clear=0, cloudy=1}}; int(*) list; compound pair {{ int a; double b; }};
            dimensions: x={x}; variables: list l(x); pair p(x); sky s(x); string t(x); data: {data}"
        )
    };
    dir.ncgen(
        "in.nc",
        "nc4",
        &cdl(2, r#"l={1},{2,3}; p={1,2},{3,4}; s=clear,cloudy; t="a","bc";"#),
    );
    dir.ncgen("want.nc", "nc4", &cdl(1, r#"l={2,3}; p={3,4}; s=cloudy; t="bc";"#));
    dir.ok("ncks -h -d x,1 in.nc out.nc");
    assert_eq!(dir.dump("", "out.nc"), dir.dump("", "want.nc"));
    dir.refuses("ncks -3 -v s in.nc classic.nc", &["user-defined", "-4"]);
}

#[test]
fn mistakes_are_named() {
    let dir = model();
    dir.refuses("ncks -v tsa in.nc out.nc", &["in.nc", "tsa", "did you mean tas"]);
    dir.refuses("ncks -v tas, in.nc out.nc", &["comma"]);
    dir.refuses("ncks -v 'ta(' in.nc out.nc", &["ta(", "regular expression"]);
    dir.refuses("ncks -x -v lat in.nc out.nc", &["lat", "-C"]);
    dir.refuses("ncks --mk_rec_dmn lat -v tas in.nc out.nc", &["tas", "lat", "first"]);
    dir.refuses("ncks --mk_rec_dmn lt in.nc out.nc", &["did you mean lat"]);
    assert_eq!(dir.listing(), ["in.nc"]);
    assert!(dir.ok("ncks -v '^nothing' in.nc out.nc").stderr.contains("^nothing"));

    let dir = groups();
    dir.refuses("ncks -g g3 in.nc out.nc", &["g3", "g1 or g2"]);
    dir.refuses("ncks -G : -C -v u,k in.nc out.nc", &["dimension lat"]);
    dir.refuses("ncks -G : -C -v /v,/g2/v in.nc out.nc", &["both be v"]);
}

#[test]
fn a_comma_in_braces_belongs_to_its_expression() {
    let dir = Dir::new();
    let group = |name| format!("group: {name} {{ variables: int v; }}");
    let cdl = format!("variables: int a; int aa; int aaa; int b; {} {}", group("g"), group("ggg"));
    dir.ncgen("in.nc", "nc4", &cdl);
    dir.agrees_with_nco(
        "in.nc",
        &["-v 'b,^a{1,2}$'", "-v '^a{2,}$,b'", "-v '^a{,2}$'", "-v '^a{2#3}$'", "-g '^g{2,3}$'"],
    );
}

#[test]
fn a_trailing_slash_leaves_out_the_groups_within() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc4",
        "group: g1 { variables: int a; group: g1 { variables: int b; } group: s { variables: int c; } }
         group: h { variables: int d; group: g1 { variables: int e; } group: g2 { variables: int f; } }
         group: v1.0 { variables: int k; group: s2 { variables: int m; } }",
    );
    dir.agrees_with_nco(
        "in.nc",
        &[
            "-g g1/",
            "-g g1/g1/",
            "-g /h/,s/",
            "-x -g g1/",
            "-g g./",
            "-g v1.0/",
            "-g ^/h/g/",
            "-v ^/g1/",
            "-3 -G : -g /h/",
        ],
    );
}
