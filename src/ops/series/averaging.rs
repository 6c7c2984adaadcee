//! The statistic that ncra and nces take across their inputs, and its weights.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Error, Result, ensure};

use super::Series;
use crate::cf::{Encoding, Quantity, View};
use crate::dataset::{Header, InMemory, Values, VarId, Variable};
use crate::kernel::Statistic::*;
use crate::ops::arithmetic::{Asked, Mask, Operand, VariableTreatment};
use crate::ops::computed::Computed;
use crate::ops::named_files::named_file;
use crate::plan::{Decoded, Factor, Gaps, Reduction, Store};

#[derive(Clone, Debug)]
pub struct Averaging {
    pub asked: Asked,
    pub weights: Option<InputWeights>,
    pub mask: Option<Mask>,
}

/// What has been done to a variable's values beside their statistic.
#[derive(Clone, Copy, Default)]
pub struct ResultTraits<'a> {
    /// Whether results may be missing although no input is.
    pub has_gaps: bool,
    /// Whether the values are departures from a mean or a line.
    pub are_departures: bool,
    pub are_standardized: bool,
    /// What the variable is taken against measures.
    pub x: Option<&'a Quantity>,
}

/// The argument of `-w`.
#[derive(Clone, Debug, PartialEq)]
pub enum InputWeights {
    Listed(Vec<f64>),
    /// The name of a variable in every input.
    Variable(String),
    /// `FILE:VAR`
    Elsewhere(String),
}

impl FromStr for InputWeights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number =
            |word: &str| word.trim().parse().ok().filter(|weight: &f64| weight.is_finite());
        if named_file(text).is_some() {
            return Ok(Self::Elsewhere(text.to_owned()));
        } else if !text.contains(',') && number(text).is_none() {
            return Ok(Self::Variable(text.to_owned()));
        }
        let weight = |word| number(word).with_context(|| format!("`{word}` is not a number"));
        text.split(',').map(weight).collect::<Result<_>>().map(Self::Listed)
    }
}

impl Averaging {
    /// Refuses what has no meaning, before any file is opened.
    pub fn check(&self) -> Result<()> {
        let (statistic, normalise) = (self.asked.named.statistic, self.asked.normalise);
        if let Some(InputWeights::Listed(weights)) = &self.weights {
            ensure!(
                !normalise
                    || statistic.is_total()
                    || statistic.ignores_weights()
                    || weights.iter().sum::<f64>() != 0.0,
                "-w: the weights add up to zero; give -N for their plain sum"
            );
        }
        Ok(())
    }

    /// The files that its flags name.
    pub fn reads(&self) -> Vec<PathBuf> {
        let weight = self.weights.iter().filter_map(InputWeights::elsewhere);
        let named = weight.chain(self.mask.as_ref().map(|mask| &*mask.variable));
        named.filter_map(named_file).map(|(file, _)| file).chain(self.asked.reads()).collect()
    }

    /// The mask's variables in the first input, of which each group may have its own.
    pub fn masks(&self, header: &Header) -> Vec<VarId> {
        let Some(Mask { variable: name, .. }) = &self.mask else { return Vec::new() };
        let is_named = |&var: &VarId| {
            header.variables[var].name == *name && header.variables[var].ty.is_numeric()
        };
        (0..header.variables.len())
            .filter(is_named)
            .chain(header.find_variable(Header::ROOT, name))
            .collect()
    }

    /// What the first input's `var` gets. Without normalisation NCO takes no root or square either.
    pub fn method(&self, view: &View, var: VarId) -> VariableTreatment {
        let mut method = self.asked.method(view, var);
        method.named.statistic = match method.statistic() {
            Rms | RmsLessOne if !self.asked.normalise => MeanSquare,
            SquareOfMean | RootOfMean if !self.asked.normalise => Mean,
            statistic => statistic,
        };
        method
    }

    fn normalises(&self, method: &VariableTreatment) -> bool {
        self.asked.normalise || method.is_coordinate
    }

    /// Turns a copy of the first input's `var` into the result's, and tells how to store that.
    pub fn describe(
        &self,
        series: &Series,
        view: &View,
        var: VarId,
        variable: &mut Variable,
        traits: ResultTraits,
    ) -> Store {
        let (joined, method) = (&series.variables[&var], self.method(view, var));
        let (first, normalise) = (&joined.pattern.encoding, self.normalises(&method));
        let ty = method.result_type(joined.value_type(), traits.are_departures);
        let keeps_range = normalise
            && method.named.keeps_range()
            && joined.shares_range()
            && !traits.are_departures;
        let is_count = method.statistic() == Count;
        let is_thinned = self.asked.leaves_gaps() || (self.mask.is_some() && !is_count);
        let has_gaps = traits.has_gaps || (is_thinned && !method.is_coordinate);
        // Gaps that only a later input declares need a fill value too, and so do any in bytes.
        let has_own = |it: &Encoding| {
            !it.declared.is_empty() || (it.excludes_values() && ty.size() == Some(1))
        };
        let needs_fill =
            has_gaps || (first.declared.is_empty() && !is_count && joined.encodings().any(has_own));
        let fill = ty.default_fill().filter(|_| needs_fill);
        let computed = Computed { ty, keeps_range, fill, ..Computed::new(first) };
        let store = method.describe(&computed, variable, &joined.pattern.label, &series.notices);
        if traits.are_standardized {
            Quantity::in_units("1").write(&mut variable.attributes);
            variable.attributes.drop_standard_name();
        } else if traits.are_departures {
            Quantity::of(&variable.attributes).difference().write(&mut variable.attributes);
        }
        let weight = self.weights.as_ref().and_then(|weights| weights.variable(view).ok()?);
        method.relabel(
            variable,
            normalise,
            &weight.map_or_else(Quantity::default, |it| view.quantity(it)),
            traits.x,
        );
        store
    }

    pub fn reduction(
        &self,
        method: &VariableTreatment,
        operand: &Operand,
        weight: Option<Factor>,
    ) -> Reduction {
        let weight = weight.filter(|_| !method.is_coordinate);
        let statistic = match method.statistic() {
            RmsLessOne if weight.is_some() => UnbiasedRms,
            statistic => statistic,
        };
        let normalise = self.normalises(method);
        Reduction { statistic, normalise, weight, ..operand.reduction(&self.asked, method) }
    }
}

impl InputWeights {
    pub fn elsewhere(&self) -> Option<&str> {
        if let Self::Elsewhere(text) = self { Some(text) } else { None }
    }

    /// The weight variable in the first input, if one is named.
    pub fn variable(&self, header: &Header) -> Result<Option<VarId>> {
        let Self::Variable(name) = self else { return Ok(None) };
        let var = header.find_anywhere(name).with_context(|| {
            format!("-w: there is no variable {name}{}", header.suggest_variable(name))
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
