//! `--rec_apn`: records after the last of an existing output.
//!
//! The output stands as the first file of the series, so the new records take its encoding and its
//! time origin. They are written in place unless a variable has to be widened to hold them.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Records;
use super::inputs::RecordInputs;
use crate::cf::{Encoding, MissingRule};
use crate::dataset::{FieldRef, Header, Mode, Span, VarId, Variable};
use crate::ops::Context;
use crate::ops::draft::Draft;
use crate::ops::request::{Existing, Request};
use crate::ops::storage::{Chunking, StorageOptions};
use crate::plan::{Output, Transfer, take};

/// The output in which each of `lengthened` has its old records and the new ones.
pub(super) fn output(
    records: &Records,
    inputs: &RecordInputs,
    lengthened: BTreeMap<VarId, (Variable, FieldRef)>,
    context: &Context,
) -> Result<Output> {
    let (request, old) = (&records.request, inputs.first.header());
    let mut header = old.clone();
    let mut in_place = inputs.axes.iter().all(|axis| old.dimensions[axis.dim].unlimited);
    for (&var, (variable, field)) in &lengthened {
        for (&dim, &len) in variable.dims.iter().zip(field.shape()) {
            header.dimensions[dim].len = len;
        }
        let encoding = |variable| Encoding::of(variable, MissingRule::Standard);
        let (before, after) = (encoding(&old.variables[var]), encoding(variable));
        in_place &= after.stores_like(&before);
        // Old records that a range or codes exclude must be rewritten if those are dropped.
        in_place &=
            records.average.is_some() || (before.valid, before.codes) == (after.valid, after.codes);
        header.variables[var] = variable.clone();
    }
    let path = &inputs.first.dataset.path;
    for var in (0..old.variables.len())
        .filter(|var| inputs.axis_of(*var).is_some() && !lengthened.contains_key(var))
    {
        let (label, path) = (old.label(var), path.display());
        ensure!(
            in_place,
            "{path} has to be rewritten to take these records, and so needs those of {label} too"
        );
        context
            .notices
            .warn(format!("{label} in {path} is not appended to, so its new records are missing"));
    }
    let source = context.files.open(request.first_input()?)?;
    let global = &mut header.groups[Header::ROOT].attributes;
    request.provenance.record_appended(
        global,
        &source.path,
        &source.header.groups[Header::ROOT].attributes,
    );
    if !in_place {
        return rewritten(request, inputs, &header, lengthened, context);
    }

    request.provenance.record(&mut header.groups[Header::ROOT].attributes);
    let mut output =
        Output::new(path, if request.atomic { Mode::AmendCopy } else { Mode::Amend }, header);
    for (var, (_, field)) in lengthened {
        let Some((_, at)) = inputs.axis_of(var) else { continue };
        let mut origin = vec![0; field.shape().len()];
        origin[at] = old.shape(var)[at];
        let new = Span::from(origin[at]..field.shape()[at]).into();
        let transfer =
            Transfer::to_part_of_variable(&output.header, var, origin, take(field, at, &new));
        output.jobs.push(Box::new(transfer));
    }
    Ok(output)
}

fn rewritten(
    request: &Request,
    inputs: &RecordInputs,
    header: &Header,
    mut lengthened: BTreeMap<VarId, (Variable, FieldRef)>,
    context: &Context,
) -> Result<Output> {
    let storage = StorageOptions { chunking: Chunking::unchanged(), ..Default::default() };
    let request = Request { existing: Existing::Overwrite, storage, ..request.clone() };
    let mut draft = Draft::new(&request, context, &inputs.first);
    draft.groups = header.groups.clone();
    draft.dimensions = header.dimensions.clone();
    draft.kept_groups = (0..header.groups.len()).collect();
    draft.leading_dimensions = (0..header.dimensions.len()).collect();
    for var in 0..header.variables.len() {
        match lengthened.remove(&var) {
            Some((variable, field)) => draft.transfer(variable, field),
            None => draft.copy(var)?,
        };
    }
    draft.finish()
}
