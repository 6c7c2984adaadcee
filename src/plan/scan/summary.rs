//! One number for each segment of a series, such as a year's hot days or its wettest week.

use std::marker::PhantomData;
use std::ops::Range;

use anyhow::Result;

use super::job::{ScanState, Scanner};
use super::tally::{Summary, Tally};
use crate::dataset::{ByteOrder, DataType, Effort, FieldRef, Region, Values, Work};
use crate::kernel::{Sample, Swapped32, Swapped64};
use crate::plan::fields::{Gaps, Real};

pub struct Segment {
    pub steps: Range<usize>,
    /// The values that a cell needs for the segment to count.
    pub needed: usize,
}

#[derive(Clone)]
pub enum Threshold {
    None,
    Fixed(f64),
    /// Doubles, one for each cell.
    ByCell(FieldRef),
}

pub struct Summaries {
    pub summary: Summary,
    pub threshold: Threshold,
    pub segments: Vec<Segment>,
    pub follows: Vec<bool>,
}

impl Scanner for Summaries {
    fn results(&self) -> Vec<DataType> {
        vec![DataType::Float; if self.summary.spans() { 3 } else { 1 }]
    }

    fn is_segmented(&self) -> bool {
        true
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        if let Threshold::ByCell(field) = &self.threshold { vec![field] } else { Vec::new() }
    }

    fn state_bytes(&self, _size: usize) -> usize {
        12 + 8 * (self.summary.window() + self.summary.window().min(1))
    }

    fn cost(&self, cells: usize, steps: usize, work: &mut Work) {
        let operations = cells * steps * (self.summary.window() + 1);
        work.add(Effort::ReduceElements, operations);
        work.add(
            Effort::ConvertElements,
            cells * (steps * self.segments.len()).div_ceil(self.follows.len().max(1)),
        );
        work.flops += operations as u64;
    }

    fn start<'a>(
        &'a self,
        ty: DataType,
        gaps: &'a Gaps,
        cells: &Region,
        segments: Range<usize>,
    ) -> Result<Box<dyn ScanState + 'a>> {
        let thresholds = match &self.threshold {
            Threshold::None => vec![0.0],
            Threshold::Fixed(threshold) => vec![*threshold],
            Threshold::ByCell(field) => field.read(cells)?.to_f64(),
        };
        let cells = cells.elements();
        Ok(match ty {
            DataType::Float => {
                Tallying::<f32, Swapped32>::start(self, gaps, cells, segments, &thresholds)
            }
            _ => Tallying::<f64, Swapped64>::start(self, gaps, cells, segments, &thresholds),
        })
    }
}

/// `V` is the type of the values, and `W` the same in the other byte order.
struct Tallying<'a, V, W> {
    scanner: &'a Summaries,
    gaps: &'a Gaps,
    cells: usize,
    tally: Tally<V>,
    /// From the one being tallied.
    segments: Range<usize>,
    results: Vec<f32>,
    /// For runs that span, those that begin and that end each segment.
    edges: Option<[Vec<f32>; 2]>,
    swapped: PhantomData<W>,
}

impl<'a, V: Real + Sample<Value = V>, W: Sample<Value = V>> Tallying<'a, V, W> {
    fn start(
        scanner: &'a Summaries,
        gaps: &'a Gaps,
        cells: usize,
        segments: Range<usize>,
        thresholds: &[f64],
    ) -> Box<dyn ScanState + 'a> {
        let tally = Tally::new(scanner.summary, cells, thresholds);
        let results = Vec::with_capacity(segments.len() * cells);
        let edges = scanner.summary.spans().then(Default::default);
        Box::new(Self {
            scanner,
            gaps,
            cells,
            tally,
            segments,
            results,
            edges,
            swapped: PhantomData,
        })
    }

    /// Adds rows in stretches of consecutive steps within a segment.
    fn add_rows<S: Sample<Value = V>>(&mut self, steps: Range<usize>, mut rows: &[S]) {
        let (Summaries { segments, follows, .. }, mut start) = (self.scanner, steps.start);
        while start < steps.end {
            while segments[self.segments.start].steps.end <= start {
                self.finish_segment();
            }
            let limit = steps.end.min(segments[self.segments.start].steps.end);
            let end = (start + 1..limit).find(|&step| !follows[step]).unwrap_or(limit);
            if !follows[start] && start > segments[self.segments.start].steps.start {
                self.tally.interrupt();
            }
            let (stretch, rest) = rows.split_at((end - start) * self.cells);
            self.tally.add(stretch, self.gaps);
            (start, rows) = (end, rest);
        }
    }

    fn finish_segment(&mut self) {
        if let Some([heads, tails]) = &mut self.edges {
            self.tally.edges(heads, tails);
        }
        self.tally.finish(self.scanner.segments[self.segments.start].needed, &mut self.results);
        self.segments.start += 1;
    }
}

impl<V: Real + Sample<Value = V>, W: Sample<Value = V>> ScanState for Tallying<'_, V, W> {
    fn add(&mut self, steps: Range<usize>, rows: Values) {
        match rows.order() == ByteOrder::NATIVE {
            true => self.add_rows(steps, rows.words::<V>()),
            false => self.add_rows(steps, rows.words::<W>()),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Values>> {
        while !self.segments.is_empty() {
            self.finish_segment();
        }
        let all = [&self.results].into_iter().chain(self.edges.iter().flatten());
        Ok(all.map(|results| Values::from_slice(results)).collect())
    }
}
