//! An array that one step of a plan fills and later steps read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use anyhow::{Context, Result, anyhow};

use super::Tiling;
use crate::dataset::{Cut, DataType, Effort, Field, Region, Span, Values, Work};
use crate::resources::{Reservation, budget};

/// Larger arrays go to a temporary file that has no name, so nothing can leave it behind.
const MAX_RESIDENT_BYTES: usize = 32 << 20;
/// Smaller ones stay in memory whatever the budget, as each file takes a descriptor.
const MIN_SPILLED_BYTES: usize = 64 << 10;

/// Takes no room until it is first written. Under MPI every rank ends up with all of it.
pub struct Scratch {
    ty: DataType,
    shape: Vec<usize>,
    /// In a file, each of these boxes is contiguous.
    boxes: Tiling,
    store: OnceLock<std::io::Result<ScratchBacking>>,
}

enum ScratchBacking {
    Resident { array: RwLock<Values>, _memory: Reservation },
    Spilled(File),
}

impl Scratch {
    pub fn new(ty: DataType, shape: &[usize]) -> Arc<Self> {
        Self::in_boxes(ty, shape, shape)
    }

    /// An array that is quick to write and to read in boxes with these `sides`.
    pub fn in_boxes(ty: DataType, shape: &[usize], sides: &[usize]) -> Arc<Self> {
        let boxes = Tiling::new(shape, sides.iter().map(|&side| Cut::every(side.max(1))).collect());
        Arc::new(Self { ty, shape: shape.to_vec(), boxes, store: OnceLock::new() })
    }

    pub fn bytes(&self) -> usize {
        self.elements() * self.ty.nominal_size()
    }

    /// Whether it goes to disk even if the budget has room.
    pub fn spills(&self) -> bool {
        self.ty.size().is_some() && self.bytes() > MAX_RESIDENT_BYTES
    }

    fn allocate(&self) -> std::io::Result<ScratchBacking> {
        let memory = match self.ty.size().is_none() || self.bytes() < MIN_SPILLED_BYTES {
            true => Some(budget().reserve(self.bytes())),
            false => budget().try_reserve(self.bytes()).filter(|_| !self.spills()),
        };
        let Some(_memory) = memory else {
            return tempfile::tempfile().map(ScratchBacking::Spilled);
        };
        Ok(ScratchBacking::Resident {
            array: Values::unfilled(self.ty, self.elements()).into(),
            _memory,
        })
    }

