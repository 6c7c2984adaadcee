//! Where the cells of a map lie, and which of them each pixel shows.

use super::axis::{AxisKind, PlotAxis};
use super::canvas::PIXELS_PER_UNIT;
use super::range::ValueRange;

const FULL_CIRCLE: f64 = 360.0;

pub struct MapGrid {
    pub x: PlotAxis,
    pub y: PlotAxis,
    pub(super) cells: CellShapes,
}

pub(super) enum CellShapes {
    /// Edges along each axis; a cell's number is its column and row times these strides.
    Boxes {
        x_edges: Vec<f64>,
        y_edges: Vec<f64>,
        strides: (usize, usize),
    },
    /// `sides` corners for each cell in turn.
    Polygons {
        corners: Vec<(f64, f64)>,
        sides: usize,
    },
    Points {
        places: Vec<(f64, f64)>,
        names: Vec<String>,
    },
}

/// The cell under each pixel, row by row from the top.
pub struct Raster {
    width: usize,
    height: usize,
    cells: Vec<u32>,
}

const NO_CELL: u32 = u32::MAX;

impl Raster {
    pub fn cell(&self, column: usize, row: usize) -> Option<usize> {
        let cell = *self.cells.get(row * self.width + column)?;
        (column < self.width && cell != NO_CELL).then_some(cell as usize)
    }

    /// Fills the pixels whose centres lie inside a polygon given in pixels.
    fn fill(&mut self, corners: &[(f64, f64)], cell: usize) {
        let pixels = |span: ValueRange, size: usize| {
            (span.low - 0.5).ceil() as usize..((span.high - 0.5).ceil() as usize).min(size)
        };
        let Some(rows) = ValueRange::of(corners.iter().map(|corner| corner.1)) else { return };
        for row in pixels(rows, self.height) {
            let y = row as f64 + 0.5;
            let sides = corners.iter().zip(corners.iter().cycle().skip(1));
            let crossings = sides
                .filter(|(a, b)| (a.1 <= y) != (b.1 <= y))
                .map(|(a, b)| a.0 + (y - a.1) / (b.1 - a.1) * (b.0 - a.0));
            for column in ValueRange::of(crossings).map_or(0..0, |span| pixels(span, self.width)) {
                self.cells[row * self.width + column] = cell as u32;
            }
        }
    }
}

impl MapGrid {
    /// Cells around monotonic centres. `x_is_fastest` says that x is the last dimension of the data.
    pub fn rectilinear(
        (mut x, x_centres): (PlotAxis, &[f64]),
        (mut y, y_centres): (PlotAxis, &[f64]),
        x_is_fastest: bool,
    ) -> Self {
        let (x_edges, y_edges) = (edges(x_centres, &x.kind), edges(y_centres, &y.kind));
        x.cover(x_edges.iter().copied());
        y.cover(y_edges.iter().copied());
        let strides = if x_is_fastest { (1, x_centres.len()) } else { (y_centres.len(), 1) };
        Self { x, y, cells: CellShapes::Boxes { x_edges, y_edges, strides } }
    }

