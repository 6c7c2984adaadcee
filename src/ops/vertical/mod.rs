//! Puts an input on other levels.

mod options;

use anyhow::{Result, ensure};
pub use options::{Extrapolation, LevelList, LevelNames, LevelScale, NewLevels, VerticalOptions};

use crate::dataset::VarId;
use crate::ops::Context;
use crate::ops::selection::Selection;

impl VerticalOptions {
    /// The variables that say where the input's levels lie.
    pub fn needs(&self, _input: &Selection) -> Vec<VarId> {
        Vec::new()
    }

    /// The selected variables on the new levels, with the new coordinate in place of the old.
    pub fn apply(&self, input: &Selection, _context: &Context) -> Result<Selection> {
        ensure!(!self.is_asked(), "vertical interpolation is not available");
        Ok(input.clone())
    }
}
