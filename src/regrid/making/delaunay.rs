//! The Delaunay triangles of places on the sphere, which are the dual of their Voronoi cells.

use anyhow::{Context, Result};
use spade::{DelaunayTriangulation, HasPosition, Point2, Triangulation, mitigate_underflow};

use super::vectors::{chord_squared, tangent_axes};
use crate::cf::grid::sphere::{Point, dot, minus};
use crate::resources::{budget, check_cancelled};

/// Of a place, its edges and its triangles.
const VERTEX_BYTES: usize = 220;

struct ProjectedCell {
    position: Point2<f64>,
    cell: u32,
}

impl HasPosition for ProjectedCell {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        self.position
    }
}

/// Triangles of `cells` that cover the sphere, those behind a regional grid being huge.
///
/// The stereographic projection keeps circles, and so Delaunay's triangles. It is taken from one of
/// the places, whose own triangles then stand on the hull of the rest.
pub fn triangles(points: &[Point], cells: &[u32]) -> Result<Vec<[u32; 3]>> {
    let Some(&apex) = cells.first() else { return Ok(Vec::new()) };
    budget()
        .ensure_room(cells.len() * VERTEX_BYTES, "the triangles between the source's centres")?;
    let from = points[apex as usize];
    let axes = tangent_axes(from);
    let project = |&cell: &u32| {
        let point = points[cell as usize];
        let square = chord_squared(point, from);
        let [x, y] = axes.map(|axis| dot(minus(point, from), axis) / square);
        (square > 1e-24)
            .then(|| ProjectedCell { position: mitigate_underflow(Point2::new(x, y)), cell })
    };
    let plane = DelaunayTriangulation::<_>::bulk_load(cells.iter().filter_map(project).collect())
        .context("the source's centres cannot be joined into triangles")?;
    check_cancelled()?;
    let inner = plane.inner_faces().map(|face| face.vertices().map(|it| it.data().cell));
    let outer =
        plane.convex_hull().map(|edge| [apex, edge.from().data().cell, edge.to().data().cell]);
    Ok(inner.chain(outer).collect())
}
