//! A map's weights as one list, row after row, without multiplying out separable ones.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::regrid::{MapWeights, RegridMap, SparseRows};
use crate::resources::budget;

/// Other tools count them in signed 32-bit integers.
const MAX_LISTED_WEIGHTS: usize = i32::MAX as usize;

#[derive(Clone, Copy)]
pub struct MapEntry {
    pub destination: usize,
    pub source: usize,
    pub weight: f64,
}

pub struct MapEntries<M = Arc<RegridMap>> {
    map: M,
    /// The row of each entry of each matrix.
    owners: Vec<Vec<u32>>,
    pub count: usize,
}

impl<M: Deref<Target = RegridMap>> MapEntries<M> {
    pub fn new(map: M) -> Result<Self> {
        let matrices = match &map.weights {
            MapWeights::Sparse(rows) => vec![rows],
            MapWeights::Separable { latitude, longitude } => vec![latitude, longitude],
        };
        let sizes = || matrices.iter().map(|rows| rows.values.len());
        let count = sizes().product();
        ensure!(
            count <= MAX_LISTED_WEIGHTS,
            "the map has {count} weights, and a file holds {MAX_LISTED_WEIGHTS}"
        );
        budget().ensure_room(4 * sizes().sum::<usize>(), "the map's rows")?;
        let owners = |rows: &&SparseRows| {
            (0..rows.rows())
                .flat_map(|row| std::iter::repeat_n(row as u32, rows.row(row).0.len()))
                .collect()
        };
        Ok(Self { owners: matrices.iter().map(owners).collect(), map, count })
    }

    pub fn get(&self, at: usize) -> MapEntry {
        let of = |matrix: usize, rows: &SparseRows, at: usize| MapEntry {
            destination: self.owners[matrix][at] as usize,
            source: rows.columns[at] as usize,
            weight: rows.values[at],
        };
        let (latitude, longitude) = match &self.map.weights {
            MapWeights::Sparse(rows) => return of(0, rows, at),
            MapWeights::Separable { latitude, longitude } => (latitude, longitude),
        };
        // A destination row has the entries of its latitude for each of all the longitudes'.
        let range = |matrix: usize, rows: &SparseRows, at: usize| {
            let row = self.owners[matrix][at] as usize;
            (rows.starts[row] as usize, rows.row(row).0.len())
        };
        let (first_y, tall) = range(0, latitude, at / longitude.values.len());
        let in_row = at - first_y * longitude.values.len();
        let (first_x, wide) = range(1, longitude, in_row / tall);
        let in_cell = in_row - first_x * tall;
        let (y, x) =
            (of(0, latitude, first_y + in_cell / wide), of(1, longitude, first_x + in_cell % wide));
        MapEntry {
            destination: y.destination * longitude.rows() + x.destination,
            source: y.source * self.map.source.shape[1] + x.source,
            weight: y.weight * x.weight,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = MapEntry> {
        (0..self.count).map(|at| self.get(at))
    }

    /// The share of each destination cell that the source covers.
    pub fn covers(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.map.destination.count()];
        self.iter().for_each(|entry| sums[entry.destination] += entry.weight);
        sums
    }

    /// The share of each source cell that reaches the destination, if the areas are known.
    pub fn source_shares(&self) -> Option<Vec<f64>> {
        let (from, to) = self.map.source.areas.as_ref().zip(self.map.destination.areas.as_ref())?;
        let mut used = vec![0.0; from.len()];
        self.iter().for_each(|it| used[it.source] += it.weight * to[it.destination]);
        used.iter_mut()
            .zip(from)
            .for_each(|(it, &area)| *it = if area > 0.0 { *it / area } else { 0.0 });
        Some(used)
    }
}
