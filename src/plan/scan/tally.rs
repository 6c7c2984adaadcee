//! The running state of a [`Summary`] for a set of cells, fed with a row of values for each step.

use crate::dataset::{DataType, Values};
use crate::kernel::Sample;
use crate::plan::fields::{Gaps, Markers, Real};
use crate::simd::vectorised;

/// One number for a stretch of a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    CountAbove,
    CountBelow,
    LongestRunAbove,
    LongestRunBelow,
    /// The longest run that ends in the stretch, wherever it began.
    SpanningRunAbove,
    SpanningRunBelow,
    Mean,
    Sum,
    Max,
    Min,
    /// The greatest sum of this many consecutive values, none of them missing.
    MaxSum(usize),
}

impl Summary {
    pub fn has_threshold(self) -> bool {
        self.has_runs() || matches!(self, Self::CountAbove | Self::CountBelow)
    }

    pub fn looks_below(self) -> bool {
        matches!(
            self,
            Self::CountBelow | Self::LongestRunBelow | Self::SpanningRunBelow | Self::Min
        )
    }

    fn has_runs(self) -> bool {
        self.spans() || matches!(self, Self::LongestRunAbove | Self::LongestRunBelow)
    }

    pub(super) fn spans(self) -> bool {
        matches!(self, Self::SpanningRunAbove | Self::SpanningRunBelow)
    }

    /// The rows that must be remembered.
    pub(super) fn window(self) -> usize {
        if let Self::MaxSum(window) = self { window } else { 0 }
    }
}

/// The cells whose states stay in the first-level cache while a block's rows pass over them.
const STRIP: usize = 1024;
/// Two counts share a word, which halves the traffic of counting above a threshold.
const HALF: u32 = 16;
const LOW_HALF: u32 = (1 << HALF) - 1;
pub const MAX_COUNTED_STEPS: usize = LOW_HALF as usize;

/// The two planes that a count needs are `Values` for their alignment, which saves a fifth.
pub struct Tally<V> {
    kind: Summary,
    /// -1 turns "below" and "least" into "above" and "greatest".
    sign: V,
    /// Thresholds times the sign: one for each cell, or a strip's worth of the one for all.
    limits: Values,
    /// The values present or, with a threshold, those in the high half and the
    /// passing steps (for runs, the longest) in the low.
    counts: Values,
    /// The sum, or the greatest value or window times the sign.
    totals: Vec<f64>,
    /// The current run in the low half. For runs that span, the high half is 0 until the first
    /// break, and then one more than the run before that break.
    runs: Vec<u32>,
    /// The last `window` rows, the oldest at `oldest`, and room for their sums.
    recent: Vec<f64>,
    oldest: usize,
    sums: Vec<f64>,
}

impl<V: Real> Tally<V> {
    /// `thresholds` holds one for each cell, or one for all.
    pub fn new(kind: Summary, cells: usize, thresholds: &[f64]) -> Self {
        let sign = if kind.looks_below() { -1.0 } else { 1.0 };
        let limits = thresholds.iter().cycle().take(thresholds.len().max(STRIP));
        let limits: Vec<V> = limits.map(|limit| V::from_f64(limit * sign)).collect();
        let plane = |is_needed: bool| if is_needed { cells } else { 0 };
        let windows = plane(kind.window() > 0);
        let mut tally = Self {
            kind,
            sign: V::from_f64(sign),
            limits: Values::from_slice(&limits),
            counts: Values::unfilled(DataType::UInt, cells),
            totals: vec![0.0; plane(!kind.has_threshold())],
            runs: vec![0; plane(kind.has_runs())],
            recent: vec![0.0; windows * kind.window()],
            oldest: 0,
            sums: vec![0.0; windows],
        };
        tally.reset();
        tally
    }

    fn reset(&mut self) {
        let adds = matches!(self.kind, Summary::Mean | Summary::Sum);
        self.counts.bytes_mut().fill(0);
        self.totals.fill(if adds { 0.0 } else { f64::NEG_INFINITY });
        self.runs.fill(0);
        self.recent.fill(f64::NAN);
        self.oldest = 0;
    }

    /// Ends runs and windows, because the next row does not follow the last.
    pub fn interrupt(&mut self) {
        let spans = self.kind.spans();
        for (run, count) in self.runs.iter_mut().zip(self.counts.as_mut_slice()) {
            (*run, *count) = if spans { broken(*run, *count) } else { (0, *count) };
        }
        self.recent.fill(f64::NAN);
        self.oldest = 0;
    }

