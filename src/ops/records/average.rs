//! What ncra is asked for: a statistic of all records, or of each subcycle, period or window.

use anyhow::{Result, ensure};

use super::departures::Departures;
use crate::cf::time::Period;
use crate::kernel::Statistic::*;
use crate::ops::arithmetic::Asked;
use crate::ops::series::{Averaging, InputWeights};

pub struct RecordAverage {
    pub averaging: Averaging,
    /// Whether `-y` is given, without which departures keep their records.
    pub names_statistic: bool,
    /// Listed weights go to records, not files (`--prw`).
    pub cyclic_weights: bool,
    /// Weight each record by its length.
    pub time_weights: bool,
    /// One result from each subcycle (`--mro`).
    pub multi_record: bool,
    pub departures: Departures,
    pub by: Option<Period>,
    /// The records, or periods, in a running window.
    pub running: Option<usize>,
    /// Within a period, count every record alike.
    pub equal_weights: bool,
    /// Compute periods that are covered only in part.
    pub keeps_partial: bool,
    pub cell_methods: bool,
}

impl RecordAverage {
    /// One statistic of all records.
    pub fn of(averaging: Averaging) -> Self {
        Self {
            averaging,
            names_statistic: false,
            cyclic_weights: false,
            time_weights: false,
            multi_record: false,
            departures: Departures::default(),
            by: None,
            running: None,
            equal_weights: false,
            keeps_partial: false,
            cell_methods: true,
        }
    }

    /// Whether the records of a period count by their lengths, unless the user says otherwise.
    pub(super) fn weighs_by_length(&self) -> bool {
        let Asked { named, normalise, .. } = &self.averaging.asked;
        let is_unweighted = named.statistic.ignores_weights()
            || named.statistic.is_total()
            || named.statistic == Quantiles
            || named.is_slope();
        !is_unweighted && *normalise && !self.equal_weights
    }

    /// Whether the output has every record, with no statistic.
    pub(super) fn keeps_records(&self) -> bool {
        let reduces = self.names_statistic
            || self.by.is_some()
            || self.running.is_some()
            || self.multi_record;
        self.departures.is_asked() && !reduces
    }

    /// Whether other variables have to be placed beside the records.
    pub(super) fn needs_joined_inputs(&self) -> bool {
        let Averaging { asked, weights, mask } = &self.averaging;
        let weight = weights.as_ref().and_then(InputWeights::elsewhere);
        mask.is_some()
            || weight.is_some()
            || asked.with.is_some()
            || asked.named.is_slope()
            || self.departures.detrends
    }

    /// Whether the results are of a kind with those that an output may hold already.
    pub fn can_append(&self) -> bool {
        let named = &self.averaging.asked.named;
        let is_plain =
            !self.departures.is_asked() && self.running.is_none() && !self.needs_joined_inputs();
        is_plain && named.statistic != Count && named.percentiles.len() <= 1
    }

    /// Refuses options that contradict each other, before any file is opened.
    pub fn check(&self, files: usize) -> Result<()> {
        let Averaging { asked: Asked { named, normalise, .. }, weights, .. } = &self.averaging;
        let (statistic, method) = (named.statistic, named.cell_method());
        self.averaging.check()?;
        ensure!(
            !self.cyclic_weights || matches!(weights, Some(InputWeights::Listed(_))),
            "--prw needs a list of weights after -w"
        );
        if let Some(weights) = weights.as_ref().filter(|_| !self.cyclic_weights) {
            weights.check_count(files, "; with --prw they go to the records instead")?;
        }
        ensure!(
            self.by.is_some()
                || !(self.keeps_partial
                    || (self.equal_weights && self.departures.anomaly.is_none())),
            "--equal-weights and --keep-partial apply to the periods of --by"
        );
        if self.time_weights {
            ensure!(
                weights.is_none() && *normalise && !self.equal_weights,
                "--time-weights cannot be combined with -w, -N or --equal-weights"
            );
            ensure!(
                !statistic.ignores_weights() && !statistic.is_total(),
                "--time-weights applies to means and spreads, not to the {method}"
            );
        }
        ensure!(*normalise || !self.keeps_records(), "-N does not apply to anomalies");
        ensure!(self.running != Some(0), "--running needs at least 1 record");
        let is_typical = named.keeps_range() && named.percentiles.len() <= 1;
        let repeats = is_typical
            || statistic.is_extreme()
            || statistic.is_total()
            || matches!(statistic, Count | Rms | MeanAbs);
        ensure!(
            self.by.is_none() || self.running.is_none() || (repeats && *normalise),
            "the {method} of each period and then of each window has no meaning; run --by and --running as two commands, each with its own -y"
        );
        Ok(())
    }
}
