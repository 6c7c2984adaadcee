//! `ncatted` and `ncrename`: edits of a file's metadata.
//!
//! The whole edit is made on the header in memory first, so one that is refused changes nothing.

mod attributes;
mod fill;
mod names;
mod owner;
mod spec;
mod summary;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
pub use attributes::AttributeEdits;
pub use names::{Rename, Renames};
pub use spec::AttributeEdit;
pub use summary::Summarised;

use super::{Context, Operator};
use crate::dataset::{Header, Mode, Target};
use crate::io::settle;
use crate::ops::request::{Existing, Request};
use crate::plan::{Output, Plan};

pub struct Edit {
    /// Without an output, the input is edited.
    pub request: Request,
    pub change: MetadataEdit,
}

pub enum MetadataEdit {
    Attributes(AttributeEdits),
    Names(Renames),
}

impl Operator for Edit {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let request = &self.request;
        let input = request.first_input()?;
        let path = request.output.as_deref().unwrap_or(input);
        let in_place = path == input;
        ensure!(
            in_place || request.existing == Existing::Overwrite || !context.files.exists(path),
            "{} exists; give -O to overwrite it",
            path.display()
        );
        let dataset = context.files.open(input)?;
        let mut header = Header::clone(&dataset.header);
        let refills = match &self.change {
            MetadataEdit::Attributes(edits) => edits.apply(&mut header, &context.notices),
            MetadataEdit::Names(renames) => {
                renames.apply(&dataset.header, &mut header).map(|()| Vec::new())
            }
        };
        let refills = refills.with_context(|| input.display().to_string())?;
        request.provenance.record(&mut header.groups[Header::ROOT].attributes);
        header.padding = request.storage.header_padding.unwrap_or(header.padding);
        settle(&header).with_context(|| input.display().to_string())?;

        if in_place && refills.is_empty() {
            let mode = if request.atomic { Mode::AmendCopy } else { Mode::Amend };
            return Ok(Output::new(path, mode, header).into());
        }
        if in_place {
            // Rewriting the data replaces the file, but is an edit, which a read-only file refuses.
            context
                .files
                .check(&Target { path: path.to_owned(), mode: Mode::Amend }, &dataset.header)?;
        }
        let variables = 0..header.variables.len();
        let mut fields = variables.map(|var| dataset.field(var)).collect::<Result<Vec<_>>>()?;
        for (var, refill) in refills {
            fields[var] = refill.applied_to(fields[var].clone());
        }
        let mut output = Output::new(path, Mode::Create, header);
        for (var, field) in fields.into_iter().enumerate() {
            output.transfer(var, field);
        }
        Ok(output.into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.inputs.clone()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.output.clone().map_or_else(|| self.reads(), |output| vec![output])
    }
}
