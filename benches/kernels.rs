//! Times each kernel on a block that is in cache, beside a plain copy of that block.
//!
//! `cargo bench --bench kernels [WORD]` runs the rows whose name has WORD in it.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use ncops::cf::{Encoding, MissingRule, Packing};
use ncops::dataset::{
    ByteOrder, ChunkFormat, DataType, Field, FieldRef, InMemory, Number, Region, Values, VarId,
    Work,
};
use ncops::kernel::Statistic;
use ncops::plan::{
    self, Comparison, Decoded, Destination, Factor, Gaps, Job, NoticeFlag, Notices, Operation,
    Reduce, Reduction, Sink, Store, Transfer,
};

const FILL: f32 = 1e20;

/// A big-endian field, as a classic file has, that costs no more to read than a copy in cache.
struct Cached {
    shape: Vec<usize>,
    block: Values,
}

impl Field for Cached {
    fn ty(&self) -> DataType {
        self.block.ty()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        let mut values =
            Values::unfilled(self.ty(), region.elements()).assume_order(ByteOrder::Big);
        for part in values.bytes_mut().chunks_mut(self.block.bytes().len()) {
            part.copy_from_slice(&self.block.bytes()[..part.len()]);
        }
        Ok(values)
    }

    fn cost(&self, _region: &Region, _work: &mut Work) {}
}

fn field(ty: DataType, shape: &[usize]) -> FieldRef {
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = || match random.u8(..10) {
        0 if ty.is_float() => Number::Float(FILL.into()),
        _ => Number::Int(random.i128(200..300)),
    };
    let numbers: Vec<Number> = (0..4096).map(|_| number()).collect();
    let block = Values::from_numbers(ty, &numbers).unwrap().into_order(ByteOrder::Big);
    Arc::new(Cached { shape: shape.to_vec(), block })
}

fn values(ty: DataType, shape: &[usize]) -> Decoded {
    let mut encoding =
        Encoding { declared: vec![Number::Float(FILL.into())], ..Store::floats(ty).encoding };
    if ty.is_integer() {
        let packing = Some(Packing { scale: 0.01, offset: 250.0, ty: DataType::Float });
        encoding = Encoding {
            declared: vec![Number::Int(-32767)],
            packing,
            rule: MissingRule::Standard,
            ..encoding
        };
    }
    plan::decode(field(ty, shape), &encoding, "v", &Notices::default())
}

struct Discard;

impl Sink for Discard {
    fn write(&self, _to: &Destination, _region: &Region, values: Values) -> Result<()> {
        black_box(values);
        Ok(())
    }

    fn chunk_format(&self, _var: VarId) -> Option<&ChunkFormat> {
        None
    }

    fn write_chunk(&self, _var: VarId, _region: &Region, _chunk: Vec<u8>) -> Result<()> {
        Ok(())
    }
}

fn nanoseconds_per_element(job: &dyn Job) -> f64 {
    let once = || {
        let start = Instant::now();
        for tile in 0..job.tiles() {
            let partials =
                (0..job.parts()).filter_map(|part| job.run(tile, part, &Discard).unwrap());
            let merged = partials.reduce(|mut earlier, later| {
                job.merge(&mut earlier, &later);
                earlier
            });
            merged.into_iter().for_each(|merged| job.finish(tile, merged, &Discard).unwrap());
        }
        start.elapsed()
    };
    let best = (0..5).map(|_| once()).min().unwrap_or(Duration::ZERO);
    best.as_nanos() as f64 / job.elements().unwrap() as f64
}

