//! Each cell's exact quantile in one pass, keeping only the tail beyond it.

use std::cmp::Ordering;
use std::ops::Range;

use anyhow::Result;

use super::job::{ScanState, Scanner};
use crate::dataset::{DataType, Effort, Region, Values, Work};
use crate::kernel::series::{interpolate, quantile_position};
use crate::plan::fields::{Gaps, Markers, Real};

pub struct Quantile {
    quantile: f64,
    /// Smaller values, such as dry days, are left out.
    least: f64,
    /// How many of the most extreme values are sure to hold the two around the quantile.
    tail: usize,
}

impl Quantile {
    pub fn new(steps: usize, quantile: f64, least: f64) -> Self {
        Self { quantile, least, tail: (quantile.min(1.0 - quantile) * steps as f64) as usize + 3 }
    }
}

impl Scanner for Quantile {
    fn results(&self) -> Vec<DataType> {
        vec![DataType::Double]
    }

    fn state_bytes(&self, size: usize) -> usize {
        2 * self.tail * size + size_of::<Tail<f64>>()
    }

    fn cost(&self, cells: usize, steps: usize, work: &mut Work) {
        // In random order the tail is refilled once each time that the values seen double.
        let refills = 2 + (steps / self.tail).max(1).ilog2() as usize;
        work.add(Effort::GatherElements, cells * steps);
        work.add(Effort::ScalarSteps, cells * steps.min(refills * self.tail));
        work.flops += (cells * steps) as u64;
    }

    fn start<'a>(
        &'a self,
        ty: DataType,
        gaps: &'a Gaps,
        cells: &Region,
        _segments: Range<usize>,
    ) -> Result<Box<dyn ScanState + 'a>> {
        Ok(match ty {
            DataType::Float => Box::new(CellTails::<f32>::new(self, gaps, cells.elements())),
            _ => Box::new(CellTails::<f64>::new(self, gaps, cells.elements())),
        })
    }
}

/// The greatest values so far of one cell.
struct Tail<V> {
    values: Vec<V>,
    /// Enough values at least this great are held already.
    floor: V,
    count: usize,
}

struct CellTails<'a, V> {
    scanner: &'a Quantile,
    markers: Markers<V>,
    /// A low quantile is a high one of the negated values.
    sign: V,
    tails: Vec<Tail<V>>,
}

impl<'a, V: Real> CellTails<'a, V> {
    fn new(scanner: &'a Quantile, gaps: &Gaps, cells: usize) -> Self {
        let empty = |_| Tail {
            values: Vec::with_capacity(2 * scanner.tail),
            floor: V::from_f64(f64::NEG_INFINITY),
            count: 0,
        };
        let sign = V::from_f64(if scanner.quantile < 0.5 { -1.0 } else { 1.0 });
        Self { scanner, markers: Markers::of(gaps), sign, tails: (0..cells).map(empty).collect() }
    }
}

fn descending<V: Real>(a: &V, b: &V) -> Ordering {
    b.to_f64().total_cmp(&a.to_f64())
}

impl<V: Real> ScanState for CellTails<'_, V> {
    fn add(&mut self, _steps: Range<usize>, rows: Values) {
        let (markers, sign, kept) = (self.markers, self.sign, self.scanner.tail);
        let (rows, least) = (rows.into_native(), V::from_f64(self.scanner.least));
        for row in rows.as_slice::<V>().chunks(self.tails.len()) {
            for (tail, &value) in self.tails.iter_mut().zip(row) {
                let counts = markers.is_present(value) & (value >= least);
                tail.count += usize::from(counts);
                if counts & (value * sign > tail.floor) {
                    tail.values.push(value * sign);
                    if tail.values.len() == 2 * kept {
                        tail.floor = *tail.values.select_nth_unstable_by(kept - 1, descending).1;
                        tail.values.truncate(kept);
                    }
                }
            }
        }
    }

    fn finish(self: Box<Self>) -> Result<Vec<Values>> {
        let Self { scanner, sign, tails, .. } = *self;
        let quantile = |Tail { mut values, floor, count }: Tail<V>| {
            if count == 0 {
                return f64::NAN;
            }
            values.resize(values.len().max(scanner.tail), floor);
            let mut at_rank = |rank: usize| {
                let from_end = if scanner.quantile < 0.5 { rank } else { count - 1 - rank };
                (*values.select_nth_unstable_by(from_end, descending).1 * sign).to_f64()
            };
            let (rank, fraction) = quantile_position(count, scanner.quantile);
            V::from_f64(interpolate(at_rank(rank), at_rank((rank + 1).min(count - 1)), fraction))
                .to_f64()
        };
        Ok(vec![Values::from_slice(&tails.into_iter().map(quantile).collect::<Vec<_>>())])
    }
}
