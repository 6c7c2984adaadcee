//! ncra: a statistic of all records, or of each subcycle or calendar period.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::inputs::{RecordAxis, RecordInputs};
use super::{Records, append, periods, weights};
use crate::cf::models::mpas;
use crate::cf::time::Period;
use crate::cf::{Encoding, Role, Source, ValueKind, angle};
use crate::dataset::{Attributes, FieldRef, InMemory, Indices, Values, VarId, Variable};
use crate::kernel::Statistic::{self, *};
use crate::ops::Context;
use crate::ops::arithmetic::{Asked, cell_method, keeps_range, span};
use crate::ops::draft::Draft;
use crate::ops::series::{Averaging, InputWeights, NewTimes, factor};
use crate::plan::{
    self, Decoded, Factor, Gaps, Groups, Notice, Plan, Reduce, Reduction, Store, take,
};

/// A larger chunk is cut down to the records that the output has.
const MAX_IDLE_CHUNK_ELEMENTS: usize = 4096;

pub struct RecordAverage {
    pub averaging: Averaging,
    /// Listed weights go to records, not files (`--prw`).
    pub cyclic_weights: bool,
    /// Weight each record by its length.
    pub time_weights: bool,
    /// One result from each subcycle (`--mro`).
    pub multi_record: bool,
    pub by: Option<Period>,
    /// Within a period, count every record alike.
    pub equal_weights: bool,
    /// Compute periods that are covered only in part.
    pub keeps_partial: bool,
    pub cell_methods: bool,
}

/// How the records along one dimension become results.
struct Folding<'a> {
    axis: &'a RecordAxis,
    /// The result of each record, unless there is one for all.
    groups: Option<(Vec<u32>, Arc<Groups>)>,
    /// The same without the records of partial periods, if there are any.
    whole_groups: Option<Arc<Groups>>,
    count: usize,
    weight: Option<Factor>,
    time: Option<NewTimes>,
}

/// What a variable becomes.
enum AveragedVariable {
    Text(FieldRef),
    Known(Decoded),
    Reduced(Reduction),
}

impl RecordAverage {
    fn is_mean_or_spread(&self) -> bool {
        let statistic = self.averaging.asked.statistic;
        !statistic.is_extreme() && !statistic.is_total()
    }

    /// Refuses options that contradict each other, before any file is opened.
    pub fn check(&self, files: usize) -> Result<()> {
        let Averaging { asked: Asked { statistic, normalise, .. }, weights } = &self.averaging;
        self.averaging.check()?;
        ensure!(
            !self.cyclic_weights || matches!(weights, Some(InputWeights::Listed(_))),
            "--prw needs a list of weights after -w"
        );
        if let Some(weights) = weights.as_ref().filter(|_| !self.cyclic_weights) {
            weights.check_count(files, "; with --prw they go to the records instead")?;
        }
        ensure!(
            self.by.is_some() || !(self.equal_weights || self.keeps_partial),
            "--equal-weights and --keep-partial apply to the periods of --by"
        );
        if self.time_weights {
            ensure!(
                weights.is_none() && *normalise && !self.equal_weights,
                "--time-weights cannot be combined with -w, -N or --equal-weights"
            );
            ensure!(
                self.is_mean_or_spread(),
                "--time-weights applies to means and spreads, not to the {}",
                cell_method(*statistic)
            );
        }
        Ok(())
    }

    pub(super) fn plan(
        &self,
        records: &Records,
        inputs: &RecordInputs,
        context: &Context,
    ) -> Result<Plan> {
        let folding = |axis| self.folding(records, inputs, axis, context);
        let foldings: Vec<Folding> = inputs.axes.iter().map(folding).collect::<Result<_>>()?;
        if inputs.appends {
            return self.append(records, inputs, &foldings, context);
        }
        let first = &inputs.first;
        let mut draft = Draft::new(&records.request, context, first);
        for folding in &foldings {
            draft.dimensions[folding.axis.dim].len = folding.count;
        }
        for &var in &first.variables {
            let Some((which, at)) = inputs.axis_of(var) else {
                draft.copy(var)?;
                continue;
            };
            let (folding, averaging, view) = (&foldings[which], &self.averaging, first.view());
            let asked = averaging.asked.method(view, var);
            let has_gaps = folding.whole_groups.is_some() && !asked.is_coordinate;
            let dimension = &first.header().dimensions[folding.axis.dim].name;
            let annotate = |attributes: &mut Attributes| {
                self.annotate(records, attributes, dimension, asked.statistic)
            };
            if let Some(time) = folding.time.as_ref().filter(|time| time.replaces(var)) {
                time.add(&mut draft, first, var, &context.notices, annotate);
                continue;
            }
            let mut variable = first.variable(var);
            annotate(&mut variable.attributes);
            trim_chunks(&mut variable, at, folding.count);
            match folding.outcome(inputs, var, at, averaging)? {
                AveragedVariable::Text(field) => draft.transfer(variable, field),
                AveragedVariable::Known(values) => {
                    let store =
                        averaging.describe(&inputs.series, view, var, &mut variable, has_gaps);
                    draft.transfer(variable, store.encode(values))
                }
                AveragedVariable::Reduced(reduction) => {
                    let store =
                        averaging.describe(&inputs.series, view, var, &mut variable, has_gaps);
                    draft.add(variable, |header, id| {
                        Ok(Reduce::to_variable(header, id, reduction, store))
                    })
                }
            };
        }
        Ok(draft.finish()?.into())
    }

