//! ncwa: a statistic over any of a file's dimensions, weighted and masked.

mod regions;
mod weights;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, ensure};

use self::regions::{RegionAxis, VariableCover};
use self::weights::SpatialWeights;
pub(super) use self::weights::area_weights;
use super::arithmetic::{
    Abscissa, Asked, Mask, Operand, SecondInput, VariableTreatment, add_statistic, decoded,
    dimensions_named, first_along, spanning, transposed,
};
use super::{Context, Operator};
use crate::cf::grid::Grids;
use crate::cf::models::mpas;
use crate::cf::{Encoding, MissingRule, Quantity, Role, Source, ValueKind, angle};
use crate::dataset::{InMemory, Values, VarId, Variable};
use crate::kernel::Statistic;
use crate::ops::computed::Computed;
use crate::ops::draft::Draft;
use crate::ops::named_files::named_file;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Gaps, Notices, Plan, Preparation, Reduction};

pub struct Average {
    pub request: Request,
    /// Empty for all.
    pub dimensions: Vec<String>,
    pub asked: Asked,
    pub weight: Option<String>,
    pub area_weights: bool,
    pub mask: Option<Mask>,
    /// Of records with the same time, keep the first.
    pub drop_overlap: bool,
    /// Whether weights and masks apply to coordinates too.
    pub weights_coordinates: bool,
    /// Whether averaged dimensions stay, with length 1.
    pub keeps_dimensions: bool,
    pub cell_methods: bool,
    pub preparation: Option<Arc<dyn Preparation>>,
}

impl Operator for Average {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let mut input = Selection::open(&self.request, context)?;
        let path = input.path().display().to_string();
        let averaged = self.averaged(&mut input, &context.notices).with_context(|| path.clone())?;
        let mut draft = Draft::new(&self.request, context, &input);
        self.fill(&mut draft, &input, &averaged, context).context(path)?;
        Ok(draft.finish()?.into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        let named = self.weight.iter().chain(self.mask.as_ref().map(|mask| &mask.variable));
        let files = named.filter_map(|text| named_file(text)).map(|(file, _)| file);
        self.request.reads().into_iter().chain(files).chain(self.asked.reads()).collect()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}

impl Average {
    /// For each dimension, whether it is averaged. Along time, `input` is left with each time once.
    fn averaged(&self, input: &mut Selection, notices: &Notices) -> Result<Vec<bool>> {
        let header = input.header();
        let mut averaged = vec![self.dimensions.is_empty(); header.dimensions.len()];
        for name in &self.dimensions {
            let dims = dimensions_named(header, name).map_err(|cause| anyhow!("-a: {cause}"))?;
            dims.into_iter().for_each(|dim| averaged[dim] = true);
        }
        let is_timed = |dim: &usize| averaged[*dim] && input.view().time_axis(*dim).is_some();
        let times: Vec<usize> = (0..averaged.len()).filter(is_timed).collect();
        ensure!(
            !self.drop_overlap || !times.is_empty(),
            "--drop-overlap needs an averaged dimension with dates"
        );
        for dim in times {
            input.count_once(dim, &self.request.hyperslabs, self.drop_overlap, notices)?;
        }
        Ok(averaged)
    }

