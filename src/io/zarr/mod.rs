//! Zarr 2 and 3, with xarray's and NCZarr's conventions, over any set of `objects`.

mod attributes;
mod chunks;
mod description;
mod documents;
mod element;
mod header;
mod hierarchy;
mod open;
mod output;
mod recoding;
mod storage;
mod text;

use std::sync::Arc;

use anyhow::Result;
pub use open::open;
pub use output::{ChunkDirectory, UNAMENDABLE_STORE, ZarrOutput, is_store, is_zarr_name};
pub use storage::{ZarrVersion, settle, zarr_chunks, zarr_filters};

use self::hierarchy::MARKS;
use super::Dataset;
use super::format::{Format, Opening};
use super::objects::{Objects, References, ZipObjects};

/// A store within one file: a zip archive, or Kerchunk's references.
pub struct ZarrFile;

impl Format for ZarrFile {
    fn open(&self, input: Opening) -> Result<Option<Dataset>> {
        let Opening { file, wanted, files: Some(files) } = input else { return Ok(None) };
        let start = file.start(256)?;
        let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start).trim_ascii_start();
        let objects: Option<Arc<dyn Objects>> = match text {
            [b'P', b'K', 3, 4, ..] => ZipObjects::open(file, &MARKS)?.map(|it| Arc::new(it) as _),
            [b'{', ..] => References::open(file, files, &MARKS)?.map(|it| Arc::new(it) as _),
            _ => None,
        };
        objects.map_or(Ok(None), |objects| open(&file.name, &objects, wanted, files.zarr_zero))
    }
}
