//! What each variable is for, which decides whether arithmetic applies to it.

use super::time::TimeUnits;
use super::{Reference, View, models};
use crate::dataset::VarId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Data,
    /// Characters, strings and user types, even where they are coordinates.
    Text,
    /// Named as its dimension, in another variable's `coordinates`, or holding a dimension's dates.
    Coordinate,
    /// The `bounds` or `climatology` of that variable.
    Bounds(VarId),
    /// A part of each record's averaging period, where a model keeps that outside of bounds.
    Period(Extent),
    /// Areas or volumes that do not vary in time.
    Measure,
    /// A `grid_mapping`, whose value means nothing.
    Mapping,
    /// A formula term of a vertical coordinate, other than the surface that it follows.
    Term,
    /// A property of a model's grid, or a constant, that is known by its name alone.
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Start,
    End,
    Length,
}

impl Role {
    /// Whether the variable says where or when, so that no statistic but its own applies to it.
    pub fn is_coordinate(self) -> bool {
        matches!(self, Self::Coordinate | Self::Bounds(_) | Self::Period(_))
    }

    /// Whether `ncbo`, `nces` and `ncflint` compute the variable, rather than copy it. Values taken
    /// `as_stored` are computed wherever NCO computes them.
    pub fn is_operand(self, as_stored: bool) -> bool {
        match self {
            Self::Data => true,
            Self::Period(_) | Self::Measure | Self::Mapping | Self::Term => as_stored,
            Self::Text | Self::Coordinate | Self::Bounds(_) | Self::Constant => false,
        }
    }
}

impl View {
    pub fn role(&self, var: VarId) -> Role {
        self.roles.get_or_init(|| self.find_roles())[var]
    }

    /// The variable that `var` holds the bounds of, or else `var` itself.
    pub fn bounded(&self, var: VarId) -> VarId {
        if let Role::Bounds(parent) = self.role(var) { parent } else { var }
    }

    fn find_roles(&self) -> Vec<Role> {
        let all = || 0..self.variables.len();
        let mut roles = vec![Role::Data; self.variables.len()];
        // Later marks override earlier ones.
        for var in all() {
            for measure in self.referenced(var, Reference::CellMeasures) {
                if !self.varies_in_time(measure) {
                    roles[measure] = Role::Measure;
                }
            }
            for (key, term) in self.keyed(var, Reference::FormulaTerms) {
                if !["ps", "eta"].contains(&key.as_str()) {
                    roles[term] = Role::Term;
                }
            }
        }
        let mpas = models::mpas::is_writer(self);
        for var in all() {
            let name = &self.variables[var].name;
            if models::cesm::is_constant(name) || (mpas && models::mpas::is_mesh(name)) {
                roles[var] = Role::Constant;
            }
        }
        for (reference, role) in
            [(Reference::GridMapping, Role::Mapping), (Reference::Coordinates, Role::Coordinate)]
        {
            all().flat_map(|var| self.referenced(var, reference)).for_each(|it| roles[it] = role);
        }
        for dim in 0..self.dimensions.len() {
            self.time_axis(dim).inspect(|axis| roles[axis.var] = Role::Coordinate);
        }
        for var in all() {
            if let Some(extent) = models::fms::extent(self, var) {
                roles[var] = Role::Period(extent);
            }
            for reference in [Reference::Bounds, Reference::Climatology] {
                for bounds in self.referenced(var, reference) {
                    // Where several variables share bounds, the one whose dates decode owns them.
                    let has_dates = |var| TimeUnits::of(self.attributes(var)).is_ok();
                    if !matches!(roles[bounds], Role::Bounds(owner) if has_dates(owner)) {
                        roles[bounds] = Role::Bounds(var);
                    }
                }
            }
        }
        for (var, role) in roles.iter_mut().enumerate() {
            if !self.variables[var].ty.is_numeric() {
                *role = Role::Text;
            } else if self.is_coordinate(var) {
                *role = Role::Coordinate;
            }
        }
        roles
    }
}
