//! What a command will do, as data: the steps, their jobs, and the fields that those read.

mod converting;
mod fields;
mod job;
mod notices;
mod parts;
mod reduce;
mod regridded;
mod scan;
mod scratch;
mod stage;
mod staged;
mod steps;
mod tiling;
mod together;
mod transfer;

pub use converting::{Convert, ConvertingJob, converting};
pub use fields::{
    Comparison, Decoded, Gaps, Operation, PickedCells, Rounding, Store, ValueRuns, arrange,
    blanked, blend, combine, concat, decode, of_runs, pick, read_values, reorder, repeated,
    reshaped, reverse, select, stack, tabulated, take, watch_range,
};
pub use fields::{Extrapolation, LevelChange, LevelPositions, on_levels};
pub use job::{Destination, Job, Sink};
pub use notices::{Censuses, Notice, NoticeFlag, Notices};
pub use parts::in_parts;
pub use reduce::{
    CycleJob, Factor, Groups, MeanCycle, Preparation, Presence, Reduce, Reduction, reduce,
    reduce_to_several,
};
pub use regridded::{Regridding, SurveyedMap, regridded};
pub use scan::{Along, Segment, Summary, Threshold};
pub use scratch::Scratch;
pub use stage::{StepSample, thread_memory, threads_for};
pub use staged::take_jobs;
pub use steps::{Output, Plan, Report, Reporter, Resume, Step};
pub use tiling::{BLOCK_BYTES, Tiling};
pub use transfer::{Transfer, stored};
