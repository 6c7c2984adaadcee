//! GFDL's FMS: each mean's period is kept in three variables, and the calendar has a second name.

use crate::cf::{PeriodPart, View};
use crate::dataset::{Attributes, DimId, VarId};

pub fn calendar(attributes: &Attributes) -> Option<String> {
    attributes.word("calendar_type")
}

pub fn extent(view: &View, var: VarId) -> Option<PeriodPart> {
    let variable = &view.variables[var];
    match variable.name.as_str() {
        _ if variable.dims.len() > 1 => None,
        "average_T1" => Some(PeriodPart::Start),
        "average_T2" => Some(PeriodPart::End),
        "average_DT" => Some(PeriodPart::Length),
        _ => None,
    }
}

/// The start and the end of each record along `dim`.
pub fn period(view: &View, dim: DimId) -> Option<[VarId; 2]> {
    let along = |name| {
        let var = view.find(view.dimensions[dim].group, name)?;
        (view.variables[var].dims == [dim] && view.variables[var].ty.is_numeric()).then_some(var)
    };
    Some([along("average_T1")?, along("average_T2")?])
}
