//! ECMWF's model levels as CDO writes them: numbered, with the coefficients of all on dimensions of
//! their own, and the logarithm of the surface pressure.

use super::cesm;
use crate::cf::View;
use crate::dataset::{DimId, VarId};

pub(in crate::cf) fn is_log_pressure(name: &str) -> bool {
    name.eq_ignore_ascii_case("lnsp")
}

/// `hyam` and `hybm`, or `hyai` and `hybi` where there are as many levels as interfaces.
pub(in crate::cf) fn coefficients(view: &View, dim: DimId) -> Option<[VarId; 2]> {
    let dimension = &view.dimensions[dim];
    (dimension.name == "lev" || dimension.name.starts_with("lev_")).then_some(())?;
    let [layers, interfaces] = cesm::COEFFICIENTS.map(|[a, b]| {
        let pair = [view.find(dimension.group, a)?, view.find(dimension.group, b)?];
        matches!(view.dimension_names(pair[1])[..], ["nhym" | "nhyi"]).then_some(pair)
    });
    interfaces.filter(|pair| view.shape(pair[1]) == [dimension.len]).or(layers)
}