    /// Computes the results in the existing output's own encoding, then writes them after its records.
    fn append(
        &self,
        records: &Records,
        inputs: &RecordInputs,
        foldings: &[Folding],
        context: &Context,
    ) -> Result<Plan> {
        let first = &inputs.first;
        let mut lengthened = BTreeMap::new();
        for &var in &first.variables {
            let Some((which, at)) = inputs.axis_of(var) else { continue };
            let (mut variable, label) = (first.variable(var), first.header().label(var));
            let (averaging, range_label) = (&self.averaging, format!("the range of {label}"));
            let method = averaging.method(first.view(), var);
            let holds = keeps_range(method.statistic)
                && (averaging.asked.normalise || method.is_coordinate);
            if !holds || context.notices.is_widened(&range_label) {
                variable.drop_ranges();
            }
            let mut store = Store::new(
                Encoding::of(&variable, records.request.missing),
                &label,
                &context.notices,
            );
            let refusal = format!(
                "{label}: a result does not fit in {} as it is stored in {}",
                variable.ty,
                first.dataset.path.display()
            );
            store.overflow = context.notices.flag(Notice::Refusal(refusal));
            store.out_of_range =
                store.encoding.valid.map(|_| context.notices.flag(Notice::Widen(range_label)));
            let new = match foldings[which].outcome(inputs, var, at, averaging)? {
                AveragedVariable::Text(field) => field,
                AveragedVariable::Known(values) => store.encode(values),
                AveragedVariable::Reduced(reduction) => plan::reduce(&label, reduction, store),
            };
            lengthened.insert(var, (variable, plan::concat(at, vec![first.field(var)?, new])));
        }
        Ok(append::output(records, inputs, lengthened, context)?.into())
    }

    fn folding<'a>(
        &self,
        records: &Records,
        inputs: &RecordInputs,
        axis: &'a RecordAxis,
        context: &Context,
    ) -> Result<Folding<'a>> {
        let (choice, notices) = (&axis.choice, &context.notices);
        let sort = |period| periods::sort(inputs, axis, period, self.keeps_partial, notices);
        let sorted = self.by.map(sort).transpose()?;
        // Weights from -w replace the records' lengths, since they often are those lengths.
        let by_length =
            self.is_mean_or_spread() && self.averaging.asked.normalise && !self.equal_weights;
        let weights = match (&self.averaging.weights, &sorted) {
            (Some(weights), _) => {
                Some(weights::of_records(weights, self.cyclic_weights, inputs, axis)?)
            }
            (None, Some(sorted)) => {
                let lengths = &sorted.periods.lengths;
                (by_length && lengths.iter().any(|&length| length != lengths[0]))
                    .then(|| lengths.clone())
            }
            (None, None) if self.time_weights => {
                let timeline = periods::timeline(inputs, axis, "--time-weights", notices)?;
                Some(timeline.lengths(&choice.indices.iter().collect::<Vec<_>>())?)
            }
            (None, None) => None,
        };
        let (mut results, mut time, mut whole_groups) = (None, None, None);
        if let Some(periods::Sorted { periods, is_partial, times }) = sorted {
            if is_partial.contains(&true) {
                let whole =
                    periods.codes.iter().map(|&code| (!is_partial[code as usize]).then_some(code));
                whole_groups = Some(Groups::new(whole.collect(), is_partial.len()));
            }
            (results, time) = (Some((periods.codes, is_partial.len())), times);
        } else if self.multi_record || choice.multi_record {
            results = Some(choice.results());
        }
        let count = results.as_ref().map_or(1, |&(_, count)| count);
        if let Some(climatology) = &records.climatology {
            time = Some(climatology.axis(
                &inputs.first,
                inputs.first.view().time_axis(axis.dim).map(|axis| axis.var),
                count,
                records.request.inputs.len(),
            )?);
        }
        let groups = results.map(|(codes, count)| {
            let groups = Groups::new(codes.iter().copied().map(Some).collect(), count);
            (codes, groups)
        });
        Ok(Folding {
            axis,
            groups,
            whole_groups,
            count,
            weight: weights.as_deref().map(factor),
            time,
        })
    }

    fn annotate(
        &self,
        records: &Records,
        attributes: &mut Attributes,
        dimension: &str,
        statistic: Statistic,
    ) {
        let method = cell_method(statistic);
        // Only these statistics give the same result when taken per year and then across years.
        let in_two_steps = statistic.is_extreme() || matches!(statistic, Mean | Total);
        if !self.cell_methods {
            return;
        }
        if let Some(climatology) = &records.climatology {
            attributes.set_cell_methods(&climatology.cell_methods(
                dimension,
                method,
                records.request.inputs.len(),
            ));
        } else if self.by.is_some_and(Period::is_climatology) && in_two_steps {
            attributes.add_climatological_method(dimension, method);
        } else {
            attributes.add_cell_method(&[dimension], method);
        }
    }
}

