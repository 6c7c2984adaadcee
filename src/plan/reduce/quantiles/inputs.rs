//! The values of which quantiles are taken, read so that those of each result lie together.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::dataset::strided::StridedLayout;
use crate::dataset::{Cut, Effort, FieldRef, Region, Span, Values, Work};
use crate::plan::fields::{Markers, Real};
use crate::plan::reduce::{Groups, Reduction};
use crate::plan::transfer::rechunked;
use crate::plan::{BLOCK_BYTES, Decoded, Destination, Gaps, Scratch, Sink, Store, Tiling, take};

/// Fewer results than this are transposed slowly.
const MIN_BAND: usize = 16;

#[derive(Clone)]
pub struct RankedInputs {
    pub label: String,
    /// Floats or doubles.
    pub values: Decoded,
    /// Doubles in the same shape.
    pub weights: Option<FieldRef>,
    pub quantiles: Vec<f64>,
    /// That of the results.
    pub shape: Vec<usize>,
    /// The most inputs that a result has.
    pub length: usize,
    collapsed: Vec<bool>,
    groups: Option<(usize, Arc<Groups>)>,
    store: Store,
}

/// The inputs of a tile of results, which has one group at most.
pub struct TileInputs {
    pub values: FieldRef,
    weights: Option<FieldRef>,
    pub region: Region,
}

impl RankedInputs {
    pub fn new(label: &str, reduction: &Reduction, store: Store) -> Self {
        let Reduction { axes, groups, weight, .. } = reduction;
        let values = reduction.masked();
        let shape = values.field.shape();
        let is_grouped = |axis| groups.as_ref().is_some_and(|it| it.0 == axis);
        Self {
            label: label.to_owned(),
            weights: weight.as_ref().map(|weight| weight.spread(shape)),
            quantiles: reduction.quantiles.clone(),
            shape: reduction.shape(),
            length: axes
                .iter()
                .map(|&axis| shape[axis])
                .chain(groups.as_ref().map(|it| it.1.largest()))
                .product(),
            collapsed: (0..shape.len())
                .map(|axis| axes.contains(&axis) || is_grouped(axis))
                .collect(),
            groups: groups.clone(),
            values,
            store,
        }
    }

    /// Those of a value with its weight.
    pub fn element_bytes(&self) -> usize {
        self.values.field.ty().nominal_size()
            + if self.weights.is_some() { size_of::<f64>() } else { 0 }
    }

    /// Tiles of at most so many results, of whole chunks if they can be.
    pub fn tiles(&self, outputs: usize) -> Tiling {
        let mut grain = self.values.field.grain();
        let mut shape = self.shape.clone();
        for axis in (0..shape.len()).filter(|&axis| self.collapsed[axis]) {
            (grain[axis], shape[axis]) = (Cut::ANYWHERE, 1);
        }
        let mut tiles = Tiling::blocks(&shape, grain, outputs.max(1));
        tiles.shrink(0..shape.len(), outputs.max(1));
        Tiling::new(&self.shape, tiles.cuts().to_vec())
    }

    /// Has the values copied first, where `tiles` would cut across their storage.
    pub fn lay_out_for(&mut self, tiles: &Tiling) {
        if tiles.count() <= 1 {
            return;
        }
        let (first, mut work) = (self.of(&tiles.region(0)), Work::default());
        first.values.cost(&first.region, &mut work);
        let side = |axis: usize| (!self.collapsed[axis]).then(|| tiles.extent(axis));
        let sides: Vec<_> = (0..self.shape.len()).map(side).collect();
        self.values.field = rechunked(
            &self.label,
            self.values.field.clone(),
            &sides,
            &work,
            first.region.elements(),
        );
    }

    pub fn of(&self, tile: &Region) -> TileInputs {
        let members = |field: &FieldRef| match &self.groups {
            Some((axis, groups)) => take(field.clone(), *axis, groups.members(tile[*axis].start)),
            None => field.clone(),
        };
        let values = members(&self.values.field);
        let span = |axis: usize| {
            if self.collapsed[axis] { Span::new(0, values.shape()[axis]) } else { tile[axis] }
        };
        let region = (0..tile.len()).map(span).collect();
        TileInputs { values, weights: self.weights.as_ref().map(members), region }
    }

