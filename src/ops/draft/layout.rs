//! A draft's place in the output's header, which is empty at first or, under `-A`, the existing file's.
//!
//! As in NCO, a dimension is defined when the first variable needs it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};

use super::Draft;
use super::convert::{Retyping, held_type, hold_attributes};
use crate::cf::{Encoding, MissingRule};
use crate::dataset::{
    Attributes, Blosc, DataType, DimId, Dimension, FileFormat, Filter, Group, GroupId, Header,
    Storage, UserType, VarId, Variable,
};
use crate::io;
use crate::ops::storage::{ChunkedDimension, Chunking};

/// What `old` becomes when `new` is appended over it: its attributes stay unless `new` has them too.
pub(super) fn replacement(header: &Header, old: &Variable, new: Variable) -> Result<Variable> {
    let describe = |variable: &Variable| {
        let extents = variable
            .dims
            .iter()
            .map(|&dim| format!("{}={}", header.dimensions[dim].name, header.dimensions[dim].len));
        extents.collect::<Vec<_>>().join(", ")
    };
    let lengths = |variable: &Variable| {
        variable.dims.iter().map(|&dim| header.dimensions[dim].len).collect::<Vec<_>>()
    };
    let is_transposed = new
        .dims
        .iter()
        .zip(&old.dims)
        .any(|(dim, old_dim)| dim != old_dim && old.dims.contains(dim));
    ensure!(
        lengths(old) == lengths(&new) && !is_transposed,
        "its shape is ({}), but ({}) in the output",
        describe(&new),
        describe(old)
    );

    let mut merged = old.clone();
    let (before, after) =
        (Encoding::of(old, MissingRule::Fill), Encoding::of(&new, MissingRule::Fill));
    if (before.stored, before.raw, before.packing) != (after.stored, after.raw, after.packing) {
        merged.attributes.0.retain(|attribute| !Encoding::is_attribute(&attribute.name));
    }
    if new.ty != old.ty && new.ty.size().is_none() {
        merged.storage.filters.clear();
    }
    // What described the old values alone is not known to be true of the new ones.
    merged
        .attributes
        .0
        .retain(|old| !old.describes_values() || new.attributes.get(&old.name).is_some());
    merged.ty = new.ty;
    overlay(&mut merged.attributes, new.attributes);
    Ok(merged)
}

/// Sets each of the `new` attributes among the `old`.
pub(super) fn overlay(old: &mut Attributes, new: Attributes) {
    match old.0.is_empty() {
        true => *old = new,
        false => new.0.into_iter().for_each(|attribute| old.set(&attribute.name, attribute.value)),
    }
}

pub(super) struct OutputLayout {
    pub header: Header,
    /// Where each of the draft's variables went.
    pub ids: Vec<VarId>,
    /// Where the draft's dimensions went.
    pub dims: BTreeMap<DimId, DimId>,
    pub retypings: BTreeMap<VarId, Retyping>,
    /// How many dimensions the header had to begin with.
    old_dimensions: usize,
    dimensions_by_name: HashMap<(GroupId, String), DimId>,
    groups_by_name: HashMap<(Option<GroupId>, String), GroupId>,
}

impl OutputLayout {
    /// Adds the draft's variables, in `order`, to `base`.
    pub(super) fn of(draft: &Draft, order: &[usize], base: Header) -> Result<Self> {
        let dimensions = base.dimensions.iter().enumerate();
        let variables = base.variables.iter().enumerate();
        let mut by_name: HashMap<_, _> =
            variables.map(|(id, variable)| ((variable.group, variable.name.clone()), id)).collect();
        let mut layout = Self {
            ids: vec![0; draft.entries.len()],
            dims: BTreeMap::new(),
            retypings: BTreeMap::new(),
            old_dimensions: base.dimensions.len(),
            dimensions_by_name: dimensions
                .map(|(id, dimension)| ((dimension.group, dimension.name.clone()), id))
                .collect(),
            groups_by_name: base
                .groups
                .iter()
                .enumerate()
                .map(|(id, group)| ((group.parent, group.name.clone()), id))
                .collect(),
            header: base,
        };
        layout.header.padding =
            draft.request.storage.header_padding.unwrap_or(layout.header.padding);
        warn_of_unused_storage(draft, layout.header.format);
        let groups = layout.place_groups(draft)?;
        layout.place_types(draft, &groups)?;

        layout.place_dimensions(draft, &draft.leading_dimensions, &groups)?;
        let mut placed = BTreeSet::new();
        for &place in order {
            let variable = &draft.entries[place].variable;
            let key = (groups[&variable.group], variable.name.clone());
            let id = *by_name.entry(key).or_insert(layout.header.variables.len());
            ensure!(
                placed.insert(id),
                "two variables would both be {}; choose one with -g or -v, or keep their groups apart",
                layout.header.label(id)
            );
            layout
                .place_variable(draft, variable.clone(), id, &groups)
                .with_context(|| variable.name.clone())?;
            layout.ids[place] = id;
        }
        layout.place_dimensions(draft, &draft.kept_dimensions, &groups)?;
        Ok(layout)
    }

