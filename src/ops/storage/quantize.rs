//! `--ppc`: which variables lose their insignificant bits, and the metadata that says so.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

use super::rounding::{QuantizeAlgorithm, to_decimal_places};
use crate::cf::{Encoding, MissingRule, Reference};
use crate::dataset::{
    Attributes, DataType, Element, GroupId, Number, Region, Values, Variable, did_you_mean,
};
use crate::ops::pattern::NamePattern;
use crate::with_element;

/// The variable that holds the algorithm's name, as CF 1.12 has it.
const CONTAINER: &str = "quantization_info";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `3`: significant digits or, for some algorithms, bits.
    Significant(u32),
    /// `.3` or `.-2`: places after the decimal point.
    Decimal(i32),
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let precision = match text.strip_prefix('.') {
            Some(places) => places
                .parse()
                .ok()
                .filter(|places: &i32| (-99..=99).contains(places))
                .map(Self::Decimal),
            None => {
                text.parse().ok().filter(|digits| (1..=99).contains(digits)).map(Self::Significant)
            }
        };
        precision.with_context(|| format!("`{text}` is neither significant digits, such as 3, nor decimal places, such as .2 or .-1"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quantization {
    pub algorithm: QuantizeAlgorithm,
    /// For every floating-point variable that is not a coordinate of some kind.
    pub default: Option<Precision>,
    /// By name or regular expression. The last that matches counts.
    pub named: Vec<(String, Precision)>,
}

impl Quantization {
    /// The precision asked of each variable, given its path and whether `default` covers it.
    pub fn precisions(&self, variables: &[(String, bool)]) -> Result<Vec<Option<Precision>>> {
        let mut precisions: Vec<_> =
            variables.iter().map(|&(_, covered)| self.default.filter(|_| covered)).collect();
        let names = || variables.iter().filter_map(|(path, _)| path.rsplit('/').next());
        for (item, precision) in &self.named {
            let pattern = NamePattern::new(item, || names().any(|name| name == item))?;
            let matching =
                (0..variables.len()).filter(|&place| pattern.matches_variable(&variables[place].0));
            let count = matching.map(|place| precisions[place] = Some(*precision)).count();
            ensure!(
                count > 0,
                "--ppc: the output has no variable {item}{}",
                did_you_mean(item, names())
            );
        }
        Ok(precisions)
    }

    /// The variable that the `quantization` attributes of a group refer to.
    pub fn container(&self, group: GroupId) -> Variable {
        let mut attributes = Attributes::default();
        attributes.set_text("algorithm", self.algorithm.name());
        attributes.set_text("implementation", concat!("ncops version ", env!("CARGO_PKG_VERSION")));
        Variable {
            group,
            name: CONTAINER.to_owned(),
            ty: DataType::Char,
            dims: Vec::new(),
            attributes,
            storage: Default::default(),
        }
    }
}

/// Quantizes the blocks of one variable.
pub struct Quantizer {
    algorithm: QuantizeAlgorithm,
    precision: Precision,
    /// The explicit bits in the significand of the variable's type.
    width: u32,
    missing: Vec<Number>,
    valid: std::ops::RangeInclusive<f64>,
}

impl Quantizer {
    /// Notes the quantization in the variable's attributes. `None` if it would change nothing: the
    /// type is not that precise, or the values were quantized further before.
    pub fn new(
        variable: &mut Variable,
        algorithm: QuantizeAlgorithm,
        precision: Precision,
    ) -> Option<Self> {
        let width = if variable.ty == DataType::Float {
            f32::MANTISSA_DIGITS
        } else {
            f64::MANTISSA_DIGITS
        } - 1;
        let encoding = Encoding::of(variable, MissingRule::Standard);
        let is_float = variable.ty.is_float();
        let is_plain_integer = variable.ty.is_integer() && encoding.decoded() == variable.ty;
        let (name, level) = match precision {
            Precision::Decimal(places) if is_float || (is_plain_integer && places < 0) => {
                ("least_significant_digit", places)
            }
            Precision::Significant(level) if is_float && algorithm.bits(level) < width => (
                if algorithm.counts_bits() { "quantization_nsb" } else { "quantization_nsd" },
                level as i32,
            ),
            _ => return None,
        };
        let attributes = &mut variable.attributes;
        if attributes
            .numbers(name)
            .first()
            .is_some_and(|earlier| earlier.to_f64() <= f64::from(level))
        {
            return None;
        }
        if matches!(precision, Precision::Significant(_)) {
            Reference::Quantization.set(attributes, CONTAINER);
        }
        attributes.set(name, Values::from_slice(&[level]));
        if name == "quantization_nsb" {
            let error =
                Values::from_numbers(variable.ty, &[Number::Float(0.5_f64.powi(level + 1))])?;
            attributes.set("quantization_maximum_relative_error", error);
        }
        let (low, high) = encoding.valid.unwrap_or((f64::MIN, f64::MAX));
        let missing =
            encoding.declared.into_iter().chain(encoding.implied).chain(encoding.codes).collect();
        Some(Self { algorithm, precision, width, missing, valid: low..=high })
    }

    pub fn needs_container(&self) -> bool {
        matches!(self.precision, Precision::Significant(_))
    }

    /// Quantizes `values`, which are `region` of a variable of `shape`.
    pub fn apply(&self, values: Values, region: &Region, shape: &[usize]) -> Values {
        let mut values = values.into_native();
        let row_len = region.last().map_or(1, |span| span.len.max(1));
        with_element!(values.ty(), T => {
            for (row, elements) in values.as_mut_slice::<T>().chunks_mut(row_len).enumerate() {
                self.round_row(elements, position_of(row * row_len, region, shape));
            }
        }, else ());
        values
    }

    fn round_row<T: Element>(&self, elements: &mut [T], start: usize) {
        for (position, element) in (start..).zip(elements) {
            let value = element.to_number().to_f64();
            if !value.is_normal() || self.missing.contains(&element.to_number()) {
                continue;
            }
            let rounded = Number::Float(match self.precision {
                Precision::Significant(level) => {
                    self.algorithm.apply(value, level, self.width, position)
                }
                Precision::Decimal(places) => to_decimal_places(value, places),
            });
            // A value that would round out of its type, across an end of its valid range, or onto a
            // missing one, stays exact.
            let keeps_side = self.valid.contains(&rounded.to_f64()) == self.valid.contains(&value);
            if keeps_side && rounded.to_f64().is_finite() && !self.missing.contains(&rounded) {
                *element = T::from_number(rounded).unwrap_or(*element);
            }
        }
    }
}

/// The row-major position in the whole array of the element at `offset` in `region`.
fn position_of(mut offset: usize, region: &Region, shape: &[usize]) -> usize {
    let (mut position, mut stride) = (0, 1);
    for (span, len) in region.iter().zip(shape).rev() {
        position += span.at(offset % span.len) * stride;
        (offset, stride) = (offset / span.len, stride * len);
    }
    position
}
