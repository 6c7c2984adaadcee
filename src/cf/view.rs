//! A header with the answers that take a search of it, each worked out once and only if asked for.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::time::TimeAxis;
use super::{Encoding, MissingRule, Role};
use crate::dataset::{Attribute, Attributes, DimId, Group, GroupId, Header, VarId};

pub struct View {
    header: Arc<Header>,
    /// Sorted by group and name, since a header may have thousands of variables.
    by_name: OnceLock<Vec<VarId>>,
    /// The variables by their first dimension.
    by_dimension: OnceLock<Vec<Vec<VarId>>>,
    pub(super) roles: OnceLock<Vec<Role>>,
    /// By dimension.
    pub(super) time_axes: OnceLock<Vec<Option<TimeAxis>>>,
}

impl Deref for View {
    type Target = Header;

    fn deref(&self) -> &Header {
        &self.header
    }
}

impl View {
    pub fn new(header: Arc<Header>) -> Self {
        Self {
            header,
            by_name: OnceLock::new(),
            by_dimension: OnceLock::new(),
            roles: OnceLock::new(),
            time_axes: OnceLock::new(),
        }
    }

    /// As [`Header::find_variable`], but quick.
    pub fn find(&self, from: GroupId, name: &str) -> Option<VarId> {
        let key = |&var: &VarId| (self.variables[var].group, self.variables[var].name.as_str());
        let sorted = self.by_name.get_or_init(|| {
            let mut all: Vec<VarId> = (0..self.variables.len()).collect();
            all.sort_by_key(key);
            all
        });
        let inside = |group, name| {
            sorted.binary_search_by_key(&(group, name), key).ok().map(|at| sorted[at])
        };
        match name.rfind('/') {
            Some(slash) => inside(self.find_group(from, &name[..=slash])?, &name[slash + 1..]),
            None => self.ancestors(from).find_map(|group| inside(group, name)),
        }
    }

    /// The variables whose first dimension is `dim`.
    pub(super) fn along(&self, dim: DimId) -> impl Iterator<Item = VarId> {
        let all = self.by_dimension.get_or_init(|| {
            let mut all = vec![Vec::new(); self.dimensions.len()];
            for (var, variable) in self.variables.iter().enumerate() {
                variable.dims.first().inspect(|&&first| all[first].push(var));
            }
            all
        });
        all[dim].iter().copied()
    }

    /// The coordinate variable of `dim` that is nearest to the group `from`.
    pub fn coordinate(&self, from: GroupId, dim: DimId) -> Option<VarId> {
        self.find(from, &self.dimensions[dim].name).filter(|&var| self.variables[var].dims == [dim])
    }

    /// The coordinate variable of `dim` in that dimension's own group.
    pub fn own_coordinate(&self, dim: DimId) -> Option<VarId> {
        self.coordinate(self.dimensions[dim].group, dim)
    }

    /// Whether a variable, be it numbers or text, is named as its first dimension.
    pub fn names_dimension(&self, var: VarId) -> bool {
        let variable = &self.variables[var];
        variable.dims.first().is_some_and(|&dim| self.dimensions[dim].name == variable.name)
    }

    /// The variable at the path that `var` has in another file.
    pub fn twin(&self, other: &Header, var: VarId) -> Option<VarId> {
        self.find(Header::ROOT, &other.variable_path(var))
    }

    /// Whether a variable has the shape of an axis, of its bounds or of its labels.
    pub fn may_locate(header: &Header, var: VarId) -> bool {
        let variable = &header.variables[var];
        match variable.dims[..] {
            [] | [_] => true,
            [_, last] => !variable.ty.is_numeric() || header.dimensions[last].len == 2,
            _ => false,
        }
    }

    /// Whether every answer here holds for `other` too: it differs at most in how it came about.
    pub fn describes(&self, other: &Header) -> bool {
        fn meaningful(group: &Group) -> impl Iterator<Item = &Attribute> {
            const PROVENANCE: [&str; 6] = [
                "history",
                "tracking_id",
                "creation_date",
                "date_created",
                "date_modified",
                "uuid",
            ];
            group.attributes.iter().filter(|it| !PROVENANCE.contains(&it.name.as_str()))
        }
        let is_alike = |(a, b): (&Group, &Group)| {
            (a.parent, &a.name) == (b.parent, &b.name) && meaningful(a).eq(meaningful(b))
        };
        (self.format, &self.dimensions, &self.types)
            == (other.format, &other.dimensions, &other.types)
            && self.variables == other.variables
            && self.groups.len() == other.groups.len()
            && self.groups.iter().zip(&other.groups).all(is_alike)
    }

    pub fn attributes(&self, var: VarId) -> &Attributes {
        &self.variables[var].attributes
    }

    pub fn global(&self) -> &Attributes {
        &self.groups[Header::ROOT].attributes
    }

    /// How to read the variable's values. No valid range applies to a coordinate.
    pub fn encoding(&self, var: VarId, rule: MissingRule) -> Encoding {
        let mut encoding = Encoding::of(&self.variables[var], rule);
        if encoding.valid.is_some() && self.role(var).is_coordinate() {
            encoding.valid = None;
        }
        encoding
    }
}
