//! The job that reduces a field over some of its axes: weighted, masked and grouped.

mod factor;
mod geometry;
mod groups;
mod keys;
mod tally;
mod tiles;

use std::sync::Arc;

use anyhow::Result;
pub use factor::Factor;
pub use geometry::Preparation;
pub use groups::Groups;
use smallvec::SmallVec;

use self::geometry::PlacedBlock;
use self::keys::IntegerKeys;
use self::tiles::Tiles;
use super::job::sample_tasks;
use super::staged::staged;
use super::{Decoded, Destination, Gaps, Job, Scratch, Sink, Store};
use crate::cf::ValueKind;
use crate::cf::calendar::Instant;
use crate::dataset::strided::StridedLayout;
use crate::dataset::{
    DataType, Effort, FieldRef, Header, Number, Region, Span, Values, VarId, Work, encoding_memory,
};
use crate::kernel::{self, Accumulator, Statistic};

/// Marks an empty result, or a masked value, where NaN is data.
const PRIVATE_GAP: f64 = f32::MIN as f64;

/// What to compute. Build one with `..Reduction::new(..)`.
#[derive(Clone)]
pub struct Reduction {
    pub input: Decoded,
    /// The axes that each collapse to one value.
    pub axes: Vec<usize>,
    pub statistic: Statistic,
    /// What the values are, where that changes their mean.
    pub kind: ValueKind,
    /// False leaves sums undivided by their weights.
    pub normalise: bool,
    /// From [`Factor::weight`]. A missing weight makes its value missing.
    pub weight: Option<Factor>,
    /// From [`Factor::mask`].
    pub mask: Option<Factor>,
    /// One more axis, not among `axes`, that collapses to one value for each group.
    pub groups: Option<(usize, Arc<Groups>)>,
    /// `None` reduces each block where it lies, which is quickest.
    pub preparation: Option<Arc<dyn Preparation>>,
}

impl Reduction {
    pub fn new(input: Decoded, axes: Vec<usize>, statistic: Statistic) -> Self {
        Self {
            input,
            axes,
            statistic,
            kind: ValueKind::Plain,
            normalise: true,
            weight: None,
            mask: None,
            groups: None,
            preparation: None,
        }
    }

    /// The result's shape, with length 1 along `axes`.
    pub fn shape(&self) -> Vec<usize> {
        let mut shape = self.input.field.shape().to_vec();
        self.axes.iter().for_each(|&axis| shape[axis] = 1);
        if let Some((axis, groups)) = &self.groups {
            shape[*axis] = groups.count();
        }
        shape
    }
}

/// The result of `reduction` as a field, in the encoding of `store`. Messages call it `label`.
pub fn reduce(label: &str, reduction: Reduction, store: Store) -> FieldRef {
    let (job, array) = Reduce::to_scratch(label, &reduction.shape(), reduction, store);
    staged(job, vec![array]).remove(0)
}

pub struct Reduce {
    label: String,
    /// With its input in floats.
    reduction: Reduction,
    /// Bytes in an element before that conversion.
    word: usize,
    accumulator: Accumulator,
    keys: Option<IntegerKeys>,
    tiles: Tiles,
    store: Store,
    to: Destination,
    /// The destination's shape: the result's, give or take axes of length 1.
    shape: Vec<usize>,
    /// What compressing one chunk of the destination holds.
    encoding_bytes: usize,
}

impl Reduce {
    /// The variable's shape is the result's, give or take axes of length 1.
    pub fn to_variable(header: &Header, var: VarId, reduction: Reduction, store: Store) -> Self {
        assert_eq!(header.variables[var].ty, store.encoding.stored);
        let (to, variable) = (Destination::Variable(var), &header.variables[var]);
        let chunk = variable.storage.chunks.as_ref().filter(|_| header.format.is_hdf5());
        let chunk_bytes =
            chunk.map_or(0, |sides| sides.iter().product::<usize>() * variable.ty.nominal_size());
        Self {
            encoding_bytes: encoding_memory(chunk_bytes, &variable.storage.filters),
            ..Self::new(header.label(var), reduction, store, to, header.shape(var))
        }
    }

    /// What is computed, and the bytes of one stored element of its input.
    pub fn describe(&self) -> (&Reduction, usize) {
        (&self.reduction, self.word)
    }

    /// The job, and the array of `shape` that later steps read.
    pub fn to_scratch(
        label: &str,
        shape: &[usize],
        reduction: Reduction,
        store: Store,
    ) -> (Self, Arc<Scratch>) {
        let scratch = Scratch::new(store.encoding.stored, shape);
        let to = Destination::Scratch(scratch.clone());
        (Self::new(label.to_owned(), reduction, store, to, shape.to_vec()), scratch)
    }

