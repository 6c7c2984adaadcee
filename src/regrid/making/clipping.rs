//! Divides a polygon among other polygons, by clipping along great circles.

use std::ops::Range;

use anyhow::Result;
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};

use super::outline::{CellOutline, ROUNDING, sides};
use super::rows::{RowEntries, in_blocks};
use super::vectors::{bounding_box, leftward, normalised, signed_area};
use crate::cf::grid::sphere::{Point, cross, dot, minus};
use crate::regrid::HorizontalGrid;

struct IndexedCell {
    cell: u32,
    corners: Box<[Point]>,
    span: f64,
    is_convex: bool,
}

/// The active cells of a grid, by place.
pub struct PolygonIndex(RTree<GeomWithData<Rectangle<Point>, IndexedCell>>);

impl PolygonIndex {
    pub fn new(grid: &HorizontalGrid) -> Result<Self> {
        let block = |cells: Range<usize>| {
            let (mut outline, mut found) = (CellOutline::remembering(), Vec::new());
            for cell in cells.filter(|&cell| grid.is_active(cell)) {
                outline.trace(grid, cell)?;
                if outline.area > 0.0 {
                    let CellOutline { ref points, span, is_convex, .. } = outline;
                    let corners = points[..].into();
                    let cell = IndexedCell { cell: cell as u32, corners, span, is_convex };
                    found.push(GeomWithData::new(bounding_box(points, 0.0).into(), cell));
                }
            }
            Ok(found)
        };
        Ok(Self(RTree::bulk_load(in_blocks(grid.count(), block)?.into_iter().flatten().collect())))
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
        for other in index.0.locate_in_envelope_intersecting(bounding_box(&outline.points, 0.0)) {
            let IndexedCell { cell, ref corners, span, is_convex } = other.data;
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
        }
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
