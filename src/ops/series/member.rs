//! One input of a series, lined up with the first.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Error, Result, anyhow, bail};

use super::Joining;
use crate::cf::time::Stamps;
use crate::cf::{Encoding, Source, View};
use crate::dataset::{DimId, FieldRef, Header, VarId, Variable, did_you_mean};
use crate::ops::Context;
use crate::ops::arithmetic::{FirstInput, Meeting};
use crate::ops::rescaling::Rescaling;
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Notices};

/// A variable of the first input, which its twins in the others must match.
pub(super) struct FirstVariable {
    pub variable: Variable,
    pub label: String,
    pub encoding: Encoding,
    /// `None` if the inputs are stacked along a new first axis.
    pub axis: Option<usize>,
}

/// One input's part of a variable.
pub(super) struct MemberPart {
    pub field: FieldRef,
    /// `None` in the usual case, where the stored numbers mean what the first input's do.
    meaning: Option<Box<(Encoding, Option<Rescaling>)>>,
}

pub(super) struct Member {
    pub name: String,
    pub pieces: Vec<MemberPart>,
    /// For each joined dimension, if dates are wanted: those of the records, or why there are none.
    pub stamps: Vec<Result<Stamps, String>>,
    /// Those of [`Joining::stackable`] that differ from the first input's.
    pub differing: Vec<VarId>,
    pub warnings: Vec<String>,
}

/// What every member is opened against.
pub(super) struct Template<'a> {
    pub joining: &'a Joining<'a>,
    pub first: FirstInput<'a>,
    pub patterns: Vec<FirstVariable>,
    /// The paths of the variables that are needed of each.
    wanted: HashSet<String>,
    usual: OnceLock<UsualHeader>,
}

/// A header whose numbers were found to mean what the first input's do. Most members of a series
/// have one header, so only their coordinates need be looked at.
struct UsualHeader {
    view: Arc<View>,
    twins: Vec<VarId>,
}

impl MemberPart {
    pub fn new(
        field: FieldRef,
        pattern: &FirstVariable,
        encoding: Encoding,
        rescaling: Option<Rescaling>,
    ) -> Self {
        let first = &pattern.encoding;
        let alike = !first.stored.is_numeric()
            || rescaling.is_none()
                && encoding.stores_like(first)
                && (encoding.valid, &encoding.codes) == (first.valid, &first.codes);
        Self { field, meaning: (!alike).then(|| Box::new((encoding, rescaling))) }
    }

    pub fn is_like_first(&self) -> bool {
        self.meaning.is_none()
    }

    pub fn encoding<'a>(&'a self, pattern: &'a FirstVariable) -> &'a Encoding {
        self.meaning.as_ref().map_or(&pattern.encoding, |meaning| &meaning.0)
    }

    pub fn rescaling(&self) -> Option<Rescaling> {
        self.meaning.as_ref()?.1
    }

    pub fn decoded(
        &self,
        pattern: &FirstVariable,
        encoding: &Encoding,
        notices: &Notices,
    ) -> Decoded {
        let values = plan::decode(self.field.clone(), encoding, &pattern.label, notices);
        match self.rescaling() {
            Some(rescaling) => rescaling.apply(&values),
            None => values,
        }
    }
}

impl<'a> Template<'a> {
    pub fn new(joining: &'a Joining<'a>) -> Self {
        let Joining { first, variables, along, .. } = *joining;
        let pattern = |&var: &VarId| {
            let variable = first.variable(var);
            FirstVariable {
                label: first.header().label(var),
                encoding: first.view().encoding(var, joining.rule),
                axis: variable.dims.iter().position(|dim| along.contains(dim)),
                variable,
            }
        };
        let patterns = variables.iter().map(pattern).collect();
        let lined = FirstInput::new(first, variables, along, joining.hyperslabs.as_stored);
        let wanted = variables.iter().chain(joining.stackable).copied().chain(lined.compared());
        let wanted = wanted.map(|var| first.header().variable_path(var)).collect();
        Self { joining, first: lined, patterns, wanted, usual: OnceLock::new() }
    }

    pub fn first_member(&self) -> Result<Member> {
        let mut first = self.joining.first.clone();
        let stamps = self.stamps(&mut first, self.joining.variables)?;
        let piece = |&var| Ok(MemberPart { field: first.field(var)?, meaning: None });
        let pieces = self.joining.variables.iter().map(piece).collect::<Result<_>>()?;
        let name = first.path().display().to_string();
        Ok(Member { name, pieces, stamps, differing: Vec::new(), warnings: Vec::new() })
    }

    pub fn open(&self, path: &Path) -> Result<Member> {
        let Joining { first, variables, context, .. } = *self.joining;
        // Any variable may help to place the cells.
        let dataset = match context.treatment.options.place_flag().is_some()
            || !self.joining.hyperslabs.boxes.is_empty()
        {
            true => context.files.open(path)?,
            false => context.files.open_like(path, &self.wanted)?,
        };
        if let Some(usual) = self.usual.get().filter(|it| it.view.describes(&dataset.header)) {
            return self.member(Selection::seen_as(
                usual.view.clone(),
                dataset,
                usual.twins.clone(),
            ));
        }
        let mut other = Selection::whole(dataset, Vec::new());
        let view = other.view();
        let twin =
            |&var: &VarId| view.twin(first.header(), var).ok_or_else(|| self.absence(var, path));
        other.variables = variables.iter().map(twin).collect::<Result<_>>()?;
        self.member(other)
    }

