//! Finds the cells that a grid holds more than once, as in the halo and the fold of an ocean model.

use std::collections::HashMap;

use crate::cf::grid::sphere::{Point, dot};

/// Places so close on the unit sphere may be one, rounded to single precision,
const MAX_DISTANCE: f64 = 1e-6;
/// unless that is more than this share of a cell's size.
const MAX_SHARE: f64 = 0.01;
/// Two directions along which no grid lines up.
const SLANTS: [Point; 2] = [[0.531_7, 0.621_3, 0.575_1], [0.783_1, -0.618_9, -0.055_3]];
const STEPS: f64 = (1u32 << 30) as f64;

/// How far apart two copies of a place may be in a cell of this size.
pub fn tolerance(size: f64) -> f64 {
    MAX_DISTANCE.min(MAX_SHARE * size)
}

/// A cell's place, in a form by which twins sort close together.
#[derive(Clone, Copy)]
pub struct PlaceKey {
    along: [i32; 2],
    tolerance: u32,
    cell: u32,
}

impl PlaceKey {
    #[inline]
    pub fn new(cell: usize, place: Point, size: f64) -> Self {
        let along = SLANTS.map(|slant| (dot(place, slant) * STEPS) as i32);
        Self { along, tolerance: (tolerance(size) * STEPS) as u32 + 1, cell: cell as u32 }
    }
}

/// Sets of cells that are one.
#[derive(Default)]
pub struct TwinCells {
    pub sets: Vec<Vec<u32>>,
    set_of: HashMap<u32, usize>,
}

impl TwinCells {
    /// `are_twins` has the last word on two cells that seem to be in one place.
    pub fn find(mut keys: Vec<PlaceKey>, mut are_twins: impl FnMut(usize, usize) -> bool) -> Self {
        keys.sort_unstable_by_key(|it| it.along[0]);
        let mut twins = Self::default();
        for (at, key) in keys.iter().enumerate() {
            if twins.set_of.contains_key(&key.cell) {
                continue;
            }
            let is_near =
                |other: &PlaceKey, i: usize| other.along[i].abs_diff(key.along[i]) <= key.tolerance;
            let near = keys[at + 1..].iter().take_while(|it| is_near(it, 0));
            let near = near.filter(|it| is_near(it, 1) && !twins.set_of.contains_key(&it.cell));
            let same = near.filter(|it| are_twins(key.cell as usize, it.cell as usize));
            let mut set: Vec<u32> = same.map(|it| it.cell).collect();
            if !set.is_empty() {
                set.push(key.cell);
                set.sort_unstable();
                twins.set_of.extend(set.iter().map(|&cell| (cell, twins.sets.len())));
                twins.sets.push(set);
            }
        }
        twins
    }

    /// A cell and its twins, in order.
    pub fn of<'a>(&'a self, cell: &'a u32) -> &'a [u32] {
        self.set_of.get(cell).map_or(std::slice::from_ref(cell), |&set| &self.sets[set])
    }
}
