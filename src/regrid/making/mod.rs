//! Finds the weights between two grids.

mod method;
mod partition;
mod rows;
mod separable;

use std::sync::Arc;

use anyhow::{Result, bail};
pub use method::RegridMethod;

use self::partition::{AxisPartition, SphereAxis};
use super::{GridCells, HorizontalGrid, RegridMap};
use crate::cf::grid::sphere;

/// In steradians. NaN where the corners are not known.
pub fn cell_areas(grid: &HorizontalGrid) -> Vec<f64> {
    match &grid.cells {
        GridCells::Rectilinear { latitude, longitude } => {
            let widths = SphereAxis::Longitude.cell_measures(longitude);
            let heights = SphereAxis::Latitude.cell_measures(latitude);
            heights.iter().flat_map(|height| widths.iter().map(move |it| it * height)).collect()
        }
        GridCells::Polygons { sides: 0, .. } => vec![f64::NAN; grid.count()],
        GridCells::Polygons { corners, sides, .. } => {
            let area = |cell: &[[f64; 2]]| {
                sphere::polygon([cell[0][1], cell[0][0]], cell.iter().map(|&[x, y]| [y, x])).0
            };
            corners.chunks(*sides).map(area).collect()
        }
    }
}

/// The map's grids have their areas.
pub fn make_map(
    source: Arc<HorizontalGrid>,
    destination: Arc<HorizontalGrid>,
    method: RegridMethod,
) -> Result<RegridMap> {
    let (
        GridCells::Rectilinear { latitude, longitude },
        GridCells::Rectilinear { latitude: rows, longitude: columns },
        RegridMethod::Conserve,
    ) = (&source.cells, &destination.cells, method)
    else {
        bail!("only conservative maps between rectilinear grids can be made");
    };
    let latitude = AxisPartition::new(SphereAxis::Latitude, latitude)?;
    let longitude = AxisPartition::new(SphereAxis::Longitude, longitude)?;
    let axes = [
        separable::overlaps(SphereAxis::Latitude, &latitude, rows)?,
        separable::overlaps(SphereAxis::Longitude, &longitude, columns)?,
    ];
    let weights = separable::product(&source, &destination, axes)?;
    let [source, destination] = [source, destination].map(|mut grid| {
        Arc::make_mut(&mut grid).areas = Some(cell_areas(&grid));
        grid
    });
    Ok(RegridMap { source, destination, weights, is_conservative: true })
}
