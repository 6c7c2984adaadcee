//! `ncatted`: applies attribute edits to a header, one after another.

use anyhow::{Context, Result, bail, ensure};

use super::fill::{FILL_VALUE, Refill, as_fill};
use super::owner::AttributeOwner;
use super::spec::{AttributeEdit, EditMode};
use crate::dataset::{ByteOrder, DataType, Header, Values, VarId, did_you_mean};
use crate::ops::pattern::NamePattern;
use crate::plan::Notices;

#[derive(Clone, Debug)]
pub struct AttributeEdits {
    pub edits: Vec<AttributeEdit>,
    /// `-t`: an edit of every variable touches only those of the attribute's type.
    pub match_types: bool,
}

impl AttributeEdits {
    /// Returns the changes that the data must undergo, in order.
    pub(super) fn apply(
        &self,
        header: &mut Header,
        notices: &Notices,
    ) -> Result<Vec<(VarId, Refill)>> {
        let mut editor = Editor { header, notices, refills: Vec::new() };
        for edit in &self.edits {
            editor.apply(edit, self.match_types)?;
        }
        Ok(editor.refills)
    }
}

struct Editor<'a> {
    header: &'a mut Header,
    notices: &'a Notices,
    refills: Vec<(VarId, Refill)>,
}

impl Editor<'_> {
    fn apply(&mut self, edit: &AttributeEdit, match_types: bool) -> Result<()> {
        let typed = &edit.attribute;
        // In modes that can create an attribute, text that begins like a name is not a pattern.
        let literal = edit.action.creates() && begins_as_name(typed);
        let pattern = if literal || typed.is_empty() { None } else { expression(typed)? };
        let (owners, by_name) = self.owners(edit, match_types)?;
        let mut matched = false;
        for owner in owners {
            let attributes = owner.attributes(self.header);
            let present = attributes.iter().map(|attribute| attribute.name.clone());
            let names: Vec<String> = match &pattern {
                _ if typed.is_empty() => present.collect(),
                Some(pattern) if attributes.get(typed).is_none() => {
                    present.filter(|name| pattern.matches_variable(name)).collect()
                }
                _ => vec![typed.clone()],
            };
            matched |= !names.is_empty();
            for name in names {
                let edited = self.edit(edit, owner, &name, by_name);
                edited
                    .with_context(|| format!("attribute {name} of {}", owner.label(self.header)))?;
            }
        }
        if pattern.is_some() && !matched {
            self.notices.warn(format!("the regular expression {typed} matches no attribute"));
        }
        Ok(())
    }

    /// Whose attributes to edit, and whether the user named them one by one.
    fn owners(
        &self,
        edit: &AttributeEdit,
        match_types: bool,
    ) -> Result<(Vec<AttributeOwner>, bool)> {
        let (header, typed) = (&*self.header, &edit.owner);
        let variables = |wanted: &dyn Fn(VarId) -> bool| -> Vec<AttributeOwner> {
            (0..header.variables.len())
                .filter(|&var| wanted(var))
                .map(AttributeOwner::Variable)
                .collect()
        };
        if typed.is_empty() {
            if match_types && edit.ty.is_none() {
                self.notices.warn(format!("with -t, the edit of {} needs a type", edit.attribute));
            }
            let suits = |var: VarId| !match_types || edit.ty == Some(header.variables[var].ty);
            return Ok((variables(&suits), false));
        }
        let named = AttributeOwner::named(header, typed);
        if !named.is_empty() {
            return Ok((named, true));
        }
        let Some(pattern) = expression(typed)? else {
            let known = AttributeOwner::all(header).map(|owner| owner.label(header));
            bail!("there is no variable or group {typed}{}", did_you_mean(typed, known));
        };
        let found = variables(&|var| pattern.matches_variable(&header.variable_path(var)));
        ensure!(!found.is_empty(), "the regular expression {typed} matches no variable");
        Ok((found, false))
    }

    fn edit(
        &mut self,
        edit: &AttributeEdit,
        owner: AttributeOwner,
        name: &str,
        by_name: bool,
    ) -> Result<()> {
        if edit.action == EditMode::Delete {
            owner.attributes_mut(self.header).remove(name);
            return Ok(());
        }
        let old = owner.attributes(self.header).get(name).cloned();
        let Some(mut value) = edited(edit, old.as_ref())? else { return Ok(()) };
        if let (AttributeOwner::Variable(var), FILL_VALUE) = (owner, name) {
            let ty = self.header.variables[var].ty;
            value = match as_fill(&value, ty) {
                Ok(fill) => fill,
                // Scripts give one fill to every variable, meaning those that can take it.
                Err(cause) if !by_name && value.len() == 1 => {
                    let label = self.header.label(var);
                    self.notices.warn(format!("{label} is left as it was: {cause}"));
                    return Ok(());
                }
                Err(cause) => return Err(cause),
            };
            let old = old.and_then(|old| as_fill(&old, ty).ok()).filter(|old| *old != value);
            self.refills.extend(old.map(|old| (var, Refill { old, new: value.clone() })));
        }
        owner.attributes_mut(self.header).set(name, value);
        Ok(())
    }
}

fn begins_as_name(typed: &str) -> bool {
    typed.starts_with(|first: char| first.is_alphanumeric() || first == '_')
}

/// The regular expression that `typed` is, if it is one.
fn expression(typed: &str) -> Result<Option<NamePattern<'_>>> {
    Ok(Some(NamePattern::new(typed, || begins_as_name(typed))?).filter(NamePattern::is_expression))
}

/// The attribute's next value, or `None` if the edit leaves it alone.
fn edited(edit: &AttributeEdit, old: Option<&Values>) -> Result<Option<Values>> {
    let Some(ty) = edit.ty.or(old.map(Values::ty)) else { return Ok(None) };
    Ok(match (edit.action, old) {
        (action, None) if !action.creates() => None,
        (EditMode::Create, Some(_)) => None,
        (EditMode::Append | EditMode::Extend | EditMode::Prepend, Some(old)) => {
            ensure!(
                old.ty() == ty,
                "it has type {}, so {ty} values cannot be added to it",
                old.ty()
            );
            let new = edit.value_as(ty)?;
            Some(if edit.action == EditMode::Prepend {
                joined(&new, old)
            } else {
                joined(old, &new)
            })
        }
        _ => Some(edit.value_as(ty)?),
    })
}

fn joined(first: &Values, second: &Values) -> Values {
    let ty = first.ty();
    if ty == DataType::String {
        return Values::from_items(ty, [first.items(), second.items()].concat());
    }
    let mut head = first.bytes();
    // Text after a terminator would be lost on most readers.
    while let (DataType::Char, [rest @ .., 0]) = (ty, head) {
        head = rest;
    }
    Values::from_bytes(ty, ByteOrder::NATIVE, &[head, second.bytes()].concat())
}
