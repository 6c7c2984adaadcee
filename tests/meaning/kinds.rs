//! Directions, longitudes, categories and bits.

use crate::support::{Dir, assert_close};
use crate::{gives, list, series};

/// `a.nc` with all the values, and `0.nc`, `1.nc` and so on with one each.
fn records(declaration: &str, values: &[i32]) -> Dir {
    let dir = Dir::new();
    series(&dir, "a.nc", declaration, &list(0..values.len()), &list(values), "");
    for (at, value) in values.iter().enumerate() {
        series(&dir, &format!("{at}.nc"), declaration, &at.to_string(), &value.to_string(), "");
    }
    dir
}

const MEANS: [&str; 3] = ["ncra a.nc", "ncwa a.nc", "nces [0-9].nc"];

#[test]
fn directions_are_unit_vectors() {
    let wind = r#"float v(time); v:standard_name = "wind_from_direction"; v:units = "degree";"#;
    let dir = records(wind, &[350, 30]);
    for command in MEANS.iter().chain(&["ncflint 0.nc 1.nc"]) {
        gives(&dir, command, &[10.], &[]);
        gives(&dir, &format!("{command} --as-stored"), &[190.], &[]);
    }
    let (east, north) = (
        3. * 30_f64.to_radians().sin() - 10_f64.to_radians().sin(),
        3. * 30_f64.to_radians().cos() + 10_f64.to_radians().cos(),
    );
    gives(&dir, "ncra -w 1,3 0.nc 1.nc", &[east.atan2(north).to_degrees()], &[]);
    gives(&dir, "ncdiff 1.nc 0.nc", &[40.], &[]);
    gives(&dir, "ncdiff 0.nc 1.nc", &[-40.], &[]);
}

#[test]
fn longitudes_take_the_shortest_arc() {
    let dir = records(r#"float v(time); v:units = "degrees_east";"#, &[-178, 176]);
    for command in ["ncra a.nc", "ncwa a.nc"] {
        gives(&dir, command, &[179.], &[]);
    }
    dir.ncgen(
        "globe.nc",
        "nc3",
        r#"dimensions: lon = 4; variables: float lon(lon); lon:units = "degrees_east"; float v(lon);
           data: lon = 10, 30, 180, 350; v = 1, 2, 3, 6;"#,
    );
    gives(&dir, "ncwa -d lon,340.,40. globe.nc", &[3.], &[]);
    assert_close(&dir.values("out.nc", "lon"), &[10.], 1e-6);
}

#[test]
fn categories_give_their_most_frequent_code() {
    let cover = r#"byte v(time); v:flag_values = 1b, 5b, 9b; v:flag_meanings = "sea ice land";"#;
    for (values, mode, mean) in [(&[9, 1, 9, 5][..], 9., 6.), (&[9, 1], 1., 5.)] {
        let dir = records(cover, values);
        for command in MEANS {
            gives(&dir, command, &[mode], &[]);
            gives(&dir, &format!("{command} --prm_ints"), &[mean], &[]);
        }
    }
}

#[test]
fn codes_beside_a_measurement_are_missing() {
    for declaration in [
        "short v(time); v:flag_values = 251s, 254s; v:scale_factor = 0.5f;",
        "short v(time); v:flag_values = 251s, 254s; v:valid_range = 0s, 100s;",
    ] {
        let dir = records(declaration, &[20, 254, 60, 251]);
        let mean = if declaration.contains("scale") { 20. } else { 40. };
        MEANS.iter().for_each(|command| gives(&dir, command, &[mean], &[]));
    }
}

#[test]
fn masks_give_every_bit() {
    let dir = records("short v(time); v:flag_masks = 1s, 2s, 4s, 8s;", &[1, 9, 2]);
    MEANS.iter().for_each(|command| gives(&dir, command, &[11.], &[]));
}

#[test]
fn random_directions_agree_with_the_textbook() {
    let (dir, mut random) = (Dir::new(), fastrand::Rng::with_seed(1));
    let angles: Vec<f64> = (0..600).map(|_| 360. * random.f64()).collect();
    let cdl = format!(
        r#"dimensions: x = 200; n = 3; variables: double v(x, n); v:standard_name = "sea_surface_wave_to_direction";
           v:units = "degrees"; data: v = {};"#,
        list(&angles)
    );
    dir.ncgen("a.nc", "nc3", &cdl);
    let mean = |angles: &[f64]| {
        let sum = |part: fn(f64) -> f64| angles.iter().map(|it| part(it.to_radians())).sum::<f64>();
        sum(f64::sin).atan2(sum(f64::cos)).to_degrees().rem_euclid(360.)
    };
    dir.ok("ncwa -a n a.nc out.nc");
    assert_close(&dir.values("out.nc", "v"), &Vec::from_iter(angles.chunks(3).map(mean)), 1e-11);
}
