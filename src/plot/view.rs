//! A selected variable as a picture sees it: its values, and what its dimensions stand for.

use anyhow::{Context, Result};

use super::axis::{AxisKind, PlotAxis};
use super::grid::{MapGrid, nearest_turn};
use super::map::NAMED_MARKERS;
use super::{ticks, wording};
use crate::cf::angle::TURN;
use crate::cf::grid::Grids;
use crate::cf::time::Timeline;
use crate::cf::{MissingRule, Orientation, Source};
use crate::dataset::{DimId, VarId, Variable};
use crate::ops::arithmetic::PERCENTILE;
use crate::ops::selection::Selection;
use crate::plan::{self, Notices};

/// More percentiles than this describe a distribution, and get an axis.
const MAX_PERCENTILE_LINES: usize = 11;

#[derive(Clone)]
pub struct PlotView {
    pub selection: Selection,
    pub var: VarId,
    pub missing: MissingRule,
    pub notices: Notices,
}

/// A dimension as an axis, and where each of its elements stands on it.
pub(super) struct PlottedDimension {
    pub axis: PlotAxis,
    pub positions: Vec<f64>,
    /// How strongly the dimension asks to run across the page rather than up it.
    across: i8,
}

impl PlotView {
    pub fn variable(&self) -> &Variable {
        &self.selection.header().variables[self.var]
    }

    /// The dimensions that have other than one element.
    pub fn free_dimensions(&self) -> Vec<DimId> {
        self.free_dimensions_of(self.var)
    }

    fn free_dimensions_of(&self, var: VarId) -> Vec<DimId> {
        let dims = self.selection.header().variables[var].dims.iter().copied();
        dims.filter(|&dim| self.length(dim) != 1).collect()
    }

    pub(super) fn length(&self, dim: DimId) -> usize {
        self.selection.indices(dim).len()
    }

    pub(super) fn dimension_name(&self, dim: DimId) -> &str {
        &self.selection.header().dimensions[dim].name
    }

    /// The selected values of any variable, unpacked, with NaN where they are missing.
    pub fn numbers(&self, var: VarId) -> Result<Vec<f64>> {
        let (view, field) = (self.selection.view(), self.selection.field(var)?);
        let notices = self.notices.about(self.selection.path());
        plan::read_values(&field, &view.encoding(var, self.missing), &view.label(var), &notices)
    }

    /// The numeric variable that gives positions along `dim`.
    fn coordinate(&self, dim: DimId) -> Option<VarId> {
        let view = self.selection.view();
        view.coordinate(self.variable().group, dim)
            .filter(|&var| view.variables[var].ty.is_numeric())
    }

    /// The variable's dimension of percentiles, and its coordinate.
    pub(super) fn percentile_axis(&self) -> Option<(DimId, VarId)> {
        let dim = *self.variable().dims.iter().find(|&&dim| self.is_percentile(dim))?;
        Some((dim, self.coordinate(dim)?))
    }

    /// xclim names the dimension in the plural.
    fn is_percentile(&self, dim: DimId) -> bool {
        self.dimension_name(dim).trim_end_matches('s') == PERCENTILE
    }

    /// The dates along `dim`, if it has any in a calendar that is known.
    fn timeline(&self, dim: DimId) -> Result<Option<Timeline>> {
        Ok(Timeline::read(&self.selection, dim, &[self.var])?
            .filter(|timeline| timeline.units().is_ok()))
    }

    pub(super) fn is_dated(&self, dim: DimId) -> bool {
        self.selection.view().dated_axis(dim).is_ok()
    }

    fn geographic(&self, var: VarId) -> Option<AxisKind> {
        let view = self.selection.view();
        match view
            .orientation(var)
            .filter(|_| !view.is_rotated(var) && view.full_turn(var) == Some(TURN))
        {
            Some(Orientation::Longitude) => Some(AxisKind::Longitude),
            Some(Orientation::Latitude) => Some(AxisKind::Latitude),
            _ => None,
        }
    }

    /// The text variable that names the elements of a dimension without numeric positions.
    fn label_variable(&self, dim: DimId) -> Option<VarId> {
        let view = self.selection.view();
        let found = view
            .labels(self.var, dim)
            .into_iter()
            .find(|&var| !view.variables[var].ty.is_numeric())?;
        let is_measured =
            self.coordinate(dim).is_some_and(|var| view.attributes(var).units().is_some());
        (!is_measured && !self.is_dated(dim)).then_some(found)
    }

