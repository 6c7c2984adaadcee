//! The levels that the input is on, and the ground beneath them.

use anyhow::{Context as _, Result, bail, ensure};

use super::VerticalOptions;
use super::positions::{AxisPositions, Ground};
use super::terms::{TermField, TermFile};
use crate::cf::levels::{LevelAxis, LevelForm, LevelMeasure};
use crate::cf::models::mpas;
use crate::cf::{Role, Source, View};
use crate::dataset::{DimId, Header, VarId};

/// A hybrid level with this share of the surface is in the lowest layer of the air.
const MIN_LOWEST_SHARE: f64 = 0.9;

/// The files that tell where the input's levels lie.
pub struct OldLevels<'a> {
    pub options: &'a VerticalOptions,
    pub input: TermFile<'a>,
    /// That of `--vrt_in` or `--dpt_fl`, or else the input.
    pub grid: TermFile<'a>,
}

/// One vertical dimension of the input.
pub struct OldAxis {
    pub positions: AxisPositions,
    pub is_interface: bool,
    /// The ground or the sea floor, where all beneath it is missing.
    pub floor: Option<TermField>,
    /// Whether the lowest level stands for all down to that.
    pub reaches_floor: bool,
    /// How many of the levels are sea.
    pub lengths: Option<TermField>,
    pub is_mpas: bool,
}

/// The axes of a file, of which `named` places one unless it only labels hybrid levels.
pub fn axes_with(view: &View, measure: LevelMeasure, named: Option<VarId>) -> Vec<LevelAxis> {
    let mut axes = view.level_axes(measure);
    let is_label = |axis: &LevelAxis| {
        matches!(axis.form, LevelForm::Hybrid(_)) && view.own_coordinate(axis.dim) == named
    };
    match named.and_then(|var| view.level_axis_of(var)) {
        _ if axes.iter().any(is_label) => {}
        Some(own) if own.measure == measure => {
            axes.retain(|axis| {
                axis.dim != own.dim && !matches!(axis.form, LevelForm::Unresolved(_))
            });
            axes.insert(0, own);
        }
        Some(_) => axes.clear(),
        None => {}
    }
    axes
}

impl VerticalOptions {
    /// The variable that the flags name as the position of the levels, if `view` has it.
    pub(super) fn named_levels(&self, view: &View) -> Option<VarId> {
        let name = self.names.cells.as_ref().or(self.names.coordinate.as_ref())?;
        view.find(Header::ROOT, name)
    }
}

impl<'a> OldLevels<'a> {
    pub fn open(options: &'a VerticalOptions, input: TermFile<'a>) -> Result<Self> {
        let grid = options
            .old_levels
            .as_ref()
            .or(options.depth_file.as_ref().filter(|_| mpas::has_no_depths(input.whole.view())));
        let grid = grid.map_or(Ok(input.clone()), |path| input.open(path, false))?;
        let view = grid.whole.view();
        match (options.named_levels(view), &options.names.cells) {
            (Some(var), _) if view.level_axis_of(var).is_none() && view.role(var) == Role::Data => {
                bail!(
                    "{} is not a pressure or a length with one vertical dimension",
                    grid.label(var)
                )
            }
            (None, Some(name)) => bail!("--dpt_nm: {}", lacks(&grid, name)),
            _ => Ok(Self { options, input, grid }),
        }
    }

    pub fn axes(&self, measure: LevelMeasure) -> Vec<LevelAxis> {
        let view = self.grid.whole.view();
        axes_with(view, measure, self.options.named_levels(view))
    }

    /// The input's dimension for an axis of the grid: its namesake, or the only one as long.
    pub fn dimension(&self, axis: &LevelAxis) -> Result<Option<DimId>> {
        if self.grid.is_input {
            return Ok(Some(axis.dim));
        }
        let (view, theirs) =
            (self.input.whole.view(), &self.grid.whole.view().dimensions[axis.dim]);
        let Some(dim) = view.find_dimension(Header::ROOT, &theirs.name) else {
            let horizontal = view.horizontal_dimensions();
            let mut alike = (0..view.dimensions.len()).filter(|&dim| {
                view.dimensions[dim].len == theirs.len
                    && !horizontal[dim]
                    && view.is_level_dimension(dim)
            });
            return Ok(alike.next().filter(|_| alike.next().is_none()));
        };
        let (name, own, path) =
            (&theirs.name, view.dimensions[dim].len, self.grid.whole.path().display());
        ensure!(own == theirs.len, "{name} has {own} levels, and {} in {path}", theirs.len);
        Ok(Some(dim))
    }

    /// Whether the lengths of an axis grow downward, if that is known.
    pub fn sense(file: &TermFile, axis: &LevelAxis) -> Option<bool> {
        match axis.form {
            LevelForm::Given(var) => file.whole.view().is_downward(var),
            LevelForm::Hybrid(_) => Some(false),
            LevelForm::Bottoms(_) => Some(true),
            LevelForm::Unresolved(_) => None,
        }
    }

