//! A field on another horizontal grid.

use std::sync::Arc;

use anyhow::Result;

use super::fields::{Decoded, Gaps, Real};
use super::tiling::Tiling;
use super::transfer::rechunked;
use crate::cf::ValueKind;
use crate::cf::angle::{Meridians, Resultant};
use crate::dataset::strided::StridedLayout;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Span, Values, Work};
use crate::kernel;
use crate::regrid::{CoverRule, Reach, RegridMap, SourcePlanes};
use crate::resources::{budget, parallel_map};

/// The numbers of planes that are multiplied at once.
const LANES: [usize; 4] = [16, 8, 4, 1];
/// Results for so many cells are still in the first-level cache when they are put in their planes.
const RUN_CELLS: usize = 256;
/// A band of the destination gives writes long enough for the system to take large pages.
const BAND_CELLS: usize = 64 << 10;
const MAX_SOURCE_BYTES: usize = 64 << 20;
/// Fewer planes are taken at once where that would leave threads without a task.
const MIN_TASKS: usize = 3;

/// A map, with what each run of its destination draws on.
pub struct SurveyedMap {
    pub map: Arc<RegridMap>,
    pub whole: Reach,
    runs: Vec<Reach>,
}

/// How a field is put on a map's destination.
#[derive(Clone)]
pub struct Regridding {
    pub map: Arc<SurveyedMap>,
    /// The field's axes along which the map's source cells are numbered.
    pub horizontal: Vec<usize>,
    /// Its other axes, in the order in which they come before the destination's.
    pub outer: Vec<usize>,
    pub rule: CoverRule,
    pub kind: ValueKind,
    /// The share of each cell that its value stands for, in the field's shape.
    pub fractions: Option<Decoded>,
}

struct Regridded {
    source: Decoded,
    how: Regridding,
    shape: Vec<usize>,
    /// The most planes that are read at once.
    lanes: usize,
    /// The rows of the destination that a task should take.
    band: usize,
}

impl SurveyedMap {
    pub fn new(map: Arc<RegridMap>) -> Self {
        let count = map.destination.count();
        let run = |start: usize| map.reach(Span::new(start, RUN_CELLS.min(count - start)));
        let band = |start: usize| {
            Vec::from_iter((start..count.min(start + BAND_CELLS)).step_by(RUN_CELLS).map(run))
        };
        let runs = parallel_map((0..count).step_by(BAND_CELLS), band).concat();
        Self { whole: runs.iter().fold(Reach::NONE, Reach::join), runs, map }
    }

    /// About what its weights and the corners of its source take in memory.
    pub fn bytes(&self) -> usize {
        12 * self.whole.entries + 100 * self.map.source.count()
    }

    /// That of at least these indices along the destination's first axis.
    fn reach(&self, rows: Span) -> Reach {
        let columns: usize = self.map.destination.shape[1..].iter().product();
        let runs = rows.start * columns / RUN_CELLS..(rows.end() * columns).div_ceil(RUN_CELLS);
        self.runs[runs].iter().fold(Reach::NONE, Reach::join)
    }
}

/// Floats stay floats, and all else become doubles. A cell that gets no value is NaN.
pub fn regridded(label: &str, values: &Decoded, mut how: Regridding) -> Decoded {
    let source = values.to_real();
    how.fractions = how.fractions.map(|fractions| fractions.to_float(source.field.ty()));
    let outer = how.outer.iter().map(|&axis| source.field.shape()[axis]);
    let shape = outer.chain(how.map.map.destination.shape.iter().copied()).collect();
    let mut field = Regridded { source, how, shape, lanes: 1, band: 1 };
    if field.elements() > 0 {
        field.choose_tasks();
        field.rechunk(label);
    }
    Decoded { field: Arc::new(field), gaps: Gaps::NAN }
}

impl Regridded {
    fn outer_rank(&self) -> usize {
        self.how.outer.len()
    }

    /// The source cells at each index of the first horizontal axis.
    fn source_columns(&self) -> usize {
        self.how.horizontal[1..].iter().map(|&axis| self.source.field.shape()[axis]).product()
    }

    /// The indices along the source's first horizontal axis that these of the destination need.
    fn source_rows(&self, rows: Span) -> Span {
        let (cells, columns) = (self.how.map.reach(rows).source_cells, self.source_columns());
        if cells.is_empty() {
            Span::new(0, 0)
        } else {
            (cells.start / columns..cells.end.div_ceil(columns)).into()
        }
    }

