//! Arithmetic on slices. Knows no files.

mod accumulate;
mod accumulators;
mod elementwise;
mod fold;
pub mod ks;
pub mod levels;
pub mod order;
pub mod pairs;
mod sample;
pub mod series;
pub mod shorts;
mod statistic;
mod windows;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use accumulate::{Columns, RowStart, Rows, Skip};
pub use accumulators::Accumulator;
pub use elementwise::{
    Scalar, blank, combine, combine_into, extent, translate, translate_in_place,
};
pub use sample::{Sample, Samples, Swapped32, Swapped64};
pub use statistic::Statistic;

pub use windows::WindowRows;
