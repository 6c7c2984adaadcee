//! Sums of packed shorts, added as integers and unpacked once for each result of a block.

use super::{Columns, Rows};
use crate::simd::vectorised;

/// Columns summed at a time, whose sums stay in the first-level cache.
const STRIP: usize = 1024;
/// The sums of this many rows fit 32 bits.
const MAX_ROWS: usize = 1 << 15;

#[derive(Clone, Copy)]
pub struct ShortPacking {
    pub scale: f64,
    pub offset: f64,
    /// The numbers that stand for missing values: one that an attribute declares, and one that none does.
    pub declared: Option<i16>,
    pub implied: Option<i16>,
}

impl ShortPacking {
    /// Takes a sum of stored numbers into a state, with their count negated: taking 0.0 away leaves
    /// the -0.0 of an empty state as it is.
    #[inline(always)]
    fn add(self, total: &mut f64, counted: &mut f64, sum: f64, less: f64) {
        let more = self.total(sum / -less, -less);
        *total += if less < 0.0 { more } else { -0.0 };
        *counted -= less;
    }

    /// Through their mean, equal values give exactly what each unpacks to, so a dry cell stays 0.
    #[inline(always)]
    fn total(self, mean: f64, count: f64) -> f64 {
        (mean * self.scale + self.offset) * count
    }

    /// A marker that is absent equals no short.
    #[inline(always)]
    fn markers(self) -> [i32; 2] {
        [self.declared, self.implied].map(|marker| marker.map_or(i32::MAX, i32::from))
    }
}

/// Adds native `values`, without weights, to the states of a sum. True if an implied gap was skipped.
pub fn add(states: &mut [f64], values: &[i16], packing: ShortPacking, rows: &Rows) -> bool {
    let (totals, counts) = states.split_at_mut(states.len() / 2);
    let Columns { len, kept, .. } = rows.columns;
    vectorised(
        #[inline(always)]
        move || {
            let (mut sums, mut present, mut remark) = ([0; STRIP], [0; STRIP], false);
            for outer in &rows.kept {
                for first in (0..len).step_by(STRIP) {
                    let width = STRIP.min(len - first);
                    let (sums, present) = (&mut sums[..width], &mut present[..width]);
                    let output = outer.output + if kept { first } else { 0 };
                    let (totals, counts) = (&mut totals[output..], &mut counts[output..]);
                    for run in rows.reduced.chunks(MAX_ROWS) {
                        let strips =
                            run.iter().map(|it| &values[outer.value + it.value + first..][..width]);
                        let may_have_gaps = sum_all(strips.clone(), packing, sums);
                        if kept && !may_have_gaps && run.len().is_power_of_two() {
                            add_whole(totals, counts, sums, run.len() as f64, packing);
                            continue;
                        }
                        present.fill(run.len() as i32);
                        remark |= may_have_gaps && take_gaps_out(strips, packing, sums, present);
                        add_counted(totals, counts, (sums, present), kept, packing);
                    }
                }
            }
            remark
        },
    )
}

/// Sums each column, markers and all. False if the values' extent rules markers out.
#[inline(always)]
fn sum_all<'a>(
    rows: impl Iterator<Item = &'a [i16]>,
    packing: ShortPacking,
    sums: &mut [i32],
) -> bool {
    let (mut least, mut greatest) = (i16::MAX, i16::MIN);
    sums.fill(0);
    for row in rows {
        for &value in row {
            (least, greatest) = (least.min(value), greatest.max(value));
        }
        for (sum, &value) in sums.iter_mut().zip(row) {
            *sum += i32::from(value);
        }
    }
    packing.markers().iter().any(|marker| (least.into()..=greatest.into()).contains(marker))
}

/// True if one of the gaps was implied.
#[inline(always)]
fn take_gaps_out<'a>(
    rows: impl Iterator<Item = &'a [i16]>,
    packing: ShortPacking,
    sums: &mut [i32],
    present: &mut [i32],
) -> bool {
    let ([declared, implied], mut remark) = (packing.markers(), 0);
    for row in rows {
        for ((sum, count), &value) in sums.iter_mut().zip(&mut *present).zip(row) {
            let value = i32::from(value);
            let is_missing = (value == declared) | (value == implied);
            *sum -= if is_missing { value } else { 0 };
            *count -= i32::from(is_missing);
            remark |= i32::from(is_missing & (value != declared));
        }
    }
    remark != 0
}

/// [`add_counted`] for one `count` that is a power of two, whose inverse gives the same bits.
#[inline(always)]
fn add_whole(
    totals: &mut [f64],
    counts: &mut [f64],
    sums: &[i32],
    count: f64,
    packing: ShortPacking,
) {
    let share = 1.0 / count;
    for ((total, counted), &sum) in totals.iter_mut().zip(counts).zip(sums) {
        *total += packing.total(f64::from(sum) * share, count);
        *counted += count;
    }
}

/// Adds each column to a state of its own if they are `kept`, and otherwise all to the first.
#[inline(always)]
fn add_counted(
    totals: &mut [f64],
    counts: &mut [f64],
    (sums, present): (&[i32], &[i32]),
    kept: bool,
    packing: ShortPacking,
) {
    if !kept {
        let [sum, count] =
            [sums, present].map(|all| all.iter().map(|&it| i64::from(it)).sum::<i64>());
        return packing.add(&mut totals[0], &mut counts[0], sum as f64, (-count) as f64);
    }
    for ((total, counted), (&sum, &count)) in
        totals.iter_mut().zip(counts).zip(sums.iter().zip(present))
    {
        packing.add(total, counted, sum.into(), (-count).into());
    }
}
