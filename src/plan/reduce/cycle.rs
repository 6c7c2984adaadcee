//! The means of a cycle's parts, such as its months, and of periods made of those, such as its
//! seasons, all from one read.
//!
//! A period's mean is that of its parts' means, each weighted by all of its records. So a month
//! that has a gap in some years counts as much in its season as any other.

use std::sync::Arc;

use anyhow::Result;
use smallvec::SmallVec;

use super::{Factor, Groups, Reduction, reduce};
use crate::dataset::{
    Cut, DataType, Effort, FieldRef, InMemory, Indices, Number, Region, Span, Values, VarId, Work,
};
use crate::kernel::{Columns, RowStart, Rows, Statistic};
use crate::plan::staged::staged;
use crate::plan::{Decoded, Destination, Gaps, Job, Scratch, Sink, Store, Tiling, stored, take};

/// The records and the sums of so many cells stay in the second-level cache.
const CACHED_CELLS: usize = 24 << 10;
/// The records that are read and added at once.
const DEPTH: usize = 4;
/// With larger chunks, the sums of several periods would take too much memory.
const MAX_CHUNK_ELEMENTS: usize = 1 << 19;

pub struct MeanCycle {
    /// The results of each part and of each period: one for each time of day.
    pub steps: usize,
    /// For each part and then each step, its records. No record is in two.
    pub members: Vec<Indices>,
    /// For each record of the series.
    pub weights: Vec<f64>,
    /// The parts of each period.
    pub periods: Vec<Vec<usize>>,
}

impl MeanCycle {
    fn parts(&self) -> usize {
        self.members.len() / self.steps
    }

    /// For each period and then each step, its places in `members`.
    fn results(&self) -> impl Iterator<Item = Vec<usize>> {
        self.periods.iter().flat_map(|parts| {
            (0..self.steps).map(|step| parts.iter().map(|part| part * self.steps + step).collect())
        })
    }

    /// For each period and then each step, its records.
    pub fn records(&self) -> impl Iterator<Item = Vec<usize>> {
        let records = |members: Vec<usize>| {
            members.iter().flat_map(|&member| self.members[member].iter()).collect()
        };
        self.results().map(records)
    }

    fn weight(&self, member: usize) -> f64 {
        self.members[member].iter().map(|record| self.weights[record]).sum()
    }

    /// The means of `values` along `axis`, which comes to hold each period's steps in turn.
    pub fn means(
        self: &Arc<Self>,
        label: &str,
        values: &Decoded,
        axis: usize,
        store: Store,
    ) -> FieldRef {
        if CycleJob::suits(values, axis) {
            let mut shape = values.field.shape().to_vec();
            shape[0] = self.periods.len() * self.steps;
            let array = Scratch::new(store.encoding.stored, &shape);
            let place = |period| (Destination::Scratch(array.clone()), period * self.steps);
            let to = (0..self.periods.len()).map(place).collect();
            return staged(CycleJob::new(label, values, self, store, to), vec![array]).remove(0);
        }
        let mean = |values: Decoded, lists: Vec<Vec<usize>>, weights: &[f64], store| {
            let mean = Reduction::new(values, Vec::new(), Statistic::Mean);
            reduce(label, of_lists(mean, axis, &lists, Some(weights)), store)
        };
        let members = self.members.iter().map(|records| records.iter().collect()).collect();
        let gaps = gaps_of_means(&values.gaps);
        let mut doubles = Store::floats(DataType::Double);
        doubles.encoding.declared.extend(gaps.marker);
        let field = mean(values.clone(), members, &self.weights, doubles);
        let weights = Vec::from_iter((0..self.members.len()).map(|member| self.weight(member)));
        mean(Decoded { field, gaps }, self.results().collect(), &weights, store)
    }

    /// The same for a statistic that needs each period's own records, such as a most frequent
    /// code. `reduction` is over no axis as yet.
    pub fn pooled(
        &self,
        label: &str,
        mut reduction: Reduction,
        axis: usize,
        is_weighted: bool,
        store: Store,
    ) -> FieldRef {
        if self.periods.iter().map(Vec::len).sum::<usize>() > self.parts() {
            reduction.input = reduction.input.moved(|field| stored(label, field));
        }
        let weights = is_weighted.then_some(&self.weights[..]);
        reduce(label, of_lists(reduction, axis, &Vec::from_iter(self.records()), weights), store)
    }
}

