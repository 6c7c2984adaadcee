//! First-order conservative weights: the share of each destination cell in each source cell.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::clipping::{PolygonClipper, PolygonIndex};
use super::lattice::{BoxLattice, LatticeCutter};
use super::outline::CellOutline;
use super::partition::{AxisPartition, SphereAxis};
use super::rows::{RowEntries, WeightCount, in_blocks, joined, no_rows, push_row, transposed};
use super::separable::{active_cells, overlaps, product, rectilinear_areas, share};
use super::twins::{PlaceKey, TwinCells, tolerance};
use super::vectors::{chord, mean_direction, unit_vector};
use crate::regrid::{GridCells, HorizontalGrid, MapWeights, SparseRows};

/// A lesser share of a destination cell is a sliver that rounding left along a common edge.
const MIN_COVER: f64 = 1e-10;
/// A row that sums to more has source cells that overlap.
const MAX_COVER: f64 = 1.0 + 1e-12;
/// Corners in single precision can overlap so much. Beyond it, some cell is misplaced.
const MAX_ROUNDED_COVER: f64 = 1.001;

const SOURCE: &str = "the source grid";
const DESTINATION: &str = "the destination grid";

/// What one pass over a grid of polygons finds.
#[derive(Default)]
struct PolygonSurvey {
    /// A row for each cell, of its area in the cells of the other grid.
    overlaps: Vec<SparseRows>,
    areas: Vec<f64>,
    /// Of the active cells that have an area.
    places: Vec<PlaceKey>,
    clockwise: usize,
}

impl PolygonSurvey {
    /// `divider` makes, for each block of cells, the function that finds their overlaps.
    fn new<D: FnMut(&CellOutline, &mut RowEntries)>(
        grid: &HorizontalGrid,
        divider: impl Fn() -> D + Sync,
    ) -> Result<Self> {
        ensure!(
            !matches!(grid.cells, GridCells::Polygons { sides: 0, .. }),
            "its cells have no corners, which a conservative map needs; give a grid file that has \
             them, or choose bilinear, nearest or idw"
        );
        let count = WeightCount::default();
        let block = |cells: Range<usize>| {
            let (mut outline, mut divide) = (CellOutline::remembering(), divider());
            let (mut part, mut rows, mut found) = (Self::default(), no_rows(), Vec::new());
            for cell in cells {
                outline.trace(grid, cell)?;
                part.areas.push(outline.area);
                if outline.area > 0.0 && grid.is_active(cell) {
                    let middle = mean_direction(&outline.points);
                    part.places.push(PlaceKey::new(cell, middle, outline.thickness()));
                    part.clockwise += usize::from(outline.was_clockwise);
                    divide(&outline, &mut found);
                }
                push_row(&mut rows, &mut found);
            }
            count.add(rows.values.len())?;
            part.overlaps.push(rows);
            Ok(part)
        };
        let mut all = Self::default();
        all.areas.reserve_exact(grid.count());
        all.places.reserve_exact(grid.count());
        for part in in_blocks(grid.count(), block)? {
            all.overlaps.extend(part.overlaps);
            all.areas.extend(part.areas);
            all.places.extend(part.places);
            all.clockwise += part.clockwise;
        }
        Ok(all)
    }

    fn alone(grid: &HorizontalGrid) -> Result<Self> {
        Self::new(grid, || |_: &CellOutline, _: &mut RowEntries| {})
    }

    /// Cells of `other` that lie over one another share an overlap if they `are_sources`.
    fn on_lattice(
        grid: &HorizontalGrid,
        (other, lattice): (&HorizontalGrid, &BoxLattice),
        are_sources: bool,
    ) -> Result<Self> {
        Self::new(grid, || {
            let mut cutter = LatticeCutter::new(lattice);
            move |outline: &CellOutline, found: &mut RowEntries| {
                cutter.divide(outline, |band, column, area| {
                    let (rows, columns) =
                        (&lattice.bands.cells[band], &lattice.columns.cells[column]);
                    let cells = active_cells(other, rows, columns);
                    match are_sources {
                        true => share(cells, area, found),
                        false => cells.for_each(|cell| found.push((cell, area))),
                    }
                });
            }
        })
    }

    fn on_polygons(grid: &HorizontalGrid, index: &PolygonIndex) -> Result<Self> {
        Self::new(grid, || {
            let mut clipper = PolygonClipper::default();
            move |outline: &CellOutline, found: &mut RowEntries| {
                clipper.divide(outline, index, found);
            }
        })
    }
}

