//! A function that needs all of its inputs at once, such as a sort.

use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use super::NodeRef;
use crate::dataset::{DataType, Effort, Field, Region, Values, Work};

pub type WholeFunction = Box<dyn Fn(Vec<Values>) -> Result<Values> + Send + Sync>;

/// Computed when it is first read, and then kept.
pub struct Whole {
    pub inputs: Vec<NodeRef>,
    pub function: WholeFunction,
    pub ty: DataType,
    pub shape: Vec<usize>,
    pub result: OnceLock<Result<Values>>,
}

impl Whole {
    /// What the inputs, the result and the function's working copies take.
    pub fn bytes(&self) -> usize {
        let inputs = self.inputs.iter().map(|input| input.elements()).sum::<usize>();
        (inputs + self.elements()).saturating_mul(16)
    }
}

impl Field for Whole {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let compute = || {
            (self.function)(
                self.inputs.iter().map(|input| input.read_all()).collect::<Result<_>>()?,
            )
        };
        let result = self.result.get_or_init(compute).as_ref();
        Ok(result.map_err(|error| anyhow!("{error:#}"))?.slice(&self.shape, region))
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        work.add(Effort::PassBytes, region.elements() * self.ty.nominal_size());
        // The whole array is computed once, so only the first region is charged for it.
        if region.iter().all(|span| span.start == 0) {
            for input in &self.inputs {
                input.cost(&Region::whole(input.shape()), work);
                work.add(Effort::ScalarSteps, input.elements());
            }
            work.hold(self.bytes());
        }
    }
}
