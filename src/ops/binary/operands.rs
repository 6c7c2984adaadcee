//! The two inputs, and the job that combines a variable of each.

use anyhow::{Result, bail};

use crate::cf::angle::shorter_turn;
use crate::cf::models::cesm;
use crate::cf::{Encoding, Quantity, Role, Source, ValueKind, View};
use crate::dataset::{DataType, FieldRef, VarId, Variable};
use crate::ops::Context;
use crate::ops::arithmetic::{Counterpart, Meeting, kind_of};
use crate::ops::computed::{Computed, promoted};
use crate::ops::draft::Draft;
use crate::ops::request::Request;
use crate::ops::rescaling::Rescaling;
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Notice, Notices, Operation, Transfer};

/// Selects from both files. A mean may lack a dimension of `-d`, a climatology its dates, and
/// observations the groups of `-g`.
pub fn open(request: &Request, context: &Context) -> Result<(Selection, Selection)> {
    let [first, second] = &request.inputs[..] else { bail!("two input files are needed") };
    let datasets = [context.files.open(first)?, context.files.open(second)?];
    let views = datasets.each_ref().map(|dataset| View::new(dataset.header.clone()));
    let select = |which: usize| {
        let (own, other) = (&views[which], &views[1 - which]);
        let mut extraction = request.extraction.clone();
        let hyperslabs = request.hyperslabs.for_one_of_two(own, other, &views[0]);
        if own.groups.len() == 1 && other.groups.len() > 1 && !extraction.groups.is_empty() {
            extraction.groups.clear();
            extraction.exclude &= !extraction.variables.is_empty();
        }
        Selection::new(datasets[which].clone(), &extraction, &hyperslabs, context)
    };
    Ok((select(0)?, select(1)?))
}

pub struct OperandPair<'a> {
    pub second: Counterpart<'a>,
    pub request: &'a Request,
    pub notices: &'a Notices,
}

/// What an operation is to the meaning of its operands.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Interpolation([f64; 2]),
    Difference,
    Sum,
    /// Any other weighted sum.
    Mixture,
    /// With the second operand to this power.
    Product(i32),
}

impl Effect {
    fn of(operation: Operation) -> Self {
        match operation {
            Operation::Add | Operation::Linear(1.0, 1.0) => Self::Sum,
            Operation::Subtract => Self::Difference,
            Operation::Multiply => Self::Product(1),
            Operation::Divide => Self::Product(-1),
            Operation::Linear(a, b) if (a + b - 1.0).abs() < 1e-9 => Self::Interpolation([a, b]),
            Operation::Linear(a, b) if a + b == 0.0 => Self::Difference,
            Operation::Linear(..) => Self::Mixture,
        }
    }

    /// How quantities meet, unless they need no common units, and what the result measures.
    fn on(self, ours: &Quantity, theirs: &Quantity) -> (Option<Meeting>, Quantity) {
        let is_absolute = |it: &Quantity| it.units.is_some() && !it.is_difference;
        match self {
            Self::Product(power) => (None, ours.times(theirs, power)),
            Self::Sum if ours.is_difference && is_absolute(theirs) => {
                (Some(Meeting::FirstAdded), theirs.clone())
            }
            Self::Sum => (Some(Meeting::SecondAdded), ours.clone()),
            Self::Difference if is_absolute(ours) && theirs.is_difference => {
                (Some(Meeting::SecondAdded), ours.clone())
            }
            Self::Difference => (Some(Meeting::Alike), ours.difference()),
            Self::Interpolation(_) | Self::Mixture => (Some(Meeting::Alike), ours.clone()),
        }
    }
}

