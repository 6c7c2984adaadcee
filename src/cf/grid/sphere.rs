//! Areas of cells on the unit sphere, from coordinates in degrees.

/// The Earth's mean radius in metres, so that a total is an integral over square metres.
pub const RADIUS: f64 = 6_371_000.0;
/// Degrees by which a centre may lie outside its cell: single precision rounds 360 by a tenth of it.
pub const SLACK: f64 = 3e-4;
/// Ocean grids have a few twisted cells on land. With fewer sound ones than this, bounds are junk.
pub const SOUND_SHARE: f64 = 0.9;

pub type Point = [f64; 3];

/// The height of a band of latitudes, so that its area is this times its width in radians.
pub fn band_height([a, b]: [f64; 2]) -> f64 {
    let sine = |degrees: f64| degrees.clamp(-90.0, 90.0).to_radians().sin();
    (sine(b) - sine(a)).abs()
}

/// The edges of a band, if they are apart and enclose `centre`.
pub fn enclosing_band(centre: f64, [a, b]: [f64; 2]) -> Option<[f64; 2]> {
    let (low, high) = (a.min(b), a.max(b));
    let sane = a.abs() <= 180.0 && b.abs() <= 180.0 && high - low > 1e-9;
    (sane && (low - SLACK..=high + SLACK).contains(&centre)).then_some([low, high])
}

/// The width in degrees of the arc between two meridians on which `centre` lies. An arc that
/// crosses the seam of its convention (359 to 1) counts only if it is the shorter way round.
pub fn enclosing_width(centre: f64, [a, b]: [f64; 2]) -> Option<f64> {
    let (low, high) = (a.min(b), a.max(b));
    let width = high - low;
    let holds =
        |from: f64, width: f64| (centre - from + SLACK).rem_euclid(360.0) <= width + 2.0 * SLACK;
    if !(1e-9..=360.0 + SLACK).contains(&width) || a.is_nan() || b.is_nan() {
        return None;
    }
    let across = 360.0 - width;
    let crosses = across > SLACK && across < 180.0 && holds(high, across);
    if crosses { Some(across) } else { holds(low, width).then_some(width) }
}

/// The area of a polygon with great circles for sides, and whether it encloses `centre`.
/// Corners, as latitude and longitude, may run either way round and may repeat.
pub fn polygon(centre: [f64; 2], corners: impl Iterator<Item = [f64; 2]>) -> (f64, bool) {
    let centre = point(centre);
    let corners: Vec<Point> = corners.filter(|it| !(it[0] + it[1]).is_nan()).map(point).collect();
    let (mut signed, mut unsigned) = (0.0, 0.0);
    for (&a, &b) in corners.iter().zip(corners.iter().cycle().skip(1)) {
        let area = triangle(centre, a, b);
        signed += area;
        unsigned += area.abs();
    }
    // Seen from inside, every side runs the same way round.
    (signed.abs(), unsigned > 1e-20 && signed.abs() > 0.99 * unsigned)
}

/// The areas of a two-dimensional grid's cells, from the spacing of their centres.
pub fn areas_from_centres(latitudes: &[f64], longitudes: &[f64], columns: usize) -> Vec<f64> {
    let points: Vec<Point> =
        latitudes.iter().zip(longitudes).map(|(&y, &x)| point([y, x])).collect();
    let area = |cell: usize| {
        let [across, along] = steps(&points, columns, cell);
        dot(points[cell], cross(across, along)).abs()
    };
    (0..points.len()).map(area).collect()
}

/// The steps from a cell of a two-dimensional grid to the next in its row, and to the next row.
fn steps(points: &[Point], columns: usize, cell: usize) -> [Point; 2] {
    let step = |at: usize, len: usize, stride: usize| {
        let known = |cell: &usize| !points[*cell][0].is_nan();
        let before = (at > 0).then(|| cell - stride).filter(known).unwrap_or(cell);
        let after = (at + 1 < len).then(|| cell + stride).filter(known).unwrap_or(cell);
        let steps = ((after - before) / stride) as f64;
        minus(points[after], points[before]).map(|length| length / steps)
    };
    [step(cell % columns, columns, 1), step(cell / columns, points.len() / columns, columns)]
}

/// The signed area, by the formula of Van Oosterom and Strackee. Taking differences first keeps
/// the digits of a small triangle.
pub fn triangle(a: Point, b: Point, c: Point) -> f64 {
    let volume = dot(a, cross(minus(b, a), minus(c, a)));
    2.0 * volume.atan2(1.0 + dot(a, b) + dot(b, c) + dot(c, a))
}

pub fn point([latitude, longitude]: [f64; 2]) -> Point {
    let (sin_lat, cos_lat) = latitude.to_radians().sin_cos();
    let (sin_lon, cos_lon) = longitude.to_radians().sin_cos();
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

pub fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

pub fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn cross(a: Point, b: Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_octant_is_an_eighth_of_the_sphere_from_inside_or_out() {
        let octant = || [[0.0, 0.0], [0.0, 90.0], [90.0, 0.0], [90.0, 0.0]].into_iter();
        for (centre, inside) in [([30.0, 45.0], true), ([30.0, 120.0], false)] {
            for (area, encloses) in [polygon(centre, octant()), polygon(centre, octant().rev())] {
                assert!((area - std::f64::consts::FRAC_PI_2).abs() < 1e-12);
                assert_eq!(encloses, inside);
            }
        }
    }

    #[test]
    fn arcs_may_cross_the_seam() {
        assert_eq!(enclosing_width(0.0, [359.0, 1.0]), Some(2.0));
        assert_eq!(enclosing_width(359.5, [-1.0, 1.0]), Some(2.0));
        assert_eq!(enclosing_width(180.0, [0.0, 360.0]), Some(360.0));
        assert_eq!(enclosing_width(0.0, [0.0, 360.0]), Some(360.0));
        assert_eq!(enclosing_width(280.0, [0.0, 5.0]), None);
        assert_eq!(enclosing_width(0.0, [0.0, 0.0]), None);
    }
}
