//! The flags that say how any operator's inputs are to be read and treated.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::io::ZarrZero;
use crate::ops::treatment::{Treatment, TreatmentOptions};
use crate::ops::{Context, Operator};
use crate::plan::Plan;

pub(super) struct Reading {
    pub operator: Box<dyn Operator>,
    pub treatment: Arc<TreatmentOptions>,
    pub hdf_packing: bool,
    pub zarr_zero: Option<ZarrZero>,
}

impl Operator for Reading {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let mut context = context.clone();
        context.files.hdf_packing = self.hdf_packing;
        context.files.zarr_zero = self.zarr_zero;
        context.treatment = Treatment::load(&self.treatment, &context.files, &context.notices)?;
        let plan = self.operator.plan(&context)?;
        context.treatment.finish()?;
        Ok(plan)
    }

    fn reads(&self) -> Vec<PathBuf> {
        [self.operator.reads(), self.treatment.reads()].concat()
    }

    fn reads_unlisted(&self, text: &dyn Fn(&Path) -> Option<String>) -> bool {
        self.operator.reads_unlisted(text)
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.operator.writes()
    }

    fn directories(&self) -> Vec<PathBuf> {
        self.operator.directories()
    }
}