    /// Tasks take bands where each needs little more than its share of the source.
    fn choose_tasks(&mut self) {
        let (destination, columns) = (&self.how.map.map.destination, self.source_columns());
        let (rows, count) = (destination.shape[0], destination.count());
        let band = (BAND_CELLS * rows / count).max(1);
        let needs = |start: usize| self.source_rows(Span::new(start, band.min(rows - start))).len;
        let needs: Vec<usize> = (0..rows).step_by(band).map(needs).collect();
        let (all, most) =
            (self.source_rows(Span::new(0, rows)).len, needs.iter().copied().max().unwrap_or(0));
        let read = needs.iter().sum::<usize>() * columns;
        let takes_bands = read <= (all * columns * 3 / 2).max(count / 2)
            && self.source.field.grain()[self.how.horizontal[0]].size <= most;
        let (band, source_rows) = if takes_bands { (band, most) } else { (rows, all) };
        let planes: usize = self.shape[..self.outer_rank()].iter().product();
        let plane_bytes = source_rows * columns * self.ty().nominal_size();
        let suits = |&lanes: &usize| {
            lanes * plane_bytes <= MAX_SOURCE_BYTES.min(budget().target() / 16)
                && (planes.div_ceil(lanes) * rows.div_ceil(band) >= MIN_TASKS
                    || planes * plane_bytes < super::BLOCK_BYTES)
        };
        (self.lanes, self.band) = (LANES.into_iter().find(suits).unwrap_or(1), band);
    }

    /// Has the source copied first, if it is stored so that its planes are slow to read.
    fn rechunk(&mut self, label: &str) {
        let whole = Region::whole(&self.shape);
        let planes = self.groups(&whole).region(0);
        let from = self.source_region(
            &whole,
            &planes,
            Span::new(0, self.source.field.shape()[self.how.horizontal[0]]),
        );
        let mut work = Work::default();
        self.source.field.cost(&from, &mut work);
        let sides = Vec::from_iter(from.iter().map(|span| Some(span.len)));
        self.source =
            self.source.moved(|field| rechunked(label, field, &sides, &work, from.elements()));
    }

    /// The planes of a region, in boxes that are multiplied at once.
    fn groups(&self, region: &Region) -> Tiling {
        let outer = &region.shape()[..self.outer_rank()];
        Tiling::blocks(outer, vec![Cut::ANYWHERE; outer.len()], self.lanes)
    }

    fn source_region(&self, region: &Region, planes: &Region, rows: Span) -> Region {
        let mut from = Region::whole(self.source.field.shape()).with(self.how.horizontal[0], rows);
        for (at, &axis) in self.how.outer.iter().enumerate() {
            from[axis] = region[at].pick(planes[at]);
        }
        from
    }

    /// The destination cells of a region in runs, each with its place in a plane of the region.
    fn runs(&self, region: &Region) -> Vec<(usize, Span)> {
        let lines: Vec<Span> =
            match (&region[self.outer_rank()..], &self.shape[self.outer_rank()..]) {
                ([rows, columns], &[_, len]) if columns.len == len && rows.step == 1 => {
                    vec![Span::new(rows.start * len, rows.len * len)]
                }
                ([rows, columns], &[_, len]) => rows
                    .indices()
                    .map(|row| Span { start: row * len + columns.start, ..*columns })
                    .collect(),
                (cells, _) => cells.to_vec(),
            };
        let runs = |(at, line): (usize, Span)| {
            (0..line.len).step_by(RUN_CELLS).map(move |start| {
                (
                    at * line.len + start,
                    line.pick(Span::new(start, RUN_CELLS.min(line.len - start))),
                )
            })
        };
        lines.into_iter().enumerate().flat_map(runs).collect()
    }

