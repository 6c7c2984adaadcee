//! ncks: copies a selection into a new file, or prints it.

mod raw;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
pub use raw::RawDump;

use super::{Context, Operator};
use crate::dataset::{Attributes, Dimension, FileFormat, VarId, did_you_mean};
use crate::ops::draft::Draft;
use crate::ops::pieces::{self, InputPiece};
use crate::ops::regrid::{RegridOptions, Regridder};
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::storage::ChunkMap;
use crate::plan::{Notices, Output, Plan, Resume, Step};

/// The copying half of ncks.
#[derive(Clone)]
pub struct Subset {
    pub request: Request,
    pub alphabetical: bool,
    /// Keep the dimensions that no variable uses.
    pub all_dimensions: bool,
    /// A record dimension to make fixed, or `all`.
    pub make_fixed: Option<String>,
    pub make_record: Option<String>,
    /// `-H`, `-m` and `-M`: each reverses the default for its part of the file.
    pub toggle_data: bool,
    pub toggle_variable_attributes: bool,
    pub toggle_global_attributes: bool,
    pub raw: Option<RawDump>,
    /// Give each variable the digest of its values as the attribute `MD5`.
    pub digests: bool,
    /// What `--split` is given.
    pub split: Option<String>,
    pub regrid: RegridOptions,
}

impl Operator for Subset {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let mut input = Selection::open(&self.request, context)?;
        if self.regrid.is_asked() {
            input = Regridder::load(&self.regrid, context)?.apply(&input, context)?;
        }
        if let Some(by) = &self.split {
            let pieces = pieces::split(&input, by, &self.request, context)?.into_iter();
            let outputs = pieces.map(|piece| self.output(&piece, &BTreeMap::new(), context));
            let mut plan = Plan::default();
            plan.write(outputs.collect::<Result<_>>()?);
            return Ok(plan);
        }
        if !self.digests {
            return self.copy(&input, &BTreeMap::new(), context);
        }
        // The digests stand in the header, so the values are read once before it is written.
        let blanks = input.variables.iter().map(|&var| (var, "0".repeat(32))).collect();
        let (subset, context) = (self.clone(), context.clone());
        let resume = Resume {
            forecast: self.copy(&input, &blanks, &context)?,
            uncounted: Some("reading the values for their MD5 digests".to_owned()),
            next: Box::new(move || subset.copy(&input, &raw::digests(&input)?, &context)),
        };
        Ok(Plan { steps: vec![Step::Resume(resume)] })
    }

    fn reads(&self) -> Vec<PathBuf> {
        [self.request.reads(), self.regrid.reads()].concat()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request
            .writes()
            .into_iter()
            .chain(self.raw.iter().map(|raw| raw.path.clone()))
            .collect()
    }
}

impl Subset {
    fn copy(
        &self,
        input: &Selection,
        digests: &BTreeMap<VarId, String>,
        context: &Context,
    ) -> Result<Plan> {
        let piece = InputPiece::whole(input.clone(), &self.request);
        let mut plan = Plan::from(self.output(&piece, digests, context)?);
        if let Some(raw) = &self.raw {
            plan.steps
                .insert(0, Step::Report(raw.report(input, self.alphabetical, &context.files)?));
        }
        Ok(plan)
    }

    fn output(
        &self,
        piece: &InputPiece,
        digests: &BTreeMap<VarId, String>,
        context: &Context,
    ) -> Result<Output> {
        let (input, request) =
            (&piece.input, Request { output: piece.path.clone(), ..self.request.clone() });
        let mut draft = Draft::new(&request, context, input);
        draft.alphabetical = self.alphabetical;
        if self.all_dimensions {
            draft.kept_dimensions = (0..draft.dimensions.len()).collect();
        }
        self.change_records(&mut draft.dimensions, input.header().format, &context.notices)?;

        // Named variables are appended without the global attributes of the file that they came from.
        let appends = self.request.appends(context);
        let is_default = !appends || self.request.extraction.variables.is_empty();
        draft.appends_global_attributes = is_default != self.toggle_global_attributes;
        if !draft.appends_global_attributes && self.toggle_global_attributes {
            draft.groups.iter_mut().for_each(|group| group.attributes = Attributes::default());
        }

        let converts = self.make_fixed.is_some() && !input.header().format.is_hdf5();
        for &var in &input.variables {
            let mut variable = input.variable(var);
            let is_fixed = variable.dims.iter().all(|&dim| !draft.dimensions[dim].unlimited);
            if converts && is_fixed && variable.dims.len() > 1 {
                let chunking = &self.request.storage.chunking;
                chunking.propose(ChunkMap::Recommended, &mut variable, &draft.dimensions);
            }
            if self.toggle_variable_attributes {
                variable.attributes = Attributes::default();
            }
            if let Some(digest) = digests.get(&var) {
                variable.attributes.set_text("MD5", digest);
            }
            match self.toggle_data {
                true => draft.define(variable),
                false => draft.transfer(variable, piece.field(var)?),
            };
        }
        draft.finish()
    }

    fn change_records(
        &self,
        dimensions: &mut [Dimension],
        input_format: FileFormat,
        notices: &Notices,
    ) -> Result<()> {
        if let Some(name) = &self.make_fixed {
            // Scripts pass this flag in case there is such a dimension, and NCO lets them.
            if let Some(complaint) = unknown(name, dimensions).filter(|_| name != "all") {
                notices.warn(format!("--fix_rec_dmn: {complaint}"));
            }
            dimensions
                .iter_mut()
                .filter(|dimension| name == "all" || dimension.name == *name)
                .for_each(|dimension| dimension.unlimited = false);
        }
        if let Some(name) = &self.make_record {
            if let Some(complaint) = unknown(name, dimensions) {
                bail!("--mk_rec_dmn: {complaint}");
            }
            let holds_several = self.request.output_format(input_format) == FileFormat::Netcdf4;
            for dimension in dimensions {
                dimension.unlimited =
                    dimension.name == *name || (dimension.unlimited && holds_several);
            }
        }
        Ok(())
    }
}

/// What to say if no dimension has this name.
fn unknown(name: &str, dimensions: &[Dimension]) -> Option<String> {
    let known = || dimensions.iter().map(|dimension| &dimension.name);
    known()
        .all(|known| known != name)
        .then(|| format!("there is no dimension {name}{}", did_you_mean(name, known())))
}
