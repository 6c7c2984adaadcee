//! Divides a polygon among the boxes between parallels and meridians.
//!
//! By Green's theorem, the area of a polygon in a box is the sum over its sides of the part of the
//! box that lies south of each, added for a side that runs west and subtracted for one that runs
//! east. So each side is cut where it meets a meridian or a parallel, and nothing is clipped.
//! Along a great circle, the tangent of the latitude is a sinusoid in the longitude.

use anyhow::Result;

use super::angles::{atan, sin, tan};
use super::outline::{CellOutline, Corner};
use super::partition::{AxisPartition, SphereAxis};
use crate::cf::angle::TURN;
use crate::regrid::GridAxis;

/// A lesser share of both the polygon and the box is left by rounding.
const MIN_SHARE: f64 = 1e-13;
/// A side that spans more degrees of longitude goes over a pole.
const MAX_SIDE: f64 = TURN / 2.0 - 1e-12;

/// Boxes that cover the sphere. Its bands each lie in one hemisphere.
pub struct BoxLattice {
    pub bands: AxisPartition,
    pub columns: AxisPartition,
    parallels: Vec<Parallel>,
    heights: Vec<f64>,
}

struct Parallel {
    level: Level,
    sine: f64,
    /// The area between it and the nearer pole, for each radian of longitude.
    cap: f64,
}

/// A latitude.
#[derive(Clone, Copy)]
struct Level {
    tangent: f64,
    /// The cotangent of half the angle to the nearer pole.
    nearness: f64,
}

impl Level {
    #[inline]
    fn new(tangent: f64) -> Self {
        Self { tangent, nearness: tangent.abs() + (1.0 + tangent * tangent).sqrt() }
    }
}

/// A corner and its box. Columns are counted on past the seam.
#[derive(Clone, Copy)]
struct PlacedCorner {
    longitude: f64,
    level: Level,
    band: usize,
    column: usize,
    turns: isize,
}

/// The part of a side that lies in one box. Both numbers are negative if it runs east.
struct SidePiece {
    column: isize,
    band: usize,
    /// The area between it and the box's southern edge.
    area: f64,
    /// In radians of longitude.
    width: f64,
}

impl BoxLattice {
    pub fn new(latitude: &GridAxis, longitude: &GridAxis) -> Result<Self> {
        let bands = AxisPartition::new(SphereAxis::Latitude, latitude)?;
        let columns = AxisPartition::new(SphereAxis::Longitude, longitude)?;
        let parallel = |&degrees: &f64| {
            let Corner { tangent, point, .. } = Corner::new([0.0, degrees]);
            let cap = SphereAxis::Latitude.measure([degrees.abs(), 90.0]);
            Parallel { level: Level::new(tangent), sine: point[2], cap }
        };
        let parallels = bands.edges.iter().map(parallel).collect();
        let height = |band| SphereAxis::Latitude.measure(bands.interval(band));
        let heights = (0..bands.cells.len()).map(height).collect();
        Ok(Self { bands, columns, parallels, heights })
    }

    /// The band and the column of the box that holds all of a small polygon, if one does.
    #[inline]
    fn sole_box(&self, outline: &CellOutline) -> Option<[usize; 2]> {
        let first = &outline.corners[0];
        let (band, column) = (self.bands.find(first.latitude), self.columns.find(first.longitude));
        let [west, east] = self.columns.interval(column);
        let (south, north) = (self.parallels[band].sine, self.parallels[band + 1].sine);
        // A side bulges towards the pole, by less than this factor in the sine.
        let bulge = 1.0 + outline.span * outline.span;
        let holds = |corner: &Corner| {
            let (sine, most) = (corner.point[2], corner.point[2] * bulge);
            (west..=east).contains(&corner.longitude)
                && (south..=north).contains(&sine)
                && (south..=north).contains(&most)
        };
        (outline.span < 0.5 && outline.corners.iter().all(holds)).then_some([band, column])
    }

    #[inline]
    fn place(&self, corner: &Corner) -> PlacedCorner {
        PlacedCorner {
            longitude: corner.longitude,
            level: Level::new(corner.tangent),
            band: self.bands.find(corner.latitude),
            column: self.columns.find(corner.longitude),
            turns: 0,
        }
    }

    /// The band of a latitude, by a walk from one nearby.
    #[inline]
    fn band_of(&self, tangent: f64, mut band: usize) -> usize {
        while band + 1 < self.heights.len() && tangent >= self.parallels[band + 1].level.tangent {
            band += 1;
        }
        while tangent < self.parallels[band].level.tangent {
            band -= 1;
        }
        band
    }
}

