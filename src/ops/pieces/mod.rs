//! `--split`: a selection cut into pieces, each for an output of its own.

mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
pub use names::is_template;

use crate::cf::time::{Period, Season, Timeline};
use crate::cf::{Purpose, Source};
use crate::dataset::{Attribute, DimId, FieldRef, Indices, Region, Span, VarId, did_you_mean};
use crate::ops::Context;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{in_parts, take};
use crate::resources::budget;

pub const MAX_OUTPUTS: usize = 10_000;
/// About what a plan holds for each variable of an output, and for each attribute beside its value.
const VARIABLE_BYTES: usize = 2 << 10;
const ATTRIBUTE_BYTES: usize = 256;

/// What one output takes of an input.
#[derive(Clone)]
pub struct InputPiece {
    pub input: Selection,
    /// `None` for standard output.
    pub path: Option<PathBuf>,
    /// The one variable that the piece is for, if it is for one.
    pub subject: Option<VarId>,
    part: Option<DimensionPart>,
}

#[derive(Clone)]
struct DimensionPart {
    dim: DimId,
    /// Among those selected.
    positions: Indices,
    /// The variables along `dim`, from which all the pieces take theirs.
    fields: Arc<BTreeMap<VarId, FieldRef>>,
}

impl InputPiece {
    pub fn whole(input: Selection, request: &Request) -> Self {
        Self { input, path: request.output.clone(), subject: None, part: None }
    }

    /// As [`Source::field`], without reading the input again for each piece.
    pub fn field(&self, var: VarId) -> Result<FieldRef> {
        let shared = self.part.as_ref().and_then(|part| Some((part, part.fields.get(&var)?)));
        let Some((part, field)) = shared else { return self.input.field(var) };
        let dims = self.input.header().variables[var].dims.iter().enumerate();
        let axes = dims.filter(|&(_, &dim)| dim == part.dim);
        Ok(axes.fold(field.clone(), |field, (axis, _)| take(field, axis, &part.positions)))
    }
}

/// The variables that `-v` names or, without it, those that the selection is about.
pub fn subjects(
    input: &Selection,
    purposes: &[Purpose],
    request: &Request,
    context: &Context,
) -> Result<Vec<VarId>> {
    let extraction = &request.extraction;
    let named = extraction.named_variables(input.view(), &context.notices)?;
    let named = named.filter(|_| !extraction.exclude && !extraction.exclude_variables_only);
    let is_subject = |&var: &VarId| match &named {
        Some(named) => named[var],
        None => purposes[var] == Purpose::Subject,
    };
    Ok(input.variables.iter().copied().filter(is_subject).collect())
}

/// The pieces that `--split by` makes, whose outputs may all be written.
pub fn split(
    input: &Selection,
    by: &str,
    request: &Request,
    context: &Context,
) -> Result<Vec<InputPiece>> {
    let template = request.output.as_deref().context("no output file is named")?;
    // Dates lie scattered through a file, and every piece needs them.
    let times = input.variables.iter().filter_map(|&var| input.view().time_of(var));
    let mut held = input.clone();
    times.flat_map(|(_, axis)| axis.variables()).try_for_each(|var| held.hold(var))?;
    let input = &held;
    let splitter = Splitter { input, request, context, template };
    let pieces = splitter.pieces(by);
    let pieces = pieces.with_context(|| format!("{}: --split {by}", input.path().display()))?;
    for path in pieces.iter().flat_map(|piece| &piece.path) {
        request.ensure_replaceable(path, context)?;
    }
    Ok(pieces)
}

struct Splitter<'a> {
    input: &'a Selection,
    request: &'a Request,
    context: &'a Context,
    template: &'a Path,
}

