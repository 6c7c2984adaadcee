//! The states of running windows, in a fixed number of steps each however wide they are.
//!
//! The rows are cut into segments as long as a window. A window is the tail of one segment merged
//! with the head of the next, so nothing is ever subtracted and no rounding error is carried along.

use std::ops::Range;

use super::Scalar;
use super::accumulate::{FoldStep, Skip};
use super::fold::{Fold, FoldState};
use crate::simd::vectorised;

const LANES: usize = 16;

/// The windows that begin in one segment.
pub struct WindowRows<'a, V> {
    /// From the first window's first row to the last window's last, with a weight for each.
    pub rows: &'a [&'a [V]],
    pub weights: &'a [f64],
    pub width: usize,
    /// How many of the rows lie in the segment.
    pub in_segment: usize,
    pub columns: Range<usize>,
    pub skip: Skip,
}

/// Fills `states` by window and column. True if a value other than the declared one was skipped.
pub(super) fn slide<F: Fold, V: Scalar>(states: &mut [f64], block: &WindowRows<V>) -> bool {
    vectorised(
        #[inline(always)]
        move || {
            let (whole, mut remark) = (block.columns.len() / LANES * LANES, 0);
            for column in (0..whole).step_by(LANES) {
                remark |= slide_lanes::<F, V, LANES>(states, block, column);
            }
            for column in whole..block.columns.len() {
                remark |= slide_lanes::<F, V, 1>(states, block, column);
            }
            remark != 0
        },
    )
}

#[inline(always)]
fn slide_lanes<F: Fold, V: Scalar, const N: usize>(
    states: &mut [f64],
    block: &WindowRows<V>,
    column: usize,
) -> u32 {
    let WindowRows { rows, weights, width, in_segment, .. } = *block;
    let (columns, windows) = (block.columns.len(), rows.len() + 1 - width);
    let (step, mut remarks) = (FoldStep::new(block.skip), [0; N]);
    let first = block.columns.start + column;
    let at = |plane: usize, window: usize| (plane * windows + window) * columns + column;
    let empty = F::EMPTY.map(|empty| [empty; N]);

    let mut tail = empty;
    for row in (0..in_segment).rev() {
        take::<F, V, N>(&mut tail, &rows[row][first..], weights[row], step, &mut remarks);
        for plane in (0..F::PLANES).filter(|_| row < windows) {
            states[at(plane, row)..][..N].copy_from_slice(&tail[plane]);
        }
    }
    let mut head = empty;
    for row in in_segment..rows.len() {
        take::<F, V, N>(&mut head, &rows[row][first..], weights[row], step, &mut remarks);
        let Some(window) = (row + 1).checked_sub(width) else { continue };
        for plane in 0..F::PLANES {
            tail[plane].copy_from_slice(&states[at(plane, window)..][..N]);
        }
        for lane in 0..N {
            let whole = F::merge(state(&tail, lane), state(&head, lane));
            (0..F::PLANES).for_each(
                #[inline(always)]
                |plane| tail[plane][lane] = whole[plane],
            );
        }
        for plane in 0..F::PLANES {
            states[at(plane, window)..][..N].copy_from_slice(&tail[plane]);
        }
    }
    remarks.into_iter().fold(0, |all, remark| all | remark)
}

#[inline(always)]
fn state<const N: usize>(held: &[[f64; N]; 4], lane: usize) -> FoldState {
    [held[0][lane], held[1][lane], held[2][lane], held[3][lane]]
}

#[inline(always)]
fn take<F: Fold, V: Scalar, const N: usize>(
    held: &mut [[f64; N]; 4],
    values: &[V],
    weight: f64,
    step: FoldStep<V>,
    remarks: &mut [u32; N],
) {
    let values = &values[..N];
    for lane in 0..N {
        let mut own = state(held, lane);
        remarks[lane] |= step.take::<F>(&mut own, values[lane], weight);
        (0..F::PLANES).for_each(
            #[inline(always)]
            |plane| held[plane][lane] = own[plane],
        );
    }
}
