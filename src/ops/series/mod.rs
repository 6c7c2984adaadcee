//! Many inputs as one: each variable joined along a record dimension, or stacked along a new axis.
//!
//! Only fields and dates are kept of the inputs after the first, so memory hardly grows with their number.

mod averaging;
mod climatology;
mod member;
mod recode;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
pub use averaging::{Averaging, InputWeights, ResultTraits, factor};
pub use climatology::{Climatology, NewTimes};

use self::member::{FirstVariable, Member, MemberPart, Template};
use super::Context;
use crate::cf::time::Timeline;
use crate::cf::{Encoding, MissingRule};
use crate::dataset::{DataType, DimId, FieldRef, VarId, Variable};
use crate::io::Dataset;
use crate::ops::hyperslab::Hyperslabs;
use crate::ops::rescaling::Rescaling;
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Notices};
use crate::resources::parallel_map;

/// What to take of every input. Build one with `..Joining::new(..)`.
#[derive(Clone, Copy)]
pub struct Joining<'a> {
    /// The input that all others must match.
    pub first: &'a Selection,
    /// One that has a dimension of `along` is joined along it. Any other is stacked.
    pub variables: &'a [VarId],
    pub along: &'a [DimId],
    /// Whether the dates along those dimensions are read.
    pub dated: bool,
    /// Whether the output can hold each input's own auxiliary coordinates, so that they may differ.
    pub stacks: bool,
    /// Those of them to tell of, in [`Series::differing`], if they do.
    pub stackable: &'a [VarId],
    /// Those that made `first`, with none on `along`. Each input is cut by its own coordinates.
    pub hyperslabs: &'a Hyperslabs,
    pub rule: MissingRule,
    pub context: &'a Context,
}

impl<'a> Joining<'a> {
    pub fn new(
        first: &'a Selection,
        variables: &'a [VarId],
        hyperslabs: &'a Hyperslabs,
        rule: MissingRule,
        context: &'a Context,
    ) -> Self {
        let (along, stackable) = (&[], &[]);
        Self {
            first,
            variables,
            along,
            dated: false,
            stacks: false,
            stackable,
            hyperslabs,
            rule,
            context,
        }
    }
}

pub struct Series {
    variables: HashMap<VarId, SeriesVariable>,
    /// Along each joined dimension, or why there are no dates.
    timelines: HashMap<DimId, Result<Timeline, String>>,
    pub differing: BTreeSet<VarId>,
    notices: Notices,
}

/// One variable of all inputs.
struct SeriesVariable {
    pattern: FirstVariable,
    pieces: Vec<MemberPart>,
}

impl Series {
    /// `paths` start with that of the first input, which is open already.
    pub fn open(joining: &Joining, paths: &[PathBuf]) -> Result<Self> {
        let template = Template::new(joining);
        let open = |index: usize| match index {
            0 => template.first_member(),
            _ => template.open(&paths[index]),
        };
        // Collected before any error is taken, so that the first input at fault is the one named.
        let members = joining.context.files.open_each(paths, open);
        Self::assemble(joining, template.patterns, members)
    }

    /// Members that the caller has found, each with its counterparts of `joining.variables`.
    pub fn of_members(joining: &Joining, members: Vec<(Dataset, Vec<VarId>)>) -> Result<Self> {
        let template = Template::new(joining);
        let line_up = |(dataset, twins)| template.member(Selection::whole(dataset, twins));
        let members = parallel_map(members, line_up);
        Self::assemble(joining, template.patterns, members)
    }

