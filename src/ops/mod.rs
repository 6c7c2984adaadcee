//! The operators. Each turns a request and its inputs' headers into a plan, and does no more.
//!
//! All share the [`request`] as typed, with its [`extraction`], [`hyperslab`] and [`storage`]
//! options, the [`selection`] that it makes of an input with its [`treatment`], and
//! the [`draft`] of an output.

pub mod arithmetic;
pub mod average;
pub mod binary;
pub mod climo;
pub mod computed;
pub mod draft;
pub mod edit;
pub mod emergence;
pub mod ensemble;
pub mod extraction;
pub mod hyperslab;
pub mod maps;
pub mod named_files;
pub mod pattern;
pub mod permute;
pub mod pieces;
pub mod print;
pub mod records;
pub mod regrid;
pub mod remap;
pub mod request;
pub mod rescaling;
pub mod selection;
pub mod series;
pub mod storage;
pub mod subset;
pub mod treatment;
pub mod vertical;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::treatment::Treatment;
use crate::io::Files;
use crate::plan::{Notices, Plan};

/// A parsed command, ready to be planned any number of times.
pub trait Operator: Send + Sync {
    /// Reads headers and coordinates, and writes no output. Every MPI rank plans for itself, so the
    /// same inputs must give the same jobs in the same order.
    fn plan(&self, context: &Context) -> Result<Plan>;

    /// The files that the command reads, a file that it amends included.
    fn reads(&self) -> Vec<PathBuf>;

    /// Whether the command may read files that [`Operator::reads`] cannot list. `text` gives the
    /// contents of one that it does list, if they are known yet.
    fn reads_unlisted(&self, _text: &dyn Fn(&Path) -> Option<String>) -> bool {
        false
    }

    /// The files that the command creates or changes. A name that [`pieces::is_template`] may
    /// stand for any number of files, which only the plan knows.
    fn writes(&self) -> Vec<PathBuf>;

    /// The directories that are made for its outputs, as by `mkdir -p`. A dry run makes none.
    fn directories(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// What an operator may use beside its request. Cheap to clone.
#[derive(Clone)]
pub struct Context {
    pub files: Files,
    pub notices: Notices,
    /// What is done to every input as it is selected.
    pub treatment: Treatment,
    /// Whether planning may add to the user's caches: not in a dry run, and on one rank only.
    pub fills_caches: bool,
}

impl Context {
    pub fn new(files: Files) -> Self {
        Self {
            files,
            notices: Notices::default(),
            treatment: Treatment::default(),
            fills_caches: false,
        }
    }
}
