//! What weights apply to, and where cells' areas come from.

use crate::support::Dir;
use crate::{assert_labelled, gives, refuses, series};

#[test]
fn weights_apply_to_every_mean_spread_and_total() {
    let dir = Dir::new();
    series(&dir, "a.nc", "double v(time);", "0", "2", "");
    series(&dir, "b.nc", "double v(time);", "1", "6", "");
    for operator in ["ncra", "nces"] {
        for (statistic, expected) in [
            ("avg", 5.),
            ("avgsqr", 28.),
            ("rms", 28_f64.sqrt()),
            ("sqravg", 25.),
            ("sqrt", 5_f64.sqrt()),
            ("var", 8.),
            ("ttl", 20.),
            ("min", 2.),
            ("max", 6.),
        ] {
            gives(&dir, &format!("{operator} -y {statistic} -w 1,3 a.nc b.nc"), &[expected], &[]);
        }
        gives(&dir, &format!("{operator} -y min -w 0,3 a.nc b.nc"), &[6.], &[]);
    }
}

#[test]
fn a_weight_or_mask_that_fits_nothing_is_refused() {
    let dir = Dir::new();
    dir.ncgen(
        "a.nc",
        "nc3",
        r#"dimensions: time = UNLIMITED; x = 2; y = 2; variables: double time(time);
           time:units = "days since 2000-01-01"; float v(time, x); float w(x); float far(y);
           data: time = 0, 1; v = 1, 9, 3, 5; w = 50, 0; far = 1, 2;"#,
    );
    refuses(&dir, "ncwa -v v -w far a.nc", &["far", "--as-stored"]);
    refuses(&dir, "ncwa -v v -m far a.nc", &["far", "--as-stored"]);
    gives(&dir, "ncwa -v v -w far --as-stored a.nc", &[4.5], &[]);
    gives(&dir, "ncwa -v v -w far -a time a.nc", &[2., 7.], &[]);
    gives(&dir, "ncwa -v v -w w -y max a.nc", &[3.], &[]);
}

#[test]
fn wrf_repeats_its_grid_in_every_record() {
    let dir = Dir::new();
    dir.ncgen(
        "a.nc",
        "nc3",
        r#"dimensions: Time = UNLIMITED; south_north = 2; west_east = 2;
           variables: float XLAT(Time, south_north, west_east); XLAT:units = "degree_north";
             float XLONG(Time, south_north, west_east); XLONG:units = "degree_east";
             float v(Time, south_north, west_east); v:coordinates = "XLONG XLAT";
           data: XLAT = 59, 59, 61, 61, 59, 59, 61, 61; XLONG = 0, 0.1, 0, 0.1, 0, 0.1, 0, 0.1;
             v = 0, 0, 1, 1, 0, 0, 2, 2;"#,
    );
    let [south, north] = [59_f64, 61.].map(|latitude| latitude.to_radians().cos());
    let share = north / (south + north);
    dir.ok("ncwa -a south_north,west_east --area-weights a.nc out.nc");
    crate::support::assert_close(&dir.values("out.nc", "v"), &[share, 2. * share], 1e-4);
}

#[test]
fn projected_cells_have_their_areas_on_the_earth() {
    let dir = Dir::new();
    let file = |name, mapping: &str| {
        let cdl = format!(
            r#"dimensions: y = 2; x = 2; variables: int crs; {mapping} crs:earth_radius = 6371000.;
               double y(y); y:standard_name = "projection_y_coordinate"; y:units = "km";
               double x(x); x:standard_name = "projection_x_coordinate"; x:units = "km";
               double v(y, x); v:grid_mapping = "crs"; v:units = "1";
               data: y = 3000, 3010; x = -5, 5; v = 1, 1, 1, 1;"#
        );
        dir.ncgen(name, "nc3", &cdl);
    };
    file("equal.nc", r#"crs:grid_mapping_name = "lambert_azimuthal_equal_area";"#);
    gives(&dir, "ncwa --area-weights -y ttl equal.nc", &[4e8], &[]);
    assert_labelled(&dir, r#"v:units = "m2""#, true);
    file(
        "polar.nc",
        r#"crs:grid_mapping_name = "polar_stereographic"; crs:latitude_of_projection_origin = 90.;
           crs:scale_factor_at_projection_origin = 1.;"#,
    );
    // The stereographic projection magnifies lengths by 1 + (r / 2R)².
    let scale = 1. + (3005_f64 / (2. * 6371.)).powi(2);
    gives(&dir, "ncwa --area-weights -y ttl polar.nc", &[4e8 / scale.powi(2)], &[]);
}

#[test]
fn a_surface_without_areas_is_refused() {
    let dir = Dir::new();
    dir.ncgen(
        "a.nc",
        "nc3",
        r#"dimensions: lat = 2; lon = 2; slat = 2; variables: double lat(lat); lat:units = "degrees_north";
           double lon(lon); lon:units = "degrees_east"; float v(lat, lon);
           float u(slat, lon); data: lat = -45, 45; lon = 0, 180; v = 1, 2, 3, 4; u = 1, 2, 3, 4;"#,
    );
    refuses(&dir, "ncwa --area-weights a.nc", &["of u", "-w"]);
    gives(&dir, "ncwa --area-weights -v v a.nc", &[2.5], &[]);
}
