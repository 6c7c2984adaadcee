//! nces: a statistic across files or groups, element by element.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Members, Statistics, groups};
use crate::cf::{Role, Source};
use crate::dataset::{VarId, Variable};
use crate::ops::draft::Draft;
use crate::ops::selection::Selection;
use crate::ops::series::{Climatology, InputWeights, Joining, Series, factor};
use crate::ops::{Context, Operator};
use crate::plan::{Factor, Plan, Reduce};

impl Operator for Statistics {
    fn plan(&self, context: &Context) -> Result<Plan> {
        self.request.writable_output(context)?;
        let first = Selection::open(&self.request, context)?;
        let mut draft = Draft::new(&self.request, context, &first);
        match &self.members {
            Members::Files => self.across_files(&mut draft, &first, context)?,
            Members::Groups { suffix } => {
                groups::plan(self, &mut draft, &first, suffix.as_deref(), context)?
            }
        }
        Ok(draft.finish()?.into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}

impl Statistics {
    fn across_files(&self, draft: &mut Draft, first: &Selection, context: &Context) -> Result<()> {
        let (header, paths) = (first.header(), &self.request.inputs);
        let mut variables: Vec<VarId> =
            first.variables.iter().copied().filter(|&var| self.computes(first, var)).collect();
        ensure!(
            !variables.is_empty(),
            "{}: only coordinates, grid variables and text are selected, and nces computes none of those",
            first.dataset.path.display()
        );
        let rewrite = |climatology: Climatology| {
            let time = variables
                .iter()
                .find_map(|&var| first.view().time_of(var))
                .map(|(_, time)| time.var);
            climatology.axis(first, time, time.map_or(0, |time| first.shape(time)[0]), paths.len())
        };
        let rewritten = self.climatology.map(rewrite).transpose()?;

        let weights = self.averaging.weights.as_ref();
        let weight = weights.map(|weights| weights.variable(header)).transpose()?.flatten();
        if let Some(var) = weight {
            ensure!(
                first.shape(var).iter().all(|&len| len == 1),
                "-w: {} must hold one value in each file",
                header.label(var)
            );
            variables.extend(Some(var).filter(|var| !variables.contains(var)));
        }
        let series = Series::open(&self.joining(first, &variables, context), paths)?;
        let weights = match weights {
            Some(InputWeights::Listed(weights)) => Some(factor(weights)),
            _ => weight.map(|var| series.numbers(var)).transpose()?.as_deref().map(factor),
        };
        for &var in &first.variables {
            if let Some(axis) = rewritten.as_ref().filter(|axis| axis.replaces(var)) {
                axis.add(draft, first, var, &context.notices, |_| ());
            } else if self.computes(first, var) {
                self.reduce(draft, &series, first, var, first.variable(var), weights.clone());
            } else {
                draft.copy(var)?;
            }
        }
        Ok(())
    }

    /// Even NCO's mean of a grid mapping would be no use.
    pub(super) fn computes(&self, first: &Selection, var: VarId) -> bool {
        let role = first.view().role(var);
        role.is_operand(self.request.as_stored()) && role != Role::Mapping
    }

    pub(super) fn joining<'a>(
        &'a self,
        first: &'a Selection,
        variables: &'a [VarId],
        context: &'a Context,
    ) -> Joining<'a> {
        Joining::new(first, variables, &self.request.hyperslabs, self.request.missing, context)
    }

    /// Adds `variable` as the statistic of the members' `var`.
    pub(super) fn reduce(
        &self,
        draft: &mut Draft,
        series: &Series,
        first: &Selection,
        var: VarId,
        mut variable: Variable,
        weights: Option<Factor>,
    ) {
        let store = self.averaging.describe(series, first.view(), var, &mut variable, false);
        let method = self.averaging.method(first.view(), var);
        let reduction = self.averaging.reduction(method, series.decoded(var), vec![0], weights);
        draft.add(variable, |header, id| Ok(Reduce::to_variable(header, id, reduction, store)));
    }
}
