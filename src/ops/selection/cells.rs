//! `--box` and `--region`: the least block of a grid that holds their cells, with the others missing.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};

use super::Selection;
use crate::cf::angle::TURN;
use crate::cf::grid::{Grids, Surface};
use crate::cf::{Encoding, Marker, MissingRule, Reference, Role, Source};
use crate::dataset::{
    DataType, DimId, FieldRef, Indices, Span, Values, VarId, Variable, match_axes,
};
use crate::ops::Context;
use crate::ops::computed::Computed;
use crate::ops::hyperslab::{CellGrid, DimensionSlab, GeoBox, Hyperslabs, longitude};
use crate::ops::treatment::Treatment;
use crate::plan::{self, Comparison, Decoded, Factor, ValueRuns};

impl Selection {
    /// Applies whichever flags select by longitude and latitude. `-X` on a mesh is a hyperslab.
    pub(super) fn take_places(&mut self, hyperslabs: &Hyperslabs, context: &Context) -> Result<()> {
        let (treatment, options) = (&context.treatment, &context.treatment.options);
        let has_mesh = || !CellGrid::all(&self.view).is_empty();
        let is_auxiliary = !hyperslabs.boxes.is_empty() && !has_mesh();
        let Some(flag) = options.place_flag().or(is_auxiliary.then_some("-X")) else {
            return Ok(());
        };
        let surfaces = self.surfaces().context(flag)?;
        ensure!(
            !is_auxiliary || surfaces.iter().any(|surface| !surface.has_axes()),
            "-X needs a longitude and a latitude for each cell; for a rectangular grid use -d or --box"
        );
        for &dim in surfaces.iter().flat_map(|surface| &surface.dims) {
            let name = &self.view.dimensions[dim].name;
            ensure!(
                hyperslabs.on(&self.view, dim).limits.is_empty(),
                "{flag} cannot be combined with -d on {name}"
            );
        }
        if surfaces.is_empty() {
            return Ok(());
        }
        treatment.note_places();
        self.bring_along(surfaces.iter().flat_map(|surface| [surface.latitude, surface.longitude]));
        match options.picks_points() {
            true => self.take_points(&surfaces, &treatment.sites),
            false => self.take_cells(
                surfaces,
                if is_auxiliary { &hyperslabs.boxes } else { &options.boxes },
                context,
            ),
        }
        .context(flag)
    }

    /// Those of the selected variables.
    fn surfaces(&self) -> Result<Vec<Surface>> {
        let (grids, mut surfaces) = (Grids::new(&self.view), Vec::new());
        for &var in &self.variables {
            surfaces.extend(grids.surface(var)?.filter(|surface| !surfaces.contains(surface)));
        }
        Ok(surfaces)
    }

    fn take_cells(
        &mut self,
        surfaces: Vec<Surface>,
        boxes: &[GeoBox],
        context: &Context,
    ) -> Result<()> {
        // Staggered grids share some dimensions, along which the block holds the cells of all.
        let mut taken: BTreeMap<DimId, (&Surface, Vec<bool>)> = BTreeMap::new();
        for surface in &surfaces {
            let covers = context.treatment.territory.covers(&self.uncut(), surface, boxes)?;
            let (shape, label) = (surface.shape(self), self.view.label(surface.latitude));
            if covers.lacks_corners {
                context.notices.warn(format!("--region: {label} has no bounds, so each cell counts whole if its centre is inside"));
            }
            for (axis, &dim) in surface.dims.iter().enumerate() {
                let (_, marks) =
                    taken.entry(dim).or_insert_with(|| (surface, vec![false; shape[axis]]));
                let inner: usize = shape[axis + 1..].iter().product();
                for (run, _) in covers.all.iter() {
                    (run.start / inner..=(run.end - 1) / inner)
                        .take(shape[axis])
                        .for_each(|at| marks[at % shape[axis]] = true);
                }
            }
            self.covers.push((surface.clone(), covers));
        }
        for (dim, (surface, marks)) in taken {
            let indices: Indices = (0..marks.len()).filter(|&at| marks[at]).collect();
            let ends = indices.iter().next().zip(indices.iter().next_back());
            let (first, last) = ends.context("the centre of no cell is inside; longitudes come before latitudes, and --point takes the nearest cell")?;

            self.slabs[dim] = match surface.dims[..] {
                [_] => indices.into(),
                _ => Indices::from(Span::from(first..last + 1)).into(),
            };
            if surface.has_axes() && surface.dims[1] == dim {
                self.join_across_seam(surface.longitude, &marks, boxes)?;
            }
        }
        self.blank_outside(&context.treatment)
    }

