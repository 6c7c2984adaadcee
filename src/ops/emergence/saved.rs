//! A saved yearly index held in memory, to be analysed with other parameters at once.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use super::method::{Analysis, Buffers, CellEmergence, GlobalMean};
use super::operator::GLOBAL_MEAN;
use super::parameters::{Method, Parameters, YearRange};
use super::settings::Settings;
use crate::cf::{MissingRule, Source};
use crate::dataset::{Cut, DataType, Header};
use crate::io::{Dataset, Files};
use crate::ops::arithmetic::{decoded, transposed};
use crate::ops::selection::Selection;
use crate::plan::{BLOCK_BYTES, Gaps, Notices, Tiling};
use crate::resources::parallel_map;

pub struct SavedIndex {
    pub dataset: Dataset,
    /// What the file was made with.
    pub settings: Settings,
    pub years: YearRange,
    /// The shape of a map. Cells are numbered in its row-major order.
    pub shape: Vec<usize>,
    /// The index in words, and its units.
    pub meaning: String,
    pub units: String,
    /// By cell and then by year, NaN where missing.
    values: Vec<f32>,
    global: Option<Vec<f32>>,
}

/// All that there is to draw for one cell.
#[derive(Clone, Debug, Serialize)]
pub struct CellReport {
    pub first_year: i32,
    pub series: Vec<Option<f32>>,
    pub outcome: CellEmergence,
    /// For the trend method: the slope, and the slope plus and minus its confidence interval.
    pub projections: Vec<Projection>,
}

/// A straight line between two points, each a year and a value.
#[derive(Clone, Debug, Serialize)]
pub struct Projection {
    /// The map that holds its year of emergence.
    pub name: &'static str,
    pub from: (i32, f64),
    pub to: (i32, f64),
}

impl SavedIndex {
    /// Holds four bytes for each cell and year.
    pub fn open(files: &Files, path: &Path) -> Result<Self> {
        let dataset = files.open(path)?;
        Self::read(dataset).with_context(|| path.display().to_string())
    }

    fn read(dataset: Dataset) -> Result<Self> {
        let (header, quiet) = (dataset.header.clone(), Notices::default());
        let settings =
            Settings::saved(&header)?.context("it is not an output of toe with a yearly index")?;
        let selection = Selection::whole(dataset.clone(), Vec::new());
        let find = |name| {
            header
                .find_variable(Header::ROOT, name)
                .with_context(|| format!("it has no variable {name}"))
        };
        let (index, year) = (find("index")?, find("year")?);
        let numbers = selection.numbers(year)?;
        let is_as_written = header.variables[index].dims.first()
            == header.variables[year].dims.first()
            && !header.variables[year].dims.is_empty()
            && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        let ends = numbers.first().zip(numbers.last()).filter(|_| is_as_written);
        let years =
            ends.map(|(&first, &last)| YearRange { first: first as i32, last: last as i32 });
        let years = years
            .filter(|years| years.count() == numbers.len())
            .context("its index does not run year by year")?;

        let floats = |var| {
            anyhow::Ok(
                decoded(&selection, var, MissingRule::Standard, &quiet)?
                    .remarked(DataType::Float, Gaps::NAN)
                    .field,
            )
        };
        let shape = header.shape(index).split_off(1);
        let by_cell = transposed(floats(index)?, &Vec::from_iter((1..=shape.len()).chain([0])));
        // One read would hold the index twice while it is transposed.
        let mut cuts = vec![Cut::ANYWHERE; shape.len()];
        cuts.push(Cut::every(years.count()));
        let blocks = Tiling::blocks(by_cell.shape(), cuts, 4 * BLOCK_BYTES);
        let mut values = Vec::with_capacity(by_cell.elements());
        for block in 0..blocks.count() {
            values.extend_from_slice(by_cell.read(&blocks.region(block))?.into_native().as_slice());
        }
        let global = find(GLOBAL_MEAN).ok().filter(|&var| header.shape(var) == [years.count()]);
        let global = global
            .map(|var| anyhow::Ok(floats(var)?.read_all()?.as_slice().to_vec()))
            .transpose()?;
        let attributes = &header.variables[index].attributes;
        Ok(Self {
            dataset,
            settings,
            years,
            shape,
            meaning: attributes.long_name().unwrap_or_default(),
            units: attributes.units().unwrap_or_default(),
            values,
            global,
        })
    }

    pub fn cells(&self) -> usize {
        self.shape.iter().product()
    }

    /// Every cell's outcome, on the current threads.
    pub fn analyse(&self, parameters: &Parameters) -> Result<Vec<CellEmergence>> {
        let (analysis, global) = self.prepare(parameters)?;
        const CELLS_A_TASK: usize = 256;
        let analyse = |cells: &[f32]| -> Vec<CellEmergence> {
            let (cells, mut buffers) = (cells.chunks(self.years.count()), Buffers::default());
            cells.map(|series| analysis.cell(series, global.as_ref(), &mut buffers)).collect()
        };
        Ok(parallel_map(self.values.chunks(CELLS_A_TASK * self.years.count()), analyse).concat())
    }

    pub fn cell(&self, parameters: &Parameters, cell: usize) -> Result<CellReport> {
        ensure!(cell < self.cells(), "there is no cell {cell}; the map has {}", self.cells());
        let (analysis, global) = self.prepare(parameters)?;
        let series = &self.values[cell * self.years.count()..][..self.years.count()];
        let outcome = analysis.cell(series, global.as_ref(), &mut Buffers::default());
        let mut projections = Vec::new();
        if let (Some(climatology), Some(slope), Some(ci)) =
            (outcome.climatology, outcome.slope, outcome.slope_ci)
        {
            let (start, steps) = (parameters.start, parameters.years as i32 - 1);
            let line = |(name, slope): (_, f64)| Projection {
                name,
                from: (start, climatology),
                to: (start + steps, climatology + slope * f64::from(steps)),
            };
            projections.extend(
                [("toe", slope), ("toe_plus", slope + ci), ("toe_minus", slope - ci)].map(line),
            );
        }
        let series = series.iter().map(|&value| (!value.is_nan()).then_some(value)).collect();
        Ok(CellReport { first_year: self.years.first, series, outcome, projections })
    }

    fn prepare(&self, parameters: &Parameters) -> Result<(Analysis, Option<GlobalMean>)> {
        let analysis = Analysis::new(parameters.clone(), self.years)?;
        let global = self.global.as_ref().filter(|_| parameters.method == Method::Snr);
        let global = global.map(|series| GlobalMean::fit(&analysis, series)).transpose()?;
        Ok((analysis, global))
    }
}
