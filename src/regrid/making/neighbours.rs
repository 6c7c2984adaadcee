//! Weights by distance: the nearest centre, or several by a power of their inverse distances.
//!
//! A place gets none unless it lies in an active source cell, so nothing is extrapolated.

use anyhow::Result;
use smallvec::SmallVec;

use super::centres::{SourceCentres, placed_cells};
use super::nodes::AxisNodes;
use super::partition::{AxisPartition, SphereAxis};
use super::rows::{RowEntries, rows_at_centres};
use super::separable::{active_cells, share};
use super::tree::{BoxTree, SpaceBox};
use super::vectors::{chord_squared, from_greenwich};
use crate::cf::grid::LonLat;
use crate::cf::grid::sphere::{self, Point, SLACK};
use crate::regrid::{GridAxis, GridCells, HorizontalGrid, SparseRows};

/// Distances on the unit sphere are ranked in steps of this, so that rounding breaks no tie.
const TIE: f64 = 1e-11;
/// A place within so many times a cell's reach counts as in it.
const MAX_REACH: f64 = 1.01;

#[derive(Clone, Copy)]
pub struct DistanceRule {
    pub neighbours: usize,
    pub exponent: f64,
}

/// The nearest centres so far, in order. A tie goes to the south and then to the west, whatever
/// the order of the cells in a file.
struct NearestCentres<T> {
    target: Point,
    rule: DistanceRule,
    found: SmallVec<[([i64; 3], f64, T); 9]>,
    /// The square of the chord beyond which no centre is wanted.
    bound: f64,
}

impl<T> NearestCentres<T> {
    fn new([longitude, latitude]: LonLat, rule: DistanceRule) -> Self {
        let target = sphere::point([latitude, longitude]);
        Self { target, rule, found: SmallVec::new(), bound: f64::INFINITY }
    }

    /// Returns whether the centre is within the bound.
    #[inline]
    fn offer(&mut self, centre: Point, item: impl FnOnce() -> Option<T>) -> bool {
        let square = chord_squared(centre, self.target);
        if square > self.bound {
            return false;
        }
        let Some(item) = item() else { return true };
        let (chord, east) = (square.sqrt(), sphere::cross(self.target, centre)[2]);
        let rank = [chord, centre[2] + 1.0, east + 1.0].map(|it| (it * TIE.recip() + 0.5) as i64);
        self.found.insert(self.found.partition_point(|it| it.0 <= rank), (rank, chord, item));
        self.found.truncate(self.rule.neighbours);
        if let Some(last) = self.found.get(self.rule.neighbours - 1) {
            self.bound = (last.1 + 2.0 * TIE).powi(2);
        }
        true
    }

    fn weights(&self, mut weigh: impl FnMut(&T, f64)) {
        let Some((_, least, nearest)) = self.found.first() else { return };
        if self.found.len() == 1 || *least < TIE {
            return weigh(nearest, 1.0);
        }
        let angle = |chord: f64| (chord / 2.0).min(1.0).asin();
        let least = angle(*least);
        let weights = self.found.iter().map(|it| (least / angle(it.1)).powf(self.rule.exponent));
        let weights: SmallVec<[f64; 8]> = weights.collect();
        let whole: f64 = weights.iter().sum();
        self.found.iter().zip(weights).for_each(|(it, weight)| weigh(&it.2, weight / whole));
    }
}

pub fn by_distance(
    source: &HorizontalGrid,
    destination: &HorizontalGrid,
    rule: DistanceRule,
) -> Result<SparseRows> {
    match &source.cells {
        GridCells::Rectilinear { latitude, longitude } => {
            let search = AxesSearch::new(source, latitude, longitude)?;
            rows_at_centres(destination, |place, found| search.weigh(place, rule, found))
        }
        GridCells::Polygons { .. } => by_tree(SourceCentres::new(source, true)?, destination, rule),
    }
}

fn by_tree(
    centres: SourceCentres,
    destination: &HorizontalGrid,
    rule: DistanceRule,
) -> Result<SparseRows> {
    let SourceCentres { grid, points, mut reaches, twins, .. } = centres;
    // The first of some twins stands for all.
    let mut is_wanted = Vec::from_iter((0..grid.count()).map(|cell| grid.is_active(cell)));
    for set in &twins.sets {
        reaches[set[0] as usize] = set.iter().map(|&it| reaches[it as usize]).fold(0.0, f64::max);
        // Many cells in one place, with no size, are land that an ocean model left out.
        is_wanted[set[0] as usize] = reaches[set[0] as usize] > 0.0;
        set[1..].iter().for_each(|&cell| is_wanted[cell as usize] = false);
    }
    let radius = |cell: usize| MAX_REACH * reaches[cell] + TIE;
    let wanted = placed_cells(&points).filter(|&cell| is_wanted[cell as usize]);
    let places = wanted.map(|cell| (cell, points[cell as usize]));
    let tree = BoxTree::new(places, |cell| SpaceBox::at(points[cell]).widened(radius(cell)));
    rows_at_centres(destination, |place, found| {
        let mut nearest = NearestCentres::new(place, rule);
        let target = nearest.target;
        let misses = |cell: usize| chord_squared(points[cell], target) > radius(cell).powi(2);
        if tree.all_about(&SpaceBox::at(target), misses) {
            return;
        }
        tree.search(target, |cell| {
            nearest.offer(points[cell], || Some(cell as u32));
            nearest.bound
        });
        nearest.weights(|cell, weight| share(twins.of(cell).iter().copied(), weight, found));
    })
}

