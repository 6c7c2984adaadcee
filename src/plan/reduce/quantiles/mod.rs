//! Exact quantiles in bounded memory.
//!
//! Where the inputs of one result fit in a tile, they are `held` and selected from. Longer ones are
//! read several times, each time to find more `digits` of the results.

mod digits;
mod held;
mod inputs;

use std::sync::Arc;

use self::inputs::RankedInputs;
use super::Reduction;
use crate::dataset::FieldRef;
use crate::plan::{Scratch, Store};

/// The most that the inputs of one result take, with their weights, if they are held.
const MAX_HELD_BYTES: usize = 4 << 20;

/// A field for each quantile, which fills one of `arrays`.
pub fn fields(
    label: &str,
    reduction: &Reduction,
    arrays: Vec<Arc<Scratch>>,
    store: Store,
) -> Vec<FieldRef> {
    let inputs = RankedInputs::new(label, reduction, store);
    match inputs.length * inputs.element_bytes() <= MAX_HELD_BYTES {
        true => held::fields(inputs, arrays),
        false => digits::fields(inputs, arrays),
    }
}
