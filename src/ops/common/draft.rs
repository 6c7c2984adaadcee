//! An output in the making. An operator describes it with the ids of its input, and
//! [`Draft::finish`] does all that the shared options ask.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::append::Appendix;
use super::convert::{self, Conversion};
use super::layout::Layout;
use super::quantize::Quantizer;
use super::{Request, Selection};
use crate::cf::{Marker, Source};
use crate::dataset::{
    DataType, DimId, Dimension, FieldRef, Format, Group, GroupId, Header, Mode, VarId, Variable,
};
use crate::ops::Context;
use crate::plan::{Convert, Job, Output, Transfer, converting};

/// Groups and dimensions start as the input's, under the same ids, and may be edited or added to.
/// Only those that a variable needs, or that are kept by name, reach the output.
pub struct Draft<'a> {
    pub groups: Vec<Group>,
    /// With their lengths after the hyperslabs.
    pub dimensions: Vec<Dimension>,
    pub kept_groups: Vec<GroupId>,
    pub kept_dimensions: Vec<DimId>,
    /// Defined first and in this order, rather than when a variable first needs them.
    pub leading_dimensions: Vec<DimId>,
    /// Sort variables and groups by path, as ncks and ncbo do, instead of keeping the order given.
    pub alphabetical: bool,
    /// Under `-A`, whether the input's global attributes replace those of the existing output.
    pub appends_global_attributes: bool,
    /// Under `-A`, the names of coordinates that are meant to replace the output's.
    pub repairs: Vec<String>,
    pub(super) request: &'a Request,
    pub(super) context: &'a Context,
    pub(super) input: &'a Selection,
    pub(super) entries: Vec<Entry>,
    jobs: Vec<JobMaker<'a>>,
}

type JobMaker<'a> = Box<dyn FnOnce(&Placement) -> Result<Box<dyn Job>> + 'a>;

pub(super) struct Entry {
    pub variable: Variable,
    /// The values, where they are simply transferred.
    pub field: Option<FieldRef>,
    pub quantizer: Option<Quantizer>,
}

/// A variable of a draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(usize);

/// What jobs are made against: a header in which each variable has the type and shape that the
/// operator gave it, and its final storage.
pub struct Placement<'a> {
    pub header: &'a Header,
    ids: &'a [VarId],
}

impl Placement<'_> {
    pub fn id(&self, slot: Slot) -> VarId {
        self.ids[slot.0]
    }
}

impl<'a> Draft<'a> {
    pub fn new(request: &'a Request, context: &'a Context, input: &'a Selection) -> Self {
        let header = input.header();
        let cut = |(dim, dimension): (DimId, &Dimension)| Dimension {
            len: input.indices(dim).len(),
            ..dimension.clone()
        };
        Self {
            groups: header.groups.clone(),
            dimensions: header.dimensions.iter().enumerate().map(cut).collect(),
            kept_groups: input.groups.clone(),
            kept_dimensions: Vec::new(),
            leading_dimensions: Vec::new(),
            alphabetical: false,
            appends_global_attributes: false,
            repairs: Vec::new(),
            request,
            context,
            input,
            entries: Vec::new(),
            jobs: Vec::new(),
        }
    }

    pub fn add_dimension(&mut self, dimension: Dimension) -> DimId {
        self.dimensions.push(dimension);
        self.dimensions.len() - 1
    }

    /// An input variable on other dimensions: fewer, more or reordered. Each keeps its chunk size.
    pub fn reshaped(&self, var: VarId, dims: Vec<DimId>) -> Variable {
        let mut variable = self.input.variable(var);
        let size = |chunks: &[usize], dim| {
            variable.dims.iter().position(|old| old == dim).map_or(1, |axis| chunks[axis])
        };
        let chunks = variable
            .storage
            .chunks
            .as_ref()
            .map(|chunks| dims.iter().map(|dim| size(chunks, dim)).collect());
        (variable.storage.chunks, variable.dims) = (chunks, dims);
        variable
    }

