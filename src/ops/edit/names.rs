//! `ncrename`: gives a header's variables, dimensions, groups and attributes other names.
//!
//! Old names mean what they meant in the input, so the order of the options does not matter.

use std::collections::HashSet;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

use super::fill::{FILL_VALUE, as_fill};
use super::owner::{AttributeOwner, is_named};
use crate::dataset::{GroupId, Header, did_you_mean};

/// `old,new`, as typed.
#[derive(Clone, Debug)]
pub struct Rename {
    old: String,
    new: String,
}

impl FromStr for Rename {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let (old, new) = typed.split_once(',').context("expected old_name,new_name")?;
        ensure!(!new.contains(','), "expected one old_name,new_name; repeat the option for more");
        // Nothing moves between groups, so a path before the new name only repeats the old one.
        let new = new.rsplit('/').next().unwrap_or(new);
        Ok(Self { old: old.to_owned(), new: new.to_owned() })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Renames {
    pub variables: Vec<Rename>,
    pub dimensions: Vec<Rename>,
    pub groups: Vec<Rename>,
    pub attributes: Vec<Rename>,
}

impl Renames {
    pub(super) fn apply(&self, before: &Header, header: &mut Header) -> Result<()> {
        let places = before.variables.iter().map(|var| Some((var.group, var.name.as_str())));
        for (var, name) in resolve(before, "variable", places.collect(), &self.variables)? {
            header.variables[var].name = name;
        }
        let places = before.dimensions.iter().map(|dim| Some((dim.group, dim.name.as_str())));
        for (dim, name) in resolve(before, "dimension", places.collect(), &self.dimensions)? {
            header.dimensions[dim].name = name;
        }
        let places = AttributeOwner::groups(before).map(|group| group.place(before));
        for (group, name) in resolve(before, "group", places.collect(), &self.groups)? {
            header.groups[group].name = name;
        }
        self.attributes.iter().try_for_each(|rename| rename_attribute(before, header, rename))
    }
}

/// A name without the period that marks it as optional, and whether it had one.
fn optional(typed: &str) -> (&str, bool) {
    typed.strip_prefix('.').map_or((typed, false), |name| (name, true))
}

/// The index and new name of each object to rename, given each one's group and name.
fn resolve(
    header: &Header,
    kind: &str,
    places: Vec<Option<(GroupId, &str)>>,
    renames: &[Rename],
) -> Result<Vec<(usize, String)>> {
    let mut renamed = Vec::new();
    let mut seen = HashSet::new();
    for Rename { old, new } in renames {
        let (old, is_optional) = optional(old);
        let count = renamed.len();
        for (id, place) in places.iter().enumerate() {
            if place.is_some_and(|(group, name)| is_named(header, group, name, old)) {
                ensure!(seen.insert(id), "{kind} {old} is renamed twice");
                renamed.push((id, new.clone()));
            }
        }
        ensure!(
            is_optional || renamed.len() > count,
            "there is no {kind} {old} (write .{old} if it may be absent){}",
            did_you_mean(old, places.iter().flatten().map(|(_, name)| name))
        );
    }
    Ok(renamed)
}

fn rename_attribute(before: &Header, header: &mut Header, rename: &Rename) -> Result<()> {
    let new = rename.new.split_once('@').map_or(&*rename.new, |(_, name)| name);
    let (typed_owner, old) = rename.old.split_once('@').unwrap_or(("", &rename.old));
    let ((typed_owner, owner_is_optional), (old, is_optional)) =
        (optional(typed_owner), optional(old));
    let mut owners = match typed_owner {
        "" if rename.old.contains('@') => AttributeOwner::groups(before).collect(),
        "" => AttributeOwner::all(before).collect(),
        _ => AttributeOwner::named(before, typed_owner),
    };
    if owners.is_empty() {
        owners = AttributeOwner::named(header, typed_owner);
    }
    if owners.is_empty() && !owner_is_optional {
        let known = AttributeOwner::all(before).map(|owner| owner.label(before));
        bail!(
            "there is no variable or group {typed_owner} (write .{typed_owner} if it may be absent){}",
            did_you_mean(typed_owner, known)
        );
    }
    let mut found = false;
    for &owner in &owners {
        let attributes = owner.attributes(header);
        let Some(at) = attributes.iter().position(|attribute| attribute.name == old) else {
            continue;
        };
        found = true;
        let label = owner.label(before);
        ensure!(
            old == new || attributes.get(new).is_none(),
            "{label} already has an attribute {new}"
        );
        let mut attribute = attributes.0[at].clone();
        attribute.name = new.to_owned();
        if let (AttributeOwner::Variable(var), FILL_VALUE) = (owner, new) {
            let fill = as_fill(&attribute.value, header.variables[var].ty);
            attribute.value = fill.with_context(|| format!("attribute {old} of {label}"))?;
        }
        owner.attributes_mut(header).0[at] = attribute;
    }
    let known = owners.iter().flat_map(|owner| owner.attributes(header).iter());
    ensure!(
        found || is_optional || owner_is_optional,
        "there is no attribute {} (write .{old} if it may be absent){}",
        rename.old,
        did_you_mean(old, known.map(|attribute| &attribute.name))
    );
    Ok(())
}
