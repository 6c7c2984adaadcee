//! Everything in a dataset but its variables' values.
//!
//! Groups, dimensions and variables stand in flat lists, in the file's order, and refer to each
//! other by index. A group comes after its parent.

use serde::{Deserialize, Serialize};

use super::{DataType, Number, Storage, Values, did_you_mean};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserType {
    pub group: GroupId,
    pub name: String,
    pub class: TypeClass,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TypeClass {
    /// Each member's value is one element of `base`.
    Enum {
        base: DataType,
        members: Vec<(String, Values)>,
    },
    Opaque {
        size: usize,
    },
    Vlen {
        base: DataType,
    },
    Compound {
        size: usize,
        members: Vec<CompoundMember>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompoundMember {
    pub name: String,
    pub ty: DataType,
    pub offset: usize,
    pub shape: Vec<usize>,
}

pub type GroupId = usize;
pub type DimId = usize;
pub type VarId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileFormat {
    /// CDF-1
    Classic,
    /// CDF-2
    Offset64,
    /// CDF-5
    Data64,
    Netcdf4,
    Netcdf4Classic,
}

impl FileFormat {
    /// Whether the file is HDF5 inside, and so may be chunked and compressed.
    pub fn is_hdf5(self) -> bool {
        matches!(self, Self::Netcdf4 | Self::Netcdf4Classic)
    }

    pub fn holds(self, ty: DataType) -> bool {
        use DataType::*;
        match ty {
            Byte | Char | Short | Int | Float | Double => true,
            UByte | UShort | UInt | Int64 | UInt64 => matches!(self, Self::Data64 | Self::Netcdf4),
            String | User(_) => self == Self::Netcdf4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: FileFormat,
    pub groups: Vec<Group>,
    pub dimensions: Vec<Dimension>,
    pub variables: Vec<Variable>,
    pub types: Vec<UserType>,
    /// Bytes to leave free after a classic header, for later edits.
    pub padding: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// `None` for the root, whose name is empty.
    pub parent: Option<GroupId>,
    pub name: String,
    pub attributes: Attributes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dimension {
    pub group: GroupId,
    pub name: String,
    pub len: usize,
    pub unlimited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub group: GroupId,
    pub name: String,
    pub ty: DataType,
    pub dims: Vec<DimId>,
    pub attributes: Attributes,
    pub storage: Storage,
}

impl Variable {
    /// One of the root group, with the default storage.
    pub fn new(name: &str, ty: DataType, dims: Vec<DimId>, attributes: Attributes) -> Self {
        let (group, name, storage) = (Header::ROOT, name.to_owned(), Storage::default());
        Self { group, name, ty, dims, attributes, storage }
    }
}

impl Dimension {
    /// That of the two ends of each cell of new bounds, under a name that no other of the `known` has.
    pub fn of_ends(group: GroupId, known: &[Self]) -> Self {
        let is_free = |name: &&str| {
            known.iter().all(|dim| dim.name != *name || (dim.len, dim.unlimited) == (2, false))
        };
        let name = ["bnds", "nbnd"].into_iter().find(is_free).unwrap_or("time_ends").to_owned();
        Self { group, name, len: 2, unlimited: false }
    }
}

impl Header {
    pub const ROOT: GroupId = 0;

    pub fn new(format: FileFormat) -> Self {
        Self {
            format,
            groups: vec![Group::default()],
            dimensions: Vec::new(),
            variables: Vec::new(),
            types: Vec::new(),
            padding: 0,
        }
    }

    pub fn shape(&self, var: VarId) -> Vec<usize> {
        self.variables[var].dims.iter().map(|&dim| self.dimensions[dim].len).collect()
    }

    pub fn dimension_names(&self, var: VarId) -> Vec<&str> {
        self.variables[var].dims.iter().map(|&dim| self.dimensions[dim].name.as_str()).collect()
    }

    /// `group`, then each enclosing group out to the root.
    pub fn ancestors(&self, group: GroupId) -> impl Iterator<Item = GroupId> {
        std::iter::successors(Some(group), |&group| self.groups[group].parent)
    }

    /// `/` or `/a/b`.
    pub fn group_path(&self, group: GroupId) -> String {
        match self.groups[group].parent {
            None => "/".to_owned(),
            Some(parent) => self.path_in(parent, &self.groups[group].name),
        }
    }

    /// `/name` or `/a/b/name`.
    pub fn path_in(&self, group: GroupId, name: &str) -> String {
        let separator = if group == Self::ROOT { "" } else { "/" };
        format!("{}{separator}{name}", self.group_path(group))
    }

    pub fn dimension_path(&self, dim: DimId) -> String {
        self.path_in(self.dimensions[dim].group, &self.dimensions[dim].name)
    }

    /// Whether a user means `dim` by this: its name, which may mean several, or its full path.
    pub fn is_dimension_named(&self, dim: DimId, name: &str) -> bool {
        self.dimensions[dim].name == name
            || (name.starts_with('/') && self.dimension_path(dim) == name)
    }

    pub fn variable_path(&self, var: VarId) -> String {
        self.path_in(self.variables[var].group, &self.variables[var].name)
    }

    /// What messages call a variable: its name in the root group, and its path elsewhere.
    pub fn label(&self, var: VarId) -> String {
        match &self.variables[var] {
            variable if variable.group == Self::ROOT => variable.name.clone(),
            _ => self.variable_path(var),
        }
    }

    /// The group at `path`: absolute, or relative to `from` with `.` and `..` understood.
    pub fn find_group(&self, from: GroupId, path: &str) -> Option<GroupId> {
        let start = if path.starts_with('/') { Self::ROOT } else { from };
        path.split('/').try_fold(start, |at, name| match name {
            "" | "." => Some(at),
            ".." => self.groups[at].parent,
            _ => {
                self.groups.iter().position(|group| group.parent == Some(at) && group.name == name)
            }
        })
    }

    /// The variable that `name` means in `from`: a path, or the nearest of that name outwards.
    pub fn find_variable(&self, from: GroupId, name: &str) -> Option<VarId> {
        self.find(from, name, |group, name| {
            self.variables.iter().position(|var| var.group == group && var.name == name)
        })
    }

    /// The variable that `name` means at the root, or else the first of that name in any group.
    pub fn find_anywhere(&self, name: &str) -> Option<VarId> {
        let first = || self.variables.iter().position(|variable| variable.name == name);
        self.find_variable(Self::ROOT, name).or_else(first)
    }

    /// The end of a message that says that no variable has this name.
    pub fn suggest_variable(&self, name: &str) -> String {
        did_you_mean(name, self.variables.iter().map(|it| &it.name))
    }

    /// The dimension that `name` means in `from`: a path, or the nearest of that name outwards.
    pub fn find_dimension(&self, from: GroupId, name: &str) -> Option<DimId> {
        self.find(from, name, |group, name| {
            self.dimensions.iter().position(|dim| dim.group == group && dim.name == name)
        })
    }

    fn find(
        &self,
        from: GroupId,
        name: &str,
        inside: impl Fn(GroupId, &str) -> Option<usize>,
    ) -> Option<usize> {
        match name.rfind('/') {
            Some(slash) => inside(self.find_group(from, &name[..=slash])?, &name[slash + 1..]),
            None => self.ancestors(from).find_map(|group| inside(group, name)),
        }
    }

    /// Whether the variable is one-dimensional and named as its dimension.
    pub fn is_coordinate(&self, var: VarId) -> bool {
        let variable = &self.variables[var];
        matches!(variable.dims[..], [dim] if self.dimensions[dim].name == variable.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    pub name: String,
    pub value: Values,
}

/// In the file's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub fn iter(&self) -> std::slice::Iter<'_, Attribute> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Values> {
        self.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    /// The value of a char or string attribute.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.as_text()
    }

    /// The values of a numeric attribute, or the numbers written in a text one.
    pub fn numbers(&self, name: &str) -> Vec<Number> {
        let Some(value) = self.get(name) else { return Vec::new() };
        let Some(text) = value.as_text() else { return value.numbers().collect() };
        let words = text.split([',', ' ']).filter(|word| !word.is_empty());
        let parse =
            |word: &str| word.parse().map(Number::Int).or_else(|_| word.parse().map(Number::Float));
        words.map(parse).collect::<Result<_, _>>().unwrap_or_default()
    }

    /// Replaces the value where it stands, or adds the attribute at the end.
    pub fn set(&mut self, name: &str, value: Values) {
        let value = value.into_native();
        match self.0.iter_mut().find(|attribute| attribute.name == name) {
            Some(attribute) => attribute.value = value,
            None => self.0.push(Attribute { name: name.to_owned(), value }),
        }
    }

    pub fn set_text(&mut self, name: &str, text: &str) {
        self.set(name, Values::text(text));
    }

    pub fn remove(&mut self, name: &str) -> Option<Values> {
        let at = self.iter().position(|attribute| attribute.name == name)?;
        Some(self.0.remove(at).value)
    }
}
