//! A statistic over some axes of a field: weighted, masked, grouped, or in running windows.
//!
//! A [`Reduction`] says what to compute. Most are done by the [`Reduce`] job, from running states.
//! Quantiles have jobs of their own, and most windows need no job at all.

mod cycle;
mod factor;
mod geometry;
mod groups;
mod job;
mod keys;
mod quantiles;
mod reduction;
mod results;
mod tally;
mod tiles;
mod windows;

pub use cycle::{CycleJob, MeanCycle};
pub use factor::Factor;
pub use geometry::Preparation;
pub use groups::Groups;
pub use job::Reduce;
pub use reduction::{Presence, Reduction};
pub use results::{reduce, reduce_to_several};
