//! ncbo and ncflint: two files combined element by element.

mod coordinates;
mod import;
mod interpolate;
mod operands;
mod pairs;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
pub use interpolate::{Blend, Interpolate};

use self::import::Import;
use self::operands::OperandPair;
use self::pairs::Pair;
use super::arithmetic::FirstInput;
use super::{Context, Operator};
use crate::cf::Source;
use crate::dataset::{DimId, FieldRef, VarId, match_axes};
use crate::ops::draft::Draft;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::{self, Operation, Plan};

/// Adds, subtracts, multiplies or divides. Either file is broadcast over the other's further
/// dimensions and groups.
pub struct BinaryArithmetic {
    pub request: Request,
    pub operation: Operation,
}

impl Operator for BinaryArithmetic {
    fn plan(&self, context: &Context) -> Result<Plan> {
        let (first, second) = operands::open(&self.request, context)?;
        let pairs = pairs::pair_up(&first, &second);
        let [a, b] = [&first, &second].map(|input| input.dataset.path.display());
        ensure!(
            !pairs.is_empty(),
            "{a} and {b} have none of the chosen variables in common; rename them with ncrename"
        );

        let is_computed = |pair: &Pair| self.computes(&first, &second, pair);
        let computed: Vec<VarId> =
            pairs.iter().filter(|it| is_computed(it)).map(|it| it.var).collect();
        let lead = FirstInput::new(&first, &computed, &[], self.request.as_stored());
        // Each group of one file may meet several of the other, which have coordinates of their own.
        let groups = |pair: &Pair| {
            (first.header().variables[pair.var].group, second.header().variables[pair.twin].group)
        };
        let mut batches: BTreeMap<_, Vec<(VarId, VarId)>> = BTreeMap::new();
        for pair in &pairs {
            batches
                .entry(groups(pair))
                .or_default()
                .extend(is_computed(pair).then_some((pair.var, pair.twin)));
        }
        let mut operands = BTreeMap::new();
        for (key, twins) in batches {
            let second =
                lead.line_up(Cow::Borrowed(&second), twins.into_iter(), &context.notices)?;
            second.ensure_same_places(|_| false)?;
            operands.insert(
                key,
                OperandPair { second, request: &self.request, notices: &context.notices },
            );
        }
        let mut draft = Draft::new(&self.request, context, &first);
        draft.alphabetical = true;
        draft.appends_global_attributes = true;
        draft.kept_groups.clear();
        let mut import = Import::new(&draft);
        for &pair in &pairs {
            self.add(
                &mut draft,
                &operands[&groups(&pair)],
                &mut import,
                pair,
                computed.is_empty(),
            )?;
        }
        if !self.request.extraction.no_associated {
            for lone in coordinates::lone(&first, &second, &pairs) {
                lone.add(&mut draft, &operands[&groups(&lone.pair)], &mut import)?;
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

impl BinaryArithmetic {
    fn computes(&self, first: &Selection, second: &Selection, pair: &Pair) -> bool {
        let roles = [first.view().role(pair.var), second.view().role(pair.twin)];
        roles.iter().all(|role| role.is_operand(self.request.as_stored()))
    }

    fn add(
        &self,
        draft: &mut Draft,
        operands: &OperandPair,
        import: &mut Import,
        pair: Pair,
        computes_nothing: bool,
    ) -> Result<()> {
        let Pair { var, twin, in_second_group } = pair;
        let (first, second) = (operands.first(), &*operands.second.selection);
        let (ours, theirs) = (first.variable(var), second.variable(twin));
        // The variable of higher rank gives the result its shape and attributes.
        let second_leads = theirs.dims.len() > ours.dims.len();
        let group =
            if in_second_group { import.group(draft, second, theirs.group) } else { ours.group };
        let mut variable = if second_leads { theirs } else { ours };
        variable.group = group;
        if second_leads {
            import.dimensions(draft, second, &mut variable);
            // A latitude or a longitude that both files have is the first's, along its own dimension.
            let is_shared = |own: DimId| {
                let angle = first.view().angle_along(own);
                angle.is_some_and(|it| second.view().twin(first.header(), it).is_some())
            };
            for (dim, own) in variable.dims.iter_mut().zip(operands.second.dimensions(var, twin)) {
                if let Some(own) = own
                    && draft.dimensions[own].name != draft.dimensions[*dim].name
                    && is_shared(own)
                {
                    *dim = own;
                }
            }
        }
        let ordered = || operands.second.ordered(var, twin);
        if second_leads && ordered()?.shape() != second.shape(twin) {
            return Err(operands.second.mismatch(var, twin));
        }
        if !self.computes(first, second, &pair) {
            // A variable that only the second file marks as a coordinate is one all the same.
            let role = match first.view().role(var) {
                role if role.is_operand(self.request.as_stored()) => second.view().role(twin),
                role => role,
            };
            let field = if second_leads {
                ordered()?
            } else {
                operands.carried(var, twin, role, computes_nothing)?
            };
            draft.transfer(variable, field);
            return Ok(());
        }

        let (left, right) = (first.field(var)?, ordered()?);
        let our_names = first.header().dimension_names(var);
        let their_names = operands.second.first.twin_names(var, second, twin);
        let fields =
            match second_leads {
                true => broadcast(left, &our_names, right.shape(), &their_names)
                    .map(|left| [left, right]),
                false => broadcast(right, &their_names, left.shape(), &our_names)
                    .map(|right| [left, right]),
            };
        let Some(fields) = fields else {
            let mismatch = operands.second.mismatch(var, twin);
            let ours: Vec<_> = our_names.into_iter().zip(first.shape(var)).collect();
            let theirs = their_names.into_iter().zip(second.shape(twin));
            for (name, len) in theirs {
                if ours
                    .iter()
                    .any(|&(own, own_len)| own == name && own_len != len && own_len.min(len) == 1)
                {
                    bail!(
                        "{mismatch}; to repeat a mean, first drop its dimension with ncwa -a {name}"
                    );
                }
            }
            return Err(mismatch);
        };
        operands.combine(draft, variable, [var, twin], fields, self.operation)
    }
}

/// `field` repeated over `shape`, if each of its dimensions is there with the same length.
fn broadcast(
    field: FieldRef,
    names: &[&str],
    shape: &[usize],
    all_names: &[&str],
) -> Option<FieldRef> {
    let axes = match_axes(names, all_names)?;
    let fits = axes.iter().map(|&axis| &shape[axis]).eq(field.shape());
    fits.then(|| plan::repeated(field, shape, &axes))
}
