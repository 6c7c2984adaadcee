//! The inputs as one series: which dimensions hold records, and which records are taken.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail, ensure};

use super::Records;
use super::choice::RecordChoice;
use crate::cf::models::arm::Offsets;
use crate::cf::time::TimeAxis;
use crate::cf::{MissingRule, Source, View, texts_of};
use crate::dataset::{DimId, Header, Indices, Span, VarId};
use crate::ops::Context;
use crate::ops::hyperslab::{Coordinate, Hyperslabs, Limit, SlicedAxis};
use crate::ops::request::{GroupEdit, Request};
use crate::ops::selection::Selection;
use crate::ops::series::{Joining, Series};
use crate::plan::take;

/// The offsets, if the input has them and they are selected.
pub(super) fn offsets(input: &Selection) -> Option<Offsets> {
    Offsets::of(input.view()).filter(|arm| input.variables.contains(&arm.offsets))
}

/// Makes all offsets count from the first input's base time.
pub(super) fn rebase(series: &mut Series, arm: Offsets) -> Result<()> {
    let bases = series.numbers(arm.base)?;
    series.shift(arm.offsets, &bases.iter().map(|base| base - bases[0]).collect::<Vec<_>>());
    Ok(())
}

/// The output, with its twins of the input's record variables selected, and its record dimensions.
pub(super) fn existing(
    request: &Request,
    input: &Selection,
    dims: &[DimId],
    context: &Context,
) -> Result<(Selection, Vec<DimId>)> {
    let path = request.writable_output(context)?;
    let dataset = context.files.open(path)?;
    let (ours, theirs, path) = (input.header(), dataset.header.clone(), path.display());
    let quantization = &request.storage.quantization;
    ensure!(
        request.group_edit == GroupEdit::default()
            && quantization.default.is_none()
            && quantization.named.is_empty(),
        "--rec_apn stores records as {path} does, and so takes neither -G nor --qnt"
    );
    let scope = View::new(theirs.clone());
    let mut twins = Vec::new();
    let mut twin_dims = Vec::new();
    for &var in &input.variables {
        let Some(&dim) = ours.variables[var].dims.iter().find(|dim| dims.contains(dim)) else {
            continue;
        };
        let (label, name) = (ours.label(var), &ours.dimensions[dim].name);
        let twin = scope.twin(ours, var);
        let twin = twin.with_context(|| {
            format!("{path} has no variable {label} to append to; -x -v {label} leaves it out")
        })?;
        let twin_dim =
            theirs.variables[twin].dims.iter().find(|&&dim| theirs.dimensions[dim].name == *name);
        twin_dims.push(
            *twin_dim.with_context(|| format!("{label} lacks the dimension {name} in {path}"))?,
        );
        twins.push(twin);
    }
    twin_dims.sort();
    twin_dims.dedup();
    Ok((Selection::whole(dataset, twins), twin_dims))
}

pub(in crate::ops) struct RecordInputs {
    /// The first input or, when records are appended to it, the output.
    pub first: Selection,
    pub series: Series,
    pub axes: Vec<RecordAxis>,
    pub weight: Option<VarId>,
    pub appends: bool,
}

pub(in crate::ops) struct RecordAxis {
    pub dim: DimId,
    pub choice: RecordChoice,
    /// Those that `-w` gives to the records taken, unless they are in another file.
    pub weights: Option<Vec<f64>>,
}

impl RecordInputs {
    pub fn open(records: &Records, context: &Context) -> Result<Self> {
        let (request, notices) = (&records.request, &context.notices);
        let dataset = context.files.open(request.first_input()?)?;
        let first =
            Selection::extracted(dataset, &request.extraction, &request.hyperslabs, notices)?;
        Self::starting_with(first, records, context)
    }

