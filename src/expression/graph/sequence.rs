//! An array whose elements must be computed one after another, such as random numbers.

use std::sync::Arc;

use anyhow::Result;

use super::NodeRef;
use super::operation::each;
use crate::dataset::{Cut, DataType, Effort, Field, Region, Values, Work};
use crate::plan::{BLOCK_BYTES, Destination, Job, Scratch, Sink, Tiling};

const BLOCK_ELEMENTS: usize = BLOCK_BYTES / size_of::<f64>();

type Next = Box<dyn FnMut(&[f64]) -> Result<f64>>;
pub type SequenceStart = Box<dyn Fn() -> Next + Send + Sync>;

/// One task, which goes through the array a block at a time.
pub struct Sequence {
    pub label: String,
    pub inputs: Vec<NodeRef>,
    pub start: SequenceStart,
    pub result: Arc<Scratch>,
}

impl Sequence {
    fn blocks(&self) -> impl Iterator<Item = Region> {
        let shape = self.result.shape();
        let grid = Tiling::blocks(shape, vec![Cut::ANYWHERE; shape.len()], BLOCK_ELEMENTS);
        (0..grid.count()).map(move |index| grid.region(index))
    }
}

impl Job for Sequence {
    fn label(&self) -> &str {
        &self.label
    }

    fn destinations(&self) -> Vec<Destination> {
        vec![Destination::Scratch(self.result.clone())]
    }

    fn tiles(&self) -> usize {
        1
    }

    fn run(&self, _tile: usize, _part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        let mut next = (self.start)();
        for region in self.blocks() {
            let read = |input: &NodeRef| match input.elements() {
                1 => Ok(input.read_all()?.into_native().repeated(region.elements())),
                _ => input.read(&region).map(Values::into_native),
            };
            let inputs: Vec<Values> = self.inputs.iter().map(read).collect::<Result<_>>()?;
            let operands: Vec<&[u8]> = inputs.iter().map(Values::bytes).collect();
            let mut block = Values::unfilled(DataType::Double, region.elements());
            each(&mut next, &operands, block.as_mut_slice())?;
            sink.write(&Destination::Scratch(self.result.clone()), &region, block)?;
        }
        Ok(None)
    }

    fn cost(&self, _tile: usize, _part: usize, work: &mut Work) {
        let elements = self.result.elements();
        for input in self.inputs.iter().filter(|input| input.elements() != 1) {
            self.blocks().for_each(|region| input.cost(&region, work));
        }
        work.add(Effort::ScalarSteps, elements);
        work.hold(elements.min(BLOCK_ELEMENTS) * (self.inputs.len() + 1) * size_of::<f64>());
    }
}
