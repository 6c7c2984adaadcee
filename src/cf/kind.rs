//! The kinds of variable whose mean is not their sum over their count.

use super::time::TimeUnits;
use super::{MissingRule, Packing, View};
use crate::dataset::VarId;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ValueKind {
    #[default]
    Plain,
    /// Averaged as unit vectors. `turn` is the full circle in the variable's units.
    Direction { turn: f64 },
    /// Averaged along the shortest arc that holds the values.
    Longitude { turn: f64 },
    /// Codes, of which the most frequent stands for all.
    Category,
    /// Flags, each of which is set if any value has it.
    Bits,
    /// Dates spelt in digits, which are averaged as the instants that they spell.
    Date(TimeUnits),
}

impl ValueKind {
    pub fn is_coded(self) -> bool {
        matches!(self, Self::Category | Self::Bits)
    }
}

impl View {
    pub fn kind(&self, var: VarId) -> ValueKind {
        let (variable, attributes) = (&self.variables[var], self.attributes(var));
        if attributes.has_flags() {
            let encoding = self.encoding(var, MissingRule::Standard);
            let is_measured =
                encoding.packing.is_some_and(Packing::scales) || !encoding.codes.is_empty();
            if variable.ty.is_integer() && !is_measured {
                return if attributes.get("flag_masks").is_some() {
                    ValueKind::Bits
                } else {
                    ValueKind::Category
                };
            }
        }
        let is_direction =
            |name: String| name.ends_with("_from_direction") || name.ends_with("_to_direction");
        let (owner, turn) = (self.bounded(var), || self.full_turn(self.bounded(var)));
        if attributes.standard_name().is_some_and(is_direction) {
            turn().map_or(ValueKind::Plain, |turn| ValueKind::Direction { turn })
        } else if self.is_longitude(owner) {
            turn().map_or(ValueKind::Plain, |turn| ValueKind::Longitude { turn })
        } else {
            let digits = self.time_units(var).ok().filter(TimeUnits::spells_dates);
            digits.map_or(ValueKind::Plain, ValueKind::Date)
        }
    }
}
