//! The flags that say how any operator's inputs are to be read and treated.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::dataset::FileFormat;
use crate::io::{LocalCopies, ZarrVersion, ZarrZero, is_url, is_zarr_name};
use crate::ops::treatment::{Treatment, TreatmentOptions};
use crate::ops::{Context, Operator};
use crate::plan::Plan;

pub(super) struct Reading {
    pub operator: Box<dyn Operator>,
    pub treatment: Arc<TreatmentOptions>,
    pub hdf_packing: bool,
    pub zarr_zero: Option<ZarrZero>,
    pub zarr_version: ZarrVersion,
    pub copies: LocalCopies,
}

/// Refuses, before any server is asked, outputs that cannot be as the flags say.
pub(super) fn check_outputs(
    outputs: &[PathBuf],
    format: Option<FileFormat>,
    version: Option<ZarrVersion>,
) -> Result<()> {
    if let Some(url) = outputs.iter().find(|output| is_url(output)) {
        bail!(
            "cannot write {}: ncops writes only local files and stores; name one, and upload it",
            url.display()
        );
    }
    match outputs.iter().find(|output| is_zarr_name(output)) {
        Some(store) => ensure!(
            format.is_none_or(|format| format == FileFormat::Netcdf4),
            "{} would be a Zarr store, which no flag for a netCDF format but -4 applies to",
            store.display()
        ),
        None => {
            ensure!(version.is_none(), "--zarr-format is for an output whose name ends in .zarr")
        }
    }
    Ok(())
}

impl Operator for Reading {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let mut context = context.clone();
        context.files.hdf_packing = self.hdf_packing;
        context.files.zarr_zero = self.zarr_zero;
        context.files.copies = self.copies.clone();
        context.files.set_zarr_version(self.zarr_version);
        context.treatment = Treatment::load(&self.treatment, &context.files, &context.notices)?;
        let plan = self.operator.plan(&context)?;
        context.treatment.finish()?;
        Ok(plan)
    }

    fn reads(&self) -> Vec<PathBuf> {
        [self.operator.reads(), self.treatment.reads()].concat()
    }

    fn reads_unlisted(&self, text: &dyn Fn(&Path) -> Option<String>) -> bool {
        self.operator.reads_unlisted(text)
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.operator.writes()
    }

    fn directories(&self) -> Vec<PathBuf> {
        self.operator.directories()
    }
}
