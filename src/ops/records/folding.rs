//! How the records along one dimension become results: all as one, by groups, or by windows.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::departures::Baseline;
use super::inputs::{RecordAxis, RecordInputs};
use super::running::{self, Dates};
use super::{RecordAverage, Records, periods, weights};
use crate::cf::{Source, ValueKind, angle};
use crate::dataset::{DataType, Indices};
use crate::kernel::Statistic;
use crate::ops::Context;
use crate::ops::arithmetic::{Abscissa, span};
use crate::ops::selection::Selection;
use crate::ops::series::{InputWeights, NewTimes, factor};
use crate::plan::{self, Decoded, Factor, Gaps, Groups, Notices, Presence, Reduction, Store};

pub(super) struct Folding<'a> {
    pub axis: &'a RecordAxis,
    /// The group of each record, if there are groups.
    groups: Option<(Vec<u32>, Arc<Groups>)>,
    /// For each group, whether it is a period that is covered only in part. Empty if none is.
    is_partial: Vec<bool>,
    /// The groups without the records of those periods, if there are any.
    whole_groups: Option<Arc<Groups>>,
    /// The groups, or else records, in a window.
    width: Option<usize>,
    /// For each window, whether it lies across a gap. Empty if none does.
    is_broken: Vec<bool>,
    /// The results.
    pub count: usize,
    pub weight: Option<Factor>,
    pub time: Option<NewTimes>,
    /// The places of the records, for a slope or a line.
    pub places: Option<Abscissa>,
    pub baseline: Option<Baseline>,
}

impl<'a> Folding<'a> {
    /// `joined` is there if `average` needs it.
    pub fn new(
        average: &RecordAverage,
        records: &Records,
        inputs: &RecordInputs,
        joined: Option<&Selection>,
        axis: &'a RecordAxis,
        context: &Context,
    ) -> Result<Self> {
        let (choice, notices) = (&axis.choice, &context.notices);
        let is_fitted = average.departures.detrends || average.averaging.asked.named.is_slope();
        let places = joined
            .filter(|_| is_fitted)
            .map(|joined| Abscissa::along(joined, axis.dim, 0))
            .transpose()?;
        let weights = match (&average.averaging.weights, joined) {
            (Some(InputWeights::Elsewhere(text)), Some(joined)) => {
                Some(weights::elsewhere(text, joined, axis.dim, &records.request, context)?)
            }
            (Some(_), _) => axis.weights.clone(),
            (None, _) if average.time_weights && average.by.is_none() => {
                let timeline = periods::timeline(inputs, axis, "--time-weights", notices)?;
                Some(timeline.lengths(&Vec::from_iter(choice.indices.iter()))?)
            }
            (None, _) => None,
        };
        let (weight, departures) = (weights.as_deref().map(factor), &average.departures);
        let baseline = departures
            .is_asked()
            .then(|| departures.baseline(inputs, axis, weight.clone(), places.clone(), notices));
        let mut folding = Self {
            axis,
            groups: None,
            is_partial: Vec::new(),
            whole_groups: None,
            width: average.running,
            is_broken: Vec::new(),
            count: if average.keeps_records() { choice.indices.len() } else { 1 },
            weight,
            time: None,
            places,
            baseline: baseline.transpose()?,
        };
        let mut dates = folding.group(average, inputs, notices)?;
        if let Some(width) = average.running {
            dates = folding.slide(width, dates, inputs, notices)?;
        }
        folding.time = dates.map_or(Ok(None), |dates| periods::new_times(inputs, axis, &dates))?;
        if let Some(climatology) = &records.climatology {
            let time = inputs.first.view().time_axis(axis.dim).map(|axis| axis.var);
            folding.time = Some(climatology.axis(
                &inputs.first,
                time,
                folding.count,
                records.request.inputs.len(),
            )?);
        }
        Ok(folding)
    }

    /// Sorts the records into periods, whose dates it returns, or into subcycles.
    fn group(
        &mut self,
        average: &RecordAverage,
        inputs: &RecordInputs,
        notices: &Notices,
    ) -> Result<Option<Dates>> {
        let (choice, mut dates) = (&self.axis.choice, None);
        let (codes, count) = match average.by {
            Some(period) => {
                let periods::Sorted { periods, is_partial } =
                    periods::sort(inputs, self.axis, period, average.keeps_partial, notices)?;
                // Weights from -w replace the records' lengths, since they often are those lengths.
                let is_uneven = periods.lengths.iter().any(|&length| length != periods.lengths[0]);
                if self.weight.is_none()
                    && is_uneven
                    && (average.weighs_by_length() || average.time_weights)
                {
                    self.weight = Some(factor(&periods.lengths));
                }
                let count = is_partial.len();
                if is_partial.contains(&true) {
                    let whole = periods
                        .codes
                        .iter()
                        .map(|&code| (!is_partial[code as usize]).then_some(code));
                    (self.whole_groups, self.is_partial) =
                        (Some(Groups::new(whole.collect(), count)), is_partial);
                }
                dates = Some(Dates {
                    stamps: periods.times,
                    cells: periods.spans,
                    are_climatological: periods.is_climatological,
                });
                (periods.codes, count)
            }
            None if average.multi_record || choice.multi_record => {
                ensure!(
                    average.running.is_none() && !average.keeps_records(),
                    "results for each subcycle need --mro, and take no --running"
                );
                choice.results()
            }
            None => return Ok(None),
        };
        let groups = Groups::new(codes.iter().copied().map(Some).collect(), count);
        (self.groups, self.count) = (Some((codes, groups)), count);
        Ok(dates)
    }

