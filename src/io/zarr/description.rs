//! How an array is stored, from a `.zarray` of version 2 or a `zarr.json` of version 3.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::element::ZarrElement;
use super::recoding::ArrayStep;
use crate::dataset::{Blosc, ByteOrder, DataType, Filter, Szip};
use crate::io::limits::MAX_HDF5_AXES;

/// Above the largest archives, and low enough that no count of them overflows.
const MAX_AXIS_LEN: usize = 1 << 32;
const MAX_ARRAY_BYTES: usize = 1 << 52;
const MAX_CHUNKS: usize = 1 << 31;
const MAX_CHUNKS_IN_SHARD: usize = 1 << 22;
const MAX_CODECS: usize = 16;

pub struct ArrayDescription {
    /// In a shard, of the chunks within it.
    pub chunks: Vec<usize>,
    pub element: ZarrElement,
    /// The element that the `filters` are given, after the `steps`.
    pub stored: (ZarrElement, ByteOrder),
    /// Both in the order in which they are applied on writing.
    pub steps: Vec<ArrayStep>,
    pub filters: Vec<Filter>,
    pub keys: ChunkKeys,
    pub sharding: Option<Sharding>,
}

#[derive(Clone, Copy, Debug, serde::Serialize, Deserialize)]
pub struct ChunkKeys {
    /// Whether they begin with `c`, as they do by default in version 3.
    pub has_prefix: bool,
    pub separator: char,
}

impl ChunkKeys {
    pub fn key(self, chunk: &[usize]) -> String {
        let parts = self.has_prefix.then(|| "c".to_owned()).into_iter();
        let parts: Vec<String> = parts.chain(chunk.iter().map(usize::to_string)).collect();
        if parts.is_empty() { "0".into() } else { parts.join(&self.separator.to_string()) }
    }

    fn new(has_prefix: bool, separator: &Value) -> Result<Self> {
        let separator = match separator.as_str() {
            None if has_prefix => '/',
            None | Some(".") => '.',
            Some("/") => '/',
            _ => bail!("the separator in the names of its chunks is neither . nor /"),
        };
        Ok(Self { has_prefix, separator })
    }
}

pub struct Sharding {
    /// The chunks along each axis of a shard.
    pub chunks: Vec<usize>,
    pub index_order: ByteOrder,
    pub has_checksum: bool,
    pub is_index_first: bool,
}

pub fn lengths(value: &Value, what: &str) -> Result<Vec<usize>> {
    let lengths = Vec::<usize>::deserialize(value).ok();
    let lengths = lengths.with_context(|| format!("its {what} is not a list of lengths"))?;
    ensure!(lengths.len() <= MAX_HDF5_AXES, "it has more than {MAX_HDF5_AXES} dimensions");
    ensure!(
        lengths.iter().all(|&len| len <= MAX_AXIS_LEN),
        "its {what} {lengths:?} is over the limit of {MAX_AXIS_LEN} along an axis"
    );
    Ok(lengths)
}

fn product(lengths: impl IntoIterator<Item = usize>) -> usize {
    lengths.into_iter().fold(1, |product, len| product.saturating_mul(len.max(1)))
}

fn list(value: &Value) -> Result<&[Value]> {
    let list = value.as_array().map_or(&[][..], Vec::as_slice);
    ensure!(list.len() <= MAX_CODECS, "it has more than {MAX_CODECS} codecs");
    Ok(list)
}

/// The element of an array's document, with its byte order if that says it.
pub fn element_of(document: &Value) -> Result<(ZarrElement, ByteOrder)> {
    let (element, stated) = match (&document["dtype"], &document["data_type"]) {
        (Value::Null, name) => (ZarrElement::of_name(name).map(|it| (it, ByteOrder::Little)), name),
        (code, _) => (code.as_str().and_then(ZarrElement::of_code), code),
    };
    element.with_context(|| {
        format!("it has the type {stated}, which netCDF lacks; leave it out with -x -v")
    })
}

