//! WRF: dates as text in `Times`, or else as minutes from the start of the run in `XTIME`.

use crate::cf::View;
use crate::dataset::{DimId, VarId};

pub fn dates(view: &View, dim: DimId) -> Option<VarId> {
    view.text_along(dim, "Times")
}

pub fn is_minutes(view: &View, var: VarId) -> bool {
    view.variables[var].name == "XTIME"
}

/// The units of `XTIME`, whose origin older versions state only in a global attribute.
pub fn minutes_units(view: &View) -> Option<String> {
    view.global().word("SIMULATION_START_DATE").map(|start| format!("minutes since {start}"))
}

pub fn is_horizontal_name(name: &str) -> bool {
    name.starts_with("south_north") || name.starts_with("west_east")
}