    fn new(
        label: String,
        mut reduction: Reduction,
        store: Store,
        to: Destination,
        shape: Vec<usize>,
    ) -> Self {
        let long =
            |shape: &[usize]| shape.iter().copied().filter(|&len| len != 1).collect::<Vec<_>>();
        assert_eq!(long(&shape), long(&reduction.shape()), "{label}");
        match reduction.kind {
            ValueKind::Date(units) if reduction.statistic == Statistic::Mean => {
                let seconds = move |value| units.instant(value).map_or(f64::NAN, Instant::seconds);
                reduction.input =
                    reduction.input.remarked(DataType::Double, Gaps::NAN).map(seconds);
            }
            kind if reduction.normalise && tally::applies(kind, reduction.statistic) => {}
            _ => reduction.kind = ValueKind::Plain,
        }
        let (ty, keys) = (reduction.input.field.ty(), IntegerKeys::for_wide_integers(&reduction));
        if keys.is_none() && !ty.is_float() {
            let exact = if ty.size() < Some(4) { DataType::Float } else { DataType::Double };
            reduction.input = reduction.input.to_float(exact);
        }
        let accumulator =
            if keys.is_some() { Accumulator::LeastBits } else { reduction.statistic.accumulator() };
        let tiles = Tiles::new(&reduction, accumulator.planes());
        Self {
            label,
            reduction,
            word: ty.nominal_size(),
            accumulator,
            keys,
            tiles,
            store,
            to,
            shape,
            encoding_bytes: 0,
        }
    }

    /// Reads a block, with masked values made missing, and says which of its values are.
    fn read(&self, region: &Region) -> Result<(Values, Gaps)> {
        let Reduction { input, mask, .. } = &self.reduction;
        let (mut values, mut gaps) = (input.field.read(region)?, input.gaps.clone());
        if let Some(keys) = &self.keys {
            (values, gaps) = (keys.encode(values, &gaps), Gaps::default());
        } else if !self.accumulator.swaps() {
            values = values.into_native();
        }
        let Some(mask) = mask else { return Ok((values, gaps)) };
        if self.keys.is_none() && !(gaps.declared && gaps.marker.is_some()) {
            // A masked value must not pass for one that no attribute declared.
            let gap = if gaps.nan { f64::NAN } else { PRIVATE_GAP };
            values = match values.ty() {
                DataType::Float => gaps.fill(values, gap as f32),
                _ => gaps.fill(values, gap),
            };
            gaps = Gaps::marked(Number::Float(gap));
        }
        let gap = match (&self.keys, values.ty()) {
            (Some(_), _) => Values::from_slice(&[IntegerKeys::GAP]),
            (None, DataType::Float) => Values::from_slice(&[gaps.skip().marker as f32]),
            (None, _) => Values::from_slice(&[gaps.skip().marker]),
        };
        let (gap, keep) = (gap.into_order(values.order()), mask.broadcast(region)?);
        match values.ty() {
            DataType::Float => {
                kernel::blank::<u32>(values.words_mut(), keep.bytes(), gap.words()[0])
            }
            _ => kernel::blank::<u64>(values.words_mut(), keep.bytes(), gap.words()[0]),
        }
        Ok((values, gaps))
    }

    /// Adds the block at `region` to the states of the outputs in `tile`.
    fn add(&self, region: &Region, tile: &Region, states: &mut [f64]) -> Result<()> {
        let (values, gaps) = self.read(region)?;
        self.place(region, tile, &values, |block| {
            gaps.report(block.add_to(
                states,
                self.accumulator,
                gaps.skip(),
                self.reduction.preparation.as_deref(),
            ))
        })
    }

