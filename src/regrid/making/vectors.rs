//! Places on the sphere as unit vectors.

use crate::cf::angle::TURN;
use crate::cf::grid::LonLat;
use crate::cf::grid::sphere::{self, Point, SLACK, cross, dot, minus};

/// Files mark a place that they lack with numbers such as -999 and 1e20.
pub fn is_place([longitude, latitude]: LonLat) -> bool {
    latitude.abs() <= 90.0 + SLACK && longitude.abs() <= 2.5 * TURN
}

pub fn unit_vector(place: LonLat) -> Option<Point> {
    is_place(place).then(|| sphere::point([place[1], place[0]]))
}

/// From 0 up to a turn, which is left out.
#[inline]
pub fn from_greenwich(longitude: f64) -> f64 {
    // A remainder is slow, and seldom needed.
    let within = if longitude.abs() < TURN { longitude } else { longitude % TURN };
    let east = if within < 0.0 { within + TURN } else { within };
    if east < TURN { east } else { 0.0 }
}

#[inline]
pub fn chord_squared(a: Point, b: Point) -> f64 {
    let step = minus(a, b);
    dot(step, step)
}

#[inline]
pub fn chord(a: Point, b: Point) -> f64 {
    chord_squared(a, b).sqrt()
}

#[inline]
pub fn normalised(a: Point) -> Point {
    let scale = dot(a, a).sqrt().recip();
    [a[0] * scale, a[1] * scale, a[2] * scale]
}

#[inline]
pub fn mean_direction(points: &[Point]) -> Point {
    normalised(points.iter().fold([0.0; 3], |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]))
}

/// Positive if `c` lies to the left of the way from `a` to `b`.
#[inline]
pub fn leftward(a: Point, b: Point, c: Point) -> f64 {
    dot(a, cross(minus(b, a), minus(c, a)))
}

/// Two directions along the surface, the second to the left of the first.
pub fn tangent_axes(at: Point) -> [Point; 2] {
    let away = if at[2].abs() < 0.7 { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] };
    let first = normalised(cross(away, at));
    [first, cross(at, first)]
}

/// Of a polygon within a hemisphere, positive if it runs anticlockwise.
#[inline]
pub fn signed_area(corners: &[Point]) -> f64 {
    let Some((&a, others)) = corners.split_first() else { return 0.0 };
    let triangle = |pair: &[Point]| {
        let (b, c) = (pair[0], pair[1]);
        let below = 1.0 + dot(a, b) + dot(b, c) + dot(c, a);
        match below > 1.0 {
            true => 2.0 * super::angles::atan(leftward(a, b, c) / below),
            false => sphere::triangle(a, b, c),
        }
    };
    others.windows(2).map(triangle).sum()
}
