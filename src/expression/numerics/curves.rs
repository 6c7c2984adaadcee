//! Curves through points.

use anyhow::{Result, ensure};

/// One polynomial through more points than this magnifies their rounding past eight digits.
const MAX_POLYNOMIAL_POINTS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CurveKind {
    Linear,
    Polynomial,
    /// Natural, unless it is periodic.
    Spline {
        periodic: bool,
    },
    Akima {
        periodic: bool,
    },
}

pub struct Curve {
    method: CurveKind,
    /// Empty if gaps leave too few.
    points: Vec<(f64, f64)>,
    /// At the two ends of each piece.
    slopes: Vec<[f64; 2]>,
}

impl Curve {
    /// Leaves out the points that have a NaN.
    pub fn new(method: CurveKind, x: &[f64], y: &[f64]) -> Result<Self> {
        let least = match method {
            CurveKind::Linear | CurveKind::Spline { periodic: true } => 2,
            CurveKind::Polynomial | CurveKind::Spline { periodic: false } => 3,
            CurveKind::Akima { .. } => 5,
        };
        ensure!(x.len() == y.len(), "there are {} values of x, but {} of y", x.len(), y.len());
        ensure!(x.len() >= least, "this kind of curve needs at least {least} points");
        let all = x.iter().copied().zip(y.iter().copied());
        let mut points: Vec<_> = all.filter(|(x, y)| !x.is_nan() && !y.is_nan()).collect();
        ensure!(
            method != CurveKind::Polynomial || points.len() <= MAX_POLYNOMIAL_POINTS,
            "a polynomial goes through at most {MAX_POLYNOMIAL_POINTS} points; use gsl_interp_cspline"
        );
        if points.is_sorted_by(|a, b| a.0 > b.0) {
            points.reverse();
        }
        ensure!(points.is_sorted_by(|a, b| a.0 < b.0), "x must rise or fall throughout");
        if points.len() < least {
            return Ok(Self { method, points: Vec::new(), slopes: Vec::new() });
        }
        let (widths, chords): (Vec<f64>, Vec<f64>) = (points.windows(2))
            .map(|ends| (ends[1].0 - ends[0].0, (ends[1].1 - ends[0].1) / (ends[1].0 - ends[0].0)))
            .unzip();
        let slopes = match method {
            CurveKind::Linear | CurveKind::Polynomial => Vec::new(),
            CurveKind::Spline { periodic } => spline_slopes(&widths, &chords, periodic),
            CurveKind::Akima { periodic } => akima_slopes(&chords, periodic),
        };
        Ok(Self { method, points, slopes })
    }

    /// NaN beyond the points.
    pub fn at(&self, x: f64) -> f64 {
        let points = &self.points;
        if !points.first().zip(points.last()).is_some_and(|(a, b)| (a.0..=b.0).contains(&x)) {
            return f64::NAN;
        }
        if self.method == CurveKind::Polynomial {
            let lagrange = |&(own, y): &(f64, f64)| {
                let others = points.iter().filter(|other| other.0 != own);
                y * others.map(|other| (x - other.0) / (own - other.0)).product::<f64>()
            };
            return points.iter().map(lagrange).sum();
        }
        let piece = points.partition_point(|point| point.0 <= x).min(points.len() - 1) - 1;
        let ((x0, y0), (x1, y1)) = (points[piece], points[piece + 1]);
        let (t, rise) = ((x - x0) / (x1 - x0), y1 - y0);
        let bend = self.slopes.get(piece).map_or(0.0, |slopes| {
            let [start, end] = slopes.map(|slope| slope * (x1 - x0) - rise);
            t * (1.0 - t) * ((1.0 - t) * start - t * end)
        });
        y0 + t * rise + bend
    }
}

/// The slopes that make the curvature continuous.
fn spline_slopes(widths: &[f64], chords: &[f64], periodic: bool) -> Vec<[f64; 2]> {
    /// A slope counts twice as much as its neighbours together, so each sweep halves the error.
    const SWEEPS: usize = 80;
    let pieces = widths.len();
    let knots = if periodic { pieces } else { pieces + 1 };
    let mut slopes = vec![0.0; knots];
    for knot in (0..SWEEPS).flat_map(|_| 0..knots) {
        let before = (knot + knots - 1) % knots;
        // A natural end has a piece on one side only.
        let sides = [(before, before), (knot, (knot + 1) % knots)];
        let (mut sum, mut weight) = (0.0, 0.0);
        for (piece, neighbour) in sides.into_iter().filter(|&(piece, _)| piece < pieces) {
            sum += (3.0 * chords[piece] - slopes[neighbour]) / widths[piece];
            weight += 2.0 / widths[piece];
        }
        slopes[knot] = sum / weight;
    }
    (0..pieces).map(|piece| [slopes[piece], slopes[(piece + 1) % knots]]).collect()
}

/// Akima's slopes. Where two straight stretches meet, the corner stays sharp.
fn akima_slopes(chords: &[f64], periodic: bool) -> Vec<[f64; 2]> {
    let (last, m) = (chords.len() - 1, chords);
    let beyond = |end: f64, next: f64| [2.0 * end - next, 3.0 * end - 2.0 * next];
    let ([first_before, second_before], after) = match periodic {
        true => ([m[last], m[last - 1]], [m[0], m[1]]),
        false => (beyond(m[0], m[1]), beyond(m[last], m[last - 1])),
    };
    let extended = [&[second_before, first_before], chords, &after].concat();
    let slope = |m: &[f64], own: f64| {
        let (left, right) = ((m[1] - m[0]).abs(), (m[3] - m[2]).abs());
        if left + right == 0.0 { own } else { (right * m[1] + left * m[2]) / (left + right) }
    };
    extended.windows(5).map(|m| [slope(&m[..4], m[2]), slope(&m[1..], m[2])]).collect()
}
