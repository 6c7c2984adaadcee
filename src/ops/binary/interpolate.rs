//! ncflint: a weighted sum of two files.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use super::operands::{self, OperandPair};
use crate::cf::calendar::Instant;
use crate::cf::{Role, Source, ValueKind};
use crate::dataset::VarId;
use crate::ops::arithmetic::{FirstInput, Meeting};
use crate::ops::draft::Draft;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::ops::{Context, Operator};
use crate::plan::{Operation, Plan};

pub struct Interpolate {
    pub request: Request,
    pub blend: Blend,
    /// Whether coordinates along a record dimension are copied, like all others.
    pub copies_record_coordinates: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Blend {
    Weights(f64, f64),
    /// The weights, summing to 1, that give a variable of one value this value.
    Reaching(String, f64),
}

impl Operator for Interpolate {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let (first, second) = operands::open(&self.request, context)?;
        let (ours, theirs, as_stored) = (first.view(), second.view(), self.request.as_stored());
        let is_computed = |var: VarId| {
            let (role, dims) = (ours.role(var), &ours.variables[var].dims);
            let on_records = dims.iter().any(|&dim| ours.dimensions[dim].unlimited);
            role.is_operand(as_stored)
                || (role.is_coordinate() && on_records && !self.copies_record_coordinates)
        };
        let computed: Vec<VarId> =
            first.variables.iter().copied().filter(|&var| is_computed(var)).collect();
        let twin = |var: VarId| {
            theirs.twin(ours, var).filter(|&twin| theirs.role(twin) != Role::Text).with_context(
                || {
                    let (path, label) = (second.path().display(), ours.label(var));
                    format!("{path} has no numeric variable {label}; leave it out with -x -v")
                },
            )
        };
        let twins =
            computed.iter().map(|&var| Ok((var, twin(var)?))).collect::<Result<Vec<_>>>()?;
        let lead = FirstInput::new(&first, &computed, &[], as_stored);
        let lined_up = lead.line_up(Cow::Borrowed(&second), twins.into_iter(), &context.notices)?;
        lined_up.ensure_same_places(|_| false)?;
        let operands =
            OperandPair { second: lined_up, request: &self.request, notices: &context.notices };
        let operation = match &self.blend {
            Blend::Weights(a, b) => Operation::Linear(*a, *b),
            Blend::Reaching(name, value) => {
                reaching(&operands, name, *value).with_context(|| format!("-i {name},{value}"))?
            }
        };

        let mut draft = Draft::new(&self.request, context, &first);
        for &var in &first.variables {
            let variable = first.variable(var);
            if is_computed(var) {
                let fields = [first.field(var)?, operands.second.aligned(var, twin(var)?)?];
                operands.combine(&mut draft, variable, [var, twin(var)?], fields, operation)?;
            } else if let Ok(twin) = twin(var) {
                draft.transfer(
                    variable,
                    operands.carried(var, twin, ours.role(var), computed.is_empty())?,
                );
            } else {
                draft.copy(var)?;
            }
        }
        Ok(draft.finish()?.into())
    }

    fn reads(&self) -> Vec<PathBuf> {
        self.request.reads()
    }

    fn writes(&self) -> Vec<PathBuf> {
        self.request.writes()
    }
}

fn reaching(operands: &OperandPair, name: &str, value: f64) -> Result<Operation> {
    let (first, second) = (operands.first(), &*operands.second.selection);
    let ids = [single(first, name)?, single(second, name)?];
    let rescaling = operands.second.rescaling(ids[0], ids[1], Meeting::Alike)?;
    let fields = [first.field(ids[0])?, second.field(ids[1])?];
    let [from, to] = operands.decode(ids, fields, rescaling.map(|it| (Meeting::Alike, it)));
    let (from, to) = (from.read_f64()?[0], to.read_f64()?[0]);
    ensure!(from.is_finite() && to.is_finite(), "{name} is missing in an input");
    ensure!(from != to, "{name} is {from} in both inputs, so no weights give another value");
    let [from, to, value] = match first.view().kind(ids[0]) {
        ValueKind::Date(units) => {
            let seconds = |value| units.instant(value).map(Instant::seconds);
            [seconds(from)?, seconds(to)?, seconds(value)?]
        }
        _ => [from, to, value],
    };
    Ok(Operation::Linear((to - value) / (to - from), (value - from) / (to - from)))
}

/// The variable of that name, in any group, which must hold one number.
fn single(input: &Selection, name: &str) -> Result<VarId> {
    let (header, path) = (input.header(), input.dataset.path.display());
    let var = header.find_anywhere(name).with_context(|| {
        format!("{path} has no variable {name}{}", header.suggest_variable(name))
    })?;
    let count: usize = input.shape(var).iter().product();
    ensure!(header.variables[var].ty.is_numeric(), "{name} in {path} is not numeric");
    ensure!(count == 1, "{name} has {count} values in {path}; choose one with -d");
    Ok(var)
}
