//! A Zarr store being filled. Each chunk is a file, so any thread or rank writes its own.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::ZarrVersion;
use super::description::ChunkKeys;
use super::documents::documents;
use super::hierarchy::MARKS;
use super::text::joined;
use crate::dataset::{Header, Region, Values, VarId};
use crate::io::assemble::Assembler;
use crate::io::chunk::{ChunkId, codec, overlaps};
use crate::io::durable::confirm;
use crate::io::encoder::{ChunkEncoder, Delivery, Encoder};
use crate::io::fill::fill_value;
use crate::io::format::OutputFormat;
use crate::io::source::LocalFile;
use crate::io::staged::OutputPlace;
use crate::io::staged_directory::StagedDirectory;
use crate::io::writer::{Commit, OutputStore, Writer};
use crate::resources::locked;

/// Whether an output of this name is a Zarr store.
pub fn is_zarr_name(name: &Path) -> bool {
    name.file_name().is_some_and(|name| name.as_bytes().ends_with(b".zarr"))
}

pub fn is_store(directory: &Path) -> bool {
    MARKS.iter().any(|mark| directory.join(mark).is_file())
}

/// Where the chunks of an output go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChunkDirectory {
    root: OsString,
    keys: ChunkKeys,
    /// Each variable's directory within the root, and the shape of its chunks.
    arrays: Vec<(String, Vec<usize>)>,
}

impl ChunkDirectory {
    pub fn root(&self) -> &Path {
        self.root.as_ref()
    }

    /// Stores the encoded chunk that covers `region`.
    pub fn store(&self, var: VarId, region: &Region, bytes: &[u8]) -> Result<()> {
        let sides = region.iter().zip(&self.arrays[var].1);
        self.store_chunk(
            var,
            &sides.map(|(span, side)| span.start / side).collect::<ChunkId>(),
            bytes,
        )
    }

    fn store_chunk(&self, var: VarId, chunk: &[usize], bytes: &[u8]) -> Result<()> {
        self.write(&format!("{}/{}", self.arrays[var].0, self.keys.key(chunk)), bytes)
    }

    fn write(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let path = self.root().join(key);
        let mut file = File::create(&path).or_else(|_| {
            // The root is never made again: it goes when the output is abandoned.
            for (slash, _) in key.match_indices('/') {
                match fs::create_dir(self.root().join(&key[..slash])) {
                    Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                    _ => {}
                }
            }
            File::create(&path)
        })?;
        file.write_all(bytes)?;
        Ok(confirm(&file)?)
    }
}

pub struct ZarrOutput(pub ZarrVersion);

pub const UNAMENDABLE_STORE: &str = "a Zarr store is not edited or appended to; write a new one";

impl OutputFormat for ZarrOutput {
    fn create(&self, place: &OutputPlace, header: &Header, written: &[bool]) -> Result<Writer> {
        let staged = StagedDirectory::new(place)?;
        let variables = 0..header.variables.len();
        let array = |var: VarId| {
            let chunks = header.variables[var].storage.chunks.clone();
            (header.variable_path(var)[1..].to_owned(), chunks.unwrap_or_default())
        };
        let is_version_3 = self.0 == ZarrVersion::Three;
        let directory = ChunkDirectory {
            root: std::path::absolute(staged.path())?.into(),
            keys: ChunkKeys {
                has_prefix: is_version_3,
                separator: if is_version_3 { '/' } else { '.' },
            },
            arrays: variables.clone().map(array).collect(),
        };
        for (key, text) in documents(header, self.0)? {
            directory.write(&key, text.as_bytes())?;
        }
        let encoders: Vec<_> = variables.map(|var| ChunkEncoder::new(header, var)).collect();
        let deliveries =
            encoders.iter().map(|it| it.clone().map_or(Delivery::Blocks, Delivery::Chunks));
        let encoder = Encoder::new(header, deliveries.collect());
        let assembler = Assembler::new(PathBuf::from(staged.path()));
        let (header_copy, text) = (header.clone(), Mutex::default());
        let store = ZarrStore { staged, directory, encoders, assembler, header: header_copy, text };
        let writer = Writer::new(encoder, None, Box::new(store));
        // Without a `fill_value`, an absent chunk of version 2 would read as zeros.
        if !is_version_3 {
            writer.fill_unwritten(header, written, None)?;
        }
        Ok(writer)
    }

