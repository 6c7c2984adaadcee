//! ncra and ncrcat: the records of many files as one series, reduced or copied.

mod append;
mod arm;
mod average;
mod choice;
mod departures;
mod folding;
mod inputs;
mod join;
mod periods;
mod running;
mod variables;
mod weights;

use std::path::PathBuf;

use anyhow::{Result, ensure};
pub use average::RecordAverage;
pub use departures::{Anomaly, Departures};

pub(super) use self::inputs::RecordInputs;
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
    /// Put the records in time order before any are counted.
    pub sorts: bool,
    /// Write after the last record of an existing output (`--rec_apn`).
    pub append: bool,
}

impl Operator for Records {
    fn plan(&self, context: &Context) -> Result<Plan> {
        self.request.writable_output(context)?;
        let mut inputs = RecordInputs::open(self, context)?;
        if let Some(RecordAverage { averaging, cyclic_weights, .. }) = &self.average
            && let Some(given) = averaging.weights.as_ref().filter(|it| it.elsewhere().is_none())
        {
            for at in 0..inputs.axes.len() {
                inputs.axes[at].weights =
                    Some(weights::of_records(given, *cyclic_weights, &inputs, &inputs.axes[at])?);
            }
        }
        if context.treatment.options.times.is_asked() {
            ensure!(
                !self.append,
                "--rec_apn keeps the output's time axis, so time cannot be changed"
            );
            inputs = inputs.with_times_repaired(self.request.missing, context)?;
        }
        match &self.average {
            Some(average) => variables::plan(average, self, &inputs, context),
            None => join::plan(self, inputs, context),
        }
    }

    fn reads(&self) -> Vec<PathBuf> {
        let named = self.average.iter().flat_map(|average| average.averaging.reads());
        self.request.reads().into_iter().chain(named).collect()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}
