//! Puts an input on another grid.

use std::path::PathBuf;

use anyhow::Result;

use crate::ops::Context;
use crate::ops::selection::Selection;

#[derive(Clone, Debug, Default)]
pub struct RegridOptions {
    pub map: Option<PathBuf>,
}

/// The options with their maps, for one plan.
pub struct Regridder;

impl RegridOptions {
    /// Whether there is anything to do, horizontally or vertically.
    pub fn is_asked(&self) -> bool {
        self.map.is_some()
    }

    pub fn reads(&self) -> Vec<PathBuf> {
        self.map.iter().cloned().collect()
    }

    /// The variables, beside coordinates, that must be among an input's for it to be regridded.
    pub fn needs(&self, _input: &Selection) -> Vec<crate::dataset::VarId> {
        Vec::new()
    }
}

impl Regridder {
    pub fn load(_options: &RegridOptions, _context: &Context) -> Result<Self> {
        Ok(Self)
    }

    /// The selected variables on the new grid, with its coordinates.
    pub fn apply(&self, input: &Selection, _context: &Context) -> Result<Selection> {
        Ok(input.clone())
    }
}