    fn assemble(
        joining: &Joining,
        patterns: Vec<FirstVariable>,
        members: Vec<Result<Member>>,
    ) -> Result<Self> {
        let empty = |pattern| SeriesVariable { pattern, pieces: Vec::with_capacity(members.len()) };
        let mut variables: Vec<SeriesVariable> = patterns.into_iter().map(empty).collect();
        let mut dates = vec![Vec::new(); joining.along.len()];
        let (mut faults, mut differing) = (HashSet::new(), BTreeSet::new());
        for member in members {
            let member = member?;
            // Of many inputs with the same fault, only the first is named.
            for warning in member.warnings {
                if faults.insert(warning.replace(&format!(" {}", member.name), "")) {
                    joining.context.notices.warn(warning);
                }
            }
            variables
                .iter_mut()
                .zip(member.pieces)
                .for_each(|(joined, piece)| joined.pieces.push(piece));
            dates.iter_mut().zip(member.stamps).for_each(|(all, stamps)| all.push(stamps));
            differing.extend(member.differing);
        }
        let mut timelines = HashMap::new();
        for (&dim, files) in joining.along.iter().zip(dates).filter(|_| joining.dated) {
            let timeline = match files.into_iter().collect() {
                Ok(files) => Ok(Timeline::new(files)?),
                Err(cause) => Err(cause),
            };
            timelines.insert(dim, timeline);
        }
        let variables = joining.variables.iter().copied().zip(variables).collect();
        Ok(Self { variables, timelines, differing, notices: joining.context.notices.clone() })
    }

    /// The dates along a joined dimension, or why there are none.
    pub fn timeline(&self, dim: DimId) -> Result<&Timeline> {
        let timeline = self.timelines.get(&dim).ok_or_else(|| anyhow!("no dates were read"))?;
        timeline.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    pub fn has(&self, var: VarId) -> bool {
        self.variables.contains_key(&var)
    }

    /// How much each input adds to the variable's joined or stacked axis.
    pub fn lengths(&self, var: VarId) -> Vec<usize> {
        let SeriesVariable { pattern, pieces } = &self.variables[&var];
        pieces
            .iter()
            .map(|piece| pattern.axis.map_or(1, |axis| piece.field.shape()[axis]))
            .collect()
    }

    /// The values for arithmetic, each input's decoded by its own attributes, in the first input's
    /// units and counted from its origin.
    pub fn decoded(&self, var: VarId) -> Decoded {
        self.variables[&var].decoded(&self.notices)
    }

    /// The type of the first input's values, or a wider one if another input's need it.
    pub fn value_type(&self, var: VarId) -> DataType {
        self.variables[&var].value_type()
    }

    /// The values for copying, and the variable that describes them. That is the first input's,
    /// unless its encoding cannot hold them all.
    pub fn stored(&self, var: VarId) -> (Variable, FieldRef) {
        self.variables[&var].stored(&self.notices)
    }

    /// All values of a small variable, NaN where missing.
    pub fn numbers(&self, var: VarId) -> Result<Vec<f64>> {
        let joined = &self.variables[&var];
        let pattern = &joined.pattern;
        if pattern.axis.is_some_and(|axis| axis > 0) {
            return joined.decoded(&Notices::default()).read_f64();
        }
        let read = |piece: &MemberPart| {
            let mut values = plan::read_values(
                &piece.field,
                piece.encoding(pattern),
                &pattern.label,
                &self.notices,
            )?;
            piece
                .rescaling()
                .inspect(|it| values.iter_mut().for_each(|value| *value = it.of(*value)));
            Ok(values)
        };
        let parts: Vec<Result<Vec<f64>>> = parallel_map(&joined.pieces, read);
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// Adds an offset to each input's values, in place of any rebasing by units.
    pub fn shift(&mut self, var: VarId, offsets: &[f64]) {
        let Some(SeriesVariable { pattern, pieces }) = self.variables.get_mut(&var) else { return };
        for (piece, &offset) in pieces.iter_mut().zip(offsets) {
            let encoding = piece.encoding(pattern).clone();
            let shift = (offset != 0.0).then_some(Rescaling::Shift(offset));
            *piece = MemberPart::new(piece.field.clone(), pattern, encoding, shift);
        }
    }
}

impl SeriesVariable {
    fn join(&self, fields: impl Iterator<Item = FieldRef>) -> FieldRef {
        match self.pattern.axis {
            Some(axis) => plan::concat(axis, fields.collect()),
            None => plan::stack(fields.collect()),
        }
    }

    fn raw(&self) -> FieldRef {
        self.join(self.pieces.iter().map(|piece| piece.field.clone()))
    }

    fn is_uniform(&self) -> bool {
        self.pieces.iter().all(MemberPart::is_like_first)
    }

    fn encodings(&self) -> impl Iterator<Item = &Encoding> {
        self.pieces.iter().map(|piece| piece.encoding(&self.pattern))
    }
}
