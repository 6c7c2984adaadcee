//! Lines other inputs up with the first: dimensions by name, and their elements by their places.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::{Result, anyhow};

use super::compared::compared;
use super::transposed;
use crate::cf::{Alignment, DimensionPairs, Places, Source, View};
use crate::dataset::{DimId, FieldRef, Header, VarId, match_axes};
use crate::ops::selection::Selection;
use crate::plan::{self, BLOCK_BYTES, NoticeFlag, Notices, Tiling};

/// The input that all others must match. Make one for a command.
pub struct FirstInput<'a> {
    pub selection: &'a Selection,
    variables: &'a [VarId],
    /// Along these dimensions the others continue it, and so keep their own length and order.
    joined: &'a [DimId],
    /// `None` if values are taken as stored.
    places: Option<Places<'a>>,
    /// What stands for each variable's values when a label is tested, with an offset and without.
    pub(super) typical: Mutex<HashMap<(VarId, bool), Option<f64>>>,
}

/// Another input, lined up with the first.
pub struct Counterpart<'a> {
    pub first: &'a FirstInput<'a>,
    pub selection: Cow<'a, Selection>,
    pub(super) notices: &'a Notices,
    dims: DimensionPairs,
    alignment: Alignment,
}

impl<'a> FirstInput<'a> {
    /// `variables` are those that meet their like in other inputs.
    pub fn new(
        selection: &'a Selection,
        variables: &'a [VarId],
        joined: &'a [DimId],
        as_stored: bool,
    ) -> Self {
        let places = (!as_stored).then(|| Places::new(selection, variables, joined));
        Self { selection, variables, joined, places, typical: Mutex::default() }
    }

    pub fn is_as_stored(&self) -> bool {
        self.places.is_none()
    }

    /// The coordinates whose namesakes in other inputs are compared with them.
    pub fn compared(&self) -> impl Iterator<Item = VarId> {
        self.places.iter().flat_map(Places::compared)
    }

    /// `twins` pairs variables of this input with those of `other`.
    pub fn line_up(
        &'a self,
        mut other: Cow<'a, Selection>,
        twins: impl Iterator<Item = (VarId, VarId)>,
        notices: &'a Notices,
    ) -> Result<Counterpart<'a>> {
        let mut dims = DimensionPairs::new();
        twins.for_each(|(var, twin)| dims.extend(self.shared_dimensions(var, &other, twin)));
        let mut alignment = Alignment::default();
        if let Some(places) = &self.places
            && let unsettled = places.unsettled(&*other, &dims)?
            && !unsettled.is_empty()
        {
            self.select_same_points(&mut other, &unsettled, notices)?;
            alignment = places.align(&*other, &unsettled)?;
            alignment.remarks.drain(..).for_each(|remark| notices.warn(remark));
        }
        Ok(Counterpart { first: self, selection: other, notices, dims, alignment })
    }

    /// Where the other input has all the points of a dimension that is cut, takes those of them that
    /// are selected here. An index, or a range in another convention, would select others.
    fn select_same_points(
        &self,
        other: &mut Cow<Selection>,
        dims: &DimensionPairs,
        notices: &Notices,
    ) -> Result<()> {
        let (first, view) = (self.selection, self.selection.view());
        let is_cut = |dim: DimId| !first.indices(dim).is_all(view.dimensions[dim].len);
        let mut in_space = dims.clone();
        in_space.retain(|&dim, _| !view.is_time_dimension(dim));
        if !in_space.keys().copied().any(is_cut) {
            return Ok(());
        }
        let whole = first.uncut();
        let alignment =
            Places::new(&whole, self.variables, self.joined).align(&other.uncut(), &in_space)?;
        for (&dim, &twin) in
            in_space.iter().filter(|(dim, _)| is_cut(**dim) && alignment.has_points_of(**dim))
        {
            let same = |index| alignment.order(dim).map_or(index, |order| order[index]);
            other.to_mut().set_indices(twin, first.indices(dim).iter().map(same).collect());
        }
        alignment.remarks.into_iter().for_each(|remark| notices.warn(remark));
        Ok(())
    }

    /// The names of the dimensions of `twin`. Its latitude and longitude go by the names that `var` has for them.
    pub fn twin_names<'b>(&'b self, var: VarId, other: &'b Selection, twin: VarId) -> Vec<&'b str> {
        let (view, mut names) = (self.selection.view(), other.header().dimension_names(twin));
        let (own, ours) = (&view.variables[var].dims, view.dimension_names(var));
        let angle_of = |view: &View, dim| view.orientation(view.angle_along(dim)?);
        for (at, &dim) in other.header().variables[twin].dims.iter().enumerate() {
            if self.is_as_stored() || ours.contains(&names[at]) {
                continue;
            }
            let Some(angle) = angle_of(other.view(), dim) else {
                continue;
            };
            let is_alike = |&axis: &usize| {
                !names.contains(&ours[axis]) && angle_of(view, own[axis]) == Some(angle)
            };
            if let Some(axis) = (0..own.len()).find(is_alike) {
                names[at] = ours[axis];
            }
        }
        names
    }

    /// For each axis of `var`, that of `twin`: by name or, where names differ, by position.
    fn axes(&self, var: VarId, other: &Selection, twin: VarId) -> Option<Vec<usize>> {
        fn names(header: &Header, var: VarId) -> impl Iterator<Item = &str> {
            header.variables[var].dims.iter().map(|&dim| header.dimensions[dim].name.as_str())
        }
        if names(self.selection.header(), var).eq(names(other.header(), twin)) {
            return Some((0..other.header().variables[twin].dims.len()).collect());
        }
        let ours = self.selection.header().dimension_names(var);
        let theirs = self.twin_names(var, other, twin);
        let in_place = |(axis, name)| theirs.get(axis) == Some(name) || !theirs.contains(name);
        let by_position =
            || ours.iter().enumerate().all(in_place).then(|| (0..ours.len()).collect());
        match_axes(&ours, &theirs).or_else(by_position).filter(|_| theirs.len() == ours.len())
    }

    /// The first input's dimension for each of those of `twin` that it has.
    fn shared_dimensions(&self, var: VarId, other: &Selection, twin: VarId) -> Vec<(DimId, DimId)> {
        let (ours, theirs) = (self.selection.header(), other.header());
        let (own, other_dims) = (&ours.variables[var], &theirs.variables[twin].dims);
        if let Some(axes) = self.axes(var, other, twin) {
            return own.dims.iter().zip(axes).map(|(&dim, axis)| (dim, other_dims[axis])).collect();
        }
        let shared = |(&other_dim, name): (&DimId, &str)| {
            let used = own.dims.iter().copied().find(|&dim| ours.dimensions[dim].name == name);
            Some((used.or_else(|| ours.find_dimension(own.group, name))?, other_dim))
        };
        other_dims.iter().zip(self.twin_names(var, other, twin)).filter_map(shared).collect()
    }
}