    pub(super) fn record_provenance(&mut self, draft: &Draft, appends: bool) {
        let global = &mut self.header.groups[Header::ROOT].attributes;
        let (provenance, source) = (&draft.request.provenance, &draft.input.dataset);
        provenance.record(global);
        if appends {
            provenance.record_appended(
                global,
                &source.path,
                &source.header.groups[Header::ROOT].attributes,
            );
        }
    }

    /// The output's group for each of the draft's that is needed. Formats without groups get all in the root.
    fn place_groups(&mut self, draft: &Draft) -> Result<BTreeMap<GroupId, GroupId>> {
        let of_variables = draft.entries.iter().map(|entry| entry.variable.group);
        let of_dimensions = draft
            .kept_dimensions
            .iter()
            .chain(&draft.leading_dimensions)
            .map(|&dim| draft.dimensions[dim].group);
        let holders = of_variables
            .chain(of_dimensions)
            .chain(draft.kept_groups.iter().copied())
            .chain([Header::ROOT]);
        let needed: BTreeSet<GroupId> = holders
            .flat_map(|group| {
                std::iter::successors(Some(group), |&group| draft.groups[group].parent)
            })
            .collect();
        let mut needed: Vec<(String, GroupId)> =
            needed.into_iter().map(|group| (draft.group_path(group), group)).collect();
        if draft.alphabetical {
            needed.sort();
        }

        let is_new = self.header
            == Header { padding: self.header.padding, ..Header::new(self.header.format) };
        let (old_groups, mut places) = (self.header.groups.len(), BTreeMap::new());
        for (path, group) in needed {
            let names = if self.header.format == FileFormat::Netcdf4 {
                draft.request.group_edit.apply(&path)
            } else {
                Vec::new()
            };
            let place =
                names.into_iter().fold(Header::ROOT, |parent, name| self.subgroup(parent, name));
            places.insert(group, place);
            if is_new || draft.appends_global_attributes || place >= old_groups {
                let mut attributes = draft.groups[group].attributes.clone();
                hold_attributes(self.header.format, &mut attributes)?;
                overlay(&mut self.header.groups[place].attributes, attributes);
            }
        }
        Ok(places)
    }

    fn subgroup(&mut self, parent: GroupId, name: &str) -> GroupId {
        let groups = &mut self.header.groups;
        *self.groups_by_name.entry((Some(parent), name.to_owned())).or_insert_with(|| {
            groups.push(Group { parent: Some(parent), name: name.to_owned(), ..Group::default() });
            groups.len() - 1
        })
    }

