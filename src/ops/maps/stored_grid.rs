//! A grid as SCRIP files and maps store it: a list of cells, which may prove rectilinear.

use std::ops::Range;

use anyhow::{Context as _, Result, bail, ensure};

use super::arrays::LongArray;
use super::cells::{axis_with_edges, ensure_countable, ensure_fits};
use crate::cf::Source;
use crate::cf::angle::{TURN, shorter_turn};
use crate::cf::grid::{AxisMeasure, GaussianLatitudes, LonLat, StoredGridNames, on_earth};
use crate::dataset::Span;
use crate::ops::selection::Selection;
use crate::regrid::{GridAxis, GridCells, HorizontalGrid};

/// Degrees by which the places along a parallel or a meridian may differ, from conversions.
const SAME_LINE: f64 = 1e-7;
/// Twice the sphere, since cells may overlap.
const MAX_STERADIANS: f64 = 8.0 * std::f64::consts::PI;
/// With more, a map's source keeps only its areas to tell how far its cells reach.
const MAX_SOURCE_CORNERS: usize = 1 << 21;

/// What the grid is read for.
#[derive(Clone, Copy, PartialEq)]
pub enum GridUse {
    /// To make weights, which every corner decides.
    Making,
    /// To check that data lie on it.
    MapSource,
    /// To describe an output.
    MapDestination,
}

pub struct StoredGrid<'a> {
    pub file: &'a Selection,
    pub names: &'a StoredGridNames,
    pub purpose: GridUse,
    /// Whether CDO stored it.
    pub is_cdo: bool,
}

/// Longitudes and latitudes.
struct StoredPlaces<'a> {
    arrays: [LongArray<'a>; 2],
    /// The degrees in a unit of each.
    scales: [f64; 2],
}

