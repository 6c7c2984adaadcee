//! Assignments: to a new variable, an old one, a hyperslab, or under `where`.

use std::borrow::Cow;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::Interpreter;
use super::attributes::declare_fill;
use super::define::forget_range_unless_own;
use super::slabs::Slab;
use crate::dataset::{DataType, Field, Region, Values};
use crate::expression::array::{Array, ArrayAxes, ArrayAxis, Fit, Matching, ValueOrigin};
use crate::expression::graph::{Node, NodeRef, Shape};
use crate::expression::symbols::{ScriptVariable, VariableChange};
use crate::expression::syntax::{AssignmentTarget, BinaryOp, Expr, NameReference, SourceSpan};

pub struct AssignmentResult<'a> {
    pub reference: Cow<'a, NameReference>,
    pub slab: Option<Slab>,
    /// The old value, after `++` or `--`.
    pub before: Option<Array>,
}

impl Interpreter {
    /// Without a `value`, the update is by 1.
    pub(super) fn assign<'a>(
        &mut self,
        target: &'a AssignmentTarget,
        update: Option<BinaryOp>,
        value: Option<&Expr>,
        place: &SourceSpan,
    ) -> Result<AssignmentResult<'a>> {
        let reference = self.at(&target.place, |this| this.resolve(&target.reference))?;
        let (NameReference::Variable { name: label, .. }
        | NameReference::Attribute { owner: label, .. }
        | NameReference::Pointer { owner: label, .. }) = &*reference;
        self.calculator.graph.label.clone_from(label);

        let cast = target.cast.as_ref().map(|names| self.axes(names)).transpose()?;
        let outer = (std::mem::replace(&mut self.cast, cast), self.selection.take());
        let operand = value.map(|value| self.evaluate(value)).transpose()?;
        let cast = std::mem::replace(&mut self.cast, outer.0);
        self.selection = outer.1;
        self.calculator.graph.label.clone_from(label);

        let subscripts = target.subscripts.as_ref();
        let slab = self.at(&target.place, |this| {
            subscripts.map(|all| this.slab(&reference, all)).transpose()
        })?;
        let (mut new, mut before) = (operand.unwrap_or_else(|| Array::scalar(1_i8)), None);
        if let Some(operator) = update {
            let old = self.at(&target.place, |this| this.read(&reference, slab.as_ref()))?;
            before = value.is_none().then(|| old.clone());
            new = self.updated(old, operator, new, place)?;
        }
        match &*reference {
            NameReference::Variable { name, ram } => {
                if *ram {
                    self.take_into_ram(name, slab.is_some() || self.selection.is_some())?;
                }
                match (&slab, self.selection.clone()) {
                    (Some(_), Some(_)) => {
                        bail!("where assigns whole variables; copy the hyperslab to one first")
                    }
                    (Some(slab), None) => self.assign_slab(name, slab, new, place)?,
                    (None, Some(selection)) => self.assign_selected(name, selection, new, place)?,
                    (None, None) => self.assign_whole(name, *ram, cast, new, place)?,
                }
            }
            NameReference::Attribute { owner, name } | NameReference::Pointer { owner, name } => {
                ensure!(cast.is_none(), "an attribute has no dimensions");
                ensure!(self.selection.is_none(), "where assigns variables, not attributes");
                if let Some(slab) = &slab {
                    let old = self.attribute(owner, name)?;
                    let mut all = Node::known(&[old.len()], old.clone());
                    let part = self.conformed(new, &slab.axes, &slab.shape)?;
                    let part = self.calculator.convert(part, all.ty(), place)?;
                    let part = self.calculator.filled(part)?.values;
                    self.calculator.graph.paste(&mut all, &slab.region, &part)?;
                    new = Array::list(all);
                }
                self.set_attribute(owner, name, new, place)?;
            }
        }
        Ok(AssignmentResult { reference, slab, before })
    }

    /// The result of `+=` and its kin, which keep the shape of their left side.
    fn updated(
        &mut self,
        old: Array,
        operator: BinaryOp,
        operand: Array,
        place: &SourceSpan,
    ) -> Result<Array> {
        old.ensure_numeric()?;
        let operand = match self.calculator.gives_way(&operand, old.ty()) {
            true => self.calculator.convert(operand, old.ty(), place)?,
            false => operand,
        };
        let operand = match operand.elements() {
            1 if operand.axes.is_empty() => operand,
            _ => self.conformed(operand, &old.axes, old.shape())?,
        };
        self.calculator.binary(operator, old, operand, place)
    }

    /// Prepares for an assignment to `*name`, which starts from the variable's values if `partial`.
    fn take_into_ram(&mut self, name: &str, partial: bool) -> Result<()> {
        if self.symbols.ram.contains_key(name) {
            return Ok(());
        }
        ensure!(
            self.symbols.change(name) != Some(VariableChange::Values),
            "{name} is in the output already, and cannot become a RAM variable; leave out the *"
        );
        if partial {
            let copy = self.symbols.variable(name, &self.calculator)?.clone();
            self.symbols.ram.insert(name.to_owned(), copy);
        }
        Ok(())
    }

    pub(super) fn conformed(
        &mut self,
        mut value: Array,
        axes: &[ArrayAxis],
        shape: &[usize],
    ) -> Result<Array> {
        // Text may be shorter than its variable.
        if let ([len], [ArrayAxis::Plain], Some(text)) =
            (shape, &value.axes[..], value.values.values())
            && text.ty() == DataType::Char
            && text.len() < *len
        {
            let (len, own) = (*len, Region::whole(value.shape()));
            let pad = move |mut inputs: Vec<Values>| {
                let mut padded = Values::text("\0").repeated(len);
                padded.paste(&[len], &own, inputs.swap_remove(0));
                Ok(padded)
            };
            value.values =
                self.calculator.graph.whole(&[&value.values], DataType::Char, shape, pad)?;
        }
        let fit = Fit::of(&value, axes, shape, Matching::Assignment).with_context(|| {
            let (own, wanted) = (
                self.symbols.describe(&value.axes, value.shape()),
                self.symbols.describe(axes, shape),
            );
            format!("the right side is {own}, which does not fit {wanted} on the left")
        })?;
        self.calculator.fitted(value, fit, axes, shape)
    }

    pub fn assign_whole(
        &mut self,
        name: &str,
        ram: bool,
        cast: Option<(ArrayAxes, Shape)>,
        mut value: Array,
        place: &SourceSpan,
    ) -> Result<()> {
        let in_ram = self.symbols.ram.contains_key(name);
        let is_new = !self.symbols.exists(name) || (ram && !in_ram);
        let was_assigned = in_ram || self.symbols.change(name) == Some(VariableChange::Values);
        if let Some((axes, shape)) = &cast {
            value = self.conformed(value, axes, shape)?;
        }
        if !is_new && value.packed.is_none() {
            let ScriptVariable { array: old, is_defined, .. } =
                self.symbols.variable(name, &self.calculator)?;
            let keeps_form = match &cast {
                Some((axes, _)) => was_assigned && *axes == old.axes,
                None => {
                    !ram || Fit::of(&value, &old.axes, old.shape(), Matching::Assignment).is_some()
                }
            };
            if *is_defined && keeps_form {
                let old = old.clone();
                // A file that is edited gets the type that a new file would.
                let is_from_file = self.symbols.is_existing(name) && !in_ram;
                let rounds = value.ty().is_float() && !self.calculator.gives_way(&value, old.ty());
                if !(is_from_file && rounds) {
                    return self.assign_again(name, value, place);
                }
                value = self.conformed(value, &old.axes, old.shape())?;
            }
        }
        self.define(name, ram || in_ram, cast.is_none(), value)
    }

    /// A variable that is already in the output keeps its type, shape and attributes.
    fn assign_again(&mut self, name: &str, value: Array, place: &SourceSpan) -> Result<()> {
        let old = self.symbols.variable(name, &self.calculator)?.array.clone();
        let value = self.calculator.convert(value, old.ty(), place)?;
        let value = self.conformed(value, &old.axes, old.shape())?;
        let value = self.calculator.filled(Array { fill: value.fill.or(old.fill), ..value })?;
        let (missing, rule) = (self.calculator.marks(old.ty(), value.fill), self.calculator.rule);
        let variable = self.modify(name)?;
        forget_range_unless_own(variable, &value);
        variable.array = Array { values: value.values, fill: value.fill, missing, ..old };
        if variable.array.fill != old.fill {
            declare_fill(
                &mut Rc::make_mut(&mut variable.description).attributes,
                &variable.array,
                rule,
            )?;
        }
        Ok(())
    }

    fn assign_slab(
        &mut self,
        name: &str,
        slab: &Slab,
        value: Array,
        place: &SourceSpan,
    ) -> Result<()> {
        let value = self.conformed(value, &slab.axes, &slab.shape)?;
        let patch = self.stored_in(name, value, None, place)?;
        let variable = self.symbols.variable(name, &self.calculator)?;
        self.calculator.graph.paste(&mut variable.array.values, &slab.region, &patch)
    }

    fn assign_selected(
        &mut self,
        name: &str,
        selection: Array,
        value: Array,
        place: &SourceSpan,
    ) -> Result<()> {
        if !self.symbols.exists(name) {
            bail!("where changes only variables that exist, and {}", self.symbols.unknown(name));
        }
        let old = self.peek_variable(name)?;
        old.ensure_numeric()?;
        let (axes, shape) = (&old.axes, old.shape());
        let fit = Fit::of(&selection, axes, shape, Matching::Operand).with_context(|| {
            let mask = self.symbols.describe(&selection.axes, selection.shape());
            format!(
                "the mask is {mask}, which does not fit {name}{}",
                self.symbols.describe(axes, shape)
            )
        })?;
        let selection = self.calculator.fitted(selection, fit, axes, shape)?;
        let (value, unused) = match value.elements() {
            1 => (value, None),
            _ => {
                let rest =
                    self.calculator.against_zero(BinaryOp::Equal, selection.clone(), place)?;
                (self.conformed(value, axes, shape)?, Some(rest.values))
            }
        };
        let new = self.stored_in(name, value, unused, place)?;
        let array = &mut self.symbols.variable(name, &self.calculator)?.array;
        array.values = self.calculator.select(&selection.values, &new, &array.values)?;
        Ok(())
    }

    /// Readies a variable for a change of some elements, and gives `value` as it stores them.
    fn stored_in(
        &mut self,
        name: &str,
        value: Array,
        unused: Option<NodeRef>,
        place: &SourceSpan,
    ) -> Result<NodeRef> {
        let ty = self.modify(name)?.array.ty();
        let value = self.calculator.convert_except(value, ty, unused.clone(), place)?;
        let value = match self.symbols.variable(name, &self.calculator)?.array.fill {
            None => self.calculator.with_declared_gaps(value, unused.as_ref())?,
            Some(_) => value,
        };
        let variable = self.symbols.variable(name, &self.calculator)?;
        if variable.array.fill.is_none() && value.fill.is_some() {
            variable.array.fill = value.fill;
            variable.array = self.calculator.filled(variable.array.clone())?;
            variable.array.missing = self.calculator.marks(ty, value.fill);
            declare_fill(
                &mut Rc::make_mut(&mut variable.description).attributes,
                &variable.array,
                self.calculator.rule,
            )?;
        }
        forget_range_unless_own(variable, &value);
        let fill = variable.array.fill;
        // A value copied from another variable is data, even if it equals this one's fill.
        let is_foreign = value.fill.is_some_and(|own| Some(own.value) != fill.map(|it| it.value));
        let origin = if is_foreign { ValueOrigin::Computed } else { value.origin };
        Ok(self.calculator.filled_as_declared(Array { fill, origin, ..value })?.values)
    }
}
