//! The job that reduces time steps to one number a year. A tile is some whole years of some cells,
//! and each cell takes its values in time order, so no result depends on how the work is cut.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::blocks::{Blocks, with_first};
use super::definition::Definition;
use super::range_watch::RangeWatch;
use super::tally::{Real, Tally};
use super::years::Years;
use crate::dataset::{ByteOrder, DataType, Effort, FieldRef, Region, Values, Work};
use crate::kernel::{Sample, Swapped32, Swapped64};
use crate::plan::{Destination, Grid, Job, Scratch, Sink};

/// A task reads at least about this much.
const TASK_BYTES: usize = 4 << 20;
/// The states of a tile's cells stay within this.
const TALLY_BYTES: usize = 4 << 20;
/// A stored chunk that straddles two tiles is inflated twice, so a tile spans several.
const GRAINS_A_TILE: usize = 8;

pub enum Thresholds {
    None,
    Fixed(f64),
    /// Doubles, one for each cell.
    ByCell(FieldRef),
}

pub struct YearlyIndex {
    label: String,
    blocks: Blocks,
    timeline: Arc<Years>,
    definition: Definition,
    thresholds: Thresholds,
    cell_tiles: Grid,
    years_a_tile: usize,
    /// Floats by year and cell, NaN where the year is missing.
    pub index: Arc<Scratch>,
    pub watch: Option<Arc<RangeWatch>>,
}

/// The cells of one block, and their index so far.
struct Lane<V> {
    cells: Region,
    tally: Tally<V>,
    /// The position of the year being tallied.
    year: usize,
    index: Vec<f32>,
}

impl YearlyIndex {
    pub fn new(
        label: &str,
        blocks: Blocks,
        timeline: Arc<Years>,
        definition: &Definition,
        thresholds: Thresholds,
    ) -> Self {
        // Whole steps make a task read its part of the file from beginning to end.
        let wanted = if blocks.is_step_by_step {
            TALLY_BYTES / Tally::<f32>::bytes_per_cell(definition)
        } else {
            1
        };
        let cell_tiles = Grid::blocks(&blocks.cell_shape, blocks.boxes.cuts().to_vec(), wanted);
        let (years, ty) = (timeline.years.len(), blocks.data.field.ty());
        let steps_a_year = timeline.kept.len().div_ceil(years);
        let steps = (TASK_BYTES / ty.nominal_size() / cell_tiles.box_elements())
            .max(GRAINS_A_TILE * (blocks.time_grain.size - 1));
        let years_a_tile = steps.div_ceil(steps_a_year).clamp(1, years);
        let tiles = cell_tiles.count() * years.div_ceil(years_a_tile);
        let watch = match thresholds {
            Thresholds::Fixed(threshold) => {
                Some(Arc::new(RangeWatch::new(threshold, ty, definition.kind.looks_below(), tiles)))
            }
            _ => None,
        };
        let index = Scratch::new(DataType::Float, &[&[years], &blocks.cell_shape[..]].concat());
        Self {
            label: label.to_owned(),
            blocks,
            timeline,
            definition: definition.clone(),
            thresholds,
            cell_tiles,
            years_a_tile,
            index,
            watch,
        }
    }

    fn tile(&self, tile: usize) -> (Range<usize>, Region) {
        let groups = self.timeline.years.len().div_ceil(self.years_a_tile);
        let first = tile % groups * self.years_a_tile;
        (
            first..self.timeline.years.len().min(first + self.years_a_tile),
            self.cell_tiles.region(tile / groups),
        )
    }

    fn pieces(&self, years: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.blocks.pieces(self.timeline.steps(years), self.blocks.boxes.box_elements())
    }

