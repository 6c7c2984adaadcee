//! nces: a statistic across files or groups, element by element.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::across::Across;
use super::{Members, Statistics, groups};
use crate::cf::{Role, Source};
use crate::dataset::VarId;
use crate::ops::draft::Draft;
use crate::ops::extraction::Extraction;
use crate::ops::named_files::named_file;
use crate::ops::selection::Selection;
use crate::ops::series::{Climatology, InputWeights, Joining, Series, factor};
use crate::ops::{Context, Operator};
use crate::plan::Plan;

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
        [self.request.reads(), self.averaging.reads()].concat()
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
        self.add_masks(first, &mut variables);
        let series = Series::open(&self.joining(first, &variables, context), paths)?;
        let weights = match weights {
            Some(InputWeights::Listed(weights)) => Some(factor(weights)),
            Some(InputWeights::Elsewhere(text)) => {
                Some(factor(&listed_in(text, paths.len(), context)?))
            }
            _ => weight.map(|var| series.numbers(var)).transpose()?.as_deref().map(factor),
        };
        let mut across = Across::new(self, first, context)?;
        for &var in &first.variables {
            if let Some(axis) = rewritten.as_ref().filter(|axis| axis.replaces(var)) {
                axis.add(draft, first, var, &context.notices, |_| ());
            } else if self.computes(first, var) {
                across.add(draft, &series, var, first.variable(var), weights.clone())?;
            } else {
                draft.copy(var)?;
            }
        }
        across.finish()
    }

    /// Each member is masked by its own values of the mask.
    pub(super) fn add_masks(&self, first: &Selection, variables: &mut Vec<VarId>) {
        for var in self.averaging.masks(first.header()) {
            variables.extend(Some(var).filter(|var| !variables.contains(var)));
        }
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
}

/// The weights in `FILE:VAR`, one for each of so many members.
fn listed_in(text: &str, members: usize, context: &Context) -> Result<Vec<f64>> {
    let (path, name) = named_file(text).unwrap_or_default();
    let alone = Extraction {
        variables: vec![name.to_owned()],
        no_associated: true,
        ..Extraction::default()
    };
    let file = Selection::extracted(
        context.files.open(&path)?,
        &alone,
        &Default::default(),
        &context.notices,
    )?;
    let is_list =
        |&var: &VarId| file.view().variables[var].ty.is_numeric() && file.shape(var) == [members];
    match file.variables[..] {
        [var] if is_list(&var) => file.numbers(var),
        _ => bail!("-w {text}: expected one number for each of the {members} files"),
    }
}
