//! A map: two grids and the weights between them.

use std::sync::Arc;

use super::{HorizontalGrid, MapWeights, RegridMethod};

pub struct RegridMap {
    /// A map file may give it no corners, and no centres either.
    pub source: Arc<HorizontalGrid>,
    pub destination: Arc<HorizontalGrid>,
    pub weights: MapWeights,
    /// Whether weights are shares of area, so that the map keeps integrals.
    pub is_conservative: bool,
    /// The edges of a rectilinear destination's columns as a map file spells them, which may be a
    /// turn from their centres.
    pub stated_meridians: Option<Vec<[f64; 2]>>,
}

impl RegridMap {
    /// One whose weights `method` gave, and no map file.
    pub fn made(
        grids: [Arc<HorizontalGrid>; 2],
        weights: MapWeights,
        method: RegridMethod,
    ) -> Self {
        let ([source, destination], is_conservative) = (grids, method == RegridMethod::Conserve);
        Self { source, destination, weights, is_conservative, stated_meridians: None }
    }
}
