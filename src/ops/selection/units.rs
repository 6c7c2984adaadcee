//! `--to-units`: variables in other units, converted as they are read.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::Selection;
use crate::cf::units::UnitConversion;
use crate::cf::{Conformity, Encoding, Marker, Quantity, Source};
use crate::dataset::{FieldRef, VarId, Variable};
use crate::ops::computed::Computed;
use crate::ops::rescaling::Rescaling;
use crate::ops::treatment::{Treatment, WantedUnits};
use crate::plan;

impl Selection {
    /// Variables that are not selected convert too, since one may serve as a mask or a weight.
    pub(super) fn convert_units(&mut self, treatment: &Treatment) -> Result<()> {
        if treatment.options.units.is_empty() {
            return Ok(());
        }
        let (mut changes, view) = (Vec::new(), self.view.clone());
        for var in 0..view.variables.len() {
            if let Some((at, conformity)) = self.wanted_units(var, &treatment.options.units)? {
                changes.push((var, &treatment.options.units[at].units, conformity));
                self.variables.contains(&var).then(|| treatment.note_units(at));
            }
        }
        // Shifts of longitude are in degrees.
        self.flatten(&Vec::from_iter(
            changes.iter().filter_map(|it| self.shifted.get(&it.0).copied()),
        ));
        let (whole, mut header, mut fields) =
            (self.uncut(), self.header().clone(), BTreeMap::new());
        for (var, units, conformity) in changes {
            let variable = &mut header.variables[var];
            if let Conformity::Convertible(conversion) = conformity {
                treatment.note_converted(&variable.name);
                fields.insert(var, whole.converted(var, variable, conversion, treatment));
            }
            // Bounds that state no units go on following their coordinate.
            if variable.attributes.units().is_some() {
                Quantity { units: Some(units.clone()), ..Quantity::of(&variable.attributes) }
                    .write(&mut variable.attributes);
            }
        }
        self.revise(header, fields);
        Ok(())
    }

    /// The position of the units that name the variable, or else of the first that it converts to.
    fn wanted_units(&self, var: VarId, all: &[WantedUnits]) -> Result<Option<(usize, Conformity)>> {
        let (view, owner) = (&self.view, self.view.bounded(var));
        let is_named = |name: &String| {
            *name == view.variables[owner].name || *name == view.variable_path(owner)
        };
        if let Some(at) =
            all.iter().rposition(|wanted| wanted.variable.as_ref().is_some_and(is_named))
        {
            let (label, units) = (view.label(var), &all[at].units);
            return match (view.conversion_to(var, units), view.quantity(var).units) {
                (Some(conformity), _) => Ok(Some((at, conformity))),
                (None, Some(own)) => bail!(
                    "--to-units: {label} is in \"{own}\", which cannot be converted to \"{units}\""
                ),
                (None, None) => bail!("--to-units: {label} has no units; state them with ncatted"),
            };
        }
        let unnamed = all.iter().enumerate().filter(|it| it.1.variable.is_none());
        let found = unnamed
            .into_iter()
            .find_map(|(at, wanted)| Some((at, view.conversion_to(var, &wanted.units)?)));
        // The units of a longitude or a latitude also say which it is.
        let is_angle = view.role(owner).is_coordinate()
            && view.quantity(owner).units.is_some()
            && view.full_turn(owner).is_some();
        Ok(found.filter(|_| !is_angle))
    }

    /// The stored values of `var` after the conversion, which `variable` is made to describe.
    fn converted(
        &self,
        var: VarId,
        variable: &mut Variable,
        conversion: UnitConversion,
        treatment: &Treatment,
    ) -> Result<FieldRef> {
        let (encoding, label) =
            (self.view.encoding(var, treatment.options.missing), self.view.label(var));
        let notices = treatment.notices.about(self.path());
        let values = plan::decode(self.field(var)?, &encoding, &label, &notices);
        let (scale, offset) = conversion.linear();
        let rescaling = Rescaling::Units(scale, offset);
        let ty = rescaling.holder(encoding.decoded());
        // A marker such as 0 or -99 may be a value in the new units.
        let is_small = encoding.declared.iter().any(|marker| marker.to_f64().abs() < 1e15);
        let fill = ty.default_fill().filter(|_| is_small || encoding.excludes_values());
        if fill.is_some() {
            Marker::MissingValue.remove(&mut variable.attributes);
        }
        let computed = Computed { ty, keeps_range: false, ..Computed::new(&encoding) };
        let mut store = computed.describe(variable, &format!("{label} in its new units"), &notices);
        if let Some(fill) = fill {
            Marker::Fill.declare(variable, fill);
            store.encoding = Encoding::of(variable, encoding.rule);
        }
        Ok(store.encode(rescaling.apply(&values)))
    }
}
