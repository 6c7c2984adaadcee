//! Where on the Earth a variable's cells lie, whatever kind of grid it has.

use anyhow::{Result, bail};

use super::{Grid, Grids};
use crate::cf::{Reference, Role};
use crate::dataset::{Attributes, DimId, VarId};

/// A longitude and a latitude in degrees, about the true pole.
pub type LonLat = [f64; 2];

/// The cells are numbered in row-major order along `dims`.
#[derive(Clone, Debug, PartialEq)]
pub struct Surface {
    pub latitude: VarId,
    pub longitude: VarId,
    pub dims: Vec<DimId>,
    pub(super) layout: SurfaceLayout,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum SurfaceLayout {
    Axes,
    Rotated(RotatedPole),
    /// Each cell has its own coordinates. WRF repeats them in every record.
    Points {
        is_timed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RotatedPole {
    pub place: LonLat,
    /// The longitude of the true pole on the grid.
    pub turn: f64,
}

impl RotatedPole {
    fn of(mapping: &Attributes) -> Option<Self> {
        let number = |name| mapping.numbers(name).first().map(|it| it.to_f64());
        Some(Self {
            place: [number("grid_north_pole_longitude")?, number("grid_north_pole_latitude")?],
            turn: number("north_pole_grid_longitude").unwrap_or(0.0),
        })
    }

    pub fn unrotate(self, [longitude, latitude]: LonLat) -> LonLat {
        let [x, y, z] = super::sphere::point([latitude, longitude - self.turn]);
        let (sine, cosine) = self.place[1].to_radians().sin_cos();
        let [east, north] = lon_lat([sine * x - cosine * z, y, cosine * x + sine * z]);
        [east + self.place[0] + 180.0, north]
    }
}

/// The place that a vector of any length points to.
pub(super) fn lon_lat([x, y, z]: super::sphere::Point) -> LonLat {
    [y.atan2(x).to_degrees(), z.atan2(x.hypot(y)).to_degrees()]
}

/// NaN for what is no place.
pub fn on_earth([x, y]: LonLat) -> LonLat {
    if y.abs() <= 90.0 + super::sphere::SLACK && x.is_finite() { [x, y] } else { [f64::NAN; 2] }
}

impl Surface {
    /// Whether `var` is its longitude or its latitude.
    pub fn is_placed_by(&self, var: VarId) -> bool {
        [self.latitude, self.longitude].contains(&var)
    }

    /// Whether its two dimensions are true latitude and longitude.
    pub fn has_axes(&self) -> bool {
        self.layout == SurfaceLayout::Axes
    }
}

impl Grids<'_> {
    /// `None` for a variable that does not lie on the Earth's surface. Fails for data that do, in a
    /// file that does not tell where.
    pub fn surface(&self, var: VarId) -> Result<Option<Surface>> {
        let (view, grid) = (self.view, self.of(var));
        let axes = match grid {
            Some(Grid::Rectilinear { latitude, longitude }) => latitude.zip(longitude),
            _ => None,
        };
        let of_axes = |(latitude, longitude): (VarId, VarId), layout| {
            let dims = [latitude, longitude].map(|axis| view.variables[axis].dims[0]).to_vec();
            Some(Surface { latitude, longitude, dims, layout })
        };
        let is_true = |it: VarId| !view.is_rotated(it) && view.variables[it].name != "rlat";
        if let Some(axes) = axes.filter(|axes| is_true(axes.0)) {
            return Ok(of_axes(axes, SurfaceLayout::Axes));
        }
        if let Some([latitude, longitude]) = self.points(var) {
            let dims = &view.variables[latitude].dims;
            let is_timed = dims.len() > 1 && view.is_time_dimension(dims[0]);
            let (dims, layout) =
                (dims[usize::from(is_timed)..].to_vec(), SurfaceLayout::Points { is_timed });
            return Ok(Some(Surface { latitude, longitude, dims, layout }));
        }
        let mappings = view.referenced(var, Reference::GridMapping);
        let pole = mappings.iter().find_map(|&mapping| RotatedPole::of(view.attributes(mapping)));
        let axes = if let Some(Grid::Projected { y, x, .. }) = grid { Some((y, x)) } else { axes };
        match (axes, pole) {
            (Some(axes), Some(pole)) => Ok(of_axes(axes, SurfaceLayout::Rotated(pole))),
            (Some(_), None) if view.role(var) == Role::Data => bail!(
                "the file does not tell the longitude and latitude of the cells of {}; add those with ncks -A, or select by its own axes with -d",
                view.label(var)
            ),
            _ => Ok(None),
        }
    }
}
