//! Finds the weights between two grids.

mod angles;
mod bilinear;
mod centres;
mod clipping;
mod conserve;
mod delaunay;
mod lattice;
mod method;
mod neighbours;
mod nodes;
mod outline;
mod partition;
mod patches;
mod rows;
mod separable;
#[cfg(test)]
mod tests;
mod tree;
mod twins;
mod vectors;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use method::RegridMethod;

use self::neighbours::{DistanceRule, by_distance};
use self::outline::CellOutline;
use self::rows::MAX_ENTRIES;
use super::{GridCells, HorizontalGrid, MapWeights, RegridMap};
use crate::resources::{budget, check_cancelled, parallel_map};

const MAX_NEIGHBOURS: usize = 1000;
/// About what making a map holds for each cell of a rectilinear grid, and of any other.
const CELL_BYTES: [usize; 2] = [40, 230];
const AREA_BLOCK: usize = 1 << 14;

/// In steradians. NaN where the corners are not known, or span a hemisphere.
pub fn cell_areas(grid: &HorizontalGrid) -> Vec<f64> {
    let block = |cells: Range<usize>| {
        let mut outline = CellOutline::remembering();
        Vec::from_iter(
            cells.map(|cell| outline.trace(grid, cell).map_or(f64::NAN, |()| outline.area)),
        )
    };
    match &grid.cells {
        GridCells::Rectilinear { latitude, longitude } => {
            separable::rectilinear_areas(latitude, longitude)
        }
        GridCells::Polygons { sides: 0, .. } => vec![f64::NAN; grid.count()],
        GridCells::Polygons { .. } => {
            let starts = (0..grid.count()).step_by(AREA_BLOCK);
            parallel_map(starts, |start| block(start..grid.count().min(start + AREA_BLOCK)))
                .concat()
        }
    }
}

/// The map's grids have their areas: those that conservative weights were made with, or else those
/// that a grid came with, if any. A grid that is held elsewhere too is copied to give it new ones.
pub fn make_map(
    mut source: Arc<HorizontalGrid>,
    mut destination: Arc<HorizontalGrid>,
    method: RegridMethod,
) -> Result<RegridMap> {
    let bytes = check(&source).context("the source grid")?
        + check(&destination).context("the destination grid")?;
    budget().ensure_room(bytes, "the cells of both grids")?;
    ensure!(
        method != RegridMethod::Conserve || source.has_extent() && destination.has_extent(),
        "a single latitude or longitude without bounds gives cells no area; add bounds, or use -a bilinear or nearest"
    );
    let mut areas = [None, None];
    let by_rule = |neighbours, exponent| {
        by_distance(&source, &destination, DistanceRule { neighbours, exponent })
    };
    let weights = match (method, &source.cells) {
        (RegridMethod::Conserve, _) => {
            let (weights, found) = conserve::conserve(&source, &destination)?;
            areas = found.map(Some);
            weights
        }
        (RegridMethod::Bilinear, GridCells::Rectilinear { latitude, longitude }) => {
            bilinear::from_axes(&source, [latitude, longitude], &destination)?
        }
        (RegridMethod::Bilinear, _) => {
            MapWeights::Sparse(patches::from_centres(&source, &destination)?)
        }
        (RegridMethod::Nearest, _) => MapWeights::Sparse(by_rule(1, 0.0)?),
        (RegridMethod::InverseDistance { neighbours, exponent }, _) => {
            ensure!(
                (1..=MAX_NEIGHBOURS).contains(&neighbours),
                "idw takes from 1 to {MAX_NEIGHBOURS} neighbours, not {neighbours}"
            );
            ensure!(exponent.is_finite(), "idw needs a finite exponent, not {exponent}");
            MapWeights::Sparse(by_rule(neighbours, exponent.abs())?)
        }
    };
    check_cancelled()?;
    for (grid, found) in [&mut source, &mut destination].into_iter().zip(areas) {
        if let Some(areas) = found.or_else(|| grid.areas.is_none().then(|| cell_areas(grid))) {
            Arc::make_mut(grid).areas = Some(areas);
        }
    }
    Ok(RegridMap::made([source, destination], weights, method))
}

/// Returns the bytes that its cells will need.
fn check(grid: &HorizontalGrid) -> Result<usize> {
    let count = grid.shape.iter().fold(1, |count: usize, &it| count.saturating_mul(it));
    ensure!(count > 0, "it has no cells");
    ensure!(count <= MAX_ENTRIES, "it has {count} cells, and the limit is {MAX_ENTRIES}");
    let (is_whole, bytes) = match &grid.cells {
        GridCells::Rectilinear { latitude, longitude } => {
            let axes = [latitude, longitude];
            let is_whole = axes.iter().all(|axis| axis.edges.len() == axis.centres.len());
            (is_whole && grid.shape == axes.map(|axis| axis.centres.len()), CELL_BYTES[0])
        }
        GridCells::Polygons { centres, corners, sides } => {
            (centres.len() == count && corners.len() == count * sides, CELL_BYTES[1])
        }
    };
    ensure!(
        is_whole && grid.mask.as_ref().is_none_or(|mask| mask.len() == count),
        "its centres, corners or mask do not fit its shape, {:?}",
        grid.shape
    );
    Ok(count * bytes)
}
