//! A job: the independent tasks that fill one or more arrays.

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;

use super::Scratch;
use crate::dataset::{ChunkFormat, FieldRef, Region, Values, VarId, Work};

/// Where a job puts its results.
#[derive(Clone)]
pub enum Destination {
    /// A variable of the output, which takes values of its stored type.
    Variable(VarId),
    /// An array for later steps to read.
    Scratch(Arc<Scratch>),
}

/// Takes finished tiles, from any thread or rank.
pub trait Sink: Sync {
    /// `region` is dense, and each element is written once.
    fn write(&self, to: &Destination, region: &Region, values: Values) -> Result<()>;

    /// The format of the chunks that `write_chunk` takes, if the variable has any.
    fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat>;

    /// Stores a chunk that is already compressed.
    fn write_chunk(&self, var: VarId, region: &Region, chunk: Vec<u8>) -> Result<()>;
}

/// A tile is a piece of the result, and a task is one part of one tile.
///
/// A job with one part a tile writes in `run` and needs neither `merge` nor `finish`. Otherwise the
/// parts' partial results are merged along a tree that depends on `parts` alone. So long as tiles
/// and parts depend only on the data's shape and storage, the bits do not depend on threads or ranks.
pub trait Job: Any + Send + Sync {
    /// The variable that messages and cost reports name.
    fn label(&self) -> &str;

    fn destinations(&self) -> Vec<Destination>;

    fn tiles(&self) -> usize;

    fn parts(&self) -> usize {
        1
    }

    /// How many neighbouring tiles take each part in turn, because their inputs lie side by side.
    fn abreast(&self) -> usize {
        1
    }

    /// The tile and the part of each task, in the order in which they are best done.
    fn task(&self, index: usize) -> (usize, usize) {
        let (abreast, parts) = (self.abreast(), self.parts());
        let (first, within) = (index / (abreast * parts) * abreast, index % (abreast * parts));
        let tiles = abreast.min(self.tiles() - first);
        (first + within % tiles, within / tiles)
    }

    /// Does one task, ideally a few megabytes of input in blocks of [`BLOCK_BYTES`](super::BLOCK_BYTES).
    /// Returns its partial result, of a fixed-size type, or `None` if it has written its tile itself.
    fn run(&self, tile: usize, part: usize, sink: &dyn Sink) -> Result<Option<Values>>;

    /// Joins the partial results of two neighbouring runs of parts.
    fn merge(&self, _earlier: &mut Values, _later: &Values) {}

    /// Writes a tile from the merged result of all its parts.
    fn finish(&self, _tile: usize, _merged: Values, _sink: &dyn Sink) -> Result<()> {
        Ok(())
    }

    /// Adds what a task would do, its share of merging and finishing included.
    fn cost(&self, tile: usize, part: usize, work: &mut Work);

    /// Gives up part of the work to a job for an earlier step, where two passes are cheaper than one.
    fn split_off(&mut self) -> Option<Box<dyn Job>> {
        None
    }

    /// The elements that the job works through, where those are not its destinations'.
    fn elements(&self) -> Option<usize> {
        None
    }

    /// The fields that it reads, unless its maker orders the steps that fill them.
    fn inputs(&self) -> Vec<&FieldRef> {
        Vec::new()
    }

    /// The most bytes that a task holds.
    fn memory(&self) -> usize {
        let tasks = self.tiles() * self.parts();
        let held = |(tile, part)| {
            let mut work = Work::default();
            self.cost(tile, part, &mut work);
            work.memory as usize
        };
        sample_tasks(tasks).map(|task| held(self.task(task))).max().unwrap_or(0)
    }

    /// Makes tasks smaller, without changing a bit of the result. False once they cannot be.
    fn shrink(&mut self) -> bool {
        false
    }
}

/// A few of `count` tasks, spread evenly, since the files of a series may be stored differently.
pub(super) fn sample_tasks(count: usize) -> impl Iterator<Item = usize> {
    const SAMPLES: usize = 8;
    (0..count).step_by(count.div_ceil(SAMPLES).max(1)).chain(count.checked_sub(1))
}
