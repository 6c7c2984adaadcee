//! The job that finds, in one pass, all that packing must know of a variable's values.

use std::sync::Arc;

use anyhow::Result;

use crate::dataset::{DataType, Effort, Field, FieldRef, Region, Values, Work};
use crate::plan::{BLOCK_BYTES, Decoded, Destination, Gaps, Job, Scratch, Sink, Tiling};
use crate::simd::vectorised;

const BLOCKS_PER_PART: usize = 32;
const LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PackingRange {
    /// `least` is above `greatest` if there are no values.
    pub least: f64,
    pub greatest: f64,
    pub has_gaps: bool,
}

impl PackingRange {
    const EMPTY: Self = Self { least: f64::INFINITY, greatest: f64::NEG_INFINITY, has_gaps: false };

    /// What a [`Survey`] has found.
    pub fn read(scratch: &Scratch) -> Result<Self> {
        Ok(Self::from_values(&scratch.read_all()?))
    }

    /// NaN is a gap.
    fn of(values: &[f64]) -> Self {
        let mut lanes = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES], [0u64; LANES]);
        let (rows, rest) = values.as_chunks::<LANES>();
        let (least, greatest, gaps) = vectorised(
            #[inline(always)]
            move || {
                for row in rows {
                    for (lane, &value) in row.iter().enumerate() {
                        lanes.0[lane] = if value < lanes.0[lane] { value } else { lanes.0[lane] };
                        lanes.1[lane] = if value > lanes.1[lane] { value } else { lanes.1[lane] };
                        lanes.2[lane] |= u64::from(value.is_nan());
                    }
                }
                lanes
            },
        );
        Self {
            least: least.iter().chain(rest).copied().fold(f64::INFINITY, f64::min),
            greatest: greatest.iter().chain(rest).copied().fold(f64::NEG_INFINITY, f64::max),
            has_gaps: gaps.contains(&1) || rest.iter().any(|value| value.is_nan()),
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            has_gaps: self.has_gaps || other.has_gaps,
        }
    }

    fn from_values(values: &Values) -> Self {
        let numbers = values.as_slice::<f64>();
        Self { least: numbers[0], greatest: numbers[1], has_gaps: numbers[2] != 0.0 }
    }

    fn to_values(self) -> Values {
        Values::from_slice(&[self.least, self.greatest, f64::from(self.has_gaps)])
    }
}

pub struct Survey {
    label: String,
    /// Doubles, NaN where missing.
    field: FieldRef,
    blocks: Tiling,
    found: Arc<Scratch>,
}

impl Survey {
    /// The job, and where [`PackingRange::read`] finds its result.
    pub fn new(label: String, values: &Decoded) -> (Self, Arc<Scratch>) {
        let field = values.remarked(DataType::Double, Gaps::NAN).field;
        let blocks = Tiling::blocks(field.shape(), field.grain(), BLOCK_BYTES / size_of::<f64>());
        let found = Scratch::new(DataType::Double, &[3]);
        (Self { label, field, blocks, found: found.clone() }, found)
    }

    fn regions(&self, part: usize) -> impl Iterator<Item = Region> {
        let share = self.blocks.count().div_ceil(self.parts());
        (part * share..self.blocks.count()).take(share).map(|index| self.blocks.region(index))
    }
}

impl Job for Survey {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        vec![Destination::Scratch(self.found.clone())]
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.field]
    }

    fn tiles(&self) -> usize {
        1
    }

    fn parts(&self) -> usize {
        let bytes = self.field.elements() * size_of::<f64>();
        bytes.div_ceil(BLOCKS_PER_PART * BLOCK_BYTES).min(self.blocks.count()).max(1)
    }

    fn run(&self, _tile: usize, part: usize, _sink: &dyn Sink) -> Result<Option<Values>> {
        let mut extent = PackingRange::EMPTY;
        for region in self.regions(part) {
            extent = extent.join(PackingRange::of(self.field.read(&region)?.as_slice()));
        }
        Ok(Some(extent.to_values()))
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        *earlier =
            PackingRange::from_values(earlier).join(PackingRange::from_values(later)).to_values();
    }

    fn finish(&self, _tile: usize, merged: Values, sink: &dyn Sink) -> Result<()> {
        sink.write(&Destination::Scratch(self.found.clone()), &Region::whole(&[3]), merged)
    }

    fn cost(&self, _tile: usize, part: usize, work: &mut Work) {
        for region in self.regions(part) {
            self.field.cost(&region, work);
            work.add(Effort::ReduceElements, region.elements());
            work.flops += 2 * region.elements() as u64;
        }
    }
}
