//! `--hdf_upk`, for any operator.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::ops::{Context, Operator};
use crate::plan::Plan;

/// An operator to which every file that it opens is packed by the HDF convention.
pub(super) struct HdfPacked(pub Box<dyn Operator>);

impl Operator for HdfPacked {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let mut context = context.clone();
        context.files.hdf_packing = true;
        self.0.plan(&context)
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.0.reads()
    }

    fn reads_unlisted(&self, text: &dyn Fn(&Path) -> Option<String>) -> bool {
        self.0.reads_unlisted(text)
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.0.writes()
    }
}
