//! Divides a polygon among other polygons, by clipping along great circles.

use std::ops::Range;

use anyhow::Result;

use super::outline::{CellOutline, ROUNDING, sides};
use super::rows::{RowEntries, in_blocks};
use super::tree::{BoxTree, SpaceBox};
use super::vectors::{leftward, normalised, signed_area};
use crate::cf::grid::sphere::{Point, cross, dot, minus};
use crate::regrid::HorizontalGrid;

struct IndexedCell {
    cell: u32,
    corners: Box<[Point]>,
    about: SpaceBox,
    span: f64,
    is_convex: bool,
}

/// The active cells of a grid, by place.
pub struct PolygonIndex {
    cells: Vec<IndexedCell>,
    tree: BoxTree,
}

impl PolygonIndex {
    pub fn new(grid: &HorizontalGrid) -> Result<Self> {
        let block = |cells: Range<usize>| {
            let (mut outline, mut found) = (CellOutline::remembering(), Vec::new());
            for cell in cells.filter(|&cell| grid.is_active(cell)) {
                outline.trace(grid, cell)?;
                if outline.area > 0.0 {
                    let CellOutline { ref points, span, is_convex, .. } = outline;
                    let (corners, about) = (points[..].into(), SpaceBox::about(points, 0.0));
                    found.push(IndexedCell { cell: cell as u32, corners, about, span, is_convex });
                }
            }
            Ok(found)
        };
        let cells = Vec::from_iter(in_blocks(grid.count(), block)?.into_iter().flatten());
        let tree =
            BoxTree::new((0..).zip(cells.iter().map(|it| it.corners[0])), |at| cells[at].about);
        Ok(Self { cells, tree })
    }
}

/// Divides one polygon after another.
#[derive(Default)]
pub struct PolygonClipper {
    kept: Vec<Point>,
    next: Vec<Point>,
}

impl PolygonClipper {
    /// Finds the area of a polygon in each cell of the index.
    pub fn divide(&mut self, outline: &CellOutline, index: &PolygonIndex, found: &mut RowEntries) {
        let wanted = SpaceBox::about(&outline.points, 0.0);
        index.tree.all_about(&wanted, |at| {
            let IndexedCell { cell, ref corners, ref about, span, is_convex } = index.cells[at];
            if !about.meets(&wanted) {
                return true;
            }
            // Any polygon is the sum of a fan of triangles, of which the clockwise count against it.
            let triangle = |pair: &[Point]| match leftward(corners[0], pair[0], pair[1]) {
                0.0 => 0.0,
                ..0.0 => -self.area_within(&outline.points, &[corners[0], pair[1], pair[0]]),
                _ => self.area_within(&outline.points, &[corners[0], pair[0], pair[1]]),
            };
            let area = match is_convex {
                false => corners[1..].windows(2).map(triangle).sum(),
                true => self.area_within(&outline.points, corners),
            };
            if area > ROUNDING * span.min(outline.span) {
                found.push((cell, area));
            }
            true
        });
    }

    /// By the method of Sutherland and Hodgman, which gives the right area even where it joins the
    /// parts of a polygon that is not convex.
    fn area_within(&mut self, polygon: &[Point], convex: &[Point]) -> f64 {
        self.kept.clear();
        self.kept.extend_from_slice(polygon);
        for [from, to] in sides(convex) {
            let normal = cross(from, minus(to, from));
            let depth = |point: Point| dot(normal, minus(point, from));
            if self.kept.iter().all(|&it| depth(it) >= 0.0) {
                continue;
            }
            self.next.clear();
            for [a, b] in sides(&self.kept) {
                let (before, after) = (depth(a), depth(b));
                if before * after < 0.0 {
                    let (share, step) = (before / (before - after), minus(b, a));
                    self.next.push(normalised([0, 1, 2].map(|i| a[i] + share * step[i])));
                }
                if after >= 0.0 {
                    self.next.push(b);
                }
            }
            if self.next.len() < 3 {
                return 0.0;
            }
            std::mem::swap(&mut self.kept, &mut self.next);
        }
        signed_area(&self.kept)
    }
}