    /// A region of a field in the source's shape with `L` planes for each cell, NaN where they are
    /// missing, and whether any is.
    fn interleaved<T: Real, const L: usize>(
        &self,
        of: &Decoded,
        from: &Region,
    ) -> Result<(Values, bool)> {
        const MISSING: u32 = 1;
        const UNDECLARED: u32 = 2;
        let (shape, Regridding { horizontal, outer, .. }) = (from.shape(), &self.how);
        let lens = |axes: &[usize]| Vec::from_iter(axes.iter().map(|&axis| shape[axis]));
        let (cells, planes) = (lens(horizontal), lens(outer));
        let mut lanes = Values::unfilled(T::TYPE, cells.iter().product::<usize>() * L);
        if lanes.is_empty() {
            return Ok((lanes, false));
        }
        let block = of.field.read(from)?.into_native();
        if L == 1 && horizontal.is_sorted() {
            lanes = block;
        } else {
            if planes.iter().product::<usize>() < L {
                lanes.bytes_mut().fill(0);
            }
            let mut to = StridedLayout::dense(&shape);
            for (axes, lens, unit) in [(horizontal, &cells, L), (outer, &planes, 1)] {
                let strides = StridedLayout::dense(lens).strides;
                axes.iter()
                    .zip(strides)
                    .for_each(|(&axis, stride)| to.strides[axis] = stride * unit as isize);
            }
            lanes.copy_from(&to, &block, &StridedLayout::dense(&shape), &shape);
        }
        let (test, gap) = (of.gaps.test::<T>(), T::from_f64(f64::NAN));
        let seen = kernel::translate_in_place(
            lanes.as_mut_slice(),
            #[inline(always)]
            move |value: T| {
                let (is_missing, is_undeclared) = test(value);
                let flags = (u32::from(is_missing | value.is_nan()) * MISSING)
                    | (u32::from(is_undeclared) * UNDECLARED);
                (if is_missing { gap } else { value }, flags)
            },
        );
        of.gaps.report(seen & UNDECLARED != 0);
        Ok((lanes, seen & MISSING != 0))
    }

    /// Fills some `planes` of the `results` for `region`.
    fn fill<T: Real, const L: usize>(
        &self,
        region: &Region,
        planes: &Region,
        results: &mut Values,
    ) -> Result<()> {
        let rows = self.source_rows(region[self.outer_rank()]);
        let from = self.source_region(region, planes, rows);
        let (values, has_gaps) = self.interleaved::<T, L>(&self.source, &from)?;
        let fractions = self
            .how
            .fractions
            .as_ref()
            .map(|it| self.interleaved::<T, L>(it, &from))
            .transpose()?;
        let source = SourcePlanes::<T, L> {
            first: rows.start * self.source_columns(),
            values: values.as_slice().as_chunks().0,
            has_gaps,
            fractions: fractions.as_ref().map(|it| it.0.as_slice().as_chunks().0),
        };
        // A group is whole along all but one of the axes that it spans, so its planes follow each other.
        let outer = &region.shape()[..self.outer_rank()];
        let plane = region.elements() / outer.iter().product::<usize>();
        let first = StridedLayout::of_region(outer, planes).offset * plane;
        let in_lanes = StridedLayout { offset: 0, strides: [1, L as isize].into_iter().collect() };
        let mut lanes = Values::unfilled(T::TYPE, RUN_CELLS * L);
        for (place, cells) in self.runs(region) {
            let run = &mut lanes.as_mut_slice().as_chunks_mut().0[..cells.len];
            match self.how.kind {
                ValueKind::Plain => self.how.map.map.multiply(&source, cells, self.how.rule, run),
                _ => self.summarise(&source, cells, planes.elements(), run),
            }
            let to = StridedLayout {
                offset: first + place,
                strides: [plane as isize, 1].into_iter().collect(),
            };
            results.copy_from(&to, &lanes, &in_lanes, &[planes.elements(), cells.len]);
        }
        Ok(())
    }

    /// For the kinds of value whose mean is no sum.
    fn summarise<T: Real, const L: usize>(
        &self,
        source: &SourcePlanes<T, L>,
        cells: Span,
        planes: usize,
        results: &mut [[T; L]],
    ) {
        let mut entries = Vec::new();
        for (cell, result) in cells.indices().zip(results) {
            for (lane, result) in result.iter_mut().enumerate().take(planes) {
                entries.clear();
                self.how.map.map.each_source(cell, |cell, weight| {
                    let (cell, fractions) = (cell - source.first, source.fractions);
                    let fraction = fractions.map_or(1.0, |it| it[cell][lane].to_f64());
                    let value = source.values[cell][lane].to_f64();
                    entries.extend(
                        (!value.is_nan() && fraction > 0.0).then_some((value, weight * fraction)),
                    );
                });
                let is_covered = !entries.is_empty()
                    && self.how.rule.admits(entries.iter().map(|it| it.1).sum());
                let value = is_covered.then(|| typical(self.how.kind, &mut entries)).flatten();
                *result = T::from_f64(value.unwrap_or(f64::NAN));
            }
        }
    }
}

