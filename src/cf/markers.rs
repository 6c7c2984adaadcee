//! Edits of the attributes that say how values are stored: markers of gaps, ranges and packing.

use crate::dataset::{Attributes, Number, Values, Variable};

pub(super) const VALID_RANGE: [&str; 3] = ["valid_range", "valid_min", "valid_max"];
pub const ACTUAL_RANGE: &str = "actual_range";
pub(super) const PACKING: [&str; 2] = ["scale_factor", "add_offset"];
pub(super) const UNSIGNED: &str = "_Unsigned";

/// An attribute that declares a stored value missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Fill,
    MissingValue,
}

impl Marker {
    pub const ALL: [Self; 2] = [Self::Fill, Self::MissingValue];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fill => "_FillValue",
            Self::MissingValue => "missing_value",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|marker| marker.name() == name)
    }

    pub fn get(self, attributes: &Attributes) -> Option<&Values> {
        attributes.get(self.name())
    }

    pub fn numbers(self, attributes: &Attributes) -> Vec<Number> {
        attributes.numbers(self.name())
    }

    pub fn set(self, attributes: &mut Attributes, value: Values) {
        attributes.set(self.name(), value);
    }

    pub fn remove(self, attributes: &mut Attributes) -> Option<Values> {
        attributes.remove(self.name())
    }

    /// Sets the marker in the variable's type. Under `_Unsigned` that takes the same bits.
    pub fn declare(self, variable: &mut Variable, marker: Number) {
        let ty = variable.ty;
        let unsigned = || Some(Values::from_numbers(ty.unsigned(), &[marker])?.assume_type(ty));
        if let Some(value) = Values::from_numbers(ty, &[marker]).or_else(unsigned) {
            self.set(&mut variable.attributes, value);
        }
    }
}
