//! Horizontal grids: which variables place a field's cells, and how large those are.

mod areas;
mod cells;
mod corners;
mod described;
mod edges;
mod gaussian;
mod mesh;
mod nearest;
mod polygons;
mod projection;
mod ring;
pub mod sphere;
mod stored;
mod surface;

pub use areas::{Area, AreaFactor};
pub use cells::{CellBlock, EdgedAxis};
pub use corners::{corners_between, forget_land_blocks};
pub use described::GridPart;
pub use edges::{AxisMeasure, cells_between};
pub use gaussian::{GaussianLatitudes, MAX_GAUSSIAN_LATITUDES};
pub use mesh::LinkedMesh;
pub use polygons::CellPolygons;
pub use ring::unwrapped;
pub use stored::{
    ESMF_MAP, MapAccount, Normalization, SCRIP_GRID, StoredGridNames, StoredMapNames,
};
pub use surface::{LonLat, Surface, on_earth};

use super::models::{self, cesm, mpas};
use super::{Orientation, Reference, Role, View};
use crate::dataset::{DimId, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grid {
    /// Latitudes and longitudes that each have a dimension, or just one of the two. The pole may be
    /// rotated.
    Rectilinear { latitude: Option<VarId>, longitude: Option<VarId> },
    /// A latitude and a longitude for each cell: a curvilinear grid, a mesh or stations.
    Pointwise { latitude: VarId, longitude: VarId },
    /// Axes in a plane, with the `grid_mapping` that puts it on the Earth, if any does.
    Projected { y: VarId, x: VarId, mapping: Option<VarId> },
}

/// The coordinates of a file that can place cells, found once for all its variables.
pub struct Grids<'a> {
    view: &'a View,
    /// By their first dimension.
    coordinates: Vec<Vec<(VarId, Orientation)>>,
    measures: Vec<VarId>,
}

impl<'a> Grids<'a> {
    pub fn new(view: &'a View) -> Self {
        let all = || 0..view.variables.len();
        let along = |dim| {
            let centres = view.along(dim).filter(|&var| view.bounded(var) == var);
            centres.filter_map(|var| Some((var, view.orientation(var)?))).collect()
        };
        let coordinates = (0..view.dimensions.len()).map(along).collect();
        let mut measures: Vec<VarId> = all().filter_map(|var| stated_measure(view, var)).collect();
        measures.extend([cesm::cell_areas(view), mpas::cell_areas(view)].into_iter().flatten());
        measures.sort_unstable();
        measures.dedup();
        Self { view, coordinates, measures }
    }

    /// Whether every dimension of `part` is one of `var`.
    fn fits(&self, part: VarId, var: VarId) -> bool {
        let dims = |var: VarId| &self.view.variables[var].dims;
        !dims(part).is_empty() && dims(part).iter().all(|dim| dims(var).contains(dim))
    }

    /// The coordinates of one orientation that fit `var`, the likeliest first. Files often list none.
    fn candidates(&self, var: VarId, orientation: Orientation) -> Vec<VarId> {
        let (view, listed) = (self.view, self.view.referenced(var, Reference::Coordinates));
        let all = view.variables[var].dims.iter().flat_map(|&dim| &self.coordinates[dim]);
        let all = all.filter(|it| it.1 == orientation).map(|it| it.0);
        let mut found: Vec<VarId> = all.filter(|&other| self.fits(other, var)).collect();
        found.sort_by_key(|other| {
            (
                !view.is_coordinate(*other),
                !listed.contains(other),
                view.variables[*other].dims.len(),
            )
        });
        found
    }

