//! Which way a coordinate points, and which dimensions are horizontal or list stations.

use super::angle::TURN;
use super::names::is_among;
use super::units::{self, Unit};
use super::{Reference, View, models};
use crate::dataset::{DataType, DimId, VarId};

const HORIZONTAL_NAMES: &str = "x y lat lon latitude longitude rlat rlon slat slon nlat nlon";
const VERTICAL_NAMES: &str = "z lev ilev plev level levels depth height altitude pressure";
const STATION_NAMES: &str = "station stations site sites location locations stn nstation nstations";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orientation {
    /// About the true pole or a rotated one, in degrees or radians.
    Longitude,
    Latitude,
    /// Projected or Cartesian.
    X,
    Y,
    Vertical(Vertical),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vertical {
    /// Whether greater values lie lower, as depths and pressures do.
    pub is_downward: bool,
}

impl View {
    /// What a numeric coordinate measures, if that is a direction in space.
    pub fn orientation(&self, var: VarId) -> Option<Orientation> {
        let (variable, attributes) = (&self.variables[var], self.attributes(var));
        if !variable.ty.is_numeric() {
            return None;
        }
        let (name, units) = (variable.name.to_lowercase(), attributes.units());
        let standard = attributes.standard_name().unwrap_or_default();
        let spelt = units.as_deref().unwrap_or_default().to_lowercase();
        let toward =
            spelt.strip_prefix("degree").map(|rest| rest.trim_start_matches(['s', '_', ' ']));
        let is_angle = |long: &str, sides: [&str; 2]| {
            let is_named = [long, &long[..3]].contains(&name.as_str())
                || standard.trim_start_matches("grid_") == long
                || models::is_angle_name(&variable.name, &long[..3]);
            toward.is_some_and(|side| sides.contains(&side))
                || (is_named && self.full_turn(var).is_some())
        };
        let is_axis = |letter: &str| {
            attributes.says("axis", letter)
                || standard == format!("projection_{letter}_coordinate")
                || (name == letter && self.is_coordinate(var))
        };
        if is_angle("longitude", ["e", "east"]) {
            Some(Orientation::Longitude)
        } else if is_angle("latitude", ["n", "north"]) {
            Some(Orientation::Latitude)
        } else if is_axis("x") {
            Some(Orientation::X)
        } else if is_axis("y") {
            Some(Orientation::Y)
        } else {
            let locates = self.role(var).is_coordinate();
            let is_pressure =
                locates && units.is_some_and(|it| units::convert(1.0, &it, "Pa").is_ok());
            let is_vertical = is_pressure
                || attributes.says("axis", "Z")
                || (locates && attributes.get("positive").is_some())
                || (locates && [name, standard].iter().any(|it| is_among(VERTICAL_NAMES, it)));
            let is_downward = is_pressure || attributes.says("positive", "down");
            is_vertical.then_some(Orientation::Vertical(Vertical { is_downward }))
        }
    }

    /// The latitudes or the longitudes that have a dimension to themselves, whatever they are called.
    pub fn angle_along(&self, dim: DimId) -> Option<VarId> {
        let is_angle = |&var: &VarId| {
            self.variables[var].dims.len() == 1
                && !self.is_rotated(var)
                && matches!(
                    self.orientation(var),
                    Some(Orientation::Latitude | Orientation::Longitude)
                )
        };
        let mut angles = self.along(dim).filter(is_angle);
        angles.next().filter(|_| angles.next().is_none() && !self.is_time_dimension(dim))
    }

    pub fn is_longitude(&self, var: VarId) -> bool {
        self.orientation(var) == Some(Orientation::Longitude)
    }

    pub fn is_latitude(&self, var: VarId) -> bool {
        self.orientation(var) == Some(Orientation::Latitude)
    }

    /// Whether a latitude or longitude counts from a rotated pole.
    pub fn is_rotated(&self, var: VarId) -> bool {
        self.attributes(var).standard_name().is_some_and(|name| name.starts_with("grid_"))
    }

    /// The full circle in the variable's units, if those are of an angle or absent.
    pub fn full_turn(&self, var: VarId) -> Option<f64> {
        let Some(units) = self.attributes(var).units() else {
            return Some(if models::mpas::has_radians(self, var) {
                std::f64::consts::TAU
            } else {
                TURN
            });
        };
        if units.to_lowercase().starts_with("deg") && Unit::parse(&units).is_err() {
            return Some(TURN);
        }
        units::convert(TURN, "degrees", &units).ok().map(f64::abs)
    }

    /// The degrees in one unit of an angle or of its bounds, and 1 for any other variable.
    pub(super) fn degrees_in_unit(&self, var: VarId) -> f64 {
        self.full_turn(self.bounded(var)).map_or(1.0, |turn| TURN / turn)
    }

    /// For each dimension, whether it runs over the Earth's surface.
    pub fn horizontal_dimensions(&self) -> Vec<bool> {
        let named = |name: &str| {
            is_among(HORIZONTAL_NAMES, &name.to_lowercase()) || models::is_horizontal_name(name)
        };
        let mut marks: Vec<bool> = self.dimensions.iter().map(|dim| named(&dim.name)).collect();
        for var in (0..self.variables.len()).filter(|&var| self.bounded(var) == var) {
            if self.orientation(var).is_some_and(|it| !matches!(it, Orientation::Vertical(_))) {
                let dims = self.variables[var].dims.iter();
                dims.for_each(|&dim| marks[dim] |= !self.is_time_dimension(dim));
            }
        }
        marks
    }

    /// Whether a dimension lists stations, by its name or by a variable that identifies them.
    pub fn lists_stations(&self, dim: DimId) -> bool {
        is_among(STATION_NAMES, &self.dimensions[dim].name.to_lowercase())
            || self.labels_along(dim).any(|var| self.is_identifier(var))
    }

    fn is_identifier(&self, var: VarId) -> bool {
        self.attributes(var).word("cf_role").is_some_and(|role| role.ends_with("_id"))
    }

    fn labels_along(&self, dim: DimId) -> impl Iterator<Item = VarId> {
        self.along(dim).filter(|&var| {
            match (self.variables[var].ty, self.variables[var].dims.len()) {
                (DataType::String, 1) | (DataType::Char, 2) => true,
                (ty, rank) => rank == 1 && ty.is_numeric() && self.is_identifier(var),
            }
        })
    }

    /// The variables that could name the elements of a dimension of `user`, the likeliest first.
    pub fn labels(&self, user: VarId, dim: DimId) -> Vec<VarId> {
        let listed = self.referenced(user, Reference::Coordinates);
        let mut labels: Vec<VarId> = self.labels_along(dim).collect();
        labels.sort_by_key(|&var| {
            (!self.is_identifier(var), !self.names_dimension(var), !listed.contains(&var))
        });
        labels
    }

    /// The variables by whose values a user may name the elements of `dim`.
    pub fn all_labels(&self, dim: DimId) -> Vec<VarId> {
        let mut labels: Vec<VarId> = self.labels_along(dim).collect();
        labels.sort_by_key(|&var| (!self.names_dimension(var), !self.is_identifier(var)));
        labels
    }

    /// Whether `ncks --is_hrz` counts a dimension as horizontal or as time, which NCO does by name.
    pub fn is_named_horizontal_or_time(&self, dim: DimId) -> bool {
        is_among("lat lon ncol nCells time Time", &self.dimensions[dim].name)
    }
}
