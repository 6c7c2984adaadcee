//! Finds the weight and the mask for each variable, and makes each only once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Result, bail, ensure};

use super::{Average, Mask};
use crate::cf::grid::{AreaFactor, Grid, Grids};
use crate::cf::{Quantity, Role, Source};
use crate::dataset::{DataType, DimId, InMemory, Values, VarId, did_you_mean};
use crate::ops::arithmetic::{VariableTreatment, decoded, match_axes};
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Factor, Gaps, NoticeFlag, Notices, Operation};

/// Values along some of the input's dimensions.
#[derive(Clone)]
struct Spread {
    values: Decoded,
    dims: Vec<DimId>,
}

impl Spread {
    /// Values in the shape of `var`.
    fn of(input: &Selection, var: VarId, values: Decoded) -> Self {
        Self { values, dims: input.header().variables[var].dims.clone() }
    }

    fn of_areas(input: &Selection, AreaFactor { dims, values, is_selected }: AreaFactor) -> Self {
        let length = |&dim: &DimId| {
            if is_selected { input.length(dim) } else { input.header().dimensions[dim].len }
        };
        let mut field = InMemory::field(
            &dims.iter().map(length).collect::<Vec<_>>(),
            Values::from_slice(&values),
        );
        if !is_selected {
            field =
                plan::select(field, dims.iter().map(|&dim| input.indices(dim).clone()).collect());
        }
        Self { values: Decoded { field, gaps: Gaps::NAN }, dims }
    }

    fn times(self, other: Self, input: &Selection) -> Self {
        let mut dims = self.dims.clone();
        dims.extend(other.dims.iter().filter(|dim| !self.dims.contains(dim)));
        let shape: Vec<usize> = dims.iter().map(|&dim| input.indices(dim).len()).collect();
        let [left, right] = [self, other].map(|part| {
            let mut axes = vec![None; dims.len()];
            for (own, axis) in match_axes(&part.dims, &dims).into_iter().flatten().enumerate() {
                axes[axis] = Some(own);
            }
            part.values.moved(|field| plan::arrange(field, &shape, &axes))
        });
        let values = plan::combine(
            Operation::Multiply,
            &left,
            &right,
            DataType::Double,
            NoticeFlag::default(),
        );
        Self { values, dims }
    }
}

/// A factor with the dimensions that it lies along.
type PlacedFactor = (Factor, Vec<DimId>);

/// Where a variable's areas come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AreaSource {
    Measure(VarId),
    Of(Grid),
}

/// Factors whose product is each cell's area.
struct Areas {
    factors: Vec<Spread>,
    /// `None` where the areas are known only in proportion to each other.
    quantity: Option<Quantity>,
    /// Lines for the user, should any data be weighted by them.
    remarks: Vec<String>,
}

/// Whether any data are averaged in space, and which of the factors have applied to some.
#[derive(Default)]
struct FactorUsage {
    is_needed: bool,
    weight: bool,
    mask: bool,
    areas: bool,
}

pub struct SpatialWeights<'a> {
    average: &'a Average,
    input: &'a Selection,
    notices: &'a Notices,
    /// Under `--area-weights`, with whether each dimension is horizontal.
    grids: Option<(Grids<'a>, Vec<bool>)>,
    /// `None` for a grid whose areas the file does not tell.
    areas: HashMap<AreaSource, Option<Areas>>,
    weights: HashMap<(Option<VarId>, Option<AreaSource>), PlacedFactor>,
    masks: HashMap<VarId, PlacedFactor>,
    usage: FactorUsage,
}

impl<'a> SpatialWeights<'a> {
    pub fn new(average: &'a Average, input: &'a Selection, notices: &'a Notices) -> Self {
        let view = input.view();
        let grids = average.area_weights.then(|| (Grids::new(view), view.horizontal_dimensions()));
        let (areas, weights, masks) = (HashMap::new(), HashMap::new(), HashMap::new());
        Self { average, input, notices, grids, areas, weights, masks, usage: Default::default() }
    }