    /// `first` has the variables that are chosen of the first input, and is not yet cut.
    pub fn starting_with(
        mut first: Selection,
        records: &Records,
        context: &Context,
    ) -> Result<Self> {
        let (request, notices, repairs) =
            (&records.request, &context.notices, &context.treatment.options.times);
        let context = &Context { treatment: context.treatment.without_times(), ..context.clone() };
        let mut dims = record_dimensions(&first, context)?;
        let all_limits = request.hyperslabs.spelt_out(first.view());
        let all_limits = all_limits.with_context(|| first.path().display().to_string())?;
        let mut hyperslabs = off_records(&all_limits, first.header(), &dims);
        first.cut(&hyperslabs, context)?;

        let appends = records.append && request.appends(context);
        let mut paths = request.inputs.clone();
        if appends {
            let (output, its_dims) = existing(request, &first, &dims, context)?;
            hyperslabs = hyperslabs.in_units_of(output.view(), first.stored_view());
            (first, dims) = (output, its_dims);
            paths.insert(0, first.dataset.path.clone());
        }

        let view = first.view();
        let weights =
            records.average.as_ref().and_then(|average| average.averaging.weights.as_ref());
        let weight = weights.map(|weights| weights.variable(view)).transpose()?.flatten();
        let on_records =
            |var: &VarId| view.variables[*var].dims.iter().any(|dim| dims.contains(dim));
        let mut variables: BTreeSet<VarId> =
            first.variables.iter().copied().filter(on_records).collect();
        let arm = offsets(&first).filter(|arm| on_records(&arm.offsets));
        let searched = |dim: DimId| {
            let numeric = view
                .time_axis(dim)
                .map(|it| it.var)
                .filter(|&var| view.variables[var].ty.is_numeric());
            view.own_coordinate(dim).or(numeric).filter(|_| {
                let limits = all_limits.on(view, dim);
                limits.needs_coordinate()
                    && (limits.label_variables(view, dim).is_empty() || limits.limits.len() > 1)
            })
        };
        variables.extend(weight.into_iter().chain(arm.map(|arm| arm.base)));
        variables.extend(dims.iter().filter_map(|&dim| searched(dim)));
        variables.extend(
            dims.iter().flat_map(|&dim| all_limits.on(view, dim).label_variables(view, dim)),
        );
        let average = records.average.as_ref().filter(|average| average.needs_joined_inputs());
        if average.is_some() || repairs.is_asked() {
            let dates =
                dims.iter().filter_map(|&dim| view.time_axis(dim)).flat_map(TimeAxis::variables);
            let coordinates = dims.iter().filter_map(|&dim| view.own_coordinate(dim));
            let masks = average.into_iter().flat_map(|average| average.averaging.masks(view));
            variables.extend(dates.chain(coordinates).chain(masks.filter(on_records)));
        }
        // Times that are to be replaced need not agree, or even be readable.
        let is_by_time = all_limits.needs_dates()
            || records.drop_overlap
            || records.sorts
            || dims.iter().any(|&dim| searched(dim).is_some());
        let ignores_times =
            repairs.series.is_some() && !is_by_time && first.repaired_dimensions(repairs) == dims;
        for time in dims
            .iter()
            .filter(|_| ignores_times)
            .filter_map(|&dim| view.time_axis(dim).map(|it| it.var).or(view.own_coordinate(dim)))
        {
            variables.retain(|&var| var != time && Some(var) != view.interval_bounds(time));
        }

        let variables: Vec<VarId> = variables.into_iter().collect();
        let dated = !ignores_times && (paths.len() > 1 || records.average.is_some() || is_by_time);
        let plain = Joining::new(&first, &variables, &hyperslabs, request.missing, context);
        let mut series = Series::open(&Joining { along: &dims, dated, ..plain }, &paths)?;
        arm.map(|arm| rebase(&mut series, arm)).transpose()?;
        let mut axes = Vec::new();
        for &dim in &dims {
            let user = variables.iter().find(|&&var| view.variables[var].dims.contains(&dim));
            let lengths = series.lengths(*user.context("the record dimension is one of the grid's, which --point replaces; reorder with ncpdq first")?);
            let (name, all) = (&view.dimensions[dim].name, Span::new(0, lengths.iter().sum()));
            let coordinate = |var| anyhow::Ok(Coordinate::new(view, var, series.numbers(var)?));
            let axis = SlicedAxis {
                coordinate: searched(dim).map(coordinate).transpose()?,
                timeline: series.timeline(dim).ok(),
                is_time: view.is_time_dimension(dim),
                ..SlicedAxis::new(name, all.into(), request.as_stored(), notices)
            };
            let limits = all_limits
                .on(view, dim)
                .by_labels(view, dim, |var| texts_of(&series.stored(var).1))?;
            if let Some(limit) = limits.limits.iter().find(|limit| limit.needs_dates()) {
                series.timeline(dim).with_context(|| limit.typed())?;
            }
            let written = if appends { lengths[0] } else { 0 };
            axes.push(RecordAxis {
                dim,
                choice: choose(records, limits, axis, written, lengths)?,
                weights: None,
            });
        }
        Ok(Self { first, series, axes, weight, appends })
    }