    /// Blocks of about so many `elements` within a tile's inputs, each of which feeds all its results.
    pub fn blocks(&self, inputs: &TileInputs, elements: usize) -> Tiling {
        let cut = |(axis, cut): (usize, Cut)| {
            if self.collapsed[axis] { cut } else { Cut::every(inputs.region[axis].len) }
        };
        let cuts = inputs.values.grain().into_iter().enumerate().map(cut).collect();
        let mut blocks = Tiling::blocks(&inputs.region.shape(), cuts, elements);
        blocks.shrink((0..self.shape.len()).filter(|&axis| self.collapsed[axis]), 4 * elements);
        blocks
    }

    /// Reads a region of a tile's inputs. For each result in turn, `visit` gets the values that
    /// count, with their weights if there are any.
    pub fn each_result<V: Real>(
        &self,
        inputs: &TileInputs,
        region: &Region,
        mut visit: impl FnMut(&mut [V], &[f64]),
    ) -> Result<()> {
        let (shape, markers) = (region.shape(), Markers::<V>::of(&self.values.gaps));
        let length: usize =
            (0..shape.len()).filter(|&axis| self.collapsed[axis]).map(|axis| shape[axis]).product();
        let values = inputs.values.read(region)?.into_native();
        let weights = inputs.weights.as_ref().map(|weights| weights.read(region)).transpose()?;
        let whole = |axis: usize| {
            if self.collapsed[axis] { Cut::every(shape[axis]) } else { Cut::ANYWHERE }
        };
        let band = (BLOCK_BYTES / size_of::<V>()).max(MIN_BAND * length);
        let bands = Tiling::blocks(&shape, (0..shape.len()).map(whole).collect(), band);
        let mut order: Vec<usize> = (0..shape.len()).collect();
        order.sort_by_key(|&axis| self.collapsed[axis]);
        for band in (0..bands.count()).map(|index| bands.region(index)) {
            let mut from = StridedLayout::of_region(&shape, &band);
            from.strides = order.iter().map(|&axis| from.strides[axis]).collect();
            let extent: Vec<usize> = order.iter().map(|&axis| band[axis].len).collect();
            let mut values = values.gather(&extent, &from);
            let mut weights = weights.as_ref().map(|weights| weights.gather(&extent, &from));
            let mut weights =
                weights.iter_mut().flat_map(|it| it.as_mut_slice::<f64>().chunks_mut(length));
            for values in values.as_mut_slice::<V>().chunks_mut(length) {
                let weights = weights.next().unwrap_or_default();
                ensure!(
                    !weights.iter().any(|&it| it < 0.0),
                    "{}: a percentile takes no negative weights",
                    self.label
                );
                let kept = self.keep_present(values, weights, markers);
                visit(&mut values[..kept], &weights[..kept.min(weights.len())]);
            }
        }
        Ok(())
    }

    /// Moves the values that count to the front, and returns their number.
    fn keep_present<V: Real>(
        &self,
        values: &mut [V],
        weights: &mut [f64],
        markers: Markers<V>,
    ) -> usize {
        if weights.is_empty() && markers.are_all_present(values) {
            return values.len();
        }
        let (mut kept, mut is_undeclared) = (0, false);
        for at in 0..values.len() {
            let (value, weight) = (values[at], weights.get(at).copied());
            values[kept] = value;
            weight.inspect(|&weight| weights[kept] = weight);
            kept += usize::from(markers.is_present(value) & weight.is_none_or(|it| it > 0.0));
            is_undeclared |= !markers.is_declared(value);
        }
        self.values.gaps.report(is_undeclared);
        kept
    }

    pub fn cost(&self, inputs: &TileInputs, region: &Region, work: &mut Work) {
        let mut own = Work::default();
        inputs
            .weights
            .iter()
            .chain([&inputs.values])
            .for_each(|field| field.cost(region, &mut own));
        let (elements, size) = (region.elements(), self.element_bytes());
        own.hold(elements * size);
        own.memory += (elements * size).min(BLOCK_BYTES.max(MIN_BAND * self.length * size)) as u64;
        own.add(Effort::GatherElements, elements);
        work.then(&own, 1);
    }

    pub fn fields(&self) -> Vec<&FieldRef> {
        self.weights.iter().chain([&self.values.field]).collect()
    }

    /// `results` are by output and then by quantile, NaN where missing.
    pub fn write(
        &self,
        arrays: &[Arc<Scratch>],
        tile: &Region,
        results: &[f64],
        sink: &dyn Sink,
    ) -> Result<()> {
        for (at, array) in arrays.iter().enumerate() {
            let own: Vec<f64> = results[at..].iter().step_by(arrays.len()).copied().collect();
            let stored = self.store.encode_block(Values::from_slice(&own), &Gaps::NAN);
            sink.write(&Destination::Scratch(array.clone()), tile, stored)?;
        }
        Ok(())
    }
}