impl Splitter<'_> {
    fn pieces(&self, by: &str) -> Result<Vec<InputPiece>> {
        let (input, view) = (self.input, self.input.view());
        let times = input.variables.iter().filter_map(|&var| view.time_of(var));
        let times: BTreeSet<DimId> = times.map(|(_, axis)| axis.dim).collect();
        let used = || input.variables.iter().flat_map(|&var| &view.variables[var].dims).copied();
        let named: BTreeSet<DimId> =
            used().filter(|&dim| view.is_dimension_named(dim, by)).collect();
        // A climatology without dates may have a dimension of such a name.
        let is_period = !times.is_empty() || named.is_empty();
        let lead = self.request.hyperslabs.months.map_or(0, Season::lead);
        match by {
            "variable" => self.by_variable(),
            "year" | "month" if is_period => {
                let undated = used().find(|&dim| view.is_time_dimension(dim));
                let dim =
                    self.only(&times)?.or(undated).context("no selected variable has dates")?;
                self.by_period(dim, if by == "year" { Period::Year(lead) } else { Period::Month })
            }
            _ => {
                let dim = self.only(&named)?.with_context(|| {
                    let known = used().map(|dim| view.dimensions[dim].name.as_str());
                    let hint = did_you_mean(by, known.chain(["variable", "year", "month"]));
                    format!("expected variable, year, month or a dimension of the selected variables{hint}")
                })?;
                self.check_count(input.length(dim), input.variables.len())?;
                let parts = (0..input.length(dim)).map(|at| Indices::from_iter([at]));
                self.along(dim, parts.collect(), names::of_elements(input, dim)?)
            }
        }
    }

    fn only(&self, dims: &BTreeSet<DimId>) -> Result<Option<DimId>> {
        if dims.len() > 1 {
            let paths = dims.iter().map(|&dim| self.input.header().dimension_path(dim));
            let paths = paths.collect::<Vec<_>>().join(", ");
            bail!("several dimensions could be meant ({paths}); choose variables with -v or -g");
        }
        Ok(dims.first().copied())
    }

    /// Refuses before anything is made for each of `count` outputs of so many `variables`.
    fn check_count(&self, count: usize, variables: usize) -> Result<()> {
        ensure!(count > 0, "the selection is empty, so there would be no output");
        ensure!(
            count <= MAX_OUTPUTS,
            "that would make {count} outputs, and the limit is {MAX_OUTPUTS}; select fewer with -d or -v"
        );
        let (header, selected) = (self.input.header(), &self.input.variables);
        let size = |it: &Attribute| ATTRIBUTE_BYTES + it.value.len();
        let own = selected.iter().flat_map(|&var| header.variables[var].attributes.iter());
        let each = VARIABLE_BYTES + own.map(size).sum::<usize>() / selected.len().max(1);
        let global = header.groups.iter().flat_map(|group| group.attributes.iter()).map(size);
        let bytes = count * (global.sum::<usize>() + variables * each);
        ensure!(
            bytes <= budget().target(),
            "the headers of {count} outputs need about {}M; give a greater --memory, or select less",
            bytes.div_ceil(1 << 20)
        );
        Ok(())
    }

    fn by_variable(&self) -> Result<Vec<InputPiece>> {
        let (input, view, extraction) = (self.input, self.input.view(), &self.request.extraction);
        let purposes = view.purposes();
        let subjects = subjects(input, &purposes, self.request, self.context)?;
        ensure!(!subjects.is_empty(), "there is no data variable; name the variables with -v");
        let locators: Vec<VarId> = (input.variables.iter().copied())
            .filter(|&var| purposes[var] == Purpose::Locator)
            .collect();
        self.check_count(subjects.len(), 1 + locators.len())?;
        let names = subjects.iter().map(|&var| view.variable_path(var)[1..].to_owned());
        let paths = names::paths(self.template, names.zip(0..).collect())?;
        let piece = |(&subject, path): (&VarId, PathBuf)| {
            let mut marks = vec![false; purposes.len()];
            marks[subject] = true;
            if !extraction.no_associated {
                for &var in &locators {
                    marks[var] |= view.locates_along(var, &view.variables[subject].dims);
                }
                let (measures, terms) =
                    (!extraction.no_cell_measures, !extraction.no_formula_terms);
                view.add_associated(&mut marks, measures, terms);
            }
            let mut input = input.clone();
            let is_asked = |var| extraction.all_coordinates && view.is_coordinate(var);
            input.variables.retain(|&var| marks[var] || is_asked(var));
            input.variables.shrink_to_fit();
            input.groups.clear();
            InputPiece { input, path: Some(path), subject: Some(subject), part: None }
        };
        Ok(subjects.iter().zip(paths).map(piece).collect())
    }

    fn by_period(&self, dim: DimId, period: Period) -> Result<Vec<InputPiece>> {
        let input = self.input;
        let calendar = input.view().dated_axis(dim)?.units()?.calendar;
        let timeline =
            Timeline::read(input, dim, &input.variables)?.context("there are no dates")?;
        timeline.remark().inspect(|remark| self.context.notices.warn(*remark));
        let periods = timeline.periods(period, &Vec::from_iter(0..timeline.len()))?;
        let count = periods.times.len();
        self.check_count(count, input.variables.len())?;
        let mut parts = vec![Vec::new(); count];
        periods.codes.iter().zip(0..).for_each(|(&code, at)| parts[code as usize].push(at));
        // Four digits keep the files of early years in order.
        let padded = |name: String| name.parse().map_or(name, |year: i32| format!("{year:04}"));
        let names = (0..count).map(|at| Ok((padded(periods.name(at, calendar)?), at)));
        let parts = parts.into_iter().map(|part: Vec<usize>| part.into_iter().collect()).collect();
        self.along(dim, parts, names.collect::<Result<_>>()?)
    }

    /// A piece for each of the `parts`, which are positions among the selected elements of `dim`.
    fn along(
        &self,
        dim: DimId,
        parts: Vec<Indices>,
        names: Vec<(String, usize)>,
    ) -> Result<Vec<InputPiece>> {
        let (input, header) = (self.input, self.input.header());
        let axis = |var: VarId| header.variables[var].dims.iter().position(|&own| own == dim);
        let along: Vec<_> =
            input.variables.iter().filter_map(|&var| Some((var, axis(var)?))).collect();
        let usual = Span::new(0, input.length(dim).div_ceil(parts.len()));
        let shared = |&(var, axis): &(VarId, usize)| {
            let field = input.field(var)?;
            let first = Region::whole(field.shape()).with(axis, usual);
            Ok((var, in_parts(&header.label(var), field, &first, along.len())))
        };
        let fields = Arc::new(along.iter().map(shared).collect::<Result<BTreeMap<_, _>>>()?);
        let selected: Vec<usize> = input.indices(dim).iter().collect();
        let piece = |(positions, path): (Indices, PathBuf)| {
            let mut input = input.clone();
            input.set_indices(dim, positions.iter().map(|at| selected[at]).collect());
            let part = Some(DimensionPart { dim, positions, fields: fields.clone() });
            InputPiece { input, path: Some(path), subject: None, part }
        };
        Ok(parts.into_iter().zip(names::paths(self.template, names)?).map(piece).collect())
    }
}
