//! The statistic that each variable gets, and what its result then measures.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::NamedStatistic;
use crate::cf::{Marker, PeriodPart, Quantity, Role, ValueKind, View};
use crate::dataset::{DataType, VarId, Variable};
use crate::kernel::Statistic::{self, *};
use crate::ops::computed::Computed;
use crate::ops::named_files::possible_files;
use crate::plan::{Notices, Store};

/// What a command asks of all its variables.
#[derive(Clone, Debug)]
pub struct Asked {
    pub named: NamedStatistic,
    /// The `FILE` or `FILE:VAR` that the statistic is taken against.
    pub with: Option<String>,
    /// The share of its values that a result needs (`--min-valid`).
    pub least_share: Option<f64>,
    /// False leaves sums undivided by their weights (`-N`).
    pub normalise: bool,
    /// Store statistics of integers as floats, and take codes as numbers (`--prm_ints`).
    pub promote_integers: bool,
    pub as_stored: bool,
}

/// What one variable gets.
#[derive(Clone)]
pub struct VariableTreatment {
    pub named: NamedStatistic,
    pub kind: ValueKind,
    /// Whether the variable says where or when, and so has a statistic of its own.
    pub is_coordinate: bool,
    /// Whether it tells an averaging period, which no weight or mask changes.
    pub is_period: bool,
    promotes_integers: bool,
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
    /// Refuses what has no meaning, before any file is opened.
    pub fn check(&self) -> Result<()> {
        let NamedStatistic { statistic, is_of_differences, .. } = self.named;
        ensure!(
            self.normalise || !matches!(statistic, Variance | Deviation),
            "-N does not apply to std and var"
        );
        let has_no_sum = statistic.is_of_pairs()
            || is_of_differences
            || matches!(statistic, Quantiles | Count | Range);
        ensure!(
            self.normalise || !has_no_sum,
            "-N does not apply to the {}",
            self.named.cell_method()
        );
        match self.named.needs_second_input() {
            true => ensure!(
                self.with.is_some(),
                "-y cor, cov, rmse and bias need a second input; give --with FILE or --with FILE:VAR"
            ),
            false => ensure!(self.with.is_none(), "--with applies to -y cor, cov, rmse and bias"),
        }
        Ok(())
    }

    /// The file of `--with`, by either reading of a name with a colon.
    pub fn reads(&self) -> Vec<PathBuf> {
        self.with.as_deref().map(possible_files).unwrap_or_default()
    }

    /// Whether a result may be missing although no input is.
    pub fn leaves_gaps(&self) -> bool {
        self.least_share.is_some() || self.with.is_some() || self.named.is_slope()
    }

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
        VariableTreatment {
            named: own.map_or_else(|| self.named.clone(), NamedStatistic::from),
            kind,
            is_coordinate: own.is_some(),
            is_period,
            promotes_integers: self.promote_integers && own.is_none(),
            as_stored: self.as_stored,
        }
    }
}

impl VariableTreatment {
    pub fn statistic(&self) -> Statistic {
        self.named.statistic
    }

    /// The type of the statistic of values of type `ty`, or of values made from them that `have_fractions`.
    pub fn result_type(&self, ty: DataType, have_fractions: bool) -> DataType {
        let statistic = self.statistic();
        let has_fractions = have_fractions
            || statistic == Quantiles
            || statistic.is_of_pairs()
            || self.named.is_of_differences;
        match ty {
            _ if statistic == Count => DataType::Int,
            ty if !ty.is_integer() => ty,
            ty if self.promotes_integers || (has_fractions && ty.size() < Some(4)) => {
                DataType::Float
            }
            ty => {
                if has_fractions {
                    DataType::Double
                } else {
                    ty
                }
            }
        }
    }

    /// As [`Computed::describe`]. A count is unrelated to the values that mark its input's gaps.
    pub fn describe(
        &self,
        computed: &Computed,
        variable: &mut Variable,
        label: &str,
        notices: &Notices,
    ) -> Store {
        if self.statistic() == Count {
            Marker::ALL
                .into_iter()
                .for_each(|marker| drop(marker.remove(&mut variable.attributes)));
        }
        computed.describe(variable, label, notices)
    }

    /// Gives the result the units that it has, and drops codes that it has not. `weight` is what the
    /// weights measure, and `x` what a second field does.
    pub fn relabel(
        &self,
        variable: &mut Variable,
        normalise: bool,
        weight: &Quantity,
        x: Option<&Quantity>,
    ) {
        let x = x.cloned().unwrap_or_default();
        let measures_another_thing = self.statistic().is_of_pairs() || self.statistic() == Count;
        if self.is_coordinate || (self.as_stored && !measures_another_thing) {
            return;
        }
        if measures_another_thing {
            variable.attributes.drop_standard_name();
        }
        let (attributes, statistic) = (&mut variable.attributes, self.statistic());
        let own = Quantity::of(attributes);
        let mut result = match statistic {
            MeanSquare | SquareOfMean => own.squared(),
            Variance => own.difference().squared(),
            Deviation | Range => own.difference(),
            _ if self.named.is_of_differences => own.difference(),
            Count | Correlation => Quantity::in_units("1"),
            Covariance => own.difference().times(&x.difference(), 1),
            Slope | TestedSlope => {
                let own = if x.units.is_some() { own.or(Quantity::in_units("1")) } else { own };
                own.difference().times(&x.difference(), -1)
            }
            RootOfMean => own.root(),
            _ => own,
        };
        if statistic.is_total() || (!normalise && matches!(statistic, Mean | MeanAbs | MeanSquare))
        {
            result = result.times(weight, 1);
        }
        result.write(attributes);
        let is_a_code = statistic.is_extreme()
            || (self.kind.is_coded()
                && normalise
                && statistic == Mean
                && !self.named.is_of_differences);
        if !is_a_code {
            attributes.drop_categories();
        }
    }
}
