//! The job that holds all the inputs of a tile of results, and selects their quantiles.

use std::sync::Arc;

use anyhow::Result;

use super::inputs::RankedInputs;
use crate::dataset::{DataType, Effort, FieldRef, Region, Values, Work};
use crate::kernel::order::{quantile, weighted_quantile};
use crate::plan::fields::Real;
use crate::plan::staged::staged;
use crate::plan::{BLOCK_BYTES, Destination, Job, Scratch, Sink, Tiling};

const TILE_BYTES: usize = 8 << 20;
/// A small input has smaller tiles, so that threads can share it.
const SMALL_TILE_BYTES: usize = 1 << 20;

struct HeldQuantiles {
    inputs: RankedInputs,
    tiles: Tiling,
    arrays: Vec<Arc<Scratch>>,
}

pub fn fields(mut inputs: RankedInputs, arrays: Vec<Arc<Scratch>>) -> Vec<FieldRef> {
    let output_bytes = inputs.length * inputs.element_bytes() + 2 * size_of::<f64>() * arrays.len();
    let is_small = inputs.values.field.elements() * inputs.element_bytes() <= TILE_BYTES;
    let tiles = inputs.tiles(if is_small { SMALL_TILE_BYTES } else { TILE_BYTES } / output_bytes);
    inputs.lay_out_for(&tiles);
    staged(HeldQuantiles { inputs, tiles, arrays: arrays.clone() }, arrays)
}

impl HeldQuantiles {
    fn results<V: Real>(&self, tile: &Region) -> Result<Vec<f64>> {
        let (inputs, quantiles) = (self.inputs.of(tile), &self.inputs.quantiles);
        let (mut results, mut pairs) =
            (Vec::with_capacity(tile.elements() * quantiles.len()), Vec::new());
        if inputs.region.elements() > 0 {
            self.inputs.each_result(&inputs, &inputs.region, |values: &mut [V], weights| {
                pairs.clear();
                pairs.extend(values.iter().copied().zip(weights.iter().copied()));
                let is_weighted = !pairs.is_empty();
                let of = |&q: &f64| {
                    if is_weighted { weighted_quantile(&mut pairs, q) } else { quantile(values, q) }
                };
                results.extend(quantiles.iter().map(of));
            })?;
        }
        results.resize(tile.elements() * quantiles.len(), f64::NAN);
        Ok(results)
    }
}

impl Job for HeldQuantiles {
    fn label(&self) -> &str {
        &self.inputs.label
    }

    fn destinations(&self) -> Vec<Destination> {
        self.arrays.iter().cloned().map(Destination::Scratch).collect()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.inputs.fields()
    }

    fn elements(&self) -> Option<usize> {
        Some(self.inputs.values.field.elements())
    }

    fn tiles(&self) -> usize {
        self.tiles.count()
    }

    fn run(&self, tile: usize, _part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        let tile = self.tiles.region(tile);
        let results = match self.inputs.values.field.ty() {
            DataType::Float => self.results::<f32>(&tile)?,
            _ => self.results::<f64>(&tile)?,
        };
        self.inputs.write(&self.arrays, &tile, &results, sink).map(|()| None)
    }

    fn cost(&self, tile: usize, _part: usize, work: &mut Work) {
        let (tile, mut task) = (self.tiles.region(tile), Work::default());
        let (inputs, count) = (self.inputs.of(&tile), self.arrays.len());
        self.inputs.cost(&inputs, &inputs.region, &mut task);
        let (elements, is_weighted) = (inputs.region.elements(), self.inputs.weights.is_some());
        task.add(Effort::ScalarSteps, count * tile.elements());
        task.add(Effort::OrderedElements, count * elements * if is_weighted { 4 } else { 1 });
        task.flops += (3 * count * elements) as u64;
        let pairs = if is_weighted { 2 * self.inputs.length } else { 0 };
        task.memory += ((pairs + (count + 2) * tile.elements()) * size_of::<f64>()) as u64;
        work.then(&task, 1);
    }

    fn shrink(&mut self) -> bool {
        let outputs = self.tiles.box_elements();
        let can_halve =
            outputs > 1 && outputs * self.inputs.length * self.inputs.element_bytes() > BLOCK_BYTES;
        if can_halve {
            self.tiles.shrink(0..self.inputs.shape.len(), outputs / 2);
        }
        can_halve
    }
}
