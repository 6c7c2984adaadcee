//! Runs a plan, on threads or on MPI ranks.

mod fit;
mod merge;
mod preview;
mod progress;
mod ranks;
mod runner;
mod sink;
mod tasks;

pub use fit::fit;
pub use preview::preview;
pub use progress::{Meter, Progress};
pub use ranks::{Launch, Team, agreed};
pub use runner::{Listener, Runner};
