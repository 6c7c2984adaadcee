//! The statistic that ncra and nces take across their inputs, and its weights.

use std::str::FromStr;

use anyhow::{Context as _, Error, Result, ensure};

use super::Series;
use crate::cf::{Encoding, Quantity, View};
use crate::dataset::{DataType, Header, InMemory, Values, VarId, Variable, did_you_mean};
use crate::kernel::Statistic::*;
use crate::ops::arithmetic::{Asked, Computed, VariableTreatment, keeps_range};
use crate::plan::{Decoded, Factor, Gaps, Reduction, Store};

#[derive(Clone, Debug)]
pub struct Averaging {
    pub asked: Asked,
    pub weights: Option<InputWeights>,
}

/// The argument of `-w`.
#[derive(Clone, Debug, PartialEq)]
pub enum InputWeights {
    Listed(Vec<f64>),
    /// The name of a variable in every input.
    Variable(String),
}

impl FromStr for InputWeights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number =
            |word: &str| word.trim().parse().ok().filter(|weight: &f64| weight.is_finite());
        if !text.contains(',') && number(text).is_none() {
            return Ok(Self::Variable(text.to_owned()));
        }
        let weight = |word| number(word).with_context(|| format!("`{word}` is not a number"));
        text.split(',').map(weight).collect::<Result<_>>().map(Self::Listed)
    }
}

impl Averaging {
    /// Refuses what has no meaning, before any file is opened.
    pub fn check(&self) -> Result<()> {
        let Asked { statistic, normalise, .. } = self.asked;
        ensure!(
            normalise || !matches!(statistic, Variance | Deviation),
            "-N has no meaning for -y std or var"
        );
        if let Some(InputWeights::Listed(weights)) = &self.weights {
            ensure!(
                !normalise
                    || statistic.is_total()
                    || statistic.is_extreme()
                    || weights.iter().sum::<f64>() != 0.0,
                "-w: the weights add up to zero; give -N for their plain sum"
            );
        }
        Ok(())
    }

    /// What the first input's `var` gets. Without normalisation NCO takes no root or square either.
    pub fn method(&self, view: &View, var: VarId) -> VariableTreatment {
        let mut method = self.asked.method(view, var);
        method.statistic = match method.statistic {
            Rms | RmsLessOne if !self.asked.normalise => MeanSquare,
            SquareOfMean | RootOfMean if !self.asked.normalise => Mean,
            statistic => statistic,
        };
        method
    }

    fn normalises(&self, method: VariableTreatment) -> bool {
        self.asked.normalise || method.is_coordinate
    }

    /// Turns a copy of the first input's `var` into the result's, and tells how to store that.
    /// `has_gaps` is true where results are known to be missing.
    pub fn describe(
        &self,
        series: &Series,
        view: &View,
        var: VarId,
        variable: &mut Variable,
        has_gaps: bool,
    ) -> Store {
        let (joined, method) = (&series.variables[&var], self.method(view, var));
        let (first, normalise) = (&joined.pattern.encoding, self.normalises(method));
        let ty = match joined.value_type() {
            ty if self.asked.promote_integers && ty.is_integer() && !method.is_coordinate => {
                DataType::Float
            }
            ty => ty,
        };
        let keeps_range = normalise && keeps_range(method.statistic) && joined.shares_range();
        // Gaps that only a later input declares need a fill value too, and so do any in bytes.
        let has_own = |it: &Encoding| {
            !it.declared.is_empty() || (it.excludes_values() && ty.size() == Some(1))
        };
        let needs_fill = first.declared.is_empty() && (has_gaps || joined.encodings().any(has_own));
        let fill = ty.default_fill().filter(|_| needs_fill);
        let computed = Computed { ty, keeps_range, fill, ..Computed::new(first) };
        let store = computed.describe(variable, &joined.pattern.label, &series.notices);
        let weight = self.weights.as_ref().and_then(|weights| weights.variable(view).ok()?);
        method.relabel(
            variable,
            normalise,
            &weight.map_or_else(Quantity::default, |it| view.quantity(it)),
        );
        store
    }

    pub fn reduction(
        &self,
        method: VariableTreatment,
        input: Decoded,
        axes: Vec<usize>,
        weight: Option<Factor>,
    ) -> Reduction {
        let weight = weight.filter(|_| !method.is_coordinate);
        let statistic = match method.statistic {
            RmsLessOne if weight.is_some() => UnbiasedRms,
            statistic => statistic,
        };
        let (kind, normalise) = (method.kind, self.normalises(method));
        Reduction { kind, normalise, weight, ..Reduction::new(input, axes, statistic) }
    }
}

impl InputWeights {
    /// The weight variable in the first input, if one is named.
    pub fn variable(&self, header: &Header) -> Result<Option<VarId>> {
        let Self::Variable(name) = self else { return Ok(None) };
        let names = || header.variables.iter().map(|variable| &variable.name);
        let found = header
            .find_variable(Header::ROOT, name)
            .or_else(|| names().position(|known| known == name));
        let var = found.with_context(|| {
            format!("-w: there is no variable {name}{}", did_you_mean(name, names()))
        })?;
        ensure!(header.variables[var].ty.is_numeric(), "-w: {name} is not numeric");
        Ok(Some(var))
    }

    /// Refuses a list that has not one weight for each file.
    pub fn check_count(&self, files: usize, hint: &str) -> Result<()> {
        if let Self::Listed(weights) = self {
            ensure!(
                weights.len() == files,
                "-w gives {} weights for {files} files{hint}",
                weights.len()
            );
        }
        Ok(())
    }
}

/// One weight for each index of an axis, NaN where missing.
pub fn factor(weights: &[f64]) -> Factor {
    let field = InMemory::field(&[weights.len()], Values::from_slice(weights));
    Factor::weight(&Decoded { field, gaps: Gaps::NAN })
}
