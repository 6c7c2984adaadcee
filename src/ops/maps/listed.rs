//! A grid's cells as SCRIP files and maps list them.

use std::sync::Arc;

use anyhow::Result;

use crate::cf::grid::LonLat;
use crate::cf::grid::sphere::{self, band_height};
use crate::dataset::FieldRef;
use crate::plan::tabulated;
use crate::regrid::{GridAxis, GridCells, HorizontalGrid, cell_areas};
use crate::resources::{budget, parallel_map};

pub fn falls(axis: &GridAxis) -> bool {
    axis.centres.first() > axis.centres.last()
}

/// Other tools take no NaN. Such a cell is masked.
pub fn known(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value }
}

/// A grid's cells one by one, with their corners anticlockwise.
pub struct ListedCells {
    grid: Arc<HorizontalGrid>,
    sides: usize,
    /// Of polygons.
    are_clockwise: Vec<bool>,
    /// Of polygons that come without them.
    areas: Vec<f64>,
}

impl ListedCells {
    pub fn new(grid: &Arc<HorizontalGrid>) -> Result<Self> {
        let mut cells =
            Self { grid: grid.clone(), sides: 4, are_clockwise: Vec::new(), areas: Vec::new() };
        let GridCells::Polygons { corners, sides: sides @ 1.., .. } = &grid.cells else {
            return Ok(cells);
        };
        budget().ensure_room(9 * grid.count(), "the areas of the cells")?;
        let is_clockwise = |cell: &[LonLat]| {
            let mut points =
                cell.iter().filter(|it| !it[0].is_nan()).map(|&[x, y]| sphere::point([y, x]));
            let Some(first) = points.next() else { return false };
            points
                .fold((0.0, first), |(area, last), it| {
                    (area + sphere::triangle(first, last, it), it)
                })
                .0
                < 0.0
        };
        let of_block = |block: &[LonLat]| Vec::from_iter(block.chunks(*sides).map(is_clockwise));
        cells.are_clockwise = parallel_map(corners.chunks(sides << 14), of_block).concat();
        cells.areas = if grid.areas.is_none() { cell_areas(grid) } else { Vec::new() };
        Ok(Self { sides: *sides, ..cells })
    }

    fn corner(&self, cell: usize, side: usize) -> LonLat {
        match &self.grid.cells {
            GridCells::Rectilinear { latitude, longitude } => {
                let columns = longitude.centres.len();
                let ([south, north], [west, east]) =
                    (latitude.edges[cell / columns], longitude.edges[cell % columns]);
                // NCO takes the first corner to lie towards the first row.
                let side = (side + if falls(latitude) { 3 } else { 0 }) % 4;
                [[west, south], [east, south], [east, north], [west, north]][side]
            }
            GridCells::Polygons { sides: 0, .. } => [0.0; 2],
            GridCells::Polygons { corners, sides, .. } => {
                let own = &corners[cell * sides..][..*sides];
                // Those that pad a cell stay at its end.
                let is_distinct = |at: &usize| !own[*at][0].is_nan() && own[*at] != own[at - 1];
                let last = (1..*sides).rfind(is_distinct).unwrap_or(0);
                let side = side.min(last);
                let at = if self.are_clockwise[cell] { last - side } else { side };
                own[..=at]
                    .iter()
                    .rev()
                    .chain(own)
                    .copied()
                    .find(|it| !it[0].is_nan())
                    .unwrap_or_default()
            }
        }
    }

    fn area(&self, cell: usize) -> f64 {
        known(match (&self.grid.areas, &self.grid.cells) {
            (Some(areas), _) => areas[cell],
            (_, GridCells::Rectilinear { latitude, longitude }) => {
                let columns = longitude.centres.len();
                let [west, east] = longitude.edges[cell % columns];
                band_height(latitude.edges[cell / columns]) * (east - west).to_radians()
            }
            _ => self.areas.get(cell).copied().unwrap_or(0.0),
        })
    }

    /// The longitudes, or else the latitudes.
    pub fn centres(self: &Arc<Self>, shape: &[usize], at: usize) -> FieldRef {
        let cells = self.clone();
        tabulated(shape, move |cell| known(cells.grid.centre(cell)[at]))
    }

    pub fn corners(self: &Arc<Self>, shape: &[usize], at: usize) -> FieldRef {
        let (cells, sides) = (self.clone(), self.sides);
        tabulated(&[shape, &[sides]].concat(), move |it| cells.corner(it / sides, it % sides)[at])
    }

    pub fn areas(self: &Arc<Self>, shape: &[usize]) -> FieldRef {
        let cells = self.clone();
        tabulated(shape, move |cell| cells.area(cell))
    }
}
