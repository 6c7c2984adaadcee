//! ncra: what becomes of each variable along the records.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::folding::Folding;
use super::inputs::RecordInputs;
use super::{RecordAverage, Records, append};
use crate::cf::models::mpas;
use crate::cf::time::Period;
use crate::cf::{Encoding, Quantity, Role, Source, ValueKind};
use crate::dataset::{Attributes, FieldRef, InMemory, Values, VarId, Variable};
use crate::kernel::Statistic::*;
use crate::ops::Context;
use crate::ops::arithmetic::{
    Abscissa, Masks, Operand, SecondInput, VariableTreatment, add_statistic,
};
use crate::ops::draft::Draft;
use crate::ops::series::ResultTraits;
use crate::plan::{self, Decoded, Gaps, Notice, Notices, Plan, Reduction, Store, take};

/// A larger chunk is cut down to the records that the output has.
const MAX_IDLE_CHUNK_ELEMENTS: usize = 4096;

struct RecordVariables<'a> {
    average: &'a RecordAverage,
    records: &'a Records,
    inputs: &'a RecordInputs,
    foldings: &'a [Folding<'a>],
    masks: Option<Masks<'a>>,
    second: SecondInput<'a>,
    notices: &'a Notices,
}

/// What a variable becomes.
enum AveragedVariable {
    Text(FieldRef),
    Known(Decoded),
    /// With what it is taken against measures.
    Reduced(Box<Reduction>, Option<Quantity>),
    LeftOut,
}

pub(super) fn plan(
    average: &RecordAverage,
    records: &Records,
    inputs: &RecordInputs,
    context: &Context,
) -> Result<Plan> {
    let (request, averaging) = (&records.request, &average.averaging);
    let joined = average.needs_joined_inputs().then(|| inputs.joined());
    let folding = |axis| Folding::new(average, records, inputs, joined.as_ref(), axis, context);
    let foldings: Vec<Folding> = inputs.axes.iter().map(folding).collect::<Result<_>>()?;
    let whole = joined.as_ref().unwrap_or(&inputs.first);
    let masks = averaging
        .mask
        .as_ref()
        .map(|mask| Masks::open(mask, whole, request, context))
        .transpose()?;
    let second = SecondInput::open(&averaging.asked, whole, request, context)?;
    let mut variables = RecordVariables {
        average,
        records,
        inputs,
        foldings: &foldings,
        masks,
        second,
        notices: &context.notices,
    };
    if inputs.appends {
        return Ok(append::output(records, inputs, variables.lengthened()?, context)?.into());
    }
    let mut draft = Draft::new(request, context, &inputs.first);
    foldings.iter().for_each(|folding| draft.dimensions[folding.axis.dim].len = folding.count);
    for &var in &inputs.first.variables {
        match inputs.axis_of(var) {
            Some((which, at)) => variables.add(&mut draft, var, &foldings[which], at)?,
            None => drop(draft.copy(var)?),
        }
    }
    if let Some(words) = variables.masks.and_then(|masks| masks.unused()) {
        bail!(
            "{words}, and no variable along the records has all of those, so it would have no effect; name another"
        );
    }
    variables.second.finish()?;
    Ok(draft.finish()?.into())
}