/// Refuses sizes that no real array has.
pub fn check_shape(document: &Value, shape: &[usize]) -> Result<()> {
    let width = element_of(document).map_or(1, |(element, _)| element.width());
    ensure!(
        product(shape.iter().copied().chain([width])) <= MAX_ARRAY_BYTES,
        "its shape {shape:?} is over the limit of 4 PiB"
    );
    Ok(())
}

impl ArrayDescription {
    pub fn of(document: &Value, shape: &[usize]) -> Result<Self> {
        let stored = element_of(document)?;
        let mut description = Self {
            chunks: Vec::new(),
            element: stored.0.clone(),
            stored,
            steps: Vec::new(),
            filters: Vec::new(),
            keys: ChunkKeys::new(false, &document["dimension_separator"])?,
            sharding: None,
        };
        match document["dtype"].is_null() {
            true => description.read_version_3(document)?,
            false => description.read_version_2(document)?,
        }
        let chunks = &description.chunks;
        ensure!(
            chunks.len() == shape.len() && !chunks.contains(&0),
            "its chunks {chunks:?} do not fit its shape {shape:?}"
        );
        let width = description.element.width().max(description.stored.0.width());
        let width = width.max(description.element.ty().size().unwrap_or(24));
        ensure!(
            product(chunks.iter().copied().chain([width])) <= u32::MAX as usize,
            "its chunks {chunks:?} are over the limit of 4 GiB"
        );
        ensure!(
            product(shape.iter().zip(chunks).map(|(len, &side)| len.div_ceil(side))) <= MAX_CHUNKS,
            "its shape {shape:?} is over the limit of {MAX_CHUNKS} chunks"
        );
        Ok(description)
    }

    fn read_version_2(&mut self, document: &Value) -> Result<()> {
        self.chunks = lengths(&document["chunks"], "chunks")?;
        match document["order"].as_str() {
            Some("C") => {}
            Some("F") => self.transpose((0..self.chunks.len()).rev().collect()),
            _ => bail!("its order is neither C nor F"),
        }
        let compressor = Some(&document["compressor"]).filter(|it| !it.is_null());
        let codecs =
            || Ok::<_, anyhow::Error>(list(&document["filters"])?.iter().chain(compressor));
        let is_text =
            |codec: &Value| matches!(codec["id"].as_str(), Some("vlen-utf8" | "vlen-bytes"));
        ensure!(
            self.element != ZarrElement::Text || codecs()?.next().is_some_and(is_text),
            "it holds Python objects that are not text; leave it out with -x -v"
        );
        codecs()?.try_for_each(|codec| self.add(codec["id"].as_str().unwrap_or("?"), codec))
    }

    fn read_version_3(&mut self, document: &Value) -> Result<()> {
        let (grid, keys) = (&document["chunk_grid"], &document["chunk_key_encoding"]);
        ensure!(
            grid["name"] == "regular",
            "its chunks are not all of one shape, which ncops needs"
        );
        ensure!(
            list(&document["storage_transformers"])?.is_empty(),
            "it has a storage transformer, which ncops lacks"
        );
        self.chunks = lengths(&grid["configuration"]["chunk_shape"], "chunk_shape")?;
        let has_prefix = match named(keys).0 {
            "default" => true,
            "v2" => false,
            other => bail!("its chunks are named by the encoding {other}, which ncops lacks"),
        };
        self.keys = ChunkKeys::new(has_prefix, &keys["configuration"]["separator"])?;
        let mut codecs = list(&document["codecs"])?;
        if let [only] = codecs
            && let ("sharding_indexed", settings) = named(only)
        {
            self.shard(settings)?;
            codecs = list(&settings["codecs"])?;
        }
        ensure!(!codecs.is_empty(), "it has no codecs");
        codecs.iter().map(named).try_for_each(|(name, settings)| self.add(name, settings))
    }

