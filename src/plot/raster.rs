//! Which cell of a map each pixel shows.

use super::canvas::PIXELS_PER_UNIT;
use super::grid::{CellShapes, MapGrid, marker_radius, nearest_turn};
use super::projection::MapProjection;
use super::range::ValueRange;
use crate::cf::grid::unwrapped;

const NO_CELL: u32 = u32::MAX;

/// The cell under each pixel, row by row from the top.
pub struct Raster {
    width: usize,
    height: usize,
    cells: Vec<u32>,
}

impl Raster {
    pub fn cell(&self, column: usize, row: usize) -> Option<usize> {
        let cell = *self.cells.get(row * self.width + column)?;
        (column < self.width && cell != NO_CELL).then_some(cell as usize)
    }

    /// Gives each pixel a cell, from its centre as fractions of the panel and the cell that it has.
    fn assign(&mut self, cell: impl Fn((f64, f64), u32) -> Option<usize>) {
        for (row, pixels) in self.cells.chunks_mut(self.width.max(1)).enumerate() {
            for (column, pixel) in pixels.iter_mut().enumerate() {
                let place = (centre(column, self.width), centre(row, self.height));
                *pixel = cell(place, *pixel).map_or(NO_CELL, |cell| cell as u32);
            }
        }
    }

    /// Fills the pixels whose centres lie inside a polygon given in fractions of the panel.
    fn fill(&mut self, corners: &[(f64, f64)], cell: usize) {
        let pixels = |low: f64, high: f64, size: usize| {
            let [first, end] = [low, high].map(|it| (it * size as f64 - 0.5).ceil() as usize);
            first..end.min(size)
        };
        let Some(rows) = ValueRange::of(corners.iter().map(|corner| corner.1)) else { return };
        let mut crossings = Vec::new();
        for row in pixels(rows.low, rows.high, self.height) {
            let y = centre(row, self.height);
            let sides = corners.iter().zip(corners.iter().cycle().skip(1));
            crossings.clear();
            crossings.extend(
                sides
                    .filter(|(a, b)| (a.1 <= y) != (b.1 <= y))
                    .map(|(a, b)| a.0 + (y - a.1) / (b.1 - a.1) * (b.0 - a.0)),
            );
            crossings.sort_by(f64::total_cmp);
            for &[left, right] in crossings.as_chunks().0 {
                for column in pixels(left, right, self.width) {
                    self.cells[row * self.width + column] = cell as u32;
                }
            }
        }
    }
}

impl MapGrid {
    pub fn raster(&self, width: usize, height: usize) -> Raster {
        self.raster_at(width, height, PIXELS_PER_UNIT)
    }

    /// `density` is the pixels in a unit of the layout, which sizes markers.
    pub(super) fn raster_at(&self, width: usize, height: usize, density: f64) -> Raster {
        let mut raster = Raster { width, height, cells: vec![NO_CELL; width * height] };
        let is_projected = self.projection != MapProjection::Equirectangular;
        match &self.cells {
            CellShapes::Boxes { x_edges, y_edges, strides } if is_projected => {
                let [longitudes, latitudes] =
                    [x_edges, y_edges].map(|edges| ValueRange::around(edges.iter().copied()));
                raster.assign(|pixel, _| {
                    let (x, y) = self.place_at(pixel)?;
                    let x = nearest_turn(x, (longitudes.low + longitudes.high) / 2.0);
                    (longitudes.holds(x) && latitudes.holds(y)).then(|| {
                        interval(x_edges, x) * strides.0 + interval(y_edges, y) * strides.1
                    })
                });
            }
            CellShapes::Boxes { x_edges, y_edges, strides } => {
                let columns: Vec<_> = (0..width)
                    .map(|at| interval(x_edges, self.x.value(centre(at, width))))
                    .collect();
                for (at, pixels) in raster.cells.chunks_mut(width.max(1)).enumerate() {
                    let row = interval(y_edges, self.y.value(1.0 - centre(at, height)));
                    for (pixel, column) in pixels.iter_mut().zip(&columns) {
                        *pixel = (column * strides.0 + row * strides.1) as u32;
                    }
                }
            }
            CellShapes::Polygons { corners, sides } => {
                for (cell, corners) in corners.chunks(*sides).enumerate() {
                    let ring = flat_ring(corners);
                    let Some(longitudes) = self.longitudes_shown(&ring) else { continue };
                    for turn in self.turns(longitudes) {
                        let turned: Vec<_> = ring.iter().map(|&(x, y)| (x + turn, y)).collect();
                        raster.fill(&self.trace(&turned), cell);
                    }
                }
                if is_projected {
                    raster.assign(|pixel, cell| self.place_at(pixel).map(|_| cell as usize));
                }
            }
            CellShapes::Points { places, .. } => {
                let radius = marker_radius(places.len()) * density;
                for (cell, &place) in places.iter().enumerate() {
                    let Some((x, y)) = self.marker_on_panel(place) else { continue };
                    let disc: [_; 16] = std::array::from_fn(|corner| {
                        let (sine, cosine) =
                            (corner as f64 * std::f64::consts::FRAC_PI_8).sin_cos();
                        (x + radius * cosine / width as f64, y + radius * sine / height as f64)
                    });
                    raster.fill(&disc, cell);
                }
            }
        }
        raster
    }

    /// The longitudes that a shape covers, if it reaches the map's latitudes.
    pub(super) fn longitudes_shown(&self, places: &[(f64, f64)]) -> Option<ValueRange> {
        ValueRange::of(places.iter().map(|place| place.1)).filter(|it| it.overlaps(self.y.span))?;
        ValueRange::of(places.iter().map(|place| place.0))
    }
}

/// A cell's closed outline in the plane of longitude and latitude, where a pole is a line.
fn flat_ring(corners: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let is_pole = |corner: &(f64, f64)| corner.1.abs() > 90.0 - 1e-4;
    // Cells with fewer corners than others may be padded with missing values.
    let mut ring: Vec<_> =
        corners.iter().copied().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
    if ring.len() < 3 {
        return Vec::new();
    }
    if let Some(start) = ring.iter().position(|corner| !is_pole(corner)) {
        ring.rotate_left(start);
    }
    ring.push(ring[0]);
    if ring.iter().any(is_pole) {
        // The longitude of a corner at a pole means nothing: its sides arrive along meridians.
        let mut runs = ring.chunk_by(|a, b| is_pole(a) == is_pole(b));
        let mut opened = runs.next().unwrap_or_default().to_vec();
        while let (Some(&(west, _)), Some(pole), Some(after)) =
            (opened.last(), runs.next(), runs.next())
        {
            opened.extend([(west, pole[0].1), (after[0].0, pole[0].1)]);
            opened.extend(after);
        }
        return opened;
    }
    let open = Vec::from_iter(ring[..ring.len() - 1].iter().map(|&corner| corner.into()));
    let mut ring = Vec::from_iter(unwrapped(&open, false).into_iter().map(<(f64, f64)>::from));
    ring.push(ring[0]);
    ring.dedup();
    ring
}

fn centre(pixel: usize, size: usize) -> f64 {
    (pixel as f64 + 0.5) / size as f64
}

/// Which interval between rising or falling edges holds a value.
fn interval(edges: &[f64], value: f64) -> usize {
    let rising = edges[0] < edges[edges.len() - 1];
    edges[1..edges.len() - 1].partition_point(|&edge| (edge <= value) == rising)
}
