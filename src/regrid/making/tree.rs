//! A tree of boxes about things on the unit sphere.
//!
//! Building it is most of the cost of a search from a fine grid. With no pointers and one box for
//! each few things, this one is built in a fraction of the time of a general R-tree.

use std::ops::Range;

use super::vectors::chord_squared;
use crate::cf::grid::sphere::Point;
use crate::resources::parallel_map;

const LEAF: usize = 8;
/// The parts at this depth are sorted side by side.
const PARALLEL_DEPTH: usize = 4;
/// So many things tell along which axis a part is longest.
const SAMPLE: usize = 16;

#[derive(Clone, Copy)]
pub struct SpaceBox {
    low: Point,
    high: Point,
}

impl SpaceBox {
    const EMPTY: Self = Self { low: [f64::INFINITY; 3], high: [f64::NEG_INFINITY; 3] };

    #[inline]
    pub fn at(point: Point) -> Self {
        Self { low: point, high: point }
    }

    /// About a polygon and the surface that bulges between its corners, and wider by a `margin`
    /// that is a share of its size.
    #[inline]
    pub fn about(corners: &[Point], margin: f64) -> Self {
        let square = corners.iter().map(|&it| chord_squared(it, corners[0])).fold(0.0, f64::max);
        let tight = corners.iter().fold(Self::EMPTY, |all, &it| all.union(Self::at(it)));
        tight.widened(square / 2.0 + margin * square.sqrt())
    }

    #[inline]
    pub fn widened(mut self, by: f64) -> Self {
        (0..3).for_each(|i| (self.low[i], self.high[i]) = (self.low[i] - by, self.high[i] + by));
        self
    }

    #[inline]
    fn union(mut self, other: Self) -> Self {
        for i in 0..3 {
            self.low[i] = if other.low[i] < self.low[i] { other.low[i] } else { self.low[i] };
            self.high[i] = if other.high[i] > self.high[i] { other.high[i] } else { self.high[i] };
        }
        self
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        (0..3).fold(true, |all, i| {
            all & (self.low[i] <= other.high[i]) & (other.low[i] <= self.high[i])
        })
    }

    #[inline]
    fn distance_squared(&self, to: Point) -> f64 {
        (0..3).map(|i| (self.low[i] - to[i]).max(to[i] - self.high[i]).max(0.0).powi(2)).sum()
    }
}

/// A thing's number, and about where it is.
type TreeKey = (u32, [f32; 3]);

/// Node 1 holds all things, and the halves of node `n` are `2n` and `2n + 1`.
pub struct BoxTree {
    things: Vec<u32>,
    boxes: Vec<SpaceBox>,
}

impl BoxTree {
    pub fn new(
        places: impl Iterator<Item = (u32, Point)>,
        box_of: impl Fn(usize) -> SpaceBox + Sync,
    ) -> Self {
        let key = |(thing, [x, y, z]): (u32, Point)| (thing, [x as f32, y as f32, z as f32]);
        let mut keys: Vec<TreeKey> = places.map(key).collect();
        let leaves = keys.len().div_ceil(LEAF).next_power_of_two();
        let mut parts = vec![(&mut keys[..], leaves)];
        for _ in 0..PARALLEL_DEPTH.min(leaves.ilog2() as usize) {
            let halves =
                parallel_map(parts, |(keys, leaves)| halve(keys).map(|it| (it, leaves / 2)));
            parts = halves.into_iter().flatten().collect();
        }
        let mut boxes = vec![SpaceBox::EMPTY; 2 * leaves];
        let each = leaves / parts.len();
        parallel_map(
            parts.into_iter().zip(boxes[leaves..].chunks_mut(each)),
            |((keys, _), boxes)| {
                fill_leaves(keys, boxes, &box_of);
            },
        );
        (1..leaves).rev().for_each(|node| boxes[node] = boxes[2 * node].union(boxes[2 * node + 1]));
        Self { things: keys.iter().map(|it| it.0).collect(), boxes }
    }

    /// Visits each thing whose box meets `wanted`, and some beside them, until `visit` says no more.
    /// Returns whether it never did.
    #[inline]
    pub fn all_about(&self, wanted: &SpaceBox, mut visit: impl FnMut(usize) -> bool) -> bool {
        self.visit_about(1, 0..self.things.len(), wanted, &mut visit)
    }

    fn visit_about(
        &self,
        node: usize,
        range: Range<usize>,
        wanted: &SpaceBox,
        visit: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        if 2 * node >= self.boxes.len() {
            return self.things[range].iter().all(|&thing| visit(thing as usize));
        }
        halves(node, range).into_iter().all(|(node, range)| {
            !self.boxes[node].meets(wanted) || self.visit_about(node, range, wanted, visit)
        })
    }

    /// Visits things about a point, mostly the nearer first. `visit` returns the square of the
    /// distance beyond which it wants no more.
    pub fn search(&self, from: Point, mut visit: impl FnMut(usize) -> f64) {
        let mut bound = f64::INFINITY;
        self.visit_near(1, 0..self.things.len(), from, &mut bound, &mut visit);
    }

    fn visit_near(
        &self,
        node: usize,
        range: Range<usize>,
        from: Point,
        bound: &mut f64,
        visit: &mut impl FnMut(usize) -> f64,
    ) {
        if 2 * node >= self.boxes.len() {
            return self.things[range].iter().for_each(|&thing| *bound = visit(thing as usize));
        }
        let halves = halves(node, range);
        let away = |half: usize| self.boxes[2 * node + half].distance_squared(from);
        let away = [away(0), away(1)];
        for half in if away[0] <= away[1] { [0, 1] } else { [1, 0] } {
            if away[half] <= *bound {
                self.visit_near(halves[half].0, halves[half].1.clone(), from, bound, visit);
            }
        }
    }
}

#[inline]
fn halves(node: usize, range: Range<usize>) -> [(usize, Range<usize>); 2] {
    let middle = range.start + range.len() / 2;
    [(2 * node, range.start..middle), (2 * node + 1, middle..range.end)]
}

/// Parts things at the median along their longest axis.
fn halve(keys: &mut [TreeKey]) -> [&mut [TreeKey]; 2] {
    let (mut low, mut high) = ([f32::INFINITY; 3], [f32::NEG_INFINITY; 3]);
    for (_, place) in keys.iter().step_by((keys.len() / SAMPLE) | 1) {
        (0..3).for_each(|i| (low[i], high[i]) = (low[i].min(place[i]), high[i].max(place[i])));
    }
    let length = |axis: &usize| (high[*axis] - low[*axis]).to_bits();
    let (axis, middle) = ((0..3).max_by_key(length).unwrap_or(0), keys.len() / 2);
    keys.select_nth_unstable_by(middle, |a, b| a.1[axis].total_cmp(&b.1[axis]));
    keys.split_at_mut(middle).into()
}

fn fill_leaves(keys: &mut [TreeKey], boxes: &mut [SpaceBox], box_of: &impl Fn(usize) -> SpaceBox) {
    if let [leaf] = boxes {
        *leaf = keys.iter().fold(SpaceBox::EMPTY, |all, key| all.union(box_of(key.0 as usize)));
        return;
    }
    let ([first, second], (low, high)) = (halve(keys), boxes.split_at_mut(boxes.len() / 2));
    fill_leaves(first, low, box_of);
    fill_leaves(second, high, box_of);
}
