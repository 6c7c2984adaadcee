//! Joins runs across segments. Each segment is scanned alone, so threads still share a series.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Span, Values, Work};

struct SpanningRuns {
    /// Floats by segment and cell: the longest run that a break in the segment ends, NaN if it has
    /// too few values; the run before its first break, NaN if it has none; the run after its last.
    parts: Vec<FieldRef>,
    /// For each segment, whether its first step follows the last of the one before.
    adjoining: Vec<bool>,
}

/// The longest run that ends in each segment. NaN for a segment that one run passes right through,
/// since 0 would say the opposite of what happened.
pub fn joined(parts: Vec<FieldRef>, adjoining: Vec<bool>) -> FieldRef {
    Arc::new(SpanningRuns { parts, adjoining })
}

impl SpanningRuns {
    fn all_segments(&self, region: &Region) -> Region {
        region.with(0, Span::new(0, self.shape()[0]))
    }
}

impl Field for SpanningRuns {
    fn ty(&self) -> DataType {
        DataType::Float
    }

    fn shape(&self) -> &[usize] {
        self.parts[0].shape()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.parts.iter().collect()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let whole = self.all_segments(region);
        let read = |part: usize| self.parts[part].read(&whole).map(Values::into_native);
        let (mut longest, heads, tails) = (read(0)?, read(1)?, read(2)?);
        let (heads, tails) = (heads.as_slice::<f32>(), tails.as_slice::<f32>());
        let opening = |at: usize| if heads[at].is_nan() { tails[at] } else { heads[at] };
        let cells = whole.elements() / self.shape()[0];
        let mut carried = vec![0.0; cells];
        for (at, longest) in longest.as_mut_slice::<f32>().iter_mut().enumerate() {
            let (run, is_unbroken) = (&mut carried[at % cells], heads[at].is_nan());
            let first = *run + opening(at);
            let last = if is_unbroken { first } else { tails[at] };
            let goes_on =
                self.adjoining.get(at / cells + 1) == Some(&true) && opening(at + cells) > 0.0;
            *run = if goes_on { last } else { 0.0 };
            *longest = match goes_on {
                _ if longest.is_nan() => f32::NAN,
                true if is_unbroken => f32::NAN,
                true => longest.max(first),
                false => longest.max(first).max(last),
            };
        }
        Ok(longest.slice(&whole.shape(), &Region::whole(&whole.shape()).with(0, region[0])))
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        let whole = self.all_segments(region);
        self.parts.iter().for_each(|part| part.cost(&whole, work));
        work.add(Effort::GatherElements, whole.elements());
        work.hold((self.parts.len() + 1) * whole.elements() * size_of::<f32>());
    }

    fn grain(&self) -> Vec<Cut> {
        let mut grain = vec![Cut::ANYWHERE; self.shape().len()];
        grain[0] = Cut::every(self.shape()[0]);
        grain
    }
}