/// Needs no tree: it walks away from a place along the rows and columns.
struct AxesSearch<'a> {
    grid: &'a HorizontalGrid,
    /// Latitude first, as in the other pairs.
    partitions: [AxisPartition; 2],
    nodes: [AxisNodes; 2],
    sines_and_cosines: [Vec<(f64, f64)>; 2],
}

impl<'a> AxesSearch<'a> {
    fn new(grid: &'a HorizontalGrid, latitude: &GridAxis, longitude: &GridAxis) -> Result<Self> {
        let axes = [(SphereAxis::Latitude, latitude), (SphereAxis::Longitude, longitude)];
        let [bands, columns] = axes.map(|(along, axis)| AxisPartition::new(along, axis));
        let nodes = axes.map(|(along, axis)| AxisNodes::new(along, axis));
        let table =
            |nodes: &AxisNodes| nodes.degrees.iter().map(|it| it.to_radians().sin_cos()).collect();
        let sines_and_cosines = nodes.each_ref().map(table);
        Ok(Self { grid, partitions: [bands?, columns?], nodes, sines_and_cosines })
    }

    /// Whether a place is in an active cell or on its edge. Where the cells leave room between
    /// centres that interpolation would join, the nearer centre stands for it.
    fn covers(&self, [x, y]: LonLat) -> bool {
        let ([bands, columns], [rows, meridians]) = (&self.partitions, &self.nodes);
        let nearer = |nodes: &AxisNodes, place: f64| {
            nodes.bracket(place).map(|[a, b]| if a.1 >= b.1 { a.0 } else { b.0 })
        };
        let at = |x: f64, y: f64| {
            let row =
                Some(&bands.cells[bands.find(y.clamp(-90.0, 90.0))]).filter(|it| !it.is_empty());
            let row = row.or_else(|| {
                Some(&rows.cells[nearer(rows, y).or(rows.towards_pole(y).map(|it| it.0))?])
            })?;
            let column =
                Some(&columns.cells[columns.find(from_greenwich(x))]).filter(|it| !it.is_empty());
            let column = column.or_else(|| Some(&meridians.cells[nearer(meridians, x)?]))?;
            active_cells(self.grid, row, column).next()
        };
        let nudges = [[0.0, 0.0], [-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
        nudges.iter().any(|[east, north]| at(x + east * SLACK, y + north * SLACK).is_some())
    }

    fn weigh(&self, place: LonLat, rule: DistanceRule, found: &mut RowEntries) {
        if !self.covers(place) {
            return;
        }
        let [rows, columns] = &self.sines_and_cosines;
        let cells = |[row, column]: [usize; 2]| {
            active_cells(self.grid, &self.nodes[0].cells[row], &self.nodes[1].cells[column])
        };
        let mut nearest = NearestCentres::new(place, rule);
        let [x, y, z] = nearest.target;
        // Returns false if all of this meridian, and so all beyond it, is too far.
        let mut search_column = |column: usize| {
            let (sine, cosine) = columns[column];
            let (ahead, aside) = (x * cosine + y * sine, y * cosine - x * sine);
            if aside * aside + ahead.min(0.0).powi(2) > nearest.bound {
                return false;
            }
            let mut offer = |row: usize| {
                let (height, radius) = rows[row];
                let item = || cells([row, column]).next().map(|_| [row, column]);
                // Beyond a right angle, a meridian may come nearer again.
                nearest.offer([radius * cosine, radius * sine, height], item)
                    || nearest.bound >= 2.0
            };
            let start =
                rows.partition_point(|(height, radius)| ahead.max(0.0) * height < z * radius);
            (start..rows.len()).all(&mut offer);
            (0..start).rev().all(offer);
            true
        };
        let longitude = from_greenwich(place[0]);
        let degrees = &self.nodes[1].degrees;
        let (count, start) = (degrees.len(), degrees.partition_point(|&it| it < longitude));
        // How many columns have been searched to the east and to the west, and whether more may do.
        let (mut done, mut is_open) = ([0, 0], [true, true]);
        while done[0] + done[1] < count && is_open != [false, false] {
            let side = usize::from(!is_open[0] || (is_open[1] && done[1] < done[0]));
            let column = [start + done[0], start + count - 1 - done[1]][side] % count;
            is_open[side] = search_column(column);
            done[side] += 1;
        }
        nearest.weights(|&node, weight| share(cells(node), weight, found));
    }
}
