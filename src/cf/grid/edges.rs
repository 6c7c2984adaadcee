//! The edges of the cells along an axis, from its bounds or else from its centres.

use super::sphere::{self, SLACK};
use crate::cf::angle::{TURN, shorter_turn};

/// A step this many times longer than those beside it is a hole in the grid, not a wide cell.
const GAP: f64 = 4.0;

/// What an axis measures. Angles are in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AxisMeasure {
    Latitude,
    Longitude,
    Length,
}

impl AxisMeasure {
    /// The lesser and the greater edge of each cell, if every pair of `ends` encloses its centre.
    pub fn stated_edges(self, centres: &[f64], ends: &[[f64; 2]]) -> Option<Vec<[f64; 2]>> {
        let about = |(&centre, &ends): (&f64, &[f64; 2])| {
            let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            match self {
                Self::Latitude => sphere::enclosing_band(centre, ends).map(|it| self.ordered(it)),
                Self::Longitude => {
                    let is_direct = sphere::enclosing_width(centre, ends)? == high - low;
                    let [west, east] = if is_direct { [low, high] } else { [high, low] };
                    let turns = ((centre - west + SLACK) / TURN).floor();
                    Some([west + TURN * turns, east + TURN * (turns + f64::from(!is_direct))])
                }
                Self::Length => (low..=high).contains(&centre).then_some([low, high]),
            }
        };
        centres.iter().zip(ends).map(about).collect()
    }

    /// The same from two or more centres alone. Neighbours share the edge halfway between them.
    /// An axis that all but goes round the Earth, or
    /// from pole to pole, is closed.
    pub fn halfway_edges(self, centres: &[f64]) -> Option<Vec<[f64; 2]>> {
        let step = |from: f64, to: f64| match self {
            Self::Longitude if (to - from).abs() > TURN / 2.0 => shorter_turn(to - from, TURN),
            _ => to - from,
        };
        let steps: Vec<f64> = centres.windows(2).map(|pair| step(pair[0], pair[1])).collect();
        // One step against all the others jumps from the end of a wrapped range to its start.
        let falling = steps.iter().filter(|step| **step < 0.0).count();
        let is_seam = |step: f64| 1 == if step < 0.0 { falling } else { steps.len() - falling };
        let is_gap = |at: usize| {
            let beside = [at.wrapping_sub(1), at + 1].map(|other| steps.get(other));
            let is_long =
                beside.into_iter().flatten().all(|other| steps[at].abs() > GAP * other.abs());
            steps.len() > 2 && (is_long || is_seam(steps[at]))
        };
        let usable = |at: usize| steps.get(at).copied().filter(|_| !is_gap(at));
        let edges = |(at, &centre): (usize, &f64)| {
            let (before, after) = (usable(at.wrapping_sub(1)), usable(at));
            let (before, after) = (before.or(after)?, after.or(before)?);
            (before * after > 0.0).then_some([centre - before / 2.0, centre + after / 2.0])
        };
        let mut edges: Vec<[f64; 2]> =
            centres.iter().enumerate().map(edges).collect::<Option<_>>()?;
        // Rounding must leave no sliver between neighbours.
        for at in (0..steps.len()).filter(|&at| !is_gap(at)) {
            edges[at + 1][0] = edges[at][1] + TURN * self.turns(edges[at + 1][0] - edges[at][1]);
        }
        self.close(centres, &mut edges);
        Some(edges.into_iter().map(|cell| self.ordered(cell)).collect())
    }

    /// `edges` run the way that `centres` do.
    fn close(self, centres: &[f64], edges: &mut [[f64; 2]]) {
        let (Some(&[start, second]), Some(&[last_but_one, end])) = (edges.first(), edges.last())
        else {
            return;
        };
        let (last, steps) = (edges.len() - 1, [second - start, end - last_but_one]);
        match self {
            Self::Latitude => {
                let pole = 90_f64.copysign(steps[0]);
                let reaches = |pole: f64, at: usize, step: f64| {
                    (pole - centres[at]).abs() < step.abs() + SLACK
                };
                if reaches(-pole, 0, steps[0]) && reaches(pole, last, steps[1]) {
                    (edges[0][0], edges[last][1]) = (-pole, pole);
                }
            }
            Self::Longitude => {
                let span: f64 = edges.iter().map(|[from, to]| to - from).sum();
                let (gap, slack) =
                    (shorter_turn(start - end, TURN), steps[0].abs().min(steps[1].abs()) / 2.0);
                if span.abs() > TURN / 2.0 && gap.abs() < slack {
                    let seam = (centres[0] - start) + gap + (end - centres[last]);
                    edges[0][0] = centres[0] - seam / 2.0;
                    edges[last][1] = edges[0][0] + TURN * self.turns(end - start);
                }
            }
            Self::Length => {}
        }
    }

    fn turns(self, difference: f64) -> f64 {
        if self == Self::Longitude { (difference / TURN).round() } else { 0.0 }
    }

    fn ordered(self, [a, b]: [f64; 2]) -> [f64; 2] {
        let limit = if self == Self::Latitude { 90.0 } else { f64::INFINITY };
        [a.min(b).max(-limit), a.max(b).min(limit)]
    }
}

/// The cells between edges that follow each other.
pub fn cells_between(edges: &[f64]) -> Vec<[f64; 2]> {
    edges.windows(2).map(|pair| [pair[0], pair[1]]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn widths(measure: AxisMeasure, centres: &[f64]) -> Vec<f64> {
        measure.halfway_edges(centres).unwrap().iter().map(|[a, b]| b - a).collect()
    }

    #[test]
    fn a_hole_in_the_grid_widens_no_cell() {
        let widths = |centres: &[f64]| widths(AxisMeasure::Longitude, centres);
        assert_eq!(widths(&[340.0, 350.0, 0.0, 10.0]), [10.0; 4]);
        assert_eq!(widths(&[0.0, 10.0, 20.0, 340.0, 350.0]), [10.0; 5]);
        assert_eq!(widths(&[0.0, 10.0, 100.0, 110.0]), [10.0; 4]);
        assert_eq!(widths(&[0.0, 10.0, 30.0]), [10.0, 15.0, 20.0]);
        assert_eq!(AxisMeasure::Length.halfway_edges(&[5.0]), None);
    }

    #[test]
    fn only_a_global_axis_is_closed() {
        assert_eq!(
            widths(AxisMeasure::Longitude, &[0.0, 90.0, 180.0, 260.0]),
            [95.0, 90.0, 85.0, 90.0]
        );
        assert_eq!(widths(AxisMeasure::Longitude, &[0.0, 90.0, 180.0]), [90.0; 3]);
        assert_eq!(widths(AxisMeasure::Latitude, &[50.0, 0.0, -50.0]), [65.0, 50.0, 65.0]);
        assert_eq!(widths(AxisMeasure::Latitude, &[30.0, 60.0]), [30.0; 2]);
    }
}
