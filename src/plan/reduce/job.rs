//! The job that reduces a field by running states.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::Result;
use smallvec::SmallVec;

use super::geometry::{self, PlacedBlock};
use super::keys::IntegerKeys;
use super::tally;
use super::tiles::{self, Tiles};
use super::{Factor, Reduction};
use crate::cf::ValueKind;
use crate::cf::calendar::Instant;
use crate::dataset::strided::StridedLayout;
use crate::dataset::{
    DataType, Effort, FieldRef, Header, Number, Region, Span, Values, VarId, Work, encoding_memory,
};
use crate::kernel::pairs::PairMoments;
use crate::kernel::{Accumulator, Statistic};
use crate::plan::fields::{PackedShorts, blank_block, packed_shorts};
use crate::plan::job::sample_tasks;
use crate::plan::{Destination, Gaps, Job, Scratch, Sink, Store};

/// Marks an empty result, or a masked value, where NaN is data.
const PRIVATE_GAP: f64 = f32::MIN as f64;

pub struct Reduce {
    label: String,
    /// With its input in floats.
    reduction: Reduction,
    /// Bytes in an element before that conversion.
    word: usize,
    accumulator: Accumulator,
    keys: Option<IntegerKeys>,
    tiles: Tiles,
    /// Where each result goes, and how it is stored.
    results: Vec<(Destination, Store)>,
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
            ..Self::new(header.label(var), reduction, vec![(to, store)], header.shape(var))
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
        (Self::new(label.to_owned(), reduction, vec![(to, store)], shape.to_vec()), scratch)
    }

    pub(super) fn new(
        label: String,
        mut reduction: Reduction,
        results: Vec<(Destination, Store)>,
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
            results,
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
        blank_block(&mut values, &*mask.broadcast(region)?, &gap);
        Ok((values, gaps))
    }

    /// The stored shorts of a block, if they can be summed as they are. The first axis must be
    /// reduced, so that cutting a tile into strips does not change the answer.
    fn shorts(&self, region: &Region) -> Option<(&FieldRef, Region, &PackedShorts)> {
        let Reduction { input, weight, mask, preparation, .. } = &self.reduction;
        let is_plain =
            weight.is_none() && mask.is_none() && preparation.is_none() && !self.is_tallied();
        let is_sum =
            self.accumulator == Accumulator::Sum && !region.is_empty() && self.tiles.collapses(0);
        (is_plain && is_sum && input.gaps.nan && input.gaps.marker.is_none())
            .then(|| packed_shorts(&input.field, region))?
    }

    /// Adds the block at `region` to the states of the outputs in `tile`.
    fn add(&self, region: &Region, tile: &Region, states: &mut [f64]) -> Result<()> {
        if let Some((field, from, PackedShorts { packing, undeclared })) = self.shorts(region) {
            return self.place(region, tile, &field.read(&from)?.into_native(), |block| {
                undeclared.raise_if(block.add_shorts_to(states, *packing))
            });
        }
        let (values, gaps) = self.read(region)?;
        if let Some(x) = &self.reduction.paired {
            let ((x, layout), each) = (x.block(region)?, OnceCell::new());
            let y = if values.ty() == DataType::Float {
                gaps.fill(values, f32::NAN)
            } else {
                gaps.fill(values, f64::NAN)
            };
            return self.place(region, tile, &y, |block| {
                block.add_pairs_to(states, (&x, &layout), &region.shape(), &each)
            });
        }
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

    /// The numbers to store for finished states, by result.
    fn results(&self, states: Values) -> Vec<Values> {
        let of_pairs = self.reduction.statistic.of_pairs();
        if of_pairs.is_empty() {
            return vec![self.only_result(states)];
        }
        let result = |(of, (_, store)): (&fn(&PairMoments) -> f64, &(_, Store))| {
            let results: Vec<f64> = PairMoments::all(states.as_slice()).map(|it| of(&it)).collect();
            store.encode_block(Values::from_slice(&results), &Gaps::NAN)
        };
        of_pairs.iter().zip(&self.results).map(result).collect()
    }

    fn write(&self, batch: &Region, results: Vec<Values>, sink: &dyn Sink) -> Result<()> {
        let mut results = self.results.iter().zip(results);
        results.try_for_each(|((to, _), values)| sink.write(to, &self.placed(batch), values))
    }

    fn only_result(&self, states: Values) -> Values {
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
        self.results[0].1.encode_block(results, &gaps)
    }

    /// The numbers to store for a tile of a kind that no sum serves.
    fn tally(&self, tile: &Region) -> Result<Values> {
        let is_keyed = self.keys.is_some();
        let visit = |add: &mut dyn FnMut(PlacedBlock)| {
            for region in (0..self.tiles.parts()).flat_map(|part| self.tiles.blocks(tile, part)) {
                let (values, gaps) = self.read(&region)?;
                let values = if is_keyed { values } else { gaps.fill(values, f64::NAN) };
                self.place(&region, tile, &values, &mut *add)?;
            }
            Ok(())
        };
        let inputs = tally::TalliedTile {
            outputs: tile.elements(),
            keys: self.keys.as_ref(),
            visit: &visit,
        };
        let (results, gaps) = inputs.results(self.reduction.kind, self.reduction.statistic)?;
        Ok(self.results[0].1.encode_block(results, &gaps))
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
        let pairs = if self.reduction.paired.is_some() { 2 * size_of::<f64>() } else { 0 };
        let block = elements * (input.field.ty().nominal_size() + pairs);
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
        let Reduction { input, weight, mask, paired, preparation, .. } = &self.reduction;
        let (size, planes) = (input.field.ty().nominal_size(), self.accumulator.planes());
        let mut task = Work::default();
        for region in self.tiles.blocks(tile, part) {
            let elements = region.elements();
            match self.shorts(&region) {
                Some((field, from, _)) => field.cost(&from, &mut task),
                None => input.field.cost(&region, &mut task),
            }
            task.hold(elements * size);
            [weight, mask, paired]
                .into_iter()
                .flatten()
                .for_each(|factor| factor.cost(&region, &mut task));
            if paired.is_some() {
                task.add(Effort::ConvertElements, elements);
                task.hold(elements * (size + 2 * size_of::<f64>()));
            }
            let passes = usize::from(mask.is_some()) + usize::from(!self.accumulator.swaps());
            task.add(Effort::PassBytes, passes * elements * size);
            let effort = match self.accumulator {
                Accumulator::Pairs => Effort::PairElements,
                Accumulator::Sum | Accumulator::Least | Accumulator::Greatest => {
                    Effort::ReduceElements
                }
                _ => Effort::MomentElements,
            };
            task.add(effort, elements);
            task.add(Effort::ReducedBlocks, 1);
            if self.is_tallied() {
                let steps = if self.reduction.kind.is_coded() { elements / 2 } else { elements };
                task.add(Effort::ScalarSteps, steps);
                task.hold(tile.elements() * tally::STATE_BYTES + elements * size_of::<f64>());
            }
            task.flops += elements as u64 * if planes > 2 { 12 } else { 3 };
            let kept: Vec<bool> =
                (0..region.len()).map(|axis| !self.tiles.collapses(axis)).collect();
            if kept.last() == Some(&false) {
                let outputs: usize =
                    region.iter().zip(&kept).filter(|it| *it.1).map(|it| it.0.len).product();
                let is_by_hand = self.accumulator == Accumulator::Sum;
                task.add(Effort::FoldedLanes, outputs * if is_by_hand { 1 } else { 4 * planes });
            }
            geometry::cost(&region.shape(), &kept, &mut task);
            if let Some(preparation) = preparation {
                preparation.cost(&region, &kept, weight.is_some(), &mut task);
            }
        }
        let state_bytes = self.state_bytes(tile);
        task.add(Effort::PassBytes, 2 * state_bytes);
        let pending = self.abreast().div_ceil(2) * self.parts().ilog2() as usize / 2;
        task.memory += (state_bytes * (self.parts().min(2) + pending)) as u64;
        if part == 0 {
            task.add(Effort::DivideElements, tile.elements() * if planes > 2 { 3 } else { 1 });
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
        self.results.iter().map(|(to, _)| to.clone()).collect()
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
        let unfilled =
            |(_, store): &(_, Store)| Values::unfilled(store.encoding.stored, batch.elements());
        let mut stored: Vec<Values> = self.results.iter().map(unfilled).collect();
        for tile in tiles {
            let place = tile
                .iter()
                .zip(batch.iter())
                .map(|(tile, batch)| Span::new(tile.start - batch.start, tile.len));
            let results = match self.is_tallied() {
                true => vec![self.tally(&tile)?],
                false => self.results(self.states(&tile, part)?),
            };
            let place: Region = place.collect();
            for (stored, results) in stored.iter_mut().zip(results) {
                stored.paste(&batch.shape(), &place, results);
            }
        }
        self.write(&batch, stored, sink).map(|()| None)
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        self.accumulator.merge(earlier.as_mut_slice(), later.as_slice());
    }

    fn finish(&self, batch: usize, states: Values, sink: &dyn Sink) -> Result<()> {
        self.write(&self.tiles.batch(batch), self.results(states), sink)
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
        let Reduction { input, weight, mask, paired, .. } = &self.reduction;
        [weight, mask, paired]
            .into_iter()
            .flatten()
            .map(Factor::field)
            .chain([&input.field])
            .collect()
    }

    fn memory(&self) -> usize {
        let held = |task| {
            let (batch, part) = self.task(task);
            let batch = self.tiles.batch(batch);
            let sizes = self.results.iter().map(|(_, store)| store.encoding.stored.nominal_size());
            let results = batch.elements() * sizes.sum::<usize>();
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
