//! Reads a map that ESMF, TempestRemap, NCO, CDO or ncops made.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::arrays::LongArray;
use super::stored_grid::{GridUse, StoredGrid};
use crate::cf::Source;
use crate::cf::grid::{Normalization, StoredMapNames};
use crate::ops::Context;
use crate::ops::selection::Selection;
use crate::regrid::{HorizontalGrid, MapWeights, RegridMap, SparseRows};
use crate::resources::budget;

const MAX_STORED_WEIGHTS: usize = u32::MAX as usize;
/// The share of a source cell that a conservative map may use too much of, from its geometry.
const MAX_EXCESS: f64 = 1e-4;

/// A map as its file has it, with any weights that are zero.
pub struct StoredMap {
    pub source: HorizontalGrid,
    pub destination: HorizontalGrid,
    pub weights: SparseRows,
    pub is_conservative: bool,
}

/// Entries that a file repeats stay apart, and so add up.
pub fn read_map(path: &Path, context: &Context) -> Result<RegridMap> {
    let StoredMap { source, destination, mut weights, is_conservative } =
        StoredMap::read(path, context)?;
    drop_zeros(&mut weights);
    let (source, destination) = (Arc::new(source), Arc::new(destination));
    Ok(RegridMap { source, destination, weights: MapWeights::Sparse(weights), is_conservative })
}

impl StoredMap {
    pub fn read(path: &Path, context: &Context) -> Result<Self> {
        let file = Selection::whole(context.files.open(path)?, Vec::new());
        Self::of(&file).with_context(|| format!("cannot use {} as a map", path.display()))
    }

    fn of(file: &Selection) -> Result<Self> {
        let Some(names) = file.view().map_names() else {
            bail!(
                "it has no weights, neither S nor remap_matrix; make a map with ncremap -s, -g and -m"
            )
        };
        let account = file.view().map_account();
        ensure!(
            !account.picks_largest,
            "it picks the value with the largest area, which no weights express; make a conservative map"
        );
        let grid = |names, purpose, is_cdo| StoredGrid { file, names, purpose, is_cdo };
        let source = grid(&names.source, GridUse::MapSource, names.is_scrip).read()?;
        let stored = grid(&names.destination, GridUse::MapDestination, names.is_scrip);
        let destination = stored.read()?;
        let weights = read_weights(file, names, source.count(), destination.count())?;
        let mut map = Self { source, destination, weights, is_conservative: false };
        if account.is_conservative == Some(true)
            && account.normalization != Normalization::DestinationArea
        {
            let name = names.destination.shares;
            let shares = stored.per_cell(name, map.destination.count())?;
            let shares =
                shares.with_context(|| format!("it lacks the variable {name}"))?.read_all()?;
            map.normalize(account.normalization, &shares)?;
        }
        map.is_conservative = account.is_conservative.unwrap_or_else(|| map.keeps_integrals());
        Ok(map)
    }

    /// Makes each row sum to the share of its cell that is covered.
    fn normalize(&mut self, stated: Normalization, shares: &[f64]) -> Result<()> {
        let factors = match (stated, &self.destination.areas) {
            (Normalization::CoveredArea, _) => shares,
            (Normalization::Nothing, Some(areas)) => {
                // Some makers say "none" of weights that are shares already.
                let total: f64 = self.weights.values.iter().sum();
                let of_areas: f64 = areas.iter().zip(shares).map(|(area, it)| area * it).sum();
                if (total - of_areas).abs() >= (total - shares.iter().sum::<f64>()).abs() {
                    return Ok(());
                }
                &Vec::from_iter(areas.iter().map(|area| area.recip()))
            }
            _ => return Ok(()),
        };
        let SparseRows { starts, values, .. } = &mut self.weights;
        for (cell, (ends, &factor)) in starts.windows(2).zip(factors).enumerate() {
            let row = &mut values[ends[0] as usize..ends[1] as usize];
            ensure!(
                row.is_empty() || (factor.is_finite() && factor >= 0.0),
                "destination cell {} has weights, but no valid area or fraction",
                cell + 1
            );
            row.iter_mut().for_each(|weight| *weight *= factor);
        }
        Ok(())
    }

    /// The share of each source cell that reaches the destination, if the areas are known.
    pub fn source_shares(&self) -> Option<Vec<f64>> {
        let (from, to) = self.source.areas.as_ref().zip(self.destination.areas.as_ref())?;
        Some(used_shares(&self.weights, from, to))
    }

