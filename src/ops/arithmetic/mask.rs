//! The condition that a value's place must meet to count: `-B`, or `-m`, `-T` and `-M`.

use std::collections::HashMap;
use std::str::FromStr;

use anyhow::{Context as _, Error, Result, ensure};

use super::{NamedVariable, PlacedVariable};
use crate::cf::units::Amount;
use crate::cf::{Role, Source};
use crate::dataset::{DimId, VarId};
use crate::ops::Context;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::Comparison::{self, *};
use crate::plan::Factor;

/// Longer symbols come first, so that `<=` is not read as `<`.
const COMPARISONS: [(Comparison, &str, &str); 7] = [
    (Equal, "eq", "=="),
    (NotEqual, "ne", "!="),
    (LessOrEqual, "le", "<="),
    (GreaterOrEqual, "ge", ">="),
    (Less, "lt", "<"),
    (Greater, "gt", ">"),
    (Equal, "eq", "="),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    /// `VAR` or `FILE:VAR`.
    pub variable: String,
    pub comparison: Comparison,
    pub threshold: Amount,
}

impl Mask {
    /// The comparison that `-T` names.
    pub fn comparison(name: &str) -> Result<Comparison> {
        let found = COMPARISONS.iter().find(|row| row.1 == name || row.2 == name);
        found
            .map(|row| row.0)
            .with_context(|| format!("-T {name}: the comparisons are eq, ne, lt, le, gt and ge"))
    }

    /// A number, or one with its unit.
    pub fn threshold(text: &str) -> Option<Amount> {
        Self::number(text)
            .map(|value| Amount { value, unit: None })
            .or_else(|| Amount::parse(text).ok())
    }

    /// A number, which may end in the letters that give its type in `ncap2`.
    fn number(text: &str) -> Option<f64> {
        let digits = text
            .trim()
            .trim_end_matches(['f', 'F', 'd', 'D', 'l', 'L', 's', 'S', 'b', 'B', 'u', 'U']);
        text.trim().parse().or_else(|_| digits.parse()).ok().filter(|number: &f64| !number.is_nan())
    }
}

/// `ORO < 0.5`, or `0.5 > ORO`.
impl FromStr for Mask {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let form = "write one variable, a comparison and a number, as in 'ORO < 0.5'";
        let split = COMPARISONS.iter().find_map(|row| Some((row.0, text.split_once(row.2)?)));
        let (comparison, (left, right)) = split.context(form)?;
        let (variable, comparison, threshold) = match Self::threshold(right)
            .filter(|it| it.unit.is_none() || Self::number(left).is_none())
        {
            Some(threshold) => (left, comparison, threshold),
            None => (right, mirrored(comparison), Self::threshold(left).context(form)?),
        };
        let variable = variable.trim().to_owned();
        let is_plain = |text: &String| !text.contains(['<', '>', '=', '&', '|']);
        ensure!(
            !variable.is_empty() && threshold.unit.iter().chain([&variable]).all(is_plain),
            form
        );
        Ok(Self { variable, comparison, threshold })
    }
}

fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Less => Greater,
        Greater => Less,
        LessOrEqual => GreaterOrEqual,
        GreaterOrEqual => LessOrEqual,
        symmetric => symmetric,
    }
}

/// A mask placed on each variable that it fits, and made only once.
pub struct Masks<'a> {
    mask: &'a Mask,
    named: NamedVariable<'a>,
    input: &'a Selection,
    context: &'a Context,
    factors: HashMap<(VarId, Vec<DimId>), Factor>,
    /// Whether any data have taken it.
    is_used: bool,
}

/// A mask beside one variable.
pub struct PlacedMask {
    pub factor: Factor,
    /// The mask's own variable, if the input has it.
    pub variable: Option<VarId>,
    pub test: (Comparison, f64),
    pub axes: Vec<usize>,
}

impl<'a> Masks<'a> {
    pub fn open(
        mask: &'a Mask,
        input: &'a Selection,
        request: &Request,
        context: &'a Context,
    ) -> Result<Self> {
        let named = NamedVariable::open("the mask", &mask.variable, input, request, context)?;
        Ok(Self { mask, named, input, context, factors: HashMap::new(), is_used: false })
    }

    /// The mask, if it has only dimensions of `var`.
    pub fn beside(&mut self, var: VarId) -> Result<Option<PlacedMask>> {
        let Some(placed) = self.named.beside(var)? else { return Ok(None) };
        self.is_used |= self.input.view().role(var) == Role::Data;
        let (comparison, threshold) = (self.mask.comparison, self.threshold(&placed)?);
        let make = || Factor::mask(placed.values.compare(comparison, threshold));
        let axes = placed.axes(self.input, var).unwrap_or_default();
        let factor = self.factors.entry(placed.key.clone()).or_insert_with(make).along(&axes);
        Ok(Some(PlacedMask {
            factor,
            variable: placed.is_own.then_some(placed.key.0),
            test: (comparison, threshold),
            axes,
        }))
    }

    fn threshold(&self, placed: &PlacedVariable) -> Result<f64> {
        let (threshold, variable) = (&self.mask.threshold, &placed.variable);
        ensure!(
            threshold.unit.is_some() || !self.context.treatment.has_converted(&variable.name),
            "the mask's {} could be meant before or after --to-units; give its unit, as in '{} > {}{}'",
            threshold.value,
            variable.name,
            threshold.value,
            variable.attributes.units().unwrap_or_default()
        );
        threshold.in_units_of(variable).context("the mask's threshold")
    }

    /// What the mask lies along, if no data have taken it.
    pub fn unused(&self) -> Option<String> {
        (!self.is_used).then(|| self.named.describe())
    }
}