    /// How surely a dimension lists things, such as stations or models; 0 if it measures.
    pub(super) fn listing(&self, dim: DimId) -> u8 {
        match self.coordinate(dim) {
            _ if self.is_dated(dim) => 0,
            _ if self.label_variable(dim).is_some() => 3,
            _ if self.is_percentile(dim) && self.length(dim) <= MAX_PERCENTILE_LINES => 4,
            None => 2,
            Some(var) => {
                let units = wording::units(&self.selection.header().variables[var]);
                u8::from(units.is_empty() && self.geographic(var).is_none())
            }
        }
    }

    pub(super) fn labels(&self, dim: DimId) -> Result<Option<Vec<String>>> {
        self.label_variable(dim).map(|var| self.selection.texts(var)).transpose()
    }

    /// Each element of a dimension in words: `Vancouver`, `2007-01-16`, `level = 850 hPa`.
    pub(super) fn element_names(&self, dim: DimId) -> Result<Vec<String>> {
        let name = self.dimension_name(dim);
        if let Some(labels) = self.labels(dim)? {
            return Ok(labels);
        }
        if let Some(timeline) = self.timeline(dim)? {
            let date =
                |place: &Option<_>| place.map(|place| timeline.date(place)).unwrap_or_default();
            return Ok(timeline.places().iter().map(date).collect());
        }
        let Some(var) = self.coordinate(dim) else {
            return Ok(self
                .selection
                .indices(dim)
                .iter()
                .map(|index| format!("{name} {index}"))
                .collect());
        };
        let variable = &self.selection.header().variables[var];
        let describe = |value: f64| match self.geographic(var) {
            Some(AxisKind::Longitude) => wording::degrees(nearest_turn(value, 0.0), ["W", "E"]),
            Some(_) => wording::degrees(value, ["S", "N"]),
            _ if self.is_percentile(dim) => wording::percentile(value),
            _ => format!("{name} = {} {}", value as f32, wording::units(variable))
                .trim_end()
                .to_owned(),
        };
        Ok(self.selection.numbers(var)?.into_iter().map(describe).collect())
    }

