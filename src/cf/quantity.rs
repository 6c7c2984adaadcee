//! What a variable's numbers measure: how one input's become another's, and what a result measures.

use anyhow::{Result, bail, ensure};

use super::View;
use super::time::counted_unit;
use super::units::{self, Amount, Unit, UnitConversion};
use crate::dataset::{Attributes, VarId, Variable};

pub(super) const METADATA: &str = "units_metadata";
const DIFFERENCE: &str = "temperature: difference";
/// How much closer two inputs must be as stored than converted, for a label to be in doubt.
const CONTRADICTION: f64 = 10.0;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quantity {
    pub units: Option<String>,
    /// Whether temperatures are differences, which convert by scale alone.
    pub is_difference: bool,
}

/// How the numbers of one quantity compare with those of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conformity {
    /// They mean the same, or one has no units.
    Same,
    Convertible(UnitConversion),
    /// The units differ, and one is not understood.
    Unknown,
    Incompatible,
}

impl Quantity {
    pub fn of(attributes: &Attributes) -> Self {
        let marks = |text: String| text.replace(' ', "").contains(&DIFFERENCE.replace(' ', ""));
        Self {
            units: attributes.units(),
            is_difference: attributes.text(METADATA).is_some_and(marks),
        }
    }

    pub fn in_units(units: &str) -> Self {
        Self { units: Some(units.to_owned()).filter(|it| !it.is_empty()), is_difference: false }
    }

    /// Changes the attributes that would say otherwise, and no others.
    pub fn write(&self, attributes: &mut Attributes) {
        let old = Self::of(attributes);
        if let Some(units) = self.units.as_ref().filter(|_| self.units != old.units) {
            attributes.set_units(units);
        }
        let has_temperature = |units: &str| Unit::parse(units).is_ok_and(|it| it.has_temperature());
        let has_temperature = self.units.as_deref().is_some_and(has_temperature);
        if self.is_difference && has_temperature && !old.is_difference {
            attributes.set_text(METADATA, DIFFERENCE);
        } else if old.is_difference && !(self.is_difference && has_temperature) {
            attributes.remove(METADATA);
        }
    }

    /// This, or else `other` if this has no units.
    pub fn or(self, other: Self) -> Self {
        if self.units.is_some() { self } else { other }
    }

    pub fn text(&self) -> &str {
        self.units.as_deref().unwrap_or_default()
    }

    /// What turns these numbers into those of `target`.
    pub fn conformity(&self, target: &Self) -> Conformity {
        let (Some(from), Some(to)) = (&self.units, &target.units) else { return Conformity::Same };
        if from == to {
            return Conformity::Same;
        }
        let (Ok(from), Ok(to)) = (Unit::parse(from), Unit::parse(to)) else {
            return Conformity::Unknown;
        };
        let Some(mut conversion) = from.conversion_to(&to) else { return Conformity::Incompatible };
        if self.is_difference || target.is_difference {
            conversion = conversion.scale_alone();
        }
        if conversion.is_identity() {
            Conformity::Same
        } else {
            Conformity::Convertible(conversion)
        }
    }

    /// One value in `units`, as a number of this quantity.
    pub fn convert(&self, value: f64, units: &str) -> Result<f64> {
        match Self::in_units(units).conformity(self) {
            _ if self.units.is_none() => bail!("there are no units to convert {units} to"),
            Conformity::Same => Ok(value),
            Conformity::Convertible(conversion) => Ok(conversion.apply(value)),
            Conformity::Unknown | Conformity::Incompatible => {
                units::convert(value, units, self.text())
            }
        }
    }

    /// A difference, anomaly or spread of this quantity. That of two dates is a duration.
    pub fn difference(&self) -> Self {
        let units =
            self.units.as_deref().map(|units| counted_unit(units).unwrap_or(units).to_owned());
        Self { units, is_difference: true }
    }

    pub fn squared(&self) -> Self {
        self.times(self, 1)
    }

    /// The square root, where the units have one. Those of a variance that was never relabelled stay.
    pub fn root(&self) -> Self {
        let units =
            self.units.as_deref().map(|it| units::root(it).unwrap_or_else(|| it.to_owned()));
        Self { units, ..*self }
    }

    /// The product with `other`, or for a `power` of -1 the quotient. A factor without units changes
    /// nothing, and a product stays without them if this has none.
    pub fn times(&self, other: &Self, power: i32) -> Self {
        let (Some(ours), Some(theirs)) = (&self.units, &other.units) else { return self.clone() };
        let units = units::product(ours, theirs, power);
        Self { units: Some(units), is_difference: self.is_difference && other.is_difference }
    }
}

impl View {
    /// What turns a variable's numbers into `units`. Other programs seldom mark differences of
    /// temperature as such, so a spread or an anomaly is also known by its method or its standard name.
    pub fn conversion_to(&self, var: VarId, units: &str) -> Option<Conformity> {
        let (mut own, attributes) = (self.quantity(var), self.attributes(var));
        let is_anomaly = attributes
            .standard_name()
            .is_some_and(|name| name.ends_with("_anomaly") || name.ends_with(" standard_error"));
        own.is_difference |= is_anomaly || attributes.is_spread();
        let is_measured = self.variables[var].ty.is_numeric()
            && own.units.is_some()
            && !self.kind(var).is_coded();
        let conformity = is_measured.then(|| own.conformity(&Quantity::in_units(units)));
        conformity.filter(|it| matches!(it, Conformity::Same | Conformity::Convertible(_)))
    }

    /// Bounds measure what their coordinate does, unless they say otherwise.
    pub fn quantity(&self, var: VarId) -> Quantity {
        let own = Quantity::of(self.attributes(var));
        if own.units.is_some() { own } else { Quantity::of(self.attributes(self.bounded(var))) }
    }
}

impl Amount {
    /// A threshold in a variable's units. For precipitation, a depth and a depth a day are one.
    pub fn in_units_of(&self, variable: &Variable) -> Result<f64> {
        let Self { value, unit: Some(unit) } = self else { return Ok(self.value) };
        let quantity = Quantity::of(&variable.attributes);
        ensure!(quantity.units.is_some(), "{} has no units to convert {unit} to", variable.name);
        quantity.convert(*value, unit).or_else(|error| {
            let daily = [format!("({unit})/day"), format!("({unit}) day")];
            let converted = daily.iter().find_map(|unit| quantity.convert(*value, unit).ok());
            converted.filter(|_| variable.attributes.is_precipitation(&variable.name)).ok_or(error)
        })
    }
}

impl UnitConversion {
    /// What stands for a sample of values when a label is tested: the median of those that are not
    /// zero or, for a change of scale, of their magnitudes.
    pub fn typical(&self, mut sample: Vec<f64>) -> Option<f64> {
        sample.retain(|value| value.is_finite() && *value != 0.0);
        if !self.has_offset() {
            sample.iter_mut().for_each(|value| *value = value.abs());
        }
        sample.sort_unstable_by(f64::total_cmp);
        let upper = *sample.get(sample.len() / 2)?;
        Some((sample[(sample.len() - 1) / 2] + upper) / 2.0)
    }

    /// Whether two [typical](UnitConversion::typical) values agree far better without this conversion of
    /// the `source`, as they do when data were converted and their label was not.
    pub fn is_contradicted(&self, source: f64, target: f64) -> bool {
        let distance = |value: f64| match self.has_offset() {
            true => (value - target).abs(),
            false => (value / target).abs().max((target / value).abs()),
        };
        CONTRADICTION * distance(source) <= distance(self.apply(source))
    }
}
