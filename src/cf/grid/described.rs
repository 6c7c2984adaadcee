//! The attributes of the variables that describe a new grid, and which variables describe an old one.

use anyhow::{Context, Result, ensure};

use crate::cf::angle::TURN;
use crate::cf::models::{self, mpas};
use crate::cf::names::is_among;
use crate::cf::{Orientation, Reference, Role, ValueKind, View};
use crate::dataset::{Attributes, Header, VarId};

/// Where models keep the places and weights of cells, often with no attribute that says so.
const PLACES: &str = "gw w_stag slat slon lat_bnds lon_bnds lat_vertices lon_vertices latitude_bnds \
    longitude_bnds TLAT TLON TLONG ULAT ULON ULONG XLAT XLAT_M XLONG XLONG_M latt_bounds lont_bounds \
    latu_bounds lonu_bounds bounds_lat bounds_lon";
const AREAS: &str =
    "area areaCell areacella areacello cell_area gridcell_area tarea uarea TAREA UAREA";

/// What regridding does with a variable that lies on the grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GridPart {
    /// It places or joins the old cells, and says nothing of the new.
    Geometry,
    /// It grows with a cell's area, so that a new cell gets the sum of its parts.
    Extent,
    Values(ValueKind),
}

impl View {
    /// The header in which these variables are the latitude and the longitude of all that they fit.
    pub fn placed_by(&self, names: [&str; 2]) -> Result<Header> {
        let (mut header, mut dims) = (Header::clone(self), Vec::new());
        for (name, (orientation, units)) in names.into_iter().zip([
            (Orientation::Latitude, "degrees_north"),
            (Orientation::Longitude, "degrees_east"),
        ]) {
            let var = self
                .find(Header::ROOT, name)
                .with_context(|| format!("--rgr: there is no variable {name}"))?;
            if self.orientation(var) != Some(orientation) {
                ensure!(self.full_turn(var) == Some(TURN), "--rgr: {name} is not in degrees");
                header.variables[var].attributes.set_units(units);
            }
            dims.extend(&self.variables[var].dims);
        }
        for variable in
            header.variables.iter_mut().filter(|it| dims.iter().all(|dim| it.dims.contains(dim)))
        {
            Reference::Coordinates.set(&mut variable.attributes, &names.join(" "));
        }
        Ok(header)
    }

    pub fn grid_part(&self, var: VarId) -> GridPart {
        let (name, owner) = (self.variables[var].name.as_str(), self.bounded(var));
        let is_horizontal =
            self.orientation(owner).is_some_and(|it| !matches!(it, Orientation::Vertical(_)));
        let is_named = ["lat", "lon"].iter().any(|angle| models::is_angle_name(name, angle))
            || is_among("lat lon latitude longitude", &name.to_lowercase());
        let is_area = self.attributes(var).standard_name().is_some_and(|it| it == "cell_area");
        if is_area || is_among(AREAS, name) || self.role(var) == Role::Measure {
            GridPart::Extent
        } else if is_among("maxLevelCell minLevelCell cellMask KMT", name) {
            GridPart::Values(ValueKind::Category)
        } else if is_named
            || is_among(PLACES, name)
            || mpas::is_mesh(name)
            || (is_horizontal && self.role(owner) != Role::Data)
            || self.is_coordinate(owner)
        {
            GridPart::Geometry
        } else {
            GridPart::Values(self.kind(var))
        }
    }
}

impl Attributes {
    /// Those of the latitudes, or else the longitudes, of cells whose ends are in `bounds`.
    pub fn of_centres(is_latitude: bool, is_axis: bool, bounds: &str) -> Self {
        let [long_name, name, units, axis] = match is_latitude {
            true => ["Latitude of the cell's centre", "latitude", "degrees_north", "Y"],
            false => ["Longitude of the cell's centre", "longitude", "degrees_east", "X"],
        };
        let mut attributes = Self::default();
        attributes.set_long_name(long_name);
        attributes.set_text("standard_name", name);
        attributes.set_units(units);
        if is_axis {
            attributes.set_text("axis", axis);
        }
        Reference::Bounds.set(&mut attributes, bounds);
        attributes
    }

    /// In `units` of area, or else in steradians.
    pub fn of_cell_areas(units: Option<&str>) -> Self {
        let mut attributes = Self::default();
        attributes.set_long_name("Area of the cell");
        attributes
            .set_text("standard_name", if units.is_some() { "cell_area" } else { "solid_angle" });
        attributes.set_units(units.unwrap_or("steradian"));
        attributes
    }

    /// Makes them those of a variable on a new grid. Of the variables that they name, only those stay
    /// that `remain`. `centres` and `areas` are the new grid's, where they need naming.
    pub fn move_to_grid(
        &mut self,
        remains: &dyn Fn(&str) -> bool,
        centres: &[&str],
        areas: Option<&str>,
    ) {
        let listed = Reference::Coordinates.text(self).unwrap_or_default();
        let kept = Vec::from_iter(listed.split_whitespace().filter(|name| remains(name)));
        Reference::Coordinates.set(self, &kept.join(" "));
        self.add_coordinates(centres);
        let measures = Reference::CellMeasures.text(self).unwrap_or_default();
        let words = Vec::from_iter(measures.split_whitespace());
        let others = words.chunks_exact(2).filter(|pair| pair[0] != "area:" && remains(pair[1]));
        let measures = areas
            .map(|name| format!("area: {name}"))
            .into_iter()
            .chain(others.map(|pair| pair.join(" ")));
        Reference::CellMeasures.set(self, &Vec::from_iter(measures).join(" "));
        Reference::GridMapping.set(self, "");
        // CDO and UGRID say in these which kind of grid it was.
        for name in
            ["CDI_grid_type", "CDI_grid_num_LPE", "number_of_grid_in_reference", "mesh", "location"]
        {
            self.remove(name);
        }
    }
}
