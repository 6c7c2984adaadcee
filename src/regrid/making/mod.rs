//! Finds the weights between two grids.

use std::sync::Arc;

use anyhow::Result;

use super::{HorizontalGrid, RegridMap};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RegridMethod {
    #[default]
    Conserve,
    Bilinear,
    Nearest,
    InverseDistance {
        neighbours: usize,
        exponent: f64,
    },
}

/// The map's grids have their areas.
pub fn make_map(
    _source: Arc<HorizontalGrid>,
    _destination: Arc<HorizontalGrid>,
    _method: RegridMethod,
) -> Result<RegridMap> {
    todo!()
}
