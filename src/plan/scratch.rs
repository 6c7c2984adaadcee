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
    store: OnceLock<std::io::Result<ScratchBacking>>,
}

enum ScratchBacking {
    Resident { array: RwLock<Values>, _memory: Reservation },
    Spilled(File),
}

impl Scratch {
    pub fn new(ty: DataType, shape: &[usize]) -> Arc<Self> {
        Arc::new(Self { ty, shape: shape.to_vec(), store: OnceLock::new() })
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
                let (run, offsets) = self.runs(region);
                for (bytes, offset) in values.bytes().chunks(run).zip(offsets) {
                    file.write_all_at(bytes, offset).with_context(failure)?;
                }
            }
        }
        Ok(())
    }

    /// The length in bytes of the region's contiguous runs, and where each begins in the file.
    fn runs(&self, region: &Region) -> (usize, impl ExactSizeIterator<Item = u64>) {
        let mut cuts = vec![Cut::ANYWHERE; self.shape.len()];
        for (axis, span) in region.iter().enumerate().rev().take_while(|(_, span)| span.step == 1) {
            cuts[axis] = Cut::every(span.len.max(1));
            if span.len < self.shape[axis] {
                break;
            }
        }
        let (runs, size) = (Tiling::new(&region.shape(), cuts), self.ty.nominal_size());
        let bytes = runs.box_elements() * size;
        let offsets = (0..runs.count()).map(move |index| {
            let run = runs.region(index);
            let axes = self.shape.iter().zip(region.iter()).zip(run.iter());
            (axes.fold(0, |at, ((len, span), run)| at * len + span.at(run.start)) * size) as u64
        });
        (bytes, offsets)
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
                let mut values = Values::unfilled(self.ty, region.elements());
                let (run, offsets) = self.runs(region);
                for (bytes, offset) in values.bytes_mut().chunks_mut(run).zip(offsets) {
                    file.read_exact_at(bytes, offset).context("cannot read a temporary file")?;
                }
                Ok(values)
            }
        }
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::PassBytes, region.elements() * self.ty.nominal_size());
        if self.spills() {
            work.add(Effort::ReadCalls, self.runs(region).1.len());
        }
    }
}