    /// Gives the columns of one box longitudes in its convention, and others those of the shortest
    /// arc that holds them, if the file's differ.
    fn join_across_seam(&mut self, var: VarId, marks: &[bool], boxes: &[GeoBox]) -> Result<()> {
        if self.view.full_turn(var) != Some(TURN) {
            return Ok(());
        }
        let (longitudes, dim) = (self.uncut().numbers(var)?, self.view.variables[var].dims[0]);
        let mut taken: Vec<f64> =
            longitudes.iter().zip(marks).filter(|it| *it.1).map(|it| *it.0).collect();
        taken.sort_by(f64::total_cmp);
        let seam = taken[0] + TURN - taken[taken.len() - 1];
        let widest = taken.windows(2).max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])));
        let [west, east] = match (boxes, widest) {
            ([only], _) => only.longitudes(),
            (_, Some(&[before, after]))
                if after - before > seam.max(0.0) + 1e-3 && taken.len() < marks.len() =>
            {
                [after, before + TURN].map(|edge| edge - if after >= 180.0 { TURN } else { 0.0 })
            }
            _ => return Ok(()),
        };
        let shift = |value: f64| {
            if (west..=east).contains(&value) { 0.0 } else { ((west - value) / TURN).ceil() * TURN }
        };
        if taken.iter().all(|&value| shift(value) == 0.0) {
            return Ok(());
        }
        let placed = || taken.iter().map(|&value| value + shift(value));
        let arc =
            placed().fold(f64::INFINITY, f64::min)..=placed().fold(f64::NEG_INFINITY, f64::max);
        let mut columns: Vec<(usize, f64)> =
            longitudes.iter().map(|&value| shift(value)).enumerate().collect();
        let place = |&(index, shift): &(usize, f64)| longitudes[index] + shift;
        columns.retain(|column| arc.contains(&place(column)));
        longitude::sort_distinct(&mut columns, &longitudes);
        let (indices, shifts): (Vec<usize>, _) = columns.into_iter().unzip();
        self.slabs[dim] = DimensionSlab { indices: indices.into_iter().collect(), shifts };
        self.shift_longitudes(var, dim);
        Ok(())
    }

    /// Has the shifts of `dim` added to its coordinate `var`, and to the bounds of that.
    pub(super) fn shift_longitudes(&mut self, var: VarId, dim: DimId) {
        let bounds = self.view.referenced(var, Reference::Bounds).into_iter();
        let along = bounds.filter(|&bounds| self.view.variables[bounds].dims.first() == Some(&dim));
        self.shifted.extend(along.chain([var]).map(|var| (var, dim)));
    }

    /// The share of each selected cell of a surface that boxes and regions take.
    pub fn shares(&self, surface: &Surface, runs: &ValueRuns) -> FieldRef {
        let shape: Vec<usize> =
            surface.dims.iter().map(|&dim| self.view.dimensions[dim].len).collect();
        plan::select(
            plan::of_runs(&shape, runs.clone()),
            surface.dims.iter().map(|&dim| self.indices(dim).clone()).collect(),
        )
    }

    /// A mask of the cells with any share.
    pub fn inside(&self, surface: &Surface, runs: &ValueRuns) -> Factor {
        Factor::mask(
            Decoded::complete(self.shares(surface, runs)).compare(Comparison::Greater, 0.0),
        )
    }

    fn blank_outside(&mut self, treatment: &Treatment) -> Result<()> {
        let (view, whole) = (self.view.clone(), self.uncut());
        let (grids, mut masks) = (Grids::new(&view), Vec::new());
        for (surface, covers) in &self.covers {
            let count: usize = covers.all.iter().map(|(run, _)| run.len()).sum();
            if count != surface.shape(self).iter().product::<usize>() {
                masks.push((surface, whole.inside(surface, &covers.all)));
            }
        }
        if masks.is_empty() {
            return Ok(());
        }
        let (mut header, mut fields) = (self.header().clone(), BTreeMap::new());
        let places = |var| self.covers.iter().any(|(it, _)| it.is_placed_by(var));
        for var in
            (0..view.variables.len()).filter(|&var| view.role(var) == Role::Data && !places(var))
        {
            let own = grids.surface(var).ok().flatten();
            let Some((surface, mask)) = masks.iter().find(|it| Some(it.0) == own.as_ref()) else {
                continue;
            };
            let axes = match_axes(&surface.dims, &view.variables[var].dims).unwrap_or_default();
            let keep = mask.along(&axes).spread(&view.shape(var));
            let field = whole
                .field(var)
                .map(|field| blanked(&mut header.variables[var], field, keep, treatment));
            fields.insert(var, field);
        }
        self.revise(header, fields);
        Ok(())
    }
}

/// The stored values, missing where `keep` is 0. `variable` gains a fill value if it has none.
fn blanked(
    variable: &mut Variable,
    field: FieldRef,
    keep: FieldRef,
    treatment: &Treatment,
) -> FieldRef {
    let encoding = Encoding::of(variable, MissingRule::Markers);
    if let Some(fill) = encoding.declared.first().copied().or(encoding.implied) {
        Marker::Fill.declare(variable, fill);
        let gap = Marker::Fill.get(&variable.attributes).cloned();
        return plan::blanked(field, keep, gap.unwrap_or_else(|| Values::unfilled(variable.ty, 1)));
    }
    // Bytes and packed values may use every number of their type.
    let (encoding, label) =
        (Encoding::of(variable, treatment.options.missing), variable.name.clone());
    let ty = if encoding.packing.is_some() { encoding.decoded() } else { DataType::Short };
    let computed = Computed { ty, fill: ty.default_fill(), ..Computed::new(&encoding) };
    let store = computed.describe(variable, &label, &treatment.notices);
    store.encode(plan::decode(field, &encoding, &label, &treatment.notices).only_where(keep))
}
