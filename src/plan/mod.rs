//! What a command will do, as data: the steps, their jobs, and the fields that those read.

mod fields;
mod job;
mod notices;
mod reduce;
mod scratch;
mod stage;
mod steps;
mod tiling;
mod transfer;

pub use fields::{
    Comparison, Decoded, Gaps, Operation, Rounding, Store, arrange, blend, combine, concat, decode,
    read_values, reorder, reverse, select, stack, take,
};
pub use job::{Destination, Job, Published, Sink};
pub use notices::{Censuses, Flag, Notice, Notices};
pub use reduce::{Algorithm, Factor, Groups, Reduce, Reduction};
pub use scratch::Scratch;
pub use stage::{Stage, threads_for};
pub use steps::{Output, Plan, Report, Reporter, Resume, Step};
pub use tiling::{BLOCK_BYTES, Grid};
pub use transfer::Transfer;
