//! One command run by several MPI ranks.

mod collective;
mod launch;
#[cfg(feature = "mpi")]
mod link;
#[cfg(not(feature = "mpi"))]
#[path = "no_link.rs"]
mod link;
mod shares;
mod team;

pub(super) use collective::work;
pub use launch::Launch;
pub use team::{Team, agreed};
