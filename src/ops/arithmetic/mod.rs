//! What the arithmetic operators share: the statistic that each variable gets, how a result is
//! stored and described, and how another input is lined up with the first.

mod align;
mod compared;
mod conversion;
mod dimensions;
mod method;
mod reduced;
mod result;
mod statistic;

pub use align::{Counterpart, FirstInput, match_axes};
use anyhow::Result;
pub use conversion::{Meeting, Rescaling};
pub use dimensions::dimensions_named;
pub use method::{Asked, VariableTreatment, kind_of};
pub use reduced::{first_along, span, spanning};
pub use result::{Computed, promoted};
pub use statistic::{cell_method, keeps_range, parse_statistic};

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
