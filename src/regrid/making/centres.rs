//! The centres of a curvilinear grid or a mesh, and how far each speaks for the surface about it.

use std::ops::Range;

use anyhow::Result;

use super::delaunay::triangles;
use super::outline::CellOutline;
use super::rows::{for_each_cell, in_blocks};
use super::twins::{PlaceKey, TwinCells, tolerance};
use super::vectors::{chord, unit_vector};
use crate::cf::grid::sphere::{Point, cross, dot, minus};
use crate::regrid::{GridCells, HorizontalGrid};

pub struct SourceCentres<'a> {
    pub grid: &'a HorizontalGrid,
    /// NaN where a cell has none.
    pub points: Vec<Point>,
    /// The chord from each centre to the farthest corner of its cell, as given or as the spacing
    /// suggests.
    pub reaches: Vec<f64>,
    /// Among the active cells.
    pub twins: TwinCells,
    /// Of a mesh, if they had to be found.
    pub triangles: Option<Vec<[u32; 3]>>,
}

/// The rows and columns of a grid that has several of both.
pub fn curvilinear_shape(grid: &HorizontalGrid) -> Option<[usize; 2]> {
    <[usize; 2]>::try_from(&grid.shape[..]).ok().filter(|shape| shape.iter().all(|&it| it > 1))
}

/// The cells that have a centre.
pub fn placed_cells(points: &[Point]) -> impl Iterator<Item = u32> {
    (0..points.len() as u32).filter(|&cell| !points[cell as usize][0].is_nan())
}

impl<'a> SourceCentres<'a> {
    /// The reach of a curvilinear grid's cells comes from its spacing unless it `heeds_corners`.
    pub fn new(grid: &'a HorizontalGrid, heeds_corners: bool) -> Result<Self> {
        let point = |cell| unit_vector(grid.centre(cell)).unwrap_or([f64::NAN; 3]);
        let (points, mut found) = (for_each_cell(grid.count(), point)?, None);
        let has_corners = matches!(grid.cells, GridCells::Polygons { sides: 1.., .. });
        let reaches = match curvilinear_shape(grid) {
            Some(shape) if !(has_corners && heeds_corners) => {
                for_each_cell(grid.count(), |cell| reach_by_steps(&points, shape, cell))?
            }
            _ if has_corners => reaches_by_corners(grid, &points)?,
            _ => {
                let all = triangles(&points, &Vec::from_iter(placed_cells(&points)))?;
                reaches_by_triangles(&points, found.insert(all))
            }
        };
        let active = placed_cells(&points).map(|it| it as usize).filter(|&it| grid.is_active(it));
        let keys = active.map(|cell| PlaceKey::new(cell, points[cell], reaches[cell])).collect();
        let are_twins = |a: usize, b: usize| chord(points[a], points[b]) <= tolerance(reaches[a]);
        let twins = TwinCells::find(keys, are_twins);
        Ok(Self { grid, points, reaches, twins, triangles: found })
    }
}

/// Takes the shorter step along each dimension, since the other may lead to a junk place.
fn reach_by_steps(points: &[Point], [rows, columns]: [usize; 2], cell: usize) -> f64 {
    let step = |at: usize, count: usize, stride: usize| {
        let beside = [(at > 0).then(|| cell - stride), (at + 1 < count).then(|| cell + stride)];
        let steps = beside.into_iter().flatten().map(|it| chord(points[cell], points[it]));
        steps.fold(f64::NAN, f64::min).max(0.0)
    };
    let (across, along) = (step(cell % columns, columns, 1), step(cell / columns, rows, columns));
    (across * across + along * along).sqrt() / 2.0
}

fn reaches_by_corners(grid: &HorizontalGrid, points: &[Point]) -> Result<Vec<f64>> {
    let block = |cells: Range<usize>| {
        let mut outline = CellOutline::remembering();
        let reach = |cell: usize| {
            outline.trace(grid, cell)?;
            let farthest =
                outline.points.iter().map(|&it| chord(it, points[cell])).fold(0.0, f64::max);
            // A centre that lies far from its corners must not speak for all that is between.
            Ok(farthest.min(2.0 * outline.span))
        };
        cells.map(reach).collect::<Result<Vec<f64>>>()
    };
    Ok(in_blocks(grid.count(), block)?.concat())
}

/// The farthest corner of each centre's Voronoi cell. A corner lies in a hole or outside a region,
/// and does not count, if all three centres about it are twice as far from it as from their median
/// neighbours.
fn reaches_by_triangles(points: &[Point], triangles: &[[u32; 3]]) -> Vec<f64> {
    // A cell, the step to a neighbour, and the radius of the circle through a triangle of theirs.
    let mut steps: Vec<(u32, f32, f32)> = Vec::with_capacity(3 * triangles.len());
    for cells in triangles {
        let [a, b, c] = cells.map(|cell| points[cell as usize]);
        let (sides, normal) =
            ([chord(a, b), chord(b, c), chord(c, a)], cross(minus(b, a), minus(c, a)));
        let radius = sides.iter().product::<f64>() / (2.0 * dot(normal, normal).sqrt());
        steps.extend([0, 1, 2].map(|at| (cells[at], sides[at] as f32, radius as f32)));
    }
    let radii = Vec::from_iter(steps.iter().step_by(3).map(|it| it.2));
    steps.sort_unstable_by_key(|&(cell, length, _)| (cell, length.to_bits()));
    let (mut medians, mut reaches) = (vec![0.0; points.len()], vec![0.0; points.len()]);
    for steps in steps.chunk_by(|a, b| a.0 == b.0) {
        // At the edge of a region, most triangles may lead far away.
        let least = steps.iter().map(|it| it.2).fold(f32::INFINITY, f32::min);
        let near = steps.partition_point(|it| it.1 <= 4.0 * least);
        medians[steps[0].0 as usize] = steps[near.saturating_sub(1) / 2].1;
        reaches[steps[0].0 as usize] = f64::from(steps[0].1) / 2.0;
    }
    for (cells, radius) in triangles.iter().zip(radii) {
        if cells.iter().any(|&cell| radius <= 2.0 * medians[cell as usize]) {
            for &cell in cells {
                reaches[cell as usize] = f64::from(radius).max(reaches[cell as usize]);
            }
        }
    }
    reaches
}