    /// The product of `-w` and the cells' areas, each where it has only dimensions of `var`, and what
    /// that measures. `axes` are those of `var` that are averaged.
    pub fn weight(
        &mut self,
        var: VarId,
        method: VariableTreatment,
        axes: &[usize],
    ) -> Result<(Option<Factor>, Quantity)> {
        let (view, name) = (self.input.view(), self.average.weight.as_deref());
        let named = name
            .map(|name| self.find("-w", name, var, method.is_coordinate))
            .transpose()?
            .flatten();
        let cells = self.cells(var, method, axes)?;
        let is_data = view.role(var) == Role::Data && named != Some(var);
        let is_spread = |&axis: &usize| {
            let dim = view.variables[var].dims[axis];
            self.input.length(dim) > 1 && !view.is_time_dimension(dim)
        };
        self.usage.is_needed |= is_data && axes.iter().any(is_spread);
        self.usage.weight |= is_data && named.is_some();
        self.usage.areas |= cells.is_some() && !method.is_coordinate;

        // Extremes do not depend on the areas of cells.
        let cells = cells.filter(|_| !method.statistic.is_extreme());
        let areas = cells.and_then(|cells| self.areas[&cells].as_ref());
        // Coordinates name no cell_measures, so they fall back on the grid even where no data do.
        if let Some(areas) = areas.filter(|_| !view.role(var).is_coordinate()) {
            areas.remarks.iter().for_each(|remark| self.notices.warn(remark));
        }
        let integrates = !self.average.asked.normalise || method.statistic.is_total();
        ensure!(
            method.is_coordinate
                || !integrates
                || areas.is_none_or(|areas| areas.quantity.is_some()),
            "{}: a total needs its cells' true areas, but there are neither cell_measures nor bounds",
            view.label(var)
        );
        let quantities = areas
            .and_then(|it| it.quantity.clone())
            .into_iter()
            .chain(named.map(|it| view.quantity(it)));
        let measure =
            quantities.fold(Quantity::in_units("1"), |product, factor| product.times(&factor, 1));
        if let Entry::Vacant(vacancy) = self.weights.entry((named, cells)) {
            let mut factors = areas.map(|areas| areas.factors.clone()).unwrap_or_default();
            if let Some(named) = named {
                let values =
                    decoded(self.input, named, self.average.request.missing, self.notices)?;
                factors.push(Spread::of(self.input, named, values));
            }
            let Some(product) = factors.into_iter().reduce(|a, b| a.times(b, self.input)) else {
                return Ok((None, measure));
            };
            vacancy.insert((Factor::weight(&product.values), product.dims));
        }
        Ok((self.place(&self.weights[&(named, cells)], var), measure))
    }

    /// The source of the areas of `var`, if they are asked for and known. Refuses a field that is
    /// averaged over a surface without them.
    fn cells(
        &mut self,
        var: VarId,
        method: VariableTreatment,
        axes: &[usize],
    ) -> Result<Option<AreaSource>> {
        let Some((grids, is_horizontal)) = self.grids.as_ref().filter(|it| !it.0.is_measure(var))
        else {
            return Ok(None);
        };
        let (input, view) = (self.input, self.input.view());
        let found = grids
            .measure(var)
            .map(AreaSource::Measure)
            .or_else(|| grids.of(var).map(AreaSource::Of));
        if let Some(cells) = found.filter(|cells| !self.areas.contains_key(cells)) {
            self.areas.insert(cells, self.measure(cells)?);
        }
        let cells = found.filter(|cells| self.areas[cells].is_some());
        let lacks_areas = |&axis: &usize| {
            let dim = view.variables[var].dims[axis];
            let is_spanned = cells.is_some_and(|cells| match cells {
                AreaSource::Measure(_) => true,
                AreaSource::Of(grid) => grid.spans(view, dim),
            });
            is_horizontal[dim] && input.length(dim) > 1 && !is_spanned
        };
        let needs_areas = view.role(var) == Role::Data && !method.statistic.is_extreme();
        ensure!(
            self.average.request.as_stored()
                || !(needs_areas && axes.len() > 1 && axes.iter().any(lacks_areas)),
            "--area-weights: the file does not tell the areas of the cells of {}; name the weights with -w instead, or leave it out with -x -v",
            view.label(var)
        );
        Ok(cells)
    }

