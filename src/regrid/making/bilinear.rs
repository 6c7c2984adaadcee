//! Bilinear weights from a rectilinear grid, in longitude and latitude.

use anyhow::Result;

use super::nodes::{AxisNodes, NodePair};
use super::partition::SphereAxis;
use super::rows::{RowEntries, rows_at_centres};
use super::separable::{active_cells, product, share};
use crate::cf::grid::LonLat;
use crate::regrid::{GridAxis, GridCells, HorizontalGrid, MapWeights};

/// The value at a pole is the mean of the last row's at these longitudes. That is as accurate as the
/// mean of the whole row, which would put the whole row into each cell about the pole.
const QUARTERS: [f64; 4] = [0.0, 90.0, 180.0, 270.0];

pub fn from_axes(
    source: &HorizontalGrid,
    [latitude, longitude]: [&GridAxis; 2],
    destination: &HorizontalGrid,
) -> Result<MapWeights> {
    let rows = AxisNodes::new(SphereAxis::Latitude, latitude);
    let columns = AxisNodes::new(SphereAxis::Longitude, longitude);
    let goes_round = columns.goes_round();
    let in_cap = |latitude: f64| rows.towards_pole(latitude).filter(|_| goes_round);
    if let GridCells::Rectilinear { latitude, longitude } = &destination.cells
        && latitude.centres.iter().all(|&it| in_cap(it).is_none())
    {
        let axes = [rows.linear_weights(latitude)?, columns.linear_weights(longitude)?];
        return product(source, destination, axes);
    }
    let fill = |[x, y]: LonLat, found: &mut RowEntries| {
        let mut along_row = |row: usize, pair: Option<NodePair>, weight: f64| {
            for (column, across) in pair.into_iter().flatten() {
                let (rows, columns) = (&rows.cells[row], &columns.cells[column]);
                share(active_cells(source, rows, columns), weight * across, found);
            }
        };
        let pair = columns.bracket(x);
        if let Some((row, polar)) = in_cap(y) {
            along_row(row, pair, 1.0 - polar);
            QUARTERS.into_iter().for_each(|x| along_row(row, columns.bracket(x), polar / 4.0));
        } else {
            rows.bracket(y).into_iter().flatten().for_each(|(row, it)| along_row(row, pair, it));
        }
    };
    rows_at_centres(destination, fill).map(MapWeights::Sparse)
}
