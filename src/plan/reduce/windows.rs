//! Statistics of running windows along an axis.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::{Factor, Reduction, tally};
use crate::cf::ValueKind;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Number, Region, Span, Values, Work};
use crate::kernel::{Statistic, WindowRows};
use crate::plan::fields::Real;
use crate::plan::transfer::{rechunked, stored};
use crate::plan::{BLOCK_BYTES, Decoded, Gaps, Store, Tiling, arrange, repeated, stack, take};

/// A tile reads one window's length more than it writes, so it should be several long.
const WINDOWS_A_TILE: usize = 8;
const TILE_BYTES: usize = 16 << 20;
/// The states of this many results stay in the second-level cache.
const STRIP_OUTPUTS: usize = 8 << 10;

/// Whether [`sliding`] can do the reduction.
pub fn slides(reduction: &Reduction, (axis, _): (usize, usize)) -> bool {
    let Reduction { statistic, kind, weight, paired, .. } = reduction;
    *statistic != Statistic::Quantiles
        && paired.is_none()
        && !tally::applies(*kind, *statistic)
        && !matches!(kind, ValueKind::Date(_))
        && weight.as_ref().is_none_or(|weight| weight.axes() == [axis])
}

/// The same results from a reduction over a new first axis, which runs through each window.
pub fn stacked(label: &str, reduction: Reduction, (axis, width): (usize, usize)) -> Reduction {
    let shifts = |field: FieldRef, axis: usize| {
        let (len, mut work) = (field.shape()[axis] + 1 - width, Work::default());
        field.cost(&field.shape().iter().map(|&len| Span::new(0, len.min(1))).collect(), &mut work);
        let field =
            if work.count(Effort::DecodedChunks) > 0 { stored(label, field) } else { field };
        stack(
            (0..width)
                .map(|shift| take(field.clone(), axis, &Span::new(shift, len).into()))
                .collect(),
        )
    };
    let factor = |factor: &Option<Factor>| factor.as_ref().map(|it| it.stacked(axis, shifts));
    Reduction {
        input: reduction.input.moved(|field| shifts(field, axis)),
        axes: vec![0],
        window: None,
        weight: factor(&reduction.weight),
        mask: factor(&reduction.mask),
        paired: factor(&reduction.paired),
        ..reduction
    }
}

/// The windows lie along the first axis.
struct Sliding {
    input: Decoded,
    weights: Option<FieldRef>,
    width: usize,
    statistic: Statistic,
    normalise: bool,
    store: Store,
    shape: Vec<usize>,
    /// The results that are best computed together.
    tiles: Tiling,
}

/// The results as a field, which reads its input about once if it is read by its grain.
pub fn sliding(
    label: &str,
    reduction: &Reduction,
    (axis, width): (usize, usize),
    store: Store,
) -> FieldRef {
    let (input, own_shape) = (reduction.masked(), reduction.shape());
    let order: Vec<usize> =
        [axis].into_iter().chain((0..own_shape.len()).filter(|&it| it != axis)).collect();
    let mut shape: Vec<usize> = order.iter().map(|&it| input.field.shape()[it]).collect();
    let mut field =
        arrange(input.field, &shape, &order.iter().copied().map(Some).collect::<Vec<_>>());

    let (room, mut grain) = (TILE_BYTES / field.ty().nominal_size(), field.grain());
    let steps = grain[0].size;
    grain[0] = Cut::every((2 * steps).max(WINDOWS_A_TILE * width).next_multiple_of(width));
    let mut tiles = Tiling::new(&shape, grain);
    for axis in (1..shape.len()).rev() {
        tiles.grow(axis, room / WINDOWS_A_TILE / tiles.box_elements());
    }
    tiles.shrink([0], room.max(tiles.box_elements() / tiles.extent(0) * 3 * width));
    tiles.shrink(1..shape.len(), room);
    if tiles.count() > 0 {
        let (tile, mut work) = (tiles.region(0), Work::default());
        field.cost(&tile, &mut work);
        let sides: Vec<_> =
            (0..shape.len()).map(|axis| (axis > 0).then(|| tiles.extent(axis))).collect();
        field = rechunked(label, field, &sides, &work, tile.elements());
    }
    shape[0] -= width - 1;
    let sliding = Sliding {
        input: Decoded { field, gaps: input.gaps },
        weights: reduction.weight.as_ref().map(|weight| weight.field().clone()),
        width,
        statistic: reduction.statistic,
        normalise: reduction.normalise,
        store,
        shape,
        tiles,
    };
    repeated(Arc::new(sliding), &own_shape, &order)
}

impl Sliding {
    /// The parts of a dense region that each have the cells of one tile, and all its windows.
    fn columns(&self, region: &Region) -> Vec<Region> {
        let first = region.with(0, Span::new(0, 1));
        self.tiles.split(&first).map(|cells| cells.with(0, region[0])).collect()
    }

