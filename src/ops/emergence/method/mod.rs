//! From one cell's yearly index to its year of emergence, by each method.

mod departure;
mod ks;
mod snr;
mod trend;

use std::ops::Range;

use anyhow::{Result, ensure};
pub use snr::GlobalMean;

use super::coverage;
use super::parameters::{Method, Parameters, YearRange};
use crate::kernel::ks::{CriticalDistances, SlidingTest};

/// The values of the output's `status`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EmergenceStatus {
    #[default]
    NoData,
    NoEmergence,
    Upward,
    Downward,
}

impl EmergenceStatus {
    pub const ALL: [Self; 4] = [Self::NoData, Self::NoEmergence, Self::Upward, Self::Downward];

    /// The status that a value in a file stands for.
    pub fn from_flag(flag: f64) -> Self {
        Self::ALL.into_iter().find(|&status| f64::from(status as u8) == flag).unwrap_or_default()
    }

    pub(super) fn toward(rising: bool) -> Self {
        if rising { Self::Upward } else { Self::Downward }
    }
}

/// What a method finds for one cell. What it does not define is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct CellEmergence {
    pub status: EmergenceStatus,
    pub toe: Option<i32>,
    pub toe_plus: Option<i32>,
    pub toe_minus: Option<i32>,
    pub band: Option<(f64, f64)>,
    pub climatology: Option<f64>,
    pub slope: Option<f64>,
    pub slope_ci: Option<f64>,
    /// The signal in the last year that has one.
    pub signal: Option<f64>,
    pub noise: Option<f64>,
}

impl CellEmergence {
    fn dated(emergence: Option<(i32, EmergenceStatus)>) -> Self {
        let status = emergence.map_or(EmergenceStatus::NoEmergence, |(_, status)| status);
        Self { status, toe: emergence.map(|(year, _)| year), ..Self::default() }
    }
}

/// Parameters checked against the years of an index, with the tables that all cells share.
pub struct Analysis {
    parameters: Parameters,
    years: YearRange,
    history: Range<usize>,
    student: trend::StudentQuantiles,
    critical: Option<CriticalDistances>,
}

/// Buffers that one thread keeps from cell to cell.
#[derive(Default)]
pub struct Buffers {
    sorted: Vec<f64>,
    fitted: Vec<f64>,
    test: SlidingTest,
}

impl Analysis {
    /// Refuses periods outside `years`, and those that leave the method nothing to find.
    pub fn new(parameters: Parameters, years: YearRange) -> Result<Self> {
        coverage::check(&parameters.periods(), &years.years().collect::<Vec<_>>())?;
        let Parameters { method, history, trend, min_years, ks_window, .. } = parameters;
        let YearRange { first, last } = years;
        let later = last.abs_diff(history.last) as usize;
        match method {
            Method::Trend => {
                ensure!(trend.count() >= 3, "--trend {trend}: a trend needs at least 3 years")
            }
            Method::Snr => ensure!(
                later > 0,
                "the inputs end in {last} with the history period; end --history earlier"
            ),
            Method::Ks | Method::Departure => ensure!(
                later > min_years,
                "the inputs end in {last}, {later} years after the history period, so no date has {min_years} years \
                 after it; end --history earlier or lower --min-years"
            ),
        }
        ensure!(
            method != Method::Ks || ks_window + min_years <= years.count(),
            "the inputs cover {first} to {last}, which leaves no {ks_window}-year window with {min_years} years after \
             it; lower --ks-window or --min-years"
        );
        ensure!(
            method != Method::Snr || years.count() > 5,
            "the inputs cover {first} to {last}, and --method snr needs at least 6 years"
        );
        Ok(Self {
            history: positions(years, history),
            student: trend::StudentQuantiles::new(&parameters),
            critical: (method == Method::Ks).then(|| {
                CriticalDistances::new(1.0 - parameters.confidence, history.count(), ks_window)
            }),
            parameters,
            years,
        })
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Analyses one value for each year, NaN where the year is missing. Only `snr` reads `global`.
    pub fn cell(
        &self,
        series: &[f32],
        global: Option<&GlobalMean>,
        buffers: &mut Buffers,
    ) -> CellEmergence {
        let outcome = coverage::period(series, &self.history).and_then(|history| {
            match self.parameters.method {
                Method::Trend => trend::analyse(self, series, history, buffers),
                Method::Snr => snr::analyse(self, series, global, buffers),
                Method::Ks => ks::analyse(self, series, history, &mut buffers.test),
                Method::Departure => departure::analyse(self, series, history),
            }
        });
        outcome.unwrap_or_default()
    }

    fn year(&self, position: usize) -> i32 {
        self.years.first + position as i32
    }

    /// The last position after the history period that has enough years with data after it.
    fn latest_date(&self, series: &[f32]) -> Option<usize> {
        (self.history.end..series.len())
            .rev()
            .filter(|&at| !series[at].is_nan())
            .nth(self.parameters.min_years)
    }
}

/// Where a period lies in a series over `years`.
pub(super) fn positions(years: YearRange, period: YearRange) -> Range<usize> {
    let start = period.first.abs_diff(years.first) as usize;
    start..start + period.count()
}