impl OperandPair<'_> {
    pub fn first(&self) -> &Selection {
        self.second.first.selection
    }

    /// The values of a variable of each file, from their stored `fields`, in common units.
    pub fn decode(
        &self,
        [var, twin]: [VarId; 2],
        [left, right]: [FieldRef; 2],
        rescaling: Option<(Meeting, Rescaling)>,
    ) -> [Decoded; 2] {
        let (first, quiet) = (self.first(), Notices::default());
        let notices = if first.view().role(var) == Role::Mapping { &quiet } else { self.notices };
        let decode = |input: &Selection, own, field| {
            let encoding = input.view().encoding(own, self.request.missing);
            plan::decode(field, &encoding, &first.header().label(var), &notices.about(input.path()))
        };
        let (left, right) = (decode(first, var, left), decode(&self.second.selection, twin, right));
        match rescaling {
            Some((Meeting::FirstAdded, rescaling)) => [rescaling.apply(&left), right],
            Some((_, rescaling)) => [left, rescaling.apply(&right)],
            None => [left, right],
        }
    }

    /// The stored values of `var`, which is not computed although `role` is all that sets it apart
    /// from data. A line says so if those of `twin` differ, or a refusal if it `is_all` that is asked for.
    pub fn carried(&self, var: VarId, twin: VarId, role: Role, is_all: bool) -> Result<FieldRef> {
        let (first, second) = (self.first(), &self.second.selection);
        let (ours, theirs) = (&first.header().variables[var], &second.header().variables[twin]);
        let advice = match role {
            Role::Constant if !cesm::is_date(&ours.name) => {
                "by its name it describes the grid, so rename it to have it computed"
            }
            Role::Measure | Role::Term => {
                "it describes the grid, so give --as-stored to have it computed"
            }
            _ => return first.field(var),
        };
        if !theirs.ty.is_numeric() || theirs.dims.len() != ours.dims.len() {
            return first.field(var);
        }
        let (label, a, b) =
            (first.header().label(var), first.path().display(), second.path().display());
        let notice = match is_all && role == Role::Constant && !self.request.as_stored() {
            true => Notice::Refusal(format!(
                "{label} differs between {a} and {b}, and nothing is left to compute; {advice}"
            )),
            false => Notice::Warning(format!(
                "{label} differs between {a} and {b}, and is copied from the first; {advice}"
            )),
        };
        self.second.carried(var, twin, self.notices.flag(notice))
    }

    /// Adds `variable`, a copy of one of the two, with the result of `operation` on their `fields`.
    pub fn combine(
        &self,
        draft: &mut Draft,
        mut variable: Variable,
        [var, twin]: [VarId; 2],
        fields: [FieldRef; 2],
        operation: Operation,
    ) -> Result<()> {
        let (first, second, rule) =
            (self.first().view(), self.second.selection.view(), self.request.missing);
        let (label, effect, as_stored) =
            (first.label(var), Effect::of(operation), self.request.as_stored());
        let (ours, theirs) = (first.encoding(var, rule), second.encoding(twin, rule));
        let own = Encoding::of(&variable, rule);
        let kind = kind_of(first, var, as_stored);

        let stated = Quantity::of(first.attributes(var)).or(Quantity::of(&variable.attributes));
        let (meeting, result) = effect.on(&stated, &Quantity::of(second.attributes(twin)));
        let rescaling = match meeting {
            Some(meeting) => self.second.rescaling(var, twin, meeting)?.map(|it| (meeting, it)),
            None => None,
        };
        let is_blend = kind != ValueKind::Plain && matches!(effect, Effect::Interpolation(_));
        if !as_stored {
            result.write(&mut variable.attributes);
        }

        let is_linear = matches!(operation, Operation::Linear(..));
        let mut ty = match ours.decoded() {
            // An interpolation keeps the first file's precision, as in NCO.
            DataType::Float if is_linear => DataType::Float,
            ty => promoted(ty, theirs.decoded()),
        };
        ty = rescaling.map_or(ty, |(_, rescaling)| rescaling.holder(ty));
        let zero_divisor = format!("{label}/0");
        let declared = ours.declared.first().or(theirs.declared.first()).copied();
        let hides_gaps =
            ty.size() == Some(1) && (ours.excludes_values() || theirs.excludes_values());
        let computed = Computed {
            ty,
            keeps_range: matches!(effect, Effect::Interpolation([a, b]) if a >= 0.0 && b >= 0.0),
            fill: declared
                .or(ty
                    .default_fill()
                    .filter(|_| hides_gaps || self.notices.is_widened(&zero_divisor)))
                .filter(|_| own.declared.is_empty()),
            ..Computed::new(&own)
        };
        let store = computed.describe(&mut variable, &label, self.notices);
        if !as_stored && !is_blend {
            variable.attributes.drop_categories();
        }

        let [left, mut right] = self.decode([var, twin], fields, rescaling);
        // Readers take no default fill for bytes, so a division by zero needs one declared.
        if operation == Operation::Divide
            && ty.size() == Some(1)
            && store.encoding.declared.is_empty()
        {
            let needs_fill = self.notices.flag(Notice::Widen(zero_divisor));
            right = right.map(move |divisor| {
                needs_fill.raise_if(divisor == 0.0);
                divisor
            });
        }
        let is_widened = store.encoding.raw != ty;
        let arithmetic = match ty {
            // A quotient of integers is whole in whatever type it is stored.
            DataType::Int64 | DataType::UInt64 if is_widened => DataType::Int,
            DataType::Float
                if is_widened || rescaling.is_some() || theirs.decoded() == DataType::Double =>
            {
                DataType::Double
            }
            _ if is_linear && ty.is_integer() => DataType::Double,
            _ => ty,
        };
        let combined =
            || plan::combine(operation, &left, &right, arithmetic, store.overflow.clone());
        let values = match (effect, kind) {
            (Effect::Interpolation(weights), _) if is_blend => {
                plan::blend(kind, weights, [left, right])
            }
            (Effect::Difference, ValueKind::Direction { turn } | ValueKind::Longitude { turn }) => {
                let turn = if let Operation::Linear(weight, _) = operation {
                    turn * weight.abs()
                } else {
                    turn
                };
                combined().map(move |difference| shorter_turn(difference, turn))
            }
            _ => combined(),
        };
        let field = store.encode(values);
        draft.add(variable, move |header, id| {
            let mut transfer = Transfer::to_variable(header, id, field);
            transfer.is_binary = !is_linear;
            Ok(transfer)
        });
        Ok(())
    }
}
