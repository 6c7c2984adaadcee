//! Which map serves each variable of an input.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, bail};

use super::options::{MapRecipe, MapSource, RegridOptions};
use super::placement::{Placement, sizes};
use crate::cf::Source;
use crate::cf::grid::{GridPart, Grids, Surface};
use crate::dataset::{Header, VarId};
use crate::ops::Context;
use crate::ops::maps::{cached_map, grid_of, read_map};
use crate::ops::selection::Selection;
use crate::plan::SurveyedMap;
use crate::regrid::HorizontalGrid;
use crate::resources::locked;

/// A stored map whose weights for a cell sum to more than this does not give means.
const MAX_USUAL_COVER: f64 = 1.05;

/// One of an input's grids, with its map.
pub struct Sheet {
    pub map: Arc<SurveyedMap>,
    pub placement: Placement,
    pub surface: Option<Surface>,
}

/// The maps of one plan.
pub enum Maps {
    One(Arc<SurveyedMap>),
    /// One for each grid that the inputs have shown so far.
    ByGrid {
        recipe: MapRecipe,
        destination: Arc<HorizontalGrid>,
        known: Mutex<Vec<Arc<SurveyedMap>>>,
    },
}

pub struct Sheets {
    pub all: Vec<Sheet>,
    /// The place among those of each variable's.
    pub of: BTreeMap<VarId, usize>,
}

impl Maps {
    pub fn load(source: &MapSource, options: &RegridOptions, context: &Context) -> Result<Self> {
        let recipe = match source {
            MapSource::Made(recipe) => recipe,
            MapSource::File(path) => {
                let map = SurveyedMap::new(Arc::new(read_map(path, context)?));
                if let (most @ MAX_USUAL_COVER.., true) =
                    (map.whole.covers[1], options.rule != crate::regrid::CoverRule::Integral)
                {
                    context.notices.warn(format!(
                        "{}: a cell's weights sum to {most:.2}, and are scaled to 1; for sums, as of runoff, give --rnr_thr=none",
                        path.display()
                    ));
                }
                return Ok(Self::One(Arc::new(map)));
            }
        };
        let destination = Arc::new(recipe.destination.load(&recipe.destination_hints, context)?);
        let Some(source) = &recipe.source else {
            return Ok(Self::ByGrid {
                recipe: recipe.clone(),
                destination,
                known: Mutex::default(),
            });
        };
        let map = cached_map(
            Arc::new(source.load(&options.hints, context)?),
            destination,
            recipe.method,
            context,
        )?;
        Ok(Self::One(Arc::new(SurveyedMap::new(Arc::new(map)))))
    }

    pub fn all(&self) -> Vec<Arc<SurveyedMap>> {
        match self {
            Self::One(map) => vec![map.clone()],
            Self::ByGrid { known, .. } => locked(known).clone(),
        }
    }

    fn sheet(
        &self,
        input: &Selection,
        surface: &Surface,
        options: &RegridOptions,
        context: &Context,
    ) -> Result<Sheet> {
        let (map, placement) = match self {
            Self::One(map) => {
                (map.clone(), Placement::of_surface(input, surface, &map.map.source)?)
            }
            Self::ByGrid { recipe, destination, known } => {
                let (grid, mut known) =
                    (Arc::new(grid_of(input, surface, &options.hints, context)?), locked(known));
                let is_alike = |other: &HorizontalGrid| {
                    (&other.shape, &other.mask, &other.cells)
                        == (&grid.shape, &grid.mask, &grid.cells)
                };
                let found = known.iter().find(|it| is_alike(&it.map.source)).cloned();
                let map = match found {
                    Some(map) => map,
                    None => {
                        let map = cached_map(grid, destination.clone(), recipe.method, context)?;
                        known.push(Arc::new(SurveyedMap::new(Arc::new(map))));
                        known[known.len() - 1].clone()
                    }
                };
                (map, Placement::in_order(surface.dims.clone()))
            }
        };
        Ok(Sheet { map, placement, surface: Some(surface.clone()) })
    }

