//! What a request selects of one input: variables, and indices along each dimension.

mod cells;
mod stations;
mod times;
mod units;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

pub use stations::{cell_indices, names_variable};

use crate::cf::grid::Surface;
use crate::cf::time::Timeline;
use crate::cf::{Source, View};
use crate::dataset::{
    DimId, FieldRef, GroupId, Header, InMemory, Indices, Region, Span, VarId, Variable,
    did_you_mean, match_axes,
};
use crate::io::Dataset;
use crate::ops::Context;
use crate::ops::extraction::Extraction;
use crate::ops::hyperslab::{
    CellGrid, Coordinate, DimensionSlab, Hyperslabs, Limit, SlicedAxis, longitude,
};
use crate::ops::request::Request;
use crate::ops::treatment::Covers;
use crate::plan::{self, Notices};
use crate::resources::parallel_map;

#[derive(Clone)]
pub struct Selection {
    pub dataset: Dataset,
    /// In the file's order, with the coordinates and bounds that come along.
    pub variables: Vec<VarId>,
    /// Groups that are taken even if they hold no selected variable.
    pub groups: Vec<GroupId>,
    /// What boxes and regions take of each surface, before any cut.
    pub covers: Vec<(Surface, Arc<Covers>)>,
    view: Arc<View>,
    /// That of the file before any treatment.
    stored_view: Arc<View>,
    /// The dimensions whose selected elements have become all that there are.
    flattened: BTreeSet<DimId>,
    /// Whether coordinates and bounds come along.
    takes_associated: bool,
    slabs: Vec<DimensionSlab>,
    /// Whole variables that have been read into memory.
    held: BTreeMap<VarId, FieldRef>,
    /// Longitudes and their bounds that are given in another convention than the file's.
    shifted: BTreeMap<VarId, DimId>,
    as_stored: bool,
}

impl Selection {
    /// The selection of the request's first input.
    pub fn open(request: &Request, context: &Context) -> Result<Self> {
        let dataset = context.files.open(request.first_input()?)?;
        Self::new(dataset, &request.extraction, &request.hyperslabs, context)
    }

    pub fn new(
        dataset: Dataset,
        extraction: &Extraction,
        hyperslabs: &Hyperslabs,
        context: &Context,
    ) -> Result<Self> {
        let mut selection = Self::extracted(dataset, extraction, hyperslabs, &context.notices)?;
        selection.cut(hyperslabs, context)?;
        Ok(selection)
    }

    /// The variables that are chosen, before [`Selection::cut`].
    pub fn extracted(
        dataset: Dataset,
        extraction: &Extraction,
        hyperslabs: &Hyperslabs,
        notices: &Notices,
    ) -> Result<Self> {
        let mut selection = Self::whole(dataset, Vec::new());
        let view = selection.view.clone();
        let in_file = || selection.dataset.path.display().to_string();
        (selection.variables, selection.groups) =
            extraction.resolve(&view, notices).with_context(in_file)?;
        selection.takes_associated = !extraction.no_associated;
        if !hyperslabs.boxes.is_empty() {
            for grid in CellGrid::all(&view) {
                if selection
                    .variables
                    .iter()
                    .any(|&var| view.variables[var].dims.contains(&grid.dim))
                {
                    selection.bring_along([grid.longitude, grid.latitude]);
                }
            }
        }
        Ok(selection)
    }

    /// All the elements of variables that are already chosen, as in a later file of a series.
    pub fn whole(dataset: Dataset, variables: Vec<VarId>) -> Self {
        Self::seen_as(Arc::new(View::new(dataset.header.clone())), dataset, variables)
    }

    /// The same through a `view` that [describes](View::describes) it, and has answers at hand.
    pub fn seen_as(view: Arc<View>, dataset: Dataset, variables: Vec<VarId>) -> Self {
        let (slabs, held, shifted) = (all_of(&dataset.header), BTreeMap::new(), BTreeMap::new());
        Self {
            dataset,
            variables,
            groups: Vec::new(),
            covers: Vec::new(),
            stored_view: view.clone(),
            flattened: BTreeSet::new(),
            takes_associated: false,
            view,
            slabs,
            held,
            shifted,
            as_stored: false,
        }
    }

