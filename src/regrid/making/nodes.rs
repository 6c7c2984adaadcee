//! The centres along an axis of a rectilinear grid, in order, and linear weights between them.

use anyhow::Result;

use super::partition::{AxisCells, SphereAxis};
use super::rows::build_rows;
use super::separable::AxisWeights;
use super::vectors::from_greenwich;
use crate::cf::angle::TURN;
use crate::cf::grid::sphere::SLACK;
use crate::regrid::GridAxis;

/// A lesser weight is rounding, and would carry a value into a gap beside it.
pub const MIN_WEIGHT: f64 = 1e-9;
/// Between cells that do not touch, a step so many times those beside it is a hole in the grid.
const MAX_STEP: f64 = 1.5;

/// Two nodes and their weights.
pub type NodePair = [(usize, f64); 2];

pub struct AxisNodes {
    along: SphereAxis,
    /// Rising, and from Greenwich if they are longitudes.
    pub degrees: Vec<f64>,
    pub cells: Vec<AxisCells>,
    /// How far each node's cell reaches below it and above it.
    extents: Vec<[f64; 2]>,
    /// Whether values run on from each node to the next, which may be round the seam.
    is_joined: Vec<bool>,
}

/// How far from a centre single precision may put its copy.
fn slack([below, above]: [f64; 2]) -> f64 {
    SLACK.min(0.01 * (below + above))
}

impl AxisNodes {
    pub fn new(along: SphereAxis, axis: &GridAxis) -> Self {
        let wraps = along == SphereAxis::Longitude;
        let node = |(cell, (&centre, &[low, high])): (usize, (&f64, &[f64; 2]))| {
            let below =
                if wraps { (centre - low + SLACK).rem_euclid(TURN) - SLACK } else { centre - low };
            let degrees = if wraps { from_greenwich(centre) } else { centre.clamp(-90.0, 90.0) };
            centre.is_finite().then_some((degrees, cell as u32, [below, high - low - below]))
        };
        let mut all: Vec<_> =
            axis.centres.iter().zip(&axis.edges).enumerate().filter_map(node).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut degrees, mut cells, mut extents) =
            (Vec::new(), Vec::<AxisCells>::new(), Vec::new());
        for (place, cell, extent) in all {
            let is_at = |other: f64| (place - other).abs() <= slack(extent);
            match degrees[..] {
                [.., last] if is_at(last) => cells[degrees.len() - 1].push(cell),
                [first, ..] if wraps && is_at(first + TURN) => cells[0].push(cell),
                _ => {
                    degrees.push(place);
                    cells.push(AxisCells::from_slice(&[cell]));
                    extents.push(extent);
                }
            }
        }
        let mut nodes = Self { along, degrees, cells, extents, is_joined: Vec::new() };
        nodes.is_joined = (0..nodes.degrees.len()).map(|node| nodes.joins_next(node)).collect();
        nodes
    }

    fn step(&self, node: usize) -> Option<f64> {
        let round = (self.along == SphereAxis::Longitude).then(|| self.degrees[0] + TURN);
        Some(self.degrees.get(node + 1).copied().or(round)? - self.degrees[node])
    }

    fn joins_next(&self, node: usize) -> bool {
        let (count, Some(step)) = (self.degrees.len(), self.step(node)) else { return false };
        let (before, next) = ((node + count - 1) % count, (node + 1) % count);
        let touches = step <= 1.01 * (self.extents[node][1] + self.extents[next][0]);
        // Every other column of a grid, with the bounds that it had, is still a grid.
        let beside = [before, next].into_iter().filter(|&it| it != node);
        touches || beside.filter_map(|it| self.step(it)).any(|other| step <= MAX_STEP * other)
    }

    pub fn goes_round(&self) -> bool {
        self.is_joined.iter().all(|&it| it)
    }

    /// The nodes on either side of a place, unless it lies beyond them or in a hole.
    pub fn bracket(&self, degrees: f64) -> Option<NodePair> {
        let (count, wraps) = (self.degrees.len(), self.along == SphereAxis::Longitude);
        if count == 0 || !degrees.is_finite() {
            return None;
        }
        let place = if wraps { from_greenwich(degrees) } else { degrees };
        let after = self.degrees.partition_point(|&it| it <= place);
        let (below, above) = ((after + count - 1) % count, after % count);
        let turn = |is_past: bool| if is_past && wraps { TURN } else { 0.0 };
        let gone = place + turn(after == 0) - self.degrees[below];
        let left = self.degrees[above] + turn(after == count) - place;
        let only = |node: usize| [(node, 1.0), (node, 0.0)];
        if !self.is_joined[below] {
            let is_at = |&(node, away): &(usize, f64)| away.abs() <= slack(self.extents[node]);
            return [(below, gone), (above, left)].into_iter().find(is_at).map(|it| only(it.0));
        }
        Some(match gone / (gone + left) {
            share if share < MIN_WEIGHT => only(below),
            share if share > 1.0 - MIN_WEIGHT => only(above),
            share => [(below, 1.0 - share), (above, share)],
        })
    }

    /// For a latitude beyond the last row, if that is within a step of the pole: the row, and the
    /// share of the way from it to the pole.
    pub fn towards_pole(&self, latitude: f64) -> Option<(usize, f64)> {
        let row = if latitude > 0.0 { self.degrees.len().checked_sub(1)? } else { 0 };
        let ring = self.degrees[row] * latitude.signum();
        let step = self.step(row.saturating_sub(1)).unwrap_or(self.extents[row].iter().sum());
        let is_capped = 90.0 - ring <= step + SLACK;
        let share = (latitude.abs().min(90.0) - ring) / (90.0 - ring);
        (is_capped && share > MIN_WEIGHT && latitude.is_finite()).then_some((row, share))
    }

    pub fn linear_weights(&self, destination: &GridAxis) -> Result<AxisWeights<'_>> {
        let weights = build_rows(destination.centres.len(), |cell, found| {
            let pair = self.bracket(destination.centres[cell]).into_iter().flatten();
            found.extend(pair.map(|(node, weight)| (node as u32, weight)));
        })?;
        Ok(AxisWeights { weights, cells: &self.cells })
    }
}
