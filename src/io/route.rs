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
