//! The departure method: the first year from which every value is outside the history's extremes.

use super::{Analysis, CellEmergence, EmergenceStatus};
use crate::kernel::series::extremes;

pub fn analyse(analysis: &Analysis, series: &[f32], history: &[f32]) -> Option<CellEmergence> {
    let latest = analysis.latest_date(series)?;
    let (low, high) = extremes(history);
    let value = |at: usize| f64::from(series[at]);
    let first = (analysis.history.end..series.len())
        .rev()
        .filter(|&at| !value(at).is_nan())
        .take_while(|&at| value(at) < low || value(at) > high)
        .last();
    let emergence = first
        .filter(|&at| at <= latest)
        .map(|at| (analysis.year(at), EmergenceStatus::toward(value(at) > high)));
    Some(CellEmergence { band: Some((low, high)), ..CellEmergence::dated(emergence) })
}
