//! One variable of any number of files, as one array with a date for each step.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use super::variables::{data_variables, only_variable};
use crate::cf::time::Timeline;
use crate::cf::{MissingRule, Source, View};
use crate::dataset::{DimId, Indices, VarId, Variable};
use crate::io::Dataset;
use crate::ops::Context;
use crate::ops::extraction::Extraction;
use crate::ops::hyperslab::{Coordinate, Hyperslabs, SlicedAxis};
use crate::ops::selection::Selection;
use crate::ops::series::{Joining, Series};
use crate::plan::{self, Decoded, Notices};

pub struct DatedInput {
    /// The first file, cut along every dimension but time, with the variable and what describes it.
    pub first: Selection,
    pub var: VarId,
    /// The place of time among the axes of `data`.
    pub axis: usize,
    /// The files joined in the order given.
    pub data: Decoded,
    /// The steps that `-d` leaves, in time order.
    pub order: Vec<usize>,
    /// Whether the file that begins earlier supplies any time that repeats.
    pub drops_overlap: bool,
    pub as_stored: bool,
    series: Series,
}

/// Which variable to take, and how much of it.
pub struct InputChoice<'a> {
    pub extraction: &'a Extraction,
    pub hyperslabs: &'a Hyperslabs,
    pub missing: MissingRule,
    pub drop_overlap: bool,
}

impl DatedInput {
    /// `dataset` is the first of `paths`.
    pub fn open(
        dataset: Dataset,
        paths: &[PathBuf],
        choice: &InputChoice,
        context: &Context,
    ) -> Result<Self> {
        let (header, notices) = (View::new(dataset.header.clone()), &context.notices);
        let found = choose(&header, choice.extraction, notices);
        let (var, axis) = found.with_context(|| dataset.path.display().to_string())?;
        let dim = header.variables[var].dims[axis];
        let name = &header.dimensions[dim].name;
        let (in_time, in_space) = choice.hyperslabs.split(name);
        let alone = Extraction {
            variables: vec![header.variable_path(var)],
            groups: Vec::new(),
            exclude: false,
            ..choice.extraction.clone()
        };
        let first = Selection::new(dataset, &alone, &in_space, context)?;
        ensure!(
            first.indices(dim).is_all(header.dimensions[dim].len),
            "-d takes the time dimension by its name, {name}"
        );

        let time = header.dated_axis(dim).with_context(|| first.path().display().to_string())?.var;
        let searched = in_time.needs_coordinate().then_some(time);
        let variables: Vec<VarId> = [var].into_iter().chain(searched).collect();
        let plain = Joining::new(&first, &variables, &in_space, choice.missing, context);
        let series = Series::open(&Joining { along: &[dim], dated: true, ..plain }, paths)?;
        let timeline = series.timeline(dim)?;
        timeline.units()?;
        timeline.remark().inspect(|remark| notices.warn(*remark));
        let places =
            (0..timeline.len()).map(|step| timeline.place(step)).collect::<Result<Vec<_>>>()?;
        let is_void = timeline.voids();
        let mut order: Vec<usize> = (0..places.len()).filter(|&step| !is_void(step)).collect();
        drop(is_void);
        order.sort_by_key(|&step| places[step]);
        if !in_time.limits.is_empty() {
            let coordinate =
                |time| anyhow::Ok(Coordinate::new(&header, time, series.numbers(time)?));
            let mut steps = SlicedAxis {
                coordinate: searched.map(coordinate).transpose()?,
                timeline: Some(timeline),
                ..SlicedAxis::new(name, Indices::all(places.len()), in_time.as_stored, notices)
            };
            steps.restrict(order.iter().copied().collect());
            let mut kept: Vec<usize> = in_time.indices(&steps)?.iter().collect();
            kept.sort();
            order = kept.into_iter().map(|at| order[at]).collect();
        }

        let data = series.decoded(var);
        ensure!(data.field.elements() > 0, "{} has no values", header.label(var));
        let (drops_overlap, as_stored) =
            (choice.drop_overlap || in_time.as_stored, in_time.as_stored);
        Ok(Self { first, var, axis, data, order, drops_overlap, as_stored, series })
    }

    /// The dates of all steps, in the order of `data`.
    pub fn dates(&self) -> Result<&Timeline> {
        self.series.timeline(self.time_dimension())
    }

    pub fn variable(&self) -> &Variable {
        &self.first.header().variables[self.var]
    }

    pub fn label(&self) -> String {
        self.first.header().label(self.var)
    }

    pub fn time_dimension(&self) -> DimId {
        self.variable().dims[self.axis]
    }

    /// The data at these steps only.
    pub fn at(&self, steps: &Indices) -> Decoded {
        self.data.moved(|field| plan::take(field, self.axis, steps))
    }
}

/// The variable, with the place of time among its axes.
fn choose(view: &View, extraction: &Extraction, notices: &Notices) -> Result<(VarId, usize)> {
    let all = data_variables(view, extraction, notices)?;
    let timed: Vec<VarId> =
        all.iter().copied().filter(|&var| view.time_of(var).is_some()).collect();
    let var = only_variable(view, if timed.is_empty() { &all } else { &timed })?;
    let undated = || view.variables[var].dims.iter().position(|&dim| view.is_time_dimension(dim));
    let axis = view.time_of(var).map(|(axis, _)| axis).or_else(undated).with_context(|| {
        format!(
            "{} has no time coordinate with units such as \"days since 1950-01-01\"",
            view.label(var)
        )
    })?;
    Ok((var, axis))
}