/// Divides one polygon after another.
pub struct LatticeCutter<'a> {
    lattice: &'a BoxLattice,
    pieces: Vec<SidePiece>,
    /// The area and the width of the pieces in each box about the polygon.
    boxes: Vec<[f64; 2]>,
    /// Of the pieces being added.
    sign: f64,
    column: isize,
}

impl<'a> LatticeCutter<'a> {
    pub fn new(lattice: &'a BoxLattice) -> Self {
        Self { lattice, pieces: Vec::new(), boxes: Vec::new(), sign: 1.0, column: 0 }
    }

    /// Tells the band, the column and the area of each part of a polygon.
    #[inline]
    pub fn divide(&mut self, outline: &CellOutline, mut part: impl FnMut(usize, usize, f64)) {
        if let Some([band, column]) = self.lattice.sole_box(outline) {
            return part(band, column, outline.area);
        }
        self.cut_sides(&outline.corners);
        let BoxLattice { columns, heights, .. } = self.lattice;
        let (mut west, mut east, mut south, mut north) = (isize::MAX, isize::MIN, usize::MAX, 0);
        for piece in &self.pieces {
            (west, east) = (west.min(piece.column), east.max(piece.column));
            (south, north) = (south.min(piece.band), north.max(piece.band));
        }
        if self.pieces.is_empty() {
            return;
        }
        let around = columns.cells.len();
        let wrapped = |column: isize| match (column as usize) < around {
            true => column as usize,
            false => column.rem_euclid(around as isize) as usize,
        };
        let rows = north - south + 1;
        self.boxes.clear();
        self.boxes.resize(around.min((east - west) as usize + 1) * rows, [0.0; 2]);
        for piece in &self.pieces {
            let sums = &mut self.boxes[wrapped(piece.column - west) * rows + piece.band - south];
            *sums = [sums[0] + piece.area, sums[1] + piece.width];
        }
        let mut total = 0.0;
        for (column, boxes) in (west..).zip(self.boxes.chunks_mut(rows)) {
            let whole = SphereAxis::Longitude.measure(columns.interval(wrapped(column)));
            let mut above = 0.0;
            for ([area, width], height) in boxes.iter_mut().zip(&heights[south..=north]).rev() {
                *area += above * height;
                above += *width;
                if *area < MIN_SHARE * outline.area.min(whole * height) {
                    *area = 0.0;
                }
                total += *area;
            }
        }
        // This differs from 1 by rounding alone, and makes the parts add up to the cell.
        let scale = outline.area / total;
        for (column, boxes) in (west..).zip(self.boxes.chunks(rows)) {
            for (band, [area, _]) in (south..).zip(boxes).filter(|(_, sums)| sums[0] > 0.0) {
                part(band, wrapped(column), area * scale);
            }
        }
    }

    fn cut_sides(&mut self, corners: &[Corner]) {
        self.pieces.clear();
        let Some(start) = corners.iter().rposition(|it| it.tangent.is_finite()) else { return };
        let first = self.lattice.place(&corners[start]);
        // Each holds whether it is the north pole.
        let (mut from, mut next_pole, mut touched_pole) = (first, None, None);
        for corner in corners[start + 1..].iter().chain(&corners[..=start]) {
            if corner.tangent.is_infinite() {
                next_pole = Some(corner.tangent > 0.0);
                continue;
            }
            let mut to = self.lattice.place(corner);
            let step = to.longitude - from.longitude;
            let is_over = (MAX_SIDE..=TURN - MAX_SIDE).contains(&step.abs());
            let pole =
                next_pole.take().or(is_over.then_some(from.level.tangent + corner.tangent > 0.0));
            // With the polygon on its left, the way past the north pole is westward.
            to.turns = from.turns
                + match pole {
                    Some(true) => -isize::from(step > 0.0),
                    Some(false) => isize::from(step < 0.0),
                    None => isize::from(step < -MAX_SIDE) - isize::from(step > MAX_SIDE),
                };
            self.cut_side(&from, &to, pole);
            (from, touched_pole) = (to, touched_pole.or(pole));
        }
        if from.turns != 0 {
            self.cut_side(&from, &first, touched_pole.or(Some(from.turns > 0)));
        }
    }

