//! Puts an input on other levels.

mod depth;
mod new;
mod old;
mod options;
mod positions;
mod revision;
mod terms;
mod variable;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail, ensure};
pub use options::{LevelList, LevelNames, NewLevels, VerticalOptions};

use self::new::{LevelTemplate, NewAxis, add_ground};
use self::old::{OldAxis, OldLevels, axes_with};
use self::revision::LevelRevision;
use self::terms::TermFile;
use self::variable::LevelMethod;
use crate::cf::levels::{LevelAxis, LevelForm, LevelMeasure};
use crate::cf::models::mpas;
use crate::cf::{Role, Source};
use crate::dataset::{DimId, Header, VarId};
use crate::kernel::levels::LevelScale;
use crate::ops::Context;
use crate::ops::selection::Selection;
use crate::plan::Extrapolation;

/// The new levels, before they are fitted to an input.
enum LevelRequest<'a> {
    Listed(Vec<f64>),
    Template(Box<LevelTemplate<'a>>),
}

impl VerticalOptions {
    /// The variables that say where the levels of the selected ones lie.
    pub fn needs(&self, input: &Selection) -> Vec<VarId> {
        let (view, mut needed) = (input.view(), BTreeSet::new());
        if self.adds_depth && mpas::layers(view).is_some_and(|dim| is_used(input, dim)) {
            needed.extend(mpas::layer_bottoms(view));
        }
        if self.new_levels.is_none() {
            return needed.into_iter().collect();
        }
        let named = self.names.surface.as_ref().and_then(|name| view.find(Header::ROOT, name));
        let ground = named.or_else(|| view.surface_pressure());
        let has_levels = (0..view.dimensions.len())
            .any(|dim| view.is_level_dimension(dim) && is_used(input, dim));
        let mesh = [mpas::sea_layers(view), mpas::sea_floor(view)];
        if has_levels {
            needed.extend(mesh.into_iter().chain([ground]).flatten());
        }
        for measure in [LevelMeasure::Pressure, LevelMeasure::Length] {
            for axis in axes_with(view, measure, self.named_levels(view)) {
                if is_used(input, axis.dim) {
                    needed.extend(axis.terms().into_iter().chain(view.own_coordinate(axis.dim)));
                    needed.extend(
                        axis.surface().or(ground.filter(|_| measure == LevelMeasure::Pressure)),
                    );
                }
            }
        }
        needed.into_iter().collect()
    }

    /// The selected variables on the new levels, with the new coordinate in place of the old.
    pub fn apply(&self, input: &Selection, context: &Context) -> Result<Selection> {
        match &self.new_levels {
            Some(levels) => self.interpolate(levels, input, context),
            None if self.adds_depth => self.add_depth(input, context),
            None => Ok(input.clone()),
        }
        .with_context(|| input.path().display().to_string())
    }

    fn interpolate(
        &self,
        levels: &NewLevels,
        input: &Selection,
        context: &Context,
    ) -> Result<Selection> {
        let old = OldLevels::open(self, TermFile::of_input(input, context))?;
        let (measure, request) = match levels {
            NewLevels::Listed(list) => {
                let (measure, levels) = list.resolve().context("--levels")?;
                (measure, LevelRequest::Listed(levels))
            }
            NewLevels::File(path) => {
                let template = LevelTemplate::find(old.input.open(path, true)?, &old)?;
                (template.axes[0].measure, LevelRequest::Template(template.into()))
            }
        };
        let (axes, mut revision) = (paired_axes(&old, measure)?, LevelRevision::new(input));
        let descriptors = old_descriptors(&old, &axes);
        revision.selected.retain(|var| !descriptors.contains(var));
        let view = input.view();
        let users =
            Vec::from_iter(
                revision.selected.iter().copied().filter(|&var| {
                    view.variables[var].dims.iter().any(|dim| axes.contains_key(dim))
                }),
            );
        let is_needed =
            |dim: &DimId| users.iter().any(|&var| view.variables[var].dims.contains(dim));
        let first = axes.iter().find(|it| is_needed(it.0)).map(|it| it.1).or(axes.values().next());

        // Lengths whose sense one side does not state are taken in that of the other.
        let old_sense = first.and_then(|axis| OldLevels::sense(&old.grid, axis));
        let name = self.output_name(&old, &request);
        let (new, sense) = match &request {
            LevelRequest::Listed(levels) => {
                let is_sea = first.is_some_and(|axis| old.is_beneath_surface(axis))
                    && levels.iter().all(|&it| it >= 0.0);
                let sense =
                    (measure == LevelMeasure::Pressure || is_sea).then_some(true).or(old_sense);
                (
                    vec![NewAxis::listed(levels, (measure, sense), name, &mut revision)],
                    sense.unwrap_or(true),
                )
            }
            LevelRequest::Template(template) => {
                let sense = OldLevels::sense(&template.file, &template.axes[0])
                    .or(old_sense)
                    .unwrap_or(true);
                (template.add(&old, first, (sense, name), &mut revision)?, sense)
            }
        };
        if self.keeps_surface
            && !users.is_empty()
            && measure == LevelMeasure::Pressure
            && !new[0].positions.follows_surface()
        {
            add_ground(&old.ground(first).context("--ps_rtn")?, measure, &old, &mut revision)?;
        }
        let is_listed = matches!(request, LevelRequest::Listed(_));
        let extrapolation = self.extrapolation.or((!is_listed).then_some(Extrapolation::Nearest));
        let mut read = BTreeMap::new();
        for (&dim, axis) in axes.iter().filter(|it| is_needed(it.0)) {
            let sense = OldLevels::sense(&old.grid, axis).unwrap_or(sense);
            let axis = old.read(axis, dim, sense, extrapolation.is_none())?;
            if axis.positions.misses(&new[0].positions) {
                let name = &view.dimensions[dim].name;
                context.notices.warn(format!("every new level lies beyond the ends of {name}"));
            }
            read.insert(dim, axis);
        }
        let usual = if measure == LevelMeasure::Pressure {
            LevelScale::Logarithmic
        } else {
            LevelScale::Linear
        };
        let method = LevelMethod {
            input,
            context,
            measure,
            scale: self.scale.unwrap_or(usual),
            extrapolation,
        };
        let gone = Vec::from_iter(descriptors.iter().map(|&var| view.variables[var].name.as_str()));
        for var in users {
            move_variable(var, (&read, &new), &gone, &method, &mut revision)?;
        }
        revision.finish()
    }

