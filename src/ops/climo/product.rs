//! From a selection to the output that holds it.

use std::path::PathBuf;

use anyhow::Result;

use super::Climo;
use super::cycles::PeriodDates;
use super::means::PeriodMeans;
use crate::cf::Source;
use crate::cf::time::Interval;
use crate::dataset::{Header, VarId};
use crate::io::writer_memory;
use crate::ops::Context;
use crate::ops::draft::Draft;
use crate::ops::request::{Existing, GroupEdit, Request};
use crate::ops::selection::Selection;
use crate::ops::series::NewTimes;
use crate::plan::{CycleJob, Output};
use crate::resources::{budget, parallel_map};

/// More files than this are not held open together.
const MAX_OPEN_OUTPUTS: usize = 32;

/// One file to write.
#[derive(Clone)]
pub(super) struct ClimoFile {
    pub input: Selection,
    pub path: PathBuf,
    /// For a climatology: its dates, and the years that it averages.
    pub period: Option<(PeriodDates, String)>,
}

impl ClimoFile {
    pub fn output(&self, climo: &Climo, context: &Context) -> Result<Output> {
        self.output_without(&|_| false, climo, context)
    }

    /// The variables that are `left` have no job as yet.
    fn output_without(
        &self,
        left: &dyn Fn(VarId) -> bool,
        climo: &Climo,
        context: &Context,
    ) -> Result<Output> {
        let (input, output) = (&self.input, Some(self.path.clone()));
        let mut request =
            Request { output, existing: Existing::Overwrite, ..climo.request.clone() };
        if let Some((_, years)) = &self.period {
            let own = stamps(request.provenance.command.as_deref(), years);
            request.provenance.added.splice(..0, own);
        }
        let (mut draft, times) = (Draft::new(&request, context, input), self.times()?);
        for &var in &input.variables {
            match &times {
                Some(times) if times.replaces(var) => {
                    times.add(&mut draft, input, var, &context.notices, |_| ());
                }
                _ if left(var) => drop(draft.define(input.variable(var))),
                _ => drop(draft.copy(var)?),
            }
        }
        draft.finish()
    }

    /// `None` unless it is a climatology with a numeric time coordinate.
    fn times(&self) -> Result<Option<NewTimes>> {
        let (view, selected) = (self.input.view(), &self.input.variables);
        let Some((dates, _)) = &self.period else { return Ok(None) };
        let is_time = |&var: &VarId| {
            let is_axis = view.time_of(var).is_some_and(|(_, axis)| axis.var == var);
            let has_steps = self.input.shape(var) == [dates.stamps.len()];
            is_axis && has_steps && view.variables[var].ty.is_numeric()
        };
        let Some(time) = selected.iter().copied().find(is_time) else { return Ok(None) };
        let units = view.time_units(time)?;
        let cell = |cell: &Interval| Ok([units.value(cell.start)?, units.value(cell.end)?]);
        Ok(Some(NewTimes {
            time,
            bounds: view.interval_bounds(time).filter(|bounds| selected.contains(bounds)),
            values: dates.stamps.iter().map(|&stamp| units.value(stamp)).collect::<Result<_>>()?,
            cells: dates.cells.iter().map(cell).collect::<Result<_>>()?,
            climatological: dates.are_climatological,
        }))
    }
}

/// The global attributes by which tools know a climatology of NCO's.
fn stamps(command: Option<&str>, years: &str) -> Vec<(String, String)> {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let made = command.into_iter().flat_map(|command| {
        [
            ("climo_script", "ncclimo".to_owned()),
            ("climo_command", format!("'{command}'")),
            ("climo_hostname", host.clone()),
            ("climo_version", crate::ops::request::NCO_VERSION.to_owned()),
        ]
    });
    let all = made.chain([("yrs_averaged", years.to_owned())]);
    all.map(|(name, text)| (name.to_owned(), text)).collect()
}

/// The `files` of all periods of `means` as one output, to which the means go as they are found.
/// `None` where they have to be converted on the way, or the files cannot all be open.
pub(super) fn together(
    files: &[ClimoFile],
    means: &PeriodMeans,
    climo: &Climo,
    context: &Context,
) -> Result<Option<Output>> {
    let (request, header) = (&climo.request, files[0].input.header());
    let (format, quantization) =
        (request.storage.format.unwrap_or(header.format), &request.storage.quantization);
    let memory = writer_memory(&Header { format, ..header.clone() }) * files.len();
    let is_as_computed = quantization.default.is_none()
        && quantization.named.is_empty()
        && request.group_edit == GroupEdit::default()
        && means.direct.values().all(|(_, store)| format.holds(store.encoding.stored));
    if !is_as_computed || files.len() > MAX_OPEN_OUTPUTS || memory > budget().target() / 2 {
        return Ok(None);
    }
    let is_direct = |var| means.direct.contains_key(&var);
    let outputs = parallel_map(files, |file| file.output_without(&is_direct, climo, context));
    let mut output = Output::together(outputs.into_iter().collect::<Result<_>>()?);
    let mut is_left = vec![true; output.header.variables.len()];
    output.written().into_iter().for_each(|var| is_left[var] = false);
    // Those of one file after another, each in the order of the input.
    let left = Vec::from_iter((0..is_left.len()).filter(|&var| is_left[var]));
    for (at, (&var, (values, store))) in means.direct.iter().enumerate() {
        let variables = left[at..].iter().copied().step_by(means.direct.len());
        let label = header.label(var);
        let job = CycleJob::to_variables(&label, values, &means.cycle, store.clone(), variables);
        output.jobs.push(Box::new(job));
    }
    Ok(Some(output))
}
