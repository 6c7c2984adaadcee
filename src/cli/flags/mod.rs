//! The flags that several commands share, each beside the code that reads it into a request.

pub mod arithmetic;
pub mod files;
pub mod inert;
pub mod metadata;
pub mod regrid;
pub mod running;
pub mod selection;
pub mod storage;
pub mod treatment;
pub mod vertical;
pub mod workflow;

use super::Section;

/// What every operator that subsets its inputs and writes a new file takes.
pub const STANDARD: &[Section] = &[
    selection::VARIABLES,
    selection::HYPERSLABS,
    selection::CALENDAR,
    treatment::PLACES,
    treatment::UNITS,
    treatment::TIMES,
    files::FILES,
    files::APPENDING,
    storage::FORMAT,
    storage::LAYOUT,
    metadata::ATTRIBUTES,
    metadata::FILE_LIST,
    running::THREADED,
    running::RUNNING,
    files::URLS,
    inert::SHARED,
];
