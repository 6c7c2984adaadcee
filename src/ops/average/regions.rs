//! `--region` in a statistic: the cells that count, and under `--each-region` a result for each region.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::cf::grid::{Grids, Surface};
use crate::cf::{Role, Source};
use crate::dataset::{
    DataType, DimId, Dimension, FieldRef, Header, InMemory, Values, VarId, Variable, match_axes,
};
use crate::ops::Context;
use crate::ops::draft::Draft;
use crate::ops::selection::{Selection, cell_indices, names_variable};
use crate::ops::treatment::Covers;
use crate::plan::{self, Decoded, Factor, Gaps, Groups, Operation, PickedCells, Reduction};

const REGION: &str = "region";
const LABEL: &str = "region_name";

/// What boxes and regions take of a variable's surface.
#[derive(Clone, Copy)]
pub(super) struct VariableCover<'a> {
    /// The position among [`Selection::covers`].
    pub index: usize,
    pub surface: &'a Surface,
    pub covers: &'a Covers,
}

impl<'a> VariableCover<'a> {
    pub fn of(input: &'a Selection, grids: &Grids, var: VarId) -> Option<Self> {
        let own = grids.surface(var).ok()?;
        let index = input.covers.iter().position(|it| Some(&it.0) == own.as_ref())?;
        Some(Self { index, surface: &input.covers[index].0, covers: &input.covers[index].1 })
    }

    /// The surface's axes among those of `var`.
    pub fn axes(self, input: &Selection, var: VarId) -> Vec<usize> {
        match_axes(&self.surface.dims, &input.header().variables[var].dims).unwrap_or_default()
    }
}

/// The dimension of regions, and the cells of each on every surface.
pub(super) struct RegionAxis {
    dim: DimId,
    cells: Vec<RegionCells>,
}

/// The cells of one region after another. Where regions overlap or share a cell, it comes again.
struct RegionCells {
    /// Along each dimension of the selected block.
    indices: Vec<Arc<[usize]>>,
    shares: FieldRef,
    groups: Arc<Groups>,
}

impl RegionAxis {
    /// Adds the dimension and its labels, if regions are kept apart.
    pub fn add(
        draft: &mut Draft,
        input: &Selection,
        averaged: &[bool],
        context: &Context,
    ) -> Result<Option<Self>> {
        let (names, view) = (&context.treatment.territory.names, input.view());
        if names.is_empty() || input.covers.is_empty() {
            return Ok(None);
        }
        for &dim in input.covers.iter().flat_map(|it| &it.0.dims) {
            ensure!(
                averaged[dim],
                "--each-region averages over the whole surface; add {} to -a",
                view.dimensions[dim].name
            );
        }
        let is_taken = |&var: &VarId| {
            view.variables[var].name == LABEL || view.dimension_names(var).contains(&REGION)
        };
        ensure!(
            !input.variables.iter().any(is_taken),
            "--each-region: the input has {REGION} or {LABEL} already; rename it with ncrename"
        );
        let dim = draft.add_dimension(Dimension {
            group: Header::ROOT,
            name: REGION.to_owned(),
            len: names.len(),
            unlimited: false,
        });
        let (variable, field) = names_variable(LABEL, names, &mut draft.dimensions);
        draft.transfer(variable, field);
        let is_empty = |&at: &usize| input.covers.iter().all(|it| it.1.each[at].is_empty());
        if let Some(first) = (0..names.len()).find(is_empty) {
            let count = (0..names.len()).filter(is_empty).count();
            context.notices.warn(format!(
                "--each-region: no cell lies in {count} of the {} regions, such as {}",
                names.len(),
                names[first]
            ));
        }
        let cells = input
            .covers
            .iter()
            .map(|(surface, covers)| RegionCells::new(input, surface, covers))
            .collect();
        Ok(Some(Self { dim, cells }))
    }

    /// Whether a variable lies along a surface and yet has no value for a region, as a coordinate has not.
    pub fn leaves_out(input: &Selection, var: VarId, cover: Option<VariableCover>) -> bool {
        let (view, surfaces) = (input.view(), || input.covers.iter().map(|it| &it.0));
        let is_along =
            surfaces().any(|it| it.dims.iter().any(|dim| view.variables[var].dims.contains(dim)));
        let places = surfaces().any(|it| it.is_placed_by(var));
        is_along
            && (cover.is_none()
                || places
                || view.role(var).is_coordinate()
                || view.role(var) == Role::Text)
    }

    /// Gives the dimension to `variable`, which has the `kept` axes of `var`.
    pub fn widen(
        &self,
        variable: &mut Variable,
        input: &Selection,
        var: VarId,
        cover: VariableCover,
        kept: &[usize],
    ) {
        let first = cover.axes(input, var).into_iter().min();
        let at = kept.partition_point(|&axis| Some(axis) < first);
        variable.dims.insert(at, self.dim);
        variable
            .storage
            .chunks
            .iter_mut()
            .for_each(|chunks| chunks.insert(at, cover.covers.each.len()));
        let names = [cover.surface.latitude, cover.surface.longitude]
            .map(|it| input.header().variables[it].name.as_str());
        variable.attributes.drop_coordinates(&names);
        variable.attributes.add_coordinates(&[LABEL]);
    }

