//! What becomes of each variable in the outputs of a climatology.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::Climo;
use crate::cf::models::mpas;
use crate::cf::{MissingRule, Role, Source, ValueKind};
use crate::dataset::{
    DataType, DimId, FieldRef, InMemory, Indices, Number, Span, Values, VarId, Variable,
};
use crate::kernel::Statistic;
use crate::ops::arithmetic::{Operand, span};
use crate::ops::selection::Selection;
use crate::ops::series::{ResultTraits, Series};
use crate::plan::{CycleJob, Decoded, Gaps, MeanCycle, Store, take};

pub(super) struct PeriodMeans {
    /// The first input, with all that is selected of it flattened.
    first: Selection,
    dim: DimId,
    pub cycle: Arc<MeanCycle>,
    /// The variables along the records, each with the steps of one period after another.
    results: BTreeMap<VarId, (Variable, FieldRef)>,
    /// Those of them that a [`CycleJob`] can write straight to the outputs.
    pub direct: BTreeMap<VarId, (Decoded, Store)>,
}

impl PeriodMeans {
    /// Variables that `series` lacks keep the values of `first`.
    pub fn new(
        climo: &Climo,
        first: &Selection,
        series: &Series,
        dim: DimId,
        cycle: Arc<MeanCycle>,
    ) -> Result<Self> {
        let mut flat = first.clone();
        flat.flatten(&Vec::from_iter(0..first.header().dimensions.len()));
        let (results, direct) = Default::default();
        let mut means = Self { first: flat, dim, cycle, results, direct };
        for &var in first.variables.iter().filter(|&&var| series.has(var)) {
            if let Some(axis) = first.header().variables[var].dims.iter().position(|&it| it == dim)
            {
                let (mut variable, field) = means.result(climo, first, series, var, axis)?;
                let steps = means.cycle.steps;
                variable.storage.chunks.iter_mut().for_each(|it| it[axis] = it[axis].min(steps));
                means.results.insert(var, (variable, field));
            }
        }
        Ok(means)
    }

    fn result(
        &mut self,
        climo: &Climo,
        first: &Selection,
        series: &Series,
        var: VarId,
        axis: usize,
    ) -> Result<(Variable, FieldRef)> {
        let (view, averaging, cycle) = (first.view(), climo.averaging(), &self.cycle);
        let (mut variable, label) = (first.variable(var), view.label(var));
        // The time coordinate and its bounds are written anew.
        let time = view.time_axis(self.dim).map(|axis| axis.var);
        let is_replaced = time.is_some_and(|time| view.bounded(var) == time)
            && time.is_some_and(|time| first.variables.contains(&time));
        // A grid that every record repeats, as WRF's is, must be known before any mean to be regridded.
        let is_grid = climo.regrid.is_asked()
            && view.role(var) == Role::Coordinate
            && variable.dims.len() > 1;
        if is_replaced || is_grid || view.role(var) == Role::Text {
            let takes_last = mpas::is_period_end(&variable.name);
            let one = |records: Vec<usize>| records[if takes_last { records.len() - 1 } else { 0 }];
            let (variable, field) = series.stored(var);
            return Ok((
                variable,
                take(field, axis, &Indices::from_iter(cycle.records().map(one))),
            ));
        }
        let method = averaging.method(view, var);
        let mut store =
            averaging.describe(series, view, var, &mut variable, ResultTraits::default());
        if matches!(view.role(var), Role::Bounds(parent) if view.interval_bounds(parent) == Some(var))
        {
            let bounds = series.numbers(var)?;
            let whole = |records: Vec<usize>| {
                records.iter().map(|&record| bounds.as_chunks().0[record]).fold([f64::NAN; 2], span)
            };
            let spans = Vec::from_iter(cycle.records().map(whole));
            let field =
                InMemory::field(&[spans.len(), 2], Values::from_slice(spans.as_flattened()));
            return Ok((variable, store.encode(Decoded { field, gaps: Gaps::NAN })));
        }
        let mut values = series.decoded(var);
        if let Some(gap) = climo.regrid.procedure.gap_in(view) {
            heed_gap(gap, &mut values, &mut store);
        }
        if method.is_coordinate || method.kind != ValueKind::Plain {
            let reduction = averaging.reduction(&method, &Operand::new(values), None);
            let is_weighted = !method.is_coordinate && method.statistic() == Statistic::Mean;
            return Ok((variable, cycle.pooled(&label, reduction, axis, is_weighted, store)));
        }
        let field = cycle.means(&label, &values, axis, store.clone());
        if CycleJob::suits(&values, axis) {
            self.direct.insert(var, (values, store));
        }
        Ok((variable, field))
    }

    /// The means of one period, as an input.
    pub fn period(&self, period: usize, is_climatological: bool) -> Selection {
        let (mut header, view, steps) =
            (self.first.header().clone(), self.first.view(), self.cycle.steps);
        let (name, mut fields) = (&view.dimensions[self.dim].name, BTreeMap::new());
        header.dimensions[self.dim].len = steps;
        for (var, variable) in header.variables.iter_mut().enumerate() {
            let Some(axis) = variable.dims.iter().position(|&dim| dim == self.dim) else {
                continue;
            };
            let Some((result, field)) = self.results.get(&var) else {
                if self.first.variables.binary_search(&var).is_err() {
                    fields.insert(
                        var,
                        Err(anyhow!("it is not among the variables that are averaged")),
                    );
                }
                continue;
            };
            variable.clone_from(result);
            match view.role(var) {
                Role::Bounds(parent)
                    if view.time_axis(self.dim).is_some_and(|it| it.var == parent) =>
                {
                    variable.attributes.inherit_time_units(view.attributes(parent));
                }
                Role::Bounds(_) | Role::Period(_) => {}
                _ if is_climatological => {
                    variable.attributes.add_climatological_method(name, "mean", "years");
                }
                _ => variable.attributes.add_cell_method(&[name], "mean"),
            }
            fields.insert(
                var,
                Ok(take(field.clone(), axis, &Span::new(period * steps, steps).into())),
            );
        }
        let mut selection = self.first.clone();
        selection.revise(header, fields);
        selection
    }
}

/// Skips the value that a model writes in its gaps without declaring it, and writes it there again.
fn heed_gap(gap: f64, values: &mut Decoded, store: &mut Store) {
    let (ty, encoding) = (values.field.ty(), &mut store.encoding);
    if ty.is_float()
        && ty == encoding.raw
        && encoding.declared.is_empty()
        && encoding.rule != MissingRule::Fill
    {
        let gap = Number::Float(if ty == DataType::Float { f64::from(gap as f32) } else { gap });
        (values.gaps.marker, values.gaps.declared) = (Some(gap), true);
        (encoding.declared, encoding.implied) = (vec![gap], None);
    }
}
