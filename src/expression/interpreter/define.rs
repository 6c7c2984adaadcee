//! Gives a variable its place in the output, and the attributes and storage that suit its values.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::Interpreter;
use super::attributes::declare_fill;
use crate::cf::{Encoding, Marker};
use crate::dataset::{Attributes, Number, Storage, Values};
use crate::expression::array::{Array, ArrayAxis, InheritedMetadata, Missing, Packed};
use crate::expression::symbols::{ScriptVariable, VariableChange};
use crate::expression::syntax::NameReference;

impl Interpreter {
    /// Makes a variable with the value's type and shape. It has the attributes of the value's
    /// ancestor and, if it `inherits`, those of the variable that it replaces.
    pub(super) fn define(
        &mut self,
        name: &str,
        ram: bool,
        inherits: bool,
        value: Array,
    ) -> Result<()> {
        let whole = |axis: &ArrayAxis| matches!(axis, ArrayAxis::Whole(_));
        let value = match value.elements() == 1 && !value.axes.iter().all(whole) {
            true => self.conformed(value, &[], &[])?,
            false => value,
        };
        ensure!(
            ram || value.axes.iter().all(whole),
            "the right side is {}, so {name} needs dimensions of its own: defdim(\"n\",{}); {name}[$n]=...",
            self.symbols.describe(&value.axes, value.shape()),
            value.elements()
        );
        let dims: Vec<_> = value.axes.iter().filter_map(|axis| axis.dim()).collect();
        let old = self
            .symbols
            .exists(name)
            .then(|| self.symbols.variable(name, &self.calculator).cloned());
        let old = old.transpose()?;
        let has_own_range = old.as_ref().is_some_and(|old| old.has_own_range);
        let inherited = old.as_ref().filter(|_| inherits).map(|old| &old.description);

        let mut attributes = Attributes::default();
        for source in value.ancestor.iter().chain(inherited) {
            let is_ancestor =
                value.ancestor.as_ref().is_some_and(|ancestor| ancestor.name == source.name);
            let keeps_range =
                (is_ancestor && value.in_range) || (has_own_range && source.name == name);
            for attribute in source.attributes.iter() {
                let name = attribute.name.as_str();
                if !Encoding::is_storage_attribute(name)
                    && (keeps_range || !Encoding::is_range_attribute(name))
                {
                    attributes.set(name, attribute.value.clone());
                }
            }
        }
        if value.ancestor.iter().chain(inherited).any(|source| source.had_codes) {
            attributes.drop_categories();
        }
        attributes.0.sort_by(|a, b| a.name.cmp(&b.name));
        let like = inherited.filter(|old| old.dims == dims).or(value.ancestor.as_ref());
        let storage = like.map(|like| storage_like(like, &dims)).unwrap_or_default();

        let packed = value.packed.clone();
        let value = self.calculator.filled(value)?;
        let array = Array {
            missing: self.calculator.marks(value.ty(), value.fill),
            fill: value.fill,
            in_range: true,
            ..Array::new(value.values, value.axes)
        };
        match &packed {
            None => declare_fill(&mut attributes, &array, self.calculator.rule)?,
            Some(packed) => declare_packing(&mut attributes, packed)?,
        }
        let description = Rc::new(InheritedMetadata {
            name: name.to_owned(),
            dims,
            attributes,
            storage,
            had_codes: false,
        });
        let mut variable = ScriptVariable {
            description,
            array,
            encoded: None,
            is_defined: true,
            has_own_range,
            touches: 0,
        };
        if let Some(packed) = packed {
            variable.decode(packed.encoded.clone(), &self.calculator);
        }
        let table = if ram { &mut self.symbols.ram } else { &mut self.symbols.variables };
        table.insert(name.to_owned(), variable);
        self.symbols.note_change(name, VariableChange::Values);
        self.adopt_loose_attributes(name)
    }