    /// User-defined types keep their ids, which their values carry, so all go or none.
    fn place_types(&mut self, draft: &Draft, groups: &BTreeMap<GroupId, GroupId>) -> Result<()> {
        let input = draft.input.header();
        let variables = || draft.entries.iter().map(|entry| &entry.variable);
        let lists = variables()
            .map(|variable| &variable.attributes)
            .chain(groups.keys().map(|&group| &draft.groups[group].attributes));
        let attributes =
            lists.flat_map(|attributes| attributes.iter().map(|attribute| attribute.value.ty()));
        let mut used = variables().map(|variable| variable.ty).chain(attributes);
        if self.header.format != FileFormat::Netcdf4
            || !used.any(|ty| matches!(ty, DataType::User(_)))
        {
            return Ok(());
        }
        for (id, ty) in input.types.iter().enumerate() {
            let group = input
                .ancestors(ty.group)
                .find_map(|group| groups.get(&group).copied())
                .unwrap_or(Header::ROOT);
            match self.header.types.get(id) {
                None => self.header.types.push(UserType { group, ..ty.clone() }),
                Some(old) => ensure!(
                    old.name == ty.name && old.class == ty.class,
                    "cannot append to a file whose user-defined types differ from the input's, as {} does",
                    old.name
                ),
            }
        }
        Ok(())
    }

    fn place_variable(
        &mut self,
        draft: &Draft,
        mut variable: Variable,
        id: VarId,
        groups: &BTreeMap<GroupId, GroupId>,
    ) -> Result<()> {
        let chunking = &draft.request.storage.chunking;
        let given: Vec<_> =
            variable.dims.iter().map(|&dim| chunking.given(&draft.dimension_path(dim))).collect();
        variable.group = groups[&variable.group];
        for dim in &mut variable.dims {
            *dim = self.place_dimension(draft, *dim, variable.group, groups)?;
        }
        let format = self.header.format;
        let old = self.header.variables.get(id);
        // Appending keeps the file's own precision, as NCO does.
        let ty = match old {
            Some(old) if old.ty.is_float() && variable.ty.is_float() => old.ty,
            _ => held_type(format, variable.ty)?,
        };
        if ty != variable.ty {
            ensure!(ty.is_numeric(), "only netCDF-4 holds strings; give -4");
            self.retypings.insert(id, Retyping::new(&mut variable, ty));
        }
        hold_attributes(format, &mut variable.attributes)?;
        if let Some(old) = old {
            self.header.variables[id] = replacement(&self.header, old, variable)?;
            return Ok(());
        }
        if !format.is_hdf5()
            && let Some(&dim) =
                variable.dims.iter().skip(1).find(|&&dim| self.header.dimensions[dim].unlimited)
        {
            let name = &self.header.dimensions[dim].name;
            bail!(
                "in this format the record dimension {name} must come first; reorder with ncpdq -a, fix it with ncks --fix_rec_dmn, or give -4"
            );
        }
        self.header.variables.push(variable);
        self.header.variables[id].storage =
            if format.is_hdf5() { self.storage(draft, id, given) } else { Storage::default() };
        Ok(())
    }

    fn place_dimensions(
        &mut self,
        draft: &Draft,
        dims: &[DimId],
        groups: &BTreeMap<GroupId, GroupId>,
    ) -> Result<()> {
        for &dim in dims {
            if !self.dims.contains_key(&dim) {
                self.place_dimension(draft, dim, groups[&draft.dimensions[dim].group], groups)?;
            }
        }
        Ok(())
    }

    /// The output's dimension for `dim`, as seen from the output's group `user`.
    fn place_dimension(
        &mut self,
        draft: &Draft,
        dim: DimId,
        user: GroupId,
        groups: &BTreeMap<GroupId, GroupId>,
    ) -> Result<DimId> {
        let wanted = &draft.dimensions[dim];
        let visible: Vec<GroupId> = self.header.ancestors(user).collect();
        let home = groups
            .get(&wanted.group)
            .copied()
            .filter(|group| visible.contains(group))
            .unwrap_or(user);
        let id = match self.dimensions_by_name.get(&(home, wanted.name.clone())) {
            Some(&id) => self.share_dimension(id, wanted)?,
            None => self.add_dimension(Dimension { group: home, ..wanted.clone() })?,
        };
        self.dims.insert(dim, id);
        Ok(id)
    }

    fn share_dimension(&mut self, id: DimId, wanted: &Dimension) -> Result<DimId> {
        let found = &mut self.header.dimensions[id];
        if id < self.old_dimensions && found.unlimited {
            found.len = found.len.max(wanted.len);
        } else {
            ensure!(
                found.len == wanted.len,
                "dimension {} has {} elements, but {} in the output",
                wanted.name,
                wanted.len,
                found.len
            );
        }
        Ok(id)
    }

