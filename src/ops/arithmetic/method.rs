//! The statistic that each variable gets, and what its result then measures.

use super::keeps_range;
use crate::cf::{PeriodPart, Quantity, Role, ValueKind, View};
use crate::dataset::{VarId, Variable};
use crate::kernel::Statistic::{self, *};

/// What a command asks of all its variables.
#[derive(Clone, Copy, Debug)]
pub struct Asked {
    pub statistic: Statistic,
    /// False leaves sums undivided by their weights (`-N`).
    pub normalise: bool,
    /// Store statistics of integers as floats, and take codes as numbers (`--prm_ints`).
    pub promote_integers: bool,
    pub as_stored: bool,
}

/// What one variable gets.
#[derive(Clone, Copy)]
pub struct VariableTreatment {
    pub statistic: Statistic,
    pub kind: ValueKind,
    /// Whether the variable says where or when, and so has a statistic of its own.
    pub is_coordinate: bool,
    /// Whether it tells an averaging period, which no weight or mask changes.
    pub is_period: bool,
    as_stored: bool,
}

/// The kind of a variable's values. Even as stored, the digits of a date are no number.
pub fn kind_of(view: &View, var: VarId, as_stored: bool) -> ValueKind {
    match view.kind(var) {
        kind if !as_stored || matches!(kind, ValueKind::Date(_)) => kind,
        _ => ValueKind::Plain,
    }
}

impl Asked {
    pub fn method(&self, view: &View, var: VarId) -> VariableTreatment {
        let (own, is_period) = match view.role(var) {
            Role::Period(_) if self.as_stored => (None, false),
            Role::Period(PeriodPart::Start) => (Some(Min), true),
            Role::Period(PeriodPart::End) => (Some(Max), true),
            Role::Period(PeriodPart::Length) => (Some(Total), true),
            role => ((role.is_coordinate() || view.is_coordinate(var)).then_some(Mean), false),
        };
        let kind = match kind_of(view, var, self.as_stored) {
            kind if kind.is_coded() && (self.promote_integers || own.is_some()) => ValueKind::Plain,
            kind => kind,
        };
        let (statistic, is_coordinate) = (own.unwrap_or(self.statistic), own.is_some());
        VariableTreatment { statistic, kind, is_coordinate, is_period, as_stored: self.as_stored }
    }
}

impl VariableTreatment {
    /// Gives the result the units that it has, and drops codes that it has not. `weight` is what the
    /// weights measure.
    pub fn relabel(&self, variable: &mut Variable, normalise: bool, weight: &Quantity) {
        if self.as_stored || self.is_coordinate {
            return;
        }
        let (attributes, statistic) = (&mut variable.attributes, self.statistic);
        let own = Quantity::of(attributes);
        let mut result = match statistic {
            MeanSquare | SquareOfMean => own.squared(),
            Variance => own.difference().squared(),
            Deviation => own.difference(),
            RootOfMean => own.root(),
            _ => own,
        };
        if statistic.is_total() || (!normalise && matches!(statistic, Mean | MeanAbs | MeanSquare))
        {
            result = result.times(weight, 1);
        }
        result.write(attributes);
        let is_a_code =
            statistic.is_extreme() || (self.kind.is_coded() && normalise && keeps_range(statistic));
        if !is_a_code {
            attributes.drop_categories();
        }
    }
}
