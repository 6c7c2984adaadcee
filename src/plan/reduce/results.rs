//! The results of any reduction as fields, from whichever jobs it takes.

use super::{Presence, Reduce, Reduction, quantiles, windows};
use crate::cf::ValueKind;
use crate::dataset::{DataType, FieldRef, InMemory, Values};
use crate::kernel::Statistic;
use crate::plan::staged::staged;
use crate::plan::{
    Comparison, Decoded, Destination, Gaps, Operation, Scratch, Store, blanked, combine, repeated,
    reshaped,
};

/// The result of `reduction` as a field, in the encoding of `store`. Messages call it `label`.
pub fn reduce(label: &str, reduction: Reduction, store: Store) -> FieldRef {
    reduce_to_several(label, reduction, vec![store]).remove(0)
}

/// The same for a reduction that has one result for each of `stores`.
pub fn reduce_to_several(
    label: &str,
    mut reduction: Reduction,
    stores: Vec<Store>,
) -> Vec<FieldRef> {
    let shape = reduction.shape();
    let filled = reduction.voids.take().map(|(axis, voids)| {
        let keep: Vec<u8> = voids.iter().map(|&is_void| u8::from(!is_void)).collect();
        repeated(InMemory::field(&[keep.len()], Values::from_slice(&keep)), &shape, &[axis])
    });
    let enough = reduction.presence.take().map(|presence| enough(label, &reduction, presence));
    let mut results = unblanked(label, reduction, &stores);
    for keep in filled.into_iter().chain(enough) {
        for (result, store) in results.iter_mut().zip(&stores) {
            *result = blanked(result.clone(), keep.clone(), store.gap());
        }
    }
    results
}

fn unblanked(label: &str, reduction: Reduction, stores: &[Store]) -> Vec<FieldRef> {
    let shape = reduction.shape();
    if let Some(window) = reduction.window {
        if windows::slides(&reduction, window) {
            return vec![windows::sliding(label, &reduction, window, stores[0].clone())];
        }
        let results = unblanked(label, windows::stacked(label, reduction, window), stores);
        return results.into_iter().map(|result| reshaped(result, &shape)).collect();
    }
    let arrays: Vec<_> =
        stores.iter().map(|store| Scratch::new(store.encoding.stored, &shape)).collect();
    if reduction.statistic == Statistic::Quantiles {
        return quantiles::fields(label, &reduction, arrays, stores[0].clone());
    }
    let results = arrays.iter().cloned().map(Destination::Scratch).zip(stores.to_vec()).collect();
    staged(Reduce::new(label.to_owned(), reduction, results, shape), arrays)
}

/// For each result, 1 if enough of its values are present and 0 if not.
fn enough(label: &str, reduction: &Reduction, presence: Presence) -> FieldRef {
    let Presence { least_share, mut values, masks } = presence;
    let shape = values.field.shape().to_vec();
    if let Some(x) = &reduction.paired {
        let x = Decoded { field: x.spread(&shape), gaps: Gaps::NAN };
        values = values.only_where(x.compare(Comparison::GreaterOrEqual, f64::NEG_INFINITY));
    }
    let count = |input: Decoded| {
        let input = masks.iter().fold(input, |input, mask| input.only_where(mask.spread(&shape)));
        let (statistic, kind, quantiles) = (Statistic::Count, ValueKind::Plain, Vec::new());
        let count = Reduction {
            input,
            statistic,
            kind,
            quantiles,
            mask: None,
            paired: None,
            ..reduction.clone()
        };
        Decoded { field: reduce(label, count, Store::floats(DataType::Double)), gaps: Gaps::NAN }
    };
    let everywhere = repeated(InMemory::field(&[], Values::from_slice(&[1.0_f32])), &shape, &[]);
    let [present, possible] = [values, Decoded::complete(everywhere)].map(count);
    let share =
        combine(Operation::Divide, &present, &possible, DataType::Double, Default::default());
    share.compare(Comparison::GreaterOrEqual, least_share)
}
