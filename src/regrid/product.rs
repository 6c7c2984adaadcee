//! Applies weights to several planes at once, which lie side by side in the lanes of a vector.
//!
//! Every lane does the same operations in the same order, so the number of planes changes no bit.

use std::ops::Range;

use super::{MapWeights, RegridMap};
use crate::dataset::Span;
use crate::kernel::Scalar;
use crate::simd::vectorised;

/// A smaller share of a cell is a sliver that rounding has left.
const MIN_COVER: f64 = 1e-10;
/// The weights of a wholly covered cell may sum to less than 1 by this.
const COVER_SLACK: f64 = 1e-7;

/// What a destination cell gets that is only partly covered by values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CoverRule {
    /// The mean of those values, if they cover at least this share.
    Mean(f64),
    /// Their integral, spread over the whole cell.
    Integral,
}

impl Default for CoverRule {
    fn default() -> Self {
        Self::Mean(0.0)
    }
}

impl CoverRule {
    pub fn admits(self, cover: f64) -> bool {
        cover > self.least()
    }

    fn least(self) -> f64 {
        match self {
            Self::Mean(least) => (least - COVER_SLACK).max(MIN_COVER),
            Self::Integral => f64::NEG_INFINITY,
        }
    }
}

/// Source cells from `first` on, each with a value for `L` planes.
pub struct SourcePlanes<'a, T, const L: usize> {
    pub first: usize,
    /// NaN where missing.
    pub values: &'a [[T; L]],
    pub has_gaps: bool,
    /// The share of each cell that its value stands for.
    pub fractions: Option<&'a [[T; L]]>,
}

/// The source cells of one destination cell.
trait WeightRow: Copy {
    fn each(self, entry: impl FnMut(usize, f64));
}

impl WeightRow for (&[u32], &[f64]) {
    #[inline(always)]
    fn each(self, mut entry: impl FnMut(usize, f64)) {
        for (&cell, &weight) in self.0.iter().zip(self.1) {
            entry(cell as usize, weight);
        }
    }
}

#[derive(Clone, Copy)]
struct ProductRow<'a> {
    latitudes: (&'a [u32], &'a [f64]),
    longitudes: (&'a [u32], &'a [f64]),
    source_columns: usize,
}

impl WeightRow for ProductRow<'_> {
    #[inline(always)]
    fn each(self, mut entry: impl FnMut(usize, f64)) {
        for (&row, &tall) in self.latitudes.0.iter().zip(self.latitudes.1) {
            for (&column, &wide) in self.longitudes.0.iter().zip(self.longitudes.1) {
                entry(row as usize * self.source_columns + column as usize, tall * wide);
            }
        }
    }
}

/// Evaluates `$work` with `$rows` as the rows of the destination cells in `$cells`.
macro_rules! with_rows {
    ($map:expr, $cells:expr, $rows:ident => $work:expr) => {
        match &$map.weights {
            MapWeights::Sparse(weights) => {
                let $rows = $cells.indices().map(|cell| weights.row(cell));
                $work
            }
            MapWeights::Separable { latitude, longitude } => {
                let (columns, source_columns) = (longitude.rows(), $map.source.shape[1]);
                let (mut row, mut column) = ($cells.start / columns, $cells.start % columns);
                let $rows = $cells.indices().map(move |_| {
                    if column >= columns {
                        (row, column) = (row + column / columns, column % columns);
                    }
                    let (latitudes, longitudes) = (latitude.row(row), longitude.row(column));
                    column += $cells.step;
                    ProductRow { latitudes, longitudes, source_columns }
                });
                $work
            }
        }
    };
}

/// What some destination cells draw on.
#[derive(Clone)]
pub struct Reach {
    pub source_cells: Range<usize>,
    pub entries: usize,
    /// The least and the greatest sum of a cell's weights.
    pub covers: [f64; 2],
}

impl Reach {
    pub const NONE: Self =
        Self { source_cells: Range { start: usize::MAX, end: 0 }, entries: 0, covers: [1.0, 0.0] };

    pub fn join(self, other: &Self) -> Self {
        let (own, others) = (self.source_cells, &other.source_cells);
        Self {
            source_cells: own.start.min(others.start)..own.end.max(others.end),
            entries: self.entries + other.entries,
            covers: [self.covers[0].min(other.covers[0]), self.covers[1].max(other.covers[1])],
        }
    }
}

