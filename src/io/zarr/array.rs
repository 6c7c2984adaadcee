//! One array of a Zarr 2 store: what its `.zarray` says, and its chunks, each a file.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::dataset::{ByteOrder, ChunkFormat, DataType, FieldRef, Number, Values};
use crate::io::bytes::Bytes;
use crate::io::chunk::{ChunkEntry, ChunkStore, Chunked, chunk_number};

#[derive(Deserialize)]
pub struct ArrayMetadata {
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

impl ArrayMetadata {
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

/// The field of an array of numbers. It is refused if it holds zeros and `refuses_zeros`.
pub fn field(
    directory: PathBuf,
    description: &ArrayMetadata,
    (ty, shape): (DataType, Vec<usize>),
    failure: String,
    refuses_zeros: bool,
) -> Result<FieldRef> {
    let is_big = description.dtype.as_str().is_some_and(|dtype| dtype.starts_with('>'));
    let order = if is_big { ByteOrder::Big } else { ByteOrder::Little };
    // NCZarr stores a scalar as an array of one.
    let sides = if shape.is_empty() { Vec::new() } else { description.chunks.clone() };
    ensure!(sides.len() == shape.len() && !sides.contains(&0), "its chunks do not fit its shape");
    // zarr-python leaves out chunks of zeros where there is no fill value.
    let fill = Values::from_numbers(ty, &[description.fill(ty)?.unwrap_or(Number::Int(0))]);
    let unwritten = fill.context("it does not hold numbers")?.into_order(order).bytes().to_vec();
    let separator = description.dimension_separator.clone().unwrap_or(".".into());
    ensure!(matches!(&*separator, "." | "/"), "its dimension_separator is neither . nor /");
    let chunk_bytes = sides.iter().copied().fold(ty.nominal_size(), usize::saturating_mul);
    let store = ChunkFiles {
        directory,
        separator,
        along: shape.iter().zip(&sides).map(|(len, &side)| len.div_ceil(side)).collect(),
        chunk_bytes: chunk_bytes.try_into().context("its chunks are over the limit of 4 GiB")?,
        refused: refuses_zeros.then(|| unwritten.clone()),
        failure,
    };
    Ok(Arc::new(Chunked {
        store: Box::new(store),
        format: ChunkFormat { ty, order, shape: sides, filters: Vec::new() },
        extent: shape.clone(),
        shape,
        beyond: unwritten.clone(),
        unwritten,
        cached: Default::default(),
    }))
}

struct ChunkFiles {
    directory: PathBuf,
    separator: String,
    /// The number of chunks along each axis.
    along: Vec<usize>,
    chunk_bytes: u32,
    /// A zero, if nothing says whether zeros are gaps.
    refused: Option<Vec<u8>>,
    failure: String,
}

impl ChunkFiles {
    fn path(&self, chunk: &[usize]) -> PathBuf {
        let indices: Vec<_> = chunk.iter().map(usize::to_string).collect();
        let key = if indices.is_empty() { "0".into() } else { indices.join(&self.separator) };
        self.directory.join(key)
    }
}

impl ChunkStore for ChunkFiles {
    fn find(&self, chunk: &[usize]) -> Result<Option<ChunkEntry>> {
        let (path, len) = (self.path(chunk), self.chunk_bytes);
        let file = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.with_context(|| path.display().to_string())?,
        };
        ensure!(
            file.len() == u64::from(len),
            "its chunk {} is truncated or damaged",
            path.display()
        );
        let number = chunk_number(chunk.iter().copied(), &self.along);
        Ok(Some(ChunkEntry { number, offset: 0, len, skipped: 0 }))
    }

    fn bytes(&self, chunk: &[usize]) -> Result<Arc<dyn Bytes>> {
        let path = self.path(chunk);
        Ok(Arc::new(File::open(&path).with_context(|| path.display().to_string())?))
    }

    fn ensure_unambiguous(&self, block: &[u8]) -> Result<()> {
        let holds = |zero: &Vec<u8>| block.chunks_exact(zero.len()).any(|value| value == zero);
        ensure!(
            !self.refused.as_ref().is_some_and(holds),
            "it holds zeros, and its fill_value is 0, which may mark gaps or be zarr-python's default; \
             give --zarr-zero=missing if they are gaps, or --zarr-zero=data if they are values"
        );
        Ok(())
    }

    fn failure(&self) -> String {
        self.failure.clone()
    }
}
