//! How much a map projection enlarges areas, on a sphere.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use super::sphere::RADIUS;
use crate::dataset::Attributes;

/// The ratio of an area on the map to that on the Earth, from `x` and `y` in metres.
pub type AreaScale = Box<dyn Fn(f64, f64) -> f64>;

/// `None` for a projection that is unknown, or that lacks a parameter. `metres` are those in one
/// unit of the axes, which false eastings and northings are given in.
pub fn area_scale(mapping: &Attributes, metres: f64) -> Option<AreaScale> {
    let numbers = |name| mapping.numbers(name).iter().map(|it| it.to_f64()).collect::<Vec<_>>();
    let number = |name| numbers(name).first().copied();
    let [east, north] =
        ["false_easting", "false_northing"].map(|it| number(it).unwrap_or(0.0) * metres);
    let parallels: Vec<f64> =
        numbers("standard_parallel").into_iter().map(f64::to_radians).collect();
    let at_origin = |from_parallel: fn(f64) -> f64| {
        number("scale_factor_at_projection_origin")
            .or(parallels.first().copied().map(from_parallel))
    };
    // Each of these keeps areas or is conformal, so that areas grow as the square of this scale.
    let scale: AreaScale = match mapping.word("grid_mapping_name")?.as_str() {
        "albers_conical_equal_area"
        | "lambert_azimuthal_equal_area"
        | "lambert_cylindrical_equal_area"
        | "sinusoidal" => Box::new(|_, _| 1.0),
        "polar_stereographic" | "stereographic" => {
            let k = at_origin(|parallel| (1.0 + parallel.sin().abs()) / 2.0)?;
            Box::new(move |x, y| k + (x * x + y * y) / (4.0 * RADIUS * RADIUS * k))
        }
        "mercator" => {
            let k = at_origin(f64::cos)?;
            Box::new(move |_, y| k * (y / (RADIUS * k)).cosh())
        }
        "transverse_mercator" => {
            let k = number("scale_factor_at_central_meridian")?;
            Box::new(move |x, _| k * (x / (RADIUS * k)).cosh())
        }
        "lambert_conformal_conic" => {
            let origin = number("latitude_of_projection_origin")?.to_radians();
            conic(*parallels.first()?, *parallels.last()?, origin)
        }
        _ => return None,
    };
    Some(Box::new(move |x, y| scale(x - east, y - north).powi(2)))
}

fn conic(first: f64, second: f64, origin: f64) -> AreaScale {
    let stretch = |latitude: f64| (FRAC_PI_4 + latitude / 2.0).tan();
    let cone = match (first - second).abs() < 1e-9 {
        true => first.sin(),
        false => (first.cos() / second.cos()).ln() / (stretch(second) / stretch(first)).ln(),
    };
    let equator = RADIUS * first.cos() * stretch(first).powf(cone) / cone;
    let apex = equator / stretch(origin).powf(cone);
    Box::new(move |x, y| {
        let radius = x.hypot(apex - y).copysign(cone);
        let latitude = 2.0 * (equator / radius).powf(1.0 / cone).atan() - FRAC_PI_2;
        radius * cone / (RADIUS * latitude.cos())
    })
}