    /// `other` is uncut, and its variables are the counterparts of those that are joined.
    pub fn member(&self, mut other: Selection) -> Result<Member> {
        let (Joining { first, variables, stackable, rule, .. }, notices) =
            (*self.joining, Notices::default());
        let twins = other.variables.clone();
        let mut hyperslabs = self.joining.hyperslabs.in_units_of(other.view(), first.stored_view());
        let has = |name: &str| {
            other.header().dimensions.iter().any(|dim| Some(&*dim.name) == name.rsplit('/').next())
        };
        hyperslabs.limits.retain(|limit| has(&limit.dimension));
        let watched: Vec<(VarId, VarId)> = stackable
            .iter()
            .filter_map(|&var| Some((var, other.view().twin(first.header(), var)?)))
            .collect();
        other.variables.extend(watched.iter().map(|pair| pair.1));
        other.cut(
            &hyperslabs,
            &Context { notices: notices.clone(), ..self.joining.context.clone() },
        )?;
        let stamps = self.stamps(&mut other, &twins)?;

        let pairs = variables.iter().copied().zip(twins.iter().copied());
        let other = self.first.line_up(Cow::Owned(other), pairs.clone(), &notices)?;
        let (view, name) = (other.selection.view(), other.selection.path().display().to_string());
        let untreated = other.selection.untreated_view();
        let is_usual =
            untreated.zip(self.usual.get()).is_some_and(|(a, b)| Arc::ptr_eq(a, &b.view));
        let mut pieces = Vec::with_capacity(twins.len());
        for ((var, twin), pattern) in pairs.zip(&self.patterns) {
            let (ours, theirs) = (pattern.variable.ty, view.variables[twin].ty);
            if ours != theirs && !(ours.is_numeric() && theirs.is_numeric()) {
                let (label, first) = (&pattern.label, first.path().display());
                bail!("{label} is of type {ours} in {first} but {theirs} in {name}");
            }
            let field = other.aligned(var, twin)?;
            if is_usual {
                pieces.push(MemberPart { field, meaning: None });
                continue;
            }
            let rescaling = ours.is_numeric().then(|| other.rescaling(var, twin, Meeting::Alike));
            pieces.push(MemberPart::new(
                field,
                pattern,
                view.encoding(twin, rule),
                rescaling.transpose()?.flatten(),
            ));
        }
        // A stack can hold each input's own auxiliary coordinates, if they are selected at all.
        let is_stacked = |var: VarId| self.joining.stacks && !first.view().names_dimension(var);
        other.ensure_same_places(is_stacked)?;
        let mut differing = Vec::new();
        for (var, twin) in watched {
            let differs = match self.first.compared().any(|it| it == var) {
                true => other.differing().contains(&var),
                false => other.differs(var, twin)?,
            };
            differing.extend(differs.then_some(var));
        }
        let warnings = notices.take_warnings();
        if let Some(view) = untreated
            && warnings.is_empty()
            && pieces.iter().all(MemberPart::is_like_first)
        {
            self.usual.get_or_init(|| UsualHeader { view: view.clone(), twins });
        }
        Ok(Member { name, pieces, stamps, differing, warnings })
    }

    /// The dates along each joined dimension. `own` are this input's variables that are joined.
    fn stamps(&self, input: &mut Selection, own: &[VarId]) -> Result<Vec<Result<Stamps, String>>> {
        let first = self.joining.first.header();
        let mut stamps = |&dim: &DimId| {
            let user = self
                .joining
                .variables
                .iter()
                .position(|&var| first.variables[var].dims.contains(&dim));
            let dims = user.map_or(&[][..], |user| &input.header().variables[own[user]].dims);
            let is_namesake =
                |own: &&DimId| input.header().dimensions[**own].name == first.dimensions[dim].name;
            let by_position = || dims.get(self.patterns[user?].axis?);
            let Some(&twin) = dims.iter().find(is_namesake).or_else(by_position) else {
                return Ok(Err(format!(
                    "{} has no dimension {}",
                    input.path().display(),
                    first.dimensions[dim].name
                )));
            };
            let Some(axis) = input.view().time_axis(twin).cloned() else {
                let cause = input.view().dated_axis(twin).err().map(|cause| format!("{cause:#}"));
                return Ok(Err(format!(
                    "{}: {}",
                    input.path().display(),
                    cause.unwrap_or_default()
                )));
            };
            axis.variables().into_iter().try_for_each(|var| input.hold(var))?;
            Stamps::read(input, &axis, own).map(Ok)
        };
        self.joining.along.iter().filter(|_| self.joining.dated).map(&mut stamps).collect()
    }

    /// The refusal of an input that lacks one of the first's variables.
    fn absence(&self, var: VarId, path: &Path) -> Error {
        let first = &self.joining.first.dataset;
        let whole = self.joining.context.files.open(path);
        let names = whole.iter().flat_map(|whole| &whole.header.variables).map(|other| &other.name);
        let unmatched =
            names.filter(|name| first.header.find_variable(Header::ROOT, name).is_none());
        let near = did_you_mean(&first.header.variables[var].name, unmatched);
        let (label, path, first) = (first.header.label(var), path.display(), first.path.display());
        anyhow!(
            "{path} has no variable {label}, which {first} has (-x -v {label} leaves it out){near}"
        )
    }
}
