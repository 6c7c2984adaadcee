//! Where grids and maps come from, and their files.

mod arrays;
mod cells;
mod stored_grid;
mod stored_map;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
pub use stored_map::read_map;

use crate::cf::grid::Surface;
use crate::ops::Context;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::Output;
use crate::regrid::{HorizontalGrid, RegridMap, RegridMethod};

/// A grid as the command line gives it.
#[derive(Clone, Debug)]
pub enum GridSource {
    /// A SCRIP file, a mesh or a data file; if there is no such file, a name such as r360x180.
    Named(PathBuf),
    /// NCO's keys and values, as in `latlon=180,360#lat_typ=uni`.
    Described(Vec<(String, String)>),
}

/// What tells a data file's grid apart, and which of its cells take part.
#[derive(Clone, Debug, Default)]
pub struct GridHints {
    /// A variable that lies on the grid.
    pub template: Option<String>,
    /// A variable that is 0 or missing in the cells that take no part.
    pub mask: Option<String>,
}

impl GridSource {
    pub fn load(&self, _hints: &GridHints, _context: &Context) -> Result<HorizontalGrid> {
        todo!()
    }
}

/// The selected cells of a surface of the input.
pub fn grid_of(
    _input: &Selection,
    _surface: &Surface,
    _hints: &GridHints,
    _context: &Context,
) -> Result<HorizontalGrid> {
    todo!()
}

/// The map that an earlier command made for these grids, or else a new one.
pub fn cached_map(
    source: Arc<HorizontalGrid>,
    destination: Arc<HorizontalGrid>,
    method: RegridMethod,
    _context: &Context,
) -> Result<RegridMap> {
    crate::regrid::make_map(source, destination, method)
}

/// `request` gives the path, the format and the history.
pub fn map_output(
    _map: &Arc<RegridMap>,
    _method: RegridMethod,
    _request: &Request,
    _context: &Context,
) -> Result<Output> {
    todo!()
}

/// A SCRIP file.
pub fn grid_output(
    _grid: &Arc<HorizontalGrid>,
    _request: &Request,
    _context: &Context,
) -> Result<Output> {
    todo!()
}

impl GridSource {
    pub fn reads(&self) -> Vec<PathBuf> {
        match self {
            Self::Named(path) => vec![path.clone()],
            Self::Described(_) => Vec::new(),
        }
    }
}

pub fn skeleton_output(
    _grid: &Arc<HorizontalGrid>,
    _request: &Request,
    _context: &Context,
) -> Result<Output> {
    todo!()
}