    pub fn write(&self, region: &Region, values: Values) -> Result<()> {
        let values = values.into_native();
        let store = self.store.get_or_init(|| self.allocate());
        let failure = || {
            format!(
                "cannot write a temporary file in {}; set TMPDIR to a directory with room",
                std::env::temp_dir().display()
            )
        };
        match store.as_ref().map_err(|error| anyhow!("{error}")).with_context(failure)? {
            ScratchBacking::Resident { array, .. } => {
                array.write().unwrap_or_else(PoisonError::into_inner).paste(
                    &self.shape,
                    region,
                    values,
                );
            }
            ScratchBacking::Spilled(file) => {
                let write = |piece: &Region, values: &Values| {
                    let (run, offsets) = self.runs(piece);
                    let mut runs = values.bytes().chunks(run.max(1)).zip(offsets);
                    runs.try_for_each(|(bytes, at)| file.write_all_at(bytes, at))
                        .with_context(failure)
                };
                match &self.pieces(region)[..] {
                    [_] => write(region, &values)?,
                    pieces => {
                        for (piece, place) in pieces {
                            write(piece, &values.slice(&region.shape(), place))?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The parts of a region that each lie in one box, with their places in the region.
    fn pieces(&self, region: &Region) -> Vec<(Region, Region)> {
        let mut pieces = vec![(region.clone(), Region::whole(&region.shape()))];
        for axis in (0..region.len()).filter(|&axis| self.boxes.along(axis) > 1) {
            let (span, side) = (region[axis], self.boxes.extent(axis));
            let starts = (span.start / side * side..span.end()).step_by(side);
            let cuts = starts.filter_map(|start| Some((start, span.within(start..start + side)?)));
            let cuts: Vec<_> = cuts
                .map(|(start, (at, own))| {
                    (Span { start: start + own.start, ..own }, Span::new(at, own.len))
                })
                .collect();
            let split = |(piece, place): &(Region, Region)| {
                cuts.iter()
                    .map(|&(own, at)| (piece.with(axis, own), place.with(axis, at)))
                    .collect::<Vec<_>>()
            };
            pieces = pieces.iter().flat_map(split).collect();
        }
        pieces
    }

    /// For a region within one box: the bytes of its contiguous runs, and where each begins in the file.
    fn runs(&self, region: &Region) -> (usize, impl ExactSizeIterator<Item = u64>) {
        let sides: Vec<usize> = (0..region.len()).map(|axis| self.boxes.extent(axis)).collect();
        let mut cuts = vec![Cut::ANYWHERE; sides.len()];
        for (axis, span) in region.iter().enumerate().rev().take_while(|(_, span)| span.step == 1) {
            cuts[axis] = Cut::every(span.len.max(1));
            if span.len < sides[axis] {
                break;
            }
        }
        let (runs, size) = (Tiling::new(&region.shape(), cuts), self.ty.nominal_size());
        let bytes = runs.box_elements() * size;
        let first = self.boxes.index_around(region) * self.boxes.box_elements();
        let offsets = (0..runs.count()).map(move |index| {
            let run = runs.region(index);
            let axes = sides.iter().zip(region.iter()).zip(run.iter());
            let within =
                axes.fold(0, |at, ((side, span), run)| at * side + span.at(run.start) % side);
            ((first + within) * size) as u64
        });
        (bytes, offsets)
    }

    fn read_file(&self, file: &File, region: &Region) -> Result<Values> {
        let mut values = Values::unfilled(self.ty, region.elements());
        let (run, offsets) = self.runs(region);
        for (bytes, offset) in values.bytes_mut().chunks_mut(run).zip(offsets) {
            file.read_exact_at(bytes, offset).context("cannot read a temporary file")?;
        }
        Ok(values)
    }

    /// The region with a short stride in its last axis filled in, as one read beats many tiny ones.
    fn hull(region: &Region) -> Option<(usize, Region)> {
        let (last, span) = region.iter().enumerate().next_back()?;
        (2..64)
            .contains(&span.step)
            .then(|| (last, region.with(last, (span.start..span.end()).into())))
    }
}

impl Field for Scratch {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        if region.elements() == 0 {
            return Ok(Values::unfilled(self.ty, 0));
        }
        match self
            .store
            .get()
            .and_then(|store| store.as_ref().ok())
            .context("a value is needed before it is computed")?
        {
            ScratchBacking::Resident { array, .. } => {
                Ok(array.read().unwrap_or_else(PoisonError::into_inner).slice(&self.shape, region))
            }
            ScratchBacking::Spilled(file) => {
                if let Some((last, hull)) = Self::hull(region) {
                    let wanted =
                        Region::whole(&hull.shape()).with(last, Span { start: 0, ..region[last] });
                    return Ok(self.read(&hull)?.slice(&hull.shape(), &wanted));
                }
                let pieces = self.pieces(region);
                if pieces.len() == 1 {
                    return self.read_file(file, region);
                }
                let mut values = Values::unfilled(self.ty, region.elements());
                for (piece, place) in pieces {
                    values.paste(&region.shape(), &place, self.read_file(file, &piece)?);
                }
                Ok(values)
            }
        }
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::PassBytes, region.elements() * self.ty.nominal_size());
        if self.spills() {
            work.add(Effort::SpillReadBytes, region.elements() * self.ty.nominal_size());
            let pieces = self.pieces(region);
            work.add(
                Effort::ReadCalls,
                pieces.iter().map(|piece| self.runs(&piece.0).1.len()).sum(),
            );
        }
    }

    fn grain(&self) -> Vec<Cut> {
        match self.boxes.count() > 1 {
            true => self.boxes.cuts().to_vec(),
            false => vec![Cut::ANYWHERE; self.shape.len()],
        }
    }
}