    /// Runs windows over the periods with these `dates` or else over the records, and dates them.
    fn slide(
        &mut self,
        width: usize,
        mut dates: Option<Dates>,
        inputs: &RecordInputs,
        notices: &Notices,
    ) -> Result<Option<Dates>> {
        let records: Vec<usize> = self.axis.choice.indices.iter().collect();
        let (len, what) =
            if dates.is_some() { (self.count, "periods") } else { (records.len(), "records") };
        ensure!(width <= len, "--running {width}: there are only {len} {what}");
        self.count = len + 1 - width;
        let mut places = dates.as_ref().map(|dates| dates.stamps.clone());
        if let (None, Ok(timeline)) =
            (&dates, periods::timeline(inputs, self.axis, "--running", notices))
        {
            places =
                Some(records.iter().map(|&record| timeline.place(record)).collect::<Result<_>>()?);
            let (stamps, cells) = (timeline.stamps(&records)?, timeline.cells(&records)?);
            dates = Some(Dates { stamps, cells, are_climatological: timeline.is_climatological() });
        }
        let is_broken = places
            .map(|places| running::broken(&places, &self.is_partial, width))
            .unwrap_or_default();
        if let broken @ 1.. = is_broken.iter().filter(|is_broken| **is_broken).count() {
            notices.warn(format!("--running: {broken} of the {} windows lie across a gap in time, and are written as missing", self.count));
            self.is_broken = is_broken;
        }
        Ok(dates.map(|dates| dates.of_windows(width)))
    }

    /// Whether some results of data are missing whatever the values.
    pub fn has_gaps(&self) -> bool {
        !self.is_partial.is_empty() || !self.is_broken.is_empty()
    }

    /// Makes a reduction over no axis one of the records along `at`.
    pub fn fold(
        &self,
        label: &str,
        mut reduction: Reduction,
        at: usize,
        is_coordinate: bool,
    ) -> Reduction {
        let voids =
            |voids: &[bool]| (!voids.is_empty() && !is_coordinate).then(|| (at, voids.to_vec()));
        let whole = self.whole_groups.as_ref().filter(|_| !is_coordinate);
        reduction.groups =
            whole.or(self.groups.as_ref().map(|it| &it.1)).map(|it| (at, it.clone()));
        // Any other statistic of a group without members is missing by itself.
        reduction.voids =
            voids(&self.is_partial).filter(|_| reduction.statistic == Statistic::Count);
        let Some(width) = self.width else {
            reduction.axes.extend(reduction.groups.is_none().then_some(at));
            return reduction;
        };
        if reduction.groups.is_some() {
            let Reduction { statistic, kind, .. } = reduction;
            let (quantiles, share) =
                (reduction.quantiles.clone(), reduction.presence.as_ref().map(|it| it.least_share));
            let values = Decoded {
                field: plan::reduce(label, reduction, Store::floats(DataType::Double)),
                gaps: Gaps::NAN,
            };
            let presence = share.map(|least_share| Presence {
                least_share,
                values: values.clone(),
                masks: Vec::new(),
            });
            let (statistic, kind) = if statistic == Statistic::Count {
                (Statistic::Total, ValueKind::Plain)
            } else {
                (statistic, kind)
            };
            reduction = Reduction {
                kind,
                quantiles,
                presence,
                ..Reduction::new(values, Vec::new(), statistic)
            };
        }
        Reduction { window: Some((at, width)), voids: voids(&self.is_broken), ..reduction }
    }

    /// What each record goes to before any window, and the number of those.
    fn steps(&self) -> (impl Iterator<Item = usize>, usize) {
        let len = self.axis.choice.indices.len();
        let step = move |position: usize| match &self.groups {
            Some((codes, _)) => codes[position] as usize,
            None => {
                if self.width.is_some() {
                    position
                } else {
                    0
                }
            }
        };
        ((0..len).map(step), self.count + self.width.unwrap_or(1) - 1)
    }

    /// The bounds of each result, from those of every record of the series.
    pub fn spans(&self, bounds: &[[f64; 2]], kind: ValueKind) -> Vec<[f64; 2]> {
        let whole = |mut cells: Vec<[f64; 2]>| {
            if let ValueKind::Longitude { turn } = kind {
                angle::gather_cells(&mut cells, turn);
            }
            cells.into_iter().fold([f64::NAN; 2], span)
        };
        let (steps, count) = self.steps();
        let mut cells = vec![Vec::new(); count];
        steps.zip(self.axis.choice.of(bounds)).for_each(|(step, cell)| cells[step].push(cell));
        let cells: Vec<[f64; 2]> = cells.into_iter().map(whole).collect();
        cells.windows(self.width.unwrap_or(1)).map(|cells| whole(cells.to_vec())).collect()
    }

    /// The first record of each result, or the last. A window has those of its middle.
    pub fn one_of_each(&self, takes_last: bool) -> Indices {
        let (steps, count) = self.steps();
        let mut taken = vec![None; count];
        for (step, record) in steps.zip(self.axis.choice.indices.iter()) {
            taken[step] = taken[step].filter(|_| !takes_last).or(Some(record));
        }
        taken
            .into_iter()
            .flatten()
            .skip((self.width.unwrap_or(1) - 1) / 2)
            .take(self.count)
            .collect()
    }
}
