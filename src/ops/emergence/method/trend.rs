//! The trend method: when a line from the climatology leaves the band of the history period.

use std::sync::OnceLock;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Analysis, Buffers, CellEmergence, EmergenceStatus, positions};
use crate::kernel::series::{extremes, fit_line, mean, present, quantile};
use crate::ops::emergence::coverage::period;
use crate::ops::emergence::parameters::{Band, MAX_YEARS, Parameters};

/// Student's t for the two-sided confidence, by degrees of freedom, found on first use.
pub struct StudentQuantiles {
    probability: f64,
    by_freedom: Vec<OnceLock<f64>>,
}

impl StudentQuantiles {
    pub fn new(parameters: &Parameters) -> Self {
        let by_freedom = vec![OnceLock::new(); parameters.trend.count().min(MAX_YEARS)];
        Self { probability: (1.0 + parameters.confidence) / 2.0, by_freedom }
    }

    fn get(&self, freedom: usize) -> f64 {
        let find = || {
            StudentsT::new(0.0, 1.0, freedom as f64)
                .map_or(f64::NAN, |t| t.inverse_cdf(self.probability))
        };
        *self.by_freedom[freedom].get_or_init(find)
    }
}

pub fn analyse(
    analysis: &Analysis,
    series: &[f32],
    history: &[f32],
    buffers: &mut Buffers,
) -> Option<CellEmergence> {
    let parameters = &analysis.parameters;
    let climatology =
        mean(present(period(series, &positions(analysis.years, parameters.climatology))?));
    let fit = fit_line(
        (0..).map(f64::from),
        period(series, &positions(analysis.years, parameters.trend))?,
    );
    let freedom = fit.count.checked_sub(2).filter(|&freedom| freedom > 0)?;
    let slope_ci = analysis.student.get(freedom)
        * (fit.residual_squares / freedom as f64 / fit.x_squares).sqrt();
    let band = band(history, parameters, &mut buffers.sorted);
    if !(band.0 + band.1 + climatology + slope_ci).is_finite() {
        return None;
    }
    let leave = |slope| first_outside(climatology, slope, band, parameters);
    Some(CellEmergence {
        toe_plus: leave(fit.slope + slope_ci).map(|(year, _)| year),
        toe_minus: leave(fit.slope - slope_ci).map(|(year, _)| year),
        band: Some(band),
        climatology: Some(climatology),
        slope: Some(fit.slope),
        slope_ci: Some(slope_ci),
        ..CellEmergence::dated(leave(fit.slope))
    })
}

fn band(history: &[f32], parameters: &Parameters, sorted: &mut Vec<f64>) -> (f64, f64) {
    // Rounded, so that a tolerance of 0.8 leaves 0.1 rather than a hair less.
    let tail = ((1.0 - parameters.tolerance) / 2.0 * 1e12).round() / 1e12;
    match parameters.band {
        Band::Range => {
            let (least, most) = extremes(history);
            (least + tail * (most - least), most - tail * (most - least))
        }
        Band::Percentile => {
            sorted.clear();
            sorted.extend(present(history));
            sorted.sort_unstable_by(f64::total_cmp);
            (quantile(sorted, tail), quantile(sorted, 1.0 - tail))
        }
    }
}

fn first_outside(
    start: f64,
    slope: f64,
    (low, high): (f64, f64),
    parameters: &Parameters,
) -> Option<(i32, EmergenceStatus)> {
    let value = |step: usize| start + slope * step as f64;
    let is_outside = |step| value(step) < low || value(step) > high;
    // A line that starts inside and leaves never returns, so bisection finds the step.
    let (mut inside, mut outside) = (0, if is_outside(0) { 0 } else { parameters.years - 1 });
    if !is_outside(outside) {
        return None;
    }
    while outside - inside > 1 {
        let middle = (inside + outside) / 2;
        if is_outside(middle) { outside = middle } else { inside = middle }
    }
    Some((parameters.start + outside as i32, EmergenceStatus::toward(value(outside) > high)))
}