    /// The rows that these windows cover, in the pieces in which they are read.
    fn pieces(&self, part: &Region) -> Vec<Region> {
        let Cut { size, phase } = self.input.field.grain()[0];
        let row_bytes = part.elements() / part[0].len * self.input.field.ty().nominal_size();
        let size = (BLOCK_BYTES / row_bytes).max(1).next_multiple_of(size);
        let rows = Region::from(vec![Span::new(part[0].start, part[0].len + self.width - 1)]);
        let pieces = Tiling::new(&self.input.field.shape()[..1], vec![Cut { size, phase }]);
        pieces.split(&rows).map(|rows| part.with(0, rows[0])).collect()
    }

    fn compute<V: Real>(&self, part: &Region) -> Result<Values> {
        let (width, Range { start, end }) = (self.width, part[0].start..part[0].end());
        let cells = part.elements() / part[0].len;
        let mut results = Values::unfilled(self.ty(), part.elements());
        let (mut pieces, mut held) =
            (self.pieces(part).into_iter(), VecDeque::<(Span, Values)>::new());
        for segment in (start / width * width..end).step_by(width) {
            let windows = segment.max(start)..end.min(segment + width);
            let covered = Span::new(windows.start, windows.len() + width - 1);
            held.retain(|(rows, _)| rows.end() > covered.start);
            while held.back().is_none_or(|(rows, _)| rows.end() < covered.end())
                && let Some(piece) = pieces.next()
            {
                held.push_back((piece[0], self.input.field.read(&piece)?.into_native()));
            }
            let all = held.iter().flat_map(|(_, values)| values.as_slice::<V>().chunks(cells));
            let rows: Vec<&[V]> =
                all.skip(covered.start - held[0].0.start).take(covered.len).collect();
            let weights = match &self.weights {
                Some(weights) => weights.read(&vec![covered].into())?.to_f64(),
                None => vec![1.0; covered.len],
            };
            let strip = (STRIP_OUTPUTS / width).max(1);
            let strip = if strip > 16 { strip / 16 * 16 } else { strip };
            for first in (0..cells).step_by(strip) {
                let columns = first..cells.min(first + strip);
                let place =
                    vec![Span::new(windows.start - start, windows.len()), columns.clone().into()];
                let (in_segment, skip) = (segment + width - windows.start, self.input.gaps.skip());
                let block =
                    WindowRows { rows: &rows, weights: &weights, width, in_segment, columns, skip };
                results.paste(
                    &[part[0].len, cells],
                    &place.into(),
                    self.results(&block, windows.len()),
                );
            }
        }
        Ok(results)
    }

    fn results<V: Real>(&self, block: &WindowRows<V>, windows: usize) -> Values {
        let (accumulator, outputs) = (self.statistic.accumulator(), windows * block.columns.len());
        let mut states = Values::unfilled(DataType::Double, outputs * accumulator.planes());
        self.input.gaps.report(accumulator.slide(states.as_mut_slice(), block));
        let gap = if self.input.gaps.nan { f64::NAN } else { f64::MIN };
        let mut results = Values::unfilled(DataType::Double, outputs);
        self.statistic.finish(states.as_slice(), self.normalise, gap, results.as_mut_slice());
        self.store.encode_block(results, &Gaps::marked(Number::Float(gap)))
    }
}

fn hull(region: &Region) -> Region {
    region.iter().map(|span| (span.start..span.end()).into()).collect()
}

impl Field for Sliding {
    fn ty(&self) -> DataType {
        self.store.encoding.stored
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.weights.iter().chain([&self.input.field]).collect()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let within = |part: &Region| -> Region {
            part.iter()
                .zip(region.iter())
                .map(|(own, all)| Span { start: own.start - all.start, ..*own })
                .collect()
        };
        if region.elements() == 0 {
            return Ok(Values::unfilled(self.ty(), 0));
        } else if !region.is_dense() {
            return Ok(self.read(&hull(region))?.slice(&hull(region).shape(), &within(region)));
        }
        let compute = |part: &Region| match self.input.field.ty() {
            DataType::Float => self.compute::<f32>(part),
            _ => self.compute::<f64>(part),
        };
        let parts = self.columns(region);
        if parts.len() == 1 {
            return compute(region);
        }
        let mut results = Values::unfilled(self.ty(), region.elements());
        for part in parts {
            results.paste(&region.shape(), &within(&part), compute(&part)?);
        }
        Ok(results)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        let (region, size) = (hull(region), self.input.field.ty().nominal_size());
        for part in self.columns(&region).iter().filter(|part| part.elements() > 0) {
            let (pieces, mut own) = (self.pieces(part), Work::default());
            pieces.iter().for_each(|piece| self.input.field.cost(piece, &mut own));
            let longest = pieces.iter().map(|piece| piece[0].len).max().unwrap_or(0);
            let rows = (2 * self.width + longest).min(part[0].len + self.width);
            let results = (region.elements() + part.elements() * usize::from(*part != region))
                * self.ty().nominal_size();
            let states = STRIP_OUTPUTS.max(self.width) * 6 * size_of::<f64>();
            own.memory += (rows * part.elements() / part[0].len * size + results + states) as u64;
            own.add(Effort::WindowElements, part.elements());
            own.add(Effort::DivideElements, part.elements());
            own.add(Effort::ConvertElements, part.elements());
            own.flops += 7 * part.elements() as u64;
            work.then(&own, 1);
        }
    }

    fn grain(&self) -> Vec<Cut> {
        self.tiles.cuts().to_vec()
    }
}
