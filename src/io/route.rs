//! What a name stands for inside a script, whose commands run out of order and keep their
//! intermediates private.

use std::path::PathBuf;

use super::Dataset;

#[derive(Clone)]
pub enum FileContent {
    Absent,
    Disk(PathBuf),
    Memory(Dataset),
}

#[derive(Clone)]
pub struct Route {
    /// What reading the name finds, and what amending it starts from.
    pub source: FileContent,
    /// A private name that takes the output, which leaves `source` untouched. With `None`, the
    /// output goes to the source's file, or else to the name itself.
    pub staging: Option<PathBuf>,
    /// A staged dataset of at most this many bytes stays in memory instead. With 0, none does.
    pub memory: usize,
}

/// Says that a dataset's values are in the memory of another rank, under a number.
pub struct Loan {
    pub rank: usize,
    pub number: usize,
    /// Is called after the last use.
    pub on_end: Box<dyn Fn() + Send + Sync>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        (self.on_end)();
    }
}
