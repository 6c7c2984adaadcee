//! The mathematics behind the `gsl_` functions, on plain doubles.
//!
//! A result is NaN where a function is undefined, and `None` where it has a value that cannot be
//! computed to seven digits.

mod curves;
pub mod distributions;
pub mod draws;
mod generators;
pub mod special;

pub use curves::{Curve, CurveKind};
pub use generators::{Generator, GeneratorChoice, SEED_VARIABLE, TYPE_VARIABLE};
