//! The splitter: each variable's series in files of its own.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Climo;
use super::dating::DatedSeries;
use super::months::MonthSpan;
use super::product::ClimoFile;
use super::regional::{RegionalSeries, RegionalWeights};
use crate::cf::{Role, Source};
use crate::dataset::VarId;
use crate::ops::Context;
use crate::ops::pieces::MAX_OUTPUTS;
use crate::ops::regrid::Regridder;
use crate::ops::selection::Selection;
use crate::plan::{Plan, stored};

#[derive(Clone, Debug)]
pub struct Splitting {
    pub years_a_file: usize,
    /// What follows the variable's name in that of its file.
    pub family: Option<String>,
    /// False puts each regridded series in the place of the other.
    pub keeps_native: bool,
    /// What takes the place of the series on the inputs' grid.
    pub regional: Option<RegionalSeries>,
}

/// A variable, with all that its files hold.
struct SplitVariable {
    var: VarId,
    held: Vec<VarId>,
}

impl Splitting {
    pub(super) fn plan(&self, climo: &Climo, context: &Context) -> Result<Plan> {
        let paths = climo.inputs.find(&climo.slots(), &context.files)?;
        let mut first = climo.choose(context.files.open(&paths[0])?, context)?;
        let variables = self.variables(climo, &first, context)?;
        let count = variables.len() * climo.span.segments(self.years_a_file).count();
        ensure!(
            count <= MAX_OUTPUTS,
            "that would make {count} series, and the limit is {MAX_OUTPUTS}; name fewer variables with -v, or give a greater --ypf"
        );
        let mut users: BTreeMap<VarId, usize> = BTreeMap::new();
        variables
            .iter()
            .flat_map(|it| &it.held)
            .for_each(|&var| *users.entry(var).or_default() += 1);
        first.variables = users.keys().copied().collect();
        let series = DatedSeries::open(climo, first, &paths, context)?;
        let regridder = climo.regrid.is_asked().then(|| Regridder::load(&climo.regrid, context));
        let (regridder, suffix) = (regridder.transpose()?, climo.suffix());
        let keeps_native = self.keeps_native || regridder.is_none();
        let has_several_uses = self.regional.is_some() || (keeps_native && regridder.is_some());
        let is_shared = |var| has_several_uses || users.get(&var) > Some(&1);
        let (joined, mut plan, mut weights) =
            (series.inputs.joined(), Plan::default(), RegionalWeights::default());
        for span in climo.span.segments(self.years_a_file) {
            let segment = segment(&series, &joined, span, &is_shared)?;
            for SplitVariable { var, held } in &variables {
                let mut input = segment.clone();
                input.variables.clone_from(held);
                input.groups.clear();
                let stem = self.stem(&input.header().label(*var), span);
                let mut files = Vec::new();
                if let Some(regridder) = &regridder {
                    let path = climo.folders.path(&stem, keeps_native.then_some(&suffix));
                    files.push(ClimoFile {
                        input: regridder.apply(&input, context)?,
                        path,
                        period: None,
                    });
                }
                if let Some(regional) = &self.regional {
                    input = regional.of(input, *var, climo, &mut weights, context)?;
                }
                let path = climo.folders.path(&stem, None);
                files.extend(keeps_native.then_some(ClimoFile { input, path, period: None }));
                // One variable at a time, so that what its files share is held no longer.
                plan.write(
                    files.iter().map(|file| file.output(climo, context)).collect::<Result<_>>()?,
                );
            }
        }
        Ok(plan)
    }

    fn stem(&self, label: &str, span: MonthSpan) -> String {
        let family = self.family.as_ref().map(|name| format!("_{name}")).unwrap_or_default();
        format!("{}{family}_{}", label.trim_start_matches('/').replace('/', "_"), span.digits())
    }

    /// Those that `-v` names or, without it, the fields that vary in time.
    fn variables(
        &self,
        climo: &Climo,
        first: &Selection,
        context: &Context,
    ) -> Result<Vec<SplitVariable>> {
        let (view, extraction) = (first.view(), &climo.request.extraction);
        let named = extraction.named_variables(view, &context.notices)?;
        let is_field = |var: VarId| {
            let dims = &view.variables[var].dims;
            let varies =
                view.varies_in_time(var) || dims.iter().any(|&dim| view.dimensions[dim].unlimited);
            view.role(var) == Role::Data && dims.len() > 1 && varies
        };
        let is_subject = |&var: &VarId| match &named {
            Some(named) if extraction.exclude => !named[var] && is_field(var),
            Some(named) => named[var],
            None => is_field(var),
        };
        let subjects = Vec::from_iter(first.variables.iter().copied().filter(is_subject));
        ensure!(
            !subjects.is_empty(),
            "{}: there is no field that varies in time; name the variables with -v",
            first.path().display()
        );
        let extra = climo.extra_variables(first, context)?;
        let variable = |var: VarId| {
            let mut alone = first.clone();
            alone.variables = vec![var];
            alone.variables.extend(&extra);
            if let Some(regional) = &self.regional {
                alone.variables.extend(regional.needs(first, var, climo)?);
            }
            climo.complete(&mut alone);
            Ok(SplitVariable { var, held: alone.variables })
        };
        subjects.into_iter().map(variable).collect()
    }
}

/// The records of some months. The variables that several files need are read once for them all.
fn segment(
    series: &DatedSeries,
    joined: &Selection,
    span: MonthSpan,
    is_shared: &dyn Fn(VarId) -> bool,
) -> Result<Selection> {
    let (taken, dim) = (&series.inputs.axes[0].choice.indices, series.dim);
    let positions: BTreeMap<usize, usize> = taken.iter().zip(0..).collect();
    let records = series.records.iter().filter(|record| span.has(record.month));
    let mut segment = joined.clone();
    segment.set_indices(dim, records.map(|record| positions[&record.index]).collect());
    segment.flatten(&[dim]);
    let (view, mut fields) = (segment.view(), BTreeMap::new());
    for &var in segment.variables.iter().filter(|&&var| is_shared(var)) {
        if view.variables[var].dims.contains(&dim) && !view.role(var).is_coordinate() {
            fields.insert(var, Ok(stored(&view.label(var), segment.field(var)?)));
        }
    }
    segment.revise(segment.header().clone(), fields);
    Ok(segment)
}
