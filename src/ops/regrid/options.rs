//! What a command line asks of regridding.

use std::path::PathBuf;

use crate::cf::MissingRule;
use crate::cf::models::Procedure;
use crate::ops::maps::{GridHints, GridSource};
use crate::ops::vertical::VerticalOptions;
use crate::regrid::{CoverRule, RegridMethod};

#[derive(Clone, Debug, Default)]
pub struct RegridOptions {
    pub map: Option<MapSource>,
    pub vertical: VerticalOptions,
    pub procedure: Procedure,
    /// What tells the inputs' grid, where they have several.
    pub hints: GridHints,
    pub rule: CoverRule,
    pub subgrid: SubgridOptions,
    pub empty_cells: EmptyCells,
    /// Whether the cells that the destination masks are emptied, whatever their weights.
    pub applies_mask: bool,
    /// The variables that grow with a cell's area.
    pub extensive: Vec<String>,
    /// Names of dimensions, in the order in which variables are to have them.
    pub order: Vec<String>,
    /// Whether doubles other than coordinates become floats.
    pub to_float: bool,
    pub names: GridNames,
    pub missing: MissingRule,
}

#[derive(Clone, Debug)]
pub enum MapSource {
    File(PathBuf),
    Made(MapRecipe),
}

#[derive(Clone, Debug)]
pub struct MapRecipe {
    /// `None` is each input's own grid.
    pub source: Option<GridSource>,
    pub destination: GridSource,
    pub destination_hints: GridHints,
    pub method: RegridMethod,
}

/// For values that stand for a part of each cell, such as its land.
#[derive(Clone, Debug, Default)]
pub struct SubgridOptions {
    pub fraction: Option<String>,
    /// The file that has the fraction, if the input does not.
    pub file: Option<PathBuf>,
    pub mask: Option<String>,
    /// The fraction's value for a whole cell.
    pub whole: Option<f64>,
    /// Whether the new fraction is missing where it would be 0.
    pub hides_zeros: bool,
}

/// For the cells that get no value, in variables that declare no fill value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EmptyCells {
    /// A fill value is declared where there may be such cells.
    #[default]
    Missing,
    /// It is declared in any case.
    Declared,
    Zero,
}

/// Where one is `None`, the usual name applies.
#[derive(Clone, Debug, Default)]
pub struct GridNames {
    /// Of the input's latitude and longitude, or their dimensions.
    pub old_centres: [Option<String>; 2],
    pub centres: [Option<String>; 2],
    pub dimensions: [Option<String>; 2],
    /// Of the dimension of the input's mesh, and the output's.
    pub old_cells: Option<String>,
    pub cells: Option<String>,
    pub bounds: [Option<String>; 2],
    /// Of the dimension of each cell's ends or corners.
    pub ends: Option<String>,
    pub zone_weights: Option<String>,
    pub areas: Option<String>,
    pub omits_areas: bool,
    /// These two are written only if they are named.
    pub mask: Option<String>,
    pub cover: Option<String>,
    /// Whether CAM's staggered grid is written too.
    pub staggers: bool,
}

impl RegridOptions {
    /// Whether there is anything to do, horizontally or vertically.
    pub fn is_asked(&self) -> bool {
        self.map.is_some() || self.vertical.is_asked()
    }

    pub fn reads(&self) -> Vec<PathBuf> {
        let grids = match &self.map {
            None => Vec::new(),
            Some(MapSource::File(path)) => vec![path.clone()],
            Some(MapSource::Made(recipe)) => recipe.reads(),
        };
        [grids, self.vertical.reads(), Vec::from_iter(self.subgrid.file.clone())].concat()
    }
}

impl MapRecipe {
    pub fn reads(&self) -> Vec<PathBuf> {
        self.source.iter().chain([&self.destination]).flat_map(GridSource::reads).collect()
    }
}
