//! A field that notes the range of the values that pass through it.

use std::sync::Mutex;

use super::decode::Decoded;
use super::mapped::watched;
use super::real::extremes;
use crate::dataset::{ByteOrder, DataType, Values};
use crate::kernel::{Swapped32, Swapped64};
use crate::plan::notices::Notices;
use crate::resources::locked;

/// `values` as floats or doubles. What is read of them widens [`Notices::range_of`] `name`, but only
/// until `is_enough` holds of the least and the greatest value so far.
pub fn watch_range(
    values: &Decoded,
    name: &str,
    notices: &Notices,
    is_enough: impl Fn([f64; 2]) -> bool + Send + Sync + 'static,
) -> Decoded {
    let Decoded { field, gaps } = values.to_real();
    let (name, notices, own_gaps) = (name.to_owned(), notices.clone(), gaps.clone());
    let seen = Mutex::new([f64::INFINITY, f64::NEG_INFINITY]);
    let watch = move |block: &Values| {
        if is_enough(*locked(&seen)) {
            return;
        }
        let [low, high] = match (block.ty(), block.order() == ByteOrder::NATIVE) {
            (DataType::Float, true) => extremes(block.words::<f32>(), &own_gaps),
            (DataType::Float, false) => extremes(block.words::<Swapped32>(), &own_gaps),
            (_, true) => extremes(block.words::<f64>(), &own_gaps),
            (_, false) => extremes(block.words::<Swapped64>(), &own_gaps),
        };
        let mut seen = locked(&seen);
        if low < seen[0] || high > seen[1] {
            *seen = [seen[0].min(low), seen[1].max(high)];
            seen.iter().for_each(|&value| notices.reach(&name, value));
        }
    };
    Decoded { field: watched(field, watch), gaps }
}
