//! Redraws maps of emergence, and reports on single cells, from yearly indices kept in memory.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::limits::{RESIDENT_BYTES, size};
use super::reader;
use super::spec::emergence::{Choices, again, changes, chosen, outdates_thresholds};
use crate::dataset::Header;
use crate::ops::emergence::{CellEmergence, EmergenceStatus, Method, SavedIndex};
use crate::plot::{AxisKind, Bitmap, MapGrid, PlotAxis, Raster, Rgb, emergence};
use crate::resources::{locked, parallel_map};

/// The pixels that a map fits within.
const MAP_SIZE: (f64, f64) = (1000.0, 800.0);
const BACKGROUND: Rgb = Rgb([0xff; 3]);
/// What a redraw holds for each cell: its outcome, and its year and fill on three maps.
const CELL_BYTES: usize = size_of::<CellEmergence>() + 40;
/// Each keeps a file open.
const MAX_RESIDENT: usize = 16;
const OUTDATED: &str = "The percentile thresholds stay those of the job's own history; a job on the daily data would move them.";

/// The least recently used come first.
#[derive(Default)]
pub struct Explorer(Mutex<VecDeque<Arc<LoadedIndex>>>);

pub struct LoadedIndex {
    path: PathBuf,
    bytes: usize,
    index: SavedIndex,
    grid: MapGrid,
    raster: Raster,
    size: (usize, usize),
}

impl Explorer {
    /// `path` is a result, and so never changes.
    pub fn resident(&self, path: &Path) -> Result<Arc<LoadedIndex>> {
        let mut held = locked(&self.0);
        let known = held.iter().position(|resident| resident.path == path);
        let resident = match known.and_then(|at| held.remove(at)) {
            Some(resident) => resident,
            None => Arc::new(LoadedIndex::load(path)?),
        };
        held.push_back(resident.clone());
        while held.len() > MAX_RESIDENT
            || held.iter().map(|resident| resident.bytes).sum::<usize>() > RESIDENT_BYTES
        {
            held.pop_front();
        }
        Ok(resident)
    }

    /// Lets go of files that are gone.
    pub fn forget_deleted(&self) {
        locked(&self.0).retain(|resident| resident.path.exists());
    }
}

impl LoadedIndex {
    fn load(path: &Path) -> Result<Self> {
        let files = reader(path.parent().context("not a file")?)?;
        let header = files.open(path)?.header;
        let shape = |name| header.find_variable(Header::ROOT, name).map(|var| header.shape(var));
        let (index, map) = shape("index").zip(shape("toe")).context("not an output of toe")?;
        ensure!(index.get(1..) == Some(&map) && !index.contains(&0), "not an output of toe");
        let per_cell = index[0].saturating_mul(size_of::<f32>()).saturating_add(CELL_BYTES);
        let bytes = map.iter().fold(per_cell, |bytes, &len| bytes.saturating_mul(len));
        ensure!(
            bytes <= RESIDENT_BYTES,
            "the yearly index is over the limit of {} for redrawing",
            size(RESIDENT_BYTES as u64)
        );
        let index = SavedIndex::open(&files, path)?;
        let grid = emergence::grid(index.dataset.clone())?;
        let width = MAP_SIZE.0.min(MAP_SIZE.1 * grid.aspect());
        let size = ((width as usize).max(1), ((width / grid.aspect()) as usize).max(1));
        let raster = grid.raster(size.0, size.1);
        Ok(Self { path: path.to_owned(), bytes, index, grid, raster, size })
    }

