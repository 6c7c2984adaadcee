//! `--rgn_avg`: a field's mean or sum over the globe and over each hemisphere.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context as _, Result, bail, ensure};

use super::Climo;
use crate::cf::grid::{Grids, Surface};
use crate::cf::{Quantity, Source};
use crate::dataset::{
    Attributes, DataType, DimId, Dimension, FieldRef, Header, InMemory, Values, VarId, Variable,
};
use crate::kernel::Statistic;
use crate::ops::Context;
use crate::ops::arithmetic::{decoded, first_along, kind_of};
use crate::ops::average::area_weights;
use crate::ops::computed::Computed;
use crate::ops::selection::Selection;
use crate::plan::{self, Comparison, Decoded, Factor, Gaps, Operation, Reduction, Store};

const REGIONS: [&str; 3] = ["Global", "Northern Hemisphere", "Southern Hemisphere"];
/// The default of `--area_nm`.
const AREAS: &str = "area";

#[derive(Clone, Debug)]
pub struct RegionalSeries {
    /// The factor of a sum. `None` is the mean.
    pub sum_scale: Option<f64>,
    /// The variable with the cells' areas.
    pub areas: Option<String>,
}

/// Each region's areas, which are missing outside it, and what they measure.
type RegionAreas = ([Decoded; 3], Option<Quantity>);

/// By the latitudes and the areas that they come from.
pub(super) type RegionalWeights = HashMap<(VarId, Option<VarId>), RegionAreas>;

/// What places and weighs the cells of a variable.
struct RegionalCells {
    surface: Surface,
    areas: Option<VarId>,
    fraction: Option<VarId>,
}

impl RegionalSeries {
    /// The variables that go with the series of `var`.
    pub(super) fn needs(&self, input: &Selection, var: VarId, climo: &Climo) -> Result<Vec<VarId>> {
        let all = |it: RegionalCells| [Some(it.surface.latitude), it.areas, it.fraction];
        Ok(self.cells(input, var, climo)?.into_iter().flat_map(all).flatten().collect())
    }

    /// `None` for a variable that does not lie on the grid.
    fn cells(&self, input: &Selection, var: VarId, climo: &Climo) -> Result<Option<RegionalCells>> {
        let (view, path, subgrid) = (input.view(), input.path().display(), &climo.regrid.subgrid);
        let grids = Grids::new(view);
        let Some(surface) = grids.surface(var)?.filter(|_| view.variables[var].ty.is_numeric())
        else {
            let is_horizontal = view.horizontal_dimensions();
            ensure!(
                !view.variables[var].dims.iter().any(|&dim| is_horizontal[dim]),
                "{path} does not tell the latitudes and longitudes of the cells of {}; add them with ncks -A",
                view.label(var)
            );
            return Ok(None);
        };
        let find = |flag: &str, name: &str| {
            view.find(Header::ROOT, name).with_context(|| {
                let near = view.suggest_variable(name);
                format!("{flag}: {path} has no variable {name}{near}")
            })
        };
        let fits = |&areas: &VarId| view.variables[areas].dims == surface.dims;
        let areas = match self.areas.as_deref().filter(|&name| name != AREAS) {
            Some(name) => Some(find("--area_nm", name)?),
            None => view.find(Header::ROOT, AREAS).filter(fits).or(grids.measure(var).filter(fits)),
        };
        if let Some(areas) = areas.filter(|areas| !fits(areas)) {
            bail!(
                "--area_nm: {} is not one number for each cell of {}",
                view.label(areas),
                view.label(var)
            );
        }
        ensure!(
            subgrid.file.is_none(),
            "--rgn_avg takes the fraction of each cell from the inputs; give --sgs_frc=VAR"
        );
        let usual = climo.regrid.procedure.fractions;
        let usual =
            usual.iter().find(|name| view.find(Header::ROOT, name).is_some()).or(usual.first());
        let fraction = subgrid.fraction.as_deref().or(usual.copied());
        let fraction = fraction.map(|name| find("--sgs_frc", name)).transpose()?;
        Ok(Some(RegionalCells { surface, areas, fraction: fraction.filter(|&it| it != var) }))
    }

