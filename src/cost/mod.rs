//! Prices a plan: counts of work, and from a machine's profile, seconds and bytes of memory.

mod counts;
mod predict;
mod profile;
mod published;
mod report;
mod residency;
mod usage;

pub use counts::{Counts, StepCounts, VariableCounts};
pub use predict::{Batch, Prediction, Setting, Terms, predict};
pub use profile::Profile;
pub use published::{Operations, PublishedAlgorithm};
pub use report::{format_bytes, format_seconds};
pub use usage::Usage;
