//! Where grids and maps come from, and their files.

mod arrays;
mod cache;
mod cells;
mod check;
mod data_grid;
mod entries;
mod generated;
mod listed;
mod outputs;
mod source;
mod stored_grid;
mod stored_map;
mod tools;

pub use cache::cached_map;
pub use check::MapCheck;
pub use data_grid::{GridHints, grid_of};
pub use generated::{GRID_KEYS, TITLE_KEYS};
pub use outputs::{grid_output, map_output, skeleton_output};
pub use source::GridSource;
pub use stored_map::read_map;
pub use tools::{GridJob, GridTool};