    /// The same variables without the hyperslabs.
    pub fn uncut(&self) -> Self {
        Self { slabs: all_of(self.header()), shifted: BTreeMap::new(), ..self.clone() }
    }

    pub fn header(&self) -> &Header {
        &self.dataset.header
    }

    /// The file as it is stored, in whose units the limits of `-d` are meant.
    pub fn stored_view(&self) -> &View {
        &self.stored_view
    }

    /// The view, if no treatment has changed the header.
    pub fn untreated_view(&self) -> Option<&Arc<View>> {
        Some(&self.view).filter(|view| Arc::ptr_eq(view, &self.stored_view))
    }

    /// Selects more variables, unless `-C` leaves out what comes along.
    fn bring_along(&mut self, variables: impl IntoIterator<Item = VarId>) {
        if self.takes_associated {
            self.variables.extend(variables);
            self.variables.sort();
            self.variables.dedup();
        }
    }

    pub fn indices(&self, dim: DimId) -> &Indices {
        &self.slabs[dim].indices
    }

    /// Whether its values meet others by position and as they are stored.
    pub fn is_as_stored(&self) -> bool {
        self.as_stored
    }

    /// The axis of `var` along each of `dims`, if it has them all.
    pub fn axes_among(&self, dims: &[DimId], var: VarId) -> Option<Vec<usize>> {
        self.match_dimensions(dims, &self.view.variables[var].dims)
    }

    /// The place in `whole` of each dimension in `part`. Groups often each have their own copy of a
    /// dimension, so name and length identify it.
    pub fn match_dimensions(&self, part: &[DimId], whole: &[DimId]) -> Option<Vec<usize>> {
        let identity = |&dim: &DimId| (&self.view.dimensions[dim].name, self.length(dim));
        let [part, whole] = [part, whole].map(|dims| Vec::from_iter(dims.iter().map(identity)));
        match_axes(&part, &whole)
    }

    /// Selects other indices along `dim`, such as the same in reverse.
    pub fn set_indices(&mut self, dim: DimId, indices: Indices) {
        let slab = &mut self.slabs[dim];
        if !slab.shifts.is_empty() {
            let shifts: BTreeMap<usize, f64> =
                slab.indices.iter().zip(slab.shifts.drain(..)).collect();
            slab.shifts =
                indices.iter().map(|index| shifts.get(&index).copied().unwrap_or(0.0)).collect();
        }
        slab.indices = indices;
    }

    /// Changes the input. `header` keeps the ids and may add more, and `fields` are the uncut values
    /// of the variables that change. A dimension whose length changes is selected whole.
    pub fn revise(&mut self, header: Header, mut fields: BTreeMap<VarId, Result<FieldRef>>) {
        let mut slabs = all_of(&header);
        for (dim, slab) in self.slabs.drain(..).enumerate() {
            if header.dimensions[dim].len == self.dataset.header.dimensions[dim].len {
                slabs[dim] = slab;
            }
        }
        self.held.retain(|var, _| !fields.contains_key(var));
        self.dataset = self.dataset.revised(header, |var| fields.remove(&var));
        (self.view, self.slabs) = (Arc::new(View::new(self.dataset.header.clone())), slabs);
    }

    /// Makes what is selected along `dims` all that the input has.
    pub fn flatten(&mut self, dims: &[DimId]) {
        if dims.is_empty() {
            return;
        }
        let (mut cut, mut header) = (self.uncut(), self.header().clone());
        for &dim in dims {
            let all = Indices::all(self.length(dim));
            header.dimensions[dim].len = all.len();
            cut.slabs[dim] = std::mem::replace(&mut self.slabs[dim], all.into());
        }
        cut.shifted = self.shifted.extract_if(.., |_, dim| dims.contains(dim)).collect();
        self.flattened.extend(dims);
        let mut fields = BTreeMap::new();
        for (var, variable) in header.variables.iter_mut().enumerate() {
            if variable.dims.iter().any(|dim| dims.contains(dim)) {
                *variable = cut.variable(var);
                fields.insert(var, cut.field(var));
            }
        }
        self.revise(header, fields);
    }

