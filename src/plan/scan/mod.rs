//! Functions of each cell's series along one axis, as fields.
//!
//! One job (`job`) tiles them all and reads their `blocks`. Each kind of function is a `Scanner`:
//! `summary`, `quantile`, or any function of a `whole` series.

mod blocks;
mod job;
mod quantile;
mod spanning;
mod summary;
mod tally;
mod whole;

use std::ops::Range;

use anyhow::{Result, ensure};
pub use summary::{Segment, Threshold};
pub use tally::Summary;

use self::blocks::Blocks;
use self::job::scan;
use self::quantile::Quantile;
use self::summary::Summaries;
use self::tally::MAX_COUNTED_STEPS;
use self::whole::{SeriesFunction, WholeSeries};
use super::fields::Decoded;
use super::stored;
use crate::dataset::FieldRef;

/// A field seen as one series for each cell. The cells are its other axes, in their order.
///
/// Each cell takes its values in order, so no result depends on how the work is cut.
#[derive(Clone)]
pub struct Along {
    label: String,
    blocks: Blocks,
}

impl Along {
    /// Messages call it `label`.
    pub fn new(label: &str, values: &Decoded, axis: usize) -> Self {
        Self { label: label.to_owned(), blocks: Blocks::new(values, axis) }
    }

    /// Floats by segment and cell, NaN where a segment has too few values. The `segments` follow
    /// each other. Runs and windows end before each step for which `follows` is false.
    pub fn summarise(
        self,
        summary: Summary,
        threshold: Threshold,
        segments: Vec<Segment>,
        follows: Vec<bool>,
    ) -> Result<FieldRef> {
        let longest = segments.iter().map(|segment| segment.steps.len()).max().unwrap_or(0);
        ensure!(
            !summary.has_threshold() || longest <= MAX_COUNTED_STEPS,
            "{}: at most {MAX_COUNTED_STEPS} steps can be counted together",
            self.label
        );
        let ranges = segments.iter().map(|segment| segment.steps.clone()).collect();
        let adjoins = |it: &Segment| !it.steps.is_empty() && follows[it.steps.start];
        let adjoining = segments.iter().map(adjoins).collect();
        let scanner = Summaries { summary, threshold, segments, follows };
        let mut results = scan(self.label.clone(), self.blocks, ranges, scanner);
        Ok(match summary.spans() {
            true => stored(&self.label, spanning::joined(results, adjoining)),
            false => results.remove(0),
        })
    }

    /// Each cell's exact quantile, from 0 to 1, of those values in `steps` that are not below
    /// `least`. Doubles that the input's type can hold, NaN for a cell without values.
    pub fn quantile(self, steps: Range<usize>, quantile: f64, least: f64) -> FieldRef {
        let scanner = Quantile::new(steps.len(), quantile, least);
        scan(self.label, self.blocks, vec![steps], scanner).remove(0)
    }

    /// `results` fields of doubles by cell, from a function of whole series of floats that are NaN
    /// where missing. It is given several cells, and returns each one's results in turn.
    /// It takes about `steps` scalar steps for a cell, and may read the fields of `also_reads`.
    pub fn map(
        self,
        results: usize,
        steps: usize,
        also_reads: Vec<FieldRef>,
        function: SeriesFunction,
    ) -> Vec<FieldRef> {
        let length = self.blocks.data.field.shape()[0];
        let scanner = WholeSeries { length, results, steps, also_reads, function };
        scan(self.label, self.blocks, std::iter::once(0..length).collect(), scanner)
    }
}
