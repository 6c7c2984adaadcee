//! Fast, drop-in netCDF operators.
//!
//! An operator ([`ops`]) turns a request and its inputs' headers into a [`plan`], which a
//! [`Runtime`] runs on threads or MPI ranks and [`cost`] prices. `docs/architecture.md` has the map.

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
#[cfg(feature = "plot")]
pub mod plot;
pub mod regrid;
#[cfg(feature = "script")]
pub mod remote;
pub mod resources;
mod runtime;
#[cfg(feature = "script")]
pub mod script;
#[cfg(feature = "serve")]
pub mod serve;
pub mod simd;

pub use exec::Listener;
pub use resources::{Cancellation, Cancelled, Limits};
pub use runtime::{Runtime, Transcript};
