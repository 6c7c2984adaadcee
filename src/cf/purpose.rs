//! Which variables a file is about, and which are there for the sake of those.

use super::{Reference, Role, View};
use crate::dataset::{DataType, DimId, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Subject,
    /// Says where, when or which: a coordinate, or labels such as the names of stations.
    Locator,
    /// Cell areas, and the terms of a vertical coordinate.
    Companion,
    /// Bounds, a grid mapping and the like, which have no value for each element.
    Frame,
}

impl View {
    /// For each variable.
    pub fn purposes(&self) -> Vec<Purpose> {
        let listed = self.named_by(&[Reference::Coordinates]);
        let frames = self.named_by(&[Reference::GridMapping, Reference::Quantization]);
        let is_label = |var: VarId, dim: DimId| {
            !self.is_time_dimension(dim)
                && self.element_dims(var) == [dim]
                && self.labels(var, dim).first() == Some(&var)
        };
        let purpose = |var: VarId| match (self.role(var), self.variables[var].dims.first()) {
            (Role::Coordinate, _) => Purpose::Locator,
            (Role::Bounds(_) | Role::Period(_), _) => Purpose::Frame,
            _ if listed[var] || self.is_text_coordinate(var) => Purpose::Locator,
            _ if frames[var] => Purpose::Frame,
            (Role::Measure | Role::Term, _) => Purpose::Companion,
            (_, Some(&dim)) if is_label(var, dim) => Purpose::Locator,
            _ => Purpose::Subject,
        };
        (0..self.variables.len()).map(purpose).collect()
    }

    /// Whether a locator tells of the elements along `dims`. Files often leave the names and places
    /// of stations out of `coordinates`.
    pub fn locates_along(&self, locator: VarId, dims: &[DimId]) -> bool {
        let own = self.element_dims(locator);
        !own.is_empty() && own.iter().all(|dim| dims.contains(dim))
    }

    fn is_text_coordinate(&self, var: VarId) -> bool {
        let has_dates = |dim| self.time_axis(dim).is_some_and(|axis| axis.var == var);
        self.role(var) == Role::Text
            && matches!(self.element_dims(var), &[dim] if self.names_dimension(var) || has_dates(dim))
    }

    /// A variable's dimensions, less one that only counts the characters of its strings.
    pub fn element_dims(&self, var: VarId) -> &[DimId] {
        let variable = &self.variables[var];
        let has_numbers =
            |dim| self.variables.iter().any(|it| it.ty.is_numeric() && it.dims.contains(dim));
        match (variable.ty, &variable.dims[..]) {
            (DataType::Char, [outer @ .., last]) if !has_numbers(last) => outer,
            (_, dims) => dims,
        }
    }
}
