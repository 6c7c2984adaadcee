//! One command run by several MPI ranks.

mod collective;
mod launch;
mod library;
mod link;
mod shares;
mod team;

pub(super) use collective::work;
pub use launch::Launch;
pub use library::MpiLibrary;
pub use team::{Team, agreed};