    fn amend(
        &self,
        _: &Arc<LocalFile>,
        _: &OutputPlace,
        _: &Header,
        _: &[bool],
        _: bool,
    ) -> Result<Writer> {
        bail!(UNAMENDABLE_STORE)
    }

    fn fits_in_place(&self, _source: &Arc<LocalFile>, _header: &Header) -> Result<bool> {
        bail!(UNAMENDABLE_STORE)
    }

    fn header_bytes(&self, header: &Header) -> usize {
        documents(header, self.0).map_or(0, |all| all.iter().map(|(_, text)| text.len()).sum())
    }

    fn writer_memory(&self, header: &Header) -> usize {
        4 * self.header_bytes(header)
    }
}

struct ZarrStore {
    staged: StagedDirectory,
    directory: ChunkDirectory,
    /// `None` for strings.
    encoders: Vec<Option<ChunkEncoder>>,
    assembler: Assembler,
    header: Header,
    /// The chunks of strings that are not yet whole, each with how many it lacks.
    text: Mutex<HashMap<(VarId, ChunkId), (Values, usize)>>,
}

impl ZarrStore {
    fn add_text(&self, var: VarId, region: &Region, values: &Values) -> Result<()> {
        let (sides, shape) = (&self.directory.arrays[var].1, self.header.shape(var));
        for overlap in overlaps(region, sides) {
            let (key, mut pending) = ((var, overlap.chunk.clone()), locked(&self.text));
            let (mut chunk, missing) = pending.remove(&key).unwrap_or_else(|| {
                let blank =
                    fill_value(&self.header.variables[var]).repeated(sides.iter().product());
                (blank, overlap.chunk_elements(sides, &shape))
            });
            chunk.paste(sides, &overlap.inside, values.slice(&region.shape(), &overlap.place));
            match missing.saturating_sub(overlap.inside.elements()) {
                0 => self.store_text(&key, &chunk)?,
                missing => drop(pending.insert(key, (chunk, missing))),
            }
        }
        Ok(())
    }

    fn store_text(&self, (var, chunk): &(VarId, ChunkId), values: &Values) -> Result<()> {
        let filters = &self.header.variables[*var].storage.filters;
        self.directory.store_chunk(
            *var,
            chunk,
            &codec::encode(filters, 1, &joined(values.items()))?,
        )
    }
}

impl OutputStore for ZarrStore {
    fn block(&self, var: VarId, region: &Region, values: Values) -> Result<()> {
        let Some(encoder) = &self.encoders[var] else { return self.add_text(var, region, &values) };
        let values = values.into_order(encoder.format.order);
        for overlap in overlaps(region, &encoder.format.shape) {
            if let Some(whole) =
                self.assembler.add(var, encoder, &overlap, region, values.bytes())?
            {
                self.directory.store_chunk(var, &overlap.chunk, &encoder.compress(&whole)?)?;
            }
        }
        Ok(())
    }

    fn chunk(&self, var: VarId, region: &Region, bytes: &[u8]) -> Result<()> {
        self.directory.store(var, region, bytes)
    }

    fn chunk_directory(&self) -> Option<&ChunkDirectory> {
        Some(&self.directory)
    }

    fn finish(self: Box<Self>) -> Result<Commit> {
        for key in self.assembler.unfinished() {
            let encoder =
                self.encoders[key.0].as_ref().context("strings have no parts to assemble")?;
            if let Some(values) = self.assembler.take(&key, encoder)? {
                self.directory.store_chunk(key.0, &key.1, &encoder.compress(&values)?)?;
            }
        }
        locked(&self.text)
            .iter()
            .try_for_each(|(key, (values, _))| self.store_text(key, values))?;
        self.staged.finish()
    }
}
