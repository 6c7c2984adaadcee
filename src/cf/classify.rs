//! Decides the role of each variable.

use super::role::Role;
use super::time::TimeUnits;
use super::{Reference, View, models};
use crate::dataset::VarId;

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
