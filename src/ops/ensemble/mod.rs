//! nces and ncecat: inputs as the members of an ensemble, reduced across or kept side by side.

mod across;
mod aggregate;
mod groups;
mod stack;
mod statistics;

pub use aggregate::{Aggregate, GroupNames};
pub use stack::Stack;

use crate::ops::request::Request;
use crate::ops::series::{Averaging, Climatology};

pub struct Statistics {
    pub request: Request,
    pub averaging: Averaging,
    pub members: Members,
    pub climatology: Option<Climatology>,
}

pub enum Members {
    Files,
    /// Sibling groups. Results go to their parent or, with a suffix, to a new group in it.
    Groups {
        suffix: Option<String>,
    },
}
