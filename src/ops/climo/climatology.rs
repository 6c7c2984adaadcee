//! The plan of a climatology: its files on the inputs' grid and on a new one, and their links.

use std::path::PathBuf;

use anyhow::Result;

use super::cycles::{self, ClimoPeriod};
use super::dating::DatedSeries;
use super::extension::Extension;
use super::means::PeriodMeans;
use super::months::NamedPeriod;
use super::product::{self, ClimoFile};
use super::{Climo, ClimoKind};
use crate::cf::Source;
use crate::dataset::Work;
use crate::ops::Context;
use crate::ops::regrid::Regridder;
use crate::plan::{Plan, Report, Step};
use crate::resources::{budget, parallel_map};

#[derive(Clone, Debug)]
pub struct Averages {
    pub kind: ClimoKind,
    pub extension: Option<Extension>,
    /// Whether each output gets a second name without its years.
    pub links: bool,
}

impl Averages {
    /// Those that are named whatever the inputs hold.
    fn periods(&self) -> Vec<NamedPeriod> {
        match &self.kind {
            ClimoKind::Monthly(periods) | ClimoKind::Diurnal(periods, _) => periods.clone(),
            ClimoKind::Annual => vec![NamedPeriod::whole_year()],
            ClimoKind::Daily(_) => Vec::new(),
        }
    }

    /// Whether there are inputs to average, and not only two climatologies to join.
    pub(super) fn computes(&self) -> bool {
        self.extension.as_ref().is_none_or(|extension| extension.current.is_none())
    }

    /// The climatologies that are read, and those that are written, on each grid in turn. The
    /// second come with the names of their periods.
    pub(super) fn paths(&self, climo: &Climo) -> (Vec<PathBuf>, Vec<(PathBuf, String)>) {
        let (mut reads, mut writes, periods) = (Vec::new(), Vec::new(), self.periods());
        for suffix in climo.grids() {
            for period in periods.iter().filter(|_| self.computes()) {
                let stem = climo.stem(&cycles::label(period, climo.span));
                writes.push((climo.folders.path(&stem, suffix.as_deref()), period.name.clone()));
            }
            for (extension, period) in
                self.extension.iter().flat_map(|it| periods.iter().map(move |period| (it, period)))
            {
                let (previous, current, extended) =
                    extension.paths(climo, period, suffix.as_deref());
                reads.extend([previous].into_iter().chain(current));
                writes.push((extended, period.name.clone()));
            }
        }
        (reads, writes)
    }

    pub(super) fn plan(&self, climo: &Climo, context: &Context) -> Result<Plan> {
        let (mut plan, mut files) = (Plan::default(), Vec::new());
        if self.computes() {
            let (native, stems, means) = self.computed(climo, context)?;
            let is_all = !climo.regrid.is_asked() && self.extension.is_none();
            match is_all
                .then(|| product::together(&native, &means, climo, context))
                .transpose()?
                .flatten()
            {
                Some(output) => plan.write(vec![output]),
                None => files = regridded(native, &stems, climo, context)?,
            }
        }
        if let Some(extension) = &self.extension {
            let (periods, mut computed) = (self.periods(), 0..files.len());
            for suffix in climo.grids() {
                for period in &periods {
                    let current = computed.next().map(|at| &files[at].input);
                    files.push(extension.file(
                        climo,
                        period,
                        suffix.as_deref(),
                        current,
                        context,
                    )?);
                }
            }
        }
        let outputs = parallel_map(&files, |file| file.output(climo, context));
        plan.write(outputs.into_iter().collect::<Result<_>>()?);
        plan.steps.extend(self.links.then(|| Step::Report(self.links(climo, context))));
        Ok(plan)
    }

    /// The files on the inputs' grid, their names without the extension, and their values.
    fn computed(
        &self,
        climo: &Climo,
        context: &Context,
    ) -> Result<(Vec<ClimoFile>, Vec<String>, PeriodMeans)> {
        let paths = climo.inputs.find(&climo.slots(), &context.files)?;
        let first = climo.choose(context.files.open(&paths[0])?, context)?;
        // Each variable may come to wait in a temporary file.
        context.files.expect_inputs(paths.len() + first.variables.len());
        let series = DatedSeries::open(climo, first, &paths, context)?;
        let (cycle, periods) = cycles::of(climo, &self.kind, &series)?;
        // Every output has the variables that do not vary, so read those once if there is room.
        let (mut first, mut room) = (series.inputs.first.clone(), budget().target() / 8);
        for var in first.variables.clone() {
            let (dims, whole) = (&first.header().variables[var].dims, first.dataset.field(var)?);
            let bytes = whole.elements() * whole.ty().nominal_size();
            if !dims.is_empty()
                && !dims.contains(&series.dim)
                && first.shape(var) == whole.shape()
                && bytes <= room
            {
                room -= bytes;
                first.hold(var)?;
            }
        }
        let means = PeriodMeans::new(climo, &first, &series.inputs.series, series.dim, cycle)?;
        let file = |(at, ClimoPeriod { label, dates })| {
            let (input, stem) = (means.period(at, dates.are_climatological), climo.stem(&label));
            let path = climo.folders.path(&stem, None);
            (ClimoFile { input, path, period: Some((dates, climo.span.years())) }, stem)
        };
        let (files, stems) =
            parallel_map(periods.into_iter().enumerate(), file).into_iter().unzip();
        Ok((files, stems, means))
    }

    /// Where two outputs in one directory would have the same link, the later gets it.
    fn links(&self, climo: &Climo, context: &Context) -> Report {
        let link =
            |(path, period): (PathBuf, String)| (path, format!("{}.nc", climo.stem(&period)));
        let links = Vec::from_iter(self.paths(climo).1.into_iter().map(link));
        let files = context.files.clone();
        Report::new(Work::default(), move |_| {
            links.iter().try_for_each(|(path, name)| files.link_beside(path, name))
        })
    }
}

/// The `files`, and then any on the new grid.
fn regridded(
    mut files: Vec<ClimoFile>,
    stems: &[String],
    climo: &Climo,
    context: &Context,
) -> Result<Vec<ClimoFile>> {
    if climo.regrid.is_asked() {
        let (regridder, suffix) = (Regridder::load(&climo.regrid, context)?, climo.suffix());
        for (at, stem) in stems.iter().enumerate() {
            let input = regridder.apply(&files[at].input, context)?;
            let path = climo.folders.path(stem, Some(&suffix));
            files.push(ClimoFile { input, path, period: files[at].period.clone() });
        }
    }
    Ok(files)
}