impl Folding<'_> {
    /// `at` is the place of the record axis among the variable's.
    fn outcome(
        &self,
        inputs: &RecordInputs,
        var: VarId,
        at: usize,
        averaging: &Averaging,
    ) -> Result<AveragedVariable> {
        let (choice, series) = (&self.axis.choice, &inputs.series);
        let known = |values: &[f64], shape: &[usize]| {
            AveragedVariable::Known(Decoded {
                field: InMemory::field(shape, Values::from_slice(values)),
                gaps: Gaps::NAN,
            })
        };
        let view = inputs.first.view();
        let method = averaging.method(view, var);
        Ok(match view.role(var) {
            Role::Text => {
                let takes_last = mpas::is_period_end(&view.variables[var].name);
                AveragedVariable::Text(take(
                    series.stored(var).1,
                    at,
                    &self.one_of_each(takes_last),
                ))
            }
            Role::Bounds(parent) if view.interval_bounds(parent) == Some(var) => {
                let mut cells = vec![Vec::new(); self.count];
                for (position, cell) in
                    choice.of(series.numbers(var)?.as_chunks().0).into_iter().enumerate()
                {
                    cells[self.result(position)].push(cell);
                }
                let whole = |mut cells: Vec<[f64; 2]>| {
                    if let ValueKind::Longitude { turn } = method.kind {
                        angle::gather_cells(&mut cells, turn);
                    }
                    cells.into_iter().fold([f64::NAN; 2], span)
                };
                known(&cells.into_iter().flat_map(whole).collect::<Vec<_>>(), &[self.count, 2])
            }
            _ => {
                let values = series.decoded(var).moved(|field| take(field, at, &choice.indices));
                let weight = self.weight.as_ref().map(|weight| weight.along(&[at]));
                let whole = self.whole_groups.as_ref().filter(|_| !method.is_coordinate);
                let groups =
                    whole.or(self.groups.as_ref().map(|it| &it.1)).map(|it| (at, it.clone()));
                let axes = if groups.is_none() { vec![at] } else { Vec::new() };
                AveragedVariable::Reduced(Reduction {
                    groups,
                    ..averaging.reduction(method, values, axes, weight)
                })
            }
        })
    }

    fn result(&self, position: usize) -> usize {
        self.groups.as_ref().map_or(0, |(codes, _)| codes[position] as usize)
    }

    /// The first record of each result, or the last.
    fn one_of_each(&self, takes_last: bool) -> Indices {
        let mut taken = vec![None; self.count];
        for (position, record) in self.axis.choice.indices.iter().enumerate() {
            let known = &mut taken[self.result(position)];
            *known = known.filter(|_| !takes_last).or(Some(record));
        }
        taken.into_iter().flatten().collect()
    }
}

fn trim_chunks(variable: &mut Variable, axis: usize, records: usize) {
    if let Some(chunks) = &mut variable.storage.chunks
        && chunks.iter().product::<usize>() > MAX_IDLE_CHUNK_ELEMENTS
    {
        chunks[axis] = chunks[axis].min(records);
    }
}