    pub fn of(&self, var: VarId) -> Option<Grid> {
        let dims = |var: VarId| &self.view.variables[var].dims;
        let latitude = self.candidates(var, Orientation::Latitude).first().copied();
        let pairs = |&longitude: &VarId| match latitude {
            Some(latitude) if dims(latitude) == dims(longitude) => true,
            _ => dims(longitude).len() == 1 && latitude.is_none_or(|it| dims(it).len() == 1),
        };
        let axis = |orientation| {
            self.candidates(var, orientation).into_iter().find(|&axis| dims(axis).len() == 1)
        };
        match (latitude, self.candidates(var, Orientation::Longitude).into_iter().find(pairs)) {
            (Some(latitude), Some(longitude)) if dims(latitude) == dims(longitude) => {
                Some(Grid::Pointwise { latitude, longitude })
            }
            (None, None) => {
                let (y, x) = axis(Orientation::Y).zip(axis(Orientation::X))?;
                let mapping = self.view.referenced(var, Reference::GridMapping).first().copied();
                (dims(y) != dims(x)).then_some(Grid::Projected { y, x, mapping })
            }
            (latitude, longitude) => Some(Grid::Rectilinear { latitude, longitude }),
        }
    }

    /// The latitude and longitude of each of a variable's cells, about the true pole, where those
    /// are not its axes.
    pub fn points(&self, var: VarId) -> Option<[VarId; 2]> {
        let view = self.view;
        // A field may hold angles as its data, such as the latitude of each cell's source.
        let locates = move |&other: &VarId| {
            let name = &view.variables[other].name;
            let is_known = ["lat", "lon"].iter().any(|angle| models::is_angle_name(name, angle))
                || view.attributes(other).standard_name().is_some();
            (view.role(other) != Role::Data || is_known) && !view.is_rotated(other)
        };
        let [latitudes, longitudes] = [Orientation::Latitude, Orientation::Longitude]
            .map(|it| self.candidates(var, it).into_iter().filter(locates));
        let (dims, longitudes) =
            (|var: VarId| &self.view.variables[var].dims, Vec::from_iter(longitudes));
        let pair = |latitude| {
            Some([latitude, *longitudes.iter().find(|&&it| dims(it) == dims(latitude))?])
        };
        latitudes.into_iter().find_map(pair)
    }

    pub fn is_measure(&self, var: VarId) -> bool {
        self.measures.binary_search(&var).is_ok()
    }

    /// The variable that holds the areas of the cells of `var`: the one that it names or, for a
    /// variable that names none, such as a coordinate, one with the dimensions of its grid.
    pub fn measure(&self, var: VarId) -> Option<VarId> {
        let dims = |var: VarId| &self.view.variables[var].dims;
        let stated = stated_measure(self.view, var).filter(|&measure| self.fits(measure, var));
        stated.or_else(|| {
            let mut all = self.measures.iter().copied();
            all.find(|&measure| match self.of(var) {
                // Staggered grids share dimensions, so a 2-D coordinate found by name may be another grid's.
                _ if dims(measure).len() != 1 || !self.fits(measure, var) => false,
                Some(Grid::Pointwise { latitude, .. }) => dims(latitude) == dims(measure),
                grid => grid.is_none() || dims(var) == dims(measure),
            })
        })
    }
}

impl Grid {
    /// Whether the grid tells how large cells are along `dim`. Latitudes alone stand for whole zones.
    pub fn spans(self, view: &View, dim: DimId) -> bool {
        let has = |var: VarId| view.variables[var].dims.contains(&dim);
        match self {
            Self::Rectilinear { latitude: Some(_), longitude: None } => true,
            Self::Rectilinear { latitude, longitude } => {
                latitude.into_iter().chain(longitude).any(has)
            }
            Self::Pointwise { latitude, .. } => has(latitude),
            Self::Projected { y, x, .. } => has(y) || has(x),
        }
    }
}

/// The variable after `area:` in `cell_measures`, if the file has it.
fn stated_measure(view: &View, var: VarId) -> Option<VarId> {
    let mut measures = view.keyed(var, Reference::CellMeasures).into_iter();
    measures.find(|(key, it)| key == "area" && view.variables[*it].ty.is_numeric()).map(|it| it.1)
}
