//! A longer climatology from two shorter ones, each weighted by its days.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::Climo;
use super::cycles::{PeriodDates, label};
use super::means::PeriodMeans;
use super::months::{MonthSpan, NamedPeriod};
use super::names::Folders;
use super::product::ClimoFile;
use crate::cf::Source;
use crate::cf::calendar::Calendar;
use crate::dataset::{DimId, Indices, VarId};
use crate::io::Dataset;
use crate::ops::Context;
use crate::ops::hyperslab::Hyperslabs;
use crate::ops::selection::Selection;
use crate::ops::series::{Joining, Series};
use crate::plan::MeanCycle;

#[derive(Clone, Debug)]
pub struct Extension {
    /// The months of the climatology that is there already, and where it is.
    pub span: MonthSpan,
    pub previous: Folders,
    pub extended: Folders,
    /// Where the later climatology is, if that is there already too.
    pub current: Option<Folders>,
}

impl Extension {
    /// The files of a period: the previous, the current if it is read, and the extended. `suffix`
    /// is that of the new grid, for regridded ones.
    pub(super) fn paths(
        &self,
        climo: &Climo,
        period: &NamedPeriod,
        suffix: Option<&str>,
    ) -> (PathBuf, Option<PathBuf>, PathBuf) {
        let path =
            |folders: &Folders, span| folders.path(&climo.stem(&label(period, span)), suffix);
        (
            path(&self.previous, self.span),
            self.current.as_ref().map(|folders| path(folders, climo.span)),
            path(&self.extended, self.span.hull(climo.span)),
        )
    }

    /// `computed` is the current climatology, unless that is read.
    pub(super) fn file(
        &self,
        climo: &Climo,
        period: &NamedPeriod,
        suffix: Option<&str>,
        computed: Option<&Selection>,
        context: &Context,
    ) -> Result<ClimoFile> {
        let (previous, current, path) = self.paths(climo, period, suffix);
        let (mut hyperslabs, mut context) = (climo.request.hyperslabs.clone(), context.clone());
        let current = match computed {
            Some(computed) => {
                // Both climatologies have been cut and treated already.
                hyperslabs = Hyperslabs { as_stored: hyperslabs.as_stored, ..Default::default() };
                context.treatment = Default::default();
                computed.dataset.clone()
            }
            None => context.files.open(&current.context("there is no later climatology")?)?,
        };
        let previous = context.files.open(&previous)?;
        let mut first = climo.choose(previous.clone(), &context)?;
        first.cut(&hyperslabs, &context)?;
        let (view, dim) = (first.view(), record_dimension(&first)?);
        let time = view.time_axis(dim);
        let calendar =
            time.map(|axis| axis.units()).transpose()?.map_or(Calendar::NoLeap, |it| it.calendar);
        let is_joined = |&var: &VarId| {
            let is_time = time.is_some_and(|axis| axis.var == view.bounded(var));
            view.variables[var].dims.contains(&dim)
                && !(is_time && view.variables[var].ty.is_numeric())
        };
        let variables = Vec::from_iter(first.variables.iter().copied().filter(is_joined));
        let twins = twins(&first, &variables, &current)?;
        let plain = Joining::new(&first, &variables, &hyperslabs, climo.request.missing, &context);
        let members = vec![(previous, variables.clone()), (current, twins)];
        let series = Series::of_members(&Joining { along: &[dim], ..plain }, members)?;
        ensure!(
            variables.iter().all(|&var| series.lengths(var) == [1, 1]),
            "{}: only climatologies of one record can be extended",
            first.path().display()
        );
        let days = |span| period.months(span).map(|month| month.days(calendar)).sum();
        let cycle = MeanCycle {
            steps: 1,
            members: vec![Indices::from_iter(if self.span.first <= climo.span.first {
                [0, 1]
            } else {
                [1, 0]
            })],
            weights: vec![days(self.span), days(climo.span)],
            periods: vec![vec![0]],
        };
        let dates = PeriodDates::of_months(period, self.span.hull(climo.span), calendar)?;
        let means = PeriodMeans::new(climo, &first, &series, dim, Arc::new(cycle))?;
        let input = means.period(0, dates.are_climatological);
        Ok(ClimoFile { input, path, period: Some((dates, self.years(climo.span))) })
    }

    fn years(&self, current: MonthSpan) -> String {
        let whole = self.span.hull(current);
        let adjoin =
            self.span.last.plus(1) == current.first || current.last.plus(1) == self.span.first;
        if adjoin { whole.years() } else { format!("{},{}", self.span.years(), current.years()) }
    }
}

fn record_dimension(input: &Selection) -> Result<DimId> {
    let view = input.view();
    let used = || input.variables.iter().flat_map(|&var| &view.variables[var].dims).copied();
    let dim = used().find(|&dim| view.is_time_dimension(dim));
    dim.or_else(|| used().find(|&dim| view.dimensions[dim].unlimited))
        .with_context(|| format!("{}: no selected variable varies in time", input.path().display()))
}

/// The counterparts in `other` of the `variables` of `first`.
fn twins(first: &Selection, variables: &[VarId], other: &Dataset) -> Result<Vec<VarId>> {
    let (other, name) = (Selection::whole(other.clone(), Vec::new()), first.path());
    let twin = |&var: &VarId| {
        other.view().twin(first.header(), var).with_context(|| {
            let (label, other) = (first.header().label(var), other.path().display());
            format!("{other} has no variable {label}, which {} has", name.display())
        })
    };
    variables.iter().map(twin).collect()
}