    fn shard(&mut self, settings: &Value) -> Result<()> {
        let inner = lengths(&settings["chunk_shape"], "chunk_shape")?;
        let sides = || self.chunks.iter().zip(&inner);
        ensure!(
            inner.len() == self.chunks.len()
                && sides().all(|(&outer, &inner)| outer > 0 && inner > 0 && outer % inner == 0),
            "its shards {:?} are not whole numbers of its chunks {inner:?}",
            self.chunks
        );
        let chunks: Vec<usize> = sides().map(|(outer, inner)| outer / inner).collect();
        ensure!(
            product(chunks.iter().copied()) <= MAX_CHUNKS_IN_SHARD,
            "its shards are over the limit of {MAX_CHUNKS_IN_SHARD} chunks"
        );
        let index: Vec<_> = list(&settings["index_codecs"])?.iter().map(named).collect();
        let ([("bytes", bytes)] | [("bytes", bytes), ("crc32c", _)]) = index[..] else {
            bail!("the index of its shards has codecs that ncops lacks");
        };
        self.sharding = Some(Sharding {
            chunks,
            index_order: order_of(bytes),
            has_checksum: index.len() == 2,
            is_index_first: settings["index_location"] == "start",
        });
        self.chunks = inner;
        Ok(())
    }

    fn transpose(&mut self, order: Vec<usize>) {
        if !order.is_sorted() {
            self.steps.push(ArrayStep::Transpose(order));
        }
    }

    /// Adds a codec of either version. Those of numcodecs have the same settings in both.
    fn add(&mut self, name: &str, settings: &Value) -> Result<()> {
        let level = |default: i64| settings["level"].as_i64().unwrap_or(default);
        let small = |key: &str| settings[key].as_u64().map(|it| it.min(u32::MAX.into()) as u32);
        let name = name.trim_start_matches("numcodecs.");
        let filter = match name {
            "zlib" => Filter::Deflate(level(1).clamp(1, 9) as u8),
            "gzip" => Filter::Gzip(level(1).clamp(1, 9) as u8),
            "bz2" => Filter::Bzip2(level(1).clamp(1, 9) as u8),
            "zstd" => Filter::Zstd(match level(0).clamp(-131_072, 22) as i32 {
                0 => zstd::DEFAULT_COMPRESSION_LEVEL,
                level => level,
            }),
            "lz4" => Filter::Lz4Block,
            "fletcher32" => Filter::Fletcher32,
            "crc32c" if settings["location"] != "start" => Filter::Crc32c,
            "blosc" => {
                let (compressor, level) =
                    (settings["cname"].as_str(), small("clevel").unwrap_or(5));
                let named = Blosc::named(compressor.unwrap_or("lz4"), level.min(9) as u8);
                let shuffle = match &settings["shuffle"] {
                    it if *it == 0 || *it == "noshuffle" => 0,
                    it if *it == 2 || *it == "bitshuffle" => 2,
                    _ => 1,
                };
                Filter::Blosc(Blosc { shuffle, ..named.unwrap_or(Blosc::LZ4) })
            }
            "shuffle" => {
                let stated = super::element::number_of(&settings["elementsize"]);
                // NCZarr writes 0 for the size of an element.
                match stated.map_or(4, |it| it.to_f64() as usize) {
                    width if width == 0 || width == self.stored.0.width() => Filter::Shuffle,
                    width => Filter::ShuffleBy(width.min(u32::MAX as usize)),
                }
            }
            "imagecodecs_szip" if settings["header"] != false => {
                let keys =
                    ["options_mask", "pixels_per_block", "bits_per_pixel", "pixels_per_scanline"];
                let [options, block, bits, scanline] = keys.map(|key| small(key).unwrap_or(0));
                Filter::Szip(Szip { options, block, bits, scanline })
            }
            "szip" => {
                let [options, block] =
                    ["mask", "pixels-per-block"].map(|key| small(key).unwrap_or(0));
                Filter::Szip(self.szip(options, block))
            }
            _ => return self.add_step(name, settings),
        };
        self.filters.push(filter);
        Ok(())
    }

