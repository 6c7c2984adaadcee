//! Seeded property tests of the engine against naive ndarray references.

mod algebra;
mod example;
mod fields;
mod reductions;

use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;
use ncops::dataset::{
    ByteOrder, Cut, DataType, Field, FieldRef, InMemory, Number, Region, Values, Work,
};
use ncops::plan::{Job, Notices, Plan, Step};
use ncops::{Limits, Runtime, Transcript};
use ndarray::ArrayD;

/// Values in memory that claim to be chunked.
struct Chunked(FieldRef, Vec<Cut>);

impl Field for Chunked {
    fn ty(&self) -> DataType {
        self.0.ty()
    }

    fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.0.read(region)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        self.0.cost(region, work);
    }

    fn grain(&self) -> Vec<Cut> {
        self.1.clone()
    }
}

/// The array as a field of `ty`, in a random byte order and with a random grain.
fn stored(random: &mut Rng, array: &ArrayD<f64>, ty: DataType) -> FieldRef {
    let numbers: Vec<Number> = array.iter().map(|&value| Number::Float(value)).collect();
    let order = if random.bool() { ByteOrder::Big } else { ByteOrder::Little };
    let field = InMemory::field(
        array.shape(),
        Values::from_numbers(ty, &numbers).unwrap().into_order(order),
    );
    if random.bool() {
        return field;
    }
    let cut = |&len: &usize| {
        let size = random.usize(len / 4 + 1..=len + 2);
        Cut { size, phase: random.usize(..size) }
    };
    let grain = array.shape().iter().map(cut).collect();
    Arc::new(Chunked(field, grain))
}

/// A shape of rank 0 to 4 with about `elements` at most, whose axes differ widely in length.
fn random_shape(random: &mut Rng, elements: usize) -> Vec<usize> {
    let mut room = elements;
    let mut shape: Vec<usize> = (0..random.usize(..=4))
        .map(|_| {
            let len = (room as f64).powf(random.f64()).round() as usize;
            room = (room / len).max(1);
            len
        })
        .collect();
    random.shuffle(&mut shape);
    shape
}

fn run(job: impl Job + 'static, threads: usize, notices: &Notices) -> Vec<String> {
    let runtime = Runtime::new(Limits { threads: Some(threads), ..Limits::default() });
    let mut plan = Some(Plan { steps: vec![Step::Compute(vec![Box::new(job)])] });
    let mut transcript = Transcript::new(std::io::sink());
    runtime.execute(&mut || Ok(plan.take().unwrap()), notices, &mut transcript).unwrap();
    transcript.warnings
}
