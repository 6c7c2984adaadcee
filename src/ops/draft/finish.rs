//! Turns a draft into an output, doing all that the shared options ask.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::append::Appendix;
use super::convert::OutputConversion;
use super::layout::OutputLayout;
use super::{Draft, DraftVariable, SettledHeader, convert};
use crate::cf::{Marker, Source};
use crate::dataset::{DataType, Dimension, FileFormat, Header, Mode, VarId, Variable};
use crate::io::UNAMENDABLE_STORE;
use crate::ops::storage::Quantizer;
use crate::plan::{Convert, Job, Output, Transfer, converting};

impl Draft<'_> {
    /// Settles the format, groups, storage and history, merges into the existing file under `-A`,
    /// and makes the jobs.
    pub fn finish(mut self) -> Result<Output> {
        let path = self.request.writable_output(self.context)?;
        self.request.remarks.iter().for_each(|remark| self.context.notices.warn(remark));
        let appends = self.request.appends(self.context);
        let existing = appends.then(|| self.context.files.open(path)).transpose()?;
        ensure!(
            !existing.as_ref().is_some_and(|existing| existing.is_zarr),
            "cannot write {}: {UNAMENDABLE_STORE}",
            path.display()
        );
        let base = match &existing {
            Some(existing) => Header::clone(&existing.header),
            None => Header::new(self.request.output_format(self.input.header().format)),
        };
        let in_output = || path.display().to_string();

        self.spell_out_strings(base.format)?;
        let mut order: Vec<usize> = (0..self.entries.len()).collect();
        if self.alphabetical {
            order.sort_by_cached_key(|&place| self.path_of(&self.entries[place].variable));
        }
        self.quantize(&mut order)?;
        let mut layout = OutputLayout::of(&self, &order, base).with_context(in_output)?;
        let appendix = existing
            .map(|existing| Appendix::of(&self, &mut layout, existing))
            .transpose()
            .with_context(in_output)?;
        layout.record_provenance(&self, appends);

        let mut jobs = self.make_jobs(&mut layout, appendix.as_ref())?;
        let mut mode = Mode::Create;
        if let Some(appendix) = appendix {
            jobs.extend(appendix.jobs(&layout.header)?);
            mode = appendix.mode(self.request.atomic);
        }
        Ok(Output { jobs, ..Output::new(path, mode, layout.header) })
    }

    fn make_jobs(
        &mut self,
        layout: &mut OutputLayout,
        appendix: Option<&Appendix>,
    ) -> Result<Vec<Box<dyn Job>>> {
        let mut staged = Cow::Borrowed(&layout.header);
        let mut conversions: BTreeMap<VarId, Box<dyn Convert>> = BTreeMap::new();
        for (entry, &id) in self.entries.iter_mut().zip(&layout.ids) {
            let (quantizer, retyping) = (entry.quantizer.take(), layout.retypings.remove(&id));
            if retyping.is_some() {
                staged.to_mut().variables[id].ty = entry.variable.ty;
            }
            for (&own, &dim) in entry.variable.dims.iter().zip(&layout.header.variables[id].dims) {
                if staged.dimensions[dim].len != self.dimensions[own].len {
                    staged.to_mut().dimensions[dim].len = self.dimensions[own].len;
                }
            }
            if quantizer.is_some() || retyping.is_some() {
                let shape = staged.shape(id);
                conversions.insert(id, Box::new(OutputConversion { quantizer, retyping, shape }));
            }
        }

        let mut jobs: Vec<Box<dyn Job>> = Vec::new();
        for (entry, &id) in self.entries.iter_mut().zip(&layout.ids) {
            if let Some(field) = entry
                .field
                .take()
                .filter(|_| appendix.is_none_or(|appendix| !appendix.is_unchanged(id)))
            {
                jobs.push(Box::new(Transfer::to_variable(&staged, id, field)));
            }
        }
        for make in self.jobs.drain(..) {
            jobs.push(make(&SettledHeader { header: &staged, ids: &layout.ids })?);
        }
        let conversions = Arc::new(conversions);
        Ok(jobs.into_iter().map(|job| converting(job, &conversions)).collect())
    }

    fn path_of(&self, variable: &Variable) -> String {
        self.group_path(variable.group) + &variable.name
    }

    /// Turns strings into arrays of characters where the format has no strings.
    fn spell_out_strings(&mut self, format: FileFormat) -> Result<()> {
        for place in 0..self.entries.len() {
            let DraftVariable { variable, field, .. } = &self.entries[place];
            let Some(strings) = field
                .as_ref()
                .filter(|_| variable.ty == DataType::String && !format.holds(variable.ty))
            else {
                continue;
            };
            let characters = convert::characters(strings)?;
            let len = characters.shape().last().copied().unwrap_or(1);
            let dim = self.add_dimension(Dimension {
                group: Header::ROOT,
                name: format!("sng_lng_{len}"),
                len,
                unlimited: false,
            });
            let DraftVariable { variable, field, .. } = &mut self.entries[place];
            variable.dims.push(dim);
            Marker::Fill.remove(&mut variable.attributes);
            (variable.ty, variable.storage.chunks, *field) =
                (DataType::Char, None, Some(characters));
        }
        Ok(())
    }

    /// Gives each variable its quantizer, and puts the variable that names the algorithm in `order`.
    fn quantize(&mut self, order: &mut Vec<usize>) -> Result<()> {
        let quantization = &self.request.storage.quantization;
        if quantization.default.is_none() && quantization.named.is_empty() {
            return Ok(());
        }
        let header = self.input.header();
        let marks = self.input.view().locators();
        let exempt: HashSet<String> = (0..marks.len())
            .filter(|&var| marks[var])
            .map(|var| header.variable_path(var))
            .collect();
        let describe = |DraftVariable { variable, .. }: &DraftVariable| {
            let path = self.path_of(variable);
            let is_coordinate =
                matches!(variable.dims[..], [dim] if self.dimensions[dim].name == variable.name);
            let is_covered = variable.ty.is_float() && !is_coordinate && !exempt.contains(&path);
            (path, is_covered)
        };
        let precisions =
            quantization.precisions(&self.entries.iter().map(describe).collect::<Vec<_>>())?;
        for (entry, precision) in self.entries.iter_mut().zip(precisions) {
            entry.quantizer = precision.and_then(|precision| {
                Quantizer::new(&mut entry.variable, quantization.algorithm, precision)
            });
        }

        let needs_container = |&place: &usize| {
            self.entries[place].quantizer.as_ref().is_some_and(Quantizer::needs_container)
        };
        let Some(first) = order.iter().position(needs_container) else { return Ok(()) };
        let container = quantization.container(Header::ROOT);
        match self.entries.iter_mut().find(|entry| {
            entry.variable.group == container.group && entry.variable.name == container.name
        }) {
            Some(entry) => entry.variable.attributes = container.attributes,
            None => order.insert(first + 1, self.define(container).0),
        }
        Ok(())
    }
}