    /// The maps under `choices`, with all that it takes to label them. `name` is the file's.
    pub fn maps(&self, name: &str, choices: &Choices) -> Result<Value> {
        let parameters = chosen(&self.index.settings, choices)?;
        let outcomes = self.index.analyse(&parameters)?;
        let statuses: Vec<_> = outcomes.iter().map(|outcome| outcome.status).collect();
        let years = |year: fn(&CellEmergence) -> Option<i32>| -> Vec<f64> {
            outcomes.iter().map(|outcome| year(outcome).map_or(f64::NAN, f64::from)).collect()
        };
        let mut maps = vec![("toe", years(|outcome| outcome.toe))];
        if parameters.method == Method::Trend {
            maps.push(("toe_plus", years(|outcome| outcome.toe_plus)));
            maps.push(("toe_minus", years(|outcome| outcome.toe_minus)));
        }
        let scale = emergence::scale(maps.iter().map(|(_, years)| &years[..]));
        let draw = |(name, years): &(&str, Vec<f64>)| {
            let fills = emergence::fills(years, &statuses, scale.as_ref());
            let image = Bitmap::from_fn(self.size.0, self.size.1, |x, y| {
                self.raster.cell(x, y).map_or(BACKGROUND, |cell| fills[cell].at(x, y))
            })?;
            let png = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(image.png()?));
            Ok(json!({"name": name, "image": png}))
        };
        let count = |status| statuses.iter().filter(|&&found| found == status).count();
        let ends = |axis: &PlotAxis| [0.0, 0.5, 1.0].map(|fraction| place(axis, fraction));
        let saved = &self.index.settings;
        let command = again(saved, &parameters).with(["--plot", "again.png", name, "again.nc"]);
        Ok(json!({
            "meaning": self.index.meaning,
            "units": self.index.units,
            "years": [self.index.years.first, self.index.years.last],
            "shape": self.index.shape,
            "parameters": BTreeMap::from_iter(parameters.entries()),
            "changed": BTreeMap::from_iter(changes(saved, &parameters)),
            "command": command.text()?.trim_end(),
            "warning": outdates_thresholds(saved, &parameters).then_some(OUTDATED),
            "maps": parallel_map(&maps, draw).into_iter().collect::<Result<Vec<_>>>()?,
            "scale": scale.as_ref().map(|scale| json!({
                "low": scale.low,
                "high": scale.high,
                "colours": scale.colours.iter().map(Rgb::to_string).collect::<Vec<_>>(),
            })),
            "axes": {"x": ends(&self.grid.x), "y": ends(&self.grid.y)},
            "cells": {
                "no_data": count(EmergenceStatus::NoData),
                "no_emergence": count(EmergenceStatus::NoEmergence),
                "upward": count(EmergenceStatus::Upward),
                "downward": count(EmergenceStatus::Downward),
            },
        }))
    }

    /// The cell with the number `cell`, or the one at `x` and `y`, or its neighbour after a `step`.
    pub fn cell(&self, mut choices: Choices) -> Result<Value> {
        let cell = match choices.remove("cell") {
            Some(cell) => cell.parse().context("cell: expected a number")?,
            None => self.pick(&mut choices)?,
        };
        let parameters = chosen(&self.index.settings, &choices)?;
        let mut report = serde_json::to_value(self.index.cell(&parameters, cell)?)?;
        report["cell"] = cell.into();
        if let Some((x, y)) = self.centre(cell) {
            let names = [place(&self.grid.y, 1.0 - y), place(&self.grid.x, x)];
            report["position"] = json!({"x": x, "y": y, "name": names.join(", ")});
        }
        Ok(report)
    }

    fn pick(&self, choices: &mut Choices) -> Result<usize> {
        let mut pixel = |name: &str, pixels: usize| {
            let share = choices.remove(name).and_then(|text| text.parse::<f64>().ok());
            let share = share.filter(|share| (0.0..=1.0).contains(share));
            let share = share.with_context(|| format!("{name}: expected a number from 0 to 1"))?;
            anyhow::Ok(((share * pixels as f64) as usize).min(pixels - 1))
        };
        let (x, y) = (pixel("x", self.size.0)?, pixel("y", self.size.1)?);
        let here = self.raster.cell(x, y);
        let other = |x, y| self.raster.cell(x, y).filter(|&cell| Some(cell) != here);
        let next = match choices.remove("step").as_deref() {
            None => None,
            Some("left") => (0..x).rev().find_map(|x| other(x, y)),
            Some("right") => (x..self.size.0).find_map(|x| other(x, y)),
            Some("up") => (0..y).rev().find_map(|y| other(x, y)),
            Some("down") => (y..self.size.1).find_map(|y| other(x, y)),
            Some(_) => bail!("step: expected left, right, up or down"),
        };
        // Between stations, or beside a curved grid, the nearest cell is meant.
        let nearest = || {
            let drawn = self.pixels().filter_map(|(x, y)| Some((x, y, self.raster.cell(x, y)?)));
            drawn.min_by_key(|at| at.0.abs_diff(x).pow(2) + at.1.abs_diff(y).pow(2)).map(|at| at.2)
        };
        next.or(here).or_else(nearest).context("the map has no cells")
    }

    /// Where a cell is drawn, as shares of the map from its top left.
    fn centre(&self, cell: usize) -> Option<(f64, f64)> {
        let own = self.pixels().filter(|&(x, y)| self.raster.cell(x, y) == Some(cell));
        let (count, x, y) = own.fold((0, 0, 0), |sum, (x, y)| (sum.0 + 1, sum.1 + x, sum.2 + y));
        let share =
            |sum: usize, pixels: usize| (sum as f64 / f64::from(count) + 0.5) / pixels as f64;
        (count > 0).then(|| (share(x, self.size.0), share(y, self.size.1)))
    }

    fn pixels(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.size.1).flat_map(|y| (0..self.size.0).map(move |x| (x, y)))
    }
}

/// A position along an axis in words, no finer than the map's pixels can tell.
fn place(axis: &PlotAxis, fraction: f64) -> String {
    let value = axis.value(fraction);
    let decimals = (2.0 - axis.span.length().abs().log10()).ceil().clamp(0.0, 6.0) as usize;
    let degrees = |value: f64, [positive, negative]: [char; 2]| {
        format!("{:.decimals$}°{}", value.abs(), if value < 0.0 { negative } else { positive })
    };
    match &axis.kind {
        AxisKind::Latitude => degrees(value, ['N', 'S']),
        AxisKind::Longitude => degrees((value + 180.0).rem_euclid(360.0) - 180.0, ['E', 'W']),
        AxisKind::Names(names) => names.get(value.round() as usize).cloned().unwrap_or_default(),
        _ => format!("{value:.decimals$}"),
    }
}
