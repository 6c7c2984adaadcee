//! The latitudes of spectral models: the nodes of Gauss-Legendre quadrature.

use std::f64::consts::PI;

use super::edges::cells_between;

/// The work grows as the square of their number.
pub const MAX_GAUSSIAN_LATITUDES: usize = 1 << 14;
/// Files round them to as few as three decimals, and some cut them off there.
const ROUNDING: f64 = 2e-3;

/// In degrees, from south to north.
pub struct GaussianLatitudes {
    pub centres: Vec<f64>,
    /// From pole to pole, so that each band has the area of its latitude's weight.
    pub edges: Vec<f64>,
}

impl GaussianLatitudes {
    pub fn new(count: usize) -> Self {
        let (mut centres, mut edges) = (vec![0.0; count], vec![0.0; count + 1]);
        (edges[0], edges[count]) = (-90.0, 90.0);
        let mut cap = 0.0;
        for at in 0..count / 2 {
            let (sine, weight) = node(count, at);
            centres[count - 1 - at] = sine.asin().to_degrees();
            centres[at] = -centres[count - 1 - at];
            cap += weight;
            if 2 * (at + 1) < count {
                edges[at + 1] = 2.0 * (cap / 2.0).sqrt().asin().to_degrees() - 90.0;
                edges[count - 1 - at] = -edges[at + 1];
            }
        }
        Self { centres, edges }
    }

    /// The lesser and the greater edge of each of `centres`, if those are Gaussian, rising or falling.
    pub fn cells_of(centres: &[f64]) -> Option<Vec<[f64; 2]>> {
        let count = centres.len();
        if !(2..=MAX_GAUSSIAN_LATITUDES).contains(&count) {
            return None;
        }
        let (sign, step) = (-centres[0].signum(), 180.0 / count as f64);
        let is_near =
            |at: usize, latitude: f64, slack| (sign * centres[at] - latitude).abs() < slack;
        if !is_near(0, colatitude(count, 0).to_degrees() - 90.0, step / 10.0) {
            return None;
        }
        let own = Self::new(count);
        let mut cells = cells_between(&own.edges);
        if sign < 0.0 {
            cells.reverse();
        }
        (0..count)
            .all(|at| is_near(at, own.centres[at], ROUNDING.min(step / 10.0)))
            .then_some(cells)
    }
}

/// About that of a node, in radians.
fn colatitude(count: usize, at: usize) -> f64 {
    PI * (at as f64 + 0.75) / (count as f64 + 0.5)
}

/// A root of the Legendre polynomial of degree `count`, by Newton's method, and its weight.
fn node(count: usize, at: usize) -> (f64, f64) {
    let legendre = |x: f64| {
        let (before, value) = (2..=count).fold((1.0, x), |(before, value), degree| {
            let n = degree as f64;
            (value, ((2.0 * n - 1.0) * x * value - (n - 1.0) * before) / n)
        });
        (value, count as f64 * (before - x * value) / ((1.0 - x) * (1.0 + x)))
    };
    let mut x = colatitude(count, at).cos();
    for _ in 0..20 {
        let (value, slope) = legendre(x);
        x -= value / slope;
        if (value / slope).abs() < 1e-15 {
            break;
        }
    }
    (x, 2.0 / ((1.0 - x) * (1.0 + x) * legendre(x).1.powi(2)))
}
