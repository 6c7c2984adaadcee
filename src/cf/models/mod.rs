//! The habits of common models and tools, where they go beyond the CF conventions.

pub mod arm;
pub(super) mod cdo;
pub mod cesm;
pub(super) mod ecmwf;
pub(super) mod fms;
pub mod mpas;
pub mod nemo;
mod procedure;
pub(super) mod wrf;

pub use procedure::Procedure;

/// Whether a model gives this name to its `lat` or `lon`, often without units that say so.
pub(super) fn is_angle_name(name: &str, angle: &str) -> bool {
    mpas::is_angle_name(name, angle) || nemo::is_angle_name(name, angle)
}

/// Whether MPAS or ICON gives this name to the latitudes of cells, beside those of edges and vertices.
pub(super) fn is_cell_latitude(name: &str) -> bool {
    name == mpas::CENTRES[1] || name == "clat"
}

/// Whether a model gives this name to a horizontal dimension.
pub(super) fn is_horizontal_name(name: &str) -> bool {
    cesm::is_horizontal_name(name)
        || mpas::is_horizontal_name(name)
        || wrf::is_horizontal_name(name)
}
