//! Random files written through libnetcdf, and naive arithmetic on what libnetcdf reads back.

use fastrand::Rng;
use ndarray::{ArrayD, Axis, Dimension, IxDyn};
use netcdf::Options;

use crate::support::Dir;

pub const NAMES: [&str; 4] = ["t", "z", "y", "x"];
const FILL: i16 = -120;

/// Values along named dimensions, which are indices into [`NAMES`]. NaN is missing.
#[derive(Clone)]
pub struct Array {
    pub dims: Vec<usize>,
    pub values: ArrayD<f64>,
}

impl Array {
    pub fn read(dir: &Dir, file: &str, name: &str) -> Self {
        let opened = dir.open(file);
        let variable = opened.variable(name).unwrap();
        let id =
            |dim: &netcdf::Dimension| NAMES.iter().position(|name| *name == dim.name()).unwrap();
        let (dims, shape): (Vec<_>, Vec<_>) =
            variable.dimensions().iter().map(|dim| (id(dim), dim.len())).unzip();
        Self { dims, values: ArrayD::from_shape_vec(shape, dir.decoded(file, name)).unwrap() }
    }

    /// The value at a place that gives an index for every dimension.
    pub fn at(&self, place: &[usize; 4]) -> f64 {
        self.values[IxDyn(&self.dims.iter().map(|&dim| place[dim]).collect::<Vec<_>>())]
    }

    /// The place of each element, in row-major order.
    pub fn places(&self) -> impl Iterator<Item = [usize; 4]> {
        ndarray::indices(self.values.shape()).into_iter().map(|index| {
            let mut place = [0; 4];
            self.dims.iter().zip(index.slice()).for_each(|(&dim, &at)| place[dim] = at);
            place
        })
    }

    pub fn cut(mut self, slabs: &Slabs) -> Self {
        for (axis, &dim) in self.dims.iter().enumerate() {
            self.values = self.values.select(Axis(axis), &slabs.indices[dim]);
        }
        self
    }
}

/// Hyperslabs, as flags and as the indices that they take.
pub struct Slabs {
    pub flags: String,
    pub indices: Vec<Vec<usize>>,
}

impl Slabs {
    pub fn random(random: &mut Rng, lengths: &[usize; 4]) -> Self {
        let mut flags = String::new();
        let mut slab = |(name, &len): (&&str, &usize)| {
            let (first, last, stride) =
                (random.usize(..len), random.usize(..len), random.usize(1..4));
            match random.u8(..3) {
                0 if first <= last => {
                    flags += &format!(" -d {name},{first},{last},{stride}");
                    (first..=last).step_by(stride).collect()
                }
                0 if *name != "t" => {
                    flags += &format!(" -d {name},{first},{last}");
                    (first..len).chain(0..=last).collect()
                }
                _ => (0..len).collect(),
            }
        };
        let indices = NAMES.iter().zip(lengths).map(&mut slab).collect();
        Self { flags, indices }
    }
}

/// Some of `dims`, in any order.
pub fn some_of(random: &mut Rng, dims: &[usize]) -> Vec<usize> {
    let mut chosen: Vec<usize> = dims.iter().copied().filter(|_| random.u8(..3) > 0).collect();
    random.shuffle(&mut chosen);
    chosen
}

