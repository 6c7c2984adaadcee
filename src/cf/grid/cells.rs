//! The centres and corners of a surface's cells, a block at a time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use anyhow::{Result, ensure};

use super::corners::{corners_between, forget_land_blocks, with_margin};
use super::edges::AxisMeasure;
use super::sphere::{self, SLACK};
use super::surface::{LonLat, Surface, SurfaceLayout, on_earth};
use crate::cf::Source;
use crate::dataset::{Region, Span, VarId};

const BLOCK_CELLS: usize = 1 << 15;

/// Cells that follow each other. A missing coordinate is NaN.
pub struct CellBlock {
    /// The number of the first.
    pub first: usize,
    pub centres: Vec<LonLat>,
    pub(super) corners: Vec<LonLat>,
    /// Whether the cells lie between meridians and parallels, which may be any distance apart.
    pub are_rectangles: bool,
}

impl CellBlock {
    /// In order round the cell. Empty if they are not known.
    pub fn corners(&self, at: usize) -> &[LonLat] {
        let sides = self.corners.len() / self.centres.len();
        &self.corners[at * sides..][..sides]
    }

    /// False for corners that are junk, as they often are on the land of an ocean grid.
    pub fn encloses_centre(&self, at: usize) -> bool {
        let swap = |[x, y]: LonLat| [y, x];
        let corners = self.corners(at).iter().copied().map(swap);
        self.are_rectangles || sphere::polygon(swap(self.centres[at]), corners).1
    }
}

/// The centres along an axis, with the lesser and the greater edge of each if the file tells them.
pub struct EdgedAxis {
    pub centres: Vec<f64>,
    pub edges: Option<Vec<[f64; 2]>>,
}

impl EdgedAxis {
    fn read(source: &dyn Source, var: VarId, measure: AxisMeasure) -> Result<Self> {
        let centres = source.degrees(var)?;
        let bounds = source.view().bounds(var).filter(|&it| source.shape(it)[1] == 2);
        let ends = bounds.map(|bounds| source.degrees(bounds)).transpose()?;
        let stated = ends.and_then(|ends| measure.stated_edges(&centres, ends.as_chunks().0));
        Ok(Self { edges: stated.or_else(|| measure.halfway_edges(&centres)), centres })
    }
}

impl Surface {
    pub fn shape(&self, source: &dyn Source) -> Vec<usize> {
        self.dims.iter().map(|&dim| source.length(dim)).collect()
    }

    /// Those of latitude and longitude, for any surface but one of points.
    pub fn axes(&self, source: &dyn Source) -> Result<[EdgedAxis; 2]> {
        Ok([
            EdgedAxis::read(source, self.latitude, AxisMeasure::Latitude)?,
            EdgedAxis::read(source, self.longitude, AxisMeasure::Longitude)?,
        ])
    }

