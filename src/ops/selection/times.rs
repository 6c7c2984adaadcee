//! `--set-time`, `--shift-time`, `--center-time` and `--time-units` on the selected records.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Selection;
use crate::cf::models::cesm;
use crate::cf::time::{RepairedAxis, TimeRepairs};
use crate::cf::{Encoding, Reference, Role};
use crate::dataset::{
    Attributes, DataType, DimId, Dimension, Header, InMemory, Storage, Values, VarId, Variable,
};
use crate::ops::Context;

impl Selection {
    /// The time dimensions of the selected variables. Where there is none, a new axis goes to the record dimension.
    pub fn repaired_dimensions(&self, repairs: &TimeRepairs) -> Vec<DimId> {
        let used: Vec<DimId> = self.used_dimensions().into_keys().collect();
        let mut dims: Vec<DimId> =
            used.iter().copied().filter(|&dim| self.view.is_time_dimension(dim)).collect();
        if dims.is_empty() && repairs.series.is_some() {
            dims.extend(used.into_iter().find(|&dim| self.view.dimensions[dim].unlimited));
        }
        dims
    }

    pub fn repair_times(&mut self, context: &Context) -> Result<()> {
        let repairs = &context.treatment.options.times;
        if !repairs.is_asked() {
            return Ok(());
        }
        let dims = self.repaired_dimensions(repairs);
        self.flatten(&dims);
        for dim in dims {
            context.treatment.note_times();
            let axis = repairs.apply(self, dim)?;
            axis.remark.iter().for_each(|remark| context.notices.warn(remark));
            if repairs.changes_dates() {
                self.leave_out_dates(dim, context);
            }
            self.replace_times(dim, &axis);
        }
        Ok(())
    }

    /// Some models keep their dates a second time, in forms that would now be wrong.
    fn leave_out_dates(&mut self, dim: DimId, context: &Context) {
        let view = self.view.clone();
        let texts = view.time_axis(dim).map(|axis| axis.variables()).unwrap_or_default();
        let is_stale = |var: &mut VarId| {
            let (variable, role) = (&view.variables[*var], view.role(*var));
            let is_period = matches!(role, Role::Period(_));
            variable.dims.contains(&dim)
                && (is_period
                    || cesm::is_date(&variable.name)
                    || (role == Role::Text && texts.contains(var)))
        };
        let names: Vec<String> =
            self.variables.extract_if(.., is_stale).map(|var| view.label(var)).collect();
        if !names.is_empty() {
            context.notices.warn(format!(
                "{} would still tell the old dates, and so the output lacks them",
                names.join(", ")
            ));
        }
    }

    fn replace_times(&mut self, dim: DimId, axis: &RepairedAxis) {
        let (view, mut header, mut fields) =
            (self.view.clone(), self.header().clone(), BTreeMap::new());
        let Dimension { group, name, len, .. } = view.dimensions[dim].clone();
        let add = |header: &mut Header, name: String, dims: Vec<DimId>| {
            let (ty, attributes, storage) =
                (DataType::Double, Attributes::default(), Storage::default());
            header.variables.push(Variable { group, name, ty, dims, attributes, storage });
            header.variables.len() - 1
        };
        let counted = view
            .time_axis(dim)
            .map(|axis| axis.var)
            .filter(|&var| view.variables[var].ty.is_numeric());
        let known = counted.or(view.own_coordinate(dim));
        let time = known.unwrap_or_else(|| add(&mut header, name, vec![dim]));
        fields.insert(time, Ok(InMemory::field(&[len], Values::from_slice(&axis.values))));
        if let Some(ends) = &axis.ends {
            let bounds = known.and_then(|time| view.interval_bounds(time)).unwrap_or_else(|| {
                let mut name = format!("{}_bnds", header.variables[time].name);
                while view.find(group, &name).is_some() {
                    name.insert_str(0, "new_");
                }
                Reference::Bounds.set(&mut header.variables[time].attributes, &name);
                header.dimensions.push(Dimension::of_ends(group, &view.dimensions));
                let ends = header.dimensions.len() - 1;
                add(&mut header, name, vec![dim, ends])
            });
            fields.insert(
                bounds,
                Ok(InMemory::field(&[len, 2], Values::from_slice(ends.as_flattened()))),
            );
        }
        for &var in fields.keys() {
            let variable = &mut header.variables[var];
            variable.ty = DataType::Double;
            variable
                .attributes
                .0
                .retain(|it| !Encoding::is_attribute(&it.name) && !it.describes_values());
            if var == time || variable.attributes.units().is_some() {
                axis.label(&mut variable.attributes);
            }
        }
        let added = view.variables.len()..header.variables.len();
        self.revise(header, fields);
        self.bring_along(added);
    }
}