/// What stands for some values, each with its weight.
fn typical(kind: ValueKind, entries: &mut [(f64, f64)]) -> Option<f64> {
    match kind {
        _ if entries.iter().all(|it| it.0 == entries[0].0) => Some(entries[0].0),
        ValueKind::Direction { turn } => {
            let mut resultant = Resultant::default();
            entries.iter().for_each(|&(angle, weight)| resultant.add(angle, weight, turn));
            resultant.direction(turn)
        }
        ValueKind::Longitude { turn } => {
            let mut meridians = Meridians::default();
            entries.iter().for_each(|&(angle, weight)| meridians.add(angle, weight, turn));
            meridians.mean(turn)
        }
        _ => {
            entries.sort_by(|a, b| a.0.total_cmp(&b.0));
            let codes = entries.chunk_by(|a, b| a.0 == b.0);
            let covers = codes.map(|same| (same[0].0, same.iter().map(|it| it.1).sum::<f64>()));
            // Covers that only rounding tells apart are a tie, which the lesser code wins.
            covers
                .reduce(|best, next| if next.1 > best.1 * (1.0 + 1e-9) { next } else { best })
                .map(|it| it.0)
        }
    }
}

impl Field for Regridded {
    fn ty(&self) -> DataType {
        self.source.field.ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        [&self.source].into_iter().chain(&self.how.fractions).map(|it| &it.field).collect()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        fn fill<T: Real>(
            field: &Regridded,
            region: &Region,
            planes: &Region,
            results: &mut Values,
        ) -> Result<()> {
            match planes.elements() {
                1 => field.fill::<T, 1>(region, planes, results),
                2..=4 => field.fill::<T, 4>(region, planes, results),
                5..=8 => field.fill::<T, 8>(region, planes, results),
                _ => field.fill::<T, 16>(region, planes, results),
            }
        }
        let (mut results, groups) =
            (Values::unfilled(self.ty(), region.elements()), self.groups(region));
        for planes in
            (0..groups.count()).filter(|_| region.elements() > 0).map(|at| groups.region(at))
        {
            match self.ty() {
                DataType::Float => fill::<f32>(self, region, &planes, &mut results)?,
                _ => fill::<f64>(self, region, &planes, &mut results)?,
            }
        }
        Ok(results)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        if region.elements() == 0 {
            return;
        }
        let (rows, groups, size) =
            (region[self.outer_rank()], self.groups(region), self.ty().nominal_size());
        let (source_rows, entries) = (self.source_rows(rows), self.how.map.reach(rows).entries);
        for planes in (0..groups.count()).map(|at| groups.region(at)) {
            let (from, inputs) = (self.source_region(region, &planes, source_rows), self.inputs());
            let lanes = LANES.into_iter().rfind(|&lanes| lanes >= planes.elements()).unwrap_or(1);
            let (mut reading, interleaved) =
                (Work::default(), source_rows.len * self.source_columns() * lanes);
            for input in inputs.iter().filter(|_| from.elements() > 0) {
                input.cost(&from, &mut reading);
                work.add(Effort::GatherElements, interleaved * size / 3);
            }
            work.then(&reading, 1);
            let read = (reading.memory as usize).max(from.elements() * size);
            work.hold(read + (inputs.len() * interleaved + region.elements()) * size);
            match self.how.kind {
                ValueKind::Plain => work.add(Effort::SparseProducts, entries * (4 + lanes)),
                _ => work.add(Effort::ScalarSteps, entries * planes.elements()),
            }
            work.flops += (2 * entries * planes.elements()) as u64;
        }
        work.add(Effort::GatherElements, region.elements());
    }

    fn grain(&self) -> Vec<Cut> {
        let (source, rank) = (self.source.field.grain(), self.outer_rank());
        let mut grain = Vec::from_iter(self.shape.iter().map(|&len| Cut::every(len.max(1))));
        let mut room = self.lanes;
        for (at, &axis) in self.how.outer.iter().enumerate().rev() {
            let len = self.shape[at].max(1);
            grain[at] =
                if source[axis].size > room { source[axis] } else { Cut::every(room.min(len)) };
            room = (room / len).max(1);
        }
        grain[rank] = Cut::every(self.band);
        grain
    }
}
