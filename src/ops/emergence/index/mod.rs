//! The yearly index: one number a year for each cell, from a single pass over the data.

mod definition;
mod years;

use anyhow::{Context as _, Result, anyhow, ensure};
pub use definition::{Definition, IndexKind, TypedThreshold};
pub use years::Years;

use self::definition::is_precipitation;
use super::input::DatedInput;
use super::method::positions;
use super::parameters::YearRange;
use crate::cf::units::{Amount, convert};
use crate::dataset::{DataType, FieldRef, Work};
use crate::plan::{self, Along, Notices, Report, watch_range};

pub struct YearlyIndex {
    /// Floats by year and cell, NaN where missing.
    pub values: FieldRef,
    /// Each cell's own threshold, where that is a percentile.
    pub percentiles: Option<FieldRef>,
    /// Runs after `values` are computed, and warns of a threshold that divides nothing, or refuses it.
    pub check: Option<Report>,
}

impl YearlyIndex {
    /// The timeline covers `history`, over which a percentile is taken.
    pub fn new(
        input: &DatedInput,
        timeline: Years,
        definition: &Definition,
        history: YearRange,
        notices: &Notices,
    ) -> Result<Self> {
        let (label, variable) = (input.label(), input.variable());
        let mut data = input.at(&timeline.kept);
        let (mut percentiles, mut check) = (None, None);
        let threshold = match &definition.threshold {
            None => plan::Threshold::None,
            Some(typed @ TypedThreshold::Value(amount)) => {
                let units = variable.attributes.units().unwrap_or_default();
                let value = amount.in_units_of(variable).map_err(|cause| {
                    let example = examples(&units).0;
                    anyhow!("--threshold {typed}: {cause:#}; type a bare number in the units of {label}{example}")
                })?;
                let is_float = data.field.ty() == DataType::Float;
                let test = ThresholdTest {
                    threshold: if is_float { f64::from(value as f32) } else { value },
                    looks_below: definition.kind.looks_below(),
                };
                data = watch_range(&data, &label, notices, move |range| test.divides(range));
                let may_refuse = amount.unit.is_none() && !input.as_stored;
                check = Some(test.check(label.clone(), units, may_refuse, notices.clone()));
                plan::Threshold::Fixed(value)
            }
            Some(TypedThreshold::Percentile(percent)) => {
                let wet_day = Amount { value: 1.0, unit: Some("mm/day".into()) };
                let least = is_precipitation(variable).then(|| wet_day.in_units_of(variable));
                let least = least.transpose().with_context(|| {
                    format!("{label}: a wet day cannot be told; set its units with ncatted -a units,{label},o,c,mm/day")
                })?;
                let field = Along::new(&label, &data, input.axis).quantile(
                    timeline.steps(positions(timeline.period, history)),
                    percent / 100.0,
                    least.unwrap_or(f64::NEG_INFINITY),
                );
                plan::Threshold::ByCell(percentiles.insert(field).clone())
            }
        };
        let (series, Years { years, follows, .. }) =
            (Along::new(&label, &data, input.axis), timeline);
        let values = series.summarise(definition.summary(), threshold, years, follows)?;
        Ok(Self { values, percentiles, check })
    }
}

/// Whether a threshold lies further from a range of values than that is wide.
pub fn is_far(threshold: f64, [low, high]: [f64; 2]) -> bool {
    (low - threshold).max(threshold - high) > high - low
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

#[derive(Clone, Copy)]
struct ThresholdTest {
    threshold: f64,
    looks_below: bool,
}

impl ThresholdTest {
    fn passes(self, value: f64) -> bool {
        if self.looks_below { value < self.threshold } else { value > self.threshold }
    }

    fn divides(self, [low, high]: [f64; 2]) -> bool {
        low <= high && self.passes(low) != self.passes(high)
    }

    /// Notices a threshold that every value passes or none does, as when Celsius meets kelvin.
    fn check(self, label: String, units: String, may_refuse: bool, notices: Notices) -> Report {
        Report::new(Work::default(), move |_| {
            let Some([low, high]) = notices.range_of(&label).filter(|&it| !self.divides(it)) else {
                return Ok(());
            };
            let amount = |value: f64| {
                format!("{:?} {units}", value as f32).replace(".0 ", " ").trim_end().to_owned()
            };
            let words = format!(
                "{label}: {} is {} the threshold of {}, as the data runs from {} to {}; if the threshold is in other units, name them{}",
                if self.passes(low) { "every day everywhere" } else { "no day anywhere" },
                if self.looks_below { "below" } else { "above" },
                amount(self.threshold),
                amount(low),
                amount(high),
                examples(&units).1
            );
            // A bare number far outside the range of the data was probably meant in other units.
            ensure!(!(may_refuse && is_far(self.threshold, [low, high])), "{words}");
            notices.warn(words);
            Ok(())
        })
    }
}
