//! The areas of a grid's cells, from whatever the file offers.

use std::f64::consts::TAU;

use anyhow::Result;

use super::sphere::{self, RADIUS, SOUND_SHARE};
use super::{AxisMeasure, Grid, projection};
use crate::cf::angle::TURN;
use crate::cf::source::slabs;
use crate::cf::{Source, units};
use crate::dataset::{DimId, Region, Span, VarId};

/// Factors whose product is each cell's area in square metres.
#[derive(Default)]
pub struct Area {
    pub factors: Vec<AreaFactor>,
    /// Whether the areas are known only in proportion to each other.
    pub is_relative: bool,
    /// Whether they are no more than the cosine of latitude, at points that have no cells.
    pub is_guess: bool,
    /// Lines for the user.
    pub remarks: Vec<String>,
}

pub struct AreaFactor {
    pub dims: Vec<DimId>,
    pub values: Vec<f64>,
    /// Whether the values are those of the selected cells alone, or of all.
    pub is_selected: bool,
}

struct Surveyor<'a> {
    selected: &'a dyn Source,
    /// A cell's size depends on its neighbours, selected or not.
    whole: &'a dyn Source,
    area: Area,
}

impl Grid {
    /// `whole` is the file that `selected` is a part of. `None` if it does not tell the areas.
    pub fn area(self, selected: &dyn Source, whole: &dyn Source) -> Result<Option<Area>> {
        let mut surveyor = Surveyor { selected, whole, area: Area::default() };
        match self {
            Self::Rectilinear { latitude, longitude } => {
                surveyor.rectangles(latitude, longitude)?
            }
            Self::Pointwise { latitude, longitude } => surveyor.points(latitude, longitude)?,
            Self::Projected { y, x, mapping } => surveyor.plane(y, x, mapping)?,
        }
        Ok(Some(surveyor.area).filter(|area| !area.factors.is_empty()))
    }
}