/// Makes it give one result for each list of indices along `axis`.
fn of_lists(
    mut reduction: Reduction,
    axis: usize,
    lists: &[Vec<usize>],
    weights: Option<&[f64]>,
) -> Reduction {
    let coded =
        lists.iter().zip(0..).flat_map(|(list, code)| list.iter().map(move |&it| (it, code)));
    let mut coded: Vec<(usize, u32)> = coded.collect();
    coded.sort_unstable();
    let indices: Indices = coded.iter().map(|it| it.0).collect();
    reduction.input = reduction.input.moved(|field| take(field, axis, &indices));
    reduction.weight = weights.map(|weights| {
        let taken = Vec::from_iter(indices.iter().map(|index| weights[index]));
        let field = InMemory::field(&[taken.len()], Values::from_slice(&taken));
        Factor::weight(&Decoded { field, gaps: Gaps::NAN }).along(&[axis])
    });
    let codes = coded.iter().map(|it| Some(it.1)).collect();
    Reduction { groups: Some((axis, Groups::new(codes, lists.len()))), ..reduction }
}

/// Where NaN is data it cannot also mark the gaps.
fn gaps_of_means(gaps: &Gaps) -> Gaps {
    Gaps::marked(Number::Float(if gaps.nan { f64::NAN } else { f64::MIN }))
}

/// Takes a block of cells through all records, and writes each mean while it is in the cache.
pub struct CycleJob {
    label: String,
    values: Decoded,
    cycle: Arc<MeanCycle>,
    store: Store,
    /// Where each period goes, and the record there of its first step.
    to: Vec<(Destination, usize)>,
    /// Of one period's result.
    tiles: Tiling,
}

impl CycleJob {
    /// Whether records along `axis` are cheap to read one by one.
    pub fn suits(values: &Decoded, axis: usize) -> bool {
        let chunks = Tiling::new(values.field.shape(), values.field.grain());
        axis == 0 && chunks.extent(0) == 1 && chunks.box_elements() <= MAX_CHUNK_ELEMENTS
    }

    /// Writes each period to its variable. The job must suit the values.
    pub fn to_variables(
        label: &str,
        values: &Decoded,
        cycle: &Arc<MeanCycle>,
        store: Store,
        variables: impl Iterator<Item = VarId>,
    ) -> Self {
        let to = variables.map(|var| (Destination::Variable(var), 0)).collect();
        Self::new(label, values, cycle, store, to)
    }

    fn new(
        label: &str,
        values: &Decoded,
        cycle: &Arc<MeanCycle>,
        store: Store,
        to: Vec<(Destination, usize)>,
    ) -> Self {
        let (values, mut shape) = (values.to_real(), values.field.shape().to_vec());
        shape[0] = 1;
        let mut cuts = Tiling::blocks(&shape, values.field.grain(), CACHED_CELLS).cuts().to_vec();
        (shape[0], cuts[0]) = (cycle.steps, Cut::ANYWHERE);
        let (label, tiles) = (label.to_owned(), Tiling::new(&shape, cuts));
        Self { label, values, cycle: cycle.clone(), store, to, tiles }
    }

    /// The records of a part at the tile's step, in the runs in which they are read.
    fn runs(&self, tile: &Region, part: usize) -> impl Iterator<Item = Span> {
        let records = &self.cycle.members[part * self.cycle.steps + tile[0].start];
        records.runs().iter().flat_map(|&run| {
            let some = move |first: usize| run.pick(Span::new(first, DEPTH.min(run.len - first)));
            (0..run.len).step_by(DEPTH).map(some)
        })
    }

    fn part_means(&self, tile: &Region, part: usize) -> Result<Values> {
        let (Decoded { field, gaps }, weights) = (&self.values, &self.cycle.weights);
        let (mut sums, mut unit) = (WeightedSums::new(tile.elements()), None);
        for run in self.runs(tile, part) {
            // Equal weights become 1, which makes the plain mean to the last bit.
            let unit = *unit.get_or_insert(weights[run.start]);
            let weights: SmallVec<[f64; DEPTH]> =
                run.indices().map(|record| weights[record] / unit).collect();
            sums.add(&field.read(&tile.with(0, run))?, gaps, &weights);
        }
        Ok(sums.means(gaps))
    }

    fn write(&self, period: usize, tile: &Region, means: Values, sink: &dyn Sink) -> Result<()> {
        let (to, first) = &self.to[period];
        let stored = self.store.encode_block(means, &gaps_of_means(&self.values.gaps));
        sink.write(to, &tile.with(0, Span::new(first + tile[0].start, 1)), stored)
    }
}

