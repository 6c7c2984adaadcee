//! Maps between horizontal grids: the cells of each, and the weights that join them. Knows no files.

mod grid;
mod making;
mod map;
mod product;
mod weights;

pub use grid::{GridAxis, GridCells, HorizontalGrid};
pub use making::{RegridMethod, cell_areas, make_map};
pub use map::RegridMap;
pub use product::{CoverRule, Reach, SourcePlanes};
pub use weights::{MapWeights, SparseRows};
