//! The Kolmogorov-Smirnov method: when moving windows stop resembling the history period for good.

use std::ops::ControlFlow;

use super::{Analysis, CellEmergence, EmergenceStatus};
use crate::kernel::ks::SlidingTest;
use crate::ops::emergence::coverage::is_enough;

pub fn analyse(
    analysis: &Analysis,
    series: &[f32],
    history: &[f32],
    test: &mut SlidingTest,
) -> Option<CellEmergence> {
    let (latest, critical) = (analysis.latest_date(series)?, analysis.critical.as_ref()?);
    let (width, mut first, mut tested) = (analysis.parameters.ks_window, None, false);
    test.slide_back(history, series, width, analysis.history.end, |window| {
        if is_enough(window.present, width) {
            tested = true;
            if !window.rejects(critical) {
                return ControlFlow::Break(());
            }
            first = Some((window.end, EmergenceStatus::toward(window.is_higher())));
        }
        ControlFlow::Continue(())
    });
    let emergence =
        first.filter(|&(end, _)| end <= latest).map(|(end, status)| (analysis.year(end), status));
    tested.then(|| CellEmergence::dated(emergence))
}
