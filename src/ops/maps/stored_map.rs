//! Reads a map that ESMF, TempestRemap, NCO, CDO or ncops made.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::arrays::LongArray;
use super::entries::MapEntries;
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

/// Entries that a file repeats stay apart, and so add up.
pub fn read_map(path: &Path, context: &Context) -> Result<RegridMap> {
    let mut map = stored_map(path, context)?;
    if let MapWeights::Sparse(rows) = &mut map.weights {
        drop_zeros(rows);
    }
    Ok(map)
}

/// With any weights that are zero.
pub fn stored_map(path: &Path, context: &Context) -> Result<RegridMap> {
    let file = Selection::whole(context.files.open(path)?, Vec::new());
    map_in(&file).with_context(|| format!("cannot use {} as a map", path.display()))
}

fn map_in(file: &Selection) -> Result<RegridMap> {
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
    let source = Arc::new(grid(&names.source, GridUse::MapSource, names.is_scrip).read()?);
    let stored = grid(&names.destination, GridUse::MapDestination, names.is_scrip);
    let destination = Arc::new(stored.read()?);
    let mut rows = read_weights(file, names, source.count(), destination.count())?;
    if account.is_conservative == Some(true)
        && account.normalization != Normalization::DestinationArea
    {
        let shares = LongArray::named(file, names.destination.shares)?;
        shares.ensure_one_each(destination.count(), "cells")?;
        normalize(&mut rows, account.normalization, &destination, &shares.read_all()?)?;
    }
    let is_conservative = account.is_conservative.unwrap_or_default();
    let stated_meridians = stored.meridians(&destination)?;
    let mut map = RegridMap {
        source,
        destination,
        weights: MapWeights::Sparse(rows),
        is_conservative,
        stated_meridians,
    };
    // TempestRemap names no method.
    if account.is_conservative.is_none() {
        let shares = MapEntries::new(&map)?.source_shares();
        map.is_conservative =
            shares.is_some_and(|all| all.iter().all(|&it| it <= 1.0 + MAX_EXCESS));
    }
    Ok(map)
}

/// Makes each row sum to the share of its cell that is covered.
fn normalize(
    rows: &mut SparseRows,
    stated: Normalization,
    grid: &HorizontalGrid,
    shares: &[f64],
) -> Result<()> {
    let factors = match (stated, &grid.areas) {
        (Normalization::CoveredArea, _) => shares,
        (Normalization::Nothing, Some(areas)) => {
            // Some makers say "none" of weights that are shares already.
            let total: f64 = rows.values.iter().sum();
            let of_areas: f64 = areas.iter().zip(shares).map(|(area, it)| area * it).sum();
            if (total - of_areas).abs() >= (total - shares.iter().sum::<f64>()).abs() {
                return Ok(());
            }
            &Vec::from_iter(areas.iter().map(|area| area.recip()))
        }
        _ => return Ok(()),
    };
    for (cell, (ends, &factor)) in rows.starts.windows(2).zip(factors).enumerate() {
        let row = &mut rows.values[ends[0] as usize..ends[1] as usize];
        ensure!(
            row.is_empty() || (factor.is_finite() && factor >= 0.0),
            "destination cell {} has weights, but no valid area or fraction",
            cell + 1
        );
        row.iter_mut().for_each(|weight| *weight *= factor);
    }
    Ok(())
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
    budget().ensure_room(20 * count + 20 * destinations, "the map's weights")?;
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
