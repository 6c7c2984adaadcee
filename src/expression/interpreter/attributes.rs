//! Reads and sets attributes, and keeps a variable's gaps in step with those that declare them.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::Interpreter;
use crate::cf::{Encoding, Marker, MissingRule};
use crate::dataset::{self, Attributes, Field, Header, Number, Values};
use crate::expression::array::{Array, DeclaredFill, Encoded};
use crate::expression::graph::Interrupted;
use crate::expression::symbols::VariableChange;
use crate::expression::syntax::{NameReference, SourceSpan};

impl Interpreter {
    pub fn attribute(&self, owner: &str, name: &str) -> Result<&Values> {
        if self.unknowns.attributes.iter().any(|assumed| assumed == name) {
            bail!(Interrupted);
        }
        self.symbols.attribute(owner, name)
    }

    /// Notes that attributes of this name hold stand-ins, from which nothing may be concluded.
    pub fn doubt_attribute(&mut self, name: &str) {
        if !self.unknowns.attributes.iter().any(|assumed| assumed == name) {
            self.unknowns.attributes.push(name.to_owned());
        }
        self.unknowns.assumed = true;
    }

    pub fn set_attribute(
        &mut self,
        owner: &str,
        name: &str,
        value: Array,
        place: &SourceSpan,
    ) -> Result<()> {
        let declares = Marker::named(name).is_some();
        let mut value = value;
        if name == Marker::Fill.name() && self.symbols.exists(owner) {
            ensure!(value.elements() == 1, "a fill value is one value, not {}", value.elements());
            let variable = self.symbols.variable(owner, &self.calculator)?;
            let ty = variable.stored().ty();
            let bare = Array::list(self.calculator.filled(value)?.values);
            value = self.calculator.convert(bare, ty, place)?;
        }
        let stored = self.calculator.filled(value)?.values;
        let values = match self.calculator.graph.values(&stored) {
            Err(error)
                if error.is::<Interrupted>() && !declares && stored.elements() <= 1 << 20 =>
            {
                self.doubt_attribute(name);
                let mut stand_in = Values::unfilled(stored.ty(), stored.elements());
                stand_in.bytes_mut().fill(0);
                stand_in
            }
            values => values?,
        };
        self.edit_attributes(owner, name, |attributes| attributes.set(name, values))
    }

    pub fn remove_attribute(&mut self, owner: &str, name: &str) -> Result<()> {
        if owner == NameReference::GLOBAL {
            self.symbols.removed_globals.push(name.to_owned());
        }
        self.edit_attributes(owner, name, |attributes| drop(attributes.remove(name)))
    }

    /// `edit` changes the attribute `name`.
    fn edit_attributes(
        &mut self,
        owner: &str,
        name: &str,
        edit: impl FnOnce(&mut Attributes),
    ) -> Result<()> {
        if !self.symbols.exists(owner) {
            edit(self.symbols.loose.entry(owner.to_owned()).or_default());
            return Ok(());
        }
        // netCDF-4 cannot change the fill value of data that is already written.
        let marker = Marker::named(name);
        let change = if marker == Some(Marker::Fill) {
            VariableChange::Values
        } else {
            VariableChange::Attributes
        };
        self.symbols.variable(owner, &self.calculator)?;
        self.symbols.note_change(owner, change);
        let variable = self.symbols.variable(owner, &self.calculator)?;
        edit(&mut Rc::make_mut(&mut variable.description).attributes);
        variable.has_own_range |= Encoding::is_range_attribute(name);
        let heeded = marker.is_some() && self.calculator.rule != MissingRule::Fill;
        if marker == Some(Marker::Fill) || heeded { self.redeclare(owner) } else { Ok(()) }
    }

    /// Reads anew, from its attributes, which of a variable's stored values are missing.
    fn redeclare(&mut self, name: &str) -> Result<()> {
        let variable = self.symbols.variable(name, &self.calculator)?;
        let stored = variable.stored().clone();
        let described = dataset::Variable {
            group: Header::ROOT,
            name: name.to_owned(),
            ty: stored.ty(),
            dims: Vec::new(),
            attributes: variable.description.attributes.clone(),
            storage: Default::default(),
        };
        let encoding = Encoding::of(&described, self.calculator.rule);
        if let Some(old) = &variable.encoded {
            let encoding = Encoding { packing: old.encoding.packing, ..encoding };
            variable.decode(Rc::new(Encoded { stored, encoding }), &self.calculator);
            return Ok(());
        }
        let formal = Marker::Fill.get(&described.attributes).is_some();
        let declared = encoding.declared.first().and_then(|fill| fill.as_type(described.ty));
        variable.array.fill = declared.map(|value| DeclaredFill { value, formal });
        variable.array.missing = self.calculator.marks(described.ty, variable.array.fill);
        Ok(())
    }
}

/// Makes the attributes of an array's variable declare the array's fill value, and no other.
pub fn declare_fill(attributes: &mut Attributes, array: &Array, rule: MissingRule) -> Result<()> {
    let ty = array.ty();
    if !ty.is_numeric() {
        attributes.0.retain(|old| old.name != Marker::Fill.name() || old.value.ty() == ty);
        return Ok(());
    }
    let listed: Vec<Number> =
        Marker::MissingValue.numbers(attributes).iter().filter_map(|it| it.as_type(ty)).collect();
    let stored = |fill: DeclaredFill| {
        Values::from_numbers(ty, &[fill.value]).context("the fill value does not fit its type")
    };
    match array.fill.filter(|fill| fill.formal || listed.first() != Some(&fill.value)) {
        None => drop(Marker::Fill.remove(attributes)),
        Some(fill) => Marker::Fill.set(attributes, stored(fill)?),
    }
    // Every gap holds the fill value by now, so any other marker could only hide a result.
    let is_other =
        |marker: &Number| !marker.is_nan() && array.fill.is_none_or(|it| it.value != *marker);
    if rule != MissingRule::Fill && listed.iter().any(is_other) {
        match array.fill {
            Some(fill) => Marker::MissingValue.set(attributes, stored(fill)?),
            None => drop(Marker::MissingValue.remove(attributes)),
        }
    }
    Ok(())
}