    fn add_dimension(&mut self, mut dimension: Dimension) -> Result<DimId> {
        let dimensions = &mut self.header.dimensions;
        if dimension.unlimited
            && self.header.format != FileFormat::Netcdf4
            && let Some(rival) = dimensions.iter().position(|other| other.unlimited)
        {
            ensure!(
                rival < self.old_dimensions,
                "this format holds one record dimension, not both {} and {}; fix one with ncks --fix_rec_dmn, or give -4",
                dimensions[rival].name,
                dimension.name
            );
            dimension.unlimited = false;
        }
        self.dimensions_by_name.insert((dimension.group, dimension.name.clone()), dimensions.len());
        dimensions.push(dimension);
        Ok(dimensions.len() - 1)
    }

    /// `given` are the sizes that `--cnk_dmn` gives the variable's axes.
    fn storage(&self, draft: &Draft, id: VarId, given: Vec<Option<usize>>) -> Storage {
        let (options, variable) = (&draft.request.storage, &self.header.variables[id]);
        let mut storage = variable.storage.clone();
        let zarr =
            draft.request.output.as_deref().and_then(|it| draft.context.files.zarr_version(it));
        let was_zarr = draft.input.dataset.is_zarr;
        // Filters that nobody asked for are those that the output's readers are sure to have.
        storage.filters = match (&options.compression, zarr) {
            (Some(compression), _) => compression.filters(),
            (None, Some(_)) if !was_zarr => vec![Filter::Blosc(Blosc::LZ4)],
            (None, None) if was_zarr && storage.filters.iter().any(Filter::compresses) => {
                Filter::PORTABLE.to_vec()
            }
            _ => storage.filters,
        };
        storage.filters = match zarr {
            Some(version) => io::zarr_filters(&storage.filters, version),
            None => io::netcdf_filters(&storage.filters),
        };
        if variable.dims.is_empty() || variable.ty.size().is_none() {
            storage.filters.clear();
        }
        if zarr.is_some() && !options.chunking.shapes_chunks() {
            let (shape, mut given) = (self.header.shape(id), given);
            let existing = storage.chunks.as_deref().filter(|chunks| chunks.len() == shape.len());
            // Readers load a coordinate whole.
            if self.header.is_coordinate(id) {
                given.fill(None);
            }
            if let Some(existing) =
                existing.filter(|_| was_zarr && given.iter().all(Option::is_none))
            {
                given = existing.iter().copied().map(Some).collect();
            }
            storage.chunks =
                Some(io::zarr_chunks(&shape, variable.ty.nominal_size(), &given, existing));
            return storage;
        }
        let extent = |((&dim, default), given): ((&DimId, usize), _)| {
            let Dimension { len, unlimited, .. } = &self.header.dimensions[dim];
            ChunkedDimension { given, length: *len, is_record: *unlimited, default }
        };
        let extents: Vec<ChunkedDimension> = variable
            .dims
            .iter()
            .zip(io::default_chunks(&self.header, id))
            .zip(given)
            .map(extent)
            .collect();
        let existing =
            variable.storage.chunks.as_deref().filter(|chunks| chunks.len() == extents.len());
        storage.chunks = options.chunking.shape(
            &extents,
            variable.ty.nominal_size(),
            existing,
            !storage.filters.is_empty(),
            draft.input.header().format.is_hdf5(),
        );
        storage
    }
}

fn warn_of_unused_storage(draft: &Draft, format: FileFormat) {
    let options = &draft.request.storage;
    let notices = &draft.context.notices;
    let compresses =
        options.compression.as_ref().is_some_and(|compression| !compression.filters().is_empty());
    if !format.is_hdf5() && (compresses || options.chunking != Chunking::default()) {
        notices.warn("only netCDF-4 files are chunked and compressed; give -4 or -7");
    }
    for (name, _) in &options.chunking.sizes {
        let is_named =
            |dim: DimId| draft.dimensions[dim].name == *name || draft.dimension_path(dim) == *name;
        if !(0..draft.dimensions.len()).any(is_named) {
            notices.warn(format!("--cnk_dmn: there is no dimension {name}"));
        }
    }
}
