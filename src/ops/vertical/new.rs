//! The new levels, from a list or a file, and the variables that describe them in the output.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};

use super::old::{OldLevels, axes_with, lacks};
use super::options::LevelList;
use super::positions::{AxisPositions, Ground, coefficients, is_monotonic};
use super::revision::LevelRevision;
use super::terms::{TermAxis, TermField, TermFile};
use crate::cf::levels::{LevelAxis, LevelForm, LevelMeasure};
use crate::cf::models::cesm::SURFACE_PRESSURE;
use crate::cf::{Encoding, Source};
use crate::dataset::{
    Attributes, DataType, DimId, Header, InMemory, Indices, Storage, Values, VarId, Variable,
};
use crate::ops::computed::Computed;
use crate::plan::{self, Decoded, Gaps};

/// A vertical dimension of the output.
pub struct NewAxis {
    pub dim: DimId,
    pub positions: AxisPositions,
}

/// The axes of a file of levels: that of layers, and perhaps that of their interfaces.
pub struct LevelTemplate<'a> {
    pub file: TermFile<'a>,
    pub axes: Vec<LevelAxis>,
}

impl LevelList {
    /// What the levels measure, and each in pascals or metres.
    pub(super) fn resolve(&self) -> Result<(LevelMeasure, Vec<f64>)> {
        let (mut measure, mut levels) = (None, Vec::new());
        for (number, units) in &self.0 {
            let (own, scale) = LevelMeasure::of_units(units)
                .with_context(|| format!("\"{units}\" is no unit of pressure or length"))?;
            ensure!(*measure.get_or_insert(own) == own, "pressures and lengths cannot be mixed");
            ensure!(own == LevelMeasure::Length || *number > 0.0, "a pressure must be more than 0");
            levels.push(number * scale);
        }
        ensure!(is_monotonic(&levels), "the levels must rise or fall throughout");
        Ok((measure.context("there is no level")?, levels))
    }
}

impl NewAxis {
    pub fn listed(
        levels: &[f64],
        (measure, is_downward): (LevelMeasure, Option<bool>),
        name: Option<&str>,
        revision: &mut LevelRevision,
    ) -> Self {
        let (usual, attributes) = Attributes::of_levels(measure, is_downward);
        let name = name.unwrap_or(usual);
        let dim = revision.add_dimension(name, levels.len());
        revision.add_doubles(name, vec![dim], attributes, levels);
        let downward =
            levels.iter().map(|&level| if is_downward == Some(false) { -level } else { level });
        Self { dim, positions: AxisPositions::Fixed(downward.collect()) }
    }
}

impl<'a> LevelTemplate<'a> {
    /// The file's levels of a measure that the input's have too.
    pub fn find(file: TermFile<'a>, old: &OldLevels) -> Result<Self> {
        let (view, path) = (file.whole.view(), file.whole.path().display());
        let named = match &old.options.names.new_coordinate {
            Some(name) => Some(file.find(name).with_context(|| lacks(&file, name))?),
            None => old.options.named_levels(view),
        };
        let mut found =
            Vec::from_iter([LevelMeasure::Pressure, LevelMeasure::Length].map(|measure| {
                let mut axes = axes_with(view, measure, named);
                axes.retain(|axis| !matches!(axis.form, LevelForm::Unresolved(_)));
                axes
            }));
        found.retain(|axes| !axes.is_empty());
        ensure!(
            !found.is_empty(),
            "{path} has no levels: neither plev, hyam and hybm, nor a depth"
        );
        let shared = found.iter().position(|axes| !old.axes(axes[0].measure).is_empty());
        let (interfaces, mut layers): (Vec<_>, Vec<_>) =
            found.swap_remove(shared.unwrap_or(0)).into_iter().partition(|axis| axis.is_interface);
        if layers.len() > 1 {
            let is_named = |axis: &LevelAxis| named.is_some_and(|var| axis.terms().contains(&var));
            let is_usual = |axis: &LevelAxis| view.has_usual_name(axis);
            let Some(at) = layers.iter().position(is_named).or(layers.iter().position(is_usual))
            else {
                bail!("{path} has several sets of levels; choose one with --rgr plev_nm_tpl=VAR");
            };
            layers = vec![layers.swap_remove(at)];
        }
        let is_alike = |axis: &LevelAxis| {
            layers
                .iter()
                .all(|it| std::mem::discriminant(&it.form) == std::mem::discriminant(&axis.form))
        };
        let interface = interfaces.into_iter().find(is_alike);
        Ok(Self { axes: layers.into_iter().chain(interface).collect(), file })
    }