    /// The records that are taken, as one input. Of the variables along them it has those of the series.
    pub fn joined(&self) -> Selection {
        let mut joined = self.first.clone();
        joined.flatten(&Vec::from_iter(0..self.first.header().dimensions.len()));
        let (mut header, mut fields) = (joined.header().clone(), BTreeMap::new());
        self.axes
            .iter()
            .for_each(|axis| header.dimensions[axis.dim].len = axis.choice.indices.len());
        for (var, variable) in header.variables.iter_mut().enumerate() {
            let Some((which, at)) = self.axis_of(var) else { continue };
            let field = self.series.has(var).then(|| {
                let (stored, field) = self.series.stored(var);
                *variable = stored;
                take(field, at, &self.axes[which].choice.indices)
            });
            fields.insert(var, field.context("it is not among the variables that are joined"));
        }
        joined.revise(header, fields);
        joined
    }

    /// The records that are taken with their time repaired, as a series of one input.
    pub fn with_times_repaired(mut self, rule: MissingRule, context: &Context) -> Result<Self> {
        let mut first = self.joined();
        first.repair_times(context).with_context(|| self.first.path().display().to_string())?;
        let (dims, header) =
            (Vec::from_iter(self.axes.iter().map(|axis| axis.dim)), first.header());
        let is_joined = |&var: &VarId| {
            header.variables[var].dims.iter().any(|dim| dims.contains(dim))
                && first.field(var).is_ok()
        };
        let (variables, none) =
            (Vec::from_iter((0..header.variables.len()).filter(is_joined)), Hyperslabs::default());
        let plain = Joining::new(&first, &variables, &none, rule, context);
        let series = Series::open(
            &Joining { along: &dims, dated: true, ..plain },
            &[first.path().to_owned()],
        )?;
        self.axes.iter_mut().for_each(|axis| axis.choice.flatten());
        Ok(Self { first, series, ..self })
    }

    /// The variable's record axis, and its place among that variable's axes.
    pub fn axis_of(&self, var: VarId) -> Option<(usize, usize)> {
        let dims = self.first.header().variables[var].dims.iter();
        dims.enumerate()
            .find_map(|(at, &dim)| Some((self.axes.iter().position(|axis| axis.dim == dim)?, at)))
    }
}