    /// The input with the regions in place of the cells of `var`.
    pub(super) fn of(
        &self,
        mut input: Selection,
        var: VarId,
        climo: &Climo,
        known: &mut RegionalWeights,
        context: &Context,
    ) -> Result<Selection> {
        let Some(cells) = self.cells(&input, var, climo)? else { return Ok(input) };
        let (view, rule, notices) = (input.view(), climo.request.missing, &context.notices);
        let (label, mut variable) = (view.label(var), input.variable(var));
        let (areas, measure) = &*match known.entry((cells.surface.latitude, cells.areas)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                place.insert(cells.areas_by_region(&input, var, climo, context)?)
            }
        };
        let (weights, dims) = cells.covered(areas, &input, climo, context)?;
        let along = input.axes_among(&dims, var).with_context(|| {
            format!("the fraction of each cell has dimensions that {label} lacks")
        })?;
        let axes = input.axes_among(&cells.surface.dims, var).unwrap_or_default();
        let (values, encoding) = (decoded(&input, var, rule, notices)?, view.encoding(var, rule));
        let (statistic, method, words) = match self.sum_scale {
            None => (Statistic::Mean, "mean", "averages"),
            Some(_) => (Statistic::Total, "sum", "sums"),
        };
        if let Some(scale) = self.sum_scale {
            let measure = measure.as_ref().with_context(|| {
                format!("{label}: a sum needs the cells' true areas; name them with --area_nm")
            })?;
            let total = Quantity::of(&variable.attributes).times(measure, 1);
            let scaled = Quantity::in_units(&format!("{:e} {}", 1.0 / scale, total.text()));
            (if scale == 1.0 || total.units.is_none() { total } else { scaled })
                .write(&mut variable.attributes);
            variable.attributes.drop_standard_name();
        }
        let kind = kind_of(view, var, climo.request.as_stored());
        let is_exact =
            encoding.decoded().is_float() || (kind.is_coded() && self.sum_scale.is_none());
        let ty = if is_exact { encoding.decoded() } else { DataType::Double };
        let computed =
            Computed { ty, keeps_range: self.sum_scale.is_none(), ..Computed::new(&encoding) };
        let store = computed.describe(&mut variable, &label, notices);
        variable.dims.retain(|dim| !cells.surface.dims.contains(dim));
        let shape = Vec::from_iter(variable.dims.iter().map(|&dim| input.length(dim)).chain([1]));
        let scale = self.sum_scale.unwrap_or(1.0);
        let region = |weights: &Decoded| {
            let weight = Some(Factor::weight(&weights.map(move |it| it * scale)).along(&along));
            let reduction = Reduction {
                kind,
                weight,
                ..Reduction::new(values.clone(), axes.clone(), statistic)
            };
            plan::reshaped(plan::reduce(&label, reduction, store.clone()), &shape)
        };
        let series = plan::concat(shape.len() - 1, weights.iter().map(region).collect());

        let mut header = input.header().clone();
        let (names, texts) = region_names(&mut header, &label, words);
        let valid =
            cells.valid_areas(&input, var, &values, (&weights[0], &along), measure.as_ref());
        variable.dims.push(names.dims[0]);
        variable.storage.chunks = None;
        let remains = |name: &str| {
            view.find(variable.group, name).is_some_and(|it| {
                view.variables[it].dims.iter().all(|dim| !cells.surface.dims.contains(dim))
            })
        };
        variable.attributes.move_to_grid(&remains, &[&names.name], None);
        variable.attributes.add_cell_method(&["area"], method);
        header.variables[var] = variable;
        let mut fields = BTreeMap::from([(var, Ok(series))]);
        for (variable, field) in [(names, texts), valid] {
            input.variables.push(header.variables.len());
            fields.insert(header.variables.len(), Ok(field));
            header.variables.push(variable);
        }
        input.revise(header, fields);
        Ok(input)
    }
}

