//! Where the cells of a map lie.

use super::axis::{AxisKind, PlotAxis};
use super::projection::{MapProjection, ROBINSON_ASPECT};
use super::range::ValueRange;
use crate::cf::grid::{AxisMeasure, corners_between, forget_land_blocks};

const FULL_CIRCLE: f64 = 360.0;

pub struct MapGrid {
    pub x: PlotAxis,
    pub y: PlotAxis,
    pub(super) cells: CellShapes,
    pub(super) projection: MapProjection,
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

impl MapGrid {
    fn new(x: PlotAxis, y: PlotAxis, cells: CellShapes) -> Self {
        Self { x, y, cells, projection: MapProjection::Equirectangular }
    }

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
        Self::new(x, y, CellShapes::Boxes { x_edges, y_edges, strides })
    }

    /// Cells around the longitudes and latitudes of a grid with rows of `columns` cells.
    pub fn curvilinear(centres: &[(f64, f64)], columns: usize) -> Self {
        let rows = centres.len() / columns;
        if rows < 2 || columns < 2 {
            return Self::points(centres, Vec::new());
        }
        let mut places = Vec::from_iter(centres.iter().map(|&centre| centre.into()));
        forget_land_blocks(&mut places);
        let corners = corners_between(&places, columns, 0..rows);
        Self::polygons(centres, corners.into_iter().map(Into::into).collect(), 4)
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
        // A cell round a pole has its centre beyond all its corners.
        y.cover(centres.iter().map(|centre| centre.1).chain([y.span.low, y.span.high]));
        if x.span.length() > FULL_CIRCLE {
            x.span = ValueRange { low: middle - 180.0, high: middle + 180.0 };
        }
        Self::new(x, y, CellShapes::Polygons { corners, sides })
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
        Self::new(x, y, CellShapes::Points { places, names })
    }

    /// Whether the axes are true longitude and latitude.
    pub fn is_geographic(&self) -> bool {
        matches!((&self.x.kind, &self.y.kind), (AxisKind::Longitude, AxisKind::Latitude))
    }

    /// Of a value for each cell, those that the projection shows.
    pub(super) fn shown(&self, values: &[f64]) -> impl Iterator<Item = f64> {
        values.iter().enumerate().filter(|(cell, _)| self.shows(*cell)).map(|(_, &value)| value)
    }

    /// Whether a cell reaches the latitudes that the projection shows.
    pub(super) fn shows(&self, cell: usize) -> bool {
        let reaches =
            |latitudes: Option<ValueRange>| latitudes.is_some_and(|it| it.overlaps(self.y.span));
        match &self.cells {
            _ if !matches!(self.projection, MapProjection::Polar { .. }) => true,
            CellShapes::Boxes { y_edges, strides, .. } => {
                let row = cell / strides.1 % (y_edges.len() - 1);
                reaches(ValueRange::of([y_edges[row], y_edges[row + 1]]))
            }
            CellShapes::Polygons { corners, sides } => {
                reaches(ValueRange::of(corners[cell * sides..][..*sides].iter().map(|it| it.1)))
            }
            CellShapes::Points { places, .. } => self.y.span.holds(places[cell].1),
        }
    }

    /// The width over the height at which the map keeps its shape.
    pub fn aspect(&self) -> f64 {
        let shape = self.x.span.length() / self.y.span.length();
        match self.projection {
            MapProjection::Robinson => ROBINSON_ASPECT,
            MapProjection::Polar { .. } => 1.0,
            MapProjection::Equirectangular if self.is_geographic() => {
                let middle = (self.y.span.low + self.y.span.high) / 2.0;
                let narrowing =
                    if self.x.span.length() > 180.0 { 1.0 } else { middle.to_radians().cos() };
                (shape * narrowing).clamp(0.4, 6.0)
            }
            _ => 1.6,
        }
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

/// One more than the centres, in their order. A hole in the axis is shared by the cells beside it.
fn edges(centres: &[f64], kind: &AxisKind) -> Vec<f64> {
    let measure = match kind {
        AxisKind::Latitude => AxisMeasure::Latitude,
        AxisKind::Longitude if centres.len() > 2 => AxisMeasure::Longitude,
        _ => AxisMeasure::Length,
    };
    let Some(mut cells) = measure.halfway_edges(centres) else {
        let ends = [centres.first(), centres.last()].map(|it| it.copied().unwrap_or(0.5));
        let (start, step) =
            (ends[0] - 0.5, (ends[1] - ends[0] + 1.0) / centres.len().max(1) as f64);
        return (0..=centres.len().max(1)).map(|at| start + at as f64 * step).collect();
    };
    if centres[0] > centres[1] {
        cells.iter_mut().for_each(|cell| cell.reverse());
    }
    let between = cells.windows(2).map(|pair| f64::midpoint(pair[0][1], pair[1][0]));
    [cells[0][0]].into_iter().chain(between).chain([cells[cells.len() - 1][1]]).collect()
}
