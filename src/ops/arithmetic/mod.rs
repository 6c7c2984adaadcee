//! What the arithmetic operators share: the statistic that each variable gets, how a result is
//! stored and described, and how another input is lined up with the first.

mod align;
mod compared;
mod conversion;
mod dimensions;
mod mask;
mod method;
mod named;
mod outcome;
mod reduced;

mod second;
mod statistic;

pub use align::{Counterpart, FirstInput};
use anyhow::Result;
pub use conversion::Meeting;
pub use dimensions::dimensions_named;
pub use mask::{Mask, Masks, PlacedMask};
pub use method::{Asked, VariableTreatment, kind_of};
pub use named::{NamedVariable, PlacedVariable};
pub use outcome::{Abscissa, Operand, PERCENTILE, add_statistic};
pub use reduced::{first_along, span, spanning};

pub use second::SecondInput;
pub use statistic::NamedStatistic;

use crate::cf::{MissingRule, Source};
use crate::dataset::{FieldRef, VarId};
use crate::ops::selection::Selection;
use crate::plan::{self, Decoded, Notices};

/// The values of a numeric variable, after the hyperslabs.
pub fn decoded(
    input: &Selection,
    var: VarId,
    rule: MissingRule,
    notices: &Notices,
) -> Result<Decoded> {
    let (view, label) = (input.view(), input.header().label(var));
    anyhow::ensure!(
        view.variables[var].ty.is_numeric(),
        "{}: {label} is not numeric",
        input.path().display()
    );
    Ok(plan::decode(input.field(var)?, &view.encoding(var, rule), &label, notices))
}

/// The field with these of its axes, in this order. Any others must have length 1.
pub fn transposed(field: FieldRef, axes: &[usize]) -> FieldRef {
    if axes.iter().copied().eq(0..field.shape().len()) {
        return field;
    }
    let (shape, axes): (Vec<_>, Vec<_>) =
        axes.iter().map(|&axis| (field.shape()[axis], Some(axis))).unzip();
    plan::arrange(field, &shape, &axes)
}