    /// Fails if no selected variable lies on a grid that can be mapped.
    pub fn sheets(
        &self,
        input: &Selection,
        options: &RegridOptions,
        context: &Context,
    ) -> Result<Sheets> {
        let (view, grids) = (input.view(), Grids::new(input.view()));
        let has_values = |var: &VarId| {
            view.variables[*var].ty.is_numeric() && view.grid_part(*var) != GridPart::Geometry
        };
        let template = options.hints.template.as_ref().map(|name| {
            let var = view.find(Header::ROOT, name).with_context(|| {
                format!("-V: there is no variable {name}{}", view.suggest_variable(name))
            })?;
            grids.surface(var)
        });
        let template = template.transpose()?.flatten();
        let mut sheets = Sheets { all: Vec::new(), of: BTreeMap::new() };
        let (mut misfits, mut unplaced): (Vec<(Surface, anyhow::Error)>, _) = Default::default();
        for var in input.variables.iter().copied().filter(has_values) {
            let shared = template
                .clone()
                .filter(|it| it.dims.iter().all(|dim| view.variables[var].dims.contains(dim)));
            let surface = match shared.map_or_else(|| grids.surface(var), |it| Ok(Some(it))) {
                Ok(Some(surface)) => surface,
                Err(cause) if matches!(self, Self::ByGrid { .. }) => return Err(cause),
                _ => {
                    Vec::push(&mut unplaced, var);
                    continue;
                }
            };
            if let Some(at) = sheets.all.iter().position(|it| it.surface.as_ref() == Some(&surface))
            {
                sheets.of.insert(var, at);
            } else if misfits.iter().all(|it| it.0 != surface) {
                match self.sheet(input, &surface, options, context) {
                    Ok(sheet) => sheets.add(var, sheet),
                    Err(cause) => misfits.push((surface, cause.context(view.label(var)))),
                }
            }
        }
        let is_horizontal = view.horizontal_dimensions();
        for var in unplaced {
            let dims = &view.variables[var].dims;
            if let Some(at) = sheets.all.iter().position(|it| it.placement.axes(dims).is_some()) {
                sheets.of.insert(var, at);
            } else if let (Self::One(map), true) = (
                self,
                sheets.all.is_empty()
                    && misfits.iter().flat_map(|it| &it.0.dims).all(|dim| !dims.contains(dim)),
            ) {
                let placement =
                    Placement::by_size(input, var, &map.map.source, &options.names, &is_horizontal);
                if let Some(placement) = placement.with_context(|| view.label(var))? {
                    sheets.add(var, Sheet { map: map.clone(), placement, surface: None });
                }
            }
        }
        let remarks = Vec::from_iter(
            misfits.iter().map(|(_, cause)| format!("{cause:#}; so that grid stays as it is")),
        );
        self.check(&sheets, misfits)?;
        remarks.into_iter().for_each(|remark| context.notices.warn(remark));
        Ok(sheets)
    }

    /// A grid that no map serves may stay as it is, if it has dimensions of its own.
    fn check(&self, sheets: &Sheets, misfits: Vec<(Surface, anyhow::Error)>) -> Result<()> {
        let is_in_the_way = |surface: &Surface| {
            sheets.all.is_empty()
                || sheets.all.iter().any(|it| it.placement.axes(&surface.dims).is_some())
        };
        match (misfits.into_iter().find(|it| is_in_the_way(&it.0)), self) {
            (Some((_, cause)), Self::One(_)) => {
                bail!(
                    "{cause:#}; make a map for this grid with ncremap -g or -d, or choose other variables with -v"
                )
            }
            (Some((_, cause)), _) => Err(cause),
            _ if !sheets.all.is_empty() => Ok(()),
            (None, Self::One(map)) => bail!(
                "no chosen variable has dimensions of {} cells, as the map's source has; use a map that was made for this grid",
                sizes(&map.map.source.shape)
            ),
            (None, _) => bail!(
                "no chosen variable has a longitude and a latitude; give the grid with -s, or a map with -m"
            ),
        }
    }
}

impl Sheets {
    fn add(&mut self, var: VarId, sheet: Sheet) {
        self.of.insert(var, self.all.len());
        self.all.push(sheet);
    }
}
