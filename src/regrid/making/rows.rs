//! Builds a sparse matrix in blocks of rows, on all threads and in a fixed order.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};

use super::vectors::is_place;
use crate::cf::grid::LonLat;
use crate::regrid::{HorizontalGrid, SparseRows};
use crate::resources::{budget, check_cancelled, parallel_map};

/// Of the cells of a grid and the weights of a map: map files number them with 32-bit integers.
pub const MAX_ENTRIES: usize = i32::MAX as usize;
/// Of the rows in a block. A coarse grid has small blocks, since each of its cells may be much work.
const MIN_BLOCK: usize = 128;
const MAX_BLOCK: usize = 8192;
const BLOCKS: usize = 64;
/// Of a weight and its column, in a block and then in the whole.
const ENTRY_BYTES: usize = 24;

/// Columns and their values, in any order. Those of one column add up.
pub type RowEntries = Vec<(u32, f64)>;

/// `work` on each block of `0..count`, in order.
pub fn in_blocks<T: Send>(
    count: usize,
    work: impl Fn(Range<usize>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let size = (count / BLOCKS).clamp(MIN_BLOCK, MAX_BLOCK);
    let block = |start: usize| {
        check_cancelled()?;
        work(start..count.min(start + size))
    };
    parallel_map((0..count).step_by(size), block).into_iter().collect()
}

/// `function` of each of `0..count`.
pub fn for_each_cell<T: Send>(
    count: usize,
    function: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let blocks = in_blocks(count, |cells| Ok(Vec::from_iter(cells.map(&function))))?;
    let mut all = Vec::with_capacity(count);
    blocks.into_iter().for_each(|block| all.extend(block));
    Ok(all)
}

/// Counts the weights as threads find them, to refuse a map before it fills the memory.
#[derive(Default)]
pub struct WeightCount(AtomicUsize);

impl WeightCount {
    pub fn add(&self, more: usize) -> Result<()> {
        let count = self.0.fetch_add(more, Ordering::Relaxed) + more;
        ensure!(
            count <= MAX_ENTRIES,
            "the map would have over {MAX_ENTRIES} weights, which is the limit; regrid a region at a time"
        );
        budget().ensure_room(count * ENTRY_BYTES, "the weights found so far")
    }
}

pub fn no_rows() -> SparseRows {
    SparseRows { starts: vec![0], columns: Vec::new(), values: Vec::new() }
}

/// Appends a row with its columns in order, and empties `entries`.
pub fn push_row(rows: &mut SparseRows, entries: &mut RowEntries) {
    entries.sort_unstable_by_key(|it| it.0);
    for same in entries.chunk_by(|a, b| a.0 == b.0) {
        let value: f64 = same.iter().map(|it| it.1).sum();
        if value > 0.0 {
            rows.columns.push(same[0].0);
            rows.values.push(value);
        }
    }
    rows.starts.push(rows.values.len() as u32);
    entries.clear();
}

pub fn entries(rows: &SparseRows, row: usize) -> impl Iterator<Item = (u32, f64)> {
    let (columns, values) = rows.row(row);
    columns.iter().copied().zip(values.iter().copied())
}

/// The matrix whose rows `fill` gives.
pub fn build_rows(
    count: usize,
    fill: impl Fn(usize, &mut RowEntries) + Sync,
) -> Result<SparseRows> {
    let found = WeightCount::default();
    let block = |range: Range<usize>| {
        let (mut rows, mut entries) = (no_rows(), Vec::new());
        for row in range {
            fill(row, &mut entries);
            push_row(&mut rows, &mut entries);
        }
        found.add(rows.values.len())?;
        Ok(rows)
    };
    Ok(joined(in_blocks(count, block)?))
}

/// A row for each cell, which `fill` gives from its centre unless it is masked or has none.
pub fn rows_at_centres(
    grid: &HorizontalGrid,
    fill: impl Fn(LonLat, &mut RowEntries) + Sync,
) -> Result<SparseRows> {
    build_rows(grid.count(), |cell, found| {
        let centre = grid.centre(cell);
        if grid.is_active(cell) && is_place(centre) {
            fill(centre, found);
        }
    })
}

pub fn joined(blocks: Vec<SparseRows>) -> SparseRows {
    let count = blocks.iter().map(|it| it.values.len()).sum();
    let mut all = no_rows();
    all.columns.reserve_exact(count);
    all.values.reserve_exact(count);
    for block in blocks {
        let before = all.values.len() as u32;
        all.starts.extend(block.starts[1..].iter().map(|start| before + start));
        all.columns.extend(block.columns);
        all.values.extend(block.values);
    }
    all
}

/// The transpose of the joined blocks, which have `columns` columns.
pub fn transposed(blocks: Vec<SparseRows>, columns: usize) -> SparseRows {
    let mut starts = vec![0; columns + 1];
    for &column in blocks.iter().flat_map(|block| &block.columns) {
        starts[column as usize + 1] += 1;
    }
    for column in 0..columns {
        starts[column + 1] += starts[column];
    }
    let (count, mut next, mut first) = (starts[columns] as usize, starts.clone(), 0);
    let mut all = SparseRows { starts, columns: vec![0; count], values: vec![0.0; count] };
    for block in blocks {
        for row in 0..block.rows() {
            for (column, value) in entries(&block, row) {
                let at = &mut next[column as usize];
                all.columns[*at as usize] = (first + row) as u32;
                all.values[*at as usize] = value;
                *at += 1;
            }
        }
        first += block.rows();
    }
    all
}