    /// The reduction with a result for each region, in place of one for all. The surface lies along `axes`.
    pub fn apart(
        &self,
        mut reduction: Reduction,
        cover: VariableCover,
        axes: &[usize],
        by_shares: bool,
    ) -> Reduction {
        let cells = &self.cells[cover.index];
        let at = axes.iter().copied().min().unwrap_or(0);
        let place = |axis: usize| {
            if axes.contains(&axis) {
                at
            } else {
                axis - axes.iter().filter(|&&it| it != at && it < axis).count()
            }
        };
        // A field that has the variable's axes `own`, with those that it then has.
        let pick = |field: &FieldRef, own: &[usize]| {
            let along = |(axis, own): (usize, &usize)| {
                Some((axis, cells.indices[axes.iter().position(|it| it == own)?].clone()))
            };
            let picked: PickedCells = own.iter().enumerate().filter_map(along).collect();
            let is_merged = |axis: &usize| picked.iter().skip(1).any(|it| it.0 == *axis);
            let placed: Vec<usize> = (0..own.len())
                .filter(|axis| !is_merged(axis))
                .map(|axis| place(own[axis]))
                .collect();
            (
                if picked.is_empty() { field.clone() } else { plan::pick(field.clone(), picked) },
                placed,
            )
        };
        let all = Vec::from_iter(0..reduction.input.field.shape().len());
        let of_values = |values: &mut Decoded| values.field = pick(&values.field, &all).0;
        let of_factor = |factor: &mut Factor| {
            let (field, placed) = pick(factor.field(), factor.axes());
            *factor = Factor::new(field).along(&placed);
        };
        of_values(&mut reduction.input);
        [&mut reduction.weight, &mut reduction.mask, &mut reduction.paired]
            .into_iter()
            .flatten()
            .for_each(of_factor);
        if let Some(presence) = &mut reduction.presence {
            of_values(&mut presence.values);
            presence.masks.iter_mut().for_each(of_factor);
        }
        if let Some(weight) = reduction.weight.as_mut().filter(|_| by_shares) {
            *weight = times(weight, &cells.shares, at);
        }
        reduction.axes = reduction
            .axes
            .iter()
            .filter(|axis| !axes.contains(axis))
            .map(|&axis| place(axis))
            .collect();
        Reduction { groups: Some((at, cells.groups.clone())), ..reduction }
    }
}

/// A weight times `shares` along the axis `at`.
fn times(weight: &Factor, shares: &FieldRef, at: usize) -> Factor {
    let (mut axes, mut shape) = (weight.axes().to_vec(), weight.shape().to_vec());
    let own = Vec::from_iter(0..axes.len());
    let along = axes.iter().position(|&axis| axis == at).unwrap_or_else(|| {
        axes.push(at);
        shape.push(shares.elements());
        own.len()
    });
    let [left, right] = [(weight.field(), &own[..]), (shares, &[along])].map(|(field, axes)| {
        Decoded { field: plan::repeated(field.clone(), &shape, axes), gaps: Gaps::NAN }
    });
    Factor::weight(&plan::combine(
        Operation::Multiply,
        &left,
        &right,
        DataType::Double,
        Default::default(),
    ))
    .along(&axes)
}

impl RegionCells {
    fn new(input: &Selection, surface: &Surface, covers: &Covers) -> Self {
        let (mut cells, mut shares, mut codes) = (Vec::new(), Vec::new(), Vec::new());
        for (code, runs) in (0..).zip(&covers.each) {
            for (run, share) in runs.iter() {
                cells.extend(run.clone());
                shares.resize(cells.len(), *share);
            }
            codes.resize(cells.len(), Some(code));
        }
        let shape =
            Vec::from_iter(surface.dims.iter().map(|&dim| input.header().dimensions[dim].len));
        let mut indices = cell_indices(&cells, &shape);
        for ((along, &dim), len) in indices.iter_mut().zip(&surface.dims).zip(shape) {
            let mut positions = vec![None; len];
            input
                .indices(dim)
                .iter()
                .enumerate()
                .for_each(|(position, index)| positions[index] = Some(position));
            // The block lacks the second copy of a meridian that the grid holds twice.
            along
                .iter()
                .zip(&mut codes)
                .for_each(|(&index, code)| *code = positions[index].and(*code));
            *along = along.iter().map(|&index| positions[index].unwrap_or(0)).collect();
        }
        let shares = InMemory::field(&[shares.len()], Values::from_slice(&shares));
        Self { indices, shares, groups: Groups::new(codes, covers.each.len()) }
    }
}
