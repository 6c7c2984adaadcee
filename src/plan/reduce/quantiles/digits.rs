//! The jobs that find quantiles of inputs too long to hold, a few bits in each pass.
//!
//! A value's bits are made a key that sorts as the value does. Each pass sums the weights of the
//! keys that begin as the wanted one does, by their next digit, and so learns that digit.

use std::sync::Arc;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::inputs::RankedInputs;
use crate::dataset::{DataType, Effort, FieldRef, Region, Span, Values, Work};
use crate::kernel::order::weight_up_to;
use crate::kernel::series::{interpolate, quantile_position};
use crate::plan::fields::Real;
use crate::plan::staged::staged;
use crate::plan::{Destination, Job, Scratch, Sink, Tiling};

const DIGIT_BITS: u32 = 11;
const BINS: usize = 1 << DIGIT_BITS;
/// Those of all the results of a tile.
const MAX_HISTOGRAMS: usize = 32;
const PART_BYTES: usize = 2 << 20;

/// One of the two values between which a quantile lies.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Sought {
    /// The digits that are known, in their places.
    key: u64,
    /// The weight up to and with the value, among the keys that begin so.
    weight: f64,
    /// How far the quantile is from the lower to the upper. NaN if there are no values.
    fraction: f64,
}

const SOUGHT_WORDS: usize = size_of::<Sought>() / size_of::<u64>();

struct DigitPass {
    inputs: RankedInputs,
    tiles: Tiling,
    parts: usize,
    /// How many of the keys' bits the passes before have found.
    known_bits: u32,
    /// What those left, by result.
    known: Option<FieldRef>,
    /// The same for the next pass or, in the last, the results.
    arrays: Vec<Arc<Scratch>>,
}

pub fn fields(mut inputs: RankedInputs, results: Vec<Arc<Scratch>>) -> Vec<FieldRef> {
    let (sought, size) = (2 * results.len(), inputs.values.field.ty().nominal_size());
    let tiles = inputs.tiles(MAX_HISTOGRAMS / sought);
    inputs.lay_out_for(&tiles);
    let parts =
        (tiles.box_elements() * inputs.length * inputs.element_bytes()).div_ceil(PART_BYTES);
    let (shape, bits) = ([&inputs.shape[..], &[sought * SOUGHT_WORDS]].concat(), 8 * size as u32);
    let mut fields = Vec::new();
    for known_bits in (0..bits).step_by(DIGIT_BITS as usize) {
        let is_last = known_bits + DIGIT_BITS >= bits;
        let arrays =
            if is_last { results.clone() } else { vec![Scratch::new(DataType::UInt64, &shape)] };
        let (inputs, tiles, known) = (inputs.clone(), tiles.clone(), fields.pop());
        fields = staged(
            DigitPass { inputs, tiles, parts, known_bits, known, arrays: arrays.clone() },
            arrays,
        );
    }
    fields
}

