//! `-A`: adding a draft's variables to a file that exists.
//!
//! New variables go in in place, and coordinates that the file has already are left alone. If any
//! data would be overwritten the file is rebuilt instead, so that it is never half changed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::layout::OutputLayout;
use super::{Draft, appended_places};
use crate::cf::{Encoding, Marker, MissingRule, Source};
use crate::dataset::{FieldRef, Header, InMemory, Indices, Mode, Span, Values, VarId, Variable};
use crate::io::Dataset;
use crate::ops::selection::Selection;
use crate::plan::{self, Job, Transfer};

/// Larger coordinates are written again rather than compared.
const MAX_COMPARED_ELEMENTS: usize = 1 << 22;

pub(super) struct Appendix {
    existing: Dataset,
    /// The shape that the draft writes of each variable, which may be fewer records than the file has.
    written: BTreeMap<VarId, Vec<usize>>,
    unchanged: BTreeSet<VarId>,
}

impl Appendix {
    pub(super) fn of(draft: &Draft, layout: &mut OutputLayout, existing: Dataset) -> Result<Self> {
        let all =
            Selection::whole(existing.clone(), (0..existing.header.variables.len()).collect());
        appended_places::check(draft, layout, &all)?;
        let locates = all.view().locators();
        let (mut written, mut unchanged) = (BTreeMap::new(), BTreeSet::new());
        for (entry, &id) in draft.entries.iter().zip(&layout.ids) {
            let variable = &mut layout.header.variables[id];
            if let Some(field) = entry.field.as_ref().filter(|_| locates.get(id) == Some(&true))
                && let old = &existing.header.variables[id]
                && old.dims == variable.dims
                && Encoding::of(old, MissingRule::Fill).packing
                    == Encoding::of(variable, MissingRule::Fill).packing
                && is_identical(field, &existing.field(id)?)?
            {
                // netCDF-4 cannot change the fill value of data that is already written.
                match Marker::Fill.get(&old.attributes) {
                    Some(fill) => Marker::Fill.set(&mut variable.attributes, fill.clone()),
                    None => drop(Marker::Fill.remove(&mut variable.attributes)),
                }
                unchanged.insert(id);
            } else {
                written.insert(
                    id,
                    entry.variable.dims.iter().map(|&dim| draft.dimensions[dim].len).collect(),
                );
            }
        }
        Ok(Self { existing, written, unchanged })
    }

    /// Whether the file has these very values already.
    pub(super) fn is_unchanged(&self, id: VarId) -> bool {
        self.unchanged.contains(&id)
    }

    fn rebuilds(&self) -> bool {
        self.written.keys().any(|&id| id < self.existing.header.variables.len())
    }

    pub(super) fn mode(&self, atomic: bool) -> Mode {
        match (self.rebuilds(), atomic) {
            (true, _) => Mode::Create,
            (false, true) => Mode::AmendCopy,
            (false, false) => Mode::Amend,
        }
    }

    /// The jobs that complete the draft's: the file's own data if it is rebuilt, and the records
    /// that one side has and the other lacks.
    pub(super) fn jobs(&self, header: &Header) -> Result<Vec<Box<dyn Job>>> {
        let mut jobs = Vec::new();
        let rebuilds = self.rebuilds();
        for id in 0..header.variables.len() {
            let old = self.existing.header.variables.get(id);
            match self.written.get(&id) {
                Some(shape) if *shape == header.shape(id) => {}
                Some(shape) => {
                    let rest =
                        match old.filter(|_| self.existing.header.shape(id) == header.shape(id)) {
                            Some(old) => self.later_records(header, id, old)?,
                            None => fill(header, id),
                        };
                    jobs.extend(beyond(header, id, shape, &rest));
                }
                None if rebuilds => {
                    let field = self.existing.field(id)?;
                    jobs.extend(beyond(header, id, field.shape(), &fill(header, id)));
                    jobs.push(Transfer::to_part_of_variable(
                        header,
                        id,
                        vec![0; field.shape().len()],
                        field,
                    ));
                }
                None => {}
            }
        }
        Ok(jobs.into_iter().map(|job| Box::new(job) as _).collect())
    }

    /// The old values of a variable that is only partly overwritten.
    fn later_records(&self, header: &Header, id: VarId, old: &Variable) -> Result<FieldRef> {
        let meaning = |variable: &Variable| {
            let Encoding { raw, stored, packing, declared, .. } =
                Encoding::of(variable, MissingRule::Standard);
            (raw, stored, packing, declared, variable.attributes.units())
        };
        ensure!(
            meaning(old) == meaning(&header.variables[id]),
            "{}: {} has more records than are appended, and another type, packing, fill value or units",
            self.existing.path.display(),
            header.label(id)
        );
        self.existing.field(id)
    }
}

fn is_identical(a: &FieldRef, b: &FieldRef) -> Result<bool> {
    Ok(a.shape() == b.shape()
        && a.elements() <= MAX_COMPARED_ELEMENTS
        && a.read_all()? == b.read_all()?)
}

/// A field of the variable's shape that holds nothing but its fill value.
fn fill(header: &Header, id: VarId) -> FieldRef {
    let Variable { ty, attributes, dims, .. } = &header.variables[id];
    let declared =
        Marker::Fill.get(attributes).filter(|fill| fill.ty() == *ty && fill.len() == 1).cloned();
    let default = || Values::from_numbers(*ty, &[ty.default_fill()?]);
    let empty = || if ty.size().is_some() { Values::text("\0") } else { Values::unfilled(*ty, 1) };
    let one = InMemory::field(&[], declared.or_else(default).unwrap_or_else(empty));
    plan::arrange(one, &header.shape(id), &vec![None; dims.len()])
}

/// Transfers of all of `field` that lies outside the corner of this `shape`.
fn beyond(header: &Header, id: VarId, shape: &[usize], field: &FieldRef) -> Vec<Transfer> {
    let whole = header.shape(id);
    let slice = |axis: usize| {
        let mut spans: Vec<Span> =
            shape[..axis].iter().chain(&whole[axis..]).map(|&len| Span::new(0, len)).collect();
        spans[axis] = (shape[axis]..whole[axis]).into();
        let origin = spans.iter().map(|span| span.start).collect();
        let indices: Vec<Indices> = spans.into_iter().map(Indices::from).collect();
        Transfer::to_part_of_variable(header, id, origin, plan::select(field.clone(), indices))
    };
    (0..whole.len()).filter(|&axis| shape[axis] < whole[axis]).map(slice).collect()
}
