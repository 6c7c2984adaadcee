//! Arrays as lazy graphs, their fused evaluation, and the stages of a plan that they need.

mod builder;
mod joint;
mod lane;
mod node;
mod operation;
mod patches;
mod program;
mod ramp;
mod schedule;
mod sequence;
mod whole;

pub use builder::Graph;
pub use joint::{Joint, sharing_inputs};
pub use node::{Node, NodeRef, Shape};
pub use operation::{MASK, Math, NodeOperation, Op};
pub use schedule::{Interrupted, Pass};