    /// Whether the levels are MPAS-Ocean's, whose users speak of depths although zMid is a height.
    pub fn is_mpas(&self, axis: &LevelAxis) -> bool {
        let view = self.grid.whole.view();
        match axis.form {
            LevelForm::Given(var) => mpas::is_mid_height(&view.variables[var].name),
            _ => matches!(axis.form, LevelForm::Bottoms(_)),
        }
    }

    /// Whether the levels are heights that all lie beneath 0, of which a list means depths.
    pub fn is_beneath_surface(&self, axis: &LevelAxis) -> bool {
        let is_beneath = |var| {
            let is_height = self.grid.whole.view().is_downward(var) == Some(false)
                && self.grid.whole.shape(var).len() == 1;
            is_height && self.grid.numbers(var).is_ok_and(|all| all.iter().all(|&it| it <= 0.0))
        };
        self.is_mpas(axis) || matches!(axis.form, LevelForm::Given(var) if is_beneath(var))
    }

    /// The surface that the input's levels follow. The input's own comes before that of `--vrt_in`.
    pub fn ground(&self, axis: Option<&LevelAxis>) -> Result<Ground<'a>> {
        let in_any = |find: &dyn Fn(&TermFile) -> Option<VarId>| {
            [&self.input, &self.grid]
                .into_iter()
                .find_map(|file| Some(Ground { var: find(file)?, file: file.clone() }))
        };
        if let Some(name) = &self.options.names.surface {
            let Some(path) = &self.options.surface_file else {
                return in_any(&|file| file.find(name))
                    .with_context(|| format!("--ps_nm: {}", lacks(&self.input, name)));
            };
            let file = self.input.open(path, false)?;
            let var =
                file.find(name).with_context(|| format!("--ps_nm: {}", lacks(&file, name)))?;
            return Ok(Ground { file, var });
        }
        let term = axis.and_then(LevelAxis::surface);
        let is_pressure = axis.is_none_or(|axis| axis.measure == LevelMeasure::Pressure);
        let find = |file: &TermFile| {
            let own = match self.grid.is_input {
                true => term,
                false => {
                    term.and_then(|var| file.find(&self.grid.whole.view().variables[var].name))
                }
            };
            own.or_else(|| file.whole.view().surface_pressure().filter(|_| is_pressure))
        };
        in_any(&find).context(match is_pressure {
            true => "hybrid levels need a surface pressure, and there is none; name it with --ps_nm [FILE/]VAR",
            false => "hybrid heights need the orography, and there is none; name it with --ps_nm [FILE/]VAR",
        })
    }

    /// `dim` is the input's. `stops_at_ground` says whether air beneath the ground is missing.
    pub fn read(
        &self,
        axis: &LevelAxis,
        dim: DimId,
        is_downward: bool,
        stops_at_ground: bool,
    ) -> Result<OldAxis> {
        let (input, is_interface) = (self.input.input, axis.is_interface);
        let indices = input.indices(dim);
        let positions = AxisPositions::read(&self.grid, axis, indices, is_downward, || {
            self.ground(Some(axis))
        })?;
        let is_whole = indices.len() == input.view().dimensions[dim].len;
        let (floor, reaches_floor) = match &positions {
            _ if !stops_at_ground => (None, false),
            AxisPositions::Following { b, surface, .. } => (
                Some(surface.clone()),
                is_whole && b.iter().any(|&share| share >= MIN_LOWEST_SHARE),
            ),
            _ if axis.measure == LevelMeasure::Pressure && self.options.names.surface.is_some() => {
                (Some(self.ground(None)?.field(axis.measure)?), false)
            }
            _ => (None, false),
        };
        let of_mesh = |find: fn(&View) -> Option<VarId>| {
            let found = [&self.input, &self.grid]
                .into_iter()
                .find_map(|file| Some((file, find(file.whole.view())?)));
            found.filter(|_| axis.measure == LevelMeasure::Length)
        };
        let is_mpas = self.is_mpas(axis) || of_mesh(mpas::sea_layers).is_some();
        let mut old =
            OldAxis { positions, is_interface, floor, reaches_floor, lengths: None, is_mpas };
        if let Some((file, var)) = of_mesh(mpas::sea_floor) {
            let scale = file.stated_scale(var, axis.measure)?.unwrap_or(1.0);
            old.floor = Some(file.field(var, None, move |depth| depth * scale)?);
            old.reaches_floor = is_whole;
        }
        if let Some((file, var)) = of_mesh(mpas::sea_layers) {
            let taken = Vec::from_iter(indices.iter());
            ensure!(taken.is_sorted(), "{} needs the layers in their own order", file.label(var));
            let count = move |layers: f64| {
                let levels = layers as usize + usize::from(is_interface && layers > 0.0);
                taken.partition_point(|&level| level < levels) as f64
            };
            old.lengths = Some(file.field(var, None, count)?);
        }
        Ok(old)
    }
}

pub fn lacks(file: &TermFile, name: &str) -> String {
    let near = file.whole.view().suggest_variable(name);
    format!("{} has no variable {name}{near}", file.whole.path().display())
}
