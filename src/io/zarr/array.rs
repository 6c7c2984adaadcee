//! One array of a Zarr 2 store: what its `.zarray` says, and its chunks, each a file.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::dataset::{ByteOrder, Cut, DataType, Field, Number, Region, Values, Work};
use crate::io::chunk::{Overlap, overlaps, plain_grain};
use crate::io::contiguous::read_block;
use crate::io::mapping::Mapping;

#[derive(Deserialize)]
pub struct Description {
    chunks: Vec<usize>,
    dtype: Value,
    #[serde(default)]
    compressor: Value,
    filters: Option<Vec<Value>>,
    order: String,
    #[serde(default)]
    fill_value: Value,
    dimension_separator: Option<String>,
}

impl Description {
    pub fn read(directory: &Path) -> Result<Self> {
        let path = directory.join(".zarray");
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn ensure_plain(&self) -> Result<()> {
        ensure!(
            self.compressor.is_null()
                && self.filters.as_ref().is_none_or(Vec::is_empty)
                && self.order == "C",
            "ncops reads only uncompressed Zarr in C order; convert the store with nccopy or xarray"
        );
        Ok(())
    }

    /// Whether its elements are numbers that are stored as those of `ty` are.
    pub fn has_numbers_of(&self, ty: DataType) -> bool {
        let code =
            self.dtype.as_str().and_then(|dtype| dtype.get(1..)?.strip_prefix(['i', 'u', 'f']));
        code.is_some_and(|width| width.parse().ok() == ty.size())
    }

    /// The `fill_value` of an array of numbers, unless that is null.
    pub fn fill(&self, ty: DataType) -> Result<Option<Number>> {
        let number = match &self.fill_value {
            Value::Null => return Ok(None),
            Value::Number(number) => {
                number.as_i128().map(Number::Int).or(number.as_f64().map(Number::Float))
            }
            // NaN and the infinities are written as words.
            Value::String(word) => word.parse().ok().map(Number::Float),
            _ => None,
        };
        // libnetcdf writes its default with six digits.
        let is_rounded = |default: &Number| {
            matches!(default, Number::Float(_))
                && number.is_some_and(|number| number.to_f64() as f32 == default.to_f64() as f32)
        };
        let held = ty.default_fill().filter(is_rounded).or(number);
        match held.and_then(|number| Values::from_numbers(ty, &[number])?.number(0)) {
            None => bail!("its fill_value {} is no {ty}", self.fill_value),
            held => Ok(held),
        }
    }
}

/// An array of numbers.
pub struct Array {
    directory: PathBuf,
    /// What a failure is reported as.
    failure: String,
    ty: DataType,
    order: ByteOrder,
    shape: Vec<usize>,
    sides: Vec<usize>,
    separator: String,
    /// One element of a chunk that was never written.
    unwritten: Values,
    /// Whether nothing says if its zeros are gaps.
    refuses_zeros: bool,
}

impl Array {
    pub fn new(
        directory: PathBuf,
        description: &Description,
        (ty, shape): (DataType, Vec<usize>),
        failure: String,
        refuses_zeros: bool,
    ) -> Result<Self> {
        let is_big = description.dtype.as_str().is_some_and(|dtype| dtype.starts_with('>'));
        let order = if is_big { ByteOrder::Big } else { ByteOrder::Little };
        // NCZarr stores a scalar as an array of one.
        let sides = if shape.is_empty() { Vec::new() } else { description.chunks.clone() };
        ensure!(
            sides.len() == shape.len() && !sides.contains(&0),
            "its chunks do not fit its shape"
        );
        // zarr-python leaves out chunks of zeros where there is no fill value.
        let unwritten =
            Values::from_numbers(ty, &[description.fill(ty)?.unwrap_or(Number::Int(0))]);
        let unwritten = unwritten.context("it does not hold numbers")?.into_order(order);
        let separator = description.dimension_separator.clone().unwrap_or(".".into());
        ensure!(matches!(&*separator, "." | "/"), "its dimension_separator is neither . nor /");
        Ok(Self {
            directory,
            failure,
            ty,
            order,
            shape,
            sides,
            separator,
            unwritten,
            refuses_zeros,
        })
    }

    fn mapping(&self, overlap: &Overlap, region: &Region) -> Mapping {
        let width = self.ty.nominal_size();
        Mapping::between(width, &self.sides, &overlap.inside, &region.shape(), &overlap.place)
    }

    fn gather(&self, region: &Region, block: &mut [u8]) -> Result<()> {
        let width = self.ty.nominal_size();
        for overlap in overlaps(region, &self.sides) {
            let indices: Vec<_> = overlap.chunk.iter().map(usize::to_string).collect();
            let key = if indices.is_empty() { "0".into() } else { indices.join(&self.separator) };
            let (path, mapping) = (self.directory.join(key), self.mapping(&overlap, region));
            match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    mapping.fill(self.unwritten.bytes(), block)
                }
                opened => {
                    let file = opened.with_context(|| path.display().to_string())?;
                    let bytes = self.sides.iter().copied().fold(width, usize::saturating_mul);
                    let is_whole = file.metadata()?.len() == bytes as u64;
                    ensure!(is_whole, "its chunk {} is truncated or damaged", path.display());
                    mapping.read(&file, block)?
                }
            }
        }
        ensure!(
            !self.refuses_zeros
                || block.chunks_exact(width).all(|value| value != self.unwritten.bytes()),
            "it holds zeros, and its fill_value is 0, which may mark gaps or be zarr-python's default; \
             give --zarr-zero=missing if they are gaps, or --zarr-zero=data if they are values"
        );
        Ok(())
    }
}

impl Field for Array {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        read_block(self, region, || self.failure.clone())
    }

    fn read_into(&self, region: &Region, bytes: &mut [u8]) -> Result<ByteOrder> {
        self.gather(region, bytes).with_context(|| self.failure.clone())?;
        Ok(self.order)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        overlaps(region, &self.sides).for_each(|part| self.mapping(&part, region).read_cost(work));
    }

    fn grain(&self) -> Vec<Cut> {
        plain_grain(&self.sides, self.ty.nominal_size())
    }
}
