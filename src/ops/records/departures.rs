//! `--anomaly` and `--detrend`: each record less the mean of its period, or less its cell's line.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::inputs::{RecordAxis, RecordInputs};
use super::periods;
use crate::cf::ValueKind;
use crate::cf::time::{DateRange, Period};
use crate::dataset::{DataType, FieldRef, Indices};
use crate::kernel::Statistic;
use crate::ops::arithmetic::Abscissa;
use crate::ops::series::factor;
use crate::plan::{
    self, Decoded, Factor, Gaps, Groups, Notices, Operation, Presence, Reduction, Store,
};

#[derive(Default)]
pub struct Departures {
    pub anomaly: Option<Anomaly>,
    pub detrends: bool,
}

pub struct Anomaly {
    /// `None` for one mean of all records.
    pub period: Option<Period>,
    /// The first and the last year of the means, which begin `lead` months before January.
    pub base: Option<[i32; 2]>,
    pub lead: u8,
    pub standardizes: bool,
    /// Whether the records of a period count alike, and not by their lengths.
    pub equal_weights: bool,
}

/// What the records along one dimension depart from.
pub(super) struct Baseline {
    /// The records of the base by period, each record's period, and the weights of the means.
    periods: Option<(Arc<Groups>, Indices, Option<Factor>)>,
    standardizes: bool,
    /// The places of the records on a line, and their weights.
    line: Option<(Abscissa, Option<Factor>)>,
    /// Whether a departure may be missing where its value is not.
    pub has_gaps: bool,
}

impl Departures {
    pub fn is_asked(&self) -> bool {
        self.anomaly.is_some() || self.detrends
    }

    pub fn standardizes(&self) -> bool {
        self.anomaly.as_ref().is_some_and(|anomaly| anomaly.standardizes)
    }

    /// `weight` is the user's, and `places` are those of the records if they are detrended.
    pub(super) fn baseline(
        &self,
        inputs: &RecordInputs,
        axis: &RecordAxis,
        weight: Option<Factor>,
        places: Option<Abscissa>,
        notices: &Notices,
    ) -> Result<Baseline> {
        let line = places.filter(|_| self.detrends).map(|places| (places, weight.clone()));
        let standardizes = self.standardizes();
        let mut baseline =
            Baseline { periods: None, standardizes, line, has_gaps: standardizes || self.detrends };
        let Some(anomaly) = &self.anomaly else { return Ok(baseline) };
        let records: Vec<usize> = axis.choice.indices.iter().collect();
        let timeline = || periods::timeline(inputs, axis, "--anomaly", notices);
        let (mut codes, mut count, mut weight) = (vec![0; records.len()], 1, weight);
        if let Some(period) = anomaly.period {
            let sorted = timeline()?.periods(period, &records)?;
            let is_uneven =
                !anomaly.equal_weights && sorted.lengths.iter().any(|&it| it != sorted.lengths[0]);
            weight = weight.or(is_uneven.then(|| factor(&sorted.lengths)));
            (codes, count) = (sorted.codes, sorted.times.len());
        }
        let mut in_base: Vec<Option<u32>> = codes.iter().copied().map(Some).collect();
        if let Some(years @ [first, last]) = anomaly.base {
            let (timeline, typed) = (timeline()?, format!("--base {first},{last}"));
            let range = DateRange::of_years(years, anomaly.lead, timeline.units()?.calendar)?;
            range
                .check_years(timeline, records.iter().copied())
                .with_context(|| format!("{typed} must lie within the records that are taken"))?;
            let mut is_known = vec![false; count];
            for (code, &record) in in_base.iter_mut().zip(&records) {
                let is_inside =
                    (range.ends().start..=range.ends().end).contains(&timeline.place(record)?);
                *code = code.filter(|_| is_inside).inspect(|&code| is_known[code as usize] = true);
            }
            if let lacking @ 1.. = is_known.iter().filter(|is_known| !**is_known).count() {
                notices.warn(format!("{typed} has no record of {lacking} of the {count} periods, so their anomalies are missing"));
                baseline.has_gaps = true;
            }
        }
        let lookup = codes.into_iter().map(|code| code as usize).collect();
        baseline.periods = Some((Groups::new(in_base, count), lookup, weight));
        Ok(baseline)
    }
}

impl Baseline {
    /// The departures of `values`, whose records lie along the axis `at`.
    pub fn apply(
        &self,
        label: &str,
        mut values: Decoded,
        at: usize,
        kind: ValueKind,
        presence: Option<Presence>,
    ) -> Decoded {
        let shape = values.field.shape().to_vec();
        let doubles = |field| Decoded { field, gaps: Gaps::NAN };
        let combine = |operation, a: &Decoded, b: &Decoded| {
            plan::combine(operation, a, b, DataType::Double, Default::default())
        };
        // A result with one record, in place of every record.
        let throughout = |field: FieldRef| {
            let axes: Vec<_> = (0..shape.len()).map(|axis| (axis != at).then_some(axis)).collect();
            doubles(plan::arrange(field, &shape, &axes))
        };
        let reduction = |values: &Decoded, statistic, weight: &Option<Factor>| Reduction {
            weight: weight.as_ref().map(|weight| weight.along(&[at])),
            presence: presence.clone(),
            ..Reduction::new(values.clone(), Vec::new(), statistic)
        };
        if let Some((groups, lookup, weight)) = &self.periods {
            let of_period = |statistic| {
                let reduction = Reduction {
                    kind,
                    groups: Some((at, groups.clone())),
                    ..reduction(&values, statistic, weight)
                };
                let field = plan::reduce(label, reduction, Store::floats(DataType::Double));
                if groups.count() == 1 {
                    throughout(field)
                } else {
                    doubles(plan::take(field, at, lookup))
                }
            };
            let mean = Abscissa {
                values: of_period(Statistic::Mean),
                axes: (0..shape.len()).collect(),
                quantity: Default::default(),
            };
            let spread = self.standardizes.then(|| {
                of_period(Statistic::Deviation).map(|it| if it > 0.0 { it } else { f64::NAN })
            });
            values = mean.taken_from(&values, kind);
            values = spread
                .map_or(values.clone(), |spread| combine(Operation::Divide, &values, &spread));
        }
        if let Some((places, weight)) = &self.line {
            let paired = Some(Factor::paired(&places.values).along(&[at]));
            let fit =
                Reduction { axes: vec![at], paired, ..reduction(&values, Statistic::Line, weight) };
            let fit = plan::reduce_to_several(label, fit, vec![Store::floats(DataType::Double); 2]);
            let x = places.values.moved(|field| plan::repeated(field, &shape, &[at]));
            let rise = combine(Operation::Multiply, &throughout(fit[0].clone()), &x);
            values = combine(
                Operation::Subtract,
                &values,
                &combine(Operation::Add, &rise, &throughout(fit[1].clone())),
            );
        }
        values
    }
}