    /// The surface that hybrid levels follow: the file's own if it has one, as in NCO, or else the input's.
    fn ground(&self, old: &OldLevels<'a>, old_axis: Option<&LevelAxis>) -> Result<Ground<'a>> {
        let (file, axis) = (&self.file, &self.axes[0]);
        let own = match &old.options.names.new_surface {
            Some(name) => Some(file.find(name).with_context(|| lacks(file, name))?),
            None if axis.measure == LevelMeasure::Length => axis.surface(),
            None => axis.surface().or_else(|| file.whole.view().surface_pressure()),
        };
        own.map_or_else(|| old.ground(old_axis), |var| Ok(Ground { file: file.clone(), var }))
    }

    /// Adds the axes to the output. `name` is that of the first, if it is not to keep its own.
    pub fn add(
        &self,
        old: &OldLevels<'a>,
        old_axis: Option<&LevelAxis>,
        (is_downward, name): (bool, Option<&str>),
        revision: &mut LevelRevision,
    ) -> Result<Vec<NewAxis>> {
        let (file, view) = (&self.file, self.file.whole.view());
        let is_hybrid = matches!(self.axes[0].form, LevelForm::Hybrid(_));
        let ground = is_hybrid.then(|| self.ground(old, old_axis)).transpose()?;
        let surface = ground
            .as_ref()
            .map(|it| add_ground(it, self.axes[0].measure, old, revision))
            .transpose()?;
        let (mut dims, mut added, mut descriptors) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (at, axis) in self.axes.iter().enumerate() {
            let dimension = &view.dimensions[axis.dim];
            let (all, ground) =
                (Indices::all(dimension.len), || ground.clone().context("there is no surface"));
            let positions = AxisPositions::read(file, axis, &all, is_downward, ground)?;
            let name = name.filter(|_| at == 0).unwrap_or(&dimension.name);
            let dim = revision.add_dimension(name, positions.len());
            if let (LevelForm::Hybrid(terms), None) = (&axis.form, view.own_coordinate(axis.dim)) {
                let (a, b, reference) = coefficients(file, axis, terms)?;
                let nominal =
                    Vec::from_iter(a.iter().zip(&b).map(|(a, b)| (a + b * reference) / 100.0));
                let attributes =
                    view.hybrid_attributes(axis, surface.as_deref().unwrap_or_default());
                revision.add_doubles(name, vec![dim], attributes, &nominal);
            }
            dims.insert(axis.dim, dim);
            descriptors.extend(view.level_descriptors(axis));
            added.push(NewAxis { dim, positions });
        }
        descriptors.sort();
        descriptors.dedup();
        for var in descriptors {
            let copy = self.copy(var, &mut dims, revision)?;
            if let Some(surface) = &surface {
                revision.header.variables[copy].attributes.set_surface_term(surface);
            }
        }
        Ok(added)
    }

    /// `dims` are the output's dimensions for the file's, to which this adds.
    fn copy(
        &self,
        var: VarId,
        dims: &mut BTreeMap<DimId, DimId>,
        revision: &mut LevelRevision,
    ) -> Result<VarId> {
        let (file, view) = (&self.file, self.file.whole.view());
        let (mut variable, mut field) = (file.whole.variable(var), file.whole.field(var)?);
        let is_of_cells =
            self.axes.iter().any(|it| matches!(it.form, LevelForm::Given(own) if own == var))
                && variable.dims.len() > 1;
        if is_of_cells {
            let own = self.axes.iter().map(|axis| axis.dim).find(|dim| variable.dims.contains(dim));
            let own = own.context("a coordinate has lost its levels")?;
            let cells =
                file.field(var, Some((own, &Indices::all(view.dimensions[own].len))), |it| it)?;
            return Ok(add_term(
                file,
                var,
                &variable.name,
                (&cells, Some(dims[&own])),
                None,
                revision,
            ));
        }
        for dim in &mut variable.dims {
            let dimension = &view.dimensions[*dim];
            // The coefficients of ECMWF's levels have dimensions of their own.
            *dim = *dims
                .entry(*dim)
                .or_insert_with(|| revision.dimension_like(&dimension.name, dimension.len));
        }
        if view.is_coordinate(var) {
            variable.name = revision.header.dimensions[variable.dims[0]].name.clone();
        }
        (variable.group, variable.storage) = (Header::ROOT, Storage::default());
        if !revision.header.format.holds(variable.ty) {
            variable.unpack_to(&view.encoding(var, Default::default()), DataType::Double);
            let values = Values::from_slice(&file.whole.numbers(var)?);
            field = InMemory::field(field.shape(), values);
        }
        Ok(revision.add(variable, field))
    }
}

/// Puts a surface into the output, and gives its name there.
pub fn add_ground(
    ground: &Ground,
    measure: LevelMeasure,
    old: &OldLevels,
    revision: &mut LevelRevision,
) -> Result<String> {
    let (file, var) = (&ground.file, ground.var);
    let own = file.whole.view().variables[var].name.as_str();
    let usual = if ground.is_logarithm() { SURFACE_PRESSURE } else { own };
    let name = old.options.names.output_surface.as_deref().unwrap_or(usual);
    if file.is_input && name == own {
        revision.selected.insert(var);
        return Ok(name.to_owned());
    }
    // The input's surface would pass for that of the new levels.
    for replaced in [name, own].into_iter().filter_map(|name| old.input.find(name)) {
        revision.selected.remove(&replaced);
    }
    let (values, attributes) = match ground.is_logarithm() {
        true => (ground.field(measure)?, Some(Attributes::of_surface_pressure())),
        false => (file.field(var, None, |value| value)?, None),
    };
    add_term(file, var, name, (&values, None), attributes, revision);
    Ok(name.to_owned())
}

/// Adds the `values` of a variable of `file`, whose levels, if it has any, go along `levels`.
/// With `attributes` of its own, it is stored as doubles.
fn add_term(
    file: &TermFile,
    var: VarId,
    name: &str,
    (values, levels): (&TermField, Option<DimId>),
    attributes: Option<Attributes>,
    revision: &mut LevelRevision,
) -> VarId {
    // The one level that ECMWF gives to a field of the surface is dropped.
    let is_level = |dim| file.input.length(dim) == 1 && file.input.view().is_level_dimension(dim);
    let dim = |axis: &TermAxis| match *axis {
        TermAxis::Along(dim) if !is_level(dim) => Some(dim),
        TermAxis::Levels => levels,
        _ => None,
    };
    let dims = Vec::from_iter(values.axes.iter().filter_map(dim));
    let shape = Vec::from_iter(dims.iter().map(|&dim| revision.header.dimensions[dim].len));
    let context = file.context;
    let mut variable = Variable::new(name, DataType::Double, dims, Attributes::default());
    match attributes {
        Some(attributes) => variable.attributes = attributes,
        None => {
            let own = file.whole.variable(var);
            (variable.ty, variable.attributes) = (own.ty, own.attributes);
        }
    }
    let encoding = Encoding::of(&variable, context.treatment.options.missing);
    let store = Computed::new(&encoding).describe(&mut variable, name, &context.notices);
    let field = plan::reshaped(values.field.clone(), &shape);
    revision.add(variable, store.encode(Decoded { field, gaps: Gaps::NAN }))
}