    pub fn add<S: Sample<Value = V>>(&mut self, rows: &[S], gaps: &Gaps) {
        let (sign, limits, counts) =
            (self.sign, self.limits.as_slice(), self.counts.as_mut_slice());
        let rows = TalliedRows { samples: rows, limits, gaps };
        match self.kind {
            Summary::CountAbove | Summary::CountBelow => rows.fold(
                &mut vec![(); counts.len()],
                counts,
                #[inline(always)]
                move |(), count, value, present, limit| {
                    let passes = present & (value * sign > limit);
                    ((), count + u32::from(passes) + if present { 1 << HALF } else { 0 })
                },
            ),
            Summary::LongestRunAbove | Summary::LongestRunBelow => rows.fold(
                &mut self.runs,
                counts,
                #[inline(always)]
                move |run, count, value, present, limit| {
                    let run = if present & (value * sign > limit) { run + 1 } else { 0 };
                    (
                        run,
                        count.max((count & !LOW_HALF) | run) + if present { 1 << HALF } else { 0 },
                    )
                },
            ),
            Summary::SpanningRunAbove | Summary::SpanningRunBelow => rows.fold(
                &mut self.runs,
                counts,
                #[inline(always)]
                move |run, count, value, present, limit| {
                    let passes = present & (value * sign > limit);
                    let (run, count) = if passes { (run + 1, count) } else { broken(run, count) };
                    (run, count + if present { 1 << HALF } else { 0 })
                },
            ),
            Summary::Mean | Summary::Sum => rows.fold(
                &mut self.totals,
                counts,
                #[inline(always)]
                move |total, count, value, present, _| {
                    (total + if present { value.to_f64() } else { 0.0 }, count + u32::from(present))
                },
            ),
            Summary::Max | Summary::Min => rows.fold(
                &mut self.totals,
                counts,
                #[inline(always)]
                move |total, count, value, present, _| {
                    let value = if present { (value * sign).to_f64() } else { f64::NEG_INFINITY };
                    (if value > total { value } else { total }, count + u32::from(present))
                },
            ),
            Summary::MaxSum(_) => {
                let cells = counts.len();
                for samples in rows.samples.chunks(cells) {
                    TalliedRows { samples, ..rows }.fold(
                        &mut self.recent[self.oldest..][..cells],
                        counts,
                        #[inline(always)]
                        move |_, count, value, present, _| {
                            (
                                if present { value.to_f64() } else { f64::NAN },
                                count + u32::from(present),
                            )
                        },
                    );
                    self.oldest = (self.oldest + cells) % self.recent.len();
                    keep_greatest_sums(&self.recent, &mut self.sums, &mut self.totals);
                }
            }
        }
    }

    /// For runs that span: appends each cell's run before its first break, NaN if it had none, and
    /// its run since the last.
    pub fn edges(&self, heads: &mut Vec<f32>, tails: &mut Vec<f32>) {
        let head = |run: &u32| (run >> HALF).checked_sub(1).map_or(f32::NAN, |head| head as f32);
        heads.extend(self.runs.iter().map(head));
        tails.extend(self.runs.iter().map(|run| (run & LOW_HALF) as f32));
    }

    /// Appends each cell's result, NaN unless it had `needed` values, and starts afresh.
    pub fn finish(&mut self, needed: usize, results: &mut Vec<f32>) {
        let (sign, counts) = (self.sign.to_f64(), self.counts.as_slice::<u32>());
        if self.kind.has_threshold() {
            results.extend(counts.iter().zip(self.limits.as_slice::<V>().iter().cycle()).map(
                |(count, limit)| {
                    if (count >> HALF) as usize >= needed && !limit.is_nan() {
                        (count & LOW_HALF) as f32
                    } else {
                        f32::NAN
                    }
                },
            ));
        } else {
            let is_mean = self.kind == Summary::Mean;
            results.extend(counts.iter().zip(&self.totals).map(|(&count, total)| {
                let value = (if is_mean { total / f64::from(count) } else { total * sign }) as f32;
                if count as usize >= needed && value.is_finite() { value } else { f32::NAN }
            }));
        }
        self.reset();
    }
}

/// The state and the count of a run that spans, after a step that ends it.
#[inline(always)]
fn broken(state: u32, count: u32) -> (u32, u32) {
    let (run, head) = (state & LOW_HALF, state & !LOW_HALF);
    (if head == 0 { (run + 1) << HALF } else { head }, count.max((count & !LOW_HALF) | run))
}

#[derive(Clone, Copy)]
struct TalliedRows<'a, S, V> {
    samples: &'a [S],
    limits: &'a [V],
    gaps: &'a Gaps,
}

impl<S: Sample<Value = V>, V: Real> TalliedRows<'_, S, V> {
    /// Updates each cell's two states with its value, whether that is present, and its limit.
    fn fold<T: Copy>(
        self,
        states: &mut [T],
        counts: &mut [u32],
        update: impl Fn(T, u32, V, bool, V) -> (T, u32) + Copy,
    ) {
        let (markers, cells) = (Markers::of(self.gaps), counts.len());
        let undeclared = vectorised(
            #[inline(always)]
            move || {
                let mut undeclared = false;
                let strips = states.chunks_mut(STRIP).zip(counts.chunks_mut(STRIP));
                for (strip, ((states, counts), limits)) in
                    strips.zip(self.limits.chunks(STRIP).cycle()).enumerate()
                {
                    for row in self.samples.chunks(cells) {
                        undeclared |= fold_strip(
                            &row[strip * STRIP..],
                            limits,
                            states,
                            counts,
                            markers,
                            update,
                        );
                    }
                }
                undeclared
            },
        );
        self.gaps.report(undeclared);
    }
}

/// A function of its own, so that the compiler knows that the slices do not overlap.
#[inline(always)]
fn fold_strip<S: Sample<Value = V>, V: Real, T: Copy>(
    row: &[S],
    limits: &[V],
    states: &mut [T],
    counts: &mut [u32],
    markers: Markers<V>,
    update: impl Fn(T, u32, V, bool, V) -> (T, u32),
) -> bool {
    let cells = counts.len();
    let (row, limits, states) = (&row[..cells], &limits[..cells], &mut states[..cells]);
    let mut declared = 0;
    for cell in 0..cells {
        let value = row[cell].load();
        (states[cell], counts[cell]) =
            update(states[cell], counts[cell], value, markers.is_present(value), limits[cell]);
        declared += u32::from(markers.is_declared(value));
    }
    declared as usize != cells
}

/// Adds the rows afresh, as a running sum would carry rounding errors through the series.
fn keep_greatest_sums(rows: &[f64], sums: &mut [f64], greatest: &mut [f64]) {
    vectorised(
        #[inline(always)]
        move || {
            sums.fill(0.0);
            for row in rows.chunks(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            for (greatest, &sum) in greatest.iter_mut().zip(&*sums) {
                *greatest = if sum > *greatest { sum } else { *greatest };
            }
        },
    );
}