    /// The variable as it describes [`Source::field`].
    pub fn variable(&self, var: VarId) -> Variable {
        let mut variable = self.header().variables[var].clone();
        if self.shifted.contains_key(&var) {
            variable.drop_ranges();
        }
        variable
    }

    /// Reads a variable of one or two dimensions into memory, for planning and running to share. In
    /// a classic file each record is a read of its own, so even one file's are shared among threads.
    pub fn hold(&mut self, var: VarId) -> Result<()> {
        const RECORDS: usize = 2048;
        let field = self.dataset.field(var)?;
        let (whole, len) = (Region::whole(field.shape()), field.shape()[0]);
        if len == 0 || self.held.contains_key(&var) {
            return Ok(());
        }
        let step = RECORDS.next_multiple_of(field.grain()[0].size);
        let read = |run: usize| {
            let region = whole.with(0, Span::new(run * step, step.min(len - run * step)));
            Ok(InMemory::field(&region.shape(), field.read(&region)?.into_native()))
        };
        let runs = parallel_map(0..len.div_ceil(step), read).into_iter().collect::<Result<_>>()?;
        self.held.insert(var, plan::concat(0, runs));
        Ok(())
    }

    /// Applies hyperslabs, and then the context's treatment. A limit on a dimension that no selected
    /// variable has is not evaluated.
    pub fn cut(&mut self, hyperslabs: &Hyperslabs, context: &Context) -> Result<()> {
        let (treatment, path) = (&context.treatment, self.dataset.path.clone());
        self.as_stored = hyperslabs.as_stored;
        let mut cut = || {
            if !hyperslabs.limits.is_empty()
                || !hyperslabs.boxes.is_empty()
                || hyperslabs.needs_dates()
            {
                self.cut_all(hyperslabs, &context.notices)?;
            }
            self.take_places(hyperslabs, context)?;
            self.convert_units(treatment)?;
            self.repair_times(context)
        };
        cut().with_context(|| path.display().to_string())
    }

    fn cut_all(&mut self, hyperslabs: &Hyperslabs, notices: &Notices) -> Result<()> {
        let (view, whole) = (self.view.clone(), self.uncut());
        let hyperslabs = hyperslabs.spelt_out(&view)?;
        hyperslabs.limits.iter().try_for_each(|limit| check_limit(&view, limit))?;
        let grids = if hyperslabs.boxes.is_empty() { Vec::new() } else { CellGrid::all(&view) };
        for (dim, group) in self.used_dimensions() {
            let own = hyperslabs.on(&view, dim).by_labels(&view, dim, |var| whole.texts(var))?;
            let grid = grids.iter().find(|grid| grid.dim == dim);
            let cells = grid.map(|grid| grid.cells(&whole, &hyperslabs.boxes)).transpose()?;
            if let Some(limit) = own.limits.iter().find(|limit| limit.needs_dates()) {
                view.dated_axis(dim).with_context(|| limit.typed())?;
            }
            let timeline = own.needs_dates().then(|| Timeline::read(&whole, dim, &self.variables));
            let timeline = timeline.transpose()?.flatten();
            let axis = whole.axis(dim, group, &own, timeline.as_ref(), notices)?;
            let limits: Vec<&Limit> = own.limits.iter().collect();
            self.slabs[dim] = own.slab(&limits, cells.unwrap_or_default(), &axis)?;
            if let Some(var) =
                view.coordinate(group, dim).filter(|_| !self.slabs[dim].shifts.is_empty())
            {
                self.shift_longitudes(var, dim);
            }
        }
        Ok(())
    }

