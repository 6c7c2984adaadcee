//! Puts an input on another grid: ncks --map, ncremap, and the outputs of ncclimo.

mod destination;
mod options;
mod placement;
mod sheets;
mod subgrid;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
pub use options::{EmptyCells, GridNames, MapRecipe, MapSource, RegridOptions, SubgridOptions};

use self::destination::{NewGrid, OldNames};
use self::sheets::{Maps, Sheet, Sheets};
use self::subgrid::Subgrid;
use self::variables::Remaker;
use crate::cf::grid::GridPart;
use crate::cf::{Role, Source};
use crate::dataset::{DimId, FieldRef, Header, VarId, Variable};
use crate::io::Dataset;
use crate::ops::Context;
use crate::ops::maps::GridSource;
use crate::ops::selection::Selection;
use crate::plan::SurveyedMap;

/// The options with their maps, for one plan.
pub struct Regridder {
    options: RegridOptions,
    maps: Option<Maps>,
}

impl RegridOptions {
    /// The variables, beside coordinates, that must be among an input's for it to be regridded.
    pub fn needs(&self, input: &Selection) -> Vec<VarId> {
        let subgrid = self.subgrid_variables(input.view()).into_iter().flatten();
        subgrid.chain(self.vertical.needs(input)).collect()
    }
}

impl Regridder {
    pub fn load(options: &RegridOptions, context: &Context) -> Result<Self> {
        let maps = options.map.as_ref().map(|source| Maps::load(source, options, context));
        Ok(Self { options: options.clone(), maps: maps.transpose()? })
    }

    /// Those that it has read or made so far.
    pub fn maps(&self) -> Vec<Arc<SurveyedMap>> {
        self.maps.as_ref().map(Maps::all).unwrap_or_default()
    }

    /// The selected variables on the new levels and the new grid, with their coordinates.
    pub fn apply(&self, input: &Selection, context: &Context) -> Result<Selection> {
        let mut input = input.clone();
        if self.options.vertical.is_asked() {
            input = self.options.vertical.apply(&input, context)?;
        }
        let Some(maps) = &self.maps else { return Ok(input) };
        // As in NCO, the fraction goes with the values that stand for it.
        input.variables.extend(self.options.subgrid_variables(input.view()).into_iter().flatten());
        input.variables.sort_unstable();
        input.variables.dedup();
        if let ([Some(latitude), Some(longitude)], Maps::ByGrid { .. }) =
            (&self.options.names.old_centres, maps)
        {
            let header = input
                .view()
                .placed_by([latitude, longitude])
                .with_context(|| input.path().display().to_string())?;
            input.revise(header, BTreeMap::new());
        }
        let sheets = maps.sheets(&input, &self.options, context);
        sheets
            .and_then(|sheets| self.remake(&input, &sheets, context))
            .with_context(|| input.path().display().to_string())
    }

    fn remake(&self, input: &Selection, sheets: &Sheets, context: &Context) -> Result<Selection> {
        let (view, options, notices) = (input.view(), &self.options, &context.notices);
        if let Some(name) =
            options.extensive.iter().find(|name| view.find(Header::ROOT, name).is_none())
        {
            bail!("there is no extensive variable {name}{}", view.suggest_variable(name));
        }
        let mut header = Header { variables: Vec::new(), ..input.header().clone() };
        header
            .dimensions
            .iter_mut()
            .enumerate()
            .for_each(|(dim, dimension)| dimension.len = input.length(dim));
        let first = &sheets.all[0];
        let grid = NewGrid::of(
            &first.map.map,
            &self.old_names(input, first, context),
            options,
            &mut header,
        );
        let subgrid = Subgrid::of(input, options, context)?;
        let remaker = Remaker { input, options, subgrid: &subgrid, grid: &grid, notices };
        let old_dims: BTreeSet<DimId> =
            sheets.all.iter().flat_map(|sheet| sheet.placement.dims.iter().copied()).collect();
        let is_replaced = |variable: &Variable| {
            variable.group == Header::ROOT
                && grid.variables.iter().any(|it| it.0.name == variable.name)
        };
        let (mut made, mut moved): (Vec<(Variable, FieldRef)>, Vec<usize>) =
            (grid.variables.clone(), Vec::new());
        for &var in &input.variables {
            let (variable, part) = (&view.variables[var], view.grid_part(var));
            let sheet = sheets.of.get(&var).map(|&at| &sheets.all[at]);
            let sheet = sheet.or_else(|| {
                let has_values = variable.ty.is_numeric() && part != GridPart::Geometry;
                sheets
                    .all
                    .iter()
                    .find(|it| has_values && it.placement.axes(&variable.dims).is_some())
            });
            let is_old_area =
                part == GridPart::Extent && options.names.omits_areas && variable.name == "area";
            let is_off_grid = !variable.dims.iter().any(|dim| old_dims.contains(dim));
            if is_replaced(variable) && is_off_grid {
                // The new grid has taken its name, and any dimension of that name has this suffix too.
                let (variable, field) = remaker.carried(var)?;
                made.push((Variable { name: format!("{}_old", variable.name), ..variable }, field));
            } else if is_replaced(variable) || is_old_area || view.role(var) == Role::Mapping {
                continue;
            } else if let Some(sheet) = sheet {
                moved.push(made.len());
                made.push(remaker.regridded(var, sheet)?);
            } else if is_off_grid {
                made.push(remaker.carried(var)?);
            } else if part != GridPart::Geometry {
                notices.warn(format!("{} is left out: it has a dimension of the old grid, but no number for each of its cells", view.label(var)));
            }
        }
        let names: BTreeSet<String> =
            made[grid.variables.len()..].iter().map(|it| it.0.name.clone()).collect();
        let centres = Vec::from_iter(grid.auxiliary.iter().map(String::as_str));
        for at in moved {
            made[at].0.attributes.move_to_grid(
                &|name| names.contains(name),
                &centres,
                grid.areas.as_deref(),
            );
        }
        if let Some(MapSource::File(path)) = &options.map {
            header.groups[Header::ROOT].attributes.set_text("map_file", &path.to_string_lossy());
        }
        header.groups[Header::ROOT]
            .attributes
            .set_text("input_file", &input.path().to_string_lossy());
        let fields;
        (header.variables, fields) = made.into_iter().unzip();
        let variables = (0..header.variables.len()).collect();
        let mut output =
            Selection::whole(Dataset::in_memory(input.path(), header, fields), variables);
        output.groups.clone_from(&input.groups);
        Ok(output)
    }

    /// As in NCO, the new grid takes the old one's names. A grid such as r360x180 has its own.
    fn old_names(&self, input: &Selection, sheet: &Sheet, context: &Context) -> OldNames {
        let is_named = |grid: &GridSource| matches!(grid, GridSource::Named(name) if !context.files.exists(name));
        if matches!(&self.options.map, Some(MapSource::Made(recipe)) if is_named(&recipe.destination))
        {
            return OldNames::default();
        }
        let view = input.view();
        let surface = sheet.surface.as_ref().filter(|surface| surface.has_axes());
        OldNames {
            dimensions: sheet
                .placement
                .dims
                .iter()
                .map(|&dim| view.dimensions[dim].name.clone())
                .collect(),
            centres: surface
                .map(|it| [it.latitude, it.longitude].map(|var| view.variables[var].name.clone())),
        }
    }
}
