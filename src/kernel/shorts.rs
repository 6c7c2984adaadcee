//! Sums of packed shorts, added as integers and unpacked once for each result of a block.

use super::Rows;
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

/// Adds native `values`, without weights, to the states of a sum. True if an implied gap was skipped.
pub fn add(states: &mut [f64], values: &[i16], packing: ShortPacking, rows: &Rows) -> bool {
    let (totals, counts) = states.split_at_mut(states.len() / 2);
    let (len, is_kept) = (rows.columns.len, rows.columns.kept);
    let [declared, implied] =
        [packing.declared, packing.implied].map(|it| it.map_or(i32::MAX, i32::from));
    let (mut sums, mut present, mut remark) = ([0_i32; STRIP], [0_i32; STRIP], 0);
    // Equal values give exactly what each unpacks to, so that a dry cell's mean stays 0.
    let unpacked = |mean: f64, count: f64| (mean * packing.scale + packing.offset) * count;
    vectorised(
        #[inline(always)]
        || {
            for outer in &rows.kept {
                for first in (0..len).step_by(STRIP) {
                    let width = STRIP.min(len - first);
                    let (sums, present) = (&mut sums[..width], &mut present[..width]);
                    for run in rows.reduced.chunks(MAX_ROWS) {
                        let row =
                            |at: usize| &values[outer.value + run[at].value + first..][..width];
                        let (mut least, mut greatest) = (i16::MAX, i16::MIN);
                        sums.fill(0);
                        for at in 0..run.len() {
                            for &value in row(at) {
                                (least, greatest) = (least.min(value), greatest.max(value));
                            }
                            for (sum, &value) in sums.iter_mut().zip(row(at)) {
                                *sum += i32::from(value);
                            }
                        }
                        let extent = i32::from(least)..=i32::from(greatest);
                        let is_whole = !extent.contains(&declared) && !extent.contains(&implied);
                        let (output, count) =
                            (outer.output + first * usize::from(is_kept), run.len() as f64);
                        // Dividing by a power of two is exact, so this gives the same bits as below.
                        if is_whole && is_kept && run.len().is_power_of_two() {
                            let (states, share) = (
                                totals[output..].iter_mut().zip(&mut counts[output..]),
                                1.0 / count,
                            );
                            for ((total, counted), &sum) in states.zip(&*sums) {
                                *total += unpacked(f64::from(sum) * share, count);
                                *counted += count;
                            }
                            continue;
                        }
                        present.fill(run.len() as i32);
                        for at in (0..run.len()).filter(|_| !is_whole) {
                            for ((sum, count), &value) in
                                sums.iter_mut().zip(&mut *present).zip(row(at))
                            {
                                let value = i32::from(value);
                                let is_missing = (value == declared) | (value == implied);
                                *sum -= if is_missing { value } else { 0 };
                                *count -= i32::from(is_missing);
                                remark |= i32::from(is_missing & (value != declared));
                            }
                        }
                        // Taking 0.0 away leaves the -0.0 of an empty state as it is.
                        let add = |total: &mut f64, counted: &mut f64, sum: f64, less: f64| {
                            let more = unpacked(sum / -less, -less);
                            *total += if less < 0.0 { more } else { -0.0 };
                            *counted -= less;
                        };
                        if is_kept {
                            let states = totals[output..].iter_mut().zip(&mut counts[output..]);
                            for ((total, counted), (&sum, &count)) in
                                states.zip(sums.iter().zip(&*present))
                            {
                                add(total, counted, sum.into(), (-count).into());
                            }
                        } else {
                            let [sum, count] = [&*sums, &*present]
                                .map(|all| all.iter().map(|&it| i64::from(it)).sum::<i64>());
                            add(
                                &mut totals[output],
                                &mut counts[output],
                                sum as f64,
                                (-count) as f64,
                            );
                        }
                    }
                }
            }
        },
    );
    remark != 0
}