    fn measure(&self, cells: AreaSource) -> Result<Option<Areas>> {
        let (input, request) = (self.input, &self.average.request);
        let area = match cells {
            AreaSource::Measure(var) => {
                let factors = vec![Spread::of(
                    input,
                    var,
                    decoded(input, var, request.missing, self.notices)?,
                )];
                return Ok(Some(Areas {
                    factors,
                    quantity: Some(input.view().quantity(var)),
                    remarks: Vec::new(),
                }));
            }
            AreaSource::Of(grid) => grid.area(input, &input.uncut())?,
        };
        Ok(area.filter(|area| !area.is_guess || request.as_stored()).map(|area| {
            let factors =
                area.factors.into_iter().map(|factor| Spread::of_areas(input, factor)).collect();
            Areas {
                factors,
                quantity: (!area.is_relative).then(|| Quantity::in_units("m2")),
                remarks: area.remarks,
            }
        }))
    }

    /// The mask, if it has only dimensions of `var`.
    pub fn mask(&mut self, var: VarId, method: VariableTreatment) -> Result<Option<Factor>> {
        let Some(Mask { variable, comparison, threshold }) = &self.average.mask else {
            return Ok(None);
        };
        let Some(mask) = self.find("the mask", variable, var, method.is_coordinate)? else {
            return Ok(None);
        };
        self.usage.mask |= self.input.view().role(var) == Role::Data;
        if let Entry::Vacant(vacancy) = self.masks.entry(mask) {
            let values = decoded(self.input, mask, self.average.request.missing, self.notices)?;
            let dims = self.input.header().variables[mask].dims.clone();
            vacancy.insert((Factor::mask(values.compare(*comparison, *threshold)), dims));
        }
        Ok(self.place(&self.masks[&mask], var))
    }

    /// Refuses a weight or a mask that no data took, unless only time or single elements are averaged.
    pub fn finish(self) -> Result<()> {
        let FactorUsage { is_needed, weight, mask, areas } = self.usage;
        if !is_needed {
            return Ok(());
        }
        ensure!(
            self.grids.is_none() || areas,
            "--area-weights: the file tells the areas of no averaged variable, by cell_measures, bounds or a grid of coordinates; name the weights with -w instead"
        );
        let weight = self.average.weight.as_ref().filter(|_| !weight);
        let mask = self.average.mask.as_ref().filter(|_| !mask).map(|mask| &mask.variable);
        let Some(name) = weight.or(mask).filter(|_| !self.average.request.as_stored()) else {
            return Ok(());
        };
        let header = self.input.header();
        let var = header
            .find_variable(0, name)
            .or_else(|| header.variables.iter().position(|it| it.name == *name));
        let dims = var.map(|var| header.dimension_names(var).join(", ")).unwrap_or_default();
        bail!(
            "{name} lies along ({dims}), and no averaged variable has all of those, so it would have no effect; name another, or give --as-stored to go on without it"
        )
    }

    /// The variable that `name` means beside `var`, if it fits there.
    fn find(
        &self,
        what: &str,
        name: &str,
        var: VarId,
        is_coordinate: bool,
    ) -> Result<Option<VarId>> {
        let header = self.input.header();
        let found = match self.input.view().find(header.variables[var].group, name) {
            Some(found) => found,
            None => match (0..header.variables.len())
                .filter(|&it| header.variables[it].name == name)
                .collect::<Vec<_>>()[..]
            {
                [] => {
                    let near =
                        did_you_mean(name, header.variables.iter().map(|variable| &variable.name));
                    bail!("there is no variable {name} for {what}{near}")
                }
                [only] => only,
                _ if is_coordinate => return Ok(None),
                _ => bail!(
                    "several groups have a variable {name} for {what}, but not that of {}; give a full path",
                    header.label(var)
                ),
            },
        };
        ensure!(
            header.variables[found].ty.is_numeric(),
            "{name} holds text, but {what} needs numbers"
        );
        Ok(self.axes(&header.variables[found].dims, var).map(|_| found))
    }

    fn place(&self, (factor, dims): &PlacedFactor, var: VarId) -> Option<Factor> {
        self.axes(dims, var).map(|axes| factor.along(&axes))
    }

    /// Groups often each have their own copy of a dimension, so name and length identify it.
    fn axes(&self, dims: &[DimId], var: VarId) -> Option<Vec<usize>> {
        let header = self.input.header();
        let identify = |dims: &[DimId]| -> Vec<_> {
            dims.iter()
                .map(|&dim| (&header.dimensions[dim].name, self.input.indices(dim).len()))
                .collect()
        };
        match_axes(&identify(dims), &identify(&header.variables[var].dims))
    }
}