impl Counterpart<'_> {
    /// The first input's coordinates that have other points here.
    pub fn differing(&self) -> &[VarId] {
        &self.alignment.differing
    }

    /// Refuses an input with other points in any coordinate that is not `exempt`.
    pub fn ensure_same_places(&self, exempt: impl Fn(VarId) -> bool) -> Result<()> {
        match self.differing().iter().find(|&&var| !exempt(var)).zip(self.first.places.as_ref()) {
            Some((&var, places)) => Err(places.refusal(var, &*self.selection)),
            None => Ok(()),
        }
    }

    /// The stored values of the other input's `twin`, in the shape of the first's `var`.
    pub fn aligned(&self, var: VarId, twin: VarId) -> Result<FieldRef> {
        let (first, shape) = (self.first.selection, self.selection.shape(twin));
        let fits = |(&axis, dim): (&usize, &DimId)| {
            shape[axis] == first.length(*dim) || self.first.joined.contains(dim)
        };
        let axes = (self.first.axes(var, &self.selection, twin))
            .filter(|axes| axes.iter().zip(&first.header().variables[var].dims).all(fits))
            .ok_or_else(|| self.mismatch(var, twin))?;
        Ok(transposed(self.ordered(var, twin)?, &axes))
    }

    /// The stored values of `twin` on its own axes, each in the order of the first input's.
    pub fn ordered(&self, var: VarId, twin: VarId) -> Result<FieldRef> {
        let mut field = self.selection.field(twin)?;
        if !self.alignment.reorders() {
            return Ok(field);
        }
        let shared = self.first.shared_dimensions(var, &self.selection, twin);
        for (axis, other_dim) in self.selection.header().variables[twin].dims.iter().enumerate() {
            let is_paired =
                |(dim, own): &&(DimId, DimId)| own == other_dim && self.dims.get(dim) == Some(own);
            if let Some(order) =
                shared.iter().find(is_paired).and_then(|it| self.alignment.order(it.0))
            {
                field = plan::reorder(field, axis, order);
            }
        }
        Ok(field)
    }

    /// For each axis of `twin`, the dimension of `var` that it runs along, if there is one.
    pub fn dimensions(&self, var: VarId, twin: VarId) -> Vec<Option<DimId>> {
        let shared = self.first.shared_dimensions(var, &self.selection, twin);
        let own = &self.first.selection.header().variables[var].dims;
        let of = |theirs: &DimId| {
            shared.iter().find(|pair| pair.1 == *theirs && own.contains(&pair.0)).map(|pair| pair.0)
        };
        self.selection.header().variables[twin].dims.iter().map(of).collect()
    }

    /// The stored values of `var`. Reading them raises `differs` if those of `twin` disagree.
    pub fn carried(&self, var: VarId, twin: VarId, differs: NoticeFlag) -> Result<FieldRef> {
        let (first, field) = (self.first.selection, self.first.selection.field(var)?);
        let Ok(theirs) = self.aligned(var, twin) else {
            differs.raise();
            return Ok(field);
        };
        let (ours, other) = (first.variable(var), self.selection.variable(twin));
        Ok(compared([(field, &ours), (theirs, &other)], differs))
    }

    /// Whether two variables have other values or units.
    pub fn differs(&self, var: VarId, twin: VarId) -> Result<bool> {
        let differs = NoticeFlag::default();
        differs.raise_if(
            self.first.selection.view().quantity(var) != self.selection.view().quantity(twin),
        );
        let field = self.carried(var, twin, differs.clone())?;
        let blocks = Tiling::blocks(field.shape(), field.grain(), BLOCK_BYTES);
        for block in (0..blocks.count()).take_while(|_| !differs.is_raised()) {
            field.read(&blocks.region(block))?;
        }
        Ok(differs.is_raised())
    }

    /// The refusal of two variables whose shapes cannot be matched.
    pub fn mismatch(&self, var: VarId, twin: VarId) -> anyhow::Error {
        let describe = |input: &Selection, var| {
            let (names, shape) = (input.header().dimension_names(var), input.shape(var));
            let axes: Vec<String> =
                names.iter().zip(shape).map(|(name, len)| format!("{name}={len}")).collect();
            format!("({}) in {}", axes.join(", "), input.dataset.path.display())
        };
        let label = self.first.selection.header().label(var);
        anyhow!(
            "{label} has the shape {} but {}",
            describe(self.first.selection, var),
            describe(&self.selection, twin)
        )
    }
}