impl StoredGrid<'_> {
    pub fn read(&self) -> Result<HorizontalGrid> {
        let centres = self.places(self.names.centres, [1.0; 2])?;
        let mut shape = self.shape(centres.as_ref())?;
        let count = shape.iter().product();
        let corners = self.corners(centres.as_ref())?;
        for array in centres.iter().flat_map(|it| &it.arrays) {
            array.ensure_one_each(count, "cells")?;
        }
        if let Some(StoredPlaces { arrays: [array, _], .. }) = &corners {
            let (name, len) = (array.name(), array.len());
            ensure!(
                len == count,
                "{name} has the corners of {len} cells, but the grid has {count}"
            );
        }
        let cells = match &centres {
            Some(centres) => self.cells(&mut shape, centres, corners.as_ref())?,
            None if self.purpose == GridUse::MapSource => {
                ensure_fits(count, 0)?;
                GridCells::Polygons {
                    centres: vec![[f64::NAN; 2]; count],
                    corners: Vec::new(),
                    sides: 0,
                }
            }
            None => bail!("it lacks the variables {}", self.names.centres.join(" and ")),
        };
        let areas = self.per_cell(self.names.areas, count)?.map(|it| it.read_all()).transpose()?;
        // Maps that do not conserve have zeros there, and some grids have square metres or degrees.
        let are_steradians = |all: &Vec<f64>| {
            let total: f64 = all.iter().filter(|area| !area.is_nan()).sum();
            total > 0.0 && total < MAX_STERADIANS
        };
        let areas = areas.filter(are_steradians);
        Ok(HorizontalGrid { shape, cells, mask: self.mask(count)?, areas })
    }

    /// The edges of the columns of the `grid` that was read, in the file's own numbers.
    pub fn meridians(&self, grid: &HorizontalGrid) -> Result<Option<Vec<[f64; 2]>>> {
        let centres = self.places(self.names.centres, [1.0; 2])?;
        let corners = self.corners(centres.as_ref())?.filter(|_| !self.is_cdo);
        let (Some(corners), GridCells::Rectilinear { longitude, .. }) = (corners, &grid.cells)
        else {
            return Ok(None);
        };
        let columns = longitude.edges.len();
        let stated = corners.degrees(0, Span::new(grid.shape[0] / 2 * columns, columns))?;
        let spelt = |(edges, stated): (&[f64; 2], &[f64])| {
            edges.map(|edge| {
                stated
                    .iter()
                    .copied()
                    .find(|&it| (beside(it, edge) - edge).abs() <= SAME_LINE)
                    .filter(|_| edges[1] - edges[0] < TURN / 2.0)
                    .unwrap_or(edge)
            })
        };
        Ok(Some(longitude.edges.iter().zip(stated.chunks(corners.sides())).map(spelt).collect()))
    }

    /// Corners that state no units have those of the `centres`.
    fn corners(&self, centres: Option<&StoredPlaces>) -> Result<Option<StoredPlaces<'_>>> {
        let scales = centres.map_or([1.0; 2], |it| it.scales);
        Ok(self.places(self.names.corners, scales)?.filter(|it| it.sides() >= 3))
    }

    fn per_cell(&self, name: &str, count: usize) -> Result<Option<LongArray<'_>>> {
        let array = LongArray::find(self.file, name)?;
        array.iter().try_for_each(|it| it.ensure_one_each(count, "cells"))?;
        Ok(array)
    }

    fn places(&self, names: [&str; 2], unstated: [f64; 2]) -> Result<Option<StoredPlaces<'_>>> {
        if names.iter().all(|name| self.file.view().at_root(name).is_none()) {
            return Ok(None);
        }
        let arrays =
            [LongArray::named(self.file, names[0])?, LongArray::named(self.file, names[1])?];
        ensure!(arrays[0].shape() == arrays[1].shape(), "{} differ in size", names.join(" and "));
        let scale = |at: usize| {
            let (view, var) = (self.file.view(), arrays[at].var);
            let Some(units) = view.attributes(var).units() else { return Ok(unstated[at]) };
            let turn = view.full_turn(var).map(|turn| TURN / turn);
            turn.with_context(|| format!("{} is in {units}, not in degrees or radians", names[at]))
        };
        Ok(Some(StoredPlaces { scales: [scale(0)?, scale(1)?], arrays }))
    }

    fn shape(&self, centres: Option<&StoredPlaces>) -> Result<Vec<usize>> {
        let (view, StoredGridNames { shape: name, dimensions: [cells, ..], .. }) =
            (self.file.view(), self.names);
        let listed = view.dimensions.iter().find(|dim| dim.name == *cells).map(|dim| dim.len);
        let count = centres.map(|it| it.arrays[0].len()).or(listed).with_context(|| {
            format!(
                "it holds no grids, as it lacks {}; have its maker write them too",
                self.names.centres.join(" and ")
            )
        })?;
        ensure!(count > 0, "the grid has no cells, as {cells} is 0");
        ensure_countable(count)?;
        let Some(array) = LongArray::find(self.file, name)? else { return Ok(vec![count]) };
        ensure!(matches!(array.shape(), [1 | 2]), "{name} must hold one length or two");
        let lengths = array.read_all()?;
        let is_whole = lengths.iter().all(|&len| len >= 1.0 && len.fract() == 0.0);
        // Some meshes from E3SM's tools state a length of 1.
        if lengths == [1.0] {
            return Ok(vec![count]);
        }
        ensure!(
            is_whole && lengths.iter().product::<f64>() == count as f64,
            "{name} is {}, but the grid has {count} cells",
            Vec::from_iter(lengths.iter().map(f64::to_string)).join(" x ")
        );
        Ok(lengths.iter().rev().map(|&len| len as usize).collect())
    }

    fn mask(&self, count: usize) -> Result<Option<Vec<bool>>> {
        let Some(array) = self.per_cell(self.names.mask, count)? else { return Ok(None) };
        let mask = array.gather(|cells, marks: &mut [bool]| {
            let mut values = vec![0; cells.len()];
            array.read_integers(cells, &mut values)?;
            marks.iter_mut().zip(values).for_each(|(mark, value)| *mark = value != 0);
            Ok(())
        })?;
        Ok(Some(mask).filter(|mask| mask.contains(&false)))
    }

    fn cells(
        &self,
        shape: &mut Vec<usize>,
        centres: &StoredPlaces,
        corners: Option<&StoredPlaces>,
    ) -> Result<GridCells> {
        if let [rows, columns] = shape[..] {
            // TempestRemap has stored the lengths in either order.
            for [rows, columns] in [[rows, columns], [columns, rows]] {
                if let Some(cells) = self.rectangles(rows, columns, centres, corners)? {
                    *shape = vec![rows, columns];
                    return Ok(cells);
                }
            }
        }
        let count = centres.arrays[0].len();
        let is_needed = |it: &&StoredPlaces| {
            self.purpose != GridUse::MapSource || count * it.sides() <= MAX_SOURCE_CORNERS
        };
        let corners = corners.filter(is_needed);
        let sides = corners.map_or(0, StoredPlaces::sides);
        ensure_fits(count, sides)?;
        let corners = corners.map(StoredPlaces::read_all).transpose()?.unwrap_or_default();
        // ESMF fills in one value where it was given no corners.
        let corners = if corners.iter().all(|it| it[1].is_nan() || *it == corners[0]) {
            Vec::new()
        } else {
            corners
        };
        Ok(GridCells::Polygons {
            centres: centres.read_all()?,
            sides: corners.len() / count,
            corners,
        })
    }

    /// `None` unless the cells lie between meridians and parallels.
    fn rectangles(
        &self,
        rows: usize,
        columns: usize,
        centres: &StoredPlaces,
        corners: Option<&StoredPlaces>,
    ) -> Result<Option<GridCells>> {
        // At a pole longitudes may be anything, so they are those of the middle row.
        let (middle, firsts) =
            (Span::new(rows / 2 * columns, columns), Span::strided(0, rows, columns));
        let mut longitudes = centres.degrees(0, middle)?;
        let latitudes = centres.degrees(1, firsts)?;
        let is_on = |row: usize, column: usize, [x, y]: LonLat| {
            (y - latitudes[row]).abs() <= SAME_LINE && is_on_meridian([x, y], longitudes[column])
        };
        let is_axis = |it: &[f64]| it.windows(2).all(|pair| (pair[1] - pair[0]).abs() > SAME_LINE);
        if !is_axis(&longitudes)
            || !is_axis(&latitudes)
            || latitudes.iter().any(|it| it.abs() > 90.01)
            || !centres.all(columns, is_on)?
        {
            return Ok(None);
        }
        if self.is_cdo {
            unwrap(&mut longitudes);
        }
        let mut ends = [None, None];
        if let Some(corners) = corners {
            let (xs, ys) = (corners.degrees(0, middle)?, corners.degrees(1, firsts)?);
            let sides = corners.sides();
            let around =
                |(all, &centre): (&[f64], &f64)| extent(all.iter().map(|&x| beside(x, centre)));
            let xs = Vec::from_iter(xs.chunks(sides).zip(&longitudes).map(around));
            let ys = Vec::from_iter(ys.chunks(sides).map(|all| extent(all.iter().copied())));
            ends = [
                AxisMeasure::Longitude.stated_edges(&longitudes, &xs),
                AxisMeasure::Latitude.stated_edges(&latitudes, &ys),
            ];
            if let [Some(xs), Some(ys)] = &ends {
                let is_corner = |row: usize, column: usize, place: LonLat| {
                    place[1].is_nan()
                        || (ys[row].iter().any(|y| (place[1] - y).abs() <= SAME_LINE)
                            && xs[column].iter().any(|&x| is_on_meridian(place, x)))
                };
                // A map's corners only describe its output, so a sample of them will do.
                let are_rectangles = match self.purpose {
                    GridUse::Making => corners.all(columns, is_corner)?,
                    _ => corners.holds(0..columns, columns, &is_corner)?,
                };
                if !are_rectangles {
                    return Ok(None);
                }
            }
        }
        let [xs, ys] = ends;
        // NCO weights such latitudes as the quadrature does, and CDO by edges halfway between them.
        let ys = ys.or_else(|| GaussianLatitudes::cells_of(&latitudes).filter(|_| !self.is_cdo));
        let axis =
            |measure: AxisMeasure, centres: Vec<f64>, edges: Option<Vec<[f64; 2]>>| match edges {
                Some(edges) => Some(GridAxis { centres, edges }),
                None => axis_with_edges(measure, centres),
            };
        let axes = axis(AxisMeasure::Latitude, latitudes, ys).zip(axis(
            AxisMeasure::Longitude,
            longitudes,
            xs,
        ));
        Ok(axes.map(|(latitude, longitude)| GridCells::Rectilinear { latitude, longitude }))
    }
}

