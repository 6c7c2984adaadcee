//! Checks the weights against mathematics, on grids that are made here.

mod conservative;
mod grids;
mod interpolating;

use std::sync::Arc;

use super::rows::entries;
use super::{RegridMethod, make_map};
use crate::regrid::{HorizontalGrid, MapWeights, RegridMap};

fn map(source: &HorizontalGrid, destination: &HorizontalGrid, method: RegridMethod) -> RegridMap {
    make_map(Arc::new(source.clone()), Arc::new(destination.clone()), method).unwrap()
}

fn refusal(source: &HorizontalGrid, destination: &HorizontalGrid, method: RegridMethod) -> String {
    let made = make_map(Arc::new(source.clone()), Arc::new(destination.clone()), method);
    format!("{:#}", made.err().unwrap())
}

fn row(map: &RegridMap, cell: usize) -> Vec<(usize, f64)> {
    match &map.weights {
        MapWeights::Sparse(rows) => entries(rows, cell).map(|(at, it)| (at as usize, it)).collect(),
        MapWeights::Separable { latitude, longitude } => {
            let (width, from) = (longitude.rows(), map.source.shape[1]);
            let across = |(y, a): (u32, f64)| {
                entries(longitude, cell % width)
                    .map(move |(x, b)| (y as usize * from + x as usize, a * b))
            };
            entries(latitude, cell / width).flat_map(across).collect()
        }
    }
}

/// The product of the weights and a function of the source cell.
fn applied(map: &RegridMap, value: impl Fn(usize) -> f64) -> Vec<f64> {
    let sum = |cell| row(map, cell).iter().map(|&(at, weight)| weight * value(at)).sum();
    (0..map.destination.count()).map(sum).collect()
}

#[track_caller]
fn assert_near(found: &[f64], expected: impl Fn(usize) -> f64, tolerance: f64) {
    for (at, found) in found.iter().enumerate() {
        let expected = expected(at);
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected} at {at}");
    }
}

#[test]
fn names_are_those_of_nco() {
    let method = |name: &str| name.parse::<RegridMethod>();
    for name in ["conserve", "aave", "ncoaave", "traave", "fv2fv_flx", "cdo_conservative"] {
        assert_eq!(method(name).unwrap(), RegridMethod::Conserve);
    }
    assert_eq!(method("esmfbilin").unwrap(), RegridMethod::Bilinear);
    assert_eq!(method("neareststod").unwrap(), RegridMethod::Nearest);
    let idw = RegridMethod::InverseDistance { neighbours: 8, exponent: 2.0 };
    assert_eq!(method("nco_dwe").unwrap(), idw);
    for name in ["patch", "conserve2nd", "nearestdtos", "trfv2", "fv2fv", ""] {
        assert!(method(name).unwrap_err().to_string().contains("bilinear"));
    }
}