    /// NCZarr leaves out what HDF5 derives from a chunk.
    fn szip(&self, options: u32, block: u32) -> Szip {
        const MAX_SCANLINE_BLOCKS: usize = 128;
        let (row, all) = (self.chunks.last().copied().unwrap_or(1), product(self.chunks.clone()));
        let scanline = if row < block as usize { all } else { row };
        let order = if self.stored.1 == ByteOrder::Big { 16 } else { 8 };
        Szip {
            options: options & !24 | order,
            block,
            bits: 8 * self.stored.0.width() as u32,
            scanline: scanline.min(block as usize * MAX_SCANLINE_BLOCKS) as u32,
        }
    }

    fn add_step(&mut self, name: &str, settings: &Value) -> Result<()> {
        let lacking = || {
            format!("it is encoded with {name}, which ncops lacks; rewrite the store with xarray")
        };
        ensure!(self.filters.is_empty(), lacking());
        let number = |key: &str| match &settings[key] {
            Value::Null => None,
            code => Some(match code.as_str().and_then(ZarrElement::of_code) {
                Some((ZarrElement::Number(ty), order)) => Ok((ty, order)),
                _ => match ZarrElement::of_name(code) {
                    Some(ZarrElement::Number(ty)) => Ok((ty, ByteOrder::Little)),
                    _ => Err(anyhow::anyhow!(lacking())),
                },
            }),
        };
        let from = self.stored.0.ty();
        let (step, decoded, encoded) = match name {
            "vlen-utf8" | "vlen-bytes" if self.element == ZarrElement::Text => return Ok(()),
            "bitround" => return Ok(()),
            "bytes" if self.element != ZarrElement::Text => {
                self.stored.1 = order_of(settings);
                return Ok(());
            }
            "transpose" => {
                let order = lengths(&settings["order"], "order")?;
                let is_whole = (0..self.chunks.len()).all(|axis| order.contains(&axis));
                ensure!(
                    is_whole && order.len() == self.chunks.len(),
                    "its order {order:?} is not one of its axes"
                );
                self.transpose(order);
                return Ok(());
            }
            "delta" => (ArrayStep::Delta(from), "dtype", "astype"),
            "quantize" => (ArrayStep::Cast(from), "dtype", "astype"),
            "astype" => (ArrayStep::Cast(from), "decode_dtype", "encode_dtype"),
            "fixedscaleoffset" => {
                let [scale, offset] = ["scale", "offset"].map(|key| settings[key].as_f64());
                let (scale, offset) = scale.zip(offset).with_context(lacking)?;
                (ArrayStep::Scaled { ty: from, scale, offset }, "dtype", "astype")
            }
            _ => bail!(lacking()),
        };
        // numcodecs would take the bytes of one type for those of another.
        let decoded = number(decoded).transpose()?.unwrap_or((from, self.stored.1));
        let is_plain = matches!(self.stored.0, ZarrElement::Number(_) | ZarrElement::Time(_));
        ensure!(is_plain && decoded == (from, self.stored.1), lacking());
        let (ty, order): (DataType, _) = number(encoded).transpose()?.unwrap_or(decoded);
        self.stored = (ZarrElement::Number(ty), order);
        self.steps.push(step);
        Ok(())
    }
}

/// The name and the settings of something of version 3, which may be just its name.
fn named(value: &Value) -> (&str, &Value) {
    (value.as_str().or(value["name"].as_str()).unwrap_or("?"), &value["configuration"])
}

fn order_of(settings: &Value) -> ByteOrder {
    if settings["endian"] == "big" { ByteOrder::Big } else { ByteOrder::Little }
}
