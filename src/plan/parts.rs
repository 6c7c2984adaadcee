//! A field that is read part after part in an order that its storage may not suit.

use super::Tiling;
use super::transfer::rechunked;
use crate::dataset::{Effort, FieldRef, Region, Work};
use crate::resources::budget;

/// What the cache of inflated chunks can be trusted to keep.
const MAX_CACHED_BYTES: usize = 40 << 20;
const MAX_CACHED_CHUNKS: u64 = 400;

/// `field`, or a copy that reads it only once, for reading in row-major order in parts like
/// `first`. So many `fields` are read in turn, and share the cache.
pub fn in_parts(label: &str, field: FieldRef, first: &Region, fields: usize) -> FieldRef {
    let whole = Region::whole(field.shape());
    if field.ty().size().is_none() || first.elements() == whole.elements() {
        return field;
    }
    let cost = |region: &Region| {
        let mut work = Work::default();
        field.cost(region, &mut work);
        work
    };
    // The chunks that the first part touches, and all that are read before those are used up.
    let chunks = Tiling::new(field.shape(), field.grain());
    let (mut touched, mut reused, mut is_cut) = (first.clone(), first.clone(), false);
    for (axis, span) in first.iter().enumerate() {
        touched[axis].len = span.len.next_multiple_of(chunks.extent(axis)).min(whole[axis].len);
        reused[axis] = if is_cut { whole[axis] } else { touched[axis] };
        is_cut |= span.len < chunks.extent(axis);
    }
    let kept = cost(&reused);
    let inflated = kept.count(Effort::InflateBytes) + kept.count(Effort::UnzstdBytes);
    let fits = inflated as usize * fields <= MAX_CACHED_BYTES.min(budget().target() / 4)
        && kept.count(Effort::DecodedChunks) * fields as u64 <= MAX_CACHED_CHUNKS;
    if inflated > 0 && (fits || !is_cut) {
        return field;
    }
    let side = |axis: usize| Some(first[axis].len).filter(|&len| len < whole[axis].len);
    let sides: Vec<_> = (0..first.len()).map(side).collect();
    let work = cost(if inflated > 0 { &touched } else { first });
    rechunked(label, field, &sides, &work, first.elements())
}