/// The weights, and the areas of the source and of the destination that they were made with.
pub fn conserve(
    source: &HorizontalGrid,
    destination: &HorizontalGrid,
) -> Result<(MapWeights, [Vec<f64>; 2])> {
    use GridCells::{Polygons, Rectilinear};
    let of_areas = |areas| PolygonSurvey { areas, ..PolygonSurvey::default() };
    let (mut from, to) = match (&source.cells, &destination.cells) {
        (Rectilinear { latitude, longitude }, Rectilinear { latitude: y, longitude: x }) => {
            let bands = AxisPartition::new(SphereAxis::Latitude, latitude).context(SOURCE)?;
            let columns = AxisPartition::new(SphereAxis::Longitude, longitude).context(SOURCE)?;
            let along = overlaps(SphereAxis::Latitude, &bands, y)?;
            let across = overlaps(SphereAxis::Longitude, &columns, x)?;
            let areas = [rectilinear_areas(latitude, longitude), rectilinear_areas(y, x)];
            return Ok((product(source, destination, [along, across])?, areas));
        }
        (Polygons { .. }, Rectilinear { latitude, longitude }) => {
            let lattice = BoxLattice::new(latitude, longitude).context(DESTINATION)?;
            let from = PolygonSurvey::on_lattice(source, (destination, &lattice), false);
            (from.context(SOURCE)?, of_areas(rectilinear_areas(latitude, longitude)))
        }
        (Rectilinear { latitude, longitude }, Polygons { .. }) => {
            let lattice = BoxLattice::new(latitude, longitude).context(SOURCE)?;
            let to = PolygonSurvey::on_lattice(destination, (source, &lattice), true);
            (of_areas(rectilinear_areas(latitude, longitude)), to.context(DESTINATION)?)
        }
        // Only the grid with fewer cells is held in a tree.
        _ if source.count() > destination.count() => {
            let to = PolygonSurvey::alone(destination).context(DESTINATION)?;
            let from = PolygonSurvey::on_polygons(source, &PolygonIndex::new(destination)?);
            (from.context(SOURCE)?, of_areas(to.areas))
        }
        _ => {
            let from = PolygonSurvey::alone(source).context(SOURCE)?;
            let to = PolygonSurvey::on_polygons(destination, &PolygonIndex::new(source)?);
            (PolygonSurvey { overlaps: Vec::new(), ..from }, to.context(DESTINATION)?)
        }
    };
    let mut rows = match to.overlaps.is_empty() {
        true => transposed(std::mem::take(&mut from.overlaps), destination.count()),
        false => joined(to.overlaps),
    };
    let mostly_clockwise = 2 * from.clockwise > from.places.len();
    share_among_twins(&mut rows, source, from.places);
    divide_by_areas(&mut rows, &to.areas);
    remove_excess(&mut rows, source, mostly_clockwise)?;
    drop_zeros(&mut rows);
    Ok((MapWeights::Sparse(rows), [from.areas, to.areas]))
}

fn range(rows: &SparseRows, row: usize) -> Range<usize> {
    rows.starts[row] as usize..rows.starts[row + 1] as usize
}

fn share_among_twins(rows: &mut SparseRows, source: &HorizontalGrid, places: Vec<PlaceKey>) {
    let (mut one, mut other) = (CellOutline::default(), CellOutline::default());
    let twins = TwinCells::find(places, |a, b| {
        let is_within = |part: &CellOutline, whole: &CellOutline| {
            let slack = 2.0 * tolerance(whole.thickness());
            part.points.iter().all(|&a| whole.points.iter().any(|&b| chord(a, b) <= slack))
        };
        one.trace(source, a).and(other.trace(source, b)).is_ok()
            && is_within(&one, &other)
            && is_within(&other, &one)
    });
    if twins.sets.is_empty() {
        return;
    }
    let mut copies = vec![1u32; source.count()];
    for set in &twins.sets {
        set.iter().for_each(|&cell| copies[cell as usize] = set.len() as u32);
    }
    for (value, &cell) in rows.values.iter_mut().zip(&rows.columns) {
        *value /= f64::from(copies[cell as usize]);
    }
}

fn divide_by_areas(rows: &mut SparseRows, areas: &[f64]) {
    for (row, area) in areas.iter().enumerate() {
        let range = range(rows, row);
        let values = &mut rows.values[range];
        let scale = if values.iter().sum::<f64>() > MIN_COVER * area { area.recip() } else { 0.0 };
        values.iter_mut().for_each(|value| *value *= scale);
    }
}

/// Brings down to 1 each row in which source cells overlap. Misshapen cells give way first, since
/// they lie over land in an ocean model, and the cells beneath them have the values.
fn remove_excess(
    rows: &mut SparseRows,
    source: &HorizontalGrid,
    mostly_clockwise: bool,
) -> Result<()> {
    let has_polygons = matches!(source.cells, GridCells::Polygons { .. });
    let (mut outline, mut judged) = (CellOutline::default(), Vec::new());
    for row in 0..rows.rows() {
        let range = range(rows, row);
        let (cells, values) = (&rows.columns[range.clone()], &mut rows.values[range]);
        let cover: f64 = values.iter().sum();
        if cover <= MAX_COVER {
            continue;
        }
        if cover <= MAX_ROUNDED_COVER || !has_polygons {
            values.iter_mut().for_each(|value| *value /= cover);
            continue;
        }
        judged.resize(source.count(), None);
        let (mut sound, mut misshapen) = (0.0, 0.0);
        for (&cell, value) in cells.iter().zip(&*values) {
            let cell = cell as usize;
            if judged[cell].is_none() {
                outline.trace(source, cell)?;
                let is_about =
                    unit_vector(source.centre(cell)).is_some_and(|it| outline.surrounds(it));
                let is_folded = outline.was_clockwise != mostly_clockwise;
                judged[cell] = Some(is_about && !is_folded && !outline.was_mended);
            }
            *if judged[cell] == Some(true) { &mut sound } else { &mut misshapen } += value;
        }
        let rest = Some(1.0 - sound).filter(|&it| it > MIN_COVER).map_or(0.0, |it| it / misshapen);
        for (&cell, value) in cells.iter().zip(values) {
            *value *=
                if judged[cell as usize] == Some(true) { sound.max(1.0).recip() } else { rest };
        }
    }
    Ok(())
}

fn drop_zeros(rows: &mut SparseRows) {
    if !rows.values.contains(&0.0) {
        return;
    }
    let (mut kept, mut start) = (0, 0);
    for end in &mut rows.starts[1..] {
        for at in std::mem::replace(&mut start, *end as usize)..*end as usize {
            (rows.columns[kept], rows.values[kept]) = (rows.columns[at], rows.values[at]);
            kept += usize::from(rows.values[at] > 0.0);
        }
        *end = kept as u32;
    }
    rows.columns.truncate(kept);
    rows.values.truncate(kept);
}
