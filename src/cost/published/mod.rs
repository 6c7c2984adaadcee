//! Zender and Mangalam (2007): their algorithm, to compare with ours, and their operation counts.

mod algorithm;
mod model;

pub use algorithm::PublishedAlgorithm;
pub use model::{Operations, PublishedModel};