impl Job for CycleJob {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        let is_own = |(_, first): &&(Destination, usize)| *first == 0;
        self.to.iter().filter(is_own).map(|(to, _)| to.clone()).collect()
    }

    fn tiles(&self) -> usize {
        self.tiles.count()
    }

    fn run(&self, tile: usize, _part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        let (tile, cycle) = (self.tiles.region(tile), &*self.cycle);
        let gaps = gaps_of_means(&self.values.gaps);
        let mut open: Vec<Option<WeightedSums>> = cycle.periods.iter().map(|_| None).collect();
        for part in 0..cycle.parts() {
            let (means, mut alone) = (self.part_means(&tile, part)?, Vec::new());
            let holders = cycle.periods.iter().enumerate().filter(|it| it.1.contains(&part));
            for (period, parts) in holders {
                if parts.len() == 1 {
                    alone.push(period);
                    continue;
                }
                let mut sums =
                    open[period].take().unwrap_or_else(|| WeightedSums::new(tile.elements()));
                sums.add(&means, &gaps, &[cycle.weight(part * cycle.steps + tile[0].start)]);
                match parts.iter().any(|&other| other > part) {
                    true => open[period] = Some(sums),
                    false => self.write(period, &tile, sums.means(&gaps), sink)?,
                }
            }
            for (&period, means) in alone.iter().zip(std::iter::repeat_n(means, alone.len())) {
                self.write(period, &tile, means, sink)?;
            }
        }
        Ok(None)
    }

    fn cost(&self, tile: usize, _part: usize, work: &mut Work) {
        let (tile, periods, mut task) =
            (self.tiles.region(tile), &self.cycle.periods, Work::default());
        let (cells, field) = (tile.elements(), &self.values.field);
        for run in (0..self.cycle.parts()).flat_map(|part| self.runs(&tile, part)) {
            field.cost(&tile.with(0, run), &mut task);
            task.add(Effort::ReduceElements, cells * run.len);
            task.hold(cells * run.len * field.ty().nominal_size());
        }
        let longer = || periods.iter().filter(|parts| parts.len() > 1);
        task.add(Effort::ReduceElements, cells * longer().map(Vec::len).sum::<usize>());
        task.add(Effort::DivideElements, cells * periods.len());
        task.add(Effort::ConvertElements, cells * periods.len());
        task.add(Effort::WriteCalls, periods.len());
        task.flops += 3 * task.count(Effort::ReduceElements);
        task.memory += (cells * size_of::<f64>() * (2 * longer().count() + 4)) as u64;
        work.then(&task, 1);
    }

    fn elements(&self) -> Option<usize> {
        Some(self.values.field.elements())
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.values.field]
    }

    fn shrink(&mut self) -> bool {
        let cells = self.tiles.box_elements();
        self.tiles.shrink(1..self.tiles.cuts().len(), (cells / 2).max(CACHED_CELLS / 2));
        self.tiles.box_elements() < cells
    }
}

/// The running state of a mean for each cell.
struct WeightedSums {
    states: Values,
    cells: usize,
}

impl WeightedSums {
    fn new(cells: usize) -> Self {
        let accumulator = Statistic::Mean.accumulator();
        let mut states = Values::unfilled(DataType::Double, cells * accumulator.planes());
        accumulator.reset(states.as_mut_slice());
        Self { states, cells }
    }

    /// `values` are a row of cells for each weight, in either byte order.
    fn add(&mut self, values: &Values, gaps: &Gaps, weights: &[f64]) {
        let row = |row| RowStart { value: row * self.cells, weight: row, output: 0 };
        let rows = Rows {
            columns: Columns { len: self.cells, kept: true, weighted: false },
            kept: vec![RowStart::default()],
            reduced: (0..weights.len()).map(row).collect(),
        };
        let (states, samples) = (self.states.as_mut_slice(), Decoded::samples(values));
        let accumulator = Statistic::Mean.accumulator();
        gaps.report(accumulator.update(states, samples, gaps.skip(), weights, &rows));
    }

    fn means(self, gaps: &Gaps) -> Values {
        let mut means = Values::unfilled(DataType::Double, self.cells);
        let gap = gaps_of_means(gaps).skip().marker;
        Statistic::Mean.finish(self.states.as_slice(), true, gap, means.as_mut_slice());
        means
    }
}
