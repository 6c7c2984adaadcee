//! The signal-to-noise method: when a smooth change from the history period outgrows the residuals.

use anyhow::{Result, ensure};

use super::{Analysis, Buffers, CellEmergence, EmergenceStatus};
use crate::kernel::series::{fit_line, fit_quartic, mean};
use crate::ops::emergence::coverage::period;

/// The quartic fit to a global mean, for each year of the index; NaN beyond the global mean's ends.
pub struct GlobalMean(Vec<f64>);

impl GlobalMean {
    /// `series` has one value for each year of the analysis, NaN where there is none.
    pub fn fit(analysis: &Analysis, series: &[f32]) -> Result<Self> {
        let mut fitted = Vec::new();
        ensure!(
            period(series, &analysis.history).is_some() && fit_quartic(series, &mut fitted),
            "the global mean needs values in at least 6 years, and in half of those of --history {}",
            analysis.parameters.history
        );
        let varies = fitted.windows(2).any(|pair| (pair[1] - pair[0]).abs() > 0.0);
        ensure!(varies, "the global mean is constant, so nothing can be regressed on it");
        Ok(Self(fitted))
    }
}

pub fn analyse(
    analysis: &Analysis,
    series: &[f32],
    global: Option<&GlobalMean>,
    buffers: &mut Buffers,
) -> Option<CellEmergence> {
    let (smooth, gain, residual_squares, count) = match global {
        Some(GlobalMean(smooth)) => {
            let fit = fit_line(smooth.iter().copied(), series);
            (smooth, fit.slope, fit.residual_squares, fit.count)
        }
        None => {
            fit_quartic(series, &mut buffers.fitted).then_some(())?;
            let residuals = series
                .iter()
                .zip(&buffers.fitted)
                .map(|(&value, fitted)| f64::from(value) - fitted);
            let (squares, count) = residuals
                .filter(|residual| !residual.is_nan())
                .fold((0.0, 0), |(sum, n), r| (sum + r * r, n + 1));
            (&buffers.fitted, 1.0, squares, count)
        }
    };
    let last = (analysis.history.end..series.len())
        .rfind(|&at| !(f64::from(series[at]) + smooth[at]).is_nan())?;
    let noise = (residual_squares / (count as f64 - 1.0)).sqrt();
    // Measured from one of its own values, a constant has a signal of exactly zero.
    let change = |at: usize| smooth[at] - smooth[last];
    let baseline = mean(analysis.history.clone().map(change).filter(|change| !change.is_nan()));
    let signal = |at: usize| gain * (change(at) - baseline);
    if count < 3 || !(noise + signal(last)).is_finite() {
        return None;
    }
    let first = (analysis.history.end..=last)
        .find(|&at| signal(at).abs() > analysis.parameters.ratio * noise);
    let emergence = first.map(|at| (analysis.year(at), EmergenceStatus::toward(signal(at) > 0.0)));
    Some(CellEmergence {
        signal: Some(signal(last)),
        noise: Some(noise),
        ..CellEmergence::dated(emergence)
    })
}