    /// Readies the selection for a statistic along `dim`, if that is time: see
    /// [`Hyperslabs::count_once`]. With `drops_overlap`, the first record of each time is kept.
    pub fn count_once(
        &mut self,
        dim: DimId,
        hyperslabs: &Hyperslabs,
        drops_overlap: bool,
        notices: &Notices,
    ) -> Result<()> {
        let group = self.used_dimensions().get(&dim).copied();
        let Some((group, time)) = group.zip(self.view.time_axis(dim).cloned()) else {
            return Ok(());
        };
        time.variables().into_iter().try_for_each(|var| self.hold(var))?;
        let (whole, mut own) =
            (self.uncut(), hyperslabs.spelt_out(&self.view)?.on(self.header(), dim));
        own.limits.retain(|_| !self.flattened.contains(&dim));
        let own = own.by_labels(&self.view, dim, |var| whole.texts(var))?;
        let Some(timeline) = Timeline::read(&whole, dim, &self.variables)? else { return Ok(()) };
        let mut axis = whole.axis(dim, group, &own, Some(&timeline), notices)?;
        if drops_overlap {
            axis.restrict(timeline.distinct().into_iter().collect());
        }
        own.count_once(&mut axis)?;
        if drops_overlap || !axis.left_out.is_empty() {
            self.set_indices(dim, axis.elements(&own.indices(&axis)?));
        }
        Ok(())
    }

    /// Each dimension of a selected variable, with the group from which its first user sees it.
    fn used_dimensions(&self) -> BTreeMap<DimId, GroupId> {
        let users = self.variables.iter().rev().map(|&var| &self.view.variables[var]);
        users.flat_map(|user| user.dims.iter().map(|&dim| (dim, user.group))).collect()
    }

    /// A dimension with all that its `limits` need.
    fn axis<'a>(
        &'a self,
        dim: DimId,
        group: GroupId,
        limits: &Hyperslabs,
        timeline: Option<&'a Timeline>,
        notices: &'a Notices,
    ) -> Result<SlicedAxis<'a>> {
        let dimension = &self.view.dimensions[dim];
        let var = limits.needs_coordinate().then(|| self.view.coordinate(group, dim)).flatten();
        Ok(SlicedAxis {
            coordinate: var.map(|var| Coordinate::read(self, var)).transpose()?,
            timeline,
            is_time: !limits.limits.is_empty() && self.view.is_time_dimension(dim),
            ..SlicedAxis::new(
                &dimension.name,
                Indices::all(dimension.len),
                limits.as_stored,
                notices,
            )
        })
    }
}

impl Source for Selection {
    fn view(&self) -> &View {
        &self.view
    }

    fn path(&self) -> &Path {
        &self.dataset.path
    }

    fn length(&self, dim: DimId) -> usize {
        self.indices(dim).len()
    }

    fn field(&self, var: VarId) -> Result<FieldRef> {
        let variable = &self.header().variables[var];
        let mut field = self.held.get(&var).cloned().map_or_else(|| self.dataset.field(var), Ok)?;
        let indices = variable.dims.iter().map(|&dim| self.indices(dim));
        if !indices.clone().zip(field.shape()).all(|(indices, &len)| indices.is_all(len)) {
            field = plan::select(field, indices.cloned().collect());
        }
        match self.shifted.get(&var) {
            Some(&dim) => longitude::shifted(variable, &field, &self.slabs[dim].shifts),
            None => Ok(field),
        }
    }
}

fn all_of(header: &Header) -> Vec<DimensionSlab> {
    header.dimensions.iter().map(|dimension| Indices::all(dimension.len).into()).collect()
}

fn check_limit(header: &Header, limit: &Limit) -> Result<()> {
    let (typed, dimension) = (limit.typed(), &limit.dimension);
    if !(0..header.dimensions.len()).any(|dim| limit.is_on(header, dim)) {
        let known = header.dimensions.iter().map(|dimension| &dimension.name);
        bail!("{typed}: there is no dimension {dimension}{}", did_you_mean(dimension, known));
    }
    ensure!(
        limit.subcycle.or(limit.interleave).is_none_or(|count| count == 1),
        "{typed}: a subcycle applies only to the record dimension of ncra and ncrcat"
    );
    Ok(())
}