    /// Where the picture stands along the dimensions of one element.
    pub(super) fn fixed_positions(&self) -> Result<Vec<String>> {
        let header = self.selection.header();
        let says_something = |&dim: &DimId| {
            header.dimensions[dim].len > 1 || self.coordinate(dim).is_some() || self.is_dated(dim)
        };
        let fixed = self
            .variable()
            .dims
            .iter()
            .copied()
            .filter(|&dim| self.length(dim) == 1)
            .filter(says_something);
        Ok(fixed.map(|dim| self.element_names(dim)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn by_index(&self, dim: DimId) -> PlottedDimension {
        let positions = (0..self.length(dim)).map(|at| at as f64).collect();
        let mut along = PlottedDimension {
            axis: PlotAxis::new(format!("{} (index)", self.dimension_name(dim)), AxisKind::Count),
            positions,
            across: 0,
        };
        let indices: Vec<f64> =
            self.selection.indices(dim).iter().map(|index| index as f64).collect();
        if is_monotonic(&indices) {
            along.positions = indices;
        }
        along
    }

    pub(super) fn along(&self, dim: DimId) -> Result<PlottedDimension> {
        if let Some(labels) = self.labels(dim)? {
            let positions = (0..labels.len()).map(|at| at as f64).collect();
            return Ok(PlottedDimension {
                axis: PlotAxis::new("", AxisKind::Names(labels)),
                positions,
                across: -1,
            });
        }
        if let Some(timeline) = self.timeline(dim)? {
            let calendar = timeline.units()?.calendar;
            let year = |place: &Option<_>| {
                let date = place.and_then(|place| calendar.date_time(place).ok());
                date.map_or(f64::NAN, |date| ticks::fractional_year(date, calendar))
            };
            let positions = timeline.places().iter().map(year).collect();
            return Ok(PlottedDimension {
                axis: PlotAxis::new("", AxisKind::Date(calendar)),
                positions,
                across: 2,
            });
        }
        let Some(var) = self.coordinate(dim) else { return Ok(self.by_index(dim)) };
        let variable = &self.selection.header().variables[var];
        let mut positions = self.selection.numbers(var)?;
        let (axis, across) = match self.geographic(var) {
            Some(AxisKind::Longitude) => {
                if !is_monotonic(&positions) {
                    (1..positions.len()).for_each(|at| {
                        positions[at] = nearest_turn(positions[at], positions[at - 1])
                    });
                }
                (PlotAxis::new("", AxisKind::Longitude), 3)
            }
            Some(kind) => (PlotAxis::new("", kind), -1),
            None => {
                let (reversed, across) = match self.selection.view().orientation(var) {
                    Some(Orientation::Vertical(vertical)) => (vertical.is_downward, -2),
                    Some(Orientation::X | Orientation::Longitude) => (false, 1),
                    _ => (false, 0),
                };
                let kind = if positions.iter().all(|value| value.fract() == 0.0) {
                    AxisKind::Count
                } else {
                    AxisKind::Number
                };
                let axis = PlotAxis {
                    reversed,
                    ..PlotAxis::new(wording::with_units(&wording::title(variable), variable), kind)
                };
                (axis, across)
            }
        };
        Ok(PlottedDimension { axis, positions, across })
    }

    /// The variables of longitude and latitude that have the free dimensions.
    fn auxiliary_places(&self) -> Option<[VarId; 2]> {
        let [latitude, longitude] = Grids::new(self.selection.view()).points(self.var)?;
        (self.free_dimensions_of(latitude) == self.free_dimensions())
            .then_some([longitude, latitude])
    }

    /// Whether the one free dimension lists stations or the cells of a mesh. A track has dates or
    /// distances along it, and a row of a curvilinear grid has coordinates of more dimensions.
    pub(super) fn is_scattered(&self) -> bool {
        let lies_along = |dim, [longitude, _]: [VarId; 2]| {
            self.selection.header().variables[longitude].dims == [dim]
        };
        matches!(self.free_dimensions()[..], [dim] if self.listing(dim) > 0
            && self.auxiliary_places().is_some_and(|places| lies_along(dim, places)))
    }

    /// How many longitudes and latitudes are held for each cell's centre and corners.
    pub(super) fn places_per_cell(&self) -> usize {
        let Some([longitude, _]) = self.auxiliary_places() else { return 0 };
        let bounds = self.selection.view().bounds(longitude);
        1 + bounds.and_then(|var| self.selection.shape(var).pop()).unwrap_or(4)
    }

    /// The values of two variables as longitudes and latitudes in degrees.
    fn places(&self, [x, y]: [VarId; 2]) -> Result<Vec<(f64, f64)>> {
        let [x, y] = [x, y].map(|var| self.selection.degrees(var));
        Ok(x?.into_iter().zip(y?).collect())
    }

    /// The cells of a variable with at most two free dimensions.
    pub fn grid(&self) -> Result<MapGrid> {
        let ordered = |dim| {
            self.along(dim).map(|along| {
                if is_monotonic(&along.positions) { along } else { self.by_index(dim) }
            })
        };
        let blank = || PlottedDimension {
            axis: PlotAxis::new("", AxisKind::Names(vec![String::new()])),
            positions: vec![0.0],
            across: 1,
        };
        let free = self.free_dimensions();
        let mut alongs = free.iter().map(|&dim| ordered(dim)).collect::<Result<Vec<_>>>()?;
        let is_plain_map =
            alongs.iter().any(|along| matches!(along.axis.kind, AxisKind::Longitude));
        if let Some(coordinates) = self.auxiliary_places().filter(|_| !is_plain_map) {
            let centres = self.places(coordinates)?;
            return match free[..] {
                [_, columns] => Ok(MapGrid::curvilinear(&centres, self.length(columns))),
                _ => self.scattered(&centres, coordinates),
            };
        }
        alongs.resize_with(2, blank);
        let [slow, fast] =
            <[PlottedDimension; 2]>::try_from(alongs).ok().context("a map has two dimensions")?;
        let x_is_fastest = fast.across >= slow.across;
        let (mut x, y) = if x_is_fastest { (fast, slow) } else { (slow, fast) };
        x.axis.reversed = false;
        Ok(MapGrid::rectilinear((x.axis, &x.positions), (y.axis, &y.positions), x_is_fastest))
    }

    /// The cells of a mesh where its coordinates have corners, and otherwise markers.
    fn scattered(&self, centres: &[(f64, f64)], coordinates: [VarId; 2]) -> Result<MapGrid> {
        if let [Some(x), Some(y)] = coordinates.map(|var| self.selection.view().bounds(var)) {
            let corners = self.places([x, y])?;
            if let Some(sides @ 3..) = corners.len().checked_div(centres.len()) {
                return Ok(MapGrid::polygons(centres, corners, sides));
            }
        }
        let named = self.free_dimensions().pop().filter(|_| centres.len() <= NAMED_MARKERS);
        let names = named.map(|dim| self.labels(dim)).transpose()?.flatten();
        Ok(MapGrid::points(centres, names.unwrap_or_default()))
    }
}

fn is_monotonic(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
        && (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b))
}
