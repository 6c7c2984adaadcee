//! Fields that take a pass over their input, such as reductions, and the steps that compute them.
//!
//! Such a field is a scratch array together with the job that fills it. Other fields build on it as
//! on any, and a plan finds the job by walking their inputs.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::job::Job;
use super::scratch::Scratch;
use crate::dataset::{Cut, DataType, Field, FieldRef, Region, Values, Work};
use crate::resources::locked;

/// Empty once a plan has taken the job.
type Producer = Arc<Mutex<Option<Box<dyn Job>>>>;

struct StagedField {
    array: Arc<Scratch>,
    producer: Producer,
}

/// A field for each of the `arrays` that `job` fills.
pub fn staged(job: impl Job, arrays: Vec<Arc<Scratch>>) -> Vec<FieldRef> {
    let producer: Producer = Arc::new(Mutex::new(Some(Box::new(job))));
    let field = |array| Arc::new(StagedField { array, producer: producer.clone() }) as FieldRef;
    arrays.into_iter().map(field).collect()
}

/// Takes the jobs that `fields` wait for, in rounds of which each reads only those before it.
pub fn take_jobs<'a>(fields: impl IntoIterator<Item = &'a FieldRef>) -> Vec<Vec<Box<dyn Job>>> {
    let mut walk = FieldWalk::default();
    walk.rounds_before_all(fields);
    walk.rounds
}

#[derive(Default)]
struct FieldWalk {
    rounds: Vec<Vec<Box<dyn Job>>>,
    /// For each field and producer met, by its address, how many rounds it waits for.
    known: HashMap<*const (), usize>,
}

impl FieldWalk {
    fn rounds_before_all<'a>(&mut self, fields: impl IntoIterator<Item = &'a FieldRef>) -> usize {
        fields.into_iter().map(|field| self.rounds_before(field)).max().unwrap_or(0)
    }

    fn rounds_before(&mut self, field: &FieldRef) -> usize {
        let staged = (&**field as &dyn Any).downcast_ref::<StagedField>();
        let inputs = field.inputs();
        let address = match staged {
            Some(staged) => Arc::as_ptr(&staged.producer).cast(),
            None if inputs.is_empty() => return 0,
            None => Arc::as_ptr(field).cast(),
        };
        if let Some(&rounds) = self.known.get(&address) {
            return rounds;
        }
        let rounds = match staged.and_then(|staged| locked(&staged.producer).take()) {
            Some(job) => {
                let round = self.rounds_before_all(job.inputs());
                self.rounds.resize_with(self.rounds.len().max(round + 1), Vec::new);
                self.rounds[round].push(job);
                round + 1
            }
            None => self.rounds_before_all(inputs),
        };
        self.known.insert(address, rounds);
        rounds
    }
}

impl Field for StagedField {
    fn ty(&self) -> DataType {
        self.array.ty()
    }

    fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.array.read(region)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.array.cost(region, work);
    }

    fn grain(&self) -> Vec<Cut> {
        self.array.grain()
    }
}
