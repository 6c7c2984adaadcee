//! The names of the statistics: after `-y`, and in `cell_methods`.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use crate::dataset::did_you_mean;
use crate::kernel::Statistic::{self, *};

/// Each statistic's spellings, the usual one first, and its method as NCO words it.
const NAMES: [(Statistic, &str, &str); 20] = [
    (Mean, "avg average mean", "mean"),
    (Total, "ttl total sum", "sum"),
    (Min, "min minimum", "minimum"),
    (Max, "max maximum", "maximum"),
    (MaxAbs, "mabs maximum_absolute_value", "maximum_absolute_value"),
    (MeanAbs, "mebs mean_absolute_value", "mean_absolute_value"),
    (MinAbs, "mibs minimum_absolute_value", "minimum_absolute_value"),
    (TotalAbs, "tabs ttlabs sumabs", "sum absolute_value"),
    (SquareOfMean, "sqravg", "square_of_mean"),
    (MeanSquare, "avgsqr", "variance"),
    (RootOfMean, "sqrt square-root", "square_root_of_mean"),
    (Rms, "rms root-mean-square", "root_mean_square"),
    (RmsLessOne, "rmssdn", "root_mean_square_nm1"),
    (Deviation, "std standard_deviation", "standard_deviation"),
    (Variance, "var variance", "variance"),
    (Count, "count", "count"),
    (Range, "range", "range"),
    (Slope, "slope", "slope"),
    (Correlation, "cor correlation", "correlation"),
    (Covariance, "cov covariance", "covariance"),
];

/// The same for the statistics of the differences from a second input.
const OF_DIFFERENCES: [(Statistic, &str, &str); 2] =
    [(Rms, "rmse", "root_mean_square_error"), (Mean, "bias", "bias")];

/// Those of one command, each of which takes a selection of its own.
const MAX_PERCENTILES: usize = 1001;

/// What `-y` names.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedStatistic {
    pub statistic: Statistic,
    /// From 0 to 100.
    pub percentiles: Vec<f64>,
    pub is_of_differences: bool,
}

impl From<Statistic> for NamedStatistic {
    fn from(statistic: Statistic) -> Self {
        Self { statistic, percentiles: Vec::new(), is_of_differences: false }
    }
}

impl FromStr for NamedStatistic {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |row: &&(Statistic, &str, &str)| row.1.split(' ').any(|known| known == name);
        if let Some(row) = NAMES.iter().find(is_named) {
            return Ok(row.0.into());
        } else if let Some(row) = OF_DIFFERENCES.iter().find(is_named) {
            return Ok(Self { is_of_differences: true, ..row.0.into() });
        }
        let percentile = |item: &str| match item.trim() {
            "median" => Some(50.0),
            item => item.strip_prefix(['p', 'P'])?.parse().ok(),
        };
        let percentiles: Vec<f64> = name.split(',').map(percentile).collect::<Option<_>>().with_context(|| {
            let rows = || NAMES.iter().chain(&OF_DIFFERENCES);
            let usual: Vec<&str> = rows().filter_map(|row| row.1.split(' ').next()).collect();
            let near = did_you_mean(name, rows().flat_map(|row| row.1.split(' ')).chain(["median"]));
            format!("the statistics are {}, median, and percentiles such as p95 or p5,p50,p95{near}", usual.join(", "))
        })?;
        ensure!(
            percentiles.iter().all(|it| (0.0..=100.0).contains(it)),
            "a percentile is from 0 to 100"
        );
        ensure!(percentiles.len() <= MAX_PERCENTILES, "the limit is {MAX_PERCENTILES} percentiles");
        Ok(Self { percentiles, ..Quantiles.into() })
    }
}

impl NamedStatistic {
    pub fn cell_method(&self) -> String {
        let statistic = match self.statistic {
            UnbiasedRms => RmsLessOne,
            TestedSlope => Slope,
            statistic => statistic,
        };
        let rows = if self.is_of_differences { &OF_DIFFERENCES[..] } else { &NAMES };
        match self.percentiles[..] {
            [] => rows.iter().find(|row| row.0 == statistic).map_or("", |row| row.2).to_owned(),
            [50.0] => "median".to_owned(),
            [only] => format!("percentile ({only})"),
            _ => "percentile".to_owned(),
        }
    }

    /// Whether the statistic is taken against the file of `--with`.
    pub fn needs_second_input(&self) -> bool {
        self.is_of_differences || matches!(self.statistic, Correlation | Covariance)
    }

    pub fn is_slope(&self) -> bool {
        matches!(self.statistic, Slope | TestedSlope)
    }

    /// Whether the result lies between the least and the greatest input.
    pub fn keeps_range(&self) -> bool {
        matches!(self.statistic, Mean | Min | Max | Quantiles) && !self.is_of_differences
    }
}
