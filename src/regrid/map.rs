//! A map: two grids and the weights between them.

use std::sync::Arc;

use super::{HorizontalGrid, MapWeights};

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
