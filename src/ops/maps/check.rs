//! `ncks --chk_map`: how well a map keeps integrals and constants.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::entries::{MapEntries, MapEntry};
use super::stored_map::stored_map;
use crate::dataset::{Effort, Work};
use crate::ops::{Context, Operator};
use crate::plan::{Plan, Report};
use crate::regrid::{HorizontalGrid, RegridMap};

pub struct MapCheck {
    pub path: PathBuf,
    /// Whether means are weighted by the cells' areas.
    pub by_area: bool,
}

impl Operator for MapCheck {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let (map, by_area) = (Arc::new(stored_map(&self.path, context)?), self.by_area);
        let (entries, mut work) = (MapEntries::new(map.clone())?, Work::default());
        work.add(Effort::GatherElements, 8 * entries.count);
        Ok(Report::new(work, move |out| report(&map, &entries, by_area, out)).into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }

    fn writes(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// A line for each figure, which begins with the name of the map's variable that it is about.
fn report(map: &RegridMap, entries: &MapEntries, by_area: bool, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "conservative: {}", if map.is_conservative { "yes" } else { "no" })?;
    writeln!(out, "n_s: {}", entries.count)?;
    let by_weight = |a: &MapEntry, b: &MapEntry| a.weight.total_cmp(&b.weight);
    for (name, entry) in
        [("min", entries.iter().min_by(by_weight)), ("max", entries.iter().max_by(by_weight))]
    {
        if let Some(MapEntry { destination, source, weight }) = entry {
            let (from, to) = (place(&map.source, source), place(&map.destination, destination));
            writeln!(out, "S {name}: {weight:.16e} from {from} to {to}")?;
        }
    }
    writeln!(out, "S zeros: {}", entries.iter().filter(|it| it.weight == 0.0).count())?;
    writeln!(out, "S negative: {}", entries.iter().filter(|it| it.weight < 0.0).count())?;
    let source: fn(MapEntry) -> usize = |it| it.source;
    let sides = [
        ("a", "the source", &map.source, source, entries.source_shares()),
        ("b", "the destination", &map.destination, |it| it.destination, Some(entries.covers())),
    ];
    for (letter, name, grid, cell, shares) in sides {
        let mut uses = vec![0_u32; grid.count()];
        entries.iter().filter(|it| it.weight != 0.0).for_each(|it| uses[cell(it)] += 1);
        writeln!(out, "\nn_{letter}: {} cells of {name}", grid.count())?;
        let side = MapSide { letter, grid, uses };
        side.report_cells(out)?;
        match shares {
            Some(shares) => side.report_shares(&shares, by_area, out)?,
            None => writeln!(out, "frac_{letter}: unknown, as the map lacks areas")?,
        }
    }
    Ok(())
}

fn place(grid: &HorizontalGrid, cell: usize) -> String {
    let [longitude, latitude] = grid.centre(cell);
    format!("cell {} (lat {latitude:.4}, lon {longitude:.4})", cell + 1)
}

struct MapSide<'a> {
    letter: &'a str,
    grid: &'a HorizontalGrid,
    /// How many weights each cell has.
    uses: Vec<u32>,
}

impl MapSide<'_> {
    fn report_cells(&self, out: &mut dyn Write) -> Result<()> {
        let Self { letter, grid, uses } = self;
        let masked = || (0..grid.count()).filter(|&cell| !grid.is_active(cell));
        writeln!(out, "mask_{letter} zeros: {}", masked().count())?;
        writeln!(
            out,
            "mask_{letter} errors: {} weights of masked cells",
            masked().map(|cell| uses[cell]).sum::<u32>()
        )?;
        if let Some(areas) = &grid.areas {
            writeln!(
                out,
                "area_{letter} sum/4pi: {:.16}",
                total(areas.iter().copied()) / (4.0 * PI)
            )?;
            self.report_extremes("area", areas, 0..areas.len(), out)?;
        }
        let mut histogram = BTreeMap::new();
        uses.iter().for_each(|count| *histogram.entry(count).or_insert(0) += 1);
        writeln!(
            out,
            "n_{letter} empty: {} cells without weights",
            histogram.get(&0).unwrap_or(&0)
        )?;
        let bins =
            Vec::from_iter(histogram.iter().map(|(weights, cells)| format!("{weights}:{cells}")));
        Ok(writeln!(out, "n_{letter} histogram: {} (weights:cells)", bins.join(" "))?)
    }

    fn report_extremes(
        &self,
        name: &str,
        values: &[f64],
        cells: impl Iterator<Item = usize> + Clone,
        out: &mut dyn Write,
    ) -> Result<()> {
        let least = cells.clone().min_by(|&a, &b| values[a].total_cmp(&values[b]));
        let most = cells.min_by(|&a, &b| values[b].total_cmp(&values[a]));
        for (end, cell) in ["min", "max"].into_iter().zip([least, most].into_iter().flatten()) {
            writeln!(
                out,
                "{name}_{} {end}: {:.16e} in {}",
                self.letter,
                values[cell],
                place(self.grid, cell)
            )?;
        }
        Ok(())
    }

    /// Of the cells that take part, each of which has 1 in a perfect map between global grids.
    fn report_shares(&self, shares: &[f64], by_area: bool, out: &mut dyn Write) -> Result<()> {
        let cells = (0..shares.len()).filter(|&cell| self.grid.is_active(cell));
        let areas = self.grid.areas.as_ref().filter(|_| by_area);
        let weight = |cell: usize| areas.map_or(1.0, |areas| areas[cell]);
        let whole = total(cells.clone().map(weight));
        let mean = |of: &dyn Fn(f64) -> f64| {
            total(cells.clone().map(|cell| weight(cell) * of(shares[cell]))) / whole
        };
        let (average, count) = (mean(&|share| share), cells.clone().count() as f64);
        let kind = if areas.is_some() { "area-weighted mean" } else { "mean" };
        let spread =
            (mean(&|share| (share - average).powi(2)) * count / (count - 1.0).max(1.0)).sqrt();
        let letter = self.letter;
        writeln!(out, "frac_{letter} avg: {average:.16} {kind}")?;
        self.report_extremes("frac", shares, cells.clone(), out)?;
        writeln!(
            out,
            "frac_{letter} mbs: {:.16e} {kind} distance from 1",
            mean(&|share| (share - 1.0).abs())
        )?;
        writeln!(
            out,
            "frac_{letter} rms: {:.16e} root {kind} square distance from 1",
            mean(&|share| (share - 1.0).powi(2)).sqrt()
        )?;
        Ok(writeln!(out, "frac_{letter} sdn: {spread:.16e} standard deviation")?)
    }
}

/// With the rounding errors added back, which over millions of cells would pass for the map's.
fn total(values: impl Iterator<Item = f64>) -> f64 {
    let add = |(sum, lost): (f64, f64), value: f64| {
        let (next, term) = (sum + (value - lost), value - lost);
        (next, (next - sum) - term)
    };
    values.filter(|value| !value.is_nan()).fold((0.0, 0.0), add).0
}
