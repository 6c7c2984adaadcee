//! The file layer, against libnetcdf as netCDF4-python, ncgen and ncdump use it.

#[path = "../support/mod.rs"]
mod support;

mod amending;
mod damage;
mod hdf5;
mod paths;
mod reading;
mod specifications;
mod stores;
mod writing;

use std::path::Path;

use fastrand::Rng;
use ncops::dataset::{Field, Header, Mode, Region, Span, Target, VarId};
use ncops::io::{Dataset, Files, Writer};
use support::Dir;

/// A directory with `count` random files, named by their seeds.
fn corpus(count: u64) -> Dir {
    let dir = Dir::new();
    dir.write("corpus.py", include_str!("corpus.py"));
    dir.peer(&format!("python corpus.py make {count}"));
    dir
}

#[track_caller]
fn open(dir: &Dir, name: &str) -> Dataset {
    Files::default().open(&dir.path(name)).unwrap()
}

fn variable(dataset: &Dataset, name: &str) -> VarId {
    dataset.header.find_variable(Header::ROOT, name).unwrap()
}

#[track_caller]
fn numbers(dataset: &Dataset, name: &str) -> Vec<f64> {
    dataset.field(variable(dataset, name)).unwrap().read_all().unwrap().to_f64()
}

fn target(path: &Path, mode: Mode) -> Target {
    Target { path: path.to_owned(), mode }
}

fn write_all(writer: &Writer, var: VarId, field: &dyn Field) {
    writer.write(var, &Region::whole(field.shape()), field.read_all().unwrap()).unwrap();
}

/// The whole chain of causes of a failure.
#[track_caller]
fn refusal<T>(result: anyhow::Result<T>) -> String {
    format!("{:#}", result.err().expect("it was accepted"))
}

#[track_caller]
fn assert_refused<T>(result: anyhow::Result<T>, words: &str) {
    let message = refusal(result);
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

fn random_region(rng: &mut Rng, shape: &[usize]) -> Region {
    let span = |&len: &usize| {
        if len == 0 || rng.u8(..3) == 0 {
            return Span::new(0, len);
        }
        let (start, step) = (rng.usize(..len), if rng.bool() { 1 } else { rng.usize(1..6) });
        Span::strided(start, rng.usize(1..=(len - start).div_ceil(step)), step)
    };
    shape.iter().map(span).collect()
}

/// The positions of a region's elements in a row-major array.
fn positions(shape: &[usize], region: &Region) -> Vec<usize> {
    region.iter().zip(shape).fold(vec![0], |outer, (span, len)| {
        outer.iter().flat_map(|at| span.indices().map(move |index| at * len + index)).collect()
    })
}
