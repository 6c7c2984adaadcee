//! Fields made of other fields. Nothing is read or computed until a task asks for a region.

mod arrange;
mod blanked;
mod blend;
mod combine;
mod concat;
mod decode;
mod levels;
mod mapped;
mod pick;
mod real;
mod reorder;
mod runs;
mod select;
mod store;
mod tabulated;
mod watch;

pub use arrange::{arrange, repeated, reshaped, reverse};
pub(super) use blanked::blank_block;
pub use blanked::blanked;
pub use blend::blend;
pub use combine::{Operation, combine};
pub use concat::{concat, stack};
pub use decode::{Comparison, Decoded, Gaps, decode, read_values};
pub use levels::{Extrapolation, LevelChange, LevelPositions, on_levels};
pub(super) use mapped::{PackedShorts, packed_shorts};
pub use pick::{PickedCells, pick};
pub(super) use real::{Markers, Real};
pub use reorder::{reorder, take};
pub use runs::{ValueRuns, of_runs};
pub use select::select;
pub use store::{Rounding, Store};
pub use tabulated::tabulated;
pub use watch::watch_range;
