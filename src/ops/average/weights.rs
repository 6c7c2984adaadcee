//! Finds the weight and the mask for each variable, and makes each only once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Result, bail, ensure};

use super::Average;
use super::regions::VariableCover;
use crate::cf::grid::{AreaFactor, Grid, Grids};
use crate::cf::{Quantity, Role, Source};
use crate::dataset::{DataType, DimId, InMemory, Values, VarId, match_axes};
use crate::ops::Context;
use crate::ops::arithmetic::{Masks, NamedVariable, PlacedMask, VariableTreatment, decoded};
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
            let axes = match_axes(&part.dims, &dims).unwrap_or_default();
            part.values.moved(|field| plan::repeated(field, &shape, &axes))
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

/// The areas of the cells of `var` along `dims`, as its grid tells them, and what they measure
/// unless they are known only in proportion.
pub fn area_weights(
    input: &Selection,
    var: VarId,
    dims: &[DimId],
) -> Result<Option<(Decoded, Option<Quantity>)>> {
    let area = Grids::new(input.view()).of(var).map(|grid| grid.area(input, &input.uncut()));
    let Some(area) = area.transpose()?.flatten().filter(|area| !area.is_guess) else {
        return Ok(None);
    };
    let shape = Vec::from_iter(dims.iter().map(|&dim| input.length(dim)));
    let ones = plan::repeated(InMemory::field(&[], Values::from_slice(&[1.0])), &shape, &[]);
    let ones = Spread { values: Decoded::complete(ones), dims: dims.to_vec() };
    let factors = area.factors.into_iter().map(|factor| Spread::of_areas(input, factor));
    let product = factors.fold(ones, |product, factor| product.times(factor, input));
    let quantity = (!area.is_relative).then(|| Quantity::in_units("m2"));
    Ok((product.dims == dims).then_some((product.values, quantity)))
}

/// A factor with the dimensions that it lies along.
type PlacedFactor = (Factor, Vec<DimId>);

/// The variable of `-w` as it is placed, the areas, and the cover whose shares they are taken by.
type WeightKey = (Option<(VarId, Vec<DimId>)>, Option<AreaSource>, Option<usize>);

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
    named: Option<NamedVariable<'a>>,
    weights: HashMap<WeightKey, PlacedFactor>,
    masks: Option<Masks<'a>>,
    usage: FactorUsage,
}

impl<'a> SpatialWeights<'a> {
    pub fn new(average: &'a Average, input: &'a Selection, context: &'a Context) -> Result<Self> {
        let (view, request, notices) = (input.view(), &average.request, &context.notices);
        let grids = average.area_weights.then(|| (Grids::new(view), view.horizontal_dimensions()));
        let named = average
            .weight
            .as_ref()
            .map(|name| NamedVariable::open("-w", name, input, request, context))
            .transpose()?;
        let masks = average
            .mask
            .as_ref()
            .map(|mask| Masks::open(mask, input, request, context))
            .transpose()?;
        let (areas, weights) = (HashMap::new(), HashMap::new());
        Ok(Self {
            average,
            input,
            notices,
            grids,
            areas,
            named,
            weights,
            masks,
            usage: Default::default(),
        })
    }

    /// The product of `-w` and the cells' areas, each where it has only dimensions of `var`, and what
    /// that measures. `axes` are those of `var` that are averaged.
    pub fn weight(
        &mut self,
        var: VarId,
        method: &VariableTreatment,
        axes: &[usize],
        cover: Option<VariableCover>,
    ) -> Result<(Option<Factor>, Quantity)> {
        let view = self.input.view();
        let named = self.named.as_mut().map(|named| named.beside(var)).transpose()?.flatten();
        let cells = self.cells(var, method, axes)?;
        let is_data = view.role(var) == Role::Data
            && named.as_ref().is_none_or(|it| !it.is_own || it.key.0 != var);
        let is_spread = |&axis: &usize| {
            let dim = view.variables[var].dims[axis];
            self.input.length(dim) > 1 && !view.is_time_dimension(dim)
        };
        self.usage.is_needed |= is_data && axes.iter().any(is_spread);
        self.usage.weight |= is_data && named.is_some();
        self.usage.areas |= cells.is_some() && !method.is_coordinate;

        // Extremes and counts do not depend on the areas of cells.
        let cells = cells.filter(|_| !method.statistic().ignores_weights());
        let areas = cells.and_then(|cells| self.areas[&cells].as_ref());
        // Coordinates name no cell_measures, so they fall back on the grid even where no data do.
        if let Some(areas) = areas.filter(|_| !view.role(var).is_coordinate()) {
            areas.remarks.iter().for_each(|remark| self.notices.warn(remark));
        }
        let integrates = !self.average.asked.normalise || method.statistic().is_total();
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
            .chain(named.as_ref().map(|it| Quantity::of(&it.variable.attributes)));
        let measure =
            quantities.fold(Quantity::in_units("1"), |product, factor| product.times(&factor, 1));
        let cover =
            cover.filter(|it| areas.is_some() && it.covers.all.iter().any(|run| run.1 != 1.0));
        let key = (named.as_ref().map(|it| it.key.clone()), cells, cover.map(|it| it.index));
        if let Entry::Vacant(vacancy) = self.weights.entry(key.clone()) {
            let mut factors = areas.map(|areas| areas.factors.clone()).unwrap_or_default();
            factors.extend(cover.map(|VariableCover { surface, covers, .. }| Spread {
                values: Decoded { field: self.input.shares(surface, &covers.all), gaps: Gaps::NAN },
                dims: surface.dims.clone(),
            }));
            factors.extend(named.map(|it| Spread { values: it.values, dims: it.dims }));
            let Some(product) = factors.into_iter().reduce(|a, b| a.times(b, self.input)) else {
                return Ok((None, measure));
            };
            vacancy.insert((Factor::weight(&product.values), product.dims));
        }
        let (factor, dims) = &self.weights[&key];
        Ok((self.input.axes_among(dims, var).map(|axes| factor.along(&axes)), measure))
    }

    /// The source of the areas of `var`, if they are asked for and known. Refuses a field that is
    /// averaged over a surface without them.
    fn cells(
        &mut self,
        var: VarId,
        method: &VariableTreatment,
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
        let needs_areas = view.role(var) == Role::Data && !method.statistic().ignores_weights();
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
    pub fn mask(&mut self, var: VarId) -> Result<Option<PlacedMask>> {
        self.masks.as_mut().map_or(Ok(None), |masks| masks.beside(var))
    }

    /// Refuses a weight or a mask that no data took, unless only time or single elements are averaged.
    pub fn finish(self) -> Result<()> {
        let FactorUsage { is_needed, weight, areas } = self.usage;
        if !is_needed {
            return Ok(());
        }
        ensure!(
            self.grids.is_none() || areas,
            "--area-weights: the file tells the areas of no averaged variable, by cell_measures, bounds or a grid of coordinates; name the weights with -w instead"
        );
        let weight = self.named.filter(|_| !weight).map(|named| named.describe());
        let unused = weight.or_else(|| self.masks?.unused());
        match unused.filter(|_| !self.average.request.as_stored()) {
            Some(words) => bail!(
                "{words}, and no averaged variable has all of those, so it would have no effect; name another, or give --as-stored to go on without it"
            ),
            None => Ok(()),
        }
    }
}
