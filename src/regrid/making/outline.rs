//! Turns the corners that a file gives a cell into a simple anticlockwise polygon.

use anyhow::{Result, ensure};

use super::vectors::{
    chord, chord_squared, from_greenwich, is_place, leftward, mean_direction, signed_area,
    tangent_axes, unit_vector,
};
use crate::cf::grid::LonLat;
use crate::cf::grid::sphere::{Point, dot, minus};
use crate::regrid::{GridCells, HorizontalGrid};

/// A distance on the unit sphere that rounding alone can make.
pub const ROUNDING: f64 = 2e-15;
/// A corner is junk if it is so many times as far from the centre as the second nearest is,
const STRAY_RATIO: f64 = 12.0;
/// and so far on the unit sphere.
const MIN_STRAY: f64 = 0.1;
/// Neighbours share corners, and sines take most of the time, so 2 to this power are remembered.
const REMEMBERED_BITS: u32 = 11;

#[derive(Clone, Copy, Default)]
pub struct Corner {
    /// In degrees from 0 to a turn.
    pub longitude: f64,
    pub latitude: f64,
    /// Of the latitude. Infinite at a pole.
    pub tangent: f64,
    pub point: Point,
}

impl Corner {
    pub fn new([longitude, latitude]: LonLat) -> Self {
        if latitude.abs() > 90.0 - 1e-12 {
            let sign = latitude.signum();
            let (latitude, tangent) = (90.0 * sign, f64::INFINITY * sign);
            return Self { longitude: 0.0, latitude, tangent, point: [0.0, 0.0, sign] };
        }
        let longitude = from_greenwich(longitude);
        let (sine, cosine) = latitude.to_radians().sin_cos();
        let (y, x) = longitude.to_radians().sin_cos();
        Self { longitude, latitude, tangent: sine / cosine, point: [cosine * x, cosine * y, sine] }
    }
}

/// Holds one cell after another, so that none needs memory of its own.
#[derive(Default)]
pub struct CellOutline {
    /// None if the cell has no area.
    pub corners: Vec<Corner>,
    pub points: Vec<Point>,
    pub area: f64,
    /// The longest chord from the first corner, which is at least half of any other.
    pub span: f64,
    pub is_convex: bool,
    pub was_clockwise: bool,
    /// Whether its sides crossed, or it had a corner far astray.
    pub was_mended: bool,
    remembered: Vec<(LonLat, Corner)>,
}

impl CellOutline {
    /// For going through many cells in order.
    pub fn remembering() -> Self {
        let nothing = ([f64::NAN; 2], Corner::default());
        Self { remembered: vec![nothing; 1 << REMEMBERED_BITS], ..Self::default() }
    }

    pub fn trace(&mut self, grid: &HorizontalGrid, cell: usize) -> Result<()> {
        let GridCells::Polygons { centres, corners, sides } = &grid.cells else {
            unreachable!("only polygons have outlines");
        };
        self.gather(&corners[cell * sides..][..*sides]);
        self.was_mended = self.span > MIN_STRAY && self.drop_strays(centres[cell]);
        if self.span > 1.0 && self.points.len() > 2 {
            let middle = mean_direction(&self.points);
            if !self.points.iter().all(|&it| dot(it, middle) > 1e-6) {
                self.clear();
                ensure!(
                    !grid.is_active(cell),
                    "the corners of cell {cell} (from 0) span a hemisphere; correct or mask it"
                );
            }
        }
        self.orient();
        if !self.is_convex && self.crosses_itself() {
            self.untwist();
            self.orient();
            self.was_mended = true;
        }
        if self.area <= ROUNDING * self.span {
            self.clear();
        }
        Ok(())
    }

    /// About how far it is across, the short way.
    pub fn thickness(&self) -> f64 {
        self.area / self.span
    }

    /// Whether every side runs anticlockwise as seen from a place.
    pub fn surrounds(&self, place: Point) -> bool {
        sides(&self.points).all(|[a, b]| leftward(a, b, place) >= -ROUNDING * self.span)
    }

    fn clear(&mut self) {
        self.corners.clear();
        self.points.clear();
        self.area = 0.0;
    }

