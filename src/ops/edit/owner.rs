//! The variables and groups that carry attributes.

use crate::dataset::{Attributes, GroupId, Header, VarId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AttributeOwner {
    Group(GroupId),
    Variable(VarId),
}

impl AttributeOwner {
    pub fn groups(header: &Header) -> impl Iterator<Item = Self> + use<> {
        (0..header.groups.len()).map(Self::Group)
    }

    pub fn variables(header: &Header) -> impl Iterator<Item = Self> + use<> {
        (0..header.variables.len()).map(Self::Variable)
    }

    pub fn all(header: &Header) -> impl Iterator<Item = Self> + use<> {
        Self::groups(header).chain(Self::variables(header))
    }

    /// What `global`, `group`, a name or a path stands for.
    pub fn named(header: &Header, typed: &str) -> Vec<Self> {
        match typed.to_lowercase().as_str() {
            "global" | "/" => vec![Self::Group(Header::ROOT)],
            "group" => Self::groups(header).collect(),
            _ => Self::all(header).filter(|owner| owner.is_named(header, typed)).collect(),
        }
    }

    pub fn is_named(self, header: &Header, typed: &str) -> bool {
        self.place(header).is_some_and(|(group, name)| is_named(header, group, name, typed))
    }

    /// The enclosing group and the name; `None` for the root.
    pub fn place(self, header: &Header) -> Option<(GroupId, &str)> {
        match self {
            Self::Group(id) => Some((header.groups[id].parent?, &header.groups[id].name)),
            Self::Variable(id) => Some((header.variables[id].group, &header.variables[id].name)),
        }
    }

    /// What messages call it.
    pub fn label(self, header: &Header) -> String {
        match self {
            Self::Group(Header::ROOT) => "global".to_owned(),
            Self::Group(id) => header.group_path(id),
            Self::Variable(id) => header.label(id),
        }
    }

    pub fn attributes(self, header: &Header) -> &Attributes {
        match self {
            Self::Group(id) => &header.groups[id].attributes,
            Self::Variable(id) => &header.variables[id].attributes,
        }
    }

    pub fn attributes_mut(self, header: &mut Header) -> &mut Attributes {
        match self {
            Self::Group(id) => &mut header.groups[id].attributes,
            Self::Variable(id) => &mut header.variables[id].attributes,
        }
    }
}

/// Whether `typed` is the name of this member of `group`, its path, or the end of its path.
pub fn is_named(header: &Header, group: GroupId, name: &str, typed: &str) -> bool {
    match typed.strip_suffix(name) {
        None => false,
        Some("") => true,
        Some(_) if typed.starts_with('/') => header.path_in(group, name) == typed,
        Some(_) => header.path_in(group, name).ends_with(&format!("/{typed}")),
    }
}
