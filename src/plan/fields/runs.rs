//! A field that is kept as runs of equal values, such as the share of each cell that a region covers.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use crate::dataset::strided::StridedLayout;
use crate::dataset::{DataType, Effort, Field, FieldRef, Region, Values, Work};

/// Rising ranges of elements in row-major order, each with its value.
pub type ValueRuns = Arc<[(Range<usize>, f64)]>;

struct RunField {
    shape: Vec<usize>,
    runs: ValueRuns,
}

/// Doubles, which are 0 outside the runs. `shape` has at least one axis.
pub fn of_runs(shape: &[usize], runs: ValueRuns) -> FieldRef {
    Arc::new(RunField { shape: shape.to_vec(), runs })
}

impl Field for RunField {
    fn ty(&self) -> DataType {
        DataType::Double
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let (mut values, last) = (vec![0.0; region.elements()], region.len() - 1);
        let starts = StridedLayout::of_region(&self.shape, region).offsets(&region.shape()[..last]);
        for (row, start) in values.chunks_mut(region[last].len.max(1)).zip(starts) {
            let span = crate::dataset::Span { start, ..region[last] };
            let from = self.runs.partition_point(|(run, _)| run.end <= start);
            for (run, value) in
                self.runs[from..].iter().take_while(|(run, _)| run.start < span.end())
            {
                if let Some((at, inside)) = span.within(run.clone()) {
                    row[at..][..inside.len].fill(*value);
                }
            }
        }
        Ok(Values::from_slice(&values))
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::PassBytes, 2 * region.elements() * size_of::<f64>());
    }
}