    /// Cells around the longitudes and latitudes of a grid with rows of `columns` cells.
    pub fn curvilinear(centres: &[(f64, f64)], columns: usize) -> Self {
        let rows = centres.len() / columns;
        let centre = |row: usize, column: usize| centres[row * columns + column];
        // Beyond the border the grid continues in a straight line.
        let extend = |at: usize, size: usize, point: &dyn Fn(usize) -> (f64, f64)| {
            let (edge, inner) = match at {
                0 => (point(0), point(1.min(size - 1))),
                _ if at > size => (point(size - 1), point(size.saturating_sub(2))),
                _ => return point(at - 1),
            };
            (2.0 * edge.0 - nearest_turn(inner.0, edge.0), 2.0 * edge.1 - inner.1)
        };
        let padded = |row, column| {
            extend(row, rows, &|row| extend(column, columns, &|column| centre(row, column)))
        };
        let corner = |row: usize, column: usize| {
            let around = [(0, 0), (0, 1), (1, 0), (1, 1)]
                .map(|(down, right)| padded(row + down, column + right));
            let longitude: f64 =
                around.iter().map(|point| nearest_turn(point.0, around[0].0)).sum();
            let latitude: f64 = around.iter().map(|point| point.1).sum();
            (longitude / 4.0, (latitude / 4.0).clamp(-90.0, 90.0))
        };
        let mesh: Vec<_> = (0..(rows + 1) * (columns + 1))
            .map(|at| corner(at / (columns + 1), at % (columns + 1)))
            .collect();
        let corners = (0..centres.len()).flat_map(|cell| {
            let first = cell + cell / columns;
            [first, first + 1, first + columns + 2, first + columns + 1].map(|at| mesh[at])
        });
        Self::polygons(centres, corners.collect(), 4)
    }

    /// Cells with the given corners, `sides` of them for each centre.
    pub fn polygons(centres: &[(f64, f64)], mut corners: Vec<(f64, f64)>, sides: usize) -> Self {
        let middle = middle_longitude(centres);
        for (centre, corners) in centres.iter().zip(corners.chunks_mut(sides)) {
            for corner in corners {
                corner.0 = nearest_turn(corner.0, nearest_turn(centre.0, middle));
            }
        }
        let (mut x, mut y) = geographic_axes(corners.iter().copied());
        if x.span.length() > FULL_CIRCLE {
            x.span = ValueRange { low: middle - 180.0, high: middle + 180.0 };
            // The cells around a pole are stretched beyond what straight sides can fill.
            y.cover([y.span.low.max(-88.5), y.span.high.min(88.5)]);
        }
        Self { x, y, cells: CellShapes::Polygons { corners, sides } }
    }

    /// Markers at longitudes and latitudes, with a name for each or for none.
    pub fn points(places: &[(f64, f64)], names: Vec<String>) -> Self {
        let middle = middle_longitude(places);
        let places: Vec<_> = places.iter().map(|&(x, y)| (nearest_turn(x, middle), y)).collect();
        let (mut x, mut y) = geographic_axes(places.iter().copied());
        let margin = (x.span.length().max(y.span.length())
            * if names.is_empty() { 0.05 } else { 0.2 })
        .max(0.05);
        x.span = ValueRange { low: x.span.low - margin, high: x.span.high + margin };
        y.span = ValueRange {
            low: (y.span.low - margin).max(-90.0),
            high: (y.span.high + margin).min(90.0),
        };
        Self { x, y, cells: CellShapes::Points { places, names } }
    }

    /// The width over the height at which the map keeps its shape.
    pub fn aspect(&self) -> f64 {
        let shape = self.x.span.length() / self.y.span.length();
        match (&self.x.kind, &self.y.kind) {
            (AxisKind::Longitude, AxisKind::Latitude) => {
                let middle = (self.y.span.low + self.y.span.high) / 2.0;
                let narrowing =
                    if self.x.span.length() > 180.0 { 1.0 } else { middle.to_radians().cos() };
                (shape * narrowing).clamp(0.4, 6.0)
            }
            _ => 1.6,
        }
    }

