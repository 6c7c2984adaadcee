//! `-d` and `-X`.

use crate::inputs::model;
use crate::support::Dir;

#[test]
fn indices_select_as_in_nco() {
    model().agrees_with_nco(
        "-v Zonal in.nc",
        &[
            "-d lon,3",
            "-d lon,1,",
            "-d lon,,2",
            "-d lon,,,3",
            "-d lon,-3,-2",
            "-d lon,6,2",
            "-d lon,5,4,2",
            "-F -d lon,1,-2",
            "-F -d lon,8,1",
            "-d lon,5,6 -d lon,0,5,2",
            "-d lon,6,1 -d lon,3",
            "--msa -d lon,5,6 -d lon,0,5",
            "-d lat,100",
        ],
    );
}

#[test]
fn values_dates_and_units_select_as_in_nco() {
    model().agrees_with_nco(
        "in.nc",
        &[
            "-d lon,50.",
            "-d lon,22.5",
            "-d lon,,100.",
            "-d lon,1e2,2e2",
            "-d lon,300.,50.",
            "-d lon,200.,100.,2",
            "-d lon,340.,50.",
            "-d lon,-1000.,1000.",
            "--msa -d lon,181.,360. -d lon,0.,180.",
            "-d lat,-5.,35.",
            "-d lat,5.,",
            "-d time,2000-01-02,2000-1-3",
            "-d 'time,2000-01-02 13:00'",
            "-d 'time,24 hours since 2000-01-01,'",
            "-d 'lev,850 hPa'",
            "-X 0,100,-5,50",
            "-X 0,10,0,5 -X 170,280,-90,90 -v ice",
        ],
    );
}

#[test]
fn longitudes_come_in_the_convention_asked_for() {
    let dir = model();
    let cases: [(&str, &[f64], &[f64]); 6] = [
        ("-d lon,-50.,50.", &[-45., 0., 45.], &[7., 0., 1.]),
        (
            "-d lon,-180.,180.",
            &[-180., -135., -90., -45., 0., 45., 90., 135.],
            &[4., 5., 6., 7., 0., 1., 2., 3.],
        ),
        ("-d lon,-100.,100.,2", &[-90., 0., 90.], &[6., 0., 2.]),
        ("-d lon,170.,-130.", &[180., 225.], &[4., 5.]),
        ("-d lon,0.,50. -d lon,-50.,10.", &[-45., 0., 45.], &[7., 0., 1.]),
        ("-d lon,-100.", &[-90.], &[6.]),
    ];
    for (limits, longitudes, values) in cases {
        assert_eq!(dir.after(&format!("{limits} in.nc"), "lon"), longitudes, "{limits}");
        assert_eq!(dir.values("out.nc", "Zonal"), values, "{limits}");
    }
    assert_eq!(dir.values("out.nc", "lon_bnds"), [-110., -70.]);
    assert!(!dir.dump("-h", "out.nc").contains("valid_range"));

    dir.ok("ncks -d lon,-180.,180. in.nc centred.nc");
    assert_eq!(dir.after("-d lon,0.,360. centred.nc", "Zonal"), dir.values("in.nc", "Zonal"));
    assert_eq!(dir.values("out.nc", "lon_bnds"), dir.values("in.nc", "lon_bnds"));
}

#[test]
fn a_repeated_meridian_is_selected_once() {
    let dir = Dir::new();
    dir.ncgen("in.nc", "nc3", r#"dimensions: x=4; variables: int x(x); x:units="degrees_east"; int v(x); data: x=0,120,240,360; v=1,2,3,4;"#);
    assert_eq!(dir.after("-d x,-130.,10. in.nc", "v"), [3., 1.]);
}

#[test]
fn packed_and_unordered_coordinates_are_searched_by_value() {
    let dir = Dir::new();
    dir.ncgen("in.nc", "nc3", "dimensions: x=4; variables: short x(x); x:scale_factor=0.5; int v(x); data: x=6,8,2,4; v=1,2,3,4;");
    assert_eq!(dir.after("-d x,1.5,3.5 in.nc", "v"), [1., 4.]);
}

#[test]
fn a_box_may_cross_greenwich_in_either_convention() {
    let dir = model();
    assert_eq!(dir.after("-X 300,100,-5,50 in.nc", "ice"), [1., 2., 5.]);
    assert_eq!(dir.after("-X -60,100,-5,50 in.nc", "ice"), [1., 2., 5.]);
}

#[test]
fn a_single_value_far_outside_the_axis_is_refused() {
    let dir = model();
    dir.refuses("ncks -d lev,850. in.nc out.nc", &["lev", "50000 to 85000", "--as-stored"]);
    assert_eq!(dir.after("--as-stored -d lev,850. in.nc", "lev"), [50000.]);
}

#[test]
fn mistakes_are_named() {
    let dir = model();
    let cases: [(&str, &[&str]); 13] = [
        ("-d lon", &["DIM,MIN"]),
        ("-d long,1", &["in.nc", "did you mean lon"]),
        ("-d lon,8", &["lon has 8"]),
        ("-d lon,-9", &["lon has 8"]),
        ("-d lon,1,2.", &["decimal point"]),
        ("-d lon,0,5,0", &["stride"]),
        ("-F -d lon,0", &["-F"]),
        ("-d lon,50.,60.", &["0 to 315"]),
        ("-d time,2001-01-01,", &["2000-01-04"]),
        ("-d nb,1.", &["no coordinate"]),
        ("-d time,0,3,2,2", &["subcycle"]),
        ("-X 1,2,3", &["four numbers"]),
        ("-X 1,2,3,4", &["no cell"]),
    ];
    for (arguments, words) in cases {
        dir.refuses(&format!("ncks {arguments} in.nc out.nc"), words);
    }
    assert_eq!(dir.listing(), ["in.nc"]);
}
