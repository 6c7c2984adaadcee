//! `-X`: the cells of an unstructured grid that lie in a box of longitude and latitude.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use crate::cf::grid::{Grids, LonLat};
use crate::cf::{Source, View};
use crate::dataset::{DimId, Indices, VarId};

/// The degrees by which single precision may move a coordinate.
const ROUNDING: f64 = 2e-5;

/// In degrees. A `west` greater than `east` crosses the meridian where longitudes start again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GeoBox {
    west: f64,
    east: f64,
    south: f64,
    north: f64,
}

impl FromStr for GeoBox {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let edges: Option<Vec<f64>> =
            text.split(',').map(|edge| edge.trim().parse().ok()).collect();
        let edges = edges.and_then(|edges| <[f64; 4]>::try_from(edges).ok());
        let [west, east, south, north] =
            edges.context("expected four numbers: WEST,EAST,SOUTH,NORTH")?;
        ensure!(
            [west, east, south, north].iter().all(|edge| edge.is_finite()),
            "an edge is not a number"
        );
        ensure!(south <= north, "the southern edge is north of the northern one");
        Ok(Self { west, east, south, north })
    }
}

impl GeoBox {
    fn width(&self) -> f64 {
        if self.west <= self.east {
            self.east - self.west
        } else {
            (self.east - self.west).rem_euclid(360.0)
        }
    }

    fn contains(&self, longitude: f64, latitude: f64) -> bool {
        (self.south..=self.north).contains(&latitude)
            && (longitude - self.west).rem_euclid(360.0) <= self.width()
    }

    /// Whether it holds a place, or would if single precision had not moved that off its edge.
    pub fn holds(&self, [longitude, latitude]: LonLat) -> bool {
        let ([south, north], [west, east]) = (self.latitudes(), self.longitudes());
        Self { west, east, south, north }.contains(longitude, latitude)
    }

    pub fn latitudes(&self) -> [f64; 2] {
        [self.south - ROUNDING, self.north + ROUNDING]
    }

    /// The western edge and the greater eastern one. 350 to 10 is -10 to 10.
    pub fn longitudes(&self) -> [f64; 2] {
        let west = self.west - if self.west > self.east.max(180.0) { 360.0 } else { 0.0 };
        [west - ROUNDING, west + self.width() + ROUNDING]
    }
}

/// A dimension of cells, with the variables that locate them.
pub struct CellGrid {
    pub dim: DimId,
    pub longitude: VarId,
    pub latitude: VarId,
}

impl CellGrid {
    /// Every dimension that has both a longitude and a latitude along it alone.
    pub fn all(view: &View) -> Vec<Self> {
        let (known, mut grids) = (Grids::new(view), Vec::<Self>::new());
        for var in 0..view.variables.len() {
            if let Some([latitude, longitude]) = known.points(var)
                && let [dim] = view.variables[latitude].dims[..]
                && grids.iter().all(|grid| grid.dim != dim)
            {
                grids.push(Self { dim, longitude, latitude });
            }
        }
        grids
    }

    /// The cells in each box.
    pub fn cells(&self, source: &dyn Source, boxes: &[GeoBox]) -> Result<Vec<Indices>> {
        let (longitudes, latitudes) =
            (source.degrees(self.longitude)?, source.degrees(self.latitude)?);
        let inside = |area: &GeoBox| {
            (0..longitudes.len())
                .filter(|&cell| area.contains(longitudes[cell], latitudes[cell]))
                .collect()
        };
        let cells: Vec<Indices> = boxes.iter().map(inside).collect();
        ensure!(
            cells.iter().any(|cells| !cells.is_empty()),
            "-X: no cell of {} is in the box",
            source.view().dimensions[self.dim].name
        );
        Ok(cells)
    }
}
