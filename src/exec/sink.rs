//! Takes tiles to the output and the scratch arrays of this process.

use anyhow::{Context, Result};

use crate::dataset::{ChunkFormat, Region, Values, VarId};
use crate::io::{Files, Writer};
use crate::plan::{Destination, Output, Sink};

/// Starts the file, or the files, of an output.
pub fn create(output: &Output, files: &Files) -> Result<Writer> {
    match output.parts.is_empty() {
        true => files.create(&output.target, &output.header, &output.written()),
        false => files.create_together(&output.parts, &output.header, &output.written()),
    }
}

pub struct LocalSink<'a> {
    pub writer: Option<&'a Writer>,
}

impl LocalSink<'_> {
    fn writer(&self) -> Result<&Writer> {
        self.writer.context("a job writes a variable in a step that has no output")
    }
}

impl Sink for LocalSink<'_> {
    fn write(&self, to: &Destination, region: &Region, values: Values) -> Result<()> {
        match to {
            Destination::Variable(var) => self.writer()?.write(*var, region, values),
            Destination::Scratch(scratch) => scratch.write(region, values),
        }
    }

    fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        self.writer?.chunk_format(var)
    }

    fn write_chunk(&self, var: VarId, region: &Region, chunk: Vec<u8>) -> Result<()> {
        self.writer()?.write_chunk(var, region, chunk)
    }
}