    #[inline]
    fn corner(&mut self, place: LonLat) -> Corner {
        let bits = place[0].to_bits() ^ place[1].to_bits().rotate_left(29);
        let hash = (bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let Some(slot) = self.remembered.get_mut((hash >> (64 - REMEMBERED_BITS)) as usize) else {
            return Corner::new(place);
        };
        if slot.0 != place {
            *slot = (place, Corner::new(place));
        }
        slot.1
    }

    /// Takes the corners that are places, without repeats.
    fn gather(&mut self, places: &[LonLat]) {
        let same = |a: &Corner, b: &Corner| chord_squared(a.point, b.point) < ROUNDING * ROUNDING;
        self.corners.clear();
        for &place in places.iter().filter(|&&it| is_place(it)) {
            let corner = self.corner(place);
            match &self.corners[..] {
                [.., last] if same(last, &corner) => {}
                // Spare corners may go round again.
                [first, second, _, .., last] if same(first, last) && same(second, &corner) => break,
                _ => self.corners.push(corner),
            }
        }
        if matches!(&self.corners[..], [first, .., last] if same(first, last)) {
            self.corners.pop();
        }
        self.follow_corners();
    }

    fn follow_corners(&mut self) {
        self.points.clear();
        self.points.extend(self.corners.iter().map(|it| it.point));
        let squares = self.points.iter().map(|&it| chord_squared(it, self.points[0]));
        self.span = squares.fold(0.0, f64::max).sqrt();
    }

    fn drop_strays(&mut self, centre: LonLat) -> bool {
        let Some(centre) = unit_vector(centre) else { return false };
        let mut nearest = [f64::INFINITY; 2];
        for distance in self.points.iter().map(|&it| chord(it, centre)) {
            nearest = [nearest[0].min(distance), nearest[1].min(nearest[0].max(distance))];
        }
        let limit = MIN_STRAY.max(STRAY_RATIO * nearest[1]);
        self.corners.retain(|it| chord(it.point, centre) <= limit);
        if self.corners.len() == self.points.len() {
            return false;
        }
        let kept = Vec::from_iter(self.corners.iter().map(|it| [it.longitude, it.latitude]));
        self.gather(&kept);
        true
    }

    fn orient(&mut self) {
        let area = signed_area(&self.points);
        (self.area, self.was_clockwise) = (area.abs(), area < 0.0);
        if self.was_clockwise {
            self.corners[1..].reverse();
            self.points[1..].reverse();
        }
        self.is_convex = match self.points[..] {
            [first, .., mut a, mut b] if self.points.len() > 3 => {
                let turns_left = |&c: &Point| {
                    // To turn right back, as at the end of a slit, is not to turn left.
                    let turn = leftward(a, b, c);
                    let is_left = turn > ROUNDING * self.span
                        || (turn >= 0.0 && dot(minus(b, a), minus(c, b)) > 0.0);
                    (a, b) = (b, c);
                    is_left
                };
                // A star turns left at every corner too.
                let fans_out = |pair: &[Point]| leftward(first, pair[0], pair[1]) >= 0.0;
                self.points.iter().all(turns_left)
                    && self.points[2..self.points.len() - 1].windows(2).all(fans_out)
            }
            _ => true,
        };
    }

    fn crosses_itself(&self) -> bool {
        let noise = ROUNDING * self.span;
        let parts = |[a, b]: [Point; 2], [c, d]: [Point; 2]| {
            let (one, other) = (leftward(a, b, c), leftward(a, b, d));
            one.min(other) < -noise && one.max(other) > noise
        };
        sides(&self.points).enumerate().any(|(at, side)| {
            sides(&self.points).skip(at + 2).any(|other| parts(side, other) && parts(other, side))
        })
    }

    /// Puts the corners in order about their middle.
    fn untwist(&mut self) {
        let [x, y] = tangent_axes(mean_direction(&self.points));
        let bearing = |corner: &Corner| dot(corner.point, y).atan2(dot(corner.point, x));
        self.corners.sort_by(|a, b| bearing(a).total_cmp(&bearing(b)));
        self.corners.dedup_by_key(|it| it.point);
        self.follow_corners();
    }
}

/// Each corner with the one before it.
#[inline]
pub fn sides(corners: &[Point]) -> impl Iterator<Item = [Point; 2]> {
    let mut before = corners.last().copied().unwrap_or_default();
    corners.iter().map(move |&corner| [std::mem::replace(&mut before, corner), corner])
}