    /// The same for all surfaces whose cells lie at the same places.
    pub fn fingerprint(&self, source: &dyn Source) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        self.shape(source).hash(&mut hasher);
        let mut add = |angles: &[f64]| hasher.write(bytemuck::cast_slice(angles));
        match self.layout {
            SurfaceLayout::Axes => self.axes(source)?.iter().for_each(|axis| add(&axis.centres)),
            _ => {
                for block in self.blocks(source, [-90.0, 90.0], false)? {
                    add(block?.centres.as_flattened());
                }
            }
        }
        Ok(hasher.finish())
    }

    /// The cells in order. Some that lie wholly outside the range of `latitudes` may be left out.
    pub fn blocks<'a>(
        &'a self,
        source: &'a dyn Source,
        latitudes: [f64; 2],
        with_corners: bool,
    ) -> Result<impl Iterator<Item = Result<CellBlock>> + 'a> {
        let (shape, axes) = (self.shape(source), self.own_axes(source)?);
        let mut rows = 0..shape[0] * usize::from(!shape.contains(&0));
        if let Some([axis, _]) = axes.as_ref().filter(|_| self.has_axes()) {
            let meets = |&row: &usize| {
                let [south, north] =
                    axis.edges.as_ref().map_or([axis.centres[row]; 2], |it| it[row]);
                north + SLACK >= latitudes[0] && south - SLACK <= latitudes[1]
            };
            let ends = rows.clone().find(meets).zip(rows.rfind(meets));
            rows = ends.map_or(0..0, |(first, last)| first..last + 1);
        }
        let step = (BLOCK_CELLS / shape[1..].iter().product::<usize>().max(1)).max(1);
        Ok(rows.clone().step_by(step).map(move |start| {
            self.block(source, axes.as_ref(), start..rows.end.min(start + step), with_corners)
        }))
    }

    pub(super) fn own_axes(&self, source: &dyn Source) -> Result<Option<[EdgedAxis; 2]>> {
        let has_points = matches!(self.layout, SurfaceLayout::Points { .. });
        (!has_points).then(|| self.axes(source)).transpose()
    }

    /// The cells at some indices of the first dimension.
    pub(super) fn block(
        &self,
        source: &dyn Source,
        axes: Option<&[EdgedAxis; 2]>,
        rows: Range<usize>,
        with_corners: bool,
    ) -> Result<CellBlock> {
        let first = rows.start * self.shape(source)[1..].iter().product::<usize>();
        let Some([y, x]) = axes else {
            let centres = self.points(source, [self.longitude, self.latitude], rows.clone())?;
            let corners = if with_corners { self.point_corners(source, rows)? } else { Vec::new() };
            return Ok(CellBlock { first, centres, corners, are_rectangles: false });
        };
        let cells =
            || rows.clone().flat_map(|row| (0..x.centres.len()).map(move |column| (row, column)));
        let place = |place| match self.layout {
            SurfaceLayout::Rotated(pole) => pole.unrotate(place),
            _ => place,
        };
        let mut corners = Vec::new();
        if let (true, Some(ys), Some(xs)) = (with_corners, &y.edges, &x.edges) {
            for ([south, north], [west, east]) in cells().map(|(row, column)| (ys[row], xs[column]))
            {
                corners.extend(
                    [[west, south], [east, south], [east, north], [west, north]].map(place),
                );
            }
        }
        let centres =
            cells().map(|(row, column)| place([x.centres[column], y.centres[row]])).collect();
        Ok(CellBlock { first, centres, corners, are_rectangles: self.has_axes() })
    }

    /// The values of a longitude and a latitude, or of their bounds.
    pub(super) fn points(
        &self,
        source: &dyn Source,
        pair: [VarId; 2],
        rows: Range<usize>,
    ) -> Result<Vec<LonLat>> {
        let (shape, is_timed) =
            (source.shape(pair[0]), self.layout == SurfaceLayout::Points { is_timed: true });
        let region = Region::whole(&shape).with(usize::from(is_timed), rows.into());
        let read = |region: &Region| -> Result<Vec<LonLat>> {
            let (x, y) = (source.degrees_in(pair[0], region)?, source.degrees_in(pair[1], region)?);
            Ok(x.into_iter().zip(y).map(|(x, y)| on_earth([x, y])).collect())
        };
        if !is_timed {
            return read(&region);
        }
        let label = || source.view().label(pair[1]);
        ensure!(shape[0] > 0, "{} has no records", label());
        let first = read(&region.with(0, Span::new(0, 1)))?;
        let last = read(&region.with(0, Span::new(shape[0] - 1, 1)))?;
        let moves =
            first.iter().flatten().zip(last.iter().flatten()).any(|(a, b)| (a - b).abs() > 0.0);
        ensure!(!moves, "{} changes with time, so its cells have no fixed place", label());
        Ok(first)
    }

    /// The bounds of longitude and latitude, if they give each cell three corners or more.
    pub(super) fn corner_bounds(&self, source: &dyn Source) -> Option<[VarId; 2]> {
        let view = source.view();
        // Some files do not link them.
        let by_name = |var: VarId| {
            let own = &view.variables[var];
            let named = ["bnds", "vertices", "bounds"]
                .map(|it| view.find(own.group, &format!("{}_{it}", own.name)));
            let fits = |it: &VarId| {
                let other = &view.variables[*it];
                other.ty.is_numeric() && other.dims.split_last().is_some_and(|it| it.1 == own.dims)
            };
            named.into_iter().flatten().find(fits)
        };
        let [x, y] =
            [self.longitude, self.latitude].map(|var| view.bounds(var).or_else(|| by_name(var)));
        let (x, y) = x.zip(y)?;
        let is_listed = matches!(self.layout, SurfaceLayout::Points { .. });
        (is_listed && source.shape(x) == source.shape(y) && source.shape(x).last() >= Some(&3))
            .then_some([x, y])
    }

    /// From bounds or, on a two-dimensional grid, from the neighbours.
    fn point_corners(&self, source: &dyn Source, rows: Range<usize>) -> Result<Vec<LonLat>> {
        if let Some(bounds) = self.corner_bounds(source) {
            return self.points(source, bounds, rows);
        }
        let [len @ (2..), columns @ (2..)] = self.shape(source)[..] else { return Ok(Vec::new()) };
        let [around, wanted] = with_margin(rows, len);
        let mut centres = self.points(source, [self.longitude, self.latitude], around)?;
        forget_land_blocks(&mut centres);
        Ok(corners_between(&centres, columns, wanted))
    }
}