impl RecordVariables<'_> {
    /// `at` is the place of the record axis among the variable's.
    fn add(&mut self, draft: &mut Draft, var: VarId, folding: &Folding, at: usize) -> Result<()> {
        let (RecordInputs { first, series, .. }, average) = (self.inputs, self.average);
        let method = average.averaging.method(first.view(), var);
        let baseline = folding.baseline.as_ref().filter(|_| self.departs(var, &method));
        if average.keeps_records() && baseline.is_none() {
            let (variable, field) = series.stored(var);
            draft.transfer(variable, take(field, at, &folding.axis.choice.indices));
            return Ok(());
        }
        let dimension = &first.header().dimensions[folding.axis.dim].name;
        if let Some(time) = folding.time.as_ref().filter(|time| time.replaces(var)) {
            time.add(draft, first, var, self.notices, |attributes| {
                self.annotate(attributes, dimension, var)
            });
            return Ok(());
        }
        let mut variable = first.variable(var);
        self.annotate(&mut variable.attributes, dimension, var);
        trim_chunks(&mut variable, at, folding.count);
        let traits = ResultTraits {
            has_gaps: (folding.has_gaps() && !method.is_coordinate)
                || baseline.is_some_and(|it| it.has_gaps),
            are_departures: baseline.is_some(),
            are_standardized: baseline.is_some() && average.departures.standardizes(),
            x: None,
        };
        let describe = |variable: &mut Variable, traits| {
            average.averaging.describe(series, first.view(), var, variable, traits)
        };
        match self.outcome(var, folding, at)? {
            AveragedVariable::Text(field) => drop(draft.transfer(variable, field)),
            AveragedVariable::Known(values) => {
                let store = describe(&mut variable, traits);
                draft.transfer(variable, store.encode(values));
            }
            AveragedVariable::Reduced(reduction, x) => {
                let store = describe(&mut variable, ResultTraits { x: x.as_ref(), ..traits });
                add_statistic(draft, variable, &method, *reduction, store)?;
            }
            AveragedVariable::LeftOut => {}
        }
        Ok(())
    }

    /// Each variable with the existing output's records and then the results, in its own encoding.
    fn lengthened(&mut self) -> Result<BTreeMap<VarId, (Variable, FieldRef)>> {
        let (first, averaging, notices) =
            (&self.inputs.first, &self.average.averaging, self.notices);
        let mut lengthened = BTreeMap::new();
        for &var in &first.variables {
            let Some((which, at)) = self.inputs.axis_of(var) else { continue };
            let (mut variable, label) = (first.variable(var), first.header().label(var));
            let (method, range_label) =
                (averaging.method(first.view(), var), format!("the range of {label}"));
            let holds =
                method.named.keeps_range() && (averaging.asked.normalise || method.is_coordinate);
            if !holds || notices.is_widened(&range_label) {
                variable.drop_ranges();
            }
            let mut store =
                Store::new(Encoding::of(&variable, self.records.request.missing), &label, notices);
            let refusal = format!(
                "{label}: a result does not fit in {} as it is stored in {}",
                variable.ty,
                first.dataset.path.display()
            );
            store.overflow = notices.flag(Notice::Refusal(refusal));
            store.out_of_range =
                store.encoding.valid.map(|_| notices.flag(Notice::Widen(range_label)));
            let new = match self.outcome(var, &self.foldings[which], at)? {
                AveragedVariable::Text(field) => field,
                AveragedVariable::Known(values) => store.encode(values),
                AveragedVariable::Reduced(reduction, _) => plan::reduce(&label, *reduction, store),
                AveragedVariable::LeftOut => continue,
            };
            lengthened.insert(var, (variable, plan::concat(at, vec![first.field(var)?, new])));
        }
        Ok(lengthened)
    }

    /// Whether a variable has anomalies. Codes, dates and coordinates have none.
    fn departs(&self, var: VarId, method: &VariableTreatment) -> bool {
        let is_measured = !method.kind.is_coded() && !matches!(method.kind, ValueKind::Date(_));
        is_measured && !method.is_coordinate && self.inputs.first.view().role(var).is_operand(false)
    }

    fn outcome(&mut self, var: VarId, folding: &Folding, at: usize) -> Result<AveragedVariable> {
        let (series, view, averaging) =
            (&self.inputs.series, self.inputs.first.view(), &self.average.averaging);
        let mut method = averaging.method(view, var);
        match view.role(var) {
            Role::Text => {
                let records = folding.one_of_each(mpas::is_period_end(&view.variables[var].name));
                return Ok(AveragedVariable::Text(take(series.stored(var).1, at, &records)));
            }
            Role::Bounds(parent) if view.interval_bounds(parent) == Some(var) => {
                let spans = folding.spans(series.numbers(var)?.as_chunks().0, method.kind);
                let field =
                    InMemory::field(&[folding.count, 2], Values::from_slice(spans.as_flattened()));
                return Ok(AveragedVariable::Known(Decoded { field, gaps: Gaps::NAN }));
            }
            _ => {}
        }
        let mut operand = Operand::new(
            series.decoded(var).moved(|field| take(field, at, &folding.axis.choice.indices)),
        );
        operand.x = self.second.beside(var, &method)?;
        if self.second.leaves_out(var) {
            return Ok(AveragedVariable::LeftOut);
        }
        let masks = self.masks.as_mut().filter(|_| !method.is_coordinate);
        masks
            .map_or(Ok(None), |masks| masks.beside(var))?
            .into_iter()
            .for_each(|mask| operand.set_mask(mask, var));
        let label = view.label(var);
        if let Some(baseline) = folding.baseline.as_ref().filter(|_| self.departs(var, &method)) {
            let masked = Reduction {
                mask: operand.mask.clone(),
                ..Reduction::new(operand.values.clone(), Vec::new(), Mean)
            }
            .masked();
            operand.values = baseline.apply(
                &label,
                masked,
                at,
                method.kind,
                operand.presence(averaging.asked.least_share),
            );
            // A second input departs from its own means, or the two would not be alike.
            if let Some(x) = &mut operand.x
                && let Some(own) = x.axes.iter().position(|&axis| axis == at)
            {
                x.values = baseline.apply(&label, x.values.clone(), own, ValueKind::Plain, None);
                x.quantity = if self.average.departures.standardizes() {
                    Quantity::in_units("1")
                } else {
                    x.quantity.difference()
                };
            }
            if self.average.keeps_records() {
                return Ok(AveragedVariable::Known(operand.values));
            }
            method.kind = ValueKind::Plain;
        }
        if method.named.is_slope() {
            operand.x = folding.places.clone().map(|places| Abscissa { axes: vec![at], ..places });
        }
        let reduction = averaging.reduction(
            &method,
            &operand,
            folding.weight.as_ref().map(|weight| weight.along(&[at])),
        );
        let reduction = folding.fold(&label, reduction, at, method.is_coordinate);
        Ok(AveragedVariable::Reduced(Box::new(reduction), operand.x.map(|x| x.quantity)))
    }

    fn annotate(&self, attributes: &mut Attributes, dimension: &str, var: VarId) {
        let named = self.average.averaging.asked.method(self.inputs.first.view(), var).named;
        let (method, Records { request, climatology, .. }) = (&named.cell_method(), self.records);
        // Only these statistics give the same result when taken per year and then across years.
        let in_two_steps = named.statistic.is_extreme()
            || (matches!(named.statistic, Mean | Total) && !named.is_of_differences);
        match (climatology, self.average.by) {
            _ if !self.average.cell_methods || self.average.keeps_records() => {}
            (Some(climatology), _) => attributes.set_cell_methods(&climatology.cell_methods(
                dimension,
                method,
                request.inputs.len(),
            )),
            (_, Some(period)) if period.is_climatology() && in_two_steps => {
                let cycles = if period == Period::HourOfDay { "days" } else { "years" };
                attributes.add_climatological_method(dimension, method, cycles);
            }
            _ => attributes.add_cell_method(&[dimension], method),
        }
    }
}

fn trim_chunks(variable: &mut Variable, axis: usize, records: usize) {
    if let Some(chunks) = &mut variable.storage.chunks
        && chunks.iter().product::<usize>() > MAX_IDLE_CHUNK_ELEMENTS
    {
        chunks[axis] = chunks[axis].min(records);
    }
}
