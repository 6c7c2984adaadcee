//! The corners of a two-dimensional grid's cells, from their centres alone.

use std::ops::Range;

use super::sphere::{self, Point, dot, minus};
use super::surface::{LonLat, lon_lat};
use crate::cf::models::nemo;

/// The rows on either side of a cell that its corners depend on.
const CORNER_MARGIN: usize = 2;
/// The share of an outer row that must meet its mirror image for the grid to fold there.
const FOLDED_SHARE: f64 = 0.75;

/// What lies beyond the first or the last row.
#[derive(Clone, Copy)]
enum Border {
    Open,
    /// The row goes closely round this point.
    Pole(Point),
    /// `row` again, with column `sum - c` beyond column `c`, as in the north of a tripolar grid.
    Fold {
        row: usize,
        sum: usize,
    },
}

struct Lattice {
    points: Vec<Point>,
    rows: usize,
    columns: usize,
}

/// Four for each cell of the `wanted` rows, in order round it. Neighbours share theirs, also across a
/// seam or a fold. Both dimensions need two cells. Corners that no neighbours tell are NaN.
pub fn corners_between(centres: &[LonLat], columns: usize, wanted: Range<usize>) -> Vec<LonLat> {
    let points = centres.iter().map(|&[x, y]| sphere::point([y, x])).collect();
    let lattice = Lattice { points, rows: centres.len() / columns, columns };
    let nodes = Vec::from_iter((wanted.start..=wanted.end).map(|row| lattice.nodes(row)));
    let mut corners = Vec::with_capacity(4 * wanted.len() * columns);
    for (pair, centres) in nodes.windows(2).zip(centres[wanted.start * columns..].chunks(columns)) {
        for (at, centre) in centres.iter().enumerate() {
            let around = [pair[0][at], pair[0][at + 1], pair[1][at + 1], pair[1][at]];
            corners.extend(if centre[0].is_nan() { [[f64::NAN; 2]; 4] } else { around });
        }
    }
    corners
}

/// The rows, of `len` in all, that the corners of some `rows` depend on, and where those lie in them.
pub fn with_margin(rows: Range<usize>, len: usize) -> [Range<usize>; 2] {
    let start = rows.start.saturating_sub(CORNER_MARGIN);
    [start..len.min(rows.end + CORNER_MARGIN), rows.start - start..rows.end - start]
}

/// Makes NaN of the stand-ins in blocks that an ocean model left out.
pub fn forget_land_blocks(centres: &mut [LonLat]) {
    for run in centres.chunk_by_mut(|a, b| a == b) {
        if run.len() > 1 && nemo::is_land_block(run[0][1], run[0][0]) {
            run.fill([f64::NAN; 2]);
        }
    }
}

impl Lattice {
    fn row(&self, row: usize) -> &[Point] {
        &self.points[row * self.columns..][..self.columns]
    }

    /// Whether the first cell of a row follows its last.
    fn is_cyclic(&self, row: usize) -> bool {
        let &[first, second, .., before, last] = self.row(row) else { return false };
        let (seam, steps) =
            (distance(first, last), [distance(first, second), distance(before, last)]);
        // A row at a pole is one point.
        seam <= 1.5 * steps[0].max(steps[1]) + 1e-12
            && seam >= 0.5 * steps[0].min(steps[1]) - 1e-12
            && distance(first, before) >= seam - 1e-12
    }

    fn border(&self, outer: usize, inner: usize) -> Border {
        let (ring, within, columns) = (self.row(outer), self.row(inner), self.columns);
        let steps = Vec::from_iter(ring.iter().zip(within).map(|(&a, &b)| distance(a, b)));
        let middle = unit(sum(ring.iter().copied()));
        let is_near = |(&point, step): (&Point, &f64)| distance(point, middle) <= 1.01 * step;
        if self.is_cyclic(outer) && ring.iter().zip(&steps).all(is_near) {
            return Border::Pole(middle);
        }
        let folds = |&(row, sum): &(usize, usize)| {
            let meets = |&at: &usize| {
                let beyond = minus(ring[at], minus(within[at], ring[at]));
                distance(beyond, self.row(row)[(sum + columns - at) % columns]) < 0.4 * steps[at]
            };
            (0..columns).filter(meets).count() as f64 >= FOLDED_SHARE * columns as f64
        };
        let sums = [columns - 1, columns, columns - 2];
        let mut all = [outer, inner].into_iter().flat_map(|row| sums.map(|sum| (row, sum)));
        all.find(folds).map_or(Border::Open, |(row, sum)| Border::Fold { row, sum })
    }

    /// The corners between a row and the one before it.
    fn nodes(&self, row: usize) -> Vec<LonLat> {
        let border = match row {
            0 => self.border(0, 1),
            _ if row == self.rows => self.border(row - 1, row - 2),
            _ => Border::Open,
        };
        if let Border::Pole(point) = border {
            return vec![lon_lat(point); self.columns + 1];
        }
        let columns = self.columns;
        let rows = [row.checked_sub(1), Some(row).filter(|&row| row < self.rows)];
        let is_cyclic = rows.iter().flatten().all(|&row| self.is_cyclic(row));
        let cell = |row: usize, column: isize| {
            let column = if is_cyclic { column.rem_euclid(columns as isize) } else { column };
            let point = *self
                .points
                .get(row.checked_mul(columns)?..)?
                .get(..columns)?
                .get(usize::try_from(column).ok()?)?;
            Some(point).filter(|point| !point[0].is_nan())
        };
        let node = |column: isize| {
            let around = [(0, column - 1), (0, column), (1, column - 1), (1, column)];
            let known = around.map(|(side, column)| match (rows[side], border) {
                (Some(row), _) => cell(row, column),
                (None, Border::Fold { row, sum }) => cell(row, sum as isize - column),
                (None, _) => None,
            });
            if let [Some(a), Some(b), Some(c), Some(d)] = known {
                // Both sides of a fold must add in the same order.
                return lon_lat(sum([sum([a, b]), sum([c, d])]));
            }
            // Each cell that is there reaches as far towards the corner as it does the other way.
            let reach = |(side, at): (usize, isize)| {
                let (row, away) = (rows[side]?, if at < column { -1 } else { 1 });
                let (own, back) = (cell(row, at)?, if side == 0 { usize::MAX } else { 1 });
                let half = |towards: Option<Point>, from: Option<Point>| {
                    let step = towards.map(|it| minus(it, own)).or(from.map(|it| minus(own, it)));
                    Some(step?.map(|length| length / 2.0))
                };
                let across = half(cell(row, at - away), cell(row, at + away))?;
                let along =
                    half(cell(row.wrapping_sub(back), at), cell(row.wrapping_add(back), at))?;
                Some(sum([own, across, along]))
            };
            lon_lat(unit(sum(around.into_iter().filter_map(reach))))
        };
        (0..=columns as isize).map(node).collect()
    }
}

fn distance(a: Point, b: Point) -> f64 {
    dot(minus(a, b), minus(a, b)).sqrt()
}

fn sum(points: impl IntoIterator<Item = Point>) -> Point {
    points.into_iter().fold([0.0; 3], |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]])
}

fn unit(point: Point) -> Point {
    let length = dot(point, point).sqrt();
    point.map(|part| part / length)
}

/// The place amid some others. NaN if there are none.
pub fn mean_place(places: &[LonLat]) -> LonLat {
    lon_lat(unit(sum(places.iter().map(|&[x, y]| sphere::point([y, x])))))
}
