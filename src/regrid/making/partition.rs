//! Cuts an axis at every edge of its cells, so that order, convention, gaps and overlaps no longer
//! matter.

use std::ops::Range;

use anyhow::{Result, ensure};
use smallvec::SmallVec;

use crate::cf::angle::TURN;
use crate::regrid::GridAxis;

/// Edges within so many degrees differ by rounding alone.
pub const SAME_EDGE: f64 = 2e-12;
/// The most cells of an axis that may lie over one place.
const MAX_LAYERS: usize = 64;

/// The cells of an axis that share one place on it.
pub type AxisCells = SmallVec<[u32; 2]>;

#[derive(Clone, Copy, PartialEq)]
pub enum SphereAxis {
    Latitude,
    Longitude,
}

impl SphereAxis {
    /// No interval of a partition crosses one of these, and the outer two bound it.
    fn fixed_edges(self) -> &'static [f64] {
        match self {
            Self::Latitude => &[-90.0, 0.0, 90.0],
            Self::Longitude => &[0.0, 90.0, 180.0, 270.0, TURN],
        }
    }

    /// The extent of a cell within the bounds. The second part is empty unless it crosses the seam.
    pub fn spans(self, [low, high]: [f64; 2]) -> impl Iterator<Item = [f64; 2]> {
        let parts = match self {
            _ if !(high - low).is_finite() => [[0.0; 2]; 2],
            Self::Latitude => [[low.max(-90.0), high.min(90.0)], [0.0; 2]],
            Self::Longitude => {
                let turns = (low / TURN).floor() * TURN;
                let (west, east) = (low - turns, high - turns);
                [[west, east.min(TURN)], [0.0, (high - (turns + TURN)).min(west)]]
            }
        };
        parts.into_iter().filter(|[low, high]| high - low > SAME_EDGE)
    }

    /// The area between two parallels and two meridians is the product of their measures.
    pub fn measure(self, [low, high]: [f64; 2]) -> f64 {
        let width = (high - low).to_radians();
        match self {
            // A difference of sines would lose five digits beside a pole.
            Self::Latitude => {
                let from_pole = 90.0 - (low + high).abs() / 2.0;
                2.0 * from_pole.to_radians().sin() * (width / 2.0).sin()
            }
            Self::Longitude => width,
        }
    }

    pub fn cell_measures(self, axis: &GridAxis) -> Vec<f64> {
        let whole = |&edges| self.spans(edges).fold(0.0, |sum, span| sum + self.measure(span));
        axis.edges.iter().map(whole).collect()
    }
}

/// Intervals that run from pole to pole, or once round from Greenwich.
pub struct AxisPartition {
    /// Rising, in degrees.
    pub edges: Vec<f64>,
    /// Those that cover each interval.
    pub cells: Vec<AxisCells>,
    /// The interval in which each of some equal steps begins.
    guesses: Vec<u32>,
    steps_per_degree: f64,
}

impl AxisPartition {
    pub fn new(along: SphereAxis, axis: &GridAxis) -> Result<Self> {
        let fixed = along.fixed_edges();
        let mut edges: Vec<f64> =
            axis.edges.iter().flat_map(|&cell| along.spans(cell)).flatten().collect();
        edges.retain(|edge| fixed.iter().all(|it| (it - edge).abs() > SAME_EDGE));
        edges.extend(fixed);
        edges.sort_by(f64::total_cmp);
        edges.dedup_by(|next, kept| *next - *kept <= SAME_EDGE);
        let (count, steps) = (edges.len() - 1, 16 * edges.len());
        let steps_per_degree = steps as f64 / (edges[count] - edges[0]);
        let guess = |step: usize| {
            let start = edges[0] + step as f64 / steps_per_degree - SAME_EDGE;
            edges[1..count].partition_point(|&edge| edge <= start) as u32
        };
        let (guesses, cells) = ((0..steps + 2).map(guess).collect(), vec![AxisCells::new(); count]);
        let mut partition = Self { edges, cells, guesses, steps_per_degree };
        for (cell, &edges) in axis.edges.iter().enumerate() {
            for span in along.spans(edges) {
                for interval in partition.under(span) {
                    partition.cells[interval].push(cell as u32);
                    ensure!(
                        partition.cells[interval].len() <= MAX_LAYERS,
                        "over {MAX_LAYERS} cells of one axis overlap at {} degrees; check its bounds",
                        partition.edges[interval]
                    );
                }
            }
        }
        Ok(partition)
    }

    /// The interval that holds a place within the bounds, its lesser edge included.
    #[inline]
    pub fn find(&self, degrees: f64) -> usize {
        let step = ((degrees - self.edges[0]) * self.steps_per_degree) as usize;
        let first = self.guesses[step] as usize;
        if degrees < self.edges[first + 1] {
            return first;
        }
        let last = (self.guesses[step + 1] as usize + 1).min(self.cells.len() - 1);
        first + self.edges[first + 1..=last].partition_point(|&edge| edge <= degrees)
    }

    /// The intervals that a span overlaps by more than rounding.
    pub fn under(&self, [low, high]: [f64; 2]) -> Range<usize> {
        self.find((low + SAME_EDGE).min(high))..self.find((high - 1.1 * SAME_EDGE).max(low)) + 1
    }

    pub fn interval(&self, at: usize) -> [f64; 2] {
        [self.edges[at], self.edges[at + 1]]
    }
}
