//! The variable that a form has chosen, as one file holds it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::command::listed;
use crate::cf::calendar::NANOS_PER_DAY;
use crate::cf::grid::Grids;
use crate::cf::time::{Frequency, Timeline};
use crate::cf::{Places, Quantity, Source};
use crate::dataset::{DimId, Header, VarId};
use crate::ops::selection::Selection;
use crate::serve::reader;

/// The most elements of one dimension that a form offers.
const MAX_LEVELS: usize = 2000;
/// How closely another file's level must match, as a share of its value.
const LEVEL_TOLERANCE: f64 = 1e-4;

/// For a dimension, a value of its coordinate, or an index if it has no numbers.
pub type ChosenLevels = BTreeMap<String, f64>;

pub struct ChosenVariable {
    pub file: Selection,
    pub var: VarId,
    time: DimId,
    horizontal: Vec<DimId>,
    /// The other dimensions.
    pub layers: Vec<LayerDimension>,
}

#[derive(Serialize)]
pub struct LayerDimension {
    pub dimension: String,
    units: Option<String>,
    values: Vec<f64>,
    /// Whether the values are only indices.
    numbered: bool,
}

/// The file, its variable `name`, which may start with groups, and that one's time dimension.
pub fn open_variable(data: &Path, path: &str, name: &str) -> Result<(Selection, VarId, DimId)> {
    let file = Selection::whole(reader(data)?.open(path.as_ref())?, Vec::new());
    let view = file.view();
    let var = view.find(Header::ROOT, name);
    let var = var.with_context(|| format!("{path} has no variable {name}"))?;
    let (_, time) = view.time_of(var).with_context(|| format!("{name} has no time axis"))?;
    time.units()?;
    let time = time.dim;
    Ok((file, var, time))
}

impl ChosenVariable {
    pub fn open(data: &Path, inputs: &[String], name: &str) -> Result<Self> {
        let path = inputs.first().context("choose at least one input file")?;
        let (file, var, time) = open_variable(data, path, name)?;
        let view = file.view();
        let is_horizontal = view.horizontal_dimensions();
        let others = view.variables[var].dims.iter().filter(|&&dim| dim != time);
        let (mut horizontal, mut layers): (Vec<DimId>, Vec<DimId>) =
            others.partition(|&&dim| is_horizontal[dim]);
        if horizontal.is_empty() && layers.last().is_some_and(|&it| !view.is_level_dimension(it)) {
            horizontal = layers.split_off(layers.len().saturating_sub(2));
        }
        let describe = |dim: DimId| {
            let coordinate = view.coordinate(view.variables[var].group, dim);
            let coordinate = coordinate.filter(|&it| view.variables[it].ty.is_numeric());
            let indices =
                || Ok((0..file.length(dim).min(MAX_LEVELS)).map(|at| at as f64).collect());
            let mut values = coordinate.map_or_else(indices, |it| file.numbers(it))?;
            values.truncate(MAX_LEVELS);
            Ok(LayerDimension {
                dimension: view.dimensions[dim].name.clone(),
                units: coordinate.and_then(|it| view.attributes(it).units()),
                values,
                numbered: coordinate.is_none(),
            })
        };
        let layers = layers.into_iter().map(describe).collect::<Result<_>>()?;
        Ok(Self { file, var, time, horizontal, layers })
    }

    pub fn time(&self) -> &str {
        &self.file.header().dimensions[self.time].name
    }

    pub fn horizontal(&self) -> Vec<&str> {
        self.horizontal.iter().map(|&dim| &*self.file.header().dimensions[dim].name).collect()
    }

    /// Whether its cells cover a surface, as stations and runs do not.
    pub fn has_area(&self) -> bool {
        let view = self.file.view();
        let grids = Grids::new(view);
        (grids.of(self.var).is_some() || grids.measure(self.var).is_some())
            && !self.horizontal.iter().any(|&dim| view.lists_stations(dim))
    }

    /// What a form starts from.
    pub fn describe(&self) -> Result<Value> {
        let timeline = Timeline::read(&self.file, self.time, &[self.var])?;
        let frequency = timeline.and_then(|timeline| match timeline.spacing().frequency {
            Frequency::Yearly => Some("yearly"),
            Frequency::Monthly => Some("monthly"),
            Frequency::Daily => Some("daily"),
            Frequency::Every(step) => Some(if step < NANOS_PER_DAY { "subdaily" } else { "other" }),
            Frequency::Unknown => None,
        });
        Ok(json!({"frequency": frequency, "horizontal": self.horizontal(), "levels": self.layers}))
    }

    /// The `-d` flags that take `levels`, which it must have exactly.
    pub fn level_flags(&self, levels: &ChosenLevels) -> Result<Vec<String>> {
        let flag = |(name, &level): (&String, &f64)| {
            let layer = self.layer(name)?;
            let is_meant = |it: &&f64| (*it - level).abs() <= LEVEL_TOLERANCE * level.abs();
            let nearest = |a: &&f64, b: &&f64| (*a - level).abs().total_cmp(&(*b - level).abs());
            let value =
                layer.values.iter().filter(is_meant).min_by(nearest).with_context(|| {
                    format!("{} has no level {level} along {name}", self.file.path().display())
                })?;
            let value = if layer.numbered { value.to_string() } else { format!("{value:?}") };
            Ok(["-d".to_owned(), format!("{},{value}", listed(name))])
        };
        Ok(levels.iter().map(flag).collect::<Result<Vec<_>>>()?.concat())
    }

    fn layer(&self, name: &str) -> Result<&LayerDimension> {
        let layer = self.layers.iter().find(|layer| layer.dimension == name);
        layer.with_context(|| format!("{} has no levels along {name}", self.file.path().display()))
    }

    /// The `levels` of `other` in this variable's names and units, as far as it has levels.
    pub fn levels_like(&self, other: &Self, levels: &ChosenLevels) -> Result<ChosenLevels> {
        let mut own = ChosenLevels::new();
        for (name, &level) in levels {
            let only = self.layers.first().filter(|_| self.layers.len() + other.layers.len() == 2);
            let Some(layer) = self.layer(name).ok().or(only) else { continue };
            let level = match (&layer.units, &other.layer(name)?.units) {
                (Some(to), Some(from)) => Quantity::in_units(to).convert(level, from)?,
                _ => level,
            };
            own.insert(layer.dimension.clone(), level);
        }
        Ok(own)
    }

    /// Whether both have cells on the Earth, and those are not the same in any order.
    pub fn has_other_grid_than(&self, other: &Self) -> Result<bool> {
        let surface = |it: &Self| Grids::new(it.file.view()).surface(it.var).ok().flatten();
        let Some((ours, theirs)) = surface(self).zip(surface(other)) else { return Ok(false) };
        if ours.shape(&self.file) != theirs.shape(&other.file) {
            return Ok(true);
        }
        let pairs = ours.dims.iter().copied().zip(theirs.dims).collect();
        let variables = [self.var];
        let alignment =
            Places::new(&self.file, &variables, &[self.time]).align(&other.file, &pairs)?;
        let is_horizontal = |&var: &VarId| {
            self.file.header().variables[var].dims.iter().any(|dim| ours.dims.contains(dim))
        };
        Ok(alignment.differing.iter().any(is_horizontal))
    }
}
