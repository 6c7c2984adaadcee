//! The options that all operators share, as typed: before any file is opened.

mod group_edit;
mod provenance;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
pub use group_edit::GroupEdit;
pub use provenance::{NCO_VERSION, Provenance};

use crate::cf::MissingRule;
use crate::dataset::FileFormat;
use crate::io::is_zarr_name;
use crate::ops::Context;
use crate::ops::extraction::Extraction;
use crate::ops::hyperslab::Hyperslabs;
use crate::ops::storage::StorageOptions;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// After `-n`, `-p` and standard input have had their say.
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub existing: Existing,
    /// Edit a copy where the edit could have been made in place (`--atomic`).
    pub atomic: bool,
    pub extraction: Extraction,
    pub hyperslabs: Hyperslabs,
    pub group_edit: GroupEdit,
    pub storage: StorageOptions,
    pub provenance: Provenance,
    pub missing: MissingRule,
    /// Warnings about the command line itself.
    pub remarks: Vec<String>,
}

/// What to do if the output is there already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Existing {
    #[default]
    Refuse,
    Overwrite,
    Append,
}

impl Request {
    /// Whether values meet by position and as they are stored, as in NCO.
    pub fn as_stored(&self) -> bool {
        self.hyperslabs.as_stored
    }

    pub fn first_input(&self) -> Result<&Path> {
        self.inputs.first().map(PathBuf::as_path).context("no input file is named")
    }

    /// The output's path, unless a file there would be lost without the user's consent.
    pub fn writable_output(&self, context: &Context) -> Result<&Path> {
        let path = self.output.as_deref().context("no output file is named")?;
        ensure!(
            self.existing != Existing::Refuse || !context.files.exists(path),
            "{} exists; give -O to overwrite it or -A to append to it",
            path.display()
        );
        Ok(path)
    }

    /// The output's data model, given the input's. That of a Zarr store is netCDF-4's.
    pub fn output_format(&self, input: FileFormat) -> FileFormat {
        let is_store = self.output.as_deref().is_some_and(is_zarr_name);
        self.storage.format.unwrap_or(if is_store { FileFormat::Netcdf4 } else { input })
    }

    /// As [`Request::writable_output`], for a file that cannot be appended to.
    pub fn ensure_replaceable(&self, path: &Path, context: &Context) -> Result<()> {
        ensure!(
            self.existing != Existing::Refuse || !context.files.exists(path),
            "{} exists; give -O to overwrite it",
            path.display()
        );
        Ok(())
    }

    /// Whether `-A` is given and there is a file to append to.
    pub fn appends(&self, context: &Context) -> bool {
        self.existing == Existing::Append
            && self.output.as_ref().is_some_and(|path| context.files.exists(path))
    }

    /// For [`Operator::reads`](crate::ops::Operator::reads).
    pub fn reads(&self) -> Vec<PathBuf> {
        let amended = self.output.iter().filter(|_| self.existing == Existing::Append);
        self.inputs.iter().chain(amended).cloned().collect()
    }

    /// For [`Operator::writes`](crate::ops::Operator::writes).
    pub fn writes(&self) -> Vec<PathBuf> {
        self.output.iter().cloned().collect()
    }
}
