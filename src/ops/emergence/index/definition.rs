//! What the yearly index is, as flags state it and as an output records it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use crate::cf::Quantity;
use crate::cf::time::Season;
use crate::cf::units::Amount;
use crate::dataset::Variable;
use crate::ops::emergence::parameters::{named_choices, number};
use crate::plan::Summary;

named_choices! {
    /// The one number that stands for a year.
    IndexKind {
        DaysAbove = "days-above",
        DaysBelow = "days-below",
        Mean = "mean",
        Sum = "sum",
        Max = "max",
        Min = "min",
        MaxSum = "max-sum",
        LongestRunAbove = "longest-run-above",
        LongestRunBelow = "longest-run-below",
    }
}

impl IndexKind {
    fn summary(self, window: usize) -> Summary {
        match self {
            Self::DaysAbove => Summary::CountAbove,
            Self::DaysBelow => Summary::CountBelow,
            Self::Mean => Summary::Mean,
            Self::Sum => Summary::Sum,
            Self::Max => Summary::Max,
            Self::Min => Summary::Min,
            Self::MaxSum => Summary::MaxSum(window),
            Self::LongestRunAbove => Summary::LongestRunAbove,
            Self::LongestRunBelow => Summary::LongestRunBelow,
        }
    }

    pub fn has_threshold(self) -> bool {
        self.summary(1).has_threshold()
    }

    pub fn needs_days(self) -> bool {
        self.has_threshold() || self == Self::MaxSum
    }

    fn is_run(self) -> bool {
        matches!(self, Self::LongestRunAbove | Self::LongestRunBelow)
    }

    pub(super) fn looks_below(self) -> bool {
        self.summary(1).looks_below()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypedThreshold {
    Value(Amount),
    /// Each cell's own, from 0 to 100, over the history period.
    Percentile(f64),
}

impl FromStr for TypedThreshold {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().strip_prefix(['p', 'P']) {
            Some(percent) => number(percent, 0.0..=100.0).map(Self::Percentile),
            None => Amount::parse(text)
                .map(Self::Value)
                .context("expected a value such as 300, 25degC, 10mm/day or p95"),
        }
    }
}

impl fmt::Display for TypedThreshold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Value(Amount { value, unit: None }) => write!(f, "{value}"),
            Self::Value(Amount { value, unit: Some(unit) }) => write!(f, "{value} {unit}"),
            Self::Percentile(percent) => write!(f, "p{percent}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub kind: IndexKind,
    pub threshold: Option<TypedThreshold>,
    /// The days that `max-sum` adds up.
    pub window: usize,
    pub months: Season,
    /// The days that a year may lack.
    pub max_missing: usize,
    /// Whether a run may cross New Year, and counts in the year in which it ends.
    pub span_years: bool,
}

impl Default for Definition {
    fn default() -> Self {
        Self {
            kind: IndexKind::DaysAbove,
            threshold: None,
            window: 5,
            months: Season::WHOLE_YEAR,
            max_missing: 15,
            span_years: false,
        }
    }
}

impl Definition {
    pub const NAMES: [&str; 6] =
        ["index", "threshold", "window", "months", "max-missing", "span-years"];

    /// Sets what the flag `--name` sets.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        self.parse(name, text).with_context(|| format!("--{name} {text}"))
    }

    fn parse(&mut self, name: &str, text: &str) -> Result<()> {
        match name {
            "index" => self.kind = text.parse()?,
            "threshold" => self.threshold = Some(text.parse()?),
            "window" => self.window = number(text, 1..=366)?,
            "months" => self.months = text.parse()?,
            "max-missing" => self.max_missing = number(text, 0..=366)?,
            "span-years" => self.span_years = text.is_empty() || text.parse()?,
            _ => bail!("no such parameter"),
        }
        Ok(())
    }

    /// The settings that this index reads, with text that [`Definition::set`] reads back.
    pub fn entries(&self) -> Vec<(&'static str, String)> {
        let texts = [
            Some(self.kind.name().to_owned()),
            self.threshold.as_ref().map(TypedThreshold::to_string),
            (self.kind == IndexKind::MaxSum).then(|| self.window.to_string()),
            Some(self.months.to_string()),
            Some(self.max_missing.to_string()),
            (self.span_years && self.kind.is_run()).then(|| true.to_string()),
        ];
        Self::NAMES.into_iter().zip(texts).filter_map(|(name, text)| Some((name, text?))).collect()
    }

    pub(super) fn summary(&self) -> Summary {
        match self.kind {
            IndexKind::LongestRunAbove if self.span_years => Summary::SpanningRunAbove,
            IndexKind::LongestRunBelow if self.span_years => Summary::SpanningRunBelow,
            kind => kind.summary(self.window),
        }
    }

    pub fn has_percentile(&self) -> bool {
        matches!(self.threshold, Some(TypedThreshold::Percentile(_)))
    }

    pub fn check(&self) -> Result<()> {
        let index = self.kind.name();
        ensure!(
            self.threshold.is_some() || !self.kind.has_threshold(),
            "--index {index} needs a threshold, such as --threshold 25degC or --threshold p95; --index mean needs none"
        );
        ensure!(
            self.threshold.is_none() || self.kind.has_threshold(),
            "--index {index} takes no --threshold; days-above, days-below and the longest runs do"
        );
        ensure!(
            !self.span_years || self.kind.is_run(),
            "--index {index} takes no --span-years; longest-run-above and longest-run-below do"
        );
        ensure!(
            !self.span_years || self.months == Season::WHOLE_YEAR,
            "--span-years needs whole years; with --months a run ends with its season, and a winter already crosses New Year"
        );
        Ok(())
    }

    /// The index in words, and its units.
    pub fn describe(&self, variable: &Variable) -> (String, Quantity) {
        let (name, quantity) = (&variable.name, Quantity::of(&variable.attributes));
        let side = if self.kind.looks_below() { "below" } else { "above" };
        let threshold = match &self.threshold {
            Some(TypedThreshold::Value(Amount { value, unit })) => {
                format!("{value} {}", unit.as_deref().unwrap_or(quantity.text()))
            }
            Some(TypedThreshold::Percentile(percent)) if is_precipitation(variable) => {
                format!("percentile {percent} of wet days")
            }
            Some(TypedThreshold::Percentile(percent)) => format!("its percentile {percent}"),
            None => String::new(),
        };
        let what = match self.kind {
            IndexKind::DaysAbove | IndexKind::DaysBelow => {
                format!("days a year with {name} {side} {threshold}")
            }
            IndexKind::LongestRunAbove | IndexKind::LongestRunBelow => {
                let ending = if self.span_years { " that ends in the year" } else { "" };
                format!("longest run of days with {name} {side} {threshold}{ending}")
            }
            IndexKind::Mean => format!("yearly mean of {name}"),
            IndexKind::Sum => format!("yearly sum of {name}"),
            IndexKind::Max => format!("yearly maximum of {name}"),
            IndexKind::Min => format!("yearly minimum of {name}"),
            IndexKind::MaxSum => format!("greatest {}-day sum of {name}", self.window),
        };
        let season = if self.months == Season::WHOLE_YEAR {
            String::new()
        } else {
            format!(" in months {}", self.months)
        };
        // A count has the unit 1: readers would decode "days" as a duration.
        (
            what.trim_end().to_owned() + &season,
            if self.kind.has_threshold() { Quantity::in_units("1") } else { quantity },
        )
    }
}

pub fn is_precipitation(variable: &Variable) -> bool {
    variable.attributes.is_precipitation(&variable.name)
}
