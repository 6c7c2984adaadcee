//! The yearly index: one number a year for each cell, from a single pass over the data.

mod blocks;
mod definition;
mod percentile;
mod range_watch;
mod tally;
mod yearly;
mod years;

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

pub use definition::{Definition, IndexKind, Threshold};
pub use years::Years;

use self::blocks::Blocks;
use self::definition::{in_units_of, is_precipitation};
use self::percentile::Percentile;
use self::range_watch::{OneSided, RangeWatch};
use self::yearly::{Thresholds, YearlyIndex};
use super::input::Input;
use super::method::positions;
use super::parameters::Period;
use crate::cf::units::{Amount, convert};
use crate::dataset::{FieldRef, Work};
use crate::ops::Context;
use crate::plan::{Job, Report};

/// The share of `--memory` that one task may spend on the tails of percentiles.
const TAILS_IN_MEMORY: usize = 16;

/// The jobs that make an index, and the arrays that they fill.
pub struct IndexPlan {
    /// Runs first, and gives each cell's threshold.
    pub percentile: Option<(Box<dyn Job>, FieldRef)>,
    pub job: Box<dyn Job>,
    /// Runs last, and warns of a threshold that divides nothing, or refuses it.
    pub check: Option<Report>,
    /// Floats by year and cell, NaN where missing.
    pub index: FieldRef,
}

impl IndexPlan {
    /// The timeline covers `history`, over which a percentile is taken.
    pub fn new(
        input: &Input,
        timeline: Years,
        definition: &Definition,
        history: Period,
        context: &Context,
    ) -> Result<Self> {
        let (label, variable) = (input.label(), input.variable());
        let blocks = Blocks::new(&input.at(&timeline.kept), input.axis);
        let units = variable.attributes.units().unwrap_or_default();
        let mut percentile = None;
        let thresholds = match &definition.threshold {
            None => Thresholds::None,
            Some(typed @ Threshold::Value(quantity)) => Thresholds::Fixed(in_units_of(quantity, variable).map_err(|cause| {
                let example = examples(&units).0;
                anyhow::anyhow!("--threshold {typed}: {cause:#}; type a bare number in the units of {label}{example}")
            })?),
            Some(Threshold::Percentile(percent)) => {
                let wet_day = Amount { value: 1.0, unit: Some("mm/day".into()) };
                let least = is_precipitation(variable).then(|| in_units_of(&wet_day, variable)).transpose();
                let least = least.with_context(|| {
                    format!("{label}: a wet day cannot be told; set its units with ncatted -a units,{label},o,c,mm/day")
                })?;
                let steps = timeline.steps(positions(timeline.period, history));
                let memory = context.memory / TAILS_IN_MEMORY;
                let job = Percentile::new(&label, blocks.clone(), steps, *percent, least.unwrap_or(f64::NEG_INFINITY), memory);
                let field: FieldRef = job.thresholds.clone();
                percentile = Some((Box::new(job) as Box<dyn Job>, field.clone()));
                Thresholds::ByCell(field)
            }
        };
        let job = YearlyIndex::new(&label, blocks, Arc::new(timeline), definition, thresholds);
        let check = job
            .watch
            .clone()
            .map(|watch| warning(watch, label, units, definition, input.as_stored, context));
        Ok(Self { percentile, check, index: job.index.clone(), job: Box::new(job) })
    }
}

/// Advice on units for a threshold: after a refusal, and after a warning.
fn examples(units: &str) -> (&'static str, &'static str) {
    match ["K", "mm/day"].map(|like| convert(1.0, like, units).is_ok()) {
        [true, _] => {
            (", or a temperature such as 25degC", ", as in --threshold 25degC or --threshold 298K")
        }
        [_, true] => (", or a rate such as 10mm/day", ", as in --threshold 10mm/day"),
        _ => ("", ""),
    }
}

fn warning(
    watch: Arc<RangeWatch>,
    label: String,
    units: String,
    definition: &Definition,
    as_stored: bool,
    context: &Context,
) -> Report {
    let side = if definition.kind.looks_below() { "below" } else { "above" };
    let notices = context.notices.clone();
    let is_bare = matches!(definition.threshold, Some(Threshold::Value(Amount { unit: None, .. })));
    Report::new(Work::default(), move |_| {
        if let Some(OneSided { threshold, range: [low, high], all_pass }) = watch.verdict()? {
            let amount = |value: f64| {
                format!("{:?} {units}", value as f32).replace(".0 ", " ").trim_end().to_owned()
            };
            let words = format!(
                "{label}: {} is {side} the threshold of {}, as the data runs from {} to {}; if the threshold is in other units, name them{}",
                if all_pass { "every day everywhere" } else { "no day anywhere" },
                amount(threshold),
                amount(low),
                amount(high),
                examples(&units).1
            );
            // A number without a unit that no value comes near was meant in another.
            let is_far = (low - threshold).max(threshold - high) > high - low;
            ensure!(!(is_bare && is_far) || as_stored, "{words}");
            notices.warn(words);
        }
        Ok(())
    })
}
