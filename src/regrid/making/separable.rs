//! Weights from a rectilinear grid, as products of one along each axis.

use anyhow::Result;

use super::partition::{AxisCells, AxisPartition, SphereAxis};
use super::rows::{RowEntries, build_rows, entries};
use crate::regrid::{GridAxis, HorizontalGrid, MapWeights, SparseRows};

/// The weight of some places on a source axis in each cell of a destination axis.
pub struct AxisWeights<'a> {
    pub weights: SparseRows,
    /// The source cells at each place.
    pub cells: &'a [AxisCells],
}

impl AxisWeights<'_> {
    fn by_cell(&self) -> Result<SparseRows> {
        build_rows(self.weights.rows(), |row, found| {
            for (place, weight) in entries(&self.weights, row) {
                let cells = &self.cells[place as usize];
                found.extend(cells.iter().map(|&cell| (cell, weight / cells.len() as f64)));
            }
        })
    }
}

/// The active cells of a rectilinear grid that lie in one of `rows` and one of `columns`.
#[inline]
pub fn active_cells(
    grid: &HorizontalGrid,
    rows: &[u32],
    columns: &[u32],
) -> impl Iterator<Item = u32> + Clone {
    let width = grid.shape[1] as u32;
    let cells = rows.iter().flat_map(move |row| columns.iter().map(move |it| row * width + it));
    cells.filter(|&cell| grid.is_active(cell as usize))
}

/// Divides a weight among the cells at one place, since any of them may lack a value.
#[inline]
pub fn share(cells: impl Iterator<Item = u32> + Clone, weight: f64, found: &mut RowEntries) {
    let each = weight / cells.clone().count() as f64;
    cells.for_each(|cell| found.push((cell, each)));
}

/// Between two rectilinear grids.
pub fn product(
    source: &HorizontalGrid,
    destination: &HorizontalGrid,
    [latitude, longitude]: [AxisWeights; 2],
) -> Result<MapWeights> {
    let is_whole = |grid: &HorizontalGrid| grid.mask.iter().flatten().all(|&active| active);
    if is_whole(source) && is_whole(destination) {
        let (latitude, longitude) = (latitude.by_cell()?, longitude.by_cell()?);
        return Ok(MapWeights::Separable { latitude, longitude });
    }
    let width = longitude.weights.rows();
    let fill = |cell: usize, found: &mut RowEntries| {
        for (y, along) in entries(&latitude.weights, cell / width) {
            for (x, across) in entries(&longitude.weights, cell % width) {
                let (rows, columns) = (&latitude.cells[y as usize], &longitude.cells[x as usize]);
                share(active_cells(source, rows, columns), along * across, found);
            }
        }
    };
    let rows = build_rows(destination.count(), |cell, found| {
        if destination.is_active(cell) {
            fill(cell, found);
        }
    });
    rows.map(MapWeights::Sparse)
}

/// The share of each destination cell that lies in each interval of the source.
pub fn overlaps<'a>(
    along: SphereAxis,
    source: &'a AxisPartition,
    destination: &GridAxis,
) -> Result<AxisWeights<'a>> {
    let weights = build_rows(destination.edges.len(), |cell, found| {
        for [low, high] in along.spans(destination.edges[cell]) {
            for at in source.under([low, high]) {
                let [from, to] = source.interval(at);
                found.push((at as u32, along.measure([from.max(low), to.min(high)])));
            }
        }
        // The intervals leave no gap, so that this is the whole cell.
        let whole: f64 = found.iter().map(|it| it.1).sum();
        found.iter_mut().for_each(|it| it.1 /= whole);
    })?;
    Ok(AxisWeights { weights, cells: &source.cells })
}

pub fn rectilinear_areas(latitude: &GridAxis, longitude: &GridAxis) -> Vec<f64> {
    let widths = SphereAxis::Longitude.cell_measures(longitude);
    let mut areas = Vec::with_capacity(latitude.edges.len() * widths.len());
    for height in SphereAxis::Latitude.cell_measures(latitude) {
        areas.extend(widths.iter().map(|width| width * height));
    }
    areas
}
