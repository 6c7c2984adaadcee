//! Scattered cells of a field along one new axis: stations, or the cells of several regions.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::dataset::strided::StridedLayout;
use crate::dataset::{Cut, DataType, Effort, Field, FieldRef, Region, Span, Values, Work};
use crate::plan::BLOCK_BYTES;

/// One read costs as much as copying about this many elements.
const CALL_ELEMENTS: usize = 2048;

/// For each of some axes, the index along it of every cell.
pub type PickedCells = Vec<(usize, Arc<[usize]>)>;

struct Picked {
    source: FieldRef,
    cells: PickedCells,
    /// The place of the new axis.
    at: usize,
    /// The source's axis for each of the others.
    axes: Vec<Option<usize>>,
    shape: Vec<usize>,
    of_all: OnceLock<Arc<[Patch]>>,
}

/// Cells that are read together.
struct Patch {
    /// Along each picked axis, the indices that hold them.
    hull: Vec<Span>,
    /// Their positions among those that are asked for.
    members: Vec<usize>,
}

/// The field with one axis of `cells`, which stands where the first of their axes did, in place of those.
pub fn pick(source: FieldRef, cells: PickedCells) -> FieldRef {
    let at = cells.iter().map(|it| it.0).min().unwrap_or(0);
    let kept = (0..source.shape().len()).filter(|axis| cells.iter().all(|it| it.0 != *axis));
    let mut axes: Vec<Option<usize>> = kept.map(Some).collect();
    axes.insert(at, None);
    let shape = axes
        .iter()
        .map(|axis| axis.map_or(cells[0].1.len(), |axis| source.shape()[axis]))
        .collect();
    Arc::new(Picked { source, cells, at, axes, shape, of_all: OnceLock::new() })
}

impl Picked {
    fn patches(&self, asked: Span) -> Arc<[Patch]> {
        match asked == Span::new(0, self.shape[self.at]) {
            true => self.of_all.get_or_init(|| self.sorted(asked)).clone(),
            false => self.sorted(asked),
        }
    }

    /// The cells of each stored chunk. Of a contiguous variable, those of each band, or each alone.
    fn sorted(&self, asked: Span) -> Arc<[Patch]> {
        let (grain, shape) = (self.source.grain(), self.source.shape());
        let mut cuts: Vec<Cut> = self.cells.iter().map(|it| grain[it.0]).collect();
        let plane: usize = self.cells.iter().map(|it| shape[it.0]).product();
        if grain.iter().all(|cut| cut.size == 1) && asked.len * CALL_ELEMENTS > plane {
            cuts = self.cells.iter().map(|it| Cut::every(shape[it.0])).collect();
            let outer = self.cells.iter().position(|it| it.0 == self.at).unwrap_or(0);
            cuts[outer] = Cut::every(
                (BLOCK_BYTES / self.ty().nominal_size() * shape[self.at] / plane).max(1),
            );
        }
        let mut patches: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (position, cell) in asked.indices().enumerate() {
            let tile = self.cells.iter().zip(&cuts).fold(0, |tile, ((axis, indices), cut)| {
                tile * (shape[*axis] + 1) + (indices[cell] + cut.phase) / cut.size
            });
            patches.entry(tile).or_default().push(position);
        }
        let patch = |members: Vec<usize>| {
            let hull = |(_, indices): &(usize, Arc<[usize]>)| {
                let all = || members.iter().map(|&position| indices[asked.at(position)]);
                Span::from(all().min().unwrap_or(0)..all().max().unwrap_or(0) + 1)
            };
            Patch { hull: self.cells.iter().map(hull).collect(), members }
        };
        patches.into_values().map(patch).collect()
    }

    /// The parts of `region` that are read at once for a patch: the place of each, and the source's region.
    fn reads(&self, region: &Region, patch: &Patch) -> Vec<(Region, Region)> {
        let mut places = vec![Region::whole(&region.shape()).with(self.at, Span::new(0, 1))];
        let mut elements = patch.hull.iter().map(|span| span.len).product::<usize>();
        let (room, grain) = (BLOCK_BYTES / self.ty().nominal_size(), self.source.grain());
        for (axis, own) in
            self.axes.iter().enumerate().rev().filter_map(|(axis, own)| Some((axis, (*own)?)))
        {
            let len = region[axis].len;
            let step = (room / elements).max(1).next_multiple_of(grain[own].size).min(len);
            let parts = |place: Region| {
                (0..len)
                    .step_by(step)
                    .map(move |start| place.with(axis, Span::new(start, step.min(len - start))))
            };
            (places, elements) = (places.into_iter().flat_map(parts).collect(), elements * step);
        }
        let with_source = |place: Region| {
            let mut from = Region::whole(self.source.shape());
            for (axis, own) in self.axes.iter().enumerate() {
                own.inspect(|&own| from[own] = region[axis].pick(place[axis]));
            }
            self.cells.iter().zip(&patch.hull).for_each(|(it, &span)| from[it.0] = span);
            (place, from)
        };
        places.into_iter().map(with_source).collect()
    }
}

impl Field for Picked {
    fn ty(&self) -> DataType {
        self.source.ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        vec![&self.source]
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let mut values = Values::unfilled(self.ty(), region.elements());
        if region.elements() == 0 {
            return Ok(values);
        }
        let (shape, asked) = (region.shape(), region[self.at]);
        let step = StridedLayout::dense(&shape).strides[self.at] as usize;
        for patch in self.patches(asked).iter() {
            let (mut known, mut moves) = (None, Vec::new());
            for (place, from) in self.reads(region, patch) {
                let strides = StridedLayout::dense(&from.shape()).strides;
                if known.as_ref() != Some(&strides) {
                    let offset = |position| -> usize {
                        let along = |(axis, indices): &(usize, Arc<[usize]>)| {
                            (indices[asked.at(position)] - from[*axis].start)
                                * strides[*axis] as usize
                        };
                        self.cells.iter().map(along).sum()
                    };
                    moves = patch
                        .members
                        .iter()
                        .map(|&position| (position * step, offset(position)))
                        .collect();
                    known = Some(strides.clone());
                }
                let there = StridedLayout {
                    offset: 0,
                    strides: self
                        .axes
                        .iter()
                        .map(|own| own.map_or(0, |own| strides[own]))
                        .collect(),
                };
                let here = StridedLayout::of_region(&shape, &place).offsets(&place.shape());
                let starts: Vec<_> = here.into_iter().zip(there.offsets(&place.shape())).collect();
                values.scatter(&self.source.read(&from)?.into_native(), &starts, &moves);
            }
        }
        Ok(values)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        for patch in self.patches(region[self.at]).iter().filter(|_| region.elements() > 0) {
            for (_, from) in self.reads(region, patch) {
                self.source.cost(&from, work);
                work.hold((from.elements() + region.elements()) * self.ty().nominal_size());
            }
        }
        work.add(Effort::GatherElements, region.elements());
    }

    fn grain(&self) -> Vec<Cut> {
        let (grain, all) = (self.source.grain(), Cut::every(self.shape[self.at].max(1)));
        self.axes.iter().map(|own| own.map_or(all, |own| grain[own])).collect()
    }
}