impl Surveyor<'_> {
    fn rectangles(&mut self, latitude: Option<VarId>, longitude: Option<VarId>) -> Result<()> {
        self.area.is_relative = latitude.is_none();
        // Without longitudes the cells are whole zones.
        let mut scale = RADIUS * RADIUS * TAU;
        let mut uneven = None;
        if let Some(var) = longitude {
            let widths = self.widths(var)?;
            self.area.is_relative |= widths.is_none();
            match widths.unwrap_or(vec![TURN]) {
                widths if latitude.is_some() && widths.iter().all(|&width| width == widths[0]) => {
                    scale *= widths.first().unwrap_or(&TURN) / TURN;
                }
                widths if widths.len() == self.whole.shape(var)[0] => uneven = Some((var, widths)),
                _ => {}
            }
        }
        if let Some(var) = latitude {
            match self.heights(var)? {
                Some(heights) => self.add(var, heights, scale),
                None => self.guess(var)?,
            }
        }
        uneven.into_iter().for_each(|(var, widths)| self.add(var, widths, 1.0 / TURN));
        Ok(())
    }

    fn points(&mut self, latitude: VarId, longitude: VarId) -> Result<()> {
        let (view, scale) = (self.whole.view(), RADIUS * RADIUS);
        let dims = view.variables[latitude].dims.clone();
        if let Some(values) = self.polygons(latitude, longitude)? {
            self.area.factors.push(AreaFactor { dims, values, is_selected: true });
            return Ok(());
        }
        let heights = self.bounded(latitude, band_height)?;
        if let Some((heights, widths)) =
            heights.zip(self.bounded(longitude, sphere::enclosing_width)?)
        {
            let areas =
                heights.iter().zip(widths).map(|(height, width)| height * width.to_radians());
            self.add(latitude, areas.collect(), scale);
            return Ok(());
        }
        let shape = self.whole.shape(latitude);
        let is_timed = view.is_time_dimension(dims[0]);
        let &[rows @ (2..), columns @ (2..)] = &shape[usize::from(is_timed)..] else {
            return self.guess(latitude);
        };
        // WRF repeats its grid in every record, and only a moving nest changes it.
        let record = |var, at| {
            let whole = Region::whole(&shape);
            self.whole
                .degrees_in(var, &if is_timed { whole.with(0, Span::new(at, 1)) } else { whole })
        };
        let plane = |at| anyhow::Ok([record(latitude, at)?, record(longitude, at)?]);
        let first = plane(0)?;
        let moves = is_timed && shape[0] > 1 && {
            let last = plane(shape[0] - 1)?;
            first.iter().flatten().zip(last.iter().flatten()).any(|(a, b)| (a - b).abs() > 0.0)
        };
        let areas = |[y, x]: [Vec<f64>; 2]| sphere::areas_from_centres(&y, &x, columns);
        let mut values = areas(first);
        for at in (1..shape[0]).filter(|_| moves) {
            values.extend(areas(plane(at)?));
        }
        debug_assert_eq!(values.len() % (rows * columns), 0);
        values.iter_mut().for_each(|area| *area *= scale);
        let dims = dims[usize::from(is_timed && !moves)..].to_vec();
        self.area.factors.push(AreaFactor { dims, values, is_selected: false });
        Ok(())
    }

    fn plane(&mut self, y: VarId, x: VarId, mapping: Option<VarId>) -> Result<()> {
        let view = self.whole.view();
        let metres = |var| units::convert(1.0, &view.attributes(var).units()?, "m").ok();
        let (Some(tall), Some(wide)) = (metres(y), metres(x)) else { return Ok(()) };
        let scale = match mapping.map(|var| projection::area_scale(view.attributes(var), wide)) {
            Some(Some(scale)) => scale,
            Some(None) => return Ok(()),
            None => Box::new(|_, _| 1.0),
        };
        let mut axis = |var, unit: f64| -> Result<Option<Vec<(f64, f64)>>> {
            let centres = self.whole.numbers(var)?;
            let encloses = |centre, [a, b]: [f64; 2]| {
                (a.min(b)..=a.max(b)).contains(&centre).then(|| (b - a).abs())
            };
            let halfway = || {
                Some(
                    AxisMeasure::Length
                        .halfway_edges(&centres)?
                        .iter()
                        .map(|[a, b]| (b - a).abs())
                        .collect(),
                )
            };
            let sizes: Option<Vec<f64>> = self.bounded(var, encloses)?.or_else(halfway);
            Ok(sizes.map(|sizes| {
                centres.iter().zip(sizes).map(|(at, size)| (at * unit, size * unit)).collect()
            }))
        };
        let Some((rows, columns)) = axis(y, tall)?.zip(axis(x, wide)?) else { return Ok(()) };
        let cells = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)));
        let values =
            cells.map(|(&(y, height), &(x, width))| height * width / scale(x, y)).collect();
        let dims = [y, x].map(|var| view.variables[var].dims[0]).to_vec();
        self.area.factors.push(AreaFactor { dims, values, is_selected: false });
        Ok(())
    }

    fn heights(&mut self, var: VarId) -> Result<Option<Vec<f64>>> {
        if let Some(known) = self.bounded(var, band_height)? {
            return Ok(Some(known));
        }
        let edges = self.inferred(var, AxisMeasure::Latitude)?;
        Ok(edges.map(|edges| edges.into_iter().map(sphere::band_height).collect()))
    }

    fn widths(&mut self, var: VarId) -> Result<Option<Vec<f64>>> {
        if let Some(known) = self.bounded(var, sphere::enclosing_width)? {
            return Ok(Some(known));
        }
        let edges = self.inferred(var, AxisMeasure::Longitude)?;
        Ok(edges.map(|edges| edges.into_iter().map(|[a, b]| (b - a).abs()).collect()))
    }

    /// The size of each cell between its two bounds, if those are sound throughout.
    fn bounded(
        &mut self,
        var: VarId,
        size: impl Fn(f64, [f64; 2]) -> Option<f64>,
    ) -> Result<Option<Vec<f64>>> {
        let bounds = self.whole.view().bounds(var);
        let Some(bounds) = bounds.filter(|&it| self.whole.shape(it).last() == Some(&2)) else {
            return Ok(None);
        };
        let (centres, ends) = (self.whole.degrees(var)?, self.whole.degrees(bounds)?);
        let cells = centres.iter().zip(ends.as_chunks().0);
        let sizes: Option<Vec<f64>> = cells.map(|(&centre, &ends)| size(centre, ends)).collect();
        if sizes.is_none() {
            self.remark_on_junk(bounds);
        }
        Ok(sizes)
    }

    fn inferred(&self, var: VarId, measure: AxisMeasure) -> Result<Option<Vec<[f64; 2]>>> {
        let is_axis = self.whole.shape(var).len() == 1;
        Ok(if is_axis { measure.halfway_edges(&self.whole.degrees(var)?) } else { None })
    }

    fn guess(&mut self, latitude: VarId) -> Result<()> {
        let cosines: Vec<f64> =
            self.whole.degrees(latitude)?.iter().map(|it| it.to_radians().cos()).collect();
        let view = self.selected.view();
        let is_place = |dim: &&DimId| !view.is_time_dimension(**dim);
        self.area.is_guess = view.variables[latitude]
            .dims
            .iter()
            .filter(is_place)
            .any(|&dim| self.selected.length(dim) > 1);
        self.area.is_relative = true;
        self.add(latitude, cosines, 1.0);
        Ok(())
    }

    /// The areas of the selected cells, from three or more corners of each.
    fn polygons(&mut self, latitude: VarId, longitude: VarId) -> Result<Option<Vec<f64>>> {
        let (source, view) = (self.selected, self.selected.view());
        let Some((lat_bounds, lon_bounds)) = view.bounds(latitude).zip(view.bounds(longitude))
        else {
            return Ok(None);
        };
        let shape = source.shape(lat_bounds);
        let Some(&corners @ 3..) = shape.last().filter(|_| shape == source.shape(lon_bounds))
        else {
            return Ok(None);
        };
        let (mut areas, mut sound) = (Vec::new(), 0);
        for with_corners in slabs(&source.field(lat_bounds)?) {
            let cells: Region = with_corners[..shape.len() - 1].iter().copied().collect();
            let read = |var, region| source.degrees_in(var, region);
            let (y, x) = (read(latitude, &cells)?, read(longitude, &cells)?);
            let (ys, xs) = (read(lat_bounds, &with_corners)?, read(lon_bounds, &with_corners)?);
            for (cell, (ys, xs)) in ys.chunks(corners).zip(xs.chunks(corners)).enumerate() {
                let (area, encloses) =
                    sphere::polygon([y[cell], x[cell]], ys.iter().zip(xs).map(|(&y, &x)| [y, x]));
                areas.push(area * RADIUS * RADIUS);
                sound += usize::from(encloses);
            }
        }
        if (sound as f64) < SOUND_SHARE * areas.len() as f64 {
            self.remark_on_junk(lat_bounds);
            return Ok(None);
        }
        Ok(Some(areas))
    }

    fn remark_on_junk(&mut self, bounds: VarId) {
        let label = self.whole.view().label(bounds);
        self.area.remarks.push(format!(
            "{label} does not enclose its coordinates, so areas come from the coordinates alone"
        ));
    }

    /// Adds values for the whole of `var`, scaled.
    fn add(&mut self, var: VarId, mut values: Vec<f64>, scale: f64) {
        values.iter_mut().for_each(|value| *value *= scale);
        let dims = self.whole.view().variables[var].dims.clone();
        self.area.factors.push(AreaFactor { dims, values, is_selected: false });
    }
}

fn band_height(centre: f64, ends: [f64; 2]) -> Option<f64> {
    sphere::enclosing_band(centre, ends).map(sphere::band_height)
}
