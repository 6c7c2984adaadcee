//! CESM and E3SM: grid variables known by name, and instants that no attribute marks.

use crate::cf::View;
use crate::cf::names::is_among;
use crate::dataset::{DimId, Header, VarId};

/// The run's constants, which NCO takes from the first input even where it stacks grid variables.
const SCALARS: &str = "mdt mhisf nbdate nbsec ndbase nsbase ntrk ntrm ntrn";
const GRID: &str = "ORO area date datesec depth gw hyai hyam hybi hybm lat lat_bnds latitude lev \
    lon lon_bnds longitude";

pub fn is_scalar(name: &str) -> bool {
    is_among(SCALARS, name)
}

/// Whether NCO carries a variable of this name over unchanged, in a file of any origin.
pub(in crate::cf) fn is_constant(name: &str) -> bool {
    is_among(GRID, name) || is_scalar(name) || name.starts_with("msk_") || name.starts_with("wgt_")
}

/// Whether a constant only restates when a run or a record is, and so differs between any two files.
pub fn is_date(name: &str) -> bool {
    is_among("date datesec nbdate nbsec ndbase nsbase", name)
}

pub(in crate::cf) fn is_horizontal_name(name: &str) -> bool {
    is_among("ncol lndgrid ni nj", name)
}

/// `lev` is bounded by `ilev`, although no attribute says so.
pub(in crate::cf) fn interfaces(view: &View, var: VarId) -> Option<VarId> {
    let variable = &view.variables[var];
    (variable.name == "lev").then(|| view.find(variable.group, "ilev")).flatten()
}

/// The atmosphere gives every file time bounds, and only its means a method along time.
pub(in crate::cf) fn is_atmosphere(view: &View) -> bool {
    let source = view.global().word("source").unwrap_or_default();
    let first = source.split(|c: char| !c.is_ascii_alphabetic()).next();
    matches!(first, Some("CAM" | "EAM")) || source.starts_with("E3SM Atmosphere")
}

/// The areas of an unstructured grid's columns.
pub(in crate::cf) fn cell_areas(view: &View) -> Option<VarId> {
    view.find(Header::ROOT, "area").filter(|&var| view.dimension_names(var) == ["ncol"])
}

/// What the atmosphere is called in the names of files, by E3SM and by CESM.
pub const ATMOSPHERES: [&str; 2] = ["eam", "cam"];

/// What the model that NCO's `-P` names is called in the names of files.
pub fn model_in_names(procedure: &str) -> Option<String> {
    match procedure {
        "nil" => None,
        "clm" => Some("clm2".to_owned()),
        "sgs" => Some("elm".to_owned()),
        name => Some(name.to_owned()),
    }
}

/// What stands between the case and `YYYY-MM` in the name of a history file, and what follows.
pub fn file_name(model: &str, stream: Option<&str>, is_annual: bool) -> (String, &'static str) {
    let after = if is_annual { "-01-00000.nc" } else { ".nc" };
    (format!("{model}.{}.", stream.unwrap_or("h0")), after)
}

/// The hybrid coefficients of layers and of their interfaces.
pub(in crate::cf) const COEFFICIENTS: [[&str; 2]; 2] = [["hyam", "hybm"], ["hyai", "hybi"]];
/// The name of the surface pressure.
pub const SURFACE_PRESSURE: &str = "PS";
/// The reference pressure in pascals, which EAMxx leaves out of its files.
pub const USUAL_REFERENCE: f64 = 1e5;

/// The hybrid coefficients along `dim`.
pub(in crate::cf) fn coefficients(view: &View, dim: DimId) -> Option<[VarId; 2]> {
    let dimension = &view.dimensions[dim];
    let along =
        |name| view.find(dimension.group, name).filter(|&var| view.variables[var].dims == [dim]);
    let found = COEFFICIENTS.into_iter().find_map(|[a, b]| Some([along(a)?, along(b)?]));
    found.filter(|_| !is_among("nhym nhyi", &dimension.name))
}

pub(in crate::cf) fn all_coefficients(view: &View) -> impl Iterator<Item = VarId> {
    COEFFICIENTS.into_iter().flatten().filter_map(|name| view.find(Header::ROOT, name))
}

pub(in crate::cf) fn reference_pressure(view: &View, dim: DimId) -> Option<VarId> {
    ["P0", "p0"].into_iter().find_map(|name| view.find(view.dimensions[dim].group, name))
}

pub(in crate::cf) fn is_interface_name(dimension: &str) -> bool {
    dimension == "ilev"
}

/// The bins of the satellite simulator, whose pressures and heights are no levels.
pub(in crate::cf) fn is_histogram_axis(name: &str) -> bool {
    name.starts_with("cosp_")
}
