//! The records that `-d` takes of a series: ranges, strides, subcycles and interleaving.

use anyhow::{Result, bail, ensure};

use crate::dataset::{Indices, Span};
use crate::ops::hyperslab::{Bound, Hyperslabs, Limit, SlicedAxis};

/// Overlapping subcycles repeat records. More than this many in all is taken for a slip.
const MAX_RECORDS: usize = 1 << 30;

pub(in crate::ops) struct RecordChoice {
    /// Among all records of the series, subcycle after subcycle.
    pub indices: Indices,
    /// The records of the range that a stride or a subcycle took these from.
    pub range: Indices,
    /// How many of the indices each subcycle has, or each interleaved sequence of one. Empty if no
    /// subcycle was asked for.
    sequences: Vec<usize>,
    pub is_interleaved: bool,
    /// Whether the limit itself asks for one result from each subcycle.
    pub multi_record: bool,
    /// The records of each input.
    pub lengths: Vec<usize>,
}

impl RecordChoice {
    /// All the `limits` are on `axis`. A statistic takes each time once.
    pub fn new(
        mut limits: Hyperslabs,
        mut axis: SlicedAxis,
        is_statistic: bool,
        lengths: Vec<usize>,
    ) -> Result<Self> {
        for limit in &mut limits.limits {
            settle(limit, &axis)?;
        }
        if is_statistic {
            limits.count_once(&mut axis)?;
        }
        let range = axis.elements(&limits.ranges(&axis)?);
        let indices = axis.elements(&limits.indices(&axis)?);
        let plain = Self {
            indices,
            range,
            sequences: Vec::new(),
            is_interleaved: false,
            multi_record: false,
            lengths,
        };
        let cycling =
            limits.limits.iter().find(|limit| limit.subcycle.or(limit.interleave).is_some());
        let Some(limit) = cycling else { return Ok(plain) };
        ensure!(
            limits.limits.len() == 1,
            "{}: a subcycle cannot be combined with another range of {}",
            limit.typed(),
            axis.name
        );
        let counted = axis.once_each(Indices::all(axis.len()));
        let spans = sequences(limit, &axis, &counted)?;
        let positions =
            spans.iter().flat_map(|&span| counted.pick(span)).map(|(_, run)| run).collect();
        let is_interleaved = limit.interleave > Some(1);
        Ok(Self {
            indices: axis.elements(&positions),
            sequences: spans.iter().map(|span| span.len).collect(),
            is_interleaved,
            multi_record: limit.multi_record || is_interleaved,
            ..plain
        })
    }

    /// Makes it that of a series which has these records alone, in this order.
    pub fn flatten(&mut self) {
        let len = self.indices.len();
        (self.indices, self.range, self.lengths) =
            (Indices::all(len), Indices::all(len), vec![len]);
    }

    /// For each index, the result that it goes to when every subcycle, or every interleaved
    /// sequence within one, gives its own; and the number of results.
    pub fn results(&self) -> (Vec<u32>, usize) {
        if self.sequences.is_empty() {
            return ((0..self.indices.len() as u32).collect(), self.indices.len());
        }
        let codes =
            (0..).zip(&self.sequences).flat_map(|(code, &len)| std::iter::repeat_n(code, len));
        (codes.collect(), self.sequences.len())
    }

    /// The values at the indices, of one for each record of the series.
    pub fn of<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.indices.iter().map(|record| values[record]).collect()
    }
}

/// Each subcycle, or each interleaved sequence of one, as places among the `counted` positions.
///
/// These are the records that NCO takes of one file. A last index ends the last subcycle, unless
/// that is interleaved; after a last value it is completed. Reading stops with the subcycle that
/// reaches the last start, or at the first record that is not there.
fn sequences(limit: &Limit, axis: &SlicedAxis, counted: &Indices) -> Result<Vec<Span>> {
    let (subcycle, interleave) = (limit.subcycle.unwrap_or(1), limit.interleave.unwrap_or(1));
    let typed = limit.typed();
    ensure!(
        subcycle % interleave == 0,
        "{typed}: the interleave {interleave} does not divide the subcycle {subcycle}"
    );
    let positions: Vec<usize> = counted.iter().collect();
    let place = |position: usize| positions.partition_point(|&it| it < position);
    let starts: Vec<usize> = limit.indices(axis)?.iter().map(place).collect();
    ensure!(
        starts.len().saturating_mul(subcycle.min(positions.len())) <= MAX_RECORDS,
        "{typed} takes more than the limit of {MAX_RECORDS} records"
    );
    let end = match limit.is_by_value() || interleave > 1 {
        true => positions.len(),
        false => limit.range(axis)?.iter().next_back().map_or(0, |last| place(last + 1)),
    };
    let mut spans = Vec::new();
    for &start in &starts {
        for first in (start..end).take(interleave) {
            let len = (subcycle / interleave).min((end - first).div_ceil(interleave));
            spans.push(Span::strided(first, len, interleave));
            if len < subcycle / interleave {
                break;
            }
        }
        if interleave > 1 && start.saturating_add(subcycle) > end {
            axis.notices.warn(format!("{typed}: the inputs end within the last subcycle"));
        }
        if starts.last() < Some(&start.saturating_add(subcycle)) {
            break;
        }
    }
    Ok(spans)
}

/// Gives a limit the meaning that it has along records, where a range neither wraps nor must end
/// within the data, and the stride is the subcycle's length unless typed.
fn settle(limit: &mut Limit, axis: &SlicedAxis) -> Result<()> {
    let (typed, len) = (limit.typed(), axis.len() as i64);
    if limit.text.split(',').nth(3).is_none_or(|stride| stride.trim().is_empty()) {
        limit.stride = limit.subcycle.unwrap_or(1);
    }
    let position = |bound: &Option<Bound>, open| match *bound {
        Some(Bound::Index(index)) if index < 0 => len.saturating_add(index),
        Some(Bound::Index(index)) => index,
        _ => open,
    };
    let (first, last) = (position(&limit.min, 0), position(&limit.max, i64::MAX));
    if limit.runs_backwards(axis) || (last >= 0 && first > last) {
        bail!("{typed}: the range ends before it starts");
    }
    let is_open_ended = axis.as_stored || !limit.looks_like_years(axis);
    if first < len && limit.max.is_some() && !limit.is_by_value() && last >= len && is_open_ended {
        axis.notices.warn(format!("{typed}: the inputs end after {len} records"));
        limit.max = None;
    }
    Ok(())
}
