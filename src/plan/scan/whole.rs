//! Any function of a cell's whole series, for series short enough to be held.

use std::ops::Range;
use std::slice::Chunks;

use anyhow::Result;

use super::job::{ScanState, Scanner};
use crate::dataset::strided::StridedLayout;
use crate::dataset::{DataType, Effort, FieldRef, Region, Span, Values, Work};
use crate::plan::fields::Gaps;

pub type SeriesFunction = Box<dyn Fn(Chunks<f32>) -> Result<Vec<f64>> + Send + Sync>;

/// See [`Along::map`](super::Along::map).
pub struct WholeSeries {
    pub length: usize,
    pub results: usize,
    pub steps: usize,
    pub also_reads: Vec<FieldRef>,
    pub function: SeriesFunction,
}

impl Scanner for WholeSeries {
    fn results(&self) -> Vec<DataType> {
        vec![DataType::Double; self.results]
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.also_reads.iter().collect()
    }

    fn state_bytes(&self, _size: usize) -> usize {
        2 * self.length * size_of::<f32>()
    }

    fn cost(&self, cells: usize, steps: usize, work: &mut Work) {
        work.add(Effort::GatherElements, cells * steps);
        work.add(Effort::ScalarSteps, cells * self.steps);
        work.flops += 8 * (cells * steps) as u64;
    }

    fn start<'a>(
        &'a self,
        _ty: DataType,
        gaps: &'a Gaps,
        cells: &Region,
        _segments: Range<usize>,
    ) -> Result<Box<dyn ScanState + 'a>> {
        let cells = cells.elements();
        let rows = Values::unfilled(DataType::Float, self.length * cells);
        Ok(Box::new(Collecting { scanner: self, gaps, cells, rows }))
    }
}

struct Collecting<'a> {
    scanner: &'a WholeSeries,
    gaps: &'a Gaps,
    cells: usize,
    rows: Values,
}

impl ScanState for Collecting<'_> {
    fn add(&mut self, steps: Range<usize>, rows: Values) {
        let place = Region::from(vec![steps.into(), Span::new(0, self.cells)]);
        self.rows.paste(&[self.scanner.length, self.cells], &place, self.gaps.fill(rows, f32::NAN));
    }

    fn finish(self: Box<Self>) -> Result<Vec<Values>> {
        let WholeSeries { length, results, function, .. } = self.scanner;
        let by_cell =
            StridedLayout { offset: 0, strides: [1, self.cells as isize].into_iter().collect() };
        let series = self.rows.gather(&[self.cells, *length], &by_cell);
        let found = function(series.as_slice().chunks(*length))?;
        let result = |at: usize| {
            Values::from_slice(&found[at..].iter().step_by(*results).copied().collect::<Vec<_>>())
        };
        Ok((0..*results).map(result).collect())
    }
}