impl RegionalCells {
    /// The equator counts as north.
    fn areas_by_region(
        &self,
        input: &Selection,
        var: VarId,
        climo: &Climo,
        context: &Context,
    ) -> Result<RegionAreas> {
        let (view, shape) = (input.view(), self.surface.shape(input));
        let (areas, measure) = match self.areas {
            Some(areas) => {
                (decoded(input, areas, climo.request.missing, &context.notices)?, Some(view.quantity(areas)))
            }
            None => area_weights(input, var, &self.surface.dims)?.with_context(|| {
                let (path, label) = (input.path().display(), view.label(var));
                format!("{path} does not tell the areas of the cells of {label}; name them with --area_nm")
            })?,
        };
        let (areas, mut latitudes) = (areas.read_f64()?, vec![f64::NAN; shape.iter().product()]);
        for block in self.surface.blocks(input, [-90.0, 90.0], false)? {
            let block = block?;
            latitudes[block.first..]
                .iter_mut()
                .zip(&block.centres)
                .for_each(|(it, centre)| *it = centre[1]);
        }
        let tests: [fn(f64) -> bool; 3] =
            [|_| true, |latitude| latitude >= 0.0, |latitude| latitude < 0.0];
        let region = |holds: fn(f64) -> bool| {
            let cells = areas.iter().zip(&latitudes);
            let own =
                Vec::from_iter(cells.map(|(&area, &it)| if holds(it) { area } else { f64::NAN }));
            Decoded { field: InMemory::field(&shape, Values::from_slice(&own)), gaps: Gaps::NAN }
        };
        Ok((tests.map(region), measure))
    }

    /// The parts of the `areas` that values stand for, and their dimensions.
    fn covered(
        &self,
        areas: &[Decoded; 3],
        input: &Selection,
        climo: &Climo,
        context: &Context,
    ) -> Result<([Decoded; 3], Vec<DimId>)> {
        let Some(var) = self.fraction else {
            return Ok((areas.clone(), self.surface.dims.clone()));
        };
        let view = input.view();
        let axes = input.axes_among(&self.surface.dims, var);
        let axes = axes.with_context(|| {
            format!("--sgs_frc: {} has no number for each cell", view.label(var))
        })?;
        let fraction = climo.regrid.fractions(input, var, context)?;
        let part = |areas: &Decoded| {
            let areas = areas.moved(|field| plan::repeated(field, &input.shape(var), &axes));
            plan::combine(
                Operation::Multiply,
                &areas,
                &fraction,
                DataType::Double,
                Default::default(),
            )
        };
        Ok((areas.each_ref().map(part), view.variables[var].dims.clone()))
    }

    /// The `weights`, which lie along some axes of `var`, of the cells that have a value in its
    /// first record. Tools multiply a mean by their sum to get a total.
    fn valid_areas(
        &self,
        input: &Selection,
        var: VarId,
        values: &Decoded,
        (weights, along): (&Decoded, &[usize]),
        measure: Option<&Quantity>,
    ) -> (Variable, FieldRef) {
        let (own, shape) = (&input.header().variables[var], input.shape(var));
        let (dims, others): (Vec<usize>, Vec<usize>) =
            (0..shape.len()).partition(|&axis| self.surface.dims.contains(&own.dims[axis]));
        let is_present = values.compare(Comparison::GreaterOrEqual, f64::NEG_INFINITY);
        let valid =
            weights.moved(|field| plan::repeated(field, &shape, along)).only_where(is_present);
        let lengths = Vec::from_iter(dims.iter().map(|&axis| shape[axis]));
        let valid = valid.moved(|field| plan::reshaped(first_along(field, &others), &lengths));
        let dims = dims.iter().map(|&axis| own.dims[axis]).collect();
        let mut variable =
            Variable::new("valid_area_per_gridcell", DataType::Double, dims, Attributes::default());
        measure.inspect(|measure| measure.write(&mut variable.attributes));
        let encoding = Store::floats(DataType::Double).encoding;
        let computed =
            Computed { fill: DataType::Double.default_fill(), ..Computed::new(&encoding) };
        let store =
            computed.describe(&mut variable, "valid_area_per_gridcell", &Default::default());
        (variable, store.encode(valid))
    }
}

/// Adds the dimensions of the regions and of their names to `header`.
fn region_names(header: &mut Header, label: &str, words: &str) -> (Variable, FieldRef) {
    let (width, first) = (REGIONS[1].len(), header.dimensions.len());
    for (name, len) in [("rgn", REGIONS.len()), ("rgn_len", width)] {
        header.dimensions.push(Dimension {
            group: Header::ROOT,
            name: name.to_owned(),
            len,
            unlimited: false,
        });
    }
    let mut variable =
        Variable::new("region_name", DataType::Char, vec![first, first + 1], Attributes::default());
    variable.attributes.set_long_name(&format!(
        "{label} timeseries array contains area-weighted {words} over these regions"
    ));
    let text = REGIONS.map(|name| format!("{name:width$}")).concat();
    (variable, InMemory::field(&[REGIONS.len(), width], Values::text(&text)))
}