    /// Cuts a side at the meridians. One that goes by way of a pole counts as running along it.
    #[inline]
    fn cut_side(&mut self, from: &PlacedCorner, to: &PlacedCorner, pole: Option<bool>) {
        // Going east always, two cells cut the side that they share in the same places.
        let runs_east = (from.turns, from.longitude) < (to.turns, to.longitude);
        let (west, east) = if runs_east { (from, to) } else { (to, from) };
        let (lattice, around) = (self.lattice, self.lattice.columns.cells.len());
        let [first, last] = [west, east].map(|it| it.turns * around as isize + it.column as isize);
        let whole = match west.turns == east.turns {
            true => east.longitude - west.longitude,
            false => (TURN - west.longitude) + east.longitude,
        };
        self.sign = if runs_east { -1.0 } else { 1.0 };
        let (mut at, mut gone) = (*west, 0.0);
        for column in first..=last {
            self.column = column;
            let end =
                if column == last { east.longitude } else { lattice.columns.edges[at.column + 1] };
            let degrees = end - at.longitude;
            gone += degrees;
            if let Some(is_north) = pole {
                let band = if is_north { lattice.heights.len() - 1 } else { 0 };
                self.add(band, 0.0, degrees.to_radians());
            } else if degrees > 0.0 {
                let (level, band) = if column == last || gone >= whole {
                    (east.level, east.band)
                } else {
                    let sine = |degrees: f64| sin(degrees.to_radians());
                    let sum =
                        west.level.tangent * sine(whole - gone) + east.level.tangent * sine(gone);
                    let level = Level::new(sum / sine(whole));
                    (level, lattice.band_of(level.tangent, at.band))
                };
                self.cut_arc([at.level, level], [at.band, band], degrees.to_radians());
                (at.level, at.band) = (level, band);
            }
            at.column = if at.column + 1 == around { 0 } else { at.column + 1 };
            at.longitude = lattice.columns.edges[at.column];
        }
    }

    /// Cuts an arc within one column at the parallels. A place along it is the tangent of half the
    /// longitude from its start, in which a crossing is the root of a quadratic.
    #[inline]
    fn cut_arc(&mut self, [start, end]: [Level; 2], [mut band, last]: [usize; 2], width: f64) {
        let (lattice, whole) = (self.lattice, tan(width / 2.0));
        let rise = (end.tangent - start.tangent) / (2.0 * whole);
        let bend = (end.tangent + start.tangent) * whole / 2.0;
        let slope = rise + bend;
        let peak_squared = start.tangent * start.tangent + slope * slope;
        let turning = match rise.abs() < bend.abs() {
            true => lattice.band_of(peak_squared.sqrt().copysign(bend), band),
            false => last,
        };
        let (mut level, mut gone) = (start, 0.0);
        for goal in [turning, last] {
            while band != goal {
                let rises = goal > band;
                let next = lattice.parallels[band + usize::from(rises)].level;
                let (less, more) = (next.tangent - start.tangent, next.tangent + start.tangent);
                let root = (slope * slope - less * more).max(0.0).sqrt();
                let root = if rises { root } else { -root };
                // Of the two forms, the one in which nothing cancels.
                let place = match rises == (slope > 0.0) {
                    true => less / (slope + root),
                    false => (slope - root) / more,
                };
                let place = place.max(gone).min(whole);
                let half = (place - gone) / (1.0 + place * gone);
                self.add_arc(band, [level, next], half, 2.0 * atan(half));
                (level, gone, band) = (next, place, if rises { band + 1 } else { band - 1 });
            }
        }
        if gone == 0.0 {
            return self.add_arc(band, [level, end], whole, width);
        }
        let half = (whole - gone) / (1.0 + whole * gone);
        self.add_arc(band, [level, end], half, 2.0 * atan(half));
    }

    /// `half` is the tangent of half the width.
    #[inline(always)]
    fn add_arc(&mut self, band: usize, [start, end]: [Level; 2], half: f64, width: f64) {
        let square = half * half;
        let below = start.nearness * end.nearness * (1.0 + square) + (1.0 - square);
        self.add(band, 2.0 * atan(2.0 * half / below), width);
    }

    /// `to_pole` is the area between the piece and the nearer pole, which keeps its digits there.
    #[inline(always)]
    fn add(&mut self, band: usize, to_pole: f64, width: f64) {
        let south = &self.lattice.parallels[band];
        let area = south.cap * width - to_pole;
        let area = if south.sine < 0.0 { -area } else { area };
        let (column, sign) = (self.column, self.sign);
        self.pieces.push(SidePiece { column, band, area: sign * area, width: sign * width });
    }
}
