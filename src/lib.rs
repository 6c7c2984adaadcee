//! Fast, drop-in netCDF operators.
//!
//! An operator ([`ops`]) turns a request and its inputs' headers into a [`plan`], which [`exec`]
//! runs on threads or MPI ranks and [`cost`] prices. `docs/architecture.md` has the map.

pub mod calibrate;
pub mod cf;
pub mod cli;
pub mod cost;
pub mod dataset;
pub mod exec;
pub mod expression;
pub mod io;
pub mod kernel;
pub mod ops;
pub mod plan;
pub mod plot;
pub mod remote;
pub mod script;
#[cfg(feature = "serve")]
pub mod serve;
pub mod simd;