fn jobs() -> Vec<(&'static str, Box<dyn Job>)> {
    use DataType::{Double, Float, Short};
    const CUBE: [usize; 3] = [256, 128, 256];
    let reduce = |reduction: Reduction| -> Box<dyn Job> {
        Box::new(Reduce::to_scratch("v", &reduction.shape(), reduction, Store::floats(Float)).0)
    };
    let transfer = |field| -> Box<dyn Job> { Box::new(Transfer::to_scratch("v", field).0) };
    let over = |statistic, ty, shape: &[usize], axes: &[usize]| {
        Reduction::new(values(ty, shape), axes.to_vec(), statistic)
    };
    let mean = |ty, shape: &[usize], axes: &[usize]| over(Statistic::Mean, ty, shape, axes);
    let ones = |shape: &[usize]| {
        Decoded::complete(InMemory::field(
            shape,
            Values::from_slice(&[1.0]).repeated(shape.iter().product()),
        ))
    };
    let rows = Some(Factor::weight(&ones(&CUBE[1..2])).along(&[1]));
    let cells = Some(Factor::weight(&ones(&CUBE[1..])).along(&[1, 2]));
    let mask = Some(
        Factor::mask(values(Float, &CUBE[1..]).compare(Comparison::Less, 250.0)).along(&[1, 2]),
    );
    let difference = plan::combine(
        Operation::Subtract,
        &values(Float, &CUBE),
        &values(Float, &CUBE),
        Float,
        NoticeFlag::default(),
    );
    let filled = Store {
        encoding: Encoding {
            declared: vec![Number::Float(FILL.into())],
            ..Store::floats(Float).encoding
        },
        ..Store::floats(Float)
    };
    vec![
        ("copy", transfer(field(Float, &CUBE))),
        ("mean of planes", reduce(mean(Float, &CUBE, &[1, 2]))),
        (
            "mean of planes, weighted by row",
            reduce(Reduction { weight: rows.clone(), ..mean(Float, &CUBE, &[1, 2]) }),
        ),
        (
            "mean of planes, weighted by cell",
            reduce(Reduction { weight: cells, ..mean(Float, &CUBE, &[1, 2]) }),
        ),
        (
            "mean of planes, masked",
            reduce(Reduction { weight: rows.clone(), mask, ..mean(Float, &CUBE, &[1, 2]) }),
        ),
        ("mean of planes, doubles", reduce(mean(Double, &CUBE, &[1, 2]))),
        ("mean of planes, packed shorts", reduce(mean(Short, &CUBE, &[1, 2]))),
        ("mean of rows", reduce(mean(Float, &CUBE, &[2]))),
        ("mean of columns", reduce(Reduction { weight: rows, ..mean(Float, &CUBE, &[0, 1]) })),
        ("mean across planes", reduce(mean(Float, &CUBE, &[0]))),
        ("mean across 4 planes", reduce(mean(Float, &[4, 1024, 2048], &[0]))),
        ("mean of a last axis of 3", reduce(mean(Float, &[1 << 21, 3], &[1]))),
        ("mean beside a last axis of 3", reduce(mean(Float, &[1 << 21, 3], &[0]))),
        ("mean of a last axis of 40", reduce(mean(Float, &[1 << 18, 40], &[1]))),
        ("maximum across planes", reduce(over(Statistic::Max, Float, &CUBE, &[0]))),
        ("variance across planes", reduce(over(Statistic::Variance, Float, &CUBE, &[0]))),
        ("difference", transfer(filled.encode(difference))),
        ("floats to doubles", transfer(values(Float, &CUBE).remarked(Double, Gaps::NAN).field)),
        (
            "transposition",
            transfer(plan::arrange(
                field(Float, &[2048, 4096]),
                &[4096, 2048],
                &[Some(1), Some(0)],
            )),
        ),
    ]
}

fn main() {
    let word =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let jobs = jobs();
    let copy = nanoseconds_per_element(jobs[0].1.as_ref());
    println!("{:36}{:>12}{:>10}", "kernel, with the copy that feeds it", "ns/element", "x copy");
    for (name, job) in jobs.iter().filter(|(name, _)| name.contains(&word)) {
        let time = nanoseconds_per_element(job.as_ref());
        println!("{name:36}{time:12.3}{:10.1}", time / copy);
    }
}