    /// Declares a variable. Unless a [`Draft::job`] fills it, it holds its fill value.
    pub fn define(&mut self, variable: Variable) -> Slot {
        self.entries.push(Entry { variable, field: None, quantizer: None });
        Slot(self.entries.len() - 1)
    }

    pub fn variable_mut(&mut self, slot: Slot) -> &mut Variable {
        &mut self.entries[slot.0].variable
    }

    /// Adds a job, which is made once the output's header is settled. It may fill several variables.
    pub fn job<J: Job + 'static>(&mut self, make: impl FnOnce(&Placement) -> Result<J> + 'a) {
        self.boxed_job(|placement| Ok(Box::new(make(placement)?)));
    }

    pub fn boxed_job(&mut self, make: impl FnOnce(&Placement) -> Result<Box<dyn Job>> + 'a) {
        self.jobs.push(Box::new(make));
    }

    /// Declares a variable with the job that fills it.
    pub fn add<J: Job + 'static>(
        &mut self,
        variable: Variable,
        make: impl FnOnce(&Header, VarId) -> Result<J> + 'a,
    ) -> Slot {
        let slot = self.define(variable);
        self.job(move |placement| make(placement.header, placement.id(slot)));
        slot
    }

    /// Declares a variable whose stored values are those of a field of its type and shape.
    pub fn transfer(&mut self, variable: Variable, field: FieldRef) -> Slot {
        let slot = self.define(variable);
        self.entries[slot.0].field = Some(field);
        slot
    }

    /// Carries a variable of the input over unchanged, but for the hyperslabs.
    pub fn copy(&mut self, var: VarId) -> Result<Slot> {
        Ok(self.transfer(self.input.variable(var), self.input.field(var)?))
    }

    /// Settles the format, groups, storage and history, merges into the existing file under `-A`,
    /// and makes the jobs.
    pub fn finish(mut self) -> Result<Output> {
        let path = self.request.writable_output(self.context)?;
        self.request.remarks.iter().for_each(|remark| self.context.notices.warn(remark));
        let appends = self.request.appends(self.context);
        let existing = appends.then(|| self.context.files.open(path)).transpose()?;
        let base = match &existing {
            Some(existing) => Header::clone(&existing.header),
            None => Header::new(self.request.storage.format.unwrap_or(self.input.header().format)),
        };
        let in_output = || path.display().to_string();

        self.spell_out_strings(base.format)?;
        let mut order: Vec<usize> = (0..self.entries.len()).collect();
        if self.alphabetical {
            order.sort_by_cached_key(|&place| self.path_of(&self.entries[place].variable));
        }
        self.quantize(&mut order)?;
        let mut layout = Layout::of(&self, &order, base).with_context(in_output)?;
        let appendix = existing
            .map(|existing| Appendix::of(&self, &mut layout, existing))
            .transpose()
            .with_context(in_output)?;
        layout.record_provenance(&self, appends);

        let mut jobs = self.make_jobs(&mut layout, appendix.as_ref())?;
        let mut mode = Mode::Create;
        if let Some(appendix) = appendix {
            jobs.extend(appendix.jobs(&layout.header)?);
            mode = appendix.mode(self.request.atomic);
        }
        Ok(Output { jobs, ..Output::new(path, mode, layout.header) })
    }

    fn make_jobs(
        &mut self,
        layout: &mut Layout,
        appendix: Option<&Appendix>,
    ) -> Result<Vec<Box<dyn Job>>> {
        let mut staged = Cow::Borrowed(&layout.header);
        let mut conversions: BTreeMap<VarId, Box<dyn Convert>> = BTreeMap::new();
        for (entry, &id) in self.entries.iter_mut().zip(&layout.ids) {
            let (quantizer, retyping) = (entry.quantizer.take(), layout.retypings.remove(&id));
            if retyping.is_some() {
                staged.to_mut().variables[id].ty = entry.variable.ty;
            }
            for (&own, &dim) in entry.variable.dims.iter().zip(&layout.header.variables[id].dims) {
                if staged.dimensions[dim].len != self.dimensions[own].len {
                    staged.to_mut().dimensions[dim].len = self.dimensions[own].len;
                }
            }
            if quantizer.is_some() || retyping.is_some() {
                let shape = staged.shape(id);
                conversions.insert(id, Box::new(Conversion { quantizer, retyping, shape }));
            }
        }

        let mut jobs: Vec<Box<dyn Job>> = Vec::new();
        for (entry, &id) in self.entries.iter_mut().zip(&layout.ids) {
            if let Some(field) = entry
                .field
                .take()
                .filter(|_| appendix.is_none_or(|appendix| !appendix.is_unchanged(id)))
            {
                jobs.push(Box::new(Transfer::to_variable(&staged, id, field)));
            }
        }
        for make in self.jobs.drain(..) {
            jobs.push(make(&Placement { header: &staged, ids: &layout.ids })?);
        }
        let conversions = Arc::new(conversions);
        Ok(jobs.into_iter().map(|job| converting(job, &conversions)).collect())
    }

    /// The path of a group before any `-G`, ending with a slash.
    pub(super) fn group_path(&self, group: GroupId) -> String {
        match self.groups[group].parent {
            Some(parent) => format!("{}{}/", self.group_path(parent), self.groups[group].name),
            None => "/".to_owned(),
        }
    }

    pub(super) fn dimension_path(&self, dim: DimId) -> String {
        self.group_path(self.dimensions[dim].group) + &self.dimensions[dim].name
    }

    fn path_of(&self, variable: &Variable) -> String {
        self.group_path(variable.group) + &variable.name
    }

    /// Turns strings into arrays of characters where the format has no strings.
    fn spell_out_strings(&mut self, format: Format) -> Result<()> {
        for place in 0..self.entries.len() {
            let Entry { variable, field, .. } = &self.entries[place];
            let Some(strings) = field
                .as_ref()
                .filter(|_| variable.ty == DataType::String && !format.holds(variable.ty))
            else {
                continue;
            };
            let characters = convert::characters(strings)?;
            let len = characters.shape().last().copied().unwrap_or(1);
            let dim = self.add_dimension(Dimension {
                group: Header::ROOT,
                name: format!("sng_lng_{len}"),
                len,
                unlimited: false,
            });
            let Entry { variable, field, .. } = &mut self.entries[place];
            variable.dims.push(dim);
            Marker::Fill.remove(&mut variable.attributes);
            (variable.ty, variable.storage.chunks, *field) =
                (DataType::Char, None, Some(characters));
        }
        Ok(())
    }

    /// Gives each variable its quantizer, and puts the variable that names the algorithm in `order`.
    fn quantize(&mut self, order: &mut Vec<usize>) -> Result<()> {
        let quantization = &self.request.storage.quantization;
        if quantization.default.is_none() && quantization.named.is_empty() {
            return Ok(());
        }
        let header = self.input.header();
        let marks = self.input.view().locators();
        let exempt: HashSet<String> = (0..marks.len())
            .filter(|&var| marks[var])
            .map(|var| header.variable_path(var))
            .collect();
        let describe = |Entry { variable, .. }: &Entry| {
            let path = self.path_of(variable);
            let is_coordinate =
                matches!(variable.dims[..], [dim] if self.dimensions[dim].name == variable.name);
            let is_covered = variable.ty.is_float() && !is_coordinate && !exempt.contains(&path);
            (path, is_covered)
        };
        let precisions =
            quantization.precisions(&self.entries.iter().map(describe).collect::<Vec<_>>())?;
        for (entry, precision) in self.entries.iter_mut().zip(precisions) {
            entry.quantizer = precision.and_then(|precision| {
                Quantizer::new(&mut entry.variable, quantization.algorithm, precision)
            });
        }

        let needs_container = |&place: &usize| {
            self.entries[place].quantizer.as_ref().is_some_and(Quantizer::needs_container)
        };
        let Some(first) = order.iter().position(needs_container) else { return Ok(()) };
        let container = quantization.container(Header::ROOT);
        match self.entries.iter_mut().find(|entry| {
            entry.variable.group == container.group && entry.variable.name == container.name
        }) {
            Some(entry) => entry.variable.attributes = container.attributes,
            None => order.insert(first + 1, self.define(container).0),
        }
        Ok(())
    }
}