    /// `V` is the type of the values, and `W` the same in the other byte order.
    fn reduce<V: Real + Sample<Value = V>, W: Sample<Value = V>>(
        &self,
        tile: usize,
        sink: &dyn Sink,
    ) -> Result<()> {
        let (years, cells) = self.tile(tile);
        let lane = |cells: Region| {
            let thresholds = match &self.thresholds {
                Thresholds::None => vec![0.0],
                Thresholds::Fixed(threshold) => vec![*threshold],
                Thresholds::ByCell(field) => field.read(&cells)?.to_f64(),
            };
            let tally = Tally::<V>::new(&self.definition, cells.elements(), &thresholds);
            Ok(Lane {
                tally,
                year: years.start,
                index: Vec::with_capacity(years.len() * cells.elements()),
                cells,
            })
        };
        let mut lanes = self.blocks.boxes.split(&cells).map(lane).collect::<Result<Vec<_>>>()?;
        for steps in self.pieces(years.clone()) {
            for lane in &mut lanes {
                let block = self.blocks.read(steps.clone(), &lane.cells)?;
                match block.order() == ByteOrder::NATIVE {
                    true => self.add(lane, steps.clone(), block.words::<V>()),
                    false => self.add(lane, steps.clone(), block.words::<W>()),
                }
            }
        }
        for mut lane in lanes {
            while lane.year < years.end {
                self.finish_year(&mut lane);
            }
            let region = with_first(years.clone(), &lane.cells);
            sink.write(
                &Destination::Scratch(self.index.clone()),
                &region,
                Values::from_slice(&lane.index),
            )?;
        }
        self.watch.as_ref().map_or(Ok(()), |watch| watch.record(tile, sink))
    }

    /// Adds a block in stretches of consecutive days within a year.
    fn add<S: Sample<Value = V>, V: Real>(
        &self,
        lane: &mut Lane<V>,
        steps: Range<usize>,
        block: &[S],
    ) {
        let (Years { years, follows, .. }, gaps) = (&*self.timeline, &self.blocks.data.gaps);
        if let Some(watch) = &self.watch {
            watch.observe(block, gaps);
        }
        let (mut start, mut rows) = (steps.start, block);
        while start < steps.end {
            while years[lane.year].steps.end <= start {
                self.finish_year(lane);
            }
            let limit = steps.end.min(years[lane.year].steps.end);
            let end = (start + 1..limit).find(|&step| !follows[step]).unwrap_or(limit);
            if !follows[start] {
                lane.tally.interrupt();
            }
            let (stretch, rest) = rows.split_at((end - start) * lane.cells.elements());
            lane.tally.add(stretch, gaps);
            (start, rows) = (end, rest);
        }
    }

    fn finish_year<V: Real>(&self, lane: &mut Lane<V>) {
        lane.tally.finish_year(self.timeline.years[lane.year].needed, &mut lane.index);
        lane.year += 1;
    }
}

impl Job for YearlyIndex {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        let ranges = self.watch.iter().map(|watch| &watch.by_tile);
        ranges.chain([&self.index]).cloned().map(Destination::Scratch).collect()
    }

    fn tiles(&self) -> usize {
        self.cell_tiles.count() * self.timeline.years.len().div_ceil(self.years_a_tile)
    }

    fn run(&self, tile: usize, _part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        match self.blocks.data.field.ty() {
            DataType::Float => self.reduce::<f32, Swapped32>(tile, sink)?,
            _ => self.reduce::<f64, Swapped64>(tile, sink)?,
        }
        Ok(None)
    }

    fn cost(&self, tile: usize, _part: usize, work: &mut Work) {
        let (years, cells) = self.tile(tile);
        let (mut longest, size) = (0, self.blocks.data.field.ty().nominal_size());
        for steps in self.pieces(years.clone()) {
            longest = longest.max(steps.len());
            self.blocks
                .boxes
                .split(&cells)
                .for_each(|cells| self.blocks.cost(steps.clone(), &cells, work));
        }
        let elements = self.timeline.steps(years.clone()).len() * cells.elements();
        let operations = elements * self.definition.operations();
        let index_bytes = 4 * years.len() * cells.elements();
        work.add(Effort::ReduceElements, operations);
        work.add(Effort::ConvertElements, index_bytes / 4);
        work.flops += operations as u64;
        let held = longest * self.blocks.boxes.box_elements() * size + 2 * index_bytes;
        work.hold(held + cells.elements() * Tally::<f32>::bytes_per_cell(&self.definition));
    }
}
