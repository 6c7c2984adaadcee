//! MPAS: dates as text, and a mesh that is known by its names and measured in radians.

use anyhow::Result;

use crate::cf::View;
use crate::cf::calendar::Calendar;
use crate::cf::levels::{LevelAxis, LevelForm, LevelMeasure};
use crate::cf::names::is_among;
use crate::dataset::{DimId, Header, VarId};

const MESH: &str = "angleEdge areaCell areaTriangle cellMask cellsOnCell cellsOnEdge cellsOnVertex \
    dcEdge dvEdge edgesOnCell edgesOnEdge edgesOnVertex indexToCellID indexToEdgeID \
    indexToVertexID kiteAreasOnVertex latCell latEdge latVertex lonCell lonEdge lonVertex \
    maxLevelCell meshDensity nEdgesOnCell nEdgesOnEdge vertexMask verticesOnCell verticesOnEdge \
    weightsOnEdge xCell xEdge xVertex yCell yEdge yVertex zCell zEdge zVertex";

pub(in crate::cf) const CENTRES: [&str; 2] = ["lonCell", "latCell"];
/// The vertices of each cell, how many they are, and where.
pub(in crate::cf) const CORNERS: [&str; 4] =
    ["verticesOnCell", "nEdgesOnCell", "lonVertex", "latVertex"];

pub(in crate::cf) fn is_writer(view: &View) -> bool {
    view.global().word("Conventions").is_some_and(|text| text.contains("MPAS"))
}

pub(in crate::cf) fn is_mesh(name: &str) -> bool {
    is_among(MESH, name)
}

pub(in crate::cf) fn is_angle_name(name: &str, angle: &str) -> bool {
    name.strip_prefix(angle).is_some_and(|place| is_among("Cell Edge Vertex", place))
}

pub(in crate::cf) fn has_radians(view: &View, var: VarId) -> bool {
    ["lat", "lon"].iter().any(|angle| is_angle_name(&view.variables[var].name, angle))
}

pub(in crate::cf) fn is_horizontal_name(name: &str) -> bool {
    is_among("nCells nEdges nVertices", name)
}

pub(in crate::cf) fn cell_areas(view: &View) -> Option<VarId> {
    view.find(Header::ROOT, "areaCell")
}

/// The text variables with each record's date, and with the start and end of its period.
pub(in crate::cf) fn dates(view: &View, dim: DimId) -> (Option<VarId>, Option<[VarId; 2]>) {
    let period = |span| {
        let [start, end] = ["start", "end"].map(|end| format!("xtime_{end}{span}"));
        Some([view.text_along(dim, &start)?, view.text_along(dim, &end)?])
    };
    (view.text_along(dim, "xtime"), period("Monthly").or_else(|| period("Daily")))
}

/// Whether text dates the end of each record's period, so that a mean takes its last record's.
pub fn is_period_end(name: &str) -> bool {
    name.starts_with("xtime_end")
}

pub(in crate::cf) fn calendar(view: &View) -> Result<Calendar> {
    match view.global().word("config_calendar_type").as_deref() {
        Some("gregorian_noleap") => Ok(Calendar::NoLeap),
        // Its Gregorian calendar has no Julian part.
        Some("gregorian") | None => Ok(Calendar::ProlepticGregorian),
        Some(other) => Calendar::parse(other),
    }
}

/// What stands between any case and `YYYY-MM` in the name of a model's output, and what follows.
/// `None` for a model that is no part of MPAS.
pub fn file_name(model: &str, is_annual: bool) -> Option<(String, &'static str)> {
    match model {
        "mali" if is_annual => Some(("mali.hist.".to_owned(), "-01-00000.nc")),
        "mali" => Some(("mali.hist.".to_owned(), "-01_00000.nc")),
        _ if model.starts_with("mpas") => {
            Some((format!("{model}.hist.am.timeSeriesStatsMonthly."), "-01.nc"))
        }
        _ => None,
    }
}

/// What the ocean and the sea ice write where there is no value, often without declaring it.
pub const GAP: f64 = -9.999_999_790_214_768e33;

/// The height of each cell's middle, which is negative in the sea.
pub fn is_mid_height(name: &str) -> bool {
    name == "zMid" || name.ends_with("_zMid")
}

pub(in crate::cf) fn is_bottoms(name: &str) -> bool {
    name == "refBottomDepth"
}

/// The depth of each layer's bottom in an ocean at rest.
pub fn layer_bottoms(view: &View) -> Option<VarId> {
    view.find(Header::ROOT, "refBottomDepth").filter(|&var| view.variables[var].dims.len() == 1)
}

pub fn layers(view: &View) -> Option<DimId> {
    view.find_dimension(Header::ROOT, "nVertLevels")
}

/// The layers or the interfaces that [`layer_bottoms`] places.
pub(in crate::cf) fn reference_levels(view: &View, dim: DimId) -> Option<LevelAxis> {
    let (var, dimension) = (layer_bottoms(view)?, &view.dimensions[dim]);
    let is_interface = dimension.name == "nVertLevelsP1" && view.shape(var)[0] + 1 == dimension.len;
    let (measure, form) = (LevelMeasure::Length, LevelForm::Bottoms(var));
    (is_interface || view.variables[var].dims == [dim]).then_some(LevelAxis {
        dim,
        measure,
        form,
        is_interface,
    })
}

/// How many layers of each column are sea.
pub fn sea_layers(view: &View) -> Option<VarId> {
    of_cells(view, "maxLevelCell")
}

pub fn sea_floor(view: &View) -> Option<VarId> {
    of_cells(view, "bottomDepth")
}

fn of_cells(view: &View, name: &str) -> Option<VarId> {
    view.find(Header::ROOT, name).filter(|&var| view.dimension_names(var) == ["nCells"])
}

/// The variables that count layers, which mean nothing on other levels.
pub fn layer_numbers(view: &View) -> impl Iterator<Item = VarId> {
    ["maxLevelCell", "minLevelCell"].into_iter().filter_map(|name| of_cells(view, name))
}

/// Whether only another file can place the layers.
pub fn has_no_depths(view: &View) -> bool {
    layer_bottoms(view).is_none() && !view.variables.iter().any(|it| is_mid_height(&it.name))
}
