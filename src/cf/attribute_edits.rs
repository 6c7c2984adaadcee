//! Keeps the attributes that describe an encoding true when values or types change.

use super::encoding::stated_range;
use super::markers::{ACTUAL_RANGE, Marker, PACKING, UNSIGNED, VALID_RANGE};
use super::{Encoding, MissingRule, quantity};
use crate::dataset::{Attribute, Attributes, DataType, Number, Values, Variable};

impl Encoding {
    pub fn is_range_attribute(name: &str) -> bool {
        VALID_RANGE.contains(&name) || name == ACTUAL_RANGE
    }

    pub fn is_packing_attribute(name: &str) -> bool {
        PACKING.contains(&name)
    }

    /// Whether an attribute says how numbers are stored, and so is untrue of decoded values.
    pub fn is_storage_attribute(name: &str) -> bool {
        PACKING.contains(&name) || name == UNSIGNED
    }

    /// Whether [`Encoding::of`] reads an attribute as a marker, a range or a form of storage.
    pub fn is_attribute(name: &str) -> bool {
        Marker::named(name).is_some()
            || VALID_RANGE.contains(&name)
            || Self::is_storage_attribute(name)
    }

    /// The names of the scale and the offset.
    pub const PACKING_ATTRIBUTES: [&str; 2] = PACKING;
}

impl Attribute {
    /// Whether the attribute is a claim about the values at hand: their range, or that they are differences.
    pub fn describes_values(&self) -> bool {
        Encoding::is_range_attribute(&self.name) || self.name == quantity::METADATA
    }
}

impl Attributes {
    /// The scale and the offset, as they are stored.
    pub fn packing_values(&self) -> impl Iterator<Item = &Values> {
        PACKING.into_iter().filter_map(|name| self.get(name))
    }

    pub fn set_scale(&mut self, scale: Option<Values>) {
        match scale {
            Some(scale) => self.set(PACKING[0], scale),
            None => drop(self.remove(PACKING[0])),
        }
    }

    pub fn set_offset(&mut self, offset: Values) {
        self.set(PACKING[1], offset);
    }

    /// Whether every range that is stated of unpacked values holds this one.
    pub fn admits(&self, value: Number) -> bool {
        let (value, [low, high]) = (value.to_f64(), stated_range(self));
        self.get(ACTUAL_RANGE).is_none()
            && low.is_none_or(|low| low.to_f64() <= value)
            && high.is_none_or(|high| value <= high.to_f64())
    }

    pub fn drop_actual_range(&mut self) {
        self.remove(ACTUAL_RANGE);
    }

    pub fn drop_unsigned(&mut self) {
        self.remove(UNSIGNED);
    }

    pub fn drop_ranges(&mut self) {
        self.0.retain(|attribute| !Encoding::is_range_attribute(&attribute.name));
    }
}

impl Variable {
    /// Drops ranges that no longer hold. Bytes that only their range showed to be unsigned stay so.
    pub fn drop_ranges(&mut self) {
        let raw = |variable: &Self| Encoding::of(variable, MissingRule::Standard).raw;
        let before = raw(self);
        self.attributes.drop_ranges();
        if raw(self) != before {
            self.attributes.set_text(UNSIGNED, "true");
        }
    }

    /// Gives one value to those of `_FillValue` and `missing_value` that the variable has.
    pub fn replace_markers(&mut self, value: Number) {
        for marker in Marker::ALL {
            if marker.get(&self.attributes).is_some() {
                marker.declare(self, value);
            }
        }
    }

    /// Makes a variable of the encoding `input` a plain one of type `ty`.
    pub fn unpack_to(&mut self, input: &Encoding, ty: DataType) {
        let unsigned = input.raw != input.stored;
        let stays_true = input.packing.is_none() || self.has_unpacked_range();
        if unsigned || !stays_true {
            self.attributes.drop_ranges();
        }
        self.attributes.0.retain(|attribute| !Encoding::is_storage_attribute(&attribute.name));
        self.ty = ty;
        if let Some(&fill) = input.declared.first().filter(|_| unsigned) {
            self.replace_markers(fill);
        }
    }

    /// CF gives a packed variable's range in packed units, unless it has the unpacked type.
    pub(super) fn has_unpacked_range(&self) -> bool {
        let unpacked = self.attributes.packing_values().next().map(Values::ty);
        let mut ranges = VALID_RANGE.iter().filter_map(|name| self.attributes.get(name));
        self.ty.is_integer()
            && ranges.all(|range| {
                range.ty().is_float() || (range.ty() != self.ty && Some(range.ty()) == unpacked)
            })
    }
}
