//! ncclimo: the climatologies of a run, or each of its variables as a series.

mod climatology;
mod cycles;
mod dating;
mod extension;
mod means;
mod months;
mod names;
mod product;
mod regional;
mod sources;
mod split;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
pub use climatology::Averages;
pub use extension::Extension;
pub use months::{MonthSpan, NamedPeriod, YearMonth};
pub use names::{DatedName, Folders};
pub use regional::RegionalSeries;
pub use sources::{FileChoice, InputFiles};
pub use split::Splitting;

use super::{Context, Operator};
use crate::cf::Source;
use crate::dataset::VarId;
use crate::io::Dataset;
use crate::kernel::Statistic;
use crate::ops::arithmetic::Asked;
use crate::ops::extraction::Extraction;
use crate::ops::regrid::{MapSource, RegridOptions};
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::series::Averaging;
use crate::plan::Plan;

pub struct Climo {
    /// Without inputs or an output.
    pub request: Request,
    pub inputs: InputFiles,
    pub record_length: RecordLength,
    pub span: MonthSpan,
    /// What the names of climatologies begin with.
    pub case: String,
    pub folders: Folders,
    /// The variables that every output has, beside those that are chosen.
    pub extra: Vec<String>,
    pub regrid: RegridOptions,
    pub task: ClimoTask,
}

/// How long a record of the inputs is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordLength {
    Yearly,
    /// Or shorter, if the records have dates.
    Monthly,
    /// A day or less.
    Finer,
}

pub enum ClimoTask {
    Average(Averages),
    Split(Splitting),
}

#[derive(Clone, Debug)]
pub enum ClimoKind {
    Monthly(Vec<NamedPeriod>),
    Annual,
    /// Each day of the year, in so many steps.
    Daily(usize),
    /// Each time of day in each period: as many as the inputs have, unless a number is given.
    Diurnal(Vec<NamedPeriod>, Option<usize>),
}

impl RecordLength {
    /// The length of the slots that must each have a record.
    fn months(self) -> i64 {
        if self == Self::Yearly { 12 } else { 1 }
    }
}

impl Operator for Climo {
    fn plan(&self, context: &Context) -> Result<Plan> {
        for folders in self.output_folders() {
            let apart = folders.apart().filter(|_| self.regrid.is_asked());
            ensure!(
                apart.is_none_or(|apart| !context.files.are_one(apart, &folders.native)),
                "the regridded files would replace the others in {}; name another directory, or none",
                folders.native.display()
            );
        }
        match &self.task {
            ClimoTask::Average(averages) => averages.plan(self, context),
            ClimoTask::Split(splitting) => splitting.plan(self, context),
        }
    }

    fn reads(&self) -> Vec<PathBuf> {
        let mut reads = self.regrid.reads();
        if let ClimoTask::Average(averages) = &self.task {
            reads.extend(averages.paths(self).0);
            if !averages.computes() {
                return reads;
            }
        }
        [reads, self.inputs.candidates(&self.slots())].concat()
    }

    fn reads_unlisted(&self, _text: &dyn Fn(&Path) -> Option<String>) -> bool {
        matches!(self.inputs.choice, FileChoice::Every)
    }

    fn writes(&self) -> Vec<PathBuf> {
        match &self.task {
            // Days depend on the calendar, and a script's schedule follows no links and no listing.
            ClimoTask::Average(averages @ Averages { kind, links: false, .. })
                if !matches!(kind, ClimoKind::Daily(_)) && !self.reads_unlisted(&|_| None) =>
            {
                averages.paths(self).1.into_iter().map(|(path, _)| path).collect()
            }
            _ => self.directories().iter().map(|directory| directory.join("{}.nc")).collect(),
        }
    }

    fn directories(&self) -> Vec<PathBuf> {
        let both = |folders: &Folders| {
            let apart = folders.apart().filter(|_| self.regrid.is_asked());
            [folders.native.clone()].into_iter().chain(apart.map(Path::to_owned))
        };
        self.output_folders().into_iter().flat_map(both).collect()
    }
}

impl Climo {
    fn output_folders(&self) -> Vec<&Folders> {
        let ClimoTask::Average(averages) = &self.task else { return vec![&self.folders] };
        let extended = averages.extension.as_ref().map(|extension| &extension.extended);
        averages.computes().then_some(&self.folders).into_iter().chain(extended).collect()
    }

    /// The months, or the first months of the years, that must each have a record.
    fn slots(&self) -> Vec<YearMonth> {
        self.span.months().step_by(self.record_length.months() as usize).collect()
    }

    fn slot_of(&self, month: YearMonth) -> YearMonth {
        month.plus(-(self.span.place_in_year(month) as i64 % self.record_length.months()))
    }

    /// A climatology's name, without its extension.
    fn stem(&self, label: &str) -> String {
        format!("{}_{label}_climo", self.case)
    }

    /// What tells a regridded file from the other in one directory.
    fn suffix(&self) -> String {
        names::grid_suffix(match &self.regrid.map {
            Some(MapSource::File(path)) => Some(path),
            _ => None,
        })
    }

    /// The suffix of each grid that outputs are on. The inputs' own has none.
    fn grids(&self) -> impl Iterator<Item = Option<String>> {
        [None].into_iter().chain(self.regrid.is_asked().then(|| Some(self.suffix())))
    }

    fn averaging(&self) -> Averaging {
        let asked = Asked {
            named: Statistic::Mean.into(),
            with: None,
            least_share: None,
            normalise: true,
            promote_integers: false,
            as_stored: self.request.as_stored(),
        };
        Averaging { asked, weights: None, mask: None }
    }

    /// The variables that are taken of an input, which is not yet cut.
    fn choose(&self, dataset: Dataset, context: &Context) -> Result<Selection> {
        let Request { extraction, hyperslabs, .. } = &self.request;
        let mut input = Selection::extracted(dataset, extraction, hyperslabs, &context.notices)?;
        input.variables.extend(self.extra_variables(&input, context)?);
        self.complete(&mut input);
        Ok(input)
    }

    fn extra_variables(&self, input: &Selection, context: &Context) -> Result<Vec<VarId>> {
        let extra = Extraction { variables: self.extra.clone(), ..Extraction::default() };
        let marks = extra.named_variables(input.view(), &context.notices);
        let marks = marks.with_context(|| format!("{}: --var_xtr", input.path().display()))?;
        Ok(marks.iter().flatten().zip(0..).filter_map(|(&is, var)| is.then_some(var)).collect())
    }

    /// Adds the variables that come along with those selected, and those that regridding needs.
    fn complete(&self, input: &mut Selection) {
        let (view, extraction) = (input.view(), &self.request.extraction);
        let mut marks = vec![false; view.variables.len()];
        input.variables.iter().chain(&self.regrid.needs(input)).for_each(|&var| marks[var] = true);
        if !extraction.no_associated {
            let (measures, terms) = (!extraction.no_cell_measures, !extraction.no_formula_terms);
            view.add_associated(&mut marks, measures, terms);
        }
        input.variables = (0..marks.len()).filter(|&var| marks[var]).collect();
    }
}