impl StoredPlaces<'_> {
    fn sides(&self) -> usize {
        self.arrays[0].width()
    }

    /// The longitudes, or else the latitudes, of some cells.
    fn degrees(&self, at: usize, cells: Span) -> Result<Vec<f64>> {
        let all = self.arrays[at].read(cells)?;
        // Round degrees come back from radians a few bits off.
        let convert = |angle: f64| {
            let degrees = angle * self.scales[at];
            let round = (degrees * 1e8).round() / 1e8;
            if self.scales[at] != 1.0 && (round - degrees).abs() < 1e-12 { round } else { degrees }
        };
        Ok(all.into_iter().map(convert).collect())
    }

    fn read(&self, cells: Range<usize>) -> Result<impl Iterator<Item = LonLat>> {
        let (xs, ys) = (self.arrays[0].read(cells.clone())?, self.arrays[1].read(cells)?);
        let [across, along] = self.scales;
        Ok(xs.into_iter().zip(ys).map(move |(x, y)| [x * across, y * along]))
    }

    fn read_all(&self) -> Result<Vec<LonLat>> {
        self.arrays[0].gather(|cells, places: &mut [LonLat]| {
            places.iter_mut().zip(self.read(cells)?).for_each(|(to, from)| *to = on_earth(from));
            Ok(())
        })
    }

    /// Whether `test` holds of each place of some cells, with its row and its column.
    fn holds(
        &self,
        cells: Range<usize>,
        columns: usize,
        test: &impl Fn(usize, usize, LonLat) -> bool,
    ) -> Result<bool> {
        let (mut row, mut column, mut side) = (cells.start / columns, cells.start % columns, 0);
        let sides = self.sides();
        Ok(self.read(cells)?.all(|place| {
            let holds = test(row, column, place);
            side += 1;
            if side == sides {
                (side, column) = (0, column + 1);
                if column == columns {
                    (row, column) = (row + 1, 0);
                }
            }
            holds
        }))
    }

    fn all(
        &self,
        columns: usize,
        test: impl Fn(usize, usize, LonLat) -> bool + Sync,
    ) -> Result<bool> {
        self.arrays[0].all(|cells| self.holds(cells, columns, &test))
    }
}

fn is_on_meridian([x, y]: LonLat, longitude: f64) -> bool {
    (x - longitude).abs() <= SAME_LINE
        || y.abs() >= 90.0 - SAME_LINE
        || shorter_turn(x - longitude, TURN).abs() <= SAME_LINE
}

/// The same meridian, within half a turn of `centre`.
fn beside(longitude: f64, centre: f64) -> f64 {
    let is_far = (longitude - centre).abs() > TURN / 2.0 + SAME_LINE;
    if is_far { longitude - TURN * ((longitude - centre) / TURN).round() } else { longitude }
}

fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::NAN; 2], |[low, high], it| [low.min(it), high.max(it)])
}

/// Makes longitudes that jump back to 0 rise throughout.
fn unwrap(longitudes: &mut [f64]) {
    if let Some(jump) = longitudes.windows(2).position(|pair| pair[0] - pair[1] > TURN / 2.0) {
        longitudes[..=jump].iter_mut().for_each(|it| *it -= TURN);
    }
}