    pub fn raster(&self, width: usize, height: usize) -> Raster {
        let mut raster = Raster { width, height, cells: vec![NO_CELL; width * height] };
        let to_pixels = |(x, y): (f64, f64)| {
            (self.x.fraction(x) * width as f64, (1.0 - self.y.fraction(y)) * height as f64)
        };
        match &self.cells {
            CellShapes::Boxes { x_edges, y_edges, strides } => {
                let centre = |pixel: usize, size: usize| (pixel as f64 + 0.5) / size as f64;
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
                let mut outline = Vec::new();
                for (cell, corners) in corners.chunks(*sides).enumerate() {
                    if !corners.iter().all(|(x, y)| x.is_finite() && y.is_finite()) {
                        continue;
                    }
                    let beyond_west = corners
                        .iter()
                        .any(|corner| corner.0 < self.x.span.low)
                        .then_some(FULL_CIRCLE);
                    let beyond_east = corners
                        .iter()
                        .any(|corner| corner.0 > self.x.span.high)
                        .then_some(-FULL_CIRCLE);
                    for shift in [Some(0.0), beyond_west, beyond_east].into_iter().flatten() {
                        outline.clear();
                        outline.extend(corners.iter().map(|&(x, y)| to_pixels((x + shift, y))));
                        raster.fill(&outline, cell);
                    }
                }
            }
            CellShapes::Points { places, .. } => {
                let radius = marker_radius(places.len()) * PIXELS_PER_UNIT;
                for (cell, &place) in
                    places.iter().enumerate().filter(|(_, (x, y))| x.is_finite() && y.is_finite())
                {
                    let (x, y) = to_pixels(place);
                    let disc: [_; 16] = std::array::from_fn(|corner| {
                        let (sine, cosine) =
                            (corner as f64 * std::f64::consts::FRAC_PI_8).sin_cos();
                        (x + radius * cosine, y + radius * sine)
                    });
                    raster.fill(&disc, cell);
                }
            }
        }
        raster
    }
}

pub(super) fn marker_radius(markers: usize) -> f64 {
    (150.0 / (markers as f64).sqrt()).clamp(1.5, 8.0)
}

fn geographic_axes(places: impl Iterator<Item = (f64, f64)> + Clone) -> (PlotAxis, PlotAxis) {
    let (mut x, mut y) =
        (PlotAxis::new("", AxisKind::Longitude), PlotAxis::new("", AxisKind::Latitude));
    x.cover(places.clone().map(|place| place.0));
    y.cover(places.map(|place| place.1));
    (x, y)
}

/// The longitude of the same meridian that is nearest to `reference`.
pub(super) fn nearest_turn(longitude: f64, reference: f64) -> f64 {
    longitude - FULL_CIRCLE * ((longitude - reference) / FULL_CIRCLE).round()
}

/// The meridian opposite the widest stretch without data, so that a region is drawn in one piece.
fn middle_longitude(places: &[(f64, f64)]) -> f64 {
    let mut occupied = [false; 360];
    for place in places.iter().filter(|place| place.0.is_finite()) {
        occupied[place.0.rem_euclid(FULL_CIRCLE) as usize % 360] = true;
    }
    let gap_from =
        |start: usize| (0..360).take_while(|step| !occupied[(start + step) % 360]).count();
    match (0..360).map(|start| (gap_from(start), start)).max() {
        Some((gap, start)) if gap > 15 => {
            nearest_turn(start as f64 + gap as f64 / 2.0 + 180.0, 0.0)
        }
        _ if places.iter().any(|place| place.0 > 181.0) => 180.0,
        _ => 0.0,
    }
}

fn edges(centres: &[f64], kind: &AxisKind) -> Vec<f64> {
    let mut edges = match *centres {
        [] => vec![0.0, 1.0],
        [only] => vec![only - 0.5, only + 0.5],
        [first, second, ..] => {
            let between = centres.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0);
            let end = 1.5 * centres[centres.len() - 1] - 0.5 * centres[centres.len() - 2];
            [1.5 * first - 0.5 * second].into_iter().chain(between).chain([end]).collect()
        }
    };
    if matches!(kind, AxisKind::Latitude) {
        edges.iter_mut().for_each(|edge| *edge = edge.clamp(-90.0, 90.0));
    }
    edges
}

/// Which interval between rising or falling edges holds a value.
fn interval(edges: &[f64], value: f64) -> usize {
    let rising = edges[0] < edges[edges.len() - 1];
    edges[1..edges.len() - 1].partition_point(|&edge| (edge <= value) == rising)
}
