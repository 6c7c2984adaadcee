//! Outlines in the plane of longitude and latitude, where a pole is a line.

use super::surface::LonLat;
use crate::cf::angle::{TURN, shorter_turn};

/// The ring back to its start, with no jump at the date line. One round a pole is closed over that
/// pole. If it `may_span_turn`, a side of exactly 360 degrees goes round the world.
pub fn unwrapped(ring: &[LonLat], may_span_turn: bool) -> Vec<LonLat> {
    let (mut path, mut added) = (Vec::from_iter(ring.first().copied()), 0.0);
    for (a, b) in ring.iter().zip(ring.iter().cycle().skip(1)) {
        let step = b[0] - a[0];
        let is_turn = may_span_turn && (step.abs() - TURN).abs() < 1e-6;
        if step.abs() > TURN / 2.0 && !is_turn {
            added += TURN * ((shorter_turn(step, TURN) - step) / TURN).round();
        }
        path.push([b[0] + added, b[1]]);
    }
    if added != 0.0 {
        let height: f64 =
            path.windows(2).map(|pair| (pair[1][0] - pair[0][0]) * (pair[0][1] + pair[1][1])).sum();
        let pole = 90_f64.copysign(height * added);
        path.extend([[path[0][0] + added, pole], [path[0][0], pole]]);
    }
    path
}