    /// Gives `update` the `values` of `region`, laid out against their weights and the outputs in
    /// `tile`: all at once, or a group at a time.
    fn place(
        &self,
        region: &Region,
        tile: &Region,
        values: &Values,
        mut update: impl FnMut(PlacedBlock),
    ) -> Result<()> {
        let shape = region.shape();
        let (weights, weight_layout) = match (&self.reduction.weight, &self.reduction.preparation) {
            (Some(weight), None) => weight.block(region)?,
            (Some(weight), Some(preparation)) => {
                (preparation.weights(weight, region)?, StridedLayout::dense(&shape))
            }
            (None, _) => (
                Arc::new(Values::from_slice(&[1.0])),
                StridedLayout { offset: 0, strides: SmallVec::from_elem(0, shape.len()) },
            ),
        };
        let mut outputs = StridedLayout::dense(&tile.shape());
        for (axis, stride) in outputs.strides.iter_mut().enumerate() {
            match self.tiles.collapses(axis) {
                true => *stride = 0,
                false => {
                    outputs.offset += (region[axis].start - tile[axis].start) * *stride as usize
                }
            }
        }
        let block = PlacedBlock {
            values,
            weights: &weights,
            layouts: [StridedLayout::dense(&shape), weight_layout, outputs],
            shape,
        };
        match &self.reduction.groups {
            None => update(block),
            Some((axis, groups)) => {
                let stride = StridedLayout::dense(&tile.shape()).strides[*axis] as usize;
                for (group, positions) in groups.runs(region[*axis], tile[*axis]) {
                    update(block.part(*axis, positions, (group - tile[*axis].start) * stride));
                }
            }
        }
        Ok(())
    }

    /// The states of a tile's outputs after one part of their inputs.
    fn states(&self, tile: &Region, part: usize) -> Result<Values> {
        let mut states =
            Values::unfilled(DataType::Double, tile.elements() * self.accumulator.planes());
        self.accumulator.reset(states.as_mut_slice());
        let blocks = self.tiles.blocks(tile, part);
        if let Some(all) = tiles::union(&blocks) {
            self.reduction.input.field.expect(&all);
        }
        for region in blocks {
            self.add(&region, tile, states.as_mut_slice())?;
        }
        Ok(states)
    }

    /// The numbers to store for finished states.
    fn results(&self, states: Values) -> Values {
        let outputs = states.len() / self.accumulator.planes();
        let (results, gaps) = match &self.keys {
            Some(keys) => keys.decode(&states.words()[..outputs]),
            None => {
                let Reduction { statistic, normalise, input, .. } = &self.reduction;
                let gap = if input.gaps.nan { f64::NAN } else { f64::MIN };
                let mut results = Values::unfilled(DataType::Double, outputs);
                statistic.finish(states.as_slice(), *normalise, gap, results.as_mut_slice());
                if let ValueKind::Date(units) = self.reduction.kind {
                    let dated =
                        results.as_mut_slice::<f64>().iter_mut().filter(|it| it.is_finite());
                    dated.for_each(|it| {
                        *it = units.value(Instant::from_seconds(*it)).unwrap_or(gap)
                    });
                }
                (results, Gaps::marked(Number::Float(gap)))
            }
        };
        drop(states);
        self.store.encode_block(results, &gaps)
    }

    fn is_tallied(&self) -> bool {
        tally::applies(self.reduction.kind, self.reduction.statistic)
    }

    fn state_bytes(&self, tile: &Region) -> usize {
        tile.elements() * self.accumulator.planes() * size_of::<f64>()
    }

    /// The most that a task for `tile` holds, if no merge comes early.
    fn tile_memory(&self, tile: &Region, part: usize) -> usize {
        let Reduction { input, weight, .. } = &self.reduction;
        let (mut work, mut elements) = (Work::default(), 0);
        for region in self.tiles.blocks(tile, part) {
            input.field.cost(&region, &mut work);
            elements = elements.max(region.elements());
        }
        let block = elements * input.field.ty().nominal_size();
        let weights = weight.as_ref().map_or(0, |weight| weight.shape().iter().product());
        let reading = (work.memory as usize).max(block) + elements.min(weights) * size_of::<f64>();
        let states = match self.is_tallied() {
            true => tile.elements() * tally::STATE_BYTES + elements * size_of::<f64>(),
            false => self.state_bytes(tile) * (1 + self.abreast() * self.parts().ilog2() as usize),
        };
        let finishing = 2 * tile.elements() * size_of::<f64>() + self.encoding_bytes;
        states + reading.max(finishing)
    }

