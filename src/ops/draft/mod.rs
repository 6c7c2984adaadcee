//! An output in the making. An operator describes it with the ids of its input, and
//! [`Draft::finish`] does all that the shared options ask.

mod append;
mod appended_places;
mod convert;
mod finish;
mod layout;

use anyhow::Result;

use crate::cf::Source;
use crate::dataset::{DimId, Dimension, FieldRef, Group, GroupId, Header, VarId, Variable};
use crate::ops::Context;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::storage::Quantizer;
use crate::plan::Job;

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
    request: &'a Request,
    context: &'a Context,
    input: &'a Selection,
    entries: Vec<DraftVariable>,
    jobs: Vec<JobMaker<'a>>,
}

type JobMaker<'a> = Box<dyn FnOnce(&SettledHeader) -> Result<Box<dyn Job>> + 'a>;

struct DraftVariable {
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
pub struct SettledHeader<'a> {
    pub header: &'a Header,
    ids: &'a [VarId],
}

impl SettledHeader<'_> {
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

    /// Whether the input lacks the dimension.
    pub fn has_added(&self, dim: DimId) -> bool {
        dim >= self.input.header().dimensions.len()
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
        self.entries.push(DraftVariable { variable, field: None, quantizer: None });
        Slot(self.entries.len() - 1)
    }

    pub fn variable_mut(&mut self, slot: Slot) -> &mut Variable {
        &mut self.entries[slot.0].variable
    }

    /// Adds a job, which is made once the output's header is settled. It may fill several variables.
    pub fn job<J: Job + 'static>(&mut self, make: impl FnOnce(&SettledHeader) -> Result<J> + 'a) {
        self.boxed_job(|placement| Ok(Box::new(make(placement)?)));
    }

    pub fn boxed_job(&mut self, make: impl FnOnce(&SettledHeader) -> Result<Box<dyn Job>> + 'a) {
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

    /// The path of a group before any `-G`, ending with a slash.
    fn group_path(&self, group: GroupId) -> String {
        match self.groups[group].parent {
            Some(parent) => format!("{}{}/", self.group_path(parent), self.groups[group].name),
            None => "/".to_owned(),
        }
    }

    fn dimension_path(&self, dim: DimId) -> String {
        self.group_path(self.dimensions[dim].group) + &self.dimensions[dim].name
    }
}
