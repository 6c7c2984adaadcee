//! What every source of grids does with its cells.

use anyhow::{Result, ensure};

use crate::cf::grid::{AxisMeasure, LonLat};
use crate::regrid::GridAxis;
use crate::resources::budget;

/// Map files number cells with signed 32-bit integers.
pub const MAX_GRID_CELLS: usize = i32::MAX as usize;

pub fn ensure_countable(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_GRID_CELLS,
        "the grid has {count} cells, and ncops takes {MAX_GRID_CELLS}"
    );
    Ok(())
}

/// Refuses polygons that cannot be held.
pub fn ensure_fits(count: usize, sides: usize) -> Result<()> {
    ensure_countable(count)?;
    // Making a map holds about as much again, and its weights.
    budget().ensure_room(
        count.saturating_mul(2 * (sides + 1) * size_of::<LonLat>() + 32),
        "the grid's cells",
    )
}

/// `None` if the centres are in no order. A single cell has no extent.
pub fn axis_with_edges(measure: AxisMeasure, centres: Vec<f64>) -> Option<GridAxis> {
    let edges = match centres[..] {
        [only] => vec![[only; 2]],
        _ => measure.halfway_edges(&centres)?,
    };
    Some(GridAxis { centres, edges })
}