    /// As in NCO, `--vrt_nm` also names pure levels in the output, unless it names a field of the input.
    fn output_name(&self, old: &OldLevels, request: &LevelRequest) -> Option<&str> {
        let is_pure = match request {
            LevelRequest::Listed(_) => true,
            LevelRequest::Template(template) => {
                matches!(template.axes[0].form, LevelForm::Given(var) if template.file.whole.view().is_coordinate(var))
            }
        };
        let is_field =
            |name: &str| old.grid.find(name).is_some_and(|var| old.grid.whole.shape(var).len() > 1);
        let shared = self.names.coordinate.as_deref().filter(|name| is_pure && !is_field(name));
        self.names.output_coordinate.as_deref().or(shared)
    }
}

fn is_used(input: &Selection, dim: DimId) -> bool {
    input.variables.iter().any(|&var| input.view().variables[var].dims.contains(&dim))
}

/// The axes of the grid by the input's dimensions. There is at least one.
fn paired_axes(old: &OldLevels, measure: LevelMeasure) -> Result<BTreeMap<DimId, LevelAxis>> {
    let mut axes = BTreeMap::new();
    for axis in old.axes(measure) {
        axes.extend(old.dimension(&axis)?.map(|dim| (dim, axis)));
    }
    let what = if measure == LevelMeasure::Pressure { "pressures" } else { "depths or heights" };
    if axes.is_empty() && !old.grid.is_input {
        bail!("{} gives the {what} of none of its dimensions", old.grid.whole.path().display());
    }
    ensure!(
        !axes.is_empty(),
        "no variable gives the {what} of its levels; name one with --vrt_nm, or a file that has them with --vrt_in"
    );
    Ok(axes)
}

/// The input's variables that would be untrue on other levels, and go in silence.
fn old_descriptors(old: &OldLevels, axes: &BTreeMap<DimId, LevelAxis>) -> BTreeSet<VarId> {
    let (view, grid) = (old.input.whole.view(), old.grid.whole.view());
    let theirs = axes.values().flat_map(|axis| grid.level_descriptors(axis));
    let mut all = BTreeSet::from_iter(
        theirs.filter_map(|var| if old.grid.is_input { Some(var) } else { view.twin(grid, var) }),
    );
    all.extend(
        mpas::layer_numbers(view)
            .filter(|_| axes.values().any(|it| it.measure == LevelMeasure::Length)),
    );
    all.extend((0..view.variables.len()).filter(|&var| {
        let (dims, role) = (&view.variables[var].dims, view.role(var));
        let is_axis =
            dims.len() == 1 && (role != Role::Data || mpas::layer_bottoms(view) == Some(var));
        dims.iter().any(|dim| axes.contains_key(dim))
            && (is_axis || matches!(role, Role::Bounds(_) | Role::Term))
    }));
    all
}

/// Puts a variable on the new levels, or leaves it out with a warning. `gone` are the names that
/// its `coordinates` can no longer have.
fn move_variable(
    var: VarId,
    (old, new): (&BTreeMap<DimId, OldAxis>, &[NewAxis]),
    gone: &[&str],
    method: &LevelMethod,
    revision: &mut LevelRevision,
) -> Result<()> {
    let view = method.input.view();
    let dims = view.variables[var].dims.iter().enumerate();
    let mut moved = None;
    if let [(axis, old)] =
        Vec::from_iter(dims.filter_map(|(axis, dim)| Some((axis, old.get(dim)?))))[..]
    {
        let new = new.get(usize::from(old.is_interface)).unwrap_or(&new[0]);
        moved = method.interpolate(var, axis, old, new)?;
    }
    match moved {
        Some((mut variable, field)) => {
            variable.attributes.drop_coordinates(gone);
            revision.replace(var, variable, field);
        }
        None => {
            revision.selected.remove(&var);
            let label = view.label(var);
            method.context.notices.warn(format!(
                "{label} is left out: it is not one number for each level of each column"
            ));
        }
    }
    Ok(())
}