    fn tile_cost(&self, tile: &Region, part: usize, work: &mut Work) {
        let Reduction { input, weight, mask, preparation, .. } = &self.reduction;
        let (size, planes) = (input.field.ty().nominal_size(), self.accumulator.planes());
        let mut task = Work::default();
        for region in self.tiles.blocks(tile, part) {
            let elements = region.elements();
            input.field.cost(&region, &mut task);
            task.hold(elements * size);
            [weight, mask].into_iter().flatten().for_each(|factor| factor.cost(&region, &mut task));
            let passes = usize::from(mask.is_some()) + usize::from(!self.accumulator.swaps());
            task.add(Effort::PassBytes, passes * elements * size);
            task.add(
                if planes > 2 { Effort::DivideElements } else { Effort::ReduceElements },
                elements,
            );
            if self.is_tallied() {
                let steps = if self.reduction.kind.is_coded() { elements / 2 } else { elements };
                task.add(Effort::ScalarSteps, steps);
                task.hold(tile.elements() * tally::STATE_BYTES + elements * size_of::<f64>());
            }
            task.flops += elements as u64 * if planes > 2 { 12 } else { 3 };
            let kept: Vec<bool> =
                (0..region.len()).map(|axis| !self.tiles.collapses(axis)).collect();
            geometry::cost(&region.shape(), &kept, &mut task);
            if let Some(preparation) = preparation {
                preparation.cost(&region, &kept, weight.is_some(), &mut task);
            }
        }
        let state_bytes = self.state_bytes(tile);
        task.add(Effort::PassBytes, 2 * state_bytes);
        let pending = self.abreast().div_ceil(2) * self.parts().ilog2() as usize / 2;
        task.memory += (state_bytes * (2 + pending)) as u64;
        if part == 0 {
            task.add(Effort::DivideElements, tile.elements());
            task.add(Effort::ConvertElements, tile.elements());
            task.flops += tile.elements() as u64;
        }
        work.then(&task, 1);
    }

    /// Where a tile of the result lies in the destination.
    fn placed(&self, tile: &Region) -> Region {
        let mut long = tile
            .iter()
            .zip(self.tiles.result_shape())
            .filter(|(_, len)| **len != 1)
            .map(|(span, _)| *span);
        let single = Span::new(0, 1);
        self.shape
            .iter()
            .map(|&len| if len == 1 { single } else { long.next().unwrap_or(single) })
            .collect()
    }
}

impl Job for Reduce {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        vec![self.to.clone()]
    }

    fn tiles(&self) -> usize {
        self.tiles.count()
    }

    fn parts(&self) -> usize {
        if self.is_tallied() { 1 } else { self.tiles.parts() }
    }

    fn abreast(&self) -> usize {
        self.tiles.abreast()
    }

    fn run(&self, batch: usize, part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        let batch = self.tiles.batch(batch);
        if batch.elements() == 0 {
            return Ok(None);
        }
        let tiles = self.tiles.within(&batch);
        if tiles.len() == 1 && !self.is_tallied() {
            return self.states(&batch, part).map(Some);
        }
        let mut stored = Values::unfilled(self.store.encoding.stored, batch.elements());
        for tile in tiles {
            let place = tile
                .iter()
                .zip(batch.iter())
                .map(|(tile, batch)| Span::new(tile.start - batch.start, tile.len));
            let results = match self.is_tallied() {
                true => self.tally(&tile)?,
                false => self.results(self.states(&tile, part)?),
            };
            stored.paste(&batch.shape(), &place.collect(), results);
        }
        sink.write(&self.to, &self.placed(&batch), stored).map(|()| None)
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        self.accumulator.merge(earlier.as_mut_slice(), later.as_slice());
    }

    fn finish(&self, batch: usize, states: Values, sink: &dyn Sink) -> Result<()> {
        sink.write(&self.to, &self.placed(&self.tiles.batch(batch)), self.results(states))
    }

    fn cost(&self, batch: usize, part: usize, work: &mut Work) {
        let batch = self.tiles.batch(batch);
        for part in if self.is_tallied() { 0..self.tiles.parts() } else { part..part + 1 } {
            self.tiles.within(&batch).for_each(|tile| self.tile_cost(&tile, part, work));
        }
        work.add(Effort::WriteCalls, usize::from(part == 0));
    }

    fn elements(&self) -> Option<usize> {
        Some(self.reduction.input.field.elements())
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        let Reduction { input, weight, mask, .. } = &self.reduction;
        [weight, mask].into_iter().flatten().map(Factor::field).chain([&input.field]).collect()
    }

    fn memory(&self) -> usize {
        let held = |task| {
            let (batch, part) = self.task(task);
            let batch = self.tiles.batch(batch);
            let results = batch.elements() * self.store.encoding.stored.nominal_size();
            self.tiles
                .within(&batch)
                .next()
                .map_or(0, |tile| results + self.tile_memory(&tile, part))
        };
        sample_tasks(self.tiles() * self.parts()).map(held).max().unwrap_or(0)
    }

    fn shrink(&mut self) -> bool {
        self.tiles.shrink()
    }
}