    /// For a map that names no method, as TempestRemap's do.
    fn keeps_integrals(&self) -> bool {
        self.source_shares().is_some_and(|all| all.iter().all(|&it| it <= 1.0 + MAX_EXCESS))
    }
}

/// For each column, the share of its area in `from` that the rows take, whose areas are `to`.
pub fn used_shares(weights: &SparseRows, from: &[f64], to: &[f64]) -> Vec<f64> {
    let mut used = vec![0.0; from.len()];
    for (row, area) in to.iter().enumerate() {
        let (columns, values) = weights.row(row);
        columns.iter().zip(values).for_each(|(&column, it)| used[column as usize] += it * area);
    }
    used.iter_mut()
        .zip(from)
        .for_each(|(it, &area)| *it = if area > 0.0 { *it / area } else { 0.0 });
    used
}

fn read_weights(
    file: &Selection,
    names: &StoredMapNames,
    sources: usize,
    destinations: usize,
) -> Result<SparseRows> {
    let weights = LongArray::named(file, names.weights)?;
    let count = weights.len();
    ensure!(
        weights.width() == 1,
        "it has {} weights for each pair of cells, as bicubic and second-order maps do, which need gradients; make a first-order map",
        weights.width()
    );
    ensure!(
        count <= MAX_STORED_WEIGHTS,
        "it has {count} weights, and ncops takes {MAX_STORED_WEIGHTS}"
    );
    budget().ensure_room(16 * count + 4 * destinations, "the map's weights")?;
    let rows = read_cells(&LongArray::named(file, names.rows)?, count, destinations)?;
    let columns = read_cells(&LongArray::named(file, names.columns)?, count, sources)?;
    let values = weights.gather(|entries, values| {
        weights.read_into(entries.clone(), values)?;
        if values.iter().fold(false, |any, it: &f64| any | !it.is_finite()) {
            let at = entries.start + values.iter().take_while(|it| it.is_finite()).count();
            bail!("weight {} in {} is missing or not a number", at + 1, names.weights);
        }
        Ok(())
    })?;
    Ok(by_rows(rows, columns, values, destinations))
}

/// The cells of the entries, from 0.
fn read_cells(array: &LongArray, entries: usize, cells: usize) -> Result<Vec<u32>> {
    array.ensure_one_each(entries, "weights")?;
    array.gather(|entries, block: &mut [u32]| {
        array.read_integers(entries.clone(), bytemuck::cast_slice_mut(block))?;
        block.iter_mut().for_each(|cell| *cell = cell.wrapping_sub(1));
        if block.iter().fold(0, |most, &cell| most.max(cell)) as usize >= cells {
            let at = entries.start + block.iter().take_while(|&&it| (it as usize) < cells).count();
            let (name, found) = (array.name(), array.read(at..at + 1)?[0]);
            bail!("entry {} of {name} is {found}, but the cells run from 1 to {cells}", at + 1);
        }
        Ok(())
    })
}

/// The entries of each row stay in their order.
fn by_rows(mut rows: Vec<u32>, columns: Vec<u32>, values: Vec<f64>, count: usize) -> SparseRows {
    let mut starts = vec![0_u32; count + 1];
    let is_sorted = rows.is_sorted();
    // Each row's start is its end until its entries have been placed, from the last.
    rows.iter().for_each(|&row| starts[row as usize + usize::from(is_sorted)] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    if is_sorted {
        return SparseRows { starts, columns, values };
    }
    for row in rows.iter_mut().rev() {
        starts[*row as usize] -= 1;
        *row = starts[*row as usize];
    }
    SparseRows { starts, columns: placed(columns, &rows), values: placed(values, &rows) }
}

fn placed<T: Copy + Default>(items: Vec<T>, places: &[u32]) -> Vec<T> {
    let mut moved = vec![T::default(); items.len()];
    items.into_iter().zip(places).for_each(|(item, &place)| moved[place as usize] = item);
    moved
}

/// A weight of zero must not pass on a gap.
fn drop_zeros(SparseRows { starts, columns, values }: &mut SparseRows) {
    if !values.contains(&0.0) {
        return;
    }
    let (mut next, mut kept) = (0, 0);
    for end in &mut starts[1..] {
        for at in next..*end as usize {
            (columns[kept], values[kept]) = (columns[at], values[at]);
            kept += usize::from(values[at] != 0.0);
        }
        (next, *end) = (*end as usize, kept as u32);
    }
    columns.truncate(kept);
    values.truncate(kept);
}
