//! ncra and ncrcat: the records of many files as one series, reduced or copied.

mod append;
mod arm;
mod average;
mod choice;
mod inputs;
mod join;
mod periods;
mod weights;

use std::path::PathBuf;

use anyhow::Result;
pub use average::RecordAverage;

use self::inputs::RecordInputs;
use super::series::Climatology;
use super::{Context, Operator};
use crate::ops::request::Request;
use crate::plan::Plan;

pub struct Records {
    pub request: Request,
    /// `None` copies the records, as ncrcat does.
    pub average: Option<RecordAverage>,
    pub climatology: Option<Climatology>,
    /// Of records with the same time, keep the first.
    pub drop_overlap: bool,
    /// Write after the last record of an existing output (`--rec_apn`).
    pub append: bool,
}

impl Operator for Records {
    fn plan(&self, context: &Context) -> Result<Plan> {
        self.request.writable_output(context)?;
        let inputs = RecordInputs::open(self, context)?;
        match &self.average {
            Some(average) => average.plan(self, &inputs, context),
            None => join::plan(self, inputs, context),
        }
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}