    fn fill(
        &self,
        draft: &mut Draft,
        input: &Selection,
        averaged: &[bool],
        context: &Context,
    ) -> Result<()> {
        let (header, notices) = (input.header(), &context.notices);
        for (dimension, _) in
            draft.dimensions.iter_mut().zip(averaged).filter(|(_, averaged)| **averaged)
        {
            dimension.len = 1;
        }

        let mut weights = SpatialWeights::new(self, input, context)?;
        let mut second = SecondInput::open(&self.asked, input, &self.request, context)?;
        let mut averages_any = false;
        let grids = (!input.covers.is_empty()).then(|| Grids::new(input.view()));
        let regions = RegionAxis::add(draft, input, averaged, context)?;
        for &var in &input.variables {
            let dims = &header.variables[var].dims;
            let axes: Vec<usize> = (0..dims.len()).filter(|&axis| averaged[dims[axis]]).collect();
            if axes.is_empty() {
                draft.copy(var)?;
                continue;
            }
            averages_any = true;
            let cover = grids.as_ref().and_then(|grids| VariableCover::of(input, grids, var));
            if regions.is_some() && RegionAxis::leaves_out(input, var, cover) {
                continue;
            }
            let kept: Vec<usize> = (0..dims.len())
                .filter(|axis| self.keeps_dimensions || !axes.contains(axis))
                .collect();
            let mut variable = draft.reshaped(var, kept.iter().map(|&axis| dims[axis]).collect());
            let regions = regions
                .as_ref()
                .zip(cover)
                .inspect(|(regions, cover)| regions.widen(&mut variable, input, var, *cover, &kept))
                .map(|it| it.0);
            let method = self.asked.method(input.view(), var);
            let x = match method.named.is_slope() && input.view().role(var) != Role::Text {
                true => Some(slope_axis(input, var, &axes)?),
                false => second.beside(var, &method)?,
            };
            if second.leaves_out(var) {
                continue;
            }
            let reduced = Reduced {
                average: self,
                input,
                notices,
                var,
                method,
                x,
                axes,
                kept,
                cover,
                regions,
            };
            reduced.add_to(draft, variable, &mut weights)?;
        }
        ensure!(
            averages_any,
            "none of the chosen variables has a dimension to average; check -a and -v"
        );
        second.finish()?;
        weights.finish()
    }
}

/// The places along the one averaged axis that is longer than 1.
fn slope_axis(input: &Selection, var: VarId, axes: &[usize]) -> Result<Abscissa> {
    let dims = &input.header().variables[var].dims;
    let long: Vec<usize> =
        axes.iter().copied().filter(|&axis| input.length(dims[axis]) > 1).collect();
    ensure!(
        long.len() <= 1,
        "a slope is along one dimension, and {} would be averaged over {}; name one with -a",
        input.header().label(var),
        long.len()
    );
    let axis = *long.first().unwrap_or(&axes[0]);
    Abscissa::along(input, dims[axis], axis)
}

/// One variable that has averaged dimensions.
struct Reduced<'a> {
    average: &'a Average,
    input: &'a Selection,
    notices: &'a Notices,
    var: VarId,
    method: VariableTreatment,
    x: Option<Abscissa>,
    /// The axes that are averaged, and those that the output has.
    axes: Vec<usize>,
    kept: Vec<usize>,
    cover: Option<VariableCover<'a>>,
    /// Set if the variable has a result for each region.
    regions: Option<&'a RegionAxis>,
}

