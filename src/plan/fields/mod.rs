//! Fields made of other fields. Nothing is read or computed until a task asks for a region.

mod arrange;
mod blend;
mod combine;
mod concat;
mod decode;
mod mapped;
mod reorder;
mod select;
mod store;

pub use arrange::{arrange, reverse};
pub use blend::blend;
pub use combine::{Operation, combine};
pub use concat::{concat, stack};
pub use decode::{Comparison, Decoded, Gaps, decode, read_values};
pub use reorder::{reorder, take};
pub use select::select;
pub use store::{Rounding, Store};