impl RegridMap {
    /// Gives each source cell of a destination cell, with its weight.
    pub fn each_source(&self, cell: usize, mut entry: impl FnMut(usize, f64)) {
        let cells = Span::new(cell, 1);
        with_rows!(self, cells, rows => rows.for_each(|row| row.each(&mut entry)))
    }

    pub fn reach(&self, cells: Span) -> Reach {
        let (mut first, mut end, mut entries, [mut least, mut most]) =
            (usize::MAX, 0, 0, [1.0, 0.0]);
        with_rows!(self, cells, rows => for row in rows {
            let mut cover = 0.0;
            row.each(|cell, weight| {
                (first, end, entries) = (first.min(cell), end.max(cell + 1), entries + 1);
                cover += weight;
            });
            least = if cover < least { cover } else { least };
            most = if cover > most { cover } else { most };
        });
        Reach { source_cells: first..end, entries, covers: [least, most] }
    }

    /// The values of the destination `cells`, with NaN for those that have none.
    pub fn multiply<T: Scalar, const L: usize>(
        &self,
        source: &SourcePlanes<T, L>,
        cells: Span,
        rule: CoverRule,
        results: &mut [[T; L]],
    ) {
        with_rows!(self, cells, rows => match (source.fractions, source.has_gaps) {
            (None, false) => vectorised(#[inline(always)] || complete(source, rows, rule, results)),
            (None, true) => vectorised(#[inline(always)] || {
                partial(source, #[inline(always)] |_| [T::from_f64(1.0); L], rows, rule, results)
            }),
            (Some(fractions), _) => vectorised(#[inline(always)] || {
                partial(source, #[inline(always)] |cell| fractions[cell], rows, rule, results)
            }),
        })
    }
}

/// Gives the bits that [`partial`] would, with one cover for all lanes.
#[inline(always)]
fn complete<T: Scalar, const L: usize>(
    source: &SourcePlanes<T, L>,
    rows: impl Iterator<Item = impl WeightRow>,
    rule: CoverRule,
    results: &mut [[T; L]],
) {
    let (least, is_mean) = (rule.least(), rule != CoverRule::Integral);
    for (row, result) in rows.zip(results) {
        let (mut sums, mut cover) = ([0.0; L], 0.0);
        row.each(
            #[inline(always)]
            |cell, weight| {
                let values = &source.values[cell - source.first];
                for lane in 0..L {
                    sums[lane] += weight * values[lane].to_f64();
                }
                cover += weight;
            },
        );
        let scale = if is_mean { 1.0 / cover } else { 1.0 };
        let scale = if cover > least && cover != 0.0 { scale } else { f64::NAN };
        for lane in 0..L {
            result[lane] = T::from_f64(sums[lane] * scale);
        }
    }
}

#[inline(always)]
fn partial<T: Scalar, const L: usize>(
    source: &SourcePlanes<T, L>,
    fractions: impl Fn(usize) -> [T; L],
    rows: impl Iterator<Item = impl WeightRow>,
    rule: CoverRule,
    results: &mut [[T; L]],
) {
    let (least, is_mean) = (rule.least(), rule != CoverRule::Integral);
    // An integral is spread over the fraction of the cell, so that their product is kept.
    let has_fractions = source.fractions.is_some();
    for (row, result) in rows.zip(results) {
        let (mut sums, mut covers, mut wholes) = ([0.0; L], [0.0; L], [0.0; L]);
        row.each(
            #[inline(always)]
            |cell, weight| {
                let cell = cell - source.first;
                let (values, fractions) = (&source.values[cell], fractions(cell));
                for lane in 0..L {
                    let (value, fraction) = (values[lane].to_f64(), fractions[lane].to_f64());
                    let share = if fraction > 0.0 { weight * fraction } else { 0.0 };
                    let counts = !value.is_nan() & (fraction > 0.0);
                    sums[lane] += if counts { share * value } else { 0.0 };
                    covers[lane] += if counts { share } else { 0.0 };
                    wholes[lane] += share;
                }
            },
        );
        for lane in 0..L {
            let whole = if has_fractions { wholes[lane] } else { 1.0 };
            let scale = 1.0 / if is_mean { covers[lane] } else { whole };
            let is_covered = (covers[lane] > least) & (covers[lane] != 0.0);
            result[lane] = T::from_f64(sums[lane] * if is_covered { scale } else { f64::NAN });
        }
    }
}
