//! Collects output chunks that arrive in parts, until each is whole.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;

use crate::dataset::{Region, VarId};
use crate::io::buffer::ByteBuffer;
use crate::io::bytes::Bytes;
use crate::io::chunk::{ChunkId, Overlap};
use crate::io::encoder::ChunkEncoder;
use crate::resources::{Reservation, budget, locked};

/// Unfinished chunks beyond this, or beyond the budget, wait in a nameless file beside the output.
const MAX_RESIDENT_BYTES: usize = 64 << 20;

pub struct Assembler {
    directory: PathBuf,
    state: Mutex<AssemblerState>,
}

#[derive(Default)]
struct AssemblerState {
    pending: HashMap<(VarId, ChunkId), PartialChunk>,
    resident: usize,
    spill: Option<File>,
    spilled: usize,
}

struct PartialChunk {
    missing: usize,
    body: PartialBytes,
}

enum PartialBytes {
    Resident {
        bytes: ByteBuffer,
        _memory: Reservation,
    },
    /// At this offset of the spill file.
    Spilled(usize),
}

impl Assembler {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, state: Mutex::default() }
    }

    /// Adds the part of `block`, which holds `region`, that lies in one chunk. Returns the chunk's
    /// values if that completes it.
    pub fn add(
        &self,
        var: VarId,
        encoder: &ChunkEncoder,
        overlap: &Overlap,
        region: &Region,
        block: &[u8],
    ) -> Result<Option<ByteBuffer>> {
        let key = (var, overlap.chunk.clone());
        let mut state = locked(&self.state);
        let mut partial = match state.pending.remove(&key) {
            Some(partial) => partial,
            None => PartialChunk {
                missing: overlap.chunk_elements(&encoder.format.shape, &encoder.shape),
                body: self.begin(&mut state, encoder.blank()?)?,
            },
        };
        let mapping = encoder.mapping(overlap, region);
        match &mut partial.body {
            PartialBytes::Resident { bytes, .. } => mapping.scatter(block, bytes),
            PartialBytes::Spilled(offset) => {
                mapping.shifted(*offset).write_sieved(block, self.spill(&mut state)?)?
            }
        }
        partial.missing = partial.missing.saturating_sub(overlap.inside.elements());
        if partial.missing > 0 {
            state.pending.insert(key, partial);
            return Ok(None);
        }
        self.end(&mut state, partial.body, encoder).map(Some)
    }

    /// The chunks that are still waiting for parts.
    pub fn unfinished(&self) -> Vec<(VarId, ChunkId)> {
        locked(&self.state).pending.keys().cloned().collect()
    }

    /// An unfinished chunk's values, with the fill value where parts are missing.
    pub fn take(
        &self,
        key: &(VarId, ChunkId),
        encoder: &ChunkEncoder,
    ) -> Result<Option<ByteBuffer>> {
        let mut state = locked(&self.state);
        state
            .pending
            .remove(key)
            .map(|partial| self.end(&mut state, partial.body, encoder))
            .transpose()
    }

    fn begin(&self, state: &mut AssemblerState, blank: ByteBuffer) -> Result<PartialBytes> {
        if state.resident < MAX_RESIDENT_BYTES
            && let Some(_memory) = budget().try_reserve(blank.len())
        {
            state.resident += blank.len();
            return Ok(PartialBytes::Resident { bytes: blank, _memory });
        }
        let offset = state.spilled;
        state.spilled += blank.len();
        self.spill(state)?.write_all_at(&blank, offset as u64)?;
        Ok(PartialBytes::Spilled(offset))
    }

    fn end(
        &self,
        state: &mut AssemblerState,
        body: PartialBytes,
        encoder: &ChunkEncoder,
    ) -> Result<ByteBuffer> {
        match body {
            PartialBytes::Resident { bytes, .. } => {
                state.resident -= bytes.len();
                Ok(bytes)
            }
            PartialBytes::Spilled(offset) => {
                let mut bytes = ByteBuffer::new(encoder.chunk_bytes())?;
                self.spill(state)?.read_range(offset as u64, &mut bytes)?;
                Ok(bytes)
            }
        }
    }

    fn spill<'a>(&self, state: &'a mut AssemblerState) -> Result<&'a File> {
        let file = state.spill.take().map_or_else(|| tempfile::tempfile_in(&self.directory), Ok)?;
        Ok(state.spill.insert(file))
    }
}