/// `axis` has every record of the series, of which the first so many are `written` already.
fn choose(
    records: &Records,
    limits: Hyperslabs,
    mut axis: SlicedAxis,
    written: usize,
    lengths: Vec<usize>,
) -> Result<RecordChoice> {
    let (name, timeline, notices) = (axis.name, axis.timeline, axis.notices);
    ensure!(axis.len() > written, "the inputs have no records along {name}");
    let mut pool: Indices = match timeline {
        _ if !records.drop_overlap => Span::from(written..axis.len()).into(),
        Some(timeline) => timeline.distinct().into_iter().filter(|&it| it >= written).collect(),
        None => bail!(
            "--drop-overlap needs a coordinate of {name} with units such as \"days since 2000-01-01\""
        ),
    };
    if records.sorts {
        let timeline = timeline.with_context(|| format!("--sort-time needs a coordinate of {name} with units such as \"days since 2000-01-01\""))?;
        let mut timed: Vec<_> = pool
            .iter()
            .map(|record| Ok((timeline.place(record)?, record)))
            .collect::<Result<_>>()?;
        timed.sort_unstable();
        pool = timed.into_iter().map(|it| it.1).collect();
    }
    axis.restrict(pool);
    ensure!(!axis.is_empty(), "the output has every time of the inputs already");
    let (pool, by_value) = (axis.pool.clone(), limits.limits.iter().any(Limit::is_by_value));
    let choice = RecordChoice::new(limits, axis, records.average.is_some(), lengths)?;

    // A statistic drops repeated inputs itself. Its results must still follow the output's records.
    let taken = || choice.indices.iter();
    let first = taken().min().filter(|_| by_value).unwrap_or(0);
    let last = if records.average.is_some() { taken().min() } else { taken().max() };
    // Records before those taken matter as well where they are counted.
    let counted =
        (0..written).chain(pool.iter().filter(|it| (first..=last.unwrap_or(0)).contains(it)));
    let is_copied = records.average.is_none() || written > 0;
    let timeline = timeline.filter(|_| is_copied && !records.request.as_stored());
    if let Some(overlap) = timeline.and_then(|timeline| timeline.overlap(counted)) {
        let remedy = match (records.drop_overlap, records.sorts) {
            (false, false) => {
                "; --drop-overlap keeps the first record of each time, and --sort-time puts them in order"
            }
            (false, true) => "; --drop-overlap keeps the first record of each time",
            (true, false) => "; --sort-time puts the records in order",
            (true, true) => "",
        };
        notices.warn(format!("{overlap}{remedy}"));
    }
    Ok(choice)
}

/// The unlimited dimensions of the selected variables or, failing those, their time dimensions.
fn record_dimensions(input: &Selection, context: &Context) -> Result<Vec<DimId>> {
    let header = input.view();
    let is_time_dimension = |dim: DimId| header.is_time_dimension(dim);
    let used = || input.variables.iter().map(|&var| &header.variables[var].dims);
    let all: BTreeSet<DimId> = used().flatten().copied().collect();
    let mut dims: BTreeSet<DimId> =
        all.iter().copied().filter(|&dim| header.dimensions[dim].unlimited).collect();
    if dims.is_empty() {
        dims = all.into_iter().filter(|&dim| is_time_dimension(dim)).collect();
    }
    // A variable is joined along one dimension: time if that is among its candidates, else the first.
    for (&var, own) in input.variables.iter().zip(used()) {
        let candidates: Vec<DimId> = own.iter().copied().filter(|dim| dims.contains(dim)).collect();
        let [head, _, ..] = candidates[..] else { continue };
        let kept = candidates.iter().copied().find(|&dim| is_time_dimension(dim)).unwrap_or(head);
        let (label, name) = (header.label(var), &header.dimensions[kept].name);
        ensure!(
            candidates.iter().filter(|&&dim| dim == kept).count() == 1,
            "{label} has the dimension {name} twice"
        );
        for other in candidates.into_iter().filter(|&dim| dim != kept) {
            dims.remove(&other);
            let other = &header.dimensions[other].name;
            context.notices.warn(format!(
                "{label} has the record dimensions {name} and {other}; {other} is treated as fixed"
            ));
        }
    }
    ensure!(
        !dims.is_empty(),
        "{}: no selected variable has a record dimension or a time coordinate; make one with ncks --mk_rec_dmn, \
         or use nces or ncecat",
        input.dataset.path.display()
    );
    Ok(dims.into_iter().collect())
}

/// The hyperslabs that each input takes by itself. A name may also mean a fixed dimension elsewhere.
fn off_records(hyperslabs: &Hyperslabs, header: &Header, dims: &[DimId]) -> Hyperslabs {
    let mut limits = Vec::new();
    for limit in &hyperslabs.limits {
        let named = (0..header.dimensions.len()).filter(|&dim| limit.is_on(header, dim));
        let (on, off): (Vec<DimId>, Vec<DimId>) = named.partition(|dim| dims.contains(dim));
        let fixed = off.into_iter().filter(|&dim| !header.dimensions[dim].unlimited);
        match on.is_empty() {
            true => limits.push(limit.clone()),
            false => limits.extend(
                fixed.map(|dim| Limit { dimension: header.dimension_path(dim), ..limit.clone() }),
            ),
        }
    }
    Hyperslabs { limits, ..hyperslabs.clone() }
}