    /// Gives a new variable the attributes that were set before it existed.
    fn adopt_loose_attributes(&mut self, name: &str) -> Result<()> {
        let earlier =
            (name != NameReference::GLOBAL).then(|| self.symbols.loose.remove(name)).flatten();
        let variable = self.symbols.variable(name, &self.calculator)?;
        for attribute in earlier.unwrap_or_default().0 {
            let attributes = &mut Rc::make_mut(&mut variable.description).attributes;
            let suits = attribute.name != Marker::Fill.name()
                || attribute.value.ty() == variable.array.ty();
            if suits && attributes.get(&attribute.name).is_none() {
                attributes.0.push(attribute);
            }
        }
        Ok(())
    }

    /// A variable whose values are about to change. It is unpacked, and from now on in the output.
    pub fn modify(&mut self, name: &str) -> Result<&mut ScriptVariable> {
        self.symbols.variable(name, &self.calculator)?;
        self.symbols.note_change(name, VariableChange::Values);
        let variable = self.symbols.variable(name, &self.calculator)?;
        if variable.encoded.take().is_some() {
            variable.array = self.calculator.filled(variable.array.clone())?;
            variable.array.missing =
                self.calculator.marks(variable.array.ty(), variable.array.fill);
            let InheritedMetadata { attributes, had_codes, .. } =
                Rc::make_mut(&mut variable.description);
            attributes.0.retain(|attribute| !Encoding::is_storage_attribute(&attribute.name));
            if std::mem::take(had_codes) {
                attributes.drop_categories();
            }
            declare_fill(attributes, &variable.array, self.calculator.rule)?;
            if !variable.array.in_range {
                forget_range(variable);
            }
        }
        if let Missing::Marked(_, mask) = &mut variable.array.missing {
            *mask = None;
        }
        variable.is_defined = true;
        Ok(variable)
    }
}

/// Drops the valid range of a variable that is given `value`, unless that is part of the variable
/// itself, a gap, or a number within the range.
pub fn forget_range_unless_own(variable: &mut ScriptVariable, value: &Array) {
    let InheritedMetadata { name, attributes, .. } = &*variable.description;
    let is_own = value.in_range && value.ancestor.as_ref().is_some_and(|it| it.name == *name);
    let is_harmless = |number: Number| {
        variable.array.fill.is_some_and(|fill| fill.value == number) || attributes.admits(number)
    };
    if !is_own && !value.known_number().is_some_and(is_harmless) {
        forget_range(variable);
    }
}

fn forget_range(variable: &mut ScriptVariable) {
    let attributes = &variable.description.attributes;
    let has_range = attributes.iter().any(|it| Encoding::is_range_attribute(&it.name));
    if has_range && !variable.has_own_range {
        Rc::make_mut(&mut variable.description).attributes.drop_ranges();
    }
    variable.array.in_range = true;
}

fn declare_packing(attributes: &mut Attributes, packed: &Packed) -> Result<()> {
    let encoding = &packed.encoded.encoding;
    let one = |ty, number| {
        Values::from_numbers(ty, &[number]).context("the packing does not fit its type")
    };
    let had_missing_value = Marker::MissingValue.remove(attributes).is_some();
    Marker::Fill.remove(attributes);
    let mut leading = packed.factors.clone();
    if let Some(&fill) = encoding.declared.first() {
        Marker::Fill.set(&mut leading, one(encoding.stored, fill)?);
        if had_missing_value {
            Marker::MissingValue.set(attributes, one(encoding.stored, fill)?);
        }
    }
    attributes.0.splice(..0, leading.0);
    Ok(())
}

/// The storage of `like`, on other dimensions. Each keeps its chunk size.
fn storage_like(like: &InheritedMetadata, dims: &[usize]) -> Storage {
    let size =
        |chunks: &[usize], dim| Some(*chunks.get(like.dims.iter().position(|old| old == dim)?)?);
    let chunks = like.storage.chunks.as_ref().filter(|_| !dims.is_empty());
    let chunks = chunks.and_then(|chunks| dims.iter().map(|dim| size(chunks, dim)).collect());
    Storage { chunks, ..like.storage.clone() }
}