impl Reduced<'_> {
    fn add_to(
        &self,
        draft: &mut Draft,
        mut variable: Variable,
        weights: &mut SpatialWeights,
    ) -> Result<()> {
        let Self { average, input, notices, var, ref method, .. } = *self;
        let (role, normalise) =
            (input.view().role(var), average.asked.normalise || method.is_period);
        let (label, shape) = (input.header().label(var), input.shape(var));
        let names = input.header().dimension_names(var);
        if let Some(&axis) = self.axes.iter().find(|&&axis| shape[axis] == 0) {
            return Err(anyhow!(
                "{label} has nothing to average, because {} is empty",
                names[axis]
            ));
        }
        let (statistic, is_coordinate) = (method.statistic(), method.is_coordinate);
        let record = |variable: &mut Variable| {
            if average.cell_methods {
                let names: Vec<&str> = self.axes.iter().map(|&axis| names[axis]).collect();
                variable.attributes.add_cell_method(&names, &method.named.cell_method());
                variable.attributes.drop_coordinates(&names);
            }
        };
        if role == Role::Text {
            record(&mut variable);
            let backwards = if mpas::is_period_end(&variable.name) { &self.axes[..1] } else { &[] };
            let field = plan::reverse(input.field(var)?, backwards);
            draft.transfer(variable, transposed(first_along(field, &self.axes), &self.kept));
            return Ok(());
        }

        let (mut weight, mut mask, mut measure) = (None, None, Quantity::default());
        if !method.is_period && (average.weights_coordinates || !is_coordinate) {
            (weight, measure) = weights.weight(
                var,
                method,
                &self.axes,
                self.cover.filter(|_| self.regions.is_none()),
            )?;
            mask = weights.mask(var)?;
        }
        let rule = average.request.missing;
        let encoding = Encoding::of(&variable, rule);
        let scales = !normalise && statistic == Statistic::Mean;
        let is_single = self.axes.iter().all(|&axis| shape[axis] == 1)
            && weight.is_none()
            && mask.is_none()
            && self.regions.is_none();
        let keeps_range = method.named.keeps_range();
        let is_unchanged = is_single
            && statistic != Statistic::Quantiles
            && (keeps_range || statistic == Statistic::Total);
        let ty = method.result_type(encoding.decoded(), false);
        let has_gaps = ((average.mask.is_some() || self.regions.is_some())
            && statistic != Statistic::Count)
            || (average.asked.leaves_gaps() && !is_coordinate);
        let computed = Computed {
            keeps_range: is_unchanged || (keeps_range && !scales),
            fill: ty
                .default_fill()
                .filter(|_| has_gaps || (ty.size() == Some(1) && encoding.excludes_values())),
            ty,
            ..Computed::new(&encoding)
        };
        let store = method.describe(&computed, &mut variable, &label, notices);
        method.relabel(&mut variable, normalise, &measure, self.x.as_ref().map(|x| &x.quantity));
        record(&mut variable);

        // Most calls only drop a dimension of length 1, which is a copy.
        if is_unchanged
            && variable.ty == encoding.stored
            && encoding.packing.is_none()
            && encoding.codes.is_empty()
            && rule != MissingRule::Valid
        {
            draft.transfer(variable, transposed(input.field(var)?, &self.kept));
            return Ok(());
        }
        let values = decoded(input, var, rule, notices)?;
        if let Some(spanned) = self.spanned(&values)? {
            draft.transfer(variable, transposed(store.encode(spanned), &self.kept));
            return Ok(());
        }
        // For N - 1, NCO subtracts 1 from a count but not from a sum of weights.
        let statistic = if statistic == Statistic::RmsLessOne && weight.is_some() {
            Statistic::Rms
        } else {
            statistic
        };
        let mut operand = Operand::new(values);
        operand.x = self.x.clone();
        operand.among = self
            .cover
            .map(|it| input.inside(it.surface, &it.covers.all).along(&it.axes(input, var)));
        mask.into_iter().for_each(|mask| operand.set_mask(mask, var));
        let mut reduction = Reduction {
            statistic,
            normalise,
            weight,
            axes: self.axes.clone(),
            preparation: average.preparation.clone(),
            ..operand.reduction(&average.asked, method)
        };
        if let Some((regions, cover)) = self.regions.zip(self.cover) {
            reduction = regions.apart(
                reduction,
                cover,
                &cover.axes(input, var),
                average.area_weights && !statistic.ignores_weights(),
            );
        }
        add_statistic(draft, variable, method, reduction, store)
    }

    /// For bounds with two ends, those of the whole interval.
    fn spanned(&self, values: &Decoded) -> Result<Option<Decoded>> {
        if !matches!(self.input.view().role(self.var), Role::Bounds(_)) {
            return Ok(None);
        }
        let (ValueKind::Longitude { turn }, shape @ [_, 2]) =
            (self.method.kind, values.field.shape())
        else {
            return Ok(spanning(values, &self.axes));
        };
        let mut ends = values.read_f64()?;
        angle::gather_cells(ends.as_chunks_mut().0, turn);
        let field = InMemory::field(shape, Values::from_slice(&ends));
        Ok(spanning(&Decoded { field, gaps: Gaps::NAN }, &self.axes))
    }
}