/// A key that fills the word from its top.
#[inline(always)]
fn key<V: Real>(value: V) -> u64 {
    let bits = match V::TYPE {
        DataType::Float => u64::from(value.to_f32().to_bits()) << 32,
        _ => value.to_f64().to_bits(),
    };
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

fn value(key: u64, ty: DataType) -> f64 {
    let bits = if key >> 63 == 1 { key ^ 1 << 63 } else { !key };
    match ty {
        DataType::Float => f32::from_bits((bits >> 32) as u32).into(),
        _ => f64::from_bits(bits),
    }
}

impl DigitPass {
    fn sought_by_result(&self) -> usize {
        2 * self.inputs.quantiles.len()
    }

    fn with_words(&self, tile: &Region) -> Region {
        tile.iter().copied().chain([Span::new(0, self.sought_by_result() * SOUGHT_WORDS)]).collect()
    }

    fn sought(&self, tile: &Region) -> Result<Vec<Sought>> {
        Ok(match &self.known {
            Some(known) => known.read(&self.with_words(tile))?.into_native().words().to_vec(),
            None => vec![Sought::default(); tile.elements() * self.sought_by_result()],
        })
    }

    /// The next digit of a key. The last of a double's has fewer bits, which stand at its top.
    #[inline(always)]
    fn digit(&self, key: u64) -> usize {
        (key << self.known_bits >> (64 - DIGIT_BITS)) as usize
    }

    /// The blocks that one part reads. A smaller tile or group has as many parts, some of them empty.
    fn blocks(&self, tile: &Region, part: usize) -> Vec<Region> {
        let inputs = self.inputs.of(tile);
        let blocks = self.inputs.blocks(&inputs, PART_BYTES / self.inputs.element_bytes());
        let placed = |at| {
            inputs
                .region
                .iter()
                .zip(blocks.region(at).iter())
                .map(|(all, own)| all.pick(*own))
                .collect()
        };
        (blocks.count() * part / self.parts..blocks.count() * (part + 1) / self.parts)
            .map(placed)
            .collect()
    }

    /// Of the values that a result seeks, only the first with each beginning has a histogram.
    fn histograms<V: Real>(&self, tile: &Region, part: usize) -> Result<Values> {
        let (sought, each) = (self.sought(tile)?, self.sought_by_result());
        let (mut bins, inputs) = (vec![0.0; sought.len() * BINS], self.inputs.of(tile));
        let known = !(u64::MAX >> self.known_bits);
        for block in self.blocks(tile, part) {
            let mut results = sought.chunks(each).zip(bins.chunks_mut(each * BINS));
            self.inputs.each_result(&inputs, &block, |values: &mut [V], weights| {
                let Some((sought, bins)) = results.next() else { return };
                for (at, bins) in
                    bins.chunks_mut(BINS).enumerate().filter(|it| first_alike(sought, it.0) == it.0)
                {
                    let wanted = sought[at].key;
                    for (at, key) in values
                        .iter()
                        .map(|&value| key(value))
                        .enumerate()
                        .filter(|it| it.1 & known == wanted)
                    {
                        bins[self.digit(key)] += weights.get(at).unwrap_or(&1.0);
                    }
                }
            })?;
        }
        Ok(Values::from_slice(&bins))
    }

    /// Sets the weight up to each value that a result seeks, from that of all its inputs.
    fn aim(&self, sought: &mut [Sought], total: f64) {
        for (pair, &q) in sought.chunks_mut(2).zip(&self.inputs.quantiles) {
            let (weights, fraction) = match self.inputs.weights {
                _ if total == 0.0 => ([0.0; 2], f64::NAN),
                Some(_) => ([weight_up_to(total, q); 2], 0.0),
                None => {
                    let (rank, fraction) = quantile_position(total as usize, q);
                    ([1.0, 2.0].map(|step| rank as f64 + step), fraction)
                }
            };
            pair.iter_mut()
                .zip(weights)
                .for_each(|(it, weight)| *it = Sought { key: 0, weight, fraction });
        }
    }

    /// Adds to the key the first digit at which the weight is reached, or else the last that has any.
    fn narrow(&self, sought: &mut Sought, bins: &[f64]) {
        let mut filled = bins.iter().enumerate().filter(|bin| *bin.1 > 0.0).peekable();
        while let Some((digit, &weight)) = filled.next() {
            if weight >= sought.weight || filled.peek().is_none() {
                sought.key |= (digit as u64) << (64 - DIGIT_BITS) >> self.known_bits;
                return;
            }
            sought.weight -= weight;
        }
    }
}

fn first_alike(sought: &[Sought], at: usize) -> usize {
    sought.iter().position(|other| other.key == sought[at].key).unwrap_or(at)
}

impl Job for DigitPass {
    fn label(&self) -> &str {
        &self.inputs.label
    }

    fn destinations(&self) -> Vec<Destination> {
        self.arrays.iter().cloned().map(Destination::Scratch).collect()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.inputs.fields().into_iter().chain(&self.known).collect()
    }

    fn elements(&self) -> Option<usize> {
        Some(self.inputs.values.field.elements())
    }

    fn tiles(&self) -> usize {
        self.tiles.count()
    }

    fn parts(&self) -> usize {
        self.parts
    }

    fn run(&self, tile: usize, part: usize, _sink: &dyn Sink) -> Result<Option<Values>> {
        let tile = self.tiles.region(tile);
        match self.inputs.values.field.ty() {
            DataType::Float => self.histograms::<f32>(&tile, part).map(Some),
            _ => self.histograms::<f64>(&tile, part).map(Some),
        }
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        earlier
            .as_mut_slice::<f64>()
            .iter_mut()
            .zip(later.as_slice::<f64>())
            .for_each(|(sum, more)| *sum += more);
    }

    fn finish(&self, tile: usize, bins: Values, sink: &dyn Sink) -> Result<()> {
        let (tile, each, ty) =
            (self.tiles.region(tile), self.sought_by_result(), self.inputs.values.field.ty());
        let mut sought = self.sought(&tile)?;
        for (sought, bins) in
            sought.chunks_mut(each).zip(bins.as_slice::<f64>().chunks(each * BINS))
        {
            if self.known.is_none() {
                self.aim(sought, bins[..BINS].iter().sum());
            }
            // From the last, so that the keys before each still tell which histogram is its own.
            for at in (0..each).rev() {
                let own = &bins[first_alike(sought, at) * BINS..][..BINS];
                self.narrow(&mut sought[at], own);
            }
        }
        if self.known_bits + DIGIT_BITS < 8 * ty.nominal_size() as u32 {
            let words = Values::from_slice::<u64>(bytemuck::cast_slice(&sought));
            return sink.write(&self.destinations()[0], &self.with_words(&tile), words);
        }
        let result = |pair: &[Sought]| match pair[0].fraction {
            fraction if fraction.is_nan() => f64::NAN,
            fraction => interpolate(value(pair[0].key, ty), value(pair[1].key, ty), fraction),
        };
        self.inputs.write(
            &self.arrays,
            &tile,
            &sought.chunks(2).map(result).collect::<Vec<_>>(),
            sink,
        )
    }

    fn cost(&self, tile: usize, part: usize, work: &mut Work) {
        let (tile, mut task) = (self.tiles.region(tile), Work::default());
        let inputs = self.inputs.of(&tile);
        for block in self.blocks(&tile, part) {
            self.inputs.cost(&inputs, &block, &mut task);
            task.add(Effort::GatherElements, block.elements() * self.inputs.quantiles.len());
            task.flops += block.elements() as u64;
        }
        let bytes = tile.elements() * self.sought_by_result() * BINS * size_of::<f64>();
        task.add(Effort::PassBytes, 3 * bytes);
        task.memory += (bytes * (2 + self.parts.ilog2() as usize)) as u64;
        work.then(&task, 1);
    }
}
