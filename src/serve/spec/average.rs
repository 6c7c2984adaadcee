//! What the form of averages asks for: a statistic over time, as a map or a line, perhaps less another.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::region::UploadedRegion;
use super::variable::ChosenLevels;

pub(super) type YearSpan = (i32, i32);

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AverageSpec {
    pub(super) title: Option<String>,
    pub(super) inputs: Vec<String>,
    pub(super) variable: String,
    pub(super) over: Over,
    pub(super) years: Option<YearSpan>,
    #[serde(default)]
    pub(super) time_weights: bool,
    pub(super) minus: Option<Baseline>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) months: Vec<u8>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) levels: ChosenLevels,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) place: Option<AveragedPlace>,
    /// `mean`, `min`, `max`, `std`, `trend`, or a percentile such as `p95`.
    #[serde(skip_serializing_if = "Option::is_none")]
    statistic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) by: Option<LineStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) anomaly: Option<AnomalyBase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) csv: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Over {
    /// Leaves a map.
    Time,
    /// Leaves a line.
    Area,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LineStep {
    Year,
    Month,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum AveragedPlace {
    /// West, east, south and north.
    Box([f64; 4]),
    /// A longitude and a latitude.
    Point([f64; 2]),
    Region(UploadedRegion),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnomalyBase {
    pub years: Option<YearSpan>,
}

/// What is subtracted. Its inputs and variable are by default the job's own.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Baseline {
    pub inputs: Option<Vec<String>>,
    pub years: Option<YearSpan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
}

impl AverageSpec {
    pub(super) fn statistic(&self) -> &str {
        self.statistic.as_deref().unwrap_or("mean")
    }

    pub(super) fn region(&self) -> Option<&UploadedRegion> {
        if let Some(AveragedPlace::Region(region)) = &self.place { Some(region) } else { None }
    }

    pub(super) fn is_at_point(&self) -> bool {
        matches!(self.place, Some(AveragedPlace::Point(_)))
    }

    pub(super) fn name(&self, has_area: bool) -> Result<String> {
        let statistic = match self.statistic() {
            "mean" => "mean".to_owned(),
            "min" => "minimum".to_owned(),
            "max" => "maximum".to_owned(),
            "std" => "standard deviation".to_owned(),
            "trend" if self.over == Over::Area => "mean".to_owned(),
            "trend" => "trend".to_owned(),
            other => match other.strip_prefix('p').and_then(|it| it.parse::<f64>().ok()) {
                Some(percent @ 0.0..=100.0) => format!("percentile {percent}"),
                _ => bail!("the statistic is none of mean, min, max, std, trend and p0 to p100"),
            },
        };
        ensure!(self.by.is_none() || self.over == Over::Area, "only a line has steps");
        let step = if self.by == Some(LineStep::Month) { "Monthly" } else { "Yearly" };
        let what = match self.over {
            Over::Time => statistic[..1].to_uppercase() + &statistic[1..],
            Over::Area if self.is_at_point() || !has_area => format!("{step} {statistic}"),
            Over::Area if statistic == "mean" => format!("{step} area mean"),
            Over::Area => format!("Area mean of the {} {statistic}", step.to_lowercase()),
        };
        let span =
            |years: Option<YearSpan>| {
                years.map(|(first, last)| {
                    if first == last { format!("{first}") } else { format!("{first}–{last}") }
                })
            };
        let anomaly = self.anomaly.map(|base| {
            format!(
                "anomalies{}",
                span(base.years).map_or(String::new(), |it| format!(" from {it}"))
            )
        });
        let months = (!self.months.is_empty())
            .then(|| format!("months {}", super::command::joined(&self.months)));
        let levels = self.levels.iter().map(|(name, level)| format!("{name} {}", *level as f32));
        let minus = self
            .minus
            .as_ref()
            .map(|it| format!("minus {}", span(it.years).unwrap_or("a baseline".into())));
        let parts = levels.chain([span(self.years), months, anomaly, minus].into_iter().flatten());
        Ok(parts
            .fold(format!("{what} of {}", self.variable), |name, part| format!("{name}, {part}")))
    }
}