/// Writes small whole numbers, none of them 0, in a random format, types, packing and chunking.
pub fn write_file(
    random: &mut Rng,
    dir: &Dir,
    file: &str,
    lengths: &[usize; 4],
    variables: &[(&str, &[usize])],
) {
    let formats = [
        Options::empty(),
        Options::_64BIT_OFFSET,
        Options::_64BIT_DATA,
        Options::NETCDF4,
        Options::NETCDF4 | Options::CLASSIC,
    ];
    let format = random.choice(formats).unwrap();
    let is_chunked = format.contains(Options::NETCDF4);
    let mut output = netcdf::create_with(dir.path("draft.nc"), format).unwrap();
    let has_records = random.bool()
        && variables.iter().all(|(_, dims)| !dims.iter().skip(1).any(|&dim| dim == 0));
    for (dim, &len) in lengths.iter().enumerate() {
        output.add_dimension(NAMES[dim], if dim == 0 && has_records { 0 } else { len }).unwrap();
    }
    let mut has_gaps = Vec::new();
    for &(name, dims) in variables {
        let names: Vec<&str> = dims.iter().map(|&dim| NAMES[dim]).collect();
        has_gaps.push(random.bool());
        macro_rules! define {
            ($ty:ty) => {{
                let mut variable = output.add_variable::<$ty>(name, &names).unwrap();
                if has_gaps.last() == Some(&true) {
                    variable
                        .put_attribute(
                            random.choice(["_FillValue", "missing_value"]).unwrap(),
                            FILL as $ty,
                        )
                        .unwrap();
                }
                variable
            }};
        }
        let kind = random.u8(..7);
        let mut variable = match kind {
            0 => define!(i8),
            1 | 2 => define!(i16),
            3 => define!(i32),
            4 => define!(f64),
            _ => define!(f32),
        };
        if kind == 2 {
            variable.put_attribute("scale_factor", 0.25f32).unwrap();
            variable.put_attribute("add_offset", 30f32).unwrap();
        }
        if is_chunked && !dims.is_empty() && random.u8(..4) > 0 {
            let chunks: Vec<usize> = dims
                .iter()
                .map(|&dim| random.usize(lengths[dim].div_ceil(4)..=lengths[dim]))
                .collect();
            variable.set_chunking(&chunks).unwrap();
            if random.bool() {
                variable.set_compression(1, random.bool()).unwrap();
            }
        }
    }
    output.enddef().unwrap();
    for (&(name, dims), has_gaps) in variables.iter().zip(has_gaps) {
        let extents: Vec<_> = dims.iter().map(|&dim| 0..lengths[dim]).collect();
        let least = if name == "w" { 1 } else { -100 };
        let mut value = |_| match random.i16(least..100) {
            _ if has_gaps && random.u8(..5) == 0 => FILL,
            0 => 1,
            value => value,
        };
        let values: Vec<i16> =
            (0..extents.iter().map(|extent| extent.len()).product()).map(&mut value).collect();
        output.variable_mut(name).unwrap().put_values(&values, &extents[..]).unwrap();
    }
    // A process that another test starts meanwhile inherits HDF5's lock on the draft.
    output.close().unwrap();
    std::fs::copy(dir.path("draft.nc"), dir.path(file)).unwrap();
    std::fs::remove_file(dir.path("draft.nc")).unwrap();
}

/// A statistic of values with their weights, straight from its definition.
pub fn statistic(name: &str, samples: &[(f64, f64)], is_weighted: bool) -> f64 {
    let sum = |term: &dyn Fn(f64) -> f64| samples.iter().map(|&(x, w)| w * term(x)).sum::<f64>();
    let counted = || samples.iter().filter(|(_, w)| *w != 0.0).map(|&(x, _)| x);
    let weight = sum(&|_| 1.0);
    let (mean, square) = (sum(&|x| x) / weight, sum(&|x| x * x) / weight);
    let pairs = weight - samples.iter().map(|(_, w)| w * w).sum::<f64>() / weight;
    let variance = if samples.len() > 1 { sum(&|x| (x - mean).powi(2)) / pairs } else { f64::NAN };
    match name {
        _ if samples.is_empty() => f64::NAN,
        "avg" => mean,
        "ttl" => sum(&|x| x),
        "tabs" => sum(&f64::abs),
        "mebs" => sum(&f64::abs) / weight,
        "min" => counted().fold(f64::INFINITY, f64::min),
        "max" => counted().fold(f64::NEG_INFINITY, f64::max),
        "mibs" => counted().map(f64::abs).fold(f64::INFINITY, f64::min),
        "mabs" => counted().map(f64::abs).fold(0.0, f64::max),
        "sqravg" => mean * mean,
        "sqrt" => mean.sqrt(),
        "avgsqr" => square,
        "rms" => square.sqrt(),
        "rmssdn" if is_weighted => square.sqrt(),
        "rmssdn" if weight == 1.0 => f64::NAN,
        "rmssdn" => (square * weight / (weight - 1.0)).sqrt(),
        "var" => variance,
        "std" => variance.sqrt(),
        _ => panic!("no statistic {name}"),
    }
}
