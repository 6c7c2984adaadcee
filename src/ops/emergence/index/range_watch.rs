//! Notices a threshold that every value passes or none does, as when Celsius meets kelvin.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

use super::tally::{Real, extremes};
use crate::dataset::{DataType, Field, Region, Span, Values};
use crate::io::locked;
use crate::kernel::Sample;
use crate::plan::{Destination, Gaps, Scratch, Sink};

const NOTHING: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// Follows the data's range only until that holds the threshold, which is usually at once.
pub struct RangeWatch {
    threshold: f64,
    below: bool,
    seen: Mutex<[f64; 2]>,
    /// What had been seen as each tile ended, which is how ranks pool their ranges.
    pub by_tile: Arc<Scratch>,
}

/// The range of data that lies all on one side of the threshold.
pub struct OneSided {
    pub threshold: f64,
    pub range: [f64; 2],
    pub all_pass: bool,
}

impl RangeWatch {
    pub fn new(threshold: f64, ty: DataType, below: bool, tiles: usize) -> Self {
        let threshold = if ty == DataType::Float { f64::from(threshold as f32) } else { threshold };
        Self {
            threshold,
            below,
            seen: Mutex::new(NOTHING),
            by_tile: Scratch::new(DataType::Double, &[tiles, 2]),
        }
    }

    pub fn observe<S: Sample<Value = V>, V: Real>(&self, block: &[S], gaps: &Gaps) {
        let seen = *self.seen();
        if !self.is_divided(seen) {
            let found = extremes(block, gaps);
            let mut seen = self.seen();
            *seen = union(*seen, found);
        }
    }

    pub fn record(&self, tile: usize, sink: &dyn Sink) -> Result<()> {
        let (region, seen) =
            (Region::from(vec![Span::new(tile, 1), Span::new(0, 2)]), *self.seen());
        sink.write(&Destination::Scratch(self.by_tile.clone()), &region, Values::from_slice(&seen))
    }

    /// Asked once every tile has ended.
    pub fn verdict(&self) -> Result<Option<OneSided>> {
        let ranges = self.by_tile.read_all()?;
        let range = ranges.as_slice::<f64>().as_chunks().0.iter().copied().fold(NOTHING, union);
        Ok((range != NOTHING && !self.is_divided(range)).then(|| OneSided {
            threshold: self.threshold,
            range,
            all_pass: self.passes(range[0]),
        }))
    }

    fn passes(&self, value: f64) -> bool {
        if self.below { value < self.threshold } else { value > self.threshold }
    }

    fn is_divided(&self, [low, high]: [f64; 2]) -> bool {
        low <= high && self.passes(low) != self.passes(high)
    }

    fn seen(&self) -> MutexGuard<'_, [f64; 2]> {
        locked(&self.seen)
    }
}

fn union(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}
