//! Runs a plan, on threads or on MPI ranks.

mod ahead;
mod disk_ahead;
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
pub use progress::{Meter, Progress, hide_traffic, show_traffic};
pub use ranks::{Launch, MpiLibrary, Team, agreed};
pub use runner::{Listener, Runner};
